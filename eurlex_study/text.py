"""From text to TF-IDF vectors: the steps, and `TextVectorizer`, which follows the paper."""

import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from importlib import import_module
from importlib.resources import files
from itertools import count
from typing import Any, Literal, Self

import numpy as np
import regex
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from eurlex_study.errors import InputError, check_choice, check_count
from eurlex_study.languages import language_code, language_name

# Runs of letters, cut at 255 as in Lucene. The ranges are the superscripts, fractions and
# numerals that `\w` takes in and `\d` does not.
LETTERS = r"[^\W\d_²³¹¼-¾⁰⁴-⁹₀-₉⅐-ↂ①-⒛]{1,255}"
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Line_Break=Complex_Context}]"
"""Scripts without spaces. Unicode's word rules make each of their letters a word."""
_LETTERS_AND_MARKS = regex.compile(
    rf"(?V1){UNSPACED}\p{{M}}*|[\p{{L}}--{UNSPACED}][[\p{{L}}\p{{M}}]--{UNSPACED}]{{0,254}}"
)
_LOOSE_ACCENT = regex.compile(r"([¨´`ˆ˜ˇ˘˚˝¸])(\p{L})")
# NFKC knows the combining form of each loose accent but these.
_COMBINING = {"`": "\u0300", "ˆ": "\u0302", "ˇ": "\u030c"}
_INSIDE_WORDS = regex.compile(r"[-\xad](?<=\p{L}.)\r?\n(?=\p{Ll})|\p{Default_Ignorable_Code_Point}")
# Capitals drop the accents of Greek, and do not agree with other languages on Turkish i.
_UNLIKE_IN_CAPITALS = dict(zip("άέήίόύώϊϋı", "αεηιουωιυi", strict=True))
# Letters that are typed in two ways, each as the stemmers know it; then Persian and Arabic digits.
_SAME_LETTER = dict(zip("șțёکیىʼ", "şţеكيي'", strict=True)) | {"œ": "oe"}
_SAME_LETTER |= {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)}
# The vowel signs of Hebrew and Arabic, and the stroke that stretches an Arabic word.
_OPTIONAL_SIGNS = re.compile("[\u0591-\u05bd\u05c1\u05c2\u05c7\u0640\u064b-\u0652]")
# Snowball's stemmers for the EU's languages that nltk lacks. Its Serbian one reads Croatian too.
_SNOWBALL = {"cs": "Czech", "el": "Greek", "et": "Estonian", "ga": "Irish", "hr": "Serbian"}
_SNOWBALL |= {"lt": "Lithuanian", "pl": "Polish"}
WORD_RULES = 2
"""The version of `fold` and `stemmer` for a new model, which stores it so as to keep its scores.

Version 1 lacks the letters that are typed in two ways, and the stemmers that nltk lacks.
"""
_LONGEST_STEMMED_WORD = 255
_MAX_REMEMBERED_WORDS, _LONGEST_REMEMBERED_WORD = 1_000_000, 40
# Unicode normalisation sorts a run of combining marks in quadratic time, so it gets short pieces.
_PIECE = re.compile(r"(?s).{1,200}\S{0,300}")
_ANALYSIS = ("ngram_range", "language", "stop_words", "stemmed", "token_pattern")


def _lines_of(name: str) -> list[str]:
    lines = files(__package__).joinpath(name).read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


@cache
def smart_stop_words() -> frozenset[str]:
    """The English stop list of Cornell's SMART system."""
    return frozenset(_lines_of("smart_stop_words.txt"))


def stemming_language(language: str | None) -> str | None:
    """The code that a setting `language` stands for. None and "none" ask for no stemming."""
    return None if language is None or str(language).lower() == "none" else language_code(language)


@cache
def function_words(language: str | None) -> frozenset[str]:
    """A language's articles, prepositions, pronouns and the like, folded. Empty if not known.

    >>> "du" in function_words("fr"), "état" in function_words("fr")
    (True, False)
    """
    start = f"{stemming_language(language)}:"
    lines = [line for line in _lines_of("function_words.txt") if line.startswith(start)]
    return frozenset(fold(" ".join(lines).replace(start, ""), WORD_RULES).split())


def stop_words_of(language: str | None) -> frozenset[str]:
    """The paper's list for English, and only the function words for other languages."""
    return smart_stop_words() if stemming_language(language) == "en" else function_words(language)


def lower_case(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """The text in lower case, and in one of Unicode's normal forms."""
    if not text.isascii():
        text = "".join(unicodedata.normalize(form, piece) for piece in _PIECE.findall(text))
    return text.lower()


def fold(text: str, rules: int = 1) -> str:
    """One spelling for all ways to write a text: in any case and normal form, hyphenated or not.

    >>> fold("İHRACAT ΑΛΙΕΙΑ Straße") == fold("ihra-\\ncat αλιεία STRASSE")
    True
    >>> fold("oțel œuf بانک", WORD_RULES) == fold("oţel oeuf بانك", WORD_RULES)
    True
    """
    if text.isascii() and "\n" not in text:
        return text.lower()
    text = attach_accents(text, also="").replace("\u200b", " ")  # a space of no width
    text = lower_case(_INSIDE_WORDS.sub("", text), "NFKC").casefold().replace("i\u0307", "i")
    text = text.replace("\u0308\u0301", "")  # what folding makes of the accents of ΐ and ΰ
    for letter, plain in (_UNLIKE_IN_CAPITALS | (_SAME_LETTER if rules > 1 else {})).items():
        text = text.replace(letter, plain)
    return _OPTIONAL_SIGNS.sub("", text) if rules > 1 else text


def attach_accents(text: str, also: str = "´`") -> str:
    """Put each accent that stands before its letter, as in a PDF from TeX, on that letter.

    Of the two accents that people also type as apostrophes, only those in `also` are moved.

    >>> attach_accents("K¨uste, ´ecole, na¨ıve")
    'Küste, école, naïve'
    """

    def attach(match: Any) -> str:
        accent, letter = match.groups()
        mark = _COMBINING.get(accent) or unicodedata.normalize("NFKC", accent)[-1]
        whole = unicodedata.normalize("NFC", letter.replace("ı", "i") + mark)
        is_apostrophe = accent in "´`" and (accent not in also or letter.lower() not in "aeıiou")
        return whole if len(whole) == 1 and not is_apostrophe else match[0]

    return _LOOSE_ACCENT.sub(attach, text)


def _stemming_function(language: str | None, rules: int) -> Callable[[str], str]:
    if (code := stemming_language(language)) is None:
        return str
    if rules > 1 and (name := _SNOWBALL.get(code)):
        # The package's own `stemmer` would take PyStemmer's version wherever that is installed.
        kind = getattr(import_module(f"snowballstemmer.{name.lower()}_stemmer"), f"{name}Stemmer")
        return lambda word: kind().stemWord(word) or word  # Threads cannot share a stemmer.
    from nltk.stem import PorterStemmer, SnowballStemmer

    name = "porter" if language == "porter" else language_name(code).lower()
    if name == "english":
        return PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem
    return SnowballStemmer(name).stem if name in SnowballStemmer.languages else str


class Remembered(dict[str, Any]):
    """A function's value for each word. It is worked out only once, unless the word is long."""

    def __init__(self, function: Callable[[str], Any]) -> None:
        self.function = function

    def __missing__(self, word: str) -> Any:
        if len(self) >= _MAX_REMEMBERED_WORDS:
            self.clear()
        value = self.function(word)
        return self.setdefault(word, value) if len(word) <= _LONGEST_REMEMBERED_WORD else value


@lru_cache(maxsize=8)
def stemmer(
    language: str | None, stop_words: frozenset[str], rules: int = 1
) -> Callable[[str], str]:
    """A function that gives a word's stem, or "" for a stop word. It stems each word only once."""
    stem = _stemming_function(language, rules)

    def stem_of(word: str) -> str:
        if len(word) > _LONGEST_STEMMED_WORD:
            return word
        return "" if word in stop_words else stem(word)

    return Remembered(stem_of).__getitem__


def count_terms(
    documents: Iterable[Iterable[Any]], columns: Mapping[Any, int], dtype: type = np.float32
) -> csr_matrix:
    """How often each document has each term of `columns`. A `defaultdict` takes in new terms."""
    column_of = columns.__getitem__ if isinstance(columns, defaultdict) else columns.get
    data, indices, indptr = array("i"), array("i"), [0]
    for terms in documents:
        counts = Counter(terms)
        row: dict[Any, int] = dict(zip(map(column_of, counts), counts.values(), strict=True))
        row.pop(None, None)
        indices.extend(row)
        data.extend(row.values())
        indptr.append(len(indices))
    shape = len(indptr) - 1, len(columns)
    matrix = csr_matrix((np.asarray(data, dtype), np.asarray(indices), indptr), shape=shape)
    matrix.sort_indices()
    return matrix


def weigh(counts: csr_matrix, idf: np.ndarray, sublinear: bool, norm: str | None) -> csr_matrix:
    """Turn term counts into float32 TF-IDF vectors, in place."""
    tf = 1 + np.log(counts.data) if sublinear else counts.data
    counts.data = tf * idf[counts.indices]
    counts.eliminate_zeros()
    if norm:
        scale_rows(counts, 2 if norm == "l2" else 1)
    counts.data = counts.data.astype(np.float32, copy=False)
    return counts


def scale_rows(X: csr_matrix, power: int = 2) -> csr_matrix:
    """Scale the rows of `X`, whose stored values are positive, to length 1, in place."""
    rows = np.repeat(np.arange(X.shape[0], dtype=np.int32), np.diff(X.indptr))
    X.data /= (np.bincount(rows, X.data**power) ** (1 / power))[rows]
    return X


def _checked(texts: Any) -> Iterator[str]:
    if isinstance(texts, str | bytes):
        raise InputError("expected a list of texts, got a single one: write [text]")
    if not isinstance(texts, Iterable) or getattr(texts, "ndim", 1) != 1:
        raise InputError(f"expected a list or one column of texts, got {type(texts).__name__}")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"text {row} is not a string: got {text!r:.40}")
        yield text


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
        A name or a code. English has the paper's rules, with Porter's stemmer as Lucene has it.
        Other languages have Unicode's rules for case and words, and a Snowball stemmer if
        there is one. None does not stem.
    stop_words : "auto", None or collection of str
        "auto" is the SMART list for English, and for other languages their articles,
        prepositions, pronouns and the like. Texts that are already stemmed get no list.
    stemmed : bool
        The texts are already stems, separated by white space: take them as they are.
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

    _rules = WORD_RULES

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
        matrix = count_terms(map(self._analyzer(), _checked(texts)), seen, np.int32)
        terms = sorted(seen)
        matrix = matrix[:, [seen[term] for term in terms]].sorted_indices()
        return TermCounts(matrix, terms, self._analysis())

    def fit(self, X: Iterable[str] | TermCounts, y: Any = None) -> Self:
        """Choose the terms and weigh them, from texts or their counts. `y` is ignored."""
        check_choice("norm", self.norm, (None, "l2", "l1"))
        check_count("min_df", self.min_df)
        if self.max_features is not None:
            check_count("max_features", self.max_features)
        counts = self._unfitted()._counts(X)
        frequency = np.bincount(counts.matrix.indices, minlength=len(counts.terms))
        best = np.argsort(-frequency, kind="stable")[: self.max_features]
        kept = np.sort(best[frequency[best] >= self.min_df])
        if not frequency.any():
            raise InputError("the training texts are empty, or have only stop words")
        if not len(kept):
            raise InputError(f"no term is in {self.min_df} training texts: lower min_df")
        self.vocabulary_ = {counts.terms[term]: column for column, term in enumerate(kept)}
        self.idf_ = np.log(len(counts) / frequency[kept])
        self._fitted_stop_words, self._rules = {}, WORD_RULES
        if stemming_language(self.language) != "en" and not self.stemmed:
            self._fitted_stop_words[self.language] = stop_words_of(self.language)
        return self

    def transform(self, X: Iterable[str] | TermCounts) -> csr_matrix:
        """One float32 row per text. A text without a known term gets a row of zeros."""
        check_is_fitted(self)
        if isinstance(X, TermCounts):
            # This 0/1 matrix moves each counted term to its column in the vocabulary.
            known = [i for i, term in enumerate(X.terms) if term in self.vocabulary_]
            places = known, [self.vocabulary_[X.terms[i]] for i in known]
            moves = csr_matrix((np.ones(len(known)), places), (len(X.terms), len(self.idf_)))
            counts = (self._counts(X).matrix @ moves).sorted_indices()
        else:
            counts = count_terms(map(self._analyzer(), _checked(X)), self.vocabulary_, np.int32)
        return weigh(counts, self.idf_, self.sublinear_tf, self.norm)

    def fit_transform(self, X: Iterable[str] | TermCounts, y: Any = None) -> csr_matrix:
        """`fit`, then `transform`, reading the texts once."""
        counts = self._unfitted()._counts(X)
        return self.fit(counts).transform(counts)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The term of each column."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def _unfitted(self) -> Self:
        """A new vectoriser with these settings. Nothing of an earlier fit bears on the next."""
        return type(self)(**self.get_params())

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
            return frozenset(map(str if self.stemmed else self._spelling(), self.stop_words))
        if self.stop_words != "auto":
            raise InputError(f"stop_words must be 'auto', None or a list; got {self.stop_words!r}")
        # A fitted vectoriser keeps its list, whatever a later release may list.
        fitted = getattr(self, "_fitted_stop_words", {})
        own = fitted.get(self.language, stop_words_of(self.language))
        return frozenset() if self.stemmed else own

    def _spelling(self) -> Callable[[str], str]:
        return partial(fold, rules=self._rules) if self._folds() else lower_case

    def _folds(self) -> bool:
        return self._rules > 0 and not self.stemmed and stemming_language(self.language) != "en"

    def _tokenizer(self) -> Callable[[str], list[str]]:
        if self.stemmed and self.token_pattern is None:
            return str.split
        try:
            pattern = re.compile(self.token_pattern or LETTERS)
        except re.error as error:
            raise InputError(f"token_pattern is not a regular expression: {error}") from None
        if pattern.groups > 1:
            raise InputError("token_pattern may capture one group at most: write (?:...)")
        spell = str if self.stemmed else self._spelling()
        find = (_LETTERS_AND_MARKS if self._folds() and not self.token_pattern else pattern).findall
        return lambda text: find(spell(text))

    def _analyzer(self) -> Callable[[str], list[str]]:
        tokenize, sizes = self._tokenizer(), self._ngram_sizes()
        stem = stemmer(None if self.stemmed else self.language, self._stop_words(), self._rules)

        def analyze(text: str) -> list[str]:
            stems = list(filter(None, map(stem, tokenize(text))))
            terms: list[str] = []
            for n in sizes:
                runs = zip(*(stems[start:] for start in range(n)), strict=False)
                terms += stems if n == 1 else map(" ".join, runs)
            return terms

        return analyze

    def _check_state(self) -> None:
        state = self.__dict__
        # Files without `_rules` have version 1 or, before that, the paper's rules in any language.
        state.setdefault("_rules", int(state.pop("_folds", False)))
        lists = {} if self.language == "english" else {self.language: frozenset[str]()}
        state.setdefault("_fitted_stop_words", lists)
        columns = list(getattr(self, "vocabulary_", {}).values())
        if columns != list(range(len(getattr(self, "idf_", ())))):
            raise InputError("the vocabulary does not match its weights")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags
