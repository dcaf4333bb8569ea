"""Stores a result as a directory of Parquet tables and a JSON index.

A table's file name contains its checksum. The index lists the tables and is written last, so a
reader sees either the previous result or the new one.
"""

import io
import json
import re
from pathlib import Path
from typing import Annotated, Any

import pydantic

from pyalgotalk._io.checksum import compute_checksum
from pyalgotalk._io.frames import Columns, NullableColumn, build_dataframe
from pyalgotalk._io.lease import DirectoryWriter, lock_directory
from pyalgotalk._io.study_guard import validate_study_unaffected
from pyalgotalk._runtime import require_polars
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import to_json
from pyalgotalk.cheap_talk.custom import Absent
from pyalgotalk.cheap_talk.experiment import Experiment
from pyalgotalk.errors import InputError

FORMAT = 2
"""Format 1 differs only in its checkpoints, which `Result` converts."""
INDEX_FILE_NAME = "result.json"
TABLE_FILE_PATTERN = r"^(\w+)-[0-9a-f]{12}\.parquet$"
LOCK_WAIT_SECONDS = 600
"""How long a save waits for other saves to the same directory."""


class _Index(pydantic.BaseModel):
    format: int
    version: str
    experiment: dict[str, Any]
    tables: dict[str, Annotated[str, pydantic.Field(pattern=TABLE_FILE_PATTERN)]]
    digest: str = ""

    def compute_digest(self) -> str:
        """Returns the checksum of all fields other than `digest`."""
        return compute_checksum(json.dumps(self.model_dump(exclude={"digest"})).encode())


def validate_result_directory(directory: Path) -> None:
    """Raises `InputError` if saving to `directory` would damage a file or a study."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"path is {str(directory)!r}, which is a file; expected a directory")
    validate_study_unaffected(directory / "runs.parquet")
    if (directory / INDEX_FILE_NAME).exists():
        _read_index(directory)


def write_result(
    directory: Path, experiment: Experiment, version: str, tables: dict[str, Columns]
) -> None:
    """Atomically replaces the result in `directory`. Concurrent calls take turns."""
    require_polars()
    validate_result_directory(directory)
    experiment_fields = json.loads(to_json(experiment))
    with lock_directory(directory, "save", LOCK_WAIT_SECONDS) as writer:
        validate_result_directory(directory)  # Another writer may have had the lock meanwhile.
        previous_files = _list_indexed_files(directory)
        try:
            files = {name: _write_table(writer, name, columns) for name, columns in tables.items()}
            index = _Index(
                format=FORMAT, version=version, experiment=experiment_fields, tables=files
            )
            index.digest = index.compute_digest()
            writer.write_file(directory / INDEX_FILE_NAME, index.model_dump_json(indent=1).encode())
        finally:
            _delete_orphaned_tables(writer, previous_files)


def read_result(directory: Path) -> tuple[Experiment, str, dict[str, Columns]]:
    """Returns the experiment, the version and the tables that `write_result` stored."""
    require_polars()
    index, table_bytes = _read_consistent_files(directory)
    tables = {
        name: {series.name: _convert_series(series) for series in pl.read_parquet(data)}
        for name, data in table_bytes.items()
    }
    for phase in (index.experiment, *index.experiment.get("before", ())):
        senders = (
            phase["sender"] if isinstance(phase.get("sender"), list) else [phase.get("sender")]
        )
        for agent in (*senders, phase.get("receiver")):
            if isinstance(agent, dict) and agent.get("kind") == "custom":
                agent["player"] = Absent(str(agent.get("player")))
    return Experiment(**index.experiment), index.version, tables


def _format_file_name(table_name: str, data: bytes) -> str:
    return f"{table_name}-{compute_checksum(data)[:12]}.parquet"


def _write_table(writer: DirectoryWriter, table_name: str, columns: Columns) -> str:
    """Writes one table, and returns its file name."""
    build_dataframe(columns).write_parquet(buffer := io.BytesIO())
    data = buffer.getvalue()
    file_name = _format_file_name(table_name, data)
    writer.write_file(writer.directory / file_name, data)
    return file_name


def _list_indexed_files(directory: Path) -> set[str]:
    has_index = (directory / INDEX_FILE_NAME).exists()
    return set(_read_index(directory).tables.values()) if has_index else set()


def _delete_orphaned_tables(writer: DirectoryWriter, previous_files: set[str]) -> None:
    """Deletes the tables of replaced results and of interrupted saves.

    A file that no index has listed counts as a table only if its name contains its checksum.
    """
    indexed_files = _list_indexed_files(writer.directory)
    for path in list(writer.directory.iterdir()):
        match = re.match(TABLE_FILE_PATTERN, path.name)
        if not match or path.name in indexed_files:
            continue
        if path.name in previous_files or _read_table(path, match[1]) is not None:
            writer.delete_file(path)


def _read_table(path: Path, table_name: str) -> bytes | None:
    """Returns the file's bytes, or None if it is missing or does not match its checksum."""
    try:
        data = path.read_bytes()
    except FileNotFoundError, IsADirectoryError:
        return None
    return data if _format_file_name(table_name, data) == path.name else None


def _read_consistent_files(directory: Path) -> tuple[_Index, dict[str, bytes]]:
    """Reads the index and its tables, and starts again if a concurrent save deletes a table."""
    index_path = directory / INDEX_FILE_NAME
    while True:
        revision = _get_file_revision(index_path)
        index, table_bytes = _read_index(directory), {}
        if index.digest != index.compute_digest():
            raise InputError(f"{index_path} was edited: its digest does not match its other fields")
        for table_name, file_name in index.tables.items():
            if (data := _read_table(directory / file_name, table_name)) is None:
                break
            table_bytes[table_name] = data
        else:
            return index, table_bytes
        if _get_file_revision(index_path) == revision:
            raise InputError(
                f"{directory / file_name} is missing, or has changed since it was saved"
            )


def _get_file_revision(path: Path) -> tuple[int, int] | None:
    """Returns a value that changes whenever the file is replaced, even by equal bytes."""
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


def _read_index(directory: Path) -> _Index:
    path = directory / INDEX_FILE_NAME
    if not path.is_file():
        raise InputError(
            f"{directory} has no {INDEX_FILE_NAME}; expected a directory that Result.save wrote"
        )
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields, dict) and fields.get("format", FORMAT) not in (1, FORMAT):
            raise ValueError(
                f"its format is {fields['format']!r}, and this version reads 1 and {FORMAT}"
            )
        return _Index.model_validate(fields)
    except pydantic.ValidationError as validation_error:
        details = validation_error.errors()[0]
        cause = f"{'.'.join(map(str, details['loc']))}: {details['msg']}"
    except ValueError as error:
        cause = str(error)
    raise InputError(f"{path} is not the index of a saved result: {cause}")


def _convert_series(series: "pl.Series") -> Any:
    """Converts a column to the arrays that `build_dataframe` takes."""
    if series.dtype == pl.String:
        return series.to_list()
    if series.has_nulls():
        is_valid = series.is_not_null().to_numpy()
        return NullableColumn(
            values=series.fill_null(strategy="zero").to_numpy(), is_valid=is_valid
        )
    if not isinstance(series.dtype, pl.List):
        return series.to_numpy()
    lengths = series.list.len().cast(pl.Int64)
    return series.filter(lengths > 0).explode().to_numpy(), lengths.to_numpy()
