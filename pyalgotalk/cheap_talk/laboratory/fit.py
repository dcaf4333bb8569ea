"""Fits a learning agent to observed choices by maximum likelihood."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, InstanceOf

from pyalgotalk._runtime import ProgressCallback, open_progress_bar
from pyalgotalk._runtime.lazy import pl
from pyalgotalk._validation.specifications import get_field_values, validate_arguments
from pyalgotalk._validation.types import Count, Index, Real, Row, Threads
from pyalgotalk.cheap_talk.experiment import Receiver, Sender
from pyalgotalk.cheap_talk.laboratory._agent_model import AgentModel
from pyalgotalk.cheap_talk.laboratory.data import Level, PlayData
from pyalgotalk.cheap_talk.laboratory.estimation import (
    Fit,
    FitOptions,
    ZeroLikelihoodError,
    estimate_model,
)
from pyalgotalk.cheap_talk.laboratory.estimation.objective import SubjectArray
from pyalgotalk.cheap_talk.laboratory.likelihood import Replay, select_side
from pyalgotalk.errors import InputError


@dataclass(frozen=True, repr=False)
class AgentFit(Fit):
    """The result of `fit_agent`.

    Attributes:
        log_likelihood: The maximum, as a natural logarithm. By subject, it is the sum of theirs.
        held_out_log_likelihood: The sum over all subjects of the log-likelihood under the estimates
            from the other folds. It is `None` without cross-validation, and −∞ if those estimates
            rule out a choice.
        choice_count: The number of observed choices.
        subject_count: The number of subjects who made them.
        level: The confidence level of the intervals.
        agents: The fitted agent, or in a fit by subject that of each, in the order of `estimates`.

    Example:
        >>> sender = ct.Ewa(temperature=0.1)
        >>> data = ct.simulate_play(ct.Game(5, 0.2), sender, ct.NaiveReceiver(), seed=0)
        >>> fit = ct.fit_agent(data, sender=ct.Ewa(), parameters=["temperature"])
        >>> round(fit.agent.temperature, 1), fit.parameter_count, fit.choice_count
        (0.1, 1, 1600)
    """

    agents: tuple[Any, ...]
    _labels: dict[str, list[Any]]
    """By column: the label of each subject. It is empty for a pooled fit."""

    @property
    def agent(self) -> Any:
        """The agent with the estimated parameters, ready for `simulate`."""
        self._validate_pooled("agent", "agents")
        return self.agents[0]

    @property
    def values(self) -> dict[str, float]:
        """The estimate of each parameter, by name."""
        self._validate_pooled("values", "estimates")
        return super().values

    def _validate_pooled(self, name: str, alternative: str) -> None:
        if self._labels and self.subject_count > 1:
            raise InputError(f"{name} needs a pooled fit; with by_subject=True, use {alternative}")

    def _build_estimates(self) -> "pl.DataFrame":
        repeat_count = self.parameter_count // len(self.agents)
        labels = (
            pl.Series(name, [label for label in column for _ in range(repeat_count)], strict=False)
            for name, column in self._labels.items()
        )
        return pl.DataFrame([*super()._build_estimates(), *labels])

    def _describe_estimates(self) -> list[tuple[str, str]]:
        if not self._labels:
            return super()._describe_estimates()
        lines = []
        for name in dict.fromkeys(row.parameter for row in self._rows):
            rows = [row for row in self._rows if row.parameter == name]
            counts = Counter(row.status for row in rows).most_common()
            statuses = ", ".join(f"{count:,} {status}" for status, count in counts)
            median = np.median([row.estimate for row in rows])
            lines.append((name, f"median {median:.4g} over subjects ({statuses})"))
        return lines


@validate_arguments
def fit_agent(
    data: InstanceOf[PlayData],
    *,
    sender: Sender | None = None,
    receiver: Receiver | None = None,
    parameters: Row[str],
    bounds: Mapping[str, tuple[Real | None, Real | None]] | None = None,
    by_subject: bool = False,
    level: Level = 0.95,
    start_count: Annotated[Count, Field(le=1000)] = 4,
    fold_count: Index = 5,
    threads: Threads | None = None,
    progress: bool | ProgressCallback | None = None,
) -> AgentFit:
    """Estimates parameters of an agent by maximising `compute_log_likelihood`.

    The search uses L-BFGS-B, or the Nelder-Mead method where the likelihood is a step function of
    a parameter, as for an ε-greedy learner. It starts from the agent's own values, and from the
    best of a fixed sample of other points. Intervals come from the profile likelihood, and assume
    that all subjects follow the model with the same parameters.

    Args:
        data: The observed plays.
        sender: The model of the senders. Its other parameters keep their values.
        receiver: The model of the receivers, in place of `sender`.
        parameters: The names of the real-valued parameters to estimate, as in the grid of a sweep.
        bounds: For any of those names, `(low, high)` with `None` for no bound. The default is the
            parameter's valid range, which for those of a `CompiledAgent` is unbounded.
        by_subject: Whether each subject gets its own estimates, instead of one pooled set.
        level: The confidence level of the intervals.
        start_count: The number of starting points.
        fold_count: The number of folds of subjects in the cross-validation of a pooled fit. Subject
            i is in fold i modulo this count. With 0 or 1 there is none.
        threads: As in `simulate`. It does not change the result.
        progress: As in `simulate`.

    Returns:
        The estimates with their intervals and statuses, the measures of fit, and the fitted agent.

    Raises:
        InputError: An observed choice has probability zero at every point tried. The message names
            its row.

    Example:
        >>> sender = ct.QLearner(alpha=0.5, exploration=ct.Softmax(0.1), init="zero")
        >>> game, receiver = ct.Game(3, 0.2), ct.NaiveReceiver()
        >>> data = ct.simulate_play(game, sender, receiver, subjects=100, seed=0)
        >>> model = ct.QLearner(exploration=ct.Softmax(), init="zero")
        >>> fit = ct.fit_agent(data, sender=model, parameters=["alpha", "temperature"])
        >>> fit.estimates.select("parameter", pl.col("low", "high").round(2), "status").rows()
        [('alpha', 0.46, 0.69, 'ok'), ('temperature', 0.09, 0.14, 'ok')]
    """
    side, agent = select_side(sender, receiver)
    replay = Replay(data, side, agent, threads)
    model = AgentModel(replay, agent, parameters, bounds or {})
    options = FitOptions(level, start_count, fold_count)
    subjects, choices = replay.subjects, replay.choices
    with open_progress_bar(progress, "subjects" if by_subject else "steps") as report:
        if not by_subject:
            return _fit_subjects(model, subjects, options, report)
        fits = []
        for subject in subjects[:, None]:
            fits.append(_fit_subjects(model, subject, options, None))
            if report:
                report(len(fits), len(subjects))
    labels: dict[str, list[Any]] = {"subject": [data.subject_labels[i] for i in choices.subjects]}
    if data._has_factor("session"):
        sessions = data._arrays.sessions[choices.first_plays]
        labels["session"] = [data.session_labels[session] for session in sessions]
    return replace(
        fits[0],
        _rows=tuple(row for fit in fits for row in fit._rows),
        log_likelihood=sum(fit.log_likelihood for fit in fits),
        choice_count=sum(fit.choice_count for fit in fits),
        subject_count=len(fits),
        agents=tuple(fit.agent for fit in fits),
        _labels=labels,
    )


def _fit_subjects(
    model: AgentModel, subjects: SubjectArray, options: FitOptions, report: ProgressCallback | None
) -> AgentFit:
    """Fits one agent to `subjects`, which are indices into the subjects of the model's replay."""
    try:
        fit = estimate_model(
            model.parameters,
            lambda values, indices: model.compute_log_likelihoods(values, subjects[indices]),
            model.replay.choices.counts[subjects],
            options,
            report,
        )
    except ZeroLikelihoodError as error:
        values = error.values
    else:
        agent = model.build_agent(list(fit.values.values()))
        return AgentFit(**get_field_values(fit), agents=(agent,), _labels={})
    # Replaying one of the points raises the error that names the row, or the agent's own error.
    model.replay.compute_log_likelihood(model.build_agent(values.tolist()), subjects)
    raise InputError(f"the data have probability zero under {model.agent!r} at every point tried")
