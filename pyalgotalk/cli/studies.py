"""The commands `run` and `reproduce`."""

from pathlib import Path
from typing import Literal

import click

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.cli import options
from pyalgotalk.cli.output import Blocks, Output
from pyalgotalk.cli.parameter_types import DIRECTORY, FILE
from pyalgotalk.errors import InputError

MAX_PRINTED_CELLS = 500
DEFAULT_MEASURES = ("information", "receiver_payoff", "regret", "expected_payoff")


@click.command()
@click.argument("study_file", type=FILE)
@click.option("--out", type=DIRECTORY, help="Store finished runs here, and resume from them.")
@click.option("--summary", is_flag=True, help="Export every measure's mean for each cell.")
@click.option("--standard-errors", is_flag=True, help="Add standard errors to the means.")
@options.combine_options(options.scheduler, options.threads, options.memory_limit, options.device)
@options.combine_options(options.encoding, options.output)
def run(
    study_file: Path,
    out: Path | None,
    summary: bool,
    standard_errors: bool,
    scheduler: str | None,
    threads: int | None,
    memory_limit: int | None,
    device: Literal["cpu", "cuda"],
    encoding: str,
    output: Output,
) -> None:
    """Run the sweep that a study file defines.

    The table and LaTeX have the main means with 95% intervals. The other formats have every run.
    """
    from pyalgotalk import files, study

    target = output.path and output.path.resolve()
    if out and target and target.suffix == ".parquet" and target.parent == out.resolve():
        raise InputError(f"every Parquet file in {out} is read as runs; put --output elsewhere")
    exports_runs = not summary and output.format not in ("table", "latex")
    if standard_errors and exports_runs:
        raise InputError(f"--standard-errors needs --summary, since {output.format} lists the runs")
    arguments = files.read_study(study_file, encoding=encoding)
    if memory_limit is not None:
        arguments["memory_limit"] = memory_limit
    result = study.sweep(**arguments, out=out, executor=scheduler, threads=threads, device=device)

    def summarise_main_measures() -> "pl.DataFrame":
        measures = [name for name in DEFAULT_MEASURES if name in result.runs.columns]
        return result.summary(measures, standard_errors=standard_errors).drop("cell", "runs")

    def build_blocks() -> Blocks:
        yield repr(result)
        if result.cell_count > MAX_PRINTED_CELLS:
            yield "For the means of so many cells, add --summary --output FILE.csv."
        else:
            yield summarise_main_measures()

    def build_frame() -> "pl.DataFrame":
        if summary:
            return result.summary(standard_errors=standard_errors)
        return result.runs if exports_runs else summarise_main_measures()

    output.write(build_blocks, build_frame, note=repr(result))


@click.command()
@click.option("--out", type=DIRECTORY, required=True, help="The output directory.")
@click.option("--quick", is_flag=True, help="Make every figure from smaller samples.")
@options.combine_options(options.scheduler, options.threads, options.device)
def reproduce(
    out: Path,
    quick: bool,
    scheduler: str | None,
    threads: int | None,
    device: Literal["cpu", "cuda"],
) -> None:
    """Rerun both papers' experiments and check their claims.

    This writes the data, the figures and index.html. The same command resumes it.
    """
    from pyalgotalk import reproduce as papers

    size = papers.QUICK if quick else papers.FULL
    claims = papers.reproduce(out, size, executor=scheduler, threads=threads, device=device)
    click.echo(f"{claims['agrees'].sum()} of {len(claims)} claims agree: {out / 'index.html'}")
