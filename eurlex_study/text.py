"""From text to TF-IDF vectors, by the paper's protocol."""

import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files
from itertools import count, repeat
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from eurlex_study.errors import InputError, check_choice

# Runs of letters, cut at 255 as in Lucene. The ranges are the superscripts, fractions and
# numerals that `\w` takes in and `\d` does not.
LETTERS = r"[^\W\d_²³¹¼-¾⁰⁴-⁹₀-₉⅐-ↂ①-⒛]{1,255}"
_MAX_REMEMBERED_WORDS = 1_000_000
_ANALYSIS = ("ngram_range", "language", "stop_words", "stemmed", "token_pattern")


@cache
def smart_stop_words() -> frozenset[str]:
    """The English stop list of Cornell's SMART system."""
    lines = files(__package__).joinpath("smart_stop_words.txt").read_text("utf-8").splitlines()
    return frozenset(line for line in lines if not line.startswith("#"))


def _stemmer(language: str | None) -> Callable[[str], str]:
    if language is None:
        return str
    from nltk.stem import PorterStemmer, SnowballStemmer

    check_choice("language", language, [*SnowballStemmer.languages, None])
    if language == "english":
        return PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem
    return SnowballStemmer(language).stem


class _Stems(dict[str, str]):
    """Each word's stem, worked out once. A stop word's is empty."""

    def __init__(self, language: str | None, stop_words: frozenset[str]) -> None:
        self.stem, self.stop_words = _stemmer(language), stop_words

    def __missing__(self, word: str) -> str:
        if len(self) >= _MAX_REMEMBERED_WORDS:
            self.clear()
        stem = self[word] = "" if word in self.stop_words else self.stem(word)
        return stem


_shared_stems = lru_cache(maxsize=8)(_Stems)


def _fold_case(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def _check_count(name: str, value: Any) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of at least 1; got {value!r}")


def _checked(texts: Any) -> Iterator[str]:
    if isinstance(texts, str | bytes):
        raise InputError("expected a list of texts, got a single one: write [text]")
    if not isinstance(texts, Iterable) or getattr(texts, "ndim", 1) != 1:
        raise InputError(f"expected a list or one column of texts, got {type(texts).__name__}")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"text {row} is not a string: got {text!r:.40}")
        yield text


def _tally(documents: Iterable[list[str]], column: Callable[[Counter], Iterable[int]]) -> tuple:
    """The CSR arrays of term counts. Only one document's terms are held at a time."""
    data, indices, indptr = array("i"), array("i"), [0]
    for terms in documents:
        counts = Counter(terms)
        data.extend(counts.values())
        indices.extend(column(counts))
        indptr.append(len(indices))
    return np.asarray(data), np.asarray(indices), np.asarray(indptr)


@dataclass(frozen=True, eq=False, repr=False)
class TermCounts:
    """How often each term occurs in each text. ``counts[rows]`` selects texts.

    Counting looks at one text at a time, so one `TermCounts` serves all folds of a
    cross-validation, and no test text has any effect on a vectoriser fitted on the others.
    """

    matrix: csr_matrix
    """Texts by terms."""
    terms: list[str]
    """The term of each column, in alphabetical order."""
    analysis: dict[str, Any]
    """The settings that turned the texts into terms."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, matrix=self.matrix[rows])

    def __repr__(self) -> str:
        return f"TermCounts({len(self):,} texts, {len(self.terms):,} terms)"


class TextVectorizer(TransformerMixin, BaseEstimator):
    """Turn texts into TF-IDF vectors. The defaults are the paper's.

    A text is put in lower case and cut into runs of letters. Stop words are dropped, and the rest
    are stemmed. A term's weight is its count × ln(training texts / texts that have the term).

    Parameters
    ----------
    max_features : int or None
        Keep this many terms, those of highest document frequency; among equals, the first in the
        alphabet. None keeps all.
    norm : {None, "l2", "l1"}
        Scale each row to length 1. The paper does not.
    sublinear_tf : bool
        Use 1 + ln(count) in place of the count.
    ngram_range : (int, int)
        The fewest and the most stems in a term. Stop words are dropped first.
    language : str or None
        "english" is Porter's stemmer as Lucene has it. "french", "german" and nltk's other
        Snowball languages select theirs. None does not stem.
    stop_words : "auto", None or collection of str
        "auto" is the SMART list for English text that is not yet stemmed, and otherwise no list.
    stemmed : bool
        The texts are stems parted by white space already: take them as they are.
    min_df : int
        Drop the terms that fewer training texts have.
    token_pattern : str or None
        A regular expression for one token, in place of a run of letters. ``r"[^\\W_]+"`` keeps
        digits.

    Attributes
    ----------
    vocabulary_ : dict of str to int
        The column of each term. Columns are in alphabetical order.
    idf_ : ndarray of shape (n_features,)
        The inverse document frequencies.

    Examples
    --------
    >>> TextVectorizer().analyze("Imports of olive oil in 1991")
    ['import', 'oliv', 'oil']
    """

    def __init__(
        self,
        max_features: int | None = 5000,
        norm: str | None = None,
        sublinear_tf: bool = False,
        ngram_range: tuple[int, int] = (1, 1),
        language: str | None = "english",
        stop_words: str | Collection[str] | None = "auto",
        stemmed: bool = False,
        min_df: int = 1,
        token_pattern: str | None = None,
    ) -> None:
        self.max_features = max_features
        self.norm = norm
        self.sublinear_tf = sublinear_tf
        self.ngram_range = ngram_range
        self.language = language
        self.stop_words = stop_words
        self.stemmed = stemmed
        self.min_df = min_df
        self.token_pattern = token_pattern

    def analyze(self, text: str) -> list[str]:
        """The terms of one text, in order: single stems first, then longer n-grams."""
        return self._analyzer()(next(_checked([text])))

    def count(self, texts: Iterable[str]) -> TermCounts:
        """Count all terms of all texts. `fit` and `transform` take the result in place of texts."""
        seen: dict[str, int] = defaultdict(count().__next__)
        documents = map(self._analyzer(), _checked(texts))
        data, indices, indptr = _tally(documents, lambda terms: map(seen.__getitem__, terms))
        terms = sorted(seen)
        column = np.empty(len(terms), np.int32)
        column[[seen[term] for term in terms]] = np.arange(len(terms))
        matrix = csr_matrix((data, column[indices], indptr), shape=(len(indptr) - 1, len(terms)))
        matrix.sort_indices()
        return TermCounts(matrix, terms, self._analysis())

    def fit(self, X: Iterable[str] | TermCounts, y: Any = None) -> Self:
        """Choose the terms and weigh them, from texts or their counts. `y` is ignored."""
        check_choice("norm", self.norm, (None, "l2", "l1"))
        _check_count("min_df", self.min_df)
        if self.max_features is not None:
            _check_count("max_features", self.max_features)
        counts = self._counts(X)
        frequency = np.bincount(counts.matrix.indices, minlength=len(counts.terms))
        best = np.argsort(-frequency, kind="stable")[: self.max_features]
        kept = np.sort(best[frequency[best] >= self.min_df])
        if not frequency.any():
            raise InputError("the training texts are empty, or have only stop words")
        if not len(kept):
            raise InputError(f"no term is in {self.min_df} training texts: lower min_df")
        self.vocabulary_ = {counts.terms[term]: column for column, term in enumerate(kept)}
        self.idf_ = np.log(len(counts) / frequency[kept])
        return self

    def transform(self, X: Iterable[str] | TermCounts) -> csr_matrix:
        """One float32 row per text. A text without a known term gets a row of zeros."""
        check_is_fitted(self)
        known = self.vocabulary_.get
        if isinstance(X, TermCounts):
            matrix = self._counts(X).matrix
            column = np.fromiter(map(known, X.terms, repeat(-1)), np.int32, len(X.terms))
            return self._weigh(matrix.data, column[matrix.indices], matrix.indptr)
        documents = map(self._analyzer(), _checked(X))
        return self._weigh(*_tally(documents, lambda terms: map(known, terms, repeat(-1))))

    def fit_transform(self, X: Iterable[str] | TermCounts, y: Any = None) -> csr_matrix:
        """`fit`, then `transform`, reading the texts once."""
        counts = self._counts(X)
        return self.fit(counts).transform(counts)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The term of each column."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def _weigh(self, counts: np.ndarray, columns: np.ndarray, indptr: np.ndarray) -> csr_matrix:
        """TF-IDF rows from the CSR arrays of counts, where an unknown term has column -1."""
        kept = np.flatnonzero((columns >= 0) & (self.idf_[columns] > 0))
        shape = len(indptr) - 1, len(self.idf_)
        X = csr_matrix((counts[kept], columns[kept], np.searchsorted(kept, indptr)), shape=shape)
        X.sort_indices()
        weights = (1 + np.log(X.data) if self.sublinear_tf else X.data) * self.idf_[X.indices]
        if self.norm:
            power = 2 if self.norm == "l2" else 1
            rows = np.repeat(np.arange(shape[0]), np.diff(X.indptr))
            weights /= (np.bincount(rows, weights**power) ** (1 / power))[rows]
        X.data = weights.astype(np.float32)
        return X

    def _counts(self, X: Iterable[str] | TermCounts) -> TermCounts:
        if not isinstance(X, TermCounts):
            return self.count(X)
        for name, value in self._analysis().items():
            if X.analysis[name] != value:
                raise InputError(f"the terms were counted with another {name}: count them again")
        return X

    def _analysis(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in _ANALYSIS}
        return settings | {"ngram_range": self._ngram_sizes(), "stop_words": self._stop_words()}

    def _ngram_sizes(self) -> range:
        match self.ngram_range:
            case (int() | np.integer() as low, int() | np.integer() as high) if 1 <= low <= high:
                return range(low, high + 1)
        raise InputError(f"ngram_range must be (low, high), from 1 up; got {self.ngram_range!r}")

    def _stop_words(self) -> frozenset[str]:
        if self.stop_words is None:
            return frozenset()
        if not isinstance(self.stop_words, str):
            return frozenset(map(str if self.stemmed else _fold_case, self.stop_words))
        if self.stop_words != "auto":
            raise InputError(f"stop_words must be 'auto', None or a list; got {self.stop_words!r}")
        english = self.language == "english" and not self.stemmed
        return smart_stop_words() if english else frozenset()

    def _tokenizer(self) -> Callable[[str], list[str]]:
        if self.stemmed and self.token_pattern is None:
            return str.split
        try:
            pattern = re.compile(self.token_pattern or LETTERS)
        except re.error as error:
            raise InputError(f"token_pattern is no regular expression: {error}") from None
        if pattern.groups > 1:
            raise InputError("token_pattern may capture one group at most: write (?:...)")
        return pattern.findall if self.stemmed else lambda text: pattern.findall(_fold_case(text))

    def _analyzer(self) -> Callable[[str], list[str]]:
        tokenize, sizes = self._tokenizer(), self._ngram_sizes()
        stem = _shared_stems(None if self.stemmed else self.language, self._stop_words())

        def analyze(text: str) -> list[str]:
            stems = list(filter(None, map(stem.__getitem__, tokenize(text))))
            terms: list[str] = []
            for n in sizes:
                runs = zip(*(stems[start:] for start in range(n)), strict=False)
                terms += stems if n == 1 else map(" ".join, runs)
            return terms

        return analyze

    def _check_state(self) -> None:
        columns = list(getattr(self, "vocabulary_", {}).values())
        if columns != list(range(len(getattr(self, "idf_", ())))):
            raise InputError("the vocabulary does not match its weights")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags
