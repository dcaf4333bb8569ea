"""The command `equilibria`."""

from decimal import Decimal
from typing import Any

import click

from pyalgotalk import _core
from pyalgotalk.cli import options
from pyalgotalk.cli.game_options import game_options, resolve_game
from pyalgotalk.cli.output import Blocks, Output
from pyalgotalk.cli.parameter_types import INTEGER, NUMBER
from pyalgotalk.errors import LimitError


@click.command()
@game_options
@click.option("--noise", type=NUMBER, default="0", help="The probability of a random message.")
@click.option(
    "--off-path",
    type=click.Choice(["prior", "free"]),
    help="The response to an unused message. The default is prior with noise, and free without.",
)
@click.option("--all", "list_all", is_flag=True, help="List them all, and not only the best.")
@click.option("--pure", is_flag=True, help="Omit the best equilibrium whose pools mix.")
@click.option("--limit", type=INTEGER, help="The maximum work.")
@options.output
def equilibria(
    noise: float,
    off_path: Any,
    list_all: bool,
    pure: bool,
    limit: int | None,
    output: Output,
    **game_arguments: Any,
) -> None:
    """Find the equilibria of a cheap-talk or signalling game.

    The table has the number of pure ones, the most informative of those, and the most informative
    one whose pools may mix over messages. The other formats list all the pure ones. Each
    figure names the class of equilibria that was searched.
    """
    from pyalgotalk import cheap_talk as ct
    from pyalgotalk.cheap_talk.theory._arguments import DEFAULT_LIMIT

    game = resolve_game(ct.Game(), **game_arguments)
    limit = DEFAULT_LIMIT if limit is None else limit
    arguments: dict[str, Any] = {"noise": noise, "off_path": off_path, "limit": limit}

    def format_count(total: int) -> str:
        noisy_game = _core.NoisyGame(game._core, noise, off_path)
        response = {"prior": "the prior's action", "free": "any action that deters"}
        return (
            f"Noise {str(noise).removesuffix('.0')}; "
            f"an unused message induces {response[noisy_game.off_path]}\n"
            f"{noisy_game.classify_listing(limit).capitalize()}: "
            f"{Decimal(total):{',' if total < 10**30 else '.6g'}}"
        )

    def generate_blocks() -> Blocks:
        total = ct.count_equilibria(game, **arguments)
        yield format_count(total)
        if list_all:
            yield ct.equilibria(game, **arguments)
        elif total:
            best = ct.best_equilibrium(game, **arguments, mixed=False)
            yield _format_equilibrium(best)
            try:
                mixed = best if pure else ct.best_equilibrium(game, **arguments)
            except LimitError:
                yield "Pools that mix over messages were not searched; raise --limit"
                return
            if max(mixed.messages) > 1:
                yield _format_equilibrium(mixed)

    def build_frame() -> Any:
        frame = ct.equilibria(game, **arguments)
        click.echo(format_count(len(frame)), err=True)
        return frame

    output.write(generate_blocks, build_frame)


def _format_equilibrium(equilibrium: Any) -> str:
    is_mixed = max(equilibrium.messages) > 1
    lines = {
        "messages by pool" if is_mixed else "message by state": (
            equilibrium.messages if is_mixed else equilibrium.policy
        ),
        "actions": equilibrium.actions,
        "information": [equilibrium.information],
        "sender payoff": [equilibrium.sender_payoff],
        "receiver payoff": [equilibrium.receiver_payoff],
    }
    formatted = (
        f"  {name:<17}{' '.join('undefined' if x is None else f'{x:.6g}' for x in numbers)}"
        for name, numbers in lines.items()
    )
    title = f"The most informative of the {equilibrium.equilibrium_class}"
    return "\n".join([f"{title} has pools of {' '.join(map(str, equilibrium.pools))}", *formatted])
