"""Counting the terms of many texts at once gives what counting each text would."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from eurlex_tagger import counting

STEMS = ["cod", "oil", "gas", "quota", "sea"]
COLUMNS = {
    term: at for at, term in enumerate(["cod", "oil", "sea", "co*", "qu*", "cod oil", "gas gas"])
}


def terms_of(stem):
    return [stem, f"{stem[:2]}*"]


def one_by_one(stems):
    found = Counter([term for stem in stems for term in terms_of(stem)])
    found.update(map(" ".join, pairwise(stems)))
    return [found[term] for term in COLUMNS]


@pytest.mark.parametrize("lengths", [[], [0], [1], [0, 7, 1, 0, 30, 3, 4]])
def test_whole_texts_and_their_openings(lengths):
    rng = np.random.default_rng(0)
    texts = [rng.choice(STEMS, length).tolist() for length in lengths]
    counted = counting.count_openings(texts, COLUMNS, terms_of, (3, 50))
    for end, counts in zip((None, 3, 50), counted, strict=True):
        assert counts.toarray().tolist() == [one_by_one(stems[:end]) for stems in texts]


def test_blocks_hold_each_text_once(monkeypatch):
    monkeypatch.setattr(counting, "_STEMS_AT_ONCE", 4)
    texts = [STEMS[:length] for length in (5, 0, 1, 3, 5, 2)]
    blocks = list(counting.in_blocks(texts))
    assert len(blocks) > 2 and [stems for block in blocks for stems in block] == texts
