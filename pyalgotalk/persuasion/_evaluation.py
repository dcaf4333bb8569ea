"""The actions and expected payoffs that a scheme induces, computed by the core."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from pyalgotalk import _core
from pyalgotalk.persuasion.response import Approximate, Logit, serialize_response


class SchemeEvaluation(NamedTuple):
    actions: list[list[int]]
    """The action by signal and type."""
    sender_payoffs: list[Fraction]
    """The sender's expected payoff against each type."""
    receiver_payoffs: list[Fraction]
    """The expected payoff of each type."""


def evaluate_scheme(
    game: _core.PersuasionGame,
    joint: Sequence[Sequence[int]] | None,
    response: Approximate | Logit | None = None,
    actions: Sequence[Sequence[int]] | None = None,
) -> SchemeEvaluation:
    """Evaluates the scheme `joint[signal][state]`, or full revelation if `joint` is `None`.

    The receivers take `actions[signal][type]` if it is given, and otherwise follow `response`.
    """
    return SchemeEvaluation(
        **_core.assess_scheme(game, joint, serialize_response(response), actions)
    )
