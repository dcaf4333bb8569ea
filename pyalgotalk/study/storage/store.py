"""A study directory: matches its batch files to a design, and adds or replaces files."""

import json
from dataclasses import replace
from pathlib import Path

from pyalgotalk import __version__
from pyalgotalk._io.lease import DirectoryWriter
from pyalgotalk._io.study_guard import BATCH_FILE_PATTERN
from pyalgotalk._migrations import studies as migrations
from pyalgotalk._runtime import require_polars
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import to_json
from pyalgotalk.errors import InputError
from pyalgotalk.study.design import Design, IndexArray
from pyalgotalk.study.execution.schedule import Schedule, intersect_ranges
from pyalgotalk.study.models import get_model
from pyalgotalk.study.storage.batch_file import BatchFile, Header, encode_batch
from pyalgotalk.study.storage.compatibility import (
    has_different_restarts,
    validate_compatible_axes,
    validate_same_experiment,
)
from pyalgotalk.study.storage.merge import merge_headers

FileMatch = tuple[BatchFile, IndexArray]
"""A file, and the number of each of its cells in a design, or −1."""


class StudyStore:
    """The batch files that `directory` contained when this object was created.

    Any grid over the study's experiment may read them and add to them.
    """

    def __init__(self, directory: Path) -> None:
        require_polars()
        if directory.exists() and not directory.is_dir():
            raise InputError(f"{directory} is a file; expected a directory for the study")
        self.directory = directory
        self._modification_times = self._read_modification_times()
        self._files = [BatchFile.from_path(path) for path in self._modification_times]
        self._varied_paths = [*{path: None for file in self._files for path in file.header.grid}]
        self._version_by_path = {file.path: file.header.version for file in self._files}
        self._replayed_path_by_name: dict[str, Path] = {}

    def has_changed(self) -> bool:
        """Whether a file was added, replaced or deleted since this object was created."""
        return self._read_modification_times() != self._modification_times

    def get_versions(self) -> set[str]:
        """Returns the versions of pyalgotalk that simulated the stored runs."""
        return set(self._version_by_path.values())

    def adapt_design(self, design: Design, has_explicit_seed: bool) -> Design:
        """Gives `design` the stored seed unless it has an explicit one, and the stored `init`."""
        if not self._files:
            return design
        stored = self._files[0].header.experiment
        if not has_explicit_seed:
            design = replace(design, experiment=replace(design.experiment, seed=stored["seed"]))
        return migrations.adopt_stored_init(stored, design)

    def build_design(self) -> Design:
        """Returns the design of all stored cells."""
        if not self._files:
            raise InputError(f"{self.directory} contains no study")
        headers, paths = [file.header for file in self._files], self._varied_paths
        for file in self._files:
            validate_same_experiment(file, headers[0].model, headers[0].experiment, paths)
            validate_compatible_axes(self.directory, [*file.header.grid], paths)
        has_old_restarts = any(has_different_restarts(file, paths) for file in self._files)
        if has_old_restarts and any(
            header.format >= migrations.FIRST_FORMAT_RESTARTING_UNCHANGED for header in headers
        ):
            raise InputError(
                f"{self.directory} mixes files of two studies, whose shocks restart decays by "
                "different rules; move the files that were copied into it"
            )
        return replace(merge_headers(headers, paths), restart_unchanged=not has_old_restarts)

    def match_files(
        self, design: Design, keep_snapshots: bool = False
    ) -> tuple[Schedule, list[FileMatch]]:
        """Returns the schedule of the runs that are not stored, and the files with the others.

        The schedule's design has a constant axis for each parameter that only the files vary.
        """
        model_name = get_model(design.experiment).name
        experiment = json.loads(to_json(design.experiment))
        varied_paths = [*self._varied_paths, *design.paths]
        for file in self._files:
            validate_same_experiment(file, model_name, experiment, varied_paths)
        if self._files:
            validate_compatible_axes(self.directory, self._varied_paths, design.paths)
        schedule = Schedule(design.with_constant_axes(self._varied_paths), keep_snapshots)
        matches = []
        for file in self._files:
            cells = schedule.design.find_cells(file.header.find_coordinates(schedule.design))
            if not schedule.mark_completed(cells[cells >= 0], file.header.run_range):
                raise InputError(f"{file.path} repeats runs of another file there; delete it")
            if intersect_ranges(file.header.run_range, design.run_range) and (cells >= 0).any():
                matches.append((file, cells))
        return schedule, matches

    def plan_schedule(self, design: Design, keep_snapshots: bool) -> Schedule:
        """Schedules the runs that are not stored, and the files that must be simulated again.

        Those are files that lack requested snapshots and, if anything is to be written, files
        whose results the current version defines differently.
        """
        schedule, matches = self.match_files(design, keep_snapshots)
        paths = schedule.design.paths
        if any(has_different_restarts(file, paths) for file in self._files):
            raise InputError(
                f"{self.directory} contains a different study: its shock did not restart the "
                "decays of an unchanged player, and this sweep restarts them in every cell; open "
                "the stored runs with study.load, or choose another directory"
            )
        incomplete_files = {
            file.path for file, _ in matches if keep_snapshots and not file.header.snapshots
        }
        if not incomplete_files and not schedule.count_missing_runs():
            return schedule
        if other_versions := self.get_versions() - {__version__, *migrations.EXTENSIBLE_VERSIONS}:
            raise InputError(
                f"{self.directory} was written by pyalgotalk {min(other_versions)}, whose results "
                f"may differ from those of {__version__}; install it, or choose another directory"
            )
        for file in self._files:
            is_incomplete, version = file.path in incomplete_files, file.header.version
            if is_incomplete or version != __version__:
                batch = file.header.to_design().with_constant_axes(paths)
                if is_incomplete or migrations.is_outdated(version, batch, file.read_rows):
                    schedule.replayed_batches.append(batch)
                    name = Header.from_design(batch, keep_snapshots).file_name
                    self._replayed_path_by_name[name] = file.path
        return schedule

    def add_axis_columns(self, writer: DirectoryWriter, paths: list[str]) -> None:
        """Rewrites each file that lacks a column for one of `paths`, so all share one schema."""
        for file in self._files:
            if len(file.header.grid) < len(paths):
                batch = file.header.to_design().with_constant_axes(paths)
                header = Header.from_design(batch, file.header.snapshots, file.header.version)
                writer.write_file(file.path, encode_batch(header, batch, file.read_rows()))

    def write_batch(self, writer: DirectoryWriter, batch: Design, rows: "pl.DataFrame") -> None:
        """Stores a batch. If it replaces a file of another version, that file is backed up."""
        header = Header.from_design(batch, "snapshots" in rows.columns)
        path = self._replayed_path_by_name.get(header.file_name, self.directory / header.file_name)
        previous_version = self._version_by_path.get(path, __version__)
        backup_path = self.directory / f"_{previous_version}" / path.name
        if previous_version != __version__ and not backup_path.exists():
            backup_path.parent.mkdir(exist_ok=True)
            writer.write_file(backup_path, path.read_bytes())
        writer.write_file(path, encode_batch(header, batch, rows))
        self._version_by_path[path] = __version__

    def _read_modification_times(self) -> dict[Path, int]:
        paths = sorted(self.directory.glob(BATCH_FILE_PATTERN))
        return {path: path.stat().st_mtime_ns for path in paths}
