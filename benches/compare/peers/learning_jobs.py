"""Timers for a simulation and for a numba loop on the same job, in seconds per period."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from benches.compare.timing import (
    BenchmarkRow,
    compute_mean_row,
    measure_interleaved,
    measure_seconds,
)
from pyalgotalk import cheap_talk as ct

TRUTHFUL = ct.QLearner(init="revealing")
Timer = Callable[[], float]


def create_product_timer(
    game: ct.Game | ct.MultiSenderGame, *agents: Any, runs: int = 64, periods: int
) -> Timer:
    options = {"runs": runs, "periods": periods, "seed": 0, "threads": 1, "stop_early": False}
    call = partial(ct.simulate, game, *agents, **options)
    return lambda: measure_seconds(call, 0.1) / (runs * periods)


def create_baseline_timer(run_periods: Callable[[int], object], periods: int) -> Timer:
    """`run_periods` simulates one run. It is called once here, to compile it before timing."""
    run_periods(1)
    return lambda: measure_seconds(partial(run_periods, periods), 0.05) / periods


def compare_timers(
    feature: str,
    case: str,
    product_timer: Timer,
    baseline_name: str,
    baseline_timer: Timer,
    target_speedup: float,
) -> BenchmarkRow:
    product_seconds, baseline_seconds = measure_interleaved(product_timer, baseline_timer)
    return BenchmarkRow(
        feature, case, product_seconds, baseline_name, baseline_seconds, target_speedup
    )


def compute_mean_and_worst_rows(
    rows: Iterable[BenchmarkRow], case: str, target_speedup: float
) -> list[BenchmarkRow]:
    rows = list(rows)
    worst = min(rows, key=lambda row: row.speedup)
    mean = compute_mean_row(rows, case, target_speedup)
    return [mean, replace(worst, case=f"the worst of those: {worst.case}")]
