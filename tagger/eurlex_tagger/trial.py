"""A fitted tagger's answers for a test corpus, in the form that the study measures."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from eurlex_study.corpus import Corpus
from eurlex_study.errors import InputError
from eurlex_study.study.trial import Trial
from eurlex_study.text import count_terms
from eurlex_tagger.answers import TextScores
from eurlex_tagger.labels import same_labels
from eurlex_tagger.profile import UnreadableTextWarning

_DEEPEST_K = 5

Observer = Callable[[slice, list[TextScores], csr_matrix], None]
"""Is told the rows, the scores and the predicted label sets of each block of answers."""


class Alignment:
    """The labels of a tagger and of a test corpus, as the columns of one matrix.

    The tagger's come first, and those that it does not know rank last. With a `threshold`, a
    label set is what reaches that.
    """

    def __init__(self, tagger: Any, test: Corpus, threshold: float | None = None) -> None:
        if test.texts is None:
            raise InputError(f"{test.title} has no texts, and a tagger reads texts")
        self.tagger, self.texts, self.threshold = tagger, test.texts, threshold
        known = tagger.classes_, tagger.uris_, tagger.concepts_, tagger.name_language_
        same = same_labels(test, *known)
        self.names = dict(zip(tagger.classes_, tagger.names_, strict=True))
        for label, name in zip(same.values(), test.label_names, strict=True):
            self.names.setdefault(label, name)
        self.columns = {label: j for j, label in enumerate(self.names)}
        self.Y = count_terms(({same[k] for k in own} for own in test.label_sets()), self.columns)
        self.unknown = np.arange(len(self.names)) >= len(tagger.classes_)
        self.unknown[tagger.excluded_] = True
        # With very few labels, wrong ones are added, so that no unknown label is among the top k.
        deepest = max(_DEEPEST_K, self.Y.getnnz(axis=1).max())
        filler = max(deepest - (~self.unknown).sum(), 0) if self.Y[:, self.unknown].nnz else 0
        self.width = len(self.names) + filler
        self.own_labels = np.isin(np.arange(self.width), [self.columns[k] for k in same.values()])

    def trial(self, observe: Observer | None = None) -> Trial:
        """What the study measures."""
        Y, train_labels = self._widened(self.Y), self._widened(self.tagger.index_.Y)
        return Trial(partial(self._answers, observe), Y, train_labels, self.own_labels)

    def _answers(self, observe: Observer | None, rows: slice) -> tuple[np.ndarray, csr_matrix]:
        classes = self.tagger.classes_

        def with_set(own: TextScores) -> tuple[TextScores, list[str]]:
            least = self.threshold
            best = own.assured(len(classes), least) if least else own.label_set()
            return own, [classes[j] for j in best]

        with warnings.catch_warnings(action="ignore", category=UnreadableTextWarning):
            answers = self.tagger.judge(self.texts[rows], with_set)
        scored = [own for own, _ in answers]
        scores = np.full((len(scored), self.width), -np.inf, np.float32)
        scores[:, : len(classes)] = [own.log_odds for own in scored]
        scores[:, len(self.names) :] = np.finfo(np.float32).min
        predicted = count_terms((labels for _, labels in answers), self.columns)
        if observe:
            observe(rows, scored, predicted)
        return scores, self._widened(predicted)

    def _widened(self, matrix: csr_matrix) -> csr_matrix:
        shape = matrix.shape[0], self.width
        return csr_matrix((matrix.data, matrix.indices, matrix.indptr), shape)
