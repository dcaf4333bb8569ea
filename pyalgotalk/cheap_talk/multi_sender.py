"""The specification of a game in which several senders advise one receiver."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Discriminator, Tag

from pyalgotalk._validation.parameters import IndexedItems
from pyalgotalk._validation.specifications import validated_dataclass
from pyalgotalk._validation.types import Number, Row, Stored
from pyalgotalk.cheap_talk._base_game import BaseGame
from pyalgotalk.cheap_talk.game import (
    Bias,
    Game,
    Loss,
    LossScale,
    LyingCost,
    MessageMask,
    Payoff,
    StochasticMatrix,
    Values,
)
from pyalgotalk.errors import InputError


@validated_dataclass
class MultiSenderGame(BaseGame):
    """Several senders see the state and each sends a message; a receiver sees all of them and acts.

    The senders move at once, and differ only in their biases. Their signals and their exploration
    are independent given the state. Payoffs, and the arguments not listed here, are as for `Game`.

    Args:
        states: The number of states, evenly spaced on [0, 1], or their increasing values.
        biases: The `bias` of each sender: a number, or one for each state.

    Example:
        >>> game = ct.MultiSenderGame(states=5, biases=[0.1, -0.1])
        >>> ct.simulate(game, [ct.QLearner(), ct.Urn()], periods=100, seed=0).policies.shape
        (1, 2, 5)
    """

    states: Stored[Values] = 15
    biases: Stored[Annotated[Row[Bias], IndexedItems(Bias)]] = (0.0, 0.0)
    lying_cost: Stored[LyingCost] = 0.0
    messages: Stored[Values | None] = None
    prior: Stored[Row[Number] | None] = None
    loss: Stored[Loss] = "quadratic"
    actions: Stored[Values | None] = None
    loss_scale: Stored[LossScale] = 1.0
    best_payoff: Stored[Payoff] = 0.0
    feasible_messages: Stored[MessageMask] = None
    sender_signal: Stored[StochasticMatrix] = None
    receiver_signal: Stored[StochasticMatrix] = None
    transition: Stored[StochasticMatrix] = None

    def __post_init__(self) -> None:
        _ = self._extended_core

    def __repr__(self) -> str:
        return self._format_fields({})

    @property
    def _sender_shape(self) -> tuple[int, ...]:
        return len(self.biases), *super()._sender_shape


def _classify_game(game: Any) -> str:
    has_biases = "biases" in game if type(game) is dict else isinstance(game, MultiSenderGame)
    return "<several senders>" if has_biases else "<one sender>"


AnyGame = Annotated[
    Annotated[Game, Tag("<one sender>")] | Annotated[MultiSenderGame, Tag("<several senders>")],
    Discriminator(_classify_game),
]
"""The annotation of a parameter that may be an extended game."""


@validated_dataclass
class _Policies:
    policy: Row[Row[Any]]


def convert_policies[T](
    game: AnyGame, policy: tuple[Any, ...], convert_policy: Callable[[tuple[Any, ...]], T]
) -> list[T]:
    """Converts each sender's policy. `policy` lists them if `game` lists its senders."""
    if not isinstance(game, MultiSenderGame):
        return [convert_policy(policy)]
    if len(policy) != game.sender_count:
        raise InputError(
            f"policy has {len(policy)} entries; expected {game.sender_count}, one for each sender"
        )
    converted = []
    for sender, sender_policy in enumerate(_Policies(policy).policy):
        try:
            converted.append(convert_policy(sender_policy))
        except InputError as error:
            raise InputError(f"for sender {sender}, {error}") from None
    return converted
