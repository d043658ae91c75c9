"""The cases of Tagger, and of what a richer input is worth."""

from eurlex_bench import problems, tagging
from eurlex_bench.cases.jobs import PLAYOFF, over_tuned, playoff, scored, timed
from eurlex_bench.problems import ACTS, EUROVOC, FINNA, FULL, REUTERS, TIBKAT, Problem
from eurlex_bench.targets import Case, Job, Target, lead
from eurlex_tagger import PARTS

INPUTS = {
    "all stems": "all_stems",
    "all stems and the labels' names": "with_names",
    "a frozen encoder alone": "encoder_alone",
    "all stems and the encoder": "with_encoder",
}
"""What Playoff reads, and the function of `eurlex_bench.inputs` that gives it that."""
FLOORS = {
    EUROVOC: 68.91,
    problems.SUBJECTS: 59.71,
    problems.DIRECTORY: 37.24,
    ACTS: 84.89,
    REUTERS: 52.37,
    problems.FULL_EUROVOC: 61.67,
    problems.ARCHAEOLOGY: 31.64,
    problems.ARCHAEOLOGY_TEXTS: 41.01,
}
"""Half a point below the precision of the tagger's recipe 2."""


def _tagger(problem: Problem) -> Job:
    return scored("Tagger", problem, "tagger")


def _floor(problem: Problem) -> Target:
    figure = _tagger(problem)["precision"]
    return Target(f"Tagger on {problem.title}", figure, at_least=FLOORS[problem])


def _against_linear(problem: Problem) -> Case:
    ahead = Target(f"Tagger's lead on {problem.title}", over_tuned(_tagger(problem)))
    return Case(f"Tagger against the tuned peers on {problem.title}", [_floor(problem), ahead])


def _against_annif(title: str, *data: Problem, at_least: float | None = None) -> Case:
    targets = [_floor(problem) for problem in data if problem in FLOORS]
    for problem in data:
        ahead = lead(_tagger(problem), [scored("Annif, tuned", problem, "annif")])
        targets.append(
            Target(f"Tagger's lead over Annif on {problem.title}", ahead, None, at_least)
        )
    return Case(f"Tagger against tuned Annif on {title}, with the whole vocabulary", targets)


def part(name: str, problem: Problem) -> Target:
    """What one part of Tagger adds to its precision."""
    without = scored(f"Tagger without {name}", problem, "tagger", without=(name,))
    return Target(f"Tagger's part: {name}", lead(_tagger(problem), [without]))


def _inputs(problem: Problem) -> list[Target]:
    jobs = {
        title: scored(f"Playoff on {title}", problem, f"eurlex_bench.inputs:{name}")
        for title, name in INPUTS.items()
    }
    paper = scored(PLAYOFF, problem, "playoff")
    jobs["Tagger"] = _tagger(problem)
    return [Target(f"Input: {title}", lead(job, [paper])) for title, job in jobs.items()]


def _calibration(problem: Problem) -> Target:
    job = Job("Tagger's scores", problem, tagging.scores, once=True, reads_texts=True)
    return Target(f"Tagger's calibration error on {problem.title}", job["calibration_error"])


_pages = Job("Tagger", problems.PAGES, tagging.pages, once=True, reads_texts=True)

UNTIMED = {
    "tagger-titles-eurovoc": _against_linear(EUROVOC),
    "tagger-titles-subject_matter": _against_linear(problems.SUBJECTS),
    "tagger-titles-directory_code": _against_linear(problems.DIRECTORY),
    "tagger-acts": _against_linear(ACTS),
    "tagger-reuters": _against_linear(REUTERS),
    "tagger-tibkat": _against_annif("tibkat", *TIBKAT, at_least=8),
    "tagger-full": _against_annif("eurlex-full", problems.FULL_EUROVOC),
    "tagger-archaeology": _against_annif(
        "Annif's Finnish corpus", problems.ARCHAEOLOGY, problems.ARCHAEOLOGY_TEXTS
    ),
    "tagger-input": Case(
        "What a richer input adds to Playoff on the paper's 5,000 stems",
        [target for problem in (EUROVOC, FULL, TIBKAT[0]) for target in _inputs(problem)],
    ),
    "tagger-parts": Case(
        "What each part of Tagger adds to its precision",
        [part(name, ACTS) for name in (*PARTS, "fusion")],
    ),
    "tagger-scores": Case(
        "How far Tagger's scores are from their hit rates",
        [*map(_calibration, (EUROVOC, ACTS, REUTERS, TIBKAT[0]))],
    ),
    "tagger-pages": Case(
        "Tagger, trained on titles, on whole documents and on French",
        [Target("Tagger on the newest whole acts", _pages["newest acts, whole: precision"])],
    ),
}

_acts, _after_titles, _after_texts, _finna = (
    timed("Tagger", problem, "tagger", once=True, singly=True)
    for problem in (ACTS, problems.AFTER_TITLES, problems.AFTER_TEXTS, FINNA)
)
_svm = timed("SVM", ACTS, "svm", once=True)

TIMED = {
    "tagger": Case(
        "Tagger on eurlex-acts, and the SVM on the paper's features",
        [
            Target("Tagger: fit / the SVM's", _acts["fit_s"] / _svm["fit_s"], at_most=2),
            Target("Tagger: peak memory", _acts["peak_gb"], at_most=3),
            Target("Tagger: one document", _acts["answer_ms"], at_most=20),
        ],
    ),
    "tagger-long": Case(
        "Tagger's answer to a document of 10,000 words, with all of EuroVoc",
        [
            Target("Tagger trained on titles: 10,000 words", _after_titles["answer_ms"], 100),
            Target("Tagger trained on full texts: 10,000 words", _after_texts["answer_ms"], 100),
        ],
    ),
    "tagger-finna": Case(
        "Tagger on all of yso-finna",
        [
            Target("Tagger, yso-finna: fit", _finna["fit_s"], at_most=10 * 60),
            Target("Tagger, yso-finna: peak memory", _finna["peak_gb"], at_most=8),
            Target("Tagger, yso-finna: lead over Playoff", lead(_finna, [playoff(FINNA)]), None, 3),
            Target("Tagger, yso-finna: one title", _finna["answer_ms"], at_most=10),
        ],
    ),
}
