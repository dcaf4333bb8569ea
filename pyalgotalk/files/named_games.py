"""Builds the games of `cheap_talk.games` by the names that files and commands use."""

import inspect
import reprlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyalgotalk import cheap_talk as ct
from pyalgotalk._validation.mappings import normalize_name
from pyalgotalk._validation.messages import suggest_name
from pyalgotalk._validation.specifications import get_field_values
from pyalgotalk.errors import InputError

_FACTORIES = {normalize_name(name): getattr(ct.games, name) for name in ct.games.__all__}
_TABLE_GAME_FIELDS = (
    "prior",
    "lying_cost",
    "feasible_messages",
    "sender_signal",
    "receiver_signal",
    "transition",
)


def build_named_game(table: Mapping[str, Any], key_prefix: str = "") -> ct.Game:
    """Builds the game that `kind` names. Other keys are its arguments or replace its fields.

    `key_prefix` is the table's path in error messages, such as "game.".
    """
    overrides = dict(table)
    kind = overrides.pop("kind")
    factory = _FACTORIES.get(normalize_name(kind))
    if factory is None:
        raise InputError(
            f"{key_prefix}kind is {reprlib.repr(kind)}; {suggest_name(kind, ct.games.__all__)}"
        )
    parameter_names = list(inspect.signature(factory).parameters)
    arguments = {name: overrides.pop(name) for name in parameter_names if name in overrides}
    game: ct.Game = factory(**arguments)
    # Replacing the states, messages or actions would not update explicit payoff tables.
    field_names = _TABLE_GAME_FIELDS if game.sender else get_field_values(game)
    valid_keys = dict.fromkeys([*parameter_names, *field_names])
    for key in sorted(overrides.keys() - valid_keys):
        raise InputError(
            f"the game {kind} takes no {key_prefix + key!r}; {suggest_name(key, valid_keys)}"
        )
    return replace(game, **overrides)
