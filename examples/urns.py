"""
How often do urns fail to invent a language?
============================================

In Lewis's game both sides win when the action matches the state, and messages have no meaning at
first. Urn learners reinforce by payoff. With two states they always find a code. With more, some
runs end in partial pooling, where two states share a message permanently. Urns that forget and
experiment a little end there less often.
"""

import matplotlib.pyplot as plt
import polars as pl

from pyalgotalk import cheap_talk as ct
from pyalgotalk import plot

urns = {"Plain": ct.Urn(), "Forgets and experiments": ct.Urn(forgetting=0.05, experimentation=0.02)}
tables = []
for states in (2, 3, 4, 6, 8, 12):
    for name, urn in urns.items():
        runs = ct.simulate(ct.Game.lewis(states), urn, urn, runs=128, periods=100_000, seed=0).runs
        # A code lets the receiver match every state, so a pool loses at least 1/states.
        pooled = pl.col("greedy_receiver_payoff") < 1 - 0.5 / states
        tables.append(runs.select(states=states, urn=pl.lit(name), partial_pooling=pooled))

ax = plot.curve(pl.concat(tables), "states", "partial_pooling", by="urn")
ax.set_ylabel("Share of runs in partial pooling")
plt.show()
