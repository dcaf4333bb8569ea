"""Writes a command's result, as readable text or as one serialized frame."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from pyalgotalk._io.export import FORMATS_BY_SUFFIX, flatten_columns, serialize_frame
from pyalgotalk._io.latex import LatexOptions
from pyalgotalk._io.study_guard import validate_study_unaffected
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.errors import InputError

FORMATS = ("table", *FORMATS_BY_SUFFIX.values())
Blocks = Iterable["str | pl.DataFrame"]
"""The paragraphs and tables of the text format."""


@dataclass(frozen=True)
class Output:
    """A format and a destination. A `path` of `None` is standard output."""

    format: str
    path: Path | None
    latex_options: LatexOptions

    @classmethod
    def from_options(
        cls, output_format: str | None, path: Path | None, latex_options: LatexOptions
    ) -> Output:
        """Validates the options before the command runs, so that no finished work is lost."""
        if path is not None:
            formats_by_suffix = {**FORMATS_BY_SUFFIX, ".txt": "table"}
            output_format = output_format or formats_by_suffix.get(path.suffix.lower())
            if output_format is None:
                raise InputError(
                    f"--output is {path}; end it in {', '.join(formats_by_suffix)}, "
                    "or give --format"
                )
            if not path.parent.is_dir():
                raise InputError(f"--output is {path}, and there is no directory {path.parent}")
            validate_study_unaffected(path)
        elif output_format == "parquet" and sys.stdout.isatty():
            raise InputError("Parquet cannot be written to a terminal; give --output FILE")
        if output_format != "latex" and latex_options != LatexOptions():
            raise InputError("--digits, --label and --booktabs need --format latex or a .tex file")
        return cls(output_format or "table", path, latex_options)

    def write(
        self,
        build_blocks: Callable[[], Blocks],
        build_frame: Callable[[], "pl.DataFrame"],
        note: str = "",
    ) -> None:
        """Writes the blocks as text, or else the serialized frame, with `note` on stderr."""
        if self.format == "table":
            texts = (
                block if isinstance(block, str) else format_table(block) for block in build_blocks()
            )
            return self._write_bytes(("\n\n".join(texts) + "\n").encode())
        frame = build_frame()
        if note:
            click.echo(note, err=True)
        try:
            data = serialize_frame(frame, self.format, self.latex_options)
        except InputError as error:
            # The columns are known only after the work, which a misspelled label must not discard.
            unlabelled_options = replace(self.latex_options, labels={})
            self._write_bytes(serialize_frame(frame, self.format, unlabelled_options))
            raise InputError(f"the table was written without labels, because {error}") from None
        return self._write_bytes(data)

    def _write_bytes(self, data: bytes) -> None:
        if self.path is None:
            click.echo(data, nl=False)
        else:
            from pyalgotalk._io.disk import replace_file

            replace_file(self.path, data)


def format_table(frame: "pl.DataFrame") -> str:
    """Aligns text left and numbers right, with five significant digits."""
    from tabulate import tabulate

    frame = flatten_columns(frame)
    rows = [list(map(_format_cell, row)) for row in frame.iter_rows()]
    alignments = ["right" if dtype.is_numeric() else "left" for dtype in frame.dtypes]
    layout: dict[str, Any] = {"colalign": alignments, "disable_numparse": True} if rows else {}
    return tabulate(rows, frame.columns, "plain", **layout)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) <= 1e15 else f"{value + 0:.5g}"
    return "" if value is None else str(value)
