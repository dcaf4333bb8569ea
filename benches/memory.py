"""Time and peak memory of the largest routine jobs, each in a separate process.

python -m benches.memory
"""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np
import psutil

from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from pyalgotalk import study


def run_baseline(bias: float) -> str:
    result = ct.simulate(**ct.presets.calvano_possnig_tolvanen(bias), runs=960, seed=0)
    return f"{result.runs.height} runs at b={bias}"


def enumerate_posteriors(types: int, actions: int, states: int) -> str:
    game = bp.games.random(types=types, actions=actions, states=states, seed=0, bound=10**6)
    return f"{len(bp.posteriors(game, threads=1)):,} posteriors"


def run_sweep(cells: int, output_directory: str) -> str:
    grid = {"bias": np.linspace(0, 0.2, cells // 250), "epsilon": np.linspace(0.1, 0.3, 250)}
    result = study.sweep(
        ct.Game(), ct.QLearner(), grid=grid, periods=100, seed=0, out=output_directory
    )
    return f"a study of {cells:,} cells, {result.computed:,} of them new"


def measure_job(job: Callable[[], str]) -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        worker_pid, peak_bytes = pool.submit(os.getpid).result(), 0
        start, future = time.perf_counter(), pool.submit(job)
        while not future.done():
            peak_bytes = max(peak_bytes, psutil.Process(worker_pid).memory_info().rss)
            with suppress(TimeoutError):
                future.result(0.005)
        print(f"{future.result()}: {time.perf_counter() - start:.2f} s, {peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    for bias in (0, 0.1):
        measure_job(partial(run_baseline, bias))
    for shape in ((7, 6, 9), (8, 7, 10)):
        measure_job(partial(enumerate_posteriors, *shape))
    for cells in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as output_directory:
            for _ in ("fresh", "resumed"):
                measure_job(partial(run_sweep, cells, output_directory))
