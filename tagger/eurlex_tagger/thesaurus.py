"""What is known of the labels before any document is read: their names and broader terms."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, diags, vstack

from eurlex_study.text import count_terms
from eurlex_tagger.counting import count_openings, in_blocks
from eurlex_tagger.kernels import even_rows, product, rows_of
from eurlex_tagger.terms import Analyzer, pairs_of

KINDS = ("stems", "pairs", "starts")
"""A name is looked for by its stems, by its pairs of stems, and by their first four letters."""


def _keys_of(stem: str) -> list[str]:
    """What a text and a name can have in common, beside pairs. `ital*` joins Italy and Italian."""
    return [stem, f"{stem[:4]}*"]


def _keys_in(
    stems: Sequence[list[str]], columns: Mapping[str, int], openings: Sequence[int] = ()
) -> list[csr_matrix]:
    """0/1: the keys that each text has, and that each of its `openings` has."""
    found = count_openings(stems, columns, _keys_of, openings)
    for keys in found:
        keys.data[:] = 1
    return found


def _kind(key: str) -> str:
    if " " in key:
        return "pairs"
    return "starts" if key.endswith("*") else "stems"


def _is_name(name: str) -> bool:
    """A label that is only a number, such as 2003, or a URI must not match its words in a text."""
    return any(map(str.isalpha, name)) and "://" not in name


class Mentions(NamedTuple):
    """An entry for each label whose name a text has word for word."""

    shape: tuple[int, int]
    """The numbers of texts and of labels."""
    rows: np.ndarray
    labels: np.ndarray
    times: np.ndarray
    times_alone: np.ndarray
    """How often it is not inside a longer name."""
    first: np.ndarray
    """The position of its first mention."""
    weight: np.ndarray
    """The log of its mentions, of which later ones count less."""

    def dense(self, values: np.ndarray) -> np.ndarray:
        """Texts by labels, with a value for each entry."""
        array = np.zeros(self.shape, np.float32)
        array[self.rows, self.labels] = values
        return array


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
    phrases: Mapping[str, list[int]] = {}
    """The labels of each stemmed name or alternative name. The start of a name has no labels."""

    def name_shares(self, stems: Sequence[list[str]], openings: Sequence[int]) -> list[np.ndarray]:
        """Kinds by texts by labels: how much of a name is in a text, and in each opening."""
        shape = len(stems), len(KINDS), -1
        return [
            product(rows_of(keys), self.shares).reshape(shape).transpose(1, 0, 2)
            for keys in _keys_in(stems, self.columns, openings)
        ]

    def mentions(self, stems: list[str]) -> list[tuple[int, int, bool]]:
        """The label and the position of each name in a text, and whether it stands by itself."""
        phrases, mentions, covered = self.phrases, [], 0
        for start in compress(range(len(stems)), map(phrases.__contains__, stems)):
            found, phrase, end = [], stems[start], start + 1
            while (labels := phrases.get(phrase)) is not None:
                if labels:
                    found.append((labels, end))
                phrase = f"{phrase} {stems[end]}" if end < len(stems) else ""
                end += 1
            for labels, end in found:
                for label in labels:
                    mentions.append((label, start, covered < end == found[-1][1]))
            if found:
                covered = max(covered, found[-1][1])
        return mentions

    def count_mentions(self, stems: Sequence[list[str]]) -> Mentions:
        """The `mentions` of several texts, summed up by text and label."""
        found = [(row, *one) for row, own in enumerate(stems) for one in self.mentions(own)]
        rows, labels, positions, alone = np.array(found, np.intp).reshape(-1, 4).T
        shape = len(stems), self.parents.shape[0]
        _, firsts, which = np.unique(
            rows * shape[1] + labels, return_index=True, return_inverse=True
        )
        weight = np.log1p(np.bincount(which, (1 + positions / 30) ** -0.5))
        times = np.bincount(which), np.bincount(which, alone)
        return Mentions(shape, rows[firsts], labels[firsts], *times, positions[firsts], weight)

    def support(self, top: np.ndarray, belief: np.ndarray) -> dict[str, np.ndarray]:
        """How much of a text's `belief` in its `top` labels is below, above and beside a label."""
        rows = even_rows(top, belief)
        beside = product(rows_of(csr_matrix(product(rows, self.groups))), self.groups.T.tocsr())
        beside[np.arange(len(top))[:, None], top] -= belief * self.with_itself[top]
        below, above = product(rows, self.parents), product(rows, self.parents.T.tocsr())
        return {"below": below, "above": above, "beside": beside}


def fit_thesaurus(
    names: Mapping[str, Sequence[str]],
    broader: Mapping[str, Iterable[str]],
    stems: Sequence[list[str]],
    analyzer: Analyzer,
) -> tuple[Thesaurus, csr_matrix]:
    """The thesaurus, and which keys each of the documents `stems` has.

    `names` has each label's name, followed by its alternative names.
    """
    phrases: dict[str, list[int]] = {}
    own_keys = []
    for label, spellings in enumerate(names.values()):
        stemmed = [analyzer.stems(name) if _is_name(name) else [] for name in spellings]
        own_keys.append({*pairs_of(stemmed[0])}.union(*map(_keys_of, stemmed[0])))
        for name in filter(None, dict.fromkeys(map(tuple, stemmed))):
            for start in accumulate(name, "{} {}".format):
                phrases.setdefault(start, [])
            phrases[" ".join(name)].append(label)

    columns = {key: i for i, key in enumerate(sorted(set().union(*own_keys)))}
    keys = vstack([_keys_in(block, columns)[0] for block in in_blocks(stems)], format="csr")
    idf = 1 + np.log((1 + len(stems)) / (1 + keys.getnnz(axis=0)))
    by_kind = count_terms(
        ([key for key in own if _kind(key) == kind] for kind in KINDS for own in own_keys),
        columns,
    )
    by_kind.data *= idf[by_kind.indices].astype(np.float32)
    totals = np.asarray(by_kind.sum(axis=1)).ravel()
    shares = (diags(1 / np.maximum(totals, 1)) @ by_kind).T.tocsr().astype(np.float32)
    rarity = np.log1p([by_kind.getnnz(axis=1), totals])[:, : len(names)].astype(np.float32)

    above = [set(broader.get(label, ())) for label in names]
    parents = count_terms(above, {label: i for i, label in enumerate(names)})
    groups = count_terms(above, {term: i for i, term in enumerate(sorted(set().union(*above)))})
    groups.data *= (groups.getnnz(axis=0)[groups.indices] ** -0.25).astype(np.float32)
    with_itself = groups.power(2).sum(axis=1).A1
    return Thesaurus(columns, shares, rarity, parents, groups, with_itself, phrases), keys
