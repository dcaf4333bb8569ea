"""Structured games from economics, solved exactly on one core, against HiGHS in floats.

python -m benches.compare.areas.persuasion     # every game behind the mean
"""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from benches.compare.peers import design_highs
from benches.compare.peers import structured_games as games
from benches.compare.timing import BenchmarkRow, compute_mean_row, measure_seconds
from pyalgotalk import persuasion as bp


def compare_solvers(case: str, tables: games.Tables, unit: float = 1) -> BenchmarkRow:
    """Both solvers start from arrays, and must return the same value.

    HiGHS gets the payoffs in `unit`s, since it gives no answer where they reach 10^15.
    """
    prior, sender, receiver = tables
    values = []

    def solve_product() -> None:
        values.append(bp.solve(bp.Game(prior, sender, receiver[None]), threads=1).value)

    def solve_baseline() -> None:
        obedience = [(payoffs - receiver) / unit for payoffs in receiver]
        values.append(unit * design_highs.solve_obedience_lp(prior, sender / unit, obedience))

    result = BenchmarkRow(
        "solve",
        case,
        measure_seconds(solve_product, 0.1),
        "HiGHS",
        measure_seconds(solve_baseline, 0.1),
        1,
    )
    if not math.isclose(values[0], values[-1], rel_tol=1e-5):
        raise AssertionError(f"HiGHS and pyalgotalk disagree on {case}")
    return result


def compare_threshold_types(type_count: int, state_count: int) -> BenchmarkRow:
    """Each type acts if the mean state reaches its threshold. HiGHS gets the monotone profiles."""
    prior = games.build_uniform_prior(state_count)
    thresholds = np.arange(1, type_count + 1)[:, None] * (state_count - 1)
    gains = np.arange(state_count) * (type_count + 1.0) - thresholds
    sender = np.outer([0, 1], np.ones(state_count))
    values = []

    def solve_product() -> None:
        game = bp.Game(prior, sender, np.stack([0 * gains, gains], axis=1))
        values.append(bp.solve(game, threads=1).value)

    def solve_baseline() -> None:
        counts = np.arange(type_count + 1)
        obedience = [np.vstack([gains[:count], -gains[count:]]) for count in counts]
        payoffs = np.outer(counts / type_count, np.ones(state_count))
        values.append(design_highs.solve_obedience_lp(prior, payoffs, obedience))

    case = f"{type_count} threshold types, {state_count:,} states"
    product_seconds = measure_seconds(solve_product, 0.1)
    baseline_seconds = measure_seconds(solve_baseline, 0.1)
    if not math.isclose(values[0], values[-1], rel_tol=1e-5):
        raise AssertionError(f"HiGHS and pyalgotalk disagree on {case}")
    return BenchmarkRow("solve", case, product_seconds, "HiGHS", baseline_seconds, 1)


def compare_all_games() -> list[BenchmarkRow]:
    return [
        compare_solvers("pricing, 100 values", games.build_pricing_game(np.arange(1.0, 101))),
        compare_solvers("rating, 500 states and 50 actions", games.build_rating_game(500, 50)),
        compare_solvers(
            "pricing, 60 values in floats", games.build_pricing_game(np.linspace(1, 3, 60))
        ),
        compare_solvers(
            "pricing, 50 values that rise by 7%", games.build_pricing_game(1.07 ** np.arange(50))
        ),
        compare_solvers("rating, 5,000 states and 3 actions", games.build_rating_game(5000, 3)),
        compare_solvers("biased advice, quadratic loss", games.build_biased_advice_game(100, 40)),
        compare_solvers(
            "biased advice, absolute loss", games.build_biased_advice_game(60, 60, power=1)
        ),
        compare_solvers("newsvendor", games.build_newsvendor_game(200, 40)),
        compare_solvers("nine products", games.build_products_game(9)),
        compare_solvers("naming one of 60 states", games.build_matching_game(60)),
        compare_solvers("portfolio", games.build_portfolio_game(200, 30)),
        compare_solvers("shops on a square", games.build_locations_game(15, 25)),
        compare_solvers("random payoffs", games.build_random_game(200, 20)),
        compare_solvers(
            "random payoffs that span 10^±7", games.build_random_game(100, 15, decades=7)
        ),
        compare_solvers(
            "random payoffs that span 10^±15",
            games.build_random_game(200, 20, decades=15),
            unit=1e15,
        ),
    ]


def run_benchmarks() -> Iterator[BenchmarkRow]:
    rows = compare_all_games()
    worst = min(rows, key=lambda row: row.speedup)
    yield from rows[:2]
    yield compute_mean_row(rows, f"geometric mean over {len(rows)} games", 2)
    yield dataclasses.replace(worst, case=f"the worst of them: {worst.case}")
    yield compare_threshold_types(12, 100)
    yield compare_threshold_types(10, 1000)


if __name__ == "__main__":
    for row in compare_all_games():
        times = f"{row.product_seconds:7.3f} s against {row.baseline_seconds:7.3f} s"
        print(f"{row.case:40} {times}: {row.speedup:5.1f}")
