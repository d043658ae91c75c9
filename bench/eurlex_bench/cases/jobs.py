"""The jobs and figures that the cases share."""

from functools import cache
from typing import Any

from eurlex_bench import tasks
from eurlex_bench.problems import PAPER, Problem
from eurlex_bench.targets import Figure, Job, combined, lead

PLAYOFF, FIRST_ROUND = "Playoff", "Playoff, first round alone"
TREES = {"Omikuji": "omikuji", "napkinXC": "napkinxc", "PECOS": "pecos"}
TUNED = {f"{name}, tuned": peer for name, peer in ({"SVM": "svm"} | TREES).items()}


@cache
def timed(
    title: str,
    problem: Problem,
    name: str,
    once: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Job:
    """The job of fitting a method and asking it for the top 5. A peer has its default settings."""
    options = {"name": name} | options
    return Job(title, problem, tasks.method, options, once, threads, name == "tagger")


@cache
def scored(title: str, problem: Problem, name: str, **params: Any) -> Job:
    """The job of measuring a method's precision alone. A peer is tuned."""
    return Job(title, problem, None, {"name": name} | params)


def playoff(problem: Problem) -> Job:
    return timed(PLAYOFF, problem, "playoff", singly=problem is PAPER)


def first_round(problem: Problem) -> Job:
    return timed(FIRST_ROUND, problem, "playoff", matches=False)


def trees(problem: Problem) -> list[Job]:
    return [timed(title, problem, name) for title, name in TREES.items()]


def time_ratio(job: Job) -> Figure:
    """A job's time over that of the fastest label tree."""
    return job["total_s"] / combined(min, [tree["total_s"] for tree in trees(job.problem)])


def over_tuned(job: Job) -> Figure:
    """A job's lead over the best tuned peer on its data."""
    return lead(job, [scored(title, job.problem, name) for title, name in TUNED.items()])
