"""Reads game files of either model."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from pyalgotalk._io.disk import PathArgument
from pyalgotalk._validation.mappings import parse_specification
from pyalgotalk._validation.messages import suggest_name
from pyalgotalk._validation.parameters import get_field_types
from pyalgotalk._validation.specifications import (
    get_field_values,
    validate_arguments,
    validated_dataclass,
)
from pyalgotalk._validation.types import Count, Number, Probability
from pyalgotalk.errors import InputError
from pyalgotalk.files.documents import read_document
from pyalgotalk.files.input_files import prefix_errors
from pyalgotalk.files.named_games import build_named_game
from pyalgotalk.files.tables import TABLE_SUFFIXES, read_table
from pyalgotalk.persuasion._long_table import (
    AXES_BY_NUMBER_COLUMN,
    LABEL_COLUMNS,
    read_game_arguments,
)
from pyalgotalk.persuasion.game import Weights
from pyalgotalk.persuasion.response import Margin, Precision


@validate_arguments
def read_game(path: PathArgument, *, encoding: str = "utf-8") -> Any:
    """Reads either model's `Game`, or a game of several players or of the posterior mean.

    Args:
        path: A payoff table (CSV, Excel, Parquet or Stata), a .json file, or else a TOML file.
        encoding: The encoding of a text file, unless a byte-order mark declares it.

    Returns:
        A game of the model whose arguments the file gives.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("game.json").write_text('{"states": 5, "bias": "1/3"}')
        >>> files.read_game("game.json") == ct.Game(states=5, bias="1/3")
        True
    """
    return read_game_with_options(path, encoding)[0]


@validated_dataclass
class SolveOptions:
    """A game file's table `solve`, which holds defaults for the options of that command."""

    weights: Weights | None = None
    robust: bool | None = None
    margin: Margin | None = None
    precision: Precision | None = None
    sender_weight: Number | None = None
    receiver_weight: Number | None = None
    sender_floor: Number | None = None
    receiver_floor: Number | None = None
    max_signals: Count | None = None
    public: bool | None = None
    payoff_set: bool | None = None
    receiver_prior: Weights | None = None
    menu: bool | None = None
    credibility: Probability | None = None
    limit: Count | None = None


def read_game_with_options(path: Path, encoding: str) -> tuple[Any, dict[str, Any]]:
    """Returns the game in a file, and the options that its table `solve` sets."""
    with prefix_errors(path):
        if path.suffix.lower() in TABLE_SUFFIXES:
            table = read_table(path, encoding, (*LABEL_COLUMNS, *AXES_BY_NUMBER_COLUMN))
            return bp.Game(**read_game_arguments(table)), {}
        document = read_document(path, encoding)
        solve_table = document.pop("solve", {})
        if not isinstance(solve_table, Mapping):
            raise InputError("solve must be a table of options, which starts with the line [solve]")
        for key in sorted(document.keys() & get_field_types(SolveOptions).keys()):
            raise InputError(f"{key} belongs under the line [solve], after the game's keys")
        fields = get_field_values(parse_specification(SolveOptions, solve_table, "solve"))
        options = {name: value for name, value in fields.items() if value is not None}
        return build_game(document), options


def build_game(table: Mapping[str, Any], field_path: str = "") -> Any:
    """Builds a game of the model that has more of the table's keys. A tie goes to cheap talk.

    `field_path` is the table's dotted path in its file, for error messages.
    """
    key_prefix = f"{field_path}." if field_path else ""
    if "kind" in table:
        return build_named_game(table, key_prefix)
    if "voters" in table or ("quota" in table and "receivers" not in table):
        return _build_voting_game(table, key_prefix)
    if "value" in table:
        return parse_specification(bp.PosteriorMeanGame, table, field_path)
    if _has_multiple_receivers(table):
        return parse_specification(bp.MultiReceiverGame, table, field_path)
    if "biases" in table:
        return parse_specification(ct.MultiSenderGame, table, field_path)
    states = table.get("states")
    has_state_names = isinstance(states, list) and any(
        isinstance(state, str) and state[:1].isalpha() for state in states
    )
    cheap_talk_score = len(table.keys() & get_field_types(ct.Game))
    persuasion_score = len(table.keys() & get_field_types(bp.Game)) + has_state_names
    game_class = bp.Game if persuasion_score > cheap_talk_score else ct.Game
    return parse_specification(game_class, table, field_path)


def _has_multiple_receivers(table: Mapping[str, Any]) -> bool:
    """Returns whether the sender's payoffs depend on the actions of several receivers."""
    element, dimension_count = table.get("sender"), 0
    while isinstance(element, list) and element:
        element, dimension_count = element[0], dimension_count + 1
    return dimension_count > 2 and "receivers" in table


def _build_voting_game(table: Mapping[str, Any], key_prefix: str) -> bp.MultiReceiverGame:
    valid_keys = list(inspect.signature(bp.MultiReceiverGame.voting).parameters)
    for key in sorted(table.keys() - valid_keys):
        raise InputError(f"a vote has no key {key_prefix + key!r}; {suggest_name(key, valid_keys)}")
    for key in sorted({"prior", "voters"} - table.keys()):
        raise InputError(f"a vote needs the key {key_prefix + key!r}")
    return bp.MultiReceiverGame.voting(**table)
