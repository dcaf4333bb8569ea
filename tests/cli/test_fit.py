"""The command `fit`."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import cheap_talk as ct
from pyalgotalk import files
from pyalgotalk.cheap_talk.laboratory.model_table import MODEL_NAMES
from pyalgotalk.cli.laboratory import MODELS

COMMAND = "fit --game cai-wang simulated-play.csv"


def test_options_list_every_model():
    assert tuple(name.replace("-", "_") for name in MODELS) == MODEL_NAMES


def test_text_has_description_and_models(run_command):
    status, out, _ = run_command(f"{COMMAND} --model uniform")
    assert status == 0
    assert out.startswith("PlayData (simulated): 180 plays, 12 senders")
    for text in ("state_action_correlation", "best_equilibrium", "-289.7"):  # 180 × ln(1/5)
        assert text in out


def test_csv_equals_python_table(run_command):
    Path("game.toml").write_text('kind = "cai-wang"')
    line = "fit game.toml simulated-play.csv --model uniform --model attractions -o models.csv"
    assert run_command(line).status == 0
    data = files.read_play("simulated-play.csv", ct.games.cai_wang())
    expected = ct.compare_fits(ct.fit_models(data, models=["uniform", "attractions"]))
    assert_frame_equal(pl.read_csv("models.csv").drop("note"), expected)
    assert expected["model"].to_list() == ["attractions", "uniform"]


def test_treatments_are_separate_and_stay_text(run_command):
    plays = pl.read_csv("simulated-play.csv").rename({"action": "guess"})
    labels = pl.when(pl.col("subject") < 6).then(pl.lit("=A1")).otherwise(pl.lit("50% & up"))
    plays.with_columns(arm=labels).write_csv("lab.csv")
    line = "fit --game cai-wang lab.csv --column action=guess --column treatment=arm --missing 9"
    csv_text = run_command(f"{line} --table measures --format csv").out
    assert "\n'=A1,information," in csv_text
    latex = run_command(f"{line} --table estimates --model attractions --format latex")
    assert r"50\% \& up" in latex.out
    assert "$ [$" in latex.out
    assert "Rows left out" in latex.err
    assert "treatment" not in run_command(f"{line} --table measures --pool --format csv").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit simulated-play.csv", "fit needs a game"),
        ("fit --states 1,2,3 simulated-play.csv", "the game has no state"),
        (f"{COMMAND} --column receiver= --side receiver", "do not identify the receivers"),
        (f"{COMMAND} --recode mesage:1=3", "recode"),
        (f"{COMMAND} -o simulated-play.csv", "the output would replace it"),
    ],
)
def test_invalid_input_prints_cause(run_command, line, message):
    status, _, err = run_command(line)
    assert (status, message in err) == (2, True), err
