"""
From laboratory data to an estimated learner
============================================

This example simulates six sessions of Cai and Wang's game, and analyses them as if they were
observed. The data are simulated: the senders learn, and have a taste for the truth. It measures
their overcommunication, and asks which model predicts held-out subjects best.
"""

import matplotlib.pyplot as plt
import polars as pl

from pyalgotalk import cheap_talk as ct
from pyalgotalk import plot

game = ct.games.cai_wang(bias=4)
sender = ct.Ewa(phi=0.9, delta=0, reference=40, temperature=15, truth_bonus=30)
receiver = ct.Ewa(phi=0.9, temperature=8)
data = ct.simulate_play(game, sender, receiver, subjects=36, rounds=30, sessions=6, seed=0)
print(data)

model = ct.Ewa(delta=0, reference=40)
learner = ct.fit_agent(data, sender=model, parameters=["phi", "temperature", "truth_bonus"])
fits = {"ewa": learner, **ct.fit_models(data, models=["uniform", "level_k", "attractions"])}
with pl.Config(float_precision=3, tbl_width_chars=120):
    print(ct.compare(data).select("benchmark", "information", "excess_information").head(3))
    print(ct.compare_fits(fits))
print(learner)  # The true values are 0.9, 15 and 30.

_, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
plot.play_policy(data, ax=left)
plot.play_course(data, ["information", "truthful_share"], ax=right)
plt.show()
