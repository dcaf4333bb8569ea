"""Common mistakes get a one-line message that names the argument once."""

import polars as pl
import pytest

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp

JUDGE = bp.games.prosecutor()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ct.simulate(ct.Game(), ct.QLearner), r"write QLearner\(\)"),
        (lambda: ct.simulate(ct.Game(), ct.Softmax()), "one of the kinds 'q_learner', 'exp3'"),
        (lambda: ct.simulate(JUDGE, ct.QLearner()), "the other model's Game"),
        (lambda: bp.solve("game.csv"), "it must be a persuasion Game"),
        (lambda: ct.Game(2, prior=0.5), "it must be a list"),
        (lambda: bp.simulate(JUDGE, types={"judge": 1}), "a rule such as Independent"),
        (lambda: bp.simulate(JUDGE, types=pl.Series([0, None])), "neither an index nor a name"),
    ],
)
def test_error_names_argument_once(call, message):
    with pytest.raises(InputError, match=rf"\A\w+ is (?!.*\w+ is shape).*{message}.*\Z"):
        call()
