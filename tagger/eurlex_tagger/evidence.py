"""What the training documents say about the labels of new documents, a block of them at a time."""

import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit

from eurlex_study.kernels import matches
from eurlex_study.kernels.rows import Rows
from eurlex_tagger.kernels import (
    column_maxima,
    even_rows,
    heaviest,
    large_products,
    product,
    rows_of,
    similarity_by_label,
    values_at,
)
from eurlex_tagger.multilingual.meanings import IN_RULE, Meanings
from eurlex_tagger.svms import LabelSVMs
from eurlex_tagger.terms import OPENINGS
from eurlex_tagger.thesaurus import KINDS, Thesaurus

PARTS = (
    *("svm", "neighbours", "associations", "names", "cooccurrence", "broader", "dates"),
    *("mentions", "opening"),
)
"""The kinds of evidence that a tagger has by default."""
OTHER_PARTS = ("pairs", "meanings", "fusion")
"""What else `without` may name."""

VOTERS, SHARPNESS = 30, 12
"""So many neighbours vote. One that is less similar by 1 / `SHARPNESS` weighs 1 / e as much."""
AGEING = 0.3
"""In the votes that favour recent neighbours, the oldest loses this share of its similarity."""
SHORTLIST, NEAREST, PER_LABEL = 20, 40, 5
PAIR_C, PAIR_EPOCHS = 2.0, 5
WHOLE = 0.99
"""A text contains a name if it has more than this share of the name's stems."""
OFTEN = 4
"""A name is mentioned often if it occurs at least this many times."""
_BLOCK_CELLS, _SMALLEST_BLOCK, _LARGEST_BLOCK = 1 << 17, 4, 32

Columns = dict[str, np.ndarray]
"""Evidence by name. Each array has a row for each document, or broadcasts to that."""


class Query(NamedTuple):
    """One document: its stems, and the columns and values of its vector."""

    stems: list[str]
    terms: np.ndarray
    values: np.ndarray
    draw: np.ndarray
    """The labels in a random order of its own, which breaks ties."""
    meaning: Any = None
    """Its whitened vector from the encoder."""


class Evidence(NamedTuple):
    """What speaks for the labels of some documents."""

    rule: np.ndarray
    """Documents by labels: a fixed rule's log-odds."""
    labels: np.ndarray
    """Each document's best labels by that rule, best first. Only these were examined."""
    columns: Columns
    """Documents by examined labels."""

    def names(self) -> tuple[str, ...]:
        """Those of all columns. The fixed rule comes first."""
        return ("rule", *sorted(self.columns.keys() - {"rule"}))

    def stacked(self, names: Sequence[str]) -> np.ndarray:
        """Documents by examined labels by these columns."""
        values = np.empty((len(self.labels), len(names), self.labels.shape[1]), np.float32)
        for place, name in enumerate(names):
            values[:, place] = self.columns[name]
        return values.transpose(0, 2, 1)


def queries_of(
    stems: Sequence[list[str]], X: csr_matrix, n_labels: int, seed: int, meanings: Any = None
) -> list[Query]:
    """The documents' queries. A draw depends on its document alone, and not on the batch."""
    queries = []
    for row, (start, stop) in enumerate(pairwise(X.indptr)):
        terms = X.indices[start:stop]
        rng = np.random.default_rng([seed, zlib.crc32(terms.astype("<i4"))])
        query = Query(stems[row], terms, X.data[start:stop], rng.permutation(n_labels))
        queries.append(query if meanings is None else query._replace(meaning=meanings[row]))
    return queries


def _vectors(queries: Sequence[Query]) -> Rows:
    starts = np.cumsum([0, *(len(query.terms) for query in queries)], dtype=np.int32)
    terms = np.concatenate([query.terms for query in queries]).astype(np.uint32)
    return Rows(starts, terms, np.concatenate([query.values for query in queries]))


def ages(n_documents: int) -> np.ndarray:
    """From 1 for the first document towards 0 for the last."""
    return 1 - np.arange(n_documents, dtype=np.float32) / n_documents


def _best_first(values: np.ndarray, draws: np.ndarray, count: int) -> np.ndarray:
    """Each document's `count` labels with the highest values. Its draw breaks ties."""
    drawn, count = -values_at(values, draws), min(count, draws.shape[1])
    best = np.sort(np.argpartition(drawn, count - 1)[:, :count])
    return values_at(draws, values_at(best, np.argsort(values_at(drawn, best), kind="stable")))


class TrainingIndex(NamedTuple):
    """The training documents, oldest first if they have dates, and what is derived from them."""

    parts: tuple[str, ...]
    thesaurus: Thesaurus
    X: csr_matrix
    Y: csr_matrix
    postings: csr_matrix
    """`X` transposed."""
    members: csr_matrix
    """`Y` transposed."""
    svm: LabelSVMs
    associations: csr_matrix
    """Terms by labels: the share of a term's documents that have the label."""
    together: csr_matrix
    """Labels by labels: the documents that have both."""
    lengths: np.ndarray
    """The length of the sum of each label's documents."""
    mentions: np.ndarray
    """How well each label's name has predicted it. The rows are:

    0, 1: the log-odds of the label given all stems of its name, and the reverse;
    2, 3, 4: the log-odds of the label given its name word for word: anywhere, early, and often;
    5: the inverse document frequency of that name.
    """
    recent: np.ndarray
    """(2, labels): the log of each label's count in about the newest 1/8 and 1/30."""
    most_examined: int = 2000
    """Only so many labels get more than the fixed rule."""
    most_postings: int = 30_000
    """A term that more documents have does not help to find neighbours, and would be slow."""
    least_similarity: float = 0.0
    """A document is no neighbour unless it has this share of the nearest one's similarity."""
    examines_ties: bool = True
    """Whether the labels that tie with the last examined one are examined too."""
    meanings: Meanings | None = None

    def block_size(self, times: int = 1) -> int:
        """So many `times` the documents that keep a column in the processor's cache.

        Examined ties differ in number, and so allow only one.
        """
        n_labels = self.Y.shape[1]
        if self.examines_ties and n_labels > self.most_examined:
            return 1
        size = times * _BLOCK_CELLS // max(n_labels, self.Y.shape[0] // 8)
        return int(np.clip(size, _SMALLEST_BLOCK, times * _LARGEST_BLOCK))

    def neighbours(self, queries: Sequence[Query]) -> tuple[Rows, np.ndarray]:
        """The similarity to the documents that may count, and the least that does.

        The first documents are always among them, so that there are enough.
        """
        share = np.float32(self.least_similarity)
        postings, n_documents = rows_of(self.postings), self.X.shape[0]
        return large_products(self._rare_terms(queries), postings, n_documents, share, NEAREST)

    def _rare_terms(self, queries: Sequence[Query]) -> Rows:
        X, starts = _vectors(queries), self.postings.indptr
        rare = starts[X.indices + 1] - starts[X.indices] <= self.most_postings
        return X._replace(data=X.data * rare)

    def examine(self, queries: Sequence[Query]) -> Evidence:
        """The evidence on a block of documents."""
        X, parts, n_labels = _vectors(queries), self.parts, self.Y.shape[1]
        size = np.diff(self.members.indptr).astype(np.float32)
        related, least = self.neighbours(queries)
        rule = np.tile(0.25 * np.log1p(size) - 3, (len(queries), 1))
        dense: Columns = {}
        if "svm" in parts:
            dense |= self.svm.scores(X)
            rule += 3 * dense["svm"]
        else:
            rule -= 3
        if "neighbours" in parts:
            total, fourth, best = similarity_by_label(related, least, rows_of(self.Y), n_labels)
            dense |= {"centroid": total / self.lengths, "nearest_member": best}
            rule += 2 * dense["centroid"] + 1.5 * best
        if "names" in parts:
            rule += self._add_names(queries, dense)
        if "mentions" in parts:
            found = self.thesaurus.count_mentions([query.stems for query in queries])
            tfidf = found.dense(found.weight * self.mentions[-1, found.labels])
            dense["mention_share"] = tfidf / (tfidf.max(axis=1, keepdims=True) + 1)
            rule += 0.6 * dense["mention_share"]
        if self.meanings and "meanings" in parts:
            meant = self.meanings.evidence(np.array([query.meaning for query in queries]))
            rule[:, self.meanings.labels] += sum(meant[name] for name in IN_RULE)

        count = self.most_examined
        if self.examines_ties and count < n_labels:
            count = int((rule[0] >= np.partition(rule[0], -count)[-count]).sum())
        draws = np.array([query.draw for query in queries])
        labels = _best_first(rule, draws, count)
        columns = {
            name: values_at(values, labels) for name, values in (dense | {"rule": rule}).items()
        }
        columns |= {"frequency": np.log1p(size[labels]), "unseen": size[labels] == 0}
        columns["terms"] = np.log1p(np.diff(X.indptr))[:, None]
        if "svm" in parts:
            columns["svm_low"] = np.arcsinh(20 * (columns["svm"] + 1))
            columns["svm_best"] = dense["svm"].max(axis=1, keepdims=True)
        if "neighbours" in parts:
            votes, columns["nearest"] = self._votes(related)
            columns["mean_similarity"] = values_at(total, labels) / np.maximum(size[labels], 1)
            columns["votes"] = np.sqrt(values_at(votes, labels))
            columns["soft_votes"] = np.sqrt(values_at(fourth, labels))
            columns["all_votes"] = np.log1p(votes.sum(axis=1, keepdims=True))
        if "associations" in parts:
            strongest = column_maxima(X, rows_of(self.associations), n_labels)
            summed = product(X._replace(data=X.data**2), self.associations)
            columns["best_association"] = values_at(strongest, labels)
            columns["associations"] = np.sqrt(values_at(summed, labels))
        if "names" in parts:
            columns["whole_name"] = whole = columns["name_stems"] > WHOLE
            columns["odds_if_named"] = whole * self.mentions[0, labels]
            columns["odds_of_name"] = self.mentions[1, labels]
            columns["name_length"], columns["name_rarity"] = self.thesaurus.rarity[:, labels]
        if "mentions" in parts:
            columns |= self._mention_columns(found, tfidf, queries, labels, draws)
        if self.meanings and "meanings" in parts:
            places = np.searchsorted(self.meanings.labels[:-1], labels)
            is_embedded = self.meanings.labels[places] == labels
            columns |= {
                name: values_at(values, places) * is_embedded for name, values in meant.items()
            }
        if "dates" in parts:
            kept = 1 - AGEING * np.sqrt(ages(self.X.shape[0]))
            votes, _ = self._votes(related._replace(data=related.data * kept.take(related.indices)))
            columns["recent_votes"] = np.sqrt(values_at(votes, labels))
            columns["recent"], columns["very_recent"] = self.recent[:, labels]
        columns |= self._shortlist_columns(columns["rule"], labels, size, queries)
        return Evidence(rule, labels, columns)

    def _add_names(self, queries: Sequence[Query], dense: Columns) -> np.ndarray:
        """Add how much of each name the texts have, in any order. Return the fixed rule's part."""
        openings = OPENINGS if "opening" in self.parts else ()
        found = self.thesaurus.name_shares([query.stems for query in queries], openings)
        for part, shares in zip(("name", "title", "early"), found, strict=False):
            dense.update({f"{part}_{kind}": own for kind, own in zip(KINDS, shares, strict=True)})
        if not openings:
            ((stems, pairs, starts),) = found
            return 1.2 * stems**2 + 0.5 * pairs + 0.3 * starts**2
        _, title, early = found
        rule = 0.72 * title[0] ** 2 + 0.3 * title[1] + 0.3 * title[2] ** 2
        return rule + 0.48 * early[0] ** 2 + 0.2 * early[1]

    def _mention_columns(
        self,
        found: Any,
        tfidf: np.ndarray,
        queries: Sequence[Query],
        labels: np.ndarray,
        draws: np.ndarray,
    ) -> Columns:
        """How often and how early each name is there word for word."""
        if_anywhere, if_early, if_often, _ = self.mentions[2:, found.labels]
        lengths = np.array([len(query.stems) for query in queries])[found.rows]
        own = {
            "mentions": np.log1p(found.times),
            "mentions_alone": np.log1p(found.times_alone),
            "mention_weight": found.weight,
            "first_mention": (1 + found.first / 10) ** -0.5,
            "mention_density": np.sqrt(found.times / (lengths + 10)),
            "odds_if_mentioned": if_anywhere,
            "odds_if_early": if_early * (found.first < OPENINGS[-1]),
            "odds_if_often": if_often * (found.times >= OFTEN),
        }
        places = values_at(found.dense(np.arange(1, len(found.rows) + 1)), labels).astype(np.intp)
        columns = {name: np.append(0, values)[places] for name, values in own.items()}
        columns["mention_rarity"] = self.mentions[-1, labels]
        if "broader" in self.parts:
            drawn = even_rows(draws, values_at(tfidf, draws))
            top = drawn.indices[heaviest(drawn, min(SHORTLIST, draws.shape[1]))].astype(np.intp)
            belief = values_at(tfidf, top) / (values_at(tfidf, top).sum(axis=1, keepdims=True) + 1)
            for side, support in self.thesaurus.support(top, belief).items():
                columns[f"mentioned_{side}"] = np.sqrt(np.maximum(values_at(support, labels), 0))
        return columns

    def _shortlist_columns(
        self, rule: np.ndarray, labels: np.ndarray, size: np.ndarray, queries: Sequence[Query]
    ) -> Columns:
        """What the fixed rule's best labels say about each other, and about the rest."""
        top, odds = labels[:, :SHORTLIST], expit(rule[:, :SHORTLIST])
        share, ranks = odds / odds.sum(axis=1, keepdims=True), np.arange(labels.shape[1])
        columns = {"rule_first": rule[:, :1], "rule_sixth": rule[:, :6][:, -1:]}
        columns["rule_total"] = np.log(odds.sum(axis=1, keepdims=True))
        columns["rank"] = (ranks < SHORTLIST) / np.sqrt(1 + ranks)
        if "cooccurrence" in self.parts:
            given_top = product(even_rows(top, share / (size[top] + 1)), self.together)
            with_top = product(even_rows(top, share), self.together)
            columns["given_top"] = np.sqrt(values_at(given_top, labels))
            columns["top_given"] = np.sqrt(values_at(with_top, labels) / (size[labels] + 1))
        if "broader" in self.parts:
            for side, support in self.thesaurus.support(top, share).items():
                columns[f"top_{side}"] = np.sqrt(np.maximum(values_at(support, labels), 0))
        if "pairs" in self.parts:
            margins = np.array(list(map(self._play, queries, top.copy())))
            results = np.zeros((3, *labels.shape))
            results[0, :, :SHORTLIST] = np.tanh(2 * margins).mean(axis=2)
            results[1, :, :SHORTLIST] = (margins * share[:, None]).sum(axis=2)
            results[2, :, :SHORTLIST] = margins.min(axis=2)
            columns["wins"], columns["mean_margin"], columns["worst_margin"] = results
        return columns

    def _play(self, query: Query, labels: np.ndarray) -> np.ndarray:
        _, similarity, gram, has = self.pair_documents(query, labels)
        return matches.play_pairs(gram, similarity, has, PAIR_C, PAIR_EPOCHS)

    def pair_documents(self, query: Query, labels: np.ndarray) -> tuple[np.ndarray, ...]:
        """The documents on which the pairs of `labels` train.

        With them come their similarity to the query, their inner products and their labels.
        """
        (similarity,) = product(self._rare_terms([query]), self.postings)
        related, _ = self.neighbours([query])
        own = matches.nearest_members(similarity, rows_of(self.members), labels, PER_LABEL)
        pool = np.union1d(matches.largest(similarity, related.indices, NEAREST), own)
        gram = matches.inner_products(rows_of(self.X), pool, np.zeros(self.X.shape[1], np.float32))
        return pool, similarity[pool], gram, matches.membership(rows_of(self.Y), pool, labels)

    def _votes(self, related: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each label's share of the nearest documents, and the similarity of the nearest.

        The nearer documents weigh far more.
        """
        places = heaviest(related, min(VOTERS, self.X.shape[0]))
        near, similarity = related.indices[places], related.data[places]
        weights = np.exp(SHARPNESS * (similarity - similarity[:, :1]))
        voters = even_rows(near, weights / weights.sum(axis=1, keepdims=True))
        return product(voters, self.Y), similarity[:, :1]

    def check_shapes(self) -> None:
        """Refuse a stored model whose parts would send a kernel past an array's end."""
        (n, d), k = self.X.shape, self.Y.shape[1]
        known = self.thesaurus
        matrices = [self.X, self.Y, self.postings, self.members, self.svm.weights]
        matrices += [self.associations, self.together, known.parents, known.groups, known.shares]
        shapes = [(n, d), (n, k), (d, n), (k, n), (d, len(self.svm.offsets)), (d, k), (k, k)]
        shapes += [(k, k), (k, known.groups.shape[1]), (len(known.columns), len(KINDS) * k)]
        if (
            [(m.format, m.dtype, m.shape) for m in matrices] != [("csr", "f", s) for s in shapes]
            or list(known.columns.values()) != list(range(len(known.columns)))
            or min(n, d, k) < 1
        ):
            raise ValueError("the tagger's matrices do not fit together")
