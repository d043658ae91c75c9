"""The result tables on disk: a folder of tidy CSV files per corpus, and `run.json` beside them."""

import gzip
import io
import json
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import BaseFileLock, FileLock

from eurlex_study.errors import InputError
from eurlex_study.files import FORMULA, atomic_path, check_output, csv_text, expand
from eurlex_study.study.paths import data_dir

FORMAT = 2
"""Format 2 added each table's `origins` and `columns`, and the table `by_document`."""
Folder = str | os.PathLike[str] | None

_TEXT = ("corpus", "view", "learner", "table", "variant", "evidence", "status")
_ADDED = "this was added to the table, and would be lost: move the file, or write elsewhere"


def folder(corpus: str, root: Folder = None) -> Path:
    """The folder of a corpus's results under `root`, by default among the shipped results."""
    name = re.sub(r"[^\w.-]+", "_", Path(corpus).name).strip(".") or "corpus"
    return (data_dir() / "results" if root is None else expand(root)) / name


def table_path(corpus: str, table: str, root: Folder = None) -> Path:
    """The file of a table. The one with a row for each test document is compressed."""
    return folder(corpus, root) / (f"{table}.csv.gz" if table == "by_document" else f"{table}.csv")


def manifest(corpus: str, root: Folder = None) -> dict[str, Any]:
    """What made each table: settings, checksums, origins and machines. Empty before any run."""
    path = folder(corpus, root) / "run.json"
    if not path.is_file() or not path.stat().st_size:
        return {"format": FORMAT, "corpus": corpus, "generated": False, "tables": {}}
    try:
        found = json.loads(path.read_bytes())
        version, _ = found["format"], found["tables"].keys()
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a record of results: move it, or use --out") from None
    if version not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {version}, and this version reads up to {FORMAT}")
    return found


def settings_of(about: dict[str, Any], title: str) -> dict[str, Any]:
    """The settings that made one view's rows of a table, from the table's entry in `manifest`."""
    return about.get("settings_by_view", {}).get(title, about["settings"])


def names(corpus: str, root: Folder = None) -> list[str]:
    """The tables that a corpus has."""
    listed = manifest(corpus, root)["tables"]
    return [name for name in listed if table_path(corpus, name, root).is_file()]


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
    return read_table(table_path(corpus, table, root))


def load_all(corpus: str, root: Folder = None) -> dict[str, pd.DataFrame]:
    """Read all of a corpus's tables, by name."""
    return {table: load(corpus, table, root) for table in names(corpus, root)}


def published(table: str) -> pd.DataFrame:
    """The sources' figures: `views`, `ranking`, `label_sets`, `costs` or `benchmarks`."""
    return pd.read_csv(data_dir() / "published" / f"{table}.csv")


def read_table(path: Path, text: Collection[str] = ()) -> pd.DataFrame:
    """Read any result table. A missing or empty file gives an empty frame.

    An empty cell is NaN, except in the usual columns of names and those in `text`, where it is "".
    """
    if not (path := expand(path)).is_file() or not path.stat().st_size:
        return pd.DataFrame()
    try:
        return _from_csv(path, text)
    except (ValueError, gzip.BadGzipFile, EOFError) as error:
        raise InputError(f"{path} is not a result table: {str(error).strip()}") from None


def check_table(path: Path, columns: Collection[str], known: Collection[str] | None = None) -> None:
    """Before any work, refuse a path that holds anything but a table with these `columns`.

    If all of the table's own columns are `known`, also refuse one to which someone has added: a
    column, or a line that leaves one of `columns` empty.
    """
    check_output(path, "result table", lambda path: set(columns) <= set(read_table(path)))
    if known is not None and len(old := read_table(path)):
        refuse_to_lose(path, old, known)
        needed = old[[name for name in columns if name not in ("view", "uri")]].replace("", None)
        if (lacking := needed.isna().any(axis=1)).any():
            raise InputError(f"{path}, row {lacking.idxmax() + 2}: {_ADDED}")


def refuse_to_lose(path: Path, replaced: pd.DataFrame, known: Collection[str]) -> None:
    """Refuse to replace rows that hold anything in a column which is not `known`."""
    for column in replaced.columns.difference(list(known)):
        if replaced[column].replace("", None).notna().any():
            raise InputError(f"{path}, column {column!r}: {_ADDED}")


def lock(directory: Path) -> BaseFileLock:
    """Hold this while reading and rewriting the tables of a folder. A holder may take it again."""
    directory.mkdir(parents=True, exist_ok=True)
    return FileLock(directory.resolve() / ".lock", is_singleton=True)


def replace_rows(
    path: Path, rows: pd.DataFrame, by: Sequence[str], text: Collection[str] = ()
) -> pd.DataFrame:
    """Write the table of `with_rows`, and return it. No row of another process's is lost."""
    with lock(expand(path).parent):
        return write_table(path, with_rows(path, rows, by, text=text), text)


def with_rows(
    path: Path,
    rows: pd.DataFrame,
    by: Sequence[str],
    known: Collection[str] = (),
    text: Collection[str] = (),
) -> pd.DataFrame:
    """A file's table, with `rows` in place of those that have the same values in the columns `by`.

    Those may have the columns of `rows`, and the `known` ones. Any other is someone else's, and
    is not thrown away. The figures have the digits that `write_table` keeps.
    """
    check_table(path, by)
    old = read_table(path, text)
    kept = other_rows(old, rows, by)
    refuse_to_lose(path, old.drop(kept.index), [*rows, *known])
    if len(kept):
        both = pd.concat([rows, kept], ignore_index=True)
        # Each group, such as a view, keeps its place in the file.
        order = pd.concat([old, rows])[list(by[:2])].drop_duplicates()
        rows = order.merge(both)[both.columns]
    return _from_csv(io.StringIO(csv_text(rows, float_format=_number)), text)


def other_rows(old: pd.DataFrame, new: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The rows of `old` whose values in the columns `by` are in no row of `new`."""
    if old.empty:
        return old
    return old[~old.set_index(list(by)).index.isin(new.set_index(list(by)).index)]


def write_table(path: Path, rows: pd.DataFrame, text: Collection[str] = ()) -> pd.DataFrame:
    """Write a whole table with six significant digits, and return it as `read_table` would."""
    data = csv_text(rows, float_format=_number).encode()
    with atomic_path(path) as partial:
        partial.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)
    return _from_csv(io.BytesIO(data), text)


def write_manifest(record: dict[str, Any], root: Folder) -> None:
    """Write `run.json`. Hold the folder's `lock` from the time that `manifest` read it."""
    record = record | {"format": FORMAT, "tables": dict(sorted(record["tables"].items()))}
    with atomic_path(folder(record["corpus"], root) / "run.json") as path:
        path.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def _from_csv(source: Any, text: Collection[str]) -> pd.DataFrame:
    types = dict.fromkeys([*_TEXT, *text], str)
    frame = pd.read_csv(source, dtype=types, keep_default_na=False, na_values=[""])
    if not isinstance(frame.index, pd.RangeIndex):
        raise ValueError("its rows have more cells than its header")
    return frame.fillna(dict.fromkeys(types, "")).replace(f"^'{FORMULA}", "", regex=True)


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}"
