"""The chapters on results, run in this process on data that their stored outputs do not cover."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from official_layout import Document, official_server

from eurlex_bench import report
from eurlex_book import findings, output, start
from eurlex_book.site import notebooks
from eurlex_study import InputError
from eurlex_study.study import results
from eurlex_study.study.paths import data_dir
from eurlex_study.study.reproduce import reproduce

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def collection(documents, sizes):
    """Generated documents in which each label occurs, and brings two words of its own."""
    rng = np.random.default_rng(0)
    spell = {
        "subject_matter": "subject_{}".format,
        "directory_code": lambda j: f"{j % 20 + 1:02}.{j // 20 + 10}",
        "eurovoc": "descriptor_{}".format,
    }
    letters = str.maketrans("0123456789", "bcdfghjklm")
    found = []
    for i in range(documents):
        labels, words = {}, [f"w{n}" for n in rng.integers(300, size=12)]
        for (view, name), size, more in zip(spell.items(), sizes, (1, 0, 4), strict=True):
            drawn = sorted({i % size, *(size * rng.random(more) ** 3).astype(int).tolist()})
            labels[view] = [name(j) for j in drawn]
            words += [f"{view[0]}{j}{end}" for j in drawn for end in "xz" if rng.random() < 0.5]
        found.append(Document(i + 1, f"3{i:05}R0001", " ".join(words).translate(letters), labels))
    return found


@pytest.fixture
def render(monkeypatch):
    """Runs a chapter with these parameters, and returns its text without markup."""

    def run(chapter, **parameters):
        shown, variables = [], {}
        monkeypatch.setattr(output, "display", lambda bundle, **_: shown.append(bundle))
        monkeypatch.setattr(output.Figure, "savefig", lambda *_, **__: None)  # It is slow.
        (path,) = NOTEBOOKS.glob(f"{chapter:0>2}*.ipynb")
        for cell in notebooks.read(path).cells:
            if cell.cell_type == "code" and "guard" not in cell.metadata.get("tags", ()):
                exec(cell.source, variables)
                if "parameters" in cell.metadata.get("tags", ()):
                    variables |= parameters
        text = "\n".join(part for bundle in shown for part in map(str, bundle.values()))
        return re.sub(r"(<[^>]*>)+", " ", text).replace("\\", "")

    return run


def test_the_appendix_sets_the_papers_collection_beside_its_tables(render, tmp_path, monkeypatch):
    data = shutil.copytree(data_dir(), tmp_path / "data")
    for module in results.reading, results.comparison:
        monkeypatch.setattr(module, "data_dir", lambda: data)
    sizes = (5, 6, 12)
    views = results.published("views").assign(documents=60, labels=sizes)
    views.to_csv(data / "published" / "views.csv", index=False)  # These files count as the paper's.
    with official_server(tmp_path, collection(60, sizes), features=5):
        found = reproduce("eurlex", data / "results", only="quality", first_folds=2)
        page = render("tables", corpus="eurlex", view="eurovoc")
    rows = found["quality"].query("view == 'eurovoc' and learner == 'br' and epochs == 10")
    ours = 100 * rows.f1.mean()
    table = page[page.index("Label sets: EUROVOC") :]
    assert re.search(rf"BR ours \S+ {ours:.2f} .*? paper \S+ 38.57 .*? {ours - 38.57:.1f}", table)
    assert "The results below are on eurlex, and cover 2 splits" in page


def write_corpus(path, documents=40, labels=9):
    rows = [
        f"{d.text},{'|'.join(d.labels['eurovoc'])}" for d in collection(documents, (2, 2, labels))
    ]
    path.write_text("\n".join(["text,labels", *rows]))
    return str(path)


def test_chapters_read_a_users_folder_with_their_method(render, tmp_path, monkeypatch):
    path, out = write_corpus(tmp_path / "acts.csv"), tmp_path / "out"
    (tmp_path / "mine.py").write_text("from sklearn.linear_model import Ridge as my_ridge")
    learner, only = f"{tmp_path}/mine.py:my_ridge", "quality,ablations,base_learners,intersections"
    only += ",centroids"
    reproduce(path, out, learners=learner, only=only, folds=3, epochs=[2], seed=5, norm="l2")
    monkeypatch.setenv("HOME", str(tmp_path))

    page = render(12, corpus="~/acts.csv", results="~/out", folds=3, learner=learner)
    assert "These results on acts (your results) cover 3 splits, with seed 5" in page
    for table in ("Table 12.8.", "Table 12.9.", "Table 12.11."):
        assert "my_ridge" in page[page.index(table) :].split("\n")[0], table
    page = render("tables", corpus="~/acts.csv", results="~/out")
    assert "my_ridge" in page[page.index("Rankings: all labels") :].split("\n")[0]
    for chapter, table in (13, "13.8"), (15, "15.8"), (16, "16.6"), (17, "17.10"):
        page = render(chapter, corpus=path, results="~/out/acts")
        assert "acts (your results)" in page[page.index(f"Table {table}.") :].split("\n")[0]
    with pytest.raises(InputError, match="no results with 4 folds"):
        render(12, corpus=path, results=str(out / "acts"), folds=4)


def test_chapter_16_shows_the_intervals_of_a_users_benchmark(render, tmp_path, monkeypatch):
    table = report.load()
    table.loc[table.kind == "target", ["median", "low", "high"]] = 1.5, -0.25, 3.25
    table.to_csv(tmp_path / "bench.csv", index=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    page = render(16, corpus=write_corpus(tmp_path / "acts.csv"), bench="~/bench.csv")
    assert "Figure 16.2" in page and "the scaling +1.50 -0.25 +3.25" in page


@pytest.mark.parametrize("chapter", [12, 13, 15, 16, 17, 18, "tables"])
def test_a_folder_without_results_is_an_error(render, tmp_path, chapter):
    with pytest.raises(InputError, match="is not a folder"):
        render(chapter, results=str(tmp_path / "missing"))
    with pytest.raises(InputError, match="holds no results"):
        render(chapter, results=str(tmp_path))


@pytest.mark.parametrize("chapter", [8, 12, 13])
def test_a_file_is_not_taken_for_the_corpus_whose_name_it_has(render, tmp_path, chapter):
    rng = np.random.default_rng(0)
    Y = rng.random((40, 3)) < 0.5
    X = (Y @ rng.random((3, 4)) + rng.random((40, 4))) * [1, 10, 100, 1000]
    lines = [
        ",".join(map(str, np.flatnonzero(y))) + "".join(f" {j}:{v:.3f}" for j, v in enumerate(x, 1))
        for x, y in zip(X, Y, strict=True)
    ]
    pages = []
    for name in "emotions", "mine":
        (tmp_path / f"{name}.svm").write_text("\n".join(lines))
        page = render(chapter, corpus=str(tmp_path / f"{name}.svm"), epochs=1)
        pages.append(sorted(re.findall(r"\d+\.\d+", page)))
    assert pages[0] == pages[1]


def test_a_chapter_reads_texts_in_the_language_that_it_is_given(tmp_path):
    rows = [
        f"les {'chevaux ' * (row + 1)}{'blancs,a' if row % 2 else 'noirs,b'}" for row in range(12)
    ]
    (tmp_path / "mine.csv").write_text("\n".join(["text,labels", *rows]))
    run = start(tmp_path / "mine.csv", None, 1, language="french")
    assert run.fold.feature_names == ["blanc", "cheval", "noir"]
    english = start(tmp_path / "mine.csv", None, 1, language="english")
    assert "chevaux" in english.fold.feature_names
    with pytest.raises(InputError, match="language"):
        start("demo", None, 1, language="frenhc")


def test_another_seed_or_language_does_not_get_the_shipped_results(real_data, monkeypatch):
    monkeypatch.setattr(findings, "compute", lambda *_, **settings: settings)
    run = start("eurlex-titles", None, 10)
    assert findings.for_lesson(run, "quality").path == results.folder("eurlex-titles")
    assert findings.for_lesson(replace(run, seed=1), "quality")["seed"] == 1
    assert findings.for_lesson(replace(run, language="fr"), "quality")["language"] == "fr"
