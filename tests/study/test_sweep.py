"""Grids, executors and argument validation of in-memory sweeps."""

import itertools
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import InputError, LimitError, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp

GRID = {"bias": [0, 0.1, 0.2], "epsilon": [0.1, 0.3]}


def test_each_cell_equals_standalone_simulation(run_sweep, small_batches):
    runs = run_sweep(GRID, runs=40).runs
    assert runs.columns[:4] == ["cell", "bias", "epsilon", "run"]
    for cell, (bias, epsilon) in enumerate(itertools.product(*GRID.values())):
        sender = ct.QLearner(exploration=ct.EpsilonGreedy(epsilon))
        standalone = ct.simulate(ct.Game(states=5, bias=bias), sender, runs=40, periods=500, seed=7)
        rows = runs.filter(cell=cell, bias=bias, epsilon=epsilon)
        assert_frame_equal(rows.drop("cell", *GRID), standalone.runs, check_exact=True)


@pytest.mark.parametrize("stored", [False, True])
def test_persuasion_cell_equals_standalone_simulation(stored, tmp_path):
    game = bp.games.random(types=3, actions=3, states=2, seed=1)
    grid = {"learner": [bp.Hedge(), "linear_bandit"], "rounds": [50, 200]}
    runs = study.sweep(game, grid=grid, runs=2, seed=3, out=tmp_path if stored else None).runs
    assert runs["learner"].unique(maintain_order=True).to_list() == ["Hedge()", "LinearBandit()"]
    standalone = bp.simulate(game, bp.LinearBandit(), rounds=200, runs=2, seed=3).runs
    rows = runs.filter(cell=3).drop("cell", "learner")
    assert_frame_equal(rows, standalone, check_exact=True, check_column_order=False)


def test_list_of_grids_gives_union_of_cells(run_sweep):
    grid = [{"bias": [0.1, 0.2]}, {"bias": 0.2, "alpha": [0.1, 0.5]}, {"alpha": [0.5]}]
    cells = run_sweep(grid).summary([]).select("bias", "alpha").rows()
    assert cells == [(0.1, 0.1), (0.2, 0.1), (0.2, 0.5), (0.0, 0.5)]


def test_linked_parameters_are_validated_per_cell(run_sweep):
    grid = [{"states": 2, "prior": [[0.25, 0.75]]}, {"states": 3, "prior": [["1/3"] * 3]}]
    assert run_sweep(grid).runs["policy"].list.len().to_list() == [2, 2, 2, 3, 3, 3]


def test_specification_and_its_field_can_both_vary(run_sweep):
    grid = {"decay": [0, 0.01], "exploration": [ct.EpsilonGreedy(0.3), ct.Softmax(0.1)]}
    sender = ct.QLearner(exploration=ct.Softmax(0.1, decay=0.01))
    standalone = ct.simulate(ct.Game(states=5), sender, runs=3, periods=500, seed=7)
    assert_frame_equal(run_sweep(grid).runs.filter(cell=3).drop("cell", *grid), standalone.runs)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(4) / 10,
        pl.Series([0.0, 0.1, 0.2, 0.3]),
        (0, Fraction(1, 10), "1/5", 0.1 + 0.2, 0.3),
    ],
)
def test_equivalent_number_types_give_equal_results(run_sweep, values):
    assert_frame_equal(
        run_sweep({"bias": values}).runs, run_sweep({"bias": [0, 0.1, 0.2, 0.3]}).runs
    )


def test_missing_column_is_null(run_sweep, small_batches):
    grid = {"snapshots": [0, 5]}
    runs = run_sweep(grid).runs
    assert runs["mean_information"].is_null().to_list() == [True] * 3 + [False] * 3
    assert_frame_equal(runs, run_sweep(grid, threads=1).runs)


def test_kept_snapshots_equal_those_of_each_simulation(run_sweep, small_batches):
    grid = {"states": [3, 5], "snapshots": [0, 4]}
    result = run_sweep(grid, runs=40, keep_snapshots=True)
    assert_frame_equal(result.runs, run_sweep(grid, runs=40).runs, check_exact=True)
    assert result.snapshots["cell"].unique().to_list() == [1, 3]
    standalone = ct.simulate(**vars(result.experiments[3])).snapshots
    assert_frame_equal(
        result.snapshots.filter(cell=3).drop("cell", *grid), standalone, check_exact=True
    )


def test_partition_shares_equal_those_of_each_simulation(run_sweep):
    result = run_sweep({"bias": [0, 0.2]}, periods=5000, first_run=2, partition_shares_from=0)
    standalone = ct.simulate(**vars(result.experiments[1])).partition_shares
    assert standalone["run"].value_counts()["count"].n_unique() > 1
    assert_frame_equal(result.partition_shares.filter(cell=1).drop("cell", "bias"), standalone)


def test_preset_defaults_follow_each_cell():
    preset, settings = ct.presets.calvano_possnig_tolvanen, {"periods": 300_000, "seed": 0}
    runs = study.sweep(**preset(decay=True) | settings, grid={"bias": [0, 0.1]}).runs
    for bias, init, start in ((0, "diagonal", "convergence"), (0.1, "revealing", 0)):
        sender = ct.QLearner(0.1, ct.EpsilonGreedy(0.15, 1e-5, start), init)
        standalone = ct.simulate(ct.Game(15, bias), sender, **settings).runs
        assert_frame_equal(runs.filter(bias=bias).drop("cell", "bias"), standalone)
        assert_frame_equal(ct.simulate(**preset(bias, decay=True) | settings).runs, standalone)
    assert runs["noise"].to_list() == pytest.approx([0.15, 0.15 * np.exp(-3)])


def test_labels_apply_to_specifications(run_sweep):
    explorations = {"constant": ct.EpsilonGreedy(), "decay": {"decay": 0.01}, "soft": "softmax"}
    labelled = run_sweep({"exploration": explorations}).runs
    assert labelled["exploration"].unique(maintain_order=True).to_list() == [*explorations]
    unlabelled = run_sweep({"exploration": [*explorations.values()]}).runs
    assert_frame_equal(labelled.drop("exploration"), unlabelled.drop("exploration"))
    assert run_sweep({"exploration": {"epsilon": 0.3, "decay": 0.1}}).cell_count == 1


def test_none_can_be_labelled(tmp_path):
    game, responses = bp.games.two_thresholds(), {"exact": None, "logit": bp.Logit(50)}
    study.sweep(game, grid={"response": responses}, rounds=20, out=tmp_path)
    stored = study.load(tmp_path)
    pairs = zip(stored.runs["response"], stored.experiments, strict=True)
    assert {label: cell.response for label, cell in pairs} == responses


def test_empty_grid_has_one_cell(run_sweep, tmp_path):
    assert run_sweep({}).summary("information")["runs"].to_list() == [3]
    assert_frame_equal(run_sweep({}, out=tmp_path).runs, study.load(tmp_path).runs)


def test_result_is_independent_of_executor_and_threads(run_sweep, small_batches):
    expected = run_sweep(GRID, runs=40, threads=1).runs
    assert_frame_equal(run_sweep(GRID, runs=40, threads=5).runs, expected, check_exact=True)
    with ThreadPoolExecutor(2) as pool:
        assert_frame_equal(run_sweep(GRID, runs=40, executor=pool).runs, expected, check_exact=True)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", sorted({"spawn", multiprocessing.get_start_method()}))
def test_process_pool_matches_local_result(run_sweep, method):
    expected = run_sweep(GRID).runs
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert_frame_equal(run_sweep(GRID, executor=pool).runs, expected, check_exact=True)


def test_sweep_records_seed_and_is_picklable(run_sweep):
    result = run_sweep(GRID, seed=None)
    assert_frame_equal(
        pickle.loads(pickle.dumps(result)).runs, run_sweep(GRID, seed=result.seed).runs
    )
    assert repr(result).startswith("Sweep of 6 cells (3 of bias × 2 of epsilon), 3 runs each")


def test_progress_bar_shows_run_rate(run_sweep, capsys):
    run_sweep(GRID, progress=True)
    assert " runs/s" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"bais": [0]}, "did you mean 'bias'"),
        ({"game.bais": [0]}, "did you mean 'game.bias'"),
        ({"bias": []}, "no values"),
        ({"bias": {0.1, 0.2}}, "must have an order"),
        ({"bias": [0, float("nan")]}, "game.bias is nan"),
        ({"epsilon": [0.1, 2]}, "epsilon is 2"),
        ({"bias": [0], "game.bias": [1]}, "twice"),
        ({"sender": {"a": ct.Exp3(), "b": ct.Exp3()}}, "'a' and 'b' label the same sender"),
        ([{"bias": {"a": 0}}, {"bias": {"a": 1}}], "'a' labels two values"),
        ({"bias": np.ma.array([0, 1], mask=[0, 1])}, "masked"),
        ({"runs": [1, 2]}, "cannot vary"),
        ({"prior": [[0.5, 0.5]]}, "in a cell of the grid"),
        ({"exploration": [{"kind": "softmux"}]}, "did you mean 'softmax'"),
        ({"exploration": [ct.Softmax(0.1)], "epsilon": [0.1]}, "has no parameter 'epsilon'"),
        (itertools.count(), "it must map names"),
        ({"bias": itertools.count()}, "over 2,000,000 values"),
    ],
)
def test_invalid_grid_is_rejected(run_sweep, grid, message):
    with pytest.raises(InputError, match=message):
        run_sweep(grid)


def test_ambiguous_name_is_rejected(run_sweep):
    with pytest.raises(InputError, match=r"sender\.alpha or receiver\.alpha"):
        run_sweep({"alpha": [0.1]}, receiver=ct.QReceiver())


@pytest.mark.parametrize(
    ("grid", "runs"),
    [
        ({"seed": range(10**30)}, 1),
        ({"seed": range(10**5), "periods": range(1, 10**5)}, 1),
        ({"bias": [0]}, 10**12),
    ],
)
def test_oversized_sweep_raises_limit_error(run_sweep, grid, runs):
    with pytest.raises(LimitError):
        run_sweep(grid, runs=runs)


def test_all_cells_are_validated_before_simulation(run_sweep, tmp_path):
    grid = [{"states": 2, "seed": range(3000), "prior": [[1, 0]]}, {"states": 3, "prior": [[1, 0]]}]
    with pytest.raises(InputError, match=r"in a cell of the grid \(game.states = 3, "):
        run_sweep(grid, out=tmp_path / "out")
    with pytest.raises(LimitError, match=r"\(game.states = 40000\).* memory_limit"):
        run_sweep({"states": [9, 11, 13, 40000]}, out=tmp_path / "out")
    with pytest.raises(LimitError, match="memory_limit"):
        run_sweep(GRID, memory_limit=100)
    game = bp.games.random(types=3, actions=3, states=3, seed=1)
    with pytest.raises(LimitError, match=r"\(limit = 1\)"):
        study.sweep(game, bp.Hedge(), grid={"limit": [10**6, 1]}, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_memory_limit_is_passed_to_workers(run_sweep, monkeypatch):
    limits, simulate_many = [], ct.simulate_many

    def record_limit(*arguments, **options):
        limits.append(options["memory_limit"])
        return simulate_many(*arguments, **options)

    monkeypatch.setattr(ct, "simulate_many", record_limit)
    run_sweep(GRID, memory_limit=2**40)
    assert set(limits) == {2**40}


def test_python_learner_is_rejected():
    class CustomLearner:
        def commit(self): ...
        def observe_type(self, kind): ...

    class CustomSender:
        def learn(self, *transition): ...
        def policy(self): ...

    with pytest.raises(InputError, match="built-in learners"):
        study.sweep(ct.Game(), ct.Custom(CustomSender()), grid={"bias": [0]})
    with pytest.raises(InputError, match="built-in learners"):
        study.sweep(bp.games.prosecutor(), CustomLearner(), grid={"rounds": [1, 2]})


@pytest.mark.parametrize("convert", [np.float32, iter, lambda v: pl.Series(v, dtype=pl.Float32)])
def test_grid_values_are_parsed_like_arguments(convert):
    grid = {"bias": convert([0.1, 0.2])}
    result = study.sweep(ct.Game(3), ct.QLearner(), grid=grid, periods=1)
    assert [cell.game for cell in result.experiments] == [ct.Game(3, 0.1), ct.Game(3, 0.2)]
