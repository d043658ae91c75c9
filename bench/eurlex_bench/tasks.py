"""What is measured. A task is ``task(files, threads, **options)``, and returns figures.

Each file holds one split, as `run` prepared it. A figure's name ends in its unit.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from numba.core import event

import eurlex_study
from eurlex_study.study.evaluate import run_fold
from eurlex_study.study.folds import Split
from eurlex_study.study.machine import peak_bytes
from eurlex_study.study.methods import Method, make_learner
from eurlex_study.text import LETTERS, TextVectorizer, smart_stop_words, stemmer

Figures = dict[str, Any]
_SECONDS = {"fit_seconds": "fit_s", "predict_seconds": "predict_s", "seconds": "total_s"}


def timed(function: Callable[..., Any], *arguments: Any) -> float:
    """The seconds that a call takes."""
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def ready(fold: Callable[[Split], Any]) -> Any:
    """Stands for `Features` where each split's matrices, or its two corpora, are at hand."""
    return SimpleNamespace(fold=fold, parts=fold, text_options={})


def figures(rows: list[dict[str, Any]]) -> Figures:
    """The means of the rows of `run_fold`. `precision` is MeanP, in per cent.

    `samples` is MeanP by fold, or by test document if there is one row.
    """
    frame = pd.DataFrame(rows).rename(columns=_SECONDS)
    means = (
        frame.filter(regex="_s$|_ms$|^precision_at_[135]$|^recall_at_5_rare$")
        .mean()
        .dropna()
        .to_dict()
    )
    samples = frame.mean_precision if len(rows) > 1 else rows[0]["by_document"]["mean_precision"]
    found = {"precision": 100 * frame.mean_precision.mean(), "samples": list(samples)}
    return means | found | {"folds": len(rows), "settings": rows[0].get("settings", "")}


def method(
    files: list[Path],
    threads: int,
    name: str = "",
    own: Any = None,
    singly: bool = False,
    tested: int | None = None,
    **params: Any,
) -> Figures:
    """Time a method's fit and top 5 on each split, or on the first `tested` of its test part.

    The method has a `name`, or is an estimator of its `own`. With `singly`, it also times
    single documents.
    """
    rows, none = [], np.empty(0, int)
    for file in files:
        data = pd.read_pickle(file)
        if tested:
            data = data._replace(X_test=data.X_test[:tested], Y_test=data.Y_test[:tested])
        (result,) = run_fold(
            Method(name, own and own.set_params(n_jobs=threads)),
            ready(lambda _, data=data: data),  # type: ignore[misc]
            Split(file.name, none, none),
            params={"n_jobs": threads} | params,
            timed=True,
            top=5,
        )
        peak = peak_bytes() / 1e9
        alone = _single_documents(result.model, data) if singly else {}
        rows.append(result.row | alone | {"by_document": result.by_document})
        del result
    return figures(rows) | {"peak_gb": peak}


def _single_documents(model: Any, data: Any) -> Figures:
    if hasattr(model, "suggest"):
        stemmer.cache_clear()  # A new document's words have not been stemmed before.
        return {"answer_ms": _median_ms(model.suggest, [[text] for text in data[1].texts[:200]])}
    rows = [data.X_test[[row]] for row in range(min(200, data.X_test.shape[0]))]
    if not hasattr(model, "quick_top_k"):
        return {"top5_ms": _median_ms(lambda row: model.top_k(row, 5), rows)}
    return {
        "quick_top5_ms": _median_ms(lambda row: model.quick_top_k(row, 5), rows),
        "full_vote_ms": _median_ms(model.decision_function, rows[:10]),
    }


def _median_ms(function: Callable[[Any], Any], rows: Sequence[Any]) -> float:
    function(rows[-1])
    return 1000 * float(np.median([timed(function, row) for row in rows]))


def vectorize(files: list[Path], threads: int, plain: bool = False) -> Figures:
    """Fit and apply `TextVectorizer`; with `plain`, `TfidfVectorizer` that stems each token."""
    from nltk.stem import PorterStemmer
    from sklearn.feature_extraction.text import TfidfVectorizer

    stem, stop_words = PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem, smart_stop_words()

    def analyze(text: str) -> list[str]:
        return [stem(word) for word in re.findall(LETTERS, text.lower()) if word not in stop_words]

    texts = [text for part in pd.read_pickle(files[0]) for text in part.texts]
    vectorizer = TfidfVectorizer(analyzer=analyze, max_features=5000) if plain else TextVectorizer()
    return {"fit_s": timed(vectorizer.fit_transform, texts), "peak_gb": peak_bytes() / 1e9}


def show_help(files: list[Path], threads: int) -> Figures:
    """Time ``eurlex-study --help``, from the start of Python to its end."""
    command = [sys.executable, "-m", "eurlex_study", "--help"]
    return {"total_s": timed(subprocess.check_output, command)}


def use_learners(file: str, *names: str) -> None:
    """Fit each learner and rank with it. Print Numba's seconds, and how much it compiled."""
    X, Y, X_test, _ = pd.read_pickle(file)
    seconds: list[float] = []
    with (
        event.install_timer("numba:compiler_lock", seconds.append),
        event.install_recorder("numba:compile") as recorder,
    ):
        for name in names:
            model = make_learner(name, epochs=2, verbose=False).fit(X, Y)
            model.rank_and_predict(X_test)
            model.top_k(X_test[:1], 5)
    print(json.dumps([sum(seconds), sum(record.is_start for _, record in recorder.buffer)]))


def fresh_install(files: list[Path], threads: int, names: list[str]) -> Figures:
    """Run `use_learners` twice from a copy of the package that cannot be written to."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "site", "eurlex_study")
        source = Path(eurlex_study.__file__).parent
        shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
        for package in copy.rglob("__init__.py"):  # unlike permissions, this also holds for root
            package.with_name("__pycache__").touch()
        env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        env |= dict.fromkeys(["XDG_CACHE_HOME", "EURLEX_STUDY_CACHE"], str(Path(folder, "cache")))
        env["PYTHONPATH"] = os.pathsep.join([str(copy.parent), *sys.path])
        program = f"import sys, {__name__} as tasks; tasks.use_learners(*sys.argv[1:])"
        command = [sys.executable, "-P", "-c", program, str(files[0]), *names]
        first, second = (json.loads(subprocess.check_output(command, env=env)) for _ in range(2))
    quantities = "first_compile_s", "kernels", "later_load_s", "kernels_compiled_twice"
    return dict(zip(quantities, first + second, strict=True))
