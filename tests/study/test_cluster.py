"""A real scheduler and two worker processes, on loopback only."""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest

from eurlex_study import DualMLPP, InputError
from eurlex_study.study import cluster
from eurlex_study.study.costs import Shape
from eurlex_study.study.experiments.timed import generate
from eurlex_study.study.reproduce import reproduce

distributed = pytest.importorskip("distributed")

SETTINGS = {"only": "quality", "views": "subject_matter", "folds": 6, "epochs": [1, 2]}


@pytest.fixture(scope="module")
def running():
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=0, scheduler_port=0, scheduler_kwargs={"dashboard": False}, **local
    ) as scheduler:
        command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--memory-limit", "0"]
        env = os.environ | {"NUMBA_NUM_THREADS": "1"}
        workers = {
            name: subprocess.Popen([*command, "--name", name], env=env, stderr=subprocess.DEVNULL)
            for name in ("first", "second")
        }
        try:
            with distributed.Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
                yield client, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


def assert_sharded_equals_plain(client):
    X, Y, X_test, _ = generate(Shape(200, 20, 3, 100, 15), 30, seed=0)
    X = X.multiply(np.random.default_rng(0).random(100)).tocsr()  # real values
    plain = DualMLPP(epochs=3, calibrated=True).fit(X, Y)
    model = DualMLPP(epochs=3, calibrated=True)
    sharded = cluster.fit_sharded(model, X, Y, client.scheduler.address, n_shards=5)
    for u, v in zip(*np.triu_indices(20, 1), strict=True):
        np.testing.assert_equal(sharded.pair_weights(u, v), plain.pair_weights(u, v))
    np.testing.assert_equal(sharded.rank_and_predict(X_test)[0], plain.decision_function(X_test))
    np.testing.assert_equal(sharded.calibration_votes(X_test), plain.calibration_votes(X_test))


def test_two_workers_give_the_results_of_one_process_also_when_one_is_killed(running, tmp_path):
    client, workers = running
    assert_sharded_equals_plain(client)
    alone = reproduce("demo", tmp_path / "alone", store=tmp_path / "a", **SETTINGS)

    def kill_a_busy_worker():
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and not killed:
            for state in list(client.cluster.scheduler.workers.values()):
                if state.processing and any((tmp_path / "b").glob("*.json")) and not killed:
                    workers[state.name].kill()
                    killed.append(len(list((tmp_path / "b").glob("*.json"))))
            time.sleep(0.005)

    killed = []
    killer = threading.Thread(target=kill_a_busy_worker, daemon=True)
    killer.start()
    address = client.scheduler.address
    spread = reproduce(
        "demo", tmp_path / "spread", store=tmp_path / "b", scheduler=address, **SETTINGS
    )

    assert killed[0] < len(list((tmp_path / "b").glob("*.json")))
    assert len(client.nthreads()) == 1
    assert spread.keys() == alone.keys()
    for name, table in alone.items():
        pd.testing.assert_frame_equal(spread[name], table, check_exact=True)
    assert_sharded_equals_plain(client)


def test_a_worker_with_other_code_refuses():
    task = cluster._Task(len, {}, ("eurlex_study.metrics",))
    assert task("abc")[0] == 3
    task.code = "that of another version"
    with pytest.raises(InputError, match="another version"):
        task("abc")


def test_dask_is_named_when_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with (
        pytest.raises(InputError, match=r"dask\[distributed\]"),
        cluster.connect("tcp://127.0.0.1:0"),
    ):
        pass
