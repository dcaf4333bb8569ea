"""`Sweep`, the result of a parameter sweep."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pyalgotalk import __version__
from pyalgotalk._io.disk import PathArgument
from pyalgotalk._runtime import require_polars
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Device, Threads
from pyalgotalk.errors import InputError
from pyalgotalk.study.design import Design
from pyalgotalk.study.differences import find_baseline_cells, summarise_differences
from pyalgotalk.study.execution.options import DEFAULT_MAX_BYTES, ExecutionOptions
from pyalgotalk.study.execution.runner import run_in_directory, run_in_memory
from pyalgotalk.study.frames import COLLISION_SUFFIX, NESTED_COLUMNS, BatchRows, assemble_frame
from pyalgotalk.study.grid import append_phase
from pyalgotalk.study.storage.reader import RunReader
from pyalgotalk.study.summary import Level, Names, get_runs_frame, summarise_groups


@dataclass(frozen=True, repr=False, eq=False)
class Sweep:
    """The runs of every cell of a grid.

    Attributes:
        folder: The directory in which the runs are stored, if any. They are read on first access.
        computed: The number of runs that this call added. The others were already stored.
        replayed: The number of stored runs that it simulated again, because their files lacked
            the requested snapshots or had results that are now defined differently.
        version: The version of pyalgotalk that simulated the runs, or a comma-separated list.

    Example:
        >>> result = study.sweep(ct.Game(states=3), grid={"bias": [0, 0.1]}, runs=4, periods=100)
        >>> result.cell_count, len(result.runs), result.experiments[1].game.bias
        (2, 8, 0.1)
    """

    _design: Design
    _names: Mapping[str, str]
    _frames: tuple[BatchRows, ...]
    folder: Path | None
    computed: int
    version: str
    replayed: int = 0
    _whole: bool = True
    """Whether every cell must have all its runs. The result of `load` may be partial."""

    @property
    def experiment(self) -> Any:
        """The experiment whose parameters the grid replaces."""
        return self._design.experiment

    @property
    def seed(self) -> int:
        """The seed. Run r of every cell draws from the same stream."""
        return int(self.experiment.seed)

    @property
    def grid(self) -> dict[str, list[Any]]:
        """The values of each varied parameter, by the name of its column."""
        return {self._names[axis.path]: list(axis.values) for axis in self._design.axes}

    @property
    def cell_count(self) -> int:
        """The number of cells."""
        return len(self._design)

    @functools.cached_property
    def experiments(self) -> Sequence[Any]:
        """The experiment of each cell, by the number in the column `cell`."""
        return tuple(self._design.build_experiments())

    @functools.cached_property
    def runs(self) -> "pl.DataFrame":
        """A row for each run of each cell.

        After `cell` comes a column for each varied parameter, and then those of the model's
        `Result.runs`. A model's column with a parameter's name gets the suffix `_result`.

        Columns:
            cell: The cell's number, from 0. The grid's last parameter varies fastest.
        """
        return self._build_frame(lambda name: name not in NESTED_COLUMNS)

    @functools.cached_property
    def snapshots(self) -> "pl.DataFrame":
        """`cell` and the varied parameters, beside each cell's `Result.snapshots`."""
        return self._unnest_table("snapshots", "sweep with snapshots= and keep_snapshots=True")

    @functools.cached_property
    def curve(self) -> "pl.DataFrame":
        """`cell` and the varied parameters, beside each cheap-talk cell's `Result.curve`."""
        return self._unnest_table("curve", "sweep a cheap-talk game with payoff_window=")

    @functools.cached_property
    def partition_shares(self) -> "pl.DataFrame":
        """`cell` and the varied parameters, beside each cell's `Result.partition_shares`."""
        return self._unnest_table("partition_shares", "sweep with partition_shares_from=")

    def scan(self) -> "pl.LazyFrame":
        """`runs` as a lazy query, which reads only the columns that it needs from `folder`."""
        if self.folder is None:
            return self.runs.lazy()
        return RunReader(self.folder, self._design, self._names, self._whole).scan_runs()

    def summary(
        self,
        measures: str | Iterable[str] | None = None,
        *,
        level: float = 0.95,
        standard_errors: bool = False,
    ) -> "pl.DataFrame":
        """Means over each cell's runs, with confidence intervals as `summarise` defines them.

        Args:
            measures: The columns to average. The default is every numeric or Boolean column.
            level: The confidence level.
            standard_errors: Whether to add the standard error of each mean `x` as `x_se`.

        Returns:
            A polars frame with a row for each cell: `cell`, the varied parameters, and the
            columns that `summarise` makes.
        """
        frame, axes = get_runs_frame(self), [*self.grid]
        return summarise_groups(frame, ["cell"], axes, measures, level, standard_errors)  # type: ignore[arg-type]

    @validate_arguments
    def compare_cells(
        self,
        measures: Names | None = None,
        *,
        baseline: Mapping[str, Any] | None = None,
        level: Level = 0.95,
        standard_errors: bool = False,
    ) -> "pl.DataFrame":
        """The mean paired difference between each cell and its baseline, with an interval.

        Run r of a cell is paired with run r of its baseline. They draw from the same random
        stream, so the noise that they share cancels. The interval is Student's on the differences,
        and Bonett and Price's for a Boolean column. A pair that contains a null is ignored. Each
        interval holds on its own: for m simultaneous ones, use `level=1 - 0.05 / m`.

        Args:
            measures: The columns to compare. The default is every numeric or Boolean column.
            baseline: The control's value or label for one or more of the grid's parameters, as in
                `{"sender": "Q"}`. A cell's baseline has those values, and the cell's own values
                of the other parameters. The default compares every cell with cell 0.
            level: The confidence level.
            standard_errors: Whether to add the standard error of each difference `x` as `x_se`.

        Returns:
            A polars frame with a row for each cell that has a baseline other than itself: `cell`,
            `baseline_cell`, the varied parameters, the number of paired `runs`, and for each
            measure `x` the difference `x` and its bounds `x_low` and `x_high`.

        Example:
            >>> grid = {"bias": [0, 0.1], "epsilon": [0.1, 0.3]}
            >>> result = study.sweep(ct.Game(states=3), grid=grid, runs=4, periods=100, seed=0)
            >>> effects = result.compare_cells("information", baseline={"epsilon": 0.1})
            >>> effects.select("bias", "epsilon", "baseline_cell").rows()
            [(0.0, 0.3, 0), (0.1, 0.3, 2)]
        """
        baseline_cells = find_baseline_cells(self._design, self._names, baseline)
        return summarise_differences(
            get_runs_frame(self), [*self.grid], baseline_cells, measures, level, standard_errors
        )

    @validate_arguments
    def resume(
        self,
        periods: Any,
        *,
        out: PathArgument | None = None,
        keep_snapshots: bool = False,
        executor: Any = None,
        threads: Threads | None = None,
        progress: bool | None = None,
        max_bytes: Count = DEFAULT_MAX_BYTES,
        memory_limit: Count | None = None,
        device: Device = "cpu",
        **changes: Any,
    ) -> Self:
        """Continues every cheap-talk run from its learned state, optionally after a shock.

        A cell's rows equal those of `Result.resume`. A sweep stores no learned tables, so the runs
        are simulated again from period 0; `then.periods` in the first grid avoids that. A player
        that `changes` names restarts its decays in every cell, even where its value is unchanged.
        The arguments from `out` to `device` are those of `sweep`.

        Args:
            periods: The number of further periods.
            **changes: The parameters of the game and the players in the new phase, named as in a
                grid. Like `periods`, each may have several values.

        Returns:
            A new sweep, with a column such as `then.bias` for each change.

        Example:
            >>> biased = study.sweep(ct.Game(states=3), grid={"bias": [0.1, 0.2]}, periods=100)
            >>> biased.resume(periods=50, bias=0).grid
            {'bias': [0.1, 0.2], 'then.periods': [50], 'then.bias': [0.0]}
        """
        design, column_names = append_phase(self._design, {"periods": periods, **changes})
        options = ExecutionOptions(
            keep_snapshots=keep_snapshots,
            executor=executor,
            threads=threads,
            progress=progress,
            max_bytes=max_bytes,
            memory_limit=memory_limit,
            device=device,
        )
        return self._run_design(design, {**self._names, **column_names}, out, options)

    @classmethod
    def _run_design(
        cls,
        design: Design,
        column_names: Mapping[str, str],
        directory: Path | None,
        options: ExecutionOptions,
        has_explicit_seed: bool = True,
    ) -> Self:
        if directory is None:
            batches = run_in_memory(design, options)
            return cls(design, column_names, batches, None, design.total_run_count, __version__)
        directory = directory.absolute()
        report = run_in_directory(design, directory, has_explicit_seed, options)
        return cls(
            report.design,
            column_names,
            (),
            folder=directory,
            computed=report.added_run_count,
            version=", ".join(sorted(report.versions)),
            replayed=report.replayed_run_count,
        )

    def _build_frame(self, is_selected: Callable[[str], bool]) -> "pl.DataFrame":
        """Returns `cell`, the axes, and the model's columns whose names satisfy `is_selected`."""
        if self.folder is not None:
            reader = RunReader(self.folder, self._design, self._names, self._whole)
            return reader.read_frame(is_selected, range(self.cell_count))
        batches = (
            (cells, pl.DataFrame([column for column in frame if is_selected(column.name)]))
            for cells, frame in self._frames
        )
        return assemble_frame(batches, self._design, self._names)

    def _unnest_table(self, name: str, hint: str) -> "pl.DataFrame":
        require_polars()
        frame = self._build_frame({"run", name}.__contains__)
        *_, column = frame
        is_present = column.name.removesuffix(COLLISION_SUFFIX) == name and column.dtype.is_nested()
        if not is_present or column.has_nulls():
            raise InputError(f"some of the sweep's runs have no {name}; {hint}")
        return frame.explode(column.name, empty_as_null=False).unnest(column.name)

    def __repr__(self) -> str:
        axes = " × ".join(
            f"{len(axis):,} of {self._names[axis.path]}" for axis in self._design.axes
        )
        cell_count, run_count = self.cell_count, self.experiment.runs
        text = (
            f"Sweep of {cell_count:,} cell{'s' * (cell_count != 1)} ({axes or 'no axes'}), "
            f"{run_count:,} run{'s' * (run_count != 1)} each, seed {self.seed}"
        )
        if self.folder is None:
            return text
        replayed = f" and {self.replayed:,} replayed" if self.replayed else ""
        return f"{text}, {self.computed:,} runs computed{replayed}, in {self.folder}"
