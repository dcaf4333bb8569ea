"""Thompson sampling, delayed feedback and receivers who make mistakes."""

import json
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pytest
from online_support import LEARNERS, compute_mean_regret, create_judges_game, create_random_game

from pyalgotalk import persuasion as bp
from pyalgotalk import study

CASES = json.loads((Path(__file__).parents[1] / "cases" / "many_types.json").read_text())
JUDGES, TYPE_DISTRIBUTION = create_judges_game(0.4, 0.6, 0.8), bp.Independent([0.5, 0.4, 0.1])


def test_thompson_has_lower_regret_than_a_gibbs_sampler_on_many_types():
    def compute_ratio(case):
        game = bp.Game(case["prior"], case["sender"], case["receivers"])
        numerators = case["type_weights"]
        types = bp.Independent(np.array(numerators) / sum(numerators))
        return compute_mean_regret(game, bp.Thompson(), types, runs=8) / case["thompson_regret"]

    ratios = list(map(compute_ratio, CASES))
    assert geometric_mean(ratios) < 1
    assert max(ratios) < 3


@pytest.mark.parametrize(
    ("game", "types"),
    [
        (JUDGES, bp.AgainstLeader()),
        (JUDGES, bp.Switching([0, 2, 2])),
        (JUDGES, bp.Switching([0, 2], every=7)),
        # The harsh judges convict wherever the lenient did, so only exploring shows them.
        (JUDGES, bp.Switching([2, 0, 0, 0])),
        (create_random_game(seed=5), bp.AgainstLeader()),
        (create_random_game(seed=5), bp.Switching()),
    ],
)
@pytest.mark.parametrize("learner", [bp.Thompson(), bp.GuardedThompson()], ids=repr)
def test_regret_falls_when_the_types_are_not_independent(game, types, learner):
    early, late = (
        compute_mean_regret(game, learner, types, rounds=T, runs=16) for T in (1000, 100_000)
    )
    assert late < max(early / 3, 0)


@pytest.mark.parametrize("learner", [bp.Thompson(), bp.GuardedThompson()], ids=repr)
def test_learner_stops_resetting_when_types_change_too_fast(learner):
    game = create_judges_game(*np.linspace(0.35, 0.9, 12).round(2))
    types = bp.Switching([11, 0], every=200)
    # A learner that only reset after each change would keep a regret of about 0.09.
    assert (
        bp.simulate(game, learner, types, rounds=400_000, runs=7, seed=0).runs["regret"].median()
        < 0.03
    )


@pytest.mark.parametrize("create_learner", [bp.Thompson, bp.GuardedThompson])
def test_prior_speeds_learning(create_learner):
    game = create_judges_game(*np.linspace(0.35, 0.95, 25).round(3))
    types = bp.Independent(np.eye(25)[6])
    informed, default = (
        compute_mean_regret(game, create_learner(prior), types, rounds=100, runs=16)
        for prior in ({"6": 100}, None)
    )
    assert informed < default / 5


def test_delay_and_mistakes_add_little_regret():
    runs = bp.simulate(
        JUDGES, types=TYPE_DISTRIBUTION, rounds=15_000, runs=16, mistakes=0.03, delay=300, seed=0
    ).runs
    assert runs["expected_payoff"].mean() > 0.95 * runs["best_payoff"].mean()
    assert runs["best_payoff"].mean() == pytest.approx(0.03 + 0.94 * 0.45, abs=0.002)
    assert runs["realised_payoff"].mean() == pytest.approx(
        runs["expected_payoff"].mean(), abs=0.004
    )
    assert 0.01 < runs["unexplained"].mean() < 0.03


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_scheme_is_fixed_during_the_delay_and_regret_ends_small(learner):
    result = bp.simulate(JUDGES, learner, bp.Independent([1, 0, 0]), delay=100, seed=0)
    expected = result.curve["expected_payoff"].to_numpy()
    assert np.ptp(expected[result.curve["round"].to_numpy() <= 100]) < 1e-12
    assert result.runs["regret"][0] < 0.03
    assert result.runs["bound"][0] is None


@pytest.mark.parametrize("response", [bp.Approximate(0.05), bp.Logit(100)], ids=repr)
@pytest.mark.parametrize("learner", [bp.Thompson(margin=0.05), bp.Thompson(), bp.Hedge()], ids=repr)
def test_regret_benchmark_uses_the_receivers_response(learner, response):
    result = bp.simulate(
        JUDGES, learner, TYPE_DISTRIBUTION, rounds=20_000, response=response, seed=0
    )
    row = result.runs.row(0, named=True)
    best = bp.solve(JUDGES, np.array(row["type_counts"]) / 20_000, response=response)
    assert row["best_payoff"] == pytest.approx(best.value, abs=1e-6)
    assert result.best_scheme().value == pytest.approx(best.value, abs=1e-6)
    assert row["realised_payoff"] == pytest.approx(row["expected_payoff"], abs=0.015)
    assert (row["regret"] < 0.015) == (learner == bp.Thompson(margin=0.05))


def test_margin_attains_its_guarantee_and_exact_learner_adapts_to_lost_ties():
    options = {"response": bp.Approximate(0.2), "rounds": 5000, "seed": 0}
    robust, exact = (
        bp.simulate(create_judges_game(0.5), bp.Thompson(margin=m), **options).runs
        for m in (0.2, 0)
    )
    assert robust["expected_payoff"][0] == pytest.approx(3 / 7)
    assert exact["expected_payoff"][0] == pytest.approx(0.3, abs=0.01)
    assert exact["unexplained"][0] > 0
    scheme = bp.LiveSender(create_judges_game(0.5), bp.Thompson(margin=0.2)).commit().scheme
    assert [str(belief[1]) for belief in scheme.exact_beliefs] == ["0", "7/10"]


def test_sweep_varies_delay_mistakes_and_margin():
    grid = {"delay": [0, 50], "mistakes": [0, 0.1], "margin": [0, 0.1]}
    runs = study.sweep(bp.Experiment(JUDGES, bp.Thompson(), rounds=300, seed=1), grid=grid).runs
    alone = compute_mean_regret(
        JUDGES, bp.Thompson(margin=0.1), rounds=300, seed=1, delay=50, mistakes=0.1
    )
    assert runs["regret"][-1] == alone
    assert runs["regret"].n_unique() == 8
