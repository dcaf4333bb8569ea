"""Optimal schemes with a limited number of signals."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyalgotalk import InputError
from pyalgotalk import persuasion as bp
from pyalgotalk.reference import design as reference
from tests.persuasion.strategies import (
    problems,
    reduced_examples,
)

METHODS = ("posteriors", "direct")


@reduced_examples
@given(problems(shapes=((1, 5), (2, 2)), states=(4, 5)), st.sampled_from([2, 1, 3]))
def test_max_signals_matches_reference(problem, signal_limit):
    game, weights = bp.Game(*problem[:3]), problem[3]
    value = reference.compute_signal_limited_value(*problem, signal_limit)
    for method in METHODS:
        solution = bp.solve(game, weights, max_signals=signal_limit, method=method)
        assert solution.exact_value == solution.exact_sender_payoff == value
        assert len(solution.scheme.signals) <= signal_limit


@pytest.mark.parametrize("seed", range(4))
def test_value_is_monotone_in_max_signals_and_pruning_is_exact(seed):
    game = bp.games.random(types=1, actions=12, states=12, seed=seed, bound=[1000, 5][seed % 2])
    values = [bp.solve(game, max_signals=count).exact_value for count in (1, 2, 3, 4, 12)]
    assert values == sorted(values)
    assert (values[0], values[-1]) == (
        bp.solve(game).exact_silent_value,
        bp.solve(game).exact_value,
    )
    # A large penalty on all but three actions gives the same problem without the search.
    penalised_tables = (
        [row if action in allowed else [-(10**12)] * 12 for action, row in enumerate(game.sender)]
        for allowed in itertools.combinations(range(12), 3)
    )
    solutions = (
        bp.solve(bp.Game(game.prior, table, game.receivers), method="direct")
        for table in penalised_tables
    )
    assert values[2] == max(solution.exact_value for solution in solutions)


def test_max_signals_combines_with_floors():
    game = bp.games.random(types=1, actions=6, states=6, seed=3, bound=20)
    receiver_optimum = bp.solve(game, sender_weight=0, receiver_weight=1, max_signals=2)
    constrained = bp.solve(game, receiver_floor=receiver_optimum.exact_value, max_signals=2)
    assert constrained.exact_receiver_payoff == receiver_optimum.exact_value
    assert (
        receiver_optimum.exact_sender_payoff
        <= constrained.exact_value
        < bp.solve(game, max_signals=2).exact_value
    )
    with pytest.raises(InputError, match=r"no scheme meets receiver_floor=.* and max_signals=2"):
        bp.solve(game, receiver_floor=receiver_optimum.value + 1e-6, max_signals=2)
