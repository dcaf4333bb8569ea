"""ε-greedy senders in extended games: several senders, private signals and a Markov state."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benches.compare.peers.extended_games_numba import build_initial_table, simulate_run
from benches.compare.peers.learning_jobs import (
    compare_timers,
    create_baseline_timer,
    create_product_timer,
)
from benches.compare.timing import BenchmarkRow
from pyalgotalk import cheap_talk as ct

STATE_COUNT, PERIOD_COUNT = 10, 60_000
NOISY_IDENTITY = 0.02 + 0.8 * np.eye(STATE_COUNT)
HALF_SIGNAL = np.repeat([[0.8, 0.2], [0.2, 0.8]], STATE_COUNT // 2, axis=0)
CASES: dict[str, tuple[list[float], dict[str, Any]]] = {
    "Two senders, b=±0.1": ([0.1, -0.1], {}),
    "Two senders, b=0.1 and 0.2": ([0.1, 0.2], {}),
    "A sender's signal": ([0.1], {"sender_signal": NOISY_IDENTITY}),
    "A receiver's signal": ([0.1], {"receiver_signal": HALF_SIGNAL}),
    "A Markov state": ([0.1], {"transition": NOISY_IDENTITY}),
}


def compare_case(case: str, biases: list[float], fields: dict[str, Any]) -> BenchmarkRow:
    tables = np.array([build_initial_table(STATE_COUNT, bias) for bias in biases])
    matrices = {
        "sender_signal": np.eye(STATE_COUNT),
        "receiver_signal": np.ones((STATE_COUNT, 1)),
        "transition": np.full((STATE_COUNT, STATE_COUNT), 1 / STATE_COUNT),
    } | fields
    baseline_timer = create_baseline_timer(
        lambda periods: simulate_run(
            tables.copy(), np.array(biases), **matrices, periods=periods, seed=0
        ),
        PERIOD_COUNT,
    )
    game = ct.MultiSenderGame(STATE_COUNT, tuple(biases), **fields)
    senders = [ct.QLearner(init=table) for table in tables]
    product_timer = create_product_timer(game, senders, runs=8, periods=PERIOD_COUNT)
    return compare_timers(
        "Extended games, a period",
        f"{case}, K={STATE_COUNT}",
        product_timer,
        "numba",
        baseline_timer,
        3,
    )


def run_benchmarks() -> Iterator[BenchmarkRow]:
    return (compare_case(case, *arguments) for case, arguments in CASES.items())
