"""The default learner: its bound, changes, margins, action-dependent delays and large games."""

import json
import pickle
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pytest
from online_support import compute_mean_regret, convert_rounds, create_judges_game, simulate_rounds

from pyalgotalk import InputError, LimitError, study
from pyalgotalk import persuasion as bp
from pyalgotalk.reference.online.table import STATES
from pyalgotalk.reference.rng import Rng

CASES = json.loads((Path(__file__).parents[1] / "cases" / "many_types.json").read_text())
JUDGES = create_judges_game(0.4, 0.6, 0.8)
LARGE_GAME = bp.games.random(types=3, actions=3, states=16, seed=1)


def build_case_game(case):
    return bp.Game(case["prior"], case["sender"], case["receivers"])


def serve_receivers(sender, select_action, round_count, guilt=0.3):
    """Returns the share of convictions, where `select_action(belief in guilt)` is the verdict."""
    rng, conviction_count = np.random.default_rng(0), 0
    for state in (rng.random(round_count) < guilt).astype(int).tolist():
        event = sender.send(state)
        action = int(select_action(event.belief[1]))
        sender.observe(event.id, action)
        conviction_count += action
    return conviction_count / round_count


def test_regret_on_independent_types_is_near_that_of_a_gibbs_sampler():
    def compute_ratio(case):
        types = bp.Independent(np.divide(case["type_weights"], sum(case["type_weights"])))
        regret = compute_mean_regret(build_case_game(case), types=types, runs=6)
        return regret / case["thompson_regret"]

    assert geometric_mean(map(compute_ratio, CASES)) < 1.5


def test_no_run_stays_on_a_scheme_that_hides_the_weights():
    game = bp.games.random(types=7, actions=3, states=4, seed=252)
    types = bp.Independent([0.29, 0.052, 0.229, 0, 0.001, 0.201, 0.227])
    # The second-best scheme loses 2.4 a round.
    assert bp.simulate(game, types=types, rounds=500_000, runs=8, seed=0).runs["regret"].max() < 0.6


def test_change_that_the_best_scheme_hides_is_detected():
    types = bp.Switching([9, 0, 0, 0])
    runs = bp.simulate(build_case_game(CASES[0]), types=types, runs=16, seed=0).runs
    assert runs["regret"].max() < 0.05


def test_bound_is_the_proved_formula_and_falls_below_the_payoff_range():
    round_count = 2_000_000
    result = bp.simulate(
        create_judges_game(0.4, 0.8), types=bp.Switching(), rounds=round_count, seed=0
    )
    assert (result.curve["regret"] <= result.curve["bound"]).all()
    # The game has 4 posteriors, 2 states and 2 actions, and the rate's limit is below its floor.
    increment = 4 / (0.05 * round_count ** (-1 / 3))
    threshold = 3 * np.sqrt(2 * increment * round_count) + 12 * increment
    leader_regret = 5.25 * np.cbrt(32 * (round_count + 8 * 32) ** 2)
    total = 20 + threshold + (np.log(round_count) + 1.72) * increment + leader_regret
    assert result.runs["bound"][0] == pytest.approx(total / round_count)
    assert result.runs["bound"][0] < 0.7


def test_guard_overrules_a_prior_that_no_evidence_can_move():
    game, learner = create_judges_game(0.35, 0.9), bp.GuardedThompson([0, 10**9])
    result = bp.simulate(game, learner, bp.Independent([1, 0]), rounds=1_500_000, seed=0)
    assert (result.curve["regret"] <= result.curve["bound"]).all()
    early, late = result.curve.filter(round=100_000)["regret"][0], result.runs["regret"][0]
    assert early > 0.45 > 0.3 > late


@pytest.mark.parametrize("response", [bp.Logit(100), bp.Approximate(1e-6)], ids=repr)
def test_margin_is_learned(response):
    runs = bp.simulate(bp.games.prosecutor(), response=response, rounds=20_000, runs=8, seed=0).runs
    assert runs["regret"].max() < 0.03


def test_lost_ties_that_look_like_stricter_types_are_discovered():
    options = {"types": bp.Independent([0.5, 0.5, 0]), "rounds": 50_000, "runs": 8}
    # A learner that takes the ties at face value earns 0.375 of 0.492.
    assert compute_mean_regret(JUDGES, response=bp.Approximate(0.01), **options) < 0.025


@pytest.mark.parametrize(("shift", "guilt"), [(0.01, 0.3), (0, 0.29)])
def test_sender_tolerates_a_misspecified_game(shift, guilt):
    rng, sender = np.random.default_rng(1), bp.LiveSender(JUDGES, seed=0)
    doubts = iter(rng.choice([0.4, 0.6, 0.8], 60_000, p=[0.5, 0.4, 0.1]) + shift)

    def select_action(belief):
        guilty, innocent = belief * guilt / 0.3, (1 - belief) * (1 - guilt) / 0.7
        return guilty / (guilty + innocent) >= next(doubts)

    assert serve_receivers(sender, select_action, 60_000, guilt) > 0.95 * 0.9 * guilt / (
        0.6 + shift
    )
    assert 0.01 < sender.get_diagnostics().margin < 0.06


def test_estimate_follows_a_change_and_exact_receivers_get_no_margin():
    sender = bp.LiveSender(JUDGES, seed=0)
    for doubt in 0.4, 0.8:
        serve_receivers(sender, lambda belief, doubt=doubt: belief > doubt - 1e-9, 3000)
    diagnostics = sender.get_diagnostics()
    assert (diagnostics.resets, diagnostics.margin, diagnostics.active_learner) == (
        1,
        0,
        "thompson",
    )
    assert sender.estimate().weights[0] < 0.05


def test_action_dependent_delays_cost_little_more_than_equal_delays():
    options = {"types": bp.Independent([0.2, 0.2, 0.6]), "rounds": 20_000, "runs": 48}
    equal, unequal = (compute_mean_regret(JUDGES, delay=d, **options) for d in (1000, [1000, 0]))
    assert unequal < 2 * equal < 0.025


def test_lost_feedback_does_not_block_learning():
    sender, rng = bp.LiveSender(JUDGES, seed=0), np.random.default_rng(0)
    for state in (rng.random(8000) < 0.3).astype(int).tolist():
        event = sender.send(state)
        if rng.random() < 0.7:
            sender.observe(event.id, event.commitment.actions[event.signal, 0])
    assert sender.commit().payoffs[0] > 0.7


@pytest.mark.parametrize("learner", [bp.GuardedThompson(), bp.LinearBandit()], ids=repr)
def test_delay_for_each_action_matches_a_live_sender(learner):
    game = bp.Game(JUDGES.prior, JUDGES.sender, JUDGES.receivers, actions=["acquit", "convict"])
    delays = (7, 2)
    result = bp.simulate(game, learner, [1] * 300, seed=3, delay={"acquit": 7, "convict": 2})
    sender, states = bp.LiveSender(game, learner, 3), Rng(3, 0, STATES)
    due_events, payoffs = {}, []
    for round_index in range(300):
        event = sender.send(int(states.draw_uniform() >= 0.7))
        action = event.commitment.actions[event.signal, 1]
        due_events.setdefault(round_index + delays[action], []).append((event.id, action))
        payoffs.append(event.commitment.payoffs[1])
        for feedback in due_events.pop(round_index, []):
            sender.observe(*feedback)
    assert result.runs["expected_payoff"][0] == pytest.approx(np.mean(payoffs), abs=1e-12)


def test_sweep_varies_the_delay_of_each_action():
    grid = {"delay": [[0, 50], [50, 0], [50, 50]]}
    runs = study.sweep(bp.Experiment(JUDGES, rounds=300, seed=1), grid=grid).runs
    assert runs["regret"].n_unique() == 3
    assert compute_mean_regret(JUDGES, rounds=300, seed=1, delay=50) in runs["regret"]


class FixedLearner:
    def commit(self):
        return [[1], [1]]

    def observe_action(self, signal, action):
        pass


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"delay": [1, 2, 3]}, "delay has 3 entries; the game has 2 actions"),
        ({"delay": [1, -1]}, "delay"),
        ({"delay": {"2": 1}}, "delay has the unknown name '2'"),
        ({"delay": [1, 2], "learner": FixedLearner()}, "delay differs between actions"),
        ({"learner": bp.GuardedThompson([1, 2])}, "prior has 2 entries"),
    ],
)
def test_invalid_argument_error_names_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        bp.simulate(JUDGES, **arguments)


def test_game_with_too_many_posteriors_is_solved_by_column_generation():
    with pytest.raises(LimitError):
        bp.simulate(LARGE_GAME, bp.Thompson(), limit=100)
    result = bp.simulate(LARGE_GAME, rounds=5000, seed=0, limit=100)
    assert result.runs["best_payoff"][0] == pytest.approx(result.best_scheme().value, abs=1e-5)
    gain = result.runs["best_payoff"][0] - bp.Scheme(LARGE_GAME, [[1]] * 16).payoffs.mean()
    assert 0 < result.runs["regret"][0] < 0.03 * gain


@pytest.mark.parametrize(("bound", "limit"), [(1000, 100), (3, 30)])
def test_sender_without_a_list_of_posteriors_is_exact_and_can_be_restored(bound, limit):
    game = bp.games.random(types=3, actions=3, states=12, seed=2, bound=bound)
    sender = bp.LiveSender(game, seed=0, limit=limit)
    commitment = simulate_rounds(sender, 100)[-1][0]
    published = bp.Scheme(game, json.loads(str(commitment)))
    np.testing.assert_allclose(published.payoffs, commitment.payoffs, atol=1e-6)
    restored = pickle.loads(pickle.dumps(sender))
    actual, expected = (simulate_rounds(each, 50, 1) for each in (restored, sender))
    assert convert_rounds(actual) == convert_rounds(expected)
    assert restored.__getstate__() == sender.__getstate__()
