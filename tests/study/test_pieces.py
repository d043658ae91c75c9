from types import SimpleNamespace

import numpy as np
import pytest

from eurlex_study.study.pieces import Piece, Store, code_hash
from eurlex_study.study.runner import run

CALLS = []


def square(data, x):
    CALLS.append(x)
    if x < 0:
        raise KeyboardInterrupt
    return [{"square": np.int64(x * x), "undefined": np.nan}]


def piece(x, checksum="a", **more):
    return Piece(square, {"x": x}, SimpleNamespace(checksum=checksum), **more)


@pytest.fixture
def store(tmp_path):
    CALLS.clear()
    return Store(tmp_path)


def test_a_rerun_computes_only_what_is_missing(store):
    with pytest.raises(KeyboardInterrupt):
        run([piece(2), piece(2), piece(-1), piece(3)], store)
    records = run([piece(2), piece(3)], store)
    assert CALLS == [2, -1, 3]
    record = records[piece(2).key]
    assert record["rows"][0]["square"] == 4
    assert record["environment"]["versions"]["numpy"] == np.__version__
    run([piece(2)], store, fresh=True)
    assert CALLS == [2, -1, 3, 2]


def test_settings_data_code_and_timing_each_change_the_key():
    others = [piece(2), piece(1, "b"), piece(1, modules=("eurlex_study.metrics",))]
    assert len({p.key for p in [piece(1), *others, piece(1, timed=True)]}) == 5


@pytest.mark.parametrize(
    "damage", [lambda t: t[:40], lambda t: t.replace('"square": 4', '"square": 5'), lambda t: "[]"]
)
def test_a_damaged_piece_is_computed_again(store, damage):
    run([piece(2)], store)
    (path,) = store.folder.iterdir()
    path.write_text(damage(path.read_text()))
    assert run([piece(2)], store)[piece(2).key]["rows"][0]["square"] == 4
    assert CALLS == [2, 2]


FILES = {
    "study/job.py": "from eurlex_study import text\nfrom eurlex_study.learners.two import Two",
    "text.py": '"""Doc."""\nSTOP = "stop.txt"',
    "stop.txt": "the",
    "learners/one.py": "from eurlex_study.learners.base import x",
    "learners/base.py": "def f():\n    from ..kernels import loop",
    "learners/two.py": "x = 1",
    "kernels/loop.py": "x = 1",
    "study/book.py": "x = 1",
}


@pytest.mark.parametrize(
    ("file", "text", "changes"),
    [
        ("kernels/loop.py", "x = 2", True),
        ("text.py", '"""Doc."""\nSTOP = "stop.txt"\nx = 1', True),
        ("stop.txt", "a", True),
        ("text.py", '"""Other words."""\n\nSTOP = "stop.txt"  # a comment', False),
        ("learners/two.py", "x = 2", False),
        ("study/book.py", "x = 2", False),
    ],
)
def test_the_hash_covers_just_the_code_that_computes(tmp_path, file, text, changes):
    hashes = set()
    for root, files in ((tmp_path / "old", FILES), (tmp_path / "new", FILES | {file: text})):
        for name, content in files.items():
            (path := root / "eurlex_study" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        hashes.add(code_hash("eurlex_study.study.job", "eurlex_study.learners.one", root=root))
    assert (len(hashes) == 2) == changes
