"""Converts pydantic validation errors to `InputError` messages, and formats name suggestions."""

import dataclasses
import inspect
import reprlib
from collections.abc import Callable, Iterable

from pydantic_core import ErrorDetails, ValidationError

from pyalgotalk.errors import InputError

_MAX_NAME_COUNT = 20
_MAX_NAME_LENGTH = 60


def format_names(names: Iterable[object], formatter: Callable[[object], str] = repr) -> str:
    """Joins `names` with commas, truncating long names and long lists."""
    formatted_names = [formatter(name) for name in names]
    text = ", ".join(
        name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 3]}..."
        for name in formatted_names[:_MAX_NAME_COUNT]
    )
    omitted_count = len(formatted_names) - _MAX_NAME_COUNT
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text


def suggest_name(name: object, valid_names: Iterable[str]) -> str:
    """Returns a hint with the closest match to `name`, or else with all of `valid_names`."""
    import difflib

    names = list(valid_names)
    matches = difflib.get_close_matches(str(name), names, n=1)
    return f"did you mean {matches[0]!r}?" if matches else f"use one of {format_names(names, str)}"


def format_class_hint(cls: type) -> str:
    """Returns the hint for a class that was passed where an instance is expected."""
    return f"it is a class; write {cls.__name__}()"


def describe_error(details: ErrorDetails) -> str:
    """Returns the requirement that a value failed, as a clause such as "it must be a list"."""
    context, value = details.get("ctx", {}), details["input"]
    if isinstance(value, type) and dataclasses.is_dataclass(value):
        return format_class_hint(value)
    match details["type"]:
        case "tuple_type":
            return "it must be a list"
        case "dataclass_type":
            # `cheap_talk` and `persuasion` have classes of the same name.
            has_same_name = type(value).__name__ == context["class_name"]
            article = "the other model's" if has_same_name else "a"
            return f"it must be {article} {context['class_name']}"
        case "union_tag_invalid":
            return f"it must be of one of the kinds {context['expected_tags']}"
        case "union_tag_not_found" | "model_attributes_type":
            return "it must be one of the specifications that help() lists for it"
    return str(context.get("error") or details["msg"].replace("Input should", "it must"))


def convert_validation_error(error: ValidationError, function: Callable[..., object]) -> InputError:
    """Converts pydantic's errors for the arguments of `function` to a one-line `InputError`."""
    parameter_names = list(inspect.signature(function).parameters)
    # A misspelt argument also causes a "missing" error, so that type has the lowest priority.
    # Among the rest, the most deeply nested error is the most specific.
    details = min(
        error.errors(), key=lambda item: (item["type"].startswith("missing"), -len(item["loc"]))
    )
    cause = details.get("ctx", {}).get("error")
    if not details["loc"]:
        return cause if isinstance(cause, InputError) else InputError(details["msg"])
    name, *subpath = details["loc"]
    if isinstance(name, int):
        name = parameter_names[name] if name < len(parameter_names) else f"argument {name + 1}"
    # Union tags such as "<list>" are not identifiers, and are omitted from the path.
    field_path = name + "".join(
        f"[{key}]" if isinstance(key, int) else f".{key}" * key.isidentifier() for key in subpath
    )
    if details["type"] == "unexpected_keyword_argument":
        hint = "" if subpath else f"; {suggest_name(name, parameter_names)}"
        return InputError(f"{function.__name__} has no argument {field_path!r}{hint}")
    if details["type"].startswith("missing"):
        return InputError(f"{function.__name__} needs the argument {field_path!r}")
    if isinstance(cause, InputError) and str(cause).startswith(f"{field_path} is "):
        return cause
    formatted_value = " ".join(reprlib.repr(details["input"]).split())
    return InputError(f"{field_path} is {formatted_value}: {describe_error(details)}")
