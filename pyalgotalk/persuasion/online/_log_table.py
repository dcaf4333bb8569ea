"""Counts the actions at each belief in a log's table, from a file or a data frame."""

import functools
import json
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk import _core
from pyalgotalk._io.dictionary_encoding import DictionaryEncodedColumn
from pyalgotalk._tables.column import Column
from pyalgotalk._tables.normalization import is_missing
from pyalgotalk._tables.numbers import NumberParser
from pyalgotalk._tables.table import Table
from pyalgotalk._validation.messages import format_names
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._log_beliefs import (
    UNKNOWN_BELIEF,
    LoggedBelief,
    compute_beliefs,
    create_logged_belief,
    create_scheme_key,
    get_belief,
    validate_probabilities,
)

MAX_COUNT = 10**12
UNANSWERED = -1
"""The action index of an event without an answer."""

ActionCounts = Counter[tuple[LoggedBelief, int]]
"""The number of receivers by belief and action index."""
_BeliefReader = tuple[list[DictionaryEncodedColumn], Callable[[int], LoggedBelief]]
"""The encoded columns that determine a row's belief, and the function that computes it."""


def count_actions(
    game: Game, table: Table, resolve_number: Callable[[Any], int] | None = None
) -> ActionCounts:
    """Counts the rows of `table`. `resolve_number` is as in `Column.read_indices`."""
    belief_names = [f"belief_{state}" for state in game.state_names]
    has_beliefs = any(map(table.has_column, belief_names))
    if not has_beliefs and table.has_column("action") and not table.has_column("scheme"):
        raise InputError(
            f"the log needs the columns {format_names(belief_names)}, or 'scheme' and 'signal'"
        )
    source_names = belief_names if has_beliefs else ["scheme", "signal"]
    if has_beliefs and all(map(table.has_column, ("record", "operation"))):
        columns = table.select_columns(["action", *belief_names, "operation"])
        is_event = _find_event_rows(
            columns.pop("operation"), map(columns.__getitem__, belief_names)
        )
        columns = {name: column.filter_rows(is_event) for name, column in columns.items()}
    else:
        columns = table.select_columns(["action", *source_names], optional=["count"])
    is_answered = ~columns["action"].find_missing(game.action_names)
    actions = np.full(len(is_answered), UNANSWERED)
    actions[is_answered] = (
        columns["action"].filter_rows(is_answered).read_indices(game.action_names, resolve_number)
    )
    parser = NumberParser(
        *(column.cells for name, column in columns.items() if name not in ("action", "scheme"))
    )
    weights = np.ones(len(actions), np.int64)
    if "count" in columns:
        has_count = is_answered | ~columns["count"].find_missing()
        weights[has_count] = (
            columns["count"].filter_rows(has_count).read_integers(parser, 0, MAX_COUNT)
        )
    has_belief = is_answered.copy()
    has_belief[~is_answered] = ~np.any(
        [_find_missing(columns[name].filter_rows(~is_answered)) for name in source_names], axis=0
    )
    counts = ActionCounts({(UNKNOWN_BELIEF, UNANSWERED): int(weights[~has_belief].sum())})
    columns = {name: column.filter_rows(has_belief) for name, column in columns.items()}
    actions, weights = actions[has_belief], weights[has_belief]
    encoded_columns, read_belief = (
        _prepare_beliefs([columns[name] for name in belief_names], parser)
        if has_beliefs
        else _prepare_schemes(game, columns, parser)
    )

    # Exact arithmetic is slow, so equal rows are grouped and each group is read once.
    first_rows, group_indices = _group_rows(actions - UNANSWERED, encoded_columns)
    totals = np.bincount(group_indices, weights)
    for row, total in sorted(zip(first_rows.tolist(), totals.tolist(), strict=True)):
        try:
            counts[read_belief(row), int(actions[row])] += int(total)
        except InputError as error:
            raise InputError(f"in {columns['action'].describe_row(row)}, {error}") from None
    return +counts


def _group_rows(
    group_indices: NDArray[np.int64], columns: Iterable[DictionaryEncodedColumn]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Splits the groups by `columns`. Returns each group's first row, and each row's group."""
    for column in columns:
        keys = group_indices * len(column.values) + column.codes
        _, first_rows, group_indices = np.unique(keys, return_index=True, return_inverse=True)
    return first_rows, group_indices


def _find_event_rows(operations: Column, beliefs: Iterable[Column]) -> NDArray[np.bool_]:
    """Selects a row for each event of a live sender's log: its feedback, or else its signal.

    Feedback cancels an earlier signal with the same belief. That needs no ids, which anonymous
    signals lack, and ignores feedback whose signal precedes the file.
    """
    names = _core.list_log_operations()

    def convert_operation(name: object) -> int:
        if name not in names:
            raise InputError(f"is {reprlib.repr(name)}; expected one of {format_names(names)}")
        return {"send": 1, "observe": -1, "timeout": -1, "import": -1}.get(str(name), 0)

    encoded = operations.convert_cells(convert_operation)
    steps = np.array(encoded.values, np.int64)[encoded.codes]
    is_event: NDArray[np.bool_] = steps < 0
    _, groups = _group_rows(np.zeros_like(steps), (column.encoded for column in beliefs))
    for rows in np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum()[:-1]):
        unanswered_count = steps[rows[::-1]].cumsum().max(initial=0)
        is_event[rows[steps[rows] > 0][:unanswered_count]] = True
    return is_event


def _find_missing(column: Column) -> NDArray[np.bool_]:
    """Returns a mask of the missing cells. Unlike `Column.find_missing`, it accepts schemes."""
    return np.array([is_missing(cell) for cell in column.cells], bool)


def _prepare_beliefs(columns: Sequence[Column], parser: NumberParser) -> _BeliefReader:
    numbers = [column.read_numbers(parser) for column in columns]

    def read_belief(row: int) -> LoggedBelief:
        belief = [_core.to_fraction(column.values[column.codes[row]]) for column in numbers]
        validate_probabilities("the belief", belief)
        return create_logged_belief([column.cells[row] for column in columns], belief)

    return numbers, read_belief


def _prepare_schemes(
    game: Game, columns: Mapping[str, Column], parser: NumberParser
) -> _BeliefReader:
    cells, signals = columns["scheme"].cells, columns["signal"].encoded
    schemes = DictionaryEncodedColumn.of(
        [None if cell is None else create_scheme_key(cell) for cell in cells]
    )
    beliefs_by_code: dict[int, dict[object, LoggedBelief]] = {}

    @functools.cache
    def parse_signal(cell: object) -> object:
        try:
            return parser.parse_integer(cell)
        except InputError:
            return cell

    def read_belief(row: int) -> LoggedBelief:
        if (code := int(schemes.codes[row])) not in beliefs_by_code:
            beliefs_by_code[code] = compute_beliefs(game, _parse_scheme(cells[row]))
        beliefs, signal = beliefs_by_code[code], signals.values[signals.codes[row]]
        return get_belief(beliefs, signal if signal in beliefs else parse_signal(signal))

    return [schemes, signals], read_belief


def _parse_scheme(cell: object) -> object:
    """Parses a scheme that is JSON text. Programs dump these from floats, so floats are read."""
    if cell is not None and not isinstance(cell, str):
        return cell
    try:
        table = json.loads(cell or "")
    except ValueError, RecursionError:
        table = None
    if not isinstance(table, list):
        raise InputError(
            f"the scheme is {reprlib.repr(cell)}, not a table such as [[0.4, 0.6], [0, 1]]"
        )
    return table
