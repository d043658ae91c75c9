"""`eurlex-study reproduce`: run the study on a corpus, and write its result tables."""

from typing import Annotated, Any

import typer

from eurlex_study.cli.options import ReaderOptions, reader_options
from eurlex_study.errors import InputError


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def reproduce(
    corpus: Annotated[
        str, _option("NAME", "A corpus (see `data`), a path, or benchmarks for the talk's.")
    ] = "eurlex-titles",
    out: Annotated[
        str | None, _option("DIR", "By default data/results in a checkout, else results.")
    ] = None,
    only: Annotated[
        str | None,
        _option(
            "NAMES",
            "Any of statistics, quality, operations, ablations, base_learners, quick_voting, "
            "homer, joint, timing, peak_memory and growth. The last three together are timed.",
        ),
    ] = None,
    skip: Annotated[
        str | None, _option("NAMES", "Experiments to leave out, such as timed.")
    ] = None,
    views: Annotated[str | None, _option("NAMES", "By default, all of the corpus's.")] = None,
    test: Annotated[str | None, _option("FILE", "Train on the corpus, and test on this.")] = None,
    folds: Annotated[
        int | None, _option("N", "Random folds. By default the corpus's own split or folds, or 10.")
    ] = None,
    first_folds: Annotated[
        int | None, _option("N", "Run the paper's protocol on only this many of the folds.")
    ] = None,
    detail_folds: Annotated[int, _option("N", "Folds for every other experiment.")] = 1,
    epochs: Annotated[str, _option("COUNTS", "Measure after these epochs.")] = "1,2,5,10",
    split_date: Annotated[
        str | None, _option("DATE", "Also split at this year or day. 2017 for eurlex-acts.")
    ] = None,
    seed: Annotated[int, _option("N", "Decides the folds, the random starts and the ties.")] = 0,
    scheduler: Annotated[
        str | None, _option("ADDRESS", "Spread the work over the workers of this Dask scheduler.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Recompute what is stored.")] = False,
    option: ReaderOptions = None,
) -> None:
    """Run the study on a corpus, write its tables, and test the claims. A stopped run resumes."""
    counts = epochs.replace(",", " ").split()
    if not all(count.isdecimal() and len(count) < 10 for count in counts):
        raise InputError(f"--epochs takes whole numbers, such as 1,2,5,10; got {epochs!r}")

    from eurlex_study.study import reproduce as study

    options: dict[str, Any] = reader_options(option)
    if test is not None:
        options["test"] = test
    tables = study.reproduce(
        corpus,
        out,
        only=only,
        skip=skip or (),
        views=views,
        folds=folds,
        first_folds=first_folds,
        detail_folds=detail_folds,
        epochs=[int(count) for count in counts],
        date=split_date,
        seed=seed,
        scheduler=scheduler,
        fresh=fresh,
        **options,
    )
    name = "benchmarks" if corpus == "benchmarks" else tables["statistics"].corpus.iloc[0]
    print(study.report(name, study.default_out() if out is None else out))
