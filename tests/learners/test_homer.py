import numpy as np
import pytest
import reference
from numpy.testing import assert_array_equal
from reference import problem
from scipy.sparse import csr_matrix

from eurlex_study import HOMER, MLPP
from eurlex_study.learners.homer import balanced_k_means


def plain_homer(model, X, Y, T, node):
    """Train and descend the model's tree by the source's description."""
    rows = Y[:, node.labels].any(axis=1) if node.depth else np.ones(len(Y), bool)
    groups = [node.labels[node.groups == group] for group in range(len(node.children))]
    meta, k = np.array([Y[rows][:, labels].any(axis=1) for labels in groups], int).T, len(groups)
    chosen = T @ reference.binary_relevance(X[rows], meta, model.epochs).T > 0
    asked = np.full(len(T), k)
    if model.node == "pairwise":
        votes = reference.max_wins(reference.mlpp(X[rows], meta, model.epochs), T, k) + chosen
        chosen, asked = votes >= (~chosen).sum(axis=1, keepdims=True), asked + k * (k - 1) // 2
    sets = np.zeros((len(T), Y.shape[1]), int)
    for labels, child, go in zip(groups, node.children, chosen.T, strict=True):
        if child < 0:
            sets[go, labels[0]] = 1
        else:
            below, cost = plain_homer(model, X, Y, T, model.tree_[child])
            sets, asked = sets + below * go[:, None], asked + cost * go
    return sets, asked


@pytest.mark.parametrize("node", ["pairwise", "br"])
@pytest.mark.parametrize("branching", [2, 3, 9])
def test_predictions_are_those_of_the_plain_algorithm(node, branching):
    X, Y, T = problem(branching, 50, 25, 23)
    model = HOMER(3, branching=branching, node=node).fit(X, Y)
    sets, asked = plain_homer(model, X, Y, T, model.tree_[0])
    assert sets.any()
    assert_array_equal(model.predict(T), sets)
    assert_array_equal(model.decision_function(T) > 0, sets)
    assert_array_equal(model.comparisons(T), asked)


def test_with_one_node_it_is_cmlpp():
    X, Y, T = problem(0)
    assert_array_equal(HOMER().fit(X, Y).predict(T), MLPP(calibrated=True).fit(X, Y).predict(T))


@pytest.mark.parametrize("n_labels", [16, 64, 256])
def test_the_tree_is_balanced_and_linear_in_the_labels(n_labels):
    model = HOMER(1, branching=4).fit(*problem(0, labels=n_labels)[:2])
    assert all(np.ptp(np.bincount(node.groups)) == 0 for node in model.tree_)
    assert model.n_base_learners_ == 10 * (n_labels - 1) // 3
    lines = model.describe().splitlines()
    assert len(lines) == 5
    assert lines[0].startswith(f"{n_labels} labels, 40 documents")


def test_labels_that_occur_together_share_a_cluster():
    rng = np.random.default_rng(0)
    topics = np.arange(15) % 2
    vectors = (rng.random((15, 200)) < 0.5) & (np.arange(200) % 2 == topics[:, None])
    clusters = balanced_k_means(csr_matrix(vectors), 2, rng)
    assert_array_equal(clusters == clusters[0], topics == 0)


@pytest.mark.parametrize("seed", range(10))
def test_rounding_does_not_decide_the_clusters(seed):
    """Another order of the documents rounds the sums differently, as another processor does."""
    vectors = np.random.default_rng(seed).random((200, 60)) < 0.04
    one, other = (
        balanced_k_means(csr_matrix(ordered), 40, np.random.default_rng(0))
        for ordered in (vectors, vectors[:, ::-1])
    )
    assert_array_equal(one, other)
