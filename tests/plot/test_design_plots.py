"""The plots of receivers who err, and of both sides' payoffs."""

import numpy as np
import pytest

from pyalgotalk import InputError, plot
from pyalgotalk import persuasion as bp

JUDGE = bp.games.prosecutor()


def test_concavification_draws_an_approximate_receiver():
    ax = plot.concavification(JUDGE, response=bp.Approximate(0.2), ax=plot.figure())
    belief, payoff = ax.lines[0].get_xydata().T
    assert set(payoff[belief < 0.6]) == {0}
    assert set(payoff[belief > 0.6]) == {1}
    assert np.interp(0.3, *ax.lines[2].get_xydata().T) == pytest.approx(0.5)


def test_concavification_draws_a_logit_receiver():
    ax = plot.concavification(JUDGE, response=bp.Logit(100), ax=plot.figure())
    belief, payoff = ax.lines[0].get_xydata().T
    assert payoff == pytest.approx(1 / (1 + np.exp(100 * (1 - 2 * belief))))
    assert np.interp(0.3, *ax.lines[1].get_xydata().T) == pytest.approx(0.567910, abs=1e-6)


def test_fragility_draws_the_scheme_and_the_optimum():
    scheme = bp.solve(JUDGE, response=bp.Approximate(0.2)).scheme
    best, evaluated, _ = plot.fragility(scheme, ax=plot.figure()).lines
    margins = best.get_xdata()
    assert best.get_ydata() == pytest.approx(0.6 / (1 + margins))
    assert evaluated.get_ydata() == pytest.approx(np.where(margins <= 0.2, 0.5, 0))
    best, evaluated, _ = plot.fragility(bp.solve(JUDGE), precisions=[100], ax=plot.figure()).lines
    assert [*best.get_ydata(), *evaluated.get_ydata()] == pytest.approx([0.56791, 0.3], abs=1e-5)
    with pytest.raises(InputError, match="not both"):
        plot.fragility(scheme, margins=[1], precisions=[1])


def test_payoff_set_is_drawn_with_silence_and_revelation():
    edge, silence, revelation = plot.payoff_set(JUDGE, ax=plot.figure()).lines
    assert edge.get_xydata().tolist() == [[0, 0.7], [0.6, 0.7], [0.3, 1], [0, 0.7]]
    assert [line.get_xydata().tolist() for line in (silence, revelation)] == [
        [[0, 0.7]],
        [[0.3, 1]],
    ]


def test_regions_draws_any_number_of_types():
    ax = plot.regions(bp.games.random(types=100, actions=3, states=3, seed=0), ax=plot.figure())
    assert ax.get_legend().get_texts()[0].get_text() == "Boundaries of 100 types"
