"""Extended games with every agent, in results, sweeps, files, commands and plots."""

import inspect
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from pyalgotalk import InputError, LimitError, files, plot, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk._validation.specifications import to_json
from pyalgotalk.cli.cheap_talk import resume, simulate
from tests.cheap_talk.compiled_agents import create_q_learner, create_recording_urn, draw_table
from tests.cheap_talk.extended_games import (
    COARSE_SIGNAL,
    DRIFT,
    GAMES,
    LOWER_BOUNDS,
    NOISY_IDENTITY,
)
from tests.cheap_talk.support import RECEIVERS, RothErev, dump_result
from tests.cheap_talk.support import SENDERS as BASIC_SENDERS

SENDERS = BASIC_SENDERS | {"ewa": replace(BASIC_SENDERS["ewa"], spillover=0)}
TWO_SENDERS = GAMES["senders"]
OPTIONS = {
    "runs": 2,
    "seed": 5,
    "convergence_window": 25,
    "payoff_window": 40,
    "snapshots": [0, 33],
}
BUILT_IN_PAIRS = [
    *((sender, "bayesian") for sender in SENDERS if sender != "custom"),
    *(("decaying", receiver) for receiver in RECEIVERS if receiver not in ("bayesian", "custom")),
]


@pytest.mark.parametrize("game_name", ["feasible", "tables", "everything"])
@pytest.mark.parametrize(("sender", "receiver"), BUILT_IN_PAIRS)
def test_resumed_result_equals_longer_run(game_name, sender, receiver):
    arguments = GAMES[game_name], SENDERS[sender], RECEIVERS[receiver]
    expected = ct.simulate(*arguments, periods=150, threads=1, **OPTIONS)
    earlier = pickle.loads(pickle.dumps(ct.simulate(*arguments, periods=61, **OPTIONS)))
    assert dump_result(earlier.resume(89)) == dump_result(expected)
    assert np.isfinite(expected.q).all()
    assert expected.trace(1, 100).equals(expected.trace(1)[100:])


@pytest.mark.parametrize("sender", SENDERS)
def test_no_infeasible_message_is_sent(sender):
    result = ct.simulate(GAMES["feasible"], SENDERS[sender], periods=300, seed=0)
    trace = result.trace(0)
    assert (trace["message"] <= trace["state"]).all()
    assert (result.policies <= np.arange(4)).all()
    assert (result.q.mask == ~LOWER_BOUNDS).all()


@pytest.mark.parametrize("sender", [ct.QLearner(exploration=ct.EpsilonGreedy(1)), ct.Exp3(gamma=1)])
def test_exploration_is_uniform_over_feasible_messages(sender):
    trace = ct.simulate(GAMES["feasible"], sender, periods=12_000, seed=0).trace(0, 0, 12_000)
    shares = np.histogram2d(trace["state"], trace["message"], 4)[0] / 3000
    assert shares == pytest.approx(LOWER_BOUNDS / np.arange(1, 5)[:, None], abs=0.05)


def test_python_players_see_signals_and_profiles():
    game = ct.MultiSenderGame(4, [0, 0], sender_signal=COARSE_SIGNAL, actions=4)
    sender, receiver = RothErev(3, 4, is_sender=True), RothErev(16, 4, is_sender=False)
    result = ct.simulate(game, sender, receiver, periods=100, seed=0)
    assert result.q.shape == (1, 2, 3, 4)
    assert result.actions.shape == (1, 4, 4)
    assert not np.array_equal(*result.q[0])
    listed = ct.simulate(game, [sender, sender], receiver, periods=100, seed=0)
    assert np.array_equal(listed.q, result.q)


def test_python_player_without_feasible_message_is_refused():
    player = RothErev(4, 4, is_sender=True)
    player.weights[0, 0] = 0
    with pytest.raises(InputError, match=r"row 0 .* feasible_messages\[0\]"):
        ct.simulate(GAMES["feasible"], player, periods=1)


def test_measures_of_one_sender_are_null_with_several():
    result = ct.simulate(TWO_SENDERS, ct.QLearner(), periods=100, **OPTIONS)
    undefined = result.runs.select(pl.col("^.*sender_payoff$"), "inflation")
    assert undefined.null_count().row(0) == (2,) * 6
    assert "undefined, since there are several senders" in repr(result)
    trace = result.trace(1)
    for name in ("sender_0_payoff", "sender_1_payoff", "receiver_payoff"):
        assert result.runs[f"average_{name}"][1] == pytest.approx(trace[name].mean())
        assert result.curve.filter(run=1)[name][1] == pytest.approx(trace[name][40:80].mean())
        assert result.runs[f"mean_{name}"][1] == result.snapshots.filter(run=1)[name].mean()
    assert result.curve["sender_payoff"].is_null().all()


def test_partition_shares_count_joint_partitions():
    options = {"periods": 200, "seed": 0, "snapshots": range(200), "partition_shares_from": 0}
    result = ct.simulate(TWO_SENDERS, ct.QLearner(alpha=0.5, init="zero"), **options)
    counts = result.snapshots["monotone_policy"].value_counts()
    assert len(counts) > 1
    assert sorted(counts.rows()) == sorted(
        result.partition_shares["monotone_policy", "periods"].rows()
    )


def test_convergence_tolerance_stops_run():
    options = {"convergence_tolerance": 0.05, "convergence_window": 2000, "periods": 10**6}
    runs = ct.simulate(GAMES["everything"], ct.Urn(), seed=0, **options).runs
    assert runs["converged"][0]
    assert runs["periods_played"][0] < 10**6


def test_shock_replaces_only_the_sender_of_another_class():
    before = ct.simulate(TWO_SENDERS, ct.QLearner(), periods=200, seed=0)
    after = before.resume(0, sender=[ct.QLearner(alpha=0.2), ct.Urn(init=3)])
    assert np.array_equal(after.q[0, 0], before.q[0, 0])
    assert (after.q[0, 1] == 3).all()


def test_restricted_table_survives_change_of_exploration():
    greedy = ct.simulate(GAMES["feasible"], ct.QLearner(), periods=200, seed=0)
    softmax = greedy.resume(0, sender=ct.QLearner(exploration=ct.Softmax()))
    assert (
        softmax.q.tolist()
        == greedy.q.tolist()
        == softmax.resume(0, sender=ct.QLearner()).q.tolist()
    )


def test_shock_can_add_signal_and_transition():
    game = ct.Game(4, 0.1, sender_signal=NOISY_IDENTITY, transition=DRIFT)
    resumed = ct.simulate(ct.Game(4), ct.QLearner(), periods=50, seed=0).resume(200, game=game)
    assert dump_result(resumed) == dump_result(ct.simulate(**vars(resumed.experiment)))
    trace = resumed.trace(0)
    assert (trace["sender_signal"] == trace["state"])[:50].all()
    assert trace["state"][50:].diff().abs().max() == 1


def test_saved_result_loads_and_resumes():
    # The fixture is `arguments` with periods=61, saved by version 0.3.0.
    arguments = GAMES["everything"], [ct.QLearner(), ct.Urn()]
    result = ct.load(Path(__file__).with_name("format-2-extended"))
    assert dump_result(result.resume(89)) == dump_result(
        ct.simulate(*arguments, periods=150, **OPTIONS)
    )


def test_basic_game_is_stored_without_extension_fields():
    assert to_json(ct.Game()).endswith(b'"loss_scale":1.0,"best_payoff":0.0}')


def test_stored_sweep_over_indexed_parameters_matches_simulate(tmp_path):
    grid = {"biases.1": [-0.1, 0.2], "sender.0.alpha": [0.1, 0.5]}
    options = {"runs": 2, "periods": 200, "seed": 1}
    sweep = study.sweep(TWO_SENDERS, [ct.QLearner(), ct.Urn()], grid=grid, out=tmp_path, **options)
    game = replace(TWO_SENDERS, biases=[0.2, 0.2])
    expected = ct.simulate(game, [ct.QLearner(0.5), ct.Urn()], **options).runs
    assert sweep.runs.filter(cell=3).select(expected.columns).equals(expected)
    assert study.load(tmp_path).grid == {"biases.1": [-0.1, 0.2], "alpha": [0.1, 0.5]}


def test_sweep_mixes_basic_and_extended_games(tmp_path):
    games = {"basic": ct.Game(4, 0.1), **GAMES}
    options = {"runs": 2, "periods": 100, "seed": 1}
    runs = study.sweep(ct.Game(), grid={"game": games}, out=tmp_path, **options).runs
    for name, game in games.items():
        expected = ct.simulate(game, ct.QLearner(), **options).runs
        assert runs.filter(game=name).select(expected.columns).equals(expected)
    assert runs.filter(game="basic")["sender_0_payoff"].is_null().all()
    rows = ct.with_benchmarks(study.load(tmp_path))
    assert rows["best_information"].is_not_null().to_list() == (rows["game"] == "basic").to_list()
    assert "feasible_messages" in rows.filter(game="feasible")["benchmark_note"][0]


def test_stored_sweep_gains_an_axis_of_transitions(tmp_path):
    options = {"periods": 100, "seed": 1, "out": tmp_path}
    study.sweep(ct.Game(4), grid={"bias": [0.1]}, **options)
    sweep = study.sweep(ct.Game(4), grid={"bias": [0.1], "transition": [None, DRIFT]}, **options)
    assert [cell.game for cell in sweep.experiments] == [ct.Game(4, 0.1), GAMES["transition"]]
    assert len(study.load(tmp_path).runs) == 2


def test_study_file_lists_senders(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(
        'sender = ["urn", { alpha = 0.3 }]\nperiods = 50\ngrid."biases.0" = [0, 0.1]\n'
        f"[game]\nstates = 4\nbiases = [0.2, -0.1]\ntransition = {DRIFT}\n"
    )
    arguments = files.read_study(path)
    assert arguments["game"] == replace(TWO_SENDERS, transition=DRIFT)
    assert arguments["sender"] == (ct.Urn(), ct.QLearner(0.3))
    assert study.sweep(**arguments).runs["biases.0"].to_list() == [0, 0.1]


def test_commands_simulate_and_resume(tmp_path):
    directory, runner = str(tmp_path / "result"), CliRunner()
    arguments = [
        "--states=4",
        "--biases=0.2,-0.1",
        "--runs=2",
        "--periods=50",
        "--seed=0",
        "--curve=25",
    ]
    settings = ['--set=sender=["q-learner", "urn"]', f"--set=transition={DRIFT}"]
    output = runner.invoke(
        simulate, [*arguments, *settings, "--save", directory], catch_exceptions=False
    )
    assert "sender_1_payoff" in output.stdout
    runner.invoke(resume, [directory, "--periods=50", "--save", directory], catch_exceptions=False)
    game, options = (
        replace(TWO_SENDERS, transition=DRIFT),
        {"runs": 2, "seed": 0, "payoff_window": 25},
    )
    expected = ct.simulate(game, [ct.QLearner(), ct.Urn()], periods=100, **options)
    assert dump_result(ct.load(directory)) == dump_result(expected)


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_plots_draw_each_sender():
    result = ct.simulate(TWO_SENDERS, ct.QLearner(init="random"), periods=100, **OPTIONS)
    ax = plot.policies(result, monotone=False, ax=plot.figure())
    assert [line.get_ydata().tolist() for line in ax.lines[:2]] == (
        result.policies.mean(0) + 1
    ).tolist()
    assert get_legend_labels(ax)[:2] == ["Sender 0", "Sender 1"]
    ax = plot.policies(result.runs[:1], ax=plot.figure())
    assert ax.lines[1].get_ydata().max() == result.runs["sender_1_pool_count"][0]
    mesh = plot.evolution(result, sender=1, monotone=False, ax=plot.figure()).collections[0]
    assert (mesh.get_array()[:, 1] - 1).tolist() == result.snapshots["policy"][1][4:].to_list()
    assert len(get_legend_labels(plot.learning_curve(result, ax=plot.figure()))) == 3
    assert get_legend_labels(plot.welfare(result, ax=plot.figure())) == [
        "Sender 0",
        "Sender 1",
        "Receiver",
    ]


def test_plots_draw_no_benchmark_of_a_simpler_game():
    sweep = study.sweep(
        GAMES["sender-signal"], grid={"bias": [0, 0.1]}, runs=2, periods=100, seed=0
    )
    assert get_legend_labels(plot.welfare(sweep, ax=plot.figure())) == [
        "Sender, learned",
        "Receiver, learned",
    ]
    ax = plot.policies(sweep, ax=plot.figure())
    assert ax.get_xlabel() == "Signal"
    assert len(ax.lines) == 2
    assert len(ax.lines[0].get_xdata()) == 3


FEATURES = {
    "senders": "several senders",
    "feasible": "feasible_messages",
    "sender-signal": "sender_signal",
    "receiver-signal": "receiver_signal",
    "transition": "transition",
}
SUPPORTING_NAMES = {
    "Experiment",
    "Phase",
    "Verdict",
    "check_equilibrium",
    "measure",
    "simulate",
    "with_benchmarks",
}


def list_calls_with_game():
    """Lists the public functions, and the classes that users construct, which take a game."""
    values = [getattr(ct, name) for name in ct.__all__ if name not in SUPPORTING_NAMES]
    calls = [value for value in values if inspect.isfunction(value) or value is ct.PlayData]
    return [
        call for call in (*calls, files.read_play) if "game" in inspect.signature(call).parameters
    ]


@pytest.mark.parametrize("name", FEATURES)
@pytest.mark.parametrize("call", list_calls_with_game(), ids=lambda call: call.__name__)
def test_other_functions_refuse_extended_game_by_name(call, name):
    with pytest.raises(
        InputError, match=f"it has {FEATURES[name]}, which {call.__name__} does not"
    ):
        call(game=GAMES[name])


@pytest.mark.parametrize("name", FEATURES)
def test_simulation_names_unsupported_feature(name):
    result = ct.simulate(GAMES[name], ct.QLearner(), periods=10)
    rows = ct.compare(result).filter(~pl.col("benchmark").str.starts_with("learned"))
    assert rows["receiver_payoff"].is_null().all()
    assert rows["note"].str.contains(FEATURES[name]).all()
    with pytest.raises(InputError, match=FEATURES[name]):
        ct.information_ratio(result)
    with pytest.raises(InputError, match=f"'expected', which does not support {FEATURES[name]}"):
        ct.simulate(GAMES[name], ct.QLearner(), periods=10, dynamics="expected")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"feasible_messages": [[1, 0]]}, "feasible_messages has 1 rows; expected 2"),
        ({"feasible_messages": [[1, 0], [1]]}, r"feasible_messages\[1\] has 1 entries; expected 2"),
        ({"feasible_messages": [[1, 0], [0, 0]]}, r"feasible_messages\[1\] has no true entry"),
        ({"feasible_messages": [[1, 0.5], [1, 1]]}, r"feasible_messages\[0\]\[1\] is 0.5"),
        ({"sender_signal": [[1], [1]]}, r"sender_signal\[0\] has 1 probabilities; expected 2"),
        ({"sender_signal": []}, "sender_signal has 0 rows"),
        ({"receiver_signal": [[1, 0], [0.5, 0.6]]}, r"receiver_signal\[1\] sums to 1.1"),
        ({"transition": [[1.5, -0.5], [0, 1]]}, r"transition\[0\]\[1\] is -0.5"),
        ({"transition": [[0, 1], [1, 0]], "prior": [0.2, 0.8]}, "prior is not a stationary"),
        ({"states": 3, "transition": [[1, 0, 0], [0.5, 0, 0.5], [0, 0, 1]]}, "several stationary"),
        ({"biases": []}, "biases has 0 entries"),
        ({"biases": [0, [0.1]]}, r"biases\[1\] has 1 entries; it needs 2"),
    ],
)
def test_invalid_extension_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        (ct.MultiSenderGame if "biases" in fields else ct.Game)(**{"states": 2} | fields)


def test_invalid_senders_policies_and_shocks_are_refused():
    with pytest.raises(InputError, match="sender has 3 agents; expected 2"):
        ct.simulate(TWO_SENDERS, [ct.QLearner()] * 3)
    with pytest.raises(InputError, match="sender is a list, and the game has one sender"):
        ct.simulate(ct.Game(), [ct.QLearner()] * 2)
    with pytest.raises(InputError, match="must keep the feasible_messages"):
        ct.simulate(ct.Game(4), ct.QLearner(), periods=1).resume(1, game=GAMES["feasible"])
    with pytest.raises(InputError, match=r"spillover is 0\.5; it must be 0 with feasible_messages"):
        ct.simulate(GAMES["feasible"], ct.Ewa(spillover=0.5))
    for call in (ct.measure, ct.check_equilibrium):
        with pytest.raises(InputError, match=r"policy\[0\] sends message 1, and feasible_messages"):
            call(GAMES["feasible"], [1, 1, 2, 3])
        with pytest.raises(InputError, match="policy has 4 entries; expected 2"):
            call(TWO_SENDERS, [0, 1, 2, 3])


def test_exponential_work_is_refused():
    with pytest.raises(LimitError, match="7 senders, 15 messages"):
        ct.MultiSenderGame(15, [0] * 7)
    with pytest.raises(LimitError, match="memory_limit"):
        ct.simulate(ct.MultiSenderGame(15, [0] * 6), ct.QLearner(), ct.QReceiver())
    with pytest.raises(LimitError, match="limit=10000000"):
        ct.check_equilibrium(ct.MultiSenderGame(15, [0] * 5), [range(15)] * 5)


def test_undecided_off_path_beliefs_are_refused():
    signal = [[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    game = ct.MultiSenderGame(4, [0.9, -0.9], sender_signal=signal, prior=[0, 0.5, 0, 0.5])
    with pytest.raises(InputError, match="use off_path='prior'"):
        ct.check_equilibrium(game, [[0, 1, 2, 3], [0, 1, 2, 3]])


@pytest.mark.parametrize("name", ["senders", "feasible", "everything"])
def test_compiled_q_learner_equals_built_in_learner(name):
    game = GAMES[name]
    table = draw_table(3, 3) if name == "everything" else draw_table(4, 4)
    built_in = ct.QLearner(0.1, ct.EpsilonGreedy(0.3, 0.002), table)
    compiled = create_q_learner(table, epsilon=0.3, epsilon_decay=0.002)
    expected = ct.simulate(game, built_in, periods=600, **OPTIONS)
    actual = ct.simulate(game, compiled, periods=250, **OPTIONS).resume(350)
    assert actual.runs.equals(expected.runs)
    assert actual.q.tolist() == expected.q.tolist()


def test_memory_lists_the_slots_of_each_sender():
    game = ct.MultiSenderGame(4, [0, 0.1], messages=5, feasible_messages=1 - np.eye(4, 5))
    result = ct.simulate(game, [create_recording_urn(), ct.Urn()], periods=200, seed=0)
    assert result.memory.shape == (1, 6, 4, 5)
    assert result.q.tolist() == result.memory[:, [0, 5]].tolist()
    # Slot 1 has the counterfactual payoffs of the last period in each state.
    state, message, payoff = result.trace(0)["state", "sender_0_message", "sender_0_payoff"].row(-1)
    assert result.memory[0, 1, state, message] == payoff


def keep_memory(memory, transition, parameters):
    pass


def play_memory(memory, probabilities, parameters):
    for context in range(memory.shape[1]):
        for choice in range(memory.shape[2]):
            probabilities[context, choice] = memory[0, context, choice]


def test_agent_of_all_contexts_must_choose_feasible_messages():
    agent = ct.CompiledAgent(keep_memory, play_memory, [np.eye(4)], epsilon=0.5, all_contexts=True)
    trace = ct.simulate(GAMES["feasible"], agent, periods=200, seed=0).trace(0)
    assert set(trace["state"] - trace["message"]) == {0, 1, 2, 3}
    with pytest.raises(
        InputError, match="message 1 in context 0, which feasible_messages excludes"
    ):
        ct.simulate(GAMES["feasible"], replace(agent, memory=[0.25]), periods=1)
