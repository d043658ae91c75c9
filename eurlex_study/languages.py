"""Languages: their names and codes, from Unicode's CLDR, and which one a text is in."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from babel import Locale
from babel.core import get_global

from eurlex_study.errors import InputError

LIKELY = 0.5
"""A guess at a text's language counts if its probability is above this."""
_SAME = {"no": "nb"}
"""Norwegian is filed under its written form Bokmål, as most vocabularies have it."""
_SAMPLE_TEXTS, _FEWEST_GUESSES = 300, 10


def language_code(language: str, strict: bool = True) -> str:
    """A language's shortest ISO 639 code, from its English name or from any of its codes.

    An unknown language is an `InputError`. If not `strict`, it is given back in lower case.

    >>> [language_code(language) for language in ("French", "fr", "fra", "fr-CA", "norwegian")]
    ['fr', 'fr', 'fr', 'fr', 'nb']
    """
    key = str(language).lower().replace("_", "-")
    code = language_codes().get(key) or language_codes().get(key.partition("-")[0])
    if code is None and strict:
        raise InputError(f"language must be a name or a code, as french or fr; got {language!r}")
    return code or key


def language_name(code: str) -> str:
    """A language's English name."""
    names = Locale("en").languages
    return names.get("no" if code == "nb" else code, f"the language {code!r}")


@cache
def language_codes() -> dict[str, str]:
    """The code for each English name and each other code of a language, all in lower case."""
    names = {code: name for code, name in Locale("en").languages.items() if "_" not in code}
    codes = {name.lower(): code for code, name in names.items()} | {code: code for code in names}
    for alias, code in get_global("language_aliases").items():
        codes[alias] = code.partition("_")[0]
    return {key: _SAME.get(code, code) for key, code in codes.items()} | {"porter": "en"}


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def rank_languages(text: str) -> list[tuple[str, float]]:
    """The code of each language, and the probability that a text is in it. The best comes first."""
    return [(_SAME.get(code, code), chance) for code, chance in _identifier().rank(text)]


def passages(text: str, count: int = 3, length: int = 300) -> list[str]:
    """At most `count` passages of a text, spread from its start to its end."""
    if 0 < len(text) <= length:
        return [text]
    count = min(count, -(-len(text) // length))
    starts = np.linspace(0, max(len(text) - length, 0), count).astype(int)
    return [text[start : start + length] for start in starts]


def guess_language(text: str, among: Collection[str] = ()) -> tuple[str, float]:
    """The likeliest language of a text of any length, and its probability. "zxx" is no language."""
    sample = " ".join(passages(text))
    if among:
        return next(guess for guess in rank_languages(sample) if guess[0] in among)
    code, chance = _identifier().classify(sample)
    return _SAME.get(code, code), chance


def sample_of(texts: Sequence[str], count: int) -> list[str]:
    """At most `count` of the texts, drawn at random but always the same."""
    return [texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:count]]


def likely_languages(texts: Iterable[str]) -> Counter[str]:
    """How many of the texts are likely to be in each language."""
    guesses = map(guess_language, texts)
    return Counter(code for code, chance in guesses if chance > LIKELY and code != "zxx")


def detect_language(texts: Sequence[str]) -> str:
    """The code of the language that most texts are in, or "en" if they are too short to tell."""
    sample = sample_of(texts, _SAMPLE_TEXTS)
    if (votes := likely_languages(sample)).total() < _FEWEST_GUESSES:
        votes = likely_languages([" ".join(dict.fromkeys(sample))])
    return votes.most_common(1)[0][0] if votes else "en"
