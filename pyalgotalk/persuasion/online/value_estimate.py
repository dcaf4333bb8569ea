"""A scheme's payoff as estimated from a log, and the best scheme for an estimate."""

from dataclasses import dataclass, field

from pyalgotalk.persuasion.solution import Solution


@dataclass(frozen=True, repr=False)
class ValueEstimate:
    """The sender's expected payoff from a scheme, against the receivers of a log.

    Attributes:
        value: The payoff at the estimated weights and mistake rate.
        lower: The lower endpoint of its confidence interval.
        upper: The upper endpoint.
        level: The confidence level.
        identified: Whether the actions at the log's beliefs determine the payoff. If not, `value`
            is one of many that fit equally well.

    Example:
        >>> log = [([[0.75, 0.25], [0.5, 0.5]], 0, action) for action in [1, 1, 1, 0] * 100]
        >>> estimate = bp.estimate_types(bp.games.two_thresholds(), log)
        >>> value = estimate.evaluate_scheme([[0.75, 0.25], [0.5, 0.5]])
        >>> value.lower < value.value < value.upper
        True
    """

    value: float
    lower: float
    upper: float
    level: float
    identified: bool

    def __repr__(self) -> str:
        interval = f"({self.level * 100:g}%: {self.lower:.4g} to {self.upper:.4g})"
        if self.identified:
            return f"Estimated value {self.value:.4g} {interval}"
        return f"Value not identified by the log {interval}"


@dataclass(frozen=True, repr=False)
class EstimatedSolution(Solution):
    """A `Solution` for estimated weights, which prints an interval instead of its exact value.

    The inherited attributes treat the weights as known, and the receivers as free of mistakes.

    Attributes:
        estimate: The scheme's payoff, from `TypeEstimate.evaluate_scheme`.
        weights_identified: Whether the log identifies every weight. If not, other weights fit it
            equally well, and may have another best scheme.

    Example:
        >>> log = [([[1], [1]], 0, "reject")]
        >>> bp.estimate_types(bp.games.two_thresholds(), log).best_scheme().weights_identified
        False
    """

    estimate: ValueEstimate = field(kw_only=True)
    weights_identified: bool = field(kw_only=True)

    def __repr__(self) -> str:
        lines = [repr(self.estimate), self.scheme._format(self.actions)]
        if not self.weights_identified:
            lines.insert(
                1, "The log does not identify the weights, so another scheme may be better"
            )
        return "\n".join(lines)
