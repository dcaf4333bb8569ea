"""Approximate receivers, signal limits and several receivers: exact, against HiGHS in floats."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from benches.compare.peers import design_highs
from benches.compare.timing import BenchmarkRow, measure_seconds
from pyalgotalk import persuasion as bp


def compare_solvers(
    feature: str, case: str, solve_product: Callable[[], float], solve_baseline: Callable[[], float]
) -> BenchmarkRow:
    """Both solvers start from arrays, use one core, and must return the same value."""
    values = []
    baseline_seconds = measure_seconds(lambda: values.append(solve_baseline()), 0.2)
    if not math.isclose(values[0], solve_product(), rel_tol=1e-6):
        raise AssertionError(f"HiGHS and pyalgotalk disagree on {feature}, {case}")
    return BenchmarkRow(
        feature, case, measure_seconds(solve_product, 0.2), "HiGHS", baseline_seconds
    )


def create_random_arrays(actions: int, states: int) -> list[design_highs.Floats]:
    game = bp.games.random(types=1, actions=actions, states=states, seed=11, bound=100)
    return [np.array(table, float) for table in (game.prior, game.sender, game.receivers[0])]


def solve_arrays(
    tables: list[design_highs.Floats],
    response: bp.Approximate | None = None,
    signals: int | None = None,
) -> float:
    game = bp.Game(tables[0], tables[1], tables[2:])
    return bp.solve(game, response=response, max_signals=signals, threads=1).value


def compare_payoff_set(states: int) -> BenchmarkRow:
    """The baseline is what the two programs for each vertex would take without warm starts."""
    game = bp.games.random(types=2, actions=10, states=states, seed=0)
    counts = []
    seconds = measure_seconds(
        lambda: counts.append(len(bp.payoff_set(game, threads=1).exact_vertices))
    )
    cold_seconds = 2 * counts[0] * measure_seconds(lambda: bp.solve(game, threads=1))
    case = f"random (2, 10, {states}), {counts[0]} vertices"
    return BenchmarkRow("Payoff set", case, seconds, "two solves per vertex", cold_seconds, 10)


def run_benchmarks() -> Iterator[BenchmarkRow]:
    yield from map(compare_payoff_set, (10, 30))
    small_game, large_game = create_random_arrays(7, 10), create_random_arrays(20, 10)
    yield compare_solvers(
        "Approximate receiver",
        "7 actions, 10 states",
        lambda: solve_arrays(small_game, response=bp.Approximate(10)),
        lambda: design_highs.solve_approximate(small_game[0], small_game[1], small_game[2], 10),
    )
    game = bp.games.random(types=3, actions=10, states=30, seed=0)
    seconds = measure_seconds(lambda: bp.solve(game, response=bp.Approximate(0.2), threads=1))
    yield BenchmarkRow("Approximate receiver", "random (3, 10, 30)", seconds, "a 3 s wait", 3, 1)
    yield compare_solvers(
        "Few signals",
        "3 of 20 actions, 10 states",
        lambda: solve_arrays(large_game, signals=3),
        lambda: design_highs.solve_with_signal_limit(
            large_game[0], large_game[1], large_game[2], 3
        ),
    )
    prior, voters = np.array([0.7, 0.3]), [[[1, 0], [0, 8 / (8 + voter)]] for voter in range(12)]
    jury = bp.MultiReceiverGame.voting(prior, voters)
    sender, receivers = np.array(jury.sender, float), np.array(jury.receivers, float)
    yield compare_solvers(
        "Private signals",
        "12 voters",
        lambda: bp.solve(bp.MultiReceiverGame.voting(prior, voters), threads=1).value,
        lambda: design_highs.solve_private_signals(prior, sender, receivers),
    )
