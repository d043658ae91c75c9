"""The estimator: it checks the input, and joins the terms, the evidence and the fusion."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit, logit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from eurlex_study.errors import InputError, check_choice
from eurlex_study.kernels.shortlist import largest
from eurlex_study.learners import parallel
from eurlex_study.tagger import inputs
from eurlex_study.tagger.evidence import PARTS, SHORTLIST, Query, memorise
from eurlex_study.tagger.explain import Explanation, Precedent, precedents, strongest_terms
from eurlex_study.tagger.fusion import fit_fusion
from eurlex_study.tagger.terms import count, fit_vocabulary, stems_of, with_pairs, words_of
from eurlex_study.tagger.thesaurus import fit_thesaurus
from eurlex_study.tagger.training import held_out_examples, inner_folds, query_of

if TYPE_CHECKING:
    from eurlex_study.corpora import Corpus

RECIPE = 1
"""Rises with any change to the terms or the evidence, which a saved network would misread."""

_blas = cache(ThreadpoolController)


class Suggestion(NamedTuple):
    """A label, its name, and the probability that it is relevant."""

    label: str
    name: str
    score: float


class _Verdict(NamedTuple):
    """One document, and what is made of it. Without a known word, it has no shortlist."""

    text: str
    query: Query
    log_odds: np.ndarray
    shortlist: np.ndarray

    def best(self, limit: int) -> np.ndarray:
        if len(self.shortlist) == 0:
            return self.shortlist
        return largest(self.log_odds, self.query.draw, min(limit, len(self.log_odds)))

    def score(self, label: int) -> float:
        return float(expit(float(self.log_odds[label])))

    def label_set(self) -> np.ndarray:
        """The best labels, as many as give the highest expected F1."""
        p = np.sort(expit(self.log_odds))[::-1]
        return self.best(1 + int(np.argmax(np.cumsum(p) / (np.arange(len(p)) + 1 + p.sum()))))


class Tagger(BaseEstimator):
    """Suggest labels for texts, with probabilities. There is nothing to tune.

    One-against-all SVMs, the nearest training documents and the labels' names make a shortlist,
    whose pairs play each other as SVMs in dual form. A small network, trained on held-out
    documents, turns all that evidence into a probability for every label.

    Parameters
    ----------
    language : str or None
        The stemmer, as in `TextVectorizer`.
    excerpt : int
        The characters of each training text that are kept, to show it as a precedent.
    without : collection of str
        Parts to leave out, for an ablation: any of `PARTS`, or "fusion" for the fixed rule alone,
        whose scores are not calibrated.
    n_jobs : int
        Threads; -1 is all cores. Results do not depend on it.
    random_state : int
    verbose : bool
        Show the progress of training on standard error.

    Attributes
    ----------
    classes_ : list of str
        The labels, in the order of the columns of `decision_function`.
    names_ : list of str
        Their names.

    Examples
    --------
    >>> texts = ["Imports of olive oil", "Quotas for cod", "Aid for olive groves", "Cod fishing"]
    >>> tagger = Tagger().fit(texts, [["olives"], ["fish"], ["olives"], ["fish"]])
    >>> tagger.suggest(["The price of cod"])[0][0].label
    'fish'
    """

    def __init__(
        self,
        language: str | None = "english",
        excerpt: int = 200,
        without: Collection[str] = (),
        n_jobs: int = -1,
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.language = language
        self.excerpt = excerpt
        self.without = without
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        texts: Iterable[str],
        labels: Iterable[Collection[str]],
        *,
        names: Mapping[str, str] | None = None,
        broader: Mapping[str, Sequence[str]] | None = None,
        ids: Sequence[str] | None = None,
        dates: Any = None,
    ) -> Self:
        """Learn from labelled texts.

        Parameters
        ----------
        texts : list of str
        labels : list of lists of str
            The labels of each text.
        names : dict, optional
            The name of each label; by default the label itself. A label that is only here, and
            on no text, can still be suggested for its name.
        broader : dict, optional
            The broader terms of each label, which need not be labels themselves.
        ids : list of str, optional
            What to call each text as a precedent; by default its number, from 1.
        dates : list of dates, optional
            With them, the tagger prepares for texts that are newer than these.
        """
        texts, sets = inputs.strings(texts, "texts"), inputs.label_sets(labels)
        ids = [str(id_) for id_ in (range(1, len(texts) + 1) if ids is None else ids)]
        order = np.arange(len(texts)) if dates is None else inputs.date_order(dates)
        inputs.check_lengths(len(texts), labels=sets, ids=ids, dates=order)
        inputs.check_whole("excerpt", self.excerpt, 0)
        inputs.check_whole("random_state", self.random_state, 0)
        for part in (without := inputs.strings(self.without, "without")):
            check_choice("each of without", part, (*PARTS, "fusion"))
        names, broader = inputs.mapping(names, "names"), inputs.mapping(broader, "broader")
        inputs.strings([*names, *names.values()], "the labels and names in names")
        broader = {
            label: inputs.strings(up, f"broader[{label!r}]") for label, up in broader.items()
        }
        stems = [stems_of(texts[row], self.language) for row in order]
        if not any(sets):
            raise InputError("no training text has a label")
        if not any(stems):
            raise InputError("the training texts are empty, or have only stop words")

        seed, rng = int(self.random_state), np.random.default_rng(self.random_state)
        classes = sorted(map(str, set(names).union(*sets)))
        titles = [str(names.get(label, label)) for label in classes]
        Y = count((sets[row] for row in order), {label: j for j, label in enumerate(classes)})
        vocabulary = fit_vocabulary(stems, rng)
        X = vocabulary.transform(stems)
        thesaurus, keys = fit_thesaurus(classes, titles, broader, stems, self.language)
        del stems
        lacking = {"dates": dates is None, "broader": thesaurus.groups.nnz == 0}
        parts = [part for part in PARTS if part not in without and not lacking.get(part)]

        folds = [] if "fusion" in without else inner_folds(len(texts), "dates" in parts, rng)
        examples = []
        for number, (rest, held) in enumerate(folds, 1):
            run = partial(self._map, stage=f"fold {number} of {len(folds)}")
            memory = memorise(X[rest], Y[rest], keys[rest], thesaurus, parts, rng, run)
            # Labels without a document take part only if the finished tagger has such labels too.
            known = (memory.Y.getnnz(axis=0) > 0) | (Y.getnnz(axis=0) == 0).any()
            examples += held_out_examples(memory, X[held], Y[held], keys[held], known, seed, run)
            del memory
        run = partial(self._map, stage="all documents")
        memory = memorise(X, Y, keys, thesaurus, parts, rng, run)
        if not examples:
            none = memory.examine(query_of(X, keys, 0, len(classes), seed))[:0]
            examples = [(none, none[:, 0], none[:, 0])]
        evidence, relevant, weight = map(np.concatenate, zip(*examples, strict=True))
        with _blas().limit(limits=1, user_api="blas"):
            self.fusion_ = fit_fusion(evidence, relevant, weight, rng)

        self.recipe_, self.language_, self.seed_ = RECIPE, self.language, seed
        self.classes_, self.names_ = classes, titles
        self.vocabulary_, self.memory_ = vocabulary, memory
        self.ids_ = [ids[row] for row in order]
        self.excerpts_ = [" ".join(texts[row].split())[: self.excerpt] for row in order]
        return self

    def fit_corpus(self, corpus: "Corpus") -> Self:
        """`fit`, with a corpus's ids, dates and thesaurus. Labels on no text are left out."""
        if corpus.texts is None:
            raise InputError(f"{corpus.title} has no texts, and a tagger learns from texts")
        used = np.unique(corpus.Y.nonzero()[1])
        return self.fit(
            corpus.texts,
            corpus.label_sets(),
            names={corpus.label_ids[j]: corpus.label_names[j] for j in used},
            broader=corpus.broader,
            ids=corpus.ids,
            dates=corpus.dates,
        )

    def suggest(
        self, texts: Iterable[str], limit: int = 6, threshold: float = 0.0
    ) -> list[list[Suggestion]]:
        """Each text's best labels, best first: at most `limit`, and none below `threshold`.

        A text without a known word gets none.
        """
        choose = self._chooser(limit, threshold)
        return self._judge(texts, lambda v: [self._suggestion(v, label) for label in choose(v)])

    def explain(
        self, texts: Iterable[str], limit: int = 6, threshold: float = 0.0
    ) -> list[list[Explanation]]:
        """As `suggest`, with the words and the training documents behind each suggestion."""
        choose = self._chooser(limit, threshold)
        return self._judge(texts, lambda verdict: self._explain(verdict, choose(verdict)))

    def predict(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's label set, best first: the one of the highest expected F1."""
        return self._judge(texts, lambda verdict: [self.classes_[j] for j in verdict.label_set()])

    def decision_function(self, texts: Iterable[str]) -> np.ndarray:
        """Log-odds, texts by `classes_`. Without a known word, those of the labels' frequencies."""
        rows = self._judge(texts, lambda verdict: verdict.log_odds)
        return np.array(rows, np.float32).reshape(len(rows), len(self.classes_))

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Probabilities, texts by `classes_`."""
        return expit(self.decision_function(texts))

    def transform(self, texts: Iterable[str]) -> csr_matrix:
        """The tagger's own TF-IDF vectors, for other learners."""
        check_is_fitted(self)
        texts = inputs.strings(texts, "texts")
        return self.vocabulary_.transform([stems_of(text, self.language_) for text in texts])

    def _judge(self, texts: Iterable[str], conclude: Callable[[_Verdict], Any]) -> list[Any]:
        """Examine each text by itself, so that its batch cannot change the result."""
        check_is_fitted(self)
        memory = self.memory_

        def judge(text: str) -> Any:
            stems = [stems_of(text, self.language_)]
            X, keys = self.vocabulary_.transform(stems), memory.thesaurus.keys(stems)
            query = query_of(X, keys, 0, len(self.classes_), self.seed_)
            if X.nnz == 0 and memory.thesaurus.columns.keys().isdisjoint(stems[0]):
                prior = logit((memory.members.getnnz(axis=1) + 0.5) / (len(self.ids_) + 1))
                return conclude(_Verdict(text, query, prior, query.draw[:0]))
            evidence = memory.examine(query)
            shortlist = largest(evidence[:, 0], query.draw, SHORTLIST)
            return conclude(_Verdict(text, query, self.fusion_.log_odds(evidence), shortlist))

        return self._map(judge, inputs.strings(texts, "texts"))

    def _map(self, function: Callable[[Any], Any], items: Any, stage: str = "") -> list[Any]:
        if self.n_jobs == 0:
            raise InputError("n_jobs must be a number of threads, or -1 for all cores; got 0")
        verbose = bool(stage and self.verbose)
        with _blas().limit(limits=1, user_api="blas"):
            return parallel.run(function, items, self.n_jobs, description=stage, verbose=verbose)

    @staticmethod
    def _chooser(limit: int, threshold: float) -> Callable[[_Verdict], list[int]]:
        inputs.check_whole("limit", limit, 1)
        if not 0 <= threshold <= 1:
            raise InputError(f"threshold must be a probability from 0 to 1; got {threshold!r}")
        return lambda verdict: [j for j in verdict.best(limit) if verdict.score(j) >= threshold]

    def _suggestion(self, verdict: _Verdict, label: int) -> Suggestion:
        return Suggestion(self.classes_[label], self.names_[label], verdict.score(label))

    def _explain(self, verdict: _Verdict, labels: list[int]) -> list[Explanation]:
        if not labels:
            return []
        words, stems = (split(verdict.text, self.language_) for split in (words_of, stems_of))
        spelling = dict(zip(with_pairs(stems)[::-1], with_pairs(words)[::-1], strict=True))
        word_of = {self.vocabulary_.columns.get(term): word for term, word in spelling.items()}
        predicted = len(verdict.label_set())
        ranking = verdict.best(max(len(labels), predicted) + 1).tolist()
        places = (max(place + 1, predicted) for place in range(len(labels)))
        rivals = [ranking[place] if place < len(ranking) else None for place in places]
        pairs = list(zip(labels, rivals, strict=True))
        terms = strongest_terms(self.memory_, verdict.query, np.array(labels))
        found = precedents(self.memory_, verdict.query, verdict.shortlist, pairs)
        explanations = []
        for (label, rival), own, rows in zip(pairs, terms, found, strict=True):
            named = [spelling.get(stem) for stem in stems_of(self.names_[label], self.language_)]
            explanations.append(
                Explanation(
                    *self._suggestion(verdict, label),
                    list(dict.fromkeys(filter(None, [*map(word_of.get, own), *named]))),
                    None if rival is None else self.classes_[rival],
                    None if rival is None else self.names_[rival],
                    [Precedent(self.ids_[row], w, self.excerpts_[row]) for row, w in rows],
                )
            )
        return explanations

    def _check_state(self) -> None:
        if self.recipe_ != RECIPE:
            raise InputError(f"its recipe is {self.recipe_}, not {RECIPE}: train the tagger again")
        (n, d), k = self.memory_.X.shape, self.memory_.Y.shape[1]
        sized: list[Any] = [self.ids_, self.excerpts_, self.classes_, self.names_]
        sized.append(self.vocabulary_.weights)
        columns = list(self.vocabulary_.columns.values())
        if list(map(len, sized)) != [n, n, k, k, d] or columns != list(range(d)):
            raise InputError("the tagger's terms, labels and documents do not fit its matrices")
