"""Closed forms for quadratic loss and a uniform prior."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Annotated

from pydantic import Field

from pyalgotalk._core import to_fraction
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Exact, Number, require_range
from pyalgotalk.errors import InputError, LimitError

ModerateBias = Annotated[Number, require_range(-1e6, 1e6)]
NoiseBelowOne = Annotated[Number, require_range(0, 1, exclude_high=True)]

_MAX_POOL_COUNT = 1_000_000


@dataclass(frozen=True)
class CrawfordSobel:
    """An equilibrium of the game whose states fill [0, 1].

    Attributes:
        bias: The sender's bias.
        pool_count: The number of pools, or `None` for full revelation.
        sender_payoff: The sender's expected payoff.
        receiver_payoff: The receiver's expected payoff.

    Example:
        >>> ct.crawford_sobel(bias=0.1).cutoffs
        (0.0, 0.3, 1.0)
    """

    bias: Exact
    pool_count: int | None
    sender_payoff: float
    receiver_payoff: float

    @property
    def welfare(self) -> float:
        """The sum of the two payoffs."""
        return self.sender_payoff + self.receiver_payoff

    @property
    def cutoffs(self) -> tuple[float, ...] | None:
        """The boundaries of the pools from 0 to 1, or `None` for full revelation."""
        if self.pool_count is None:
            return None
        if self.pool_count > _MAX_POOL_COUNT:
            raise LimitError(
                f"cutoffs and actions are listed for at most {_MAX_POOL_COUNT:,} pools; ask for a "
                "smaller pool_count, or use i/N − 2·bias·i·(N − i) for cutoff i of N pools"
            )
        n, (numerator, denominator) = self.pool_count, to_fraction(self.bias).as_integer_ratio()
        return tuple(
            (i * denominator - 2 * numerator * i * (n - i) * n) / (n * denominator)
            for i in range(n + 1)
        )

    @property
    def actions(self) -> tuple[float, ...] | None:
        """The action in each pool, or `None` for full revelation."""
        cutoffs = self.cutoffs
        return cutoffs and tuple((low + high) / 2 for low, high in pairwise(cutoffs))


@validate_arguments
def crawford_sobel(bias: ModerateBias, pool_count: Count | None = None) -> CrawfordSobel:
    """An equilibrium of Crawford and Sobel's game with states uniform on [0, 1].

    One equilibrium has N pools for each N with `2N(N − 1)·|bias| < 1`. Each pool is 4 × bias longer
    than the one below, the receiver's loss is 1/(12N²) + bias²(N² − 1)/3, and the sender's is bias²
    more. Both sides do best with the most pools.

    Args:
        bias: The sender's bias.
        pool_count: N. The default is the largest, which without bias is full revelation.

    Returns:
        The equilibrium.

    Example:
        >>> ct.crawford_sobel(bias=0.04).pool_count
        4

    References:
        Crawford and Sobel (1982), "Strategic Information Transmission", Econometrica 50(6).
    """
    b, n = to_fraction(bias), pool_count
    if b:
        # The condition is (2N − 1)² < 1 + 2/|b|.
        max_pool_count = (math.isqrt(math.ceil(2 / abs(b))) + 1) // 2
        if n and n > max_pool_count:
            raise InputError(
                f"pool_count is {n}; at bias {float(b)} it is at most {max_pool_count}"
            )
        n = n or max_pool_count
    loss = Fraction(1, 12 * n**2) + b**2 * (n**2 - 1) / 3 if n else 0
    return CrawfordSobel(bias, n, float(-loss - b**2), float(-loss))


@dataclass(frozen=True)
class Delegation:
    """The receiver's best commitment.

    Attributes:
        bias: The sender's bias.
        lowest: The lowest action taken.
        highest: The highest action taken.
        cutoff: The state beyond which, in the direction of the bias, all states get one action.
        sender_payoff: The sender's expected payoff.
        receiver_payoff: The receiver's expected payoff.

    Example:
        >>> ct.optimal_delegation(bias=0.1).highest
        0.9
    """

    bias: Exact
    lowest: float
    highest: float
    cutoff: float
    sender_payoff: float
    receiver_payoff: float

    @property
    def welfare(self) -> float:
        """The sum of the two payoffs."""
        return self.sender_payoff + self.receiver_payoff


@validate_arguments
def optimal_delegation(bias: ModerateBias) -> Delegation:
    """The receiver's optimal commitment to its responses, with states uniform on [0, 1].

    For a bias b in [0, 1/2] it lets the sender take any action up to 1 − b, so states above
    1 − 2b pool. It loses b² − 4b³/3 and the sender 8b³/3. For a larger bias it always takes 1/2.
    A negative bias gives the mirror image.

    Args:
        bias: The sender's bias.

    Returns:
        The interval of actions, and both payoffs.

    Example:
        >>> ct.optimal_delegation(bias=0.1).cutoff
        0.8

    References:
        Holmström (1984), "On the Theory of Delegation". Melumad and Shibano (1991), "Communication
        in Settings with No Transfers", RAND Journal of Economics 22(2).
    """
    b = to_fraction(bias)
    magnitude = min(abs(b), Fraction(1, 2))
    receiver = 4 * magnitude**3 / 3 - magnitude**2
    sender = -8 * magnitude**3 / 3 if magnitude == abs(b) else receiver - b**2
    cutoff = 2 * magnitude if b < 0 else 1 - 2 * magnitude
    return Delegation(bias, *map(float, (magnitude, 1 - magnitude, cutoff, sender, receiver)))


@dataclass(frozen=True)
class Cutoff:
    """Where the top pool starts by the paper's Lemma 2.

    Attributes:
        states: The number of states.
        bias: The sender's bias.
        noise: The rate of exploration.
        separating: The number of states below the top pool (k*).
        root: The lower root of the lemma's quadratic, whose floor that is.
        conditions_hold: Whether 0 < bias < (1 + noise)/4, noise ≤ 2·bias and
            noise ≤ (1 − 2·bias)/(1 − bias), as the lemma assumes.

    Example:
        >>> ct.top_pool_cutoff(states=15, bias=0.1, noise=0.15).separating
        9
    """

    states: int
    bias: Exact
    noise: Exact
    separating: int
    root: float
    conditions_hold: bool

    @property
    def top_pool(self) -> int:
        """The number of states in the top pool."""
        return self.states - self.separating

    @property
    def limit(self) -> float:
        """The share of states below the top pool as the grid grows fine."""
        return cutoff_limit(self.bias, self.noise)


@validate_arguments
def top_pool_cutoff(
    states: Annotated[Count, Field(ge=2)], bias: ModerateBias, noise: NoiseBelowOne = 0.0
) -> Cutoff:
    """The cutoff of the paper's Lemma 2, with its leading coefficient corrected.

    Let the states above k pool and state k send a message of its own. The cutoff is the k up to
    which that state does not prefer the pool. Learning may end one state lower.

    Args:
        states: The number of states.
        bias: The sender's bias, at least 0.
        noise: The rate of exploration, below 1.

    Returns:
        The cutoff, and whether the lemma's conditions hold.

    Example:
        >>> ct.top_pool_cutoff(states=15, bias=0.1, noise=0.15).top_pool
        6

    References:
        Calvano, Possnig and Tolvanen (2024), "Strategic Communication and Algorithmic Advice".
    """
    b, e = _validate_lemma_arguments(bias, noise)
    weight = e + states * (1 - e)
    a2 = (1 - e) * (1 + 2 * e)
    a1 = -(1 - e) * (states * (2 + e - 4 * b) + 1 + e + 4 * b) - 2 * e * (1 + weight)
    a0 = weight * (states * (1 + e - 4 * b) + 1 + e + 4 * b)
    vertex = -a1 / (2 * a2)
    radicand = max(vertex**2 - a0 / a2, Fraction(0))
    # The square root is rounded up at a resolution that cannot change the floor of `root`.
    resolution = vertex.denominator * radicand.denominator << 128
    root = vertex - Fraction(
        math.isqrt(int(radicand * resolution**2) - 1) + 1 if radicand else 0, resolution
    )
    conditions_hold = 0 < b < (1 + e) / 4 and e <= 2 * b and e * (1 - b) <= 1 - 2 * b
    separating = min(max(math.floor(root), 0), states - 1)
    return Cutoff(states, bias, noise, separating, float(root), conditions_hold)


@validate_arguments
def cutoff_limit(bias: ModerateBias, noise: NoiseBelowOne = 0.0) -> float:
    """The limit of Lemma 2's cutoff on a fine grid: (1 + noise − 4·bias)/(1 + 2·noise), or 0.

    Args:
        bias: The sender's bias, at least 0.
        noise: The rate of exploration, below 1.

    Returns:
        The share of the states that lie below the top pool.

    Example:
        >>> ct.cutoff_limit(bias=0.1)
        0.6

    References:
        Calvano, Possnig and Tolvanen (2024), "Strategic Communication and Algorithmic Advice".
    """
    b, e = _validate_lemma_arguments(bias, noise)
    return max(float((1 + e - 4 * b) / (1 + 2 * e)), 0.0)


def _validate_lemma_arguments(bias: Exact, noise: Exact) -> tuple[Fraction, Fraction]:
    """Checks the sign of `bias`, and returns `bias` and `noise` as fractions."""
    if bias < 0:
        raise InputError(
            f"bias is {bias}; it must not be negative. The top pool at bias={-bias} is the "
            "mirror image of the bottom pool"
        )
    return to_fraction(bias), to_fraction(noise)
