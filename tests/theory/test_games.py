"""Games in custom units, and the games from the literature."""

import pickle
from fractions import Fraction as F

import numpy as np
import pytest

from pyalgotalk import InputError, LimitError
from pyalgotalk import cheap_talk as ct


@pytest.mark.parametrize(
    ("bias", "pools", "information", "sender", "receiver"),
    [
        (0.5, (1, 1, 1, 1, 1), 1, 106.21, 110),
        (1.2, (2, 3), 0.418, 89.52, 95.44),
        (2, (1, 4), 0.311, 72.37, 87.38),
        (4, (5,), 0, 29.46, 71.59),
    ],
)
def test_the_table_of_cai_and_wang(bias, pools, information, sender, receiver):
    offsets = np.arange(1, 10)[:, None] - np.arange(1, 10, 2)
    tables = ct.Game.from_tables(*(110 - 10 * abs(offsets - b) ** 1.4 for b in (bias, 0)))
    for game in (ct.games.cai_wang(bias), tables):
        assert ct.best_equilibrium(game).pools == pools
        for row in ct.benchmarks(game)[1:3].iter_rows():
            assert row[1] == pytest.approx(information, abs=5e-4)
            assert row[2:4] == pytest.approx((sender, receiver), abs=5e-3)


def test_beer_and_quiche_pools_on_either_breakfast_or_has_no_pure_equilibrium():
    actual = ct.equilibria(ct.games.beer_quiche()).sort("sender_payoff")
    assert actual["policy"].to_list() == [[0, 0], [1, 1]]
    assert actual["sender_payoff"].to_list() == pytest.approx([2.1, 2.9])
    assert ct.equilibria(ct.games.beer_quiche(), off_path="prior").is_empty()
    with pytest.raises(InputError, match="no pure policy is an equilibrium"):
        ct.best_equilibrium(ct.games.beer_quiche(), noise=0.1)


def test_ties_between_equilibria_go_to_the_sender():
    best = ct.best_equilibrium(ct.games.beer_quiche(), by="receiver_payoff")
    assert (best.policy, best.sender_payoff) == ((1, 1), pytest.approx(2.9))


def test_full_revelation_is_optimal_in_large_lewis_game():
    rows = ct.benchmarks(ct.games.lewis(16))
    assert rows["receiver_payoff"].to_list() == pytest.approx([1 / 16] + [1] * 9)
    noisy = ct.best_equilibrium(ct.games.lewis(16), 0.2)
    assert (noisy.pools, noisy.sender_payoff) == ((1,) * 16, pytest.approx(0.8 + 0.2 / 16))


def test_separating_equilibria_of_spence():
    game = ct.games.spence(education=np.arange(11) / 4)
    actual = ct.equilibria(game).filter(pool_count=2)["policy"].to_list()
    assert sorted(game.message_values[actual].tolist()) == [[0, e / 4] for e in range(4, 9)]
    assert "messages" in ct.benchmarks(game)["note"][-1]
    with pytest.raises(InputError, match=r"productivities is \(2.0, 1.0\)"):
        ct.games.spence([2, 1])


@pytest.mark.parametrize("loss", [0.5, 1, 1.4, 2, 4])
@pytest.mark.parametrize("actions", [None, 13])
def test_equilibria_are_invariant_to_units(loss, actions):
    unit = ct.Game(7, "1/24", loss=loss, actions=actions)
    scaled_game = ct.Game(
        range(-5, 14, 3), 0.75, loss=loss, actions=actions, loss_scale=3, best_payoff=9
    )
    for noise in (0, 0.2):
        one, other = (
            ct.benchmarks(game, noise).drop_nulls("welfare") for game in (unit, scaled_game)
        )
        assert one["information"][:3].to_list() == pytest.approx(other["information"][:3].to_list())
        scaled = 9 + 3 * 18**loss * one["sender_payoff"]
        assert scaled.to_list() == pytest.approx(other["sender_payoff"].to_list())
        assert ct.count_equilibria(unit, noise) == ct.count_equilibria(scaled_game, noise)


def test_game_properties_and_repr():
    game = ct.Game(np.array([1, 2, 5]), [0, "1/3", 1], messages=2, actions=5, loss="3/2")
    assert (game.state_count, game.message_count, game.action_count) == (3, 2, 5)
    assert (game.states, game.bias, game.exponent) == ((1, 2, 5), (0, 1 / 3, 1), F(3, 2))
    assert game.message_values.tolist() == [1, 5]
    assert game.action_values.tolist() == [1, 2, 3, 4, 5]
    assert pickle.loads(pickle.dumps(game)) == game
    identity = ((1.0, 0.0), (0.0, 1.0))
    assert repr(ct.Game.lewis()) == f"Game(states=2, sender={identity}, receiver={identity})"
    assert "sender=<5 × 3 × 2 payoffs>" in repr(ct.games.spence())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"states": [1, 3, 3]}, r"states\[2\] is 3, after 3; the values must be increasing"),
        ({"states": [1]}, "there are 1 states"),
        ({"states": 3, "messages": []}, "there are 0 messages"),
        ({"states": 3, "actions": [2, 1]}, r"actions\[1\] is 1"),
        ({"states": 3, "bias": [0, 1]}, "bias has 2 entries; it needs 3"),
        ({"states": 3, "bias": [0, 1, "x"]}, r"bias\[2\]"),
        ({"loss": 0}, r"loss is 0; it must lie in \(0, 100\]"),
        ({"loss": "cubic"}, "'quadratic'"),
        ({"states": [0, 1e6], "loss": 50}, "choose other units"),
        ({"states": 2, "sender": [[0, 1]]}, "both sender and receiver"),
        ({"states": 2, "sender": [[[0, 1]]] * 3, "receiver": [[0, 1]]}, "sender has 3 tables"),
        (
            {"states": 2, "sender": [[[0, 1]], [[0]]], "receiver": [[0, 1]]},
            r"sender\[1\]\[0\] has 1",
        ),
        ({"states": 2, "sender": [[0, 1]], "receiver": [[0, 1]], "loss_scale": 2}, "mean nothing"),
        ({"states": 2, "sender": [[0, 1]], "receiver": [[0, 1]], "actions": 2}, "expected 2"),
    ],
)
def test_invalid_game_error_names_field(arguments, cause):
    with pytest.raises(InputError, match=cause):
        ct.Game(**arguments)


def test_oversized_payoff_table_is_rejected():
    with pytest.raises(LimitError, match="states times actions"):
        ct.Game(3000, actions=3000)
