"""Maximum-likelihood fits of agents: closed forms, statuses and the recovery of parameters."""

import math
import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct

GAME, NAIVE = ct.Game(5, 0.2), ct.NaiveReceiver()
Q_LEARNER = ct.QLearner(0.3, ct.Softmax(0.05), "zero")
Q_MODEL = {"sender": ct.QLearner(exploration=ct.Softmax(), init="zero")}
Q_MODEL |= {"parameters": ["alpha", "temperature"]}
STATIC = ct.Ewa(phi=1, delta=0, experience=1e12, temperature=1, init="zero")
DATA = ct.simulate_play(GAME, Q_LEARNER, NAIVE, seed=0)


def create_binary_data(truthful_counts, round_count):
    """Subject i tells the truth in the first `truthful_counts[i]` rounds, and then lies."""
    subjects, rounds = np.divmod(np.arange(len(truthful_counts) * round_count), round_count)
    messages = (rounds >= np.array(truthful_counts)[subjects]).astype(int)
    columns = {"subject": subjects, "round": rounds, "state": 0, "message": messages, "action": 0}
    return ct.PlayData(pl.DataFrame(columns), ct.Game.lewis(2))


def compute_binomial_log_likelihood(logit, success_count, count):
    return success_count * logit - count * np.logaddexp(0, logit)


def test_binomial_fit_matches_closed_form():
    data = create_binary_data([12, 18], 20)
    fit = ct.fit_agent(data, sender=STATIC, parameters=["truth_bonus"])
    maximum = compute_binomial_log_likelihood(math.log(3), 30, 40)
    low, high = (
        optimize.brentq(
            lambda logit: maximum - compute_binomial_log_likelihood(logit, 30, 40) - 3.841459 / 2,
            *bracket,
        )
        for bracket in [(-5, math.log(3)), (math.log(3), 5)]
    )
    name, *numbers, standard_error, status = fit.estimates.row(0)
    assert (name, status) == ("truth_bonus", "ok")
    assert numbers == pytest.approx([math.log(3), low, high], abs=0.003)
    assert standard_error == pytest.approx((40 * 0.75 * 0.25) ** -0.5, rel=0.03)
    assert fit.log_likelihood == pytest.approx(maximum, abs=1e-4)
    assert fit.aic == pytest.approx(2 - 2 * maximum, abs=1e-3)
    assert fit.bic == pytest.approx(math.log(40) - 2 * maximum, abs=1e-3)
    held_out = sum(
        compute_binomial_log_likelihood(special.logit(other / 20), count, 20)
        for count, other in [(12, 18), (18, 12)]
    )
    assert fit.held_out_log_likelihood == pytest.approx(held_out, abs=0.03)


def test_fit_by_subject_has_own_estimates_and_statuses():
    data = create_binary_data([10, 15, 20], 20)
    fit = ct.fit_agent(data, sender=STATIC, parameters=["truth_bonus"], by_subject=True)
    assert fit.estimates["subject"].to_list() == [0, 1, 2]
    assert fit.estimates["estimate"][:2].to_list() == pytest.approx([0, math.log(3)], abs=0.003)
    assert fit.estimates.select("high", "standard_error", "status").row(2) == (
        None,
        None,
        "boundary",
    )
    assert [agent.truth_bonus for agent in fit.agents] == fit.estimates["estimate"].to_list()
    assert (fit.parameter_count, fit.choice_count, fit.held_out_log_likelihood) == (3, 60, None)
    assert "2 ok, 1 boundary" in repr(fit)
    with pytest.raises(InputError, match="use agents"):
        _ = fit.agent


def test_fitted_agent_attains_maximum_and_simulates():
    fit = pickle.loads(pickle.dumps(ct.fit_agent(DATA, **Q_MODEL)))
    assert fit.estimates.columns[:4] == ["parameter", "estimate", "low", "high"]
    assert ct.compute_log_likelihood(DATA, sender=fit.agent) == fit.log_likelihood
    assert fit.log_likelihood > ct.compute_log_likelihood(DATA, sender=Q_LEARNER)
    assert fit.held_out_log_likelihood < fit.log_likelihood
    assert ct.simulate(GAME, fit.agent, NAIVE, periods=2000, seed=0).policies[0, 0] == 1


def test_interval_ends_lie_on_profile_threshold():
    fit = ct.fit_agent(DATA, **Q_MODEL, level=0.9, fold_count=0)
    for alpha in fit.estimates.select("low", "high").row(0):
        profile = ct.fit_agent(
            DATA, sender=replace(fit.agent, alpha=alpha), parameters=["temperature"]
        )
        assert fit.log_likelihood - profile.log_likelihood == pytest.approx(2.705543 / 2, abs=0.02)


def test_intervals_cover_and_true_model_wins_on_held_out_subjects():
    covered, wins = [], []
    for seed in range(12):
        data = ct.simulate_play(GAME, Q_LEARNER, NAIVE, subjects=20, rounds=20, seed=seed)
        fit = ct.fit_agent(data, **Q_MODEL, start_count=1, fold_count=2)
        intervals = fit.estimates.select("low", "high").rows()
        covered += [low < x < high for x, (low, high) in zip((0.3, 0.05), intervals, strict=True)]
        rival = ct.fit_agent(
            data, sender=ct.Urn(), parameters=["init"], start_count=1, fold_count=2
        )
        wins.append(fit.held_out_log_likelihood > rival.held_out_log_likelihood)
    # At a coverage of 95%, five or more misses among 24 have a probability of 0.6%.
    assert sum(covered) >= 20
    assert sum(wins) >= 10


def assert_recovers(fit, expected):
    for (name, _, low, high, _, status), truth in zip(fit.estimates.rows(), expected, strict=True):
        assert status == "ok", name
        assert low < truth < high, name
        assert high - low < max(truth, 0.3), name


def test_receiver_is_recovered():
    receiver = ct.Ewa(phi=0.8, delta=0.6, temperature=0.05)
    data = ct.simulate_play(GAME, Q_LEARNER, receiver, seed=0)
    parameters = ["phi", "delta", "temperature"]
    fit = ct.fit_agent(data, receiver=ct.Ewa(), parameters=parameters, level=0.999, fold_count=0)
    assert_recovers(fit, [0.8, 0.6, 0.05])


def test_large_sample_is_recovered_from_subsample_search():
    data = ct.simulate_play(
        GAME, ct.Ewa(temperature=0.05, truth_bonus=0.1), NAIVE, subjects=220, seed=0
    )
    parameters = ["temperature", "truth_bonus"]
    fit = ct.fit_agent(data, sender=ct.Ewa(), parameters=parameters, level=0.999, fold_count=0)
    assert_recovers(fit, [0.05, 0.1])


def test_step_likelihood_of_greedy_learner_is_maximised():
    sender = ct.QLearner(0.5, ct.EpsilonGreedy(0.2, ties="first"), "revealing")
    data = ct.simulate_play(GAME, sender, ct.EmpiricalReceiver(0.5), subjects=20, seed=0)
    model = replace(sender, alpha=0.05)
    fit = ct.fit_agent(data, sender=model, parameters=["alpha", "epsilon"], fold_count=0)
    assert fit.log_likelihood > ct.compute_log_likelihood(data, sender=sender) - 0.05
    assert list(fit.values.values()) == pytest.approx([0.5, 0.2], abs=0.06)


def test_parameter_at_bound_has_no_standard_error():
    fit = ct.fit_agent(DATA, **Q_MODEL, bounds={"alpha": (None, 0.1)})
    columns = fit.estimates.select("estimate", "high", "standard_error", "status")
    assert columns.row(0) == (0.1, 0.1, None, "boundary")
    assert fit.estimates["status"][1] == "ok"
    assert "alpha            0.1 (boundary;" in repr(fit)


def test_irrelevant_parameter_is_not_identified():
    sender = ct.Ewa(temperature=0.05)
    data = ct.simulate_play(GAME, sender, NAIVE, subjects=10, seed=0)
    fit = ct.fit_agent(data, sender=sender, parameters=["reference", "temperature"], fold_count=0)
    rows = fit.estimates.select("low", "high", "standard_error", "status").rows()
    assert rows[0] == (None, None, None, "not identified")
    assert rows[1][3] == "ok"


def test_parameters_known_only_by_ratio_have_no_standard_errors():
    sender = ct.PolicyGradient(0.5, 0.1, init="zero")
    data = ct.simulate_play(GAME, sender, NAIVE, subjects=10, seed=0)
    fit = ct.fit_agent(data, sender=sender, parameters=["alpha", "temperature"], fold_count=0)
    assert fit.estimates["standard_error"].is_null().all()
    assert fit.estimates["low"].to_list() == [0, 0]
    assert fit.values["alpha"] / fit.values["temperature"] == pytest.approx(5, rel=0.3)


def test_search_leaves_start_of_probability_zero():
    data = ct.simulate_play(GAME, ct.RegretMatching(0.2), NAIVE, seed=0)
    fit = ct.fit_agent(data, sender=ct.RegretMatching(0), parameters=["epsilon"], level=0.999)
    assert_recovers(fit, [0.2])


def test_model_without_free_parameters_is_evaluated():
    fit = ct.fit_agent(DATA, sender=STATIC, parameters=[])
    assert fit.log_likelihood == pytest.approx(-1600 * math.log(5))
    assert fit.held_out_log_likelihood == pytest.approx(fit.log_likelihood)
    assert fit.estimates.is_empty()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parameters": ["alpah"]}, "did you mean 'alpha'"),
        ({"parameters": ["init"]}, "not a real number"),
        ({"parameters": ["exploration"]}, "not a real number"),
        ({"parameters": ["temperature", "exploration.temperature"]}, "each parameter once"),
        ({"bounds": {"discount": (0, 1)}}, "bounds has 'discount'"),
        ({"bounds": {"alpha": (2, 3)}}, "overlaps the parameter's range"),
        (
            {"sender": ct.Ucb(), "parameters": ["bonus"]},
            r"row \d+: the message has probability zero",
        ),
    ],
)
def test_invalid_fit_is_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        ct.fit_agent(DATA, **Q_MODEL | arguments)


def update_value(memory, transition, parameters):
    error = transition.reward - memory[0, transition.choice]
    memory[0, transition.choice] += parameters.alpha * error


def compute_softmax(memory, probabilities, parameters):
    total = 0.0
    for choice in range(len(probabilities)):
        probabilities[choice] = math.exp(memory[0, choice] / parameters.temperature)
        total += probabilities[choice]
    for choice in range(len(probabilities)):
        probabilities[choice] /= total


@pytest.mark.parametrize("side", ["sender", "receiver"])
def test_compiled_agent_fits_like_built_in_twin(side):
    # Its parameters have no range, and it fails with NaN at a small temperature.
    pytest.importorskip("numba")
    compiled = ct.CompiledAgent(
        update_value, compute_softmax, [0], {"alpha": 0.1, "temperature": 0.1}
    )
    agents = {"sender": ct.QLearner, "receiver": ct.QReceiver}
    agents = {name: agent(0.5, ct.Softmax(0.05), "zero") for name, agent in agents.items()}
    data = ct.simulate_play(ct.Game(3, 0.2), **agents, subjects=20, seed=0)
    options = {"parameters": ["alpha", "temperature"], "start_count": 2, "fold_count": 0}
    actual, expected = (
        ct.fit_agent(data, **{side: agent}, **options) for agent in (compiled, agents[side])
    )
    assert actual.log_likelihood == pytest.approx(expected.log_likelihood, abs=0.005)
    columns = ["estimate", "low", "high"]
    np.testing.assert_allclose(actual.estimates[columns], expected.estimates[columns], rtol=0.01)
    assert ct.compute_log_likelihood(data, **{side: actual.agent}) == actual.log_likelihood
