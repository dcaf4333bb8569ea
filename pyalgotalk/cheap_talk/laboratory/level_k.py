"""Level-k types anchored on truth-telling, and a finite mixture of them."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, InstanceOf

from pyalgotalk._io.frames import build_dataframe
from pyalgotalk._runtime import ProgressCallback, open_progress_bar
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import get_field_values, validate_arguments
from pyalgotalk._validation.types import Index
from pyalgotalk.cheap_talk.game import Game
from pyalgotalk.cheap_talk.laboratory._choice_tables import ChoiceTables
from pyalgotalk.cheap_talk.laboratory._choices import list_choices
from pyalgotalk.cheap_talk.laboratory._measures import VARIABLES_BY_SIDE
from pyalgotalk.cheap_talk.laboratory.data import Level, PlayData
from pyalgotalk.cheap_talk.laboratory.estimation import Fit, FitOptions, Parameter, estimate_model
from pyalgotalk.cheap_talk.laboratory.estimation.profile import Estimate
from pyalgotalk.cheap_talk.laboratory.plays import (
    Floats,
    Integers,
    Side,
    convert_to_table_units,
)

MaxLevel = Annotated[Index, Field(le=10)]
_TIE_TOLERANCE = 1e-12
"""Payoffs that differ by less than this share of the payoff scale are tied."""


@validate_arguments
def compute_level_k_policies(
    game: Game, side: Side = "sender", max_level: MaxLevel = 3
) -> "pl.DataFrame":
    """Computes the policy of each level of reasoning.

    The sender of level 0 is truthful, and the receiver of level 0 takes messages literally. The
    sender of level k best-responds to the receiver of level k − 1, and the receiver of level k to
    the sender of level k. After a message that this sender never uses, the receiver acts as the
    level below does. Tied choices are equally likely. Real actions are restricted to
    2 × states − 1 evenly spaced ones.

    Args:
        game: The stage game.
        side: "sender" or "receiver".
        max_level: The highest level, up to 10.

    Returns:
        A row for each choice of positive `probability`, with its `level`, and its `state` and
        `message` or else its `message` and `action`, in the units of `PlayData`.

    Example:
        >>> policies = ct.compute_level_k_policies(ct.games.cai_wang(bias=2))
        >>> policies.filter(level=1)["message"].to_list()
        [3.0, 5.0, 7.0, 9.0, 9.0]

    References:
        Cai and Wang (2006), "Overcommunication in Strategic Information Transmission Games",
        Games and Economic Behavior 56(1).
    """
    tables = ChoiceTables.from_game(game, "the level-k model")
    policies = _compute_policies(tables, side, max_level)
    levels, observations, choices = np.nonzero(policies)
    observation, choice = VARIABLES_BY_SIDE[side]
    is_real = side == "receiver" and game.action_count is None
    return build_dataframe(
        {
            "level": levels,
            observation: convert_to_table_units(game, observation, observations),
            choice: (
                tables.actions[choices]
                if is_real
                else convert_to_table_units(game, choice, choices)
            ),
            "probability": policies[levels, observations, choices],
        }
    )


def _compute_policies(tables: ChoiceTables, side: Side, max_level: int) -> Floats:
    """Returns the probabilities by level, observation and choice."""
    senders, receivers = [tables.truthful_policy], [tables.naive_policy]
    for _ in range(max_level):
        senders.append(_compute_best_response((tables.sender * receivers[-1]).sum(axis=2)))
        joint = tables.prior[:, None] * senders[-1]
        masses = joint.sum(axis=0)
        beliefs = joint / np.where(masses > 0, masses, 1)
        response = _compute_best_response(np.einsum("sm,sma->ma", beliefs, tables.receiver))
        receivers.append(np.where(masses[:, None] > 0, response, receivers[-1]))
    return np.array(senders if side == "sender" else receivers)


def _compute_best_response(payoffs: Floats) -> Floats:
    is_best = payoffs >= payoffs.max(axis=1, keepdims=True) - _TIE_TOLERANCE
    policy: Floats = is_best / is_best.sum(axis=1, keepdims=True)
    return policy


@dataclass(frozen=True, repr=False)
class LevelKFit(Fit):
    """The result of `fit_level_k`, with the attributes of `Fit`.

    Attributes:
        types: A row for each subject: its `session` if any, its label `subject`, and its posterior
            probability of each level, as in `level_0`.

    Example:
        >>> data = ct.simulate_play(ct.games.cai_wang(), ct.QLearner(), subjects=4, seed=0)
        >>> ct.fit_level_k(data, max_level=1).types.columns
        ['session', 'subject', 'level_0', 'level_1']
    """

    types: "pl.DataFrame"

    @property
    def parameter_count(self) -> int:
        """The number of estimates less one, since the shares sum to 1."""
        return len(self._rows) - 1


class _Mixture:
    """Each subject has one of `policies`, and with the error rate chooses uniformly instead."""

    def __init__(self, policies: Floats, subjects: Integers, cells: Integers) -> None:
        self._choice_count = policies.shape[2]
        # A type gives a choice one of a few probabilities, whose counts are sufficient statistics.
        self._probabilities, codes = np.unique(policies, return_inverse=True)
        shape = int(subjects.max()) + 1, len(self._probabilities)
        counts = [
            np.bincount(subjects * shape[1] + type_codes[cells], minlength=math.prod(shape))
            for type_codes in codes.reshape(len(policies), -1)
        ]
        self._counts: Floats = np.array(counts, float).reshape(len(policies), *shape)

    def compute_log_joint(self, shares: Floats, error_rates: Floats, subjects: Any) -> Floats:
        """Returns the log-probability of a type and its choices, by type, subject and point."""
        probabilities = self._probabilities[:, None] * (1 - error_rates)
        probabilities += error_rates / self._choice_count
        counts, is_zero = self._counts[:, subjects], probabilities == 0
        with np.errstate(divide="ignore"):
            log_joint = counts @ np.log(probabilities + is_zero) + np.log(shares.T)[:, None]
        return np.where(counts @ is_zero > 0, -np.inf, log_joint)

    def fit_shares(
        self, first_type: int, choice_counts: Integers, options: FitOptions
    ) -> tuple[Fit, Floats]:
        """Returns a fit whose first parameter is the share of `first_type`, and all the shares."""
        type_count = len(self._counts)

        def compute_shares(values: Floats) -> Floats:
            # Stick-breaking maps a box onto the simplex.
            fractions = np.column_stack([values[:, :-1], np.ones(len(values))])
            remainders = np.column_stack([np.ones(len(values)), 1 - values[:, :-1]]).cumprod(axis=1)
            return np.roll(fractions * remainders, first_type, axis=1)

        def compute_log_likelihoods(values: Floats, subjects: Any) -> Floats:
            log_joint = self.compute_log_joint(compute_shares(values), values[:, -1], subjects)
            totals: Floats = np.logaddexp.reduce(log_joint, axis=0).sum(axis=0)
            return totals

        starts = [*(1 / count for count in range(type_count, 1, -1)), 0.3]
        parameters = [Parameter(str(index), x, 0, 1, unit=0.3) for index, x in enumerate(starts)]
        fit = estimate_model(parameters, compute_log_likelihoods, choice_counts, options)
        return fit, compute_shares(np.array([list(fit.values.values())]))[0]


@validate_arguments
def fit_level_k(
    data: InstanceOf[PlayData],
    side: Side = "sender",
    *,
    max_level: MaxLevel = 3,
    level: Level = 0.95,
    fold_count: Index = 5,
    progress: bool | ProgressCallback | None = None,
) -> LevelKFit:
    """Estimates the shares of the types of `compute_level_k_policies`, by maximum likelihood.

    Each subject keeps one type in all rounds. With probability `error_rate` a choice is uniform
    instead. Levels with the same policy are one type, whose share has a name such as `level_2+3`.

    Args:
        data: The observed plays.
        side: Whose choices to fit: "sender" or "receiver".
        max_level: The highest level of reasoning.
        level: The confidence level of the profile-likelihood intervals.
        fold_count: As in `fit_agent`.
        progress: As in `simulate`.

    Returns:
        The shares `level_0`, `level_1` and so on, the `error_rate`, and each subject's type.

    Example:
        >>> honest = ct.QLearner(alpha=1e-9, exploration=ct.EpsilonGreedy(0.2))
        >>> data = ct.simulate_play(ct.games.cai_wang(), honest, seed=0)
        >>> fit = ct.fit_level_k(data, max_level=1)
        >>> fit.estimates.select("parameter", pl.col("estimate").round(1), "status").rows()
        [('level_0', 1.0, 'boundary'), ('level_1', 0.0, 'boundary'), ('error_rate', 0.2, 'ok')]
    """
    tables = ChoiceTables.from_game(data.game, "the level-k model")
    policies = _compute_policies(tables, side, max_level)
    levels_by_policy: dict[bytes, list[int]] = {}
    for index, policy in enumerate(policies):
        levels_by_policy.setdefault(policy.tobytes(), []).append(index)
    names = [f"level_{'+'.join(map(str, levels))}" for levels in levels_by_policy.values()]
    choices = list_choices(data, side)
    subjects, first_choices, ranks, choice_counts = np.unique_all(choices.subjects)
    first_levels = [levels[0] for levels in levels_by_policy.values()]
    mixture = _Mixture(policies[first_levels], ranks, choices.cells)

    fits = []
    with open_progress_bar(progress, "types") as report:
        for index in range(len(names)):
            options = FitOptions(level, start_count=2, fold_count=0 if index else fold_count)
            fits.append(mixture.fit_shares(index, choice_counts, options))
            if report:
                report(index + 1, len(names))
    fit, shares = fits[0]
    error_rate = fit._rows[-1]._replace(parameter="error_rate")
    rows = [Estimate(names[0], 1.0, 1.0, 1.0, math.nan, "boundary")]
    if len(names) > 1:
        rows = [
            each._rows[0]._replace(parameter=name, estimate=float(share))
            for name, share, (each, _) in zip(names, shares, fits, strict=True)
        ]

    log_joint = mixture.compute_log_joint(
        shares[None], np.array([error_rate.estimate]), slice(None)
    )
    posteriors = np.exp(log_joint - np.logaddexp.reduce(log_joint, axis=0))[..., 0]
    labels = {"subject": data._build_labels("subject", subjects)}
    if data._has_factor("session"):
        sessions = data._arrays.sessions[choices.plays[first_choices]]
        labels = {"session": data._build_labels("session", sessions), **labels}
    types = pl.DataFrame({**labels, **dict(zip(names, posteriors, strict=True))})
    return LevelKFit(**get_field_values(replace(fit, _rows=(*rows, error_rate))), types=types)
