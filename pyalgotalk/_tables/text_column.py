"""A column of text that stays in a polars series, so that its cells are never Python objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._io.dictionary_encoding import DictionaryEncodedColumn
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._tables.column import Column


class TextCells(Sequence[str]):
    """A series of text without nulls, as a sequence."""

    def __init__(self, series: pl.Series) -> None:
        self.series = series

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, index: Any) -> Any:
        return self.series[int(index)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.series)


@dataclass(frozen=True)
class TextColumn(Column):
    """A `Column` whose steps over all rows run in polars."""

    cells: TextCells

    def _filter_cells(self, mask: NDArray[np.bool_]) -> TextCells:
        return TextCells(self.cells.series.filter(pl.Series(mask)))

    def _encode_cells(self) -> DictionaryEncodedColumn:
        values = self.cells.series.unique(maintain_order=True)
        codes = self.cells.series.cast(pl.Enum(values)).to_physical().to_numpy()
        return DictionaryEncodedColumn(values.to_list(), codes.astype(np.int64))

    def _parse_plain_integers(self) -> NDArray[np.int64] | None:
        integers = self.cells.series.cast(pl.Int64, strict=False)
        if integers.has_nulls():
            return super()._parse_plain_integers()
        return integers.to_numpy(writable=True)
