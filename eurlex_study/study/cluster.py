"""Scale-out on Dask: a study's pieces, or the label pairs of one DualMLPP fit."""

import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import clone

from eurlex_study.errors import InputError
from eurlex_study.learners.memory import budget
from eurlex_study.study.pieces import Piece, Row, code_hash, environment

# The kernels use every core, and numba's fallback thread pool must not be entered twice.
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def connect(scheduler: Any, timeout: float = 10) -> Iterator[Any]:
    """Yield a client for a scheduler's address. A client, or None, is passed through."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = Client(scheduler, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler!r}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker: dask worker {scheduler} --nthreads 1", file=sys.stderr)
        yield client


def spread(pieces: list[Piece], client: Any) -> Iterator[tuple[Piece, list[Row], dict[str, Any]]]:
    """Compute pieces on the workers, and yield each with its rows and environment as it ends."""
    from distributed import as_completed

    datasets = {id(piece.data): piece.data for piece in pieces}
    sent = {key: _send(data, client) for key, data in datasets.items()}
    futures = {}
    for piece in pieces:
        modules = (piece.function.__module__, *piece.modules)
        task = _Task(piece.function, dict(piece.settings), modules)
        futures[client.submit(task, sent[id(piece.data)], key=f"piece-{piece.key}")] = piece
    try:
        for future in as_completed(futures, loop=client.loop):
            rows, environment = future.result()
            yield futures[future], rows, environment
    finally:
        client.cancel(list(futures))


def fit_sharded(model: Any, X: Any, Y: Any, scheduler: Any, n_shards: int | None = None) -> Any:
    """Fit a `DualMLPP` with its label pairs spread over a cluster. The model is that of `fit`.

    Parameters
    ----------
    scheduler : str or distributed.Client
        The scheduler's address, or a client of it.
    n_shards : int, optional
        By default two for each worker, so that a lost worker costs little.

    Returns
    -------
    DualMLPP
        `model`, fitted.
    """
    if not hasattr(model, "fit_shard"):
        raise InputError(f"only DualMLPP can be fitted in shards; got {type(model).__name__}")
    if n_shards is not None and n_shards < 1:
        raise InputError(f"n_shards must be at least 1; got {n_shards}")
    # The budget decides the routes, which may round differently: all workers get this machine's.
    blank = clone(model).set_params(max_memory=budget(model.max_memory, 0.25))
    with connect(scheduler) as client:
        count = n_shards or 2 * max(len(client.nthreads()), 1)
        data, modules = _send((blank, X, Y), client), (type(model).__module__,)
        tasks = [_Task(_shard, {"shard": i, "n_shards": count}, modules) for i in range(count)]
        done = client.gather([client.submit(task, data, pure=False) for task in tasks])
    return model.fit_from_shards(X, Y, [part for part, _ in done])


def _shard(data: tuple[Any, Any, Any], shard: int, n_shards: int) -> Any:
    model, X, Y = data
    return model.fit_shard(X, Y, shard, n_shards)


def _send(data: Any, client: Any) -> Any:
    """Send data as a task. Scattered data would be lost with the worker that holds it."""
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        return client.submit(pickle.loads, pickle.dumps(data, protocol=5), pure=False)


class _Task:
    """A call on a worker, which refuses to compute with other code than the client's."""

    def __init__(
        self, function: Callable[..., Any], settings: dict[str, Any], modules: tuple[str, ...]
    ) -> None:
        self.function, self.settings, self.modules = function, settings, modules
        self.code = code_hash(*modules)

    def __call__(self, data: Any) -> tuple[Any, dict[str, Any]]:
        if code_hash(*self.modules) != self.code:
            raise InputError("a worker has another version of eurlex-study: install the same one")
        with _ONE_AT_A_TIME:
            return self.function(data, **self.settings), environment()
