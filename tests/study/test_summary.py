"""Confidence intervals and exported tables."""

import polars as pl
import pytest
from scipy import stats

from pyalgotalk import InputError, study

FRAME = pl.DataFrame(
    {
        "group": ["b", "b", "b", "b", "a", "c", "c"],
        "run": [0, 1, 2, 3, 0, 0, 1],
        "x": [1.0, 2.0, 6.0, None, 5.0, None, None],
        "flag": [True, False, True, True, True, False, False],
    }
)


def test_intervals_match_scipy():
    row = study.summarise(FRAME, "group", level=0.9).row(0, named=True)
    assert (row["group"], row["runs"], row["x"], row["flag"]) == ("b", 4, 3, 0.75)
    student = stats.ttest_1samp([1, 2, 6], 0).confidence_interval(0.9)
    wilson = stats.binomtest(3, 4).proportion_ci(0.9, "wilson")
    assert (row["x_low"], row["x_high"]) == pytest.approx(tuple(student))
    assert (row["flag_low"], row["flag_high"]) == pytest.approx(tuple(wilson))


def test_undefined_statistics_are_null():
    table = study.summarise(FRAME, "group", "x")
    assert table.rows()[1:] == [("a", 1, 5.0, None, None), ("c", 2, None, None, None)]
    assert study.summarise(FRAME.clear(), (), ["x", "flag"]).row(0) == (0, *[None] * 6)


def test_wilson_interval_at_0_and_1_has_positive_width():
    table = study.summarise(FRAME, "group", "flag")
    assert table["flag_high"][1] == 1 > table["flag_low"][1]
    assert table["flag_low"][2] == 0 < table["flag_high"][2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "gruop"}, "did you mean 'group'"),
        ({"measures": "group"}, "has type String; expected numbers"),
        ({"level": 95}, "level is 95"),
    ],
)
def test_invalid_argument_is_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        study.summarise(FRAME, **arguments)


def test_interval_is_clipped_to_measure_bounds():
    skewed = [0.0, 0.0, 0.0, 0.5]
    frame = pl.DataFrame(
        {"top_share": skewed, "information": [1 - x for x in skewed], "gap": skewed}
    )
    row = study.summarise(frame.with_columns(sender_gain="gap")).row(0, named=True)
    assert (row["top_share_low"], row["information_high"], row["sender_gain_low"]) == (0, 1, 0)
    assert row["gap_low"] < 0 < row["gap_high"] == row["top_share_high"]


def test_only_signed_measures_have_negative_bounds(run_sweep):
    table = run_sweep({"bias": [0, 0.05, 0.1, 0.2]}, runs=2, periods=2000, snapshots=5).summary()
    negative = {low.name for low in table if low.name.endswith("_low") and (low < 0).any()}
    assert {name.split("_")[-2] for name in negative} <= {"payoff", "inflation"}
    assert table["partition_changes_low"].min() == 0


@pytest.mark.parametrize("name", ["^x$", "*", "^.*$", "0", "len"])
def test_column_name_is_not_read_as_pattern(name):
    for column_name in ("x", "group"):
        frame = FRAME.rename({column_name: name})
        by, measure = (name if column == column_name else column for column in ("group", "x"))
        assert (
            study.summarise(frame, by, measure).rows()
            == study.summarise(FRAME, "group", "x").rows()
        )


def test_exports_escape_text(tmp_path):
    labels = ["[1] 50% & $x_1$", "=1+1", "*\\input{a}\n\nε|"]
    table = pl.DataFrame({"a_b": labels, "bias": [0.1, 1e-5, 2], "x": [-1.2345, 12345.6, None]})
    table = table.with_columns(x_low=pl.col("x") - 1, x_high=pl.col("x") + 1)
    study.export(table, tmp_path / "table.tex")
    lines = [" ".join(line.split()) for line in (tmp_path / "table.tex").read_text().splitlines()]
    assert lines[0] == r"\begin{tabular}{lrr}"
    assert lines[2] == r"a\_b & bias & x \\"
    assert lines[4:7] == [
        r"{}[1] 50\% \& \$x\_1\$ & $0.1$ & $-1.23$ [$-2.23$, $-0.234$] \\",
        r"=1+1 & $1\times 10^{-5}$ & $12346$ [$12345$, $12347$] \\",
        r"{}*{\textbackslash}input\{a\} \ensuremath{\varepsilon}\textbar{} & $2$ & \\",
    ]
    study.export(table, tmp_path / "table.csv")
    parsed = pl.read_csv(tmp_path / "table.csv")
    assert parsed["a_b"].to_list() == [labels[0], "'=1+1", labels[2]]
    assert parsed.drop("a_b").equals(table.drop("a_b"))
