"""The benchmark's comparison of precision and time, as tables and as charts."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from eurlex_bench import report
from eurlex_bench.cases import jobs
from eurlex_bench.cases.jobs import FIRST_ROUND, PLAYOFF, TUNED
from eurlex_book import style
from eurlex_book.output import figure

TREES = list(jobs.TREES)


def against_trees(bench: pd.DataFrame, case: str = "playoff") -> pd.DataFrame:
    """One case's timed measurements by `data` and `name`, with two more columns.

    `lead` is the precision minus that of the best tuned peer, or of the best label tree if the
    table has no tuned peer. `ratio` is the time over that of the fastest tree. Data on which
    Playoff or every tree did not run is left out.
    """
    rows = report.medians(bench[bench.case == case])
    parts = []
    for _, part in rows.groupby("data", sort=False):
        names = part.index.get_level_values("name")
        trees, tuned = part[names.isin(TREES)], part[names.isin(list(TUNED))]
        if PLAYOFF in names and len(trees):
            lead = part.precision - (tuned if len(tuned) else trees).precision.max()
            part = part.assign(lead=lead, ratio=part.total_s / trees.total_s.min())
            parts.append(part.dropna(subset="ratio"))
    return pd.concat(parts) if parts else rows[:0]


def target(bench: pd.DataFrame, name: str) -> pd.Series:
    """A figure among the targets: its `median`, and its interval from `low` to `high`."""
    (row,) = bench.index[(bench.kind == "target") & (bench.name == name)]
    return bench.loc[row, ["median", "low", "high"]].astype(float)


def grid(bench: pd.DataFrame, case: str) -> pd.DataFrame:
    """A case's quantities that are named "ROW: COLUMN", by their data and their row."""
    rows = bench[(bench.case == case) & (bench.kind == "measurement")]
    rows = rows.join(rows.quantity.str.extract("(?P<row>.+): (?P<column>.+)"))
    return rows.pivot_table("median", ["data", "row"], "column", sort=False)


def leads(bench: pd.DataFrame) -> pd.DataFrame:
    """Playoff's lead over the best tuned peer on each data set, with its 95% interval."""
    return _reported(bench, "Lead on ", "lead")


def parts(bench: pd.DataFrame) -> pd.DataFrame:
    """The points of precision that each part of Playoff adds, with the 95% interval."""
    return _reported(bench, "Gain from ", "gain")


def tagger_parts(bench: pd.DataFrame) -> pd.DataFrame:
    """The same for each part of Tagger."""
    return _reported(bench, "Tagger's part: ", "gain")


def _reported(bench: pd.DataFrame, start: str, name: str) -> pd.DataFrame:
    rows = bench[bench.name.str.startswith(start) & (bench.status == "reported")]
    rows = rows.set_index(rows.name.str.removeprefix(start)).rename_axis(None)
    return rows[["case", "median", "low", "high"]].rename(columns={"median": name})


def overall(rows: pd.DataFrame) -> pd.DataFrame:
    """Each learner's mean `lead` and geometric mean `ratio` over the data of `against_trees`."""
    means = rows.assign(ratio=np.log(rows.ratio)).groupby("name", sort=False)[["lead", "ratio"]]
    return means.mean().assign(ratio=lambda table: np.exp(table.ratio))


def describe(rows: pd.DataFrame) -> str:
    """The data of `against_trees`, for a caption."""
    return "; ".join(rows.index.unique("data"))


def precision_against_time(
    rows: pd.DataFrame, without: Collection[str] = (), number: str = ""
) -> None:
    """Draw the `overall` figures of `against_trees`: up and to the left is better.

    `number` starts the caption, such as "Figure 16.2. ".
    """
    points = overall(rows).drop(index=list(without), errors="ignore")
    with figure(
        f"{number}Precision against time, averaged over {len(rows.index.unique('data'))} data "
        "sets. Up and to the left is better. On each data set, precision (the mean of P@1, P@3 and "
        "P@5) is compared with the best peer's, and time (to fit and to give the top 5) with that "
        "of the fastest label tree on its default settings.",
        on=describe(rows),
        alt="; ".join(
            f"{name}: {row.lead:+.1f} points in {row.ratio:.2f} times the time"
            for name, row in points.iterrows()
        ),
        size=(5.4, 4),
    ) as axes:
        axes.axhline(0, color=style.GREY, linewidth=0.8)
        axes.axvline(1, color=style.GREY, linewidth=0.8)
        for name, row in points.iterrows():
            _mark(axes, str(name), row.ratio, row.lead)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:g} ×")
        axes.margins(x=0.2, y=0.12)
        axes.set(xlabel="time, relative to the fastest tree", ylabel="points of precision gained")


def _mark(axes: Any, name: str, x: float, y: float) -> None:
    look = style.look(name) | {"linestyle": "", "markersize": 9}
    below = name == "napkinXC"
    if name == FIRST_ROUND:
        name, look["markerfacecolor"] = "Playoff's first round", "white"
    axes.plot(x, y, **look)
    offset = (0, -16) if below else (0, 8)
    axes.annotate(name, (x, y), offset, textcoords="offset points", ha="center")


def plot_targets(frame: pd.DataFrame) -> Figure:
    """The targets for time and memory against their bounds, on a scale where right of 1 is met."""
    rows = frame[(frame.kind == "target") & (frame["median"] > 0) & (frame.target > 0)]
    rows = rows[rows.unit != "points"]
    with style.context():
        figure = _figure(frame, len(rows))
        axes = figure.subplots()
        for y, row in enumerate(rows.itertuples()):
            power = -1 if row.bound == "at most" else 1
            low, middle, high = ((v / row.target) ** power for v in (row.min, row.median, row.max))
            looks = {"met": (style.BLUE, "o"), "missed": (style.VERMILION, "X")}
            color, marker = looks.get(row.status, (style.GREY, "."))
            axes.plot([low, high], [y, y], color=color)
            axes.plot(middle, y, color=color, marker=marker, markersize=7)
        labels = [
            f"{r.name}: {r.median:.3g} {r.unit} ({r.bound} {r.target:g})" for r in rows.itertuples()
        ]
        axes.set_yticks(range(len(rows)), labels)
        axes.axvline(1, color=style.BLACK, linewidth=1)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:g} ×" if x >= 1 else f"1/{1 / x:g}")
        axes.set(xlabel="Better than the target by", ylim=(max(len(rows), 1) - 0.5, -0.5))
    return figure


def plot_times(frame: pd.DataFrame) -> Figure:
    """The seconds to fit and to predict, by problem, with precision at 1 beside them.

    A problem with a single bar compares nothing, so it is drawn only if there are no others.
    """
    rows = report.latest(frame)
    rows = rows[rows.data.isin(rows.data[rows.quantity == "fit_s"])].dropna(subset="median")
    groups = [
        (
            data,
            part.pivot(index="name", columns="quantity", values="median").reindex(
                part.name.unique()
            ),
        )
        for data, part in rows.groupby("data", sort=False)
    ]
    groups = [(data, part) for data, part in groups if len(part) > 1] or groups
    with style.context():
        heights = [len(part) + 0.4 for _, part in groups]
        figure = _figure(frame, sum(heights) + 2 * len(groups))
        grid = figure.add_gridspec(len(groups) or 1, height_ratios=heights or None)
        for place, (data, part) in enumerate(groups):
            axes = figure.add_subplot(grid[place])
            part = part.reindex(columns=["fit_s", "predict_s", "precision_at_1"])
            fit, predict = part.fit_s.fillna(0), part.predict_s.fillna(0)
            colors = [style.color(name) for name in part.index]
            axes.barh(part.index, fit, color=colors)
            ends = axes.barh(part.index, predict, left=fit, color=colors, alpha=0.4)
            notes = [
                f"{seconds:.3g} s" + (f", P@1 {100 * precision:.1f}" if precision >= 0 else "")
                for seconds, precision in zip(fit + predict, part.precision_at_1, strict=True)
            ]
            axes.bar_label(ends, notes, padding=3, fontsize=9)
            axes.set(title=data, xlim=(0, 1.35 * (fit + predict).max()))
            axes.grid(axis="y", visible=False)
            axes.invert_yaxis()
            if place == len(groups) - 1:
                axes.set_xlabel("Seconds to fit (dark) and to predict (light)")
    return figure


def _figure(frame: pd.DataFrame, lines: float) -> Figure:
    figure = Figure(figsize=(8, 1.1 + 0.28 * lines))
    note = "; ".join(frame.hardware.unique())
    scaled = f". Problems scaled by {frame.scale.min():g}" if (frame.scale < 1).any() else ""
    figure.supxlabel(style.plain(note + scaled), fontsize=8, color=style.BLACK)
    return figure
