"""Known answers, invalid arguments and limits of the information design options of `solve`."""

import json
import math
import pickle
from fractions import Fraction
from pathlib import Path

import pytest

from pyalgotalk import InputError, LimitError
from pyalgotalk import persuasion as bp

CASES = json.loads((Path(__file__).parents[1] / "cases" / "design.json").read_text())
PROSECUTOR = bp.games.prosecutor()
JUROR = [[1, 0], [0, 1]]
METHODS = ("posteriors", "direct")


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_value_matches_known_answer(case):
    if case["kind"] == "private_signals":
        game = bp.MultiReceiverGame(case["prior"], case["sender"], case["receivers"])
        assert bp.solve(game).value == pytest.approx(case["value"], abs=1e-8)
        return
    game = bp.Game(case["prior"], case["sender"], [case["receiver"]])
    assert bp.solve(game).value == pytest.approx(case["classical_value"], abs=1e-8)
    if case["kind"] == "logit":
        # These values were computed on a grid of beliefs, so they are lower bounds.
        solution = bp.solve(game, response=bp.Logit(case["precision"]))
        assert case["value"] - 1e-9 <= solution.value + solution.gap
        assert solution.value == pytest.approx(case["value"], abs=1e-4)
        return
    response = bp.Approximate(case["margin"]) if "margin" in case else None
    for method in METHODS:
        solution = bp.solve(game, response=response, max_signals=case.get("signals"), method=method)
        assert solution.value == pytest.approx(case["value"], abs=1e-8)


def test_voting_games_match_closed_forms():
    jury = bp.MultiReceiverGame.voting([0.7, 0.3], [JUROR] * 3, quota=2)
    expected = bp.MultiReceiverGame(*(CASES[2][key] for key in ("prior", "sender", "receivers")))
    assert (jury.sender, jury.receivers) == (expected.sender, expected.receivers)
    assert bp.solve(jury).exact_value == Fraction(3, 4)
    public = pickle.loads(pickle.dumps(bp.solve(jury, public=True)))
    assert public.frame.row(1) == (*["yes"] * 3, 0.6, 3 / 7, 1, "3/5", "3/7", "1")
    # Each juror obeys a recommendation to convict in 3/7 of innocent cases; the quota is seven.
    large_jury = bp.MultiReceiverGame.voting([0.7, 0.3], [JUROR] * 12)
    assert bp.solve(large_jury).exact_value == Fraction(3, 10) * (1 + Fraction(12, 7))
    assert bp.solve(large_jury, public=True).exact_value == Fraction(3, 5)
    strategic = bp.MultiReceiverGame.voting([0.7, 0.3], [JUROR] * 3, cares_about="outcome")
    assert bp.solve(strategic).value == 1
    with pytest.raises(InputError, match=r"public=True needs .* receivers\[0\] depend"):
        bp.solve(strategic, public=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bp.Approximate(0), "margin is 0"),
        (lambda: bp.Logit(-1), "precision is -1"),
        (lambda: bp.Logit(math.inf), "precision is inf"),
        (lambda: bp.solve(PROSECUTOR, public=True), "public is for a MultiReceiverGame"),
        (lambda: bp.solve(PROSECUTOR, sender_weight=0), "both 0"),
        (lambda: bp.solve(PROSECUTOR, sender_floor=0.7), "no scheme meets sender_floor=0.7"),
        (lambda: bp.solve(PROSECUTOR, response=bp.Logit(1), max_signals=2), "respond exactly"),
        (lambda: bp.solve(PROSECUTOR, response=bp.Approximate(1), receiver_weight=1), "own payoff"),
        (lambda: bp.Scheme(PROSECUTOR, [[1], [1]], actions=[["convict"]]), "not a best response"),
        (lambda: bp.MultiReceiverGame([1], [[1], [1, 2]], [[[1], [1]]]), "the same length"),
        (
            lambda: bp.MultiReceiverGame([1], [[1], [1]], [[[1], [1]]] * 2),
            "each of the 2 receivers",
        ),
        (lambda: bp.MultiReceiverGame([1], [[1], [1]], [[[1]]]), r"receivers\[0\] has the shape"),
        (lambda: bp.MultiReceiverGame.voting([0.5, 0.5], [JUROR], quota=2), "quota is 2"),
        (
            lambda: bp.MultiReceiverGame.voting([0.5, 0.5], [[[1, 0]]]),
            r"voters\[0\] has rows of lengths \[2\]; expected two",
        ),
    ],
)
def test_invalid_argument_raises_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_exceeding_limit_raises_limit_error():
    game = bp.games.random(types=1, actions=12, states=12, seed=0)
    with pytest.raises(LimitError, match="more than 100 sets"):
        bp.solve(game, max_signals=3, limit=100)
    with pytest.raises(LimitError, match="more than 1000000 sets"):
        bp.solve(bp.games.random(types=150, actions=3, states=3, seed=0), max_signals=2)
    with pytest.raises(LimitError, match="more than 5 regions"):
        bp.solve(game, response=bp.Approximate(100), limit=5)
    with pytest.raises(LimitError, match="2001 states"):
        bp.solve(bp.games.random(types=1, actions=2, states=2001, seed=0), response=bp.Logit(1))
    with pytest.raises(LimitError, match="40 voters"):
        bp.MultiReceiverGame.voting([0.5, 0.5], [JUROR] * 40)
