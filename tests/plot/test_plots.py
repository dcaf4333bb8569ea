"""Plots of sweeps, policies and beliefs, with their labels, legends and files."""

from dataclasses import replace

import matplotlib
import numpy as np
import polars as pl
import pytest

from pyalgotalk import InputError, LimitError, plot, study
from pyalgotalk import cheap_talk as ct
from pyalgotalk import persuasion as bp

THREE_STATE_GAME = bp.Game(
    prior=["1/3"] * 3,
    sender=[[1, 1, 1], [0, 0, 0], [0, 0, 0]],
    receivers=[np.eye(3)],
    states=["$a$", r"$\b$", "c"],
    actions=["_x", "y", "z"],
)


@pytest.fixture
def ax():
    return plot.figure()


@pytest.fixture(scope="module")
def sweep():
    grid = {"bias": [0.2, 0, 0.1], "epsilon": [0.1, 0.3]}
    return study.sweep(ct.Game(states=5), ct.QLearner(), grid=grid, runs=4, periods=2000, seed=0)


@pytest.fixture(scope="module")
def result():
    size = {"runs": 4, "periods": 3000, "snapshots": [1000, 2000, 3000], "seed": 0}
    return ct.simulate(ct.Game(states=5, bias=0.1), ct.QLearner(), **size)


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_curve_shows_the_mean_and_interval_of_each_cell(sweep, ax):
    assert plot.curve(sweep, "bias", "information", ax=ax) is ax
    cells = sweep.summary("information").filter(epsilon=0.3).sort("bias")
    assert ax.lines[1].get_xydata() == pytest.approx(cells["bias", "information"].to_numpy())
    band = ax.collections[1].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx(cells["information_high"].max())
    assert get_legend_labels(ax) == ["epsilon 0.1", "epsilon 0.3"]
    assert ax.lines[0].get_marker() != ax.lines[1].get_marker()


def create_series(labels):
    return pl.DataFrame({"name": labels * 2, "x": [0] * len(labels) + [1] * len(labels), "y": 1.0})


LONG_NAMES = [f"{'a rather long name, ' * 4}number {number}" for number in range(6)]


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: plot.curve(
            create_series([f"series {n}" for n in range(24)]), "x", "y", by="name", ax=ax
        ),
        lambda ax: plot.curve(create_series(LONG_NAMES), "x", "y", by="name", ax=ax),
        lambda ax: plot.regions(bp.games.random(types=12, actions=3, states=3, seed=0), ax=ax),
    ],
)
def test_large_legend_is_unclipped_and_outside_the_axes(draw, ax, tmp_path):
    plot.save(draw(ax), tmp_path / "plot.png")
    box, axes, page = (part.get_window_extent() for part in (ax.get_legend(), ax, ax.figure))
    assert axes.x1 <= box.x0 < box.x1 <= page.x1
    assert page.y0 <= box.y0 < box.y1 <= page.y1
    assert axes.height > 0.7 * page.height
    assert len(set(get_legend_labels(ax))) == len(get_legend_labels(ax))


def test_long_categories_have_distinct_ticks(ax):
    plot.curve(create_series(LONG_NAMES), "name", "y", ax=ax)
    assert len(ax.get_xticks()) == len(LONG_NAMES)


def test_save_preserves_the_layout_engine(sweep, ax, tmp_path):
    engine = ax.figure.get_layout_engine()
    plot.save(plot.curve(sweep, "bias", "information", ax=ax), tmp_path / "plot.svg")
    assert ax.figure.get_layout_engine() is engine


def test_heat_map_aligns_means_with_tick_labels(sweep, ax):
    plot.heat_map(sweep, "bias", "epsilon", "information", ax=ax)
    expected = sweep.runs.filter(bias=0.2, epsilon=0.1)["information"].mean()
    assert ax.images[0].get_array()[0, 2] == pytest.approx(expected)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "0.1", "0.2"]


def test_histogram_bins_hold_equal_numbers_of_discrete_values(ax):
    plot.histogram(pl.DataFrame({"x": np.arange(90) / 100}), "x", bins=20, ax=ax)
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([5 / 90] * 18)


@pytest.mark.parametrize("monotone", [True, False])
def test_policies_show_the_mean_message(result, ax, monotone):
    plot.policies(result, monotone=monotone, ax=ax)
    table = result.monotone_policies if monotone else result.policies
    assert ax.lines[0].get_ydata() == pytest.approx(table.mean(axis=0) + 1)


def test_evolution_ends_in_the_final_policy(result, ax):
    plot.evolution(result, run=2, ax=ax)
    assert ax.collections[0].get_array()[:, -1].tolist() == list(result.monotone_policies[2] + 1)


def test_regret_lies_on_log_axes_beside_its_bound(ax):
    run = bp.simulate(bp.games.two_thresholds(), bp.Hedge(), rounds=1000, runs=4, seed=0)
    plot.regret(run, ax=ax)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert ax.lines[1].get_ydata()[-1] == pytest.approx(run.runs["bound"].mean())


@pytest.mark.parametrize("by", ["regret", "bound", "rounds"])
def test_column_that_is_drawn_does_not_split_the_curve(ax, by):
    frame = pl.DataFrame({"rounds": [10, 100], "regret": [0.2, 0.1], "bound": [1.0, 0.5]})
    assert get_legend_labels(plot.regret(frame, by=by, ax=ax)) == ["Regret", "Proved bound"]


def test_regret_below_zero_is_marked(ax):
    frame = pl.DataFrame({"rounds": [10, 100], "regret": [0.1, -0.1], "bound": [1.0, 0.5]})
    plot.regret(frame, ax=ax)
    assert (list(ax.lines[2].get_xdata()), get_legend_labels(ax)[-1]) == ([100], "Zero or less")


@pytest.mark.parametrize("seed", range(5))
def test_envelope_covers_the_payoff_and_meets_the_value(ax, seed):
    game = bp.games.random(types=3, actions=4, states=2, seed=seed, bound=5)
    plot.concavification(game, [0.5, 0.3, 0.2], ax=ax)
    (beliefs, payoffs), envelope = ax.lines[0].get_data(), ax.lines[2].get_data()
    assert np.nanmax(payoffs - np.interp(beliefs, *envelope)) < 1e-9
    value = bp.solve(game, [0.5, 0.3, 0.2]).value
    assert np.interp(float(game.exact_prior[0]), *envelope) == pytest.approx(value)


def test_regions_partition_the_simplex(ax):
    plot.regions(THREE_STATE_GAME, ax=ax)
    corners = [patch.get_xy().T for patch in ax.patches]
    areas = [abs(x[:-1] @ y[1:] - y[:-1] @ x[1:]) / 2 for x, y in corners]
    assert areas[1:] == pytest.approx([areas[0] / 3] * 3)


def test_several_types_are_outlined(ax):
    game = bp.games.random(types=2, actions=3, states=3, seed=0)
    assert get_legend_labels(plot.regions(game, ax=ax))[:2] == ["Type 0", "Type 1"]


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_saved_files_are_reproducible(ax, tmp_path, suffix, start):
    before = dict(matplotlib.rcParams)
    paths = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    for path in paths:
        plot.save(
            plot.regions(THREE_STATE_GAME, ax=plot.figure()), path
        )  # $\b$ is not valid mathematics.
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert paths[0].read_bytes().startswith(start)
    assert dict(matplotlib.rcParams) == before


DOLLAR_NAME = r"$\b$ \$"  # Invalid as mathtext, so drawing fails if it is parsed.
DOLLAR_FRAME = pl.DataFrame(
    {f"{DOLLAR_NAME}x": ["a", DOLLAR_NAME], f"{DOLLAR_NAME}y": [DOLLAR_NAME, "b"], DOLLAR_NAME: 1.0}
)


@pytest.mark.parametrize(
    ("draw", "text_count"),
    [
        (lambda x, y, z, ax: plot.curve(DOLLAR_FRAME, x, z, by=y, ax=ax), 4),
        (lambda x, y, z, ax: plot.heat_map(DOLLAR_FRAME, x, y, z, ax=ax), 5),
        (lambda x, y, z, ax: plot.histogram(DOLLAR_FRAME, z, ax=ax), 1),
        (lambda x, y, z, ax: plot.regions(replace(THREE_STATE_GAME, actions=(x, y, z)), ax=ax), 3),
    ],
)
def test_names_are_drawn_literally(draw, text_count, ax, tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot.save(draw(*DOLLAR_FRAME.columns, ax), tmp_path / "plot.svg")
    assert (tmp_path / "plot.svg").read_text("utf-8").count(f">{DOLLAR_NAME}") == text_count


def test_caller_can_replace_a_label_with_mathtext(ax):
    plot.histogram(pl.DataFrame({"x": [1, 2]}), "x", ax=ax)
    assert ax.set_xlabel(r"$\alpha$").get_parse_math()


def test_truthful_line_of_a_frame_requires_the_game(result):
    for game, expected in (None, False), (result.experiment.game, True):
        ax = plot.policies(result.runs, game=game, monotone=False, ax=plot.figure())
        assert ("Truth" in get_legend_labels(ax)) is expected


def test_policies_of_a_frame_use_its_game_columns():
    game = ct.Game(states=4)
    sweep = study.sweep(game, ct.QLearner(), grid={"lying_cost": [0.1]}, periods=100, seed=0)
    expected = plot.policies(sweep, ax=plot.figure())
    actual = plot.policies(sweep.runs, game=game, ax=plot.figure())
    assert actual.get_ylabel() == expected.get_ylabel()
    assert actual.lines[0].get_ydata().tolist() == expected.lines[0].get_ydata().tolist()


def test_failed_save_preserves_the_existing_file(ax, tmp_path):
    (path := tmp_path / "plot.pdf").write_bytes(b"old")
    ax.set_title(r"$\b$")
    with pytest.raises(ValueError, match="Unknown symbol"):
        plot.save(ax, path)
    assert path.read_bytes() == b"old"


def test_label_that_starts_with_an_underscore_is_kept(ax):
    frame = pl.DataFrame({"x": ["p", "q"], "y": [1, 2], "name": ["_a", "b"]})
    assert get_legend_labels(plot.curve(frame, "x", "y", by="name", ax=ax)) == ["_a", "b"]


def test_without_axes_pyplot_makes_a_figure(result):
    from matplotlib import pyplot

    matplotlib.use("agg")
    figure = plot.policies(result).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (
            lambda sweep, result, ax: plot.curve(sweep, "bais", "information", ax=ax),
            "did you mean 'bias'",
        ),
        (lambda sweep, result, ax: plot.curve(sweep, "bias", "pools", ax=ax), "expected numbers"),
        (lambda sweep, result, ax: plot.curve(sweep.runs.clear(), "bias", "run", ax=ax), "no rows"),
        (lambda sweep, result, ax: plot.curve([1], "x", "y", ax=ax), "data is a list"),
        (lambda sweep, result, ax: plot.policies(result, ax="left"), "ax is a str"),
        (lambda sweep, result, ax: plot.welfare(sweep, ax=ax), "also varies epsilon"),
        (lambda sweep, result, ax: plot.evolution(result, run=9, ax=ax), "run is 9"),
        (lambda sweep, result, ax: plot.regret(result, ax=ax), "no column 'regret'"),
        (lambda sweep, result, ax: plot.concavification(THREE_STATE_GAME, ax=ax), "has 3 states"),
        (lambda sweep, result, ax: plot.regions(THREE_STATE_GAME, receiver=4, ax=ax), "no type"),
        (lambda sweep, result, ax: plot.save(ax, "plot.jpg"), "must end in"),
    ],
)
def test_invalid_argument_error_names_the_cause(sweep, result, ax, draw, message):
    with pytest.raises(InputError, match=message):
        draw(sweep, result, ax)


def test_too_many_series_raise_limit_error(ax):
    frame = pl.DataFrame({"x": range(99), "y": range(99), "z": range(99)})
    with pytest.raises(LimitError, match="up to 24 series"):
        plot.curve(frame, "x", "y", by="z", ax=ax)


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_heat_map_saved_twice_is_the_same(sweep, ax, tmp_path, suffix):
    plot.heat_map(sweep, "bias", "epsilon", "information", ax=ax)
    for name in "ab":
        plot.save(ax, tmp_path / f"{name}.{suffix}", dpi=50)
    assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


@pytest.mark.parametrize(
    "labels", [[0.1000001, 0.1000002], [f"{'x' * 200}{n}{'x' * 200}" for n in "12"], ["None", None]]
)
def test_different_series_have_different_labels(ax, labels):
    assert (
        len(set(get_legend_labels(plot.curve(create_series(labels), "x", "y", by="name", ax=ax))))
        == 2
    )


def test_second_plot_on_the_same_axes_adds_to_the_first(ax):
    for _ in range(2):
        plot.curve(create_series(["a"]), "x", "y", ax=ax)
    assert (get_legend_labels(ax), len({line.get_color() for line in ax.lines})) == (
        ["Y", "Y (2)"],
        2,
    )
    ax.clear()
    assert get_legend_labels(plot.curve(create_series(["a", "b"]), "x", "y", by="name", ax=ax)) == [
        "a",
        "b",
    ]


def test_column_name_is_not_treated_as_a_regex(ax):
    frame = pl.DataFrame({"^x$": [2, 1, 2, 1], "^y$": [1.0, 2, 3, 4], "*": [1, 1, 2, 2]})
    plot.curve(frame, "^x$", "^y$", by="*", ax=ax)
    assert ax.lines[1].get_xydata().tolist() == [[1, 4], [2, 3]]
    tiles = plot.heat_map(frame, "^x$", "*", "^y$", ax=plot.figure()).images[0].get_array()
    assert tiles.tolist() == [[2, 1], [4, 3]]
