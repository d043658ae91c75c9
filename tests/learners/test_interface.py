"""The rules that every learner follows, and the inputs that other tools got wrong."""

import os
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference import problem
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

from eurlex_study import (
    HOMER,
    MLPP,
    MMP,
    BinaryRelevance,
    Blend,
    Centroid,
    DualMLPP,
    InputError,
    LabelFrequency,
    LabelHashing,
    NaiveBayes,
    Perceptron,
    Playoff,
    TextVectorizer,
    load,
)
from eurlex_study.learners import memory, parallel

LEARNERS = [
    LabelFrequency(),
    NaiveBayes(),
    Perceptron(),
    Perceptron(dual=True),
    BinaryRelevance(),
    MMP(),
    MLPP(),
    MLPP(calibrated=True),
    DualMLPP(),
    DualMLPP(calibrated=True),
    DualMLPP(calibrated=True, calibration="internal", kernel="poly", gamma=1),
    Playoff(),
    Playoff(first_round="tree", shortlist=3),
    LabelHashing(n_buckets=3),
    LabelHashing(n_buckets=4, codes="cooccurrence"),
    HOMER(branching=2),
    HOMER(branching=3, node="br"),
    Centroid(),
    Blend(),
]
VARIANTS = [
    BinaryRelevance(init="random"),
    MMP(init="random", penalty="random"),
    MLPP(intersections="draw", base="averaged", voting="weighted"),
    DualMLPP(intersections="draw", calibrated=True, calibration="internal"),
    DualMLPP(intersections="draw", base="averaged", voting="weighted"),
    *(
        learner
        for base in ("averaged", "passive_aggressive")
        for learner in (
            BinaryRelevance(base=base),
            MLPP(base=base, calibrated=True, voting="weighted"),
            DualMLPP(base=base, calibrated=True, calibration="internal", strategy="cached"),
        )
    ),
]
X, Y, T = problem(0, low=0)


@pytest.fixture(params=LEARNERS, ids=repr)
def learner(request):
    return clone(request.param)


def with_params(learner, **params):
    return clone(learner).set_params(
        **{k: v for k, v in params.items() if k in learner.get_params()}
    )


def expected_failures(learner):
    failures = {}
    if hasattr(learner, "max_iter"):
        failures["check_non_transformer_estimators_n_iter"] = "each base learner stops on its own"
    if isinstance(learner, MLPP | DualMLPP | MMP | LabelFrequency):
        failures["check_classifier_multioutput"] = "labels are not those with a score above zero"
    return failures


@parametrize_with_checks(
    [
        *LEARNERS[:10],
        DualMLPP(kernel="precomputed"),
        Playoff(),
        LabelHashing(),
        HOMER(),
        Centroid(),
        Blend(),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "learner", [each for each in LEARNERS + VARIANTS if hasattr(each, "partial_fit")], ids=repr
)
@pytest.mark.parametrize("cuts", [[1], [13, 14, 30], range(1, 40)])
def test_one_epoch_is_partial_fit_over_any_split(learner, cuts):
    whole, parts = with_params(learner, epochs=1).fit(X, Y), clone(learner)
    for rows in np.split(np.arange(len(X)), cuts):
        parts.partial_fit(X[rows], Y[rows])
    assert_array_equal(parts.decision_function(T), whole.decision_function(T))
    assert parts.n_updates_ == whole.n_updates_
    assert parts.training_operations() == whole.training_operations()


@pytest.mark.parametrize("learner", LEARNERS + VARIANTS, ids=repr)
def test_stages_are_the_models_of_separate_fits(learner):
    seen = []
    for epochs, model in learner.staged_fit(X, Y, [5, 1, 2]):
        alone = with_params(learner, epochs=epochs).fit(X, Y)
        assert_array_equal(model.decision_function(T), alone.decision_function(T))
        if not isinstance(model, Playoff):
            assert model.n_updates_ == alone.n_updates_
            assert model.training_operations() == alone.training_operations()
        seen.append(epochs)
    assert seen == [1, 2, 5]


def untidy(matrix, dtype):
    """The same matrix with unsorted, repeated int64 indices and stored zeros, read-only."""
    rows, width = matrix.shape
    indices = np.tile(np.r_[np.arange(width)[::-1], np.arange(width)], rows)
    data = np.hstack([matrix[:, ::-1], 0 * matrix]).astype(dtype).ravel()
    messy = sparse.csr_matrix((data, indices, 2 * width * np.arange(rows + 1)), matrix.shape)
    messy.indices, messy.indptr = messy.indices.astype("i8"), messy.indptr.astype("i8")
    for array in (messy.data, messy.indices, messy.indptr):
        array.flags.writeable = False
    return messy


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_untidy_sparse_input_gives_the_same_scores_and_stays_untouched(learner, dtype):
    given = [untidy(matrix, dtype) for matrix in (X, Y, T)]
    before = pickle.dumps([(M.data, M.indices, M.indptr) for M in given])
    model, clean = clone(learner).fit(*given[:2]), learner.fit(X, Y)
    assert_array_equal(model.decision_function(given[2]), clean.decision_function(T))
    assert_array_equal(model.top_k(given[2], 3), clean.top_k(T, 3))
    assert_array_equal(model.predict(T).toarray(), clean.predict(T))
    assert pickle.dumps([(M.data, M.indices, M.indptr) for M in given]) == before


def test_odd_labels_and_documents(learner):
    odd = np.c_[np.zeros(40, int), Y[:, :2], np.ones(40, int)]
    scores = learner.fit(np.c_[X, np.ones(40)], odd).decision_function(np.c_[X, np.ones(40)])
    assert (scores[:, 0] < scores[:, 3]).all()
    for labels in (Y[:, :1], 0 * Y, 0 * Y + 1, np.r_[Y[2:], [[0] * 6, [1] * 6]]):
        scores = learner.fit(X, labels).decision_function(T)
        assert scores.shape == (len(T), labels.shape[1])
        assert np.isfinite(scores).all()
    assert learner.fit(X[:1], Y[:1]).top_k(T, 2).shape == (len(T), 2)


def test_an_empty_document_keeps_its_place_and_gets_no_label(learner):
    documents = np.array([X[0], 0 * X[0], X[1]])
    assert np.isfinite(learner.fit(X, Y).decision_function(documents)).all()
    assert_array_equal(learner.predict(documents)[[0, 2]], learner.predict(X[:2]))
    if getattr(learner, "kernel", "linear") == "linear":
        assert not learner.predict(documents)[1].any()


def test_bad_input_is_named_and_loses_nothing(learner):
    with pytest.raises(NotFittedError):
        learner.top_k(T, 1)
    scores = learner.fit(X, Y).decision_function(T)
    outside = sparse.csr_matrix(X.astype("f4"))
    outside.indices[0] = 10**6
    for call, message in [
        (lambda: learner.predict(np.c_[T, T[:, 0]]), "8 features"),
        (lambda: learner.predict(T * np.nan), "NaN"),
        (lambda: learner.fit(X + np.inf, Y), "infinity"),
        (lambda: learner.predict(T * 1e20), "too large"),
        (lambda: learner.fit(outside, Y), "not a valid sparse matrix"),
        (lambda: learner.fit(X[:, :3], Y[1:]), "40 documents, but Y has 39"),
        (lambda: learner.fit(X[:, :3], 2 * Y), "only 0 and 1"),
        (lambda: learner.top_k(T, 0), "k must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert_array_equal(learner.decision_function(T), scores)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (DualMLPP(0), "epochs must be"),
        (DualMLPP(kernel="cubic"), "'linear', 'poly', 'rbf', 'precomputed'"),
        (DualMLPP(kernel="rbf", strategy="primal"), "needs the linear kernel"),
        (DualMLPP(kernel="poly", degree=40, gamma=1), "overflow"),
        (DualMLPP(kernel="precomputed"), "square"),
        (DualMLPP(max_memory="lots"), "such as '1GB'"),
        (MLPP(voting="borda"), "'max_wins', 'weighted'"),
        (BinaryRelevance(base="svm", C=0), "C must be"),
        (BinaryRelevance(n_jobs=0), "n_jobs"),
        (MMP(loss="f1"), "'is_error'"),
        (MLPP(intersections="both"), "'ignore', 'draw'"),
        (DualMLPP(intersections="draw", kernel="rbf"), "needs kernel='linear'"),
        (LabelHashing(n_buckets=1), "at least 2"),
        (LabelHashing(codes="md5"), "'random', 'cooccurrence'"),
        (HOMER(branching=1), "at least 2"),
        (Blend(Centroid()), "learners must be a list"),
        (Blend(["br"]), "learners must be a list"),
        (Blend([]), "learners must be a list"),
        (Blend(weights=[1]), "weights must be 2 numbers"),
        (Blend(weights=[1, -1]), "each weight must be a positive"),
        (Blend(epochs=0), "epochs must be"),
    ],
)
def test_bad_settings_are_named(learner, message):
    with pytest.raises(InputError, match=message):
        learner.fit(X, Y)


def test_top_k_is_best_first_whatever_the_batch(learner):
    best = learner.fit(X, Y).top_k(T, 99)
    assert_array_equal(np.sort(best), [range(6)] * len(T))
    assert (np.diff(np.take_along_axis(learner.decision_function(T), best, 1)) <= 0).all()
    assert_array_equal(np.vstack([learner.top_k([t], 2) for t in T[::-1]]), best[::-1, :2])


def test_ties_fall_evenly_and_by_the_seed():
    documents, tied = np.arange(1, 4001)[:, None], np.ones((1, 4), int)
    first, second = (LabelFrequency(random_state=s).fit([[1]], tied) for s in (0, 1))
    assert np.abs(np.bincount(first.top_k(documents, 1).ravel()) - 1000).max() < 100
    assert 0.2 < (first.top_k(documents, 1) == second.top_k(documents, 1)).mean() < 0.3


def test_threads_and_the_global_seed_change_nothing(learner):
    X, Y, T = problem(1, 150, 20, 70, low=0)
    results = []
    for n_jobs in (1, 2):
        np.random.seed(n_jobs)  # noqa: NPY002
        model = with_params(learner, n_jobs=n_jobs, shuffle=True, init="random").fit(X / 7, Y)
        results.append(np.c_[model.decision_function(T), model.top_k(T, 9)])
    assert_array_equal(*results)


def test_products_of_features(learner):
    expand = PolynomialFeatures(2).fit_transform
    expected = clone(learner).fit(expand(X), Y).decision_function(expand(T))
    assert_array_equal(learner.set_params(products=True).fit(X, Y).decision_function(T), expected)


def test_pickles_give_identical_scores_in_a_new_process():
    models = [clone(learner).fit(X, Y) for learner in LEARNERS]
    script = (
        "import pickle, sys; models, T = pickle.load(sys.stdin.buffer);"
        "pickle.dump([model.decision_function(T) for model in models], sys.stdout.buffer)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((models, T))
    )
    assert_array_equal(pickle.loads(output), [model.decision_function(T) for model in models])


def test_grid_search_over_a_pipeline_of_texts():
    corpus = load("demo", view="subject_matter")
    grid = {"dualmlpp__epochs": [1, 5]}
    search = GridSearchCV(
        make_pipeline(TextVectorizer(), DualMLPP()), grid, cv=2, error_score="raise"
    )
    scores = search.fit(corpus.texts, corpus.Y).cv_results_["mean_test_score"]
    assert 0.3 < scores[0] < scores[1] <= 1


@pytest.mark.parametrize(
    ("learner", "n_labels", "message"),
    [
        (MLPP(), 3956, "156 GB.*DualMLPP"),
        (MLPP(), 46_342, "1,073,767,311 pairs.*TB"),
        (DualMLPP(), 46_342, "1,073,767,311 pairs needs 15 GB.*HOMER"),
        (DualMLPP(), 65_537, "2,147,516,416 pairs.*HOMER"),
    ],
)
def test_what_cannot_fit_is_refused(learner, n_labels, message, monkeypatch):
    monkeypatch.setattr(memory, "machine_memory", lambda: 16 * 10**9)
    with pytest.raises(InputError, match=message):
        learner.fit(sparse.eye(2, 5000), sparse.csr_matrix(np.ones((2, n_labels))))


@pytest.mark.parametrize("learner", [BinaryRelevance(), MMP(), NaiveBayes(), LabelFrequency()])
def test_label_65537_keeps_its_index(learner):
    labels = sparse.csr_matrix(([1, 1, 1], ([0, 1, 2], [65_536, 65_536, 0])), (3, 65_537))
    assert learner.fit([[1, 0], [1, 0], [0, 1]], labels).top_k([[1, 0]], 1).tolist() == [[65_536]]


def test_progress_goes_to_standard_error(capsys):
    DualMLPP(verbose=True).fit(X, Y)
    shown = capsys.readouterr()
    assert "Training" in shown.err
    assert not shown.out
    DualMLPP().fit(X, Y)
    assert not capsys.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_remaining_tasks(n_jobs):
    done = []

    def task(number):
        if number == 20:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        done.append(threading.Event().wait(0.005))

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            parallel.run(task, range(5000), n_jobs)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert len(done) < 2500
