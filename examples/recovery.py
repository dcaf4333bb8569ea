"""
Does advice recover when a bias is removed?
===========================================

A sender learns with a bias of 0.2, and pools the top ten of fifteen states. Then the bias is
removed, and the sender resumes from its learned Q-values. The receiver's payoff recovers, but the
language does not: the top pool stays twice as large as that of a sender who was never biased.
"""

import matplotlib.pyplot as plt

from pyalgotalk import cheap_talk as ct
from pyalgotalk import plot

aligned, sender = ct.Game(15, bias=0), ct.QLearner()
biased = ct.simulate(
    ct.Game(15, bias=0.2), sender, runs=64, periods=200_000, payoff_window=4000, seed=0
)
debiased = biased.resume(300_000, game=aligned)
never_biased = ct.simulate(aligned, sender, runs=64, periods=500_000, seed=0)

figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
plot.learning_curve(debiased, "receiver_payoff", ax=axes[0]).set_title("The bias ends at the line")
plot.policies(debiased, ax=axes[1]).set_title("Once biased")
plot.policies(never_biased, ax=axes[2]).set_title("Never biased")
plt.show()
