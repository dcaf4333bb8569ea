"""Games with finitely many actions, against brute force over all pure best responses."""

from fractions import Fraction as F
from itertools import accumulate, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyalgotalk import LimitError
from pyalgotalk import cheap_talk as ct
from pyalgotalk.reference.equilibria import NoisyGame
from tests.theory.strategies import MEASURES, TIED_GAME, channels, tied_games


def iter_policies(game, reference, mixed):
    """Yields every pure policy, and with `mixed` every policy whose pools mix evenly."""
    messages = range(game.message_count)
    for labels in product(messages, repeat=game.state_count):
        pools = list(dict.fromkeys(labels))
        if not game.is_cheap_talk:
            yield reference.build_pure_policy(labels)
        elif pools == sorted(pools) == list(range(len(pools))):
            for counts in reference.iter_mixings(len(pools)) if mixed else [[1] * len(pools)]:
                starts = [0, *accumulate(counts)]
                yield [
                    [F(starts[pool] <= m < starts[pool + 1], counts[pool]) for m in messages]
                    for pool in labels
                ]


def measure_profile(game, reference, policy, response):
    """Returns the measures by definition, or `None` if some state induces two actions."""
    actions = [{response[m] for m, p in enumerate(row) if p} for row in policy]
    if any(len(induced) > 1 for induced in actions):
        return None
    payoffs = sum(
        np.array(reference.compute_payoffs(state, message, action)) * probability
        for message, action in enumerate(response)
        for state, probability in enumerate(reference.compute_belief(policy, message))
    )
    if game.is_cheap_talk:
        used = {m for state in reference.support for m, p in enumerate(policy[state]) if p}
        groups = [{m for m in used if {response[m]} == induced} or used for induced in actions]
        policy = [[F(m in group, len(group)) for m in range(len(response))] for group in groups]
    return ct.measure(game, policy, reference.noise).information or 0, *map(float, payoffs)


@pytest.mark.parametrize("kind", ["distance", "tables", "costly"])
@settings(max_examples=2 * settings.default.max_examples // 3)
@given(data=st.data())
def test_check_and_best_equilibrium_match_brute_force(kind, data):
    spec, channel = data.draw(tied_games(kind)), data.draw(channels("finite"))
    game, reference, mixed = ct.Game(**spec), NoisyGame(*channel, **spec), data.draw(st.booleans())
    measures = []
    for policy in iter_policies(game, reference, mixed):
        responses = list(reference.iter_supporting_responses(policy))
        assert ct.check_equilibrium(game, policy, *channel).is_equilibrium == bool(responses)
        measures += filter(None, (measure_profile(game, reference, policy, r) for r in responses))
    if not measures:
        assert ct.count_equilibria(game, *channel) == 0
        assert ct.benchmarks(game, *channel)["note"][1] == "no pure policy is an equilibrium"
    for index, by in enumerate(MEASURES if measures else ()):
        best = ct.best_equilibrium(game, *channel, by=by, mixed=mixed)
        actual = (best.information or 0, best.sender_payoff, best.receiver_payoff)
        assert actual[index] == pytest.approx(max(row[index] for row in measures), abs=1e-9)
        assert pytest.approx(actual, abs=1e-9) in measures
        assert ct.check_equilibrium(game, best.policy, *channel)


def test_best_for_receiver_breaks_tie_against_sender():
    best = ct.best_equilibrium(TIED_GAME, by="receiver_payoff")
    assert (best.policy, best.actions) == ((0, 1), (2, 0))
    assert (best.sender_payoff, best.receiver_payoff) == (1, 2)
    assert ct.equilibria(TIED_GAME)["receiver_payoff"].to_list() == [2, 1.5]


def test_connected_search_breaks_tie_against_sender():
    # State 2 is indifferent between actions 1 and 3. State 0 would imitate it to get the sender's
    # preferred action there, which is 1.
    game = ct.Game([0, 2], [0.6, -0.25], actions=[0, 1, 3])
    best = ct.best_equilibrium(game, by="receiver_payoff")
    assert "connected-pool" in best.equilibrium_class
    assert (best.pools, best.actions, best.receiver_payoff) == ((1, 1), (0, 3), -0.5)


def test_tie_search_respects_limit():
    indifferent = ct.Game.from_tables(np.zeros((9, 4)), np.zeros((9, 4)))
    with pytest.raises(LimitError, match=r"receiver's ties.*limit=10000"):
        ct.count_equilibria(indifferent, limit=10_000)
