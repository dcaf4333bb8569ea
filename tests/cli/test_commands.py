import io
import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import cheap_talk as ct
from pyalgotalk import cli, files, study
from pyalgotalk import persuasion as bp

SMALL_SIMULATION = "simulate --states 5 --bias 1/10 --runs 3 --periods 2e3 --seed 4"


@pytest.mark.parametrize("name", ["", *cli.commands.commands])
def test_help_does_not_import_large_libraries(name):
    line = [sys.executable, "-X", "importtime", "-m", "pyalgotalk", *name.split(), "--help"]
    process = subprocess.run(line, capture_output=True, text=True, check=True)
    assert process.stdout.startswith("Usage: pyalgotalk")
    assert not re.search(r"\b(polars|matplotlib|scipy|numpy|pydantic)\b", process.stderr)


def test_simulate_matches_python_api(run_command):
    line = f"{SMALL_SIMULATION} --epsilon 0.3 --init random --set decay=1e-3 --set receiver.every=5"
    assert run_command(f"{line} -o runs.parquet") == (0, "", "seed 4\n")
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.3, decay=1e-3), init="random")
    size = {"runs": 3, "periods": 2000, "seed": 4}
    receiver = ct.BayesianReceiver(every=5)
    expected = ct.simulate(ct.Game(states=5, bias=0.1), sender, receiver=receiver, **size).runs
    assert_frame_equal(pl.read_parquet("runs.parquet"), expected)
    information = expected["information"].to_list()
    as_json = json.loads(run_command(f"{line} --format json").out)
    as_csv = pl.read_csv(io.StringIO(run_command(f"{line} --format csv").out))
    assert [row["information"] for row in as_json] == as_csv["information"].to_list() == information
    assert re.search(rf" information +{expected['information'].mean():.4g} ", run_command(line).out)


def test_simulate_counts_partitions(run_command):
    partition_counts = json.loads(run_command(f"{SMALL_SIMULATION} --partitions --format json").out)
    assert sum(row["runs"] for row in partition_counts) == 3
    assert (
        " ".join(map(str, partition_counts[0]["pools"]))
        in run_command(f"{SMALL_SIMULATION} --partitions").out
    )


def test_equilibria_counts_and_lists(run_command):
    Path("talk.toml").write_text("states = 9\nbias = 0.3")
    game = ct.Game(states=9, bias=0.02)
    line = "equilibria talk.toml --bias 0.02 --noise 0.1"
    assert f"equilibria: {ct.count_equilibria(game, noise=0.1)}\n" in run_command(line).out
    assert (
        json.loads(run_command(f"{line} --format json").out) == ct.equilibria(game, 0.1).to_dicts()
    )


@pytest.mark.parametrize(
    ("arguments", "expected_prefix"),
    [
        ("prosecutor.toml", "Value 3/5 "),
        ("judges.csv --weights 1,0", "Value 2/5 "),
        ("judges.csv --weights strict=1", "Value 27/40 "),
        ("judges.csv --robust", "Worst-case value 2/5 "),
    ],
)
def test_solve_prints_exact_value(run_command, arguments, expected_prefix):
    assert run_command(f"solve {arguments}").out.startswith(expected_prefix)


def test_learn_matches_python_api(run_command):
    line = "learn judges.csv judges-log.csv --learner hedge --runs 2 --seed 1"
    types = pl.read_csv("judges-log.csv")["type"]
    expected = bp.simulate(files.read_game("judges.csv"), bp.Hedge(), types, runs=2, seed=1)
    assert json.loads(run_command(f"{line} --format json").out) == expected.runs.to_dicts()
    assert json.loads(run_command(f"{line} --format json --curve").out) == expected.curve.to_dicts()
    assert "2 × 200 rounds, seed 1" in run_command(line).out


def test_run_resumes_study_without_seed(run_command):
    Path("tiny.toml").write_text("runs = 2\nperiods = 100\n[grid]\nbias = [0, 0.1]")
    assert "4 runs computed" in run_command("run tiny.toml --out results").out
    assert (
        "0 runs computed" in run_command("run tiny.toml --out results --summary -o means.csv").err
    )
    expected = study.load("results").summary()["information"]
    assert pl.read_csv("means.csv")["information"].equals(expected)


def test_csv_output_escapes_formulas_in_names(run_command):
    text = Path("prosecutor.toml").read_text()
    Path("game.toml").write_text(text.replace('"acquit"', '"=1+1"').replace('"convict"', '"@x"'))
    table = pl.read_csv(io.StringIO(run_command("solve game.toml --format csv").out))
    assert table["action_judge"].to_list() == ["'=1+1", "'@x"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulat", "'simulate'"),
        ("simulate --bais 1", "--bias"),
        ("simulate --bias nan", "--bias"),
        ("simulate --epsilon 2", "epsilon is 2"),
        ("simulate --runs 0", "runs is 0"),
        ("simulate --runs 1.5", "not an integer"),
        ("simulate --runs 1e15", "runs"),
        ("simulate --periods 1e999", "periods"),
        ("simulate --threads 0", "threads is 0"),
        ("simulate --seed -1", "seed is -1"),
        ("simulate --init diagnal", "diagonal"),
        ("simulate --set alhpa=1", "did you mean 'alpha'"),
        ("simulate --set alpha", "NAME=VALUE"),
        ("simulate --set exploration=softmux", "did you mean 'softmax'"),
        ("simulate -o nowhere/runs.csv", "no directory nowhere"),
        ("simulate -o runs.xlsx", "give --format"),
        ("simulate prosecutor.toml", "holds a persuasion game"),
        ("equilibria --noise 2", "noise is 2"),
        ("solve missing.toml", "missing.toml: the file cannot be read"),
        ("solve .", "directory"),
        ("solve judges.csv --encoding klingon", "klingon"),
        ("solve judges.csv --weights strcit=1", "did you mean 'strict'"),
        ("solve judges.csv --weights 1,1", "sums to 2"),
        ("solve judges.csv --robust --weights 1,0", "takes no --weights"),
        ("learn prosecutor.toml judges-log.csv", "in line 2, the game has no type"),
        ("run prosecutor.toml", "did you mean 'game.states'"),
        ("run study.toml --out judges.csv", "is a file"),
        ("run study.toml --out . -o means.parquet", "put --output elsewhere"),
        ("reproduce", "--out"),
        ("reproduce --out judges.csv/inside", "judges.csv"),
    ],
)
def test_invalid_argument_prints_single_line_error(run_command, line, message):
    status, out, err = run_command(line)
    assert (status != 0, out, err.count("\n")) == (True, "", 1)
    assert message in err


@pytest.mark.parametrize(
    "line",
    [
        "solve judges.csv -o ./judges.csv",
        "learn judges.csv judges-log.csv -o judges-log.csv",
        "run replay.toml -o judges-log.csv",
        "run replay.toml --format json -o replay.toml",
    ],
)
def test_output_cannot_overwrite_input(run_command, line):
    Path("replay.toml").write_text('game = "judges.csv"\ntypes = "judges-log.csv"')
    original_contents = {path: path.read_bytes() for path in Path().glob("*.*")}
    status, _, err = run_command(line)
    assert (status, "the output would replace it" in err) == (2, True)
    assert {path: path.read_bytes() for path in original_contents} == original_contents


def test_documented_commands_succeed(run_command):
    page = Path(__file__).parents[2] / "docs/command-line.md"
    lines = re.findall(r"^pyalgotalk (.*)", page.read_text("utf-8"), re.M)
    assert {run_command(line.replace("examples/", "")).status for line in lines} == {0}
