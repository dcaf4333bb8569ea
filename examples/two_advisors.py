"""
Is a second advisor worth having?
=================================

A receiver hears one Q-learning advisor, or two. The second has the same bias as the first, or the
opposite one. Each advisor explores 15% of the time, and a second opinion helps the receiver to tell
advice from noise: it cuts the loss by half or more. The direction of the second bias matters much
less. Opposed advisors each pool the states at their own end, which the other one tells apart.
"""

import matplotlib.pyplot as plt
import polars as pl

from pyalgotalk import cheap_talk as ct
from pyalgotalk import plot

panels = {"One advisor": [1], "Two, like biases": [1, 1], "Two, opposite biases": [1, -1]}
tables = []
for name, signs in panels.items():
    for bias in (0, 0.05, 0.1, 0.15, 0.2, 0.3):
        game = ct.MultiSenderGame(states=10, biases=[sign * bias for sign in signs])
        runs = ct.simulate(game, ct.QLearner(), runs=16, periods=60_000, seed=0).runs
        tables.append(runs.select("receiver_payoff", bias=float(bias), panel=pl.lit(name)))

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
plot.curve(pl.concat(tables), "bias", "receiver_payoff", by="panel", ax=left)

opposed = ct.MultiSenderGame(states=10, biases=[0.1, -0.1])
plot.policies(ct.simulate(opposed, ct.QLearner(), runs=16, periods=60_000, seed=0), ax=right)
right.set_title("Biases 0.1 and −0.1")
plt.show()
