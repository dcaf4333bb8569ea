"""The signalling scheme that an online learner commits to in one round, in floating point."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pyalgotalk import _core
from pyalgotalk._validation.types import Exact
from pyalgotalk.persuasion._display import Fractions, create_signal_table
from pyalgotalk.persuasion.game import Game, normalise_masses
from pyalgotalk.persuasion.online._bridge.posterior_table import NO_LIMIT, get_margin_table
from pyalgotalk.persuasion.online._projection import project_onto_hyperplanes
from pyalgotalk.persuasion.scheme import Scheme


@dataclass(frozen=True, eq=False, repr=False)
class Commitment:
    """A distribution over posteriors that averages to the prior.

    A signal is an index into it. The numbers are floats, and the actions are those at the exact
    posteriors, with ties broken in the sender's favour.

    `print(commitment)` and `print(commitment.table)` give `exact_table` as JSON. Publish that:
    rounded probabilities move the posteriors off the receivers' ties, which can lose the whole
    payoff.

    Attributes:
        game: The game.
        posteriors: Each signal's index in `posteriors(game)`. With `Thompson(margin=...)`, the
            indices refer to the list of the posteriors that satisfy the margin. The default
            learner gives 2³² − 1 for a posterior with a margin, and in a game too large to list.
        weights: Each signal's probability.
        beliefs: The posteriors, by signal and state.
        actions: The best responses, by signal and type.
        payoffs: The sender's expected payoff against each type.
        margin: The `margin` of `Thompson`. If it is not zero, `actions` and `payoffs` are those of
            `Approximate` receivers, the worst case that the learner assumes.

    Example:
        >>> commitment = bp.LiveSender(bp.games.prosecutor(), seed=0).commit()
        >>> print(commitment)
        [["1", "0"], ["3/7", "4/7"]]
    """

    game: Game
    posteriors: NDArray[np.uint32]
    weights: NDArray[np.float64]
    beliefs: NDArray[np.float64]
    actions: NDArray[np.uint32]
    payoffs: NDArray[np.float64]
    margin: Exact = 0.0
    _masses: list[list[int]] | None = None
    """Integers proportional to each belief, unless the beliefs are candidate posteriors."""

    @property
    def table(self) -> NDArray[np.float64]:
        """The probability of each signal in each state, by state and signal.

        A state that cannot occur sends each signal with its overall probability.
        """
        joint = self.beliefs.T * self.weights
        joint[~joint.any(axis=1)] = self.weights
        table = joint / joint.sum(axis=1, keepdims=True)
        return create_signal_table(table, lambda: self.exact_table)

    @cached_property
    def _scheme_with_float_weights(self) -> Scheme:
        """The same signals as an exact `Scheme`, whose fractions preserve the receivers' ties."""
        masses = self._masses
        if masses is None:
            table = get_margin_table(self.game, self.margin, NO_LIMIT)
            masses = list(map(table.find_exact_mass, self.beliefs.tolist()))
        return Scheme.from_posteriors(self.game, list(map(normalise_masses, masses)), self.weights)

    @cached_property
    def scheme(self) -> Scheme:
        """The same signals as an exact `Scheme`, whose table gives the exact posteriors."""
        # That needs weights that average the beliefs to the prior exactly, which floats do not.
        approximation = self._scheme_with_float_weights
        beliefs = approximation.exact_beliefs
        rounded = [Fraction(f"{weight:.12g}") for weight in approximation.weights]
        weights = project_onto_hyperplanes(
            rounded, rounded, zip(*beliefs, strict=True), self.game.exact_prior
        )
        if weights is None or min(weights) <= 0:
            return Scheme(self.game, self.table)
        return Scheme.from_posteriors(self.game, beliefs, weights)

    @property
    def exact_table(self) -> tuple[Fractions, ...]:
        """`table` in fractions from which Bayes' rule gives the exact posteriors."""
        return self.scheme.exact_table

    def __len__(self) -> int:
        return len(self.weights)

    def __str__(self) -> str:
        return str(self.table)

    def __repr__(self) -> str:
        payoffs = np.array2string(self.payoffs, precision=4, threshold=8, separator=", ")
        return f"Commitment({len(self)} signals, payoffs={payoffs})"


def build_commitment(game: Game, arrays: _core.CommitmentArrays, margin: Exact = 0.0) -> Commitment:
    """Builds a read-only `Commitment` from the core's arrays."""
    fields = arrays.posteriors, arrays.probabilities, arrays.beliefs, arrays.actions, arrays.payoffs
    for array in fields:
        array.setflags(write=False)
    return Commitment(game, *fields, margin, arrays.masses)
