import shutil
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from eurlex_bench import inputs, long_tail, problems, report, standin, tagging, tasks
from eurlex_bench.cases import CASES, tagger
from eurlex_bench.cases.jobs import PLAYOFF, playoff, scored, time_ratio, timed, trees
from eurlex_bench.cases.playoff import leads
from eurlex_bench.journal import Journal
from eurlex_bench.peers.svm import SVM
from eurlex_bench.problems import NOTHING, Problem, Settings
from eurlex_bench.run import call, run
from eurlex_bench.targets import Case, Job, Target, combined, lead, mean_lead
from eurlex_book import speed
from eurlex_data.corpora import CorpusUnavailable, load
from eurlex_data.corpora.demo import generate
from eurlex_study import InputError
from eurlex_study.study import pieces
from eurlex_study.study.evaluate import cross_validate
from eurlex_study.study.machine import peak_bytes
from eurlex_study.study.reproduce import reproduce
from eurlex_study.study.significance import paired_test
from eurlex_tagger import Tagger

VERSION_1 = Path(__file__).parents[1] / "formats" / "bench-1.csv"


@pytest.fixture(autouse=True)
def own_journal(monkeypatch, tmp_path):
    monkeypatch.setattr("eurlex_bench.journal.cache_dir", lambda: tmp_path / "cache")


@pytest.fixture(scope="module")
def corpus():
    return generate("subject_matter", documents=200)


@pytest.fixture
def scripted(monkeypatch):
    """Make jobs whose runs give the listed seconds. An error is raised."""

    scripts = {}

    def call(job, files, threads):
        found = scripts[job.name].pop(0)
        if isinstance(found, BaseException):
            raise found
        return {"fit_s": found}

    def job(title, *script, problem=NOTHING, once=False, **options):
        scripts[title] = list(script)
        return Job(title, problem, tasks.show_help, options, once)

    monkeypatch.setattr("eurlex_bench.run.call", call)
    return job


def results(**cases):
    cases = {name: Case(name, targets) for name, targets in cases.items()}
    journal = Journal(Settings())
    frame = pd.concat(run(cases, Settings(), journal), ignore_index=True)
    journal.close()
    return frame


def test_ratios_ranges_and_verdicts(scripted):
    a, b = scripted("a", 1, 6, 2), scripted("b", 4, 5, 8)  # a fourth run of either would fail
    frame = results(
        one=[Target("ratio", a["fit_s"] / b["fit_s"], at_most=0.4)],
        two=[Target("best", combined(min, [b["fit_s"], a["fit_s"]]), at_least=2.5)],
    )
    verdicts = frame[frame.kind == "target"][["median", "min", "max", "runs", "status"]]
    assert verdicts.to_numpy().tolist() == [[0.25, 0.25, 1.2, 3, "met"], [2, 1, 5, 3, "missed"]]
    assert "0.25 (0.25 to 1.2) ×" in report.format_report(frame)
    assert report.measurements(frame).what.tolist() == ["a", "b"]


def test_a_stopped_run_goes_on_and_a_finished_one_starts_anew(scripted, command, monkeypatch):
    job = scripted("a", 1, 2, KeyboardInterrupt(), 9, 4, 5, 6)
    monkeypatch.setitem(CASES, "small", Case("small", [Target("t", job["fit_s"], at_most=2)]))
    arguments = "bench", "--case", "small", "--out", "bench.csv"
    assert command(*arguments)[0] != 0
    assert "2 (1 to 9) s" in command(*arguments)[1]
    assert "5 (4 to 6) s" in command(*arguments)[1]


def test_what_is_missing_or_fails_is_shown(scripted, tmp_path, monkeypatch):
    monkeypatch.setenv("EURLEX_STUDY_PECOS", str(tmp_path / "nothing"))

    def absent(settings):
        raise CorpusUnavailable("no such corpus here")

    jobs = [
        scripted("a", name="pecos"),
        scripted("b", problem=Problem("absent", absent)),
        scripted("c", 1, RuntimeError("ended by SIGKILL")),
    ]
    frame = results(case=[Target(job.name, job["fit_s"], at_most=1) for job in jobs])
    frame = report.update(frame, tmp_path / "bench.csv")
    assert report.targets(frame).verdict.tolist() == ["not run", "not run", "failed"]
    for cause in ("EURLEX_STUDY_PECOS must", "no such corpus here", "SIGKILL"):
        assert cause in report.format_report(frame)


def test_a_partial_run_replaces_only_its_own_rows(scripted, tmp_path):
    def case(seconds):
        return [Target("t", scripted("a", seconds, once=True)["fit_s"], at_most=2)]

    path = tmp_path / "bench.csv"
    report.update(results(one=case(1), two=case(2)), path)
    report.update(results(one=case(3)), path)
    table = report.targets(report.load(path))
    assert table[["case", "measured"]].to_numpy().tolist() == [["one", "3 s"], ["two", "2 s"]]
    assert "t: 3 s (at most 2)" in (tmp_path / "bench-targets.svg").read_text()
    drawing = (plot := tmp_path / "bench-times.svg").read_text()
    plot.write_text(drawing.replace("</svg>", "<text>Ours</text></svg>"))
    with pytest.raises(InputError, match="not a plot of the benchmark"):
        report.check_writable(tmp_path / "bench.csv")
    plot.write_text(drawing)


def test_a_table_of_version_1_opens_and_takes_new_rows(scripted, tmp_path):
    path = Path(shutil.copy(VERSION_1, tmp_path))
    old = report.load(path)
    assert report.targets(old).measured[0] == "0.233 (0.231 to 0.285) ×"
    assert speed.overall(speed.against_trees(old)).lead[PLAYOFF] == pytest.approx(2.61, abs=0.01)
    report.check_writable(path)
    new = report.update(results(new=[Target("t", scripted("a", 1, once=True)["fit_s"])]), path)
    pd.testing.assert_frame_equal(new[: len(old)], old, check_dtype=False)
    assert new.command.iloc[-1].startswith("eurlex-study") and new.status[len(old)] == "reported"


def test_what_others_wrote_is_not_replaced(tmp_path):
    path = Path(shutil.copy(VERSION_1, tmp_path / "bench.csv"))
    Figure().savefig(tmp_path / "bench-times.svg")
    with pytest.raises(InputError, match="not a plot of the benchmark"):
        report.check_writable(path)
    pd.read_csv(path).assign(mine="checked").to_csv(path, index=False)
    with pytest.raises(InputError, match="column 'mine'"):
        report.check_writable(path)
    report.check_writable(report.default_path())


def test_a_name_gives_the_same_row_in_every_command(corpus, command, monkeypatch, tmp_path):
    corpus = replace(corpus, split=(np.arange(150), np.arange(150, 200)))
    problem = Problem("small", lambda _: corpus)
    ours, peer = timed(PLAYOFF, problem, "playoff", singly=True), scored("SVM", problem, "svm")
    monkeypatch.setitem(CASES, "small", Case("small", [Target("lead", lead(ours, [peer]))]))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(pieces, "cache_dir", lambda: tmp_path)

    evaluated = cross_validate(corpus, "playoff,svm").set_index("learner")
    tables = reproduce(corpus, tmp_path / "out", only="practice", verbose=False)
    monkeypatch.setattr(pieces.Piece, "compute", None)  # The tuned peer must come from the store.
    status, out, _ = command("bench", "--case=small", "--repeats=1", "--threads=1", "--out=~/b.csv")
    assert status == 0, out
    frame = report.load("~/b.csv")
    benched = report.medians(frame).loc["small"].rename(str.lower)
    for rows in tables["practice"].set_index("learner"), benched:
        own, expected = (
            x.loc[evaluated.index, [f"precision_at_{k}" for k in (1, 3, 5)]]
            for x in (rows, evaluated)
        )
        assert own.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)
    assert frame.low[0] <= frame["median"][0] <= frame.high[0]
    assert benched.top5_ms["playoff"] > 0 and 0.05 < benched.peak_gb["playoff"] < 3


@pytest.fixture(scope="module")
def small():
    corpus = generate("subject_matter", documents=60)
    return replace(corpus, split=(np.arange(40), np.arange(40, 60)))


def test_the_taggers_cases_go_by_their_short_names(small, command, monkeypatch):
    problem = Problem("small", lambda _: small)
    monkeypatch.setitem(tagger.UNTIMED, "tagger-parts", Case("", [tagger.part("svm", problem)]))
    status, out, _ = command("bench", "--tagger", "--case", "parts", "--out", "bench.csv")
    assert status == 0, out
    frame = report.load("bench.csv")
    whole, without = (
        100 * cross_validate(small, {"own": Tagger(without=parts)}).mean_precision[0]
        for parts in ((), ["svm"])
    )
    assert report.medians(frame).precision.tolist() == pytest.approx([whole, without], abs=1e-3)
    assert frame.low[0] <= frame["median"][0] <= frame.high[0]
    assert command("bench", "--tagger", "--case", "playoff")[0] == 2


def test_the_taggers_scores_and_warnings_are_counted(small, tmp_path):
    train, test = small.subset(slice(40)), replace(small.subset(slice(40, 60)), name="own")
    foreign = replace(test, name="foreign", texts=["Tämä on kokonaan toista kieltä"] * 20)
    files = [tmp_path / "own", tmp_path / "foreign"]
    for file, part in zip(files, [test, foreign], strict=True):
        pd.to_pickle((train, part), file)
    bins, pages = pd.Series(tagging.scores(files, 1)), tagging.pages(files, 1)
    assert bins.filter(like="suggestions").sum() == 20 * 6
    assert (pages["own: warnings"], pages["own: documents"]) == (0, 20)
    assert pages["foreign: top_score"] < pages["own: top_score"]
    assert pages["foreign: precision"] < pages["own: precision"]


def test_a_name_finds_a_label_that_has_no_training_document(small):
    names = [*small.label_names[:-1], "zebra crossings"]
    Y = small.Y.tolil()
    Y[:, -1] = 0
    train = replace(small, Y=Y.tocsr(), label_names=names)
    test = replace(small.subset([0]), texts=["zebra crossings"])
    found = [
        make().fit_corpus(train).trial(test).answers(slice(None))[0].argmax()
        for make in (inputs.all_stems, inputs.with_names)
    ]
    assert found[0] != found[1] == len(names) - 1


def test_the_encoder_joins_the_stems_with_equal_weight(small, monkeypatch):
    monkeypatch.setattr(inputs, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install sentence-transformers"):
        inputs.with_encoder()
    monkeypatch.setattr(inputs, "find_spec", lambda name: name)
    monkeypatch.setattr(inputs, "_VECTORS", dict.fromkeys(small.texts, (0.6, 0.8)))
    X = inputs.with_encoder().fit_corpus(small)._features(small.texts).toarray()
    assert np.allclose(X[:, -2:], [0.6, 0.8]) and np.allclose((X[:, :-2] ** 2).sum(axis=1), 1)


def test_a_process_has_its_own_threads_and_peak_memory():
    def task(size, threads):
        from threadpoolctl import threadpool_info

        from eurlex_study.learners.parallel import n_threads

        b"x" * size
        pools = [n_threads(-1), *(pool["num_threads"] for pool in threadpool_info())]
        return {"peak_gb": peak_bytes() / 1e9, "threads": max(pools)}

    job = Job("probe", NOTHING, task)
    small, large = call(job, 0, threads=1), call(job, 200_000_000, threads=2)
    assert large["peak_gb"] - small["peak_gb"] == pytest.approx(0.2, abs=0.03)
    assert (small["threads"], large["threads"]) == (1, min(2, joblib.cpu_count()))


def test_playoff_is_held_to_the_best_tuned_peer_and_to_the_fastest_tree():
    job, samples = playoff(problems.DEMO), np.array([0.6, 0.62, 0.67])
    figure = leads("demo", [job])[-1].figure
    found = {job: {"precision": 63, "total_s": 3, "samples": samples, "folds": 3}}
    for peer, precision in zip(figure.jobs[1:], [50, 61, 60, 55], strict=True):
        found[peer] = {"precision": precision, "samples": [precision / 100] * 3}
    found |= {tree: {"total_s": s} for tree, s in zip(trees(job.problem), [12, 6, 7], strict=True)}
    assert (figure.value(found), time_ratio(job).value(found)) == (2, 0.5)
    test = paired_test(100 * samples, [61] * 3, folds=10)
    assert figure.interval(found) == pytest.approx((test["low"], test["high"]))


def test_a_mean_lead_has_the_interval_of_its_data_sets():
    jobs = [Job(str(n), NOTHING, None) for n in range(3)]
    found = {job: {"precision": value} for job, value in zip(jobs, [1, 2, 3], strict=True)}
    figure = mean_lead([job["precision"] for job in jobs])
    half = 4.3027 / np.sqrt(3)  # Student's t with two degrees of freedom
    assert figure.interval(found) == pytest.approx((2 - half, 2 + half), abs=1e-3)


def test_a_name_is_one_job_on_each_problem():
    seen = {}
    for job in (job for case in CASES.values() for job in case.jobs):
        model = {key: value for key, value in job.options.items() if key != "singly"}
        assert seen.setdefault((job.problem.title, job.name), model) == model


def test_the_long_tail_has_every_label_and_most_are_rare():
    X, Y, _, Y_test = long_tail.generate(scale=0.01)
    sizes = Y.getnnz(axis=0)
    assert (X.shape[0], Y_test.shape) == (4000, (200, 3250))
    assert sizes.min() == 1 and np.median(sizes) <= 3 and sizes.max() > 10 * np.median(sizes)


@pytest.mark.parametrize(
    "arguments",
    ["--case nope", "--scale 0", "--repeats 0", f"--out {Path(__file__)}"],
)
def test_mistakes_are_refused_before_anything_runs(arguments, scripted, command):
    assert command("bench", *arguments.split(" ", 1))[0] == 2


def test_the_stand_in_is_seeded_and_its_words_follow_the_labels(corpus):
    fold = standin.generate(corpus.Y, documents=3)
    for ours_, again in zip(fold, standin.generate(corpus.Y, documents=3), strict=True):
        assert (ours_ != again).nnz == 0
    assert (fold.X_train.shape, fold.X_test.shape) == ((540, 5000), (60, 5000))
    scores, _ = SVM().fit(fold.X_train, fold.Y_train).rank_and_predict(fold.X_test)
    assert fold.Y_test[np.arange(60), scores.argmax(axis=1)].mean() > 0.7


def test_more_labels_keep_the_size_of_each_label_set(corpus):
    one, ten = (standin.generate(corpus.Y, labels=labels).Y_train for labels in (1, 10))
    assert ten.shape[1] == 10 * one.shape[1]
    assert np.array_equal(ten.getnnz(axis=1), one.getnnz(axis=1))


def test_the_stand_in_has_the_papers_size(real_data):
    X, Y, X_test, _ = standin.generate(load("eurlex-labels", "eurovoc").Y)
    assert (X.shape, X_test.shape, Y.shape[1]) == ((17_413, 5000), (1935, 5000), 3956)
    assert 250 <= X.nnz / X.shape[0] <= 300
