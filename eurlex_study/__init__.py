"""Pairwise multilabel classification of EU law: every algorithm and measure of the study.

Names are imported on first use, so that the command line starts without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eurlex_data.corpora import load as load
    from eurlex_data.corpora import views_of as views_of
    from eurlex_data.readers.vocabulary import read_vocabulary as read_vocabulary
    from eurlex_study import metrics as metrics
    from eurlex_study.corpus import Corpus as Corpus
    from eurlex_study.errors import InputError as InputError
    from eurlex_study.learners.baselines import LabelFrequency as LabelFrequency
    from eurlex_study.learners.baselines import NaiveBayes as NaiveBayes
    from eurlex_study.learners.binary_relevance import BinaryRelevance as BinaryRelevance
    from eurlex_study.learners.centroid import Blend as Blend
    from eurlex_study.learners.centroid import Centroid as Centroid
    from eurlex_study.learners.dual_mlpp import DualMLPP as DualMLPP
    from eurlex_study.learners.homer import HOMER as HOMER
    from eurlex_study.learners.label_hashing import LabelHashing as LabelHashing
    from eurlex_study.learners.local_patterns import LocalPatterns as LocalPatterns
    from eurlex_study.learners.mlpp import MLPP as MLPP
    from eurlex_study.learners.mmp import MMP as MMP
    from eurlex_study.learners.perceptron import Perceptron as Perceptron
    from eurlex_study.learners.playoff import Playoff as Playoff
    from eurlex_study.storage import load_model as load_model
    from eurlex_study.storage import save_model as save_model
    from eurlex_study.text import TextVectorizer as TextVectorizer
    from eurlex_tagger import Suggestion as Suggestion
    from eurlex_tagger import Tagger as Tagger

__version__ = "0.2.0"

_NAMES_BY_MODULE = {
    "eurlex_data.corpora": "load views_of",
    "eurlex_data.readers.vocabulary": "read_vocabulary",
    "eurlex_study.corpus": "Corpus",
    "eurlex_study.errors": "InputError",
    "eurlex_study.learners.baselines": "LabelFrequency NaiveBayes",
    "eurlex_study.learners.binary_relevance": "BinaryRelevance",
    "eurlex_study.learners.centroid": "Blend Centroid",
    "eurlex_study.learners.dual_mlpp": "DualMLPP",
    "eurlex_study.learners.homer": "HOMER",
    "eurlex_study.learners.label_hashing": "LabelHashing",
    "eurlex_study.learners.local_patterns": "LocalPatterns",
    "eurlex_study.learners.mlpp": "MLPP",
    "eurlex_study.learners.mmp": "MMP",
    "eurlex_study.learners.perceptron": "Perceptron",
    "eurlex_study.learners.playoff": "Playoff",
    "eurlex_study.storage": "load_model save_model",
    "eurlex_study.text": "TextVectorizer",
    "eurlex_tagger": "Suggestion Tagger",
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
_PUBLIC = [*_HOMES, "metrics"]
if not TYPE_CHECKING:  # A type checker cannot compute this list, and goes by the imports above.
    __all__ = _PUBLIC


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module(f"{__name__}.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*_PUBLIC, "__version__"])
