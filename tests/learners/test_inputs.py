"""Label frames, features of extreme scale, and the memory that ranking takes."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reference import problem
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

from eurlex_study import (
    HOMER,
    MLPP,
    MMP,
    BinaryRelevance,
    DualMLPP,
    InputError,
    LabelFrequency,
    LabelHashing,
    NaiveBayes,
    Perceptron,
    TextVectorizer,
    load,
    load_model,
    save_model,
)
from eurlex_study.learners import base, memory

X, Y, T = problem(0, low=0)
FRAME = pd.DataFrame(Y, columns=list("abcdef"))


@pytest.mark.parametrize("method", ["partial_fit", "score"])
@pytest.mark.parametrize("names", [list("abcdef"), [10, 20, 30, 40, 50, 60]])
def test_label_names_must_be_those_of_fit(method, names, tmp_path):
    frame = FRAME.set_axis(names, axis=1)
    save_model(BinaryRelevance().fit(X, frame), tmp_path / "model")
    call = getattr(load_model(tmp_path / "model"), method)
    call(X, frame)
    with pytest.raises(InputError, match=f"column 0 is '{names[-1]}', but was '{names[0]}'"):
        call(X, frame[names[::-1]])
    with pytest.raises(InputError, match="column 5 is None"):
        call(X, frame[names[:5]])
    with pytest.warns(UserWarning, match="by position"):
        call(X, Y)
    with pytest.warns(UserWarning, match="by position"):
        getattr(BinaryRelevance().fit(X, Y), method)(X, frame)


def test_label_names_follow_added_labels_and_a_new_fit():
    model = DualMLPP().fit(X, FRAME[["a", "b"]]).add_labels(FRAME[["c"]])
    assert model.label_names_in_.tolist() == ["a", "b", "c"]
    assert model.fit(X, Y).label_names_in_ is None


@pytest.mark.parametrize(
    "types", ["Int64", "boolean", "Float64", {"a": bool, "b": float, "c": "Int8"}]
)
def test_score_takes_the_label_frames_that_fit_takes(types):
    def scores(labels):
        search = GridSearchCV(MMP(), {"epochs": [1, 3]}, cv=2, error_score="raise")
        return search.fit(X, labels).cv_results_["mean_test_score"]

    assert_array_equal(scores(FRAME.astype(types)), scores(Y))


@pytest.mark.parametrize(
    "kind",
    [
        lambda y: pd.Series(y, dtype="Int64"),
        lambda y: pd.Series(y, dtype="string"),
        lambda y: pd.DataFrame({"class": y}, dtype="category"),
        sparse.coo_array,
    ],
)
def test_score_takes_the_classes_that_fit_takes(kind):
    y = np.arange(40) % 3
    assert MMP().fit(X, kind(y)).score(X, kind(y)) == MMP().fit(X, y).score(X, y)


def test_cross_validation_as_the_manual_has_it():
    corpus = load("demo", view="subject_matter")
    X = TextVectorizer().fit_transform(corpus.texts)
    assert cross_val_score(DualMLPP(1), X, corpus.Y.toarray(), cv=2).min() > 0.3


@pytest.mark.parametrize(
    "learner",
    [
        LabelFrequency(),
        Perceptron(dual=True),
        BinaryRelevance(base="averaged"),
        MMP(),
        MLPP(calibrated=True),
        DualMLPP(calibrated=True),
        HOMER(branching=3),
        LabelHashing(n_buckets=3),
    ],
    ids=repr,
)
@pytest.mark.parametrize("scale", [1e-300, 1e-25, 1e15, 1e300])
def test_the_scale_of_the_features_does_not_matter_to_perceptrons(learner, scale):
    noise = np.random.default_rng(0).random(X.shape)  # With it, no score is within rounding of 0.
    real = (X + 0.1) * noise
    plain, scaled = clone(learner).fit(real, Y), clone(learner).fit(real * scale, Y)
    if hasattr(learner, "partial_fit"):
        plain.partial_fit(real[:9], Y[:9])
        scaled.partial_fit(real[:9] * scale, Y[:9])
    assert scaled.score(real * scale, Y) == plain.score(real, Y)
    if learner.predicts_sets:
        assert_array_equal(scaled.predict(real * scale), plain.predict(real))


@pytest.mark.parametrize(
    "learner",
    [
        NaiveBayes(),
        BinaryRelevance(base="svm"),
        MMP(init="random"),
        MLPP(voting="weighted"),
        MLPP(products=True),
        DualMLPP(kernel="rbf"),
        HOMER(base="passive_aggressive"),
    ],
    ids=repr,
)
@pytest.mark.parametrize(("scale", "fault"), [(1e-60, "small"), (1e-25, "small"), (1e15, "large")])
def test_a_learner_that_depends_on_scale_refuses_an_extreme_one(learner, scale, fault):
    with pytest.raises(InputError, match=f"too {fault} .* scale its rows"):
        learner.fit(X * scale, Y)


def test_rows_that_no_one_scale_suits_are_refused():
    with pytest.raises(InputError, match="scale its rows"):
        BinaryRelevance().fit(np.r_[X[:1] * 1e30, X[1:]], Y)


@pytest.mark.parametrize("method", ["top_k", "predict"])
def test_ranking_100_000_tied_labels_takes_little_memory(method):
    model = MMP(1).fit(np.eye(1, 2), sparse.eye(1, 100_000))
    documents = np.c_[np.zeros(256), np.arange(256)]  # Every score is zero.
    call = {"top_k": lambda X: model.top_k(X, 5), "predict": model.predict}[method]
    call(documents[:1])
    tracemalloc.start()
    call(documents)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_ties_fall_as_in_the_first_release():
    model = LabelFrequency(random_state=7).fit([[1, 1]], np.ones((1, 1000)))
    assert model.top_k([[0, 0], [1, 2.5]], 3).tolist() == [[202, 883, 622], [42, 700, 825]]


def test_the_size_of_a_block_changes_nothing(monkeypatch):
    model, classifier = DualMLPP(calibrated=True).fit(X, Y), MMP().fit(X, Y.argmax(axis=1))

    def answers():
        quick = model.quick_predict(T)
        return np.c_[model.top_k(T, 3), model.predict(T), *quick, classifier.predict(T)]

    expected = answers()
    monkeypatch.setattr(base, "_SCORES_AT_ONCE", 40)
    assert_array_equal(answers(), expected)


def test_sizes_are_read_and_written():
    sizes = ["1GB", "1.5 GiB", "500k", "64", 2e9]
    assert [memory.budget(size, 1) for size in sizes] == [1e9, 1.5 * 2**30, 5e5, 64, 2e9]
    written = [memory.readable(size) for size in (12, 999.6, 1234567, 156.46e9)]
    assert written == ["12 bytes", "1 kB", "1.23 MB", "156 GB"]
    for size in ("0", "-1GB", "1,5GB", "", np.inf, np.nan):
        with pytest.raises(InputError, match="max_memory"):
            memory.budget(size, 1)


FRAME_X = pd.DataFrame({"a": [1, 2, 0], "b": [0.5, 0, 2], "c": [True, False, True]})
FRAME_Y = pd.DataFrame({"u": [1, 0, 1], "v": [False, True, True], "w": [1.0, 0, 0]})


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype("category"),
        lambda frame: frame.convert_dtypes().to_numpy(),
    ],
)
def test_frames_of_nullable_or_mixed_numbers_give_the_same_scores(form):
    X, Y = FRAME_X.to_numpy(float), FRAME_Y.to_numpy(int)
    scores = BinaryRelevance().fit(form(FRAME_X), form(FRAME_Y)).decision_function(form(FRAME_X))
    assert_array_equal(scores, BinaryRelevance().fit(X, Y).decision_function(X))


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (pd.array([1, None, 0], "Int64"), "a missing value"),
        (np.array([1, pd.NA, 0], object), "a missing value"),
        (["x", "y", "z"], "values that are not numbers"),
        (pd.date_range("2020", periods=3), "values that are not numbers"),
    ],
)
def test_other_frames_are_refused_by_their_column(column, reason):
    with pytest.raises(InputError, match=f"X has {reason} in the column 'z'"):
        BinaryRelevance().fit(FRAME_X.assign(z=column), FRAME_Y)
    with pytest.raises(InputError, match=f"Y has {reason} in the column 'z'"):
        BinaryRelevance().fit(FRAME_X, FRAME_Y.assign(z=column))
