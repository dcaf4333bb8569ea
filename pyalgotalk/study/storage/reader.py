"""Reads a design's runs from a study directory, all at once or in chunks."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.errors import InputError
from pyalgotalk.study.design import Design
from pyalgotalk.study.frames import COLLISION_SUFFIX, NESTED_COLUMNS, BatchRows, assemble_frame
from pyalgotalk.study.storage.store import FileMatch, StudyStore

SCAN_CHUNK_ROWS = 2**18
"""The approximate number of rows that a lazy scan reads at a time."""


class RunReader:
    """The stored runs of `design`. With `require_complete`, a missing run is an error."""

    def __init__(
        self,
        directory: Path,
        design: Design,
        column_names: Mapping[str, str],
        require_complete: bool,
    ) -> None:
        self._design, self._column_names = design, column_names
        schedule, matches = StudyStore(directory).match_files(design)
        if require_complete and (missing_count := schedule.count_missing_runs()):
            raise InputError(
                f"{missing_count:,} runs are missing from {directory}; repeat the sweep"
            )
        # Polars uses a thread for each scan, so files with the same layout share one.
        groups: dict[tuple[int, str], list[FileMatch]] = {}
        for file, cells in sorted(matches, key=lambda m: (m[1][0], m[0].header.run_range.start)):
            layout = len(file.header.run_range), str(file.schema)
            groups.setdefault(layout, []).append((file, cells))
        self._file_groups = list(groups.values())

    def read_frame(self, is_selected: Callable[[str], bool], cell_range: range) -> "pl.DataFrame":
        """Reads the cells in `cell_range`, with the model's columns that satisfy `is_selected`."""
        batches: list[BatchRows] = []
        for group in self._file_groups:
            schema = group[0][0].schema
            names = list(filter(is_selected, schema))
            paths, cell_arrays = [], [np.zeros(0, np.int64)]
            for file, cells in group:
                is_in_range = (cells >= cell_range.start) & (cells < cell_range.stop)
                if is_in_range.any():
                    paths.append(file.path)
                    cell_arrays.append(np.where(is_in_range, cells, -1))
            # The extra columns are axes, which a concurrent sweep may be adding to the files.
            query = (
                pl.scan_parquet(paths, glob=False, schema=schema, extra_columns="ignore")
                if paths
                else pl.LazyFrame(schema=schema)
            )
            batches.append((np.concatenate(cell_arrays), query.select(names).collect()))
        return assemble_frame(batches, self._design, self._column_names)

    def scan_runs(self) -> "pl.LazyFrame":
        """Returns a query that reads the requested columns of a few cells at a time."""
        schema = self.read_frame(lambda name: name not in NESTED_COLUMNS, range(0)).schema
        chunk_size = max(SCAN_CHUNK_ROWS // len(self._design.run_range), 1)

        def iter_chunks(
            projection: list[str] | None,
            predicate: pl.Expr | None,
            row_limit: int | None,
            _batch_size: int | None,
        ) -> Iterator[pl.DataFrame]:
            names = schema.names() if projection is None else projection
            stored_names = {"run", *(name.removesuffix(COLLISION_SUFFIX) for name in names)}
            stored_names.difference_update(NESTED_COLUMNS)
            for start in range(0, len(self._design), chunk_size):
                chunk = self.read_frame(stored_names.__contains__, range(start, start + chunk_size))
                chunk = chunk.slice(0, row_limit).select(names)
                yield chunk if predicate is None else chunk.filter(predicate)
                if row_limit is not None and not (row_limit := row_limit - len(chunk)):
                    return

        return pl.io.plugins.register_io_source(iter_chunks, schema=schema, is_pure=True)
