"""Argument handling that all specifications and validated functions share."""

import inspect

import numpy as np
import pytest

from pyalgotalk import InputError, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp

CHEAP_TALK_GAME, PERSUASION_GAME = ct.Game(2), bp.games.two_thresholds()
ONES, IDENTITY = [1, 1], [[1, 0], [0, 1]]
ARRAY_ARGUMENTS = {
    "prior": ([0.5, 0.5], lambda array: ct.Game(2, prior=array)),
    "payoffs": (IDENTITY, lambda array: ct.Game.from_tables(array, IDENTITY)),
    "rows": (IDENTITY, lambda array: ct.Game.from_tables(list(array), IDENTITY)),
    "receivers": ([IDENTITY], lambda array: bp.Game([0.5, 0.5], IDENTITY, array)),
    "init": (IDENTITY, lambda array: ct.QLearner(init=array)),
    "policy": (ONES, lambda array: ct.measure(CHEAP_TALK_GAME, array)),
    "mixed policy": (IDENTITY, lambda array: ct.measure(CHEAP_TALK_GAME, array)),
    "check_equilibrium policy": (ONES, lambda array: ct.check_equilibrium(CHEAP_TALK_GAME, array)),
    "snapshots": ([1, 2], lambda array: ct.Experiment(snapshots=array)),
    "types": (ONES, lambda array: bp.simulate(PERSUASION_GAME, bp.Hedge(), array)),
    "pattern": (ONES, bp.Periodic),
    "weights": ([0.5, 0.5], lambda array: bp.solve(PERSUASION_GAME, array)),
    "frequencies": ([0.5, 0.5], bp.Independent),
    "scheme": (IDENTITY, lambda array: bp.Scheme(PERSUASION_GAME, array)),
    "grid": (
        [0, 1],
        lambda array: study.sweep(CHEAP_TALK_GAME, ct.QLearner(), grid={"bias": array}, periods=1),
    ),
}


@pytest.mark.parametrize("name", ARRAY_ARGUMENTS)
def test_array_with_masked_entry_is_rejected(name):
    values, call = ARRAY_ARGUMENTS[name]
    array = np.ma.array(values, mask=False)
    call(array)
    array.mask.flat[-1] = True
    with pytest.raises(InputError, match="masked"):
        call(array)


@pytest.mark.parametrize("name", ["states", "bias"])
def test_masked_scalar_is_rejected(name):
    with pytest.raises(InputError, match="masked"):
        ct.Game(**{name: np.ma.array(3, mask=True)})


def test_signature_shows_default_factories_as_calls():
    signature = str(inspect.signature(ct.QLearner))
    assert signature.startswith("(alpha=0.1, exploration=EpsilonGreedy(), ")
    assert "kind" not in signature
