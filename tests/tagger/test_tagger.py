import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.special import logit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from eurlex_bench import tagging
from eurlex_data.corpora.demo import generate
from eurlex_study import InputError, Tagger, load_model, save_model
from eurlex_study.kernels import matches
from eurlex_tagger import PARTS, svms, training
from eurlex_tagger.answers import TextScores
from eurlex_tagger.estimator import RECIPE
from eurlex_tagger.evidence import queries_of
from eurlex_tagger.kernels import rows_of
from eurlex_tagger.terms import Analyzer
from eurlex_tagger.training import inner_folds

TEXTS = ["Imports of olive oil", "Quotas for cod", "Aid for olive groves", "Cod fishing"]
LABELS = [["olives"], ["fish"], ["olives"], ["fish"]]
KEPT = Path(__file__).parents[1] / "formats" / "tagger"


@pytest.fixture(scope="module")
def parts():
    corpus = generate("eurovoc", documents=450)
    return corpus.subset(slice(300)), corpus.subset(slice(300, None))


@pytest.fixture(scope="module")
def tagger(parts):
    return Tagger().fit_corpus(parts[0])


def hit_rate(tagger, test):
    tops = (found[0].label for found in tagger.suggest(test.texts, 1))
    return np.mean([top in own for top, own in zip(tops, test.label_sets(), strict=True)])


def test_a_pairs_svm_reaches_liblinears_optimum():
    rng = np.random.default_rng(0)
    X = normalize(rng.random((40, 9))).astype(np.float32)
    signs = rng.choice([-1, 0, 1], 40).astype(np.float32)
    svm = LinearSVC(fit_intercept=False, tol=1e-8).fit(X[signs != 0], signs[signs != 0])
    weights = matches.train_pair(X @ X.T, signs, 1.0, 300)
    assert weights @ X == pytest.approx(svm.coef_[0], abs=1e-3)
    assert not weights[signs == 0].any()


def test_each_label_and_each_group_of_the_tree_scores_its_own_documents():
    X, Y = csr_matrix(np.eye(37, dtype="f4")), csr_matrix(np.eye(37, 40, 3, dtype="f4"))
    tree = svms.fit_svms(X, Y, True, 0, 1)
    found = tree.scores(rows_of(X))
    for row, (score, group) in enumerate(zip(found["svm"], found["svm_group"], strict=True)):
        assert score.argmax() == row + 3 and group[row + 3] == group.max() > group.min()
    assert len(set(tree.groups)) == 5


def test_a_tree_and_few_examined_labels_keep_the_best_ones(tagger, parts, monkeypatch, tmp_path):
    monkeypatch.setattr(training, "MOST_FLAT_PAIRS", 0)
    save_model(Tagger().fit_corpus(parts[0].subset(slice(150))), tmp_path / "model")
    in_tree = load_model(tmp_path / "model")
    assert in_tree.index_.svm.groups is not None and hit_rate(in_tree, parts[1]) > 0.85
    few, texts = copy.copy(tagger), parts[1].texts[:20]
    few.index_ = tagger.index_._replace(most_examined=40)
    scores, all_scores = few.predict_proba(texts), tagger.predict_proba(texts)
    assert (scores != all_scores).any() and np.median(abs(scores - all_scores)) < 0.002
    assert scores.max(axis=1) == pytest.approx(all_scores.max(axis=1), abs=1e-5)


def test_a_very_common_word_finds_no_neighbours():
    tagger = Tagger().fit(["the cod", "the oil", "the gas"], [["a"], ["b"], ["c"]])
    queries = queries_of([[]], tagger.transform(["the oil"]), 3, 0)
    for most, related in ((3, [True] * 3), (2, [False, True, False])):
        similarity = tagger.index_._replace(most_postings=most).neighbours(queries)[0].data
        assert (similarity > 0).tolist() == related and similarity.argmax() == 1


def test_references_to_acts_are_words():
    assert (
        Analyzer("english", frozenset(), None).stems("Amending Directive 2003/87/EC")[2]
        == "2003/87"
    )


def test_scores_are_probabilities_and_sets_have_the_right_size(tagger, parts):
    test = parts[1]
    found = tagger.suggest(test.texts)
    scores = np.array([[each.score for each in row] for row in found])
    hits = [
        [each.label in own for each in row]
        for row, own in zip(found, test.label_sets(), strict=True)
    ]
    assert (np.diff(scores) <= 0).all()
    assert hit_rate(tagger, test) > 0.9
    assert tagging.calibration_error(tagging.reliability(scores, np.array(hits))) < 0.05
    assert sum(map(len, tagger.predict(test.texts))) == pytest.approx(test.Y.nnz, rel=0.25)
    assert scores == pytest.approx(-np.sort(-tagger.predict_proba(test.texts))[:, :6], abs=1e-6)


def test_fifty_documents_suffice(parts):
    assert hit_rate(Tagger().fit_corpus(parts[0].subset(slice(50))), parts[1]) > 0.7


def test_threads_batches_and_the_global_seed_change_nothing(tagger, parts):
    np.random.seed(5)  # noqa: NPY002
    alone = clone(tagger).set_params(n_jobs=1).fit_corpus(parts[0])
    texts = parts[1].texts[:20]
    assert [alone.suggest([text])[0] for text in texts] == tagger.suggest(texts)


def test_a_text_without_known_words_keeps_its_place(tagger, parts):
    texts = ["", "?! ...", parts[1].texts[0], "zzzqqq \ud800"]
    for answer in (tagger.suggest, tagger.explain, tagger.predict):
        assert [bool(found) for found in answer(texts)] == [False, False, True, False]
    assert np.isfinite(tagger.decision_function(texts)).all()
    assert tagger.decision_function([]).shape == (0, len(tagger.classes_))


def test_limit_and_threshold(tagger, parts):
    everything = tagger.suggest(parts[1].texts[:1], limit=10**30)[0]
    assert sorted(each.label for each in everything) == tagger.classes_
    likely = tagger.suggest(parts[1].texts[:1], 100, threshold=0.5)[0]
    assert likely == [each for each in everything if each.score >= 0.5] != []


def test_a_name_finds_a_label_that_no_text_has():
    tagger = Tagger().fit(TEXTS, LABELS, names={"7": "sugar beet", "8": "nuclear power"})
    assert tagger.suggest(["Sugar beets"])[0][0][:2] == ("7", "sugar beet")


def test_ties_do_not_follow_the_order_of_labels():
    seeds = range(12)
    taggers = (Tagger(random_state=seed).fit(TEXTS, [["1", "2"]] * 4) for seed in seeds)
    assert {tagger.suggest(["cod"])[0][0].label for tagger in taggers} == {"1", "2"}


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["cod"], [["a"]]),
        (TEXTS * 3, [["a"]] * 12),
        ([*TEXTS, ""] * 3, [["a", "a"], ["a", "b"], [], ["a"], ["c"]] * 3),
        (["cod", *[""] * 9], [["a"]] * 10),
    ],
)
def test_odd_corpora_fit(texts, labels):
    (found,) = Tagger().fit(texts, labels).explain(["cod"])
    assert found[0].label in ("a", "b")
    assert all(0 <= each.score <= 1 for each in found)


@pytest.mark.parametrize("part", [*PARTS, "fusion"])
def test_leaving_a_part_out_changes_the_scores(parts, part):
    train, texts = parts[0].subset(slice(30)), parts[1].texts[:3]
    given = {"broader": train.broader, "dates": np.arange(30).astype("datetime64[D]")}
    given["names"] = dict(zip(train.label_ids, train.label_names, strict=True))
    whole, less = (
        Tagger(without=without).fit(train.texts, train.label_sets(), **given).predict_proba(texts)
        for without in ([], [part])
    )
    assert np.isfinite(less).all()
    assert (whole != less).any()


def test_the_fusion_learns_on_documents_that_the_evidence_has_not_seen():
    for dated in (False, True):
        folds = inner_folds(np.arange(100), dated, np.random.default_rng(0))
        assert len(folds) == 5
        for rest, held in folds:
            assert not set(rest) & set(held)
            assert (rest.max() < held.min()) == dated


def test_texts_that_occur_twice_do_not_raise_the_scores():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in rng.integers(60, size=8)) for _ in range(130)]
    labels = [[str(n)] for n in rng.integers(10, size=100)]
    tagger = Tagger().fit(texts[:100] + [text.upper() for text in texts[:100]], labels * 2)
    assert tagger.predict_proba(texts[:30]).max(axis=1).mean() < 0.6  # The labels are random.
    for rest, held in inner_folds(np.tile(np.arange(50), 2), False, rng):
        assert len(rest) == 80 and not set(rest % 50) & set(held % 50)


def test_the_texts_of_a_group_are_held_out_together():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in rng.integers(600, size=8)) for _ in range(100)]
    twice, labels = texts + [f"{text} again" for text in texts], [[str(n % 10)] for n in range(200)]
    apart, together = (
        Tagger().fit(twice, labels, groups=groups).predict_proba(texts).max(axis=1).mean()
        for groups in (None, [*range(100)] * 2)
    )
    assert together < 0.6 < apart  # Only a text's twin tells its label.


def test_translations_are_held_out_together_without_being_asked(monkeypatch):
    seen = []
    monkeypatch.setattr(training, "inner_folds", lambda groups, *_: seen.extend(groups) or [])
    frames = "The fishermen ask for {} new quotas", "Les pêcheurs demandent {} nouveaux quotas"
    texts = [frame.format(number) for frame in frames for number in range(20)]
    Tagger().fit(texts, [[str(number % 2)] for number in range(40)])
    assert seen == [*range(20)] * 2


@pytest.mark.parametrize(
    ("chances", "expected"), [([0.02, 0.01], []), ([0.1, 0.6], [1]), ([0.9, 0.8, 0.1], [0, 1])]
)
def test_a_label_set_may_be_empty(chances, expected):
    (query,) = queries_of([[]], csr_matrix((1, 1)), len(chances), 0)
    assert TextScores("", logit(chances), None, query).label_set().tolist() == expected


def test_precedents_have_the_label_and_not_the_rival(tagger, parts):
    train, texts = parts[0], parts[1].texts[:10]
    labels = dict(zip(train.ids, train.label_sets(), strict=True))
    for text, found, plain in zip(texts, tagger.explain(texts), tagger.suggest(texts), strict=True):
        assert [each[:3] for each in found] == list(map(tuple, plain))
        assert found[0].words and found[0].precedents
        for each in found:
            assert all(word in text.lower() for term in each.words for word in term.split())
            for precedent in each.precedents:
                assert each.label in labels[precedent.id]
                assert each.rival not in labels[precedent.id]


def test_dates_keep_ids_with_their_texts():
    dates = ["2020-01-01", "2001-01-01", None, "2010-01-01"]
    tagger = Tagger(excerpt=200).fit(TEXTS, LABELS, ids=list("abcd"), dates=dates)
    first = tagger.explain(["cod quotas"])[0][0].precedents[0]
    assert (first.id, first.excerpt) == ("b", "Quotas for cod")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Tagger().fit("text", LABELS), "texts must be a list"),
        (lambda: Tagger().fit([*TEXTS[:3], None], LABELS), "item 3 is None"),
        (lambda: Tagger().fit(TEXTS, LABELS[:3]), "labels has 3"),
        (lambda: Tagger().fit(TEXTS, ["a", "b", "a", "b"]), "labels of text 0"),
        (lambda: Tagger().fit(TEXTS, 2 * np.eye(4, dtype=int)), "labels of text 0"),
        (lambda: Tagger().fit(TEXTS, csr_matrix(np.eye(4))), "one list of strings per text"),
        (lambda: Tagger().fit(TEXTS, [[]] * 4), "no training text has a label"),
        (lambda: Tagger().fit(["?"], [["a"]]), "have no words"),
        (lambda: Tagger().fit(TEXTS, LABELS, names=["a", "b"]), "names must be a dict"),
        (lambda: Tagger().fit(TEXTS, LABELS, dates=["soon"] * 4), "dates must be days"),
        (lambda: Tagger(language="elvish").fit(TEXTS, LABELS), "language must be"),
        (lambda: Tagger(without=["luck"]).fit(TEXTS, LABELS), "without must be one of"),
        (lambda: Tagger().fit(TEXTS, LABELS).suggest("cod"), "texts must be a list"),
        (lambda: Tagger().fit(TEXTS, LABELS).suggest(["cod"], 0), "limit"),
        (lambda: Tagger().fit(TEXTS, LABELS).suggest(["cod"], threshold=50), "threshold"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_an_unfitted_tagger_says_so():
    with pytest.raises(NotFittedError):
        Tagger().suggest(["cod"])


def test_saving_and_pickling_keep_the_explanations(tagger, parts, tmp_path):
    save_model(tagger, tmp_path / "model")
    texts = parts[1].texts[:10]
    for twin in (load_model(tmp_path / "model"), pickle.loads(pickle.dumps(tagger))):
        assert twin.explain(texts) == tagger.explain(texts)


def test_a_text_is_stored_only_if_that_is_asked_for(tmp_path):
    for settings in ({}, {"excerpt": 200}):
        save_model(Tagger(**settings).fit(TEXTS, LABELS), tmp_path / "model")
        assert (b"Quotas for cod" in (tmp_path / "model").read_bytes()) == bool(settings)


def test_a_model_of_another_recipe_or_of_unfitting_parts_is_refused(tmp_path):
    newer, unfitting = Tagger().fit(TEXTS, LABELS), Tagger().fit(TEXTS, LABELS)
    newer.recipe_ += 1
    unfitting.index_ = unfitting.index_._replace(associations=unfitting.index_.associations[:2])
    for tagger, cause in ((newer, "newer recipe"), (unfitting, "do not fit")):
        save_model(tagger, tmp_path / "model")
        with pytest.raises(InputError, match=cause):
            load_model(tmp_path / "model")


@pytest.mark.parametrize("recipe", range(1, RECIPE + 1))
def test_a_model_of_each_recipe_gives_the_scores_that_it_gave(recipe, tmp_path):
    """Each file was trained on 30 generated documents."""
    kept = json.loads((KEPT / f"recipe-{recipe}.json").read_text())
    save_model(loaded := load_model(KEPT / f"recipe-{recipe}.model"), tmp_path / "again")
    for tagger in (loaded, load_model(tmp_path / "again")):
        scores = tagger.decision_function(kept["texts"])
        assert scores == pytest.approx(np.array(kept["log_odds"]), abs=0.01)
        assert tagger.explain(kept["texts"])[0][0].precedents


def test_reliability_by_hand():
    bins = tagging.reliability(np.array([0.9, 1.0, 0.25, 0.25]), np.array([1, 0, 0, 0]))
    assert bins.to_numpy().tolist() == [[2, 2, 0.25, 0], [9, 2, 0.95, 0.5]]
    assert tagging.calibration_error(bins) == pytest.approx(0.35)
