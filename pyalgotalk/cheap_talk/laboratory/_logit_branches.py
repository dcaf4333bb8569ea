"""Traces branches of agent logit equilibria by pseudo-arclength continuation.

The unknowns x are the sender's logits z[state, message] and the receiver's w[message, action]. An
equilibrium solves x = λG(x), where G gives each choice's expected payoff, and λ is the precision on
the scaled payoffs. A point of a path is z and w, flattened, followed by a parameter t. The equation
of a path is x = tG(x) + (1 − t/λ)x₀: a branch if x₀ = 0, and otherwise a homotopy from x₀ at
t = 0 to an equilibrium at t = λ.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pyalgotalk.cheap_talk.laboratory._choice_tables import ChoiceTables
from pyalgotalk.cheap_talk.laboratory.plays import Floats

MAX_STEP_COUNT = 3000
_DYNAMICS_STEP_COUNT = 400
_MAX_NEWTON_COUNT = 7
_TOLERANCE = 1e-11
_MAX_PROBABILITY_CHANGE = 0.2
_MAX_RELATIVE_STEP = 0.4
_MIN_TANGENT_COSINE = 0.95
_MIN_STEP = 1e-8


class LogPolicies(NamedTuple):
    """Log-probabilities by state and message, and by message and action."""

    sender: Floats
    receiver: Floats


class _Payoffs(NamedTuple):
    """Each choice's expected payoff, and the policies and `beliefs[state, message]` behind it."""

    sender: Floats
    receiver: Floats
    sender_policy: Floats
    receiver_policy: Floats
    beliefs: Floats


class _Solution(NamedTuple):
    point: Floats
    tangent: Floats
    """A unit vector along the path."""


def _compute_log_softmax(logits: Floats, axis: int) -> Floats:
    shifted = logits - logits.max(axis, keepdims=True)
    log_probabilities: Floats = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    return log_probabilities


@dataclass(frozen=True)
class LogitSystem:
    """The equation x = tG(x) + (`end` − t) × `offset`, whose default `offset` is zero."""

    tables: ChoiceTables
    offset: Floats | float = 0.0
    end: float = 0.0

    def create_origin(self) -> Floats:
        """Returns the unique solution at t = 0."""
        size = self.tables.truthful_policy.size + self.tables.naive_policy.size
        return np.append(np.zeros(size) + self.end * self.offset, 0)

    def compute_policies(self, point: Floats) -> LogPolicies:
        sender, receiver = self.tables.truthful_policy, self.tables.naive_policy
        return LogPolicies(
            _compute_log_softmax(point[: sender.size].reshape(sender.shape), 1),
            _compute_log_softmax(point[sender.size : -1].reshape(receiver.shape), 1),
        )

    def trace_path(self, start: Floats, direction: int, max_parameter: float) -> list[Floats]:
        """Returns points from `start`, where t first moves in `direction`, until t leaves [0, max].

        The last point has t at the bound, unless the path closes or the steps are exhausted.
        """
        axis = np.eye(1, len(start), len(start) - 1)[0]
        points, step = [start], 0.1 * (1 + start[-1])
        solution = self._correct_point(start, direction * axis)
        for _ in range(MAX_STEP_COUNT):
            if solution is None or step < _MIN_STEP:
                break
            point, tangent = solution
            step = min(step, _MAX_RELATIVE_STEP * (1 + point[-1]) / max(abs(tangent[-1]), 0.01))
            normal, bound = tangent, max_parameter if tangent[-1] > 0 else 0.0
            if is_last := not 0 < point[-1] + step * tangent[-1] < max_parameter:
                step, normal = (bound - point[-1]) / tangent[-1], np.sign(tangent[-1]) * axis
            following = self._correct_point(point + step * tangent, normal)
            if (
                following is None
                or following.tangent @ tangent < _MIN_TANGENT_COSINE
                or self._measure_distance(point, following.point) > _MAX_PROBABILITY_CHANGE
                or not (is_last or 0 < following.point[-1] < max_parameter)
            ):
                step /= 3
                continue
            if is_last:
                return [*points, np.append(following.point[:-1], bound)]
            points.append(following.point)
            if len(points) > 3 and self.passes_through(points[-2:], start):
                break
            solution, step = following, 2 * step
        return points

    def passes_through(self, points: list[Floats], target: Floats) -> bool:
        """Returns whether the path through `points` contains `target`, which is a solution."""
        for first, second in pairwise(points):
            chord = second - first
            fraction = float((target - first) @ chord / (chord @ chord))
            offset = first + fraction * chord - target
            if -1e-9 <= fraction <= 1 + 1e-9 and offset @ offset < 0.1 * chord @ chord:
                point = self.interpolate_point(first, second, fraction)
                if np.allclose(point, target, 1e-6, 1e-6):
                    return True
        return False

    def interpolate_point(self, first: Floats, second: Floats, fraction: float) -> Floats:
        """Returns the solution between two adjacent points of a path.

        Where Newton's method fails, as at a singular point, it returns the nearer of the two.
        """
        solution = self._correct_point(first + fraction * (second - first), second - first)
        return solution.point if solution else first if fraction < 0.5 else second

    def _correct_point(self, guess: Floats, normal: Floats) -> _Solution | None:
        """Applies Newton's method in the hyperplane through `guess` orthogonal to `normal`."""
        point, max_error, previous_error = guess, _TOLERANCE * (1 + abs(guess).max()), np.inf
        for _ in range(_MAX_NEWTON_COUNT):
            try:
                error, change, tangent = self._compute_newton_step(point, normal)
            except np.linalg.LinAlgError:
                break
            if not error < 2 * previous_error or not abs(tangent).max() < 1e100:
                break
            if error <= max_error:
                return _Solution(point, tangent / np.linalg.norm(tangent))
            point, previous_error = point + change, error
        return None

    def _measure_distance(self, first: Floats, second: Floats) -> float:
        """Returns the largest difference of a probability."""
        pairs = zip(self.compute_policies(first), self.compute_policies(second), strict=True)
        return max(float(abs(np.exp(one) - np.exp(other)).max()) for one, other in pairs)

    def compute_payoffs(self, point: Floats) -> _Payoffs:
        tables, policies = self.tables, self.compute_policies(point)
        sender, receiver = np.exp(policies.sender), np.exp(policies.receiver)
        beliefs = np.exp(_compute_log_softmax(tables.log_prior[:, None] + policies.sender, 0))
        payoffs = (tables.sender * receiver).sum(axis=2)
        values = (beliefs[..., None] * tables.receiver).sum(axis=0)
        return _Payoffs(payoffs, values, sender, receiver, beliefs)

    def _compute_newton_step(self, point: Floats, normal: Floats) -> tuple[float, Floats, Floats]:
        """Returns the largest residual, the step orthogonal to `normal`, and a tangent.

        Write the change of z[s, m] as y[s, m] + u[s], where y is that of its log-probability. Given
        u and dt, the equations of each message involve no other, which leaves a system in u and dt.
        """
        tables, precision = self.tables, point[-1]
        payoffs, values, sender, receiver, beliefs = self.compute_payoffs(point)
        size, (state_count, message_count) = sender.size, sender.shape
        slopes = np.append(payoffs, values) - self.offset
        residual = precision * slopes + self.end * self.offset - point[:-1]

        # Each array is first by message. These are the derivatives of the equation of z[s, m] in
        # w[m, a], and of that of w[m, a] in y[s, m].
        payoff_slopes = (precision * receiver * (tables.sender - payoffs[..., None])).swapaxes(0, 1)
        value_slopes = precision * beliefs[..., None] * (tables.receiver - values)
        value_slopes = value_slopes.transpose(1, 2, 0)
        # The last axis of these holds the coefficients of dt and of 1.
        terms = np.stack([slopes, residual], axis=1)
        receiver_terms = terms[size:].reshape(*values.shape, 2)
        sender_terms = terms[:size].reshape(*sender.shape, 2).swapaxes(0, 1)

        # A map gives changes as affine functions: its last axis holds the coefficients of u, dt, 1.
        shift_map = np.eye(state_count, state_count + 2)
        right_sides = np.tile(-shift_map, (message_count, 1, 1))
        right_sides[..., -2:] = sender_terms + payoff_slopes @ receiver_terms
        log_map = np.linalg.solve(np.eye(state_count) - payoff_slopes @ value_slopes, right_sides)
        receiver_map = value_slopes @ log_map
        receiver_map[..., -2:] += receiver_terms
        point_map = np.concatenate(
            [
                (log_map + shift_map).swapaxes(0, 1).reshape(size, -1),
                receiver_map.reshape(values.size, -1),
                np.eye(1, state_count + 2, state_count),
            ]
        )

        # Each state's probabilities keep their sum. The last row is the component along `normal`.
        rows = np.vstack([np.einsum("sm,msk->sk", sender, log_map), normal @ point_map])
        targets = np.stack([-rows[:, -1], np.eye(state_count + 1)[-1]], axis=1)
        change, tangent = (point_map[:, :-1] @ np.linalg.solve(rows[:, :-1], targets)).T
        return float(abs(residual).max()), change + point_map[:, -1], tangent


def solve_from_truth(tables: ChoiceTables, precision: float) -> Floats | None:
    """Returns an equilibrium near the limit of logit dynamics from truth-telling, or `None`.

    The dynamics may cycle or converge slowly, so a homotopy from their last point follows them.
    A homotopy from truth-telling itself would wind around exponentially many folds.
    """
    system = LogitSystem(tables)
    point = system.create_origin()
    point[: tables.truthful_policy.size] = (precision + 10) * tables.truthful_policy.ravel()
    for index in range(_DYNAMICS_STEP_COUNT):
        targets = precision * np.append(*system.compute_payoffs(point)[:2])
        point[:-1] += (targets - point[:-1]) / (4 + index / 8)
    homotopy = LogitSystem(tables, point[:-1] / precision, precision)
    last = homotopy.trace_path(homotopy.create_origin(), 1, precision)[-1]
    return last if last[-1] == precision else None
