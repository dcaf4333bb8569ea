"""The ε-greedy sender against the Bayesian receiver, which has a specialised backend."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from unittest.mock import patch

import pyalgotalk
from benches.compare.peers.cheap_talk_numba import build_truthful_table, run_tuned
from benches.compare.peers.learning_jobs import (
    TRUTHFUL,
    Timer,
    compare_timers,
    compute_mean_and_worst_rows,
    create_baseline_timer,
    create_product_timer,
)
from benches.compare.timing import BenchmarkRow, compute_mean_row, measure_seconds
from pyalgotalk import cheap_talk as ct

BASELINE_NAME, PERIOD_COUNT = "numba `run_tuned`", 500_000
TARGETS = {"avx512": ("AVX-512", 6), "avx2": ("AVX2", 4), "neon": ("NEON", 2)}


def create_tuned_timer(states: int, bias: float, periods: int) -> Timer:
    table = build_truthful_table(states, bias, 0.15)
    return create_baseline_timer(
        lambda period_count: run_tuned(table.copy(), bias, 0.15, 0.1, period_count, 0), periods
    )


def compare_with_tuned(
    feature: str, states: int, bias: float, runs: int = 64, periods: int = PERIOD_COUNT
) -> BenchmarkRow:
    product_timer = create_product_timer(
        ct.Game(states, bias), TRUTHFUL, runs=runs, periods=periods
    )
    return compare_timers(
        feature,
        f"K={states}, b={bias}",
        product_timer,
        BASELINE_NAME,
        create_tuned_timer(states, bias, periods),
        2,
    )


def run_benchmarks() -> Iterator[BenchmarkRow]:
    for path in (path for path in pyalgotalk.vector_paths() if path in TARGETS):
        name, target = TARGETS[path]
        with patch.dict(os.environ, PYALGOTALK_SIMD=path):
            cells = product((7, 15, 31, 63, 101), (0.03, 0.1, 0.2))
            grid = [compare_with_tuned(f"ε-greedy with {name}, a period", *cell) for cell in cells]
        yield from compute_mean_and_worst_rows(
            grid, "K=7 to 101, b=0.03 to 0.2, mean of 15", target
        )

    single_run_rows = [
        compare_with_tuned("One ε-greedy run, a period", 15, bias, 1, 10**7)
        for bias in (0, 0.05, 0.1, 0.2)
    ]
    yield compute_mean_row(single_run_rows, "K=15, b=0 to 0.2, mean of 4", 2)

    preset = ct.presets.calvano_possnig_tolvanen()
    product_seconds = measure_seconds(lambda: ct.simulate(**preset, runs=960, seed=0, threads=1))
    baseline_seconds = single_run_rows[0].baseline_seconds * 960 * 10**7
    row = BenchmarkRow(
        "The baseline, stopped by proof",
        "b=0, 960 × 10⁷ periods",
        product_seconds,
        BASELINE_NAME,
        baseline_seconds,
    )
    yield replace(row, baseline_name=f"{BASELINE_NAME}, one run played out × 960")
