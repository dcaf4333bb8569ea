"""Equilibria whose pools mix evenly over messages."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from pyalgotalk import InputError, LimitError
from pyalgotalk import cheap_talk as ct

CASES = json.loads((Path(__file__).parents[1] / "cases" / "mixing.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_known_best_equilibria(case):
    game, noise = ct.Game(case["states"], case["bias"]), case["noise"]
    best = ct.best_equilibrium(game, noise)
    assert (list(best.pools), list(best.messages)) == (case["pools"], case["messages"])
    assert best.information == pytest.approx(case["best_information"], abs=1e-9)
    assert ct.check_equilibrium(game, best.policy, noise)
    assert ct.measure(game, best.policy, noise).receiver_payoff == pytest.approx(
        best.receiver_payoff
    )
    for_receiver = ct.best_equilibrium(game, noise, by="receiver_payoff")
    assert for_receiver.receiver_payoff == pytest.approx(case["best_receiver_payoff"], abs=1e-9)
    pure = ct.best_equilibrium(game, noise, mixed=False)
    assert pure.information == pytest.approx(case["best_pure_information"], abs=1e-9)
    assert pickle.loads(pickle.dumps(best)) == best


def test_best_equilibrium_of_61_states_passes_check():
    game = ct.Game(61, 0.07)
    best = ct.best_equilibrium(game, 0.15)
    assert best.information > 0.3 > ct.best_equilibrium(game, 0.15, mixed=False).information
    assert ct.check_equilibrium(game, best.policy, 0.15)


def test_noiseless_mixing_only_exhausts_messages():
    game = ct.Game(6, 0.1001)
    best = ct.best_equilibrium(game, off_path="prior")
    assert (best.pools, sum(best.messages)) == (ct.best_equilibrium(game).pools, 6)
    assert ct.check_equilibrium(game, best.policy, off_path="prior")


@pytest.mark.parametrize("noise", [0.05, 0.15, 0.4])
@pytest.mark.parametrize("bias", [0.5, 1.2, 2, 4])
def test_a_game_as_tables_has_the_same_best(bias, noise):
    misses = np.arange(1, 10)[:, None] - np.arange(1, 10, 2)
    tables = ct.Game.from_tables(-(abs(misses - bias) ** 1.4), -(abs(misses) ** 1.4))
    for mixed in (False, True):
        games = (tables, ct.games.cai_wang(bias))
        one, other = (ct.best_equilibrium(game, noise, mixed=mixed) for game in games)
        assert one.information == pytest.approx(other.information, abs=1e-12)
        assert ct.check_equilibrium(tables, one.policy, noise)


def test_pure_pools_that_share_an_action_count_as_one():
    # State 0 would rather have the prior's action, so all three messages must be in use.
    sender, receiver = [[1, 0, 0], [2, 1, 1], [0, 2, 2]], [[3, 0, 0], [2, 2, 2], [0, 3, 3]]
    game = ct.Game.from_tables(sender, receiver, prior=[0.4, 0.3, 0.3])
    best = ct.best_equilibrium(game, 0.1, mixed=False)
    assert (best.policy, best.actions) == ((0, 1, 2), (0, 2, 2))
    assert best.information == ct.best_equilibrium(game, 0.1).information
    assert 0 < best.information < ct.measure(game, best.policy, 0.1).information


def test_messages_with_equal_actions_have_zero_information():
    # Noise leaves every median in the middle.
    game = ct.Game(5, loss="absolute")
    assert ct.count_equilibria(game, 0.95) == 16
    assert ct.equilibria(game, 0.95)["information"].max() == 0
    assert ct.best_equilibrium(game, 0.95).pools == (5,)


def test_mixing_limit_error_suggests_pure_search():
    with pytest.raises(LimitError, match=r"where pools mix, 1001 states.*mixed=False"):
        ct.best_equilibrium(ct.Game(1001), 0.15)
    assert "mixed=False" in ct.benchmarks(ct.Game(1001), 0.15)["note"][1]


def test_masked_policy_is_rejected():
    for call in (ct.check_equilibrium, ct.measure):
        for policy in ([0, 1], np.eye(2)):
            with pytest.raises(InputError, match="masked"):
                call(ct.Game(2), np.ma.masked_equal(policy, 0))
        with pytest.raises(InputError, match="masked"):
            call(ct.Game(2), list(np.ma.masked_equal(np.eye(2), 0)))
        with pytest.raises(InputError, match="masked"):
            call(ct.Game(2), list(np.ma.masked_equal([0, 1], 0)))
