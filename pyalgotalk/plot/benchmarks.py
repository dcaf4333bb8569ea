"""The equilibrium payoffs that a welfare plot draws beside the learned ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyalgotalk._runtime.lazy import pl
from pyalgotalk.cheap_talk.multi_sender import AnyGame
from pyalgotalk.cheap_talk.theory._row_games import build_row_games
from pyalgotalk.cheap_talk.theory.comparison import read_noises
from pyalgotalk.cheap_talk.theory.predictions import (
    Outcome,
    compute_continuum_outcomes,
    try_best_outcome,
)
from pyalgotalk.errors import InputError

CONTINUUM_POINT_COUNT = 200
MARKER_STYLE = {"markersize": 4.5, "linewidth": 1, "fillstyle": "none"}
NOISE_MARKERS = "DspH8"


class Setting(NamedTuple):
    """The game and the noise of the final phase of the runs at one bias."""

    game: AnyGame
    noise: float


class Benchmark(NamedTuple):
    """A theoretical curve: `outcomes[i]` has the payoffs at `biases[i]`."""

    label: str
    line_style: dict[str, Any]
    biases: list[float]
    outcomes: list[Outcome]

    def get_payoffs(self, player: str) -> NDArray[np.float64]:
        """Returns the payoffs of "sender" or "receiver", with NaN where they are unknown."""
        return np.array([getattr(outcome, f"{player}_payoff") for outcome in self.outcomes], float)


def get_settings(
    data: Any, frame: "pl.DataFrame", bias_column: str | None, game: AnyGame | None
) -> dict[float, Setting]:
    """Returns the setting at each bias, in ascending order. A cell's noise is its runs' maximum.

    Without `bias_column` the runs must have one setting, whose key is 0.
    """
    if game is None:
        games, codes = [cell.game for cell in data.experiments], frame["cell"].to_numpy()
    else:
        encoded = build_row_games(frame, game)
        games, codes = list(encoded.values), encoded.codes
    keys = {
        "bias": frame[bias_column].cast(pl.Float64) if bias_column else np.zeros(len(frame)),
        "game": codes,
        "cell": frame["cell"] if "cell" in frame.columns else codes,
    }
    cells = pl.DataFrame(keys | {"noise": read_noises(frame)}).group_by(*keys).agg(pl.max("noise"))
    settings: dict[float, Setting] = {}
    for bias, code, noise in cells.sort("bias").select("bias", "game", "noise").iter_rows():
        setting = Setting(games[code], noise)
        if settings.setdefault(bias, setting) != setting:
            difference = "noise" if settings[bias].game == setting.game else "game"
            condition = f" with {bias_column}={bias:g}" if bias_column else ""
            raise InputError(
                f"the runs{condition} differ in their {difference}, so they have "
                "no common benchmark; filter them to one cell for each bias, or name the columns "
                "that tell learners apart in by="
            )
    return settings


def compute_noisy_benchmarks(settings: Sequence[Mapping[float, Setting]]) -> list[Benchmark]:
    """Returns the best equilibrium at the noise of each series of `settings` that has any."""
    benchmarks: list[Benchmark] = []
    for series in settings:
        noises = sorted(setting.noise for setting in series.values())
        if not noises[-1]:
            continue
        noise_range = " to ".join(dict.fromkeys(f"{x:.3g}" for x in (noises[0], noises[-1])))
        outcomes = [try_best_outcome(game, noise, mixed=True) for game, noise in series.values()]
        marker = NOISE_MARKERS[len(benchmarks) % len(NOISE_MARKERS)]
        line_style = {"linestyle": "-.", "marker": marker, **MARKER_STYLE}
        label = f"Best equilibrium, noise {noise_range}"
        benchmarks.append(Benchmark(label, line_style, list(series), outcomes))
    return [_label_missing_values(benchmark) for benchmark in benchmarks]


def compute_noiseless_benchmarks(game_by_bias: Mapping[float, AnyGame]) -> list[Benchmark]:
    """Returns the best equilibrium without noise, and the continuum's if the games have one."""
    outcomes = [try_best_outcome(game, 0, mixed=False) for game in game_by_bias.values()]
    line_style = {"linestyle": "--", "marker": "^", **MARKER_STYLE}
    finite = Benchmark("Best equilibrium, no noise", line_style, list(game_by_bias), outcomes)
    benchmarks = filter(None, (finite, _compute_continuum_benchmark(game_by_bias)))
    return [_label_missing_values(benchmark) for benchmark in benchmarks]


def _compute_continuum_benchmark(game_by_bias: Mapping[float, AnyGame]) -> Benchmark | None:
    """Returns Crawford and Sobel's best equilibrium, or None if no game is a grid on theirs."""
    biases = list(game_by_bias)
    games: list[Any] = list(game_by_bias.values())
    if not any(map(compute_continuum_outcomes, games)):
        return None
    # The closed form is cheap, so it is also evaluated between the simulated biases.
    if games == [replace(games[0], bias=bias) for bias in biases]:
        grid = np.linspace(biases[0], biases[-1], CONTINUUM_POINT_COUNT).round(12)
        biases = np.union1d(grid, biases).tolist()
        games = [replace(games[0], bias=bias) for bias in biases]
    outcomes = [compute_continuum_outcomes(game).get("crawford_sobel", Outcome()) for game in games]
    line_style = {"linestyle": ":", "linewidth": 1.2}
    return Benchmark("Crawford-Sobel continuum, no noise", line_style, biases, outcomes)


def _label_missing_values(benchmark: Benchmark) -> Benchmark:
    """Says in the label why a curve has gaps, such as a game too large to solve."""
    if all(outcome.sender_payoff is not None for outcome in benchmark.outcomes):
        return benchmark
    return benchmark._replace(label=f"{benchmark.label} (if known)")
