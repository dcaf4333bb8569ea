"""Annotated types with pydantic validators, shared by specifications and public functions."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
)

from pyalgotalk import _core
from pyalgotalk._validation.static import Accepts as Accepts
from pyalgotalk._validation.static import Array as Array
from pyalgotalk._validation.static import Stored as Stored

T = TypeVar("T")

_MAX_LENGTH = 10**6


def _validate_integer(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be an integer")
    validate_unmasked(value)
    return value


def _get_custom_index(value: Any) -> Any:
    """Returns the index of a pandas object, unless it is numeric and increasing."""
    index: Any = getattr(value, "index", None)
    if not hasattr(index, "is_monotonic_increasing"):
        return None
    return None if index.dtype.kind in "iuf" and index.is_monotonic_increasing else index


def convert_labelled_series(value: Any) -> Any:
    """Converts a pandas series with unique labels to a dict. Other values are unchanged."""
    index = _get_custom_index(value)
    is_labelled = (
        index is not None and value.ndim == 1 and index.is_unique and index.dtype.kind == "O"
    )
    return dict(zip(index, value.to_numpy(), strict=True)) if is_labelled else value


def validate_unmasked(value: object) -> None:
    """Rejects an array with masked entries, whose underlying data NumPy would expose."""
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise ValueError("it has masked entries; fill them with .filled(), or remove them")


def convert_to_sequence(value: Any) -> object:
    """Converts an iterator, array or series to a list, and enforces the maximum length."""
    if type(value) in (list, tuple) and len(value) <= _MAX_LENGTH:
        return value
    if isinstance(value, set | frozenset):
        raise ValueError("it must have an order, as a list has")
    if isinstance(value, Iterator):
        value = list(itertools.islice(value, _MAX_LENGTH + 1))
    if hasattr(value, "__array__") and getattr(value, "shape", None):
        validate_unmasked(value)
        array = value.__array__()[: _MAX_LENGTH + 1]
        if array.dtype.kind in "iuf" and _get_custom_index(value) is not None:
            raise ValueError("its index makes its order ambiguous; sort it, and use .to_numpy()")
        # A float32 or float16 keeps its type, because its precision determines its rational value.
        value = array.tolist() if array.dtype.kind in "iub" or array.dtype == float else list(array)
    if isinstance(value, range):
        value = value[: _MAX_LENGTH + 1]
    if isinstance(value, list | tuple | range) and len(value) > _MAX_LENGTH:
        raise ValueError(f"it must have at most {_MAX_LENGTH:,} entries")
    return value


def convert_to_float(value: object) -> float:
    """Parses `value` like a `Number`, and returns the nearest float."""
    number = _core.to_canonical_number(value)
    if not -sys.float_info.max <= number <= sys.float_info.max:
        raise ValueError("it is too large for a float")
    return float(number)


def require_range(
    low: float, high: float, *, exclude_low: bool = False, exclude_high: bool = False
) -> AfterValidator:
    """Creates a validator for the interval from `low` to `high`, which is closed by default."""

    def validate_range(value: float | Fraction) -> float | Fraction:
        is_excluded = (exclude_low and value == low) or (exclude_high and value == high)
        if is_excluded or not low <= value <= high:
            left, right = "(" if exclude_low else "[", ")" if exclude_high else "]"
            raise ValueError(f"it must lie in {left}{low:g}, {high:g}{right}")
        return value

    return AfterValidator(validate_range)


def require_parameter_range(name: str) -> AfterValidator:
    """Creates the validator of the agent parameter `name`, whose range the core defines."""
    return require_range(**_core.get_parameter_range(name))


Exact = float | Fraction
"""A rational number. A float denotes the simplest fraction within rounding error of it."""
_NumberInput = str | Decimal | np.integer[Any] | np.floating[Any]
_Integer = Accepts[int, np.integer[Any]]

Number = Annotated[Accepts[Exact, _NumberInput], PlainValidator(_core.to_canonical_number)]
"""A rational number, parsed from an int, a float, a `Fraction` or a string such as "1/3"."""
Real = Annotated[Accepts[float, Fraction | _NumberInput], PlainValidator(convert_to_float)]
"""A number that is parsed like a `Number` and then converted to a float."""
Probability = Annotated[Number, require_range(0, 1)]
Index = Annotated[_Integer, Field(ge=0, le=2**53), BeforeValidator(_validate_integer)]
Count = Annotated[_Integer, Field(ge=1, le=2**53), BeforeValidator(_validate_integer)]
Seed = Annotated[_Integer, Field(ge=0, lt=2**63), BeforeValidator(_validate_integer)]
Device = Literal["cpu", "cuda"]
Threads = Annotated[_Integer, Field(ge=1, le=1024), BeforeValidator(_validate_integer)]
Row = Annotated[
    Accepts[tuple[T, ...], Sequence[T] | Iterator[T] | Array], BeforeValidator(convert_to_sequence)
]
"""A tuple, from a list, a range, an array or a series."""
