"""Two tasks that look at `Tagger`'s scores, and not only at its rankings. They time nothing."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from eurlex_bench.tasks import Figures
from eurlex_study.study.trial import measure
from eurlex_tagger import Tagger, UnreadableTextWarning

_TOP, _BINS = 6, 10


def scores(files: list[Path], threads: int) -> Figures:
    """The `reliability` of the top six suggestions on the first split, as "BIN: COLUMN"."""
    train, test = pd.read_pickle(files[0])
    trial = Tagger(n_jobs=threads).fit_corpus(train).trial(test)
    log_odds, _ = trial.answers(slice(None))
    top = np.argsort(-log_odds, axis=1, kind="stable")[:, :_TOP]
    hits = trial.Y[np.arange(len(test))[:, None], top].toarray()
    bins = reliability(expit(np.take_along_axis(log_odds, top, axis=1)), hits)
    cells = bins.set_index("bin").stack()
    found = {f"{number}: {column}": value for (number, column), value in cells.items()}
    return found | {"calibration_error": calibration_error(bins)}


def pages(files: list[Path], threads: int) -> Figures:
    """Train once, and give the figures of each split's test part, as "ITS NAME: FIGURE"."""
    tagger = Tagger(n_jobs=threads).fit_corpus(pd.read_pickle(files[0])[0])
    found: Figures = {}
    for _, test in map(pd.read_pickle, files):
        with warnings.catch_warnings(action="ignore", category=UnreadableTextWarning):
            best = tagger.suggest(test.texts, limit=1)
        figures = {
            "documents": len(test),
            "precision": 100 * measure(tagger.trial(test))[0]["mean_precision"],
            "top_score": np.mean([own[0].score if own else 0 for own in best]),
            "warnings": sum(own.warning is not None for own in best),
        }
        found |= {f"{test.name}: {name}": value for name, value in figures.items()}
    return found


def reliability(scores: Any, hits: Any) -> pd.DataFrame:
    """The `suggestions`, their mean `score` and their `hit_rate`, in each tenth of the scale."""
    frame = pd.DataFrame({"score": np.ravel(scores), "hit": np.ravel(hits)}, dtype=float)
    frame["bin"] = np.minimum(frame["score"] * _BINS, _BINS - 1).astype(int)
    return frame.groupby("bin", as_index=False).agg(
        suggestions=("hit", "size"), score=("score", "mean"), hit_rate=("hit", "mean")
    )


def calibration_error(bins: pd.DataFrame) -> float:
    """The distance of score from hit rate, averaged over the suggestions of `reliability`."""
    return float(np.average((bins["score"] - bins["hit_rate"]).abs(), weights=bins["suggestions"]))
