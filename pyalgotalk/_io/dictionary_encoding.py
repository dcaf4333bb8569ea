"""Dictionary encoding of a column, so that each distinct value is processed once."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class DictionaryEncodedColumn:
    """A column whose cell in row `i` is `values[codes[i]]`."""

    values: list[Any]
    codes: NDArray[np.int64]

    @classmethod
    def of(
        cls, cells: Sequence[Hashable], order_values: Callable[[Iterable[Any]], list[Any]] = list
    ) -> DictionaryEncodedColumn:
        """Encodes `cells`. `order_values` receives the distinct ones in order of appearance."""
        values = order_values(dict.fromkeys(cells))
        codes = map(dict(zip(values, itertools.count())).__getitem__, cells)
        return cls(values, np.fromiter(codes, np.int64, len(cells)))

    def map_values(self, function: Callable[[Any], Hashable]) -> DictionaryEncodedColumn:
        """Applies `function` to each value, and merges the results that are equal."""
        return self.replace_values(list(map(function, self.values)))

    def replace_values(self, values: Sequence[Hashable]) -> DictionaryEncodedColumn:
        """Replaces `self.values[i]` by `values[i]`, and merges the values that are equal."""
        if len(set(values)) == len(values):
            return DictionaryEncodedColumn(list(values), self.codes)
        # A float denotes its shortest decimal, so it is not merged with an equal `Fraction`.
        merged = DictionaryEncodedColumn.of([(value, type(value)) for value in values])
        return DictionaryEncodedColumn(
            [value for value, _ in merged.values], merged.codes[self.codes]
        )

    def find_first_row(self, code: int) -> int:
        """Returns the index of the first row that holds `values[code]`."""
        return int(np.argmax(self.codes == code))
