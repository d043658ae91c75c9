"""Held-out documents, on which the fusion learns how far to trust each kind of evidence."""

import math
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from eurlex_study.tagger.evidence import SHORTLIST, Memory, Query
from eurlex_study.tagger.terms import unit_rows

HELD_OUT, MAX_FOLDS = 5000, 5


def query_of(X: csr_matrix, keys: csr_matrix, row: int, n_labels: int, seed: int) -> Query:
    """One row of `X` and `keys`. Its draw depends on its content alone, not on its batch."""
    span, own = slice(*X.indptr[row : row + 2]), slice(*keys.indptr[row : row + 2])
    rng = np.random.default_rng([seed, zlib.crc32(X.indices[span].astype("<i4"))])
    return Query(X.indices[span], X.data[span], keys.indices[own], rng.permutation(n_labels))


def inner_folds(
    n_documents: int, dated: bool, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and held-out rows. With dates, the newest are held out and judged by older ones."""
    size = min(HELD_OUT, n_documents // (2 * MAX_FOLDS if dated else MAX_FOLDS))
    rows = np.arange(n_documents) if dated else rng.permutation(n_documents)
    folds = []
    for fold in range(min(MAX_FOLDS, math.ceil(HELD_OUT / size)) if size else 0):
        end = n_documents - fold * size
        held = rows[end - size : end]
        folds.append((rows[: end - size] if dated else np.setdiff1d(rows, held), held))
    return folds


def held_out_examples(
    memory: Memory,
    X: csr_matrix,
    Y: csr_matrix,
    keys: csr_matrix,
    known: np.ndarray,
    seed: int,
    run: Callable[[Callable[[Any], Any], Any], Iterable[Any]],
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The evidence, relevance and weight of a sample of each document's labels.

    The sample has every relevant label, and the others with a chance that falls with their rank.
    The weights undo that, so the fusion is calibrated from the top of a ranking to its tail.
    Only the labels of the mask `known` take part.
    """
    X, n_labels = X.copy(), Y.shape[1]
    X.data *= memory.postings.getnnz(axis=1)[X.indices] > 0  # as a new document's unknown words
    X.eliminate_zeros()
    unit_rows(X)
    by_rank = np.minimum(
        1, (SHORTLIST / np.arange(1, n_labels + 1)) ** 1.3 + 8 / max(n_labels, 4000)
    )

    def sample(row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        query = query_of(X, keys, row, n_labels, seed)
        evidence = memory.examine(query._replace(draw=query.draw[known[query.draw]]))
        relevant, chance = np.zeros(n_labels, np.float32), np.empty(n_labels, np.float32)
        relevant[Y.indices[Y.indptr[row] : Y.indptr[row + 1]]] = 1
        chance[np.argsort(-evidence[:, 0])] = by_rank
        chance = np.maximum(chance, relevant) * known
        kept = np.flatnonzero(np.random.default_rng([seed, row]).random(n_labels) < chance)
        return evidence[kept], relevant[kept], 1 / chance[kept]

    return list(run(sample, np.flatnonzero(X.getnnz(axis=1)))) if known.any() else []
