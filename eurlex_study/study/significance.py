"""Whether differences are more than noise: over the folds of a corpus, and over data sets."""

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from eurlex_study.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RANKING = ("is_error", "one_error", "ranking_loss", "margin", "average_precision", "break_even_f1")
LABEL_SETS = ("hamming_loss", "f1", "recall", "precision")
LOSSES = frozenset({"is_error", "one_error", "ranking_loss", "margin", "hamming_loss"})
"""The measures of which less is better."""


def paired_test(first: ArrayLike, second: ArrayLike) -> dict[str, float]:
    """Compare two learners' figures on the same folds of a cross-validation.

    Returns
    -------
    dict
        The mean `difference`, its standard deviation `sd`, and two two-sided p-values. `p_t` is
        the t-test with Nadeau and Bengio's correction for overlapping training parts, and
        `p_wilcoxon` the signed-rank test. Equal figures give 1. A p-value is NaN where it is
        undefined: with one fold, and for `p_t` with a constant difference other than zero.
    """
    gaps = np.round(np.subtract(first, second, dtype=float), 12)
    k = len(gaps)
    sd = p_t = p_wilcoxon = np.nan
    if k > 1 and not gaps.any():
        sd, p_t, p_wilcoxon = 0.0, 1.0, 1.0
    elif k > 1:
        sd = gaps.std(ddof=1) if np.ptp(gaps) else 0.0
        p_wilcoxon = _signed_ranks(gaps)
        if sd:
            p_t = 2 * stats.t.sf(abs(gaps.mean()) / (sd * np.sqrt(1 / k + 1 / (k - 1))), k - 1)
    return {"difference": gaps.mean(), "sd": sd, "p_t": p_t, "p_wilcoxon": p_wilcoxon}


def _signed_ranks(gaps: np.ndarray) -> float:
    """Wilcoxon's p-value. Given ties, SciPy tries each choice of signs in turn, which is slow."""
    if len(gaps) > 13:
        return float(stats.wilcoxon(gaps).pvalue)
    gaps = gaps[gaps != 0]
    ranks = stats.rankdata(abs(gaps))
    signs = 1 - 2 * (np.arange(2 ** len(gaps))[:, None] >> np.arange(len(gaps)) & 1)
    return float(np.mean(abs(signs @ ranks) >= abs(np.sign(gaps) @ ranks)))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's correction for a family of tests. NaN stays NaN, and is not counted."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def paired_tests(quality: pd.DataFrame) -> pd.DataFrame:
    """Test every two learners of a `quality` table, for each view, epoch count and measure.

    `p_holm` is `p_t`, corrected for the pairs of learners that share these three.
    """
    keys = ["corpus", "view", "split", "epochs"]
    rows: list[dict[str, object]] = []
    for key, part in quality.groupby(keys, sort=False):
        for measure in part.columns.intersection([*RANKING, *LABEL_SETS]):
            wide = part.pivot(index="fold", columns="learner", values=measure).dropna(axis=1)
            pairs = list(combinations([name for name in part.learner.unique() if name in wide], 2))
            tests = [paired_test(wide[b], wide[a]) for a, b in pairs]
            adjusted = holm([test["p_t"] for test in tests])
            for (a, b), test, p in zip(pairs, tests, adjusted, strict=True):
                row = {"measure": measure, "learner": b, "against": a, "folds": len(wide)}
                rows.append(dict(zip(keys, key, strict=True)) | row | test | {"p_holm": p})
    return pd.DataFrame(rows)


def friedman(figures: pd.DataFrame, *, loss: bool = False, alpha: float = 0.05) -> pd.DataFrame:
    """The Friedman test and Nemenyi's critical difference, as Demšar (2006) describes them.

    Parameters
    ----------
    figures : DataFrame
        Data sets by learners. A data set with a missing figure is left out.
    loss : bool
        Whether less is better.

    Returns
    -------
    DataFrame
        A row per learner, best first, with its `mean_rank`; and the same in each row, `datasets`,
        `statistic` (corrected for ties), `p_value` and `critical_difference`.
    """
    ranks = figures.dropna().rank(axis=1, ascending=loss)
    n, k = ranks.shape
    if n < 2 or k < 2:
        raise InputError(f"the Friedman test needs two data sets and two learners; got {n} and {k}")
    centred = ranks - (k + 1) / 2
    total = (centred**2).to_numpy().sum()
    statistic = (k - 1) * (centred.sum() ** 2).sum() / total if total else 0.0
    q = stats.studentized_range.ppf(1 - alpha, k, np.inf) / np.sqrt(2)
    table = ranks.mean().sort_values(kind="stable").rename_axis("learner")
    return table.reset_index(name="mean_rank").assign(
        datasets=n,
        statistic=statistic,
        p_value=stats.chi2.sf(statistic, k - 1),
        critical_difference=q * np.sqrt(k * (k + 1) / (6 * n)),
    )


def friedman_tests(base_learners: pd.DataFrame) -> pd.DataFrame:
    """`friedman` for each label-set measure of the benchmarks. Empty for under two data sets."""
    names = base_learners.learner + np.where(base_learners.base == "svm", "-svm", "")
    tests = []
    for measure in LABEL_SETS:
        figures = base_learners.assign(learner=names)
        figures = figures.pivot_table(measure, ["corpus", "view"], "learner")
        if len(figures) > 1:
            tests.append(friedman(figures, loss=measure in LOSSES))
            tests[-1].insert(0, "measure", measure)
            tests[-1].insert(0, "corpus", "benchmarks")
    return pd.concat(tests, ignore_index=True) if tests else pd.DataFrame()


def indistinguishable(ranks: pd.DataFrame) -> list[tuple[float, float]]:
    """The longest spans of mean ranks, from `friedman`, within the critical difference."""
    values = np.sort(ranks.mean_rank.to_numpy())
    spans: list[tuple[float, float]] = []
    for low in values:
        high = values[values - low < ranks.critical_difference.iloc[0]].max()
        if high > low and (not spans or high > spans[-1][1]):
            spans.append((float(low), float(high)))
    return spans


def critical_difference_diagram(ranks: pd.DataFrame, ax: "Axes | None" = None) -> "Axes":
    """Draw one measure's result of `friedman`. A bar joins learners that it cannot tell apart."""
    import matplotlib.pyplot as plt

    ranks = ranks.sort_values("mean_rank")
    k, spans, critical = len(ranks), indistinguishable(ranks), ranks.critical_difference.iloc[0]
    if ax is None:
        ax = plt.subplots(figsize=(7, 1.6 + 0.2 * k), layout="constrained")[1]
    ink, top = plt.rcParams["text.color"], 0.6 + 0.35 * len(spans)
    for i, (name, rank) in enumerate(zip(ranks.learner, ranks.mean_rank, strict=True)):
        left = i < k / 2
        depth, edge = top + 0.7 * (i if left else k - 1 - i), 0.9 if left else k + 0.1
        ax.plot([rank, rank, edge], [0, depth, depth], color=ink, linewidth=0.9, clip_on=False)
        label = f" {name} ({rank:.2f}) "
        ax.text(edge, depth, label, ha="right" if left else "left", va="center")
    for i, span in enumerate(spans):
        ax.plot(span, [0.35 * (i + 1)] * 2, color="C0", linewidth=4, solid_capstyle="round")
    bottom = top + 0.7 * ((k + 1) // 2)
    ax.plot([1, 1 + critical], [bottom] * 2, color="C0", marker="|")
    ax.text(1, bottom + 0.2, f"critical difference {critical:.2f}", va="top")
    ax.set(xlim=(0.9, max(k, 1 + critical) + 0.1), ylim=(bottom + 0.8, 0), yticks=[])
    ax.set_xticks(range(1, k + 1))
    ax.set_xlabel(f"Mean rank on {ranks.datasets.iloc[0]} data sets (1 is best)")
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.grid(False)
    for side, spine in ax.spines.items():
        spine.set_visible(side == "top")
    return ax
