"""Enumeration of the candidate posteriors: the vertices of the best-response regions."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from pyalgotalk import _core
from pyalgotalk._io.frames import create_readonly_view
from pyalgotalk._runtime import open_progress_bar, resolve_thread_count
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Row, Threads
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion._display import Floats, Indices, format_count
from pyalgotalk.persuasion.game import Game, normalise_masses
from pyalgotalk.persuasion.scheme import Scheme, build_belief_columns


@dataclass(frozen=True, eq=False)
class Posteriors:
    """The candidate posteriors of a game, as returned by `posteriors`.

    The pure beliefs, which are certain of one state, come first and in the states' order.

    Attributes:
        game: The game.
        beliefs: Probabilities by posterior and state, within 1e-9 of the exact ones.
        actions: The receiver's action, by posterior and type. It is computed exactly.
        payoffs: The sender's expected payoff, by posterior and type.
        version: The version of pyalgotalk that computed them.

    Example:
        The judge convicts from the belief at which guilt has probability one half.

        >>> candidates = bp.posteriors(bp.games.prosecutor())
        >>> candidates.beliefs[2].tolist()
        [0.5, 0.5]
        >>> candidates.actions[2].tolist(), candidates.payoffs[2].tolist()
        ([1], [1.0])
    """

    game: Game
    beliefs: Floats
    actions: Indices
    payoffs: Floats
    _equations: Indices
    """The linear equations from which the core recovers each exact belief."""
    version: str = field(default=_core.__version__)

    @classmethod
    def _from_arrays(cls, game: Game, arrays: "_core._PosteriorArrays") -> Posteriors:
        posterior_count = len(arrays["beliefs"]) // len(game.prior)
        return cls(
            game,
            beliefs=create_readonly_view(arrays["beliefs"].reshape(posterior_count, -1)),
            actions=create_readonly_view(arrays["actions"].reshape(posterior_count, -1)),
            payoffs=create_readonly_view(arrays["payoffs"].reshape(posterior_count, -1)),
            _equations=create_readonly_view(arrays["equations"].reshape(posterior_count, -1)),
        )

    def __len__(self) -> int:
        return len(self.beliefs)

    def __repr__(self) -> str:
        return f"<{format_count(len(self), 'posterior')} of a {repr(self.game)[1:]}"

    @functools.cached_property
    def exact_beliefs(self) -> tuple[tuple[Fraction, ...], ...]:
        """Every belief in fractions. `exact_belief` computes a single one."""
        return tuple(map(normalise_masses, self.game._core.solve_masses(self._equations.ravel())))

    def exact_belief(self, index: int) -> tuple[Fraction, ...]:
        """Computes one posterior's belief in fractions.

        Args:
            index: The posterior's index.

        Returns:
            The probability of each state.

        Example:
            >>> bp.posteriors(bp.games.prosecutor()).exact_belief(2)
            (Fraction(1, 2), Fraction(1, 2))
        """
        return normalise_masses(self._compute_masses([index])[0])

    def scheme(self, support: Sequence[int]) -> Scheme:
        """Builds the scheme that induces exactly the posteriors in `support`.

        Args:
            support: The posteriors' indices. The beliefs must be linearly independent, and the
                prior a mixture of them with positive weight on each.

        Returns:
            The scheme, with a signal for each of those posteriors.

        Example:
            >>> bp.posteriors(bp.games.prosecutor()).scheme([1, 2]).exact_weights
            (Fraction(2, 5), Fraction(3, 5))
        """
        joint = self.game._core.solve_joint(self._compute_masses(support))
        if joint is None:
            raise InputError(
                f"support is {list(support)}; the prior must be a unique mixture of those "
                "posteriors, with positive weight on each"
            )
        return Scheme._from_joint(self.game, joint)

    def _compute_masses(self, indices: Any) -> list[list[int]]:
        equations = self._equations[_validate_indices(indices, len(self))]
        return self.game._core.solve_masses(equations.ravel())

    @functools.cached_property
    def frame(self) -> pl.DataFrame:
        """A row for each posterior.

        `posterior` is its index, and `belief_<state>` its probability of a state.
        `action_<type>` is a type's action there, and `payoff_<type>` the sender's payoff.
        """
        payoffs = zip(self.game.type_names, self.payoffs.T, strict=True)
        columns = build_belief_columns(self.game, self.beliefs, self.actions)
        columns |= {f"payoff_{name}": pl.Series(values) for name, values in payoffs}
        return pl.DataFrame({"posterior": np.arange(len(self), dtype=np.uint32)} | columns)


@validate_arguments
def _validate_indices(indices: Row[int], posterior_count: int) -> list[int]:
    for index in indices:
        if not -posterior_count <= index < posterior_count:
            raise InputError(
                f"there is no posterior {index}; the last index is {posterior_count - 1}"
            )
    return list(indices)


@validate_arguments
def posteriors(
    game: Game,
    *,
    limit: Count | None = None,
    threads: Threads | None = None,
    progress: bool | None = None,
) -> Posteriors:
    """Enumerates the beliefs that an optimal scheme may need (Ξ̂ in Castiglioni et al.).

    A best-response region is the set of beliefs at which a given action of each type is a best
    response. The candidate posteriors are the vertices of those regions, including the
    lower-dimensional ones. Any other belief can be split into them with no loss to the sender, so
    some optimal scheme uses no others. They do not depend on the prior, and their order is
    deterministic.

    Args:
        game: The game.
        limit: The maximum number of posteriors. The default is five million, or as many as fit in
            1 GiB.
        threads: The number of threads. The default is one for each core.
        progress: Whether to draw a progress bar. The default draws on a terminal or in a notebook.

    Returns:
        The beliefs, with each type's action and the sender's payoff at each.

    Raises:
        LimitError: The game has more posteriors than `limit`.

    Example:
        One type approves once the good state has probability 0.4, and the other at 0.75.

        >>> sorted(bp.posteriors(bp.games.two_thresholds()).beliefs[:, 0].tolist())
        [0.0, 0.4, 0.75, 1.0]

    References:
        Castiglioni, Celli, Marchesi and Gatti (2020), "Online Bayesian persuasion".
        The method is that of Avis and Fukuda (1992), "A pivoting algorithm for convex hulls and
        vertex enumeration of arrangements and polyhedra".
    """
    with open_progress_bar(progress, "posteriors") as on_progress:
        arrays = game._core.enumerate_posteriors(limit, resolve_thread_count(threads), on_progress)
    return Posteriors._from_arrays(game, arrays)
