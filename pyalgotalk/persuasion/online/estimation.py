"""Maximum-likelihood estimation of the type distribution from observed actions."""

from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from pyalgotalk import _core
from pyalgotalk._io.frames import build_dataframe, create_readonly_view
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.messages import format_names
from pyalgotalk._validation.specifications import validate_arguments
from pyalgotalk._validation.types import Count, Exact, Real, require_range
from pyalgotalk.errors import InputError, LimitError
from pyalgotalk.persuasion._display import format_count, to_float_array
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._bridge.posterior_table import get_margin_table
from pyalgotalk.persuasion.online._log_beliefs import UNKNOWN_BELIEF, validate_scheme_game
from pyalgotalk.persuasion.online._mixture import Mixture
from pyalgotalk.persuasion.online._newton_systems import FloatArray
from pyalgotalk.persuasion.online.action_log import convert_to_action_log
from pyalgotalk.persuasion.online.commitment import Commitment
from pyalgotalk.persuasion.online.learners import Margin
from pyalgotalk.persuasion.online.value_estimate import EstimatedSolution, ValueEstimate
from pyalgotalk.persuasion.optimum import Solution, solve
from pyalgotalk.persuasion.response import Approximate
from pyalgotalk.persuasion.scheme import Scheme

ConfidenceLevel = Annotated[Real, require_range(0.5, 0.9999)]
MistakeRate = Annotated[Real, require_range(0, 1)]

_MAX_GROUPS, _MAX_GROUPS_WITH_INTERVALS, _MAX_PRINTED_GROUPS = 2000, 300, 12


@dataclass(frozen=True, eq=False, repr=False)
class TypeEstimate:
    """The maximum-likelihood weights of the types. `estimate_types` describes the method.

    Types with the same best response at every observed belief form a *group*. They are
    indistinguishable, so the group's weight is divided equally among them.

    Attributes:
        game: The game.
        level: The confidence level of each interval.
        margin: The assumed margin of `Approximate` receivers. Zero means exact best responses.
        unanswered: The number of events without an action.

    Example:
        >>> log = [([[0.75, 0.25], [0.5, 0.5]], 0, action) for action in [1, 1, 1, 0] * 100]
        >>> estimate = bp.estimate_types(bp.games.two_thresholds(), log, mistakes=0.0)
        >>> estimate.frame.select("weight", "lower", "upper").to_numpy().round(2)
        array([[0.75, 0.71, 0.79],
               [0.25, 0.21, 0.29]])
    """

    game: Game
    level: float
    margin: Exact
    _actions: NDArray[np.uint32]
    """The best responses, by belief and type."""
    _counts: NDArray[np.uint64]
    """The observation counts, by belief and action."""
    _limit: int | None
    _assumed_mistakes: float | None
    """The given mistake rate, or `None` if it is estimated."""
    unanswered: int
    _unanswered_counts: NDArray[np.uint64]
    """The number of unanswered events, by belief."""
    _unlocated_count: int
    """The number of unanswered events whose belief is unknown."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        names = [field.name for field in fields(self)]
        vars(self).update({name: state[name] for name in names if name in state})
        if "_assumed_mistakes" not in state:
            # Version 0.2.0 assumed no mistakes unless some action was unexplained.
            vars(self).update(
                _assumed_mistakes=None if self.unexplained else 0.0,
                unanswered=0,
                _unanswered_counts=np.zeros(len(self._counts), np.uint64),
                _unlocated_count=0,
            )

    @property
    def answers(self) -> int:
        """The number of observed actions."""
        return int(self._counts.sum())

    @property
    def unexplained(self) -> int:
        """The number of observed actions that are no type's best response to their signal."""
        possible = np.zeros(self._counts.shape, dtype=bool)
        np.put_along_axis(possible, self._actions, True, axis=1)
        return int(self._counts[~possible].sum())

    @cached_property
    def weights(self) -> FloatArray:
        """The estimated probability of each type."""
        shares = self._mixture.weights[: len(self._group_sizes)]
        return create_readonly_view((shares / shares.sum() / self._group_sizes)[self._groups])

    @property
    def mistakes(self) -> float:
        """The probability of another action than the type's own, as given or as estimated."""
        if self._assumed_mistakes is not None:
            return self._assumed_mistakes
        return float(self._mixture.weights[-1] * _compute_max_mistakes(self.game))

    @cached_property
    def mistakes_interval(self) -> tuple[float, float]:
        """The confidence interval of `mistakes`. For a given rate, both endpoints are that rate."""
        if self._assumed_mistakes is not None:
            return self._assumed_mistakes, self._assumed_mistakes
        rates = self._mixture.append_random_component(
            np.zeros(len(self._group_sizes)), _compute_max_mistakes(self.game)
        )
        lower, upper = self._mixture.region.compute_mean_interval(rates, rates)
        return min(lower, self.mistakes), max(upper, self.mistakes)

    @property
    def indistinguishable(self) -> tuple[tuple[str, ...], ...]:
        """The names of the types in each group of two or more."""
        names = np.array(self.game.type_names, dtype=object)
        return tuple(
            tuple(names[self._groups == group]) for group in np.flatnonzero(self._group_sizes > 1)
        )

    @cached_property
    def frame(self) -> "pl.DataFrame":
        """A row for each type.

        Columns:
            type: Its name.
            weight, lower, upper: Its estimated probability, and the interval for that.
            identified: Whether its weight is identifiable from actions at the observed beliefs.
                It is not if the log cannot tell mistakes from types.
            group: The index of its group.
            group_weight, group_lower, group_upper: The estimate for the group as a whole.
        """
        groups, sizes = self._groups, self._group_sizes
        lower, upper = (endpoints[groups] for endpoints in self._intervals)
        is_singleton, group_weights = sizes[groups] == 1, self.weights * sizes[groups]
        lower, upper = np.minimum(lower, group_weights), np.maximum(upper, group_weights)
        type_columns = {"weight": self.weights, "lower": lower * is_singleton, "upper": upper}
        group_columns = {"group_weight": group_weights, "group_lower": lower, "group_upper": upper}
        identification_columns = {
            "identified": self._identified,
            "group": groups.astype(np.int64),
        }
        names = {"type": list(self.game.type_names)}
        return build_dataframe(names | type_columns | identification_columns | group_columns)

    @validate_arguments
    def evaluate_scheme(self, scheme: Any) -> ValueEstimate:
        """Estimates the sender's expected payoff from a scheme, which need not be in the log.

        The payoff includes the receivers' mistakes. Its interval covers every division of a
        group's weight among its types.

        Args:
            scheme: A `Scheme`, a `Solution`, a `Commitment`, or a table by state and signal.

        Returns:
            The payoff and its profile-likelihood interval.
        """
        validate_scheme_game(self.game, scheme)
        if isinstance(scheme, Solution | Commitment):
            scheme = scheme.scheme
        elif not isinstance(scheme, Scheme):
            scheme = Scheme(self.game, scheme)
        payoffs = to_float_array(scheme._evaluate_response(self._response).sender_payoffs)
        sender = to_float_array([list(map(_core.to_fraction, row)) for row in self.game.sender])
        random_payoff = float(sender.mean(axis=0) @ to_float_array(self.game.exact_prior))
        mixture = self._mixture
        by_group = [payoffs[self._groups == group] for group in range(mixture.group_count)]
        low, mean, high = mixture.append_random_component(
            np.array([(values.min(), values.mean(), values.max()) for values in by_group]).T,
            random_payoff,
        )
        value = float(low.min() + (mean - low.min()) @ mixture.weights)
        lower, upper = mixture.region.compute_mean_interval(low, high)
        identified = bool(
            (low == high).all() and mixture.check_identified(low[None] - low.min())[0]
        )
        return ValueEstimate(value, min(lower, value), max(upper, value), self.level, identified)

    def best_scheme(self) -> EstimatedSolution:
        """The best scheme for the estimated weights, with an interval for its payoff.

        It is optimal for receivers with the assumed `margin`. The interval does not account for
        the scheme's having been selected on the same log.
        """
        numerators = np.round(self.weights * 1e9).astype(int).tolist()
        weights = tuple(Fraction(numerator, sum(numerators)) for numerator in numerators)
        solution = solve(self.game, weights, response=self._response, limit=self._limit)
        values = {field.name: getattr(solution, field.name) for field in fields(solution)}
        return EstimatedSolution(
            **values,
            estimate=self.evaluate_scheme(solution),
            weights_identified=bool(self._identified.all()),
        )

    @property
    def _response(self) -> Approximate | None:
        return Approximate(self.margin) if self.margin else None

    def __repr__(self) -> str:
        lines = [f"Weights of the types, from {format_count(self.answers, 'answer')}"]
        names = np.array(self.game.type_names, dtype=object)
        totals = np.bincount(self._groups, self.weights)
        has_intervals = len(totals) <= 4 * _MAX_PRINTED_GROUPS and self._mixture.has_intervals
        for group in np.sort(np.argsort(-totals, kind="stable")[:_MAX_PRINTED_GROUPS]):
            members = names[self._groups == group]
            listed_names = (
                members if len(members) < 4 else [members[0], f"{len(members) - 1} others"]
            )
            lines.append(f"  {totals[group]:.3f}")
            if has_intervals:
                lower, upper = (endpoints[group] for endpoints in self._intervals)
                lines[-1] += f"  ({self.level * 100:g}%: {lower:.3f} to {upper:.3f})"
            suffix = ", indistinguishable" * (len(members) > 1)
            lines[-1] += f"  {format_names(listed_names, str)}{suffix}"
        if len(totals) > _MAX_PRINTED_GROUPS:
            lines.append(
                f"  and {len(totals) - _MAX_PRINTED_GROUPS:,} groups of lower weight; see `frame`"
            )
        if self.unexplained:
            lines.append(
                f"  {format_count(self.unexplained, 'action')} that no type takes; "
                f"about {self.mistakes:.1%} of all actions are mistakes"
            )
        if not self._are_mistakes_identified:
            lines.append(
                "  The log cannot tell mistakes from types, so the intervals allow for both; "
                "pass `mistakes` if the rate is known"
            )
        if self.unanswered:
            lines.append(
                f"  {format_count(self.unanswered, 'unanswered event')}; the weights are those of "
                "the answers, and the intervals allow for any missing actions"
            )
        return "\n".join(lines)

    @cached_property
    def _groups(self) -> NDArray[np.intp]:
        """Each type's group. Groups are numbered in the order of their first types."""
        group_indices: dict[bytes, int] = {}
        return np.array(
            [group_indices.setdefault(row.tobytes(), len(group_indices)) for row in self._actions.T]
        )

    @cached_property
    def _group_sizes(self) -> NDArray[np.intp]:
        return np.bincount(self._groups)

    @cached_property
    def _mixture(self) -> Mixture:
        self._validate_group_count(_MAX_GROUPS, "weights")
        rate = self._assumed_mistakes
        return Mixture(
            self._actions[:, np.unique(self._groups, return_index=True)[1]],
            self._counts,
            self._unanswered_counts,
            self._unlocated_count,
            rate and rate / _compute_max_mistakes(self.game),
            self.level,
        )

    @cached_property
    def _intervals(self) -> tuple[FloatArray, FloatArray]:
        self._validate_group_count(_MAX_GROUPS_WITH_INTERVALS, "intervals")
        lower, upper = self._mixture.region.compute_share_intervals()
        return lower.round(5), upper.round(5)

    @property
    def _are_mistakes_identified(self) -> bool:
        indicator = self._mixture.append_random_component(np.zeros((1, len(self._group_sizes))), 1)
        return bool(self._mixture.check_identified(indicator)[0])

    @property
    def _identified(self) -> NDArray[np.bool_]:
        """Whether the outcomes' probabilities determine each type's weight."""
        is_identified = self._group_sizes == 1
        if len(is_identified) > 1:
            indicators = self._mixture.append_random_component(np.eye(len(is_identified)), 0)
            is_identified &= (
                self._mixture.check_identified(indicators) & self._are_mistakes_identified
            )
        return np.asarray(is_identified[self._groups])

    def _validate_group_count(self, max_group_count: int, quantity: str) -> None:
        if len(self._group_sizes) > max_group_count:
            raise LimitError(
                f"the log distinguishes {len(self._group_sizes):,} groups of types; {quantity} "
                f"are computed for at most {max_group_count:,}; merge similar types"
            )


def _compute_max_mistakes(game: Game) -> float:
    """Returns the mistake rate of a receiver who acts uniformly at random."""
    return 1 - 1 / game.shape[1]


def build_estimate(
    game: Game,
    action_counts: _core.ActionCountArrays,
    level: float,
    margin: Exact,
    limit: int | None,
    *,
    mistakes: float | None = None,
    unanswered_counts: NDArray[np.uint64] | None = None,
    unlocated_count: int = 0,
) -> TypeEstimate:
    """Builds the estimate from the core's best responses and action counts.

    `unanswered_counts` has an entry for each row of `action_counts`. `unlocated_count` is the
    number of further unanswered events, whose beliefs are unknown.
    """
    actions, counts = action_counts.actions, action_counts.counts
    observed = counts.any(axis=1)
    if not observed.any():
        raise InputError("there are no actions to estimate the types from")
    if mistakes and mistakes >= _compute_max_mistakes(game):
        raise InputError(
            f"mistakes is {mistakes}; expected less than {_compute_max_mistakes(game):.4g}, "
            "the rate of uniformly random actions"
        )
    if unanswered_counts is None:
        unanswered_counts = np.zeros(len(counts), np.uint64)
    estimate = TypeEstimate(
        game,
        level,
        margin,
        actions[observed],
        counts[observed],
        limit,
        mistakes,
        int(unanswered_counts.sum()) + unlocated_count,
        unanswered_counts[observed],
        unlocated_count,
    )
    if mistakes == 0 and estimate.unexplained:
        raise InputError(
            f"mistakes is 0, but the log has {format_count(estimate.unexplained, 'action')} that "
            "no type takes; pass a positive rate, or None to estimate it"
        )
    return estimate


@validate_arguments
def estimate_types(
    game: Game,
    log: Any,
    *,
    mistakes: MistakeRate | None = None,
    level: ConfidenceLevel = 0.95,
    margin: Margin = 0.0,
    limit: Count | None = None,
) -> TypeEstimate:
    """Estimates the weights of the types from a log of schemes, signals and actions.

    An action shows only that the receiver is one of the types that take it after that signal. So
    its probability is the total weight of those types, and the estimate is the weights of maximum
    likelihood. With probability `mistakes` a receiver takes another action, each equally likely.
    Types are assumed to be drawn independently.

    An interval contains the values of a weight that a likelihood-ratio test does not reject (a
    profile-likelihood interval). For a weight that is not identifiable, it covers all values that
    fit the log: with any mistake rate that fits, unless `mistakes` is given, and with any actions
    for the unanswered events. Intervals are computed for up to 300 groups of types, and weights for
    up to 2,000.

    Args:
        game: The game.
        log: An `ActionLog`, or the rows of one.
        mistakes: The known mistake rate, or `None` to estimate it. The estimate is 0 if that fits
            as well as any other rate. With a rate of 0, an action that no type takes is an error.
        level: The confidence level of each interval.
        margin: Assumes `Approximate` receivers with this margin. Zero means exact.
        limit: The maximum number of candidate posteriors. The default is that of `posteriors`.

    Returns:
        The weights, their intervals, the types that the log cannot distinguish, and the best
        scheme for the estimate.

    Example:
        >>> log = [([[0.75, 0.25], [0.5, 0.5]], 0, action) for action in [1, 1, 1, 0] * 100]
        >>> bp.estimate_types(bp.games.two_thresholds(), log).weights.round(3)
        array([0.75, 0.25])

    References:
        Wilks (1938), "The large-sample distribution of the likelihood ratio for testing composite
        hypotheses", Annals of Mathematical Statistics 9(1).
    """
    log = convert_to_action_log(game, log)._apply_margin(margin)
    answered, unanswered = dict(log.counts), dict(log.unanswered)
    unlocated_count = unanswered.pop(UNKNOWN_BELIEF.mass, 0)
    # The core merges beliefs, so both calls get the same ones in order to return matching rows.
    masses, zeros = list(answered | unanswered), (0,) * game.shape[1]
    table = get_margin_table(game, margin, limit)
    action_counts = table.count_actions([(mass, answered.get(mass, zeros)) for mass in masses])
    unanswered_counts = None
    if unanswered:
        rows = [(mass, (unanswered.get(mass, 0), *zeros[1:])) for mass in masses]
        unanswered_counts = table.count_actions(rows).counts[:, 0]
    return build_estimate(
        game,
        action_counts,
        level,
        margin,
        limit,
        mistakes=mistakes,
        unanswered_counts=unanswered_counts,
        unlocated_count=unlocated_count,
    )
