"""Pieces that describe a corpus, and that measure a learner's rankings and label sets."""

from typing import Any

import numpy as np

from eurlex_study import metrics
from eurlex_study.study.evaluate import ONE_PASS, make_learner, staged_measures
from eurlex_study.study.experiments.dataset import Dataset, Part
from eurlex_study.study.folds import Fold


def statistics(data: Dataset) -> list[dict[str, Any]]:
    """The row of Table 1."""
    return [data.corpus.statistics()]


def label_frequencies(data: Dataset) -> list[dict[str, Any]]:
    """How many labels have each number of documents."""
    sizes, counts = np.unique((data.corpus.Y != 0).getnnz(axis=0), return_counts=True)
    return [{"documents": m, "labels": n} for m, n in zip(sizes, counts, strict=True)]


def score(
    data: Dataset,
    part: Part,
    learner: str,
    params: dict[str, Any],
    epochs: list[int],
    features: dict[str, Any],
) -> list[dict[str, Any]]:
    """Train once, and measure after each number of epochs."""
    fold = data.fold(part, **features)
    model = make_learner(learner, epochs=epochs[-1], **params)
    stages = staged_measures(model, fold, None if learner in ONE_PASS else epochs, part.seed)
    return [{"epochs": count or 1} | _sizes(fold.Y_test) | measures for count, measures in stages]


def strict(data: Dataset, part: Part, learner: str, params: dict[str, Any]) -> list[dict[str, Any]]:
    """Predict the labels with more votes than the artificial one, not with at least as many."""
    fold, model = _fitted(data, part, learner, params)
    votes = model.decision_function(fold.X_test)
    sets = votes > model.calibration_votes(fold.X_test)[:, None]
    return [{"epochs": model.epochs} | _measures(fold.Y_test, votes, sets, part.seed)]


def joint(
    data: Dataset, part: Part, learner: str, params: dict[str, Any], views: dict[str, list[int]]
) -> list[dict[str, Any]]:
    """Learn all label columns as one task, and measure each view on its own range of them."""
    fold, model = _fitted(data, part, learner, params)
    scores, sets = model.rank_and_predict(fold.X_test)
    rows = []
    for view, (start, stop) in views.items():
        Y, own = fold.Y_test[:, start:stop], None if sets is None else sets[:, start:stop]
        measures = _measures(Y, scores[:, start:stop], own, part.seed)
        rows.append({"view": view, "epochs": model.epochs} | measures)
    return rows


def with_work(
    data: Dataset, part: Part, learner: str, params: dict[str, Any]
) -> list[dict[str, Any]]:
    """Quality beside the work that it costs, for HOMER and the flat learners that it replaces."""
    fold, model = _fitted(data, part, learner, params)
    n = fold.Y_train.shape[1]
    if hasattr(model, "n_base_learners_"):
        learners, comparisons = model.n_base_learners_, np.mean(model.comparisons(fold.X_test))
    else:
        learners = comparisons = n if learner == "br" else n * (n + 1) // 2
    work = {"epochs": model.epochs, "base_learners": learners, "comparisons": comparisons}
    if learner != "dcmlpp":  # the dual's count is not that of the primal which it stands for
        work["train_operations"] = model.training_operations()
    scores, sets = model.rank_and_predict(fold.X_test)
    return [work | _measures(fold.Y_test, scores, sets, part.seed)]


def _fitted(data: Dataset, part: Part, learner: str, params: dict[str, Any]) -> tuple[Fold, Any]:
    fold = data.fold(part)
    return fold, make_learner(learner, **params).fit(fold.X_train, fold.Y_train)


def _sizes(Y: Any) -> dict[str, Any]:
    return {"labels": Y.shape[1], "test_documents": Y.shape[0], "true_labels": Y.sum() / Y.shape[0]}


def _measures(Y: Any, scores: np.ndarray, sets: Any, seed: int) -> dict[str, Any]:
    size = {} if sets is None else {"predicted_labels": sets.sum() / Y.shape[0]}
    return _sizes(Y) | metrics.evaluate(Y, scores, sets, seed) | size
