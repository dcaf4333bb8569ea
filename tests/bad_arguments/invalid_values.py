"""Values of an unexpected type, and numbers at or beyond the bounds of a parameter."""

import math
from fractions import Fraction

import numpy as np
import polars as pl
from hypothesis import strategies as st

from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp

WRONG_TYPE_VALUES = [
    None,
    True,
    "",
    "1/0",
    "x",
    "\0",
    "*",
    "x" * 300,
    "\ud800",
    b"1",
    b"\xff",
    1j,
    int,
    object(),
]
WRONG_TYPE_VALUES += [
    [],
    [[]],
    [None],
    {},
    {1},
    {1: 2},
    {"": []},
    {"kind": 1},
    {"bias": [[]]},
    range(2**70),
]
WRONG_TYPE_VALUES += [np.array(1), np.eye(2), np.zeros((2, 2, 2)), np.array(["a"]), pl.DataFrame()]
WRONG_TYPE_VALUES += [ct.Game(3), ct.QLearner(), bp.games.prosecutor(), bp.Hedge()]
EXTREME_NUMBERS = [
    -1,
    0,
    1,
    2**64,
    -(10**30),
    10**400,
    0.5,
    1e308,
    5e-324,
    math.nan,
    math.inf,
    "1e-1000",
]
EXTREME_NUMBERS += [Fraction(1, 3), 1 - Fraction(1, 10**400)]

COLUMNS = ["run", "period", "rounds", "regret", "bound", "bias", "x", "y"]
COLUMNS += ["monotone_policy", "sender_payoff", "receiver_payoff"]
COLUMN_VALUES = [[math.nan] * 2, [math.inf, -math.inf], [1e308, -1e308], [None, None], [None, 1.0]]
COLUMN_VALUES += [
    ["a", "b"],
    [True, False],
    [[], []],
    [["a"], ["b"]],
    [[-5], [None]],
    [{"a": 1}] * 2,
]
FRAMES = [pl.DataFrame(dict.fromkeys(COLUMNS, cells)) for cells in COLUMN_VALUES]

invalid_values = st.recursive(
    st.sampled_from(WRONG_TYPE_VALUES + EXTREME_NUMBERS) | st.integers(-2, 9),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["kind", "bias", "0"]), inner, max_size=2)
    ),
    max_leaves=4,
)
