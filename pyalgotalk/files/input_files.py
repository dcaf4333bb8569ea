"""Opens and decodes input files, and reports any failure as an `InputError` with the path."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyalgotalk._io.disk import validate_not_output
from pyalgotalk.errors import InputError, LimitError

MAX_CHARACTERS = 2**28
_MAX_BYTES_PER_CHARACTER = 4
_DOS_END_OF_FILE = "\x1a"
_BYTE_ORDER_MARK_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")


@contextmanager
def prefix_errors(path: Path) -> Iterator[None]:
    """Prefixes `path` to the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


@contextmanager
def open_input(path: Path) -> Iterator[io.BufferedReader]:
    """Opens a file for binary reading, unless the running command would overwrite it."""
    try:
        validate_not_output(path)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"the file cannot be read ({error.strerror or error})") from None


def read_bytes(path: Path) -> bytes:
    """Returns a text file's bytes. Of a file that exceeds `MAX_CHARACTERS`, it may be a prefix."""
    with open_input(path) as file:
        return file.read(_MAX_BYTES_PER_CHARACTER * (MAX_CHARACTERS + 2))


def read_text(path: Path, encoding: str) -> str:
    """Returns a file's text with its line endings, as `decode_text` does."""
    return decode_text(read_bytes(path), encoding)


def decode_text(data: bytes, encoding: str) -> str:
    """Decodes the result of `read_bytes`. A byte-order mark overrides `encoding`."""
    if (declared := json.detect_encoding(data[:4])) in _BYTE_ORDER_MARK_ENCODINGS:
        encoding = declared
    size_error = LimitError(f"the file has over {MAX_CHARACTERS:,} characters; save it as Parquet")
    if len(data) > _MAX_BYTES_PER_CHARACTER * (MAX_CHARACTERS + 1):
        raise size_error
    try:
        if "\0" in (text := data.decode(encoding)):
            raise UnicodeError
    except UnicodeError:
        raise InputError(
            f"the file is not {encoding} text; give its encoding, such as cp1252, or, if it "
            "is an Excel, Parquet or Stata table, the suffix .xlsx, .parquet or .dta"
        ) from None
    except (LookupError, ValueError) as error:
        raise InputError(str(error)) from None
    if len(text) > MAX_CHARACTERS:
        raise size_error
    return text.lstrip("\ufeff").rstrip(_DOS_END_OF_FILE)
