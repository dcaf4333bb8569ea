"""
From babbling to commitment
===========================

How much does the receiver gain from a mediator, or from the power to commit? This example solves
Cai and Wang's laboratory game under each protocol as the sender's bias grows, and draws what the
receiver earns against a Q-learning sender on the same axes.
"""

import matplotlib.pyplot as plt
import polars as pl

from pyalgotalk import cheap_talk as ct
from pyalgotalk import study

CURVES = {
    "stochastic_delegation": ("Stochastic delegation", ":"),
    "delegation": ("Delegation", "--"),
    "commitment": ("Commitment by the sender", "-."),
    "mediation": ("Mediation", "-"),
    "best_for_receiver": ("Cheap talk", "-"),
    "babbling": ("Babbling", ":"),
}

table = pl.concat(
    ct.benchmarks(ct.games.cai_wang(step / 8)).with_columns(bias=step / 8) for step in range(49)
).with_columns(pl.col("benchmark").str.strip_prefix("unconstrained_"))

sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.05))
grid = {"bias": [step / 2 for step in range(13)]}
sweep = study.sweep(ct.games.cai_wang(), sender, grid=grid, runs=16, periods=50_000, seed=0)
learned = sweep.runs.group_by("bias").agg(pl.col("greedy_receiver_payoff").mean()).sort("bias")

_, ax = plt.subplots(figsize=(8, 4.5), layout="constrained")
for name, (label, line_style) in CURVES.items():
    rows = table.filter(benchmark=name)
    ax.plot(rows["bias"], rows["receiver_payoff"], line_style, label=label)
ax.plot(*learned, "ko", markersize=4, label="Q-learner, without exploration")
ax.set(xlabel="Sender's bias", ylabel="Receiver's points")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
plt.show()
