"""A test of one guess: that pairs beat BR because they learn each label's centroid and frequency.

All learners get rows of length 1, and perceptrons start from zero.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata
from sklearn.preprocessing import normalize

from eurlex_study import BinaryRelevance, Blend, Centroid, DualMLPP, metrics
from eurlex_study.learners.centroid import standardised
from eurlex_study.learners.pairs import row_starts
from eurlex_study.study.experiments.plan import Plan, Tasks
from eurlex_study.study.folds import Split
from eurlex_study.study.running.tasks import Dataset, Task
from eurlex_study.study.trial import Row, sizes

MOST_LABELS, KEPT_LABELS = 10_000, 1000
"""A corpus with more labels than the pairs can take is cut to its most frequent ones."""
DEPTHS = (1, 3, 10, 30, 100, 300, 1000, 3000)
"""For each of these ranks, a row has the share of the true labels that lie beyond it."""
FEWEST_DOCUMENTS, CURVE_STEP = 1000, 4
N_WORDS = 6
_COMPARED_DOCUMENTS = 500  # for the agreement of two rankings


def centroids(plan: Plan) -> Tasks:
    """BR, the centroid, their blend, the pairs and their summed margins, on each fold."""
    for task in _splits(plan):
        for base in ("perceptron", "svm"):
            yield replace(task, function=_compare, params={"base": base}).tagged(base=base)


def learning_curve(plan: Plan) -> Tasks:
    """The same with perceptrons, on ever larger shares of the first training part."""
    for task in _splits(plan):
        size = FEWEST_DOCUMENTS
        while task.tags["fold"] <= plan.settings.detail_folds and size < len(task.split.train):
            split = task.split._replace(train=task.split.train[:size])
            yield replace(task, function=_compare, params={"base": "perceptron"}, split=split)
            size *= CURVE_STEP


def _splits(plan: Plan) -> Tasks:
    """Every fold of each view. A corpus that is split by date is tested on that split alone."""
    for data in plan.views:
        date = plan.settings.date if data.corpus.dates is not None else None
        for task in plan.splits(data, plan.settings.first_folds, date):
            if task.features.exist:
                is_large = data.corpus.Y.shape[1] > MOST_LABELS and task.split.given is None
                yield (_frequent_labels(task) if is_large else task).on_features(norm="l2")


def _frequent_labels(task: Task) -> Task:
    """The task on the most frequent labels of its training part, and on their documents."""
    corpus = task.data.corpus
    kept = np.argsort(-corpus.Y[task.split.train].getnnz(axis=0), kind="stable")[:KEPT_LABELS]
    Y, names = corpus.Y[:, kept], [corpus.label_names[label] for label in kept]
    train, test = (rows[Y[rows].getnnz(axis=1) > 0] for rows in task.split[1:3])
    part = replace(corpus, Y=Y, label_ids=names, label_names=names).subset(np.r_[train, test])
    split = Split("cut", np.arange(len(train)), np.arange(len(train), len(part)))
    return replace(task, data=Dataset(part), split=split)


def summed_pairs(model: DualMLPP) -> np.ndarray:
    """For each label, the sum of the weight vectors of all its pairs. Labels by features."""
    X, weights, starts = model.documents_, model.weights_, row_starts(model.n_labels_)
    sums = np.zeros((X.shape[0], model.n_labels_), np.float32)
    for u in range(model.n_labels_ - 1):
        pairs = weights.matrix(weights.current, slice(*starts[u : u + 2]), X.shape[0]).tocoo()
        sums[:, u] += np.bincount(pairs.col, pairs.data, X.shape[0])
        sums[pairs.col, u + 1 + pairs.row] -= pairs.data
    return (X.T @ sums).T[np.argsort(model.order_)]


def _compare(task: Task) -> list[Row]:
    X, Y, X_test, Y_test = task.fold()
    shared: Row = {"random_state": task.seed, "verbose": False, "epochs": task.epochs[-1]}
    blend = Blend([BinaryRelevance(**task.params), Centroid()], **shared).fit(X, Y)
    br, centroid = blend.learners_
    pairs = DualMLPP(**task.params, **shared).fit(X, Y)
    summed = summed_pairs(pairs)
    models = {"br": br, "centroid": centroid, "br-centroid": blend, "dmlpp": pairs}
    scores = {name: model.decision_function(X_test) for name, model in models.items()}
    scores["summed"] = X_test @ summed.T

    common = {"epochs": task.epochs[-1], "documents": X.shape[0]} | sizes(Y_test)
    common["label_documents"] = np.median(Y.getnnz(axis=0)[Y.indices])
    rows = {}
    for name, own in scores.items():
        ranking = metrics.Ranking(Y_test, [own], task.seed)
        rows[name] = {"learner": name} | common | _measures(ranking)
        rows[name]["agreement"] = _rank_correlation(own, scores["dmlpp"])
    if task.tags["fold"] == 1 and task.data.corpus.texts is not None:
        vectors = {"br": br.coef_, "centroid": centroid.centroids_.toarray(), "summed": summed}
        for name, described in _described(task, vectors, Y.getnnz(axis=0)):
            rows[name] |= described
    return list(rows.values())


def _measures(ranking: metrics.Ranking) -> Row:
    means, ranks, n_labels = ranking.means(), ranking.ranks, ranking.Y.shape[1]
    row = {name: means[name] for name in (*metrics.RANKING_MEASURES, "mean_precision")}
    row["lower_half"] = np.mean(ranks > n_labels / 2)
    return row | {f"beyond_{k}": np.mean(ranks > k) for k in DEPTHS if k < n_labels}


def _rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation between two rankings of a document, averaged over documents."""
    a, b = (standardised(rankdata(each[:_COMPARED_DOCUMENTS], axis=1)) for each in (first, second))
    return float(np.mean(a * b))


def _described(
    task: Task, vectors: dict[str, np.ndarray], counts: np.ndarray
) -> Iterator[tuple[str, Row]]:
    """How near each learner's vectors are to the summed pairs', and the words of one label.

    What the vectors of all labels share changes no ranking, so it is taken out. A label counts once
    for each of its documents, and the one that is shown has the median count.
    """
    vectors = {name: normalize(own - own.mean(axis=0)) for name, own in vectors.items()}
    by_count = np.argsort(counts, kind="stable")
    label = by_count[np.searchsorted(counts[by_count].cumsum(), counts.sum() / 2)]
    words = np.array(task.features.feature_names(task.split))
    for name, own in vectors.items():
        cosines = np.sum(own * vectors["summed"], axis=1)
        row = {"cosine": np.average(cosines, weights=counts)}
        row["label"] = task.data.corpus.label_names[label]
        yield name, row | {"words": ", ".join(words[np.argsort(-own[label])[:N_WORDS]])}
