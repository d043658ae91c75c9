import subprocess
import sys
import zipfile
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix, issparse
from typer.testing import CliRunner

from eurlex_data.corpora import Corpus, CorpusUnavailable, load, names, parsed, views
from eurlex_data.readers import iter_documents
from eurlex_study import read_vocabulary
from eurlex_study.cli import app
from eurlex_study.corpus import label_fields
from eurlex_study.errors import InputError


def small():
    """A corpus with every field that is stored."""
    return Corpus(
        name="small",
        view="eurovoc",
        generated=True,
        ids=["1", "2", "3"],
        texts=["oil\nand fat", "", "Réunion"],
        X=csr_matrix([[0, 1.5], [2, 0], [0, 0]]),
        feature_names=["fat", "oil"],
        dates=np.array(["2004-07-01", "2005-01-01", "2019-06-28"], "datetime64[D]"),
        split=(np.array([0, 1]), np.array([2])),
        broader={"a": ["top"]},
        term_names={"top": "Top"},
        **label_fields([["b", "a", "a"], [], ["a", "b"]]),
    )


def assert_same(one, other):
    for name in (field.name for field in fields(Corpus)):
        a, b = (getattr(corpus, name) for corpus in (one, other))
        np.testing.assert_equal(*((a.toarray(), b.toarray()) if issparse(a) else (a, b)))


def test_statistics_and_title():
    assert small().title == "small (eurovoc, generated)"
    assert small().statistics() == {
        "documents": 3,
        "features": 2,
        "labels": 2,
        "cardinality": 4 / 3,
        "density": 2 / 3,
        "distinct": 2,
        "unlabelled": 1,
    }


@pytest.mark.parametrize("rows", [[1, 2], slice(1, None), np.array([False, True, True])])
def test_subset(rows):
    part = small().subset(rows)
    assert (part.ids, part.texts, part.split) == (["2", "3"], ["", "Réunion"], None)
    assert part.label_sets() == [[], ["a", "b"]]
    assert (part.X[0, 0], str(part.dates[0])) == (2, "2005-01-01")
    assert len(part.subset([])) == 0


def test_the_checksum_follows_the_content_and_not_its_storage():
    corpus = small()
    stored_zero = csr_matrix(([1, 1, 0, 1, 1], [1, 0, 0, 0, 1], [0, 2, 3, 5]))
    assert replace(corpus, Y=stored_zero, name="other").checksum() == corpus.checksum()
    changes = [
        {},
        {"texts": ["oil\nand fat", "Réunion", ""]},
        {"X": corpus.X * 2},
        {"Y": corpus.Y[[1, 0, 2]]},
        {"dates": corpus.dates + 1},
        {"split": corpus.split[::-1]},
    ]
    assert len({replace(corpus, **change).checksum() for change in changes}) == len(changes)


def test_a_stored_corpus_of_version_1_is_read():
    assert_same(parsed.read(Path(__file__).parents[2] / "formats/corpus-v1.zip"), small())


def test_a_file_is_parsed_again_only_if_it_or_the_stored_form_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("EURLEX_STUDY_CACHE", str(tmp_path))
    source, calls = tmp_path / "source", []

    def parses():
        corpus = parsed.cached("small", [source], lambda: calls.append(1) or small())
        assert_same(corpus, small())
        return len(calls)

    source.write_text("one")
    assert (parses(), parses()) == (1, 1)
    source.write_text("another")
    assert parses() == 2
    stored = parsed.stored_path("small", [source])
    stored.write_bytes(stored.read_bytes().replace(b"and fat", b"and fit"))
    assert (parses(), parses()) == (3, 3)
    monkeypatch.setattr(parsed, "VERSION", parsed.VERSION + 1)
    assert parses() == 4


def test_a_stored_pickle_is_not_loaded(tmp_path):
    parsed.write(replace(small(), dates=None), tmp_path / "a.zip")
    with (
        zipfile.ZipFile(tmp_path / "a.zip", "a") as archive,
        archive.open("dates.npy", "w") as file,
    ):
        np.save(file, np.array([{}], dtype=object))
    with pytest.raises(InputError, match="pickle"):
        parsed.read(tmp_path / "a.zip")


def test_demo_is_the_same_everywhere():
    corpora = [load("demo", view) for view in views("demo")]
    assert [corpus.Y.shape for corpus in corpora] == [(1500, 25), (1500, 50), (1500, 249)]
    assert [corpus.checksum()[:8] for corpus in corpora] == ["390a964b", "4f8fd2b7", "15f16587"]
    for corpus in corpora:
        assert "generated" in corpus.title
        assert corpus.texts == corpora[0].texts
        assert all(corpus.broader[label][0] in corpus.term_names for label in corpus.label_ids)
        frequency = corpus.Y.getnnz(axis=0)
        assert frequency.max() > 5 * np.median(frequency)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": "eurlex-title"}, "did you mean eurlex-titles"),
        ({"source": ""}, "no such file or corpus"),
        ({"source": "demo", "view": "topics"}, "'subject_matter', 'directory_code'"),
        ({"source": "yeast", "view": "eurovoc"}, "yeast has no views"),
        ({"source": __file__, "view": "eurovoc"}, "has no views"),
        ({"source": "demo", "test": "a.csv"}, "test is for files"),
        ({"source": "demo", "labels": "a.xml"}, "labels is for files"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        load(**arguments)


def test_a_path_goes_to_the_readers(tmp_path):
    (tmp_path / "train.csv").write_text("text,labels\nolive oil,oil;fat\nwine,drink\n")
    (tmp_path / "test.csv").write_text("text,labels\nbutter,fat\n")
    corpus = load(str(tmp_path / "train.csv"), test=tmp_path / "test.csv")
    assert corpus.subset(corpus.split[1]).label_sets() == [["fat"]]


def test_without_files_only_demo_is_here(tmp_path, monkeypatch):
    monkeypatch.setenv("EURLEX_STUDY_CACHE", str(tmp_path))
    monkeypatch.delenv("EURLEX_STUDY_DATA", raising=False)
    rows = [line.split() for line in CliRunner().invoke(app, ["data"]).stdout.splitlines()]
    assert [row[0] for row in rows[: len(names())]] == list(names())
    assert [row[0] for row in rows if row[1:2] == ["here"]] == ["demo"]
    for name in names()[1:]:
        with pytest.raises(CorpusUnavailable, match=f"{name} is not available.*OFFLINE"):
            load(name)


def test_data_describes_a_corpus():
    output = CliRunner().invoke(app, ["data", "demo"]).stdout
    assert "subject_matter 1,500 - 25 1.646 6.584% 96 0" in " ".join(output.split())
    assert all(word in output for word in ("generated", "Source:", "Terms of use:", "Citation:"))


def test_data_counts_the_copies(monkeypatch):
    texts = ["Cod", "oil", "cod ", "OIL", "wine"]
    split = np.array([0, 1, 2]), np.array([3, 4])
    corpus = replace(load("demo").subset(range(5)), texts=texts, split=split)
    monkeypatch.setattr("eurlex_data.corpora.load", lambda *_: corpus)
    lines = CliRunner().invoke(app, ["data", "scene"]).stdout.splitlines()
    assert (lines[2].split()[-1], lines[3].split()[-1]) == ("copies", "2")
    assert "Test documents that copy a training document: 1" in lines


def test_a_file_never_has_the_name_of_a_known_corpus(tmp_path):
    names = {"emotions.csv": "emotions.csv", "Overlap.csv": "Overlap.csv", "demo": "demo-file"}
    for file, name in (names | {"mine.csv": "mine"}).items():
        (tmp_path / file).write_text("text,labels\ncod,fish\n")
        assert (load(tmp_path / file).name, load(tmp_path / file).registered) == (name, False)
    (tmp_path / "benchmarks").mkdir()
    for file in ("a.txt", "a.key"):
        (tmp_path / "benchmarks" / file).write_text("cod")
    assert load(tmp_path / "benchmarks").name == "benchmarks-folder"


def test_every_path_may_start_with_a_tilde(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "more").mkdir()
    files = {"a.txt": "cod", "a.lab": "fish", "v.tsv": "<urn:1>\tfish"}
    for name, text in (files | {"more/b.txt": "eel", "more/b.key": "fish"}).items():
        (tmp_path / name).write_text(text)
    assert len(load("~/a.txt", labels="~/a.lab", test="~/a.txt", test_labels=Path("~/a.lab"))) == 2
    assert load("~/more", test="~/more", labels="~/v.tsv").label_sets() == [["urn:1"]] * 2
    assert list(read_vocabulary("~/v.tsv")) == ["urn:1"]
    found = iter_documents(["~/more", "~/a.txt"], pytest.fail)
    assert [text for _, text in found] == ["eel", "cod"]


def test_importing_load_imports_no_library_of_a_file_format():
    code = "import sys; from eurlex_study import load; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"lxml", "chardet", "pypdfium2", "pyoxigraph", "openpyxl", "pandas"}
