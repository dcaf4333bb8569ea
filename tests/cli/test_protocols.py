"""The protocols between cheap talk and commitment, from the command line and from game files."""

import json
from pathlib import Path

import pytest

from pyalgotalk import files
from pyalgotalk import persuasion as bp


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ("--protocol mediation", 106.771),
        ("--protocol delegation", 106),
        ("--protocol stochastic-delegation", 108.165),
    ],
)
def test_protocol_of_game_file(run_command, options, value):
    Path("game.toml").write_text('kind = "cai_wang"\nbias = 1.2')
    rows = json.loads(run_command(f"protocols game.toml {options} --format json").out)
    assert {round(row["value"], 3) for row in rows} == {value}
    assert sum(row["probability"] for row in rows) == pytest.approx(5)
    assert "for the receiver" in run_command(f"protocols game.toml {options}").out


def test_table_has_every_protocol_and_its_note(run_command):
    Path("game.toml").write_text(
        "states = 2\nsender = [[0, 0], [1, 1], [2, 2]]\nreceiver = [[2, 2], [3, 0], [0, 3]]"
    )
    text = run_command("protocols game.toml").out
    assert all(f"\n{name} " in text for name in ("babbling", "mediation", "delegation"))
    assert "best_for_sender: best of all equilibria" in text
    text = run_command("protocols game.toml --protocol transparent-motives").out
    assert "the sender expects 1," in text


@pytest.mark.parametrize(
    ("options", "table", "value"),
    [
        ("--credibility 0.5", "credibility = 0.5", 0),
        ("--credibility 0", "credibility = 0", 0),
        ("--menu", "menu = true", 0.6),
        ("--receiver-prior guilty=0.2,innocent=0.8", "receiver_prior = [0.2, 0.8]", 0.475),
    ],
)
def test_option_equals_key_of_game_file(run_command, options, table, value):
    Path("game.toml").write_text(f"{Path('prosecutor.toml').read_text()}\n[solve]\n{table}")
    text = run_command(f"solve prosecutor.toml {options} --format json").out
    assert {row["value"] for row in json.loads(text)} == {value}
    assert run_command("solve game.toml --format json").out == text
    assert run_command("solve game.toml").out.startswith("Value")


def test_posterior_mean_game_file(run_command):
    assert isinstance(files.read_game("grades.toml"), bp.PosteriorMeanGame)
    rows = json.loads(run_command("solve grades.toml --format json").out)
    assert (rows[-1]["kind"], rows[-1]["mean"]) == ("pooled", pytest.approx(0.75))
    assert rows[0]["value"] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("protocols --protocol delegation --by sender_payoff", "delegation takes no --by"),
        ("protocols --game spence --protocol mediation", "depends on the message"),
        ("protocols grades.toml", "holds a persuasion game"),
        ("solve grades.toml --menu", "posterior-mean game takes no --menu"),
        ("solve prosecutor.toml --robust --credibility 1", "--robust takes no --credibility"),
        ("learn grades.toml judges-log.csv", "a value of the posterior mean"),
    ],
)
def test_unsupported_option_is_named(run_command, line, message):
    outcome = run_command(line)
    assert outcome.status == 2
    assert message in outcome.err
