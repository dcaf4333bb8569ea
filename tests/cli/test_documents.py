"""Game and study files in TOML and JSON."""

import json
import tomllib
from fractions import Fraction
from pathlib import Path

import pytest

from pyalgotalk import InputError, files
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from pyalgotalk._core import to_fraction
from tests.cli.samples import JUDGES, rewrite_file, write_file


def test_toml_and_json_define_either_model():
    table = tomllib.loads(Path("prosecutor.toml").read_text())
    assert files.read_game("prosecutor.toml") == bp.games.prosecutor()
    assert files.read_game(write_file("game.json", json.dumps(table))) == bp.games.prosecutor()
    path = write_file("talk.toml", '\ufeffstates = 3\r\nbias = "1/3"')
    assert files.read_game(path) == ct.Game(states=3, bias=Fraction(1, 3))
    with pytest.raises(InputError, match="did you mean 'receivers'"):
        files.read_game(
            rewrite_file("prosecutor.toml", lambda text: text.replace("receivers", "receiver"))
        )
    with pytest.raises(InputError, match="'bias' is given twice"):
        files.read_game(write_file("game.json", '{"bias": 1, "bias": 2}'))


def test_study_file_returns_sweep_arguments():
    text = """
    periods = 1e3
    sender = { exploration = { kind = "softmax", temperature = 0.1 } }
    receiver = "naive"
    [grid]
    game.bias = { from = 0, to = 0.3, step = 0.1 }
    seed = { from = 1, to = 5, count = 3 }
    """
    assert files.read_study(write_file("a.toml", text)) == {
        "game": ct.Game(),
        "periods": 1000,
        "sender": ct.QLearner(exploration=ct.Softmax(0.1)),
        "receiver": ct.NaiveReceiver(),
        "grid": [{"game.bias": [0, 0.1, 0.2, 0.3], "seed": [1, 3, 5]}],
    }


def test_study_paths_are_relative_to_study_file(monkeypatch):
    path = Path(write_file("a.toml", 'game = "judges.csv"\ntypes = "judges-log.csv"')).absolute()
    monkeypatch.chdir(path.parent.parent)
    arguments = files.read_study(path)
    assert (arguments["game"], len(arguments["types"].types)) == (JUDGES, 200)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rnus = 3", "did you mean 'runs'"),
        ("[gird]\nbias = [1]", "did you mean 'grid'"),
        ("[game]\nbais = 1", "'game.bais'; did you mean 'bias'"),
        ("[sender]\nepsilon = 0.1", "did you mean 'exploration.epsilon'"),
        ("[sender.exploration]\nepsilon = 2", "in sender.exploration, epsilon is 2"),
        ("[grid]\nbias = { from = 0, to = 1, stpe = 1 }", "did you mean 'step'"),
        ("[grid]\nbias = { from = 0, to = 1, step = -1 }", "cannot go from 0 to 1 with step = -1"),
        ("[grid]\nbias = { from = 0, to = 1, step = 1e-12 }", "over 2,000,000 values"),
        ("[grid]\nbias = [0, .1]", r"not valid TOML.*line 2.*bias = \[0, .1\]"),
        ("grid = 3", "grid is 3; expected a table"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_invalid_study_error_names_cause(text, message):
    with pytest.raises(InputError, match=f"^a.toml: .*{message}"):
        files.read_study(write_file("a.toml", text))


DOCUMENTS = [("game.json", '{"bias": %s}'), ("game.toml", "bias = %s")]


@pytest.mark.parametrize(("name", "template"), DOCUMENTS)
@pytest.mark.parametrize(
    "text",
    [
        "1234567890.1234",
        "0.3333333333333333",
        "0.30000000000000004",
        "1.00000000000000000001",
        "0.1234567890123456789",
        "1e-400",
        "0.10",
        "1e-1",
    ],
)
def test_decimal_is_read_as_written(name, template, text):
    assert to_fraction(files.read_game(write_file(name, template % text)).bias) == Fraction(text)


@pytest.mark.parametrize(("name", "template"), DOCUMENTS)
@pytest.mark.parametrize("text", ["1e99999", "1e" + "9" * 30])
def test_huge_exponent_is_rejected(name, template, text):
    with pytest.raises(InputError, match=f"^{name}: "):
        files.read_game(write_file(name, template % text))


def test_range_of_long_decimals_is_exact():
    text = "grid.bias = { from = 1234567890.1234, to = 1234567890.1236, count = 3 }"
    values = files.read_study(write_file("a.toml", text))["grid"][0]["bias"]
    assert list(map(to_fraction, values)) == [Fraction(f"1234567890.123{d}") for d in "456"]


def test_study_file_sets_encodings_of_game_and_log():
    write_file("game.csv", Path("judges.csv").read_text().replace("strict", "sévère"), "cp1252")
    write_file("log.csv", "type\nsévère\n", "mac-roman")
    text = """game = "game.csv"
    types = "log.csv"
    game_encoding = "cp1252"
    log_encoding = "mac-roman"
    """
    arguments = files.read_study(write_file("a.toml", text))
    assert arguments["game"].types == ("lenient", "sévère")
    assert arguments["types"].types.tolist() == [1]
