"""Private and public signals to several simultaneous receivers."""

import itertools
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pyalgotalk import persuasion as bp
from pyalgotalk.reference import design as reference
from pyalgotalk.reference.persuasion import dot
from tests.persuasion.strategies import (
    multi_receiver_problems,
    reduced_examples,
)

METHODS = ("posteriors", "direct")


@reduced_examples
@given(multi_receiver_problems(has_externalities=True))
def test_private_solution_is_optimal_bayes_correlated_equilibrium(problem):
    game, (prior, sender, receivers) = problem
    solution = bp.solve(game)
    assert solution.exact_value == reference.compute_multi_receiver_value(
        prior, sender, receivers, public=False
    )
    uniform = (Fraction(1, len(prior)),) * len(prior)
    uniform_solution = bp.solve(bp.MultiReceiverGame(uniform, game.sender, game.receivers))
    assert dot(solution.exact_prices, prior) == solution.exact_value
    assert dot(solution.exact_prices, uniform) >= uniform_solution.exact_value
    signals = zip(solution.profiles.tolist(), np.array(solution.exact_table).T * prior, strict=True)
    joint = {tuple(profile): mass for profile, mass in signals}
    payoffs = [
        sum(dot(table[profile], mass) for profile, mass in joint.items())
        for table in (sender, *receivers)
    ]
    assert payoffs == [solution.exact_value, *solution.exact_receiver_payoffs]
    for index, table in enumerate(receivers):
        for recommendation, deviation in itertools.product(range(game.shape[index]), repeat=2):
            gains = (
                dot(table[(*profile[:index], deviation, *profile[index + 1 :])], mass)
                - dot(table[profile], mass)
                for profile, mass in joint.items()
                if profile[index] == recommendation
            )
            assert sum(gains) <= 0


@reduced_examples
@given(multi_receiver_problems(has_externalities=False), st.sampled_from([1, -1]))
def test_private_value_is_at_least_public_value(problem, sign):
    game, (prior, sender, receivers) = problem
    signed = {profile: [sign * payoff for payoff in row] for profile, row in sender.items()}
    value = reference.compute_multi_receiver_value(prior, signed, receivers, public=True)
    for method in METHODS:
        solution = bp.solve(game, public=True, method=method, sender_weight=sign)
        assert solution.exact_value == sign * solution.exact_sender_payoff == value
    assert bp.solve(game, sender_weight=sign).exact_value >= value
