"""The command `solve`."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import click

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.cli import options
from pyalgotalk.cli.output import Output
from pyalgotalk.cli.parameter_types import FILE, INTEGER, NUMBER, WEIGHTS
from pyalgotalk.errors import InputError

_EXCLUSIVE_PAIRS = ({"weights", "robust"}, {"margin", "precision"})
"""Either option of a pair on the command line overrides both in the game file."""
_OBJECTIVE_OPTIONS = {"sender_weight", "receiver_weight", "sender_floor", "receiver_floor"}
_MAX_PRINTED_SCHEMES = 8


def read_persuasion_game(path: Path, encoding: str) -> tuple[Any, dict[str, Any]]:
    """Returns the persuasion game in a file, and the options of its table `solve`."""
    from pyalgotalk import persuasion as bp
    from pyalgotalk.files.games import read_game_with_options

    game, file_options = read_game_with_options(path, encoding)
    if not isinstance(game, bp.Game | bp.MultiReceiverGame | bp.PosteriorMeanGame):
        raise InputError(
            f"{path} holds a cheap-talk game; a persuasion game has prior, sender and receivers"
        )
    return game, file_options


def _create_number_option(name: str, help_text: str) -> options.Decorator:
    return click.option(name, type=NUMBER, help=help_text)


@click.command()
@click.argument("game_file", type=FILE)
@click.option(
    "--weights",
    type=WEIGHTS,
    help="The types' probabilities, as 0.3,0.7 or lenient=0.3,strict=0.7.  [default: equal]",
)
@click.option("--robust/--no-robust", default=None, help="Maximise the worst payoff over types.")
@_create_number_option("--margin", "The receiver may play any action that loses less than this.")
@_create_number_option("--precision", "The receiver plays by a logit with this precision.")
@_create_number_option("--sender-weight", "The weight on the sender's payoff.  [default: 1]")
@_create_number_option("--receiver-weight", "The weight on the receiver's payoff.  [default: 0]")
@_create_number_option("--sender-floor", "The sender's minimum expected payoff.")
@_create_number_option("--receiver-floor", "The receiver's minimum expected payoff.")
@click.option("--max-signals", type=INTEGER, help="The maximum number of signals.")
@click.option(
    "--public/--private",
    default=None,
    help="Whether several receivers see one signal.  [default: private]",
)
@click.option(
    "--payoff-set/--no-payoff-set",
    default=None,
    help="Find the polygon of both players' payoffs, and a scheme for each vertex.",
)
@click.option(
    "--receiver-prior",
    type=WEIGHTS,
    help="The receiver's prior, as 0.2,0.8 or by name, if the game's is only the sender's.",
)
@click.option("--menu/--no-menu", default=None, help="Offer a scheme for each reported type.")
@_create_number_option("--credibility", "The probability that the scheme binds the sender.")
@click.option(
    "--limit",
    type=INTEGER,
    help="The maximum number of posteriors, regions, sets of signals or coefficients.",
)
@options.threads
@options.encoding
@options.output
def solve(game_file: Path, encoding: str, output: Output, **command_options: Any) -> None:
    """Find a persuasion game's optimal scheme: exactly or, for a logit, within a proved gap.

    GAME_FILE is TOML, JSON, or a payoff table in CSV, Excel, Parquet or Stata. Its table [solve],
    if it has one, gives defaults for these options. The formats other than table have a row for
    each signal or, if the file has a value of the posterior mean, for each interval of states.
    """
    from pyalgotalk import persuasion as bp

    game, file_options = read_persuasion_game(game_file, encoding)
    arguments = _merge_options(file_options, command_options)
    if isinstance(game, bp.PosteriorMeanGame):
        _validate_options(arguments, set(), "a posterior-mean game")
        optimum = bp.solve_posterior_mean(game.states, game.value, game.prior)
        totals = {"value": pl.lit(optimum.value), "gap": pl.lit(optimum.gap)}
        return output.write(
            lambda: [repr(optimum)], lambda: optimum.intervals.with_columns(**totals)
        )
    if isinstance(game, bp.MultiReceiverGame):
        allowed = {"weights", "public", *_OBJECTIVE_OPTIONS}
        _validate_options(arguments, allowed, "a game with several receivers at once")
    elif "public" in arguments:
        raise InputError("a game with one receiver at a time takes no --public")
    if arguments.pop("payoff_set", False):
        _validate_options(arguments, {"weights"}, "--payoff-set")
        polygon = bp.payoff_set(game, **arguments)
        return output.write(lambda: _format_vertices(polygon), lambda: _build_vertex_frame(polygon))
    is_robust = arguments.pop("robust", False)
    if is_robust:
        _validate_options(arguments, {"margin", "precision"}, "--robust")
    if "margin" in arguments:
        allowed = {"margin", "weights", "sender_weight", "receiver_prior"}
        _validate_options(arguments, allowed, "--margin")
        arguments["response"] = bp.Approximate(arguments.pop("margin"))
    if "precision" in arguments:
        allowed = {"precision", "weights", "sender_weight", "receiver_weight", "receiver_prior"}
        _validate_options(arguments, allowed, "--precision")
        arguments["response"] = bp.Logit(arguments.pop("precision"))
    solution = bp.solve_robust(game, **arguments) if is_robust else bp.solve(game, **arguments)
    return output.write(lambda: [repr(solution)], lambda: _build_signal_frame(solution))


def _merge_options(file_options: dict[str, Any], command_options: dict[str, Any]) -> dict[str, Any]:
    """Overrides the file's options by the command line's, and drops the flags that are off."""
    explicit = {name: value for name, value in command_options.items() if value is not None}
    enabled = {name for name, value in explicit.items() if value is not False}
    overridden = {name for pair in _EXCLUSIVE_PAIRS if pair & enabled for name in pair}
    merged = {name: value for name, value in file_options.items() if name not in overridden}
    return {name: value for name, value in (merged | explicit).items() if value is not False}


def _validate_options(arguments: dict[str, Any], allowed: set[str], subject: str) -> None:
    for name in sorted(arguments.keys() - allowed - {"limit", "threads"}):
        raise InputError(f"{subject} takes no --{name.replace('_', '-')}")


def _build_signal_frame(solution: Any) -> Any:
    """Returns the solution's frame, with the scheme's overall values repeated in every row."""
    from pyalgotalk import persuasion as bp
    from pyalgotalk.persuasion._display import round_to_float, serialize_fractions

    values = {"value": solution.exact_value, "sender_payoff": solution.exact_sender_payoff}
    if not isinstance(solution, bp.MultiReceiverSolution):
        gap = solution.exact_gap if isinstance(solution, bp.Solution) else Fraction(0)
        values |= {"receiver_payoff": solution.exact_receiver_payoff, "gap": gap}
    else:
        names = (f"receiver_payoff_{name}" for name in solution.game.receiver_names)
        values |= dict(zip(names, solution.exact_receiver_payoffs, strict=True))
    return solution.frame.with_columns(
        *(pl.lit(round_to_float(value)).alias(name) for name, value in values.items()),
        *(
            pl.lit(serialize_fractions([value])[0]).alias(f"exact_{name}")
            for name, value in values.items()
        ),
    )


def _format_vertices(polygon: Any) -> list[str]:
    schemes = enumerate(polygon.schemes[:_MAX_PRINTED_SCHEMES])
    return [repr(polygon), *(f"Vertex {index}: {scheme!r}" for index, scheme in schemes)]


def _build_vertex_frame(polygon: Any) -> Any:
    pairs = zip(polygon.frame.iter_slices(1), polygon.schemes, strict=True)
    return pl.concat(
        vertex.join(scheme.exact_frame, how="cross", maintain_order="right")
        for vertex, scheme in pairs
    )
