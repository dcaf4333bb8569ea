"""Mutual information, expected payoffs and deviation gains of a sender's policy."""

import functools
import reprlib
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from pyalgotalk import _core
from pyalgotalk._validation.specifications import validate_arguments, validated_dataclass
from pyalgotalk._validation.types import Index, Probability, Real, Row
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.multi_sender import AnyGame, MultiSenderGame, convert_policies
from pyalgotalk.errors import InputError


@dataclass(frozen=True)
class Measures:
    """Expectations under a policy, with its noise, against a receiver who best-responds.

    Attributes:
        information: The mutual information of state and message over the state's entropy (I).
            It is None if the prior has zero entropy.
        sender_payoff: The sender's expected payoff, net of lying costs.
        receiver_payoff: The receiver's expected payoff.
        sender_gain: The sender's gain from its best deviation.
        receiver_gain: The receiver's gain from its best deviation.

    Example:
        >>> ct.measure(ct.Game(2), [0, 0]).receiver_payoff
        -0.25
    """

    information: float | None
    sender_payoff: float
    receiver_payoff: float
    sender_gain: float
    receiver_gain: float


@dataclass(frozen=True)
class MultiSenderMeasures:
    """The `Measures` of a policy for each sender of a `MultiSenderGame`.

    Attributes:
        information: The mutual information of the state and all the messages, as in `Measures`.
        sender_payoffs: Each sender's expected payoff, net of lying costs.
        receiver_payoff: The receiver's expected payoff.
        sender_gains: Each sender's gain from its best deviation.
        receiver_gain: The receiver's gain from its best deviation.

    Example:
        >>> ct.measure(ct.MultiSenderGame(2, [0, 1]), [[0, 0], [0, 1]]).sender_gains
        (0.0, 0.5)
    """

    information: float | None
    sender_payoffs: tuple[float, ...]
    receiver_payoff: float
    sender_gains: tuple[float, ...]
    receiver_gain: float


@validated_dataclass
class _PurePolicy:
    policy: Row[Index]


@validated_dataclass
class _MixedPolicy:
    policy: Row[Row[Real]]


@overload
def measure(game: Game, policy: Row[Any], noise: Probability = 0.0) -> Measures: ...
@overload
def measure(
    game: MultiSenderGame, policy: Row[Any], noise: Probability = 0.0
) -> MultiSenderMeasures: ...
@validate_arguments
def measure(
    game: AnyGame, policy: Row[Any], noise: Probability = 0.0
) -> Measures | MultiSenderMeasures:
    """Computes the `Measures` of a sender's policy against a Bayesian receiver.

    Args:
        game: The stage game.
        policy: A message for each state, or each state's probabilities of the messages. A sender's
            signal takes the place of the state. A `MultiSenderGame` needs one for each sender.
        noise: The probability that a uniformly random feasible message replaces a sender's.

    Returns:
        The policy's information, and all players' payoffs and deviation gains.

    Example:
        >>> ct.measure(ct.Game(4), [0, 0, 1, 1]).information
        0.5
    """
    tables = convert_policies(game, policy, functools.partial(_convert_policy, game))
    values = _core.measure_policies(game._extended_core, tables, float(noise))
    information, receiver_payoff = values["information"], values["receiver_payoff"]
    payoffs, gains = tuple(values["sender_payoffs"]), tuple(values["sender_gains"])
    if isinstance(game, MultiSenderGame):
        return MultiSenderMeasures(
            information, payoffs, receiver_payoff, gains, values["receiver_gain"]
        )
    return Measures(information, payoffs[0], receiver_payoff, gains[0], values["receiver_gain"])


def _convert_policy(game: AnyGame, policy: tuple[Any, ...]) -> Any:
    """Returns one sender's policy as an array of messages, or of probabilities."""
    row_count, message_count = game._sender_shape[-1], game.message_count
    if len(policy) != row_count:
        raise InputError(
            f"policy has {len(policy)} entries; expected {row_count}, one for each "
            f"{'signal' if game.sender_signal else 'state'}"
        )
    if isinstance(policy[0], str) or not hasattr(policy[0], "__len__"):
        return np.minimum(_PurePolicy(policy).policy, 2**32 - 1).astype(np.uint32)
    rows = _MixedPolicy(policy).policy
    for state, row in enumerate(rows):
        if len(row) != message_count or min(row) < 0:
            raise InputError(
                f"policy[{state}] is {reprlib.repr(row)}; expected {message_count} probabilities"
            )
    return np.array(rows)
