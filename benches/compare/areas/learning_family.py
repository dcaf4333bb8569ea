"""The other games, senders and receivers, each against a numba loop compiled for it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benches.compare.peers import urns_numba
from benches.compare.peers.cheap_talk_numba import build_truthful_table, run_plain
from benches.compare.peers.learners_numba import compile_loop
from benches.compare.peers.learning_jobs import (
    TRUTHFUL,
    compare_timers,
    compute_mean_and_worst_rows,
    create_baseline_timer,
    create_product_timer,
)
from benches.compare.timing import BenchmarkRow, measure_interleaved, measure_seconds
from pyalgotalk import cheap_talk as ct

GAME, PERIOD_COUNT = ct.Game(15, 0.1), 200_000
INCREASING_PRIOR = np.arange(1, 16) / 120
create_q_learner = partial(ct.QLearner, init="revealing")
ANNEALED_SOFTMAX = ct.Softmax(0.01, 1e-6)

# A case is the positional arguments of `simulate`, and the options of `compile_loop`.
Case = tuple[tuple[Any, ...], dict[str, Any]]
OTHER_CASES: dict[str, Case] = {
    "decaying ε": (
        (GAME, create_q_learner(exploration=ct.EpsilonGreedy(0.15, 1e-6))),
        {"decay": 1e-6},
    ),
    "lying cost": ((ct.Game(15, 0.1, 0.1), TRUTHFUL), {"cost": 0.1}),
    "discount": ((GAME, create_q_learner(discount=0.5)), {"discount": 0.5}),
    "rising prior": (
        (ct.Game(15, 0.1, prior=INCREASING_PRIOR), TRUTHFUL),
        {"nonuniform_prior": True},
    ),
    "absolute loss": ((ct.Game(15, 0.1, loss="absolute"), TRUTHFUL), {"loss": "absolute"}),
    "fourth-power loss": ((ct.Game(15, 0.1, loss="quartic"), TRUTHFUL), {"loss": "quartic"}),
    "payoff tables": ((ct.Game.lewis(15), ct.QLearner(init="random")), {"loss": "lewis"}),
    "slow receiver": ((GAME, TRUTHFUL, ct.BayesianReceiver(100)), {"receiver": "slow"}),
    "empirical receiver": (
        (GAME, TRUTHFUL, ct.EmpiricalReceiver(0.01, True)),
        {"receiver": "empirical"},
    ),
    "naive receiver": ((GAME, TRUTHFUL, ct.NaiveReceiver()), {"receiver": "naive"}),
    "Q receiver": ((GAME, TRUTHFUL, ct.QReceiver()), {"receiver": "q"}),
    "two softmax learners": (
        (
            GAME,
            create_q_learner(exploration=ANNEALED_SOFTMAX),
            ct.QReceiver(exploration=ANNEALED_SOFTMAX),
        ),
        {"sender": "softmax", "receiver": "softmax", "decay": 1e-6},
    ),
}
STOCHASTIC_SENDER_CASES: dict[str, Case] = {
    "softmax": ((GAME, create_q_learner(exploration=ct.Softmax(0.01))), {"sender": "softmax"}),
    "Exp3": ((GAME, ct.Exp3()), {"sender": "exp3"}),
    "cooling softmax": (
        (GAME, create_q_learner(exploration=ANNEALED_SOFTMAX)),
        {"sender": "softmax", "decay": 1e-6},
    ),
}


def compare_case(
    feature: str, name: str, case: Case, periods: int, target_speedup: float, runs: int = 64
) -> BenchmarkRow:
    arguments, options = case
    loop, table = compile_loop(**options), ct.simulate(*arguments, periods=0, seed=0).q[0]
    prior = INCREASING_PRIOR if "nonuniform_prior" in options else np.full(15, 1 / 15)
    baseline_timer = create_baseline_timer(
        lambda period_count: loop(table.copy(), prior, period_count), periods
    )
    return compare_timers(
        feature,
        name,
        create_product_timer(*arguments, runs=runs, periods=periods),
        "numba",
        baseline_timer,
        target_speedup,
    )


def compare_urns(states: int, runs: int, periods: int, target_speedup: float = 1.5) -> BenchmarkRow:
    product_timer = create_product_timer(
        ct.Game.lewis(states), ct.Urn(), ct.Urn(), runs=runs, periods=periods
    )
    baseline_timer = create_baseline_timer(
        lambda period_count: urns_numba.run_urns(states, period_count, 0), periods
    )
    case = f"urns, {states} states"
    return compare_timers(
        "Urns on both sides, a period", case, product_timer, "numba", baseline_timer, target_speedup
    )


def compare_two_learners() -> BenchmarkRow:
    call = partial(ct.simulate, **ct.presets.condorelli_furlan(0.15), runs=64, seed=0, threads=1)
    periods, table = call().runs["periods_played"].sum(), build_truthful_table(15, 0.1, 0.15)
    baseline_timer = create_baseline_timer(
        lambda period_count: run_plain(table.copy(), 0.1, 0.15, 0.1, period_count, 0), PERIOD_COUNT
    )
    product_seconds, baseline_seconds = measure_interleaved(
        lambda: measure_seconds(call) / periods, baseline_timer
    )
    return BenchmarkRow(
        "Two learners, a period",
        "Condorelli and Furlan",
        product_seconds,
        "numba `run_plain`, one learner",
        baseline_seconds,
        3,
    )


def run_benchmarks() -> Iterator[BenchmarkRow]:
    for name, case in STOCHASTIC_SENDER_CASES.items():
        periods, target_speedup = (20_000, 12) if name == "cooling softmax" else (100_000, 6)
        yield compare_case(
            "Against the Bayesian receiver, a period", name, case, periods, target_speedup
        )
    feature = "Other games and players, a period"
    other_rows = (
        compare_case(feature, name, case, PERIOD_COUNT, 1.5) for name, case in OTHER_CASES.items()
    )
    yield from compute_mean_and_worst_rows(
        other_rows, f"K=15, b=0.1, mean of {len(OTHER_CASES)}", 2.5
    )
    yield compare_two_learners()
    urn_rows = (compare_urns(states, runs=1024, periods=PERIOD_COUNT) for states in (3, 5, 8, 12))
    yield from compute_mean_and_worst_rows(urn_rows, "1,024 runs, 3 to 12 states, mean of 4", 2)
    yield from compute_mean_and_worst_rows(compare_single_runs(), "the mean of 20 pairs", 1)


def compare_single_runs() -> Iterator[BenchmarkRow]:
    for name, case in (STOCHASTIC_SENDER_CASES | OTHER_CASES).items():
        periods = 20_000 if "softmax" in name else 500_000
        yield compare_case("One run alone, a period", name, case, periods, 1, runs=1)
    for states in (2, 4, 8, 12, 16):
        row = compare_urns(states, runs=1, periods=500_000, target_speedup=1)
        yield replace(row, feature="One run alone, a period")


if __name__ == "__main__":
    for row in compare_single_runs():
        print(f"{row.case:22} {row.product_seconds * 1e9:8.1f} ns {row.speedup:6.2f}×", flush=True)
