"""Sweeps on one thread, and a summary, against the scripts that they replace."""

import itertools
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import stats

from benches.compare.peers.cheap_talk_numba import build_truthful_table, run_tuned
from benches.compare.timing import BenchmarkRow, measure_interleaved, measure_seconds
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from pyalgotalk import study

RUN_OPTIONS = {"seed": 0, "threads": 1}


def build_grid(biases: int, epsilons: int) -> dict[str, Any]:
    return {"bias": np.linspace(0.03, 0.2, biases), "epsilon": np.linspace(0.1, 0.3, epsilons)}


def run_stored_sweep(axes: dict[str, Any], **options: int) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as output_directory:
        sender = ct.QLearner(init="revealing")
        return study.sweep(
            ct.Game(), sender, grid=axes, out=output_directory, **RUN_OPTIONS, **options
        ).runs


def compare_long_cells() -> BenchmarkRow:
    axes, runs, periods = build_grid(3, 2), 64, 1_000_000

    def run_baseline() -> None:
        with tempfile.TemporaryDirectory() as output_directory:
            for cell, (bias, epsilon) in enumerate(itertools.product(*axes.values())):
                tables = (build_truthful_table(15, bias, epsilon) for _ in range(runs))
                policies = [
                    run_tuned(q, bias, epsilon, 0.1, periods, run) for run, q in enumerate(tables)
                ]
                np.save(Path(output_directory, str(cell)), policies)

    run_tuned(build_truthful_table(15, 0.1, 0.1), 0.1, 0.1, 0.1, 1, 0)
    product_seconds = measure_seconds(lambda: run_stored_sweep(axes, runs=runs, periods=periods))
    case = f"6 cells of {runs} × 10⁶ periods"
    return BenchmarkRow(
        "Sweep to a directory",
        case,
        product_seconds,
        "a loop over tuned numba",
        measure_seconds(run_baseline),
    )


def compare_shared_draws(state_count: int, axis: str, values: list[float]) -> BenchmarkRow:
    """Times cells that differ only in `axis`, without stopping by proof."""
    runs, periods = 16, 1_000_000
    defaults = {"bias": 0.1, "epsilon": 0.15, "alpha": 0.1}
    game, sender = ct.Game(state_count, bias=0.1), ct.QLearner(init="revealing")

    def run_product() -> pl.DataFrame:
        options = {"runs": runs, "periods": periods, "stop_early": False, **RUN_OPTIONS}
        return study.sweep(game, sender, grid={axis: values}, **options).runs

    def run_baseline() -> None:
        for value, run in itertools.product(values, range(runs)):
            bias, epsilon, alpha = (defaults | {axis: value}).values()
            table = build_truthful_table(state_count, bias, epsilon)
            run_tuned(table, bias, epsilon, alpha, periods, run)

    run_tuned(build_truthful_table(state_count, 0.1, 0.1), 0.1, 0.1, 0.1, 1, 0)
    product_seconds, baseline_seconds = measure_interleaved(
        partial(measure_seconds, run_product), partial(measure_seconds, run_baseline)
    )
    return BenchmarkRow(
        "Sweep",
        f"K={state_count}, {len(values)} values of {axis}, {runs} × 10⁶ periods",
        product_seconds,
        "a loop over tuned numba",
        baseline_seconds,
        target_speedup=5,
    )


def compare_many_cells() -> BenchmarkRow:
    axes, options = build_grid(100, 50), {"runs": 1, "periods": 10_000}

    def run_baseline() -> pl.DataFrame:
        games = [ct.Game(bias=bias) for bias in axes["bias"]]
        senders = [ct.QLearner(0.1, ct.EpsilonGreedy(e), "revealing") for e in axes["epsilon"]]
        pairs = itertools.product(games, senders)
        return pl.concat(ct.simulate(*pair, **RUN_OPTIONS, **options).runs for pair in pairs)

    product_seconds, case = (
        measure_seconds(lambda: run_stored_sweep(axes, **options)),
        "5,000 cells of 1 × 10⁴ periods",
    )
    return BenchmarkRow(
        "Sweep to a directory",
        case,
        product_seconds,
        "a loop over our simulate",
        measure_seconds(run_baseline),
    )


def compare_persuasion() -> BenchmarkRow:
    games = [bp.games.random(types=3, actions=3, states=3, seed=seed) for seed in range(100)]
    axes = {"game": games, "rounds": range(100, 3001, 100)}

    def run_baseline() -> pl.DataFrame:
        cells = itertools.product(*axes.values())
        return pl.concat(
            bp.simulate(game, bp.Hedge(), rounds=n, **RUN_OPTIONS).runs for game, n in cells
        )

    product_seconds = measure_seconds(
        lambda: study.sweep(games[0], bp.Hedge(), grid=axes, **RUN_OPTIONS).runs
    )
    case = "Hedge in 100 persuasion games, at 30 horizons"
    return BenchmarkRow(
        "Sweep", case, product_seconds, "a loop over our simulate", measure_seconds(run_baseline)
    )


def compare_summary() -> BenchmarkRow:
    with tempfile.TemporaryDirectory() as output_directory:
        study.sweep(
            ct.Game(7), grid=build_grid(50, 20), runs=300, periods=100, seed=0, out=output_directory
        )
        keys = ["game.bias", "sender.exploration.epsilon"]

        def run_baseline() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
            cells = (
                pd.read_parquet(output_directory).select_dtypes(["number", "bool"]).groupby(keys)
            )
            means, half_width = cells.mean(), cells.sem() * stats.t.ppf(0.975, 299)
            return means, means - half_width, means + half_width

        product_seconds, baseline_seconds = (
            measure_seconds(lambda: study.load(output_directory).summary()),
            measure_seconds(run_baseline),
        )
    case = "every measure of 1,000 cells × 300 runs, on all cores"
    return BenchmarkRow(
        "Open and summarise a study", case, product_seconds, "pandas with pyarrow", baseline_seconds
    )


def run_benchmarks() -> Iterator[BenchmarkRow]:
    for state_count in (7, 15, 41):
        yield compare_shared_draws(state_count, "bias", np.linspace(0.03, 0.2, 8).tolist())
    for axis in ("epsilon", "alpha"):
        yield compare_shared_draws(15, axis, np.linspace(0.05, 0.35, 16).tolist())
    for compare in (compare_long_cells, compare_many_cells, compare_persuasion, compare_summary):
        yield compare()
