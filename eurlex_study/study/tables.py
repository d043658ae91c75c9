"""The sources' tables, shaped from tidy results, with each published figure beside ours.

Every function takes a corpus and, optionally, the `out` folder of `reproduce` as `root`. A
difference is given only where the data is the same; elsewhere the figure is marked as a reference.
Figures are in the paper's units: the measures in percent, except the margin.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from eurlex_study.errors import InputError
from eurlex_study.study import results
from eurlex_study.study.claims import CLAIMS, NOT_RUN
from eurlex_study.study.results import Folder
from eurlex_study.study.significance import LABEL_SETS, RANKING

SAME, REFERENCE = "same data", "reference"
PAPER_CORPORA = ("eurlex", "eurlex-5k", "eurlex-labels")
TALK_NAMES = {"tmc2007-500": "tmc2007", "reuters21578": "r21578"}
"""Corpora that only resemble one of the talk's: other features, or another split."""

_VIEWS = ("subject_matter", "directory_code", "eurovoc")
_TALK_VIEWS = {"subject_matter": "eurlex_sm", "directory_code": "eurlex_dc"}
_CELL = ["table", "view", "learner", "epochs", "measure"]
_LEARNERS = ("", "fc", "mlnb", "br", "mmp", "mlpp", "cmlpp", "dmlpp", "dcmlpp")

# Table, result table, and for each of its measures an expression of the result table's columns.
_PERCENT = {name: name if name == "margin" else f"100 * {name}" for name in RANKING + LABEL_SETS}
# fmt: off
_PARTS = (
    ("1", "statistics", {"documents": "documents", "labels": "labels",
                         "mean_label_set": "cardinality", "density_percent": "100 * density",
                         "distinct_label_sets": "distinct", "unlabelled": "unlabelled"}),
    ("3", "quality", {name: _PERCENT[name] for name in RANKING}),
    ("4", "operations", {"train_million_ops": "train_operations / 1e6",
                         "test_million_ops": "test_operations / 1e6"}),
    ("4", "timing", {"train_seconds": "train_seconds", "test_seconds": "test_seconds"}),
    ("5", "quality", {name: _PERCENT[name] for name in LABEL_SETS}
                     | {"predicted_labels": "predicted_labels"}),
    ("6", "operations", {"estimated_mb": "estimated_bytes / 1e6", "model_mb": "model_bytes / 1e6"}),
    ("6", "peak_memory", {"memory_mb": "peak_bytes / 1e6", "before_fit_mb": "base_bytes / 1e6"}),
    ("6.3", "operations", {"weights_per_document": "weights_per_document",
                           "weights_set_percent": "100 * weights_per_document / possible_weights",
                           "weights_used_percent": "100 * used_share",
                           "update_percent": "100 * update_rate"}),
)
# Figures that the paper gives in the text of Sections 6.2 and 6.3, for the three views.
_IN_THE_TEXT = {
    ("5", "br", 1, "predicted_labels"): (3.05, 1.93, 9.28),
    ("5", "br", 10, "predicted_labels"): (2.59, 1.62, 7.61),
    ("5", "dcmlpp", 1, "predicted_labels"): (1.65, 0.59, 0.77),
    ("5", "dcmlpp", 2, "predicted_labels"): (None, None, 2.01),
    ("5", "dcmlpp", 10, "predicted_labels"): (2.04, 1.0, None),
    ("6.3", "dmlpp", 1, "weights_per_document"): (20, 35.0, 1781),
    ("6.3", "dmlpp", 1, "weights_set_percent"): (4.45, 6.66, 8.45),
    ("6.3", "dmlpp", 1, "weights_used_percent"): (4.97, 1.10, 0.55),
    ("6.3", "br", 1, "update_percent"): (1.33, None, 0.34),
    ("6.3", "mmp", 1, "update_percent"): (8.53, None, 22.22),
}
# fmt: on


def _published() -> pd.DataFrame:
    views = results.published("views").melt("view", var_name="measure")
    costs = results.published("costs").melt(["view", "algorithm"], var_name="measure")
    text = [
        (table, view, learner, epochs, measure, value)
        for (table, learner, epochs, measure), values in _IN_THE_TEXT.items()
        for view, value in zip(_VIEWS, values, strict=True)
    ]
    figures = pd.concat(
        [
            views.assign(table="1", algorithm="", epochs=0),
            results.published("ranking").assign(table="3"),
            costs.assign(table=np.where(costs.measure == "memory_mb", "6", "4"), epochs=1),
            results.published("label_sets").assign(table="5"),
            pd.DataFrame(text, columns=["table", "view", "algorithm", *_CELL[3:], "value"]),
        ]
    )
    figures = figures.assign(learner=figures.algorithm.str.lower(), published=figures.value)
    return figures[[*_CELL, "published"]].dropna()


def compare(tables: Mapping[str, pd.DataFrame], date: bool = False) -> pd.DataFrame:
    """Set one corpus's tables beside the paper's, a row per cell that we have.

    `ours` and `sd` are the mean and standard deviation over `folds` folds. `status` is "same
    data", "reference", or empty where the paper has no figure. With `date`, the quality figures
    are those of the split by date.
    """
    cells = []
    for table, name, measures in _PARTS:
        if name not in tables:
            continue
        frame = tables[name]
        if name == "quality":
            frame = frame[(frame.split == "date") == date]
        keys = frame.reindex(columns=["view", "learner"], fill_value="")
        keys = keys.assign(table=table, epochs=frame.get("epochs", 0))
        for measure, expression in measures.items():
            try:
                cells.append(keys.assign(measure=measure, value=frame.eval(expression)))
            except pd.errors.UndefinedVariableError:  # no learner that ran has this figure
                continue
    values = pd.concat(cells).replace(np.inf, np.nan).dropna().groupby(_CELL, sort=False).value
    ours = values.agg(ours="mean", sd="std", folds="size").reset_index()
    ours = ours.merge(_published(), how="left", on=_CELL)

    statistics = tables["statistics"]
    counted = statistics.merge(results.published("views"), on=["view", "documents", "labels"])
    same = ours.view.isin(counted.view[counted.corpus.isin(PAPER_CORPORA)]) & (not date)
    same &= ~ours.measure.isin(["train_seconds", "test_seconds", "memory_mb"])  # another machine
    ours.insert(0, "corpus", statistics.corpus.iloc[0])
    return _marked(ours, same)


def _marked(cells: pd.DataFrame, same: pd.Series) -> pd.DataFrame:
    return cells.assign(
        difference=(cells.ours - cells.published).where(same),
        status=np.where(cells.published.isna(), "", np.where(same, SAME, REFERENCE)),
    )


def _wide(cells: pd.DataFrame, rows: list[str], columns: list[str]) -> pd.DataFrame:
    """Lay cells out with a line each for ours, its spread, the published figure, the difference."""
    lines = {
        "ours": cells.ours,
        "sd": cells.sd,
        "published": cells.published.where(cells.status == SAME),
        "published (reference)": cells.published.where(cells.status == REFERENCE),
        "difference": cells.difference,
    }
    long = pd.concat(cells.assign(figure=name, value=line) for name, line in lines.items())
    long = long.dropna(subset="value")
    for column in {*rows, *columns, "figure"} - {"epochs"}:
        order = _LEARNERS if column == "learner" else long[column].unique()
        long[column] = pd.Categorical(long[column], order, ordered=True)
    return long.pivot_table("value", [*rows, "figure"], columns, observed=True)


def _table(
    table: str, corpus: str, root: Folder, columns: list[str], date: bool = False
) -> pd.DataFrame:
    results.load(corpus, "statistics", root)  # says so if there are no results
    cells = compare(results.load_all(corpus, root), date)
    cells = cells[cells.table == table]
    if cells.empty:
        raise InputError(f"the results of {corpus} have nothing for Table {table}")
    wide = _wide(cells, [key for key in ("view", "measure") if key not in columns], columns)
    wide.attrs = {"corpus": corpus, "generated": results.manifest(corpus, root)["generated"]}
    return wide


def table1(corpus: str, root: Folder = None) -> pd.DataFrame:
    """The statistics of each view."""
    return _table("1", corpus, root, ["measure"])


def table2(root: Folder = None) -> pd.DataFrame:
    """Growth on generated data: the exponent of each cost in each factor, beside the formula's.

    An exponent is the slope of a line through the logarithms of the measured points. Training and
    testing are per document, as in the paper.
    """
    growth = results.load("generated", "growth", root)
    costs = {
        "training": ("train_formula", "train_operations / documents", "train_seconds / documents"),
        "testing": ("test_formula", "test_operations", "test_seconds"),
        "memory": ("memory_formula", "model_bytes"),
    }
    rows = []
    for (learner, factor), part in growth.groupby(["learner", "factor"], sort=False):
        for cost, columns in costs.items():
            slopes = [np.polyfit(np.log(part[factor]), np.log(part.eval(c)), 1)[0] for c in columns]
            rows.append([learner, cost, factor, *slopes, np.nan][:6])  # Memory takes no seconds.
    names = ["learner", "cost", "factor"]
    table = pd.DataFrame(rows, columns=[*names, "formula", "counted", "seconds"])
    return table.set_index(names).sort_index().round(2) + 0.0  # no negative zeros


def crossover(root: Folder = None) -> pd.DataFrame:
    """The number of labels from which DMLPP stays cheaper than MLPP, on generated data.

    It is interpolated between the measured sizes. `note` says where the curves do not cross.
    """
    growth = results.load("generated", "growth", root)
    wide = growth[growth.factor == "labels"].pivot(index="labels", columns="learner")
    n, rows = np.log(wide.index.to_numpy(float)), []
    for cost in (c for c in growth if c.startswith(("train_", "test_", "memory_", "model_"))):
        if cost == "test_documents":
            continue
        ratio = np.log((wide[cost].dmlpp / wide[cost].mlpp).to_numpy(float))
        dearer = np.flatnonzero(ratio >= 0)
        if len(dearer) == 0 or dearer[-1] == len(n) - 1:
            winner = f"MLPP at {wide.index[-1]} labels" if len(dearer) else "DMLPP at every size"
            rows.append((cost, np.nan, f"cheaper: {winner}"))
        else:
            around = [dearer[-1] + 1, dearer[-1]]
            rows.append((cost, np.exp(np.interp(0, ratio[around], n[around])), ""))
    return pd.DataFrame(rows, columns=["cost", "labels", "note"]).set_index("cost")


def table3(corpus: str, root: Folder = None, *, date: bool = False) -> pd.DataFrame:
    """The ranking losses, by epochs and learner. With `date`, on the split by date."""
    return _table("3", corpus, root, ["epochs", "learner"], date)


def table4(corpus: str, root: Folder = None) -> pd.DataFrame:
    """Operations and seconds, for one epoch. Published seconds are always a reference."""
    return _table("4", corpus, root, ["learner"])


def table5(corpus: str, root: Folder = None, *, date: bool = False) -> pd.DataFrame:
    """The label-set measures, and the mean size of the predicted sets."""
    return _table("5", corpus, root, ["epochs", "learner"], date)


def table6(corpus: str, root: Folder = None) -> pd.DataFrame:
    """Memory after one epoch: the estimate, the model, and the process's peak (`memory_mb`)."""
    return _table("6", corpus, root, ["learner"])


def weight_statistics(corpus: str, root: Folder = None) -> pd.DataFrame:
    """Section 6.3: how many dual weights are set and used, and how many perceptrons updated."""
    return _table("6.3", corpus, root, ["learner"])


def compare_talk(base_learners: pd.DataFrame, statistics: pd.DataFrame) -> pd.DataFrame:
    """Set a `base_learners` table beside the talk's, in which every data set keeps its rows."""
    talk = results.published("benchmarks")
    talk = talk.melt(["dataset", "labels", "algorithm"], var_name="measure", value_name="published")
    talk = talk.assign(learner=talk.algorithm.str.lower(), base="perceptron")
    keys = ["corpus", "view", "learner", "base"]
    values = base_learners.melt(keys, list(LABEL_SETS), var_name="measure")
    values = values.assign(value=100 * values.value).groupby([*keys, "measure"], sort=False).value
    ours = values.agg(ours="mean", sd="std").reset_index()
    ours = ours.merge(statistics[["corpus", "view", "labels"]].rename(columns={"labels": "n"}))
    ours["dataset"] = ours.corpus.replace(TALK_NAMES)
    ours["dataset"] = ours.view.map(_TALK_VIEWS).where(ours.corpus == "eurlex").fillna(ours.dataset)
    cells = ours.merge(talk, "outer", ["dataset", "learner", "base", "measure"])
    same = ~cells.corpus.isin(TALK_NAMES) & (cells.n == cells.labels)
    cells = _marked(cells, same).assign(labels=cells.n.fillna(cells.labels).astype(int))
    cells.loc[cells.ours.isna(), "status"] = NOT_RUN
    cells["corpus"] = cells.corpus.fillna(cells.dataset)
    columns = ["corpus", "dataset", "labels", "learner", "base", "measure", "ours", "sd"]
    cells = cells.sort_values(["labels", "dataset", "base", "learner"], ignore_index=True)
    return cells[[*columns, "published", "difference", "status"]]


def benchmark_table(root: Folder = None, *, base: str = "perceptron") -> pd.DataFrame:
    """The talk's table of BR against CMLPP, or with `base="svm"` that of their SVM forms."""
    cells = results.load("benchmarks", "comparison", root)
    cells = cells[cells.base == base]
    absent = cells.status == NOT_RUN
    cells = cells.assign(
        corpus=cells.corpus.where(cells.corpus != "eurlex", cells.dataset)
        + np.where(absent, f" ({NOT_RUN})", ""),
        status=cells.status.mask(absent, REFERENCE),
    )
    return _wide(cells, ["corpus"], ["measure", "learner"]).reindex(
        columns=["hamming_loss", "precision", "recall", "f1"], level="measure"
    )


def claims_table(corpora: Iterable[str], root: Folder = None) -> pd.DataFrame:
    """The verdicts: a row per claim, and a column per corpus. `"benchmarks"` gives one for each."""
    verdicts = {}
    for name in corpora:
        if "claims" not in results.names(name, root):
            verdicts[name] = pd.Series(dtype=str)
            continue
        for corpus, part in results.load(name, "claims", root).groupby("corpus", sort=False):
            if corpus == name or corpus not in verdicts:  # a corpus's own results come first
                verdicts[corpus] = part.set_index("claim").verdict
    table = pd.DataFrame(verdicts).reindex([claim.name for claim in CLAIMS]).fillna(NOT_RUN)
    labels = [(claim.source, claim.statement) for claim in CLAIMS]
    return table.set_axis(pd.MultiIndex.from_tuples(labels, names=["source", "claim"]))
