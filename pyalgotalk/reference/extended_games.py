"""Extended games by brute force: several senders, feasible messages, signals and a Markov state.

A policy has a sender's probabilities by observation and message, with its exploration.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import fields
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

from pyalgotalk.reference.cheap_talk import FloatGame, to_fractions

Policy = Sequence[Sequence[Any]]
Observation = tuple[tuple[int, ...], int]
"""What the receiver observes: every sender's message, and its own signal."""


def solve_stationary_distribution(transition: Policy) -> list[Fraction]:
    """Solves πP = π and Σπ = 1 by Gauss-Jordan elimination."""
    states = range(len(transition))
    rows = [[Fraction(transition[x][y] - (x == y)) for x in states] + [Fraction(0)] for y in states]
    rows[-1] = [Fraction(1)] * (len(states) + 1)
    for step in states:
        rows[step:] = sorted(rows[step:], key=lambda row: not row[step])
        pivot = [entry / rows[step][step] for entry in rows[step]]
        rows = [[a - row[step] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[step] = pivot
    return [row[-1] for row in rows]


class ExtendedGame:
    """A `Game` or a `MultiSenderGame`. `games` has each sender's payoffs, and the receiver's."""

    def __init__(self, spec: Any) -> None:
        values = {"sender": None} | {
            field.name: getattr(spec, field.name) for field in fields(spec)
        }
        self.transition = to_fractions(spec.transition)
        if self.transition and not spec.prior:
            values["prior"] = solve_stationary_distribution(self.transition)
        biases = getattr(spec, "biases", None) or [spec.bias]
        self.games = [FloatGame(SimpleNamespace(**values | {"bias": bias})) for bias in biases]
        self.prior, self.states = self.games[0].rational.prior, range(self.games[0].state_count)
        self.messages = range(self.games[0].message_count)
        identity = [[int(x == y) for y in self.states] for x in self.states]
        self.sender_signal = to_fractions(spec.sender_signal) or identity
        self.receiver_signal = to_fractions(spec.receiver_signal) or [[1]] * len(self.states)
        mask = spec.feasible_messages or [[True] * len(self.messages)] * len(self.sender_signal[0])
        self.feasible = [list(itertools.compress(self.messages, row)) for row in mask]
        profiles = itertools.product(self.messages, repeat=len(biases))
        signals = range(len(self.receiver_signal[0]))
        self.observations: list[Observation] = list(itertools.product(profiles, signals))

    def add_noise(self, intended: Policy, noise: Any) -> Policy:
        """Mixes `intended` with a uniform choice among the feasible messages."""
        return [
            [
                (1 - noise) * row[m] + noise * Fraction(m in feasible, len(feasible))
                for m in self.messages
            ]
            for row, feasible in zip(intended, self.feasible, strict=True)
        ]

    def build_policy(self, messages: Sequence[int], noise: Any) -> Policy:
        """Returns the policy that intends `messages[observation]`."""
        return self.add_noise([[m == sent for m in self.messages] for sent in messages], noise)

    def compute_joint(self, policies: Sequence[Policy], observation: Observation) -> list[Any]:
        """Returns the probability of each state together with the receiver's `observation`."""
        messages, signal = observation
        joint = [self.prior[x] * self.receiver_signal[x][signal] for x in self.states]
        for policy, message in zip(policies, messages, strict=True):
            for x in self.states:
                terms = zip(self.sender_signal[x], policy, strict=True)
                joint[x] *= sum(p * Fraction(row[message]) for p, row in terms if p)
        return joint

    def compute_best_response(self, policies: Sequence[Policy], observation: Observation) -> float:
        """After an observation of probability zero, the receiver believes that all explored."""
        belief = self.compute_joint(policies, observation)
        if not any(belief):
            uniform = self.build_policy([0] * len(self.feasible), 1)
            belief = self.compute_joint([uniform] * len(policies), observation)
        return self.games[0].compute_best_response(belief, observation[0][0])

    def _iter_outcomes(
        self, policies: Sequence[Policy]
    ) -> Iterator[tuple[float, int, Observation]]:
        for observation in self.observations:
            for state, probability in enumerate(self.compute_joint(policies, observation)):
                if probability:
                    yield float(probability), state, observation

    def list_responses(self, policies: Sequence[Policy]) -> dict[Observation, float]:
        return {each: self.compute_best_response(policies, each) for each in self.observations}

    def compute_payoffs(
        self, policies: Sequence[Policy], responses: dict[Observation, float]
    ) -> list[float]:
        """Returns each sender's expected payoff, and then the receiver's."""
        payoffs = [0.0] * (len(self.games) + 1)
        for probability, state, observation in self._iter_outcomes(policies):
            messages, action = observation[0], responses[observation]
            for sender, game in enumerate(self.games):
                payoffs[sender] += probability * game.compute_sender_payoff(
                    state, messages[sender], action
                )
            payoffs[-1] += probability * game.compute_receiver_payoff(state, messages[0], action)
        return payoffs

    def compute_information(self, policies: Sequence[Policy]) -> float | None:
        """The mutual information of the state and all messages, over the state's entropy."""
        joints: dict[tuple[int, ...], list[float]] = {}
        for probability, state, (messages, _) in self._iter_outcomes(policies):
            joints.setdefault(messages, [0.0] * len(self.states))[state] += probability
        mutual_information = sum(
            p * math.log(p / sum(joint) / prior)
            for joint in joints.values()
            for p, prior in zip(joint, self.prior, strict=True)
            if p
        )
        entropy = -sum(p * math.log(p) for p in self.prior if p)
        return mutual_information / entropy if entropy else None

    def compute_sender_gain(self, policies: Sequence[Policy], sender: int, noise: Any) -> float:
        """The gain from the best pure policy of `sender`, with the receiver's actions fixed."""
        responses = self.list_responses(policies)

        def compute_payoff(policy: Policy) -> float:
            return self.compute_payoffs(
                [*policies[:sender], policy, *policies[sender + 1 :]], responses
            )[sender]

        deviations = (
            self.build_policy(messages, noise) for messages in itertools.product(*self.feasible)
        )
        return max(map(compute_payoff, deviations)) - compute_payoff(policies[sender])
