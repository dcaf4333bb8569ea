"""`Sweep.compare_cells` gives paired differences between cells, with intervals."""

import numpy as np
import pytest
from scipy import stats

from pyalgotalk import InputError, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp

SENDERS = {"Q": ct.QLearner(), "Exp3": ct.Exp3(), "Urn": ct.Urn()}


@pytest.fixture(scope="module")
def sweep():
    grid = {"bias": [0, 0.1], "sender": SENDERS}
    return study.sweep(ct.Game(5), grid=grid, runs=20, periods=500, convergence_window=20, seed=0)


def get_pairs(sweep, row, name):
    return [sweep.runs.filter(cell=row[key])[name].to_numpy() for key in ("cell", "baseline_cell")]


@pytest.mark.parametrize("name", ["information", "top_pool"])
def test_interval_is_that_of_the_paired_t_test(sweep, name):
    table = sweep.compare_cells(name, baseline={"sender": "Exp3"}, level=0.9, standard_errors=True)
    assert table["cell", "baseline_cell"].rows() == [(0, 1), (2, 1), (3, 4), (5, 4)]
    for row in table.iter_rows(named=True):
        treated, control = get_pairs(sweep, row, name)
        expected = stats.ttest_rel(treated, control).confidence_interval(0.9)
        assert (row[f"{name}_low"], row[f"{name}_high"]) == pytest.approx(expected)
        assert row[name] == pytest.approx(treated.mean() - control.mean())
        assert row[f"{name}_se"] == pytest.approx(stats.sem(treated - control))
        assert row["runs"] == 20


@pytest.mark.parametrize("name", ["converged", "is_equilibrium"])
def test_boolean_interval_is_the_adjusted_wald_interval(sweep, name):
    for row in sweep.compare_cells(name).iter_rows(named=True):
        treated, control = get_pairs(sweep, row, name)
        gain, loss = ((treated & ~control).sum() + 1) / 22, ((control & ~treated).sum() + 1) / 22
        half_width = stats.norm.ppf(0.975) * np.sqrt((gain + loss - (gain - loss) ** 2) / 22)
        expected = np.clip([gain - loss - half_width, gain - loss + half_width], -1, 1)
        assert (row[f"{name}_low"], row[f"{name}_high"]) == pytest.approx(expected)


def test_baseline_is_a_label_a_value_or_the_first_cell(sweep):
    expected = sweep.compare_cells()
    assert expected["baseline_cell"].to_list() == [0] * 5
    assert expected["residual"].is_null().all()
    for baseline in {"bias": 0, "sender": "Q"}, {"bias": "0/1", "sender": ct.QLearner()}:
        assert sweep.compare_cells(baseline=baseline).equals(expected)


def test_only_runs_of_both_cells_are_paired(run_sweep, tmp_path):
    run_sweep({"bias": [0, 0.2]}, runs=3, out=tmp_path)
    run_sweep({"bias": [0.1, 0.2]}, runs=5, first_run=1, out=tmp_path)
    table = study.load(tmp_path).compare_cells("information")
    assert table["runs"].to_list() == [2, 3]
    expected = run_sweep({"bias": [0, 0.1]}, runs=2, first_run=1).compare_cells("information")
    assert table[0].equals(expected)


def test_cell_without_a_baseline_is_omitted(run_sweep):
    sweep = run_sweep([{"bias": [0, 0.1], "alpha": [0.1]}, {"bias": [0.1], "alpha": [0.2]}])
    assert sweep.compare_cells(baseline={"bias": 0})["bias", "alpha"].rows() == [(0.1, 0.1)]


def test_persuasion_learners_are_compared():
    grid = {"learner": {"Types": bp.Hedge(), "Actions": bp.LinearBandit()}}
    sweep = study.sweep(bp.games.two_thresholds(), grid=grid, rounds=50, runs=4, seed=0)
    expected = np.diff(sweep.summary("regret")["regret"])
    np.testing.assert_allclose(sweep.compare_cells("regret")["regret"], expected)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"baseline": {"bais": 0}}, "did you mean 'bias'"),
        ({"baseline": {"bias": 0.3}}, "bias=0.3; expected one of 0.0, 0.1"),
        ({"baseline": {"sender": np.eye(2)}}, "expected one of 'Q', 'Exp3', 'Urn'"),
        ({"baseline": {}}, "no cell to compare"),
        ({"measures": "pools"}, "expected numbers"),
    ],
)
def test_invalid_argument_is_rejected(sweep, arguments, reason):
    with pytest.raises(InputError, match=reason):
        sweep.compare_cells(**arguments)
