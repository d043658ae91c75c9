"""From a text to its terms: stems, numbers, pairs of neighbouring stems, and pieces of stems."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import regex
from scipy.sparse import csr_matrix, vstack

from eurlex_study.text import UNSPACED, Remembered, count_terms, fold, scale_rows, stemmer, weigh
from eurlex_tagger.counting import count_openings, in_blocks

MAX_CHARACTERS = 40_000
"""How much of a text is read. This and the next limit bound the work for one document."""
MAX_DOCUMENT_TERMS = 500
MAX_TERMS = 600_000
SAMPLE_WORDS = 4_000_000
"""Pairs and pieces are chosen on a sample of about this size, which bounds the index."""
OPENINGS = (40, 300)
"""A text's first 40 stems, about a title, and its first 300 weigh more than the rest."""

# A reference such as 2003/87 is one word: it says which act is amended, and so what about.
WORD = regex.compile(
    rf"(?V1)\d+(?:/\d+)+|{UNSPACED}\p{{M}}*"
    rf"|[[\p{{L}}\p{{N}}]--{UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]*"
)
_SHORTEST_PART, _SPLIT_CHARACTERS = 3, 2000
_MAY_BE_TWO_WORDS = regex.compile(r"\b\p{L}{6,30}\b")


class Analyzer(NamedTuple):
    """Cuts a text into words, and stems them."""

    language: str | None
    stop_words: frozenset[str]
    max_characters: int | None
    rules: int = 1
    """The version of the rules for spelling and stemming."""

    def spelled(self, text: str) -> str:
        """The part of a text that is read, with each word in its one spelling."""
        return fold(text[: self.max_characters], self.rules)

    def cut(self, spelled: str) -> list[str]:
        return WORD.findall(spelled)

    def words(self, text: str) -> list[str]:
        return self.cut(self.spelled(text))

    def split_unknown(self, text: str, is_known: Callable[[str], bool]) -> str:
        """The text, with each unknown word that consists of two known ones cut in two.

        A hyphen at the end of a line may have stood between two words, and not inside one. Only
        the start of a text is mended: further on, one word matters little.
        """

        def split(match: regex.Match[str]) -> str:
            word = match[0]
            if not is_known(self.stem(word)):
                for at in range(len(word) - _SHORTEST_PART, _SHORTEST_PART - 1, -1):
                    if is_known(self.stem(word[:at])) and is_known(self.stem(word[at:])):
                        return f"{word[:at]} {word[at:]}"
            return word

        last, space, rest = text[_SPLIT_CHARACTERS : self.max_characters].partition(" ")
        start = fold(text[:_SPLIT_CHARACTERS] + last, self.rules)
        return _MAY_BE_TWO_WORDS.sub(split, start) + space + rest

    def stem(self, word: str) -> str:
        """A word's stem, or "" for a stop word."""
        return stemmer(self.language, self.stop_words, self.rules)(word)

    def stems(self, text: str) -> list[str]:
        """The stems of the words that are not stop words."""
        runs = self.spelled(text).split()
        return list(chain.from_iterable(map(_stems_between_spaces(self), runs)))


@lru_cache(maxsize=8, typed=True)
def _stems_between_spaces(analyzer: Analyzer) -> Callable[[str], tuple[str, ...]]:
    """What stands between two spaces recurs, so it is cut and stemmed only once."""

    def stems_in(run: str) -> tuple[str, ...]:
        return tuple(filter(None, map(analyzer.stem, analyzer.cut(run))))

    return Remembered(stems_in).__getitem__


def is_word(word: str) -> bool:
    """Whether it has only letters and their marks."""
    return word.isalpha() or not (word.isalnum() or "/" in word)


def pairs_of(words: list[str]) -> list[str]:
    """Each pair of neighbours."""
    return list(map(" ".join, pairwise(words)))


def pieces_of(stems: list[str]) -> list[str]:
    """Each run of four characters in `<stem>`. They join inflected forms and compounds."""
    marked = (f"<{stem}>" for stem in stems if is_word(stem))
    return [f"{stem[i : i + 4]}*" for stem in marked for i in range(len(stem) - 3)]


class Terms(NamedTuple):
    """The column of each term, and its weight: the inverse document frequency."""

    columns: dict[str, int]
    weights: np.ndarray
    openings: tuple[int, ...] = ()
    has_pieces: bool = False
    max_document_terms: int | None = None
    unknown_weight: float = 0.0
    """The weight of a stem that no training text has."""

    def shorten(self, X: csr_matrix, stems: Sequence[list[str]], trained: Any = None) -> csr_matrix:
        """Make the vector of each new text as long as the share of it that is known, in place.

        So one known "of" does not stand for a whole text. Only the columns of the mask `trained`
        count as known.
        """
        distinct = list(map(set, stems))
        known = count_terms(distinct, self.columns)
        if trained is not None:
            for matrix in X, known:
                matrix.data *= trained[matrix.indices]
                matrix.eliminate_zeros()
            scale_rows(X)
        unknown = (list(map(len, distinct)) - np.diff(known.indptr)) * self.unknown_weight**2
        known.data = self.weights[known.indices] ** 2
        squares = known.sum(axis=1).A1
        share = np.divide(squares, squares + unknown, np.ones(len(stems)), where=squares > 0)
        X.data *= np.repeat(np.sqrt(share), np.diff(X.indptr))
        return X

    def transform(self, stems: Sequence[list[str]]) -> csr_matrix:
        """One vector for each text: the sum of its TF-IDF vector and those of its openings."""
        blocks = list(map(self._vectors, in_blocks(stems)))
        return blocks[0] if len(blocks) == 1 else vstack(blocks, format="csr")

    def _vectors(self, stems: Sequence[list[str]]) -> csr_matrix:
        terms_of = (lambda one: [one, *pieces_of([one])]) if self.has_pieces else lambda one: [one]
        counts = count_openings(stems, self.columns, terms_of, self.openings)
        X, *openings = (weigh(own, self.weights, sublinear=True, norm="l2") for own in counts)
        for opening in openings:
            is_long = [len(own) > min(self.openings) for own in stems]
            opening.data *= np.repeat(np.array(is_long, bool), np.diff(opening.indptr))
            X += opening
        if most := self.max_document_terms:
            for row in np.flatnonzero(X.getnnz(axis=1) > most):
                values = X.data[X.indptr[row] : X.indptr[row + 1]]
                values[np.argsort(-values, kind="stable")[most:]] = 0
            X.eliminate_zeros()
        return scale_rows(X)


def _derived_terms(stems: list[str], has_pieces: bool) -> list[str]:
    return pairs_of(stems) + pieces_of(stems) if has_pieces else pairs_of(stems)


def fit_terms(
    stems: Sequence[list[str]],
    openings: tuple[int, ...],
    pieces: bool,
    minorities: list[list[int]],
    rng: np.random.Generator,
) -> Terms:
    """Every stem, and at half weight the pairs and pieces that two documents share.

    `minorities` has the rows of each language that few texts are in. Its terms are as rare as they
    are among those: else "de" and "la" would be the strongest words of any French text.
    """
    words: Counter[str] = Counter()
    for document in stems:
        words.update(set(document))
    order = rng.permutation(len(stems))
    sample = order[: 1 + np.searchsorted(np.cumsum([len(stems[i]) for i in order]), SAMPLE_WORDS)]
    derived: Counter[str] = Counter()
    for i in sample:
        derived.update(set(_derived_terms(stems[i], pieces)))
    scale = len(stems) / len(sample)
    frequency = {**words, **{term: n * scale for term, n in derived.items() if n > 1}}
    terms = sorted(frequency, key=lambda term: (-frequency[term], term))[:MAX_TERMS]
    rarity = {term: (1 + len(stems)) / (1 + frequency[term]) for term in terms}
    for rows in minorities:
        own = Counter(t for i in rows for t in {*stems[i], *_derived_terms(stems[i], pieces)})
        typical = [term for term in own.keys() & rarity.keys() if 2 * own[term] > frequency[term]]
        rarity |= {term: (1 + len(rows)) / (1 + own[term]) for term in typical}
    idf = 1 + np.log(list(rarity.values()))
    weights = (idf * [1 if term in words else 0.5 for term in terms]).astype(np.float32)
    columns = {term: i for i, term in enumerate(terms)}
    return Terms(
        columns, weights, openings, pieces, MAX_DOCUMENT_TERMS, 1 + math.log(1 + len(stems))
    )
