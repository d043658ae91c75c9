"""Experiments that measure the machine: seconds and peak memory. Run them while it is idle."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from eurlex_study.corpus import Corpus, label_fields
from eurlex_study.learners.base import Learner
from eurlex_study.study import costs
from eurlex_study.study.costs import Shape
from eurlex_study.study.experiments.counts import QUICK_DOCUMENTS, fits, shape_of
from eurlex_study.study.experiments.plan import Plan, Tasks
from eurlex_study.study.folds import Fold
from eurlex_study.study.running import machine
from eurlex_study.study.running.tasks import Dataset, Task
from eurlex_study.study.trial import Row

GROWTH_BASE = Shape(documents=4000, labels=128, cardinality=3, features=1000, nonzeros=80)
"""Large enough that the clock sees the work, and not the overhead of a call."""
GROWTH = {
    "labels": (8, 16, 32, 64, 128, 256, 512),
    "cardinality": (1, 2, 3, 6, 12),
    "documents": (1000, 2000, 4000, 8000, 16_000),
    "nonzeros": (20, 40, 80, 160, 320),
}


def timing(plan: Plan) -> Tasks:
    """Table 4: the time to train for one epoch, and to rank the test part."""
    return _one_epoch(plan, _timing, "br", "mmp", "mlpp", "cmlpp", "dmlpp", "dcmlpp")


def peak_memory(plan: Plan) -> Tasks:
    """Table 6: the resident memory of a new process that trains for one epoch and ranks."""
    return _one_epoch(plan, _peak_memory, "br", "mmp", "mlpp", "dmlpp", "dcmlpp")


def _one_epoch(plan: Plan, function: Callable[[Task], list[Row]], *learners: str) -> Tasks:
    for task in plan.folds():
        shape = shape_of(task)
        for method in plan.learners(*learners):
            if fits(method.name, shape):
                yield task.using(method, function=function, epochs=(1,), timed=True)


def _timing(task: Task) -> list[Row]:
    fold, model = task.fold(), task.model()
    row = {"epochs": 1} | _seconds(model, fold)
    row["train_ms_per_document"] = 1000 * row["train_seconds"] / fold.X_train.shape[0]
    row["test_ms_per_document"] = 1000 * row["test_seconds"] / fold.X_test.shape[0]
    if getattr(model, "calibrated", False):
        few = fold.X_test[:QUICK_DOCUMENTS]
        model.quick_predict(few[:1])
        seconds = _median(lambda: model.quick_predict(few))
        row["quick_ms_per_document"] = 1000 * seconds / few.shape[0]
    return [row]


def _seconds(model: Any, fold: Fold) -> dict[str, float]:
    warm_up(model, fold)
    return {
        "train_seconds": _median(lambda: model.fit(fold.X_train, fold.Y_train)),
        "test_seconds": _median(lambda: model.rank_and_predict(fold.X_test)),
    }


def warm_up(model: Any, fold: Fold) -> None:
    """Load the compiled kernels, on a few documents and labels."""
    if not isinstance(model, Learner):  # A user's estimator may need more than a few.
        return
    common = np.argsort(-fold.Y_train.getnnz(axis=0), kind="stable")[:8]
    model.fit(fold.X_train[:50], fold.Y_train[:50][:, common]).rank_and_predict(fold.X_test[:5])


def _median(call: Callable[[], object]) -> float:
    return machine.median_seconds(partial(machine.seconds_of, call))


def _peak_memory(task: Task) -> list[Row]:
    fold, learner = task.fold(), task.method.name
    base, peak = machine.in_new_process(partial(_train_and_rank, task.model(), fold))
    row = {"epochs": 1, "base_bytes": base, "peak_bytes": peak}
    if learner in costs.ESTIMATED:
        shape, n = shape_of(task), fold.X_test.shape[0]
        row["estimated_rise_bytes"] = costs.estimate_memory(learner, shape, test_documents=n).peak
    return [row]


def _train_and_rank(model: Any, fold: Fold) -> tuple[int, int]:
    warm_up(model, fold)
    gc.collect()
    base = machine.reset_peak()
    model.fit(fold.X_train, fold.Y_train).rank_and_predict(fold.X_test)
    return base, machine.peak_bytes()


def growth(plan: Plan) -> Tasks:
    """Table 2: each learner's costs on generated data, beside the values of the formulas."""
    data = Dataset(Corpus(name="generated", generated=True, ids=[], **label_fields([])))
    task = Task(data, {"corpus": "generated"}, seed=plan.settings.seed, timed=True)
    for factor, values in GROWTH.items():
        for value in values:
            function = partial(_growth, GROWTH_BASE._replace(**{factor: value}))
            for learner in ("br", "mmp", "mlpp", "dmlpp"):
                job = task.tagged(factor=factor)
                yield job.using(learner, function=function, params={"init": "zero"})


def _growth(shape: Shape, task: Task) -> list[Row]:
    test_documents = GROWTH_BASE.documents // 2
    fold, model = generate(shape, test_documents, task.seed), task.model()
    row = {**shape._asdict(), "test_documents": test_documents} | _seconds(model, fold)
    row["train_operations"] = model.training_operations()
    row["test_operations"] = model.prediction_operations(fold.X_test)
    row["model_bytes"] = model.nbytes_
    formulas = costs.formulas(task.method.name, shape)._asdict()
    return [row | {f"{cost}_formula": value for cost, value in formulas.items()}]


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
