"""Finds the columns of a table of plays, also under the names of oTree's export."""

import re
from collections.abc import Mapping

from pyalgotalk._tables.column import Column
from pyalgotalk._tables.table import Table
from pyalgotalk._validation.messages import format_names, suggest_name
from pyalgotalk.errors import InputError

REQUIRED_FIELDS = ("subject", "round", "state", "message", "action")
FIELDS = (*REQUIRED_FIELDS, "receiver", "session", "treatment", "role", "group", "timeout")

_DEFAULT_NAMES = {field: (field,) for field in FIELDS} | {
    "subject": ("participant.code", "subject"),
    "round": ("round", "round_number", "period"),
    "session": ("session.code", "session"),
    "group": ("group.id_in_subsession", "group"),
    # A column of this name may hold a duration, so it is read only on request.
    "timeout": (),
}
_OTREE_MODELS = ("player", "group", "subsession", "participant", "session", "session.config")
_OTREE_POSITION = "player.id_in_group"
_OTREE_WIDE_NAME = re.compile(r"\w+\.\d+\.(player|group|subsession)\.")

ColumnNames = Mapping[str, str | None]
"""The source's column for each field, or `None` to ignore a field."""


def list_expected_names(columns: ColumnNames) -> list[str]:
    """Returns the names by which a spreadsheet's header is recognized."""
    defaults = (name for names in _DEFAULT_NAMES.values() for name in names)
    return [*defaults, *filter(None, columns.values())]


def load_columns(
    table: Table, columns: ColumnNames, filter_names: list[str]
) -> tuple[dict[str, Column], list[Column]]:
    """Returns the column of each field that `table` has, and that of each filter name."""
    for field, name in columns.items():
        if field not in FIELDS:
            raise InputError(
                f"columns has the key {field!r}; {suggest_name(field, FIELDS)} "
                "(a key is a field, and its value is the table's column)"
            )
        if name is None and field in REQUIRED_FIELDS:
            raise InputError(f"columns[{field!r}] is None; expected the name of a column")
    indices = {
        field: _require_column(table, name, f"columns[{field!r}]")
        for field, name in columns.items()
        if name is not None
    }
    for field in FIELDS:
        if field not in columns:
            matches = (_find_column(table, name) for name in _DEFAULT_NAMES[field])
            index = next((index for index in matches if index is not None), None)
            if index is not None and index not in indices.values():
                indices[field] = index
            elif field in REQUIRED_FIELDS:
                raise _build_missing_field_error(table, field)
    if "role" not in columns and (index := table.find_column(_OTREE_POSITION)) is not None:
        indices[_OTREE_POSITION] = index
    filter_keys = [f"where[{name!r}]" for name in filter_names]
    for key, name in zip(filter_keys, filter_names, strict=True):
        indices[key] = indices[name] if name in indices else _require_column(table, name, key)
    loaded = table.load_columns(indices)
    # oTree leaves `player.role` blank unless the app defines roles.
    positions = loaded.pop(_OTREE_POSITION, None)
    if positions and ("role" not in loaded or loaded["role"].find_missing().all()):
        loaded["role"] = positions
    filters = [loaded.pop(key) for key in filter_keys]
    return loaded, filters


def _find_column(table: Table, name: str) -> int | None:
    """Returns the column called `name`, or else the one oTree field of that name."""
    if (index := table.find_column(name)) is not None:
        return index
    candidates = (table.find_column(f"{model}.{name}") for model in _OTREE_MODELS)
    matches = [index for index in candidates if index is not None]
    if len(matches) > 1:
        names = format_names(table.column_names[index] for index in matches)
        raise InputError(f"the columns {names} all mean {name!r}; name one of them in columns")
    return matches[0] if matches else None


def _require_column(table: Table, name: str, argument: str) -> int:
    if (index := _find_column(table, name)) is None:
        hint = suggest_name(name, table.column_names)
        raise InputError(f"{argument} needs a column {name!r}, which the table lacks; {hint}")
    return index


def _build_missing_field_error(table: Table, field: str) -> InputError:
    if any(map(_OTREE_WIDE_NAME.match, table.column_names)):
        return InputError(
            "the table is oTree's wide export, with columns for each round; expected the export "
            "of one app, with a row for each participant and round"
        )
    return InputError(
        f"there is no column {field!r} among [{format_names(table.column_names)}]; "
        f"name it with columns={{{field!r}: ...}}"
    )
