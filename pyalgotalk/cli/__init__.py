"""The `pyalgotalk` command. Each subcommand imports its dependencies when it runs."""

import gc
import logging
import os
import sys
from collections.abc import Sequence

import click

from pyalgotalk import __version__
from pyalgotalk.cli import (
    cheap_talk,
    equilibria,
    laboratory,
    online,
    persuasion,
    protocols,
    studies,
)
from pyalgotalk.errors import InputError

EXIT_SYSTEM_ERROR = 1
EXIT_INVALID_INPUT = 2
EXIT_INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="pyalgotalk")
def commands() -> None:
    """How algorithms learn to give advice: cheap talk and online Bayesian persuasion."""


for command in (
    cheap_talk.simulate,
    cheap_talk.resume,
    equilibria.equilibria,
    protocols.protocols,
    laboratory.fit,
    persuasion.solve,
    online.learn,
    studies.run,
    studies.reproduce,
):
    commands.add_command(command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. An error is printed as one line."""
    try:
        return int(commands.main(arguments, "pyalgotalk", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as request:
        click.echo(request.format_message())
        return 0
    except click.Abort:
        return _report_error("interrupted", EXIT_INTERRUPTED)
    except click.ClickException as error:
        return _report_error(error.format_message(), EXIT_INVALID_INPUT)
    except InputError as error:
        return _report_error(str(error), EXIT_INVALID_INPUT)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _report_error(message, EXIT_SYSTEM_ERROR)


def script() -> int:
    """The console script's entry point: `main` with process-wide settings."""
    # Garbage collection during the imports and at exit would take a fifth of a small job's time.
    gc.set_threshold(100_000)
    # No command multiplies large matrices, and NumPy's idle threads would slow the imports.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Dask would log a traceback for a lost scheduler, which `main` reports in one line.
    logging.getLogger("distributed.client").disabled = True
    exit_status = main()
    gc.freeze()
    return exit_status


def _report_error(message: str, exit_status: int) -> int:
    click.echo(f"pyalgotalk: {' '.join(message.split())}", file=sys.stderr)
    return exit_status
