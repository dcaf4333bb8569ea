"""Mediation, delegation, credibility, menus and the posterior mean, against HiGHS in floats.

`python -m benches.compare.areas.protocols` lists every program behind the mean.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np

from benches.compare.areas.design import compare_solvers
from benches.compare.peers import protocols_highs
from benches.compare.peers.protocols_highs import Array
from benches.compare.timing import BenchmarkRow, compute_mean_row, measure_seconds
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp

FEATURE = "Protocols"


def create_tables(kind: str, state_count: int, action_count: int) -> tuple[Array, Array, Array]:
    """Returns the prior and both players' payoffs, which are integers."""
    if kind == "quadratic":
        actions, states = np.arange(action_count), np.arange(state_count)
        offsets = actions[:, None] * (state_count - 1) - states * (action_count - 1)
        bias = (state_count - 1) * (action_count - 1) // 10
        return np.full(state_count, 1 / state_count), -((offsets - bias) ** 2.0), -(offsets**2.0)
    rng = np.random.default_rng(1)
    weights = rng.integers(1, 10, state_count)
    sender, receiver = rng.integers(0, 100, (2, action_count, state_count)).astype(float)
    return weights / weights.sum(), sender + receiver * (kind == "aligned"), receiver


def compare_mechanisms(kind: str, state_count: int, action_count: int) -> Iterator[BenchmarkRow]:
    prior, sender, receiver = create_tables(kind, state_count, action_count)
    case, scale = f"{kind}, {state_count} states and {action_count} actions", np.ptp(receiver)
    # HiGHS has absolute tolerances, so it gets payoffs of the order of one.
    tables = prior, sender / scale, receiver / scale
    yield compare_solvers(
        FEATURE,
        f"mediation, {case}",
        lambda: ct.solve_mediation(ct.Game.from_tables(sender, receiver, prior)).value,
        lambda: scale * protocols_highs.solve_mediation(*tables, tables[2]),
    )
    yield compare_solvers(
        FEATURE,
        f"stochastic delegation, {case}",
        lambda: ct.solve_delegation(ct.Game.from_tables(sender, receiver, prior), True).value,
        lambda: scale * protocols_highs.solve_stochastic_delegation(*tables),
    )


def compare_credibility(state_count: int, action_count: int) -> BenchmarkRow:
    prior, sender, receiver = create_tables("random", state_count, action_count)
    sender = sender[:, :1].repeat(state_count, 1)
    return compare_solvers(
        FEATURE,
        f"credibility 0.7, {state_count} states and {action_count} actions",
        lambda: bp.solve(bp.Game(prior, sender, [receiver]), credibility=0.7, threads=1).value,
        lambda: protocols_highs.solve_partial_credibility(prior, sender[:, 0], receiver, 0.7),
    )


def compare_menu(shape: tuple[int, int, int]) -> BenchmarkRow:
    types, actions, states = shape
    game = bp.games.random(types=types, actions=actions, states=states, seed=0, bound=100)
    prior, sender, receivers = (
        np.array(x, float) for x in (game.prior, game.sender, game.receivers)
    )
    return compare_solvers(
        FEATURE,
        f"menu, random {shape}",
        lambda: bp.solve(bp.Game(prior, sender, receivers), menu=True).value,
        lambda: protocols_highs.solve_menu(prior, sender, receivers),
    )


def compute_payoff(means: Array) -> Array:
    return np.sin(12 * means) / 4 + 1 / (1 + np.exp(12 * (0.6 - means)))


def compare_posterior_mean(state_count: int) -> BenchmarkRow:
    states, prior = np.linspace(0, 1, state_count), np.full(state_count, 1 / state_count)
    return compare_solvers(
        FEATURE,
        f"posterior mean, {state_count:,} states",
        lambda: bp.solve_posterior_mean(states, compute_payoff).value,
        lambda: protocols_highs.solve_posterior_mean(prior, compute_payoff(states)),
    )


def compare_programs() -> Iterator[BenchmarkRow]:
    for kind in ("random", "aligned", "quadratic"):
        yield from compare_mechanisms(kind, 5, 9)
        yield from compare_mechanisms(kind, 15, 30)
    yield from compare_mechanisms("quadratic", 30, 60)
    yield from map(compare_credibility, (4, 15), (6, 20), strict=True)
    yield from map(compare_menu, ((3, 3, 3), (6, 6, 10)))
    yield compare_posterior_mean(3000)


def run_benchmarks() -> Iterator[BenchmarkRow]:
    rows = list(compare_programs())
    yield compute_mean_row(rows, f"geometric mean over {len(rows)} programs", 2)
    worst = min(rows, key=lambda row: row.speedup)
    yield dataclasses.replace(worst, case=f"the worst of them: {worst.case}", target_speedup=0.5)
    prior, sender, receiver = create_tables("random", 30, 60)
    calls = {
        "mediation, random, 30 states and 60 actions": lambda: ct.solve_mediation(
            ct.Game.from_tables(sender, receiver, prior)
        ),
        "posterior mean, 10,000 states": lambda: bp.solve_posterior_mean(10_000, compute_payoff),
        "benchmarks, K=15, b=0.1": lambda: ct.benchmarks(ct.Game(15, 0.1)),
        "benchmarks, K=101, b=0.1": lambda: ct.benchmarks(ct.Game(101, 0.1)),
    }
    for case, call in calls.items():
        yield BenchmarkRow(FEATURE, case, measure_seconds(call), "a 1 s wait", 1, 1)


if __name__ == "__main__":
    for row in compare_programs():
        print(f"{row.case}: {row.product_seconds * 1e3:.3g} ms, {row.speedup:.3g} times HiGHS")
