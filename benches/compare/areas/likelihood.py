"""The likelihood of a million choices against NumPy, and a pooled fit against a time limit."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from benches.compare.peers import likelihood_numpy
from benches.compare.timing import BenchmarkRow, measure_interleaved, measure_seconds
from pyalgotalk import cheap_talk as ct

GAME, ROUND_COUNT = ct.Game(7, 0.2), 40
Q_LEARNER = ct.QLearner(0.3, ct.Softmax(0.05), "zero")
EWA = ct.Ewa(0.8, 0.6, temperature=0.05, init="zero", truth_bonus=0.04, spillover=0.2)


def simulate_data(choice_count: int) -> ct.PlayData:
    subject_count = choice_count // ROUND_COUNT
    return ct.simulate_play(
        GAME, EWA, ct.NaiveReceiver(), subjects=subject_count, rounds=ROUND_COUNT, seed=0
    )


def compare_likelihood(
    data: ct.PlayData, name: str, sender: ct.QLearner | ct.Ewa, baseline: Callable[[], float]
) -> BenchmarkRow:
    """Both sides run on one thread, on plays that are already grouped by subject."""
    product = partial(ct.compute_log_likelihood, data, sender=sender, threads=1, progress=False)
    assert math.isclose(product(), baseline(), rel_tol=1e-9)
    product_seconds, baseline_seconds = measure_interleaved(
        partial(measure_seconds, product), partial(measure_seconds, baseline)
    )
    feature = "Likelihood of a million choices"
    return BenchmarkRow(feature, name, product_seconds, "NumPy", baseline_seconds, 10)


def run_benchmarks() -> Iterator[BenchmarkRow]:
    data = simulate_data(1_000_000)
    states, messages, payoffs = (
        data.plays[name].to_numpy().reshape(-1, ROUND_COUNT).T.copy()
        for name in ("state", "message", "sender_payoff")
    )
    plays = states, messages, payoffs
    baseline = partial(likelihood_numpy.compute_q_learning, plays, GAME.state_count, 0.3, 0.05)
    yield compare_likelihood(data, "softmax Q-learning", Q_LEARNER, baseline)
    expected_payoffs = -((GAME.message_values - GAME.state_values[:, None] - 0.2) ** 2)
    baseline = partial(
        likelihood_numpy.compute_ewa, plays, expected_payoffs, 0.8, 0.6, 0.05, 0.04, 0.2
    )
    yield compare_likelihood(data, "EWA with spillover", EWA, baseline)

    parameters = ["phi", "delta", "temperature", "truth_bonus"]
    model = ct.Ewa(init="zero", spillover=0.2)
    fit = partial(ct.fit_agent, simulate_data(100_000), sender=model, parameters=parameters)
    case = "EWA with spillover, 4 parameters, with intervals and 5 folds"
    seconds = measure_seconds(fit, budget_seconds=3)
    yield BenchmarkRow("Pooled fit of 100,000 choices", case, seconds, "a time limit", 2, 1)
