"""The cases of Playoff."""

from collections.abc import Sequence
from statistics import geometric_mean

from eurlex_bench import problems
from eurlex_bench.cases.jobs import (
    FIRST_ROUND,
    PLAYOFF,
    first_round,
    over_tuned,
    playoff,
    scored,
    time_ratio,
    timed,
    trees,
)
from eurlex_bench.problems import FINNA, OTHER, PAPER, REAL, Problem
from eurlex_bench.targets import Case, Figure, Job, Target, combined, lead, mean_lead

PARTS = {
    "the second round": "matches",
    "the pairs' margins": "pairs",
    "the neighbours' votes": "neighbours",
    "the mix's interactions": "interactions",
    "rescaling": "rescale",
}
"""The switch of each part of Playoff."""


def leads(
    title: str, jobs: Sequence[Job], mean: float | None = None, least: float | None = None
) -> list[Target]:
    """Targets for the leads over the best tuned peer on each job's data, and each lead itself."""
    each = [*map(over_tuned, jobs)]
    return [
        Target(f"{title}: mean lead", mean_lead(each), at_least=mean),
        Target(f"{title}: least lead", combined(min, each), at_least=least),
        *(Target(f"Lead on {figure.jobs[0].problem.title}", figure) for figure in each),
    ]


def _untimed(title: str, data: Sequence[Problem], mean: float | None, least: float) -> Case:
    return Case(
        f"Playoff's precision against the tuned peers. {title}",
        leads(title, [scored(PLAYOFF, problem, "playoff") for problem in data], mean, least),
        beside=[scored(FIRST_ROUND, problem, "playoff", matches=False) for problem in data],
    )


def _without(part: str, problem: Problem) -> Job:
    return scored(f"Playoff without {part}", problem, "playoff", **{PARTS[part]: False})


def _parts() -> list[Target]:
    gains = {
        part: [
            lead(scored(PLAYOFF, data, "playoff"), [_without(part, data)]) for data in REAL + OTHER
        ]
        for part in PARTS
    }
    gains["the pairs' margins, if no neighbours vote"] = [
        lead(_without("the neighbours' votes", data), [_without("the second round", data)])
        for data in REAL + OTHER
    ]
    targets = [Target(f"Gain from {part}", mean_lead(each)) for part, each in gains.items()]
    for part in "the second round", "rescaling":
        each = [over_tuned(_without(part, data)) for data in REAL]
        targets.append(Target(f"Real data: mean lead without {part}", mean_lead(each)))
    return targets


_real = [*map(playoff, REAL)]
_leads = leads("Real data", _real, mean=1, least=-0.3)
_mean = _leads[0].figure
_lower_end = Figure(_mean.jobs, lambda results: _mean.interval(results)[0], "precision", "points")
_papers_learners = {"BR": "br", "MMP": "mmp", "DualMLPP": "dmlpp", "HOMER": "homer"}
_paper, _finna, _large = map(playoff, (PAPER, FINNA, problems.LONG_TAIL))

CASES = {
    "playoff": Case(
        "Playoff on nine real data sets: precision against tuned peers, time against default trees",
        [
            Target(
                "Real data: time / the fastest tree's, geometric mean",
                combined(geometric_mean, [*map(time_ratio, _real)]),
                at_most=0.6,
            ),
            Target("Real data: lower end of the mean lead's interval", _lower_end, at_least=0),
            *_leads,
        ],
        beside=[*map(first_round, REAL)]
        + [timed(k, data, v, once=True) for data in REAL for k, v in _papers_learners.items()],
    ),
    "playoff-other": _untimed("Other data", OTHER, None, -0.3),
    "playoff-untouched": _untimed("Untouched data", problems.UNTOUCHED, 0.5, -0.5),
    "playoff-parts": Case("What each part of Playoff adds to its precision", _parts()),
    "playoff-finna": Case(
        "Playoff on all of yso-finna, against the trees on their default settings",
        [
            Target("yso-finna: lead", lead(_finna, trees(FINNA)), at_least=1),
            Target("yso-finna: time / the fastest tree's", time_ratio(_finna), at_most=0.15),
            Target("yso-finna: peak memory", _finna["peak_gb"], at_most=4),
        ],
        beside=[first_round(FINNA)],
    ),
    "playoff-paper": Case(
        "Playoff at the paper's size, against the trees on their default settings",
        [
            Target("Playoff, paper size: lead", lead(_paper, trees(PAPER)), at_least=0),
            Target("Playoff, paper size: time / the fastest tree's", time_ratio(_paper), 0.7),
            Target("Playoff, paper size: one document", _paper["top5_ms"], at_most=1.5),
        ],
        beside=[first_round(PAPER)],
    ),
    "playoff-large": Case(
        "Playoff on 2.4 million documents and 325,000 labels",
        [
            Target("2.4 million documents: time", _large["total_s"], at_most=15 * 60),
            Target("2.4 million documents: peak memory", _large["peak_gb"], at_most=16),
        ],
    ),
    "playoff-growth": Case(
        "Playoff on ten times the paper's documents, and on ten times its labels",
        [
            Target(f"Playoff, 10 × the {what}: time / 1 ×", job["total_s"] / _paper["total_s"], 15)
            for what, job in [
                ("documents", playoff(problems.MORE_DOCUMENTS)),
                ("labels", playoff(problems.MORE_LABELS)),
            ]
        ],
    ),
}
