"""Measures the regret of the online learners, and prints Markdown tables.

    python -m benches.regret guarantee [SIZE]
                                        the default learner against its targets. SIZE, by default 1,
                                        is the share of the runs and games to simulate
    python -m benches.regret default    the default learner against a Gibbs sampler
    python -m benches.regret changes    the default learner when the types are not independent
    python -m benches.regret slopes     every learner's regret from 10³ to 10⁶ rounds

Regret is per round, and a mean over runs of seed 0.
"""

import sys
from collections.abc import Iterable, Iterator
from statistics import geometric_mean

import numpy as np

from benches import default_learner
from benches.compare.peers import online_numpy as baseline
from benches.compare.peers.online_inputs import build_posterior_table, load_cases
from pyalgotalk import persuasion as bp

HORIZONS = [10**power for power in range(3, 7)]
LEARNERS = [
    bp.Hedge(),
    bp.PerturbedLeader(),
    bp.BlockExploration(),
    bp.BlockExploration(bp.Hedge(), "theorem"),
    bp.LinearBandit(),
    bp.Thompson(),
    bp.GuardedThompson(),
]
SHAPES = [(5, 3, 3), (8, 4, 4), (12, 2, 4), (20, 3, 3), (40, 2, 3), (60, 4, 2), (100, 2, 2)]
"""The types, actions and states of random games that were not used to tune any constant."""


def print_row(*cells: object) -> None:
    formatted = (f"{cell:.2g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(formatted), "|", flush=True)


def print_header(*cells: object) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))


def iter_random_games() -> Iterator[tuple[str, bp.Game]]:
    for seed, (types, actions, states) in enumerate(SHAPES, 7001):
        game = bp.games.random(types=types, actions=actions, states=states, seed=seed)
        yield f"{types} types, {actions} actions, {states} states", game


def measure_regrets(game: bp.Game, learner: object, types: object, runs: int) -> np.ndarray:
    """The mean regret at each horizon, each in a simulation of its own."""
    experiments = [bp.Experiment(game, learner, types, rounds, runs, 0) for rounds in HORIZONS]
    return bp.simulate_many(experiments)["regret"].to_numpy().reshape(-1, runs).mean(axis=1)


def print_comparison(rows: Iterable[tuple[str, float, float]]) -> None:
    print_header("game", "GuardedThompson()", "Gibbs", "ratio")
    ratios = []
    for name, product_regret, baseline_regret in rows:
        ratios.append(product_regret / baseline_regret)
        print_row(name, product_regret, baseline_regret, ratios[-1])
    print_row("geometric mean", "", "", geometric_mean(ratios))
    print()


def compare_with_gibbs(
    game: bp.Game, rng: np.random.Generator, runs: int = 8
) -> tuple[float, float]:
    """Both samplers get the same types in each run. Regret is relative to the payoff range."""
    types, table = (
        bp.Independent(rng.dirichlet(np.ones(game.shape[0]))),
        build_posterior_table(game),
    )
    result = bp.simulate(game, types=types, runs=runs, seed=0)
    type_sequences = (result.type_sequence(run).astype(int) for run in range(runs))
    baseline_payoff = np.mean(
        [
            baseline.run_thompson(baseline.Gibbs(table, rng), type_sequence)
            for type_sequence in type_sequences
        ]
    )
    best = (result.runs["best_payoff"].mean() - table.min_payoff) / table.payoff_range
    return result.runs["regret"].mean() / table.payoff_range, best - baseline_payoff


def report_default() -> None:
    """100,000 rounds: against another sampler's stored regret, then in random games."""
    print_comparison(
        (
            case["name"],
            bp.simulate(game, types=types, runs=64, seed=0).runs["regret"].mean(),
            case["thompson_regret"],
        )
        for case, game, types in load_cases("many_types.json")
    )
    games = enumerate(iter_random_games())
    print_comparison(
        (name, *compare_with_gibbs(game, np.random.default_rng(index)))
        for index, (name, game) in games
    )


def report_guarantee(size: float = 1) -> None:
    print_header("setting", "measured", "target")
    for measure in default_learner.MEASUREMENTS:
        for row in measure(size):
            print_row(*row)


def report_changes() -> None:
    """The ten judges, of whom the first is the harshest and the last the most lenient."""
    _, game, _ = load_cases("many_types.json")[0]
    print_header("types", "learner", *(f"{rounds:,}" for rounds in HORIZONS))
    rules = bp.Switching(), bp.Switching([9, 0, 0, 0]), bp.Switching([9, 0], every=500)
    for types in bp.AgainstLeader(), *rules:
        for learner in bp.GuardedThompson(), bp.Thompson(), bp.LinearBandit():
            print_row(types, type(learner).__name__, *measure_regrets(game, learner, types, 8))


def report_slopes() -> None:
    """The slope is that of least squares on logarithmic axes."""
    _, game, independent_types = load_cases("online.json")[0]
    print_header("learner", "types", *(f"{rounds:,}" for rounds in HORIZONS), "slope")
    for learner in LEARNERS:
        for types in independent_types, bp.AgainstLeader():
            regret = measure_regrets(game, learner, types, 8)
            slope = np.polyfit(np.log(HORIZONS), np.log(regret), 1)[0] if regret.min() > 0 else ""
            print_row(learner, type(types).__name__, *regret, slope)


if __name__ == "__main__":
    commands = {"default": report_default, "changes": report_changes, "slopes": report_slopes}
    match sys.argv[1:]:
        case ["guarantee", *size] if len(size) <= 1:
            report_guarantee(*map(float, size))
        case [name] if name in commands:
            commands[name]()
        case _:
            sys.exit(__doc__)
