"""Any argument of a sweep, a summary, a reader or a plot gives a result or an InputError."""

import inspect
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyalgotalk import InputError, files, plot, reproduce, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from tests.bad_arguments.invalid_values import (
    COLUMNS,
    EXTREME_NUMBERS,
    FRAMES,
    WRONG_TYPE_VALUES,
    invalid_values,
)

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


def build_valid_arguments():
    settings = {"periods": 20, "runs": 2, "seed": 0}
    result = ct.simulate(
        ct.Game(states=3), ct.QLearner(), snapshots=2, payoff_window=10, **settings
    )
    frame = pl.DataFrame(dict.fromkeys(COLUMNS[:-3], (0.1, 0.2)))
    sweep_arguments = {
        "game": ct.Game(states=3),
        "sender": ct.QLearner(),
        "grid": {"bias": [0]},
        **settings,
    }
    plays = ct.simulate_play(ct.Game(2), ct.QLearner(), subjects=2, rounds=4, seed=0)
    judges = files.read_game(EXAMPLES / "judges.csv")
    return {
        study.sweep: sweep_arguments,
        study.load: {"folder": ROOT / "tests/study/format-1"},
        study.scan: {"folder": ROOT / "tests/study/format-1"},
        study.export: {"table": frame, "path": "table.tex"},
        study.summarise: {"data": frame, "by": "x"},
        files.read_game: {"path": EXAMPLES / "judges.csv"},
        files.read_study: {"path": EXAMPLES / "study.toml"},
        files.read_log: {"path": EXAMPLES / "judges-log.csv", "game": judges},
        files.read_actions: {"path": EXAMPLES / "judges-actions.csv", "game": judges},
        files.read_play: {"path": EXAMPLES / "simulated-play.csv", "game": ct.games.cai_wang()},
        plot.play_policy: {"data": plays},
        plot.play_course: {"data": plays, "block_length": 4},
        plot.curve: {"data": frame, "x": "x", "y": "y"},
        plot.heat_map: {"data": frame, "x": "x", "y": "y", "value": "regret"},
        plot.histogram: {"data": frame, "x": "x"},
        plot.policies: {"data": result},
        plot.evolution: {"result": result},
        plot.learning_curve: {"data": result},
        plot.welfare: {"data": result},
        plot.regret: {"data": frame},
        plot.concavification: {"game": judges},
        plot.fragility: {"scheme": bp.solve(judges), "margins": [0.1]},
        plot.payoff_set: {"found": judges},
        plot.credibility: {"game": bp.games.prosecutor(), "levels": [0.8]},
        plot.posterior_mean: {"solution": bp.solve_posterior_mean(3, abs)},
        plot.regions: {"game": bp.games.random(types=1, actions=2, states=3, seed=0)},
        plot.save: {"path": "plot.png", "dpi": 10},
        reproduce.Size: {},
    }


VALID_ARGUMENTS = build_valid_arguments()


def get_arguments(function):
    return VALID_ARGUMENTS[function] | (
        {"ax": plot.figure()} if "ax" in list_parameter_names(function) else {}
    )


def list_parameter_names(function):
    return sorted(
        {*inspect.signature(function).parameters, *VALID_ARGUMENTS[function]}
        - {"arguments", "settings"}
    )


def call_with_overrides(function, arguments, overrides):
    # A string executor would be a scheduler's address, and ax=None would leave a figure open.
    if isinstance(overrides.get("executor"), str) or overrides.get("ax", 0) is None:
        return
    with suppress(InputError, *[OSError] * bool(overrides.keys() & {"out", "folder"})):
        try:
            function(**arguments | overrides)
        except Exception as error:
            error.add_note(f"the arguments were {overrides!r}")
            raise


@pytest.mark.parametrize("function", VALID_ARGUMENTS, ids=lambda function: function.__name__)
def test_each_invalid_value_of_each_argument(function):
    arguments = get_arguments(function)
    function(**arguments)
    for name in list_parameter_names(function):
        for value in WRONG_TYPE_VALUES + EXTREME_NUMBERS + FRAMES:
            call_with_overrides(function, arguments, {name: value})


@pytest.mark.parametrize("function", VALID_ARGUMENTS, ids=lambda function: function.__name__)
def test_generated_arguments(function):
    arguments, values = get_arguments(function), invalid_values | st.sampled_from(COLUMNS + FRAMES)

    @given(
        st.dictionaries(
            st.sampled_from(list_parameter_names(function)), values, min_size=1, max_size=2
        )
    )
    def check_overrides(overrides):
        call_with_overrides(function, arguments, overrides)

    check_overrides()


@pytest.mark.parametrize("name", ["size", "formats", "threads", "progress"])
def test_reproduce_rejects_invalid_argument_before_writing(name):
    size = reproduce.Size("tiny", runs=2, periods=10, persuasion_runs=2, rounds=[10])
    for value in ("x", "\0", b"\xff", 1j, object(), [None], {1: 2}, -1, 0.5, 10**400, ct.Game(3)):
        with pytest.raises(InputError, match=f"^{name}"):
            reproduce.reproduce("report", **{"size": size, name: value})
        assert not Path("report").exists()


def test_every_public_function_is_covered():
    packages = (study, files, plot)
    public = {getattr(package, name) for package in packages for name in package.__all__}
    assert public - {study.Sweep, plot.figure} <= VALID_ARGUMENTS.keys()
