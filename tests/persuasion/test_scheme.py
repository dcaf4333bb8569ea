"""Construction, evaluation, formatting and tie restoration of `Scheme`."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

from pyalgotalk import InputError
from pyalgotalk import persuasion as bp

PROSECUTOR = bp.games.prosecutor()


def test_table_and_posteriors_round_trip():
    game = bp.games.random(types=3, actions=4, states=5, seed=2)
    scheme = bp.solve(game).scheme
    assert bp.Scheme(game, scheme.exact_table) == scheme
    assert bp.Scheme.from_posteriors(game, scheme.exact_beliefs, scheme.exact_weights) == scheme


def test_floats_near_simple_fractions_preserve_ties():
    scheme = bp.Scheme(PROSECUTOR, [[0, 0, 1], [4 / 7, 0, 3 / 7]], ["free", "unused", "charge"])
    assert scheme.signals == ("free", "charge")
    assert scheme.beliefs.tolist() == [[0, 1], [0.5, 0.5]]
    assert scheme.weights.tolist() == [0.4, 0.6]
    assert scheme.actions.tolist() == [[0], [1]]
    assert scheme.frame.row(1, named=True) == {
        "signal": "charge",
        "weight": 0.6,
        "sent_guilty": 1,
        "sent_innocent": 3 / 7,
        "belief_guilty": 0.5,
        "belief_innocent": 0.5,
        "action_judge": "convict",
    }


def test_evaluate_accepts_name_index_or_payoff_table():
    scheme = bp.solve(bp.games.two_thresholds(), {"strict": 1}).scheme
    assert scheme.evaluate("strict") == scheme.evaluate(1) == Fraction(2, 3)
    assert scheme.evaluate([[0, 0], [1, -4]]) == 0
    assert scheme.evaluate([[0, 0], [1, 0]]) == 1
    with pytest.raises(InputError, match="did you mean 'strict'"):
        scheme.evaluate("strikt")


def test_solution_repr_uses_state_names():
    assert repr(bp.solve(PROSECUTOR)).splitlines()[::2] == [
        "Value 3/5 (saying nothing 0, revealing everything 3/10)",
        "signal 0, with probability 2/5",
        "  belief          innocent: 1",
        "signal 1, with probability 3/5",
        "  belief          guilty: 1/2, innocent: 1/2",
    ]


def test_results_keep_their_frames_after_pickle_round_trip():
    candidates, schemes, solution = pickle.loads(
        pickle.dumps([call(PROSECUTOR) for call in (bp.posteriors, bp.schemes, bp.solve)])
    )
    assert candidates.frame.row(2) == (2, 0.5, 0.5, "convict", 1)
    assert candidates.exact_belief(-1) == (Fraction(1, 2), Fraction(1, 2))
    assert schemes.frame.rows() == [(0, 0, 0.3), (0, 1, 0.7), (1, 1, 0.4), (1, 2, 0.6)]
    assert (schemes.sparse_weights.toarray() == schemes.weights).all()
    assert schemes[-1] == solution.scheme == candidates.scheme([1, 2])
    assert solution == bp.solve(PROSECUTOR)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda game: bp.Scheme(game, [[1, 0]]), "table has 1 row; expected 2"),
        (lambda game: bp.Scheme(game, [[1, 0], [1]]), r"table\[1\] has 1 probabilities"),
        (lambda game: bp.Scheme(game, [[1, 0], [0.5, 0.6]]), r"table\[1\] sums to 1.1"),
        (lambda game: bp.Scheme(game, [[1], [1]], ["a", "b"]), "signals has 2 names"),
        (lambda game: bp.Scheme.from_posteriors(game, [[1, 0]], [1]), "its prior, 0.3"),
        (lambda game: bp.Scheme.from_posteriors(game, [[1, 0]], [1, 0]), "weights has 2"),
        (
            lambda game: bp.Scheme(game, [[1], [1]], actions=[[0, 0]]),
            r"actions has rows of lengths \[2\]; expected a row for each of 1 signal",
        ),
        (lambda game: bp.posteriors(game).scheme([0, 2]), "must be a unique mixture"),
        (lambda game: bp.posteriors(game).scheme([2]), "must be a unique mixture"),
        (lambda game: bp.posteriors(game).scheme([0, 1, 2]), "must be a unique mixture"),
        (lambda game: bp.posteriors(game).exact_belief(3), "no posterior 3"),
        (lambda game: bp.solve(game, [0.5, 0.5]), "weights has 2 entries; it needs 1"),
        (lambda game: bp.solve(game, [0.5]), "weights sums to 0.5"),
        (lambda game: bp.solve(game, {"jugde": 1}), "did you mean 'judge'"),
    ],
)
def test_invalid_argument_raises_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call(PROSECUTOR)


@pytest.mark.parametrize("response", [None, bp.Approximate(50)])
@pytest.mark.parametrize("shape", [(1, 5, 5), (3, 3, 4), (1, 3, 40)])
def test_value_is_preserved_through_floats_and_strings(shape, response):
    for seed in range(12):
        game = bp.games.random(types=shape[0], actions=shape[1], states=shape[2], seed=seed)
        solution = (bp.solve_robust if seed % 2 else bp.solve)(game, response=response)
        scheme = solution.scheme
        for copy in (
            bp.Scheme(game, scheme.table),
            bp.Scheme(game, [[f"{entry:.15g}" for entry in row] for row in scheme.table]),
            bp.Scheme(game, solution.frame.select("^exact_sent_.*$").transpose().rows()),
            bp.Scheme.from_posteriors(game, scheme.beliefs, scheme.weights),
        ):
            for index in range(shape[0]):
                expected = scheme.evaluate(index, response=response)
                assert abs(copy.evaluate(index, response=response) - expected) < 1e-9


def test_ties_are_restored_in_game_with_float_payoffs():
    quality, guess = np.linspace(0, 1, 14), np.linspace(0, 1, 6)[:, None]
    prior, sender = quality * (1 - quality), 0 * quality + 1 / (1 + np.exp(7.2 - 12 * guess))
    game = bp.Game(prior / prior.sum(), sender, [-((guess - quality) ** 2)])
    for max_signals in (None, 2):
        solution = bp.solve(game, max_signals=max_signals)
        scheme = solution.scheme
        copies = (
            bp.Scheme(game, scheme.table),
            bp.Scheme.from_posteriors(game, scheme.beliefs, scheme.weights),
        )
        assert [copy.payoffs[0] for copy in copies] == pytest.approx([solution.value] * 2, abs=1e-9)
        assert bp.Scheme(game, scheme.exact_table) == scheme


@pytest.mark.parametrize("seed", range(8))
def test_nearly_coincident_ties_preserve_value(seed):
    draw = np.random.default_rng(seed).random
    receiver = draw((4, 3))
    game = bp.Game([0.2, 0.3, 0.5], draw((4, 3)), [receiver, receiver / 3, receiver * 0.7 + 0.1])
    solution = bp.solve(game)
    assert bp.Scheme(game, solution.scheme.table).evaluate() == pytest.approx(
        solution.value, abs=1e-9
    )


def test_tie_missed_by_more_than_rounding_error_is_not_restored():
    for offset in (1e-12, Fraction(1, 3**40)):
        probability = Fraction(3, 7) + offset
        assert bp.Scheme(PROSECUTOR, [[0, 1], [1 - probability, probability]]).exact_payoffs == (0,)


def test_integer_ambiguous_between_name_and_index_is_rejected():
    receivers = [[[0, 0], [1, -loss]] for loss in (0, 9, 0)]
    game = bp.Game([0.5, 0.5], [[0, 0], [1, 1]], receivers, types=["1", "2", "3"])
    uninformative = bp.Scheme(game, [[1], [1]])
    assert [uninformative.evaluate(label) for label in ("1", "2", 0)] == [1, 0, 1]
    with pytest.raises(InputError, match="write '1' for the type of that name, or '2' for the one"):
        uninformative.evaluate(1)
    with pytest.raises(InputError, match="no type 3; write '3'"):
        uninformative.evaluate(3)
