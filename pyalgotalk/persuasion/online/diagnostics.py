"""The status of a live sender, with a sequential test of the states against the game's prior."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from pyalgotalk import _core
from pyalgotalk.persuasion._display import Floats, join_truncated, to_float_array
from pyalgotalk.persuasion.game import Game

_SIGNIFICANCE_LEVEL = 0.01
_CONCENTRATIONS = np.array([1e0, 1e2, 1e4])
"""The total pseudocounts of the Dirichlet alternatives, for large to small errors in the prior."""


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """A snapshot of a `LiveSender`, for monitoring. `dataclasses.asdict` gives JSON values.

    Attributes:
        active_learner: The algorithm that chooses the schemes at present, such as "thompson", or
            "perturbed_leader" once the default learner's guard has switched to it.
        resets: How often the learner has detected a change and discarded its observations.
        margin: The margin in force, in the receivers' payoff units.
        rounds: The number of rounds with feedback, including those that timed out.
        waiting: The number of events whose feedback is pending.
        timed_out: The number of events that got the default action.
        expired: The number of events that expired without feedback.
        unexplained: The number of observed actions that no type takes.
        state_counts: The number of signals sent in each state, by name.
        prior: The game's prior, by name.
        prior_p_value: The p-value of `state_counts` under independent draws from `prior`. It is
            valid however often it is checked.
        contradicts_prior: Whether `prior_p_value` is below 1%. The signals then do not induce the
            beliefs that the schemes state, so start a sender with the right prior.

    Example:
        >>> sender = bp.LiveSender(bp.games.prosecutor(), seed=0)
        >>> events = [sender.send("guilty") for _ in range(20)]
        >>> diagnostics = sender.get_diagnostics()
        >>> diagnostics.waiting, diagnostics.contradicts_prior
        (20, True)
    """

    active_learner: str
    resets: int
    margin: float
    rounds: int
    waiting: int
    timed_out: int
    expired: int
    unexplained: int
    state_counts: dict[str, int]
    prior: dict[str, float]
    prior_p_value: float
    contradicts_prior: bool

    def __repr__(self) -> str:
        names = [field.name for field in fields(self)]
        lines = [
            f"{name:<16}{getattr(self, name)}" for name in names[: names.index("state_counts")]
        ]
        if total := sum(self.state_counts.values()):
            frequencies = join_truncated(
                f"{name}: {count / total:.3f} (prior {self.prior[name]:.3f})"
                for name, count in self.state_counts.items()
            )
            lines.append(f"{'states':<16}{frequencies}")
        if self.contradicts_prior:
            lines.append(f"The state frequencies contradict the prior (p={self.prior_p_value:.1g})")
        return "\n".join(lines)


def compute_prior_p_value(prior: Floats, counts: Floats) -> float:
    """Returns the reciprocal of a Dirichlet mixture's likelihood ratio against `prior`, at most 1.

    The ratio is a martingale under `prior`, so by Ville's inequality it ever exceeds 1/p with
    probability at most p.
    """
    from scipy.special import gammaln, logsumexp

    prior, counts = prior[counts > 0], counts[counts > 0]
    pseudocounts = _CONCENTRATIONS[:, None] * prior
    log_ratios = (
        (gammaln(pseudocounts + counts) - gammaln(pseudocounts)).sum(axis=1)
        + gammaln(_CONCENTRATIONS)
        - gammaln(_CONCENTRATIONS + counts.sum())
        - counts @ np.log(prior)
    )
    return float(np.exp(min(0.0, -logsumexp(log_ratios, b=1 / len(log_ratios)))))


def build_diagnostics(game: Game, learner: Any, sender: _core.OnlineSender) -> Diagnostics:
    """Builds the snapshot of the core's `sender`, which runs `learner`."""
    counts, prior = sender.get_event_counts(), to_float_array(game.exact_prior)
    p_value = compute_prior_p_value(prior, np.array(counts.state_counts, float))
    return Diagnostics(
        active_learner=counts.active_learner or learner.kind,
        resets=counts.reset_count,
        margin=counts.margin,
        rounds=counts.round_count,
        waiting=counts.pending_count,
        timed_out=counts.timed_out_count,
        expired=counts.expired_count,
        unexplained=counts.unexplained_count,
        state_counts=dict(zip(game.state_names, counts.state_counts, strict=True)),
        prior=dict(zip(game.state_names, prior.tolist(), strict=True)),
        prior_p_value=p_value,
        contradicts_prior=p_value < _SIGNIFICANCE_LEVEL,
    )
