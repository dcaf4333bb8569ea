"""The array types and the formatting of the results of persuasion."""

import json
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._io.fractions import Floats as Floats
from pyalgotalk._io.fractions import Fractions as Fractions
from pyalgotalk._io.fractions import format_fraction as format_fraction
from pyalgotalk._io.fractions import join_truncated as join_truncated
from pyalgotalk._io.fractions import round_to_float as round_to_float
from pyalgotalk._io.fractions import serialize_fractions as serialize_fractions
from pyalgotalk._io.fractions import to_float_array as to_float_array
from pyalgotalk._io.frames import create_readonly_view

Indices = NDArray[np.uint32]


def format_count(count: int, noun: str) -> str:
    """Formats `count` followed by `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_nonzero_values(names: Iterable[str], values: Iterable[Fraction]) -> str:
    """Formats the nonzero `values` as a truncated list of `name: value`.

    They are not rounded, since a rounded scheme misses the receivers' ties.
    """
    pairs = zip(names, values, strict=True)
    items = (f"{name}: {serialize_fractions([value])[0]}" for name, value in pairs if value)
    return join_truncated(items)


class SignalTable(np.ndarray[Any, np.dtype[np.float64]]):
    """A read-only array of signal probabilities that prints without losing the receivers' ties.

    `str` gives exact fractions as JSON. `repr`, and `str` of a slice or a copy, give every digit.
    """

    _get_exact_rows: Callable[[], Iterable[Fractions]] | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Arithmetic gives ordinary arrays and scalars."""
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __str__(self) -> str:
        if self._get_exact_rows is None:
            return np.array2string(self, floatmode="unique")
        return json.dumps(list(map(serialize_fractions, self._get_exact_rows())))

    def __repr__(self) -> str:
        with np.printoptions(floatmode="unique"):
            return repr(np.asarray(self))


def create_signal_table(table: Floats, get_exact_rows: Callable[[], Iterable[Fractions]]) -> Floats:
    """Returns a view of `table` that prints as the result of `get_exact_rows`."""
    view = create_readonly_view(table).view(SignalTable)
    view._get_exact_rows = get_exact_rows
    return view
