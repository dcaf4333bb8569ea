"""Sweeps of a `CompiledAgent`: in memory, into a directory, and on a worker process."""

import pickle
from dataclasses import replace

import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import InputError, study
from pyalgotalk import cheap_talk as ct
from tests.cheap_talk.compiled_agents import create_q_learner, create_recording_urn

AGENT = create_q_learner()


def test_cells_equal_simulations(run_sweep):
    grid = {"sender.parameters.alpha": [0.05, 0.1], "receiver.parameters.alpha": ["1/2"]}
    sweep = run_sweep(grid, sender=AGENT, receiver=AGENT)
    agents = create_q_learner(alpha=0.05), create_q_learner(alpha=0.5)
    expected = ct.simulate(ct.Game(5), *agents, runs=3, periods=500, seed=7).runs
    assert_frame_equal(sweep.runs.filter(cell=0).select(expected.columns), expected)
    assert_frame_equal(pickle.loads(pickle.dumps(sweep)).runs, sweep.runs)


def test_shock_of_a_parameter_equals_resumed_result(run_sweep):
    sweep = run_sweep({"alpha": [0.05]}, sender=AGENT).resume(periods=100, alpha=0.5)
    result = ct.simulate(ct.Game(5), create_q_learner(alpha=0.05), runs=3, periods=500, seed=7)
    expected = result.resume(100, sender=create_q_learner(alpha=0.5)).runs
    assert_frame_equal(sweep.runs.select(expected.columns), expected)


def test_directory_is_extended_only_by_the_same_source(run_sweep, tmp_path):
    run_sweep({"alpha": [0.05, 0.1]}, sender=AGENT, out=tmp_path)
    grid = {"alpha": [0.05, 0.1, 0.2], "epsilon": [0.15]}
    extended = run_sweep(grid, sender=create_q_learner(), out=tmp_path)
    assert extended.computed == 3
    assert_frame_equal(study.load(tmp_path).runs, run_sweep(grid, sender=AGENT).runs)

    def update_value(memory, transition, parameters):
        memory[0, transition.choice] += parameters.alpha * transition.reward

    with pytest.raises(InputError, match=r"different study: sender\.update\.source is"):
        run_sweep(grid, sender=replace(AGENT, update=update_value), out=tmp_path)


def test_compiled_and_built_in_agents_share_an_axis(run_sweep, tmp_path):
    senders = [AGENT, create_recording_urn(), ct.Exp3()]
    sweep = run_sweep({"sender": senders}, out=tmp_path)
    labels = sweep.summary()["sender"]
    assert labels[0].startswith("CompiledAgent(update=update_value#")
    assert sorted(labels) == study.load(tmp_path).summary()["sender"].to_list()
    assert run_sweep({"sender": senders}, out=tmp_path).computed == 0


def test_unknown_parameter_is_rejected(run_sweep):
    with pytest.raises(InputError, match="no parameter 'alpah'; did you mean 'alpha'"):
        run_sweep({"alpah": [0.1]}, sender=AGENT)
