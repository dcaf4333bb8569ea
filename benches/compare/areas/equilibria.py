"""Equilibria of the cheap-talk game."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benches.compare.peers import equilibria_peers as peers
from benches.compare.timing import BenchmarkRow, measure_seconds
from pyalgotalk import cheap_talk as ct

BASELINE_NAME = "numba dynamic program in floats"


def run_benchmarks() -> Iterator[BenchmarkRow]:
    product = partial(ct.best_equilibrium, ct.Game(101, 0.02), 0.15, by="receiver_payoff")
    baseline = partial(peers.find_best_mixing_payoff, 101, 0.02, 0.15)
    assert np.isclose(product().receiver_payoff, baseline())
    case = "101 states, b=0.02, ε=0.15"
    yield BenchmarkRow(
        "Best equilibrium whose pools mix",
        case,
        measure_seconds(product),
        BASELINE_NAME,
        measure_seconds(baseline),
    )

    product = partial(ct.best_equilibrium, ct.Game(3001), 0.15, mixed=False)
    baseline = partial(peers.search_pure_partitions, 3001, 0.0, 0.15)
    assert sorted(baseline()[1]) == sorted(product().pools)
    yield BenchmarkRow(
        "Best pure equilibrium",
        "3,001 states, ε=0.15",
        measure_seconds(product),
        BASELINE_NAME,
        measure_seconds(baseline),
    )

    product = partial(ct.equilibria, ct.Game(21), 0.001, threads=1)
    baseline = partial(peers.enumerate_partitions, 21, 0.0, 0.001)
    assert len(product()) == baseline()[0]
    case = f"21 states, {len(product()):,} rows"
    yield BenchmarkRow(
        "List equilibria",
        case,
        measure_seconds(product),
        "NumPy brute force",
        measure_seconds(baseline),
    )
