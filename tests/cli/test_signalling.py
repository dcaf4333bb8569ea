"""Commands and study files match the Python API for any game and any pair of players."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import InputError, files
from pyalgotalk import cheap_talk as ct

SIZE_OPTIONS = "--runs 3 --periods 2000 --seed 4"
SIZE_ARGUMENTS = {"runs": 3, "periods": 2000, "seed": 4}
FIRST_TIE_EXPLORATION = ct.EpsilonGreedy(ties="first")


@pytest.fixture
def export_frame(run_command):
    def run_line(line):
        status, _, err = run_command(f"{line} -o frame.parquet")
        assert status == 0, err
        return pl.read_parquet("frame.parquet")

    return run_line


@pytest.mark.parametrize(
    ("line", "text", "game", "sender", "receiver"),
    [
        (
            "--game lewis --states 3 --sender urn --receiver urn --set receiver.forgetting=0.1",
            'game = {kind = "lewis", states = 3}\nsender = "urn"\n'
            'receiver = {kind = "urn", forgetting = 0.1}',
            ct.games.lewis(3),
            ct.Urn(),
            ct.Urn(forgetting=0.1),
        ),
        (
            "--game beer-quiche --receiver urn",
            'game = "beer-quiche"\nreceiver = "urn"',
            ct.games.beer_quiche(),
            ct.QLearner(),
            ct.Urn(),
        ),
        (
            "--game spence --prior 1/4,3/4 --sender urn",
            'game = {kind = "spence", prior = ["1/4", "3/4"]}\nsender = "urn"',
            ct.games.spence(prior=[0.25, 0.75]),
            ct.Urn(),
            ct.BayesianReceiver(),
        ),
        (
            "--states 1,3,5,7,9 --actions 9 --bias 4 --loss 1.4 --loss-scale 10 --best-payoff 110",
            'game = {kind = "cai_wang", bias = 4}',
            ct.games.cai_wang(4),
            ct.QLearner(),
            ct.BayesianReceiver(),
        ),
        (
            "--states 3 --bias 0,0.1,0.3 --init zero --receiver q-receiver --ties first",
            'game = {states = 3, bias = [0, 0.1, 0.3]}\nreceiver.exploration.ties = "first"\n'
            'sender = {init = "zero", exploration.ties = "first"}',
            ct.Game(3, [0, 0.1, 0.3]),
            ct.QLearner(exploration=FIRST_TIE_EXPLORATION, init="zero"),
            ct.QReceiver(exploration=FIRST_TIE_EXPLORATION),
        ),
    ],
)
def test_game_and_player_options_match_python_api(export_frame, line, text, game, sender, receiver):
    expected = ct.simulate(game, sender, receiver, **SIZE_ARGUMENTS).runs
    assert_frame_equal(export_frame(f"simulate {line} {SIZE_OPTIONS}"), expected)
    Path("one.toml").write_text(f"runs = 3\nperiods = 2000\nseed = 4\n{text}")
    assert_frame_equal(export_frame("run one.toml").select(expected.columns), expected)


def test_grid_accepts_named_games(export_frame):
    Path("lewis.toml").write_text(
        'runs = 2\nperiods = 10\nsender = "urn"\n[grid.game]\nbreakfast = "beer-quiche"\n'
        'three = {kind = "lewis", states = 3}'
    )
    runs = export_frame("run lewis.toml")
    assert runs["game"].to_list() == ["breakfast"] * 2 + ["three"] * 2
    assert runs["policy"].list.len().to_list() == [2, 2, 3, 3]


def test_study_file_applies_shock_to_expected_dynamics(export_frame):
    Path("shock.toml").write_text(
        'runs = 2\nperiods = 300\nseed = 0\ndynamics = "expected"\nsender = "urn"\n'
        'game = "cai-wang"\n[grid.then]\nperiods = 200\nbias = 0'
    )
    first = ct.expected_dynamics(ct.games.cai_wang(), ct.Urn(), runs=2, periods=300, seed=0)
    expected = first.resume(200, game=ct.games.cai_wang(0)).runs
    assert_frame_equal(export_frame("run shock.toml").select(expected.columns), expected)


def test_game_file_selects_named_game():
    Path("game.json").write_text('{"kind": "CaiWang", "bias": 1.2, "lying_cost": 1}')
    assert files.read_game("game.json") == replace(ct.games.cai_wang(1.2), lying_cost=1)
    for text, cause in [
        ('kind = "lewsi"', "did you mean 'lewis'"),
        ("kind = [1]", "kind is .1.; use one of beer_quiche"),
        ('kind = "spence"\nstates = [1, 3]', "spence takes no 'states'"),
        ('kind = "lewis"\nstates = 1', "states is 1"),
    ]:
        Path("game.toml").write_text(text)
        with pytest.raises(InputError, match=cause):
            files.read_game("game.toml")


def test_curve_and_partition_shares_match_python_api(run_command, export_frame):
    line = f"simulate --states 5 --bias 0.15 {SIZE_OPTIONS}"
    records = {"payoff_window": 800, "partition_shares_from": 500}
    result = ct.simulate(ct.Game(5, 0.15), ct.QLearner(), **SIZE_ARGUMENTS, **records)
    assert_frame_equal(export_frame(f"{line} --curve 800"), result.curve)
    assert_frame_equal(export_frame(f"{line} --partition-shares 500"), result.partition_shares)
    _, curve, shares = run_command(f"{line} --curve 800 --partition-shares 500").out.split("\n\n")
    last = result.curve.filter(period=2000)["receiver_payoff"].mean()
    assert re.search(rf"2000 +3 .* {last:.5g}$", curve)
    assert sum(map(float, re.findall(r"0\.\d+", shares))) == pytest.approx(1, abs=1e-3)


def test_expected_option_runs_expected_dynamics(export_frame):
    line = (
        "simulate --game lewis --receiver q-receiver --expected --runs 2 --periods 5000 --seed 0 "
        "--set sender.exploration={kind='softmax',temperature=0.4} "
        "--set receiver.exploration={kind='softmax',temperature=0.4}"
    )
    runs = export_frame(line)
    assert runs["sender_payoff"].to_list() == pytest.approx([0.752342] * 2, abs=1e-6)
    assert runs["stable"].all()
    assert export_frame("simulate --states 2 --expected --runs 1")["periods_played"][0] <= 100_000


def test_resumed_result_equals_longer_run(run_command, export_frame):
    line = "simulate --game lewis --states 3 --sender urn --receiver urn --runs 3 --seed 4"
    first = export_frame(f"{line} --periods 2000 --save saved/first")
    assert_frame_equal(ct.load("saved/first").runs, first)
    assert_frame_equal(export_frame("resume saved/first --periods 0"), first)
    assert run_command("resume saved/first --periods 500 --save saved/first").status == 0
    assert_frame_equal(
        export_frame("resume saved/first --periods 500"), export_frame(f"{line} --periods 3000")
    )
    longer = export_frame(f"{line} --periods 3000 --curve 700")
    assert_frame_equal(export_frame("resume saved/first --periods 500 --curve 700"), longer)


@pytest.mark.parametrize(
    ("line", "shock"),
    [
        ("--bias 0", {"game": ct.Game(7, loss=1)}),
        ("--epsilon 0.5", {"sender": ct.QLearner(0.2, ct.EpsilonGreedy(0.5))}),
        ("--sender urn --receiver naive", {"sender": ct.Urn(), "receiver": ct.NaiveReceiver()}),
    ],
)
def test_resume_changes_only_given_parameters(run_command, export_frame, line, shock):
    run_command(f"simulate --states 7 --bias 0.2 --loss 1 --alpha 0.2 {SIZE_OPTIONS} --save biased")
    expected = ct.simulate(ct.Game(7, 0.2, loss=1), ct.QLearner(0.2), **SIZE_ARGUMENTS).resume(
        900, **shock
    )
    assert_frame_equal(export_frame(f"resume biased --periods 900 {line}"), expected.runs)


def test_memory_limit_option_is_applied(run_command):
    line = "simulate --states 300 --runs 2 --periods 10"
    assert "memory_limit" in run_command(f"{line} --memory-limit 1e5").err
    assert run_command(f"{line} --memory-limit 1e9 --save large").status == 0
    assert "memory_limit" in run_command("resume large --periods 1 --memory-limit 1e5").err


def test_equilibria_states_its_noise_and_takes_any_game(run_command):
    assert run_command("equilibria").out.startswith("Noise 0;")
    listed = run_command("equilibria --noise 0.15 --format csv")
    assert listed.err.startswith("Noise 0.15;")
    assert len(pl.read_csv(io.StringIO(listed.out))) == 92
    assert (
        "evenly mixing connected-pool equilibria has pools of 1 1 1 1 1 3 7"
        in run_command("equilibria --noise 0.15 --bias 0.1").out
    )
    own_units = run_command("equilibria --states 1,3,5,7,9 --actions 9 --bias 2 --loss 1.4")
    assert "pools of 1 4" in own_units.out
    assert "pools of 2 3" in run_command("equilibria --game cai-wang --bias 1.2").out
    Path("beer.toml").write_text(
        "states = 2\nprior = [0.1, 0.9]\nreceiver = [[1, 0], [0, 1]]\n"
        "sender = [[[1, 0], [3, 2]], [[0, 1], [2, 3]]]"
    )
    assert run_command("equilibria beer.toml") == run_command("equilibria --game beer-quiche")
    rows = json.loads(run_command("equilibria beer.toml --format json").out)
    assert sorted(row["policy"] for row in rows) == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulate --sender urm", "did you mean 'urn'"),
        ("simulate --sender urn --epsilon 0.1", "Urn() has no parameter 'exploration'"),
        ("simulate --sender urn --ties first", "neither player is one"),
        ("simulate --game lewis --bias 1", "lewis takes no 'bias'"),
        ("simulate --game lewis prosecutor.toml", "not both"),
        ("simulate --curve 0", "payoff_window is 0"),
        ("simulate --memory-limit 0", "memory_limit is 0"),
        ("simulate --curve 9 --partitions --format csv", "give --partitions or --curve"),
        ("simulate --save judges.csv", "is a file"),
        ("simulate --save judges.csv/inside", "judges.csv is not a writable directory"),
        ("simulate --save other", "not the index of a saved result"),
        ("simulate --save saved -o saved/result.json", "put --output elsewhere"),
        ("resume saved --periods 1 -o saved/result.json", "put --output elsewhere"),
        ("resume saved", "--periods"),
        ("resume nowhere --periods 1", "nowhere has no result.json"),
        ("resume saved --periods 1 --states 4", "states"),
        ("resume saved --periods 1 --set seed=1", "seed was saved as 0"),
    ],
)
def test_invalid_argument_prints_single_line_error(run_command, line, message):
    ct.simulate(ct.Game(3), ct.QLearner(), periods=5, seed=0).save("saved")
    Path("other").mkdir()
    Path("other/result.json").write_text("{}")
    status, out, err = run_command(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
