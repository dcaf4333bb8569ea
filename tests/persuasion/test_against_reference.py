"""Property tests of small degenerate games against the brute-force reference implementation."""

from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pyalgotalk import persuasion as bp
from pyalgotalk.reference import persuasion as reference
from tests.persuasion.strategies import distributions, fixed_length_lists

# Few distinct values cause ties. Large values disable the exact floating-point path, and nearly
# equal ones defeat the error bounds and force the integer fallback.
PAYOFF_SETS = [
    [0, 1],
    [-1, 0, 1, 2],
    [0, 387_420_489_001, 918_273_645_546, 1_305_694_134_547],
    [0, 10**25, 10**25 + 1, 2 * 10**25],
]
WEIGHT_VALUES = [1, 0, 2, 3, 10**14]


@st.composite
def problems(draw, max_states=4):
    type_count, action_count = draw(
        st.sampled_from([(1, 1), (1, 4), (2, 2), (2, 3), (3, 2), (3, 3), (4, 2)])
    )
    state_count = draw(st.sampled_from([3, max_states, 2, 1]))

    def draw_table():
        numbers = st.sampled_from(draw(st.sampled_from(PAYOFF_SETS))).map(Fraction)
        return draw(fixed_length_lists(fixed_length_lists(numbers, state_count), action_count))

    receivers = [draw_table() for _ in range(type_count)]
    return (
        draw(distributions(state_count, WEIGHT_VALUES)),
        draw_table(),
        receivers,
        draw(distributions(type_count, WEIGHT_VALUES)),
    )


@given(problems())
def test_posteriors_actions_and_payoffs_match_reference(problem):
    prior, sender, receivers, _ = problem
    candidates = bp.posteriors(bp.Game(prior, sender, receivers))
    assert sorted(candidates.exact_beliefs) == sorted(reference.enumerate_posteriors(receivers))
    np.testing.assert_allclose(
        candidates.beliefs, np.array(candidates.exact_beliefs, float), atol=1e-12
    )
    for index, belief in enumerate(candidates.exact_beliefs):
        actions = [reference.select_action(sender, table, belief) for table in receivers]
        assert candidates.actions[index].tolist() == actions
        payoffs = [float(reference.dot(sender[action], belief)) for action in actions]
        np.testing.assert_allclose(candidates.payoffs[index], payoffs, rtol=1e-9, atol=1e-9)


@given(problems(max_states=3))
def test_extreme_schemes_and_value_match_reference(problem):
    prior, sender, receivers, weights = problem
    game = bp.Game(prior, sender, receivers)
    schemes = bp.schemes(game)
    actual = [
        sorted(zip(scheme.exact_beliefs, scheme.exact_weights, strict=True)) for scheme in schemes
    ]
    expected = [sorted(scheme.items()) for scheme in reference.enumerate_schemes(prior, receivers)]
    assert sorted(actual) == sorted(expected)
    np.testing.assert_allclose(
        schemes.payoffs, [scheme.payoffs for scheme in schemes], rtol=1e-9, atol=1e-9
    )
    np.testing.assert_allclose(
        schemes.weights @ schemes.posteriors.beliefs - np.array(prior, float), 0, atol=1e-12
    )
    value = reference.compute_value(prior, sender, receivers, weights)
    assert bp.solve(game, weights).exact_value == value


@given(problems(), st.sampled_from(["posteriors", "direct"]), st.booleans())
def test_scheme_attains_value_and_prices_certify_optimality(problem, method, robust):
    prior, sender, receivers, weights = problem
    game = bp.Game(prior, sender, receivers)
    solution = (
        bp.solve_robust(game, method=method) if robust else bp.solve(game, weights, method=method)
    )
    probabilities, beliefs = solution.scheme.exact_weights, solution.scheme.exact_beliefs

    def compute_payoffs(belief):
        return [reference.compute_sender_payoff(sender, table, belief) for table in receivers]

    def compute_mean(rows, probabilities):
        return tuple(reference.dot(probabilities, column) for column in zip(*rows, strict=True))

    def aggregate_types(by_type):
        return min(by_type) if robust else reference.dot(weights, by_type)

    assert compute_mean(beliefs, probabilities) == prior
    assert (
        compute_mean(map(compute_payoffs, beliefs), probabilities) == solution.scheme.exact_payoffs
    )
    assert aggregate_types(solution.scheme.exact_payoffs) == solution.exact_value
    assert aggregate_types(compute_payoffs(prior)) == solution.exact_silent_value
    pure_beliefs = np.eye(len(prior), dtype=int).tolist()
    assert (
        aggregate_types(compute_mean(map(compute_payoffs, pure_beliefs), prior))
        == solution.exact_revealing_value
    )
    assert min(solution.exact_weights) >= 0
    assert sum(solution.exact_weights) == 1
    assert reference.dot(solution.exact_prices, prior) == solution.exact_value
    for belief in reference.enumerate_posteriors(receivers):
        payoff = reference.dot(solution.exact_weights, compute_payoffs(belief))
        assert reference.dot(solution.exact_prices, belief) >= payoff


@given(problems(), st.data())
def test_invariant_under_affine_transformation_of_receiver(problem, data):
    prior, sender, receivers, weights = problem
    factors = st.sampled_from([Fraction(1, 10**40), Fraction(3, 7), Fraction(10**40)])
    shifts = fixed_length_lists(st.sampled_from([0, Fraction(-1, 3), 10**50]), len(prior))
    transformed = [np.array(table) * data.draw(factors) + data.draw(shifts) for table in receivers]
    game, other = bp.Game(prior, sender, receivers), bp.Game(prior, sender, transformed)
    assert bp.posteriors(other).exact_beliefs == bp.posteriors(game).exact_beliefs
    assert bp.solve(other, weights).exact_value == bp.solve(game, weights).exact_value


@given(problems(), st.data())
def test_invariant_under_permutation_of_states_actions_and_types(problem, data):
    prior, sender, receivers, weights = map(np.array, problem)
    types, actions, states = (data.draw(st.permutations(range(n))) for n in receivers.shape)
    game = bp.Game(prior, sender, receivers)
    permuted = bp.Game(
        prior[states], sender[np.ix_(actions, states)], receivers[np.ix_(types, actions, states)]
    )
    expected = {tuple(np.array(belief)[states]) for belief in bp.posteriors(game).exact_beliefs}
    assert set(bp.posteriors(permuted).exact_beliefs) == expected
    assert bp.solve(permuted, weights[types]).exact_value == bp.solve(game, weights).exact_value
