"""Enumerating posteriors on one core, against the faster of lrs and Qhull.

python -m benches.compare.areas.posteriors     # every game behind the mean
"""

import dataclasses
from collections.abc import Iterator
from fractions import Fraction
from functools import partial

import numpy as np

from benches.compare.peers.posterior_peers import (
    DEGENERATE_BOUND,
    GENERIC_BOUND,
    run_lrs,
    run_qhull,
)
from benches.compare.timing import BenchmarkRow, compute_mean_row, measure_seconds
from pyalgotalk import persuasion as bp

# Types, actions and states. Half have few types and 10 to 16 states.
SHAPES = [
    *[(3, 6, 11), (2, 5, 16), (3, 3, 14), (4, 4, 10), (2, 8, 12)],
    *[(10, 10, 4), (4, 6, 6), (7, 6, 6), (5, 5, 8), (30, 3, 3)],
]


def compare_enumerators(shape: tuple[int, int, int], bound: int) -> BenchmarkRow:
    """The product's time includes building the game and computing every action and payoff."""
    _, actions, states = shape
    receivers = np.random.default_rng(1).integers(0, bound, shape)
    sender = np.random.default_rng(2).integers(0, 100, (actions, states))
    prior = [Fraction(1, states)] * states

    def count_posteriors() -> int:
        return len(bp.posteriors(bp.Game(prior, sender, receivers), threads=1))

    baseline_seconds = measure_seconds(lambda: run_lrs(receivers), 0.1)
    if (
        bound == GENERIC_BOUND
    ):  # with ties, Qhull takes 1.6 to 20 times as long as lrs on these shapes
        baseline_seconds = min(baseline_seconds, measure_seconds(lambda: run_qhull(receivers), 0.1))
    label = "generic" if bound == GENERIC_BOUND else "degenerate"
    case = f"{label} {shape}, {count_posteriors():,} posteriors"
    return BenchmarkRow(
        "posteriors",
        case,
        measure_seconds(count_posteriors, 0.1),
        "faster of lrs and Qhull",
        baseline_seconds,
        4,
    )


def compare_related_senders() -> Iterator[BenchmarkRow]:
    """A sender whose payoffs derive from a receiver's ties at most posteriors."""
    receivers = np.random.default_rng(1).integers(0, GENERIC_BOUND, (3, 6, 11))
    senders = {
        "unrelated": np.random.default_rng(2).integers(0, 100, (6, 11)),
        "a receiver's payoffs": receivers[0],
        "their negative": -receivers[0],
        "a permutation of them": receivers[0][::-1],
    }
    games = [bp.Game([Fraction(1, 11)] * 11, sender, receivers) for sender in senders.values()]
    seconds = [measure_seconds(partial(bp.posteriors, game, threads=1), 0.2) for game in games]
    for name, product_seconds in list(zip(senders, seconds, strict=True))[1:]:
        case = f"generic (3, 6, 11), sender with {name}"
        yield BenchmarkRow(
            "posteriors", case, product_seconds, "an unrelated sender", seconds[0], 1 / 1.5
        )


def compare_all_games() -> list[BenchmarkRow]:
    return [
        compare_enumerators(shape, bound)
        for bound in (GENERIC_BOUND, DEGENERATE_BOUND)
        for shape in SHAPES
    ]


def run_benchmarks() -> Iterator[BenchmarkRow]:
    rows = compare_all_games()
    worst = min((row for row in rows if row.baseline_seconds > 0.01), key=lambda row: row.speedup)
    yield rows[0]
    yield compute_mean_row(rows, f"geometric mean over {len(rows)} games", 20)
    yield dataclasses.replace(worst, case=f"the worst of them: {worst.case}")
    yield from compare_related_senders()


if __name__ == "__main__":
    for row in compare_all_games():
        times = f"{row.product_seconds:7.4f} s against {row.baseline_seconds:7.4f} s"
        print(f"{row.case:45} {times}: {row.speedup:5.1f}")
