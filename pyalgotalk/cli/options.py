"""Options that several commands share."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from pyalgotalk._io.latex import LatexOptions
from pyalgotalk.cli.output import FORMATS, Output
from pyalgotalk.cli.parameter_types import ASSIGNMENT, FILE, INTEGER, SETTING

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def combine_options(*decorators: Decorator) -> Decorator:
    """Returns one decorator that adds the options in the given order."""
    return lambda command: functools.reduce(
        lambda decorated, decorator: decorator(decorated), reversed(decorators), command
    )


def apply_settings(experiment: Any, settings: Iterable[tuple[str, Any]]) -> Any:
    """Replaces each parameter whose value is not `None`. The names are those of a grid's axes."""
    from pyalgotalk.study.grid import build_design

    grid = {name: [value] for name, value in settings if value is not None}
    return build_design(experiment, grid)[0].build_experiments()[0]


def output(command: Command) -> Command:
    """Adds the output options, and passes them to the command as one argument `output`."""

    @click.option(
        "--format",
        "output_format",
        type=click.Choice(FORMATS, case_sensitive=False),
        help="The default follows the suffix of --output, and is otherwise a table.",
    )
    @click.option("-o", "--output", "output_path", type=FILE, help="Write to this file.")
    @click.option(
        "--digits",
        type=click.IntRange(1, 17),
        help="LaTeX: the minimum number of significant digits.  [default: 3]",
    )
    @click.option(
        "--label",
        "labels",
        type=ASSIGNMENT,
        multiple=True,
        metavar="COLUMN=TEXT",
        help="LaTeX: the header of a column. Repeatable.",
    )
    @click.option("--booktabs", is_flag=True, help="LaTeX: use the rules of booktabs.")
    @functools.wraps(command)
    def run_command(
        output_format: str | None,
        output_path: Path | None,
        digits: int | None,
        labels: tuple[tuple[str, str], ...],
        booktabs: bool,
        **arguments: Any,
    ) -> None:
        from pyalgotalk._io.disk import protect_output_path

        latex_options = LatexOptions(digits or LatexOptions.digits, dict(labels), booktabs)
        with protect_output_path(output_path):
            destination = Output.from_options(output_format, output_path, latex_options)
            command(output=destination, **arguments)

    return run_command


encoding = click.option("--encoding", default="utf-8", help="The encoding of the input files.")
threads = click.option("--threads", type=INTEGER, help="The default is one for each core.")
memory_limit = click.option(
    "--memory-limit",
    type=INTEGER,
    metavar="BYTES",
    help="The memory limit of the simulation.  [default: 4 GiB]",
)
device = click.option(
    "--device",
    type=click.Choice(["cpu", "cuda"]),
    default="cpu",
    help="Where to simulate cheap talk. The results are the same.",
)
seed = click.option("--seed", type=INTEGER, help="The default is a random one, which is printed.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
settings = click.option(
    "--set",
    "settings",
    type=SETTING,
    multiple=True,
    help="Any other parameter, named as in a study file's grid. Repeatable.",
)
