"""100,000 rounds of an online learner, against the same learner in NumPy.

Both implementations get the same type sequence. The product's time includes enumerating the
posteriors. The baselines are given the posteriors, and record no curve or realised payoff.
The estimates of 300 types have no baseline, and are compared with a time limit.
"""

import functools
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl

from benches.compare.peers import online_numpy as baseline
from benches.compare.peers.online_inputs import build_posterior_table, build_probes, load_cases
from benches.compare.timing import BenchmarkRow, measure_interleaved, measure_seconds
from pyalgotalk import persuasion as bp

ROUND_COUNT = 100_000
BaselineRunner = Callable[[baseline.Indices, np.random.Generator], float]


def _describe_case(game: bp.Game) -> str:
    types, actions, states = game.shape
    return f"{ROUND_COUNT:,} rounds, {types} types, {actions} actions, {states} states"


def _measure_calls(*calls: Callable[[], object]) -> list[float]:
    return measure_interleaved(*(functools.partial(measure_seconds, call, 0.1) for call in calls))


def _compare_simulation(
    game: bp.Game,
    learner: object,
    types: bp.Independent,
    baseline_name: str,
    run_baseline: BaselineRunner,
    target_speedup: int = 2,
) -> BenchmarkRow:
    call = functools.partial(
        bp.simulate, game, learner, types, rounds=ROUND_COUNT, seed=0, threads=1
    )
    result, table = call(), build_posterior_table(game)
    type_sequence = result.type_sequence().astype(int)
    expected_payoff = (result.runs["expected_payoff"][0] - table.min_payoff) / table.payoff_range
    assert abs(run_baseline(type_sequence, np.random.default_rng(0)) - expected_payoff) < 0.005, (
        "payoffs must agree"
    )
    product_seconds, baseline_seconds = _measure_calls(
        call, lambda: run_baseline(type_sequence, np.random.default_rng(0))
    )
    return BenchmarkRow(
        f"Simulate {type(learner).__name__}",
        _describe_case(game),
        product_seconds,
        baseline_name,
        baseline_seconds,
        target_speedup,
    )


def _compare_live_sender(game: bp.Game, types: bp.Independent) -> BenchmarkRow:
    """Times one `send` and one `observe` call per round."""
    table, rng = build_posterior_table(game), np.random.default_rng(0)
    states = rng.choice(len(table.prior), ROUND_COUNT, p=table.prior).tolist()
    type_sequence = rng.choice(game.shape[0], ROUND_COUNT, p=types.weights).tolist()

    def run_product() -> None:
        sender = bp.LiveSender(game, seed=0)
        for state, type_index in zip(states, type_sequence, strict=True):
            event, signal, scheme = sender.send(state)
            sender.observe(event, scheme.actions.item(signal, type_index))

    def run_baseline() -> None:
        sender = baseline.LiveThompson(table, np.random.default_rng(0))
        for state, type_index in zip(states, type_sequence, strict=True):
            event, posterior = sender.send(state)
            sender.observe(event, table.actions.item(posterior, type_index))

    times = _measure_calls(run_product, run_baseline)
    return BenchmarkRow(
        "LiveSender, send and observe", _describe_case(game), times[0], "NumPy and HiGHS", times[1]
    )


def _compare_logged_sender(game: bp.Game, types: bp.Independent) -> BenchmarkRow:
    """Times `send` and `observe` with a record of each that survives a crash of the process."""
    table, rng, round_count = build_posterior_table(game), np.random.default_rng(0), 10_000
    states = rng.choice(len(table.prior), round_count, p=table.prior).tolist()
    type_sequence = rng.choice(game.shape[0], round_count, p=types.weights).tolist()

    def run_product() -> None:
        with tempfile.TemporaryDirectory() as directory:
            sender = bp.LiveSender(game, bp.Thompson(), seed=0, log=Path(directory, "log.csv"))
            for state, type_index in zip(states, type_sequence, strict=True):
                event, signal, scheme = sender.send(state)
                sender.observe(event, scheme.actions.item(signal, type_index))

    def run_baseline() -> None:
        sender = baseline.LiveThompson(table, np.random.default_rng(0))
        with (
            tempfile.TemporaryDirectory() as directory,
            closing(sqlite3.connect(Path(directory, "log.db"), autocommit=True)) as log,
        ):
            log.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
                "CREATE TABLE log (event, state, posterior, action)"
            )
            insert = functools.partial(log.execute, "INSERT INTO log VALUES (?, ?, ?, ?)")
            for state, type_index in zip(states, type_sequence, strict=True):
                event, posterior = sender.send(state)
                insert((event, state, int(posterior), None))
                insert((event, None, None, action := table.actions.item(posterior, type_index)))
                sender.observe(event, action)

    times = _measure_calls(run_product, run_baseline)
    case = f"{round_count:,} rounds, {game.shape[0]} types"
    return BenchmarkRow("LiveSender with a log", case, times[0], "NumPy and SQLite", times[1])


def _measure_estimate(description: str, game: bp.Game, beliefs: baseline.Array) -> BenchmarkRow:
    """Times the intervals of all types, from 1,000 actions at each of `beliefs`."""
    rng, (type_count, action_count, _) = np.random.default_rng(0), game.shape
    weights = rng.dirichlet(np.ones(type_count))
    best_responses = (np.array(game.receivers, dtype=float) @ beliefs.T).argmax(axis=1)
    rows = [
        (*belief, int(action), int(count))
        for belief, actions in zip(beliefs, best_responses.T, strict=True)
        for action, count in enumerate(
            np.bincount(rng.choice(actions, 1000, p=weights), minlength=action_count)
        )
    ]
    columns = [*(f"belief_{state}" for state in game.state_names), "action", "count"]
    log = bp.ActionLog(game, pl.DataFrame(rows, columns, orient="row"))
    seconds = measure_seconds(lambda: bp.estimate_types(game, log).frame, 3)
    case = f"{type_count} {description} types, {len(beliefs)} beliefs"
    return BenchmarkRow("estimate_types(...).frame", case, seconds, "A limit of 2 s", 2, 1)


def _measure_estimates() -> Iterator[BenchmarkRow]:
    thresholds = [Fraction(index, 301) for index in range(1, 301)]
    judges = [[[threshold, 0], [0, 1 - threshold]] for threshold in thresholds]
    guilt = np.arange(1.5, 301) / 301
    yield _measure_estimate(
        "threshold", bp.Game([0.7, 0.3], [[0, 0], [1, 1]], judges), np.c_[1 - guilt, guilt]
    )
    game = bp.games.random(types=300, actions=3, states=2, seed=0)
    yield _measure_estimate("random", game, np.random.default_rng(0).dirichlet([1, 1], 30))


def run_benchmarks() -> Iterator[BenchmarkRow]:
    yield from _measure_estimates()
    _, judges, judge_types = load_cases("many_types.json")[2]
    table = build_posterior_table(judges)

    def run_thompson(type_sequence: baseline.Indices, rng: np.random.Generator) -> float:
        return baseline.run_thompson(baseline.Bootstrap(table, rng), type_sequence)

    for learner, target_speedup in (bp.Thompson(), 10), (bp.GuardedThompson(), 2):
        yield _compare_simulation(
            judges, learner, judge_types, "NumPy and HiGHS", run_thompson, target_speedup
        )
    yield _compare_live_sender(judges, judge_types)
    yield _compare_logged_sender(judges, judge_types)

    game, uniform_types = bp.games.random(types=10, actions=3, states=3, seed=1), bp.Independent()
    small_table, probes = build_posterior_table(game), build_probes(game)
    run_baseline = functools.partial(
        baseline.run_hedge, bp.schemes(game).sparse_weights @ small_table.payoffs
    )
    yield _compare_simulation(game, bp.Hedge(), uniform_types, "NumPy", run_baseline)
    length = bp.simulate(game, bp.BlockExploration(), rounds=ROUND_COUNT).block_length
    run_baseline = functools.partial(baseline.run_block_exploration, small_table, probes, length)
    yield _compare_simulation(
        game, bp.BlockExploration(), uniform_types, "NumPy and HiGHS", run_baseline
    )
    run_baseline = functools.partial(baseline.run_linear_bandit, small_table, probes[-1])
    yield _compare_simulation(game, bp.LinearBandit(), uniform_types, "NumPy", run_baseline)
