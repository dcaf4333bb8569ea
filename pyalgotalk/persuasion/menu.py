"""The result of `solve` with `menu=True`: a scheme for each reported type."""

import functools
from dataclasses import dataclass
from fractions import Fraction

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.persuasion._display import format_fraction, join_truncated
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.scheme import Scheme, list_columns_without_actions
from pyalgotalk.persuasion.solution import ProtocolSolution, compute_weighted_sum


@dataclass(frozen=True, repr=False)
class MenuSolution(ProtocolSolution):
    """The best menu of schemes, from which a receiver who knows its type picks one.

    Each signal is named after the action that it recommends. No type gains by disobeying, nor by
    picking another type's scheme and then acting as it likes. With `receiver_prior`, `game` is the
    equivalent game that `Solution` describes. Each `exact_` attribute has a float counterpart
    without the prefix.

    Attributes:
        exact_value: The sender's expected payoff.
        exact_weights: The probability of each type.
        schemes: The scheme of each type.
        version: The version of pyalgotalk that computed it.

    Example:
        >>> menu = bp.solve(bp.games.prosecutor(), menu=True)
        >>> menu.exact_value, menu.schemes[0].signals
        (Fraction(3, 5), ('acquit', 'convict'))
    """

    schemes: tuple[Scheme, ...]

    @property
    def game(self) -> Game:
        """The game."""
        return self.schemes[0].game

    @property
    def exact_receiver_payoff(self) -> Fraction:
        """The receiver's expected payoff, averaged over types."""
        payoffs = [scheme.exact_receiver_payoffs[k] for k, scheme in enumerate(self.schemes)]
        return compute_weighted_sum(self.exact_weights, payoffs)

    @functools.cached_property
    def frame(self) -> pl.DataFrame:
        """A row for each `type` and signal of its scheme, with the numbers of its `exact_frame`."""
        frames = []
        for name, scheme in zip(self.game.type_names, self.schemes, strict=True):
            types = pl.Series("type", [name] * len(scheme.signals))
            frames.append(pl.DataFrame([types, *list_columns_without_actions(scheme)]))
        return functools.reduce(pl.DataFrame.vstack, frames)

    def __repr__(self) -> str:
        pairs = zip(self.game.type_names, self.schemes, strict=True)
        schemes = (f"Type {name}: {scheme._format(None)}" for name, scheme in pairs)
        header = f"Value {format_fraction(self.exact_value)} of a menu. Signals recommend actions"
        return f"{header}\n" + join_truncated(schemes, "\n")
