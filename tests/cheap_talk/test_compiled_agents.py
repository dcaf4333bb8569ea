"""A `CompiledAgent` plays as the same learner does when it is built in, or written as a player."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from pyalgotalk import InputError, LimitError
from pyalgotalk import cheap_talk as ct
from tests.cheap_talk.compiled_agents import create_q_learner, create_recording_urn, draw_table
from tests.cheap_talk.support import GAMES, RothErev, assert_results_equal
from tests.manual import ROOT

GAME = ct.Game(5, 0.1)
OPTIONS = {"runs": 3, "periods": 1500, "seed": 3, "snapshots": [0, 700], "payoff_window": 500}
OPTIONS["convergence_window"] = 1  # Only the built-in learner can be proved to have converged.


@pytest.mark.parametrize("game", [*GAMES.values(), ct.Game(15, 0.1, messages=9)], ids=repr)
@pytest.mark.parametrize("receiver", [None, ct.EmpiricalReceiver(0.1), ct.QReceiver()], ids=repr)
@pytest.mark.parametrize("decay", [0, 0.001])
def test_q_learning_sender_equals_built_in_learner(game, receiver, decay):
    table = draw_table(game.state_count, game.message_count)
    built_in = ct.QLearner(0.01, ct.EpsilonGreedy(0.15, decay), table)
    compiled = create_q_learner(table, 0.01, epsilon_decay=decay)
    actual, expected = (
        ct.simulate(game, sender, receiver, **OPTIONS) for sender in (compiled, built_in)
    )
    assert_results_equal(actual, expected)
    assert actual.trace(1, 400).equals(expected.trace(1, 400))


def test_q_learning_receiver_equals_built_in_learner():
    table = draw_table(5, 7)
    receivers = create_q_learner(table, actions=7), ct.QReceiver(init=table, actions=7)
    actual, expected = (ct.simulate(GAME, ct.Urn(), agent, **OPTIONS) for agent in receivers)
    assert_results_equal(actual, expected)
    np.testing.assert_array_equal(actual.receiver_q, expected.receiver_q)
    np.testing.assert_array_equal(actual.action_probabilities, expected.action_probabilities)
    assert actual.receiver_memory.shape == (3, 1, 5, 7)


def update_discounted(memory, transition, parameters):
    values = memory[0]
    target = transition.reward + values[transition.next_context].max() * parameters.discount
    index = transition.context, transition.choice
    values[index] += 0.1 * (target - values[index])
    for context in range(len(values)):
        memory[1, context, transition.choice] += 1


def choose_greedily_everywhere(memory, probabilities, parameters):
    for context in range(len(probabilities)):
        probabilities[context, memory[0, context].argmax()] = 1


def test_agent_that_sees_all_contexts_equals_discounting_learner():
    functions, table = (update_discounted, choose_greedily_everywhere), draw_table(5, 5)
    agent = ct.CompiledAgent(*functions, [table, 0], {"discount": 0.5}, 0.15, all_contexts=True)
    result = ct.simulate(GAME, agent, **OPTIONS)
    assert_results_equal(
        result, ct.simulate(GAME, ct.QLearner(0.1, init=table, discount=0.5), **OPTIONS)
    )
    np.testing.assert_array_equal(result.memory[:, 1].sum(axis=2), 1500)
    assert_results_equal(
        result.resume(100), ct.simulate(GAME, agent, **OPTIONS | {"periods": 1600})
    )
    with pytest.raises(InputError, match=r"period 0.* the receiver's update .*IndexError"):
        ct.simulate(GAME, ct.QLearner(), replace(agent, actions=5), periods=1)


def test_mixed_policies_equal_those_of_python_players():
    game, options = ct.Game.lewis(4), {"runs": 2, "periods": 300, "seed": 1}
    actual = ct.simulate(game, create_recording_urn(), create_recording_urn(), **options)
    expected = ct.simulate(game, RothErev(4, 4, True), RothErev(4, 4, False), **options)
    columns = ["state", "message", "action", "greedy"]
    assert actual.trace(1)[columns].equals(expected.trace(1)[columns])
    np.testing.assert_allclose(actual.runs["information"], expected.runs["information"])
    np.testing.assert_allclose(actual.action_probabilities, expected.action_probabilities)


def test_epsilon_mixes_a_stochastic_policy_with_uniform_choices():
    agent = replace(create_recording_urn(epsilon=0.4), memory=[[[3e12, 1e12, 0, 0]] * 4, *[0] * 4])
    result = ct.simulate(ct.Game(4), agent, periods=20_000, seed=0)
    shares = np.bincount(result.trace(0, 0, 20_000)["message"]) / 20_000
    np.testing.assert_allclose(shares, [0.55, 0.25, 0.1, 0.1], atol=0.015)
    assert result.runs["noise"][0] == 0.4


def test_transition_describes_the_period_on_either_side():
    game, urn = ct.Game(4, 0.1), create_recording_urn(actions=None)
    for sender, receiver in [(urn, ct.NaiveReceiver()), (ct.Urn(), replace(urn, actions=4))]:
        before, after = (ct.simulate(game, sender, receiver, periods=n, seed=2) for n in (40, 41))
        period = after.trace(0, 40).row(0, named=True)
        name, context, bias = ("memory", period["state"], 0.1)
        if sender is not urn:
            name, context, bias = "receiver_memory", period["message"], 0
        weights = getattr(before, name)[0, 0, context]
        _, payoffs, probabilities, _, fields = getattr(after, name)[0, :, context]
        grid = np.linspace(0, 1, 4)
        np.testing.assert_allclose(
            payoffs, -((grid - grid[period["state"]] - bias) ** 2), atol=1e-15
        )
        np.testing.assert_allclose(probabilities, weights / weights.sum())
        assert fields.tolist() == [40, context, period["state"], period["action"]]


def test_random_stream_depends_only_on_seed_run_side_and_period():
    def simulate(**options):
        agents = create_recording_urn(), create_recording_urn()
        return ct.simulate(ct.Game.lewis(4), *agents, **{"periods": 60, "seed": 0} | options)

    result = simulate(runs=100, threads=3)
    draws = np.concatenate([result.memory[:, 3], result.receiver_memory[:, 3]]).ravel()
    assert len(np.unique(draws)) == 3200
    np.testing.assert_allclose(np.quantile(draws, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.03)
    np.testing.assert_array_equal(simulate(first_run=7).memory[0], result.memory[7])
    np.testing.assert_array_equal(simulate(runs=100, periods=25).resume(35).memory, result.memory)
    assert not np.isin(simulate(seed=1).memory[0, 3], draws).any()


def test_shock_keeps_the_memory_only_for_the_same_update():
    agent = create_q_learner(draw_table(5, 5))
    result = ct.simulate(GAME, agent, runs=2, periods=300, seed=0)
    faster = replace(agent, parameters={"alpha": 0.5})
    np.testing.assert_array_equal(result.resume(0, sender=faster).memory, result.memory)
    np.testing.assert_array_equal(result.resume(0, sender=create_recording_urn()).q, 1)

    shocked = result.resume(200, game=ct.Game(5), sender=faster)
    built_in = ct.simulate(GAME, ct.QLearner(init=agent.memory[0]), runs=2, periods=300, seed=0)
    expected = built_in.resume(200, game=ct.Game(5), sender=ct.QLearner(0.5, init=agent.memory[0]))
    np.testing.assert_array_equal(shocked.q, expected.q)
    assert shocked.trace(1, 250).equals(expected.trace(1, 250))


def test_saved_and_pickled_results_resume(tmp_path):
    result = ct.simulate(GAME, create_recording_urn(), create_q_learner(), **OPTIONS)
    result.save(tmp_path)
    for loaded in ct.load(tmp_path), pickle.loads(pickle.dumps(result)):
        assert loaded.experiment == result.experiment
        np.testing.assert_array_equal(loaded.resume(50).memory, result.resume(50).memory)


def test_stored_result_opens_without_numba_or_the_functions():
    script = """
import sys
sys.modules["numba"] = None
from pyalgotalk import cheap_talk as ct
result = ct.load("tests/cheap_talk/compiled-agent")
assert result.memory.shape == (2, 1, 3, 3) and result.experiment.sender.parameters == {"alpha": 0.1}
assert result.experiment.sender.update.source.startswith("def update_value(")
ct.CompiledAgent(lambda a, b, c: None, lambda a, b, c: None)
"""
    process = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True)
    assert b"InputError: update is" in process.stderr
    assert b"install pyalgotalk[compile]" in process.stderr


def test_stored_source_is_never_executed(tmp_path):
    stored = {"name": "update", "source": f"open({str(tmp_path / 'executed')!r}, 'w')"}
    with pytest.raises(InputError, match="has not defined the function update#"):
        ct.simulate(GAME, replace(create_q_learner(), update=stored), periods=1)
    assert not list(tmp_path.iterdir())


def test_stored_result_resumes_once_the_agent_is_constructed():
    expected = ct.simulate(ct.Game(3, 0.1), create_q_learner(), runs=2, periods=150, seed=0)
    assert_results_equal(ct.load(ROOT / "tests/cheap_talk/compiled-agent").resume(50), expected)


def test_memory_needs_keep_q_and_counts_toward_the_limit():
    agent = replace(create_q_learner(), memory=[0] * 1000)
    with pytest.raises(LimitError, match="memory_limit"):
        ct.simulate(ct.Game(1000), agent, periods=0)
    for sender, keep_q in (agent, False), (ct.QLearner(), True):
        with pytest.raises(InputError, match="needs keep_q and a CompiledAgent"):
            _ = ct.simulate(GAME, sender, periods=0, keep_q=keep_q).memory


def test_likelihood_and_fit_equal_those_of_the_built_in_learner():
    table = draw_table(5, 5)
    built_in = ct.QLearner(0.1, ct.EpsilonGreedy(0.3), table, discount=0.5)
    data = ct.simulate_play(GAME, built_in, ct.NaiveReceiver(), subjects=10, rounds=30, seed=0)
    functions = update_discounted, choose_greedily_everywhere
    agent = ct.CompiledAgent(*functions, [table, 0], {"discount": 0.5}, 0.3, all_contexts=True)
    expected = ct.compute_log_likelihood(data, sender=built_in)
    assert ct.compute_log_likelihood(data, sender=agent) == pytest.approx(expected)
    start = replace(agent, parameters={"discount": 0.4})
    fit = ct.fit_agent(data, sender=start, parameters=["discount"], bounds={"discount": (0, 1)})
    assert fit.estimates["estimate"][0] == pytest.approx(0.5, abs=0.05)
