"""`Tagger`: the study's best recipe, from raw text to ranked labels with probabilities."""

from eurlex_study.tagger.estimator import Suggestion, Tagger
from eurlex_study.tagger.evidence import PARTS
from eurlex_study.tagger.explain import Explanation, Precedent

__all__ = ["PARTS", "Explanation", "Precedent", "Suggestion", "Tagger"]
