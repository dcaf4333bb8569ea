"""Joins the sender's and the receiver's row of each play, in a table with a row for each role."""

from collections.abc import Mapping

import numpy as np

from pyalgotalk._tables.column import Column
from pyalgotalk._validation.messages import format_names
from pyalgotalk.cheap_talk.laboratory._cells import create_match_key, find_matches
from pyalgotalk.cheap_talk.laboratory.plays import (
    MISSING,
    Floats,
    Integers,
    Label,
    Mask,
    encode_keys,
)
from pyalgotalk.errors import InputError


def find_sender_rows(roles: Column, sender_role: Label | None, has_message: Mask) -> Mask:
    """Returns a mask of the senders' rows.

    Without `sender_role`, the role is the one called "sender", or the only one with messages.
    """
    labels = roles.read_labels()
    names = format_names(labels.values)
    if len(set(map(create_match_key, labels.values))) > 2:
        raise InputError(
            f"the roles are {names}; expected a sender's and a receiver's, so select two with where"
        )
    is_sender = find_matches(roles, ["sender" if sender_role is None else sender_role])
    if is_sender.any():
        return is_sender
    if sender_role is not None:
        raise InputError(f"sender_role is {sender_role!r}; expected one of the roles {names}")
    if (is_receiver := find_matches(roles, ["receiver"])).any():
        return ~is_receiver
    codes = np.unique(labels.codes[has_message])
    if len(codes) > 1:
        raise InputError(f"the roles are {names}; name the sender's with sender_role")
    return np.isin(labels.codes, codes)


def validate_unique(keys: Integers, rows: Integers, column: Column, error_format: str) -> None:
    """Raises `InputError` if two of `rows` have the same key.

    `error_format` has the fields `first` and `second` for the locations, and `cell` for the cell
    of `column` in those rows.
    """
    ordered = rows[np.argsort(keys[rows], kind="stable")]
    if len(repeats := np.flatnonzero(np.diff(keys[ordered]) == 0)):
        index = repeats[ordered[repeats + 1].argmin()]
        first, second = (column.describe_row(row) for row in ordered[index : index + 2])
        cell = format_names([column.cells[ordered[index]]])
        raise InputError(error_format.format(first=first, second=second, cell=cell))


def pair_rows(keys: Integers, subjects: Integers, is_sender: Mask) -> Integers:
    """Returns for each row the other role's row with the same key, or `MISSING`.

    Rows that share a key are paired in the order of their subjects.
    """
    role_keys = 2 * keys + is_sender
    order = np.lexsort((subjects, role_keys))
    sorted_keys = role_keys[order]
    ranks = np.arange(len(order)) - np.searchsorted(sorted_keys, sorted_keys)
    partner_keys = sorted_keys ^ 1
    positions = np.searchsorted(sorted_keys, partner_keys) + ranks
    has_partner = positions < np.searchsorted(sorted_keys, partner_keys, "right")
    partners: Integers = np.full(len(order), MISSING)
    partners[order[has_partner]] = order[positions[has_partner]]
    return partners


def create_pair_keys(
    columns: Mapping[str, Column], round_keys: Integers, groups: Integers, is_sender: Mask
) -> Integers:
    """Returns the key of each row's group, which must have at most one row of each role."""
    keys = encode_keys(round_keys, groups)
    validate_unique(
        2 * keys + is_sender,
        np.arange(len(keys)),
        columns["group"],
        "{first} and {second} have the same role, round and group {cell}; expected one sender and "
        "one receiver in a group, so name another column, or none with columns={{'group': None}}",
    )
    return keys


def select_source_rows(
    values: Floats, owner_rows: Integers, other_rows: Integers, column: Column
) -> Integers:
    """Returns the row that holds each play's value of `column`, or `MISSING`.

    That is the row of the role that observes or chooses the value, unless the table records it
    only for the other role, or lacks that row. Two rows of a play must not disagree.
    """
    padded = np.append(values, np.nan)
    owner_values, other_values = padded[owner_rows], padded[other_rows]
    for play in np.flatnonzero(abs(owner_values - other_values) > 0)[:1]:
        first, second = (
            f"{column.cells[row]} in {column.describe_row(row)}"
            for row in (owner_rows[play], other_rows[play])
        )
        raise InputError(
            f"the {column.name} of one play is {first} and {second}; expected one value, or a "
            "missing one"
        )
    if np.isnan(owner_values).all():
        return other_rows
    return np.where(owner_rows == MISSING, other_rows, owner_rows)
