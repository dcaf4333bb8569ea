"""Equilibria of the noisy signalling game, by brute force from the definition, in fractions."""

from collections.abc import Iterator, Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache
from itertools import accumulate, combinations, pairwise, product
from typing import Any

EXPONENTS = {"absolute": 1, "quadratic": 2, "quartic": 4}
# Irrational actions and payoffs are accurate to about 33 digits. A smaller gain is a tie.
BISECTION_COUNT, IRRATIONAL_TIE = 110, Fraction(1, 2**90)

Policy = Sequence[Sequence[Fraction]]


def to_decimal(number: Fraction) -> Decimal:
    return Decimal(number.numerator) / number.denominator


@cache
def compute_power(distance: Fraction, exponent: Fraction) -> Fraction:
    """|distance|^exponent, to 50 digits if the exponent is no integer."""
    if exponent.denominator == 1:
        return abs(distance) ** exponent.numerator
    with localcontext(prec=50):
        return Fraction(to_decimal(abs(distance)) ** to_decimal(exponent))


def expand_values(spec: int | Sequence[Any], low: Any, high: Any) -> list[Fraction]:
    """Returns the listed values, or `spec` evenly spaced values from `low` to `high`."""
    if isinstance(spec, int):
        return [low + (high - low) * Fraction(index, spec - 1) for index in range(spec)]
    return [Fraction(value) for value in spec]


class NoisyGame:
    """A game whose numbers are all fractions. The arguments are those of `cheap_talk.Game`.

    An action is a real number, or the index of a row of the tables.
    """

    def __init__(self, noise: Fraction, off_path: str, states: Any, **game: Any) -> None:
        self.noise, self.off_path = noise, off_path
        self.points = expand_values(states, 0, 1)
        count, ends = len(self.points), (self.points[0], self.points[-1])
        self.prior = game.get("prior") or [Fraction(1, count)] * count
        self.support = [state for state in range(count) if self.prior[state]]
        self.message_points = expand_values(game.get("messages") or self.points, *ends)
        self.message_count = len(self.message_points)
        bias, loss = game.get("bias", 0), game.get("loss", 2)
        self.biases = bias if isinstance(bias, Sequence) else [bias] * count
        self.exponent = Fraction(EXPONENTS.get(loss, loss))
        self.lying_cost = game.get("lying_cost", 0)
        self.loss_scale, self.best_payoff = game.get("loss_scale", 1), game.get("best_payoff", 0)
        self.tables = game.get("sender") and (game["sender"], game["receiver"])
        actions = game.get("actions") or (self.points if self.exponent < 1 else None)
        self.actions: Any = actions and expand_values(actions, *ends)
        if self.tables:
            self.actions = range(len(self._get_layer(0, 0)))
        is_rational = self.exponent in (1, 2) or (self.actions and self.exponent.denominator == 1)
        self.tolerance = 0 if is_rational else IRRATIONAL_TIE
        self._response_cache: dict[Any, Any] = {}

    def _get_layer(self, player: int, message: int) -> Any:
        table = self.tables[player]  # type: ignore[index]
        return table[message] if isinstance(table[0][0], Sequence) else table

    def compute_gross_payoffs(self, state: int, message: int, action: Any) -> list[Any]:
        """The sender's payoff before any lying cost, and the receiver's."""
        if self.tables:
            return [self._get_layer(player, message)[action][state] for player in (0, 1)]
        return [
            self.best_payoff - self.loss_scale * compute_power(action - ideal, self.exponent)
            for ideal in (self.points[state] + self.biases[state], self.points[state])
        ]

    def compute_payoffs(self, state: int, message: int, action: Any) -> tuple[Any, Any]:
        """The sender's payoff and the receiver's."""
        sender, receiver = self.compute_gross_payoffs(state, message, action)
        distance = self.message_points[message] - self.points[state]
        return sender - self.lying_cost * distance**2, receiver

    def list_maximizers(
        self, belief: Sequence[Fraction], message: int, actions: Sequence[Any], player: int
    ) -> list[Any]:
        """Returns the `actions` that maximise the payoff of `player`: 0 sender, 1 receiver."""
        weights = [(state, p / sum(belief)) for state, p in enumerate(belief) if p]
        values = [
            sum(p * self.compute_payoffs(x, message, y)[player] for x, p in weights)
            for y in actions
        ]
        return [
            y for y, u in zip(actions, values, strict=True) if u >= max(values) - self.tolerance
        ]

    def find_best_action(self, belief: Sequence[Fraction], message: int = 0) -> Any:
        """Returns the best response under the default tie rule. `belief` need not sum to one."""
        if self.actions:
            tied_actions = self.list_maximizers(belief, message, self.actions, player=1)
            return self.list_maximizers(belief, message, tied_actions, player=0)[0]
        weights = [(state, p / sum(belief)) for state, p in enumerate(belief) if p]
        if self.exponent == 2:
            return sum(p * self.points[x] for x, p in weights)
        if self.exponent == 1:
            medians = self.list_maximizers(belief, message, self.points, player=1)
            return (medians[0] + medians[-1]) / 2
        low, high = self.points[0], self.points[-1]
        with localcontext(prec=50):
            points = [(to_decimal(self.points[x]), to_decimal(p)) for x, p in weights]
            for _ in range(BISECTION_COUNT):
                middle = (low + high) / 2
                y, exponent = to_decimal(middle), to_decimal(self.exponent - 1)
                slope = sum(p * (abs(y - x) ** exponent).copy_sign(y - x) for x, p in points)
                low, high = (low, middle) if slope > 0 else (middle, high)
        return low

    def compute_belief(self, policy: Policy, message: int) -> tuple[Fraction, ...]:
        """Returns the joint probability of each state and the receipt of `message`."""
        floor = self.noise / self.message_count
        likelihoods = [floor + (1 - self.noise) * row[message] for row in policy]
        return tuple(p * q for p, q in zip(self.prior, likelihoods, strict=True))

    def list_responses(self, policy: Policy, message: int) -> list[Any]:
        """Returns the default best response to `message`, or all actions if it is free."""
        belief = self.compute_belief(policy, message)
        if not any(belief) and self.off_path == "free":
            return list(self.actions or [Fraction(10**9)])
        key = belief if any(belief) else tuple(self.prior), message if self.tables else 0
        if key not in self._response_cache:
            self._response_cache[key] = self.find_best_action(*key)
        return [self._response_cache[key]]

    def compute_gains(self, policy: Policy) -> dict[tuple[int, int], Any]:
        """Returns the gain of each profitable (state, message), under the default tie rule.

        A free message gets the action that the fewest states prefer.
        """
        responses = [self.list_responses(policy, message) for message in range(self.message_count)]
        current_payoffs = {
            state: [
                (probability, self.compute_payoffs(state, message, responses[message][0])[0])
                for message, probability in enumerate(policy[state])
                if probability
            ]
            for state in self.support
        }

        def count_deviators(message: int, action: Any) -> int:
            alternative = {
                state: self.compute_payoffs(state, message, action)[0] for state in self.support
            }
            return sum(
                alternative[x] > current + self.tolerance
                for x in current_payoffs
                for _, current in current_payoffs[x]
            )

        gains = {}
        for message, actions in enumerate(responses):
            action = (
                min(actions, key=lambda a: count_deviators(message, a))
                if actions[1:]
                else actions[0]
            )
            for state, currents in current_payoffs.items():
                alternative = self.compute_payoffs(state, message, action)[0]
                gain = (1 - self.noise) * (
                    alternative - sum(probability * current for probability, current in currents)
                )
                if gain > self.tolerance:
                    gains[state, message] = gain
        return gains

    def iter_supporting_responses(self, policy: Policy) -> Iterator[tuple[Any, ...]]:
        """Yields each pure best response, an action for each message, that deters all deviations.

        The game must have finitely many actions.
        """

        def list_best_responses(message: int) -> Any:
            belief = self.compute_belief(policy, message)
            if not any(belief) and self.off_path == "free":
                return self.actions
            belief = belief if any(belief) else tuple(self.prior)
            return self.list_maximizers(belief, message, self.actions, player=1)

        def is_optimal(state: int, response: Sequence[Any]) -> bool:
            values = [
                self.compute_payoffs(state, m, action)[0] for m, action in enumerate(response)
            ]
            mean = sum(p * value for p, value in zip(policy[state], values, strict=True))
            return bool((1 - self.noise) * (max(values) - mean) <= self.tolerance)

        for response in product(*map(list_best_responses, range(self.message_count))):
            if all(is_optimal(state, response) for state in self.support):
                yield response

    def build_pure_policy(self, messages: Sequence[int]) -> list[list[Fraction]]:
        """The policy in which each state sends one given message."""
        return [[Fraction(int(m == sent)) for m in range(self.message_count)] for sent in messages]

    def label_states(self, pools: Sequence[int]) -> list[int]:
        """Each state's connected pool. A state of probability zero adds to no size."""
        labels = [pool for pool, size in enumerate(pools) for _ in range(size)]
        by_state = dict(zip(self.support, labels, strict=True))
        return [by_state.get(state, 0) for state in range(len(self.prior))]

    def build_pooled_policy(
        self, pools: Sequence[int], counts: Sequence[int]
    ) -> list[list[Fraction]]:
        """The policy in which connected pools each mix evenly over `counts` messages."""
        rows = [
            [Fraction(first <= m < end, end - first) for m in range(self.message_count)]
            for first, end in pairwise(accumulate([0, *counts]))
        ]
        return [rows[pool] for pool in self.label_states(pools)]

    def is_equilibrium(self, pools: Sequence[int]) -> bool:
        """Whether connected pools of these sizes, with one message each, are an equilibrium."""
        return not self.compute_gains(self.build_pooled_policy(pools, [1] * len(pools)))

    def iter_partitions(self) -> Iterator[tuple[int, ...]]:
        """The sizes of the pools of each connected partition of the support."""
        for boundary_count in range(min(self.message_count, len(self.support))):
            for starts in combinations(range(1, len(self.support)), boundary_count):
                yield tuple(b - a for a, b in pairwise((0, *starts, len(self.support))))

    def iter_mixings(self, pool_count: int) -> Iterator[tuple[int, ...]]:
        """Yields each assignment of positive message counts to the pools."""
        counts = product(range(1, self.message_count - pool_count + 2), repeat=pool_count)
        return (assignment for assignment in counts if sum(assignment) <= self.message_count)

    def list_equilibria(self) -> list[tuple[int, ...]]:
        """The sizes of the pools of each pure equilibrium with connected pools."""
        return [pools for pools in self.iter_partitions() if self.is_equilibrium(pools)]
