"""The estimator: it checks the input, and joins the terms, the evidence and the fusion."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import repeat
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from eurlex_data.readers.vocabulary import Vocabulary, match_labels
from eurlex_study.copies import first_of_groups
from eurlex_study.corpus import Corpus
from eurlex_study.errors import InputError, check_choice, check_count
from eurlex_study.languages import detect_language, language_code, language_name
from eurlex_study.learners import parallel
from eurlex_study.study.trial import Trial
from eurlex_study.text import WORD_RULES, count_terms, stemming_language
from eurlex_tagger import inputs, training
from eurlex_tagger.answers import Suggestion, Suggestions, TextScores
from eurlex_tagger.evidence import OTHER_PARTS, PARTS
from eurlex_tagger.explain import Explanation, grounds
from eurlex_tagger.labels import describe_labels
from eurlex_tagger.migrations import migrate
from eurlex_tagger.multilingual.bridge import Names, fit_bridge
from eurlex_tagger.multilingual.embedding import Embeddings, embed
from eurlex_tagger.multilingual.encoder import full_name
from eurlex_tagger.multilingual.imitation import Imitator
from eurlex_tagger.multilingual.meanings import fit_meanings
from eurlex_tagger.profile import ENOUGH_SHARE, find_languages, fit_profile
from eurlex_tagger.scoring import score_block
from eurlex_tagger.terms import MAX_CHARACTERS, OPENINGS, Analyzer, fit_terms
from eurlex_tagger.thesaurus import fit_thesaurus
from eurlex_tagger.trial import Alignment

RECIPE = 4
"""Rises with any change to the terms or the evidence. Models of earlier recipes must still run."""

USUAL_LIMIT = 6

_blas = cache(ThreadpoolController)


class Tagger(BaseEstimator):
    """Suggest labels for texts, with probabilities. There is nothing to tune.

    One-against-all SVMs, the nearest training documents and the labels' names give evidence on
    each label. A small network, trained on held-out documents, turns it into a probability.

    Parameters
    ----------
    language : str or None
        The language of the texts, as a name or a code, which selects the stemmer. "auto" finds it
        in the training texts, and None does not stem.
    main_language : str or None
        In a corpus of several languages, the one that "auto" takes and that labels are named in.
        By default it is the commonest.
    excerpt : int
        How many characters of each training text are kept, word for word, to show as a precedent.
    without : collection of str
        Parts to leave out, for an ablation: any of `PARTS`, "meanings" for the bridge alone, or
        "fusion" for the fixed rule alone, whose scores are not calibrated.
    encoder : str or None
        "multilingual", the name of a model of sentence-transformers, or its folder. With it, the
        tagger reads languages that its training texts lack. It needs the extra `encoder`.
    pairs : bool
        Let the 20 best labels play each other as SVMs in dual form, as further evidence.
    n_jobs : int
        The number of threads; -1 is all cores. Results do not depend on it.
    random_state : int
    verbose : bool
        Show the progress of training on standard error.

    Attributes
    ----------
    classes_ : list of str
        The labels, in the order of the columns of `decision_function`.
    names_ : list of str
        Their names.
    uris_ : dict of str to str
        The URI of each label that has one.
    unmatched_ : list of str
        The training labels that are never suggested, because they match no one concept in use.
    sources_, flags_ : list of str, dict
        What the command `train` was given, if it made this tagger.
    deprecated_ : dict of str to str
        The URI of each training label whose concept is deprecated.

    Examples
    --------
    >>> texts = ["Imports of olive oil", "Quotas for cod", "Aid for olive groves", "Cod fishing"]
    >>> tagger = Tagger().fit(texts, [["olives"], ["fish"], ["olives"], ["fish"]])
    >>> tagger.suggest(["The price of cod"])[0][0].label
    'fish'
    """

    def __init__(
        self,
        language: str | None = "auto",
        excerpt: int = 0,
        without: Collection[str] = (),
        n_jobs: int = -1,
        random_state: int = 0,
        verbose: bool = False,
        main_language: str | None = None,
        pairs: bool = False,
        encoder: str | None = None,
    ) -> None:
        self.language = language
        self.excerpt = excerpt
        self.without = without
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.main_language = main_language
        self.pairs = pairs
        self.encoder = encoder

    def check_settings(self) -> None:
        """Refuse a bad setting, as `fit` does."""
        check_count("excerpt", self.excerpt, 0)
        check_count("random_state", self.random_state, 0)
        if self.language != "auto":
            stemming_language(self.language)
        if self.n_jobs == 0:
            raise InputError("n_jobs must be a number of threads, or -1 for all cores; got 0")
        for part in inputs.strings(self.without, "without"):
            check_choice("each of without", part, PARTS + OTHER_PARTS)

    def fit(
        self,
        texts: Iterable[str],
        labels: Iterable[Collection[str]],
        *,
        names: Mapping[str, str] | None = None,
        broader: Mapping[str, Sequence[str]] | None = None,
        ids: Sequence[str] | None = None,
        dates: Any = None,
        uris: Mapping[str, str] | None = None,
        vocabulary: Vocabulary | None = None,
        groups: Sequence[Hashable] | None = None,
        embedded: Embeddings | None = None,
    ) -> Self:
        """Learn from labelled texts.

        Parameters
        ----------
        texts : list of str
        labels : list of lists of str
            The labels of each text. Or a 0/1 array, whose columns' numbers become the labels.
        names : dict, optional
            The name of each label; by default the label itself. A label that is only here, and
            on no text, can still be suggested by its name.
        broader : dict, optional
            The broader terms of each label, which need not be labels themselves.
        ids : list of str, optional
            What to call each text as a precedent; by default its number, from 1.
        dates : list of dates, optional
            With them, the tagger prepares for texts that are newer than these.
        uris : dict, optional
            The URI of each label.
        vocabulary : dict, optional
            The result of `read_vocabulary`. Its names and broader terms take precedence, and each
            of its concepts in use can be suggested. One that no text has gets its URI as its label.
        groups : list, optional
            A value for each text. Texts with the same one, such as translations, are held out
            together. Copies always are, and so are the translations that the tagger finds.
        embedded : optional
            The `embeddings_` of an earlier tagger, by default this one's. Texts that it has
            embedded are not embedded again.
        """
        if is_indicator := inputs.is_indicator(labels):
            labels, numbers = inputs.from_indicator(labels)
            names = numbers | dict(names or {})
        texts, sets = inputs.strings(texts, "texts"), inputs.label_sets(labels)
        ids = [str(id_) for id_ in (range(1, len(texts) + 1) if ids is None else ids)]
        order = np.arange(len(texts)) if dates is None else inputs.date_order(dates)
        groups = [""] * len(texts) if groups is None else list(groups)
        inputs.check_lengths(len(texts), labels=sets, ids=ids, dates=order, groups=groups)
        self.check_settings()
        found = language_code(self.main_language) if self.main_language else detect_language(texts)
        stemming = found if self.language == "auto" else stemming_language(self.language)
        analyzer = Analyzer(stemming, frozenset(), MAX_CHARACTERS, WORD_RULES)
        texts, sets, ids, groups = (inputs.take(own, order) for own in (texts, sets, ids, groups))
        stems = list(map(analyzer.stems, texts))
        if not any(sets):
            raise InputError("no training text has a label")
        if not any(stems):
            raise InputError("the training texts have no words")

        seed, code = int(self.random_state), stemming or found
        main, rows_in = find_languages(texts, stems, np.random.default_rng(seed))
        share = ENOUGH_SHARE * len(texts)
        profile = fit_profile(texts, stems, analyzer, [found, code], rows_in)
        minorities = [rows for own, rows in rows_in.items() if own != found and len(rows) < share]
        main = list(dict.fromkeys([code, *main]))
        given = inputs.label_facts(set().union(*sets), names, uris, broader)
        known = describe_labels(*given, vocabulary, main)
        columns = {label: j for j, label in enumerate(known.names)}
        Y = count_terms((set(map(known.same.get, own)) for own in sets), columns)
        thesaurus, keys = fit_thesaurus(known.names, known.broader, stems, analyzer)
        parts = self._parts(dates is not None, thesaurus.groups.nnz > 0)
        openings = OPENINGS if "opening" in parts else ()
        # In English, pieces of words cost time and gain nothing.
        terms = fit_terms(stems, openings, main != ["en"], minorities, np.random.default_rng(seed))
        firsts = first_of_groups(texts, groups, Y, ids)
        folds = training.inner_folds(firsts, "dates" in parts, np.random.default_rng(seed))
        folds = [(rest, held) for rest, held in folds if Y[rest].nnz and "fusion" in parts]
        data = training.TrainingSet(stems, terms, Y, firsts, folds, thesaurus, keys)
        shown_names = [own[0] for own in known.names.values()]
        embeddings = bridge = None
        if self.encoder:
            held_out = [row for _, held in folds for row in held]
            foreign = {row for own, rows in rows_in.items() if own != found for row in rows}
            embedder = partial(
                embed,
                encoder_name=full_name(str(self.encoder)),
                earlier=embedded or getattr(self, "embeddings_", None),
                n_jobs=self.n_jobs,
                verbose=self.verbose,
            )
            embeddings, meanings = fit_meanings(texts, shown_names, Y, held_out, foreign, embedder)
            bridge = fit_bridge(embeddings, terms, analyzer, thesaurus.columns)
            imitator = Imitator(bridge, analyzer, found, np.random.default_rng(seed))
            data = data._replace(meanings=meanings, imitate=imitator)
        with _blas().limit(limits=1, user_api="blas"):
            trained = training.train(data, parts, seed, self.n_jobs, self._map)

        self.index_, self.fusion_, self.record_, self.bridge_fusion_ = trained
        self.embeddings_, self.bridge_ = embeddings, bridge
        self.recipe_, self.seed_, self.name_language_ = RECIPE, seed, code
        self.analyzer_, self.terms_, self.profile_ = analyzer, terms, profile
        self.classes_: Any = np.array(list(columns)) if is_indicator else list(columns)
        self.names_ = shown_names
        self.uris_, self.concepts_ = known.uris, known.concepts
        self.has_vocabulary_, self.deprecated_ = bool(vocabulary), known.deprecated
        self.unmatched_ = [label for label in given[0] if label not in known.same]
        self.excluded_: list[int] = []
        self.ids_ = ids
        self.sources_: list[str] = []
        self.flags_: dict[str, Any] = {}
        self.excerpts_ = [" ".join(t.split(maxsplit=self.excerpt))[: self.excerpt] for t in texts]
        return self

    def _parts(self, has_dates: bool, has_broader: bool) -> list[str]:
        """The parts that are wanted, and that the data allows."""
        allowed = {"dates": has_dates, "broader": has_broader, "pairs": self.pairs}
        allowed |= {"mentions": "names" not in self.without, "meanings": bool(self.encoder)}
        wanted = (part for part in PARTS + OTHER_PARTS if part not in self.without)
        return [part for part in wanted if allowed.get(part, True)]

    def names_in(self, code: str) -> Names:
        """Each name that a label has in a language, with the label's usual name."""
        pairs = []
        for label, name in zip(self.classes_, self.names_, strict=True):
            concept = self.concepts_.get(self.uris_.get(label, ""))
            if concept and code in concept.names:
                spellings = *concept.alternatives.get(code, ()), concept.names[code]
                pairs += [(spelling, name) for spelling in spellings]
        return tuple(pairs)

    def fit_corpus(
        self, corpus: Corpus, vocabulary: Vocabulary | None = None, embedded: Any = None
    ) -> Self:
        """`fit`, with all that a corpus knows, and by default with its own vocabulary.

        Its labels that are on no text are left out, unless the vocabulary has them.
        """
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
            groups=corpus.groups,
            embedded=embedded,
            uris=corpus.label_uris,
            vocabulary=dict(corpus.vocabulary or {}) if vocabulary is None else vocabulary,
        )

    def out_of_fold(self, corpus: Corpus, folds: int = 5) -> Any:
        """Score each document of a corpus with a tagger that has not seen it, nor its group.

        The data frame has `id`, `label`, `name`, `score` and `given`, with a row for each label
        that a document was given, and for each other that scores at least 0.01.
        """
        from eurlex_tagger.out_of_fold import out_of_fold

        return out_of_fold(self, corpus, folds)

    def trial(self, test: Corpus) -> Trial:
        """The answers for a test corpus, as `cross_validate` measures them."""
        check_is_fitted(self)
        return Alignment(self, test).trial()

    def exclude(self, labels: Iterable[str]) -> Self:
        """Never suggest these labels from now on. Give each as its label, URI or name."""
        check_is_fitted(self)
        labels = inputs.strings(labels, "the labels to exclude")
        uris = match_labels(self.concepts_, labels, self.name_language_) if labels else {}
        excluded = set(self.excluded_)
        for wanted in labels:
            columns = [
                j
                for j, (label, name) in enumerate(zip(self.classes_, self.names_, strict=True))
                if wanted in (label, name) or self.uris_.get(label, "") == uris.get(wanted)
            ]
            if not columns:
                raise InputError(f"cannot exclude {wanted!r}: the tagger has no such label")
            excluded.update(columns)
        self.excluded_ = sorted(excluded)
        return self

    def name_languages(self) -> list[str]:
        """The codes of the languages in which labels can be named."""
        codes = {code for concept in self.concepts_.values() for code in concept.names}
        return sorted({code or self.name_language_ for code in codes or [""]} - {""})

    def suggest(
        self,
        texts: Iterable[str],
        limit: int | None = None,
        threshold: float = 0.0,
        language: str | None = None,
        precision: float | None = None,
    ) -> list[Suggestions]:
        """Each text's best labels, best first: at most `limit`, and none below `threshold`.

        With `precision`, such as 0.9, it keeps only suggestions of which that share is right. With
        none of the three, it gives six. `language` is that of the names, such as "fr" or "french".
        A text without a known word gets no suggestions, and one in the wrong language gets low
        scores. The list of such a text has a `warning`.
        """
        return self._answer(texts, limit, threshold, language, precision, explain=False)

    def explain(
        self,
        texts: Iterable[str],
        limit: int | None = None,
        threshold: float = 0.0,
        language: str | None = None,
        precision: float | None = None,
    ) -> list[Suggestions]:
        """As `suggest`, but each suggestion is an `Explanation`, with its words and precedents."""
        return self._answer(texts, limit, threshold, language, precision, explain=True)

    def threshold_for(self, precision: float) -> float:
        """The lowest threshold that gave this precision on held-out documents, with some room."""
        check_is_fitted(self)
        if self.record_ is None:
            raise InputError("this model is too old to promise a precision: train it again")
        return self.record_.threshold(precision, self.excluded_)

    def predict(self, texts: Iterable[str]) -> Any:
        """Each text's label set, best first: the one with the highest expected F1, or none.

        A tagger that has learned from a 0/1 array answers with one.
        """
        sets = self.judge(texts, lambda scored: [self.classes_[j] for j in scored.label_set()])
        if isinstance(self.classes_, list):
            return sets
        return np.array([np.isin(self.classes_, own) for own in sets], int)

    def decision_function(self, texts: Iterable[str]) -> np.ndarray:
        """Log-odds, texts by `classes_`. Without a known word, those of the labels' frequencies."""
        rows = self.judge(texts, lambda scored: scored.log_odds)
        return np.array(rows, np.float32).reshape(len(rows), len(self.classes_))

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Probabilities, texts by `classes_`."""
        return expit(self.decision_function(texts))

    def transform(self, texts: Iterable[str]) -> csr_matrix:
        """The tagger's own TF-IDF vectors, for other learners."""
        check_is_fitted(self)
        return self.terms_.transform([*map(self.analyzer_.stems, inputs.strings(texts, "texts"))])

    def judge(self, texts: Iterable[str], conclude: Callable[[TextScores], Any]) -> list[Any]:
        """Apply `conclude` to each text's scores. No text's batch changes its result."""
        check_is_fitted(self)
        texts = inputs.strings(texts, "texts")
        size = min(self.index_.block_size(8), -(-len(texts) // parallel.n_threads(self.n_jobs)))
        with _blas().limit(limits=1, user_api="blas"):
            blocks = self._map(
                lambda rows: list(map(conclude, score_block(self, texts[rows]))),
                parallel.batches(len(texts), max(size, 1)),
            )
        return [result for block in blocks for result in block]

    def knows(self, stem: str) -> bool:
        """Whether a training text or a label's name has this stem."""
        names = self.index_.thesaurus
        return stem in self.terms_.columns or stem in names.columns or stem in names.phrases

    def _map(self, function: Callable[[Any], Any], items: Any, stage: str = "") -> list[Any]:
        verbose = bool(stage and self.verbose)
        return parallel.run(function, items, self.n_jobs, description=stage, verbose=verbose)

    def _answer(
        self,
        texts: Any,
        limit: int | None,
        threshold: float,
        language: str | None,
        precision: float | None,
        explain: bool,
    ) -> list[Suggestions]:
        check_is_fitted(self)
        if not 0 <= threshold <= 1:
            raise InputError(f"threshold must be a probability from 0 to 1; got {threshold!r}")
        if precision is not None:
            threshold = max(threshold, self.threshold_for(precision))
        if limit is None:
            limit = len(self.classes_) if threshold else USUAL_LIMIT
        check_count("limit", limit)
        if language is not None:
            codes = {language_code(code, strict=False): code for code in self.name_languages()}
            if (wanted := language_code(language, strict=False)) != self.name_language_:
                check_choice(
                    "the language of the names", codes.get(wanted, language), codes.values()
                )
            language = codes.get(wanted)

        def name(j: int) -> str:
            concept = self.concepts_.get(self.uris_.get(self.classes_[j], ""))
            return (concept and language and concept.names.get(language)) or self.names_[j]

        def answer(scored: TextScores) -> Suggestions:
            labels = (scored.assured if precision else scored.best)(limit, threshold).tolist()
            kind: Any = Explanation if explain else Suggestion
            reasons = grounds(self, scored, labels, name) if explain and labels else repeat(())
            suggestions = Suggestions()
            for j, own in zip(labels, reasons, strict=False):
                uri = self.uris_.get(self.classes_[j])
                suggestions.append(kind(self.classes_[j], name(j), scored.score(j), *own, uri=uri))
            suggestions.warning = scored.warning
            if precision and scored.foreign and not scored.warning:
                name_of = language_name(scored.foreign)
                suggestions.warning = f"no precision can be promised for a text in {name_of}"
            return suggestions

        return self.judge(texts, answer)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate(state))

    def _check_state(self) -> None:
        if self.recipe_ > RECIPE:
            raise InputError(f"it has the newer recipe {self.recipe_}: upgrade eurlex-study")
        self.index_.check_shapes()
        (n, d), k = self.index_.X.shape, self.index_.Y.shape[1]
        sized: list[Any] = [self.ids_, self.excerpts_, self.classes_, self.names_]
        sized.append(self.terms_.weights)
        columns = list(self.terms_.columns.values())
        if list(map(len, sized)) != [n, n, k, k, d] or columns != list(range(d)):
            raise InputError("the tagger's terms, labels and documents do not fit its matrices")
