"""The payoff set, weighted objectives and payoff floors."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyalgotalk import InputError
from pyalgotalk import persuasion as bp
from pyalgotalk.reference import design as reference
from pyalgotalk.reference.persuasion import compute_sender_payoff, dot, enumerate_posteriors
from tests.persuasion.strategies import (
    distributions,
    fixed_length_lists,
    problems,
    reduced_examples,
)

METHODS = ("posteriors", "direct")


@reduced_examples
@given(problems(), st.sampled_from([(1, 0), (-1, 0), (0, 1), (2, -3), (-1, 2), (-1, -1)]))
def test_payoff_set_matches_reference_and_weighted_optima(problem, objective):
    prior, sender, receivers, weights = problem
    game = bp.Game(prior, sender, receivers)
    payoff_set = bp.payoff_set(game, weights)
    assert list(payoff_set.exact_vertices) == reference.compute_payoff_set(*problem)
    for vertex, scheme in zip(payoff_set.exact_vertices, payoff_set.schemes, strict=True):
        by_player = scheme.exact_payoffs, scheme.exact_receiver_payoffs
        assert tuple(dot(weights, payoffs) for payoffs in by_player) == vertex
        assert bp.Scheme(game, scheme.exact_table, actions=scheme.actions) == scheme
    for method in METHODS:
        solution = bp.solve(
            game, weights, sender_weight=objective[0], receiver_weight=objective[1], method=method
        )
        assert solution.exact_value == max(
            dot(objective, vertex) for vertex in payoff_set.exact_vertices
        )
        assert solution.exact_value == dot(
            objective, [solution.exact_sender_payoff, solution.exact_receiver_payoff]
        )


@given(
    problems(), st.sampled_from([(1, 0), (0, -1), (-1, 1), (-2, -1)]), distributions(2), st.data()
)
def test_floors_match_constrained_optimum_over_payoff_set(problem, objective, mixture, data):
    prior, sender, receivers, weights = problem
    game = bp.Game(prior, sender, receivers)
    vertices = bp.payoff_set(game, weights).exact_vertices
    interior_point = [
        dot(mixture, coordinates)
        for coordinates in zip(
            *data.draw(fixed_length_lists(st.sampled_from(vertices), 2)), strict=True
        )
    ]
    floors = [
        data.draw(st.sampled_from([payoff, payoff + Fraction(1, 9), None]))
        for payoff in interior_point
    ]
    excesses = [
        [vertex[player] - floor for vertex in vertices]
        for player, floor in enumerate(floors)
        if floor is not None
    ]
    costs = [dot(objective, vertex) for vertex in vertices]
    value = reference.solve_linear_program(costs, [[1] * len(vertices)], (1,), excesses)
    names = ("sender_weight", "receiver_weight", "sender_floor", "receiver_floor")
    options = dict(zip(names, (*objective, *floors), strict=True))
    for method in METHODS:
        if value is None:
            with pytest.raises(InputError, match="no scheme meets"):
                bp.solve(game, weights, method=method, **options)
            continue
        solution = bp.solve(game, weights, method=method, **options)
        payoffs = [solution.exact_sender_payoff, solution.exact_receiver_payoff]
        assert (
            solution.exact_value
            == value
            == dot(objective, payoffs)
            == dot(solution.exact_prices, prior)
        )
        assert all(
            floor is None or payoff >= floor for payoff, floor in zip(payoffs, floors, strict=True)
        )
        for belief in enumerate_posteriors(receivers):
            player_payoffs = [
                dot(weights, [compute_sender_payoff(sender, table, belief) for table in receivers]),
                dot(weights, [compute_sender_payoff(table, table, belief) for table in receivers]),
            ]
            excess = [
                payoff - (floor or 0) for payoff, floor in zip(player_payoffs, floors, strict=True)
            ]
            lagrangian = dot(objective, player_payoffs) + dot(solution.exact_floor_prices, excess)
            assert dot(solution.exact_prices, belief) >= lagrangian


def test_price_discrimination_payoff_set_is_surplus_triangle():
    surplus, profit = [[0, 1, 2], [0, 0, 1], [0, 0, 0]], [[1, 1, 1], [0, 2, 2], [0, 0, 3]]
    payoff_set = bp.payoff_set(bp.Game(["1/3"] * 3, surplus, [profit]))
    assert payoff_set.exact_vertices == (
        (0, Fraction(4, 3)),
        (Fraction(2, 3), Fraction(4, 3)),
        (0, 2),
    )
    assert payoff_set.frame.row(1) == (1, 2 / 3, 4 / 3, "2/3", "4/3")
