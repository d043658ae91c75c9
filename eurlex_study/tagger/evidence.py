"""What the training documents say about each label of a new document."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, diags, vstack
from scipy.special import expit

from eurlex_study.kernels import shortlist as kernels
from eurlex_study.tagger.terms import combine, rows_of
from eurlex_study.tagger.thesaurus import KINDS, Thesaurus

PARTS = ("svm", "neighbours", "associations", "names", "cooccurrence", "broader", "pairs", "dates")
"""The kinds of evidence. A saved network reads them as `Memory.examine` lays them out."""

SVM_C, SVM_EPOCHS, SVM_SMALLEST = 1.0, 5, 0.02
ASSOCIATION_SMALLEST = 0.05
VOTERS = 30
SHORTLIST, NEAREST, PER_LABEL = 20, 40, 5
PAIR_C, PAIR_EPOCHS = 2.0, 5
WHOLE = 0.99
"""The share of a name from which it counts as mentioned."""


class Query(NamedTuple):
    """One document."""

    terms: np.ndarray
    values: np.ndarray
    keys: np.ndarray
    """What it has in common with the labels' names."""
    draw: np.ndarray
    """The labels in a random order of its own, which breaks ties."""


class Memory(NamedTuple):
    """The training documents, oldest first if they have dates, and what is derived from them."""

    parts: tuple[str, ...]
    thesaurus: Thesaurus
    X: csr_matrix
    Y: csr_matrix
    postings: csr_matrix
    """`X` transposed."""
    members: csr_matrix
    """`Y` transposed."""
    svm: csr_matrix
    """Terms by labels: the weights of the one-against-all SVMs."""
    associations: csr_matrix
    """Terms by labels: the share of a term's documents that have the label."""
    together: csr_matrix
    """Labels by labels: the documents that have both."""
    lengths: np.ndarray
    """The length of the sum of each label's documents."""
    mentions: np.ndarray
    """(2, labels): the log-odds of a label given its name, and of the name given the label."""
    recent: np.ndarray
    """(2, labels): the log of each label's count in about the newest 1/8 and 1/30."""

    def examine(self, query: Query) -> np.ndarray:
        """The evidence, labels by columns. The first column is a fixed rule's log-odds."""
        n_labels, uses = self.Y.shape[1], self.parts.__contains__
        size = np.diff(self.members.indptr).astype(np.float32)
        similarity = combine(query.terms, query.values, self.postings)
        frequency = np.log1p(size)
        rule = 0.25 * frequency - 3
        columns: list[Any] = [frequency, size == 0, np.log1p(len(query.terms))]

        if uses("svm"):
            svm = combine(query.terms, query.values, self.svm) - 1
            rule += 3 * svm
            columns += [svm, np.arcsinh(20 * (svm + 1)), svm.max()]
        else:
            rule -= 3
        if uses("neighbours"):
            total, fourth, best = kernels.similarity_by_label(similarity, rows_of(self.members))
            centroid, votes = total / self.lengths, self._votes(similarity)
            rule += 2 * centroid + 1.5 * best
            columns += [centroid, best, total / np.maximum(size, 1), np.sqrt(votes)]
            columns += [np.sqrt(fourth / (np.square(similarity**2).sum() + 1e-9))]
            columns += [similarity.max(), np.log1p(votes.sum())]
        if uses("associations"):
            columns += [kernels.column_maxima(query.terms, rows_of(self.associations), n_labels)]
            columns += [np.sqrt(combine(query.terms, query.values**2, self.associations))]
        if uses("names"):
            shares = combine(query.keys, np.ones_like(query.keys, "f"), self.thesaurus.shares)
            stems, phrase, starts = shares.reshape(KINDS, n_labels)
            rule += 1.2 * stems**2 + 0.5 * phrase + 0.3 * starts**2
            columns += [stems, phrase, starts, stems > WHOLE, (stems > WHOLE) * self.mentions[0]]
            columns += [self.mentions[1], *self.thesaurus.rarity]
        if uses("dates"):
            fresh = similarity * (1 - 0.3 * np.sqrt(_ages(len(similarity))))
            columns += [np.sqrt(self._votes(fresh)), *self.recent]

        top = kernels.largest(rule, query.draw, SHORTLIST)
        odds = expit(rule[top])
        share = odds / odds.sum()
        columns += [rule[top[0]], rule[top[:6][-1]], np.log(odds.sum())]

        def spread(values: np.ndarray) -> np.ndarray:
            column = np.zeros(n_labels, np.float32)
            column[top] = values
            return column

        columns += [spread(1 / np.sqrt(1 + np.arange(len(top))))]
        if uses("cooccurrence"):
            columns += [np.sqrt(combine(top, share / (size[top] + 1), self.together))]
            columns += [np.sqrt(combine(top, share, self.together) / (size + 1))]
        if uses("broader"):
            columns += map(np.sqrt, self.thesaurus.support(spread(share), top))
        if uses("pairs"):
            pool, gram, has = self.arena(similarity, top)
            margins = kernels.play_pairs(gram, similarity[pool], has, PAIR_C, PAIR_EPOCHS)
            votes = np.tanh(2 * margins).mean(axis=1)
            columns += map(spread, (votes, margins @ share, margins.min(axis=1)))

        evidence = np.empty((1 + len(columns), n_labels), np.float32)
        for row, column in zip(evidence, [rule, *columns], strict=True):
            row[:] = column
        return evidence.T

    def arena(self, similarity: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, ...]:
        """The documents on which the pairs of `labels` train, their inner products and labels."""
        pool = kernels.gather_pool(similarity, rows_of(self.members), labels, NEAREST, PER_LABEL)
        gram = kernels.inner_products(rows_of(self.X), self.X.shape[1], pool)
        return pool, gram, kernels.membership(rows_of(self.Y), pool, labels)

    def _votes(self, similarity: np.ndarray) -> np.ndarray:
        """Each label's share of the nearest documents, of which the nearer weigh far more."""
        near = kernels.largest(similarity, np.arange(len(similarity)), VOTERS)
        weights = np.exp(12 * (similarity[near] - similarity[near[0]]))
        return combine(near, weights / weights.sum(), self.Y)

    def _check_state(self) -> None:
        """Refuse a stored model whose parts would send a kernel past an array's end."""
        (n, d), k = self.X.shape, self.Y.shape[1]
        known = self.thesaurus
        matrices = [self.X, self.Y, self.postings, self.members, self.svm, self.associations]
        matrices += [self.together, known.parents, known.groups, known.shares]
        shapes = [(n, d), (n, k), (d, n), (k, n), (d, k), (d, k), (k, k), (k, k)]
        shapes += [(k, known.groups.shape[1]), (len(known.columns), KINDS * k)]
        if (
            [(m.format, m.dtype, m.shape) for m in matrices] != [("csr", "f", s) for s in shapes]
            or list(known.columns.values()) != list(range(len(known.columns)))
            or min(n, d, k) < 1
        ):
            raise ValueError("the tagger's matrices do not fit together")


def _ages(n_documents: int) -> np.ndarray:
    """From 1 for the first document towards 0 for the last."""
    return 1 - np.arange(n_documents, dtype=np.float32) / n_documents


def memorise(
    X: csr_matrix,
    Y: csr_matrix,
    keys: csr_matrix,
    thesaurus: Thesaurus,
    parts: Collection[str],
    rng: np.random.Generator,
    run: Callable[[Callable[[Any], Any], Any], Iterable[Any]],
) -> Memory:
    """Train the SVMs and take the counts. `run` is a `map`, which may use threads."""
    n_labels = Y.shape[1]
    postings, members = X.T.tocsr(), Y.T.tocsr()
    size = members.getnnz(axis=1)
    by_size = np.argsort(-size, kind="stable")  # rare labels together seldom need an update
    order = np.array([rng.permutation(X.shape[0]) for _ in range(SVM_EPOCHS * ("svm" in parts))])
    present = csr_matrix((np.ones_like(X.data), X.indices, X.indptr), X.shape)
    per_term = diags(1 / (postings.getnnz(axis=1) + 1), dtype=np.float32)

    def learn(start: int) -> tuple[csr_matrix, csr_matrix, np.ndarray]:
        block = members[by_size[start : start + kernels.LANES]]
        svm = csr_matrix((block.shape[0], X.shape[1]), dtype=np.float32)
        if len(order):
            signs = np.full((X.shape[0], kernels.LANES), -1, np.int8)
            signs[block.nonzero()[::-1]] = 1
            W = kernels.train_lanes(rows_of(X), X.shape[1], signs, order, SVM_C)
            terms, lanes = np.nonzero(np.abs(W[:, : block.shape[0]]) > SVM_SMALLEST)
            svm = csr_matrix((W[terms, lanes], (lanes, terms)), svm.shape)
        shares = block @ present @ per_term
        shares.data[shares.data < ASSOCIATION_SMALLEST] = 0
        shares.eliminate_zeros()
        return svm, shares.copy(), np.sqrt((block @ X).power(2).sum(axis=1).A1)

    svm, shares, lengths = zip(*run(learn, range(0, n_labels, kernels.LANES)), strict=True)
    back = np.argsort(by_size)

    together = members @ Y - diags(size, dtype=np.float32)
    mentioned = keys @ thesaurus.shares[:, :n_labels] > WHOLE
    hits = mentioned.multiply(Y).getnnz(axis=0)
    false_alarms, misses = mentioned.getnnz(axis=0) - hits, size - hits
    mentions = np.log([(hits + 0.3) / (false_alarms + 0.7), (hits + 0.5) / (misses + 0.5)])
    recent = np.log1p([members @ np.exp(-decay * _ages(X.shape[0])) for decay in (8, 30)])
    return Memory(
        tuple(parts),
        thesaurus,
        X,
        Y,
        postings,
        members,
        vstack(svm, format="csr")[back].T.tocsr(),
        vstack(shares, format="csr")[back].T.tocsr(),
        together.tocsr(),
        np.maximum(np.concatenate(lengths)[back], 1),
        mentions.astype(np.float32),
        recent,
    )
