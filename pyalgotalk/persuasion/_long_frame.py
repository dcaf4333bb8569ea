"""Converts between a game and a long frame, which has a row for each type, action and state."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from pyalgotalk import _core
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._tables.frames import FrameTable, convert_pandas_frame
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._long_table import LABEL_COLUMNS, read_game_arguments


def read_long_frame(frame: Any, prior: Any) -> dict[str, Any]:
    """Returns the arguments of the `Game` in a polars or pandas frame."""
    frame = convert_pandas_frame(frame)
    if not isinstance(frame, pl.DataFrame):
        raise InputError(
            f"frame is a {type(frame).__name__}; expected a pandas or polars DataFrame"
        )
    table = FrameTable(frame)
    if table.has_column("prior") == (prior is not None):
        raise InputError("give the prior once: as the argument `prior` or as a column of frame")
    return read_game_arguments(table, prior)


def build_long_frame(
    *,
    prior: Sequence[float | Fraction],
    sender: Sequence[Sequence[float | Fraction]],
    receivers: Sequence[Sequence[Sequence[float | Fraction]]],
    **names: Sequence[str] | None,
) -> "pl.DataFrame":
    """Returns the frame of the `Game` with these arguments."""
    shape = len(receivers), len(sender), len(prior)
    indices_by_axis = dict(zip(LABEL_COLUMNS, np.indices(shape).reshape(3, -1), strict=True))
    labels = {
        axis: pl.Series(names[f"{axis}s"] or range(size)).gather(indices)
        for size, (axis, indices) in zip(shape, indices_by_axis.items(), strict=True)
    }
    numbers = {
        "prior": _build_series(prior).gather(indices_by_axis["state"]),
        "sender": _build_series([payoff for row in sender for payoff in row] * len(receivers)),
        "receiver": _build_series([value for table in receivers for row in table for value in row]),
    }
    return pl.DataFrame(labels | numbers)


def _build_series(numbers: Sequence[float | Fraction]) -> "pl.Series":
    """Returns floats if they represent every number exactly, and otherwise fractions as text."""
    if all(isinstance(number, float) for number in numbers):
        return pl.Series(numbers)
    return pl.Series([str(_core.to_fraction(number)) for number in numbers])
