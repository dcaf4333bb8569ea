"""Formatting of fractions for `repr` and for frames, and their conversion to float arrays."""

import math
import sys
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._io.frames import create_readonly_view

Floats = NDArray[np.float64]
Fractions = tuple[Fraction, ...]

_MAX_DISPLAYED_ITEMS = 8


def format_fraction(value: Fraction) -> str:
    """Formats `value` as a fraction if its terms are small, and otherwise to six digits."""
    if value.denominator <= 10_000 and abs(value.numerator) < 10**9:
        return str(value)
    if sys.float_info.min < abs(value) < sys.float_info.max:
        return f"{float(value):.6g}"
    return f"{Decimal(value.numerator) / value.denominator:.6g}"


def serialize_fractions(values: Iterable[Fraction]) -> list[str]:
    """Formats each of `values` losslessly. `Decimal` avoids the digit limit of `str(int)`."""
    pairs = ((Decimal(value.numerator), Decimal(value.denominator)) for value in values)
    return [
        f"{numerator}" if denominator == 1 else f"{numerator}/{denominator}"
        for numerator, denominator in pairs
    ]


def join_truncated(items: Iterable[str], separator: str = ", ") -> str:
    """Joins the first few of `items`, followed by an ellipsis if there are more."""
    head = list(islice(items, _MAX_DISPLAYED_ITEMS + 1))
    return separator.join(head[:_MAX_DISPLAYED_ITEMS] + ["…"] * (len(head) > _MAX_DISPLAYED_ITEMS))


def round_to_float(value: Fraction) -> float:
    """Rounds `value` to a float. Receiver payoffs are unbounded, so overflow gives infinity."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def to_float_array(fractions: Any) -> Floats:
    """Rounds a nested sequence of fractions to a read-only float array."""
    return create_readonly_view(np.vectorize(round_to_float, [float])(np.array(fractions, object)))
