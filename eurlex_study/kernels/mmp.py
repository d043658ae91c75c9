"""The multiclass multilabel perceptron (Fig. 2).

Weights are held as panels, `(panels, features, 32)`. An irrelevant label that ties with a relevant
one counts as ranked above it, as in Crammer and Singer; from a zero start nothing is learned else.
"""

from typing import NamedTuple

import numpy as np

from eurlex_study.kernels.compile import inline, kernel
from eurlex_study.kernels.lanes import (
    WIDTH,
    at_most,
    count_bits,
    exceeds,
    fma,
    load,
    prefetch,
    store,
    zeros,
)
from eurlex_study.kernels.rows import Rows, add_lanes, add_row, columns, dot_in_halves
from eurlex_study.kernels.rules import ONE, UPDATE_TERMS, UPDATES, ZERO, mix

IS_ERROR, ONE_ERROR, RANKING_LOSS, MARGIN, AVERAGE_PRECISION = range(5)
UNIFORM, MAX, RANDOM = range(3)

_ALL = (1 << WIDTH) - 1


class Teacher(NamedTuple):
    """The settings, and room to work out one document's penalties."""

    loss: int
    penalty: int
    seed: int
    n_labels: int
    tau: np.ndarray
    relevant_scores: np.ndarray
    above: np.ndarray
    """For each relevant label, the irrelevant ones that rank above it."""


class Changes(NamedTuple):
    """The updates of a block of documents, listed for each panel that they touch."""

    lengths: np.ndarray
    documents: np.ndarray
    factors: np.ndarray


@inline
def _loss(teacher: Teacher, n_relevant: int, errors: int) -> float:
    scores, above = teacher.relevant_scores, teacher.above
    if teacher.loss == IS_ERROR:
        return 1.0
    if teacher.loss == RANKING_LOSS:
        return errors / (n_relevant * (teacher.n_labels - n_relevant))
    clear = most = 0
    precision = 0.0
    for i in range(n_relevant):
        clear += above[i] == 0
        most = max(most, above[i])
        place = 0
        for j in range(n_relevant):
            place += scores[j] > scores[i] or (scores[j] == scores[i] and j <= i)
        precision += place / (place + above[i])
    if teacher.loss == ONE_ERROR:
        return 0.0 if clear else 1.0
    if teacher.loss == MARGIN:  # The worst relevant label's rank, less the best irrelevant one's.
        return float((n_relevant + most) - (clear + 1))
    return 1.0 - precision / n_relevant


@inline
def _penalise_worst(teacher: Teacher, scores: np.ndarray, relevant: np.ndarray) -> float:
    """Only the pair in the worst order is penalised. Pairs that tie for that share the penalty."""
    lowest, highest = np.float32(np.inf), np.float32(-np.inf)
    for i in range(len(relevant)):
        lowest = min(lowest, teacher.relevant_scores[i])
    for label in range(teacher.n_labels):
        highest = max(highest, scores[label])
    n_lowest = n_highest = 0
    for i in range(len(relevant)):
        n_lowest += teacher.relevant_scores[i] == lowest
    for label in range(teacher.n_labels):
        n_highest += scores[label] == highest
        teacher.tau[label] = -n_lowest * (scores[label] == highest)
    for i in range(len(relevant)):
        teacher.tau[relevant[i]] = n_highest * (teacher.relevant_scores[i] == lowest)
    return float(n_lowest * n_highest)


@inline
def _penalise_at_random(
    teacher: Teacher, scores: np.ndarray, relevant: np.ndarray, turn: int
) -> float:
    teacher.tau[:] = 0
    total = 0.0
    for i in range(len(relevant)):
        stream = mix(mix(mix(teacher.seed) + np.uint64(turn)) + np.uint64(relevant[i]))
        for label in range(teacher.n_labels):
            if scores[label] >= teacher.relevant_scores[i]:
                penalty = (np.int64(mix(stream + np.uint64(label)) >> np.uint64(40)) + 1) / 2**24
                teacher.tau[relevant[i]] += penalty
                teacher.tau[label] -= penalty
                total += penalty
    return total


@inline
def _judge(teacher: Teacher, scores: np.ndarray, Y: Rows, document: int, turn: int) -> float:
    """Lines 1 to 9: fill `teacher.tau`, and return the factor δ / σ. It is 0 for no update."""
    relevant, zero, errors = columns(Y, document), zeros(WIDTH), 0
    scores[teacher.n_labels :] = -np.inf
    teacher.tau[:] = 0
    for i in range(len(relevant)):
        teacher.relevant_scores[i], scores[relevant[i]] = scores[relevant[i]], -np.inf
    for i in range(len(relevant)):
        own, above = teacher.relevant_scores[i], 0
        for start in range(0, len(scores), WIDTH):
            others = load(scores, start, zero)
            bits = at_most(own - others, 0.0)
            if bits:
                above += count_bits(bits)
                add_lanes(teacher.tau, start, exceeds(own, others) - ONE)
        teacher.above[i] = teacher.tau[relevant[i]] = above
        errors += above
    if errors == 0:
        return 0.0
    total = float(errors)
    if teacher.penalty == MAX:
        total = _penalise_worst(teacher, scores, relevant)
    elif teacher.penalty == RANDOM:
        total = _penalise_at_random(teacher, scores, relevant, turn)
    return _loss(teacher, len(relevant), errors) / total


@inline
def _n_changed(teacher: Teacher, start: int) -> int:
    tau = load(teacher.tau, start, zeros(WIDTH))
    return count_bits(_ALL ^ (at_most(tau, 0.0) & at_most(ZERO - tau, 0.0)))


@kernel
def train_in_turn(
    teacher: Teacher,
    X: Rows,
    Y: Rows,
    first: int,
    last: int,
    turn: int,
    weights: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Show the documents `first` to `last`, one after another. `turn` numbers the first of them."""
    for document in range(first, last):
        for panel in range(len(weights)):
            store(
                scores, panel * WIDTH, dot_in_halves(X, document, weights[panel], 0, zeros(WIDTH))
            )
        factor = _judge(teacher, scores, Y, document, turn + document - first)
        if factor == 0:
            continue
        for panel in range(len(weights)):
            changed = _n_changed(teacher, panel * WIDTH)
            if changed:
                tau = load(teacher.tau, panel * WIDTH, zeros(WIDTH))
                add_row(X, document, tau * factor, weights[panel], 0)
                counts[UPDATES] += changed
                counts[UPDATE_TERMS] += changed * (X.indptr[document + 1] - X.indptr[document])


@kernel
def apply_and_score(
    X: Rows,
    first: int,
    last: int,
    weights: np.ndarray,
    first_panel: int,
    last_panel: int,
    changes: Changes,
    scores: np.ndarray,
) -> None:
    """Apply the last block's changes to some panels, and score the documents `first` to `last`.

    Both need a panel in the cache, so it is fetched once for a whole block of documents.
    """
    for panel in range(first_panel, last_panel):
        for line in range(0, weights[panel].size, WIDTH // 2):  # Memory is fastest read in order.
            prefetch(weights[panel], line)
        for i in range(changes.lengths[panel]):
            factors = load(changes.factors[panel], i * WIDTH, zeros(WIDTH))
            add_row(X, changes.documents[panel, i], factors, weights[panel], 0)
        changes.lengths[panel] = 0
        for document in range(first, last):
            line = (document - first) * scores.shape[1] + panel * WIDTH
            prefetch(scores, line)
            store(scores, line, dot_in_halves(X, document, weights[panel], 0, zeros(WIDTH)))


@kernel
def settle_block(
    teacher: Teacher,
    X: Rows,
    Y: Rows,
    first: int,
    last: int,
    turn: int,
    products: np.ndarray,
    scores: np.ndarray,
    changes: Changes,
    counts: np.ndarray,
) -> None:
    """Judge a block of documents in turn, from their scores under the weights before the block.

    The updates since then enter in dual form, by `products[document, earlier % columns]`.
    """
    origin = first - first % products.shape[1]
    for document in range(first, last):
        own, similar = scores[document - first], products[document]
        for panel in range(len(changes.lengths)):
            total = load(own, panel * WIDTH, zeros(WIDTH))
            earlier, factors = changes.documents[panel], changes.factors[panel]
            for i in range(changes.lengths[panel]):
                total = fma(similar[earlier[i] - origin], load(factors, i * WIDTH, total), total)
            store(own, panel * WIDTH, total)
        factor = _judge(teacher, own, Y, document, turn + document - first)
        if factor == 0:
            continue
        for panel in range(len(changes.lengths)):
            changed = _n_changed(teacher, panel * WIDTH)
            if changed:
                i = changes.lengths[panel]
                changes.documents[panel, i] = document
                tau = load(teacher.tau, panel * WIDTH, zeros(WIDTH))
                store(changes.factors[panel], i * WIDTH, tau * factor)
                changes.lengths[panel] += 1
                counts[UPDATES] += changed
                counts[UPDATE_TERMS] += changed * (X.indptr[document + 1] - X.indptr[document])
