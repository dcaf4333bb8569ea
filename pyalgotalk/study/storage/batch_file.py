"""Encodes a batch as a Parquet file with a header and a checksum. See docs/formats.md."""

import io
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pyalgotalk import __version__
from pyalgotalk._io.checksum import compute_checksum
from pyalgotalk._io.study_guard import HEADER_KEY
from pyalgotalk._migrations import studies as migrations
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.mappings import parse_specification
from pyalgotalk._validation.specifications import to_json
from pyalgotalk.errors import InputError
from pyalgotalk.study.design import Design, IndexArray, build_axes, decode_coordinates
from pyalgotalk.study.frames import prepend_axes
from pyalgotalk.study.models import MODELS, get_model

FORMAT = 3
CHECKSUM_KEY = f"{HEADER_KEY}.sha256"
_CHECKSUM_PLACEHOLDER = "?" * 64


@dataclass(frozen=True)
class Header:
    """The description of a batch in its file's metadata. The field names are the JSON keys."""

    format: int
    version: str
    model: str
    experiment: dict[str, Any]
    grid: dict[str, list[Any]]
    cells: list[int]
    labels: dict[str, list[str | None]] = field(default_factory=dict)
    snapshots: bool = False

    @classmethod
    def from_design(cls, batch: Design, snapshots: bool, version: str = __version__) -> Header:
        assert batch.codes is not None
        return cls(
            format=FORMAT,
            version=version,
            model=get_model(batch.experiment).name,
            experiment=json.loads(to_json(batch.experiment)),
            grid={axis.path: list(axis.stored) for axis in batch.axes},
            cells=batch.codes.tolist(),
            labels={axis.path: axis.get_value_labels() for axis in batch.axes if axis.labels},
            snapshots=snapshots,
        )

    def to_design(self) -> Design:
        """Inverts `from_design`."""
        experiment = parse_specification(MODELS[self.model].package.Experiment, self.experiment)
        axes = tuple(
            axis.with_labels(self.labels[axis.path]) if axis.path in self.labels else axis
            for axis in build_axes(experiment, self.grid)
        )
        return Design(experiment, axes, np.array(self.cells, np.int64))

    @property
    def file_name(self) -> str:
        """A name that is derived from the batch's cells and runs."""
        text = json.dumps([self.experiment, self.grid, self.cells])
        return f"{compute_checksum(text.encode())[:20]}.parquet"

    @property
    def run_range(self) -> range:
        first_run = self.experiment["first_run"]
        return range(first_run, first_run + self.experiment["runs"])

    def find_coordinates(self, design: Design) -> list[IndexArray]:
        """Returns, for each axis of `design`, the index of each stored cell's value, or −1."""
        codes = np.array(self.cells, np.int64)
        shape = [len(values) for values in self.grid.values()]
        indices_by_path = dict(zip(self.grid, decode_coordinates(codes, shape), strict=True))
        coordinates = []
        for axis in design.axes:
            axis_indices = np.array(axis.find_indices(self.get_parameter_values(axis.path)))
            coordinates.append(axis_indices[indices_by_path.get(axis.path, np.zeros_like(codes))])
        return coordinates

    def get_parameter_values(self, path: str) -> list[Any]:
        """Returns the JSON-compatible values that the parameter at `path` takes in the file."""
        if path in self.grid:
            return self.grid[path]
        value: Any = self.experiment
        for name in path.split("."):
            # A field that is None may be omitted.
            value = value[int(name)] if isinstance(value, list) else value.get(name)
        return [value]


@dataclass(frozen=True)
class BatchFile:
    """A file whose checksum has been verified. `schema` has the model's columns, and no axes."""

    path: Path
    header: Header
    schema: "pl.Schema"

    @classmethod
    def from_path(cls, path: Path) -> BatchFile:
        data = path.read_bytes()
        fields = _read_header_fields(path, data)
        if fields["format"] > FORMAT:
            raise InputError(
                f"{path} has format {fields['format']}, and pyalgotalk {__version__} reads up to "
                f"format {FORMAT}; upgrade pyalgotalk"
            )
        header = Header(**migrations.upgrade_header(fields))
        schema = pl.scan_parquet(io.BytesIO(data)).collect_schema()
        for name in header.grid.keys() - MODELS[header.model].parameter_columns:
            del schema[name]
        return cls(path, header, schema)

    def read_rows(self) -> "pl.DataFrame":
        """Reads the model's columns."""
        return pl.read_parquet(self.path, columns=self.schema.names(), glob=False)


def encode_batch(header: Header, batch: Design, rows: "pl.DataFrame") -> bytes:
    """Returns the file's bytes, which include their own checksum.

    The axis columns contain values and not labels, since labels may differ between sweeps.
    """
    unlabelled = replace(batch, axes=tuple(replace(axis, labels=None) for axis in batch.axes))
    cells = np.repeat(np.arange(len(batch)), len(batch.run_range))
    column_names = {path: path for path in sorted(batch.paths)}
    frame = pl.DataFrame(prepend_axes(rows.get_columns(), unlabelled, cells, column_names))
    metadata = {
        HEADER_KEY: json.dumps(vars(header), separators=(",", ":")),
        CHECKSUM_KEY: _CHECKSUM_PLACEHOLDER,
    }
    buffer = io.BytesIO()
    frame.write_parquet(buffer, metadata=metadata, compression="zstd", compression_level=1)
    data = buffer.getvalue()
    return b"".join(_replace_last(data, _CHECKSUM_PLACEHOLDER, compute_checksum(data)))


def _read_header_fields(path: Path, data: bytes) -> Any:
    """Verifies the checksum of the file's `data`, and parses its header."""
    corruption_error = InputError(f"{path} is damaged; delete it, and a sweep recomputes its runs")
    try:
        metadata = pl.read_parquet_metadata(io.BytesIO(data))
    except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:
        raise corruption_error from None
    if not any(key.startswith(HEADER_KEY) for key in metadata):
        raise InputError(f"{path} is not part of a study; move it, or choose another directory")
    checksum = metadata.get(CHECKSUM_KEY, _CHECKSUM_PLACEHOLDER)
    if compute_checksum(*_replace_last(data, checksum, _CHECKSUM_PLACEHOLDER)) != checksum:
        raise corruption_error
    return json.loads(metadata[HEADER_KEY])


def _replace_last(data: bytes, old: str, new: str) -> tuple[bytes | memoryview, ...]:
    """Returns `data` with the last `old` replaced by `new`, as chunks that are not copies."""
    offset, view = data.rfind(old.encode()), memoryview(data)
    return view[:offset], new.encode(), view[offset + len(old) :]
