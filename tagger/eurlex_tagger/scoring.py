"""From texts to the log-odds of all labels, a block of texts at a time."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from eurlex_study.learners.parallel import batches
from eurlex_tagger.answers import TextScores
from eurlex_tagger.evidence import Query, queries_of
from eurlex_tagger.multilingual.bridge import mean_vectors
from eurlex_tagger.profile import UnreadableTextWarning
from eurlex_tagger.reading import Reading, View, read


class ViewScores(NamedTuple):
    weight: float
    log_odds: np.ndarray
    query: Query
    examined: np.ndarray


def score_block(tagger: Any, texts: list[str]) -> list[TextScores]:
    """The scores of each text. Views of one kind are scored together."""
    readings = [read(tagger, text) for text in texts]
    kinds = defaultdict(list)
    for number, reading in enumerate(readings):
        for place, view in enumerate(reading.views):
            kinds[len(view.drafts), view.openings].append((number, place, view))
    found: list[dict[int, ViewScores]] = [{} for _ in texts]
    for members in kinds.values():
        numbers, places, views = zip(*members, strict=True)
        for at, scores in _score_views(tagger, views, [readings[n].meaning for n in numbers]):
            found[numbers[at]][places[at]] = scores
    return [
        _join(tagger, text, reading, [own[place] for place in sorted(own)])
        for text, reading, own in zip(texts, readings, found, strict=True)
    ]


def _score_views(
    tagger: Any, views: tuple[View, ...], meanings: list[Any]
) -> Iterator[tuple[int, ViewScores]]:
    """The place and the scores of each view that has a known word."""
    terms = tagger.terms_._replace(openings=views[0].openings)
    stems = [view.drafts[0] for view in views]
    if len(views[0].drafts) > 1:
        X, fusion = mean_vectors([view.drafts for view in views], terms), tagger.bridge_fusion_
    else:
        X, fusion = terms.shorten(terms.transform(stems), stems), tagger.fusion_
    queries = queries_of(stems, X, len(tagger.classes_), tagger.seed_, meanings)
    readable = [
        at for at, own in enumerate(queries) if len(own.terms) or any(map(tagger.knows, own.stems))
    ]
    for block in batches(len(readable), tagger.index_.block_size(4)):
        evidence = tagger.index_.examine([queries[at] for at in readable[block]])
        results = zip(readable[block], fusion.log_odds(evidence), evidence.labels, strict=True)
        for at, log_odds, examined in results:
            yield at, ViewScores(views[at].weight, log_odds, queries[at], examined)


def _join(tagger: Any, text: str, reading: Reading, views: list[ViewScores]) -> TextScores:
    """The weighted mean over a text's views. Without one, the labels' frequencies."""
    warning = query = examined = None
    if views:
        _, log_odds, query, examined = views[0]
        if len(views) > 1:
            weights = np.array([view.weight for view in views], np.float32)
            log_odds = np.average([view.log_odds for view in views], axis=0, weights=weights)
    else:
        log_odds = logit((tagger.index_.members.getnnz(axis=1) + 0.5) / (len(tagger.ids_) + 1))
        warning = "the tagger knows no word of this text"
    if reading.foreign and reading.own_words is None:
        log_odds = tagger.profile_.lowered(log_odds, reading.foreign)
        warning = tagger.profile_.warning(reading.foreign)
        warnings.warn(warning, UnreadableTextWarning, stacklevel=1)
    log_odds[tagger.excluded_] = -np.inf
    return TextScores(text, log_odds, warning, query, examined, reading.foreign, reading.own_words)
