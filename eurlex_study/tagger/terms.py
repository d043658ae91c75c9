"""From text to terms: the whole vocabulary, numbers included, and pairs of neighbouring words."""

import re
import sys
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, vstack

from eurlex_study.kernels import shortlist as kernels
from eurlex_study.text import TextVectorizer

MAX_TERMS = 300_000
SAMPLE_WORDS = 4_000_000
"""Word pairs are chosen on a sample of about this size, which bounds the memory."""
PAIR_WEIGHT = 0.5

# A reference such as 2003/87 is one word: it says which act is amended, and so what about.
_WORD = re.compile(r"\d+(?:/\d+)+|[^\W_]{2,}")


@lru_cache(maxsize=8)
def _stemmer(language: str | None) -> Callable[[str], str]:
    """A word's stem. A stop word's is empty."""
    analyze = TextVectorizer(language=language, token_pattern=r"\S+").analyze
    analyze("")  # refuses an unknown language
    return lru_cache(maxsize=2**18)(lambda word: sys.intern("".join(analyze(word))))


def words_of(text: str, language: str | None) -> list[str]:
    """The words of a text that are no stop words, in lower case."""
    return list(filter(_stemmer(language), _tokens(text)))


def stems_of(text: str, language: str | None) -> list[str]:
    """The stem of each of `words_of`."""
    return list(filter(None, map(_stemmer(language), _tokens(text))))


def _tokens(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower())


def with_pairs(words: list[str]) -> list[str]:
    """The words, then each pair of neighbours."""
    return words + [f"{a} {b}" for a, b in pairwise(words)]


def count(documents: Iterable[Iterable[str]], columns: dict[str, int]) -> csr_matrix:
    """How often each document has each term of `columns`."""
    indices, indptr = array("i"), [0]
    for terms in documents:
        indices.extend([column for column in map(columns.get, terms) if column is not None])
        indptr.append(len(indices))
    shape = (len(indptr) - 1, len(columns))
    counts = csr_matrix((np.ones(len(indices), np.float32), np.array(indices), indptr), shape=shape)
    counts.sum_duplicates()
    return counts


def rows_of(matrix: csr_matrix) -> kernels.Rows:
    """A matrix as the kernels take it."""
    return matrix.indptr, matrix.indices, matrix.data


def combine(rows: np.ndarray, weights: np.ndarray, matrix: csr_matrix) -> np.ndarray:
    """`weights @ matrix[rows]`, without SciPy's overhead."""
    return kernels.combine(rows.astype(np.int64), weights, rows_of(matrix), matrix.shape[1])


def unit_rows(X: csr_matrix) -> csr_matrix:
    """Scale the rows of `X` to unit length, in place. It has no stored zeros."""
    sizes = np.diff(X.indptr)
    squares = np.add.reduceat(X.data**2, X.indptr[:-1][sizes > 0])
    X.data /= np.repeat(np.sqrt(squares), sizes[sizes > 0])
    return X


class Vocabulary(NamedTuple):
    """The column of each term, and its weight: the inverse document frequency."""

    columns: dict[str, int]
    weights: np.ndarray

    def transform(self, stems: Sequence[list[str]]) -> csr_matrix:
        """Sublinear TF-IDF vectors of unit length."""
        blocks = []
        for start in range(0, max(len(stems), 1), 2048):
            X = count(map(with_pairs, stems[start : start + 2048]), self.columns)
            X.data = (1 + np.log(X.data)) * self.weights[X.indices]
            blocks.append(unit_rows(X))
        return blocks[0] if len(blocks) == 1 else vstack(blocks, format="csr")


def fit_vocabulary(stems: Sequence[list[str]], rng: np.random.Generator) -> Vocabulary:
    """Every word, and the word pairs that two documents share, up to `MAX_TERMS` in all."""
    words: Counter[str] = Counter()
    for document in stems:
        words.update(set(document))
    order = rng.permutation(len(stems))
    sample = order[: 1 + np.searchsorted(np.cumsum([len(stems[i]) for i in order]), SAMPLE_WORDS)]
    pairs: Counter[str] = Counter()
    for i in sample:
        pairs.update(set(with_pairs(stems[i])[len(stems[i]) :]))
    scale = len(stems) / len(sample)
    frequency = {**words, **{pair: n * scale for pair, n in pairs.items() if n > 1}}
    terms = sorted(frequency, key=lambda term: (-frequency[term], term))[:MAX_TERMS]
    idf = 1 + np.log((1 + len(stems)) / (1 + np.array([frequency[term] for term in terms])))
    weights = idf * np.array([PAIR_WEIGHT if " " in term else 1 for term in terms])
    return Vocabulary({term: i for i, term in enumerate(terms)}, weights.astype(np.float32))
