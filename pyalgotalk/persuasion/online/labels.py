"""Dictionary encoding and validation of long lists of types, given by index or by name."""

import reprlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

from pyalgotalk._io.dictionary_encoding import DictionaryEncodedColumn
from pyalgotalk._validation.types import Accepts, Row, validate_unmasked
from pyalgotalk.persuasion._names import IndexLookup

_MAX_LENGTH = 200_000_000
_MAX_DISTINCT_COUNT = 1_000_000


@dataclass(frozen=True)
class Labels:
    """A list of indices and names: `codes` holds little-endian uint32 indices into `distinct`."""

    distinct: tuple[int | str, ...]
    codes: bytes

    def __len__(self) -> int:
        return len(self.codes) // 4

    def __repr__(self) -> str:
        head = ", ".join(repr(self.distinct[code]) for code in self._get_codes()[:6])
        return f"[{head}{f', ... ({len(self):,} in all)' * (len(self) > 6)}]"

    def tolist(self) -> list[int | str]:
        """Returns the decoded list."""
        return [self.distinct[code] for code in self._get_codes().tolist()]

    def get_indices(self, name_indices: IndexLookup) -> NDArray[np.uint32]:
        """Returns the index that `name_indices` assigns to each entry."""
        indices = np.array(
            [name_indices.get_index(label) for label in self.distinct], dtype=np.uint32
        )
        return indices[self._get_codes()]

    def _get_codes(self) -> NDArray[np.uint32]:
        return np.frombuffer(self.codes, dtype="<u4")


def _validate_label(value: Any) -> int | str:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int | float | np.integer | np.floating) and 0 <= value < 2**32:  # noqa: SIM102
        if value == int(value):
            return int(value)
    raise ValueError(f"it contains {reprlib.repr(value)}, which is neither an index nor a name")


def _validate_labels(values: Any) -> Labels:
    if isinstance(values, Labels):
        return values
    is_flat = len(getattr(values, "shape", (0,))) == 1 and hasattr(values, "__len__")
    if not is_flat or isinstance(values, str | bytes | type | Set | Mapping):
        raise ValueError("it must be a list of indices or names, or a rule such as Independent()")
    if isinstance(values, range) and values[_MAX_DISTINCT_COUNT:]:
        raise ValueError(f"it must have at most {_MAX_DISTINCT_COUNT:,} distinct entries")
    if not 0 < len(values) <= _MAX_LENGTH:
        raise ValueError(f"it must have from 1 to {_MAX_LENGTH:,} entries; rules need no list")
    if hasattr(values, "__array__"):
        validate_unmasked(values)
        values = np.asarray(values)
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        distinct = np.unique(values)
        return _build_labels(distinct, np.searchsorted(distinct, values))
    try:
        encoded = DictionaryEncodedColumn.of(values, _sort_labels)
    except TypeError:
        raise ValueError("it must be a flat list of indices or names") from None
    return _build_labels(encoded.values, encoded.codes)


def _sort_labels(distinct: Iterable[Any]) -> list[Any]:
    return sorted(distinct, key=lambda value: (isinstance(value, str), _validate_label(value)))


def _build_labels(distinct: Iterable[Any], codes: NDArray[Any]) -> Labels:
    return Labels(tuple(map(_validate_label, distinct)), codes.astype("<u4").tobytes())


LabelList = Annotated[
    Accepts[Labels, Row[int | str]],
    PlainValidator(_validate_labels),
    PlainSerializer(Labels.tolist),
]
"""Indices or names, from a list, an array or a series."""
