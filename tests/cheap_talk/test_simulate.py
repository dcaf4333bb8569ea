"""`simulate` and its result: invalid input, edge cases, progress, Ctrl-C and fork."""

import dataclasses
import multiprocessing
from contextlib import redirect_stderr
from io import StringIO

import numpy as np
import polars as pl
import pytest

from pyalgotalk import InputError, LimitError, __version__
from pyalgotalk import cheap_talk as ct
from tests.interrupts import assert_interruptible

GAME, SENDER = ct.Game(5, 0.1), ct.QLearner()


def run_simulation(game=GAME, sender=SENDER, **options):
    return ct.simulate(game, sender, **({"runs": 3, "periods": 1000, "seed": 0} | options))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ct.Game(bias=float("nan")), "bias is nan"),
        (lambda: ct.Game(states=1), "states is 1"),
        (lambda: ct.Game(states=True), "states is True"),
        (lambda: ct.Game(bais=0.1), "did you mean 'bias'"),
        (lambda: ct.Game(2, prior=[0.5, 0.6]), "prior sums to 1.1"),
        (lambda: ct.Game(2, prior=range(2**70)), "at most"),
        (lambda: ct.Game.from_tables([[1, 2]], [[1]]), r"receiver\[0\] has 1 payoffs"),
        (lambda: ct.EpsilonGreedy(1.5), r"epsilon is 1.5: it must lie in \[0, 1\]"),
        (lambda: ct.EpsilonGreedy(-0.1), "epsilon is -0.1"),
        (lambda: ct.EpsilonGreedy(10**400), "too large"),
        (lambda: ct.QLearner(alpha=0), "alpha is 0"),
        (lambda: ct.QLearner(init="diagnal"), "'diagonal'"),
        (lambda: ct.QLearner(init=[[0, float("inf")]]), r"init\[0\]\[1\]"),
        (
            lambda: run_simulation(sender=ct.QLearner(init=np.zeros((5, 4)))),
            "needs 5 rows of length 5",
        ),
        (lambda: run_simulation(sender=ct.NaiveReceiver()), "sender is Naive"),
        (lambda: run_simulation(runs=0), "runs is 0"),
        (lambda: run_simulation(periods=2.5), "periods is 2.5"),
        (lambda: run_simulation(seed=-1), "seed is -1"),
        (lambda: run_simulation(threads=0), "threads is 0"),
        (lambda: run_simulation(snapshots=[1001]), "snapshots contains 1001"),
        (lambda: run_simulation().trace(3), "run is 3"),
        (lambda: run_simulation().trace(0, 10, 5), "start is 10"),
        (lambda: run_simulation(keep_q=False).q, "keep_q"),
        (lambda: ct.measure(GAME, [0, 1, 2, 3, 5]), r"policy\[4\] sends 5"),
        (lambda: ct.measure(GAME, np.full((5, 5), 0.3)), r"policy\[0\] sums to 1.5"),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    "options",
    [
        {"runs": 10**12},
        {"runs": 10**12, "memory_limit": 2**53},
        {"game": ct.Game(60_000)},
        {"runs": 10**4, "periods": 10**7, "snapshots": 10**6},
        {"memory_limit": 100},
    ],
)
def test_oversized_simulation_is_rejected(options):
    with pytest.raises(LimitError, match="use fewer runs"):
        run_simulation(**options)


def test_unknown_vector_path_is_rejected(monkeypatch):
    monkeypatch.setenv("PYALGOTALK_SIMD", "mmx")
    with pytest.raises(InputError, match="mmx"):
        run_simulation()


def test_unused_message_induces_prior_mean_without_exploration():
    result = run_simulation(ct.Game(3, messages=5), ct.QLearner(exploration=ct.EpsilonGreedy(0)))
    np.testing.assert_allclose(result.actions, [[0, 0.5, 0.5, 0.5, 1]] * 3, atol=1e-15)


@pytest.mark.parametrize("loss", ["quadratic", "absolute", "quartic"])
def test_subnormal_noise_gives_finite_action(loss):
    game = ct.Game(3, loss=loss)
    with_noise, without_noise = (ct.measure(game, [0, 1, 1], noise) for noise in (1e-320, 0))
    assert with_noise.receiver_payoff == pytest.approx(without_noise.receiver_payoff)


def test_pure_exploration_has_zero_information():
    result = run_simulation(sender=ct.QLearner(exploration=ct.EpsilonGreedy(1)))
    assert (result.runs["information"] == 0).all()
    assert (result.actions == 0.5).all()


def test_information_is_null_for_degenerate_prior():
    result = run_simulation(ct.Game(3, prior=[0, 1, 0]))
    assert result.runs["information"].is_null().all()
    assert "undefined" in repr(result)


def test_numpy_scalars_and_integral_floats_are_accepted_as_counts():
    result = run_simulation(ct.Game(np.int32(5), np.float32(0.1)), runs=np.uint8(3), periods=1e3)
    assert result.runs.equals(run_simulation().runs)


def test_result_is_immutable_and_records_seed_and_version():
    result = run_simulation(seed=None)
    assert result.version == __version__
    assert run_simulation(seed=result.seed).runs.equals(result.runs)
    assert run_simulation(seed=None).seed != result.seed
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.version = ""
    with pytest.raises(ValueError, match="read-only"):
        result.q[0, 0, 0] = 1


def test_time_averages_match_snapshots():
    result = run_simulation(ct.Game(15, 0.1), periods=300_000, snapshots=100)
    snapshots = result.snapshots
    assert snapshots["period"][[0, 99]].to_list() == [100_000, 300_000]
    is_separating = pl.col("pool_count") == 16 - pl.col("top_pool")
    expected = snapshots.group_by("run").agg(
        pl.mean("information", "top_pool"), is_separating.mean()
    )
    actual = result.runs.select("run", "mean_information", "mean_top_pool", "separating_share")
    np.testing.assert_allclose(actual, expected.sort("run"))


def test_snapshot_matches_shorter_run():
    snapshot = run_simulation(periods=5000, snapshots=[1234]).snapshots.drop("period")
    assert snapshot.equals(run_simulation(periods=1234).runs.select(snapshot.columns))


def test_trace_range_is_slice_of_full_trace():
    result = run_simulation()
    assert result.trace(1, 400, 450).equals(result.trace(1)[400:450])


def test_simulate_many_matches_separate_simulations():
    results = [run_simulation(ct.Game(states, 0.05), runs=states) for states in range(2, 14)]
    rows = ct.simulate_many(result.experiment for result in results)
    assert rows.drop("experiment").equals(pl.concat(result.runs for result in results))
    assert rows["experiment"].rle().struct["len"].to_list() == list(range(2, 14))
    assert ct.simulate_many([]).schema == rows.schema


def test_exception_in_progress_callback_propagates():
    def abort(completed, total):
        assert 0 <= completed < total == 3 * 10**12
        raise RuntimeError("enough")

    with pytest.raises(RuntimeError, match="enough"):
        run_simulation(periods=10**12, stop_early=False, progress=abort)


@pytest.mark.parametrize(
    ("game", "sender"),
    [(GAME, SENDER), (ct.Game(200), ct.QLearner(exploration=ct.Softmax(1, 1e-9)))],
)
def test_interrupt_stops_simulation_with_progress_bar(game, sender):
    options = {"runs": 64, "periods": 10**12, "stop_early": False, "progress": True, "threads": 1}
    with redirect_stderr(StringIO()) as stderr:
        assert_interruptible(
            lambda: run_simulation(game, sender, **options),
            is_ready=lambda: "periods" in stderr.getvalue(),
        )
    assert run_simulation().runs.height == 3


def test_interrupt_stops_best_responses_in_large_table_game():
    game = ct.Game.lewis(1000)
    assert_interruptible(
        lambda: ct.simulate(game, ct.Urn(), ct.Urn(), runs=64, periods=10, threads=1)
    )


def test_interrupt_stops_measurement_of_large_receiver():
    arguments = ct.Game(3000), SENDER, ct.QReceiver()
    assert_interruptible(lambda: ct.simulate(*arguments, periods=10**4, snapshots=10**4, threads=1))


@pytest.mark.parametrize(
    ("game", "receiver"),
    [
        (ct.Game.lewis(3), ct.QReceiver(actions=5)),
        (ct.Game.from_tables([[0, 1]], [[1, 0]]), ct.QReceiver()),
    ],
)
def test_receiver_incompatible_with_game_is_rejected(game, receiver):
    with pytest.raises(InputError, match="a learning receiver needs"):
        ct.simulate(game, SENDER, receiver, runs=20, periods=10)


@pytest.mark.parametrize("agent_class", [ct.QLearner, ct.Urn])
def test_masked_initial_table_is_rejected(agent_class):
    with pytest.raises(InputError, match="init"):
        agent_class(init=np.ma.masked_array(np.ones((2, 2)), np.eye(2)))


def summarize_simulation():
    result = run_simulation(runs=20, snapshots=3)
    frames = (result.runs, result.partitions, result.snapshots, result.trace(0))
    return repr(result), [frame.rows() for frame in frames]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="requires fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_child_simulates_and_builds_frames():
    expected = summarize_simulation()
    run_simulation().runs.group_by("converged").len()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(summarize_simulation).get(60) == expected
