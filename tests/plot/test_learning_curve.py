"""The plot of realised payoffs over time."""

import numpy as np
import pytest

from pyalgotalk import InputError, plot, study
from pyalgotalk import cheap_talk as ct

SIZE = {"runs": 4, "periods": 300, "seed": 0}


def test_curve_is_the_mean_of_the_windows_and_marks_a_shock():
    first = ct.simulate(ct.Game(5, 0.2), ct.Urn(), payoff_window=100, **SIZE)
    result = first.resume(200, game=ct.Game(5))
    curve, shock = plot.learning_curve(result, "sender_payoff", ax=plot.figure()).lines
    windows = result.curve["sender_payoff"].to_numpy().reshape(4, 5)
    np.testing.assert_allclose(curve.get_xydata().T, [range(100, 501, 100), windows.mean(axis=0)])
    assert shock.get_xdata()[0] == 300


def test_sweep_has_a_curve_for_each_cell_and_side():
    sweep = study.sweep(ct.Game(5), ct.Urn(), grid={"bias": [0, 0.1]}, payoff_window=100, **SIZE)
    assert len(plot.learning_curve(sweep, ax=plot.figure()).lines) == 4


def test_sweep_marks_the_start_of_a_phase():
    grid = {"then.periods": [200], "then.bias": [0.1]}
    sweep = study.sweep(ct.Game(5), ct.Urn(), grid=grid, payoff_window=100, **SIZE)
    _, shock = plot.learning_curve(sweep, "sender_payoff", ax=plot.figure()).lines
    assert shock.get_xdata()[0] == 300


def test_result_without_windows_names_the_argument():
    with pytest.raises(InputError, match="payoff_window"):
        plot.learning_curve(ct.simulate(ct.Game(5), ct.Urn(), **SIZE))
