"""From dual weights to primal ones (Eq. 11)."""

import copy
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils import gen_batches

from eurlex_study.errors import InputError
from eurlex_study.kernels.rules import AVERAGED
from eurlex_study.learners.binary_relevance import BinaryRelevance
from eurlex_study.learners.dual.weights import DualWeights
from eurlex_study.learners.mlpp import MLPP
from eurlex_study.learners.primal import PrimalWeights, start_weights

if TYPE_CHECKING:
    from eurlex_study.learners.dual_mlpp import DualMLPP


def add_up(dual: DualWeights, X: csr_matrix, out: PrimalWeights) -> None:
    """Write each perceptron's weighted sum of documents."""
    n_learners = len(dual.indptr) - 1
    for values, matrix in ((dual.current, out.current), (dual.sums, out.sums)):
        for rows in gen_batches(n_learners, 1024) if len(values) else ():
            matrix[: X.shape[1], rows] = (dual.matrix(values, rows, X.shape[0]) @ X).T.toarray()


def to_primal(dual: "DualMLPP") -> MLPP:
    """The MLPP that has the same perceptrons."""
    if dual.kernel_.name != "linear":
        raise InputError(f"only the linear kernel has a primal form; got {dual.kernel_.name!r}")
    model, X = MLPP(), dual.documents_
    model.set_params(**{name: getattr(dual, name) for name in model.get_params()})
    only_dual = ("documents_", "postings_", "labels_", "kernel_", "first_fit_", "weights_")
    kept = {
        name: v for name, v in vars(dual).items() if name.endswith("_") and name not in only_dual
    }
    model.__dict__.update(copy.deepcopy(kept))
    model._start_weights(X.shape[1])
    add_up(dual.weights_, X, model.weights_)
    model.counts_ = dual.weights_.counts.copy()
    if isinstance(dual.calibrator_, DualWeights):
        n_first, epochs = dual.first_fit_
        model.calibrator_ = external = model._new_calibrator(X, dual.labels_)
        external._start_weights(X.shape[1], dual.rule_.kind == AVERAGED)
        add_up(dual.calibrator_, X, external.weights_)
        external.rule_, external.counts_ = dual.rule_, dual.calibrator_.counts.copy()
        external.n_turns_ = X.shape[0] + (epochs - 1) * n_first
    return model


def side_by_side(old: BinaryRelevance, new: BinaryRelevance) -> BinaryRelevance:
    """One model with the labels of two that saw the same documents."""
    both, n_features = copy.copy(old), old.weights_.n_features
    both.n_labels_, both.counts_ = old.n_labels_ + new.n_labels_, old.counts_ + new.counts_
    both.classes_ = np.arange(both.n_labels_)
    both.weights_ = start_weights(n_features, both.n_labels_, old.rule_.kind == AVERAGED)
    for out, left, right in zip(both.weights_[:2], old.weights_[:2], new.weights_[:2], strict=True):
        out[:n_features] = np.hstack([left[:n_features], right[:n_features]])
    return both
