"""The command `learn`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from pyalgotalk.cli import options
from pyalgotalk.cli.output import Output
from pyalgotalk.cli.parameter_types import FILE, INTEGER
from pyalgotalk.cli.persuasion import read_persuasion_game
from pyalgotalk.errors import InputError

LEARNERS = (
    "guarded-thompson",
    "thompson",
    "linear-bandit",
    "block-exploration",
    "hedge",
    "perturbed-leader",
)
_REPLAY_OPTIONS = {
    "learner": "--learner",
    "runs": "--runs",
    "curve": "--curve",
    "settings": "--set",
}


@click.command()
@click.argument("game_file", type=FILE)
@click.argument("log_file", type=FILE)
@click.option(
    "--learner",
    type=click.Choice(LEARNERS),
    default=LEARNERS[0],
    help="The first four see only the receivers' actions, and the others their types.",
)
@click.option("--runs", type=INTEGER, default=8, help="The number of runs.")
@click.option("--curve", is_flag=True, help="Export the regret over all rounds, not the last.")
@click.option(
    "--mistakes",
    metavar="RATE",
    help="The probability that a receiver takes another action than its best response.  "
    "[default: estimated from a log of actions, and 0 for a log of types]",
)
@options.combine_options(options.settings, options.seed, options.threads, options.encoding)
@click.option("--log-encoding", help="The encoding of LOG_FILE.  [default: that of --encoding]")
@options.output
def learn(
    game_file: Path,
    log_file: Path,
    learner: str,
    runs: int,
    curve: bool,
    mistakes: Any,
    settings: tuple[tuple[str, Any], ...],
    seed: int | None,
    threads: int | None,
    encoding: str,
    log_encoding: str | None,
    output: Output,
) -> None:
    """Estimate the receivers' types from a log of actions, or replay a log of types.

    From actions, the table has the types' estimated weights and the best scheme for them. The
    other formats have a row for each type.

    From types, the table has a learner's regret and the best scheme in hindsight. The other
    formats have every run. --set takes delay, response and the learner's settings.
    """
    from pyalgotalk import persuasion as bp
    from pyalgotalk._validation.mappings import parse_specification
    from pyalgotalk.files.logs import read_any_log

    game, _ = read_persuasion_game(game_file, encoding)
    if not isinstance(game, bp.Game):
        is_mean = isinstance(game, bp.PosteriorMeanGame)
        feature = "a value of the posterior mean" if is_mean else "several receivers at once"
        raise InputError(f"{game_file} has {feature}; only `solve` takes such a game")
    log = read_any_log(log_file, game, log_encoding or encoding)
    if isinstance(log, bp.ActionLog):
        return _write_estimate(log, log_file, mistakes, output)
    base = parse_specification(
        bp.Experiment, {"game": game, "learner": learner, "types": log, "runs": runs}
    )
    experiment = options.apply_settings(base, (("seed", seed), ("mistakes", mistakes), *settings))
    result = bp.simulate(**vars(experiment), threads=threads)
    return output.write(
        lambda: [repr(result), f"The best scheme in hindsight: {result.best_scheme()!r}"],
        lambda: result.curve if curve else result.runs,
        note=f"seed {result.seed}",
    )


def _write_estimate(log: Any, log_file: Path, mistakes: Any, output: Output) -> None:
    from pyalgotalk import persuasion as bp

    for name, option in _REPLAY_OPTIONS.items():
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise InputError(f"{option} is for a log of types, and {log_file} has only actions")
    estimate = bp.estimate_types(log.game, log, mistakes=mistakes)
    output.write(
        lambda: [repr(estimate), f"The best scheme for these weights: {estimate.best_scheme()!r}"],
        lambda: estimate.frame,
    )
