"""The figures that `python -m benches.regret guarantee` prints for the default learner.

Each function takes `size`, the share of the runs and games to simulate, and yields rows of a
setting, a measured figure and its target.
"""

import math
import time
from collections.abc import Iterator
from fractions import Fraction
from statistics import geometric_mean

import numpy as np

from benches.compare.peers.online_inputs import load_cases
from pyalgotalk import persuasion as bp

Row = tuple[str, object, str]
THRESHOLDS = np.array([0.4, 0.6, 0.8])
JUDGES = bp.Game(
    prior=[0.7, 0.3],
    sender=[[0, 0], [1, 1]],
    receivers=[[[doubt, 0], [0, 1 - Fraction(str(doubt))]] for doubt in THRESHOLDS.tolist()],
    actions=["acquit", "convict"],
)


def scale_count(count: int, size: float) -> int:
    return math.ceil(count * size)


def compute_late_losses(result: bp.Result, first_round: int) -> np.ndarray:
    """Each run's regret per round after `first_round`."""
    round_count = result.runs["rounds"][0]
    early_totals = result.curve.filter(round=first_round)["regret"] * first_round
    totals = result.runs["regret"] * round_count
    return ((totals - early_totals) / (round_count - first_round)).to_numpy()


def measure_independent_types(size: float) -> Iterator[Row]:
    game = bp.games.random(types=7, actions=3, states=4, seed=252)
    types = bp.Independent([0.29, 0.052, 0.229, 0, 0.001, 0.201, 0.227])
    result = bp.simulate(game, types=types, rounds=10**7, runs=scale_count(16, size), seed=0)
    yield "Random game 252, worst regret at 10⁷ rounds", result.runs["regret"].max(), "vanishes"
    ratios = [
        bp.simulate(game, types=types, runs=scale_count(64, size), seed=0).runs["regret"].mean()
        / case["thompson_regret"]
        for case, game, types in load_cases("many_types.json")
    ]
    yield "Geometric mean of the regret relative to many_types.json", geometric_mean(ratios), "1.5"


def measure_random_games(size: float) -> Iterator[Row]:
    """The gain from persuasion is the best payoff minus that without information."""
    shares, losses_without_gain = [], [0.0]
    for seed in range(1000, 1000 + scale_count(300, size)):
        rng = np.random.default_rng(seed)
        type_count, action_count, state_count = rng.integers(2, [9, 5, 5]).tolist()
        game = bp.games.random(
            types=type_count, actions=action_count, states=state_count, seed=seed
        )
        types = bp.Independent(rng.dirichlet(np.full(type_count, 0.5)))
        result = bp.simulate(game, types=types, rounds=10**6, runs=4, seed=seed)
        baseline = bp.Scheme(game, [[1]] * state_count).payoffs
        frequencies = np.array(result.runs["type_counts"].to_list()) / 10**6
        gains = result.runs["best_payoff"].to_numpy() - frequencies @ baseline
        losses, has_gain = compute_late_losses(result, 10**5), gains > 1e-9
        shares.extend(losses[has_gain] / gains[has_gain])
        losses_without_gain.extend(losses[~has_gain])
    setting = f"{len(shares)} runs of random games, rounds 10⁵ to 10⁶"
    yield f"{setting}: runs that lose over 1% of the gain", sum(np.array(shares) > 0.01), "0"
    yield f"{setting}: largest share of the gain lost", float(max(shares)), "0.01"
    setting = (
        f"{len(losses_without_gain) - 1} runs without any gain: largest loss, of a range of 1,000"
    )
    yield setting, float(max(losses_without_gain)), ""


def measure_changes(size: float) -> Iterator[Row]:
    _, game, _ = load_cases("many_types.json")[0]
    result = bp.simulate(game, types=bp.Switching([9, 0, 0, 0]), runs=scale_count(16, size), seed=0)
    yield "Ten judges, `Switching([9, 0, 0, 0])`, worst regret", result.runs["regret"].max(), "0.05"


def serve_judges(thresholds: np.ndarray, guilt: float, seed: int) -> float:
    """The conviction rate of a sender who believes in `JUDGES`, when the truth is as given."""
    rng, round_count = np.random.default_rng(seed), 100_000
    states = (rng.random(round_count) < guilt).astype(int).tolist()
    doubts = rng.choice(thresholds, round_count, p=[0.5, 0.4, 0.1]).tolist()
    sender, conviction_count = bp.LiveSender(JUDGES, seed=seed), 0
    for state, doubt in zip(states, doubts, strict=True):
        event = sender.send(state)
        innocent, guilty = event.belief.tolist()
        innocent, guilty = innocent * (1 - guilt) / 0.7, guilty * guilt / 0.3
        convicts = guilty / (innocent + guilty) >= doubt - 1e-12
        sender.observe(event.id, int(convicts))
        conviction_count += convicts
    return conviction_count / round_count


def measure_margins(size: float) -> Iterator[Row]:
    run_count = scale_count(16, size)
    for response in bp.Logit(100), bp.Approximate(1e-6):
        runs = bp.simulate(bp.games.prosecutor(), response=response, runs=run_count, seed=0).runs
        yield f"The prosecutor against `{response}`, worst regret", runs["regret"].max(), "0.03"
    for setting, shift, guilt in (
        ("The true prior is 0.29", 0, 0.29),
        ("Thresholds are 0.01 higher", 0.01, 0.3),
    ):
        optimum = 0.9 * guilt / (0.6 + shift)
        rates = [serve_judges(THRESHOLDS + shift, guilt, seed) for seed in range(run_count)]
        yield f"{setting}: mean share of the optimum", f"{np.mean(rates) / optimum:.3f}", "0.95"
        yield f"{setting}: worst share of the optimum", f"{min(rates) / optimum:.3f}", ""


def measure_delays(size: float) -> Iterator[Row]:
    types, options = bp.Independent([0.2, 0.2, 0.6]), {"runs": scale_count(256, size), "seed": 0}
    equal, unequal = (
        bp.simulate(JUDGES, types=types, rounds=20_000, delay=delay, **options)
        .runs["regret"]
        .mean()
        for delay in (1000, {"acquit": 1000})
    )
    yield "Three judges, 20,000 rounds, all feedback 1,000 rounds late: mean regret", equal, ""
    yield "Only rejections are late: mean regret", unequal, f"{2 * equal:.2g}"


def measure_large_games(size: float) -> Iterator[Row]:
    round_count = scale_count(100_000, size)
    for shape in (3, 3, 30), (5, 4, 20), (3, 6, 30):
        game = bp.games.random(types=shape[0], actions=shape[1], states=shape[2], seed=1)
        start = time.process_time()
        runs = bp.simulate(game, rounds=round_count, seed=0).runs
        setting = f"Random {shape}, {round_count:,} rounds"
        yield f"{setting}: CPU seconds of `simulate`", time.process_time() - start, ""
        yield f"{setting}: regret, of a range of 1,000", runs["regret"][0], ""
        sender, rng, seconds = bp.LiveSender(game, seed=0), np.random.default_rng(0), []
        for state in rng.choice(
            shape[2], round_count, p=np.array(game.exact_prior, float)
        ).tolist():
            start = time.process_time()
            event = sender.send(state)
            seconds.append(time.process_time() - start)
            sender.observe(event.id, event.commitment.actions[event.signal, rng.integers(shape[0])])
        figure = f"{1000 * np.mean(seconds):.2g} and {1000 * max(seconds):.2g}"
        yield f"{setting}: mean and longest `send`, in CPU milliseconds", figure, ""


MEASUREMENTS = (
    measure_independent_types,
    measure_random_games,
    measure_changes,
    measure_margins,
    measure_delays,
    measure_large_games,
)
