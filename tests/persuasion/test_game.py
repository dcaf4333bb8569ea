"""Construction and validation of `Game`, conversion to and from frames, and random games."""

import pickle
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from pyalgotalk import InputError, LimitError
from pyalgotalk import persuasion as bp

PROSECUTOR = {"prior": [0.3, 0.7], "sender": [[0, 0], [1, 1]], "receivers": [[[0, 1], [1, 0]]]}


def test_equivalent_number_types_give_equal_games():
    game = bp.Game(**PROSECUTOR)
    variants = [
        bp.Game(**{name: np.array(value, dtype) for name, value in PROSECUTOR.items()})
        for dtype in (np.float64, np.float32, object)
    ]
    variants.append(bp.Game(["3/10", Fraction(7, 10)], game.sender, [np.array([[0, 1], [1, 0]])]))
    variants.append(bp.Game([0.1 + 0.2, 0.7], np.array(game.sender, bool), game.receivers))
    variants.append(pickle.loads(pickle.dumps(game)))
    assert {game} == set(variants)
    assert bp.solve(variants[-1]).value == 0.6


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"prior": [0.3, 0.6]}, "prior sums to 0.9"),
        ({"prior": [1.5, -0.5]}, r"prior\[1\] is -0.5"),
        ({"prior": []}, "prior is empty"),
        ({"sender": []}, "sender is empty"),
        ({"receivers": []}, "receivers is empty"),
        ({"sender": [[0, 0], [1]]}, r"sender\[1\] has 1 payoffs; expected 2"),
        ({"sender": [[0, 0], [1, 1e300]]}, r"sender\[1\]\[1\] is 1e300"),
        ({"receivers": [[[0, 1]]]}, r"receivers\[0\] has 1 rows; expected 2"),
        ({"receivers": [[[0, 1], [1, np.nan]]]}, r"receivers\[0\]\[1\]\[1\] is nan"),
        ({"receivers": np.array([[[0, np.inf], [1, 0]]])}, r"receivers\[0\]\[0\]\[1\] is inf"),
        ({"receivers": [[0, 1], [1, 0]]}, "by type, action and state"),
        ({"states": ["one"]}, "states has 1 name; expected 2"),
        ({"actions": ["go", "go"]}, "actions has the name 'go' 2 times"),
    ],
)
def test_invalid_game_error_names_the_entry(overrides, message):
    with pytest.raises(InputError, match=message):
        bp.Game(**PROSECUTOR | overrides)


def test_frame_round_trip():
    exact = bp.Game([0.5, 0.5], [[0, Fraction(1, 10**30 + 1)]], [[[1, 2]]])
    for game in (bp.games.two_thresholds(), bp.games.two_stocks(), exact):
        assert bp.Game.from_frame(game.to_frame()) == game


def test_from_frame_ignores_row_order_with_integer_labels():
    game = bp.games.random(types=2, actions=3, states=12, seed=0)
    assert bp.Game.from_frame(game.to_frame().sample(fraction=1, shuffle=True, seed=0)) == game


def test_from_frame_accepts_missing_type_column_and_named_prior():
    frame = bp.games.prosecutor().to_frame().drop("type", "prior")
    game = bp.Game.from_frame(frame, prior={"innocent": 0.7, "guilty": 0.3})
    assert (game.states, game.types) == (("guilty", "innocent"), None)
    assert bp.solve(game).value == 0.6


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda frame: frame.drop("sender"), "no column 'sender'"),
        (lambda frame: frame.drop("prior"), "give the prior once"),
        (lambda frame: frame[1:], "no row for type 'lenient', action 'reject', state 'good'"),
        (lambda frame: frame.with_columns(sender=pl.int_range(8)), "sender for action 'reject'"),
        (lambda frame: frame.with_columns(receiver=None), "receiver for type 'lenient'"),
        (lambda frame: frame.with_columns(state=None), "no state in row 0"),
        (lambda frame: frame.to_dict(), "polars DataFrame"),
    ],
)
def test_invalid_frame_error_names_the_entry(transform, message):
    with pytest.raises(InputError, match=message):
        bp.Game.from_frame(transform(bp.games.two_thresholds().to_frame()))


def test_random_game_is_determined_by_seed():
    first, repeated, other = (
        bp.games.random(types=2, actions=3, states=4, seed=seed, bound=5) for seed in (7, 7, 8)
    )
    assert first == repeated != other
    assert first.shape == (2, 3, 4)
    assert set(np.ravel(first.receivers)) == {0, 1, 2, 3, 4}
    with pytest.raises(LimitError, match="payoffs"):
        bp.games.random(types=10**6, actions=10**6, states=10**6, seed=0)
