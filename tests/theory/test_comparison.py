import polars as pl
import pytest

from pyalgotalk import InputError, LimitError, study
from pyalgotalk import cheap_talk as ct

PROSECUTOR = ct.Game(2, prior=[0.3, 0.7], sender=[[0, 0], [1, 1]], receiver=[[0, 1], [1, 0]])


def index_rows(frame):
    return frame.rows_by_key("benchmark", named=True, unique=True)


def simulate_learner(game, epsilon=0.15):
    sender = ct.QLearner(exploration=ct.EpsilonGreedy(epsilon))
    return ct.simulate(game, sender, runs=8, periods=300_000, seed=1)


def test_benchmarks_of_the_quadratic_game():
    actual = index_rows(ct.benchmarks(ct.Game(15, 0.1), noise=0.15))
    variance = 16 / (12 * 14)
    assert actual["babbling"]["welfare"] == pytest.approx(-2 * variance - 0.01)
    assert actual["best_pure_equilibrium"]["welfare"] == actual["babbling"]["welfare"]
    assert actual["best_pure_equilibrium"]["note"] == "best of pure connected-pool equilibria"
    assert actual["best_equilibrium"]["information"] == pytest.approx(0.409196679)
    assert actual["best_for_receiver"]["receiver_payoff"] == pytest.approx(-0.030677507)
    assert list(actual["unconstrained_commitment"].values())[:4] == pytest.approx(
        [1, -0.01, 0, -0.01]
    )
    assert actual["crawford_sobel"]["receiver_payoff"] == pytest.approx(-1 / 48 - 0.01)
    assert actual["continuum_delegation"]["receiver_payoff"] == pytest.approx(-0.01 + 0.004 / 3)


@pytest.mark.parametrize(
    ("game", "noise", "commitment"),
    [
        (ct.Game(5, 0.1), 0, "commitment"),
        (ct.Game(5, 0.1), 0.1, "unconstrained_commitment"),
        (ct.Game(5, 0.1, messages=4), 0, "unconstrained_commitment"),
        (ct.Game(5, 0.1, lying_cost=1), 0, "unconstrained_commitment"),
    ],
)
def test_rows_of_other_games_have_distinct_names(game, noise, commitment):
    actual = index_rows(ct.benchmarks(game, noise))
    assert list(actual)[9:] == [commitment, "crawford_sobel", "continuum_delegation"]
    other_games = {name for name, row in actual.items() if "another game" in (row["note"] or "")}
    assert other_games == set(list(actual)[9:]) - {"commitment"}


@pytest.mark.parametrize(
    "changes",
    [
        {"then.bias": [0, 0.2]},
        {"then.game.bias": 0, "then.epsilon": 0.3},
        {"then.bias": 0.3, "then.loss": "absolute", "then.then.periods": 5, "then.then.bias": 0},
    ],
)
def test_frame_uses_game_of_last_phase(changes):
    grid = {"bias": [0.1, 0.3], "then.periods": 10, **changes}
    sweep = study.sweep(ct.Game(7), ct.QLearner(), grid=grid, runs=1, periods=10, seed=0)
    actual = ct.with_benchmarks(sweep.runs, ct.Game(7))
    assert actual.equals(ct.with_benchmarks(sweep))
    noise = changes.get("then.epsilon", 0.15)
    expected = ct.best_equilibrium(ct.Game(7, loss=changes.get("then.loss", 2)), noise, mixed=False)
    assert actual["best_information"][0] == expected.information > 0


def test_concatenated_rows_without_later_phase_keep_first_game():
    grids = [{"bias": 0.2}, {"bias": 0.2, "then.periods": 10, "then.bias": 0.1}]
    sweeps = [study.sweep(ct.Game(7), ct.QLearner(), grid=g, runs=1, periods=10) for g in grids]
    frame = pl.concat([sweep.runs for sweep in sweeps], how="diagonal")
    actual = ct.with_benchmarks(frame, ct.Game(7))["crawford_sobel_welfare"].to_list()
    assert actual == [ct.crawford_sobel(bias).welfare for bias in (0.2, 0.1)]


@pytest.mark.parametrize(
    "grid",
    [
        {"game": {"small": ct.Game(3), "biased": ct.Game(3, 0.3)}},
        {"bias": {"1": 0, "2": 0.1}},
        {"then.game": [ct.Game(3, 0.1), ct.Game(3, 0.3)], "then.periods": 10},
    ],
)
def test_frame_with_labels_in_place_of_values_is_rejected(grid):
    sweep = study.sweep(ct.Game(3), ct.QLearner(), grid=grid, runs=1, periods=10)
    with pytest.raises(InputError, match=f"column '{next(iter(grid))}' is text"):
        ct.with_benchmarks(sweep.runs, ct.Game(3))


def test_the_prosecutor_gains_only_by_commitment():
    actual = index_rows(ct.benchmarks(PROSECUTOR))
    assert list(actual)[-1] == "commitment"
    assert [row["sender_payoff"] for row in actual.values()] == pytest.approx([0] * 9 + [0.6])
    assert [row["receiver_payoff"] for row in actual.values()] == pytest.approx([0.7] * 10)
    # Half of the convicted are guilty: 0.6 bits of the prior's 0.8813 remain.
    assert actual["commitment"]["information"] == pytest.approx(1 - 0.6 / 0.8812909)


def test_commitment_beats_full_revelation_under_absolute_loss():
    # Pooling the two states gets the action 1, which misses the ideals by 0.2 and 0.8.
    actual = index_rows(ct.benchmarks(ct.Game(2, 0.8, loss="absolute")))
    assert actual["commitment"]["sender_payoff"] == pytest.approx(-0.5)


def test_unknown_benchmark_is_null_with_note():
    game = ct.Game(15, 0.1, lying_cost=0.5, loss="quartic")
    actual = ct.benchmarks(game)
    assert actual["welfare"].is_null().to_list() == [False] + [True] * 9
    assert actual["note"].is_null().to_list() == [True] + [False] * 9
    assert "lying_cost is 0.5" in actual["note"][1]
    assert (
        "lying_cost is 0.5"
        in ct.with_benchmarks(simulate_learner(game).runs, game)["benchmark_note"][0]
    )
    assert (
        "conveys nothing"
        in index_rows(ct.compare(simulate_learner(ct.Game(3))))["babbling"]["note"]
    )
    with pytest.raises(LimitError, match="lying_cost"):
        ct.information_ratio(simulate_learner(game))
    assert ct.information_ratio(simulate_learner(ct.Game(15, 0.1))) is None


def test_learning_without_bias_reaches_the_best_equilibrium():
    result = simulate_learner(ct.Game(15))
    assert ct.information_ratio(result) == pytest.approx(1, abs=0.01)
    assert ct.information_ratio(result, noise=0) == pytest.approx(0.63, abs=0.01)
    actual = index_rows(ct.compare(result))
    assert actual["best_pure_equilibrium"]["information_ratio"] == ct.information_ratio(result)
    assert actual["crawford_sobel"]["welfare_premium"] is None


def test_noise_below_draw_resolution_counts_as_zero():
    preset = ct.presets.calvano_possnig_tolvanen(0.1, decay=True)
    result = ct.simulate(**preset, runs=2, seed=0)
    best = ct.best_equilibrium(preset["game"]).information
    assert ct.information_ratio(result) == result.runs["information"].mean() / best
    assert ct.information_ratio(result) == pytest.approx(2.0, abs=0.12)
    stored = result.runs.with_columns(noise=5.6e-45)
    assert ct.with_benchmarks(stored, preset["game"])["best_information"][0] == best


def test_welfare_premium_is_relative_to_continuum_loss():
    result = simulate_learner(ct.Game(15, 0.2))
    actual, theory = index_rows(ct.compare(result)), ct.crawford_sobel(0.2).welfare
    for prefix in ("", "greedy_"):
        welfare = (
            result.runs[f"{prefix}sender_payoff"] + result.runs[f"{prefix}receiver_payoff"]
        ).mean()
        premium = actual["crawford_sobel"][f"{prefix}welfare_premium"]
        assert premium == pytest.approx(1 - welfare / theory)
        assert premium > 0
    assert actual["learned"]["welfare_premium"] is None


@pytest.mark.parametrize("column", ["bias", "game.bias"])
def test_each_row_uses_benchmarks_of_its_cell(column):
    cells = [(0.05, 0.15), (0.0, 0.3), (0.05, 0.1), (0.2, 0.15)]
    results = [simulate_learner(ct.Game(9, bias), noise) for bias, noise in cells]
    frames = [r.runs.with_columns(pl.lit(r.experiment.game.bias).alias(column)) for r in results]
    actual = ct.with_benchmarks(pl.concat(frames), ct.Game(9))
    assert ct.with_benchmarks(actual, ct.Game(9)).select(actual.columns).equals(actual)
    for result, part in zip(results, actual.iter_slices(8), strict=True):
        assert part["information_ratio"].mean() == pytest.approx(ct.information_ratio(result))
        premium = index_rows(ct.compare(result))["crawford_sobel"]["welfare_premium"]
        assert part["welfare_premium"].mean() == pytest.approx(premium)


def test_a_full_path_overrides_a_bare_name_in_either_order():
    runs = simulate_learner(ct.Game(9)).runs
    full, bare = pl.lit(0.2).alias("game.bias"), pl.lit(0.0).alias("bias")
    for columns in ((full, bare), (bare, full)):
        actual = ct.with_benchmarks(runs.with_columns(columns), ct.Game(9))
        assert actual["crawford_sobel_welfare"][0] == ct.crawford_sobel(0.2).welfare


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("game", [ct.Game(3), ct.Game(9, 0.3)]),
        ("prior", [[0.2, 0.3, 0.5], [0.8, 0.1, 0.1]]),
    ],
)
def test_sweep_over_games_or_priors_uses_benchmarks_of_each_cell(name, values):
    grid = {name: values, "epsilon": [0.1, 0.3]}
    sweep = study.sweep(ct.Game(3), ct.QLearner(), grid=grid, runs=2, periods=10)
    games = values if name == "game" else [ct.Game(3, prior=prior) for prior in values]
    for column, mixed in (("best_information", False), ("best_mixed_information", True)):
        best = [ct.best_equilibrium(game, e, mixed=mixed) for game in games for e in (0.1, 0.3)]
        assert ct.with_benchmarks(sweep)[column].to_list()[::2] == [b.information for b in best]
    with pytest.raises(InputError, match=f"column '{name}' is text; give the sweep itself"):
        ct.with_benchmarks(sweep.runs, ct.Game(3))


@pytest.mark.parametrize("sender", [ct.Exp3(), ct.QLearner(exploration=ct.Softmax(0.01))])
def test_information_ratio_supports_exp3_and_softmax(sender):
    result = ct.simulate(ct.Game(5), sender, runs=4, periods=20_000, seed=1)
    best = ct.best_equilibrium(ct.Game(5), result.runs["noise"].max(), mixed=False)
    assert ct.information_ratio(result) == pytest.approx(
        result.runs["information"].mean() / best.information
    )


def test_frame_without_run_columns_is_rejected():
    with pytest.raises(InputError, match="column 'noise'"):
        ct.with_benchmarks(pl.DataFrame({"information": [1.0]}), ct.Game())
    with pytest.raises(InputError, match="result is"):
        ct.compare(ct.Game())
