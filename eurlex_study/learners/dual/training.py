"""Carry out a plan: turn documents and labels into dual weights."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from eurlex_study.kernels import dual, online, primal, products
from eurlex_study.kernels.lanes import WIDTH
from eurlex_study.kernels.rows import Rows
from eurlex_study.kernels.rules import Rule
from eurlex_study.learners.dual.plan import BAND, Plan, later_sum, make_plan
from eurlex_study.learners.dual.similarity import Space, bands
from eurlex_study.learners.dual.weights import DualWeights, Recorder
from eurlex_study.learners.memory import aligned_zeros, padded, require
from eurlex_study.learners.pairs import row_starts
from eurlex_study.learners.parallel import n_threads, run
from eurlex_study.learners.primal import check_converged, new_panel
from eurlex_study.learners.validation import members_of

_TASK_CYCLES = 3e8
Pieces = list[list[DualWeights]]


class Trainer:
    """Trains the pairs of Y's labels, or each label against the rest.

    `stages` are rising numbers of epochs. Each method returns the weights after each of them.
    """

    def __init__(
        self,
        space: Space,
        Y: csr_matrix,
        rule: Rule,
        stages: Sequence[int],
        *,
        strategy: str,
        budget: int,
        n_jobs: int | None,
        verbose: bool | str,
    ) -> None:
        self.space, self.rule, self.members = space, rule, members_of(Y)
        self.stages, self.epochs = np.diff(stages, prepend=0).astype(np.int64), max(stages)
        self.strategy, self.budget, self.n_jobs, self.verbose = strategy, budget, n_jobs, verbose
        self.n_documents, self.n_labels = Y.shape
        self.sizes = np.diff(self.members.indptr)
        self.later = later_sum(self.sizes)

    def plan(self, last: int | None = None) -> Plan:
        """The plan for all labels, or for those up to `last`."""
        last = self.n_labels if last is None else last
        passes = min(self.epochs, 100)
        return make_plan(self.space, self.sizes, last, passes, self.strategy, self.budget)

    def pairs(self, plan: Plan, first: int, last: int) -> list[DualWeights]:
        """Train each label from `first` to `last` against all later ones."""
        cut = min(max(plan.cut, first), last)
        threads = min(n_threads(self.n_jobs), plan.max_threads)
        pieces = self._in_primal(plan, first, cut, threads)
        return self._join(pieces + self._in_dual(plan, cut, last, threads))

    def against_rest(self) -> list[DualWeights]:
        """Train each label against all other documents."""
        m, threads = self.n_documents, n_threads(self.n_jobs)
        if self.space.kernel.name == "linear" and self.strategy in ("auto", "primal"):
            starts = range(0, self.n_labels, WIDTH)
            tasks = [(u, primal.AGAINST_REST, min(WIDTH, self.n_labels - u)) for u in starts]
            return self._join(self._record(tasks, [WIDTH * m] * len(tasks), None, threads))
        what = "training labels against the rest in dual form"
        require(4 * (m + 1) * padded(m), self.budget, what, "raise max_memory")
        gram, everyone = self.space.gram(threads, self.verbose), self.space.everyone

        def train(label: int, room: tuple[dual.Work, Recorder]) -> list[DualWeights]:
            work, recorder = room
            out, problem = recorder.start(1, m), (self.rule, self.stages, self.members, label)
            dual.train_against_rest(*problem, everyone, gram, gram.ravel(), work, out)
            return recorder.finish(out)

        return self._join(self._run(train, range(self.n_labels), threads, self._new_work, None))

    def _in_primal(self, plan: Plan, first: int, last: int, threads: int) -> Pieces:
        tasks, capacities, costs = [], [], []
        for u in range(first, min(last, self.n_labels - 1)):
            n_opponents = self.n_labels - 1 - u
            at_once = padded(int(n_opponents / max(1, plan.costs[u] / _TASK_CYCLES)) + 1)
            for v in range(u + 1, self.n_labels, at_once):
                count = min(at_once, self.n_labels - v)
                tasks.append((u, v, count))
                capacities.append(count * self.sizes[u] + self.later[v] - self.later[v + count])
                costs.append(plan.costs[u] * count / n_opponents)
        return self._record(tasks, capacities, costs, threads)

    def _record(
        self,
        tasks: list[tuple[int, int, int]],
        capacities: list[int],
        costs: list[float] | None,
        threads: int,
    ) -> Pieces:
        """Train in primal form, and keep the dual weights."""
        problem = (self.rule, self.stages, self.space.rows, self.space.norms, self.members)

        def train(number: int, room: tuple[primal.Panel, Recorder]) -> list[DualWeights]:
            panel, recorder = room
            out = recorder.start(tasks[number][2], capacities[number])
            primal.train_and_record(*problem, *tasks[number], panel, out)
            return recorder.finish(out)

        def room() -> primal.Panel:
            return new_panel(self.rule, *self.space.X.shape, record=True)

        return self._run(train, range(len(tasks)), threads, room, costs)

    def _in_dual(self, plan: Plan, first: int, last: int, threads: int) -> Pieces:
        tasks = bands(self.sizes, first, min(last, self.n_labels - 1), BAND)
        if not tasks:
            return []
        space, members, later, m = self.space, self.members, self.later, self.n_documents
        gram = space.gram(threads, self.verbose) if plan.cached else None
        blocks, starts = space.blocks(members, first, threads)
        pair_starts, norms = row_starts(self.n_labels), space.norms
        capacities = np.arange(self.n_labels)[::-1] * self.sizes + later[1:]

        def train(band: tuple[int, int], room: tuple[Any, Recorder]) -> list[DualWeights]:
            (a, b), ((work, panel, buffers), recorder) = band, room
            picked = members.indices[members.indptr[a] : members.indptr[b]]
            wanted = np.flatnonzero(self.last_labels > a).astype(np.uint32)
            stride = padded(max(len(picked), 1))
            size = (m + 1) * stride
            if not size <= len(buffers[0]) <= 2 * max(size, (m + 1) * BAND):
                buffers.clear()  # Labels get smaller, and the growing model needs the room.
                buffers.append(aligned_zeros(size))
            between = buffers[0][:size].reshape(m + 1, stride)
            if gram is None:
                space.fill(space.rows, norms, picked, panel, between, wanted)
            else:
                products.gather(gram, wanted, picked, between)
            out = recorder.start(pair_starts[b] - pair_starts[a], capacities[a:b].sum())
            dual.train_pairs(
                self.rule, self.stages, members, a, b, blocks, starts, between, work, out
            )
            return recorder.finish(out)

        def room() -> tuple[dual.Work, np.ndarray, list[np.ndarray]]:
            return self._new_work(), space.new_panel(), [aligned_zeros(0)]

        return self._run(train, tasks, threads, room, [plan.costs[a:b].sum() for a, b in tasks])

    @cached_property
    def last_labels(self) -> np.ndarray:
        """Each document's last label. Later labels never meet the document as an opponent."""
        last = np.full(self.n_documents, -1)
        np.maximum.at(last, self.members.indices, np.repeat(np.arange(self.n_labels), self.sizes))
        return last

    def _new_work(self) -> dual.Work:
        slots = 2 * padded(self.n_documents + 1) + 2 * WIDTH
        margins, alpha, sums = aligned_zeros(3, slots)
        listed, support, order = np.zeros((3, slots), np.uint32)
        before = np.zeros(self.n_documents, np.uint32)
        return dual.Work(margins, alpha, sums, listed, support, order, before)

    def _new_recorder(self) -> Recorder:
        return Recorder(self.rule, len(self.stages), self.n_documents, self.epochs)

    def _run(
        self,
        train: Callable[..., list[DualWeights]],
        tasks: Sequence[Any],
        threads: int,
        room: Callable[[], Any],
        costs: Sequence[float] | None,
    ) -> Pieces:
        return run(
            train,
            tasks,
            threads,
            scratch=lambda: (room(), self._new_recorder()),
            description="Training",
            verbose=self.verbose,
            costs=costs,
        )

    def _join(self, pieces: Pieces) -> list[DualWeights]:
        stages = self._new_recorder().join(pieces)
        check_converged(stages[-1].counts)
        return stages


def continue_training(
    old: DualWeights,
    rule: Rule,
    between: np.ndarray,
    Y: csr_matrix,
    last: int | None,
    n_jobs: int | None,
) -> DualWeights:
    """Show new documents once to the pairs of the labels up to `last`, or to each label alone.

    `between` has the kernel values of all documents, the new ones last, with the new ones.
    """
    n_new, n_labels = Y.shape
    members, n_old, starts = members_of(Y), len(between) - n_new, row_starts(n_labels)
    sizes, weights = np.diff(members.indptr), Rows(old.indptr, old.documents, old.current)
    later = later_sum(sizes)

    def new_recorder() -> Recorder:
        return Recorder(rule, 1, len(between), 1 if old.current.dtype == np.int8 else 128)

    def train(u: int, recorder: Recorder) -> list[DualWeights]:
        if last is None:
            own = members.indices[members.indptr[u] : members.indptr[u + 1]]
            rest = np.setdiff1d(np.arange(n_new, dtype=np.uint32), own, assume_unique=True)
            sides = Rows(np.array([0, len(own), n_new]), np.append(own, rest), members.data)
            start, count, pairs, most = u, 1, (sides, 0, 1), n_new
        else:
            start, count, pairs = starts[u], n_labels - 1 - u, (members, u, u + 1)
            most = count * sizes[u] + later[u + 1]
        out = recorder.start(count, old.indptr[start + count] - old.indptr[start] + most)
        room = np.empty(n_new + 1, np.uint32), np.empty(n_new + 1, np.float32)
        online.continue_pairs(rule, weights, old.sums, start, *pairs, between, n_old, *room, out)
        return recorder.finish(out)

    pieces = run(train, range(n_labels if last is None else last), n_jobs, scratch=new_recorder)
    new = new_recorder().join(pieces)[0]
    return new._replace(counts=new.counts + old.counts)
