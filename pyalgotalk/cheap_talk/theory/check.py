"""Exact verification that a policy is an equilibrium, at one noise level or over all levels."""

import functools
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from pyalgotalk import _core
from pyalgotalk._validation.specifications import validate_arguments, validated_dataclass
from pyalgotalk._validation.types import Count, Exact, Index, Number, Probability, Row
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.multi_sender import AnyGame, MultiSenderGame, convert_policies
from pyalgotalk.cheap_talk.theory._arguments import OffPath
from pyalgotalk.errors import InputError


def _classify_entry(entry: Any) -> str:
    return "a row" if hasattr(entry, "__len__") and not isinstance(entry, str) else "a message"


_PolicyEntry = Annotated[
    Annotated[Index, Field(le=65_535), Tag("a message")] | Annotated[Row[Number], Tag("a row")],
    Discriminator(_classify_entry),
]


@validated_dataclass
class _Policy:
    policy: Row[_PolicyEntry]


@dataclass(frozen=True, repr=False)
class Deviation:
    """The best message of a state that gains by deviating from the policy.

    Attributes:
        state: The state's index, or the signal's if the sender has one.
        message: Its best message. Among several, the lowest.
        exact_gain: The increase in its expected payoff, noise included. An action that is
            irrational, or needs more than 256 bits, is first rounded to that many.
        sender: The sender's index in a `MultiSenderGame`, and otherwise None.

    Example:
        >>> ct.check_equilibrium(ct.Game(2, bias=1), [0, 1]).best_deviation
        Deviation(state=0, message=1, gain=1)
    """

    state: int
    message: int
    exact_gain: Fraction
    sender: int | None = None

    @property
    def gain(self) -> float:
        """The increase in the state's expected payoff."""
        return float(self.exact_gain)

    def __repr__(self) -> str:
        sender = "" if self.sender is None else f"sender={self.sender}, "
        return (
            f"Deviation({sender}state={self.state}, message={self.message}, gain={self.gain:.6g})"
        )


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether a policy is an equilibrium. It is true in an `if` when the policy is one.

    Attributes:
        game: The game.
        noise: The probability that a random message replaces the sender's.
        off_path: The receiver's response to a message that no state sends.
        deviations: The best message of each state that gains by one, by sender and state.

    Example:
        >>> ct.check_equilibrium(ct.Game(3), [0, 1, 2])
        Verdict(is_equilibrium=True)
    """

    game: Game | MultiSenderGame
    noise: Exact
    off_path: OffPath | None
    deviations: tuple[Deviation, ...]
    version: str = field(default=_core.__version__, compare=False)

    @property
    def is_equilibrium(self) -> bool:
        """Whether no state gains by deviating."""
        return not self.deviations

    @property
    def best_deviation(self) -> Deviation | None:
        """The deviation with the largest gain. Among several, that of the lowest state."""
        return max(self.deviations, key=lambda deviation: deviation.exact_gain, default=None)

    @property
    def sender_gains(self) -> tuple[float, ...]:
        """For each sender, the increase in its expected payoff from all its deviations."""
        gains, probabilities = [0.0] * self.game.sender_count, self.game._observation_probabilities
        for deviation in self.deviations:
            gains[deviation.sender or 0] += float(probabilities[deviation.state]) * deviation.gain
        return tuple(gains)

    def __bool__(self) -> bool:
        return self.is_equilibrium

    def __repr__(self) -> str:
        best = "" if self else f", best_deviation={self.best_deviation}"
        return f"Verdict(is_equilibrium={self.is_equilibrium}{best})"


@validate_arguments
def check_equilibrium(
    game: AnyGame,
    policy: Row[Any],
    noise: Probability = 0.0,
    off_path: OffPath | None = None,
    *,
    limit: Count = 10_000_000,
) -> Verdict:
    """Decides exactly whether a policy is a Nash equilibrium of the noisy game.

    With probability `noise` the sender's message is replaced by a uniform one, and the receiver
    best-responds to what arrives. The policy is an equilibrium if no state of positive probability
    gains by sending another message.

    Where the receiver is indifferent among finitely many actions, any pure choice may support the
    policy. If none does, the deviations are those against the sender's preferred best responses.
    Under absolute loss with real actions the receiver takes the midpoint of its medians.

    In an extended game, noise and deviations range over the feasible messages, and the receiver
    always takes the (first) sender's preferred best response. With real actions and a loss other
    than quadratic, gains below 1e-12 of the game's scale do not count. The `"prior"` is conditioned
    on the messages being feasible and on the receiver's signal. `"free"` also allows the belief
    that the senders made any one observation that permits the messages, and the belief after other
    messages whose senders could have sent these.

    Args:
        game: Any game.
        policy: For each state, the index of its message or its probability for each message. A
            sender's signal takes the place of the state. A `MultiSenderGame` needs one policy for
            each sender.
        noise: The probability that a message is replaced (ε).
        off_path: What a message that no state sends induces: the best action under the `"prior"`,
            or if `"free"` any action that deters the sender. The default is `"prior"` with noise,
            where nothing else is possible, and `"free"` without.
        limit: The most 64-bit words that a mixed policy's probabilities may take over one
            denominator. The default suits any floats for about 200 states and messages. It also
            bounds the work of the search of the receiver's ties, and in an extended game the
            number of terms.

    Returns:
        The verdict, with the best message of each state that gains by deviating.

    Example:
        >>> verdict = ct.check_equilibrium(ct.Game(15), range(15), noise=0.15)
        >>> verdict.is_equilibrium, verdict.best_deviation.state
        (False, 1)
    """
    policies = convert_policies(game, policy, functools.partial(_convert_policy, game))
    results = _core.NoisyGame(game._extended_core, noise, off_path).find_deviations(policies, limit)
    deviations = tuple(
        Deviation(
            row.state, row.message, row.gain, sender if isinstance(game, MultiSenderGame) else None
        )
        for sender, rows in enumerate(results)
        for row in rows
    )
    return Verdict(game, noise, off_path, deviations)


def _convert_policy(game: AnyGame, entries: tuple[Any, ...]) -> tuple[_PolicyEntry, ...]:
    policy = _Policy(entries).policy
    for state, entry in enumerate(policy):
        if isinstance(entry, tuple) and len(entry) != game.message_count:
            raise InputError(
                f"policy[{state}] has {len(entry)} probabilities; it needs {game.message_count}, "
                "one for each message"
            )
    return policy


@dataclass(frozen=True, repr=False)
class NoiseRange:
    """An interval of levels of noise. An endpoint is a `Fraction` if exact and a float if rounded.

    Attributes:
        low: The lower endpoint.
        high: The upper endpoint.
        includes_low: Whether `low` belongs to the interval.
        includes_high: Whether `high` belongs to the interval.

    Example:
        >>> 0.15 in ct.noise_ranges(ct.Game(15), [4, 2, 1, 1, 1, 1, 1, 4])[0]
        True
    """

    low: Fraction | float
    high: Fraction | float
    includes_low: bool
    includes_high: bool

    def __contains__(self, noise: Number) -> bool:
        level = _core.to_fraction(noise)
        is_above_low = level > self.low or (self.includes_low and level == self.low)
        return is_above_low and (level < self.high or (self.includes_high and level == self.high))

    def __repr__(self) -> str:
        return f"{'(['[self.includes_low]}{self.low}, {self.high}{')]'[self.includes_high]}"


@validate_arguments
def noise_ranges(
    game: Game, pools: Row[Annotated[Count, Field(le=65_535)]], off_path: OffPath | None = None
) -> tuple[NoiseRange, ...]:
    """The levels of noise below 1 at which a partition is an equilibrium, as ascending intervals.

    They need not start at zero, and there may be several or none. An isolated irrational level is
    omitted. Lemma 1 of the cited paper concerns these intervals.

    Args:
        game: A game with real actions, free messages and a loss of 1, 2 or 4.
        pools: The sizes of connected pools, lowest state first. States of probability zero are
            not counted.
        off_path: What unused messages induce at zero noise, as in `check_equilibrium`.

    Returns:
        The intervals.

    Example:
        >>> ct.noise_ranges(ct.Game(15), [1] * 15)
        ([0, 1/13],)

    References:
        Calvano, Possnig and Tolvanen (2024), "Strategic Communication and Algorithmic Advice".
    """
    return tuple(
        NoiseRange(result.low, result.high, result.includes_low, result.includes_high)
        for result in _core.NoisyGame(game._core, 0, off_path).find_noise_ranges(pools)
    )
