"""A sweep on two Dask worker processes against the same sweep on one."""

import os
from collections.abc import Iterator

import psutil
from distributed import Client, LocalCluster

from benches.compare.timing import BenchmarkRow, measure_seconds
from pyalgotalk import cheap_talk as ct
from pyalgotalk import study

LOOPBACK_OPTIONS = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


def pin_to_core(core: int) -> None:
    """Sets a worker's CPU affinity, because a virtual machine may schedule both on one core."""
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, {core})


def run_benchmarks() -> Iterator[BenchmarkRow]:
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK_OPTIONS)
    with cluster, Client(cluster) as client:
        workers = list(client.nthreads())
        for worker, core in zip(workers, os.sched_getaffinity(0), strict=False):
            client.run(pin_to_core, core, workers=[worker])

        def run_sweep(periods: int) -> None:
            options = {"runs": 192, "periods": periods, "seed": 0}
            grid = {"bias": [0.05, 0.1, 0.15, 0.2], "epsilon": [0.1, 0.2]}
            study.sweep(ct.Game(), ct.QLearner(), grid=grid, executor=client, **options)

        run_sweep(50_000)  # The workers import their libraries.
        two_worker_seconds = measure_seconds(lambda: run_sweep(2_000_000))
        client.retire_workers(workers[1:], close_workers=False)
        one_worker_seconds = measure_seconds(lambda: run_sweep(2_000_000))
    case = "8 cells of 192 × 2·10⁶ periods, two workers"
    yield BenchmarkRow(
        "Sweep on Dask", case, two_worker_seconds, "one worker", one_worker_seconds, 1.8
    )
