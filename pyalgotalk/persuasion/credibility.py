"""The result of `solve` with `credibility`: the sender's best equilibrium."""

import functools
from dataclasses import dataclass
from fractions import Fraction

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.persuasion._display import (
    Floats,
    Fractions,
    create_signal_table,
    format_fraction,
    format_nonzero_values,
    join_truncated,
    to_float_array,
)
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.scheme import Scheme, list_columns_without_actions
from pyalgotalk.persuasion.solution import ProtocolSolution, compute_weighted_sum


@dataclass(frozen=True, repr=False)
class CredibilitySolution(ProtocolSolution):
    """The sender's best equilibrium when its scheme binds only with some probability.

    The sender announces an *official* scheme. With probability `credibility` that draws the signal.
    Otherwise the sender sees the state and *influences* the signal, and sends only those that pay
    most. The receiver sees the signal alone, and may mix over its best responses. Each `exact_`
    attribute has a float counterpart without the prefix.

    Attributes:
        exact_value: The sender's expected payoff.
        exact_weights: The probability of each type.
        exact_credibility: The probability that the official scheme draws the signal.
        scheme: The overall distribution of signals, with the receiver's beliefs. Its own `actions`
            and `payoffs` break ties for the sender, where the equilibrium has `responses`.
        exact_responses: The probability of each action, by signal, type and action.
        version: The version of pyalgotalk that computed it.

    Example:
        >>> solution = bp.solve(bp.games.prosecutor(), credibility=0.8)
        >>> solution.exact_value, solution.exact_official_table[1]
        (Fraction(3, 5), (Fraction(5, 7), Fraction(2, 7)))
    """

    exact_credibility: Fraction
    scheme: Scheme
    exact_responses: tuple[tuple[Fractions, ...], ...]
    _first_top_signal: int
    """The signals from this index on pay most. At credibility 1 there may be none."""

    @property
    def game(self) -> Game:
        """The game."""
        return self.scheme.game

    @property
    def credibility(self) -> float:
        """The probability that the official scheme draws the signal."""
        return float(self.exact_credibility)

    @property
    def exact_receiver_payoff(self) -> Fraction:
        """The receiver's expected payoff, averaged over types."""
        return compute_weighted_sum(self.exact_weights, self.scheme.exact_receiver_payoffs)

    @functools.cached_property
    def exact_influenced_table(self) -> tuple[Fractions, ...]:
        """Signal probabilities by state and signal, when the sender chooses the signal."""

        def condition_on_top(row: Fractions) -> Fractions:
            top = [p * (signal >= self._first_top_signal) for signal, p in enumerate(row)]
            top[-1] += not any(top)
            total = sum(top)
            return tuple(probability / total for probability in top)

        return tuple(map(condition_on_top, self.scheme.exact_table))

    @functools.cached_property
    def exact_official_table(self) -> tuple[Fractions, ...]:
        """Signal probabilities by state and signal, under the announced scheme."""
        share, overall = self.exact_credibility, self.scheme.exact_table
        if not share:
            return overall
        return tuple(
            tuple((p - (1 - share) * q) / share for p, q in zip(*rows, strict=True))
            for rows in zip(overall, self.exact_influenced_table, strict=True)
        )

    @property
    def influenced_table(self) -> Floats:
        """Signal probabilities by state and signal, when the sender chooses the signal."""
        return to_float_array(self.exact_influenced_table)

    @property
    def official_table(self) -> Floats:
        """Signal probabilities by state and signal, under the announced scheme."""
        table = self.exact_official_table
        return create_signal_table(to_float_array(table), lambda: table)

    @property
    def responses(self) -> Floats:
        """The probability of each action, by signal, type and action."""
        return to_float_array(self.exact_responses)

    @functools.cached_property
    def frame(self) -> pl.DataFrame:
        """The numbers of the scheme's `exact_frame`, and both players' strategies.

        `official_<state>` and `influenced_<state>` are the signal's probabilities in each case, and
        `response_<type>_<action>` is the probability of that action.
        """
        game, responses = self.game, self.responses
        tables = {"official": self.official_table, "influenced": self.influenced_table}
        columns = [
            pl.Series(f"{prefix}_{state}", row)
            for prefix, table in tables.items()
            for state, row in zip(game.state_names, table, strict=True)
        ] + [
            pl.Series(f"response_{type_name}_{action_name}", responses[:, type_index, action])
            for type_index, type_name in enumerate(game.type_names)
            for action, action_name in enumerate(game.action_names)
        ]
        return pl.DataFrame([*list_columns_without_actions(self.scheme), *columns])

    def __repr__(self) -> str:
        value, credibility = map(format_fraction, (self.exact_value, self.exact_credibility))
        signals = map(self._format_signal, range(len(self.scheme.signals)))
        return f"Value {value} at credibility {credibility}\n" + join_truncated(signals, "\n")

    def _format_signal(self, signal: int) -> str:
        game, scheme = self.game, self.scheme
        rows = {
            "official scheme": [row[signal] for row in self.exact_official_table],
            "if influenced": [row[signal] for row in self.exact_influenced_table],
            "belief": list(scheme.exact_beliefs[signal]),
        }
        responses = zip(game.type_names, self.exact_responses[signal], strict=True)
        lines = [
            f"signal {signal}, with probability {format_fraction(scheme.exact_weights[signal])}",
            *(
                f"  {label:<16}{format_nonzero_values(game.state_names, row) or 'never'}"
                for label, row in rows.items()
            ),
            join_truncated(
                (
                    f"  {f'type {name}':<15} {format_nonzero_values(game.action_names, row)}"
                    for name, row in responses
                ),
                "\n",
            ),
        ]
        return "\n".join(lines)
