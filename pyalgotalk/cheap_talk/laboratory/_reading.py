"""Reads a table of plays into `PlayArrays`, and records the rows that are left out."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, StrictBool, StrictFloat, StrictInt, StrictStr

from pyalgotalk._tables.column import Column
from pyalgotalk._tables.numbers import NumberParser
from pyalgotalk._tables.table import Table
from pyalgotalk._validation.messages import format_names
from pyalgotalk._validation.types import Accepts, Number, Row
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory import _pairing
from pyalgotalk.cheap_talk.laboratory._cells import find_matches, read_labels, read_values
from pyalgotalk.cheap_talk.laboratory._columns import ColumnNames, load_columns
from pyalgotalk.cheap_talk.laboratory.plays import (
    MISSING,
    Floats,
    Integers,
    Label,
    Mask,
    PlayArrays,
    PlayLabels,
    Variable,
    encode_keys,
)
from pyalgotalk.errors import InputError

VARIABLES: tuple[Variable, ...] = ("state", "message", "action")


def _convert_scalar(value: object) -> object:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float):
        raise ValueError("it must be text or a number")
    return value


def wrap_scalar(value: object) -> object:
    return [value] if isinstance(value, str | int | float | np.generic) else value


Cell = Annotated[StrictStr | StrictBool | StrictInt | StrictFloat, BeforeValidator(_convert_scalar)]
Cells = Annotated[Accepts[Row[Cell], Cell], BeforeValidator(wrap_scalar)]
"""One value of a table's cell, or a list of them."""
Recoding = Mapping[Variable, Mapping[Any, Number | None]]
Exclusions = dict[str, Integers]
"""The numbers of the source's rows that are left out, by reason."""


@dataclass(frozen=True)
class ReadOptions:
    """The keyword arguments of `PlayData`."""

    columns: ColumnNames
    sender_role: Label | None
    missing: tuple[Label, ...]
    recode: Mapping[Variable, Mapping[Any, Any]]
    where: Mapping[str, tuple[Label, ...]]


class PlayReader:
    """Converts one table. `exclusions` is complete once `read_plays` has returned."""

    def __init__(self, table: Table, game: Game, options: ReadOptions) -> None:
        self._game, self._options = game, options
        self._columns, filters = load_columns(table, options.columns, list(options.where))
        self.row_unit = self._columns["subject"].row_unit
        self.exclusions: Exclusions = {}
        if not len(self._columns["subject"].cells):
            raise InputError("the table has no rows")
        if options.sender_role is not None and "role" not in self._columns:
            raise InputError(
                f"sender_role is {options.sender_role!r}, and there is no column 'role'; name it "
                "with columns={'role': ...}"
            )
        masks = map(_apply_filter, filters, options.where.values(), strict=True)
        is_selected = np.ones(len(self._columns["subject"].cells), bool)
        self._keep_rows(functools.reduce(np.logical_and, masks, is_selected), "not selected")
        # Such rows are footers, or rounds that nobody played, and may lack a subject or a round.
        is_blank = [self._columns[variable].find_missing() for variable in VARIABLES]
        lacks_key = [self._columns[name].find_missing() for name in ("subject", "round")]
        self._keep_rows(~(np.all(is_blank, axis=0) & np.any(lacks_key, axis=0)), "empty")
        self._validate_not_empty(len(self._row_numbers))

    @property
    def _row_numbers(self) -> Integers:
        return np.asarray(self._columns["subject"].row_numbers, np.int64)

    def read_plays(self) -> tuple[PlayArrays, PlayLabels]:
        columns = self._columns
        parser = NumberParser(*(columns[name].cells for name in ("round", *VARIABLES)))
        rounds = columns["round"].read_integers(parser)
        values, indices = self._read_variables(parser)
        session_labels, sessions = self._read_optional_labels("session")
        treatment_labels, treatments = self._read_optional_labels("treatment")
        subject_labels, subjects, receivers = self._read_subjects(sessions)
        is_sender: Mask = np.ones(len(rounds), bool)
        if "role" in columns:
            has_message = indices["message"] != MISSING
            role = self._options.sender_role
            is_sender = _pairing.find_sender_rows(columns["role"], role, has_message)
        self._validate_rounds(subjects, receivers, rounds, is_sender)

        sender_rows = receiver_rows = np.flatnonzero(is_sender)
        if not is_sender.all():
            round_keys = encode_keys(sessions, rounds)
            if "group" in columns:
                groups = read_labels([columns["group"]])[1][0]
                keys = _pairing.create_pair_keys(columns, round_keys, groups, is_sender)
            elif "receiver" in columns:
                keys = encode_keys(round_keys, np.where(is_sender, receivers, subjects))
            else:
                # Plays with equal values are exchangeable, so any pairing of them gives each
                # subject its true history.
                keys = encode_keys(round_keys, treatments, *values.values())
            partners = _pairing.pair_rows(keys, subjects, is_sender)
            self._exclude_unpaired(~is_sender, partners)
            receiver_rows = partners[sender_rows]
            receivers = np.where(partners == MISSING, receivers, subjects[partners])

        sources = {
            variable: _pairing.select_source_rows(values[variable], *rows, columns[variable])
            for variable, rows in {
                "state": (sender_rows, receiver_rows),
                "message": (sender_rows, receiver_rows),
                "action": (receiver_rows, sender_rows),
            }.items()
        }
        if "timeout" in columns:
            is_timeout = np.append(_read_flags(columns["timeout"]), False)
            for variable, rows in (("message", sender_rows), ("action", receiver_rows)):
                sources[variable] = np.where(is_timeout[rows], MISSING, sources[variable])
        # The appended entry is what the index `MISSING` selects.
        states, messages, action_indices = (
            np.append(indices[variable], MISSING)[sources[variable]] for variable in VARIABLES
        )
        row_numbers = self._row_numbers
        plays = PlayArrays(
            senders=subjects[sender_rows],
            receivers=receivers[sender_rows],
            rounds=rounds[sender_rows],
            sessions=sessions[sender_rows],
            treatments=treatments[sender_rows],
            states=states,
            messages=messages,
            actions=np.append(values["action"], np.nan)[sources["action"]],
            action_indices=action_indices,
            sender_rows=row_numbers[sender_rows],
            receiver_rows=row_numbers[np.where(receiver_rows < 0, sender_rows, receiver_rows)],
        )
        plays = self._keep_plays(plays, plays.states != MISSING, "no state")
        plays = self._keep_plays(plays, plays.messages != MISSING, "no message")
        self._validate_not_empty(len(plays))
        labels = PlayLabels(subject_labels, session_labels, treatment_labels)
        return plays.take_rows(np.lexsort((plays.rounds, plays.senders))), labels

    def _read_variables(
        self, parser: NumberParser
    ) -> tuple[dict[str, Floats], dict[str, Integers]]:
        values: dict[str, Floats] = {}
        indices: dict[str, Integers] = {}
        for variable in VARIABLES:
            markers = dict.fromkeys(() if variable == "state" else self._options.missing)
            replacements = {**markers, **self._options.recode.get(variable, {})}
            values[variable], indices[variable] = read_values(
                self._game, variable, self._columns[variable], parser, replacements
            )
        return values, indices

    def _read_optional_labels(self, name: str) -> tuple[tuple[Label | None, ...], Integers]:
        column = self._columns.get(name)
        if column is None or all(cell in (None, "") for cell in column.encoded.values):
            return (None,), np.zeros(len(self._row_numbers), np.int64)
        labels, (codes,) = read_labels([column])
        return labels, codes

    def _read_subjects(self, sessions: Integers) -> tuple[tuple[Label, ...], Integers, Integers]:
        """Returns the subjects' labels, and each row's indices of `subject` and `receiver`."""
        columns, row_count = [self._columns["subject"]], len(sessions)
        for row in np.flatnonzero(columns[0].find_missing())[:1]:
            location = columns[0].describe_row(row)
            raise InputError(f"there is no subject in {location}; expected a label")
        has_receiver: Mask = np.zeros(row_count, bool)
        if "receiver" in self._columns:
            has_receiver = ~self._columns["receiver"].find_missing()
            columns.append(self._columns["receiver"].filter_rows(has_receiver))
        labels, codes = read_labels(columns)
        label_codes = np.concatenate(codes)
        subjects = encode_keys(np.append(sessions, sessions[has_receiver]), label_codes)
        receivers = np.full(row_count, MISSING)
        receivers[has_receiver] = subjects[row_count:]
        subject_codes = label_codes[np.unique(subjects, return_index=True)[1]]
        return tuple(labels[code] for code in subject_codes), subjects[:row_count], receivers

    def _validate_rounds(
        self, subjects: Integers, receivers: Integers, rounds: Integers, is_sender: Mask
    ) -> None:
        hint = (
            "; if sessions reuse labels, name their column with columns={{'session': ...}}"
            if "session" not in self._columns
            else ""
        )
        _pairing.validate_unique(
            2 * encode_keys(subjects, rounds) + is_sender,
            np.arange(len(rounds)),
            self._columns["subject"],
            "{second} repeats the subject {cell} and the round of {first}; expected one row" + hint,
        )
        if "receiver" in self._columns:
            _pairing.validate_unique(
                encode_keys(receivers, rounds),
                np.flatnonzero(is_sender & (receivers != MISSING)),
                self._columns["receiver"],
                "{second} repeats the receiver {cell} and the round of {first}; expected one "
                "play, or columns={{'receiver': None}} to ignore the receivers",
            )

    def _exclude_unpaired(self, is_receiver: Mask, partners: Integers) -> None:
        rows = np.flatnonzero(is_receiver & (partners == MISSING))
        if 2 * len(rows) > is_receiver.sum():
            location = self._columns["role"].describe_row(rows[0])
            raise InputError(
                f"{len(rows):,} receivers' rows, such as {location}, match no sender's row of "
                "their round; name the column that identifies a pair with columns={'group': ...}"
            )
        self._record_exclusion("no sender", self._row_numbers[rows])

    def _keep_rows(self, mask: Mask, reason: str) -> None:
        self._record_exclusion(reason, self._row_numbers[~mask])
        self._columns = {name: column.filter_rows(mask) for name, column in self._columns.items()}

    def _keep_plays(self, plays: PlayArrays, mask: Mask, reason: str) -> PlayArrays:
        rows = np.union1d(plays.sender_rows[~mask], plays.receiver_rows[~mask])
        self._record_exclusion(reason, rows)
        return plays.take_rows(mask)

    def _record_exclusion(self, reason: str, row_numbers: Integers) -> None:
        if len(row_numbers):
            self.exclusions[reason] = row_numbers

    def _validate_not_empty(self, count: int) -> None:
        if not count:
            raise InputError(f"every row is left out ({format_exclusions(self.exclusions)})")


def format_exclusions(exclusions: Exclusions) -> str:
    """Returns the count of rows for each reason, as in "no message: 7"."""
    return ", ".join(f"{reason}: {len(rows):,}" for reason, rows in exclusions.items())


def _apply_filter(column: Column, values: tuple[Label, ...]) -> Mask:
    for value in values:
        if not find_matches(column, [value]).any():
            raise InputError(
                f"{column.name} has {value!r}; expected one of "
                f"{format_names(column.encoded.values)}"
            )
    return find_matches(column, values)


def _read_flags(column: Column) -> Mask:
    is_true = find_matches(column, [1, "yes"])
    is_invalid = ~(is_true | find_matches(column, [0, "no"]) | column.find_missing())
    for row in np.flatnonzero(is_invalid)[:1]:
        cell, location = format_names([column.cells[row]]), column.describe_row(row)
        raise InputError(f"the {column.name} in {location} is {cell}; expected 0, 1, true or false")
    return is_true
