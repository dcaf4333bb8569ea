"""The types of option values. A parser's `ValueError` becomes a usage error."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pyalgotalk import _core


def _create_type(name: str, parse: Callable[[str], Any]) -> Any:
    parameter_type = click.types.FuncParamType(parse)
    parameter_type.name = name
    return parameter_type


def _parse_integer(text: str) -> int:
    """Parses text such as 1000, 1_000 or 1e7."""
    value = _core.to_fraction(str(text).replace("_", ""))
    if value.denominator != 1:
        raise ValueError(f"{text} is not an integer")
    return int(value)


def _parse_numbers(text: str) -> Any:
    """Parses one number, or a comma-separated list."""
    return (
        list(map(_core.to_canonical_number, text.split(",")))
        if "," in text
        else _core.to_canonical_number(text)
    )


def _parse_count_or_values(text: str) -> Any:
    return _parse_numbers(text) if "," in text else _parse_integer(text)


def _parse_assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value.strip()


def _parse_setting(text: str) -> tuple[str, Any]:
    """Parses NAME=VALUE, where VALUE is TOML or a bare word."""
    from pyalgotalk.files.documents import parse_decimal

    name, value = _parse_assignment(text)
    try:
        return name, tomllib.loads(f"value = {value}", parse_float=parse_decimal)["value"]
    except ValueError, ArithmeticError, RecursionError:
        return name, value


def _parse_weights(text: str) -> list[str] | dict[str, str]:
    """Parses comma-separated probabilities, either all or none of them prefixed by `TYPE=`."""
    items = [item.rpartition("=") for item in text.split(",")]
    if not any(equals for _, equals, _ in items):
        return [value for _, _, value in items]
    weights_by_type = {name.strip(): value for name, equals, value in items if equals}
    if len(weights_by_type) < len(items):
        raise ValueError("name each type once, as in lenient=0.3,strict=0.7, or none")
    return weights_by_type


FILE = click.Path(dir_okay=False, path_type=Path)
DIRECTORY = click.Path(file_okay=False, path_type=Path)
INTEGER = _create_type("integer", _parse_integer)
NUMBER = _create_type("number", _core.to_canonical_number)
NUMBERS = _create_type("numbers", _parse_numbers)
COUNT_OR_VALUES = _create_type("values", _parse_count_or_values)
ASSIGNMENT = _create_type("name=text", _parse_assignment)
SETTING = _create_type("name=value", _parse_setting)
WEIGHTS = _create_type("weights", _parse_weights)
