"""Each problem of information design, from the command line and from a game file."""

import io
import json
from fractions import Fraction
from pathlib import Path

import polars as pl
import pytest

from pyalgotalk import files
from pyalgotalk import persuasion as bp


def write_game_with_options(name, table):
    Path("game.toml").write_text(f"{Path(name).read_text()}\n[solve]\n{table}")


@pytest.mark.parametrize(
    ("name", "options", "table", "value"),
    [
        ("prosecutor", "--margin 0.2", "margin = 0.2", 0.5),
        ("prosecutor", "--margin 1/5 --robust", 'margin = "1/5"\nrobust = true', 0.5),
        ("prosecutor", "--precision 100", "precision = 100", 0.56791),
        ("prosecutor", "--receiver-floor 0.9", "receiver_floor = 0.9", 0.4),
        ("prosecutor", "--receiver-weight 2", "receiver_weight = 2", 2.3),
        (
            "prosecutor",
            "--sender-weight -1 --sender-floor 0.1",
            "sender_weight = -1\nsender_floor = 0.1",
            -0.1,
        ),
        ("prosecutor", "--max-signals 1", "max_signals = 1", 0),
        ("jury", "--private", "public = false", 0.75),
        ("jury", "--public", "public = true", 0.6),
    ],
)
def test_file_option_equals_command_line_option(run_command, name, options, table, value):
    write_game_with_options(f"{name}.toml", table)
    outcome = run_command(f"solve {name}.toml {options} --format json")
    assert outcome == run_command("solve game.toml --format json")
    assert json.loads(outcome.out)[0]["value"] == pytest.approx(value, abs=1e-6)


def test_command_line_overrides_file_option_and_its_alternative(run_command):
    write_game_with_options("prosecutor.toml", "margin = 0.2\nrobust = true")
    assert run_command("solve game.toml --margin 0.5").out.startswith("Worst-case value 2/5 ")
    assert run_command("solve game.toml --no-robust").out.startswith("Value 1/2 ")
    assert run_command("solve game.toml --precision 100 --weights 1").out.startswith(
        "Value 0.56791 "
    )
    write_game_with_options("jury.toml", "public = true")
    assert run_command("solve game.toml --private").out.startswith("Value 3/4 with private signals")


def test_game_file_defines_multiple_receivers(run_command):
    jury = files.read_game("jury.toml")
    tables = {name: getattr(jury, name) for name in ("prior", "sender", "receivers")}
    Path("game.json").write_text(json.dumps(tables | {"names": ["a", "b", "c"]}))
    row = json.loads(run_command("solve game.json --public --format json").out)[0]
    assert (row["exact_value"], row["exact_receiver_payoff_b"]) == ("3/5", "7/10")


def test_payoff_set_has_scheme_per_vertex(run_command):
    assert (
        "(0, 7/10), (3/5, 7/10), (3/10, 1)" in run_command("solve prosecutor.toml --payoff-set").out
    )
    rows = pl.read_csv(
        io.StringIO(run_command("solve prosecutor.toml --payoff-set --format csv").out)
    )
    convicted = pl.col("weight").filter(action_judge="convict").sum()
    payoffs = rows.group_by("vertex", maintain_order=True).agg(convicted)
    assert payoffs["weight"].to_list() == [0, 0.6, 0.3]


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_exported_scheme_keeps_value(run_command, suffix):
    game = bp.games.random(types=1, actions=5, states=5, seed=0)
    game.to_frame().write_csv("game.csv")
    assert run_command(f"solve game.csv -o scheme.{suffix}").status == 0
    rows = getattr(pl, f"read_{suffix}")(f"scheme.{suffix}")
    value = Fraction(rows["exact_value"][0])
    floats, exact = (
        bp.Scheme(game, rows.select(f"^{prefix}sent_.*$").transpose().rows()).evaluate()
        for prefix in ("", "exact_")
    )
    assert abs(floats - value) < 1e-9
    assert exact == value == bp.solve(game).exact_value


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve prosecutor.toml --margin 1 --precision 1", "--margin takes no --precision"),
        ("solve prosecutor.toml --margin 1 --max-signals 2", "--margin takes no --max-signals"),
        ("solve prosecutor.toml --robust --weights 1", "--robust takes no --weights"),
        ("solve prosecutor.toml --payoff-set --robust", "--payoff-set takes no --robust"),
        ("solve prosecutor.toml --public", "one receiver at a time takes no --public"),
        ("solve prosecutor.toml --margin 0", "margin is 0"),
        ("solve jury.toml --margin 1", "several receivers at once takes no --margin"),
        ("learn jury.toml judges-log.csv", "only `solve` takes such a game"),
    ],
)
def test_incompatible_options_are_rejected(run_command, line, message):
    outcome = run_command(line)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
