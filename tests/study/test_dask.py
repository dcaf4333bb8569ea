"""Sweeps on Dask worker processes, on the loopback interface only."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct
from tests.cheap_talk.compiled_agents import create_q_learner

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

GRID = {"bias": [0.05, 0.1, 0.15, 0.2]}
LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        command = [
            *(sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address),
            *("--host=127.0.0.1", "--protocol=tcp", "--nthreads=1", "--no-nanny"),
            *("--no-dashboard", "--dashboard-address=127.0.0.1:0"),
        ]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with distributed.Client(cluster, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
                yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_client_executor_and_address_match_local_result(run_sweep, cluster):
    client, _ = cluster
    expected = run_sweep(GRID).runs
    for executor in (client, client.get_executor(), client.scheduler.address):
        assert_frame_equal(run_sweep(GRID, executor=executor).runs, expected, check_exact=True)


def test_compiled_agent_travels_to_workers_that_cannot_import_it(run_sweep, cluster):
    namespace = {}
    exec("RATE = 0.5\ndef update(m, t, p): m[0, t.choice] += RATE * p.alpha * t.reward", namespace)
    agent = replace(create_q_learner(), update=namespace["update"])
    grid = {"alpha": [0.1, 0.2]}
    actual = run_sweep(grid, sender=agent, executor=cluster[0]).runs
    assert_frame_equal(actual, run_sweep(grid, sender=agent).runs, check_exact=True)


def test_killed_worker_does_not_change_result(run_sweep, cluster, tmp_path):
    client, workers = cluster
    settings = {"runs": 192, "periods": 150_000}
    with ThreadPoolExecutor(1) as background:
        sweep = background.submit(run_sweep, GRID, executor=client, out=tmp_path, **settings)
        while not list(tmp_path.glob("*.parquet")) and not sweep.done():
            time.sleep(0.002)
        workers[0].kill()
        file_count_at_kill = len(list(tmp_path.glob("*.parquet")))
        result = sweep.result()
    assert len(client.nthreads()) == 1
    assert file_count_at_kill < len(list(tmp_path.glob("*.parquet")))
    assert_frame_equal(result.runs, run_sweep(GRID, **settings).runs, check_exact=True)


def test_invalid_executor_is_rejected(run_sweep):
    with pytest.raises(InputError, match="executor is a int"):
        run_sweep(GRID, executor=4)


class KeyRecordingExecutor(ThreadPoolExecutor):
    """Records the key that Dask would give each call."""

    def __init__(self):
        super().__init__(1)
        self.keys = []

    def submit(self, call, *arguments):
        self.keys.append(dask.base.tokenize(call, arguments))
        return super().submit(call, *arguments)


def test_repeated_sweeps_have_distinct_task_keys(run_sweep):
    with KeyRecordingExecutor() as executor:
        run_sweep(GRID, executor=executor), run_sweep(GRID, executor=executor)
    assert len(set(executor.keys)) == len(executor.keys) > 1


def test_lost_scheduler_raises_connection_error(run_sweep):
    cluster = distributed.LocalCluster(n_workers=0, **LOOPBACK)
    with cluster, distributed.Client(cluster.scheduler_address, timeout=1) as client:
        with ThreadPoolExecutor(1) as background:
            sweep = background.submit(run_sweep, GRID, executor=client)
            while not cluster.scheduler.tasks and not sweep.done():
                time.sleep(0.002)
            cluster.close()
        with pytest.raises(ConnectionError, match="scheduler or workers were lost") as raised:
            sweep.result()
    assert type(raised.value.__cause__).__name__ in str(raised.value)


@pytest.mark.parametrize("use_executor", [False, True])
def test_cluster_without_workers_logs_warning_and_waits(run_sweep, caplog, use_executor):
    with (
        distributed.LocalCluster(n_workers=0, processes=False, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        ThreadPoolExecutor(1) as background,
    ):
        executor = client.get_executor() if use_executor else client
        sweep = background.submit(run_sweep, GRID, executor=executor)
        while not cluster.scheduler.tasks and not sweep.done():
            time.sleep(0.002)
        log_before_workers = caplog.text
        cluster.scale(1)
        assert_frame_equal(sweep.result().runs, run_sweep(GRID).runs, check_exact=True)
    assert log_before_workers.count("the Dask cluster has no workers") == 1


def test_os_error_in_a_task_propagates_unchanged(run_sweep, monkeypatch):
    def fail(*_, **__):
        raise OSError(24, "Too many open files")

    monkeypatch.setattr(ct, "simulate_many", fail)
    with pytest.raises(OSError, match=r"^\[Errno 24\] Too many open files$"):
        run_sweep(GRID)
