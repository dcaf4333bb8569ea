"""Plots of regret curves and their bounds."""

import numpy as np
import pytest
from online_support import create_judges_game

from pyalgotalk import persuasion as bp
from pyalgotalk import plot

JUDGES = create_judges_game(0.4, 0.6, 0.8)


def get_y_values(ax):
    return np.concatenate([line.get_ydata() for line in ax.lines]).astype(float)


@pytest.mark.parametrize("learner", [bp.LinearBandit(), bp.BlockExploration()], ids=repr)
def test_no_bound_is_drawn_above_the_range_of_the_payoffs(learner):
    result = bp.simulate(JUDGES, learner, rounds=1000, runs=2, seed=0)
    assert np.nanmax(get_y_values(plot.regret(result, ax=plot.figure()))) < 1
    assert np.nanmax(get_y_values(plot.regret(result.curve, ax=plot.figure()))) == 1


def test_overlaid_curves_have_distinct_colors_and_labels():
    ax = plot.figure()
    for learner in bp.Hedge(), bp.Thompson(), bp.Thompson(margin=0.1):
        plot.regret(bp.simulate(JUDGES, learner, rounds=100, runs=4, seed=0), ax=ax)
    legend = ax.get_legend()
    labels = [text.get_text() for text in legend.get_texts()]
    assert labels[:4] == ["Hedge", "Thompson", "Thompson (2)", "Proved bound"]
    assert len({line.get_color() for line in legend.legend_handles[:3]}) == 3
