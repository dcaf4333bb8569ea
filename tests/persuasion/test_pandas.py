"""pandas arguments, whose labels may be in a different order from the game's names."""

import pandas as pd
import polars as pl
import pytest

from pyalgotalk import InputError
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp

GAME = bp.games.two_thresholds()
TYPE_FREQUENCIES = pd.Series(["strict"] * 3 + ["lenient"]).value_counts(normalize=True)


def get_state_after_frequencies(weights):
    sender = bp.LiveSender(GAME, bp.Hedge(), seed=0)
    sender.observe_frequencies(weights)
    return sender.__getstate__()["state"]


def simulate_type_counts(sequence):
    return bp.simulate(GAME, bp.Hedge(), sequence, rounds=100, seed=0).runs["type_counts"].to_list()


def build_game_from_frame(prior):
    frame = bp.games.prosecutor().to_frame().drop("prior")
    names = {"guilty": "lenient", "innocent": "strict"}
    return bp.Game.from_frame(frame.with_columns(pl.col("state").replace(names)), prior)


@pytest.mark.parametrize(
    "call",
    [
        lambda weights: bp.solve(GAME, weights).exact_weights,
        lambda weights: simulate_type_counts(bp.Independent(weights)),
        lambda weights: simulate_type_counts(bp.Switching([weights, 0])),
        get_state_after_frequencies,
        build_game_from_frame,
    ],
)
def test_weights_are_matched_by_label(call):
    assert (
        call(TYPE_FREQUENCIES) == call([0.25, 0.75]) == call(pd.Series([0.25, 0.75], index=[3, 8]))
    )
    assert call(TYPE_FREQUENCIES) != call([0.75, 0.25])
    with pytest.raises(InputError, match="order ambiguous"):
        call(pd.Series([0.75, 0.25], index=[1, 0]))


@pytest.mark.parametrize(
    "call",
    [
        lambda prior: bp.Game(prior, GAME.sender, GAME.receivers),
        lambda prior: ct.Game(2, prior=prior),
    ],
)
def test_labelled_series_is_rejected_for_positional_argument(call):
    with pytest.raises(InputError, match=r"prior is .* order ambiguous"):
        call(TYPE_FREQUENCIES)


def test_dataframe_is_accepted_only_with_default_index():
    assert bp.Game(GAME.prior, pd.DataFrame(GAME.sender), GAME.receivers).sender == GAME.sender
    with pytest.raises(InputError, match=r"sender is .* order ambiguous"):
        bp.Game(GAME.prior, pd.DataFrame(GAME.sender, index=GAME.actions), GAME.receivers)
