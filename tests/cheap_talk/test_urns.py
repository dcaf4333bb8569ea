"""Roth-Erev urn learners."""

import json
from pathlib import Path

import numpy as np
import pytest

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct
from tests.cheap_talk.support import assert_means_agree

CASES = json.loads((Path(__file__).parents[1] / "cases" / "urns.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case["states"]))
def test_success_rate_in_lewis_game_matches_independent_implementation(case):
    game = ct.Game.lewis(case["states"])
    result = ct.simulate(game, ct.Urn(), ct.Urn(), runs=512, periods=case["periods"], seed=0)
    success_rates = result.runs["average_sender_payoff"]
    assert_means_agree(success_rates, case["mean_success"], case["sd"], case["runs"], 5e-6)
    for weights in (result.q, result.receiver_q):
        total_reinforcement = weights.sum(axis=(1, 2)) - case["states"] ** 2
        np.testing.assert_allclose(total_reinforcement, success_rates * case["periods"])


def test_default_shift_is_minus_minimum_payoff():
    result = ct.simulate(ct.Game(3, 0.5, 0.25), ct.Urn(1), ct.Urn(1), periods=200, seed=0)
    totals = result.trace(0).select("sender_payoff", "receiver_payoff").sum().row(0)
    assert result.q.sum() - 9 == pytest.approx(totals[0] + 200 * (1.5**2 + 0.25))
    assert result.receiver_q.sum() - 15 == pytest.approx(totals[1] + 200)


def test_unrewarded_urn_with_forgetting_keeps_positive_weights():
    game = ct.Game.from_tables(np.zeros((2, 2)), np.zeros((2, 2)))
    result = ct.simulate(game, ct.Urn(forgetting=0.9), ct.Urn([[1, 0]] * 2, 0.9), periods=5000)
    assert result.q.min() > 0
    np.testing.assert_allclose(result.action_probabilities, [[[1, 0], [1, 0]]], rtol=1e-15)


@pytest.mark.parametrize(
    ("create_urn", "message"),
    [
        (lambda: ct.Urn(init=0), "init is 0"),
        (lambda: ct.Urn(init=[[1, 1], [0, 0]]), r"init\[1\]"),
        (lambda: ct.Urn(init=[[1, 1], [2, -1]]), r"init\[1\]\[1\]"),
        (lambda: ct.Urn(init=[[1, 1]]), "init has 1 rows"),
        (lambda: ct.Urn(forgetting=1), "forgetting is 1"),
        (lambda: ct.Urn(shift=0.5), "shift is 0.5; it must be at least 1"),
        (lambda: ct.Urn(actions=3), "actions is 3"),
    ],
)
def test_invalid_urn_parameter_is_named(create_urn, message):
    with pytest.raises(InputError, match=message):
        ct.simulate(ct.Game(2), create_urn(), periods=1)
