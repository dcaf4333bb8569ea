"""Ties in logs of rounded numbers, and the exact form in which a commitment is printed."""

import json
import pickle
import re
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from online_support import (
    DEGENERATE_GAMES,
    create_judges_game,
    create_random_game,
    simulate_rounds,
)

from pyalgotalk import InputError, files
from pyalgotalk import persuasion as bp

JUDGES = create_judges_game(Fraction(1, 3), Fraction(4, 7), Fraction(7, 9))
FORMATS = {
    "8 decimals": "{:.8f}".format,
    "6 decimals": lambda number: str(round(number, 6)),
    "4 decimals": "{:.4f}".format,
    "5 significant digits": "{:.5g}".format,
    "float32": lambda number: str(np.float32(number)),
    "float32 as float64": lambda number: str(float(np.float32(number))),
    "float32 with 8 decimals": lambda number: f"{np.float32(number):.8f}",
}


def build_belief_frame(game, beliefs, **options):
    columns = [f"belief_{state}" for state in game.state_names]
    frame = pl.DataFrame(beliefs, columns, orient="row", **options)
    return frame.with_columns(action=0)


def list_best_responses(game, log, **options):
    return sorted(set(map(tuple, bp.estimate_types(game, log, **options)._actions.tolist())))


@pytest.mark.parametrize("format_number", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("margin", [0, 0.05])
@pytest.mark.parametrize("game", [JUDGES, create_random_game(types=4, seed=1)])
def test_rounded_beliefs_and_schemes_keep_their_best_responses(game, margin, format_number):
    response = bp.Approximate(margin) if margin else None
    for weights in np.eye(game.shape[0]):
        solution = bp.solve(game, weights, response=response)
        expected = sorted(set(map(tuple, solution.actions.tolist())))
        beliefs, table = (
            [list(map(format_number, row)) for row in array.tolist()]
            for array in (solution.scheme.beliefs, solution.scheme.table)
        )
        rows = [(table, signal, 0) for signal in range(len(beliefs))]
        for log in (build_belief_frame(game, beliefs), rows):
            assert list_best_responses(game, log, margin=margin) == expected


def test_float32_columns_keep_their_ties():
    beliefs = bp.posteriors(JUDGES).beliefs
    log = bp.ActionLog(JUDGES, build_belief_frame(JUDGES, beliefs.astype(np.float32)))
    assert [mass for mass, _ in log.counts] == [(0, 1), (1, 0), (2, 1), (2, 7), (3, 4)]


@pytest.mark.parametrize(
    ("belief", "expected"),
    [
        ("0.6667,0.3333", (2, 1)),
        ("66.67%,33.33%", (2, 1)),
        ("0.6668,0.3332", (1667, 833)),
        ("0.666700,0.333300", (6667, 3333)),
        ("6667/10000,3333/10000", (6667, 3333)),
        ("0.67,0.33", (67, 33)),
    ],
)
def test_tie_is_restored_only_within_the_written_precision(belief, expected, tmp_path):
    (tmp_path / "log.csv").write_text(f"action,belief_0,belief_1\n1,{belief}\n")
    assert files.read_actions(tmp_path / "log.csv", JUDGES).counts == ((expected, (0, 1)),)


def test_precision_may_differ_between_rows():
    frame = build_belief_frame(JUDGES, [[0.6667, 1 - 0.6667], [3 / 7, 4 / 7]])
    assert [mass for mass, _ in bp.ActionLog(JUDGES, frame).counts] == [(2, 1), (3, 4)]


def test_ambiguous_tie_is_rejected_unless_the_log_is_more_precise():
    game = create_judges_game(0.6001, 0.60012)
    with pytest.raises(InputError, match=r"0\.6001\] with 4 decimals.*several ties"):
        bp.ActionLog(game, build_belief_frame(game, [[0.3999, 0.6001]]))
    precise = build_belief_frame(game, [[0.3999, 0.6001], [0.39988, 0.60012]])
    assert list_best_responses(game, precise) == [(1, 0), (1, 1)]


@pytest.mark.parametrize(
    "game", [bp.games.prosecutor(), create_random_game(5, 3, 4), *DEGENERATE_GAMES.values()]
)
def test_printed_commitment_keeps_its_payoffs(game):
    for commitment, _, _ in simulate_rounds(bp.LiveSender(game, seed=0), 40)[::4]:
        for printed in commitment, commitment.table, commitment.scheme.table:
            published = bp.Scheme(game, json.loads(str(printed)))
            np.testing.assert_allclose(published.payoffs, commitment.payoffs, atol=1e-9)


def test_scheme_and_its_table_are_displayed_without_rounding():
    game = create_judges_game(Fraction(50_021, 100_003))
    scheme = bp.solve(game).scheme
    assert all(
        str(number) in repr(scheme) for row in scheme.exact_table for number in row if number
    )
    table = scheme.table
    for text in repr(table), str(table[:]), str(pickle.loads(pickle.dumps(scheme)).table):
        assert list(map(float, re.findall(r"[\d.]+", text))) == table.ravel().tolist()
    assert (type(table * 2), type(table.sum())) == (np.ndarray, np.float64)


def test_history_keeps_the_ties_of_the_learners_margin():
    beliefs = bp.solve(JUDGES, [0, 1, 0], response=bp.Approximate(0.05)).scheme.beliefs
    estimates = [
        bp.LiveSender(JUDGES, bp.Thompson(margin=0.05), history=history).estimate()
        for history in (build_belief_frame(JUDGES, rows) for rows in (beliefs, beliefs.round(4)))
    ]
    assert sorted(estimates[0]._actions.tolist()) == sorted(estimates[1]._actions.tolist())
