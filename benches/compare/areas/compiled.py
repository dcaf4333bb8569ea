"""Q-learning written as a `CompiledAgent`, against the Bayesian receiver."""

import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from typing import Any

from benches.compare.peers.cheap_talk_numba import build_truthful_table, run_plain
from benches.compare.peers.learning_jobs import (
    compare_timers,
    create_baseline_timer,
    create_product_timer,
)
from benches.compare.timing import ROUND_COUNT, BenchmarkRow
from pyalgotalk import cheap_talk as ct

PERIOD_COUNT = 1_000_000
COMPILATION_SCRIPT = """
import time
from benches.compare.areas.compiled import create_agent, ct
start = time.perf_counter()
ct.simulate(ct.Game(15), create_agent(0), periods=1)
print(time.perf_counter() - start)
"""


def update(memory: Any, transition: Any, parameters: Any) -> None:
    error = transition.reward - memory[0, transition.choice]
    memory[0, transition.choice] += parameters.alpha * error


def compute_policy(memory: Any, probabilities: Any, parameters: Any) -> None:
    probabilities[memory[0].argmax()] = 1


def create_agent(table: Any) -> ct.CompiledAgent:
    return ct.CompiledAgent(update, compute_policy, [table], {"alpha": 0.1}, epsilon=0.15)


def compare_with_plain(states: int, bias: float) -> BenchmarkRow:
    table = build_truthful_table(states, bias, 0.15)
    game, agent = ct.Game(states, bias), create_agent(table)
    ct.simulate(game, agent, periods=1)
    baseline_timer = create_baseline_timer(
        lambda period_count: run_plain(table.copy(), bias, 0.15, 0.1, period_count, 0), PERIOD_COUNT
    )
    return compare_timers(
        "Q-learning as a `CompiledAgent`, a period",
        f"K={states}, b={bias}",
        create_product_timer(game, agent, runs=1, periods=PERIOD_COUNT),
        "numba `run_plain`",
        baseline_timer,
        2,
    )


def run_benchmarks() -> Iterator[BenchmarkRow]:
    yield from (compare_with_plain(*cell) for cell in product((15, 41), (0, 0.1)))
    command = [sys.executable, "-c", COMPILATION_SCRIPT]
    seconds = min(float(subprocess.check_output(command)) for _ in range(ROUND_COUNT))
    yield BenchmarkRow(
        "Compiling that agent", "the first in a process", seconds, "a 3 s wait", 3, 1
    )
