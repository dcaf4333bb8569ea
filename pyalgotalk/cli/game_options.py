"""The options that define a cheap-talk or signalling game."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pyalgotalk.cli import options
from pyalgotalk.cli.parameter_types import COUNT_OR_VALUES, FILE, NUMBER, NUMBERS
from pyalgotalk.errors import InputError

game_options = options.combine_options(
    click.argument("game_file", type=FILE, required=False),
    click.option(
        "--game",
        "game_name",
        type=click.Choice(["beer-quiche", "cai-wang", "lewis", "spence"]),
        help="A game from the literature, instead of a file.",
    ),
    click.option("--states", type=COUNT_OR_VALUES, help="Their number, or 1,3,5.  [default: 15]"),
    click.option("--bias", type=NUMBERS, help="One bias, or one for each state.  [default: 0]"),
    click.option("--prior", type=NUMBERS, help="Such as 1/4,3/4. The default is uniform."),
    click.option("--messages", type=COUNT_OR_VALUES, help="The default is one for each state."),
    click.option("--actions", type=COUNT_OR_VALUES, help="The default is any real number."),
    click.option("--loss", help="The exponent of the distance.  [default: 2]"),
    click.option("--loss-scale", type=NUMBER, help="The factor on the loss.  [default: 1]"),
    click.option("--best-payoff", type=NUMBER, help="The payoff of an ideal action.  [default: 0]"),
    click.option("--lying-cost", type=NUMBER, help="The cost of a lie.  [default: 0]"),
    options.encoding,
)


def resolve_game(
    default_game: Any,
    game_file: Path | None,
    game_name: str | None,
    encoding: str,
    biases: Any = None,
    **fields: Any,
) -> Any:
    """Returns the file's game, the named game or `default_game`, with the given fields replaced."""
    from pyalgotalk import cheap_talk as ct
    from pyalgotalk._validation.parameters import get_field_types

    if biases is not None:
        game = resolve_game(default_game, game_file, game_name, encoding, **fields)
        if fields["bias"] is not None or getattr(game, "sender", None):
            raise InputError("--biases goes with neither --bias nor a game of payoff tables")
        names = get_field_types(ct.MultiSenderGame).keys() - {"biases"}
        biases = biases if isinstance(biases, list) else [biases]
        return ct.MultiSenderGame(biases=biases, **{name: getattr(game, name) for name in names})
    overrides = {name: value for name, value in fields.items() if value is not None}
    if game_file and game_name:
        raise InputError(f"give the file {game_file} or --game {game_name}, and not both")
    if game_name:
        from pyalgotalk.files.named_games import build_named_game

        return build_named_game({"kind": game_name, **overrides})
    if not game_file:
        return replace(default_game, **overrides)
    from pyalgotalk.files import read_game

    game = read_game(game_file, encoding=encoding)
    if not isinstance(game, ct.Game | ct.MultiSenderGame):
        raise InputError(f"{game_file} holds a persuasion game, which is for solve and learn")
    return replace(game, **overrides)
