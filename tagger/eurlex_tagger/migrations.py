"""A stored tagger of an earlier recipe, put into today's form as it is loaded. Its scores stay."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from eurlex_study.languages import language_code
from eurlex_study.text import lower_case, stemming_language, stop_words_of
from eurlex_tagger.profile import TrainingProfile
from eurlex_tagger.svms import LabelSVMs
from eurlex_tagger.terms import Analyzer

_WORD = re.compile(r"\d+(?:/\d+)+|[^\W_]{2,}")

# The inputs of the networks of recipes 1 to 3 in their order, after the parts that they need.
_COLUMNS = """
    : rule frequency unseen terms
    svm: svm svm_low svm_best
    svm tree: svm_own svm_group
    neighbours: centroid nearest_member mean_similarity votes soft_votes nearest all_votes
    associations: best_association associations
    names: name_stems name_pairs name_starts whole_name odds_if_named odds_of_name
    names: name_length name_rarity
    names opening: title_stems title_pairs title_starts early_stems early_pairs early_starts
    mentions: mentions mentions_alone mention_weight first_mention mention_share mention_density
    mentions: mention_rarity odds_if_mentioned odds_if_early odds_if_often
    mentions broader: mentioned_below mentioned_above mentioned_beside
    dates: recent_votes recent very_recent
    : rule_first rule_sixth rule_total rank
    cooccurrence: given_top top_given
    broader: top_below top_above top_beside
    pairs: wins mean_margin worst_margin"""


class EarlierAnalyzer(Analyzer):
    """The words of recipes 1 and 2: runs of two or more letters or digits, never split."""

    def spelled(self, text: str) -> str:
        return lower_case(text[: self.max_characters], "NFKC")

    def cut(self, spelled: str) -> list[str]:
        return _WORD.findall(spelled)

    def split_unknown(self, text: str, is_known: Callable[[str], bool]) -> str:
        return text


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a `Tagger`, from those in a file."""
    if "vocabulary_" in state:
        state = _from_recipe_1(state)
    if "memory_" in state:
        state = _from_recipe_2(state)
    return _from_recipe_3(state) if "index_" in state and not state["fusion_"].columns else state


def _from_recipe_1(state: dict[str, Any]) -> dict[str, Any]:
    """It reads whole texts, has a stop list only for English, and lowers no foreign scores."""
    language, terms = state.pop("language_"), state.pop("vocabulary_")
    code = stemming_language(language)
    stop_words = stop_words_of(language) if language == "english" else frozenset()
    return state | {
        "terms_": terms,
        "analyzer_": Analyzer(language, stop_words, None),
        "familiar_": TrainingProfile((code,) if code else (), foreign_factor=1),
        "name_language_": code or "",
        "uris_": {},
        "concepts_": {},
        "excluded_": [],
    }


def _from_recipe_2(state: dict[str, Any]) -> dict[str, Any]:
    """It examines every label and document, and tells a text's language by its start."""
    index, profile = state.pop("memory_"), state.pop("familiar_")
    n_documents, n_labels = index.Y.shape
    svms = LabelSVMs(index.svm, np.full(n_labels, -1, np.float32))
    languages = tuple(language_code(code, strict=False) for code in profile.languages)
    return state | {
        "index_": index._replace(svm=svms, most_examined=n_labels, most_postings=n_documents),
        "profile_": profile._replace(languages=languages, passages=(1, 1500)),
        "analyzer_": EarlierAnalyzer(*state["analyzer_"]),
        "has_vocabulary_": any(concept.alternatives for concept in state["concepts_"].values()),
        "deprecated_": {},
        "unmatched_": [],
        # These two were the defaults. Nobody chose them, so a new fit does not take them over.
        "language": "auto" if state["language"] == "english" else state["language"],
        "excerpt": 0 if state["excerpt"] == 200 else state["excerpt"],
    }


def _from_recipe_3(state: dict[str, Any]) -> dict[str, Any]:
    """Its network's inputs have no names, and it keeps no record of its held-out documents."""
    index = state["index_"]
    parts = {*index.parts, *([] if index.svm.groups is None else ["tree"])}
    lines = (map(str.split, line.split(":")) for line in _COLUMNS.strip().splitlines())
    columns = tuple(name for needed, names in lines if parts >= set(needed) for name in names)
    return state | {
        "fusion_": state["fusion_"]._replace(columns=columns),
        **dict.fromkeys(["record_", "embeddings_", "bridge_", "bridge_fusion_"]),
        "sources_": [],
        "flags_": {},
    }
