"""Pieces that count: operations, weights, bytes and comparisons. The machine changes none."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from eurlex_study.study.costs import Shape, estimate_memory
from eurlex_study.study.evaluate import make_learner
from eurlex_study.study.experiments.dataset import Dataset, Part


def operations(
    data: Dataset, part: Part, learner: str, params: dict[str, Any], fit: bool
) -> list[dict[str, Any]]:
    """A learner's entries of Tables 4 and 6 and Section 6.3. Without `fit`, its estimate alone."""
    X, Y, X_test, _ = data.fold(part)
    shape = Shape.of(X, Y, products=params.get("products", False))
    row = {"epochs": params["epochs"], **shape._asdict(), "test_documents": X_test.shape[0]}
    row["estimated_bytes"] = estimate_memory(learner, shape).model
    if not fit:
        return [row]
    model = make_learner(learner, **params).fit(X, Y)
    row["model_bytes"] = model.nbytes_
    row["train_operations"] = model.training_operations()
    row["test_operations"] = model.prediction_operations(X_test)
    row["updates"] = model.n_updates_
    m, n = Y.shape
    if learner in ("br", "mmp"):
        row["update_rate"] = model.n_updates_ / (m * n * model.epochs)
    if learner == "dmlpp":
        sizes = Y.getnnz(axis=1).astype(float)
        row["weights_per_document"] = model.n_weights_ / m
        row["possible_weights"] = np.mean(sizes * (n - sizes))
        row["used_share"] = used_share(model)
    return [row]


def used_share(model: Any) -> float:
    """Of the dual weights in store when a training document arrives, the share that it needs."""
    _, documents, _ = model.weights_.deciding
    stored = len(documents) * (model.n_documents_ - 1) - int(documents.sum(dtype=np.int64))
    return model.weight_reads() / stored if stored else float("nan")


def quick_voting(
    data: Dataset, part: Part, learner: str, params: dict[str, Any], documents: int
) -> list[dict[str, Any]]:
    """The comparisons that quick voting needs on some test documents, and whether it is right."""
    X, Y, X_test, _ = data.fold(part)
    rows = np.random.default_rng(part.seed).permutation(X_test.shape[0])[:documents]
    X_test = X_test[rows]
    model = make_learner(learner, **params).fit(X, Y)
    votes, sets = model.rank_and_predict(X_test)
    n, d = Y.shape[1], Y.sum() / Y.shape[0]

    found = {}
    for k in (1, 5):  # among labels with equal votes, any is a winner
        winners, comparisons = model.quick_top_k(X_test, k)
        best = np.sort(votes, axis=1)[:, ::-1][:, :k]
        found[f"top_{k}"] = comparisons, (np.take_along_axis(votes, winners, 1) == best).all(1)
    quick, comparisons = model.quick_predict(X_test)
    found["label_set"] = comparisons, (csr_matrix(quick) != csr_matrix(sets)).getnnz(axis=1) == 0

    about = {"epochs": model.epochs, "labels": n, "cardinality": d, "test_documents": len(rows)}
    about |= {"full_voting": n * (n + 1) // 2, "n_log_n": n + d * n * np.log(n)}
    return [
        {"goal": goal, **about, "comparisons": np.mean(counts), "agreement": same.mean()}
        for goal, (counts, same) in found.items()
    ]
