"""The talk's further work. It names these directions and no details, so the designs are ours."""

from eurlex_study import LocalPatterns
from eurlex_study.study.experiments.plan import Plan, Tasks
from eurlex_study.study.running.machine import median_seconds
from eurlex_study.study.running.tasks import Task
from eurlex_study.study.trial import Row, Trial, measure, sizes

BUCKETS = (16, 64, 256)
FEWEST_HASHED_LABELS = 2 * max(BUCKETS)
MOST_PATTERN_FEATURES = 300


def hashing(plan: Plan) -> Tasks:
    """`LabelHashing` by the size of its code, against the other ways to cope with many labels."""
    for task in plan.folds():
        if task.data.corpus.Y.shape[1] < FEWEST_HASHED_LABELS:
            continue
        for method in plan.learners("dcmlpp", "homer", "playoff"):
            yield task.using(method, function=_with_costs, timed=True).tagged(codes=None)
        for codes in ("random", "cooccurrence"):
            for buckets in BUCKETS:
                params = {"codes": codes, "n_buckets": buckets}
                job = task.using("hashing", function=_with_costs, timed=True, params=params)
                yield job.tagged(codes=codes, buckets=buckets)


def _with_costs(task: Task) -> list[Row]:
    ((row, _, model),) = task.measured()
    seconds = median_seconds(lambda: task.measured()[0].row["seconds"], first=row["seconds"])
    costs = {"model_bytes": getattr(model, "nbytes_", None), "seconds": seconds}
    return [{key: value for key, value in row.items() if not key.endswith("seconds")} | costs]


def intersections(plan: Plan) -> Tasks:
    """Whether a document with both labels of a pair should train it towards a draw."""
    for task in plan.folds(every=True):
        for rule in ("ignore", "draw"):
            yield task.using("dcmlpp", params={"intersections": rule}).tagged(variant=rule)


def patterns(plan: Plan) -> Tasks:
    """BR and CMLPP with and without local patterns, on corpora of a few numeric features.

    Both sides get a constant feature. Otherwise a pattern would help just by standing in for one.
    """
    for task in plan.folds(every=True):
        X = task.data.corpus.X
        if X is None or X.shape[1] > MOST_PATTERN_FEATURES:
            continue
        for method in plan.learners("br", "cmlpp"):
            params = {"init": "zero", "products": False}
            job = task.using(method, params=params).on_features(bias=0.5)
            yield job.tagged(variant="without")
            yield job.using(method, function=_with_patterns).tagged(variant="with")


def _with_patterns(task: Task) -> list[Row]:
    fold, corpus = task.fold(), task.data.corpus
    search = LocalPatterns().fit(fold.X_train, fold.Y_train)
    names = [*task.features.feature_names(task.split), "constant"]
    best = search.describe(names, corpus.label_names)[:1]
    model = task.model().fit(search.transform(fold.X_train), fold.Y_train)
    X = search.transform(fold.X_test)
    trial = Trial(lambda rows: model.rank_and_predict(X[rows]), fold.Y_test, fold.Y_train)
    about = {"epochs": task.epochs[-1], "best_pattern": "".join(best)} | sizes(fold.Y_test)
    return [about | measure(trial, task.seed)[0]]
