"""Expected (mean-field) dynamics and their stability."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct

LEWIS = ct.Game.lewis(2)


def create_softmax_pair(temperature, alpha=0.1, init="random"):
    options = {"alpha": alpha, "exploration": ct.Softmax(temperature), "init": init}
    return ct.QLearner(**options), ct.QReceiver(**options)


@pytest.mark.parametrize("temperature", [0.3, 0.4, 0.6])
def test_softmax_pair_converges_to_closed_form(temperature):
    s = brentq(lambda s: s - math.tanh(s / 2 / temperature), 0.01, 1) if temperature < 0.5 else 0
    runs = ct.expected_dynamics(
        LEWIS, *create_softmax_pair(temperature), runs=4, periods=20_000, seed=0
    ).runs
    np.testing.assert_allclose(runs["sender_payoff"], (1 + s * s) / 2, atol=1e-9)
    assert runs["stable"].all()


@pytest.mark.parametrize("temperature", [0.3, 0.49, 0.51, 2])
def test_babbling_is_stable_only_above_temperature_one_half(temperature):
    agents = create_softmax_pair(temperature, init=np.full((2, 2), 0.5))
    row = ct.expected_dynamics(LEWIS, *agents, periods=10).runs.row(0, named=True)
    # Each entry is updated with probability 1/4, and a gap between entries has gain 1/(2τ).
    assert row["spectral_radius"] == pytest.approx(1 + 0.1 / 4 * (0.5 / temperature - 1), abs=1e-8)
    assert row["stable"] == (temperature > 0.5)


def test_simulation_approaches_expected_path_as_alpha_falls():
    def compute_distance(alpha):
        agents = create_softmax_pair(0.4, alpha, [[0.7, 0.4], [0.5, 0.6]])
        options = {"periods": round(20 / alpha), "seed": 0}
        expected = ct.expected_dynamics(LEWIS, *agents, **options).q
        return np.abs(ct.simulate(LEWIS, *agents, runs=64, **options).q - expected).mean()

    large, medium, small = map(compute_distance, (0.05, 0.005, 0.0005))
    assert large > 2 * medium > 4 * small
    assert small < 0.02


def test_urns_are_unstable_at_babbling_and_stable_at_signalling_system():
    def is_stable(init):
        urn = ct.Urn(init)
        return ct.expected_dynamics(ct.Game.lewis(3), urn, urn, periods=20_000).runs["stable"][0]

    assert is_stable(1) is False
    assert is_stable(1 + 50 * np.eye(3)) is True


def test_seed_affects_only_initial_tables():
    def simulate_q(seed, init):
        return ct.expected_dynamics(
            ct.Game(4, 0.1), ct.QLearner(init=init), periods=99, seed=seed
        ).q

    assert (simulate_q(1, "revealing") == simulate_q(2, "revealing")).all()
    assert (simulate_q(1, "random") != simulate_q(2, "random")).all()


def test_stability_is_null_unless_both_agents_are_smooth():
    smooth = ct.QLearner(exploration=ct.Softmax(0.05))
    pairs = [
        (smooth, None),
        (smooth, ct.EmpiricalReceiver()),
        (ct.QLearner(), None),
        (smooth, ct.QReceiver()),
    ]
    results = [ct.expected_dynamics(ct.Game(3), *pair, periods=9000, seed=0) for pair in pairs]
    assert [result.runs["stable"][0] for result in results] == [True, True, None, None]
    assert "undefined: that needs" in repr(results[-1])
    rows = ct.simulate_many(result.experiment for result in results)
    assert rows["stable"].to_list() == [True, True, None, None]


def test_stability_is_null_on_limit_cycle():
    game = ct.Game.from_tables(np.roll(np.eye(3), 1, 0), np.eye(3))
    softmax = ct.Softmax(0.15)
    agents = ct.QLearner(exploration=softmax, init="random"), ct.QReceiver(exploration=softmax)
    result = ct.expected_dynamics(game, *agents, runs=8, periods=20_000, seed=0)
    assert (np.abs(result.resume(200).q - result.q).max(axis=(1, 2)) > 0.01).all()
    assert result.runs["stable"].is_null().all()
    assert result.runs["spectral_radius"].is_null().all()
    assert result.runs["residual"].min() > 1e-4


def test_residual_vanishes_at_fixed_point():
    runs = ct.expected_dynamics(LEWIS, *create_softmax_pair(0.4), periods=20_000, seed=0).runs
    assert runs["residual"][0] < 1e-12


def test_agent_without_rule_is_rejected():
    with pytest.raises(InputError, match="dynamics is 'expected'"):
        ct.expected_dynamics(LEWIS, ct.Ucb(), periods=1)


def test_trace_of_expected_dynamics_is_rejected():
    with pytest.raises(InputError, match="no trace"):
        ct.expected_dynamics(LEWIS, ct.Urn(), periods=1).trace(0)


def test_jacobian_is_formed_only_near_fixed_point(monkeypatch):
    sizes, compute_eigenvalues = [], np.linalg.eigvals
    monkeypatch.setattr(
        np.linalg,
        "eigvals",
        lambda matrix: sizes.append(len(matrix)) or compute_eigenvalues(matrix),
    )
    sender = ct.QLearner(exploration=ct.Softmax(0.05))
    early = ct.expected_dynamics(ct.Game(38, 0.1), sender, runs=2, periods=10, seed=0).runs
    assert early["stable"].is_null().all()
    assert (early["residual"] > 0).all()
    assert sizes == []
    late = ct.expected_dynamics(ct.Game(3, 0.1), sender, periods=50_000, seed=0).runs
    assert late["stable"].to_list() == [True]
    assert sizes == [9]
