"""Input for check.py: type checkers must report the marked lines and no others."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl

from pyalgotalk import cheap_talk as ct
from pyalgotalk import files, study
from pyalgotalk import persuasion as bp

game = ct.Game(3, "1/3", prior=["1/3", 0.5, Fraction(1, 6)])
ct.Game(np.int64(3), np.float32(1), prior=np.ones(3) / 3)
ct.simulate(game, ct.QLearner(init=np.eye(3)), runs=np.int64(2), snapshots=range(5))
judge = bp.Game(pl.Series([0.5, 0.5]), [range(2), (1, 2)], np.zeros((1, 2, 2)), states=["a", "b"])
bp.simulate(judge, bp.Hedge(), [0, 0, 0])
bp.simulate(judge, bp.Hedge(), np.zeros(3, int))
bp.Independent({"strict": "1/3", "lenient": "2/3"})
study.load("directory")
files.read_game(Path("game.csv"))

# Fields that were passed as strings or arrays are read back as numbers.
print(1 - game.bias, game.states - 1, 1 - ct.QLearner().alpha, judge.prior[0] / 2)

ct.Game(None)  # type error
ct.Game(3, loss=[2])  # type error
ct.Game(3, prior=0.5)  # type error
ct.Game(3, prior=[None])  # type error
ct.Game(3, bais=0.1)  # type error
ct.QLearner(exploration=0.1)  # type error
ct.simulate(judge, ct.QLearner())  # type error
ct.simulate(game, ct.BayesianReceiver())  # type error
ct.simulate(game, ct.QLearner(), runs="many")  # type error
bp.Game([0.5, 0.5], [0, 1], [[[0, 1]]])  # type error
bp.solve(game)  # type error
bp.simulate(judge, ct.QLearner())  # type error
study.load(3)  # type error
