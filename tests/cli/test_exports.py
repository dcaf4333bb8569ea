"""CSV and LaTeX exports."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyalgotalk import InputError, files, study
from pyalgotalk import persuasion as bp
from pyalgotalk._io.formula_guard import escape_formula, unescape_formula
from tests.cli.samples import JUDGES, write_file


def export_latex(columns, **options):
    study.export(pl.DataFrame(columns), "table.tex", **options)
    return [" ".join(line.split()) for line in Path("table.tex").read_text("utf-8").splitlines()]


def export_latex_cells(columns, **options):
    return [re.sub(r"\$| \\\\$", "", line) for line in export_latex(columns, **options)[4:-2]]


@given(st.text("'=+-@ \t1/.e", max_size=6))
def test_formula_guard_is_reversible(text):
    assert unescape_formula(escape_formula(text)) == text


def test_csv_escapes_text_and_not_numbers():
    columns = {
        "=name": ["-2/5", "-1e-3", "-1 star", "-2+3", "-1 -2", None],
        "^list$": [[-0.5, 1.0]] * 6,
    }
    study.export(pl.DataFrame(columns), "table.csv")
    names, lists = zip(*csv.reader(Path("table.csv").read_text().splitlines()), strict=True)
    assert names == ("'=name", "-2/5", "-1e-3", "'-1 star", "'-2+3", "'-1 -2", "")
    assert lists == ("^list$", *["-0.5 1.0"] * 6)


def test_solve_exports_negative_fraction_unescaped(run_command):
    output = run_command("solve prosecutor.toml --sender-weight -1 --sender-floor 2/5 --format csv")
    assert next(csv.DictReader(io.StringIO(output.out)))["exact_value"] == "-2/5"


def test_labels_and_fractions_survive_csv_round_trip():
    game = bp.Game(
        JUDGES.prior,
        [["-1234567890.1234", "-2/5"], [1, 1]],
        JUDGES.receivers,
        states=["-1 star", "'-1 star"],
        actions=["=a,  b", "NA"],
        types=["@x", "-1"],
    )
    study.export(game.to_frame(), "game.csv")
    assert files.read_game("game.csv") == game


def test_latex_distinguishes_close_values():
    expected = ["0.1000", "0.1003", "0.1007", "0.1010", "0.1013", "0.1017", "0.1020"]
    assert export_latex_cells({"alpha": np.linspace(0.1, 0.102, 7)}) == expected
    assert export_latex_cells({"x": [0.3, 0.1 + 0.2, 1 / 3]}) == ["0.300", "0.300", "0.333"]
    interval = {"x": [0.99914], "x_low": [0.99903], "x_high": [0.99925001]}
    assert export_latex_cells(interval) == ["0.9991 [0.9990, 0.9993]"]
    errors = {"x": [0.99914, 0.714], "x_se": [1.04e-4, 7.9e-17]}
    assert export_latex_cells(errors) == ["0.99914 (0.00010)", "0.714 (0)"]


@pytest.mark.parametrize(
    ("text", "expected_comments"),
    [
        ("é ß ε ≤ ½ € <a> 50%", []),
        ("Dąbrowski", [r"% Requires \usepackage[T1]{fontenc}"]),
        ("ℝ", [r"% Requires \usepackage{amssymb}"]),
        ("да", ["% Requires LuaLaTeX or XeLaTeX, with a font that has ад"]),
    ],
)
def test_latex_lists_required_packages(text, expected_comments):
    for columns in ({"name": [text]}, {text: [1]}):
        assert [line for line in export_latex(columns) if line[0] == "%"] == expected_comments


def test_latex_has_labels_booktabs_and_standard_errors():
    runs = pl.DataFrame({"rule": ["a"] * 3, "payoff": [100.0, 100.1, 100.5]})
    summary = study.summarise(runs, "rule", standard_errors=True).drop("runs")
    assert summary["payoff_se"][0] == pytest.approx(
        np.std(runs["payoff"].to_numpy(), ddof=1) / 3**0.5
    )
    assert export_latex(summary, labels={"payoff": "Payoff in $"}, booktabs=True) == [
        r"% Requires \usepackage{booktabs}",
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"rule & Payoff in \$ \\",
        r"\midrule",
        r"a & $100.20$ ($0.15$) \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    with pytest.raises(InputError, match="unknown column 'payof'; did you mean 'payoff'"):
        export_latex(summary, labels={"payof": "Payoff"})


def test_run_command_accepts_latex_options(run_command):
    write_file("tiny.toml", "runs = 3\nperiods = 100\nseed = 0\ngrid.bias = [0, 0.1]")
    line = "run tiny.toml --format latex --booktabs --standard-errors --digits 4"
    output = run_command(f"{line} --label bias=Skew").out
    assert re.search(r"\\toprule\n +Skew &", output)
    assert re.search(r"\$0\$ & +\$0\.0*[1-9]\d{3}\$ \(\$0\.\d+\$\)", output)
    status, unlabelled_output, error = run_command(f"{line} --label bais=Skew")
    assert (status, unlabelled_output) == (2, output.replace("Skew", "bias"))
    assert "did you mean 'bias'" in error
    assert "need --format latex" in run_command("run tiny.toml --booktabs").err
    assert "needs --summary" in run_command("run tiny.toml --standard-errors -o runs.csv").err
