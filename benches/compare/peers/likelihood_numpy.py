"""Log-likelihoods of senders in NumPy, vectorised over subjects. Plays are by round and subject."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


def sum_log_probabilities(logits: Floats, messages: Integers) -> float:
    """Returns the log-likelihood of `messages` under `logits` by subject and message."""
    logits = logits - logits.max(axis=1, keepdims=True)
    chosen = logits[np.arange(len(messages)), messages]
    return float(chosen.sum() - np.log(np.exp(logits).sum(axis=1)).sum())


def compute_q_learning(
    plays: tuple[Integers, Integers, Floats], size: int, alpha: float, temperature: float
) -> float:
    """Softmax Q-learning from zeros. `plays` has the states, the messages and the payoffs."""
    subjects, total = np.arange(plays[0].shape[1]), 0.0
    q = np.zeros((len(subjects), size, size))
    for states, messages, payoffs in zip(*plays, strict=True):
        total += sum_log_probabilities(q[subjects, states] / temperature, messages)
        q[subjects, states, messages] += alpha * (payoffs - q[subjects, states, messages])
    return total


def compute_ewa(
    plays: tuple[Integers, Integers, Floats],
    expected_payoffs: Floats,
    phi: float,
    delta: float,
    temperature: float,
    truth_bonus: float,
    spillover: float,
) -> float:
    """EWA with κ = 0 from zeros. `expected_payoffs` is by state and message."""
    subjects, total, size = np.arange(plays[0].shape[1]), 0.0, len(expected_payoffs)
    attractions, experience = np.zeros((len(subjects), size, size)), np.ones((len(subjects), size))
    weight_table = np.where(np.eye(size), 1.0, spillover)
    for states, messages, payoffs in zip(*plays, strict=True):
        scores = attractions[subjects, states]
        scores[subjects, states] += truth_bonus
        total += sum_log_probabilities(scores / temperature, messages)
        reinforcements = delta * expected_payoffs[states]
        reinforcements[subjects, messages] = payoffs
        weights = weight_table[states]
        retained = (1 - weights * (1 - phi)) * experience
        experience = retained + weights
        attractions *= (retained / experience)[:, :, None]
        attractions += (weights / experience)[:, :, None] * reinforcements[:, None, :]
    return total
