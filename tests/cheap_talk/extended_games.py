"""Extended games that the tests share. All have four states."""

import numpy as np

from pyalgotalk import cheap_talk as ct

NOISY_IDENTITY = [[0.7 if x == y else 0.1 for y in range(4)] for x in range(4)]
COARSE_SIGNAL = [[0.9, 0.1, 0], [0.5, 0.5, 0], [0, 0.75, 0.25], [0, 0.2, 0.8]]
BINARY_SIGNAL = [[1, 0], [0.75, 0.25], [0.25, 0.75], [0.2, 0.8]]
DRIFT = [[0.5, 0.5, 0, 0], [0.2, 0.4, 0.4, 0], [0, 0.2, 0.4, 0.4], [0, 0, 0.25, 0.75]]
LOWER_BOUNDS = np.tri(4, dtype=bool)
TABLE = [[2, 1, 0, -1], [0, 2, 1, 0], [-1, 0, 2, 2]]


def build_disclosure_game(state_count, **fields):
    """The sender prefers higher actions, and can prove the state or send the last message."""
    mask = np.column_stack([np.eye(state_count), np.ones(state_count)])
    return ct.Game(state_count, 1, messages=state_count + 1, feasible_messages=mask, **fields)


GAMES = {
    "senders": ct.MultiSenderGame(4, [0.2, -0.1]),
    "feasible": ct.Game(4, 0.3, feasible_messages=LOWER_BOUNDS),
    "sender-signal": ct.Game(4, 0.1, sender_signal=COARSE_SIGNAL, lying_cost=0.25),
    "receiver-signal": ct.Game(4, 0.1, receiver_signal=BINARY_SIGNAL, loss="absolute"),
    "transition": ct.Game(4, 0.1, transition=DRIFT),
    "tables": ct.Game(
        4,
        messages=3,
        sender=[TABLE, TABLE[::-1], TABLE],
        receiver=[TABLE, TABLE, TABLE[::-1]],
        receiver_signal=BINARY_SIGNAL,
    ),
    "everything": ct.MultiSenderGame(
        4,
        [0.2, [0, -0.1, -0.2, 0]],
        messages=3,
        feasible_messages=np.tri(3),
        sender_signal=COARSE_SIGNAL,
        receiver_signal=BINARY_SIGNAL,
        transition=DRIFT,
    ),
}
