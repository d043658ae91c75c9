"""Playoff, the learner: it trains both rounds, and mixes their scores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, vstack
from scipy.special import expit
from scipy.stats import rankdata

from eurlex_study.errors import InputError, check_choice, check_count
from eurlex_study.kernels.rows import Rows
from eurlex_study.learners.base import Learner
from eurlex_study.learners.parallel import batches, run
from eurlex_study.learners.playoff import first_round, held_out, mix, scaling, second_round
from eurlex_study.learners.playoff.first_round import FirstRound, Tree
from eurlex_study.learners.ties import best_labels
from eurlex_study.learners.validation import check_positive

MOST_FLAT_LABELS = 8192
LONGEST_SHORTLIST = 100
TRIAL_LABELS, WIDEST_TRIAL_STEP = 512, 8
"""The values of C are tried on about 512 of the labels, but on at least one in eight."""
NEGLIGIBLE = 0.01
"""If no more than this share of the documents is held out, they are not worth a second training."""
_DOCUMENTS_PER_TASK = 64


@dataclass(eq=False, repr=False, kw_only=True)
class Playoff(Learner):
    """Pairwise classification among a shortlist. This design is ours, not the paper's.

    One SVM for each label picks a document's shortlist. Those labels then play each other, as
    SVMs trained there and then on the nearest training documents, which also vote. A label's score
    mixes the two rounds, and it is predicted if that score is positive.

    There is nothing to tune or to scale: `fit` chooses C, the mix and the end of a label set on
    held-out documents. See `Learner` for the shared parameters.

    Parameters
    ----------
    shortlist : int
        The labels that reach the second round, at most 100.
    first_round : {"auto", "flat", "tree"}
        "flat" scores every label. "tree" searches a label tree with a beam, which is far faster
        for many labels and a little less precise. "auto" takes the tree above 8,192 labels.
    C : float, optional
        The weight of the first round's loss. By default, `fit` picks a power of 2 from 1/16 to 2.
    matches, pairs, neighbours, interactions, rescale : bool
        False leaves a part out, to show what it adds: the whole second round, its pairs, its
        neighbours' votes, the products in the mix, or all scaling but that of rows to length 1.

    Attributes
    ----------
    C_ : float
        The value in use.
    mix_ : Mix
        The logistic regression from a label's evidence to its log-odds.
    threshold_ : float
        The log-odds of the artificial label. `decision_function` subtracts them.

    Examples
    --------
    >>> X, Y = [[1, 0, 0], [0, 1, 0], [0, 1, 1]], [[1, 0, 0], [0, 1, 0], [0, 1, 1]]
    >>> Playoff().fit(X, Y).top_k([[0, 3, 1]], 2).tolist()
    [[1, 2]]
    """

    shortlist: int = 12
    matches: bool = True
    first_round: str = "auto"
    C: float | None = None
    pairs: bool = True
    neighbours: bool = True
    interactions: bool = True
    rescale: bool = True
    products: bool = False
    n_jobs: int | None = -1
    random_state: Any = 0
    verbose: bool | str = "auto"
    decay_ = 2.0  # unless held-out documents say otherwise

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each label, in the order of `decision_function`."""
        scores = self.decision_function(X).astype(float)
        if scores.ndim == 1:  # The difference of two classes' log-odds, which mirror each other.
            return expit(np.c_[-scores, scores] / 2)
        # Beyond the shortlist, the chance of its last label falls as a power of the rank.
        size, ranks = self.shortlist_, rankdata(-scores, axis=1)
        scores = np.maximum(scores, np.partition(scores, -size, axis=1)[:, [-size]])
        chances = expit(scores + self.threshold_) * np.minimum(size / ranks, 1) ** self.decay_
        return chances / chances.sum(axis=1)[:, None] if self.target_ == "classes" else chances

    def margins(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each document's shortlist, in the order of the first round, and its matches.

        `margins[i, u, v]` is positive if the label `shortlist[i, u]` beats `shortlist[i, v]`.
        """

        def play(part: csr_matrix) -> tuple[np.ndarray, np.ndarray]:
            shortlists, _ = self.first_round_.best(part, self.shortlist_, self.seed_)
            if self.second_round_ is None:
                return shortlists, np.zeros((*shortlists.shape, self.shortlist_), np.float32)
            return shortlists, self.second_round_.play(part, shortlists)[0]

        X = self._check(X)
        return self._in_parts(play, self.scaling_.apply(X))

    @property
    def feature_importances_(self) -> np.ndarray:
        """How much each feature counts in the matches."""
        if self.second_round_ is None:
            raise AttributeError("with matches=False, Playoff has no feature_importances_")
        return self.second_round_.importance[:-1]

    @property
    def n_updates_(self) -> int:
        raise AttributeError("updates are counted for the paper's learners, and not for Playoff")

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state.get("mix_"), np.ndarray):  # The first stored form: four weights.
            state = state | {"mix_": mix.linear(*state["mix_"]), "scaling_": scaling.Scaling()}
        super().__setstate__(state)

    def _is_online(self) -> bool:
        return False

    def _ignores_scale(self) -> bool:
        return not self.products

    def _training_operations(self) -> int:
        raise InputError("operations are counted for the paper's learners, and not for Playoff")

    def _prediction_operations(self, X: csr_matrix) -> int:
        return self._training_operations()

    def _fit(self, X: csr_matrix, Y: csr_matrix, stages: Sequence[int]) -> Iterator[None]:
        check_count("shortlist", self.shortlist)
        if self.shortlist > LONGEST_SHORTLIST:
            raise InputError(f"shortlist must be at most {LONGEST_SHORTLIST}; got {self.shortlist}")
        for part in ("matches", "pairs", "neighbours", "interactions", "rescale"):
            check_choice(part, getattr(self, part), (True, False))
        check_choice("first_round", self.first_round, ("auto", "flat", "tree"))
        if self.C is not None:
            check_positive("C", self.C)
        self.scaling_ = scaling.choose(X) if self.rescale else scaling.Scaling()
        X, tree = self.scaling_.apply(X), first_round.flat_tree(Y)
        if self.first_round == "tree" or (
            self.first_round == "auto" and self.n_labels_ > MOST_FLAT_LABELS
        ):
            tree = first_round.grow_tree(X, Y, self.seed_, self.n_jobs)
        self.shortlist_ = min(self.shortlist, tree.reach)
        self.largest_set_ = min(max(self.shortlist_, 2 * int(Y.getnnz(axis=1).max())), tree.reach)
        self.C_, self.mix_, self.threshold_ = self.C or held_out.USUAL_C, mix.DEFAULT, 0.0

        parts = held_out.parts(X, self.seed_)
        if parts:
            self._tune(X, Y, parts, tree)
        if len(parts) != 1 or parts[0].mean() > NEGLIGIBLE:
            self._take(self._train(X, Y, tree, self.C_), X, Y)
        yield

    def _train(
        self, X: csr_matrix, Y: csr_matrix, tree: Tree, C: float, upper: Sequence[Rows] = ()
    ) -> FirstRound:
        smallest = first_round.smallest_weight(X)
        return first_round.train(X, Y, tree, C, self.n_jobs, self.verbose, smallest, upper)

    def _tune(self, X: csr_matrix, Y: csr_matrix, parts: list[np.ndarray], tree: Tree) -> None:
        """Train without each held-out part, and choose C, the mix and the threshold on them."""
        rests, Y_held = (
            [(X[~held], Y[~held]) for held in parts],
            vstack([Y[held] for held in parts]),
        )

        trial_groups: list[Sequence[Rows]] = [()] * len(parts)

        def relevant(labels: np.ndarray) -> np.ndarray:
            return Y_held[np.arange(len(labels))[:, None], labels].toarray() > 0

        @cache
        def trained(C: float, step: int) -> list[FirstRound]:
            if step == 1:
                return [self._train(*rest, tree, C) for rest in rests]
            # Trials on a sample of the labels share the SVMs of the groups. Those know only that
            # sample, so no model of all labels may use them.
            known = zip(rests, trial_groups, strict=True)
            models = [self._train(*rest, tree.thinned(step), C, upper) for rest, upper in known]
            trial_groups[:] = [model.weights[:-1] for model in models]
            return models

        def gains(C: float) -> np.ndarray:
            models = trained(C, np.clip(self.n_labels_ // TRIAL_LABELS, 1, WIDEST_TRIAL_STEP))
            k = min(self.shortlist_, models[0].tree.reach)
            best = [
                self._in_parts(partial(model.best, k=k, seed=0), X[held])[0]
                for model, held in zip(models, parts, strict=True)
            ]
            return mix.gains(relevant(np.vstack(best)))

        self.C_, played = self.C or held_out.best_c(gains), []
        for model, rest, held in zip(trained(self.C_, 1), rests, parts, strict=True):
            self._take(model, *rest)
            played.append(self._in_parts(partial(self._play, k=self.largest_set_), X[held]))
        labels, first, evidence = map(np.concatenate, zip(*played, strict=True))
        found = relevant(labels[:, : self.shortlist_])
        self.mix_ = mix.fit(evidence, found, self.interactions)
        scores = self._mixed(first, evidence)
        self.threshold_ = mix.best_threshold(scores, relevant(labels), Y_held.nnz)
        missed = Y_held.nnz - found.sum()
        self.decay_ = mix.tail_decay(scores[:, : self.shortlist_], missed, self.n_labels_)

    def _take(self, trained: FirstRound, X: csr_matrix, Y: csr_matrix) -> None:
        """Make this the first round, and prepare the second on the same documents."""
        self.first_round_ = trained
        self.second_round_: Any = None
        self.log_frequency_ = np.log((Y.getnnz(axis=0) + 1) / (Y.shape[0] + 1))
        if self.matches:
            self.second_round_ = second_round.prepare(X, Y, trained.weights[-1], self.seed_)

    def _play(self, X: csr_matrix, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first round's k best labels and their scores, and the evidence on the shortlist."""
        labels, first = self.first_round_.best(X, k, self.seed_)
        shortlists, score = labels[:, : self.shortlist_], first[:, : self.shortlist_]
        margin = votes = nearest = np.zeros_like(score)
        if self.second_round_ is not None and self.mix_.needs_second_round:
            margins, *neighbours = self.second_round_.play(X, shortlists)
            margin = margins.mean(axis=2) * self.pairs
            votes, nearest = np.multiply(neighbours, self.neighbours)
        frequency, gap = self.log_frequency_[shortlists], score - score[:, :1]
        return labels, first, np.stack([score, margin, frequency, gap, votes, nearest], axis=2)

    def _mixed(self, first: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """The labels that missed the shortlist follow its last one, in the first round's order."""
        played = self.mix_.log_odds(evidence)
        behind = first[:, self.shortlist_ - 1, None] - first[:, self.shortlist_ :]
        others = played.min(axis=1, keepdims=True) - self.mix_.slope * behind - 0.001
        scores = np.hstack([played, others]) - self.threshold_
        too_many = scores[:, self.largest_set_ :]
        too_many -= too_many.max(axis=1, keepdims=True, initial=0)
        return scores.astype(np.float32)

    def _ranked(self, X: csr_matrix, k: int) -> tuple[np.ndarray, np.ndarray]:
        """At least k labels for each document, in no order, and their final scores."""

        def rank(part: csr_matrix) -> tuple[np.ndarray, np.ndarray]:
            labels, first, evidence = self._play(part, max(k, self.shortlist_))
            return labels, self._mixed(first, evidence)

        labels, scores = self._in_parts(rank, self.scaling_.apply(X))
        empty = np.diff(X.indptr) == 0
        scores[empty] -= np.maximum(scores[empty].max(axis=1, keepdims=True), 0)
        return labels, scores

    def _in_parts(self, function: Callable[[csr_matrix], Any], X: csr_matrix) -> Any:
        """Call a function on runs of documents, on threads, and join each of its results."""
        if X.shape[0] <= _DOCUMENTS_PER_TASK:
            return function(X)
        tasks = batches(X.shape[0], _DOCUMENTS_PER_TASK)
        parts = run(lambda rows: function(X[rows]), tasks, self.n_jobs)
        return tuple(np.concatenate(arrays) for arrays in zip(*parts, strict=True))

    def _batch_size(self) -> int:
        return 4096

    def _scores(self, X: csr_matrix) -> np.ndarray:
        labels, scores = self._ranked(X, self.first_round_.tree.reach)
        unreached = np.minimum(scores.min(axis=1, keepdims=True), 0) - 1
        everything = np.repeat(unreached, self.n_labels_, axis=1)
        np.put_along_axis(everything, labels, scores, axis=1)
        return everything

    def _top_k(self, X: csr_matrix, k: int) -> np.ndarray:
        if k > self.first_round_.tree.reach:
            return super()._top_k(X, k)
        labels, scores = self._ranked(X, k)
        return np.take_along_axis(labels, best_labels(scores, X, k, self.seed_), axis=1)

    def _sets(self, X: csr_matrix) -> Any:
        labels, scores = self._ranked(X, self.largest_set_)
        rows, places = np.nonzero(scores > 0)
        ones = np.ones(len(rows), bool)
        return csr_matrix((ones, (rows, labels[rows, places])), (X.shape[0], self.n_labels_))
