"""How often the 95% intervals of `estimate_types` contain the truth. Prints a Markdown table.

python -m benches.interval_coverage [LOG_COUNT]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from pyalgotalk import persuasion as bp

EVENT_COUNT = 2000
"""The number of events at each belief of a log."""
WEIGHTS = np.array([0.5, 0.4, 0.1])
DECIMAL_THRESHOLDS = (Fraction(2, 5), Fraction(3, 5), Fraction(4, 5))
REPEATING_THRESHOLDS = (Fraction(1, 3), Fraction(4, 7), Fraction(7, 9))


@dataclass(frozen=True)
class Setting:
    """A prosecutor's log against three judges. She uses the best scheme for each in turn.

    Attributes:
        thresholds: The probability of guilt at which each type convicts.
        scheme_count: The number of types whose best scheme is used.
        mistakes: The probability of the other action.
        assumed_mistakes: The argument `mistakes` of `estimate_types`.
        unanswered_rates: The probability that each action is never reported.
        round_number: Converts a probability to the number in the log.
        logs_schemes: Whether the log holds schemes and signals, and not beliefs.
    """

    thresholds: tuple[Fraction, ...] = DECIMAL_THRESHOLDS
    scheme_count: int = 3
    mistakes: float = 0.0
    assumed_mistakes: float | None = None
    unanswered_rates: tuple[float, float] = (0.0, 0.0)
    round_number: Callable[[float], Any] = float
    logs_schemes: bool = False


def _create_rounding(decimals: int) -> Callable[[float], float]:
    return lambda number: round(number, decimals)


_ROUNDINGS = {f"{count} decimals": _create_rounding(count) for count in (8, 6, 4)}
SETTINGS = {
    "Exact beliefs": Setting(),
    **{
        f"{subject}, {name}": Setting(
            REPEATING_THRESHOLDS, round_number=rounding, logs_schemes=subject == "Schemes"
        )
        for subject in ("Beliefs", "Schemes")
        for name, rounding in (_ROUNDINGS | {"float32": np.float32}).items()
    },
    "5% mistakes, three beliefs": Setting(mistakes=0.05),
    "5% mistakes, two beliefs": Setting(scheme_count=2, mistakes=0.05),
    "The same with `mistakes=0.05`": Setting(scheme_count=2, mistakes=0.05, assumed_mistakes=0.05),
    "No acquittal is reported": Setting(unanswered_rates=(1, 0)),
    "20% of convictions are not reported": Setting(unanswered_rates=(0, 0.2)),
    "10% of both actions are not reported": Setting(unanswered_rates=(0.1, 0.1)),
}


def _simulate_log(
    setting: Setting, schemes: list[bp.Scheme], rng: np.random.Generator
) -> pl.DataFrame:
    """Simulates the actions after each scheme's signal of guilt."""
    rows = []
    for scheme in schemes[: setting.scheme_count]:
        signal = int(scheme.beliefs[:, 1].argmax())
        chosen = np.bincount(scheme.actions[signal], WEIGHTS, 2)
        taken = chosen + setting.mistakes * (chosen[::-1] - chosen)
        reported = taken * (1 - np.array(setting.unanswered_rates))
        counts = rng.multinomial(EVENT_COUNT, [*reported.clip(0, 1), 0]).tolist()
        if setting.logs_schemes:
            table = [[float(setting.round_number(x)) for x in row] for row in scheme.table.tolist()]
            source = {"scheme": str(table), "signal": signal}
        else:
            belief = enumerate(scheme.beliefs[signal].tolist())
            source = {f"belief_{state}": float(setting.round_number(x)) for state, x in belief}
        pairs = zip([0, 1, None], counts, strict=True)
        rows += [source | {"action": action, "count": count} for action, count in pairs]
    return pl.DataFrame(rows)


def measure_coverage(setting: Setting, log_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the coverage and the mean width for each weight, and then for a scheme's value.

    That scheme is not in the log: it induces the thresholds of both the first and the second type.
    """
    receivers = [[[threshold, 0], [0, 1 - threshold]] for threshold in setting.thresholds]
    game, rng = bp.Game([0.7, 0.3], [[0, 0], [1, 1]], receivers), np.random.default_rng(0)
    schemes = [bp.solve(game, weights).scheme for weights in np.eye(3)]
    first, second, _ = setting.thresholds
    first_weight = (Fraction(3, 10) - second / 4) / first
    new_scheme = bp.Scheme.from_posteriors(
        game,
        [[1 - first, first], [1 - second, second], [1, 0]],
        [first_weight, Fraction(1, 4), Fraction(3, 4) - first_weight],
    )
    payoff = new_scheme.payoffs @ WEIGHTS
    truth = np.append(WEIGHTS, payoff + setting.mistakes * (1 - 2 * payoff))
    intervals = []
    for _ in range(log_count):
        log = _simulate_log(setting, schemes, rng)
        estimate = bp.estimate_types(game, log, mistakes=setting.assumed_mistakes)
        value = estimate.evaluate_scheme(new_scheme)
        intervals.append([*estimate.frame["lower", "upper"].rows(), (value.lower, value.upper)])
    lower, upper = np.moveaxis(intervals, 2, 0)
    is_covered = (lower - 1e-9 <= truth) & (truth <= upper + 1e-9)
    return is_covered.mean(axis=0), (upper - lower).mean(axis=0)


if __name__ == "__main__":
    print("| Log | Weight 0.5 | Weight 0.4 | Weight 0.1 | A scheme's value |")
    print("|---|--:|--:|--:|--:|")
    for name, setting in SETTINGS.items():
        results = measure_coverage(setting, int(sys.argv[1]) if sys.argv[1:] else 300)
        cells = [f"{share:.0%} ({width:.2f})" for share, width in zip(*results, strict=True)]
        print("|", " | ".join([name, *cells]), "|", flush=True)
