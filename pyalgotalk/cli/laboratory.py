"""The command `fit`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.cli import options
from pyalgotalk.cli.game_options import game_options, resolve_game
from pyalgotalk.cli.output import Blocks, Output
from pyalgotalk.cli.parameter_types import ASSIGNMENT, FILE, INTEGER, NUMBER
from pyalgotalk.errors import InputError

MODELS = (
    "uniform",
    "level-k",
    "logit-equilibrium",
    "attractions",
    "q-learning",
    "reinforcement",
    "ewa",
)
TITLES = {
    "measures": "Measures",
    "policy": "Policy",
    "benchmarks": "Data and theory",
    "models": "Models, best first",
    "estimates": "Estimates",
}
Assignments = tuple[tuple[str, str], ...]


def _add_assignments(name: str, metavar: str, description: str) -> options.Decorator:
    text = f"{description} Repeatable."
    return click.option(name, type=ASSIGNMENT, multiple=True, metavar=metavar, help=text)


@click.command()
@game_options
@click.argument("data_file", type=FILE, required=False)
@_add_assignments("--column", "FIELD=NAME", "The column of a field, or none if NAME is empty.")
@click.option("--sender-role", help="The senders' value in the column of roles.")
@click.option("--missing", multiple=True, help="A value that means no answer. Repeatable.")
@_add_assignments("--recode", "FIELD:CELL=NUMBER", "Such as message:beer=1.")
@_add_assignments("--where", "COLUMN=VALUE", "Keep only such rows.")
@click.option("--data-encoding", help="The encoding of DATA_FILE.  [default: that of --encoding]")
@click.option("--side", type=click.Choice(["sender", "receiver"]), default="sender")
@click.option(
    "--model", "models", type=click.Choice(MODELS), multiple=True, help="The default is all."
)
@click.option("--pool", is_flag=True, help="Pool the treatments, which are otherwise separate.")
@click.option("--block-length", type=INTEGER, help="Describe each block of this many rounds.")
@click.option("--level", type=NUMBER, default="0.95", help="The confidence level.")
@click.option("--folds", type=INTEGER, default=5, help="The folds of held-out subjects.")
@click.option(
    "--table",
    type=click.Choice(list(TITLES)),
    help="Give only this table. An export has the models by default.",
)
@options.combine_options(options.threads, options.output)
def fit(
    game_file: Path | None,
    data_file: Path | None,
    column: Assignments,
    sender_role: str | None,
    missing: tuple[str, ...],
    recode: Assignments,
    where: Assignments,
    data_encoding: str | None,
    side: str,
    models: tuple[str, ...],
    pool: bool,
    block_length: int | None,
    level: float,
    folds: int,
    table: str | None,
    threads: int | None,
    output: Output,
    **game_arguments: Any,
) -> None:
    """Describe observed play, and fit models to one side's choices.

    DATA_FILE has the columns subject, round, state, message and action, and optionally receiver,
    session, treatment, role and group, or is oTree's export of one app. Options such as --game may
    replace GAME_FILE.
    """
    from pyalgotalk import cheap_talk as ct
    from pyalgotalk.files import read_play

    if data_file is None:
        game_file, data_file = None, game_file
    has_game = game_file or game_arguments["game_name"] or game_arguments["states"]
    if data_file is None or not has_game:
        raise InputError("fit needs a game, as a file or with --game or --states, and a data file")
    recoding: dict[Any, dict[str, Any]] = {}
    for key, number in recode:
        variable, _, cell = key.partition(":")
        recoding.setdefault(variable, {})[cell] = number or None
    data = read_play(
        data_file,
        resolve_game(ct.Game(), game_file, **game_arguments),
        columns={field: name or None for field, name in column},
        sender_role=sender_role,
        missing=missing,
        recode=recoding,
        where={name: tuple(value for key, value in where if key == name) for name, _ in where},
        encoding=data_encoding or game_arguments["encoding"],
    )
    fit_options = {"level": level, "fold_count": folds, "threads": threads}
    report = _Report(data, side, models, pool, block_length, fit_options)

    def generate_blocks() -> Blocks:
        yield repr(data)
        for name in [table] if table else ["measures", "benchmarks", "models", "estimates"]:
            frame = report.build_table(name)
            yield TITLES[name]
            yield pl.DataFrame([each for each in frame if each.null_count() < len(frame)])

    def build_frame() -> Any:
        frame = report.build_table(table or "models")
        # LaTeX prints an interval beside the column whose name its limits extend.
        limits = {name: f"estimate_{name}" for name in ("low", "high")}
        return frame.rename(limits, strict=False) if output.format == "latex" else frame

    output.write(generate_blocks, build_frame, note=repr(data))


class _Report:
    """Builds the command's tables, for each treatment unless they are pooled."""

    def __init__(
        self,
        data: Any,
        side: str,
        models: tuple[str, ...],
        pool: bool,
        block_length: int | None,
        fit_options: dict[str, Any],
    ) -> None:
        self._side, self._models, self._fit_options = side, models, fit_options
        self._description_options = {"block_length": block_length, "level": fit_options["level"]}
        self._groups = {None: data}
        if data._has_factor("treatment") and not pool:
            codes = data._arrays.treatments
            self._groups = {
                data.treatment_labels[code]: data._filter(codes == code)
                for code in sorted(set(codes.tolist()))
            }
        self._fit_models = functools.cache(self._compute_fits)

    def build_table(self, name: str) -> "pl.DataFrame":
        build: Callable[[Any], pl.DataFrame] = getattr(self, f"_build_{name}")
        frames = [
            build(data).select(pl.lit(label).alias("treatment"), pl.all())
            for label, data in self._groups.items()
        ]
        frame = pl.concat(frames, how="vertical_relaxed")
        return frame.drop("treatment") if None in self._groups else frame

    def _build_measures(self, data: Any) -> Any:
        return data.estimate_measures(**self._description_options)

    def _build_policy(self, data: Any) -> Any:
        return data.estimate_policy(self._side, **self._description_options)

    def _build_benchmarks(self, data: Any) -> Any:
        from pyalgotalk import cheap_talk as ct

        return ct.compare(data).drop("welfare", "welfare_premium")

    def _build_models(self, data: Any) -> "pl.DataFrame":
        from pyalgotalk import cheap_talk as ct

        fits, refusals = self._fit_models(data)
        notes = pl.DataFrame(list(refusals.items()), {"model": str, "note": str}, orient="row")
        return pl.concat([ct.compare_fits(fits), notes], how="diagonal")

    def _build_estimates(self, data: Any) -> "pl.DataFrame":
        fits = self._fit_models(data)[0]
        frames = (
            pl.DataFrame({"model": [name] * len(fit.estimates)}, {"model": str}).hstack(
                fit.estimates
            )
            for name, fit in fits.items()
        )
        return pl.concat(frames)

    def _compute_fits(self, data: Any) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns the fits, and the reason for each default model that does not apply."""
        from pyalgotalk import cheap_talk as ct

        fits: dict[str, Any] = {}
        refusals = {}
        arguments: dict[str, Any] = {"side": self._side, **self._fit_options}
        for name in (model.replace("-", "_") for model in self._models or MODELS):
            arguments["models"] = [name]
            try:
                fits |= ct.fit_models(data, **arguments)
            except InputError as error:
                # What rules out even the first, uniform model is an error in the arguments.
                if self._models or not fits:
                    raise
                refusals[name] = str(error)
        return fits, refusals
