"""Computes the convex polygon of attainable (sender, receiver) expected payoffs."""

import functools
from dataclasses import dataclass, field
from fractions import Fraction

from pyalgotalk import _core
from pyalgotalk._runtime import open_progress_bar, resolve_thread_count
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Threads
from pyalgotalk.persuasion._display import (
    Floats,
    Fractions,
    format_fraction,
    join_truncated,
    serialize_fractions,
    to_float_array,
)
from pyalgotalk.persuasion.game import Game, Weights
from pyalgotalk.persuasion.optimum import resolve_weights
from pyalgotalk.persuasion.scheme import Scheme


@dataclass(frozen=True)
class PayoffSet:
    """The polygon of the sender's and the receiver's expected payoffs.

    Attributes:
        game: The game.
        exact_weights: The probability of each type.
        exact_vertices: Pairs of the sender's payoff and the receiver's. They run counterclockwise
            from the lexicographically least pair. A segment has two, and a point has one.
        schemes: A scheme that attains each vertex. Its `actions` specify how ties are broken.
        version: The version of pyalgotalk that computed it.

    Example:
        >>> polygon = bp.payoff_set(bp.games.prosecutor())
        >>> polygon.vertices.tolist()
        [[0.0, 0.7], [0.6, 0.7], [0.3, 1.0]]
        >>> polygon.schemes[2].beliefs.tolist()
        [[0.0, 1.0], [1.0, 0.0]]
    """

    game: Game
    exact_weights: Fractions
    exact_vertices: tuple[tuple[Fraction, Fraction], ...]
    schemes: tuple[Scheme, ...]
    version: str = field(default=_core.__version__)

    @functools.cached_property
    def vertices(self) -> Floats:
        """The vertices in floats, with a column for the sender and one for the receiver."""
        return to_float_array(self.exact_vertices)

    @functools.cached_property
    def frame(self) -> pl.DataFrame:
        """A row for each vertex.

        Its columns are `vertex`, the index into `schemes`; `sender_payoff` and `receiver_payoff`;
        and those two as fractions, with the prefix `exact_`.
        """
        by_player = zip(*self.exact_vertices, strict=True)
        payoffs = dict(zip(("sender_payoff", "receiver_payoff"), by_player, strict=True))
        columns = {name: pl.Series(to_float_array(values)) for name, values in payoffs.items()}
        columns |= {
            f"exact_{name}": pl.Series(serialize_fractions(values))
            for name, values in payoffs.items()
        }
        return pl.DataFrame(columns).with_row_index("vertex")

    def __repr__(self) -> str:
        count = len(self.exact_vertices)
        pairs = (
            f"({format_fraction(sender)}, {format_fraction(receiver)})"
            for sender, receiver in self.exact_vertices
        )
        noun = "vertex" if count == 1 else "vertices"
        return f"Payoff set with {count:,} {noun}, as (sender, receiver)\n{join_truncated(pairs)}"


@validate_arguments
def payoff_set(
    game: Game,
    weights: Weights | None = None,
    *,
    limit: Count | None = None,
    threads: Threads | None = None,
    progress: bool | None = None,
) -> PayoffSet:
    """Computes every pair of expected payoffs that some scheme attains, exactly.

    The pairs range over all schemes, and over all the ways in which an indifferent receiver may
    break its ties. They form a convex polygon, each of whose vertices maximizes some weighted sum
    of the two payoffs.

    Args:
        game: The game.
        weights: The probability of each type, in order or by name. The default is uniform.
        limit: The maximum number of posteriors to enumerate, as in `posteriors`.
        threads: The number of threads. The default is one for each core.
        progress: Whether to draw a progress bar. The default draws on a terminal or in a notebook.

    Returns:
        The polygon's vertices, and a scheme for each.

    Example:
        A seller names a price of 1, 2 or 3 to a buyer whose value is one of those. Here the
        sender's payoff is the buyer's surplus, and the receiver's is the seller's profit.

        >>> surplus, profit = [[0, 1, 2], [0, 0, 1], [0, 0, 0]], [[1, 1, 1], [0, 2, 2], [0, 0, 3]]
        >>> bp.payoff_set(bp.Game(["1/3"] * 3, surplus, [profit]))
        Payoff set with 3 vertices, as (sender, receiver)
        (0, 4/3), (2/3, 4/3), (0, 2)

    References:
        Bergemann, Brooks and Morris (2015), "The limits of price discrimination", American
        Economic Review 105(3).
    """
    type_weights = resolve_weights(weights, game.type_names)
    with open_progress_bar(progress, "schemes") as report_progress:
        output = _core.compute_payoff_set(
            game._core, type_weights, limit, resolve_thread_count(threads), report_progress
        )
    vertices = output["vertices"]
    return PayoffSet(
        game,
        tuple(output["weights"]),
        tuple((vertex["sender_payoff"], vertex["receiver_payoff"]) for vertex in vertices),
        tuple(Scheme._from_joint(game, vertex["joint"], vertex["actions"]) for vertex in vertices),
    )
