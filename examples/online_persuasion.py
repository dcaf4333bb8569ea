"""
What does it cost a prosecutor to see only the verdicts?
========================================================

Three types of judge convict once guilt is 40%, 60% or 80% likely. ``Hedge`` observes each judge's
type after the trial. The other learners see only the verdict.
"""

import matplotlib.pyplot as plt

from pyalgotalk import persuasion as bp

game = bp.Game(
    prior=[0.7, 0.3],
    sender=[[0, 0], [1, 1]],
    receivers=[[[threshold, 0], [0, 1 - threshold]] for threshold in (0.4, 0.6, 0.8)],
)
judges, horizons = bp.Independent([0.5, 0.4, 0.1]), [100, 1_000, 10_000, 100_000]

figure, ax = plt.subplots(figsize=(5.2, 3.6), layout="constrained")
for learner in bp.BlockExploration(), bp.LinearBandit(), bp.GuardedThompson(), bp.Hedge():
    results = [
        bp.simulate(game, learner, judges, rounds=horizon, runs=16, seed=0) for horizon in horizons
    ]
    regrets = [result.runs["regret"].to_numpy().mean() for result in results]
    ax.loglog(horizons, regrets, "o-", label=type(learner).__name__)
ax.set(xlabel="Trials", ylabel="Convictions lost for each trial")
ax.legend()
plt.show()
