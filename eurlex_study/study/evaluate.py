"""Learners by name, their cross-validation, and the table of results."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import eurlex_study
from eurlex_study import metrics
from eurlex_study.corpora import Corpus
from eurlex_study.errors import InputError, check_choice
from eurlex_study.study.folds import Features, Fold, Split, make_splits

LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "fc": ("LabelFrequency", {}),
    "mlnb": ("NaiveBayes", {}),
    "br": ("BinaryRelevance", {}),
    "mmp": ("MMP", {}),
    "mlpp": ("MLPP", {}),
    "cmlpp": ("MLPP", {"calibrated": True}),
    "dmlpp": ("DualMLPP", {}),
    "dcmlpp": ("DualMLPP", {"calibrated": True}),
    "homer": ("HOMER", {"node": "pairwise"}),
    "homer-br": ("HOMER", {"node": "br"}),
    "br-svm": ("BinaryRelevance", {"base": "svm"}),
    "cmlpp-svm": ("MLPP", {"calibrated": True, "base": "svm"}),
    "dcmlpp-svm": ("DualMLPP", {"calibrated": True, "base": "svm"}),
}
"""Each name's class, and the parameters that the name fixes."""
ONE_PASS = ("fc", "mlnb")
"""The learners that only count, so that epochs mean nothing to them."""

HEADINGS = {
    "is_error": "IsErr",
    "one_error": "OneErr",
    "ranking_loss": "RankLoss",
    "margin": "Margin",
    "average_precision": "AvgP",
    "break_even_f1": "BE-F1",
    "precision_at_1": "P@1",
    "precision_at_3": "P@3",
    "precision_at_5": "P@5",
    "hamming_loss": "HamLoss",
    "precision": "Prec",
    "recall": "Rec",
    "f1": "F1",
}
"""The measures that a table shows, with their headings."""

_SHARED = {"epochs", "init", "base", "C", "products", "max_memory", "shuffle", "n_jobs"}
_SHARED |= {"random_state", "verbose"}
_KEYS = ["corpus", "view", "generated", "learner", "epochs"]
_COUNTS = ["test_documents", "unlabelled"]


def make_learner(name: str, **params: Any) -> Any:
    """The unfitted learner that has this name in `LEARNERS`.

    A setting that many learners share, such as `epochs`, `init` or `n_jobs`, is passed to those
    that have it, so one set of settings serves a list of names. Any other must be the learner's.
    """
    check_choice("learner", name.lower(), LEARNERS)
    class_name, fixed = LEARNERS[name.lower()]
    learner = getattr(eurlex_study, class_name)()
    own = learner.get_params().keys()
    if unknown := params.keys() - own - _SHARED:
        raise InputError(f"{name} has no setting {min(unknown)!r}")
    return learner.set_params(**{key: params[key] for key in params.keys() & own} | fixed)


def staged_measures(
    learner: Any, fold: Fold, epochs: Sequence[int] | None, seed: int = 0
) -> Iterator[tuple[int | None, dict[str, float]]]:
    """Train a copy of `learner` once, and measure it on the test part after each epoch count.

    With ``epochs=None``, it is fitted and measured as it is set. A learner that predicts sets
    also gets ``predicted_labels``, their mean size.
    """
    learner = clone(learner)
    if epochs is None:
        stages = [(None, learner.fit(fold.X_train, fold.Y_train))]
    else:
        stages = learner.staged_fit(fold.X_train, fold.Y_train, epochs)
    for count, fitted in stages:
        scores, sets = fitted.rank_and_predict(fold.X_test)
        measures = metrics.evaluate(fold.Y_test, scores, sets, seed)
        if sets is not None:
            measures["predicted_labels"] = float(sets.sum() / sets.shape[0])
        yield count, measures


def cross_validate(
    corpus: Corpus,
    learners: Sequence[str] = ("dcmlpp", "br"),
    epochs: Sequence[int] = (10,),
    splits: Sequence[Split] | int | None = None,
    *,
    features: Features | None = None,
    seed: int = 0,
    progress: bool = False,
    **params: Any,
) -> pd.DataFrame:
    """Train and measure learners on each split of a corpus.

    Parameters
    ----------
    corpus : Corpus
    learners : sequence of str
        Names in `LEARNERS`.
    epochs : sequence of int
        Measure after each of these numbers of epochs, all from one training run.
    splits : sequence of Split, or int, optional
        The splits, or the `folds` of `make_splits`.
    features : Features, optional
        By default, the paper's.
    seed : int
        Decides the folds, the learners' random draws and the breaking of ties.
    progress : bool
        Show progress on standard error.
    **params
        Settings for `make_learner`. ``init="random"`` is the paper's start of BR and MMP.

    Returns
    -------
    DataFrame
        One row per split, learner and epoch count, and one column per measure. The label-set
        measures are NaN for a learner that only ranks. ``unlabelled`` counts the test documents
        without a label.
    """
    names = list(dict.fromkeys(name.lower() for name in learners))
    epochs = sorted(set(epochs))
    if not names or not epochs or epochs[0] < 1:
        raise InputError("give at least one learner, and numbers of epochs from 1 up")
    settings = {"random_state": seed, "verbose": "auto" if progress else False} | params
    models = {name: make_learner(name, epochs=epochs[-1], **settings) for name in names}
    if corpus.texts is None and corpus.X is None and not corpus.folds and names != ["fc"]:
        raise InputError(f"{corpus.title} has labels alone, so fc is the only learner for it")
    if splits is None or isinstance(splits, int):
        splits = make_splits(corpus, splits, seed=seed)
    features = features or Features(corpus)
    about = {"corpus": corpus.name, "view": corpus.view or "", "generated": corpus.generated}

    rows = []
    for done, split in enumerate(splits, 1):
        fold = features.fold(split)
        sizes = np.diff((fold.Y_test != 0).indptr)
        part = {"split": split.name, "test_documents": len(sizes), "unlabelled": (sizes == 0).sum()}
        for name, model in models.items():
            stages = staged_measures(model, fold, None if name in ONE_PASS else epochs, seed)
            for count, measures in stages:
                for shown in epochs if count is None else [count]:
                    rows.append(about | {"learner": name, "epochs": shown} | part | measures)
        if progress:
            print(f"{corpus.title}: {done} of {len(splits)} splits done", file=sys.stderr)
    return pd.DataFrame(rows)


def summarize(results: pd.DataFrame) -> pd.DataFrame:
    """One row per learner and epoch count of `cross_validate`'s results.

    Each measure is averaged over the ``folds``, with its standard deviation in ``NAME_std``.
    The counts of documents are summed.
    """
    groups = results.drop(columns="split").groupby(_KEYS, sort=False)
    measures = groups[results.columns.drop([*_KEYS, *_COUNTS, "split"]).tolist()]
    parts = [groups.size().rename("folds"), groups[_COUNTS].sum()]
    return pd.concat(
        [*parts, measures.mean(), measures.std().add_suffix("_std")], axis=1
    ).reset_index()


def table(results: pd.DataFrame) -> pd.DataFrame:
    """The mean measures as the paper prints them: under its headings, and × 100 but the margin."""
    summary = summarize(results)
    summary["epochs"] = summary["epochs"].where(~summary["learner"].isin(ONE_PASS), 1)
    summary["learner"] = summary["learner"].str.upper()
    summary = summary.drop_duplicates(_KEYS).set_index(["learner", "epochs"])
    shown = summary[[name for name in HEADINGS if name in summary]]
    return (shown * [1 if name == "margin" else 100 for name in shown]).rename(columns=HEADINGS)


def caption(results: pd.DataFrame, corpus: Corpus) -> str:
    """One line that names the corpus and the splits, and counts the documents without a label."""
    splits = results.drop_duplicates("split")
    how = f"mean of {len(splits)} folds" if len(splits) > 1 else splits["split"].iloc[0]
    tested, unlabelled = splits[_COUNTS].sum()
    return (
        f"{corpus.title}: {corpus.Y.shape[1]:,} labels, {how}, "
        f"{tested:,} test documents ({unlabelled:,} without a label)"
    )


def format_table(results: pd.DataFrame, corpus: Corpus) -> str:
    """`table` as plain text, under its `caption`."""
    frame = table(results).reset_index()
    formats = {"HamLoss": "{:.3f}".format}
    body = frame.to_string(
        index=False, na_rep="-", float_format="{:.2f}".format, formatters=formats
    )
    return (
        f"{caption(results, corpus)}\n\n{body}\n\nAll × 100, except Margin. BE-F1 is break-even F1."
    )
