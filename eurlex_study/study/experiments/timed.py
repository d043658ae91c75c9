"""Pieces that measure the machine: seconds and peak memory. Run them while it is idle."""

import gc
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import psutil
from scipy.sparse import csr_matrix

from eurlex_study.study.costs import Shape, estimate_memory, formulas
from eurlex_study.study.evaluate import make_learner
from eurlex_study.study.experiments.dataset import Dataset, Part
from eurlex_study.study.folds import Fold

_HELD: list[Any] = []  # the learner and the fold, in the process whose memory is watched


def seconds(
    data: Dataset, part: Part, learner: str, params: dict[str, Any], documents: int
) -> list[dict[str, Any]]:
    """Wall time to train, and to rank the test part; for quick voting, on its first `documents`."""
    fold, model = data.fold(part), make_learner(learner, **params)
    row = {"epochs": params["epochs"]} | _seconds(model, fold)
    row["train_ms_per_document"] = 1000 * row["train_seconds"] / fold.X_train.shape[0]
    row["test_ms_per_document"] = 1000 * row["test_seconds"] / fold.X_test.shape[0]
    if getattr(model, "calibrated", False):
        few = fold.X_test[:documents]
        model.quick_predict(few[:1])
        row["quick_ms_per_document"] = 1000 * _best(lambda: model.quick_predict(few)) / few.shape[0]
    return [row]


def _seconds(model: Any, fold: Fold) -> dict[str, float]:
    _warm_up(model, fold)
    return {
        "train_seconds": _best(lambda: model.fit(fold.X_train, fold.Y_train)),
        "test_seconds": _best(lambda: model.rank_and_predict(fold.X_test)),
    }


def _warm_up(model: Any, fold: Fold) -> None:
    """Load the compiled kernels, on a few documents and labels."""
    common = np.argsort(-fold.Y_train.getnnz(axis=0))[:8]
    model.fit(fold.X_train[:50], fold.Y_train[:50][:, common]).rank_and_predict(fold.X_test[:5])


def _best(call: Callable[[], object]) -> float:
    """The shortest of three runs, or of fewer once they have taken three seconds."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_memory(
    data: Dataset, part: Part, learner: str, params: dict[str, Any]
) -> list[dict[str, Any]]:
    """Resident memory of a new process that trains and ranks, sampled every two milliseconds."""
    from joblib.externals.loky import ProcessPoolExecutor  # needs no guarded main module

    fold = data.fold(part)
    with ProcessPoolExecutor(1) as pool:
        process = psutil.Process(pool.submit(_hold, make_learner(learner, **params), fold).result())
        base = peak = process.memory_info().rss
        running = pool.submit(_train_and_rank)
        while not running.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.002)
        peak = max(peak, running.result())
    shape = Shape.of(fold.X_train, fold.Y_train, products=params.get("products", False))
    estimate = estimate_memory(learner, shape, test_documents=fold.X_test.shape[0]).peak
    sizes = {"base_bytes": base, "peak_bytes": peak, "estimated_rise_bytes": estimate}
    return [{"epochs": params["epochs"]} | sizes]


def _hold(model: Any, fold: Fold) -> int:
    _warm_up(model, fold)
    _HELD[:] = model, fold
    gc.collect()
    return os.getpid()


def _train_and_rank() -> int:
    model, fold = _HELD
    model.fit(fold.X_train, fold.Y_train).rank_and_predict(fold.X_test)
    return int(psutil.Process().memory_info().rss)


def growth(
    _: None, shape: Shape, learner: str, params: dict[str, Any], test_documents: int
) -> list[dict[str, Any]]:
    """One point of Table 2: a learner's costs on generated data, beside the formulas' values."""
    fold = generate(shape, test_documents, params["random_state"])
    model = make_learner(learner, **params)
    row = {**shape._asdict(), "test_documents": test_documents} | _seconds(model, fold)
    row["train_operations"] = model.training_operations()
    row["test_operations"] = model.prediction_operations(fold.X_test)
    row["model_bytes"] = model.nbytes_
    return [row | {f"{k}_formula": v for k, v in formulas(learner, shape)._asdict().items()}]


def generate(shape: Shape, test_documents: int, seed: int) -> Fold:
    """Documents with exactly this shape. Labels are equally common, and favour their own terms."""
    rng = np.random.default_rng(seed)
    m, rows = shape.documents, shape.documents + test_documents

    def top(scores: np.ndarray, count: float) -> csr_matrix:
        chosen = np.zeros(scores.shape, np.float32)
        np.put_along_axis(chosen, np.argpartition(-scores, int(count))[:, : int(count)], 1, axis=1)
        return csr_matrix(chosen)

    Y = top(rng.random((rows, shape.labels)), shape.cardinality)
    topics = top(rng.random((shape.labels, shape.features)), 20)
    X = top(3 * (Y @ topics).toarray() + rng.gumbel(size=(rows, shape.features)), shape.nonzeros)
    return Fold(X[:m], Y[:m].astype(np.int8), X[m:], Y[m:].astype(np.int8))
