"""A corpus as pieces see it: a checksum, and the matrices of a split."""

from functools import lru_cache
from typing import Any, NamedTuple

from eurlex_study.corpora import Corpus
from eurlex_study.study.folds import Features, Fold, make_splits
from eurlex_study.text import TermCounts, TextVectorizer

STANDARDISED = ("emotions",)
"""The corpora whose features come in different units. Cross-validation on the training part put
standardising ahead of scaling to a range, and far ahead of the raw values."""


class Part(NamedTuple):
    """Names one split, by the arguments of `make_splits` and its `number` there, from 1."""

    folds: int | None
    date: str | None
    number: int
    seed: int


class Dataset:
    """One view of a corpus."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.checksum = corpus.checksum()
        self.standardised = corpus.name in STANDARDISED and corpus.X is not None

    @property
    def signed(self) -> bool:
        """Whether a fold can have negative values."""
        X = self.corpus.X
        return self.standardised or (X is not None and bool((X.data < 0).any()))

    def fold(self, part: Part, **features: Any) -> Fold:
        """The matrices of one split. `features` are the settings of `Features`."""
        return _fold(self, part, **features)


@lru_cache(maxsize=1)
def _fold(data: Dataset, part: Part, **features: Any) -> Fold:
    corpus = data.corpus
    counts = None if corpus.texts is None else _counts(tuple(corpus.texts), corpus.stemmed)
    split = make_splits(corpus, part.folds, date=part.date, seed=part.seed)[part.number - 1]
    return Features(corpus, counts=counts, standardise=data.standardised, **features).fold(split)


@lru_cache(maxsize=1)
def _counts(texts: tuple[str, ...], stemmed: bool) -> TermCounts:
    return TextVectorizer(stemmed=stemmed).count(texts)


def forget() -> None:
    """Free the last fold and the last term counts."""
    _fold.cache_clear()
    _counts.cache_clear()
