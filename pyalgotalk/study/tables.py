"""Writes a summary for a spreadsheet or a paper."""

from collections.abc import Mapping
from typing import Annotated, Any

from pyalgotalk._io.disk import PathArgument, replace_file
from pyalgotalk._io.export import FORMATS_BY_SUFFIX, serialize_frame
from pyalgotalk._io.latex import LatexOptions
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, require_range
from pyalgotalk.errors import InputError
from pyalgotalk.study.summary import get_runs_frame


@validate_arguments
def export(
    table: Any,
    path: PathArgument,
    *,
    digits: Annotated[Count, require_range(1, 17)] = 3,
    labels: Mapping[str, str] | None = None,
    booktabs: bool = False,
) -> None:
    r"""Writes a table as CSV, LaTeX, JSON or Parquet, by the path's suffix.

    Names and labels stay text. In CSV, text that a spreadsheet would evaluate gains an apostrophe,
    and numbers never do. A LaTeX file holds one `tabular` for `\input`, after a comment that names
    any package that it needs. A mean `x` shares a column with its standard error `x_se` or, if the
    table has none, with its interval.

    Args:
        table: A polars or pandas frame such as a summary, or a result or sweep for its runs.
        path: A file that ends in `.csv`, `.tex`, `.json` or `.parquet`.
        digits: The minimum number of significant digits in LaTeX. More are used where different
            values would print alike. The other formats do not round.
        labels: LaTeX headers by column name. They are escaped like any other text.
        booktabs: Whether LaTeX uses the rules of the package booktabs.

    Example:
        >>> import pathlib, tempfile
        >>> runs = pl.DataFrame({"rule": ["A & B"] * 3, "payoff": [1.0, 2.0, 3.0]})
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "table.tex")
        ...     study.export(study.summarise(runs, "rule").drop("runs"), path)
        ...     print(path.read_text().splitlines()[4].strip())
        A \& B & $2.00$ [$-0.484$, $4.48$] \\
    """
    if path.suffix.lower() not in FORMATS_BY_SUFFIX:
        raise InputError(f"path is {str(path)!r}; it must end in {', '.join(FORMATS_BY_SUFFIX)}")
    output_format = FORMATS_BY_SUFFIX[path.suffix.lower()]
    if output_format != "latex" and (labels or booktabs):
        raise InputError(f"path is {str(path)!r}; labels and booktabs need a .tex file")
    latex_options = LatexOptions(digits, labels or {}, booktabs)
    try:
        data = serialize_frame(get_runs_frame(table), output_format, latex_options)
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"table cannot be written as {path.suffix}: {reason}") from None
    replace_file(path, data)
