"""Reads logs of the receivers' types and logs of their actions."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pyalgotalk import persuasion as bp
from pyalgotalk._io.disk import PathArgument
from pyalgotalk._tables.column import Column
from pyalgotalk._tables.numbers import NumberParser
from pyalgotalk._tables.table import Table
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk.errors import InputError
from pyalgotalk.files.input_files import prefix_errors
from pyalgotalk.files.tables import read_table
from pyalgotalk.files.tables.delimited import DELIMITERS
from pyalgotalk.files.tables.spreadsheet import SpreadsheetTable

_TYPE_COLUMNS = ("type", "round")
_ACTION_COLUMNS = ("action", "count", "scheme", "signal")


@validate_arguments
def read_log(path: PathArgument, game: bp.Game, *, encoding: str = "utf-8") -> NDArray[np.int64]:
    """Reads the receiver's type in each round, for `persuasion.simulate`.

    Args:
        path: A CSV, Excel, Parquet or Stata table with a column `type`, or a file with only a type
            on each line. The rounds are in the file's order, or in that of a column `round`.
        game: The game whose types the log names, or numbers from 0.
        encoding: The encoding of a text file.

    Returns:
        An array with the index of each round's type.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("log.csv").write_text("round,type\\n2,lenient\\n1,strict\\n")
        >>> files.read_log("log.csv", bp.games.two_thresholds())
        array([1, 0])
    """
    with prefix_errors(path):
        table = read_table(path, encoding, (*_TYPE_COLUMNS, "action"))
        if _is_action_log(table):
            raise InputError("there is no column 'type'; files.read_actions reads a log of actions")
        return _read_types(table, game)


@validate_arguments
def read_actions(path: PathArgument, game: bp.Game, *, encoding: str = "utf-8") -> bp.ActionLog:
    """Reads a log of schemes, signals and actions, for `estimate_types` or a `LiveSender`.

    The table has a column `action`, and gives the receiver's belief in one of two ways:

    - A column `belief_<state>` for each state, as a `LiveSender` writes.
    - A column `scheme`, with the signal probabilities by state and signal in JSON, and a column
      `signal`, with an index from 0.

    With a column `count`, a row represents that many receivers. A row whose action is blank or
    `NA` is an unanswered event, which widens the intervals of `estimate_types`. So is a signal
    without feedback in a `LiveSender`'s log. Ties that rounding has missed are restored, as
    `ActionLog` describes.

    Args:
        path: A CSV, Excel, Parquet or Stata file.
        game: The game whose actions the log names, or numbers from 0.
        encoding: The encoding of a text file.

    Returns:
        How often each action followed each belief.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("log.csv").write_text("action,belief_good,belief_bad\\napprove,0.4,0.6\\n")
        >>> files.read_actions("log.csv", bp.games.two_thresholds())
        <ActionLog of 1 answer at 1 belief>
    """
    with prefix_errors(path):
        return _read_actions(read_table(path, encoding, _ACTION_COLUMNS), game, path)


def read_any_log(path: Path, game: bp.Game, encoding: str) -> NDArray[np.int64] | bp.ActionLog:
    """Reads a log of actions if it has a column `action` and no `type`, and else a log of types."""
    with prefix_errors(path):
        table = read_table(path, encoding, (*_TYPE_COLUMNS, *_ACTION_COLUMNS))
        if _is_action_log(table):
            return _read_actions(table, game, path)
        return _read_types(table, game)


def _is_action_log(table: Table) -> bool:
    return table.has_column("action") and not table.has_column("type")


def _read_actions(table: Table, game: bp.Game, path: Path) -> bp.ActionLog:
    log = bp.ActionLog._from_table(game, table, path)
    if not len(log):
        raise InputError("the log has no actions")
    return log


def _read_types(table: Table, game: bp.Game) -> NDArray[np.int64]:
    if isinstance(table, SpreadsheetTable) and _is_plain_list(table, game):
        columns = {"type": table.load_headerless_column("type")}
    else:
        columns = table.select_columns(["type"], optional=["round"])
    types = columns["type"].read_indices(game.type_names)
    if not len(types):
        raise InputError("the log has no rounds")
    return types[_sort_rounds(columns["round"])] if "round" in columns else types


def _is_plain_list(table: Table, game: bp.Game) -> bool:
    """Returns whether a file has no header, and a type on each line."""
    names_hold_delimiter = any(set(name) & set(DELIMITERS) for name in game.type_names)
    has_one_column = not any(table.column_names[1:])
    return not table.has_column("type") and (has_one_column or names_hold_delimiter)


def _sort_rounds(column: Column) -> NDArray[np.intp] | slice:
    """Returns the row indices in the order of their rounds, which must be distinct."""
    rounds = column.read_integers(NumberParser(column.cells))
    if (rounds[1:] > rounds[:-1]).all():
        return slice(None)
    order = rounds.argsort(kind="stable")
    if len(duplicate_rows := order[1:][np.diff(rounds[order]) == 0]):
        row = int(duplicate_rows[0])
        raise InputError(
            f"round {rounds[row]} is given twice, again in {column.describe_row(row)}; "
            "expected one receiver in each round"
        )
    return order
