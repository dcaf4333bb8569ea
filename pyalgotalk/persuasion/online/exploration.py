"""The barycentric spanner whose probes `BlockExploration` (Algorithm 1) explores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._bridge.posterior_table import get_margin_table
from pyalgotalk.persuasion.online.commitment import Commitment, build_commitment
from pyalgotalk.persuasion.online.learners import Threshold


@dataclass(frozen=True, eq=False, repr=False)
class Spanner:
    """The probes of Algorithm 1. `spanner` defines them.

    A probe hits when its exploration scheme sends signal 0 and the receiver takes its action.
    With `hits` the zeros and ones of a block, `hits / reach` estimates the share of each probe's
    types, and `(hits / reach) @ duals` the frequency of each type as far as payoffs depend on it.

    Attributes:
        game: The game.
        threshold: The minimum reach of a probe (σ).
        schemes: Each probe's exploration scheme.
        actions: Each probe's action.
        duals: By probe and type. `duals @ vector` gives a vector's coefficients.
        hidden: The posteriors whose payoffs the probes do not determine. Their payoff counts as 0.
        bias: The maximum downward bias of an extreme scheme's payoff estimate (ι).
        range: A bound on the absolute value of any payoff estimate (η). For this and `bias`,
            the sender's payoffs at the candidate posteriors are rescaled to [0, 1].
        ruinous: The posteriors of extremely low payoff, which exploration avoids if possible.

    Example:
        >>> bp.spanner(bp.games.two_thresholds()).vectors
        array([[0., 1.],
               [1., 0.]])
    """

    game: Game
    threshold: float
    schemes: tuple[Commitment, ...]
    actions: tuple[int, ...]
    duals: NDArray[np.float64]
    hidden: tuple[int, ...]
    bias: float
    range: float
    ruinous: tuple[int, ...] = ()

    @property
    def reach(self) -> NDArray[np.float64]:
        """The probability with which each exploration scheme induces its probe's posterior."""
        return np.array([scheme.weights[0] for scheme in self.schemes])

    @property
    def vectors(self) -> NDArray[np.float64]:
        """By probe and type: one if the type takes the probe's action at its posterior."""
        pairs = zip(self.schemes, self.actions, strict=True)
        rows = [scheme.actions[0] == action for scheme, action in pairs]
        return np.array(rows, dtype=float).reshape(self.duals.shape)

    @cached_property
    def frame(self) -> "pl.DataFrame":
        """A row for each probe: its `posterior`, `belief`, `action`, `types` and `reach`."""
        types = np.array(self.game.type_names)
        return pl.DataFrame(
            {
                "probe": np.arange(len(self)),
                "posterior": [int(scheme.posteriors[0]) for scheme in self.schemes],
                "belief": [scheme.beliefs[0].tolist() for scheme in self.schemes],
                "action": [self.game.action_names[action] for action in self.actions],
                "types": [types[vector > 0].tolist() for vector in self.vectors],
                "reach": self.reach,
            }
        )

    def __len__(self) -> int:
        return len(self.schemes)

    def __repr__(self) -> str:
        sizes = f"threshold={self.threshold:.3g}, bias={self.bias:.3g}, range={self.range:.3g}"
        return f"Spanner({len(self)} probes, {sizes})"


@validate_arguments
def spanner(game: Game, threshold: Threshold = 0.0, *, limit: Count | None = None) -> Spanner:
    """A barycentric spanner of what the actions reveal about the type.

    A posterior's reach is the largest probability with which a scheme can induce it. A probe is
    a candidate posterior with an action, and its vector marks the types that take the action
    there. The spanner has at most one probe for each type. Every probe's vector times its reach
    is a combination of the spanner's vectors times theirs, with coefficients in [−1, 1].

    The exception is a game with ruinous posteriors, whose payoff against some type is far below
    that of the optimal schemes. A probe whose scheme avoids them is then preferred to any other.

    Args:
        game: The game.
        threshold: Posteriors of a smaller reach are excluded (σ).
        limit: The maximum number of candidate posteriors. The default is that of `posteriors`.

    Returns:
        The probes, their exploration schemes, and the bias and range of the estimates.

    Example:
        >>> bp.spanner(bp.games.two_thresholds())
        Spanner(2 probes, threshold=0, bias=0, range=...)

    References:
        Awerbuch and Kleinberg (2008), "Online linear optimization and adaptive routing",
        Journal of Computer and System Sciences 74(1).
    """
    arrays = get_margin_table(game, 0.0, limit).compute_spanner(threshold)
    return Spanner(
        game,
        threshold,
        schemes=tuple(build_commitment(game, scheme) for scheme in arrays.schemes),
        actions=tuple(arrays.actions),
        duals=arrays.duals,
        hidden=tuple(arrays.hidden_posteriors),
        bias=arrays.bias,
        range=arrays.range,
        ruinous=tuple(arrays.ruinous_posteriors),
    )
