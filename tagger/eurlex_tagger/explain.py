"""Why a label is suggested: the words that speak for it, and its precedents."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eurlex_study.kernels import matches
from eurlex_tagger.answers import Suggestion, TextScores
from eurlex_tagger.evidence import PAIR_C, PAIR_EPOCHS, SHORTLIST
from eurlex_tagger.terms import Analyzer, pairs_of, pieces_of

WORDS, PRECEDENTS = 5, 3


class Precedent(NamedTuple):
    """A training document that has the suggested label, and not its rival."""

    id: str
    weight: float
    """Its dual weight in the pair's SVM, times its similarity to the new document."""
    excerpt: str
    """Its start. It is empty unless the tagger was asked to keep excerpts."""


@dataclass(frozen=True)
class Explanation(Suggestion):
    """A suggestion with its `words`, its `rival` and `rival_name`, and its `precedents`."""

    words: list[str]
    """The text's words that add most to the label's SVM, and those that are in its name."""
    rival: str | None
    """The best label below this one that is not predicted. None if there is none."""
    rival_name: str | None
    precedents: list[Precedent]


def grounds(
    tagger: Any, scored: TextScores, labels: list[int], name: Callable[[int], str]
) -> Iterator[tuple[Any, ...]]:
    """For each of a text's best `labels`, the fields that `Explanation` adds to a suggestion.

    The precedents are the largest terms in the dual form of the margin between the label and its
    rival. A label without a rival plays against the documents that lack it.
    """
    index, query = tagger.index_, scored.query
    assert query is not None
    spelling = _spellings(scored.text, tagger.analyzer_)
    for word, own in (scored.own_words or {}).items():
        spelling |= dict.fromkeys(tagger.analyzer_.stems(word), own)
    word_of = {tagger.terms_.columns.get(term): word for term, word in spelling.items()}
    weights = (index.svm.weights if "svm" in index.parts else index.associations)[query.terms]

    predicted = len(scored.label_set())
    ranking = scored.best(max(len(labels), predicted) + 1).tolist()
    places = (max(place + 1, predicted) for place in range(len(labels)))
    rivals = [ranking[place] if place < len(ranking) else None for place in places]
    shortlist = scored.examined[:SHORTLIST]
    playing = np.union1d(shortlist, labels + [rival for rival in rivals if rival is not None])
    pool, similarity, gram, has = index.pair_documents(query, playing)

    for label, rival in zip(labels, rivals, strict=True):
        terms = query.terms[_strongest(weights[:, label].toarray().ravel() * query.values, WORDS)]
        named = map(spelling.get, tagger.analyzer_.stems(tagger.names_[label]))
        words = list(dict.fromkeys(filter(None, [*map(word_of.get, terms), *named])))
        own = has[np.searchsorted(playing, label)]
        signs = own - (1 - own if rival is None else has[np.searchsorted(playing, rival)])
        margin = matches.train_pair(gram, signs, PAIR_C, PAIR_EPOCHS) * similarity
        precedents = [
            Precedent(tagger.ids_[pool[i]], float(margin[i]), tagger.excerpts_[pool[i]])
            for i in _strongest(margin, PRECEDENTS)
        ]
        against = (None, None) if rival is None else (tagger.classes_[rival], name(rival))
        yield words, *against, precedents


def _strongest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the largest positive values."""
    best = np.argsort(-values, kind="stable")[:count]
    return best[values[best] > 0]


def _spellings(text: str, analyzer: Analyzer) -> dict[str, str]:
    """The first words of a text from which each of its terms comes."""
    words = list(filter(analyzer.stem, analyzer.words(text)))[::-1]
    stems = list(map(analyzer.stem, words))
    spelling = dict(zip(stems, words, strict=True))
    pieces = {piece: word for stem, word in spelling.items() for piece in pieces_of([stem])}
    pairs = zip(pairs_of(stems[::-1])[::-1], pairs_of(words[::-1])[::-1], strict=True)
    return spelling | pieces | dict(pairs)
