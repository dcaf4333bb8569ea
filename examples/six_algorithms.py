"""
Does the top pool survive six algorithms?
=========================================

A biased Q-learner pools the highest states on one message. A referee asks whether that is a
property of Q-learning. We give the same game to four other built-in learners, and to Thompson
sampling, which we write ourselves as a ``CompiledAgent``. Run r of every learner meets the same
states, so we compare each with Q-learning run by run.

The top pool grows with the bias under four of the six. It stays small under UCB and Thompson
sampling. Those two fix each state's next message in advance, so the Bayesian receiver, who observes
the policy, also observes their experiments.
"""

import numpy as np
from matplotlib import pyplot as plt

from pyalgotalk import cheap_talk as ct
from pyalgotalk import plot, study


def update(memory, transition, parameters):
    """Slots 0 to 2 hold each message's mean payoff, its count, and a draw from its posterior."""
    choice = transition.choice
    memory[1, choice] += 1
    memory[0, choice] += (transition.reward - memory[0, choice]) / memory[1, choice]
    for other in range(memory.shape[1]):
        deviation = parameters.deviation / np.sqrt(memory[1, other])
        memory[2, other] = transition.rng.normal(memory[0, other], deviation)


def compute_policy(memory, probabilities, parameters):
    probabilities[memory[2].argmax()] = 1


thompson = ct.CompiledAgent(update, compute_policy, [0, 1, np.eye(9)], {"deviation": 0.1})
senders = {
    "Q-learning": ct.QLearner(init="revealing"),
    "UCB": ct.Ucb(),
    "Policy gradient": ct.PolicyGradient(),
    "Regret matching": ct.RegretMatching(),
    "EWA": ct.Ewa(),
    "Thompson sampling": thompson,
}
grid = {"bias": [0.05, 0.1, 0.2], "sender": senders}
result = study.sweep(ct.Game(states=9), grid=grid, runs=8, periods=20_000, snapshots=20, seed=0)

differences = result.compare_cells("mean_top_pool", baseline={"sender": "Q-learning"})
print(differences.filter(bias=0.1).select("sender", "^mean_top_pool.*$"))

ax = plot.curve(result, "bias", "mean_top_pool")
ax.set(ylabel="States in the top pool, of 9", ylim=(0.5, 9.5))
plot.welfare(result, player="receiver")
plt.show()
