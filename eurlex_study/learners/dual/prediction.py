"""Score and vote on new documents with dual weights."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

from eurlex_study.kernels import products, voting
from eurlex_study.kernels.rules import Ballot
from eurlex_study.learners.dual.similarity import Space
from eurlex_study.learners.dual.weights import DualWeights
from eurlex_study.learners.memory import aligned_zeros
from eurlex_study.learners.pairs import row_starts
from eurlex_study.learners.parallel import n_threads, run
from eurlex_study.learners.validation import as_rows, squared_norms

ALONE_UP_TO = 2
"""So few documents are quicker one by one than in a block."""


class Queries:
    """New documents, and their kernel values with the training documents."""

    def __init__(self, space: Space, postings: csr_matrix, X: csr_matrix) -> None:
        self.space, self.postings = space, as_rows(postings)
        self.rows, self.norms = as_rows(X), squared_norms(X)
        space.kernel.check_range(self.norms)

    def alone(self, row: int) -> np.ndarray:
        """One document's values, as a column."""
        values = np.zeros((len(self.space.everyone), 1), np.float32)
        products.through_index(self.postings, self.rows, row, values.ravel())
        if not self.space.plain:
            self.space.kernel.apply(values, self.space.norms, self.norms[row : row + 1])
        return values

    def scores(self, weights: DualWeights, n_jobs: int | None) -> np.ndarray:
        """Documents by perceptrons."""

        def score(values: np.ndarray, _: int, out: np.ndarray) -> None:
            voting.score_in_dual(weights.deciding, values, out)

        return self._add_up(score, 1, len(weights.indptr) - 1, n_jobs, verbose=False)

    def votes(
        self,
        ballot: Ballot,
        weights: DualWeights,
        n_labels: int,
        n_jobs: int | None,
        verbose: bool | str,
    ) -> np.ndarray:
        """Documents by labels. Where the documents are few, threads share out the pairs."""
        starts = row_starts(n_labels)
        work = weights.indptr[starts] + 4 * starts
        n_parts = -(-n_threads(n_jobs) // len(self._blocks())) if work[-1] > 1e6 else 1
        cuts = np.searchsorted(work, np.linspace(0, work[-1], n_parts + 1))
        parts = list(pairwise([*cuts[:-1], n_labels]))

        def vote(values: np.ndarray, part: int, out: np.ndarray) -> None:
            voting.vote_in_dual(ballot, weights.deciding, values, *parts[part], out)

        return self._add_up(vote, n_parts, n_labels, n_jobs, verbose)

    def _blocks(self) -> list[np.ndarray]:
        rows = np.arange(len(self.norms), dtype=np.uint32)
        *blocks, tail = np.split(rows, range(voting.BLOCK, len(rows), voting.BLOCK))
        return blocks + (list(tail[:, None]) if len(tail) <= ALONE_UP_TO else [tail])

    def _add_up(
        self,
        function: Callable[[np.ndarray, int, np.ndarray], None],
        n_parts: int,
        n_columns: int,
        n_jobs: int | None,
        verbose: bool | str,
    ) -> np.ndarray:
        """Call a function on each part of the work for each block, and add up what it writes."""
        total = np.empty((n_parts, len(self.norms), n_columns), np.float32)

        def call(task: tuple[np.ndarray, int], room: tuple[np.ndarray, np.ndarray]) -> None:
            (rows, part), (panel, values) = task, room
            if len(rows) == 1:
                values = self.alone(int(rows[0]))
            else:
                self.space.fill(self.rows, self.norms, rows, panel, values)
            out = aligned_zeros(n_columns, values.shape[1])
            function(values, part, out)
            total[part, rows] = out[:, : len(rows)].T

        run(
            call,
            [(rows, part) for rows in self._blocks() for part in range(n_parts)],
            n_jobs,
            scratch=lambda: (
                self.space.new_panel(),
                aligned_zeros(len(self.space.everyone), voting.BLOCK),
            ),
            description="Voting",
            verbose=verbose,
        )
        return total[0] if n_parts == 1 else total.sum(axis=0)
