"""`eurlex-study data`: list the corpora, or fetch and describe one."""

from typing import Annotated

import typer

_COLUMNS = {
    "documents": ("documents", ","),
    "features": ("features", ","),
    "labels": ("labels", ","),
    "cardinality": ("mean set", ".3f"),
    "density": ("density", ".3%"),
    "distinct": ("distinct sets", ","),
    "unlabelled": ("unlabelled", ","),
}


def data(
    name: Annotated[
        str | None, typer.Argument(help="A corpus. Without it, all are listed.")
    ] = None,
    view: Annotated[str | None, typer.Option(help="Describe only this view.")] = None,
) -> None:
    """List the corpora, or fetch and describe one."""
    from eurlex_study import corpora
    from eurlex_study.errors import InputError
    from eurlex_study.files import cache_dir

    if name is None:
        if view is not None:
            raise InputError("--view needs the name of a corpus")
        for each in corpora.names():
            state = "here" if corpora.is_available(each) else "to fetch"
            print(f"{each:<15}{state:<10}{corpora.entry(each).summary}")
        print(f"\nDownloads are kept in {cache_dir()}")
        return

    entry = corpora.entry(name)
    rows = [["view", *(heading for heading, _ in _COLUMNS.values())]]
    for each_view in [view] if view or not entry.views else entry.views:
        corpus = corpora.load(name, each_view)
        found = corpus.statistics()
        cells = ("-" if found[k] is None else f"{found[k]:{f}}" for k, (_, f) in _COLUMNS.items())
        rows.append([each_view or "-", *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(f"{name}: {entry.summary}\n")
    for first, *rest in rows:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")
    print()
    if corpus.split is not None:
        train, test = map(len, corpus.split)
        unused = f", {len(corpus) - train - test:,} in neither" * (train + test < len(corpus))
        print(f"Split: {train:,} training and {test:,} test documents{unused}")
    if entry.further_views:
        print(f"Further views: {', '.join(entry.further_views)}")
    print(f"Source: {entry.source}\nTerms of use: {entry.terms}\nCitation: {entry.citation}")
