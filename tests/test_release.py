"""What a release must keep in step: its version, and `make results` with the shipped results."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from typer.main import get_command

from eurlex_bench.cases import CASES
from eurlex_book.site import wheel
from eurlex_study import __version__, cli

ROOT = Path(__file__).parents[1]
DESCRIPTIONS = ("statistics", "label_frequencies")  # Every run writes these.


def test_one_version_everywhere():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert wheel.NAME in (ROOT / "book/teaching.md").read_text("utf-8")


@pytest.fixture(scope="module")
def steps():
    """The options of each command that `make results` would run, by the command's name."""
    if not shutil.which("make"):
        pytest.skip("needs make")
    dry_run = ["make", "--dry-run", "--always-make", "results"]
    printed = subprocess.check_output(dry_run, cwd=ROOT, text=True).replace("\\\n", " ")
    found = {"reproduce": [], "bench": []}
    for line in printed.splitlines():
        name, *arguments = shlex.split(line.partition("/eurlex-study ")[2]) or [""]
        if name in found:
            command = get_command(cli.app).commands[name]
            found[name].append(command.make_context(name, arguments).params)
    return found


def test_make_results_runs_just_the_shipped_experiments(steps):
    made = []
    for step in steps["reproduce"]:
        for table in step["only"].split(","):
            corpus = "generated" if table == "growth" else Path(step["corpus"]).name.split(".")[0]
            made.append((f"{step['out']}/{corpus}", table, step["folds"], step["detail_folds"]))
    shipped = set()
    for path in ROOT.glob("data/results/**/runs/*/*.json"):
        if (table := path.parent.name) not in DESCRIPTIONS:
            settings = json.loads(path.read_bytes())["origin"]["settings"]
            folder = path.parents[2].relative_to(ROOT).as_posix()
            shipped.add((folder, table, settings["folds"], settings["detail_folds"]))
    assert set(made) == shipped and len(made) == len(shipped)


def test_make_results_runs_each_shipped_case_of_the_benchmark_once(steps):
    made = [case for step in steps["bench"] for case in step["case"][0].split(",")]
    shipped = [path.stem for path in ROOT.glob("data/results/bench-runs/*")]
    assert sorted(made) == sorted(shipped) and set(made) <= set(CASES)
