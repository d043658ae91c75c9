"""Count the terms of many texts at once. Each distinct stem and pair is looked up only once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, pairwise, repeat

import numpy as np
from scipy.sparse import csr_matrix

_STEMS_AT_ONCE = 200_000


def in_blocks(texts: Sequence[list[str]]) -> Iterator[Sequence[list[str]]]:
    """The texts in one or more blocks, each small enough for `count_openings`."""
    blocks = np.cumsum([len(stems) for stems in texts]) // _STEMS_AT_ONCE
    cuts = [0, *(np.flatnonzero(np.diff(blocks)) + 1).tolist(), len(texts)]
    return (texts[start:stop] for start, stop in pairwise(cuts))


def count_openings(
    texts: Sequence[list[str]],
    columns: Mapping[str, int],
    terms_of: Callable[[str], list[str]],
    openings: Sequence[int] = (),
) -> list[csr_matrix]:
    """How often each text has each term: among all its stems, and in each of its `openings`.

    The terms are the `terms_of` each stem, and the pairs of neighbouring stems.
    """
    numbers: dict[str, int] = defaultdict(count().__next__)
    stems = np.fromiter(map(numbers.__getitem__, chain.from_iterable(texts)), np.int64)
    distinct, lengths = np.array(list(numbers), object), np.fromiter(map(len, texts), np.int64)
    rows = np.repeat(np.arange(len(texts)), lengths)
    places = np.arange(len(stems)) - (np.cumsum(lengths) - lengths)[rows]

    def look_up(terms: Iterable[str]) -> np.ndarray:
        """An unknown term gets the column after the last."""
        return np.fromiter(map(columns.get, terms, repeat(len(columns))), np.int32)

    forms = list(map(terms_of, distinct))
    found, ends = look_up(chain.from_iterable(forms)), np.cumsum([0, *map(len, forms)])
    by_stem = csr_matrix((found, found, ends), (len(forms), len(columns) + 1))
    singles = by_stem[stems].tocoo()

    seconds = np.flatnonzero(places)
    codes, pairs = np.unique(stems[seconds - 1] * len(forms) + stems[seconds], return_inverse=True)
    halves = zip(distinct[codes // len(forms)], distinct[codes % len(forms)], strict=True)
    terms = np.append(singles.col, look_up(map(" ".join, halves))[pairs])
    last_stems = np.append(singles.row, seconds)

    def counts(end: int) -> csr_matrix:
        kept = (terms < len(columns)) & (places[last_stems] < end)
        cells = rows[last_stems[kept]], terms[kept]
        return csr_matrix((np.ones(kept.sum(), np.float32), cells), (len(texts), len(columns)))

    whole = counts(longest := lengths.max(initial=0))
    return [whole, *(counts(end) if end < longest else whole.copy() for end in openings)]
