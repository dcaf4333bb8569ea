"""A fork does not copy polars' thread pool. In the child, each call works or raises an error."""

import multiprocessing
import subprocess
import sys

import pytest

from pyalgotalk import InputError, plot, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp
from tests.results import (
    PERSUASION_GAME,
    iter_attributes,
    run_sweep,
    simulate_cheap_talk,
    simulate_persuasion,
    solve_persuasion,
)


def check_calls_in_child():
    assert all(repr(value) for _, _, value in iter_attributes())
    three_state_game = bp.games.random(types=2, actions=3, states=3, seed=0)
    for ax in (
        plot.concavification(PERSUASION_GAME, ax=plot.figure()),
        plot.regions(three_state_game, ax=plot.figure()),
        plot.fragility(solve_persuasion(), precisions=[1, 10], ax=plot.figure()),
        plot.payoff_set(bp.payoff_set(PERSUASION_GAME), ax=plot.figure()),
    ):
        assert ax.has_data()
    plot.save(ax, "plot.png", dpi=20)
    for call in (
        lambda: plot.evolution(simulate_cheap_talk()),
        lambda: plot.welfare(simulate_cheap_talk()),
        lambda: plot.histogram(simulate_cheap_talk(), "information"),
        lambda: plot.regret(simulate_persuasion()),
        lambda: simulate_cheap_talk().save("another"),
        lambda: ct.load("result"),
        lambda: study.export(run_sweep(), "runs.csv"),
    ):
        with pytest.raises(InputError, match="'spawn'"):
            call()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="requires fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_child_never_deadlocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_sweep().summary()
    simulate_cheap_talk().save("result")
    process = multiprocessing.get_context("fork").Process(target=check_calls_in_child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


FORKSERVER_SCRIPT = """
import multiprocessing

import polars as pl
from pyalgotalk import cheap_talk as ct

pl.DataFrame({"key": [1, 1]}).group_by("key").len()


def save_and_load(seed):
    ct.simulate(ct.Game(3), ct.QLearner(), periods=10, seed=seed).save("result")
    return ct.load("result").seed


if __name__ == "__main__":
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        print(pool.map(save_and_load, [7]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="requires forkserver")
def test_forkserver_worker_can_use_polars_after_module_level_query(tmp_path):
    (tmp_path / "script.py").write_text(FORKSERVER_SCRIPT)
    output = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, timeout=120)
    assert output == b"[7]\n"
