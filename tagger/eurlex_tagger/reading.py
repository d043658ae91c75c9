"""How the tagger reads a text: whole or as a title and a body, and as it is or translated."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from eurlex_tagger.multilingual import bridge
from eurlex_tagger.multilingual.embedding import opening
from eurlex_tagger.multilingual.encoder import Encoder, open_encoder, spelled, without_numbers
from eurlex_tagger.terms import is_word

TITLE_LENGTHS, BODY_LENGTHS, SHORTEST_BODY = 4, 32, 500
"""A title and a body are cut at so many usual training texts, and a body at no fewer stems."""


class View(NamedTuple):
    """All of a text, its title, or its body."""

    drafts: list[list[str]]
    """Its stems, or those of each draft of its translation."""
    openings: tuple[int, ...]
    weight: float


class Reading(NamedTuple):
    """A text, as the tagger has read it."""

    views: list[View]
    foreign: str | None
    """The code of its language, if it was translated, or too few training texts had that."""
    meaning: Any = None
    own_words: dict[str, str] | None = None
    """If it was translated, its own word behind each word of the translation."""


def read(tagger: Any, text: str) -> Reading:
    """With an encoder, a text that is not in the main language is translated."""
    profile, analyzer = tagger.profile_, tagger.analyzer_
    stems = analyzer.stems(text)
    if tagger.embeddings_ is None and len(stems) <= profile.longest:
        new = filter(is_word, set(stems).difference(tagger.terms_.columns))
        if all(map(tagger.knows, new)):  # As in most titles: no word is to be mended, or foreign.
            return Reading([View([stems], tagger.terms_.openings, 1)], None)
    # Pieces of words find the parts of a compound by themselves.
    mended = text if tagger.terms_.has_pieces else analyzer.split_unknown(text, tagger.knows)
    views = _views(tagger, [mended])
    if tagger.embeddings_ is None:
        return Reading(views, profile.foreign_language(text, analyzer, tagger.knows))

    encoder = open_encoder(tagger.embeddings_.encoder, tagger.embeddings_.digest)
    reading, drafts = Reading(views, None), [text]
    if code := profile.other_language(text, analyzer, tagger.knows):
        text = spelled(text[: bridge.CHARACTERS])
        drafts, own_words = _translate(tagger, encoder, text, code)
        reading = Reading(_views(tagger, drafts), code, own_words=own_words)
    if code in profile.languages:  # Training texts share its language, so it counts as it is too.
        share = (profile.counts.get(code, 1) / len(tagger.ids_)) ** 0.5
        both = _weighted(reading.views, 1 - share) + _weighted(views, share)
        reading = reading._replace(views=both)
    if len(analyzer.words(text)) > profile.longest:
        _, (title, body) = profile.titles_and_bodies([drafts[0], text], analyzer, bool(code))
        text = title or body
    (encoded,) = encoder.encode([opening(text)])
    return reading._replace(meaning=tagger.index_.meanings.whitening(encoded.meaning))


def _translate(
    tagger: Any, encoder: Encoder, text: str, code: str
) -> tuple[list[str], dict[str, str]]:
    meanings = tagger.index_.meanings
    (encoded,) = encoder.encode([without_numbers(text)], whole=True)
    nearby = meanings.nearby_terms(meanings.whitening(encoded.meaning), tagger.index_.X)
    return tagger.bridge_.translate(text, encoded, code, nearby, tagger.names_in(code))


def _weighted(views: list[View], factor: float) -> list[View]:
    return [view._replace(weight=view.weight * factor) for view in views]


def _views(tagger: Any, drafts: list[str]) -> list[View]:
    """A text that is far longer than the training texts is read as a title and a body."""
    terms, profile, analyzer = tagger.terms_, tagger.profile_, tagger.analyzer_
    is_translated = len(drafts) > 1

    def stems_of(texts: Sequence[str], most: int | None = None) -> list[list[str]]:
        stems = [analyzer.stems(text)[:most] for text in texts]
        return [bridge.in_order(own, terms) for own in stems] if is_translated else stems

    stems = stems_of(drafts)
    if len(stems[0]) <= profile.longest or not terms.openings:
        return [View(stems, terms.openings, 1)]
    titles, bodies = zip(*profile.titles_and_bodies(drafts, analyzer, is_translated), strict=True)
    title = stems_of(titles, TITLE_LENGTHS * profile.usual_length)
    body = stems_of(bodies, max(BODY_LENGTHS * profile.usual_length, SHORTEST_BODY))
    if any(map(tagger.knows, title[0])):
        share = 1 / 3 if is_translated else 1 / 2  # Wrong words cancel out in a longer text.
        return [View(title, terms.openings, share), View(body, (), 1 - share)]
    # The opening stands in for a title.
    return [View(body, profile.openings(), 1 / 2), View(body, (), 1 / 2)]
