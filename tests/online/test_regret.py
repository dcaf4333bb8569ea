"""The learners' regret: proved bounds, known cases and invariance under payoff transformations."""

import json
from fractions import Fraction
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import polars as pl
import pytest
from online_support import (
    BOUNDED_LEARNERS,
    DEGENERATE_GAMES,
    LEARNERS,
    compute_mean_regret,
    create_judges_game,
    create_random_game,
)

from pyalgotalk import persuasion as bp

CASES = json.loads((Path(__file__).parents[1] / "cases" / "online.json").read_text())


def compute_mean_curve(result):
    return result.curve.group_by("round").agg(pl.col("regret", "bound").mean()).sort("round")


@pytest.mark.parametrize("learner", [*BOUNDED_LEARNERS, bp.GuardedThompson()], ids=repr)
@pytest.mark.parametrize("types", [bp.Independent(), bp.AgainstLeader(), bp.Switching()], ids=repr)
def test_regret_stays_below_the_bound_and_ends_small(learner, types):
    result = bp.simulate(create_random_game(seed=5), learner, types, rounds=100_000, runs=4, seed=0)
    curve = compute_mean_curve(result)
    assert (curve["regret"] <= curve["bound"]).all()
    assert curve["regret"][-1] < (0.002 if learner.feedback == "full" else 0.02)


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
@pytest.mark.parametrize("game", DEGENERATE_GAMES.values(), ids=DEGENERATE_GAMES)
def test_regret_is_small_in_degenerate_games(game, learner):
    runs = bp.simulate(game, learner, rounds=50_000, runs=2, seed=0).runs
    assert runs["regret"].mean() <= min(0.03, runs["bound"][0] or 1)
    assert np.isfinite(runs.drop("type_counts", "bound").to_numpy()).all()


def test_regret_is_competitive_with_the_recorded_cases():
    def compute_improvement(case, learner):
        game = bp.Game(case["prior"], case["sender"], case["receivers"])
        types = bp.Independent(case["type_weights"])
        result = bp.simulate(game, learner, types, rounds=case["rounds"], runs=2, seed=0)
        return case["block_exploration_regret"] / result.runs["regret"].mean()

    assert (
        geometric_mean(compute_improvement(case, bp.BlockExploration()) for case in CASES) >= 1 / 2
    )
    assert geometric_mean(compute_improvement(case, bp.LinearBandit()) for case in CASES) >= 25


@pytest.mark.parametrize("learner", [bp.BlockExploration(), bp.LinearBandit()], ids=repr)
def test_partial_feedback_needs_no_list_of_schemes(learner):
    game = bp.games.random(types=4, actions=6, states=6, seed=1)
    curve = bp.simulate(game, learner, rounds=100_000, seed=0).curve
    regret = curve.filter(pl.col("round").is_in([10**3, 10**4, 10**5]))["regret"]
    assert regret[0] > regret[1] > regret[2] > 0


class FollowTheLeader:
    """Commits to the best scheme for the counts so far, and keeps its scheme on a tie."""

    def __init__(self, game):
        self.schemes = list(bp.schemes(game))
        self.payoffs = np.array([scheme.payoffs for scheme in self.schemes])
        self.totals, self.best = np.zeros(len(self.schemes)), 0

    def commit(self):
        if self.totals.max() > self.totals[self.best] + 1e-9:
            self.best = self.totals.argmax()
        return self.schemes[self.best]

    def observe_type(self, type_index):
        self.totals += self.payoffs[:, type_index]


@pytest.mark.parametrize(
    "game",
    [create_judges_game(0.4, 0.8), create_judges_game(0.5, 0.6, 0.9), create_random_game(seed=5)],
)
def test_original_leader_never_stops_losing_to_its_sequence(game):
    leader, hedge = (
        compute_mean_curve(bp.simulate(game, learner, bp.AgainstLeader(), rounds=10_000, seed=0))[
            "regret"
        ]
        for learner in (FollowTheLeader(game), bp.Hedge())
    )
    assert leader[-1] == pytest.approx(leader[-11], rel=0.2)
    assert leader[-1] > 5 * hedge[-1] > 0


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_payoff_columns_agree_with_the_exact_solver(learner):
    result = bp.simulate(
        create_random_game(seed=7), learner, rounds=40_000, runs=2, seed=3, first_run=5
    )
    for row in result.runs.iter_rows(named=True):
        assert row["best_payoff"] == pytest.approx(result.best_scheme(row["run"]).value, abs=1e-12)
        assert row["regret"] == pytest.approx(
            row["best_payoff"] - row["expected_payoff"], abs=1e-12
        )
        assert row["realised_payoff"] == pytest.approx(row["expected_payoff"], abs=0.01)
        assert row["type_counts"] == np.bincount(result.type_sequence(row["run"])).tolist()


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
@pytest.mark.parametrize(("scale", "shift"), [(2**-80, 0), (2**80, 0), (1, 10**15)])
def test_senders_units_only_scale_the_regret(learner, scale, shift):
    game = bp.games.random(types=3, actions=3, states=3, seed=2)
    sender = [[int(payoff) * Fraction(scale) + shift for payoff in row] for row in game.sender]
    original, transformed = (
        bp.simulate(each, learner, rounds=500, seed=0).runs["regret"][0]
        for each in (game, bp.Game(game.prior, sender, game.receivers))
    )
    assert transformed == pytest.approx(original * scale, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("shape", "seed", "powers"),
    [
        ((4, 4, 4), 218, [6, 6, 0, 0]),
        ((2, 3, 10), 67, [0] * 10),
        ((2, 3, 10), 1027, [100, 0, 0, 3, 0, 14, 3, 0, 0, 100]),
    ],
)
@pytest.mark.parametrize("types", [bp.Independent(), bp.AgainstLeader()], ids=repr)
def test_linear_bandit_learns_with_a_nearly_singular_hessian(shape, seed, powers, types):
    tied = bp.games.random(types=shape[0], actions=shape[1], states=shape[2], seed=seed, bound=3)
    numerators = [Fraction(1, 10**power) for power in powers]
    game = bp.Game(
        [numerator / sum(numerators) for numerator in numerators], tied.sender, tied.receivers
    )
    assert compute_mean_regret(game, bp.LinearBandit(), types) < 0.01


JUDGES, TYPE_DISTRIBUTION = create_judges_game(0.4, 0.6, 0.8), bp.Independent([0.5, 0.4, 0.1])


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
@pytest.mark.parametrize("shift", [10**6, -(10**30)])
def test_payoff_that_no_action_affects_changes_no_regret(learner, shift):
    transformed = bp.Game(JUDGES.prior, [[shift, 0], [shift + 1, 1]], JUDGES.receivers)
    original, shifted = (
        compute_mean_regret(game, learner, TYPE_DISTRIBUTION, rounds=3000)
        for game in (JUDGES, transformed)
    )
    assert shifted == original


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
@pytest.mark.parametrize("costs", [(-(10**11), -(10**11)), (0, -(10**11))])
def test_best_payoff_is_accurate_with_a_rare_costly_state(learner, costs):
    rare = Fraction(1, 10**12)
    receivers = [[[*row, row[0]] for row in table] for table in JUDGES.receivers]
    sender = [[0, 0, costs[0]], [1, 1, costs[1]]]
    game = bp.Game([Fraction(7, 10) - rare, "3/10", rare], sender, receivers)
    result = bp.simulate(game, learner, TYPE_DISTRIBUTION, rounds=3000, seed=0)
    assert result.runs["best_payoff"][0] == pytest.approx(result.best_scheme().value, abs=1e-9)
    assert result.runs["regret"][0] > 0


def create_mistrial_game(cost):
    """Three judges with a third action, taken when guilt is nearly certain, that pays `-cost`."""
    receivers = [[*table, [-9, Fraction(str(table[1][1])) + 1]] for table in JUDGES.receivers]
    return bp.Game(JUDGES.prior, [*JUDGES.sender, [-cost, -cost]], receivers)


def test_no_exploration_scheme_has_a_ruinous_posterior_that_it_could_avoid():
    spanner = bp.spanner(create_mistrial_game(1000))
    assert np.linalg.matrix_rank(spanner.vectors) == 3
    assert not any((scheme.actions == 2).all(axis=1).any() for scheme in spanner.schemes)


@pytest.mark.parametrize(
    "learner", [bp.LinearBandit(), bp.BlockExploration(), *LEARNERS[-2:]], ids=repr
)
def test_ruinous_posterior_hardly_slows_a_learner(learner):
    baseline = compute_mean_regret(JUDGES, learner, TYPE_DISTRIBUTION, runs=4)
    assert (
        compute_mean_regret(create_mistrial_game(10**6), learner, TYPE_DISTRIBUTION, runs=4)
        < 5 * baseline
    )
