"""Formats a frame as a LaTeX `tabular`."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pyalgotalk._io.latex_text import escape_text, list_requirements
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.errors import InputError

MAX_DISTINGUISHING_DIGITS = 15
"""Floats that agree to this many significant digits differ only by rounding error."""
_MAX_EXACT_LENGTH = 9
"""A column is printed without rounding if none of its floats has more characters than this."""


@dataclass(frozen=True)
class LatexOptions:
    """The layout of a table.

    Attributes:
        digits: The minimum number of significant digits of a rounded value.
        labels: Header text by column name.
        booktabs: Whether to use the rules of the package booktabs.
    """

    digits: int = 3
    labels: Mapping[str, str] = field(default_factory=dict)
    booktabs: bool = False


def format_latex_table(frame: "pl.DataFrame", options: LatexOptions) -> str:
    """Returns a `tabular`, after a comment that lists any packages that it needs.

    A mean `x` shares its column with the standard error `x_se` or, if the frame has none, with the
    interval from `x_low` to `x_high`.
    """
    from tabulate import tabulate

    numeric_names = {column.name for column in frame if column.dtype.is_numeric()}
    suffixes_by_name = {name: _find_companions(name, numeric_names) for name in frame.columns}
    companions = {name + end for name, ends in suffixes_by_name.items() for end in ends}
    names = [name for name in frame.columns if name not in companions]
    _validate_labels(options.labels, names)
    headers = [options.labels.get(name, name) for name in names]
    cells_by_name = {column.name: column.to_list() for column in frame}
    columns, texts = [], list(headers)
    for name in names:
        cells, suffixes = cells_by_name[name], suffixes_by_name[name]
        if name not in numeric_names:
            cells = ["" if cell is None else str(cell) for cell in cells]
            texts += cells
            columns.append(list(map(escape_text, cells)))
        elif "_se" in suffixes:
            pairs = zip(cells, cells_by_name[f"{name}_se"], strict=True)
            columns.append([_format_standard_error(*pair, options.digits) for pair in pairs])
        elif suffixes:
            triples = zip(cells, *(cells_by_name[name + end] for end in suffixes), strict=True)
            columns.append(
                [_format_interval(mean, low, high, options.digits) for mean, low, high in triples]
            )
        else:
            columns.append(_format_numbers(cells, options.digits))

    rows = list(zip(*columns, strict=True))
    alignments = ["right" if name in numeric_names else "left" for name in names]
    layout: dict[str, Any] = {"colalign": alignments, "disable_numparse": True} if rows else {}
    table = tabulate(rows, list(map(escape_text, headers)), "latex_raw", **layout)
    requirements = list_requirements(texts)
    if options.booktabs:
        # tabulate's own booktabs format would escape the cells a second time.
        requirements.insert(0, r"\usepackage{booktabs}")
        for rule in (r"\toprule", r"\midrule", r"\bottomrule"):
            table = table.replace(r"\hline", rule, 1)
    return "".join(f"% Requires {requirement}\n" for requirement in requirements) + table + "\n"


def _find_companions(name: str, numeric_names: set[str]) -> list[str]:
    """Returns the suffixes of the columns that describe the uncertainty of the column `name`."""
    if name not in numeric_names:
        return []
    has_interval = {f"{name}_low", f"{name}_high"} <= numeric_names
    return ["_se"] * (f"{name}_se" in numeric_names) + ["_low", "_high"] * has_interval


def _validate_labels(labels: Mapping[str, str], names: Sequence[str]) -> None:
    from pyalgotalk._validation.messages import suggest_name

    for name in sorted(labels.keys() - names):
        raise InputError(f"labels has the unknown column {name!r}; {suggest_name(name, names)}")


def _format_numbers(values: Sequence[Any], min_digits: int) -> list[str]:
    floats = [value for value in values if isinstance(value, float)]
    is_short = all(len(str(value)) <= _MAX_EXACT_LENGTH for value in floats)
    digits = None if is_short else _count_distinguishing_digits(floats, min_digits)
    return [_format_number(value, digits) for value in values]


def _format_interval(mean: Any, low: Any, high: Any, min_digits: int) -> str:
    if _is_missing(mean) or _is_missing(low) or _is_missing(high):
        return _format_number(mean, min_digits)
    digits = _count_distinguishing_digits([low, high], min_digits)
    return "{} [{}, {}]".format(*(_format_number(value, digits) for value in (mean, low, high)))


def _format_standard_error(mean: Any, error: Any, min_digits: int) -> str:
    """Gives the error two digits, and the mean enough to show a change of that size."""
    if _is_missing(mean) or _is_missing(error):
        return _format_number(mean, min_digits)
    digits = min_digits
    if mean and error and math.isfinite(mean) and math.isfinite(error):
        magnitude, error_magnitude = (math.floor(math.log10(abs(x))) for x in (mean, error))
        needed_digits = magnitude - error_magnitude + 2
        if needed_digits <= MAX_DISTINGUISHING_DIGITS:
            digits = max(digits, needed_digits)
        else:
            error = 0  # The runs differ only by floating-point rounding.
    return f"{_format_number(mean, digits)} ({_format_number(error, 2 if error else None)})"


def _count_distinguishing_digits(values: Sequence[float], min_digits: int) -> int:
    """Returns the fewest significant digits, from `min_digits`, that keep distinct values apart."""
    distinct_values = set(values)

    def count_spellings(digits: int) -> int:
        return len({_round_to_text(value, digits) for value in distinct_values})

    distinct_count = count_spellings(MAX_DISTINGUISHING_DIGITS)
    candidates = range(min_digits, MAX_DISTINGUISHING_DIGITS)
    return next(
        (digits for digits in candidates if count_spellings(digits) >= distinct_count),
        max(min_digits, MAX_DISTINGUISHING_DIGITS),
    )


def _format_number(value: Any, digits: int | None) -> str:
    """Returns math mode with `digits` significant digits, or the exact shortest form for `None`."""
    if _is_missing(value):
        return ""
    if isinstance(value, float) and digits is not None:
        text = _round_to_text(value, digits)
    else:
        text = str(value).removesuffix(".0")
    text = re.sub(r"\.?[eE]\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", text)
    return "$" + text.replace("inf", r"\infty") + "$"


def _round_to_text(value: float, digits: int) -> str:
    """Rounds to `digits` significant digits, but keeps every digit before the decimal point."""
    if 10**digits <= abs(value) + 0.5 and abs(value) < 1e15:
        return f"{value:.0f}"
    return f"{value + 0:#.{digits}g}".rstrip(".")


def _is_missing(value: Any) -> bool:
    return value is None or value != value
