"""Label hashing, training towards a draw, and local patterns."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import problem
from scipy import optimize, sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from eurlex_study import (
    MLPP,
    BinaryRelevance,
    DualMLPP,
    InputError,
    LabelHashing,
    LocalPatterns,
    load_model,
    save_model,
)


def test_two_tables_of_two_buckets_tell_four_labels_apart(monkeypatch):
    """Label 0's document: each right bucket has 2 votes, each wrong one 0, the artificial one 1."""
    tables = iter(np.array([[0, 0, 1, 1], [0, 1, 0, 1]]))
    monkeypatch.setattr(LabelHashing, "_make_table", lambda *_: next(tables))
    X = Y = np.eye(4, dtype=int)
    model = LabelHashing(n_buckets=2, n_tables=2).fit(X, Y)
    assert model.decision_function(X[:1]).tolist() == [[2.5, 0.5, 0.5, -1.5]]
    assert model.predict(X[:1]).tolist() == [[1, 1, 1, 0]]
    assert model.top_k(X, 1).ravel().tolist() == [0, 1, 2, 3]


def test_labels_that_occur_together_share_a_code_and_the_more_frequent_comes_first():
    X, Y = (
        np.eye(2)[[0, 0, 1, 1]],
        np.array([[1, 0, 1, 0], [0, 0, 1, 0], [0, 1, 0, 1], [0, 1, 0, 0]]),
    )
    model = LabelHashing(n_buckets=2, codes="cooccurrence").fit(X, Y)
    assert_array_equal(model.codes_[:, :2], model.codes_[:, 2:])
    assert model.top_k(np.eye(2), 2).tolist() == [[2, 0], [1, 3]]


def test_with_a_bucket_for_each_label_hashing_is_dcmlpp():
    X, Y, T = problem(0)
    hashed, flat = LabelHashing().fit(X, Y), DualMLPP(calibrated=True).fit(X, Y)
    assert_array_equal(hashed.predict(T), flat.predict(T))
    assert hashed.n_updates_ == flat.n_updates_
    assert hashed.prediction_operations(T) == flat.prediction_operations(T)


@pytest.mark.parametrize("learner", [MLPP, DualMLPP])
def test_a_document_with_both_labels_moves_the_pair_towards_a_draw(learner):
    """w = (3, 0), then (3, -1). On (1, 0) a step takes s from 3 to 2; on (0, 3), from -3 to 6."""
    X, Y = [[3, 0], [0, 1], [1, 0], [0, 3]], [[1, 0], [0, 1], [1, 1], [1, 1]]
    for intersections, weights in [("ignore", [3, -1]), ("draw", [2, -1])]:
        model = learner(1, intersections=intersections).fit(X, Y)
        model = model.to_primal() if learner is DualMLPP else model
        assert model.pair_coef(0, 1).tolist() == weights


def plain_pair(X, signs, epochs, base):
    w, history = np.zeros(X.shape[1]), []
    for x, y in list(zip(X, signs, strict=True)) * epochs:
        if base == "passive_aggressive" and x.any():
            missing = y * max(1 - y * (w @ x), 0) if y else -w @ x
            w = w + np.clip(missing / (x @ x), -0.1, 0.1) * x
        elif y == 0:
            w = min([w, w + x, w - x], key=lambda new: abs(new @ x))
        elif y * (w @ x) <= 0:
            w = w + y * x
        history.append(w)
    return np.mean(history, axis=0) if base == "averaged" else w


def plain_svm(X, signs):
    def loss(w):
        errors = np.where(signs == 0, X @ w, np.maximum(1 - signs * (X @ w), 0))
        return w @ w / 2 + 0.1 * errors @ errors

    return optimize.minimize(loss, np.zeros(X.shape[1])).x


@pytest.mark.parametrize("base", ["perceptron", "averaged", "passive_aggressive", "svm"])
def test_draws_give_the_weights_of_the_plain_rule_in_both_forms(base):
    X, Y, _ = problem(1, labels=9)
    settings = {"epochs": 3, "intersections": "draw", "base": base, "C": 0.1, "tol": 1e-5}
    models = MLPP(**settings).fit(X, Y), DualMLPP(**settings).fit(X, Y).to_primal()
    for u, v in zip(*np.triu_indices(9, 1), strict=True):
        rows = (Y[:, u] | Y[:, v]) == 1
        own = X[rows], (Y[:, u] - Y[:, v])[rows]
        expected = plain_svm(*own) if base == "svm" else plain_pair(*own, 3, base)
        for model in models:
            assert_allclose(model.pair_coef(u, v), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["cmlpp", "dcmlpp"])
def test_a_model_file_from_before_the_option_ignores_intersections(name):
    model = load_model(Path(__file__).parents[1] / "formats" / "models" / f"v1-{name}.model")
    assert clone(model).intersections == "ignore"
    assert not model.partial_fit(np.ones((1, 5)), np.ones((1, 6))).rule_.draws


# The two labels agree on the first four documents, and disagree on the other twelve.
AGE = np.array([[age, 5] for age in [1] * 4 + [9] * 12])
PETS = np.array([[1, 1], [0, 0]] * 2 + [[1, 0], [0, 1]] * 6)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix])
def test_the_subgroup_with_the_unusual_correlation_comes_first(kind):
    patterns = LocalPatterns(min_documents=4).fit(kind(AGE), kind(PETS))
    assert patterns.patterns_ == [((0, 1, False),), ((0, 1, True),)]
    assert patterns.describe(["age", "size"], ["cat", "dog"])[0] == (
        "Where age ≤ 1 (4 documents), cat and dog have a correlation of 1.00, "
        "against -0.50 overall."
    )
    new = patterns.transform(kind([[0, 7], [2, 7]]))
    assert type(new) is type(kind(AGE))
    assert sparse.csr_matrix(new).toarray().tolist() == [[0, 7, 1, 0], [2, 7, 0, 1]]
    assert LocalPatterns(min_documents=5).fit(AGE, PETS).patterns_ == [((0, 1, True),)]


def test_the_beam_finds_a_subgroup_of_two_conditions():
    rng = np.random.default_rng(0)
    X, Y = rng.integers(2, size=(600, 6)), rng.integers(2, size=(600, 2))
    hidden = (X[:, 1] == 1) & (X[:, 4] == 0)
    Y[hidden, 1] = Y[hidden, 0]
    pipeline = make_pipeline(LocalPatterns(n_patterns=3), BinaryRelevance()).fit(X, Y)
    assert set(pipeline[0].patterns_[0]) == {(1, 0, True), (4, 0, False)}
    assert_array_equal(pipeline[0].transform(X)[:, 6], hidden)
    assert pipeline[1].coef_.shape == (2, 9)


def test_a_correlation_that_rests_on_one_document_does_not_count():
    Y = np.array([[1, 1]] + [[0, 0]] * 7 + [[1, 0], [0, 1]] * 4)
    patterns = LocalPatterns(min_documents=8).fit([[0]] * 8 + [[1]] * 8, Y).patterns_
    assert patterns == [((0, 0, True),)]


def test_a_search_that_cannot_fit_is_refused():
    with pytest.raises(InputError, match="use fewer features"):
        LocalPatterns().fit(sparse.eye(10**4, 10**8), np.ones((10**4, 2)))


@parametrize_with_checks([LocalPatterns(min_documents=3)])
def test_scikit_learn_checks_of_local_patterns(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (LabelHashing(n_buckets=3), "decision_function"),
        (DualMLPP(intersections="draw"), "decision_function"),
        (LocalPatterns(min_documents=5), "transform"),
    ],
)
def test_a_saved_model_gives_the_same_answers(model, method, tmp_path):
    X, Y, T = problem(0)
    save_model(model.fit(X, Y), tmp_path / "model")
    assert_array_equal(
        getattr(load_model(tmp_path / "model"), method)(T), getattr(model, method)(T)
    )
