"""Reduces a game with different priors to one with a common prior (Alonso and Câmara, 2016)."""

import dataclasses
from fractions import Fraction

from pyalgotalk import _core
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._names import order_by_name
from pyalgotalk.persuasion.game import Game, normalise_masses


def apply_receiver_prior(game: Game, receiver_prior: object) -> Game:
    """Returns the equivalent game whose common prior is the receiver's.

    The sender's payoffs in each state are multiplied by its prior over the receiver's. So every
    scheme has the sender's expected payoff, and the receiver's beliefs and actions.
    """
    values = order_by_name("receiver_prior", receiver_prior, game.state_names)
    if len(values) != len(game.prior):
        raise InputError(
            f"receiver_prior has {len(values)} entries; expected {len(game.prior)}, one for each "
            "state"
        )
    prior = normalise_masses(_core.to_integer_weights("receiver_prior", values))
    ratios = []
    for state, (sender, receiver) in enumerate(zip(game.exact_prior, prior, strict=True)):
        if sender and not receiver:
            raise InputError(
                f"receiver_prior[{state}] is 0; it must be positive where game.prior is, or the "
                "receiver's belief after a signal of that state alone is undefined"
            )
        ratios.append(sender / receiver if receiver else Fraction(0))
    payoffs = tuple(
        tuple(_core.to_fraction(payoff) * ratio for payoff, ratio in zip(row, ratios, strict=True))
        for row in game.sender
    )
    try:
        return dataclasses.replace(game, prior=prior, sender=payoffs)
    except InputError as error:
        raise type(error)(f"with the payoffs weighted by prior / receiver_prior, {error}") from None
