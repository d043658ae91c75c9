"""The result tables on disk: a folder of tidy CSV files per corpus, and `run.json` beside them."""

import json
import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from eurlex_study.errors import InputError
from eurlex_study.files import atomic_path
from eurlex_study.study.paths import data_dir

FORMAT = 1
Folder = str | os.PathLike[str] | None

_TEXT = ("corpus", "view", "table", "variant", "evidence", "status")
_FORMULA = r"^(?='*[=+\-@\t\r])"


def folder(corpus: str, root: Folder = None) -> Path:
    """The folder of a corpus's results under `root`, by default among the shipped results."""
    name = re.sub(r"[^\w.-]+", "_", Path(corpus).name).strip(".") or "corpus"
    return (data_dir() / "results" if root is None else Path(root)) / name


def manifest(corpus: str, root: Folder = None) -> dict[str, Any]:
    """What made each table: settings, checksums, versions and hardware. Empty before any run."""
    path = folder(corpus, root) / "run.json"
    if not path.is_file():
        return {"format": FORMAT, "corpus": corpus, "generated": False, "tables": {}}
    try:
        found = json.loads(path.read_bytes())
        version, _ = found["format"], found["tables"].keys()
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged: remove it and run reproduce again") from None
    if version != FORMAT:
        raise InputError(f"{path} has format {version}, and this version reads format {FORMAT}")
    return found


def names(corpus: str, root: Folder = None) -> list[str]:
    """The tables that a corpus has."""
    listed = manifest(corpus, root)["tables"]
    return [name for name in listed if (folder(corpus, root) / f"{name}.csv").is_file()]


def load(corpus: str, table: str, root: Folder = None) -> pd.DataFrame:
    """Read one result table.

    Parameters
    ----------
    corpus : str
        A corpus, `"benchmarks"`, or `"generated"` for the growth experiment.
    table : str
        One of `names(corpus)`, such as `"quality"` or `"claims"`.
    root : path, optional
        The `out` folder of `reproduce`. By default, the results that ship with the package.
    """
    if table not in (found := names(corpus, root)):
        has = f"it has {', '.join(found)}" if found else "run eurlex-study reproduce"
        raise InputError(f"{folder(corpus, root)} has no table {table!r}: {has}")
    frame = pd.read_csv(
        folder(corpus, root) / f"{table}.csv",
        dtype=dict.fromkeys(_TEXT, str),
        keep_default_na=False,
        na_values=[""],
    )
    for column in frame.columns.intersection(_TEXT):
        frame[column] = frame[column].fillna("").str.replace(r"^'(?='*[=+\-@\t\r])", "", regex=True)
    return frame


def load_all(corpus: str, root: Folder = None) -> dict[str, pd.DataFrame]:
    """Read all of a corpus's tables, by name."""
    return {table: load(corpus, table, root) for table in names(corpus, root)}


def published(table: str) -> pd.DataFrame:
    """The sources' figures: `views`, `ranking`, `label_sets`, `costs` or `benchmarks`."""
    return pd.read_csv(data_dir() / "published" / f"{table}.csv")


def save(
    corpus: str, table: str, frame: pd.DataFrame, root: Folder, about: dict[str, Any], **facts: Any
) -> None:
    """Write a table with six significant digits, and note in `run.json` what made it."""
    record = manifest(corpus, root) | facts
    record["tables"] = dict(sorted((record["tables"] | {table: about}).items()))
    frame = frame.copy()
    for column in frame.columns.intersection(_TEXT):  # a spreadsheet must not run a file's name
        frame[column] = [re.sub(_FORMULA, "'", str(text)) for text in frame[column].fillna("")]
    with atomic_path(folder(corpus, root) / f"{table}.csv") as path:
        frame.to_csv(path, index=False, float_format=_number, lineterminator="\n")
    with atomic_path(folder(corpus, root) / "run.json") as path:
        path.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}"
