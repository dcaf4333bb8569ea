"""Every source of a table gives the same result: CSV, Excel, Parquet, Stata and data frames."""

import datetime
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from pyalgotalk import InputError, files
from pyalgotalk import persuasion as bp
from pyalgotalk._core import to_fraction
from tests.cli.samples import JUDGES, write_file

WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "xlsx": pl.DataFrame.write_excel,
    "parquet": pl.DataFrame.write_parquet,
    "dta": lambda frame, name: frame.to_pandas().to_stata(name, write_index=False, version=118),
}
BELIEF_HEADER = "action,belief_guilty,belief_innocent,count\n"
ACTIONS = pl.DataFrame(
    {
        "Action": ["convict", "acquit", None, "NA"],
        "belief_guilty": [0.5, 0.125, None, 0.5],
        "belief_innocent": [0.5, 0.875, None, 0.5],
        "count": [6.0, 1500.0, None, 2.0],
        "country": ["a", "b", "c", "d"],
    }
)
ACTION_COUNTS = (((1, 1), (0, 6)), ((1, 7), (1500, 0)))


def write_table(frame, suffix):
    WRITERS[suffix](frame, f"table.{suffix}")
    return f"table.{suffix}"


def write_workbook(rows_by_sheet, hidden=()):
    with xlsxwriter.Workbook("book.xlsx", {"default_date_format": "d-mmm"}) as workbook:
        for name, rows in rows_by_sheet.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
            if name in hidden:
                sheet.hide()
    return "book.xlsx"


def build_payoff_rows(*receiver_payoffs):
    header = ["action", "state", "prior", "sender", "receiver"]
    return [header, *([f"a{i}", "s", 1, 0, payoff] for i, payoff in enumerate(receiver_payoffs))]


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_reader_accepts_every_file_format(suffix, run_command):
    assert files.read_game(write_table(JUDGES.to_frame(), suffix)) == JUDGES
    types = pl.DataFrame({"round": [2, 1, 3], "type": ["strict", "lenient", "strict"]})
    assert files.read_log(write_table(types, suffix), JUDGES).tolist() == [0, 1, 1]
    assert files.read_actions(write_table(ACTIONS, suffix), JUDGES).counts == ACTION_COUNTS
    assert "1,506 answers" in run_command(f"learn judges.csv table.{suffix}").out


@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.to_pandas])
def test_frames_are_read_like_files(convert):
    assert bp.Game.from_frame(convert(JUDGES.to_frame().rename(str.title))) == JUDGES
    assert bp.ActionLog(JUDGES, convert(ACTIONS)).counts == ACTION_COUNTS


@pytest.mark.parametrize("create_frame", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("scheme", [[[1, 0], [0, 1]], bp.Scheme(JUDGES, [[1, 0], [0, 1]])])
def test_count_column_weights_frame_of_schemes(create_frame, scheme):
    schemes = np.empty(3, object)
    schemes.fill(scheme)
    columns = {"scheme": schemes, "signal": [0, 1, 1], "action": [1, 0, None]}
    log = bp.ActionLog(JUDGES, create_frame(columns | {"count": [90, 10, 5]}))
    rows = [(scheme, 0, 1)] * 90 + [(scheme, 1, 0)] * 10 + [(scheme, 1, None)] * 5
    assert log == bp.ActionLog(JUDGES, rows)
    assert log.unanswered == (((0, 1), 5),)


def test_pandas_index_categories_and_objects_are_read():
    frame = JUDGES.to_frame().to_pandas()[::-1].astype({"receiver": object, "prior": "float32"})
    frame.loc[1, "receiver"] = Fraction(3, 2)
    for column, order in zip(
        ("type", "action", "state"), ("types", "actions", "states"), strict=True
    ):
        frame[column] = pd.Categorical(frame[column], getattr(JUDGES, order), ordered=True)
    assert bp.Game.from_frame(frame.set_index(["type", "action"])) == JUDGES
    with pytest.raises(InputError, match="the column 'sender' twice"):
        bp.Game.from_frame(frame.rename(columns={"receiver": "sender"}))


@pytest.mark.parametrize(
    ("rows", "expected_count"),
    [
        ("1,0.500,0.500,6.000", 6),
        ('1,"0,500","0,500","6,000"', 6),
        ('1,0.5,0.5,"6,000"', 6000),
        ('1,"0,5","0,5",6.000', 6000),
        ('1,1/2,1/2,"1,234,567"', 1_234_567),
        ('1,1/2,1/2,"6,000"\n0,1,0,5', 6005),
        ("1,1/2,1/2,6 000\n0,1,0,1e3", 7000),
    ],
)
def test_count_uses_decimal_separator_of_table(rows, expected_count):
    path = write_file("log.csv", BELIEF_HEADER + rows)
    assert len(files.read_actions(path, JUDGES)) == expected_count
    assert len(bp.ActionLog(JUDGES, pl.read_csv(path, infer_schema=False))) == expected_count


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,1/2,1/2,6.000", "may mark thousands or decimals; write 6000 or 6.0000"),
        ("1,0.5,0.5,1.500", "not an integer"),
        ("1,0.5,0.5,", "is empty"),
        ("1,0.5,0.5,1e13", "expected an integer from 0 to 1,000,000,000,000"),
    ],
)
def test_ambiguous_or_invalid_count_is_rejected(row, message):
    with pytest.raises(InputError, match=f"count in line 2 .*{message}"):
        files.read_actions(write_file("log.csv", BELIEF_HEADER + row), JUDGES)


def test_thousands_separator_is_not_evidence_of_decimal_separator():
    rows = build_payoff_rows("1,234,567", "1,234.5", "1,500")
    assert files.read_game(write_workbook({"a": rows[:3]})).receivers == (((1234567,), (1234.5,)),)
    with pytest.raises(InputError, match="receiver in row 4 is '1,500', where"):
        files.read_game(write_workbook({"a": rows}))


@pytest.mark.parametrize("missing", ["NA", "n/a", "#N/A", ".", "", None, np.nan])
def test_row_with_missing_action_is_not_an_answer(missing):
    assert len(bp.ActionLog(JUDGES, [([[1], [1]], 0, action) for action in (missing, 0)])) == 1
    text = f"{BELIEF_HEADER}{'' if missing is None else missing},NA,NA,NA\n0,1,0,1"
    assert len(files.read_actions(write_file("log.csv", text), JUDGES)) == 1


def test_action_named_like_missing_marker_is_counted():
    game = bp.Game(JUDGES.prior, JUDGES.sender, JUDGES.receivers, JUDGES.states, ["EU", "NA"])
    path = write_file("log.csv", f"{BELIEF_HEADER}NA,1,0,3\n,1,0,1")
    assert files.read_actions(path, game).counts == (((1, 0), (0, 3)),)
    assert len(bp.ActionLog(game, [([[1], [1]], 0, "NA")])) == 1


def test_excel_numbers_keep_full_precision():
    path = write_workbook({"a": build_payoff_rows(1 / 3, 1e-12, 1.125, "2/7")})
    payoffs = [to_fraction(row[0]) for row in files.read_game(path).receivers[0]]
    assert payoffs == [Fraction(1, 3), Fraction("1e-12"), Fraction(9, 8), Fraction(2, 7)]


def test_excel_text_is_not_parsed_by_the_library():
    with pytest.raises(InputError, match=r"receiver in row 2 is '1\.125', where"):
        files.read_game(write_workbook({"a": build_payoff_rows("1.125")}))


def test_excel_date_is_not_read_as_serial_number():
    rows = [[], ["Payoffs"], *build_payoff_rows(0, datetime.date(2026, 1, 3))]
    with pytest.raises(InputError, match="receiver in row 5 is '2026-01-03"):
        files.read_game(write_workbook({"a": rows}))


def test_excel_sheet_is_selected_by_its_columns():
    sheets = {"notes": [["a", "b"]], "old": build_payoff_rows(1), "new": build_payoff_rows(2)}
    assert files.read_game(write_workbook(sheets, hidden=["old"])).receivers == (((2,),),)
    with pytest.raises(InputError, match="the sheets 'old', 'new' all have"):
        files.read_game(write_workbook(sheets))


@pytest.mark.parametrize(
    ("suffix", "format_name"), [("xlsx", "workbook"), ("parquet", "Parquet"), ("dta", "Stata")]
)
def test_damaged_file_error_names_its_format(suffix, format_name):
    path = Path(write_table(JUDGES.to_frame(), suffix))
    for data in (b"", Path("judges.csv").read_bytes(), path.read_bytes()[:300]):
        path.write_bytes(data)
        with pytest.raises(InputError, match=f"^{path}: the file is not .*valid {format_name}"):
            files.read_game(path)


def test_stata_file_without_pandas_names_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match="pip install pandas"):
        files.read_game("game.dta")


def test_live_sender_log_is_read_with_cp1252_game(run_command):
    write_file("game.csv", Path("judges.csv").read_text().replace("guilty", "gêné"), "cp1252")
    game = files.read_game("game.csv", encoding="cp1252")
    for seed in range(2):
        sender = bp.LiveSender(game, seed=seed, log="log.csv")
        sender.observe(sender.send(0).id, "convict")
    line = "learn game.csv log.csv --encoding cp1252"
    expected = run_command(line)
    assert (expected.status, "2 answers" in expected.out) == (0, True)

    # Version 0.2.0 wrote no byte-order mark.
    write_file("log.csv", Path("log.csv").read_text("utf-8-sig"))
    assert run_command(f"{line} --log-encoding utf-8") == expected
    sender = bp.LiveSender(game, seed=0, log="log.csv")
    sender.observe(sender.send(0).id, "convict")
    assert len(files.read_actions("log.csv", game)) == 3
