"""Agents, games and assertions that the cheap-talk tests share."""

import numpy as np
import pytest

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct


class RothErev:
    """A Python player that reinforces each choice by its payoff, shifted to be positive."""

    def __init__(self, context_count, choice_count, is_sender):
        self.weights, self.is_sender = np.ones((context_count, choice_count)), is_sender

    def __repr__(self):
        return "RothErev"

    def policy(self):
        return self.weights / self.weights.sum(axis=1, keepdims=True)

    def learn(self, state, message, action, payoff):
        index = (state, message) if self.is_sender else (message, round(action))
        self.weights[index] += max(payoff + 1, 0)


# A new agent gets one line here, which subjects it to test_contract.py and test_resume.py.
SENDERS = {
    "epsilon-greedy": ct.QLearner(),
    "decaying": ct.QLearner(exploration=ct.EpsilonGreedy(0.3, 0.01, "convergence"), discount=0.5),
    "softmax": ct.QLearner(exploration=ct.Softmax(0.05), alpha_decay=0.01),
    "annealed": ct.QLearner(exploration=ct.Softmax(0.1, 0.01)),
    "slowly-annealed": ct.QLearner(exploration=ct.Softmax(0.01, 2e-5)),
    "min-temperature": ct.QLearner(exploration=ct.Softmax(1e-300)),
    "exp3": ct.Exp3(),
    "urn": ct.Urn(),
    "ucb": ct.Ucb(),
    "ewa": ct.Ewa(0.9, 0.5, 0.3, truth_bonus=0.01, spillover=0.2),
    "policy-gradient": ct.PolicyGradient(0.1, 0.05),
    "regret-matching": ct.RegretMatching(0.1),
    "custom": RothErev(4, 4, is_sender=True),
}
RECEIVERS = {
    "bayesian": ct.BayesianReceiver(),
    "lagged": ct.BayesianReceiver(every=70),
    "empirical": ct.EmpiricalReceiver(0.1),
    "naive": ct.NaiveReceiver(),
    "q": ct.QReceiver(),
    "softmax-q": ct.QReceiver(exploration=ct.Softmax(0.1, 0.001)),
    "urn": ct.Urn(forgetting=0.01, experimentation=0.1),
    "ucb": ct.Ucb(0.2),
    "ewa": ct.Ewa(temperature=0.05),
    "custom": RothErev(4, 4, is_sender=False),
}
GAMES = {
    "quadratic": ct.Game(4, 0.1),
    "absolute": ct.Game(4, -0.1, 0.2, prior=[0.5, 0, 0.2, 0.3], loss="absolute"),
    "lewis": ct.Game.lewis(4),
}

FRAME_ATTRIBUTES = ("runs", "snapshots", "partitions", "curve", "partition_shares")
ARRAY_ATTRIBUTES = ("q", "receiver_q", "actions", "action_probabilities")


def dump_result(result):
    """Returns each public frame and array of `result` as comparable data, or else its error."""

    def dump_attribute(name):
        try:
            value = getattr(result, name)
        except InputError as error:
            return str(error)
        return value.tobytes() if name in ARRAY_ATTRIBUTES else (value.schema, value.rows())

    attributes = {name: dump_attribute(name) for name in FRAME_ATTRIBUTES + ARRAY_ATTRIBUTES}
    return attributes | {"repr": repr(result)}


def assert_results_equal(actual, expected):
    """Compares `runs`, `snapshots`, `q` and `actions` exactly."""
    assert actual.runs.equals(expected.runs)
    assert actual.snapshots.equals(expected.snapshots)
    assert actual.q.tobytes() == expected.q.tobytes()
    assert actual.actions.tobytes() == expected.actions.tobytes()


def assert_means_agree(sample, expected_mean, expected_sd, expected_run_count, rounding_error):
    """Allows four standard errors of the difference between two sample means."""
    standard_error = np.sqrt(sample.var() / len(sample) + expected_sd**2 / expected_run_count)
    assert sample.mean() == pytest.approx(expected_mean, abs=4 * standard_error + rounding_error)
