"""What is known of the labels before any document is read: their names and broader terms."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, diags

from eurlex_study.tagger.terms import combine, count, stems_of, with_pairs

KINDS = 3
"""A name is looked for by its stems, by its pairs of stems, and by their first four letters."""


def name_keys(stems: list[str]) -> set[str]:
    """What a text and a name can have in common. `ital*` joins Italy and Italian."""
    return {*with_pairs(stems), *(f"{stem[:4]}*" for stem in stems)}


def _kind(key: str) -> int:
    return 1 if " " in key else 2 if key.endswith("*") else 0


class Thesaurus(NamedTuple):
    """The labels' names, and their places in a hierarchy."""

    columns: dict[str, int]
    """The row of `shares` for each key that some name has."""
    shares: csr_matrix
    """Keys by (kinds × labels): how much of a label's name, in one kind, a key stands for."""
    rarity: np.ndarray
    """(2, labels): the log of the number of a name's stems, and their summed rarity in texts."""
    parents: csr_matrix
    """0/1, labels by labels: the second is a broader term of the first."""
    groups: csr_matrix
    """Labels by broader terms, which need not be labels. Large groups weigh less."""
    with_itself: np.ndarray
    """The squared length of each row of `groups`."""

    def keys(self, stems: Iterable[list[str]]) -> csr_matrix:
        """0/1, documents by keys."""
        return count(map(name_keys, stems), self.columns)

    def support(self, belief: np.ndarray, top: np.ndarray) -> list[np.ndarray]:
        """How much `belief`, which is zero outside `top`, lies below, above and beside a label."""
        beside = self.groups @ combine(top, belief[top], self.groups)
        beside -= belief * self.with_itself
        below = combine(top, belief[top], self.parents)
        return [below, self.parents @ belief, np.maximum(beside, 0)]


def fit_thesaurus(
    labels: Sequence[str],
    names: Sequence[str],
    broader: Mapping[str, Sequence[str]],
    stems: Sequence[list[str]],
    language: str | None,
) -> tuple[Thesaurus, csr_matrix]:
    """The thesaurus, and the keys of the documents `stems`, which tell how rare each key is."""
    # A label that is only a number, such as 2003, must not match that number in a text.
    worded = (name if any(map(str.isalpha, name)) else "" for name in names)
    own = [name_keys(stems_of(name, language)) for name in worded]
    columns = {key: i for i, key in enumerate(sorted(set().union(*own)))}
    keys = count(map(name_keys, stems), columns)
    idf = 1 + np.log((1 + len(stems)) / (1 + keys.getnnz(axis=0)))
    by_kind = count(
        ([key for key in name if _kind(key) == kind] for kind in range(KINDS) for name in own),
        columns,
    )
    by_kind.data *= idf[by_kind.indices].astype(np.float32)
    totals = np.asarray(by_kind.sum(axis=1)).ravel()
    shares = (diags(1 / np.maximum(totals, 1)) @ by_kind).T.tocsr().astype(np.float32)
    rarity = np.log1p([by_kind.getnnz(axis=1)[: len(own)], totals[: len(own)]]).astype(np.float32)

    above = [set(broader.get(label, ())) for label in labels]
    parents = count(above, {label: i for i, label in enumerate(labels)})
    groups = count(above, {term: i for i, term in enumerate(sorted(set().union(*above)))})
    groups.data *= (groups.getnnz(axis=0)[groups.indices] ** -0.25).astype(np.float32)
    with_itself = groups.power(2).sum(axis=1).A1
    return Thesaurus(columns, shares, rarity, parents, groups, with_itself), keys
