"""An experimental design: a base experiment, its axes, and the cells of their product."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._validation.parameters import format_specification, get_parameter, iter_parameters
from pyalgotalk.errors import LimitError
from pyalgotalk.study import phases
from pyalgotalk.study.axis import Axis

IndexArray = NDArray[np.int64]
MAX_CELL_COUNT = 100_000_000


@dataclass(frozen=True)
class Design:
    """Numbered cells, each of which assigns one value to every axis.

    Pickled sweeps depend on the field names.

    Attributes:
        experiment: The experiment whose parameters the axes replace.
        axes: The varied parameters.
        codes: Each cell's row-major index in the Cartesian product of the axes, in increasing
            order. None stands for the whole product.
        origins: For the result of `select_cells`, each cell's number in the parent design.
        restart_unchanged: As in `phases.build_experiments`. It is False only for runs that version
            0.2.0 simulated.
    """

    experiment: Any
    axes: tuple[Axis, ...]
    codes: IndexArray | None = None
    origins: IndexArray | None = None
    restart_unchanged: bool = True

    def __post_init__(self) -> None:
        validate_product_size(self.shape, is_dense=self.codes is None)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"restart_unchanged": False} | state)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def paths(self) -> list[str]:
        return [axis.path for axis in self.axes]

    @property
    def run_range(self) -> range:
        """The numbers of each cell's runs."""
        first_run = self.experiment.first_run
        return range(first_run, first_run + self.experiment.runs)

    @property
    def total_run_count(self) -> int:
        return len(self) * len(self.run_range)

    def __len__(self) -> int:
        return math.prod(self.shape) if self.codes is None else len(self.codes)

    def get_coordinates(self, cells: IndexArray) -> list[IndexArray]:
        """Returns, for each axis, the index of each cell's value."""
        return decode_coordinates(cells if self.codes is None else self.codes[cells], self.shape)

    def find_cells(self, coordinates: Sequence[IndexArray]) -> IndexArray:
        """Inverts `get_coordinates`. A combination that is not a cell gives −1."""
        codes = encode_coordinates(coordinates, self.shape)
        for indices in coordinates:
            codes[indices < 0] = -1
        if self.codes is None:
            return codes
        cells = np.searchsorted(self.codes, codes).clip(max=len(self) - 1)
        return np.where(self.codes[cells] == codes, cells, -1)

    def select_cells(self, cells: IndexArray, run_range: range) -> Design:
        """Returns the design of the increasing `cells`, without the axis values they do not use."""
        axes, coordinates = [], []
        for axis, indices in zip(self.axes, self.get_coordinates(cells), strict=True):
            used_indices, new_indices = np.unique(indices, return_inverse=True)
            axes.append(axis.select_values(used_indices.tolist()))
            coordinates.append(new_indices)
        codes = encode_coordinates(coordinates, tuple(map(len, axes)))
        experiment = replace(self.experiment, first_run=run_range.start, runs=len(run_range))
        return replace(self, experiment=experiment, axes=tuple(axes), codes=codes, origins=cells)

    def build_experiments(self) -> Sequence[Any]:
        """Returns the experiment of each cell."""
        coordinates = self.get_coordinates(np.arange(len(self)))
        columns = {
            axis.path: [axis.values[index] for index in indices.tolist()]
            for axis, indices in zip(self.axes, coordinates, strict=True)
        }
        return phases.build_experiments(self.experiment, len(self), columns, self.restart_unchanged)

    def with_constant_axes(self, paths: Iterable[str]) -> Design:
        """Returns the same cells with an axis for each of `paths`, at the experiment's value."""
        new_paths = [path for path in paths if path not in self.paths]
        annotations = dict(iter_parameters(self.experiment)) if new_paths else {}
        constant_axes = (
            Axis.from_values(path, annotations.get(path), [get_parameter(self.experiment, path)])
            for path in new_paths
        )
        return replace(self, axes=(*self.axes, *constant_axes))

    def get_parameter_values(self, path: str) -> list[Any]:
        """Returns the values of a parameter, including one inside a varied specification."""
        for axis in sorted(self.axes, key=lambda axis: -len(axis.path)):
            if f"{path}.".startswith(f"{axis.path}."):
                subpath = path[len(axis.path) + 1 :]
                return [get_parameter(item, subpath) if subpath else item for item in axis.values]
        return [get_parameter(self.experiment, path)]

    def describe_cell(self, cell: int) -> str:
        """Formats a cell's values for an error message, as in " (game.bias = 0.1)"."""
        assignments = []
        for axis, (index,) in zip(self.axes, self.get_coordinates(np.array([cell])), strict=True):
            text = axis.get_value_labels()[index] or format_specification(axis.values[index])
            assignments.append(f"{axis.path} = {text[:60]}")
        return f" ({', '.join(assignments)})" if assignments else ""


def validate_product_size(shape: Sequence[int], is_dense: bool) -> None:
    """Limits the cell count of a dense product, and keeps a sparse one's codes within int64."""
    if (size := math.prod(shape)) > (MAX_CELL_COUNT if is_dense else 2**62):
        raise LimitError(
            f"the grid's values have {size:,} combinations, and a sweep accepts at most "
            f"{MAX_CELL_COUNT:,} cells; split it into several sweeps"
        )


def build_axes(experiment: Any, values_by_path: Mapping[str, Sequence[Any]]) -> tuple[Axis, ...]:
    """Builds an axis for each full path. A specification's axis precedes those of its fields."""
    axes: dict[str, Axis] = {}
    for path in sorted(values_by_path, key=len):
        annotation = collect_annotations(experiment, axes.values(), [path])[path]
        axes[path] = Axis.from_values(path, annotation, values_by_path[path])
    return tuple(axes[path] for path in values_by_path)


def collect_annotations(
    experiment: Any, axes: Iterable[Axis], names: Iterable[str]
) -> dict[str, Any]:
    """`phases.collect_annotations`, including the fields of the specifications on `axes`."""
    specifications = {axis.path: axis.values for axis in axes if axis.column_type is str}
    return phases.collect_annotations(experiment, specifications, names)


def encode_coordinates(coordinates: Sequence[IndexArray], shape: Sequence[int]) -> IndexArray:
    """Converts an index along each axis to a row-major index in the product of the axes."""
    codes = np.zeros(len(coordinates[0]) if coordinates else 1, np.int64)
    for indices, size in zip(coordinates, shape, strict=True):
        codes = codes * size + indices
    return codes


def decode_coordinates(codes: IndexArray, shape: Sequence[int]) -> list[IndexArray]:
    """Inverts `encode_coordinates`."""
    return list(np.unravel_index(codes, shape)) if shape else []
