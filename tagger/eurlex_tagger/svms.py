"""One SVM for each label: the first round of `Playoff`, as evidence on all labels."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, hstack

from eurlex_study.kernels.rows import Rows
from eurlex_study.learners.playoff import first_round
from eurlex_tagger.kernels import product

C = 1.0
SMALLEST_SHARE = 0.2
"""Weights below this share of a usual value in the vectors are dropped."""
MOST_FLAT_PAIRS = 500_000_000
"""With more pairs of a document and a label than this, the labels are trained in a tree."""


class LabelSVMs(NamedTuple):
    """The SVMs of the labels and, in a tree, those of their groups."""

    weights: csr_matrix
    """Terms by SVMs. Those of the labels come first."""
    offsets: np.ndarray
    groups: np.ndarray | None = None
    """The SVM of each label's group."""

    def scores(self, X: Rows) -> dict[str, np.ndarray]:
        """Documents by labels. In a tree, a score's two parts follow: its own, and its group's."""
        scores = product(X, self.weights) + self.offsets
        if self.groups is None:
            return {"svm": scores}
        own, group = scores[:, : len(self.groups)], scores[:, self.groups]
        return {"svm": own + np.minimum(group, 0) / 2, "svm_own": own, "svm_group": group}


def fit_svms(X: csr_matrix, Y: csr_matrix, in_tree: bool, seed: int, n_jobs: int) -> LabelSVMs:
    """Train the labels that have documents. The others, and their group, always score -1."""
    n_labels, used = Y.shape[1], np.flatnonzero(Y.getnnz(axis=0))
    constant = csr_matrix(np.full((X.shape[0], 1), first_round.BIAS, np.float32))
    X, Y = hstack([X, constant], format="csr"), Y[:, used]
    tree = first_round.grow_tree(X, Y, seed, n_jobs) if in_tree else first_round.flat_tree(Y)
    smallest = min(first_round.SMALLEST_WEIGHT, SMALLEST_SHARE * (X.shape[0] / X.nnz) ** 0.5)
    stages = [first_round.Stage(np.zeros(X.shape[0], bool), first_round.PASSES)]
    (trained,) = first_round.train_in_stages(X, Y, tree, C, stages, smallest, n_jobs, False)
    *upper, leaves = trained.weights
    labels = used[tree.labels]
    by_label = leaves.data, labels[leaves.indices], leaves.indptr
    levels = [csr_matrix(by_label, (X.shape[1], n_labels))]
    groups = None
    if upper:
        (W,), n_groups = upper, tree.sizes[0]
        levels.append(csr_matrix((W.data, W.indices, W.indptr), (X.shape[1], n_groups + 1)))
        groups = np.full(n_labels, n_labels + n_groups)
        groups[labels] = n_labels + (np.arange(1, len(used) + 1) * n_groups - 1) // len(used)
    weights = hstack(levels, format="csr")
    # The fixed rule counts a label's frequency. A positive bias would count it twice.
    offsets = np.minimum(weights[-1].toarray()[0], 0) * first_round.BIAS - 1
    return LabelSVMs(weights[:-1], offsets.astype(np.float32), groups)
