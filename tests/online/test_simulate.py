"""Sequences, results, reproducibility and bad input."""

import pickle
import zlib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from online_support import LEARNERS, create_judges_game, create_random_game
from polars.testing import assert_frame_equal

import pyalgotalk
from pyalgotalk import InputError, LimitError
from pyalgotalk import persuasion as bp
from tests.interrupts import assert_interruptible

GAME = create_random_game()
NAMED = bp.Game(GAME.prior, GAME.sender, GAME.receivers, types=["soft", "fair", "hard"])


def get_type_sequence(types, rounds=None):
    return bp.simulate(NAMED, bp.Hedge(), types, rounds=rounds, seed=0).type_sequence().tolist()


@pytest.mark.parametrize("container", [list, tuple, np.array, pl.Series, pd.Series, pd.Categorical])
@pytest.mark.parametrize("values", [[2, 0, 0, 1], ["hard", "soft", "soft", "fair"]])
def test_type_list_accepts_any_container(container, values):
    assert get_type_sequence(container(values)) == [2, 0, 0, 1]
    assert bp.Recorded(container(values)) == bp.Recorded(values)


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        (bp.Periodic(), [0, 1, 2, 0, 1, 2, 0]),
        (bp.Periodic(["hard", 0, 0]), [2, 0, 0, 2, 0, 0, 2]),
        (bp.Switching(), [0, 0, 0, 1, 1, 1, 2]),
        (bp.Switching(["fair", [0, 0, 1], 0], every=2), [1, 1, 2, 2, 0, 0, 1]),
        (bp.Independent([0, 1, 0]), [1] * 7),
        (bp.Independent({"hard": 1}), [2] * 7),
        ([0, 1] * 5, [0, 1, 0, 1, 0, 1, 0]),
    ],
)
def test_rules_give_their_sequences(types, expected):
    assert get_type_sequence(types, 7) == expected


@pytest.mark.parametrize("count", [3, 100])
def test_independent_types_have_their_weights(count):
    game, weights = (
        create_judges_game(*np.linspace(0.4, 0.9, count).round(3)),
        np.arange(count) + 1.0,
    )
    types = bp.Independent(weights / weights.sum())
    runs = bp.simulate(game, bp.PerturbedLeader(lazy=True), types, rounds=10**6, seed=0).runs
    np.testing.assert_allclose(runs["type_counts"][0] / 10**6, types.weights, atol=2e-3)


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_run_is_independent_of_threads_vector_path_and_batch(learner, monkeypatch):
    def simulate_curve(**options):
        return bp.simulate(
            create_random_game(types=9), learner, rounds=3000, seed=1, **options
        ).curve

    expected = simulate_curve(runs=3, threads=1)
    assert expected.filter(round=3000)["realised_payoff"].n_unique() == 3
    for path in pyalgotalk.vector_paths():
        monkeypatch.setenv("PYALGOTALK_SIMD", path)
        assert_frame_equal(simulate_curve(runs=3, threads=2), expected, check_exact=True)
    assert_frame_equal(simulate_curve(first_run=2), expected.filter(run=2), check_exact=True)


def test_many_experiments_give_their_runs_in_order():
    experiments = [
        bp.Experiment(game, learner, rounds=500, runs=2, seed=4)
        for learner in LEARNERS
        for game in (GAME, create_judges_game(0.5, 0.8), create_random_game())
    ]
    separate_runs = (
        bp.simulate(**vars(experiment)).runs.select(
            pl.lit(index, pl.Int64).alias("experiment"), "*"
        )
        for index, experiment in enumerate(experiments)
    )
    assert_frame_equal(bp.simulate_many(experiments), pl.concat(separate_runs), check_exact=True)
    assert bp.simulate_many([]).is_empty()


def test_result_records_its_seed_pickles_and_prints():
    result = bp.simulate(NAMED, types=["soft", "hard"] * 50, runs=2)
    restored = pickle.loads(pickle.dumps(result))
    assert_frame_equal(bp.simulate(**vars(restored.experiment)).curve, result.curve)
    assert restored.version == pyalgotalk.__version__
    assert f"2 × 100 rounds, seed {result.seed}" in repr(restored)
    assert result.curve.filter(run=0)["round"].to_list()[-4:] == [50, 63, 79, 100]


def test_long_simulation_reports_progress_and_stops_on_sigint():
    reports = []
    options = {"threads": 1, "progress": lambda *report: reports.append(report)}
    assert_interruptible(
        lambda: bp.simulate(GAME, rounds=10**9, runs=4, **options),
        is_ready=lambda: reports and reports[-1][0],
    )
    assert 0 < reports[-1][0] < reports[-1][1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"types": ["soft", "har"]}, "no type 'har'; did you mean 'hard'"),
        ({"types": [0, 3]}, "no type 3"),
        ({"types": [0, -1]}, "neither an index nor a name"),
        ({"types": pl.Series([0, None])}, "neither an index nor a name"),
        ({"types": [[0, 1]]}, "flat list"),
        ({"types": range(2**70)}, "distinct entries"),
        ({"types": []}, "from 1 to"),
        ({"types": "soft"}, "must be a list"),
        ({"types": bp.Independent}, r"write Independent\(\)"),
        ({"types": [0, 1], "rounds": 3}, "lists only 2"),
        ({"types": bp.Independent([0.5, 0.5])}, "has 2 weights"),
        ({"learner": bp.Hedge}, r"write Hedge\(\)"),
        ({"learner": "hedge"}, "must be a learner"),
        ({"learner": bp.BlockExploration(block_length=2)}, "at least 3"),
        ({"types": np.ma.array([0, 1], mask=[0, 1])}, "masked"),
        ({"learner": bp.Thompson([1, 2])}, "prior has 2 entries"),
        ({"learner": bp.Thompson({"sof": 1})}, "did you mean 'soft'"),
        ({"mistakes": 0.6}, "mistakes is 0.6"),
        ({"delay": -1}, "delay is -1"),
        ({"rounds": 0}, "rounds is 0"),
        ({"seed": -1}, "seed is -1"),
    ],
)
def test_invalid_argument_error_names_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        bp.simulate(NAMED, **arguments)


def test_exceeding_a_limit_raises_limit_error():
    with pytest.raises(LimitError, match="use PerturbedLeader"):
        bp.simulate(bp.games.random(types=4, actions=6, states=6, seed=1), bp.Hedge())
    with pytest.raises(LimitError, match="first_run"):
        bp.simulate(GAME, runs=2**53, rounds=2**53)
    with pytest.raises(LimitError, match="limit"):
        bp.simulate(GAME, limit=4)


@pytest.mark.parametrize("rule", [list, np.array, bp.Periodic, bp.Switching])
def test_ambiguous_integer_label_is_rejected(rule):
    game = bp.Game(GAME.prior, GAME.sender, GAME.receivers, types=["1", "2", "3"])
    with pytest.raises(InputError, match=r"name or an index; write '1' .* or '2'"):
        bp.simulate(game, types=rule([1, 1, 2]), rounds=3)
    assert bp.simulate(game, types=rule(["1", "1", "2"]), rounds=3).type_sequence().tolist() == [
        0,
        0,
        1,
    ]
    with pytest.raises(InputError, match="name or an index"):
        bp.LiveSender(game, bp.Hedge()).observe_type(1)


def test_seed_gives_the_golden_checksums():
    game, checksums = create_judges_game(0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9), []
    for learner in LEARNERS:
        curve = bp.simulate(game, learner, rounds=3000, seed=7).curve
        checksums.append(zlib.crc32(curve.select("regret", "realised_payoff").to_numpy().tobytes()))
    assert checksums == [2340525369, 4201832868, 3322664275, 1352021672,
                     3747991754, 4105555909, 2385453279, 2400374719, 395054994]  # fmt: skip
