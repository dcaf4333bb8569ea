"""The spanner and both estimators, by exact expectation over signals and actions."""

import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from online_support import (
    DEGENERATE_GAMES,
    build_reference_table,
    convert_to_dict,
    create_judges_game,
    create_random_game,
    games,
    simulate_round,
)

from pyalgotalk import persuasion as bp
from pyalgotalk.reference.online.partial_feedback import estimate_type

RUINOUS_GAME = bp.Game(
    [0.4, 0.6], [[-725, 348], [-812, -136], [138, 38]], [[[517, 978], [671, 179], [587, 746]]]
)
thresholds = st.sampled_from([0, 1e-3, 0.2, 0.45, 0.8, 1])


def with_degenerate_games(test):
    for game in [*DEGENERATE_GAMES.values(), create_random_game(types=9, seed=4)]:
        test = example(game, 0)(example(game, 0.45)(test))
    return given(games(), thresholds)(test)


def compute_scheme_payoffs(game, spanner):
    """The extreme schemes' payoffs by type, as the estimator counts them and as they are."""
    payoffs, weights = np.array(build_reference_table(game)[0].payoffs), bp.schemes(game).weights
    estimated = payoffs.copy()
    estimated[list(spanner.hidden)] = 0
    return weights @ estimated, weights @ payoffs


@with_degenerate_games
def test_every_probe_has_bounded_spanner_coefficients(game, threshold):
    (table, _), spanner = build_reference_table(game), bp.spanner(game, threshold)
    assert len(spanner) <= game.shape[0]
    assert (spanner.reach >= threshold).all()
    for posterior, actions in enumerate(np.array(table.actions)):
        reach = table.compute_reach(posterior)
        if reach == 0 or reach < threshold:
            continue
        for vector in (actions == action for action in actions):
            coefficients = (spanner.duals @ vector).round(9)
            np.testing.assert_allclose(coefficients @ spanner.vectors, vector, atol=1e-8)
            assert (np.abs(coefficients) * reach <= spanner.reach * (1 + 1e-8)).all()


@with_degenerate_games
@example(RUINOUS_GAME, 0)
def test_exploration_schemes_are_plausible_and_attain_the_reach(game, threshold):
    table, _ = build_reference_table(game)
    spanner = bp.spanner(game, threshold)
    for scheme in spanner.schemes:
        np.testing.assert_allclose(scheme.weights @ scheme.beliefs, table.prior, rtol=1e-12)
        reach = table.compute_reach(scheme.posteriors[0])
        if spanner.ruinous and scheme.weights[0] != pytest.approx(reach):
            # A scheme may give up as much as 90% of the reach to avoid ruinous posteriors.
            assert reach / 10 - 1e-12 <= scheme.weights[0] < reach
            assert not {*scheme.posteriors[1:].tolist()} & {*spanner.ruinous}
        else:
            assert scheme.weights[0] == pytest.approx(reach)


@with_degenerate_games
def test_block_estimates_have_a_bias_within_d_sigma(game, threshold):
    spanner = bp.spanner(game, threshold)
    estimated, true = compute_scheme_payoffs(game, spanner)
    assert spanner.bias <= game.shape[2] * threshold
    for type_index in range(game.shape[0]):
        pairs = zip(spanner.schemes, spanner.actions, strict=True)
        hit_rates = np.array(
            [s.weights[0] * (s.actions[0, type_index] == action) for s, action in pairs]
        )
        shortfall = true[:, type_index] - estimated @ ((hit_rates / spanner.reach) @ spanner.duals)
        assert shortfall.min() >= -1e-9
        assert shortfall.max() <= spanner.bias + 1e-9


@with_degenerate_games
def test_block_estimates_stay_within_their_range(game, threshold):
    spanner, (types, actions, states) = bp.spanner(game, threshold), game.shape
    if spanner.reach.min(initial=1) < 1e-12:
        # Such a probe never hits, and dividing by its reach leaves only rounding.
        spanner = bp.spanner(game, 1e-12)
    estimated, _ = compute_scheme_payoffs(game, spanner)
    for hits in itertools.product([0, 1], repeat=len(spanner)):
        estimates = estimated @ ((hits / spanner.reach) @ spanner.duals)
        assert np.abs(estimates).max() <= spanner.range * (1 + 1e-6) + 1e-9
    if threshold == 0:
        assert spanner.range <= states * len(spanner) * min(actions, types) + 1e-6


def test_threshold_excludes_posteriors_of_lower_reach():
    spanner = bp.spanner(create_judges_game(0.5, 0.9, prior=(0.99, 0.01)), 0.1)
    assert len(spanner) == 1
    assert spanner.bias == pytest.approx(0.02)


def test_indistinguishable_types_share_a_probe():
    spanner = bp.spanner(DEGENERATE_GAMES["duplicate types"])
    assert len(spanner) == 2
    assert all(("0" in types) == ("1" in types) for types in spanner.frame["types"].to_list())


@given(games(), st.integers(0, 200))
def test_bandit_estimate_is_unbiased_for_every_payoff(game, rounds):
    (table, _), sender = build_reference_table(game), bp.LiveSender(game, bp.LinearBandit(), seed=0)
    for round_index in range(rounds):
        simulate_round(sender, round_index % game.shape[0], game.shape[2] - 1)
    scheme = convert_to_dict(sender.commit())
    reach = np.array([table.compute_reach(index) for index in range(len(table.beliefs))])
    for type_index in table.types:
        observations = [(index, table.actions[index][type_index]) for index in scheme]
        estimates = [estimate_type(table, scheme, probe) for probe in observations]
        error = np.array(list(scheme.values())) @ estimates - np.eye(len(table.types))[type_index]
        assert np.abs(reach * (table.payoffs @ error)).max() < 1e-6


def test_block_estimates_are_unbiased():
    learner = bp.BlockExploration(block_length=10)
    result = bp.simulate(
        create_random_game(), learner, bp.Switching(), rounds=200_005, runs=2, seed=0
    )
    blocks = result.blocks(run=1)
    assert blocks.height == 20_000 * len(result.spanner)
    error = pl.col("estimate") - pl.col("truth")
    scores = blocks.group_by("probe").agg(score=error.mean() / error.std() * pl.len().sqrt())
    assert scores["score"].abs().max() < 4
    shares = np.eye(3)[result.type_sequence(1, 200_000)].reshape(-1, 10, 3).mean(axis=1)
    np.testing.assert_allclose(blocks["truth"], (shares @ result.spanner.vectors.T).ravel())


def test_theorem_parameters_set_threshold_and_block_length():
    game, rounds = create_random_game(), 100_000
    result = bp.simulate(game, bp.BlockExploration(bp.Hedge(), "theorem"), rounds=rounds, seed=0)
    spanner = result.spanner
    blocks = (rounds * spanner.range / len(spanner)) ** (2 / 3) * np.cbrt(
        np.log(len(bp.schemes(game)))
    )
    assert spanner.threshold == pytest.approx(0.1)
    assert result.block_length == round(rounds / blocks)


def test_horizon_may_be_shorter_than_one_block():
    result = bp.simulate(
        create_random_game(), bp.BlockExploration(block_length=1000), rounds=5, seed=0
    )
    assert result.blocks().is_empty()
    assert result.runs["regret"][0] <= result.runs["bound"][0]
