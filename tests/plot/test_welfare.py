"""`plot.welfare` draws the benchmarks of the game, noise and phase that were simulated."""

import numpy as np
import pytest

from pyalgotalk import InputError, plot, study
from pyalgotalk import cheap_talk as ct

ABSOLUTE_GAME = ct.Game(15, loss="absolute")
BIASES = [0.05, 0.1, 0.2]


def run_sweep(game, grid):
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.15))
    return study.sweep(game, sender, grid=grid, runs=2, periods=200, seed=0)


def get_receiver_benchmarks(data, **options):
    """Returns each benchmark curve of the receiver as a dict from bias to payoff, by label."""
    lines = plot.welfare(data, ax=plot.figure(), **options).lines
    return {
        line.get_label().removeprefix("Receiver: "): dict(line.get_xydata().tolist())
        for line in lines
        if line.get_label().startswith("Receiver: ")
    }


@pytest.fixture(scope="module")
def sweep():
    return run_sweep(ABSOLUTE_GAME, {"bias": BIASES, "epsilon": [0.15, 0.3]})


@pytest.mark.parametrize("noise", [0.15, 0.3])
def test_frame_uses_its_game_and_noise(sweep, noise):
    curves = get_receiver_benchmarks(sweep.runs.filter(epsilon=noise), game=ABSOLUTE_GAME)
    assert [*curves] == [f"Best equilibrium, noise {noise}", "Best equilibrium, no noise"]
    noisy, noiseless = curves.values()
    assert noiseless[0.1] == pytest.approx(-0.1238, abs=5e-5)
    for bias in BIASES:
        rows = ct.benchmarks(ct.Game(15, bias, loss="absolute"), noise)
        expected = rows.filter(benchmark="best_equilibrium")["receiver_payoff"].item()
        assert noisy[bias] == pytest.approx(expected)


def test_frame_without_a_game_is_rejected(sweep):
    with pytest.raises(InputError, match=r"game is None.*game=sweep"):
        plot.welfare(sweep.runs.filter(epsilon=0.15), ax=plot.figure())


def test_sweep_with_a_game_is_rejected(sweep):
    with pytest.raises(InputError, match="game is only for a frame"):
        plot.welfare(sweep, game=ABSOLUTE_GAME, ax=plot.figure())


def test_frame_that_mixes_settings_is_rejected(sweep):
    with pytest.raises(InputError, match=r"bias=0\.05 differ in their noise"):
        plot.welfare(sweep.runs, game=ABSOLUTE_GAME, ax=plot.figure())
    runs = run_sweep(ct.Game(), {"bias": BIASES, "states": [3, 5]}).runs
    with pytest.raises(InputError, match=r"bias=0\.05 differ in their game"):
        plot.welfare(runs, game=ct.Game(), ax=plot.figure())


def test_finite_game_and_continuum_have_separate_curves():
    sweep = run_sweep(ct.Game(5), {"bias": BIASES})
    curves = get_receiver_benchmarks(sweep, greedy=True)
    assert [*curves] == ["Best equilibrium, no noise", "Crawford-Sobel continuum, no noise"]
    finite, continuum = curves.values()
    assert (finite[0.1], continuum[0.1]) == pytest.approx((0, -0.03083), abs=1e-5)
    learned = plot.welfare(sweep, greedy=True, ax=plot.figure()).lines[0].get_ydata()
    np.testing.assert_allclose(learned, sweep.summary()["greedy_sender_payoff"])


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize(
    ("grid", "final_biases"),
    [
        ({"bias": [0.3], "then.bias": BIASES}, BIASES),
        ({"bias": BIASES, "then.bias": [0.15]}, [0.15] * 3),
    ],
)
def test_benchmarks_are_those_of_the_final_phase(grid, final_biases, as_frame):
    sweep = run_sweep(ct.Game(15), grid | {"then.periods": [100], "then.epsilon": [0.3]})
    data, game = (sweep.runs, ct.Game(15)) if as_frame else (sweep, None)
    curves = get_receiver_benchmarks(data, game=game)
    for bias, final_bias in zip(BIASES, final_biases, strict=True):
        expected = dict(
            ct.benchmarks(ct.Game(15, final_bias), 0.3)["benchmark", "receiver_payoff"].rows()
        )
        actual = [curve[bias] for label, curve in curves.items() if "equilibrium, no " not in label]
        assert actual == pytest.approx([expected["best_equilibrium"], expected["crawford_sobel"]])


def test_bars_name_the_noise_and_the_continuum():
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(0.15))
    result = ct.simulate(ct.Game(5, 0.1), sender, runs=2, periods=200, seed=0)
    ax = plot.welfare(result, ax=plot.figure())
    assert ax.patches[0].get_width() == pytest.approx(result.runs["sender_payoff"].mean())
    labels = {label.get_text() for label in ax.get_yticklabels()}
    assert {"Best equilibrium (noise 0.15)", "Crawford-Sobel (continuum)"} <= labels


SENDERS = {"Q": ct.QLearner(), "$Exp3$": ct.Exp3(gamma=0.3), "UCB": ct.Ucb()}


@pytest.mark.parametrize("as_frame", [False, True])
def test_learners_are_overlaid_with_a_benchmark_for_each_noise(as_frame):
    sweep = run_sweep(ABSOLUTE_GAME, {"bias": BIASES, "sender": SENDERS})
    data, game = (sweep.runs, ABSOLUTE_GAME) if as_frame else (sweep, None)
    ax = plot.welfare(data, game=game, player="receiver", ax=plot.figure())
    benchmarks = [f"Best equilibrium, {noise}" for noise in ("noise 0.15", "noise 0.3", "no noise")]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [*SENDERS, *benchmarks]
    assert len({line.get_color() for line in ax.lines[:3]}) == 3
    for line, label in zip(ax.lines, SENDERS, strict=False):
        expected = sweep.summary().filter(sender=label)["receiver_payoff"]
        np.testing.assert_allclose(line.get_ydata(), expected)
    assert len(plot.welfare(data, game=game, ax=plot.figure()).lines) == 2 * len(ax.lines)


def test_by_overlays_the_values_of_a_parameter(sweep):
    curves = get_receiver_benchmarks(sweep, by="epsilon")
    for noise in (0.15, 0.3):
        expected = get_receiver_benchmarks(sweep.runs.filter(epsilon=noise), game=ABSOLUTE_GAME)
        assert expected.items() <= curves.items()


def test_series_of_different_games_are_rejected():
    sweep = run_sweep(ct.Game(), {"bias": BIASES, "states": [3, 5]})
    with pytest.raises(InputError, match="the series differ in their game"):
        plot.welfare(sweep, by="states", ax=plot.figure())


def test_learners_at_one_bias_get_bars():
    sweep = run_sweep(ct.Game(5, 0.1), {"sender": SENDERS})
    ax = plot.welfare(sweep, greedy=True, player="receiver", ax=plot.figure())
    assert [label.get_text() for label in ax.get_yticklabels()][:3] == [*SENDERS]
    expected = [*sweep.summary()["greedy_receiver_payoff"], 0, -0.03083]
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], expected, atol=1e-5)
