"""`eurlex-study evaluate`: cross-validate learners on a corpus."""

import json
import sys
from typing import Annotated, Any

import typer

from eurlex_study.cli.options import ReaderOptions, reader_options
from eurlex_study.errors import InputError, check_choice


def evaluate(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A corpus's name (see `data`), or a path.")
    ],
    view: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which labels, such as eurovoc.")
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="FILE", help="Train on SOURCE, and test on this file.")
    ] = None,
    learner: Annotated[
        str,
        typer.Option(
            metavar="NAMES",
            help="Any of fc, mlnb, br, mmp, mlpp, cmlpp, dmlpp, dcmlpp, homer, homer-br, br-svm, "
            "cmlpp-svm and dcmlpp-svm, parted by commas.",
        ),
    ] = "dcmlpp,br",
    epochs: Annotated[
        str, typer.Option(metavar="COUNTS", help="Measure after these epochs, such as 1,2,5,10.")
    ] = "10",
    folds: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The number of random folds. By default the corpus's own split or folds, or 10.",
        ),
    ] = None,
    split_date: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Train before this year or day, and test from then on."),
    ] = None,
    norm: Annotated[
        str, typer.Option(metavar="none|l2|l1", help="Scale each document to length 1.")
    ] = "none",
    max_features: Annotated[
        str | None,
        typer.Option(
            metavar="N|all",
            help="Keep the most frequent features. By default 5000 for texts, and all for vectors.",
        ),
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The stemmer for texts: english, french, ..., or none."),
    ] = None,
    init: Annotated[
        str,
        typer.Option(metavar="zero|random", help="The start of BR and MMP. The paper's is random."),
    ] = "zero",
    products: Annotated[
        bool, typer.Option("--products", help="Add the pairwise products of the features.")
    ] = False,
    max_memory: Annotated[
        str | None, typer.Option(metavar="SIZE", help="A pairwise learner's budget, such as 2GB.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Decides the folds and ties.")
    ] = 0,
    jobs: Annotated[int, typer.Option(metavar="N", help="Threads; -1 is all cores.")] = -1,
    as_json: Annotated[
        bool, typer.Option("--json", help="One JSON object per learner and epoch count.")
    ] = False,
    option: ReaderOptions = None,
) -> None:
    """Cross-validate learners on a corpus, and print their measures."""
    counts = [_count("--epochs", item) for item in _items(epochs)]
    limit: Any = {None: "auto", "all": None}.get(max_features, max_features)
    if max_features not in (None, "all"):
        limit = _count("--max-features", limit)
    if test is not None and split_date is not None:
        raise InputError("give either --test or --split-date")

    from eurlex_study.corpora import load
    from eurlex_study.study import evaluate as study
    from eurlex_study.study.folds import Features, make_splits

    check_choice("--norm", norm, ("none", "l2", "l1"))
    check_choice("--init", init, ("zero", "random"))
    for name in _items(learner):
        check_choice("--learner", name, study.LEARNERS)
    corpus = load(source, view, test=test, **reader_options(option))
    if test is not None and folds is not None:
        print("eurlex-study: testing on --test, so --folds is not used", file=sys.stderr)
        folds = None
    text: Any = {} if language is None else {"language": None if language == "none" else language}
    results = study.cross_validate(
        corpus,
        _items(learner),
        counts,
        make_splits(corpus, folds, date=split_date, seed=seed),
        features=Features(corpus, limit, None if norm == "none" else norm, **text),
        seed=seed,
        progress=True,
        init=init,
        products=products,
        max_memory=max_memory,
        n_jobs=jobs,
    )
    if not as_json:
        print(study.format_table(results, corpus))
        return
    for _, row in study.summarize(results).iterrows():
        print(json.dumps(row.dropna().to_dict()))


def _items(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _count(option: str, text: str) -> int:
    if not text.isdecimal() or len(text) > 9 or int(text) < 1:
        raise InputError(f"{option} takes whole numbers from 1 up; got {text!r}")
    return int(text)
