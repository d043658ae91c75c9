"""Matches between shortlisted labels, trained on a small pool of documents when they are needed.

Each match is an SVM with the squared hinge loss, in dual form. `Playoff` and `Tagger` share them.
"""

from typing import Any

import numpy as np

from eurlex_study.kernels.compile import allocating_kernel, inline
from eurlex_study.kernels.lanes import (
    WIDTH,
    at_most,
    exceeds,
    fma,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    zeros,
)
from eurlex_study.kernels.rows import Rows, columns, entries, fetch_row
from eurlex_study.kernels.rules import SVM, ZERO, Rule, step

ALL_LANES = (1 << WIDTH) - 1
# Sums may be reordered for vector units. The order is fixed at compilation, so runs repeat.
_kernel = allocating_kernel(fastmath={"reassoc", "contract", "nsz"})


@_kernel
def largest(values: np.ndarray, among: np.ndarray, k: int) -> np.ndarray:
    """The (at most) `k` of the indices `among` with the largest values. Ties keep its order."""
    best = np.empty(min(k, len(among)), np.int64)
    size = 0
    for i in among:
        if size == len(best) and values[i] <= values[best[-1]]:
            continue
        size = min(size + 1, len(best))
        place = size - 1
        while place > 0 and values[best[place - 1]] < values[i]:
            best[place] = best[place - 1]
            place -= 1
        best[place] = i
    return best


@_kernel
def nearest_members(
    similarity: np.ndarray, members: Rows, labels: np.ndarray, per_label: int
) -> np.ndarray:
    """The nearest documents of each of `labels`, in one array. A document may occur twice."""
    pool = np.empty(0, np.int64)
    for label in labels:
        pool = np.concatenate((pool, largest(similarity, columns(members, label), per_label)))
    return pool


@_kernel
def _aligned_lanes(count: int) -> np.ndarray:
    """So many lines of zeros, of which no vector lies across two cache lines."""
    buffer = np.zeros((count + 1) * WIDTH, np.float32)
    start = -np.int64(buffer.ctypes.data) % 64 // 4
    return buffer[start : start + count * WIDTH].reshape(count, WIDTH)


@_kernel
def _products(X: Rows, rows: np.ndarray, Z: Rows, few: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The inner products of some `rows` of X with a `few` rows of Z, which get a lane each.

    The panel has a line only for the features of those few, so it stays in the processor's cache.
    `lines` is a zero for each feature, before and after.
    """
    n_lines = 1  # Line 0 stays at zero, for all other features.
    for row in few:
        for at in entries(Z, row):
            is_new = lines[Z.indices[at]] == 0
            lines[Z.indices[at]] += is_new * n_lines
            n_lines += is_new
    panel = _aligned_lanes(n_lines)
    for lane, row in enumerate(few):
        for at in entries(Z, row):
            panel[lines[Z.indices[at]], lane] = Z.data[at]
    products = np.empty((len(rows), WIDTH), np.float32)
    for place, row in enumerate(rows):
        fetch_row(X, rows[min(place + 4, len(rows) - 1)])
        total = zeros(WIDTH)
        for at in entries(X, row):
            total = fma(X.data[at], load(panel, lines[X.indices[at]] * WIDTH, total), total)
        store(products, place * WIDTH, total)
    for row in few:
        for at in entries(Z, row):
            lines[Z.indices[at]] = 0
    return products


@_kernel
def inner_products(X: Rows, pool: np.ndarray, dense: np.ndarray) -> np.ndarray:
    """The inner products among the documents `pool`. `dense` is a zero for each feature."""
    gram = np.empty((len(pool), len(pool)), np.float32)
    for first in range(0, len(pool), WIDTH):
        few = pool[first : first + WIDTH]
        products = _products(X, pool[first:], X, few, dense.view(np.uint32))
        rest = gram[first:, first:]
        for a in range(len(products)):
            for b in range(min(a + 1, WIDTH)):
                rest[a, b] = rest[b, a] = products[a, b]
    return gram


@_kernel
def membership(Y: Rows, pool: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """0/1, labels by pool: which of the documents `pool` have each of `labels`."""
    has = np.zeros((len(pool), len(labels)), np.float32)
    for a, i in enumerate(pool):
        for at in entries(Y, i):
            for u in range(len(labels)):
                has[a, u] += labels[u] == Y.indices[at]
    return has.T.copy()


@inline
def _weighted_sum(factors: np.ndarray, lines: np.ndarray, count: int) -> Any:
    """The sum of the first lines, each times its factor. Two running sums hide the latency."""
    even = odd = zeros(WIDTH)
    for j in range(np.uint64(count // 2)):
        even = fma(factors[2 * j], load(lines, 2 * j * WIDTH, even), even)
        odd = fma(factors[2 * j + 1], load(lines, (2 * j + 1) * WIDTH, odd), odd)
    if count % 2:
        even = fma(factors[count - 1], load(lines, (count - 1) * WIDTH, even), even)
    return even + odd


@_kernel
def _train_pairs(gram: np.ndarray, signs: np.ndarray, C: float, epochs: int) -> np.ndarray:
    """Signed dual weights of the SVMs of many pairs. Like `signs`, they are documents by lanes."""
    weights, rule, like = _aligned_lanes(len(signs)), Rule(SVM, np.float32(C), ZERO), zeros(WIDTH)
    for epoch in range(epochs):
        for i in range(len(gram)):
            y, old = load(signs, i * WIDTH, like), load(weights, i * WIDTH, like)
            if at_most(y * y, 0.0) != ALL_LANES:
                score = _weighted_sum(gram[i], weights, len(gram) if epoch else i)
                store(weights, i * WIDTH, old + y * step(rule, y * score, gram[i, i], y * old))
    return weights


@_kernel
def train_pair(gram: np.ndarray, signs: np.ndarray, C: float, epochs: int) -> np.ndarray:
    """Signed dual weights of one pair's SVM. Documents of sign 0 have both labels or neither."""
    lanes = np.zeros((len(signs), WIDTH), np.float32)
    lanes[:, 0] = signs
    return _train_pairs(gram, lanes, C, epochs)[:, 0].copy()


@_kernel
def play_pairs(
    gram: np.ndarray, similarity: np.ndarray, has: np.ndarray, C: float, epochs: int
) -> np.ndarray:
    """The margin of every label of `has` against every other, for the document of `similarity`."""
    margins = np.zeros((len(has), len(has)), np.float32)
    pairs = [(u, v) for u in range(len(has)) for v in range(u)]
    totals = np.empty(WIDTH, np.float32)
    for first in range(0, len(pairs), WIDTH):
        signs = np.zeros((len(gram), WIDTH), np.float32)
        for lane, (u, v) in enumerate(pairs[first : first + WIDTH]):
            for i in range(len(gram)):
                signs[i, lane] = has[u, i] - has[v, i]
        weights = _train_pairs(gram, signs, C, epochs)
        store(totals, 0, _weighted_sum(similarity, weights, len(gram)))
        for lane, (u, v) in enumerate(pairs[first : first + WIDTH]):
            margins[u, v], margins[v, u] = totals[lane], -totals[lane]
    return margins


@inline
def _insert(values: np.ndarray, lines: np.ndarray, new: Any, line: Any) -> None:
    """In each lane, put a value and its line into a falling list. The last entry drops out."""
    value = new
    for rank in range(len(values)):
        old, old_line = load(values, rank * WIDTH, new), load(lines, rank * WIDTH, new)
        change = exceeds(new, old) * (line - old_line)
        store(values, rank * WIDTH, maximum(value, old))
        store(lines, rank * WIDTH, old_line + change)
        value, line = minimum(value, old), line - change


@_kernel
def _pools(
    products: np.ndarray, places: np.ndarray, members: Rows, shortlists: np.ndarray, k: int
) -> list[list[int]]:
    """For each lane of `products`, the sorted lines of its labels' `k` nearest documents.

    One pass over a label's documents serves all lanes. `places` has each document's line.
    """
    values, best = _aligned_lanes(k), _aligned_lanes(k)
    chosen, zero = np.zeros(len(products), np.int64), zeros(WIDTH)
    for label in np.unique(shortlists):
        lanes = np.flatnonzero(shortlists.ravel() == label) // shortlists.shape[1]
        values[:] = np.inf
        values[:, lanes] = 0
        for document in columns(members, label):
            new = load(products, places[document] * WIDTH, zero)
            if at_most(new - load(values, (k - 1) * WIDTH, zero), 0.0) != ALL_LANES:
                _insert(values, best, new, zero + places[document])
        for lane in lanes:
            for rank in range(k):
                chosen[int(best[rank, lane])] |= (values[rank, lane] > 0) << lane
    pools = [[0 for _ in range(0)] for _ in shortlists]  # Empty lists whose type Numba knows.
    for line in np.flatnonzero(chosen):
        while chosen[line]:
            pools[lowest_bit(chosen[line])].append(line)
            chosen[line] &= chosen[line] - 1
    return pools


@_kernel
def _ascending(values: np.ndarray) -> np.ndarray:
    """A stable `argsort` by counting, which is faster for a few dozen values: it never branches."""
    order = np.empty(len(values), np.int64)
    for i, value in enumerate(values):
        rank = 0
        for j in range(len(values)):
            rank += (values[j] < value) | ((values[j] == value) & (j < i))
        order[rank] = i
    return order


@_kernel
def play_shortlists(
    X: Rows,
    Y: Rows,
    members: Rows,
    queries: Rows,
    shortlists: np.ndarray,
    n_features: int,
    per_label: int,
    C: float,
    epochs: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each query's shortlist: the margins, and each label's votes and highest similarity.

    The pool holds the `per_label` nearest documents of each label, and the nearest comes last.
    Two documents are compared by the square of their inner product, and a vote counts by its
    fourth power.
    """
    n_queries, size = shortlists.shape
    margins = np.empty((n_queries, size, size), np.float32)
    votes, nearest = np.zeros((2, n_queries, size), np.float32)
    lines, places = np.zeros(n_features, np.uint32), np.empty(len(X.indptr) - 1, np.uint32)
    for first in range(0, n_queries, WIDTH):
        few = np.arange(first, min(first + WIDTH, n_queries))
        wanted = np.zeros(len(places), np.bool_)
        for label in np.unique(shortlists[few]):
            wanted[columns(members, label)] = True
        candidates = np.flatnonzero(wanted)
        places[candidates] = np.arange(len(candidates))
        products = _products(X, candidates, queries, few, lines)
        pools = _pools(products, places, members, shortlists[few], per_label)
        for lane, query in enumerate(few):
            labels, similarity, pool = shortlists[query], products[:, lane], np.array(pools[lane])
            pool = pool[_ascending(similarity[pool])]
            pool, similarity = candidates[pool], similarity[pool]
            gram, has = inner_products(X, pool, lines), membership(Y, pool, labels)
            margins[query] = play_pairs(gram * gram, similarity * similarity, has, C, epochs)
            say = (similarity / similarity[-1:]) ** 4
            say /= say.sum()
            for u in range(size):
                for i in range(len(pool)):
                    votes[query, u] += has[u, i] * say[i]
                    nearest[query, u] = max(nearest[query, u], has[u, i] * similarity[i])
    return margins, votes, nearest


@_kernel
def _highest(sizes: np.ndarray, count: int) -> np.ndarray:
    """A mask of the `count` highest of some sizes. Of equal ones, the first win."""
    bits, limit = sizes.view(np.int32), np.int32(0)  # Positive floats sort as their bits do.
    for bit in range(30, -1, -1):
        trial, reached = np.int32(limit | 1 << bit), np.int32(0)
        for at in range(len(bits)):
            reached = np.int32(reached + (bits[at] >= trial))
        limit = trial if reached >= count else limit
    mask = bits > limit
    mask[np.flatnonzero(bits == limit)[: count - mask.sum()]] = True
    return mask


@_kernel
def strongest_entries(X: Rows, most: int) -> Rows:
    """Keep at most so many entries of each row, the largest in size, and scale it to length 1."""
    indptr = np.zeros_like(X.indptr)
    indptr[1:] = np.cumsum(np.minimum(X.indptr[1:] - X.indptr[:-1], most))
    kept = Rows(indptr, np.empty(indptr[-1], np.uint32), np.empty(indptr[-1], np.float32))
    for row in range(len(indptr) - 1):
        places = np.arange(X.indptr[row], X.indptr[row + 1])
        if len(places) > most:
            places = places[_highest(np.abs(X.data[places]), most)]
        length = max(np.sqrt((X.data[places] ** 2).sum()), 1e-30)
        kept.indices[indptr[row] : indptr[row + 1]] = X.indices[places]
        kept.data[indptr[row] : indptr[row + 1]] = X.data[places] / length
    return kept
