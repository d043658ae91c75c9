import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from reference import problem

from eurlex_study import MMP
from eurlex_study.kernels.rules import mix
from eurlex_study.learners import mmp


def draw(turn, u, v):
    stream = mix.py_func(mix.py_func(mix.py_func(np.array([0])) + np.uint64(turn)) + np.uint64(u))
    return (int(mix.py_func(stream + np.uint64(v))[0] >> np.uint64(40)) + 1) / 2**24


@pytest.fixture(params=["in turn", "in blocks"])
def route(request, monkeypatch):
    if request.param == "in blocks":
        monkeypatch.setattr(mmp, "_BLOCKS_FROM_BYTES", 0)
        monkeypatch.setattr(mmp, "_BLOCKS_FROM_FEATURES", 0)
        monkeypatch.setattr(mmp, "_BLOCK", 32)


@pytest.mark.parametrize("penalty", mmp.PENALTIES)
@pytest.mark.parametrize("loss", mmp.LOSSES)
def test_weights_are_those_of_figure_2(loss, penalty, route):
    X, Y, _ = problem(0, 45, 12, 35)
    start = MMP(init="random").fit(0 * X, Y).coef_
    model = MMP(2, loss=loss, penalty=penalty, init="random").fit(X, Y)
    assert_allclose(model.coef_, reference.mmp(X, Y, 2, start, loss, penalty, draw), atol=1e-3)


@pytest.mark.parametrize("penalty", mmp.PENALTIES)
@pytest.mark.parametrize("loss", mmp.LOSSES)
def test_ties_are_errors(loss, penalty):
    X, Y = np.array([[1, 2]]), np.array([[0, 1, 0, 1, 0]])
    expected = reference.mmp(X, Y, 1, np.zeros((5, 2)), loss, penalty, draw)
    assert np.array_equal(expected[:, 0] > 0, Y[0])
    assert_allclose(MMP(1, loss=loss, penalty=penalty).fit(X, Y).coef_, expected, rtol=1e-5)


def test_threads_change_no_bit(route):
    X, Y, _ = problem(1, 100, 20, 300)
    assert_array_equal(MMP(2, n_jobs=1).fit(X, Y).coef_, MMP(2, n_jobs=2).fit(X, Y).coef_)
