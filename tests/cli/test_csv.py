"""CSV tables as people and spreadsheets write them."""

import csv
import re
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyalgotalk import InputError, LimitError, files
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from tests.cli.samples import JUDGES, rewrite_file, write_file


def replace_header(text, row):
    return row + text[text.index("\n") :]


TABLE_VARIANTS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r") + "\x1a",
    "tabs": lambda text: text.replace(",", "\t"),
    "european": lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "titled": lambda text: "Cases, by judge\n,,\n\n" + text + ",\n\n",
    "padded": lambda text: text.replace(",", "\u00a0, "),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "extra column": lambda text: text.replace("\n", ",remark\n"),
    "capitals": lambda text: (
        text.replace("type", "Type") + text.splitlines()[0].replace("ty", "Ty")
    ),
}
PAYOFF_VARIANTS = {
    "long names": lambda text: replace_header(
        text, "Receiver type,Action,States,Prior,Sender_payoff,Receiver"
    ),
    "percent": lambda text: text.replace("0.3", "30 %").replace("0.5", "1/2"),
    "accounting": lambda text: text.replace("-0.25", "(0.25)"),
    "repeats omitted": lambda text: re.sub(r"(strict,\w+,\w+),[\d.]+,\d", r"\1,,", text),
}


@pytest.mark.parametrize("variant", [*TABLE_VARIANTS, *PAYOFF_VARIANTS])
def test_payoff_table_variant_gives_same_game(variant):
    assert (
        files.read_game(rewrite_file("judges.csv", (TABLE_VARIANTS | PAYOFF_VARIANTS)[variant]))
        == JUDGES
    )


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_type_log_variant_gives_same_types(variant):
    text = TABLE_VARIANTS[variant]("round,type\n2,strict\n1,lenient\n3,strict\n")
    assert files.read_log(write_file("log.csv", text), JUDGES).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    "text",
    [
        "lenient\nStrict\n\nstrict",
        "0\n1\n1.0\n",
        "type\n0\n1\n1",
        "x^ is also the signature of zlib,type\n,0\n,1,,\n,1, ",
        "lenient,\nstrict,\nstrict,",
        'note, type\n "a, b", "lenient"\n\n  "",  "strict"\n,strict',
        'note,type\n5" by 7,lenient\n"a"b,strict\n3",strict',
        "round,type\n1700000000002,1\n999999999,0\n1700000000001,1",
        'round,type\n"1,000",1\n999,0\n1.001E+03,1',
    ],
)
def test_type_log_accepts_lists_indices_and_rounds(text):
    assert files.read_log(write_file("log.txt", text), JUDGES).tolist() == [0, 1, 1]


@given(
    st.lists(st.tuples(st.text('a,"\r\n ', max_size=40), st.integers(0, 1)), min_size=1),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_ignored_column_does_not_affect_type_log(rows, quoting):
    with open("log.csv", "w", newline="") as file:
        csv.writer(file, quoting=quoting).writerows([("note", "type"), *rows])
    assert files.read_log("log.csv", JUDGES).tolist() == [row[1] for row in rows]


def test_numeric_type_names_are_not_indices():
    game = bp.Game(JUDGES.prior, JUDGES.sender, JUDGES.receivers, types=["1", "2"])
    assert files.read_log(write_file("log.txt", "2\n1"), game).tolist() == [1, 0]
    with pytest.raises(InputError, match="no type '0'"):
        files.read_log(write_file("log.txt", "0\n1"), game)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2\n", "in line 2, .* numbered from 0 to 1"),
        ("type\nlenient\nstrcit", "in line 3, .* did you mean 'strict'"),
        ("round,type\n1,strict\n2,\n", "in line 3, the type is missing"),
        ("round,type\n1,strict\n1,strict\n", "round 1 is given twice"),
        ("round,tpye\n1,strict", "did you mean 'type'"),
        ("0,1,1", "no column 'type'"),
        ("type\n", "no rounds"),
        ("", "the file is empty"),
        (" \n,,\n", "the file is empty"),
        ('type,note\nstrict,\n\nstrict,"late\nlenient,\n', "line 4 opens a quote"),
        ('type,note\nstrict,"two\nlines"\n  \nstirct,', "in line 5, "),
        ('type,"note\nstrict,\n', "line 1 opens a quote"),
        ('type,note\r\nstrict,"a\rb"\r\n\rstirct,', "in line 5, "),
        pytest.param('type,a\nstrict,"\n' + "strict,\n" * 20_000, "line 2 opens a", id="long"),
        ("round,type\n1,strict\nx,strict\n", "round in line 3 is 'x'"),
    ],
)
def test_invalid_type_log_error_names_cause(text, message):
    with pytest.raises(InputError, match=f"^log.csv: .*{message}"):
        files.read_log(write_file("log.csv", text), JUDGES)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda text: text.replace("1.5", '"1,500"'), "line 3 is '1,500'.* thousands or decimals"),
        (
            lambda text: TABLE_VARIANTS["european"](text).replace("1,5", "1.500"),
            "thousands or decimals",
        ),
        (lambda text: text.replace("1.5", "1,5"), "line 3 has 7 cells"),
        (lambda text: text.replace("1.5", "1\x1a5"), "receiver in line 3 .* not a number"),
        (lambda text: text.replace("1.5", "n/a"), "receiver for .* is missing in line 3"),
        (lambda text: text.replace("1.5", "high"), "receiver in line 3 is 'high'"),
        (lambda text: text.replace("1.5", ""), "receiver for .* is missing in line 3"),
        (lambda text: text.replace("type", "tpye"), "did you mean 'type'"),
        (lambda text: text.replace("prior", "chance"), "no column 'prior'"),
        (lambda text: text.rsplit("\n", 2)[0], "no row for type 'strict', action 'convict'"),
        (lambda text: text + "strict,convict,innocent,0.7,1,9", "is both"),
    ],
)
def test_invalid_payoff_table_error_names_cause(transform, message):
    with pytest.raises(InputError, match=f"^judges.csv: .*{message}"):
        files.read_game(rewrite_file("judges.csv", transform))


def write_accented_game(encoding, prefix=""):
    text = prefix + Path("judges.csv").read_text().replace("strict", "sévère")
    return write_file("game.txt", text, encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_other_encoding_is_rejected_unless_specified(encoding):
    with pytest.raises(InputError, match="not utf-8 text"):
        files.read_game(write_accented_game(encoding))
    assert files.read_game("game.txt", encoding=encoding).types == ("lenient", "sévère")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("requested", ["utf-8", "cp1252"])
def test_byte_order_mark_overrides_encoding(encoding, requested):
    game = files.read_game(write_accented_game(encoding, "\ufeff"), encoding=requested)
    assert game.types == ("lenient", "sévère")


@pytest.mark.parametrize("delimiter", ";,\t")
def test_ambiguous_separator_error_suggests_both_values(delimiter):
    def read_game(payoff, priors=("30%", "70%")):
        text = f"""action;state;prior;sender;receiver
        acquit;guilty;{priors[0]};0;0
        acquit;innocent;{priors[1]};0;{payoff}
        convict;guilty;;1;750
        convict;innocent;;1;0"""
        return files.read_game(write_file("game.csv", text.replace(";", delimiter)))

    with pytest.raises(InputError, match=r"line 3 is '1.500'.*; write 1500 or 1.5000$"):
        read_game("1.500")
    assert bp.solve(read_game("1500")).exact_value == Fraction(9, 20)
    assert read_game("1.5000").receivers == read_game("1.500", ("0.3", "0.7")).receivers
    assert read_game("1.5000").receivers[0][0][1] == 1.5


def test_decomposed_accents_are_normalized():
    path = rewrite_file("judges.csv", lambda text: text.replace("strict", "se\u0301ve\u0300re"))
    assert files.read_game(path).types == ("lenient", "sévère")


def test_error_is_truncated_for_wide_table():
    text = ",".join(f"answer to question {number}" for number in range(700))
    for read in (files.read_game, lambda path: files.read_log(path, JUDGES)):
        with pytest.raises(InputError, match="and 680 more") as raised:
            read(write_file("wide.csv", text))
        assert len(str(raised.value)) < 600


@pytest.mark.parametrize(
    ("name", "old", "end"),
    [
        ("judges.csv", "1.5", "not a number such as 2, 0.25 or 1/3"),
        ("prosecutor.toml", "prior", ""),
    ],
)
def test_error_is_truncated_for_long_value(name, old, end):
    with pytest.raises(InputError, match=f"^{name}: .*xxx.*{end}$") as raised:
        files.read_game(rewrite_file(name, lambda text: text.replace(old, "x" * 20_000)))
    assert len(str(raised.value)) <= 800


def test_decimal_is_not_merged_with_its_binary_fraction():
    def transform(text):
        return text.replace("1.5", "0.1").replace("-0.25", str(Fraction(0.1)))

    tables = files.read_game(rewrite_file("judges.csv", transform)).receivers
    assert (type(tables[0][0][1]), type(tables[1][0][0])) == (float, Fraction)


def test_file_over_size_limit_is_rejected(monkeypatch):
    monkeypatch.setattr("pyalgotalk.files.input_files.MAX_CHARACTERS", 100)
    with pytest.raises(LimitError, match="over 100 characters"):
        files.read_game("judges.csv")


@pytest.mark.parametrize(
    ("name", "read", "expected_type"),
    [
        ("judges.csv", files.read_game, bp.Game),
        ("prosecutor.toml", files.read_game, bp.Game | ct.Game),
        ("judges-log.csv", lambda path: files.read_log(path, JUDGES).tolist(), list),
        ("study.toml", files.read_study, dict),
    ],
)
@given(st.integers(0, 300), st.integers(0, 9), st.text('",;=[]{}\n\r.-0e%é ', max_size=3))
def test_mutated_file_returns_result_or_input_error(
    name, read, expected_type, start, length, inserted
):
    text = Path(name).read_text()
    try:
        result = read(
            write_file(f"mutated-{name}", text[:start] + inserted + text[start + length :])
        )
    except InputError as error:
        result = str(error)
    assert isinstance(result, expected_type) or result.startswith(f"mutated-{name}: ")
