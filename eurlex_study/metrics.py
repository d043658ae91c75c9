"""The measures of the paper's Section 3, and precision and nDCG at k.

All ranking measures follow from the ranks of the relevant labels, so only those are worked out.
Ties are broken at random. A document without a relevant label counts as perfectly ranked, but
nothing at its top is right: it is a one-error, and its precision and nDCG at k are 0.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse

from eurlex_study.errors import InputError

RANKING_MEASURES = (
    "is_error",
    "one_error",
    "ranking_loss",
    "margin",
    "average_precision",
    "break_even_f1",
)
"""The measures of Table 3."""
SET_MEASURES = ("hamming_loss", "precision", "recall", "f1")
"""The measures of Table 5."""
LOSSES = frozenset({"is_error", "one_error", "ranking_loss", "margin", "hamming_loss"})
"""The measures for which lower is better."""

_BLOCK = 1 << 20  # scores sorted at a time


def evaluate(
    Y: Any,
    scores: Any,
    predicted: Any = None,
    random_state: int | None = 0,
    *,
    ks: Sequence[int] = (1, 3, 5),
) -> dict[str, float]:
    """Measure a ranking, and predicted label sets if there are any.

    Parameters
    ----------
    Y : array or sparse matrix of shape (n_documents, n_labels)
        1 where a label is relevant.
    scores : array of the same shape
        A higher score is a better rank. Labels that a learner does not rank may have ``-inf``.
    predicted : array or sparse matrix of the same shape, optional
        1 where a label is predicted.
    random_state : int or None
        The seed for breaking ties.
    ks : sequence of int
        The depths for precision and nDCG.

    Returns
    -------
    dict of str to float
        The means of `per_document`'s measures; ``break_even_f1``, the micro-averaged F1 when each
        document is given as many labels as it has; and, with `predicted`, those of `set_measures`.
        All are fractions, except the margin.

    Examples
    --------
    >>> evaluate([[0, 1, 1]], [[2, 3, 1]])["ranking_loss"]
    0.5
    """
    Y = _label_matrix(Y, "Y")
    measures = per_document(Y, scores, random_state, ks=ks)
    hits = measures.pop("break_even_hits").sum()
    means = {name: float(values.mean()) for name, values in measures.items()}
    means["break_even_f1"] = _ratio(hits, Y.nnz)
    result = {name: means[name] for name in RANKING_MEASURES} | means
    return result if predicted is None else result | set_measures(Y, predicted)


def per_document(
    Y: Any, scores: Any, random_state: int | None = 0, *, ks: Sequence[int] = (1, 3, 5)
) -> dict[str, np.ndarray]:
    """The ranking measures of each document. The parameters are those of `evaluate`.

    Returns
    -------
    dict of str to ndarray of shape (n_documents,)
        ``is_error``
            1 if any irrelevant label is above a relevant one.
        ``one_error``
            1 if the top label is irrelevant.
        ``ranking_loss``
            The share of (relevant, irrelevant) pairs in the wrong order.
        ``margin``
            The places from the best irrelevant label down to the worst relevant one.
        ``average_precision``
            The precision at each relevant label, averaged. 1 is best.
        ``break_even_hits``
            The relevant labels among the top d, where d is the number of relevant labels.
        ``precision_at_k``, ``ndcg_at_k``
            The relevant labels among the top k, over k; and their discounted gain, over the best
            that is possible.
    """
    if any(k < 1 for k in ks):
        raise InputError(f"each k must be at least 1; got {list(ks)}")
    Y = _label_matrix(Y, "Y")
    ranks = _relevant_ranks(Y, scores, np.random.default_rng(random_state))
    n_documents, n_labels = Y.shape
    sizes = np.diff(Y.indptr).astype(np.int64)
    rows = np.repeat(np.arange(n_documents), sizes)
    ideal = np.arange(Y.nnz) - Y.indptr[rows] + 1  # the ranks in a perfect ranking

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(rows, values, n_documents).astype(np.float64)

    wrong_pairs = total(ranks - ideal)
    best_irrelevant = total(ranks == ideal) + 1
    worst_relevant = total(ranks * (ideal == sizes[rows]))
    measures = {
        "is_error": (wrong_pairs > 0).astype(np.float64),
        "one_error": 1 - total(ranks == 1),
        "ranking_loss": wrong_pairs / np.maximum(sizes * (n_labels - sizes), 1),
        "margin": np.maximum(worst_relevant - best_irrelevant, 0),
        "average_precision": np.where(sizes, total(ideal / ranks) / np.maximum(sizes, 1), 1),
        "break_even_hits": total(ranks <= sizes[rows]),
    }
    for k in ks:
        measures[f"precision_at_{k}"] = total(ranks <= k) / k
    for k in ks:
        best_gain = np.maximum(total((ideal <= k) / np.log2(ideal + 1)), 1)
        measures[f"ndcg_at_{k}"] = total((ranks <= k) / np.log2(ranks + 1)) / best_gain
    return measures


def set_measures(Y: Any, predicted: Any) -> dict[str, float]:
    """``hamming_loss``, and micro-averaged ``precision``, ``recall`` and ``f1`` (0 for 0 / 0)."""
    Y, predicted = _label_matrix(Y, "Y"), _label_matrix(predicted, "predicted")
    _check_shape(Y, predicted, "predicted")
    hits = Y.multiply(predicted).nnz
    return {
        "hamming_loss": (Y.nnz + predicted.nnz - 2 * hits) / (Y.shape[0] * Y.shape[1]),
        "precision": _ratio(hits, predicted.nnz),
        "recall": _ratio(hits, Y.nnz),
        "f1": _ratio(2 * hits, Y.nnz + predicted.nnz),
    }


def top_k_precision(Y: Any, top: Any, ks: Sequence[int] = (1, 3, 5)) -> dict[str, float]:
    """``precision_at_k`` from each document's best label indices, best first; -1 is no label."""
    Y, top = _label_matrix(Y, "Y"), np.asarray(top)
    if top.ndim != 2 or len(top) != Y.shape[0] or top.max(initial=0) >= Y.shape[1]:
        raise InputError(f"top must have {Y.shape[0]} rows of label indices below {Y.shape[1]}")
    if min(ks) < 1 or top.shape[1] < min(max(ks), Y.shape[1]):
        raise InputError(f"each k must be from 1 to top's {top.shape[1]} columns; got {list(ks)}")
    hits = Y[np.arange(len(top))[:, None], np.maximum(top, 0)].toarray() & (top >= 0)
    return {f"precision_at_{k}": float(hits[:, :k].sum() / (k * len(top))) for k in ks}


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def _label_matrix(Y: Any, name: str) -> csr_matrix:
    """A boolean CSR copy, without stored zeros."""
    Y = Y if issparse(Y) else np.asarray(Y)
    if Y.ndim != 2 or 0 in Y.shape or Y.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a 0/1 matrix of documents by labels; got shape {Y.shape}")
    Y = csr_matrix(Y, copy=True)
    Y.eliminate_zeros()
    if (others := Y.data[Y.data != 1]).size:
        raise InputError(f"{name} must hold only 0 and 1; found {others[0]}")
    Y = Y.astype(bool)
    Y.sum_duplicates()
    return Y


def _check_shape(Y: csr_matrix, other: Any, name: str) -> None:
    if other.shape != Y.shape:
        raise InputError(f"{name} has shape {other.shape}, but Y has {Y.shape}")


def _relevant_ranks(Y: csr_matrix, scores: Any, rng: np.random.Generator) -> np.ndarray:
    """The ranks of each document's relevant labels, from 1 and rising, laid out as `Y.data` is."""
    scores = scores.tocsr() if issparse(scores) else np.asarray(scores)
    _check_shape(Y, scores, "scores")
    if scores.dtype.kind not in "biuf":
        raise InputError(f"scores must be numbers; got {scores.dtype}")
    n_documents, n_labels = Y.shape
    rows = np.repeat(np.arange(n_documents), np.diff(Y.indptr))
    below, not_above = np.empty((2, Y.nnz), np.int64)
    step = max(1, _BLOCK // n_labels)
    for start in range(0, n_documents, step):
        block = scores[start : start + step]
        block = block.toarray() if issparse(block) else block
        ordered = np.sort(block, axis=1)
        if (missing := np.flatnonzero(np.isnan(ordered[:, -1]))).size:
            raise InputError(f"the scores of document {start + missing[0]} contain NaN")
        span = slice(Y.indptr[start], Y.indptr[start + len(block)])
        local = rows[span] - start
        own = block[local, Y.indices[span]]
        below[span] = _bisect(ordered, local, own, np.less)
        not_above[span] = _bisect(ordered, local, own, np.less_equal)
    order = np.lexsort((-below, rows))
    above, tied = n_labels - not_above[order], (not_above - below)[order]
    return above + _places_in_ties(rows * n_labels + above, tied, rng)


def _bisect(ordered: np.ndarray, rows: np.ndarray, values: np.ndarray, test: np.ufunc) -> Any:
    """For each value, how many entries of its sorted row pass `test(entry, value)`."""
    width = ordered.shape[1]
    passed = np.zeros(len(rows), np.int64)
    for bit in reversed(range(width.bit_length())):
        probe = np.minimum(passed + (1 << bit), width)
        passed = np.where(test(ordered[rows, probe - 1], values), probe, passed)
    return passed


def _places_in_ties(tie: np.ndarray, size: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The places, from 1, that relevant labels take when each tie is shuffled.

    `tie` names each relevant label's tie, in rising order, and `size` counts all labels in it.
    With m relevant and n irrelevant labels left in a shuffle, the number of irrelevant ones before
    the next relevant one is beta-binomial (n, 1, m). So a tie of thousands is never written out.
    """
    _, at, relevant = np.unique(tie, return_index=True, return_counts=True)
    irrelevant, place = size[at] - relevant, np.zeros(len(at), np.int64)
    places = np.empty(len(tie), np.int64)
    while len(at):
        gap = rng.binomial(irrelevant, rng.beta(1, relevant))
        places[at] = place = place + gap + 1
        more = relevant > 1
        at, relevant = at[more] + 1, relevant[more] - 1
        irrelevant, place = (irrelevant - gap)[more], place[more]
    return places
