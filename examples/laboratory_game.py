"""
Do algorithms say more than equilibrium allows?
===============================================

In Cai and Wang's laboratory game, people revealed more than the most informative equilibrium
predicts. This example computes that game's table of equilibria in its own points, and compares a
Q-learning sender with it.
"""

import matplotlib.pyplot as plt
import polars as pl

from pyalgotalk import cheap_talk as ct

rows = []
for bias in (0.5, 1.2, 2.0, 4.0):
    game = ct.games.cai_wang(bias)
    best = ct.best_equilibrium(game)
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.05))
    runs = ct.simulate(game, sender, runs=64, periods=50_000, seed=0).runs
    rows.append(
        {
            "bias": bias,
            "pools": best.pools,
            "actions": best.actions,
            "information": best.information,
            "sender": best.sender_payoff,
            "receiver": best.receiver_payoff,
            "receiver, learned": runs["greedy_receiver_payoff"].to_numpy().mean(),
        }
    )
table = pl.DataFrame(rows)
with pl.Config(float_precision=3, fmt_table_cell_list_len=5, tbl_width_chars=120):
    print(table)

_, ax = plt.subplots(layout="constrained")
ax.plot(table["bias"], table["receiver"], "o--", label="Most informative equilibrium")
ax.plot(
    table["bias"], table["receiver, learned"], "s-", label="Learned policy, without exploration"
)
ax.set(xlabel="Sender's bias", ylabel="Receiver's points")
ax.legend()
plt.show()
