"""The specification of a cheap-talk or signalling game."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag

from pyalgotalk._validation.specifications import (
    validate_arguments,
    validated_dataclass,
)
from pyalgotalk._validation.types import (
    Count,
    Number,
    Row,
    Stored,
    convert_to_sequence,
    require_range,
)
from pyalgotalk.cheap_talk._base_game import BaseGame
from pyalgotalk.errors import InputError


def is_list(value: Any) -> bool:
    iterable = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return iterable and getattr(value, "ndim", 1) > 0


def _classify_list(value: Any) -> str:
    return "<list>" if is_list(value) else "<one>"


def _classify_loss(value: Any) -> str:
    return "<name>" if isinstance(value, str) and value[:1].isalpha() else "<number>"


def _classify_table(table: Any) -> str:
    first = table
    for _ in range(2):
        first = next(iter(first), None) if is_list(first) and hasattr(first, "__len__") else None
    return "<by message>" if is_list(first) else "<by action>"


Size = Annotated[Count, Field(ge=2, le=65_535)]
Payoff = Annotated[Number, require_range(-1e50, 1e50)]
Value = Annotated[Number, require_range(-1e12, 1e12)]
Values = Annotated[
    Annotated[Size, Tag("<one>")] | Annotated[Row[Value], Tag("<list>")],
    Discriminator(_classify_list),
]
Bias = Annotated[
    Annotated[Value, Tag("<one>")] | Annotated[Row[Value], Tag("<list>")],
    Discriminator(_classify_list),
]
Loss = Annotated[
    Annotated[Literal["quadratic", "absolute", "quartic"], Tag("<name>")]
    | Annotated[Number, Tag("<number>")],
    Discriminator(_classify_loss),
]
PayoffTable = Annotated[
    Annotated[Row[Row[Payoff]], Tag("<by action>")]
    | Annotated[Row[Row[Row[Payoff]]], Tag("<by message>")],
    Discriminator(_classify_table),
    BeforeValidator(convert_to_sequence),
]
LyingCost = Annotated[Payoff, require_range(0, 1e50)]
LossScale = Annotated[Payoff, require_range(0, 1e50, exclude_low=True)]
# A game without an extension is stored as it was before there were any.
_OMIT_NONE = Field(exclude_if=lambda value: value is None)
MessageMask = Annotated[Row[Row[bool]] | None, _OMIT_NONE]
StochasticMatrix = Annotated[Row[Row[Number]] | None, _OMIT_NONE]


@validated_dataclass
class Game(BaseGame):
    """A sender sees a state and sends a message; a receiver sees the message and acts.

    For the action y in the state x, the receiver earns
    `best_payoff − loss_scale × |y − x|^loss`. The sender earns the same with x + `bias` in place of
    x, and pays `lying_cost × (m − x)²` for the message m. Payoff tables replace those formulas.

    The defaults are the game of Calvano, Possnig and Tolvanen: states and messages evenly spaced
    on [0, 1], any real number as an action, and quadratic loss. Policies and results name states
    and messages by their indices from 0, whatever their values.

    The last four arguments make an *extended* game. `simulate`, `measure` and `check_equilibrium`
    support those. The functions that search for equilibria or optima refuse them.

    Args:
        states: The number of states (K), evenly spaced on [0, 1], or their increasing values.
        bias: How far the sender's ideal action lies above the receiver's (b), or that for each
            state. It may be negative.
        lying_cost: The coefficient of a message's squared distance from the state (c₀).
        messages: Their increasing values, or a number of them evenly spaced from the lowest state
            to the highest. The default is the states' values.
        prior: The probability of each state. The default is uniform.
        loss: The exponent of the distance, in (0, 100]. `"absolute"` is 1, `"quadratic"` 2 and
            `"quartic"` 4.
        sender: The sender's payoffs by action and state, or by message, action and state.
        receiver: The receiver's payoffs, in either form. It goes with `sender`.
        actions: Their increasing values, or a number of them spaced like the messages. The default
            is any real number, or the states if `loss` is below 1, since one of those is then best.
            With tables the values only name the actions, and count from 0 by default.
        loss_scale: The coefficient of both players' losses.
        best_payoff: Each player's payoff from its ideal action.
        feasible_messages: Whether the sender can send each message, by state and message, or by
            signal and message if it has a signal. It explores uniformly among those.
        sender_signal: The probabilities of a signal, by state and signal. The sender observes the
            signal instead of the state, so its policy and its pools are over signals.
        receiver_signal: The same for a signal that the receiver observes beside the message.
        transition: The probabilities of the next state, by state and next state. The prior is then
            the stationary distribution, and the receiver ignores earlier periods.

    Example:
        >>> ct.Game(states=15, bias=0.1)
        Game(states=15, bias=0.1, lying_cost=0.0, loss='quadratic')
        >>> game = ct.Game(states=[1, 3, 5, 7, 9], actions=range(1, 10), bias=2, loss=1.4)
        >>> ct.best_equilibrium(game).actions
        (1.0, 6.0)

    References:
        Crawford and Sobel (1982), "Strategic Information Transmission", Econometrica 50(6).
    """

    states: Stored[Values] = 15
    bias: Stored[Bias] = 0.0
    lying_cost: Stored[LyingCost] = 0.0
    messages: Stored[Values | None] = None
    prior: Stored[Row[Number] | None] = None
    loss: Stored[Loss] = "quadratic"
    sender: Stored[PayoffTable | None] = None
    receiver: Stored[PayoffTable | None] = None
    actions: Stored[Values | None] = None
    loss_scale: Stored[LossScale] = 1.0
    best_payoff: Stored[Payoff] = 0.0
    feasible_messages: Stored[MessageMask] = None
    sender_signal: Stored[StochasticMatrix] = None
    receiver_signal: Stored[StochasticMatrix] = None
    transition: Stored[StochasticMatrix] = None

    def __post_init__(self) -> None:
        # Only these fields can fail the core's checks, and a sweep constructs many games.
        has_lists = any(isinstance(value, tuple) for value in vars(self).values())
        if has_lists or self.actions or self.loss_scale != 1 or not isinstance(self.loss, str):
            _ = self._extended_core

    @staticmethod
    def _validate_support(game: Any, function_name: str) -> Any:
        """Refuses an extended game wherever a parameter is a `Game`, and not an `AnyGame`."""
        if isinstance(game, BaseGame) and (name := game._extension_name):
            raise ValueError(
                f"it has {name}, which {function_name} does not support; simulate, measure and "
                "check_equilibrium do"
            )
        return game

    def __repr__(self) -> str:
        omitted = {"bias": self.bias, "loss": self.loss, "lying_cost": 0} if self.sender else {}
        return self._format_fields(omitted)

    @staticmethod
    @validate_arguments
    def from_tables(
        sender: PayoffTable,
        receiver: PayoffTable,
        prior: Row[Number] | None = None,
        messages: Values | None = None,
    ) -> Game:
        """A game with finitely many actions, from both players' payoffs.

        Among its best actions the Bayesian receiver plays the sender's preferred one.

        Args:
            sender: The sender's payoffs by action and state, or by message, action and state.
            receiver: The receiver's payoffs, in either form.
            prior: The probability of each state. The default is uniform.
            messages: As for `Game`. The default is the number that a table by message has, and
                otherwise one for each state.

        Returns:
            The game.

        Example:
            >>> ct.Game.from_tables([[0, 0], [1, 1]], [[0, 1], [1, 0]]).action_count
            2
        """
        row: Any = sender
        while row and isinstance(row[0], tuple):
            row = row[0]
        layers = (
            len(table) for table in (sender, receiver) if _classify_table(table) == "<by message>"
        )
        count = next(layers, None) if messages is None else messages
        return Game(len(row), messages=count, prior=prior, sender=sender, receiver=receiver)

    @staticmethod
    @validate_arguments
    def lewis(
        states: Annotated[Count, Field(ge=2, le=1000)] = 2,
        prior: Row[Number] | None = None,
        messages: Size | None = None,
    ) -> Game:
        """Lewis's signalling game: both players earn 1 if the action is the state, and else 0.

        Args:
            states: The number of states, and of actions.
            prior: The probability of each state. The default is uniform.
            messages: The number of messages. The default is one for each state.

        Returns:
            The game.

        Example:
            >>> ct.best_equilibrium(ct.Game.lewis(3)).pools
            (1, 1, 1)

        References:
            Lewis (1969), "Convention: A Philosophical Study", Harvard University Press.
        """
        table: Any = np.eye(states).tolist()
        return Game(states, messages=messages, prior=prior, sender=table, receiver=table)

    @staticmethod
    @validate_arguments
    def from_persuasion(game: Any, messages: Size | None = None) -> Game:
        """A persuasion game with one type of receiver, to be played without commitment.

        Args:
            game: A `persuasion.Game`.
            messages: The number of messages. The default is one for each state.

        Returns:
            The game with the same prior and payoffs.

        Example:
            >>> ct.best_equilibrium(ct.Game.from_persuasion(bp.games.prosecutor())).information
            0.0
        """
        from pyalgotalk import persuasion

        if not isinstance(game, persuasion.Game) or len(game.receivers) != 1:
            raise InputError(f"game is {game!r}; it must be a persuasion Game with one type")
        return Game.from_tables(game.sender, game.receivers[0], game.prior, messages)
