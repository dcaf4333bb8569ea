"""One side's observed choices, as cells of that side's policy table."""

from typing import NamedTuple

import numpy as np

from pyalgotalk.cheap_talk.laboratory._payoffs import create_action_grid
from pyalgotalk.cheap_talk.laboratory.data import PlayData
from pyalgotalk.cheap_talk.laboratory.plays import Integers, Side, find_nearest_indices


class Choices(NamedTuple):
    """For each choice: its play, its subject, and its index in the flattened policy."""

    plays: Integers
    subjects: Integers
    cells: Integers


def list_choices(data: PlayData, side: Side) -> Choices:
    """Returns the choices that `fit_agent` counts for `side`."""
    data._validate_has_choices(side)
    arrays, order = data._arrays, data._group_by_subject(side)[0]
    if side == "sender":
        cells = arrays.states[order] * data.game.message_count + arrays.messages[order]
        return Choices(order, arrays.senders[order], cells)
    order, grid = order[~np.isnan(arrays.actions[order])], create_action_grid(data.game)
    cells = arrays.messages[order] * len(grid) + find_nearest_indices(grid, arrays.actions[order])
    return Choices(order, arrays.receivers[order], cells)
