"""Why a label is suggested: the words that speak for it, and its precedents."""

from typing import NamedTuple

import numpy as np

from eurlex_study.kernels import shortlist as kernels
from eurlex_study.tagger.evidence import PAIR_C, PAIR_EPOCHS, Memory, Query
from eurlex_study.tagger.terms import combine

WORDS, PRECEDENTS = 5, 3


class Precedent(NamedTuple):
    """A training document that has the suggested label, and not its rival."""

    id: str
    weight: float
    """Its dual weight in the pair's SVM, times its similarity to the new document."""
    excerpt: str


class Explanation(NamedTuple):
    """The grounds for one suggestion."""

    label: str
    name: str
    score: float
    words: list[str]
    """The text's words that add most to the label's SVM, and those that are in its name."""
    rival: str | None
    """The best label below this one that is not predicted. None if there is none."""
    rival_name: str | None
    precedents: list[Precedent]


def strongest_terms(memory: Memory, query: Query, labels: np.ndarray) -> list[np.ndarray]:
    """For each of `labels`, the document's terms that speak for it, strongest first."""
    weights = memory.svm if "svm" in memory.parts else memory.associations
    shares = weights[query.terms][:, labels].toarray().T * query.values
    orders = np.argsort(-shares, axis=1, kind="stable")[:, :WORDS]
    return [query.terms[top[row[top] > 0]] for row, top in zip(shares, orders, strict=True)]


def precedents(
    memory: Memory, query: Query, shortlist: np.ndarray, pairs: list[tuple[int, int | None]]
) -> list[list[tuple[int, float]]]:
    """For each label and its rival, the rows and the weights of the documents that weigh most.

    These are the largest terms in the dual form of the pair's margin. A label without a rival
    plays against the documents that lack it.
    """
    similarity = combine(query.terms, query.values, memory.postings)
    playing = [label for pair in pairs for label in pair if label is not None]
    labels = np.union1d(shortlist, playing).astype(np.int64)
    pool, gram, has = memory.arena(similarity, labels)
    found = []
    for label, rival in pairs:
        own = has[np.searchsorted(labels, label)]
        signs = own - (1 - own if rival is None else has[np.searchsorted(labels, rival)])
        weights = kernels.train_pair(gram, signs, PAIR_C, PAIR_EPOCHS) * similarity[pool]
        best = np.argsort(-weights, kind="stable")[:PRECEDENTS]
        found.append([(int(pool[i]), float(weights[i])) for i in best if weights[i] > 0])
    return found
