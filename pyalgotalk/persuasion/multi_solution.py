"""The result of `solve` for a `MultiReceiverGame`."""

import functools
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from pyalgotalk import _core
from pyalgotalk._io.frames import create_readonly_view
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.persuasion._display import (
    Floats,
    Fractions,
    Indices,
    format_count,
    format_fraction,
    format_nonzero_values,
    join_truncated,
    round_to_float,
    serialize_fractions,
    to_float_array,
)
from pyalgotalk.persuasion._evaluation import evaluate_scheme
from pyalgotalk.persuasion._joint import compute_signal_table, compute_signal_weights
from pyalgotalk.persuasion.multi import MultiReceiverGame
from pyalgotalk.persuasion.solution import DualPricesMixin


@dataclass(frozen=True)
class MultiReceiverSolution(DualPricesMixin):
    """The optimal recommendations to several receivers.

    In each state the sender draws a *profile*, which has an action for each receiver. With private
    signals each receiver is told only its own, and with public signals all are told the profile.
    None gains by disobeying while the others obey. The `prices`, one for each state, certify
    optimality: they average to the value at the prior, and at any belief to at least the objective
    under all obedient recommendations. With floors they are to be read as in `Solution`.

    Each `exact_` attribute has a floating-point counterpart without the prefix.

    Attributes:
        game: The game.
        public: Whether all receivers see the same signal.
        exact_value: The objective's value. By default that is the sender's expected payoff.
        version: The version of pyalgotalk that computed it.

    Example:
        >>> jury = bp.MultiReceiverGame.voting([0.7, 0.3], [[[1, 0], [0, 1]]] * 3)
        >>> best = bp.solve(jury, public=True)
        >>> best.profiles.tolist(), best.weights.tolist()
        ([[0, 0, 0], [1, 1, 1]], [0.4, 0.6])
    """

    game: MultiReceiverGame
    public: bool
    exact_value: Fraction
    _prices: tuple[int, ...]
    _joint: tuple[tuple[int, ...], ...]
    """Integers proportional to the probability of each profile that is sent, and each state."""
    _numbers: tuple[int, ...]
    """The row-major indices of those profiles. Existing pickles fix the field's name."""
    version: str = field(default=_core.__version__)

    @functools.cached_property
    def profiles(self) -> Indices:
        """The recommended actions, by profile and receiver. Unsent profiles are omitted."""
        return create_readonly_view(
            np.array(np.unravel_index(self._numbers, self.game.shape), np.uint32).T
        )

    @functools.cached_property
    def exact_weights(self) -> Fractions:
        """The probability of each profile."""
        return compute_signal_weights(self._joint)

    @functools.cached_property
    def exact_table(self) -> tuple[Fractions, ...]:
        """Probabilities by state and profile. A zero-prior state has `exact_weights`."""
        return compute_signal_table(self._joint)

    @property
    def exact_sender_payoff(self) -> Fraction:
        """The sender's expected payoff."""
        return self._payoffs[0]

    @property
    def exact_receiver_payoffs(self) -> Fractions:
        """Each receiver's expected payoff."""
        return self._payoffs[1:]

    @property
    def weights(self) -> Floats:
        """The probability of each profile."""
        return to_float_array(self.exact_weights)

    @property
    def table(self) -> Floats:
        """Probabilities by state and profile. A zero-prior state has `weights`."""
        return to_float_array(self.exact_table)

    @property
    def sender_payoff(self) -> float:
        """The sender's expected payoff."""
        return round_to_float(self.exact_sender_payoff)

    @property
    def receiver_payoffs(self) -> Floats:
        """Each receiver's expected payoff."""
        return to_float_array(self.exact_receiver_payoffs)

    @functools.cached_property
    def _payoffs(self) -> Fractions:
        """The sender's expected payoff, followed by each receiver's."""
        actions = [[profile_index] * len(self.game.receivers) for profile_index in self._numbers]
        evaluation = evaluate_scheme(self.game._core, self._joint, actions=actions)
        return (evaluation.sender_payoffs[0], *evaluation.receiver_payoffs)

    @functools.cached_property
    def frame(self) -> pl.DataFrame:
        """A row for each profile that is sent.

        Its columns are `action_<receiver>`; `weight`, the profile's probability; `sent_<state>`,
        its probability in each state; and those numbers as fractions, with the prefix `exact_`.
        """
        game, columns = self.game, dict[str, pl.Series]()
        for index, name in enumerate(game.receiver_names):
            actions = pl.Series(self.profiles[:, index])
            if game.actions:
                names = game.actions[index]
                actions = pl.Series(names, dtype=pl.Enum(names)).gather(actions)
            columns[f"action_{name}"] = actions
        rows = zip(game.state_names, self.exact_table, strict=True)
        probabilities = {"weight": self.exact_weights} | {f"sent_{name}": row for name, row in rows}
        columns |= {name: pl.Series(to_float_array(row)) for name, row in probabilities.items()}
        columns |= {
            f"exact_{name}": pl.Series(serialize_fractions(row))
            for name, row in probabilities.items()
        }
        return pl.DataFrame(columns)

    def __repr__(self) -> str:
        def format_profile(index: int) -> str:
            actions = zip(self.game.action_names, self.profiles[index], strict=True)
            sent = format_nonzero_values(
                self.game.state_names, (row[index] for row in self.exact_table)
            )
            return (
                f"({', '.join(names[action] for names, action in actions)}), with probability "
                f"{format_fraction(self.exact_weights[index])}\n  sent in state   {sent}"
            )

        visibility = "public" if self.public else "private"
        profile_count = len(self._numbers)
        return (
            f"Value {format_fraction(self.exact_value)} with {visibility} signals, which recommend "
            f"{format_count(profile_count, 'profile')}\n"
            + join_truncated(map(format_profile, range(profile_count)), "\n")
        )
