"""Simulates every kind of game in its own units, with every agent and through every interface."""

from fractions import Fraction as F

import numpy as np
import pytest

from pyalgotalk import cheap_talk as ct
from pyalgotalk import files, plot, study
from pyalgotalk.reference.equilibria import NoisyGame

GAMES = {
    "laboratory": ct.games.cai_wang(1.2),
    "beer and quiche": ct.games.beer_quiche(),
    "spence": ct.games.spence(),
    "receiver's table by message": ct.Game.from_tables(
        [[0, 0], [1, 1]], [np.eye(2), 1 - np.eye(2)]
    ),
    "quadratic": ct.Game(
        [-4, 0, 1, 9], [2, 0, 1, -1], 0.2, [0, 5, 6], loss_scale=3, best_payoff=50
    ),
    "absolute": ct.Game([1, 2, 4, 8], 0.5, prior=[0.4, 0.1, 0.2, 0.3], loss=1),
    "quartic": ct.Game([1, 2, 4, 8], 0.5, loss=4),
    "cubic": ct.Game(4, 0.1, loss=3),
    "concave": ct.Game([1, 2, 4, 8], 1, messages=3, loss=0.5),
}
SOFTMAX = ct.Softmax()
SENDERS = [ct.QLearner(), ct.QLearner(exploration=SOFTMAX), ct.Exp3(), ct.Urn()]
RECEIVERS = [
    ct.BayesianReceiver(),
    ct.EmpiricalReceiver(0.05, credulous=True),
    ct.NaiveReceiver(),
    ct.QReceiver(),
    ct.QReceiver(exploration=SOFTMAX),
    ct.Urn(),
]
parametrize_games = pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)


def build_reference(game, noise=F(0)):
    def to_fractions(value):
        if isinstance(value, tuple):
            return list(map(to_fractions, value))
        return F(value).limit_denominator() if isinstance(value, float) else value

    return NoisyGame(noise, "prior", **{k: to_fractions(v) for k, v in game.__getstate__().items()})


@parametrize_games
def test_traced_payoffs_match_reference(game):
    reference = build_reference(game)
    for sender in SENDERS:
        for receiver in RECEIVERS:
            result = ct.simulate(game, sender, receiver, periods=300, seed=1)
            columns = "state", "message", "action", "sender_payoff", "receiver_payoff"
            for state, message, value, *payoffs in result.trace(0, 290).select(columns).rows():
                action = game.action_values.tolist().index(value) if game.sender else F(value)
                assert payoffs == pytest.approx(
                    list(map(float, reference.compute_payoffs(state, message, action)))
                )


@parametrize_games
def test_bayesian_receiver_and_measures_match_reference(game):
    reference = build_reference(game, F(3, 20))
    result = ct.simulate(game, ct.QLearner(init="random"), runs=3, periods=40, seed=2)
    for policy, actions, row in zip(
        result.policies, result.actions, result.runs.to_dicts(), strict=True
    ):
        rows = reference.build_pure_policy(policy)
        responses = [
            reference.list_responses(rows, message)[0] for message in range(game.message_count)
        ]
        values = game.action_values[responses] if game.sender else np.array(responses, float)
        assert actions == pytest.approx(values, abs=1e-12)
        expected_payoffs = sum(
            np.array(reference.compute_payoffs(x, m, responses[m]))
            * p
            * (F(17, 20) * rows[x][m] + F(3, 20) / len(responses))
            for x, p in enumerate(reference.prior)
            for m in range(len(responses))
        )
        assert [row["sender_payoff"], row["receiver_payoff"]] == pytest.approx(
            expected_payoffs.astype(float)
        )
        assert row["is_equilibrium"] == (not reference.compute_gains(rows))


@parametrize_games
def test_measures_of_mixing_receiver_match_sample_mean(game):
    frozen = {"alpha": 1e-300, "exploration": ct.EpsilonGreedy(0.5), "init": "random"}
    result = ct.simulate(
        game, ct.QLearner(**frozen), ct.QReceiver(**frozen), periods=40_000, seed=3
    )
    trace = result.trace(0, 0, 40_000)
    for side in ("sender_payoff", "receiver_payoff"):
        error = trace[side].std() / 200
        assert result.runs[side][0] == pytest.approx(trace[side].mean(), abs=4.5 * error)


@pytest.mark.parametrize("receiver", RECEIVERS[:5])
@pytest.mark.parametrize("sender", SENDERS[:3])
def test_default_agents_are_invariant_to_units(sender, receiver):
    # Powers of two change no rounding.
    small = ct.Game([0, 1, 2, 4], 0.5)
    large = ct.Game([0, 64, 128, 256], 32, loss_scale=8)
    one, other = (
        ct.simulate(g, sender, receiver, runs=4, periods=3000, seed=4) for g in (small, large)
    )
    assert (one.policies == other.policies).all()
    assert other.actions == pytest.approx(64 * one.actions)


def test_mixed_action_is_averaged_only_if_actions_have_values():
    urn = ct.Urn([[3, 0, 2], [1, 1, 2]])
    table = [[1, 0], [0, 0], [0, 1]]
    for values, expected in [(None, [0, 2]), ([10, 20, 60], [30, 37.5])]:
        game = ct.Game(2, sender=table, receiver=table, actions=values)
        result = ct.simulate(game, ct.QLearner(), urn, periods=0)
        assert result.actions[0] == pytest.approx(expected)


def test_a_negative_bias_pools_at_the_bottom():
    for bias, end in [(0.1, "top_pool"), (-0.1, "bottom_pool")]:
        runs = ct.simulate(ct.Game(15, bias), ct.QLearner(), runs=8, periods=300_000, seed=0).runs
        assert runs[end].median() == 7


def test_python_receiver_acts_in_game_units():
    class Fixed:
        def policy(self):
            return [1, 1, 7, 7, 9]

        def learn(self, state, message, action, payoff):
            assert action == self.policy()[message]
            assert payoff == pytest.approx(110 - 10 * abs(2 * state + 1 - action) ** 1.4)

    result = ct.simulate(ct.games.cai_wang(), ct.QLearner(), Fixed(), periods=50, seed=0)
    assert result.actions.tolist() == [[1, 1, 7, 7, 9]]


def test_zero_probability_states_are_in_no_pool():
    game = ct.Game(5, 0.3, prior=[0.25] * 4 + [0])
    sender = ct.QLearner(init=[[1, 0, 0, 0, 0]] * 4 + [[0, 0, 0, 0, 1]])
    run = ct.simulate(game, sender, periods=0).runs.row(0, named=True)
    assert (run["pools"], run["top_pool"], run["bottom_pool"]) == ([4], 4, 4)
    assert ct.best_equilibrium(game).pools == (4,)
    assert ct.equilibria(game)["pools"].to_list() == [[4]]
    assert 0.1 in ct.noise_ranges(game, run["pools"])[0]
    tables = ct.Game.lewis(3, prior=[0.5, 0, 0.5])
    assert ct.equilibria(tables)["pools"].to_list() == [[1, 1], [2]]
    assert ct.best_equilibrium(tables).pools == (1, 1)


def test_plots_omit_zero_probability_states():
    game = ct.Game(4, prior=[0.5, 0, 0.5, 0])
    result = ct.simulate(game, ct.QLearner(), periods=0, snapshots=[0])
    for line in plot.policies(result, ax=plot.figure()).lines:
        assert line.get_xydata().tolist() == [[1, 1], [3, 2]]
    mesh = plot.evolution(result, ax=plot.figure()).collections[0]
    assert mesh.get_array().ravel().tolist() == [1, None, 2, None]


@parametrize_games
def test_urn_results_plot_in_any_game(game):
    result = ct.simulate(game, ct.Urn(), ct.Urn(), runs=3, periods=200, snapshots=2, seed=0)
    expected = result.monotone_policies + 1
    if game.sender or game.lying_cost:
        # These messages have meanings of their own, so they are not renumbered.
        expected = game.message_values[result.policies]
        expected = expected if isinstance(game.messages, tuple) else result.policies + 1
    ax = plot.policies(result, ax=plot.figure())
    assert ax.lines[0].get_ydata() == pytest.approx(expected.mean(axis=0))
    assert plot.evolution(result, ax=plot.figure()).collections
    bars = plot.welfare(result, ax=plot.figure()).containers[0]
    assert bars.datavalues.tolist() == ct.compare(result)["sender_payoff"].drop_nulls().to_list()


def test_a_study_file_sweeps_a_game_in_its_own_units(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(
        "runs = 2\nperiods = 500\nseed = 0\n[game]\nstates = [1, 3, 5, 7, 9]\nactions = 9\n"
        "loss = 1.4\nloss_scale = 10\nbest_payoff = 110\n[grid]\nbias = [1.2, 4]"
    )
    study.sweep(**files.read_study(path), out=tmp_path / "out")
    sweep = study.load(tmp_path / "out")
    single_result = ct.simulate(ct.games.cai_wang(4), ct.QLearner(), runs=2, periods=500, seed=0)
    assert sweep.runs["sender_payoff"][2:].equals(single_result.runs["sender_payoff"])
    theory = plot.welfare(sweep, ax=plot.figure()).lines[-1].get_ydata()
    assert theory[[0, -1]] == pytest.approx([95.44, 71.59], abs=5e-3)
    line = plot.policies(single_result, monotone=False, ax=plot.figure()).lines[0]
    assert line.get_xdata().tolist() == [1, 3, 5, 7, 9]
    assert line.get_ydata().tolist() == (2 * single_result.policies + 1).mean(axis=0).tolist()
