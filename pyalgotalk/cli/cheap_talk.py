"""The commands `simulate` and `resume`."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.cli import options
from pyalgotalk.cli.game_options import game_options, resolve_game
from pyalgotalk.cli.output import Output
from pyalgotalk.cli.parameter_types import DIRECTORY, INTEGER, NUMBER, NUMBERS
from pyalgotalk.errors import InputError

_PARAMETER_PATHS_BY_OPTION = {
    "sender": "sender",
    "receiver": "receiver",
    "alpha": "sender.alpha",
    "epsilon": "sender.exploration.epsilon",
    "init": "sender.init",
    "curve": "payoff_window",
    "partition_shares": "partition_shares_from",
}
_RESUMABLE_FIELDS = ("game", "sender", "receiver", "snapshots", "payoff_window")
"""The fields of an experiment that `resume` may change."""

_simulation_options = options.combine_options(
    game_options,
    click.option("--biases", type=NUMBERS, help="One for each of several senders, as in 0.1,-0.1."),
    click.option(
        "--sender",
        metavar="KIND",
        help="q-learner, exp3, urn, ucb, ewa, policy-gradient or regret-matching.  "
        "[default: q-learner]",
    ),
    click.option(
        "--receiver",
        metavar="KIND",
        help="bayesian, empirical, naive, q-receiver, urn, ucb, ewa, policy-gradient or "
        "regret-matching.  [default: bayesian]",
    ),
    click.option("--alpha", type=NUMBER, help="The sender's learning rate.  [default: 0.1]"),
    click.option("--epsilon", type=NUMBER, help="The sender's exploration rate.  [default: 0.15]"),
    click.option("--init", help="The initialization of the sender's table."),
    click.option(
        "--ties",
        type=click.Choice(["random", "first"]),
        help="How an epsilon-greedy player breaks ties.  [default: random]",
    ),
    options.settings,
    click.option("--partitions", is_flag=True, help="Report the counts of final partitions."),
    click.option(
        "--curve",
        type=INTEGER,
        metavar="WINDOW",
        help="Report payoffs over windows of this length.",
    ),
    click.option(
        "--partition-shares",
        type=INTEGER,
        metavar="FROM",
        help="Report each partition's share of the time from this period on.",
    ),
    click.option("--save", type=DIRECTORY, help="Save the full result here, for resume."),
    options.threads,
    options.memory_limit,
    options.device,
    options.output,
)


@click.command()
@click.option("--runs", type=INTEGER, default=32, help="The number of runs.")
@click.option("--periods", type=INTEGER, help="Periods per run.  [default: 1e7, or 1e5 expected]")
@click.option("--expected", is_flag=True, help="Replace each update by its expectation.")
@options.seed
@_simulation_options
def simulate(
    runs: int, periods: int | None, expected: bool, seed: int | None, **arguments: Any
) -> None:
    """Simulate a learning sender in a cheap-talk or signalling game.

    The table has the means and the most frequent final pools. The other formats have every run.
    """
    from pyalgotalk import cheap_talk as ct

    report, execution_options = _Report.pop_options(arguments), _pop_execution_options(arguments)
    base = ct.Experiment(runs=runs)
    base = replace(base, dynamics="expected", periods=100_000) if expected else base
    base = options.apply_settings(base, [("periods", periods), ("seed", seed)])
    experiment = _apply_options(base, **arguments)
    keep_q = report.save_directory is not None
    report.write(ct.simulate(**vars(experiment), **execution_options, keep_q=keep_q))


@click.command()
@click.argument("directory", type=DIRECTORY)
@click.option(
    "--periods", type=INTEGER, required=True, help="Additional periods. With 0 it only reports."
)
@_simulation_options
def resume(directory: Path, periods: int, **arguments: Any) -> None:
    """Continue a simulation from a result that --save wrote.

    A parameter without an option keeps its saved value, not its default. A changed game or player
    is a shock, after which the players continue from their learned state.
    """
    from pyalgotalk import cheap_talk as ct

    report, result = _Report.pop_options(arguments, directory), ct.load(directory)
    execution_options, saved_fields = _pop_execution_options(arguments), vars(result.experiment)
    fields = vars(_apply_options(result.experiment, **arguments))
    changes = {name: value for name, value in fields.items() if value != saved_fields[name]}
    for name in sorted(changes.keys() - _RESUMABLE_FIELDS):
        raise InputError(
            f"{name} was saved as {saved_fields[name]}, and resume changes only "
            f"{', '.join(_RESUMABLE_FIELDS)}"
        )
    if periods or changes:
        result = result.resume(periods, **changes, **execution_options)
    report.write(result)


def _pop_execution_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Removes and returns the options that do not affect results."""
    values = {name: arguments.pop(name) for name in ("threads", "memory_limit", "device")}
    return {name: value for name, value in values.items() if value is not None}


def _apply_options(
    experiment: Any, ties: str | None, settings: tuple[tuple[str, Any], ...], **arguments: Any
) -> Any:
    """Returns the experiment with the game, players and recorders that the options select."""
    from pyalgotalk._validation.parameters import iter_parameters

    shortcuts = [(path, arguments.pop(name)) for name, path in _PARAMETER_PATHS_BY_OPTION.items()]
    experiment = replace(experiment, game=resolve_game(experiment.game, **arguments))
    experiment = options.apply_settings(experiment, [*shortcuts, *settings])
    tie_paths = [path for path, _ in iter_parameters(experiment) if path.endswith(".ties")]
    if ties and not tie_paths:
        raise InputError("--ties is for an epsilon-greedy player, and neither player is one")
    return options.apply_settings(experiment, [(path, ties) for path in tie_paths])


@dataclass(frozen=True)
class _Report:
    """The destinations of a result, and the names of the requested frames."""

    output: Output
    save_directory: Path | None
    frame_names: list[str]

    @classmethod
    def pop_options(
        cls, arguments: dict[str, Any], source_directory: Path | None = None
    ) -> _Report:
        """Removes the report's options from `arguments`, and validates them before the work."""
        output, save_directory = arguments.pop("output"), arguments.pop("save")
        frame_names = ["partitions"] if arguments.pop("partitions") else []
        frame_names += [
            name for name in ("curve", "partition_shares") if arguments[name] is not None
        ]
        if len(frame_names) > 1 and output.format != "table":
            first, second = (f"--{name.replace('_', '-')}" for name in frame_names[:2])
            raise InputError(f"{output.format} holds one frame, so give {first} or {second}")
        for directory in filter(None, (source_directory, save_directory)):
            if output.path and output.path.resolve().parent == directory.resolve():
                raise InputError(f"{directory} is for the saved result; put --output elsewhere")
        if save_directory:
            _validate_save_directory(save_directory)
        return cls(output, save_directory, frame_names)

    def write(self, result: Any) -> None:
        if self.save_directory:
            result.save(self.save_directory)
        self.output.write(
            lambda: [repr(result), *(_average_runs(result, name) for name in self.frame_names)],
            lambda: getattr(result, self.frame_names[0] if self.frame_names else "runs"),
            note=f"seed {result.seed}",
        )


def _validate_save_directory(directory: Path) -> None:
    from pyalgotalk.cheap_talk._storage import validate_result_directory

    ancestor = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    if not (ancestor.is_dir() and os.access(ancestor, os.W_OK)):
        raise InputError(f"--save is {directory}, and {ancestor} is not a writable directory")
    validate_result_directory(directory)


def _average_runs(result: Any, frame_name: str) -> Any:
    """Returns one of a result's frames as means over the runs."""
    frame = getattr(result, frame_name)
    if frame_name == "curve":
        means = pl.len().alias("runs"), pl.col("^.*_payoff$").mean()
        return frame.group_by("period").agg(means).sort("period")
    if frame_name == "partition_shares":
        return (
            frame.group_by("monotone_policy", maintain_order=True)
            .agg(pl.first("pools"), pl.col("share").sum() / result.experiment.runs)
            .sort("share", descending=True, maintain_order=True)
            .select("pools", "share", "monotone_policy")
        )
    return frame
