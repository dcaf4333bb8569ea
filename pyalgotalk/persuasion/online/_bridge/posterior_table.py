"""Builds the core's table of candidate posteriors, with each type's best response and payoff."""

import functools
from typing import Any

from pydantic_core import to_json

from pyalgotalk import _core
from pyalgotalk._runtime import resolve_thread_count
from pyalgotalk._validation.types import Exact
from pyalgotalk.persuasion.game import Game

NO_LIMIT = 2**31
"""The `limit` for posteriors that were already enumerated under the caller's limit."""


def build_posterior_table(
    game: Game, learner: dict[str, Any], limit: int | None
) -> _core.OnlineTable:
    """Builds the table for `learner`, as returned by `serialize_learner`."""
    return _core.OnlineTable(game._core, to_json(learner), limit, resolve_thread_count(None))


@functools.lru_cache(maxsize=1)
def get_margin_table(game: Game, margin: Exact, limit: int | None) -> _core.OnlineTable:
    """Returns the table for `Approximate(margin)` receivers. The last table is cached."""
    return build_posterior_table(game, {"kind": "thompson", "margin": margin}, limit)
