"""Pick the best labels, and break ties by a draw that depends on the document and not the batch."""

import numpy as np
from scipy.sparse import csr_matrix

from eurlex_study.kernels.rules import mix

_mix = mix.py_func  # type: ignore[attr-defined]


def best_labels(scores: np.ndarray, X: csr_matrix, k: int, seed: int) -> np.ndarray:
    """The k best labels of each document, best first.

    Ties fall by a hash of the seed, the document's features and the label.
    """
    terms = _mix(X.indices.astype(np.uint64) << np.uint64(32) | X.data.view(np.uint32))
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
    draws = _mix(totals[X.indptr[1:]] - totals[X.indptr[:-1]] + _mix(np.array([seed])))

    cut = np.partition(scores, -k, axis=1)[:, -k]
    documents, labels = np.nonzero(scores >= cut[:, None])
    lots = _mix(draws[documents] + labels.astype(np.uint64))
    order = np.lexsort((lots, -scores[documents, labels], documents))
    starts = np.searchsorted(documents, np.arange(len(scores)))
    return labels[order][starts[:, None] + np.arange(k)]
