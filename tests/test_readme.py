"""Every figure in the README's findings is in the shipped tables."""

import json
import re
from pathlib import Path

from eurlex_bench import report
from eurlex_bench.cases.jobs import PLAYOFF, TREES, TUNED

ROOT = Path(__file__).parents[1]
FINDINGS = " ".join((ROOT / "README.md").read_text("utf-8").split("## ")[1].split())
FIGURE = r"\d+ of \d+|\d+\.\d+"
TARGETS = report.load().query("kind == 'target'").set_index("name")


def lead(name):
    return "{median:.1f} points (95% interval: {low:.1f} to {high:.1f})".format(**TARGETS.loc[name])


def sentences():
    """What the README must say about the benchmark."""
    ratio = TARGETS["median"]["Real data: time / the fastest tree's, geometric mean"]
    yield lead("Real data: mean lead")
    yield f"{ratio:.1f} times the time"
    yield lead("Tagger's lead over Annif on tibkat")
    frame = report.load()
    rows = report.medians(frame[frame.case == "playoff"])
    for data in re.findall(r"\| ([^|]+) \| \d", FINDINGS.replace("`", "")):
        if data in rows.index:
            precision, seconds = rows.loc[data].precision, rows.loc[data].total_s
            cells = precision[PLAYOFF], precision[list(TUNED)].max(), precision["DualMLPP"]
            cells += seconds[PLAYOFF], seconds[list(TREES)].min()
            yield f"{data} | " + " | ".join(f"{cell:.1f}" for cell in cells)


def test_each_figure_is_the_benchmarks_or_is_guarded_on_the_front_page():
    rest = FINDINGS.replace("`", "")
    for sentence in sentences():
        assert sentence in rest
        rest = rest.replace(sentence, "")
    cells = json.loads((ROOT / "notebooks/index.ipynb").read_bytes())["cells"]
    guards = ["".join(c["source"]) for c in cells if "guard" in c["metadata"].get("tags", ())]
    assert set() < set(re.findall(FIGURE, rest)) <= set(re.findall(FIGURE, "".join(guards)))
