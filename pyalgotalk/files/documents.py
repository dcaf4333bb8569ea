"""Parses TOML and JSON files, with decimals read exactly as written."""

import json
import re
import tomllib
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from pyalgotalk import _core
from pyalgotalk.errors import InputError
from pyalgotalk.files.input_files import read_text


def read_document(path: Path, encoding: str) -> dict[str, Any]:
    """Returns the top-level table of a `.json` file, or of a TOML file with any other suffix."""
    text = re.sub(r"\r\n?", "\n", read_text(path, encoding))
    is_json = path.suffix.lower() == ".json"
    try:
        if is_json:
            document = json.loads(text, object_pairs_hook=_build_object, parse_float=parse_decimal)
        else:
            document = tomllib.loads(text, parse_float=parse_decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        location = re.search(r"line (\d+)", str(error))
        excerpt = f": {text.split('\n')[int(location[1]) - 1].strip()[:60]!r}" if location else ""
        raise InputError(
            f"the file is not valid {'JSON' if is_json else 'TOML'}. {error}{excerpt}"
        ) from None
    if not isinstance(document, dict) or not document:
        raise InputError("the file has no keys; expected a table of keys and values")
    return document


def parse_decimal(text: str) -> float | Fraction:
    """Returns a float only if the package reads that float as the decimal `text`."""
    return (
        _core.to_canonical_number(text.replace("_", ""))
        if Decimal(text).is_finite()
        else float(text)
    )


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Builds a JSON object, and rejects duplicate keys, of which `json` would keep the last."""
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"The key {key!r} is given twice")
        table[key] = value
    return table
