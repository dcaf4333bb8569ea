"""The command `protocols`."""

from typing import Any

import click

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.cli import options
from pyalgotalk.cli.game_options import game_options, resolve_game
from pyalgotalk.cli.output import Blocks, Output
from pyalgotalk.cli.parameter_types import INTEGER, NUMBER
from pyalgotalk.errors import InputError

_OPTIONS_BY_PROTOCOL = {
    None: {"noise"},
    "mediation": {"by", "refinements", "limit"},
    "delegation": {"refinements", "limit"},
    "stochastic-delegation": {"refinements", "limit"},
    "transparent-motives": {"limit"},
}


@click.command()
@game_options
@click.option(
    "--protocol",
    type=click.Choice([name for name in _OPTIONS_BY_PROTOCOL if name]),
    help="Give the best mechanism of this protocol, instead of the payoffs of all.",
)
@click.option(
    "--by",
    type=click.Choice(["receiver_payoff", "sender_payoff"]),
    help="What the mediator maximises.  [default: receiver_payoff]",
)
@click.option(
    "--refinements",
    type=INTEGER,
    help="How often a grid of real actions is refined.  [default: up to 6]",
)
@click.option("--noise", type=NUMBER, help="The noise of the table's equilibria.  [default: 0]")
@click.option("--limit", type=INTEGER, help="The maximum number of coefficients.")
@options.output
def protocols(protocol: str | None, output: Output, **arguments: Any) -> None:
    """Compare babbling, cheap talk, mediation, delegation and commitment in a cheap-talk game.

    The table has a row for each. With --protocol, the formats other than table have a row for each
    state and each action that it induces.
    """
    from pyalgotalk import cheap_talk as ct

    values = {name: arguments.pop(name) for name in ("noise", "by", "refinements", "limit")}
    protocol_options = {name: value for name, value in values.items() if value is not None}
    for name in sorted(protocol_options.keys() - _OPTIONS_BY_PROTOCOL[protocol]):
        subject = f"--protocol {protocol}" if protocol else "the table of all protocols"
        raise InputError(f"{subject} takes no --{name}")
    game = resolve_game(ct.Game(), **arguments)
    if protocol is None:
        rows = ct.benchmarks(game, **protocol_options)
        return output.write(lambda: _format_benchmarks(rows), lambda: rows)
    if protocol == "mediation":
        best = ct.solve_mediation(game, **protocol_options)
    elif protocol == "transparent-motives":
        best = ct.solve_transparent_motives(game, **protocol_options)
    else:
        best = ct.solve_delegation(game, protocol == "stochastic-delegation", **protocol_options)
    return output.write(lambda: [repr(best)], lambda: _build_mechanism_frame(best))


def _format_benchmarks(rows: "pl.DataFrame") -> Blocks:
    """Puts the notes below the table, which they would make too wide for a terminal."""
    notes = rows.select("benchmark", "note").drop_nulls().iter_rows()
    return [rows.drop("note"), "\n".join(f"{name}: {note}" for name, note in notes)]


def _build_mechanism_frame(best: Any) -> Any:
    """Returns the mechanism's frame, with its overall values repeated in every row."""
    from pyalgotalk._io.fractions import serialize_fractions

    names = ("value", "sender_payoff", "receiver_payoff", "last_change")
    return best.frame.with_columns(
        *(pl.lit(getattr(best, name), pl.Float64).alias(name) for name in names),
        exact_value=pl.lit(serialize_fractions([best.exact_value])[0]),
    )
