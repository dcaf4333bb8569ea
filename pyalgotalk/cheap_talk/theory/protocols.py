"""Solves a cheap-talk game under mediation, under delegation, and with transparent motives."""

from fractions import Fraction
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from pyalgotalk import _core
from pyalgotalk._runtime import open_progress_bar
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Index
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.theory.mechanism import Mechanism, MixedEquilibrium, Payoff
from pyalgotalk.errors import InputError

Refinements = Annotated[Index, Field(le=30)]


def _solve_mechanism(
    game: Game,
    protocol: Any,
    by: Payoff,
    refinements: int | None,
    limit: int | None,
    progress: bool | None,
) -> Mechanism:
    name = f"{protocol}_for_sender" if by == "sender_payoff" else protocol
    with open_progress_bar(progress, "programs") as report_progress:
        output = _core.solve_mechanism(game._core, name, refinements, limit, report_progress)
    return Mechanism(
        game,
        protocol,
        by,
        output["sender_payoff"],
        output["receiver_payoff"],
        tuple(output["actions"]),
        tuple(zip(*output["numerators"], strict=True)),
        None if output["last_change"] is None else float(output["last_change"]),
    )


@validate_arguments
def solve_mediation(
    game: Game,
    by: Payoff = "receiver_payoff",
    *,
    refinements: Refinements | None = None,
    limit: Count | None = None,
    progress: bool | None = None,
) -> Mechanism:
    """Finds the best communication equilibrium.

    The sender reports the state to a mediator, who draws an action and recommends it. The sender
    gains nothing by lying, and the receiver nothing by disobeying. Every cheap-talk equilibrium is
    such an outcome, with any mixing, noise and number of messages, so the value bounds them all.

    With finitely many actions the answer is exact. With real actions the mediator recommends only
    those of a grid, while the receiver may deviate to any, so the value is a lower bound.

    Args:
        game: A game in which no payoff depends on the message.
        by: The payoff to maximise: `"receiver_payoff"` or `"sender_payoff"`.
        refinements: With real actions, how many times the grid's step is halved around the actions
            in use. The default is six, or as few as one if actions times states would pass 5,000.
        limit: The maximum number of coefficients of a linear program. The default is 20 million.
        progress: Whether to draw a progress bar. The default is on a terminal or in a notebook.

    Returns:
        The mechanism.

    Example:
        >>> round(ct.solve_mediation(ct.games.cai_wang(bias=2)).receiver_payoff, 3)
        96.37

    References:
        Goltsman, Hörner, Pavlov and Squintani (2009), "Mediation, arbitration and negotiation",
        Journal of Economic Theory 144(4).
    """
    return _solve_mechanism(game, "mediation", by, refinements, limit, progress)


@validate_arguments
def solve_delegation(
    game: Game,
    stochastic: bool = False,
    *,
    refinements: Refinements | None = None,
    limit: Count | None = None,
    progress: bool | None = None,
) -> Mechanism:
    """Finds the receiver's best set of actions, or of lotteries, from which the sender picks.

    An indifferent sender picks what the receiver prefers. With finitely many actions the answer is
    exact. With real actions it is the best on a grid, and so a lower bound. That grid reaches
    beyond the states by twice the largest bias, but by no more than their range.

    If the sender's payoff is single-peaked in the action in every state, as under any loss of
    distance, a dynamic program finds the best set. Otherwise the search is exponential.

    Args:
        game: A game in which no payoff depends on the message.
        stochastic: Whether the receiver may commit to lotteries over actions.
        refinements: As in `solve_mediation`.
        limit: As in `solve_mediation`. For a set of actions it bounds the work: the default allows
            several seconds, which suffices for any game of 18 actions and 30 states.
        progress: Whether to draw a progress bar. The default is on a terminal or in a notebook.

    Returns:
        The mechanism.

    Example:
        >>> game = ct.games.cai_wang(bias=1.2)
        >>> ct.solve_delegation(game).value, round(ct.solve_delegation(game, True).value, 3)
        (106.0, 108.165)

    References:
        Alonso and Matouschek (2008), "Optimal delegation", Review of Economic Studies 75(1).
    """
    protocol = "stochastic_delegation" if stochastic else "delegation"
    return _solve_mechanism(game, protocol, "receiver_payoff", refinements, limit, progress)


@validate_arguments
def solve_transparent_motives(
    game: Game, *, limit: Count | None = None, progress: bool | None = None
) -> MixedEquilibrium:
    """Finds the sender's best of all equilibria, if the sender cares only about the action.

    Its value is the quasiconcave envelope of the sender's payoff at the prior. Every message pays
    the sender the same, for which the receiver may have to mix. `best_equilibrium` does not search
    such equilibria. The game has no noise.

    Args:
        game: A game of payoff tables with free messages. One message for each state is enough.
        limit: As in `solve_mediation`.
        progress: Whether to draw a progress bar. The default is on a terminal or in a notebook.

    Returns:
        An equilibrium that reaches the value.

    Raises:
        InputError: The sender's preferences depend on the state, or messages are costly or too few.

    Example:
        >>> game = ct.Game.from_tables([[0, 0], [1, 1], [2, 2]], [[2, 2], [3, 0], [0, 3]])
        >>> ct.solve_transparent_motives(game).exact_value
        Fraction(1, 1)

    References:
        Lipnowski and Ravid (2020), "Cheap talk with transparent motives", Econometrica 88(4).
    """
    from pyalgotalk import persuasion

    if game.action_count is None or not game.is_cheap_talk:
        raise InputError(
            f"game is {game!r}; expected finitely many actions, free messages and a sender who "
            "cares only about the action"
        )
    solution = persuasion.solve(
        convert_to_persuasion(game), credibility=0, limit=limit, threads=1, progress=progress
    )
    table, responses = solution.scheme.exact_table, [row[0] for row in solution.exact_responses]
    unused_count = game.message_count - len(responses)
    if unused_count < 0:
        raise InputError(
            f"game.messages has {game.message_count} messages; the sender's best equilibrium uses "
            f"{len(responses)}"
        )
    outcome = np.array(table, object) @ np.array(responses, object)
    return MixedEquilibrium(
        game,
        "cheap_talk",
        "sender_payoff",
        solution.exact_value,
        solution.exact_receiver_payoff,
        tuple(map(_core.to_fraction, np.asarray(game.action_values))),
        tuple(tuple(_core.to_integer_weights("outcome", row)) for row in outcome),
        None,
        tuple(row + (Fraction(0),) * unused_count for row in table),
        tuple(responses + responses[:1] * unused_count),
    )


def get_prior(game: Game) -> tuple[float | Fraction, ...]:
    """Returns the prior of `game`, also if it is the default."""
    return game.prior or (Fraction(1, game.state_count),) * game.state_count


def convert_to_persuasion(game: Game) -> Any:
    """Returns the persuasion game with the payoffs of `game`, which has finitely many actions."""
    from pyalgotalk import persuasion

    sender, receiver = (
        tuple(map(tuple, table or ()))
        for table in (game._properties.sender_table, game._properties.receiver_table)
    )
    return persuasion.Game(get_prior(game), sender, (receiver,))
