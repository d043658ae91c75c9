"""Compute the pieces that the store lacks, in this process or on a cluster."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

from eurlex_study.study.pieces import Piece, Row, Store, environment


def run(
    pieces: Iterable[Piece],
    store: Store,
    *,
    client: Any = None,
    fresh: bool = False,
    verbose: bool = True,
) -> dict[str, dict[str, Any]]:
    """The record of every piece, by key. Each is stored as soon as it is finished.

    Parameters
    ----------
    client : distributed.Client, optional
        Spreads the pieces, except the timed ones, which run here once the cluster is idle.
    fresh : bool
        Compute again what is stored already.
    """
    unique = {piece.key: piece for piece in pieces}
    records = {} if fresh else {k: r for k, piece in unique.items() if (r := store.get(piece))}
    missing = [piece for key, piece in unique.items() if key not in records]
    if verbose:
        print(f"{len(records)} pieces stored, {len(missing)} to compute", file=sys.stderr)
    with tqdm(total=len(missing), unit="piece", disable=None if verbose else True) as bar:
        for piece, rows, where in _compute(missing, client):
            records[piece.key] = store.put(piece, rows, where)
            bar.update()
    return records


def _compute(pieces: list[Piece], client: Any) -> Iterator[tuple[Piece, list[Row], dict[str, Any]]]:
    if client is not None:
        from eurlex_study.study.cluster import spread

        yield from spread([piece for piece in pieces if not piece.timed], client)
        pieces = [piece for piece in pieces if piece.timed]
    for piece in pieces:
        yield piece, piece.function(piece.data, **piece.settings), environment()
