"""The result of a maximum-likelihood fit."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyalgotalk._io.frames import build_dataframe
from pyalgotalk._runtime.lazy import pl
from pyalgotalk.cheap_talk.laboratory.estimation.profile import Estimate


@dataclass(frozen=True, repr=False)
class Fit:
    """A model that was fitted by maximum likelihood.

    Attributes:
        log_likelihood: The maximum, as a natural logarithm.
        held_out_log_likelihood: The sum over all subjects of the log-likelihood under the estimates
            from the other folds. It is `None` without cross-validation.
        choice_count: The number of observed choices.
        subject_count: The number of subjects who made them.
        level: The confidence level of the intervals.
    """

    _rows: tuple[Estimate, ...]
    log_likelihood: float
    held_out_log_likelihood: float | None
    choice_count: int
    subject_count: int
    level: float

    @cached_property
    def estimates(self) -> "pl.DataFrame":
        """A row for each parameter, in the order in which they were named.

        Columns:
            parameter: Its name.
            estimate: Its value at the maximum.
            low, high: The profile-likelihood interval. An end is null if it is unbounded.
            standard_error: The mean distance from the estimate to those ends of the interval that
                lie inside the parameter's range, divided by the normal quantile of `level`. It is
                null unless the status is "ok".
            status: "boundary" if the maximum is attained at an end of the parameter's range.
                "not identified" if the interval is the whole range, or extends to zero or infinity
                where the parameter cannot equal them. Otherwise "ok".
            subject, session: In a fit by subject, its labels. `session` needs such a column in
                the data.
        """
        return self._build_estimates()

    def _build_estimates(self) -> "pl.DataFrame":
        columns = {name: [getattr(row, name) for row in self._rows] for name in Estimate._fields}
        return build_dataframe(
            {
                name: column if name in ("parameter", "status") else np.array(column, np.float64)
                for name, column in columns.items()
            }
        )

    @property
    def values(self) -> dict[str, float]:
        """The estimate of each parameter, by name."""
        return {row.parameter: row.estimate for row in self._rows}

    @property
    def parameter_count(self) -> int:
        """The number of estimates."""
        return len(self._rows)

    @property
    def aic(self) -> float:
        """Akaike's information criterion: 2 × parameter_count − 2 × log_likelihood."""
        return 2 * self.parameter_count - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """Schwarz's criterion: ln(choice_count) × parameter_count − 2 × log_likelihood."""
        return math.log(self.choice_count) * self.parameter_count - 2 * self.log_likelihood

    def __repr__(self) -> str:
        lines = {"log-likelihood": f"{self.log_likelihood:.2f}"}
        if self.held_out_log_likelihood is not None:
            lines["held out"] = f"{self.held_out_log_likelihood:.2f}"
        lines |= {"AIC": f"{self.aic:.2f}", "BIC": f"{self.bic:.2f}"}
        rows = [*lines.items(), *self._describe_estimates()]
        title = f"Fit of {self.choice_count:,} choices by {self.subject_count:,} subject"
        title += "s" * (self.subject_count > 1)
        return "\n".join([title, *(f"  {name:<16} {text}" for name, text in rows)])

    def _describe_estimates(self) -> list[tuple[str, str]]:
        return [(row.parameter, self._format_estimate(row)) for row in self._rows]

    def _format_estimate(self, row: Estimate) -> str:
        low, high = (
            "unbounded" if math.isnan(end) else f"{end:.4g}" for end in (row.low, row.high)
        )
        note = f"standard error {row.standard_error:.2g}" if row.status == "ok" else row.status
        return f"{row.estimate:.4g} ({note}; {100 * self.level:g}% interval {low} to {high})"
