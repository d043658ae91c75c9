"""Run the whole study on a corpus, and write its result tables."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from eurlex_study import corpora
from eurlex_study.corpora import Corpus, CorpusUnavailable
from eurlex_study.errors import InputError, check_choice
from eurlex_study.study import claims, results, runner, significance, tables
from eurlex_study.study.cluster import connect
from eurlex_study.study.experiments import dataset
from eurlex_study.study.experiments.dataset import Dataset
from eurlex_study.study.experiments.plan import EXPERIMENTS, TIMED, Plan, Settings
from eurlex_study.study.paths import data_dir, in_checkout
from eurlex_study.study.pieces import Piece, Row, Store

BENCHMARKS = (
    *("scene", "emotions", "yeast", "tmc2007-500", "tmc2007", "genbase", "medical", "enron"),
    *("mediamill", "rcv1", "reuters21578", "bibtex", "eurlex", "delicious"),
)
"""What the name `benchmarks` stands for. Of `eurlex`, the talk has the two smaller views."""
TALK = ("statistics", "base_learners", "quick_voting", "homer", "timing")
"""The experiments that run on them, unless others are named."""
ALWAYS = ("statistics", "label_frequencies")
DATES = {"eurlex-acts": "2017"}

Jobs = dict[str, list[tuple[Row, Piece]]]


def default_out() -> Path:
    """`data/results` in a checkout, and `results` in the working directory elsewhere."""
    return data_dir() / "results" if in_checkout() else Path("results")


def reproduce(
    corpus: str | os.PathLike[str] | Corpus = "eurlex-titles",
    out: results.Folder = None,
    *,
    only: str | Iterable[str] | None = None,
    skip: str | Iterable[str] = (),
    views: str | Iterable[str] | None = None,
    folds: int | None = None,
    first_folds: int | None = None,
    detail_folds: int = 1,
    epochs: Sequence[int] = (1, 2, 5, 10),
    date: str | None = None,
    seed: int = 0,
    scheduler: Any = None,
    store: results.Folder = None,
    fresh: bool = False,
    verbose: bool = True,
    **reader_options: Any,
) -> dict[str, pd.DataFrame]:
    """Run the study, or what is still missing of it, and write the tables to `out/CORPUS/`.

    Parameters
    ----------
    corpus : str, path or Corpus
        A registered name, a file, or `"benchmarks"` for the talk's data sets.
    out : path, optional
        By default `data/results` in a checkout, and `results` elsewhere.
    only : names, optional
        Experiments to run; `"timed"` stands for all that measure the machine.
    skip : names, optional
        Experiments to leave out. Their tables stay as they are.
    views : names, optional
        By default, all.
    folds : int, optional
        By default the corpus's own folds or split, and ten random folds if it has neither.
    first_folds : int, optional
        Run the paper's protocol on only this many of the folds.
    detail_folds : int
        Run every other experiment on this many of the folds.
    epochs : sequence of int
        The protocol measures after each; other experiments take the last, or one for costs.
    date : str, optional
        Also train before this date and test from then on. 2017 for `eurlex-acts`.
    seed : int
        Decides the folds, the random starts and the ties.
    scheduler : str or distributed.Client, optional
        Spread the pieces over this Dask cluster.
    store : path, optional
        Where finished pieces are kept. By default, in the cache.
    fresh : bool
        Compute again the pieces that are stored.
    **reader_options
        For a file: `test`, `labels` and the other options of `load`.

    Returns
    -------
    dict
        All tables of the corpus by name, as `results.load` reads them.
    """
    group = isinstance(corpus, str) and corpus == "benchmarks"
    chosen = _choose(only, skip, TALK if group else EXPERIMENTS)
    for option, least in {"first_folds": first_folds, "detail_folds": detail_folds}.items():
        if least is not None and least < 1:
            raise InputError(f"{option} must be at least 1; got {least}")
    if not epochs or min(epochs) < 1 or seed < 0:
        raise InputError(f"epochs start at 1 and seeds at 0; got {list(epochs)} and {seed}")
    if group and (views or reader_options):
        raise InputError("benchmarks takes neither views nor a file's options")
    out = default_out() if out is None else Path(out)

    with connect(scheduler) as client:
        found = _benchmarks(verbose) if group else [_views(corpus, views, reader_options)]
        if date is not None and not any(data[0].corpus.dates is not None for data in found):
            raise InputError("this corpus has no dates to split by")
        name = "benchmarks" if group else found[0][0].corpus.name
        stages, date = tuple(sorted(set(epochs))), date or DATES.get(name)
        settings = Settings(folds, stages, first_folds, detail_folds, date, seed)
        try:
            jobs = _jobs(found, settings, chosen)
            checksums = {data.corpus.title: data.checksum for part in found for data in part}
            _prepare(name, out, jobs, checksums)
            pieces = [piece for table in jobs.values() for _, piece in table]
            records = runner.run(pieces, Store(store), client=client, fresh=fresh, verbose=verbose)
        finally:
            dataset.forget()

    generated = any(data[0].corpus.generated for data in found)
    for table, listed in jobs.items():
        frame = pd.DataFrame(tags | row for tags, p in listed for row in records[p.key]["rows"])
        about = {"settings": asdict(settings), "data": checksums} | _provenance(listed, records)
        if table in ALWAYS and table in results.names(name, out):  # other views may have results
            old, key = results.load(name, table, out), ["corpus", "view"]
            others = old[~old.set_index(key).index.isin(frame.set_index(key).index)]
            frame = pd.concat([frame, others]) if len(others) else frame
        if table == "growth":
            results.save("generated", table, frame, out, about | {"data": {}}, generated=True)
            _derive("generated", out)
        else:
            results.save(name, table, frame, out, about, generated=generated)
    _derive(name, out)
    return results.load_all(name, out)


def _listed(names: str | Iterable[str]) -> list[str]:
    names = names.split(",") if isinstance(names, str) else names
    return list(dict.fromkeys(name.strip() for name in names))


def _choose(only: Any, skip: Any, default: Sequence[str]) -> list[str]:
    def expand(names: str | Iterable[str]) -> set[str]:
        for name in (names := _listed(names)):
            check_choice("an experiment", name, (*EXPERIMENTS, "timed"))
        return {*names, *(TIMED if "timed" in names else ())}

    wanted = set(default) if only is None else expand(only)
    if only is not None and "timed" in wanted:  # those of the timed that this corpus has
        wanted -= set(TIMED) - {*default, *_listed(only)}
    chosen = [name for name in EXPERIMENTS if name in wanted - expand(skip)]
    if not chosen:
        raise InputError("no experiment is left to run")
    return chosen


def _views(source: Any, views: Any, options: dict[str, Any]) -> list[Dataset]:
    if isinstance(source, Corpus):
        if views or options:
            raise InputError("a loaded corpus takes neither views nor a file's options")
        return [Dataset(source)]
    known = corpora.views(source) if source in corpora.names() else ()
    wanted: Sequence[str | None] = _listed(views) if views else known or [None]
    return [Dataset(corpora.load(source, view, **options)) for view in wanted]


def _benchmarks(verbose: bool) -> list[list[Dataset]]:
    found = []
    for name in BENCHMARKS:
        try:
            found.append(
                _views(name, "subject_matter,directory_code" if name == "eurlex" else (), {})
            )
        except CorpusUnavailable as error:
            if verbose:
                print(f"Not run: {error}", file=sys.stderr)
    if not found:
        raise CorpusUnavailable("none of the benchmarks is at hand: see eurlex-study data")
    return found


def _jobs(found: list[list[Dataset]], settings: Settings, chosen: list[str]) -> Jobs:
    """Each table's pieces. Table 1 is always among them, as it says what the data is."""
    jobs: Jobs = {}
    for table in dict.fromkeys([*ALWAYS, *chosen]):
        for data in found[:1] if table == "growth" else found:
            if listed := list(getattr(Plan(data, settings), table)()):
                jobs.setdefault(table, []).extend(listed)
    return jobs


def _prepare(name: str, out: Path, jobs: Jobs, checksums: dict[str, str]) -> None:
    """Before any work, refuse a folder that cannot be written, or that would mix two data sets."""
    folder = results.folder(name, out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write to {folder}: choose another with --out")
    made = results.manifest(name, out)["tables"]
    for table in set(results.names(name, out)) - jobs.keys():
        known = made[table].get("data", {})
        if any(known.get(title, checksum) != checksum for title, checksum in checksums.items()):
            raise InputError(
                f"{folder / table}.csv comes from other data: run it too, remove it, or use --out"
            )


def _provenance(jobs: list[tuple[Row, Piece]], records: dict[str, Any]) -> dict[str, Any]:
    used = [records[piece.key] for _, piece in jobs]
    environments = {repr(record["environment"]): record["environment"] for record in used}
    return {
        "code": sorted({record["code"] for record in used}),
        "environments": [environments[key] for key in sorted(environments)],
    }


def _derive(name: str, out: Path) -> None:
    """Write the tables that follow from the others, those of earlier runs included."""
    have = results.load_all(name, out)
    derived = {}
    decided = BENCHMARKS if name == "benchmarks" else [name]
    derived["claims"] = pd.concat(claims.decide(corpus, have) for corpus in decided)
    if name in ("benchmarks", "generated"):
        asked = [claim.name for claim in claims.CLAIMS if claim.table in have]
        derived["claims"] = derived["claims"][derived["claims"].claim.isin(asked)]
    elif "statistics" in have:
        derived["comparison"] = tables.compare(have)
    if "quality" in have:
        derived["paired_tests"] = significance.paired_tests(
            have["quality"].query("split == 'folds'")
        )
    if name == "benchmarks" and "base_learners" in have:
        derived["comparison"] = tables.compare_talk(have["base_learners"], have["statistics"])
        derived["friedman"] = significance.friedman_tests(have["base_learners"])
    for table, frame in derived.items():
        if len(frame):
            results.save(name, table, frame, out, {"derived": True})
        else:
            (results.folder(name, out) / f"{table}.csv").unlink(missing_ok=True)


def report(corpus: str, root: results.Folder = None) -> str:
    """A corpus's results as plain text: the sources' tables, the verdicts, and the folder."""
    have, record = results.names(corpus, root), results.manifest(corpus, root)
    shown = {}
    if corpus != "benchmarks":
        made = set(results.load(corpus, "comparison", root).table)
        for number in ("1", "3", "4", "5", "6"):
            if number in made:
                shown[f"Table {number}"] = getattr(tables, f"table{number}")(corpus, root)
    elif "comparison" in have:
        shown["BR against CMLPP"] = tables.benchmark_table(root)
    title = f"{corpus} (generated)" if record["generated"] else corpus
    parts = [
        f"{heading}: {title}\n{table.to_string(na_rep='', float_format=_figure)}"
        for heading, table in shown.items()
    ]
    if "claims" in have:
        verdicts = results.load(corpus, "claims", root).query("cases > 0")
        lines = [
            f"{row.verdict:>13} on {row.corpus} ({row.agreeing} of {row.cases}): {row.statement}"
            for row in verdicts.itertuples()
        ]
        parts += ["\n".join([f"Claims: {title}", *lines])] if lines else []
    return "\n\n".join([*parts, f"Tables: {results.folder(corpus, root)}"])


def _figure(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
