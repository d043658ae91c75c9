"""The form in which every reader and every registered corpus delivers its documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_matrix


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Corpus:
    """Labelled documents, as texts or as feature vectors."""

    name: str
    ids: list[str]
    Y: csr_matrix
    """0/1, documents by labels."""
    label_ids: list[str]
    """What identifies each column of `Y`, such as `03.60`."""
    label_names: list[str]
    """What a reader calls each label. The identifier, where no name is known."""
    texts: list[str] | None = None
    X: csr_matrix | None = None
    feature_names: list[str] | None = None
    view: str | None = None
    generated: bool = False
    """True if the documents are not real. Say so wherever they show."""
    stemmed: bool = False
    """True if the texts are strings of stems already."""
    dates: np.ndarray | None = None
    """`datetime64[D]`, one per document."""
    split: tuple[np.ndarray, np.ndarray] | None = None
    """The rows of the standard training and test parts, if there are any."""
    folds: Sequence[Callable[[], tuple["Corpus", "Corpus"]]] = ()
    """Folds that come with features of their own. Each call reads a training and a test part."""
    broader: Mapping[str, list[str]] = field(default_factory=dict)
    """The identifiers of each label's broader terms, which need not be labels themselves."""
    term_names: Mapping[str, str] = field(default_factory=dict)
    """The names of the terms in `broader`."""
