"""Tracks the pending runs of a design, and divides them into batches (guided self-scheduling)."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pyalgotalk.study import phases
from pyalgotalk.study.design import Design, IndexArray
from pyalgotalk.study.execution.sizes import count_max_rows_per_run, get_max_list_length
from pyalgotalk.study.models import CHEAP_TALK, get_model

RUN_OVERHEAD_NANOSECONDS = 5_000
MIN_BATCH_NANOSECONDS = 2e7
"""Makes the cost of writing a batch's file negligible."""
MAX_BATCH_NANOSECONDS = 3e9
"""Limits the work that a crash loses."""
BATCHES_PER_WORKER = 8
MIN_REMAINING_BATCHES_PER_WORKER = 4
"""Exceeds a worker's queue length, so that no queue contains much of the remaining work."""
MAX_BATCH_CELLS = 2048
MAX_BATCH_RUNS = 8192
MAX_BATCH_LIST_ENTRIES = 2**19
CELL_CHUNK_SIZE = 2**16
BLOCK_CELL_COUNT = 16
"""Cells that share their draws run in the lanes of vectors. A block of them fills two vectors."""
MIN_BLOCK_RUNS = 16
"""Keeps the vectors full when the runs of most cells of a block have stopped early."""

_CellMask = NDArray[np.bool_]


class Schedule:
    """The runs of `design` that are not marked as completed, and `replayed_batches`."""

    def __init__(self, design: Design, keep_snapshots: bool = False) -> None:
        self.design = design
        self.replayed_batches: list[Design] = []
        """Stored batches to simulate again, without dividing them."""
        entry_count = get_max_list_length(design) * count_max_rows_per_run(design, keep_snapshots)
        self._max_batch_runs = max(min(MAX_BATCH_RUNS, MAX_BATCH_LIST_ENTRIES // entry_count), 1)
        self._model = get_model(design.experiment)
        self._completed: dict[range, _CellMask] = {}

    def mark_completed(self, cells: IndexArray, run_range: range) -> bool:
        """Marks these runs of `cells` as completed. Returns False if any was already marked."""
        run_range = intersect_ranges(run_range, self.design.run_range)
        if not run_range or not len(cells):
            return True
        for other_range, mask in self._completed.items():
            if intersect_ranges(run_range, other_range) and mask[cells].any():
                return False
        self._completed.setdefault(run_range, np.zeros(len(self.design), np.bool_))[cells] = True
        return True

    def count_missing_runs(self) -> int:
        """Counts the runs that are not completed."""
        return sum(len(cells) * len(run_range) for cells, run_range in self._iter_missing())

    def count_replayed_runs(self) -> int:
        return sum(batch.total_run_count for batch in self.replayed_batches)

    def count_pending_runs(self) -> int:
        return self.count_missing_runs() + self.count_replayed_runs()

    def estimate_cost(self, batch: Design) -> float:
        """Estimates the nanoseconds that `batch` takes."""
        run_costs = self._estimate_run_costs(batch, np.arange(len(batch)))
        return float(run_costs.sum()) * len(batch.run_range)

    def estimate_pending_cost(self) -> float:
        """Estimates the nanoseconds that all pending runs take."""
        return sum(map(self.estimate_cost, self.replayed_batches)) + sum(
            float(self._estimate_run_costs(self.design, cells).sum()) * len(run_range)
            for cells, run_range in self._iter_missing()
        )

    def iter_batches(self, worker_count: int, *, is_gpu: bool = False) -> Iterator[Design]:
        """Yields the pending runs as batches: several whole cells, or some runs of one cell or of
        a block of cells that share their draws.

        The last batches are smaller, so that the workers finish at about the same time. A GPU
        takes as long for a few runs as for thousands, so there each batch is as large as it can be.
        """
        remaining_cost = self.estimate_pending_cost()
        worker_cost = remaining_cost / worker_count
        default_cost = remaining_cost / (worker_count * BATCHES_PER_WORKER)

        def compute_target_cost() -> float:
            tail_cost = remaining_cost / (worker_count * MIN_REMAINING_BATCHES_PER_WORKER)
            target_cost = max(min(default_cost, tail_cost), MIN_BATCH_NANOSECONDS)
            return worker_cost if is_gpu else min(target_cost, MAX_BATCH_NANOSECONDS)

        yield from self.replayed_batches
        for missing_cells, run_range in self._iter_missing():
            cells = missing_cells
            for block in [] if is_gpu else self._find_blocks(missing_cells, len(run_range)):
                run_cost = self._estimate_run_costs(self.design, block).sum()
                max_run_count = self._max_batch_runs // len(block)
                if run_cost > worker_cost or not max_run_count:
                    continue
                # The smallest batch is a fraction of a worker's share, so that none is left idle.
                unit = max(int(worker_cost / run_cost) // MIN_REMAINING_BATCHES_PER_WORKER, 1)
                unit, runs = min(unit, MIN_BLOCK_RUNS, max_run_count), run_range
                while runs:
                    run_count = min(int(compute_target_cost() / run_cost), max_run_count)
                    batch_runs = runs[: max(run_count // unit, 1) * unit]
                    yield self.design.select_cells(block, batch_runs)
                    remaining_cost -= run_cost * len(batch_runs)
                    runs = runs[len(batch_runs) :]
                cells = np.delete(cells, np.searchsorted(cells, block))
            run_costs, cell_offset, run_offset = self._estimate_run_costs(self.design, cells), 0, 0
            max_cell_count = min(self._max_batch_runs // len(run_range), MAX_BATCH_CELLS)
            while cell_offset < len(cells):
                target_cost = compute_target_cost()
                # A cell that is partly scheduled must be finished on its own.
                candidates = run_costs[cell_offset:][: 0 if run_offset else max_cell_count]
                cumulative_costs = np.cumsum(candidates) * len(run_range)
                whole_cell_count = int(np.searchsorted(cumulative_costs, target_cost, "right"))
                run_count = len(run_range)
                if not whole_cell_count:
                    run_count = self._round_run_count(int(target_cost / run_costs[cell_offset]))
                cell_slice = slice(cell_offset, cell_offset + max(whole_cell_count, 1))
                batch_runs = run_range[run_offset : run_offset + run_count]
                yield self.design.select_cells(cells[cell_slice], batch_runs)
                remaining_cost -= run_costs[cell_slice].sum() * len(batch_runs)
                run_offset += run_count
                if run_offset >= len(run_range):
                    cell_offset, run_offset = cell_slice.stop, 0

    def iter_validation_batches(self) -> Iterator[Design]:
        """Yields every cell with missing runs, with the most runs that a batch can give it."""
        for cells, run_range in self._iter_missing():
            for offset in range(0, len(cells), MAX_BATCH_CELLS):
                batch_cells = cells[offset : offset + MAX_BATCH_CELLS]
                yield self.design.select_cells(batch_cells, run_range[: self._max_batch_runs])

    def _find_blocks(self, cells: IndexArray, run_count: int) -> list[IndexArray]:
        """Returns disjoint blocks of `cells` that share their draws.

        Cells with a low cost need no blocks, since every batch has many of them.
        """
        if self._model is not CHEAP_TALK:
            return []
        block_costs = self._estimate_run_costs(self.design, cells) * run_count * BLOCK_CELL_COUNT
        cells = cells[block_costs > MIN_BATCH_NANOSECONDS]
        if not len(cells):
            return []
        from pyalgotalk.cheap_talk._execution import find_sweeps

        experiments = self.design.select_cells(cells, range(run_count)).build_experiments()
        # The last block of a sweep takes a remainder of less than half a block.
        blocks: list[IndexArray] = []
        for indices in find_sweeps(experiments):
            last_start = len(indices) - BLOCK_CELL_COUNT // 2
            starts = range(BLOCK_CELL_COUNT, last_start + 1, BLOCK_CELL_COUNT)
            blocks += map(np.sort, np.split(cells[indices], starts))
        return blocks

    def _round_run_count(self, run_count: int) -> int:
        """Limits `run_count` to a batch's maximum, and rounds it to whole groups of lanes."""
        lane_count = self._model.lane_count
        return max(min(run_count, self._max_batch_runs) // lane_count, 1) * lane_count

    def _iter_missing(self) -> Iterator[tuple[IndexArray, range]]:
        """Yields chunks of cells, each with a range of runs that all of them lack."""
        for run_range, is_completed in self._iter_run_ranges():
            for offset in range(0, len(is_completed), CELL_CHUNK_SIZE):
                cells = offset + np.flatnonzero(~is_completed[offset : offset + CELL_CHUNK_SIZE])
                if len(cells):
                    yield cells, run_range

    def _iter_run_ranges(self) -> Iterator[tuple[range, _CellMask]]:
        """Yields the maximal ranges of runs over which the same cells are completed."""
        all_runs = self.design.run_range
        toggles_by_run = defaultdict[int, list[_CellMask]](list)
        for run_range, mask in self._completed.items():
            toggles_by_run[run_range.start].append(mask)
            toggles_by_run[run_range.stop].append(mask)
        start, is_completed = all_runs.start, np.zeros(len(self.design), np.bool_)
        for boundary, _ in pairwise(sorted({*toggles_by_run, all_runs.stop})):
            is_toggled = np.logical_xor.reduce(toggles_by_run[boundary])
            if is_toggled.any():
                if boundary > start:
                    yield range(start, boundary), is_completed
                start, is_completed = boundary, is_completed ^ is_toggled
        yield range(start, all_runs.stop), is_completed

    def _estimate_run_costs(self, design: Design, cells: IndexArray) -> NDArray[np.float64]:
        """Estimates the nanoseconds of one run of each of `cells`, over all its phases."""
        field = self._model.step_count_field
        base_step_count = 0 if field in design.paths else getattr(design.experiment, field) or 1
        step_counts = np.full(len(cells), float(base_step_count))
        for axis_index, axis in enumerate(design.axes):
            if phases.split_prefix(axis.path)[1] == field:
                value_indices = design.get_coordinates(cells)[axis_index].tolist()
                step_counts += [axis.values[index] or 1 for index in value_indices]
        return np.asarray(step_counts * self._model.step_nanoseconds + RUN_OVERHEAD_NANOSECONDS)


def intersect_ranges(first: range, second: range) -> range:
    """Returns the intersection of two ranges whose step is 1."""
    return range(max(first.start, second.start), min(first.stop, second.stop))
