"""The compiled agents that tests share. Each distinct pair of functions costs a compilation."""

import numpy as np

from pyalgotalk import cheap_talk as ct


def update_value(memory, transition, parameters):
    error = transition.reward - memory[0, transition.choice]
    memory[0, transition.choice] += parameters.alpha * error


def choose_greedily(memory, probabilities, parameters):
    probabilities[memory[0].argmax()] = 1


def create_q_learner(table=0, alpha=0.1, epsilon=0.15, **options):
    return ct.CompiledAgent(
        update_value, choose_greedily, [table], {"alpha": alpha}, epsilon, **options
    )


def draw_table(row_count, column_count):
    """Returns initial values without ties, on which `argmax` and `QLearner` agree."""
    return -np.random.default_rng(0).random((row_count, column_count))


def record_transition(memory, transition, parameters):
    """Slot 0 is an urn. The others hold the last transition of each context."""
    memory[0, transition.choice] += max(transition.reward + 1, 0)
    for choice in range(memory.shape[1]):
        memory[1, choice] = transition.payoffs[choice]
        memory[2, choice] = transition.probabilities[choice]
        memory[3, choice] = transition.rng.random()
    memory[4, 0], memory[4, 1] = transition.period, transition.context
    memory[4, 2], memory[4, 3] = transition.state, transition.action


def choose_proportionally(memory, probabilities, parameters):
    total = 0.0
    for weight in memory[0]:
        total += weight
    for choice in range(len(probabilities)):
        probabilities[choice] = memory[0, choice] / total


def create_recording_urn(**options):
    return ct.CompiledAgent(record_transition, choose_proportionally, [1, 0, 0, 0, 0], **options)
