"""Checks asymptotic scaling: each job at two sizes, against its expected polynomial degree.

Cache misses and page faults can double the cost of a unit of work. One more degree would
multiply it by ten.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benches.compare.peers.learning_jobs import TRUTHFUL
from benches.compare.peers.tables import write_game_file, write_log_file
from benches.compare.timing import measure_seconds
from pyalgotalk import cheap_talk as ct
from pyalgotalk import files, study
from pyalgotalk import persuasion as bp

Job = Callable[[], object]
ScalingResult = tuple[float, str]
"""The factor by which the cost of a unit of work increases, and the job's description."""
MAX_COST_RATIO = 2
GAME = ct.Game(15, 0.1)
simulate = partial(ct.simulate, seed=0, threads=1, stop_early=False)


def measure_scaling(
    feature: str, unit: str, size: int, job: Callable[[int], Job], degree: int = 1
) -> ScalingResult:
    small, large = (measure_seconds(job(count), 0.2) for count in (size, 10 * size))
    return large / small / 10**degree, f"{feature} at {10 * size:,} {unit}"


def create_random_game(types: int, actions: int, states: int) -> bp.Game:
    return bp.games.random(types=types, actions=actions, states=states, seed=7, bound=10**6)


def run_sweep(cells: int, **options: Any) -> study.Sweep:
    grid = {"bias": np.linspace(0, 0.2, cells)}
    return study.sweep(GAME, TRUTHFUL, grid=grid, periods=10, runs=4, seed=0, **options)


def measure_learning() -> Iterator[ScalingResult]:
    create_job = partial(partial, simulate, GAME, TRUTHFUL)
    yield measure_scaling("simulate", "runs", 1000, lambda n: create_job(runs=n, periods=1000))
    yield measure_scaling("simulate", "periods", 10**5, lambda n: create_job(runs=64, periods=n))
    yield measure_scaling(
        "simulate", "snapshots", 3000, lambda n: create_job(periods=10**5, snapshots=n)
    )
    yield measure_scaling(
        "simulate",
        "states and messages",
        100,
        lambda n: partial(simulate, ct.Game(n, 0.1), TRUTHFUL, periods=1000),
        2,
    )
    result = simulate(GAME, TRUTHFUL, periods=10**6)
    yield measure_scaling("trace", "periods", 30_000, lambda n: partial(result.trace, 0, 0, n))
    yield measure_scaling(
        "measure", "states", 1000, lambda n: partial(ct.measure, ct.Game(n, 0.1), range(n), 0.1)
    )


def measure_equilibria() -> Iterator[ScalingResult]:
    create_job = partial(partial, ct.best_equilibrium, noise=0.15)
    yield measure_scaling(
        "best pure equilibrium", "states", 200, lambda n: create_job(ct.Game(n), mixed=False), 2
    )
    # Pools, their numbers of messages, and the messages left make it quartic in the state count.
    yield measure_scaling(
        "best equilibrium whose pools mix", "states", 15, lambda n: create_job(ct.Game(n, 0.1)), 4
    )
    yield measure_scaling(
        "measures of a receiver who mixes",
        "states",
        100,
        lambda n: partial(simulate, ct.Game(n), TRUTHFUL, ct.QReceiver(), periods=10),
        2,
    )


def measure_persuasion() -> Iterator[ScalingResult]:
    yield measure_scaling(
        "solve", "states, one type", 2000, lambda n: partial(bp.solve, create_random_game(1, 3, n))
    )
    yield measure_scaling(
        "posteriors",
        "actions, two states",
        3000,
        lambda n: partial(bp.posteriors, create_random_game(1, n, 2)),
    )
    # Both the posteriors and the actions listed at each grow with the types.
    yield measure_scaling(
        "posteriors",
        "types, two states",
        200,
        lambda n: partial(bp.posteriors, create_random_game(n, 2, 2)),
        2,
    )
    yield measure_scaling(
        "from_frame",
        "states",
        1000,
        lambda n: partial(bp.Game.from_frame, create_random_game(2, 3, n).to_frame()),
    )
    for learner in bp.Hedge(), bp.PerturbedLeader(), bp.BlockExploration(), bp.LinearBandit():
        create_job = partial(partial, bp.simulate, create_random_game(4, 3, 3), learner, seed=0)
        yield measure_scaling(
            type(learner).__name__,
            "rounds",
            10**5,
            lambda n, create_job=create_job: create_job(rounds=n),
        )


def measure_storage(directory: Path) -> Iterator[ScalingResult]:
    def create_load_job(cells: int) -> Job:
        output_directory = run_sweep(cells, out=directory / str(cells)).folder
        return lambda: study.load(output_directory).runs

    game = bp.games.two_thresholds()
    yield measure_scaling("sweep", "cells", 2000, lambda n: lambda: run_sweep(n).runs)
    yield measure_scaling("load", "cells", 2000, create_load_job)
    yield measure_scaling(
        "read_log",
        "rounds",
        10**5,
        lambda n: partial(files.read_log, write_log_file(directory, game, n), game),
    )
    yield measure_scaling(
        "read_game",
        "states",
        500,
        lambda n: partial(files.read_game, write_game_file(directory, create_random_game(2, 3, n))),
    )


def summarize_scaling() -> str:
    """Returns one sentence that names every job whose cost ratio exceeds `MAX_COST_RATIO`."""
    with tempfile.TemporaryDirectory() as directory:
        results = sorted(
            [
                *measure_learning(),
                *measure_equilibria(),
                *measure_persuasion(),
                *measure_storage(Path(directory)),
            ],
            reverse=True,
        )
    misses = [result for result in results if result[0] > MAX_COST_RATIO]
    job_list = "; ".join(f"{job}, {factor:.1f}×" for factor, job in misses or results[:1])
    return (
        f"Growth: at ten times the size, a unit of work costs at most {MAX_COST_RATIO}× as much in "
        f"{len(results) - len(misses)} of {len(results)} jobs. "
        f"{'**Misses**' if misses else 'The worst'}: {job_list}."
    )
