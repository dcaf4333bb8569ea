"""Properties that hold for every combination of sender, receiver and game."""

import functools
import itertools
import pickle
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

import pyalgotalk
from pyalgotalk import cheap_talk as ct
from tests.cheap_talk.support import GAMES, RECEIVERS, SENDERS, assert_results_equal

PERIOD_COUNT = 200
OPTIONS = {
    "periods": PERIOD_COUNT,
    "seed": 5,
    "snapshots": [0, 77, PERIOD_COUNT],
    "convergence_window": 25,
    "threads": 1,
}


class Case(NamedTuple):
    sender: str
    receiver: str
    game: str

    @property
    def run_count(self):
        return 2 if "custom" in self else 19

    def simulate(self, **overrides):
        arguments = GAMES[self.game], SENDERS[self.sender], RECEIVERS[self.receiver]
        return ct.simulate(*arguments, **OPTIONS | {"runs": self.run_count} | overrides)


CASES = list(itertools.starmap(Case, itertools.product(SENDERS, RECEIVERS, GAMES)))
pytestmark = pytest.mark.parametrize("case", CASES, ids="/".join)
get_result = functools.cache(Case.simulate)


def test_runs_schema_is_independent_of_agents(case):
    assert get_result(case).runs.schema == get_result(CASES[0]).runs.schema


def test_values_and_measures_are_finite(case):
    result = get_result(case)
    assert np.isfinite(result.q).all()
    measures = result.runs.select(pl.col("^.*(payoff|gain|information)$"))
    if case.receiver == "bayesian" and case.sender in ("epsilon-greedy", "decaying"):
        assert measures["average_sender_payoff"].is_null().all()
        measures = measures.drop("average_sender_payoff", "average_receiver_payoff")
    assert np.isfinite(measures.to_numpy()).all()


def test_information_and_gains_are_in_range(case):
    runs = get_result(case).runs
    assert runs["information"].is_between(0, 1).all()
    assert (runs.select("sender_gain", "receiver_gain").to_numpy() >= 0).all()


def test_pools_cover_support_of_prior(case):
    support_size = 3 if case.game == "absolute" else 4
    assert (get_result(case).runs["pools"].list.sum() == support_size).all()


def test_final_snapshot_matches_runs(case):
    result = get_result(case)
    final_snapshot = result.snapshots.filter(period=PERIOD_COUNT)
    assert final_snapshot["information"].equals(result.runs["information"])


def test_pickle_round_trip_preserves_result(case):
    assert_results_equal(pickle.loads(pickle.dumps(get_result(case))), get_result(case))


def test_result_is_independent_of_thread_count(case):
    assert_results_equal(case.simulate(threads=3), get_result(case))


def test_result_is_independent_of_vector_path(case, monkeypatch):
    expected = get_result(case)
    for path in pyalgotalk.vector_paths():
        monkeypatch.setenv("PYALGOTALK_SIMD", path)
        assert_results_equal(case.simulate(), expected)


def test_single_run_matches_same_run_in_batch(case, monkeypatch):
    batch = get_result(case)
    for path in pyalgotalk.vector_paths():
        monkeypatch.setenv("PYALGOTALK_SIMD", path)
        single_run = case.simulate(runs=1, first_run=case.run_count - 1)
        assert single_run.runs.equals(batch.runs[-1])
        assert single_run.q[0].tobytes() == batch.q[-1].tobytes()
