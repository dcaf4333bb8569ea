"""The specification of a Bayesian persuasion game with one or more receiver types."""

import contextlib
import functools
import numbers
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator

from pyalgotalk import _core
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import get_field_values, validated_dataclass
from pyalgotalk._validation.types import Number, Row, Stored, convert_labelled_series
from pyalgotalk.persuasion._display import format_count
from pyalgotalk.persuasion._names import create_default_names, validate_names


def _validate_receiver_nesting(value: Any) -> object:
    with contextlib.suppress(TypeError, LookupError):
        if isinstance(value[0][0], numbers.Number):
            raise ValueError("it must be indexed by type, action and state; wrap a table in a list")
    return value


Table = Row[Row[Number]]
"""A matrix of numbers, as a sequence of rows."""
Weights = Annotated[Row[Number] | Mapping[str, Number], BeforeValidator(convert_labelled_series)]
"""Probabilities of types, as a sequence or keyed by name. An omitted name has probability zero."""


@validated_dataclass
class Game:
    """A sender commits to a signalling scheme; a receiver sees the signal and acts.

    Nature draws a state (θ) from the prior (μ). The receiver, of a type that the sender does not
    know, takes the action with the highest expected payoff at its posterior belief. Ties are broken
    in the sender's favour, and then by lowest index.

    Numbers are converted to exact fractions, and payoffs may have any sign and scale.

    Args:
        prior: The probability of each state.
        sender: The sender's payoffs by action and state.
        receivers: The receiver's payoffs by type, action and state.
        states: A name for each state.
        actions: A name for each action.
        types: A name for each type.

    Example:
        >>> game = bp.Game(prior=[0.3, 0.7], sender=[[0, 0], [1, 1]], receivers=[[[0, 1], [1, 0]]])
        >>> bp.solve(game).exact_value
        Fraction(3, 5)

    References:
        Kamenica and Gentzkow (2011), "Bayesian persuasion", American Economic Review 101(6).

        Castiglioni, Celli, Marchesi and Gatti (2020), "Online Bayesian persuasion", NeurIPS.
    """

    prior: Stored[Row[Number]]
    sender: Stored[Table]
    receivers: Stored[Annotated[Row[Table], BeforeValidator(_validate_receiver_nesting)]]
    states: Row[str] | None = None
    actions: Row[str] | None = None
    types: Row[str] | None = None

    def __post_init__(self) -> None:
        _ = self._core  # Building the core's game validates the prior and the payoffs.
        for field, count in zip(("types", "actions", "states"), self.shape, strict=True):
            validate_names(field, getattr(self, field), count)

    @functools.cached_property
    def _core(self) -> _core.PersuasionGame:
        return _core.PersuasionGame(self.prior, self.sender, self.receivers)

    __getstate__ = get_field_values

    def __repr__(self) -> str:
        types, actions, states = map(
            format_count, self.shape, ("type", "action", "state"), strict=True
        )
        return f"<Game with {states}, {actions} and {types}>"

    @classmethod
    def from_frame(cls, frame: Any, prior: Any = None) -> Game:
        """Builds a game from a long-format frame, with a row for each type, action and state.

        Its columns are `state`, `action`, `sender`, `receiver` and, for several types, `type`.
        Labels that are numbers or an `Enum` are sorted, and strings keep their order of appearance.

        Args:
            frame: A polars or pandas frame.
            prior: Each state's probability, in order or by label, unless the frame has a column
                `prior`.

        Returns:
            The game, with the frame's labels as its names.

        Example:
            >>> frame = bp.games.prosecutor().to_frame()
            >>> bp.Game.from_frame(frame).actions
            ('acquit', 'convict')
        """
        from pyalgotalk.persuasion._long_frame import read_long_frame

        return cls(**read_long_frame(frame, prior))

    def to_frame(self) -> pl.DataFrame:
        """Converts the game to the long-format frame that `from_frame` reads.

        A row has a `type`, an `action` and a `state`, the state's `prior`, and the payoffs of
        `sender` and `receiver`. A column has strings unless all its numbers are exact floats.
        """
        from pyalgotalk.persuasion._long_frame import build_long_frame

        return build_long_frame(**get_field_values(self))

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of types, actions and states."""
        return len(self.receivers), len(self.sender), len(self.prior)

    @property
    def state_names(self) -> tuple[str, ...]:
        """The states' names, or their indices as strings."""
        return self.states or create_default_names(len(self.prior))

    @property
    def action_names(self) -> tuple[str, ...]:
        """The actions' names, or their indices as strings."""
        return self.actions or create_default_names(len(self.sender))

    @property
    def type_names(self) -> tuple[str, ...]:
        """The types' names, or their indices as strings."""
        return self.types or create_default_names(len(self.receivers))

    @functools.cached_property
    def exact_prior(self) -> tuple[Fraction, ...]:
        """The prior in fractions that sum to exactly one."""
        return normalise_masses(_core.to_integer_weights("prior", self.prior))


def normalise_masses(masses: Sequence[int]) -> tuple[Fraction, ...]:
    """Divides each of `masses` by their sum."""
    total = sum(masses)
    return tuple(Fraction(mass, total) for mass in masses)
