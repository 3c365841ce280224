"""The figures show the real numbers, and survive whatever a run or a user's text does."""

import io
import pickle
import re
import subprocess
import sys
from dataclasses import replace

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from clocks import Clock
from matplotlib.backend_bases import MouseEvent
from matplotlib.colors import to_hex, to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import gdlearn as gd
from gdlearn import plot

matplotlib.use("Agg")

x, y = gd.datasets.four_samples()
A = np.column_stack([x, np.ones(4)])
LIMIT = 2 / np.linalg.eigvalsh(A.T @ A)[-1]
valley = gd.datasets.valley
CLICK = "button_press_event"
AWKWARD = ["$x^$", "_hidden", "<b>", r"a\$b"]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def textbook(rate=0.01, **changes):
    settings = {"reduction": "sum", "standardize": False, "init": [1, 6], "max_steps": 20}
    return gd.LinearRegression(optimizer=gd.BatchGD(rate), **settings | changes)


def roll(rate=0.4, steps=10):
    return gd.minimize(valley, valley.start, gd.BatchGD(rate), max_steps=steps, tol=0)


def made_up(losses, path=None, reason="max_steps"):
    losses, step = np.array(losses, float), np.arange(len(losses))
    path = np.ones((len(step), 2)) if path is None else np.array(path, float)
    return gd.Trace(step, losses, losses * np.nan, step, path, step, path[-1], reason, 1)


def line(ax, label):
    (found,) = (line for line in ax.lines if line.get_label().startswith(label))
    return found


def names(ax):
    """The names beside the curves, and those in the legend."""
    in_legend = ax.get_legend().get_texts() if ax.get_legend() else []
    return [text.get_text() for text in [*ax.texts, *in_legend]]


def pixels(figure):
    figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba(), float)[::-1, :, :3] / 255


def colour_at(ax, point):
    across, up = ax.transData.transform(point).astype(int)
    return pixels(ax.figure)[up, across]


def luminance(colour):
    return np.array(to_rgb(colour)) ** 2.2 @ [0.2126, 0.7152, 0.0722]


def drawn_text(ax):
    """The pieces of text in the figure, read from an SVG of it."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    pieces = re.findall(r">([^<>]+)</text>", svg.getvalue())
    return {p.replace("&lt;", "<").replace("&gt;", ">").replace("\u200b", "") for p in pieces}


def assert_contours_follow(ax, f, rtol=0.02):
    _, lines = ax.collections
    assert len(lines.levels) == 10
    for level, path in list(zip(lines.levels, lines.get_paths(), strict=True))[3:]:
        on_line = path.vertices[path.codes != path.CLOSEPOLY]
        assert_allclose([f(*point) for point in on_line[::5]], level, rtol=rtol)


# Conventions


def test_importing_the_figures_does_not_import_matplotlib():
    code = "import sys, gdlearn.plot; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_without_matplotlib_a_figure_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        plot.loss(roll())


@pytest.mark.parametrize("name", ["loss", "contours", "fit", "regions", "gradients", "rates"])
def test_a_figure_uses_the_given_axes_labels_them_and_changes_nothing_else(name):
    data = gd.datasets.xor() if name == "regions" else (x, y)
    model = (gd.LogisticRegression(max_steps=3) if name == "regions" else textbook()).fit(*data)
    before, settings, ax = pickle.dumps(model.trace_), dict(plt.rcParams), plt.subplots()[1]
    keywords = {} if name == "loss" else {"X": data[0], "y": data[1]}
    assert getattr(plot, name)(model, **keywords, ax=ax) is ax
    assert ax.get_xlabel()
    assert ax.get_ylabel()
    assert len(plt.get_fignums()) == 1
    assert dict(plt.rcParams) == settings
    assert pickle.dumps(model.trace_) == before


def test_runs_differ_in_colour_and_markers():
    lines = plot.loss({k: roll() for k in "abc"}).lines
    for feature in ("color", "marker"):
        assert len({plt.getp(line, feature) for line in lines}) == 3


def test_names_of_runs_are_drawn_as_they_are_written():
    runs = dict.fromkeys(AWKWARD, roll())
    assert drawn_text(plot.loss(runs)) >= set(AWKWARD)
    assert drawn_text(plot.contours(valley, runs)) >= set(AWKWARD)


def test_names_of_columns_and_classes_are_drawn_as_they_are_written():
    X = pd.DataFrame(gd.datasets.xor()[0], columns=["$a^$", "_b"])
    model = gd.LogisticRegression(max_steps=5).fit(X, AWKWARD)
    assert drawn_text(plot.regions(model, X, AWKWARD)) >= {*AWKWARD, "$a^$", "_b"}


@pytest.mark.parametrize("theme", ["default", "dark_background", plot.LIGHT, plot.DARK])
def test_every_line_and_name_stands_out_from_the_background(theme):
    wide = textbook(init=None).fit(WIDE / 100, y)
    with plt.style.context(theme):
        drawn = plot.contours(valley, roll()), plot.rates(textbook(), x, y), plot.fit(wide, WIDE, y)
    for ax in drawn:
        for artist in [*ax.lines, *ax.texts]:
            low, high = sorted(map(luminance, [artist.get_color(), ax.get_facecolor()]))
            assert (high + 0.05) / (low + 0.05) > 3  # WCAG's least contrast for graphics


def test_names_stand_inside_the_axes_and_cover_no_path_and_no_other_name():
    ax = plot.contours(valley, {"slow": roll(0.1), "zigzag": roll(0.45, 20)})
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert set(names(ax)) == {"slow", "zigzag", "start", "minimum"}
    assert ax.get_legend() is None
    for box in boxes:
        assert ax.bbox.contains(*box.p0)
        assert ax.bbox.contains(*box.p1)
        assert box.count_overlaps(boxes) == 1
        for path in line(ax, "slow"), line(ax, "zigzag"):
            assert not path.get_path().transformed(ax.transData).intersects_bbox(box, filled=False)


def test_lines_of_ones_own_get_the_same_colours_and_can_be_named():
    with plt.style.context(plot.DARK):
        theirs, ax = plot.loss(roll()).lines[0], plt.subplots()[1]
        (own,) = ax.plot([0, 1], label="mine")
    plot.name_curves(ax)
    assert to_hex(own.get_color()) == to_hex(theirs.get_color()) == to_hex(ax.texts[0].get_color())
    assert names(ax) == ["mine"]


def test_a_second_call_on_the_same_axes_takes_a_new_colour_and_names_each_curve_once():
    ax = plot.loss({"b": roll(0.1)}, ax=plot.loss({"a": roll()}))
    assert sorted(names(ax)) == ["a", "b"]
    assert line(ax, "a").get_color() != line(ax, "b").get_color()


# Loss curves


@pytest.mark.parametrize(
    ("against", "expected"),
    [("steps", [0, 2, 4]), ("epochs", [0, 1, 2]), ("gradients", [0, 4, 8])],
)
def test_two_epochs_of_four_rows_in_pairs_are_four_steps_and_eight_gradients(against, expected):
    model = gd.LinearRegression(optimizer=gd.MiniBatchGD(0.1, batch_size=2), max_epochs=2)
    (curve,) = plot.loss(model.fit(x, y), against=against).lines
    assert_array_equal(curve.get_xdata(), expected)
    assert_array_equal(curve.get_ydata(), model.trace_.loss)


def test_the_validation_loss_has_its_own_colour_and_its_best_step_is_marked():
    trace = replace(made_up([4, 3, 2, 1]), validation_loss=np.array([5, 4, 3.5, 6]))
    ax = plot.loss(trace)
    assert_array_equal(line(ax, "validation").get_ydata(), trace.validation_loss)
    assert line(ax, "validation").get_color() != line(ax, "training").get_color()
    assert line(ax, "best at 2 steps").get_xdata()[0] == 2


@pytest.mark.parametrize(
    ("losses", "scale"),
    [
        ([100, 1, 0.01], "log"),
        ([100, 1, 0], "log"),
        ([3, 2.5], "linear"),
        ([100, 1, -1], "linear"),
        ([0, 0], "linear"),
        ([7], "linear"),
    ],
)
def test_the_loss_axis_is_logarithmic_where_losses_span_a_decade_and_none_is_negative(
    losses, scale
):
    ax = plot.loss(made_up(losses))
    ax.figure.canvas.draw()
    low, high = ax.get_ylim()
    assert ax.get_yscale() == scale
    assert all(low < loss < high for loss in losses if loss or scale == "linear")


@pytest.mark.parametrize("end", [1e308, np.inf, -np.inf, np.nan])
def test_a_diverged_run_is_named_so_and_does_not_wreck_the_axes(end):
    wild = made_up([10, 1e9, end], [[-5, -2], [1e9, -1e9], [end, end]], "diverged")
    runs = {"calm": roll(), "wild": wild}
    for ax in plot.loss(runs), plot.contours(valley, runs):
        ax.figure.canvas.draw()
        assert "wild (diverged)" in names(ax)
        assert np.abs(ax.axis()).max() < 2000


def test_curves_on_a_shared_axis_all_stay_in_view():
    left, right = plt.subplots(1, 2, sharey=True)[1]
    plot.loss(made_up([1e4, 1e2]), ax=left)
    low, high = plot.loss(made_up([1, 1e-2]), ax=right).get_ylim()
    assert low < 1e-2 < 1e4 < high


def test_half_a_million_checks_are_thinned_but_keep_their_ends_and_a_lone_spike():
    losses = np.linspace(2, 1, 500_000)
    losses[123_457] = 9
    trace = made_up(losses, np.column_stack([losses, -losses]))
    steps, drawn = plot.loss(trace).lines[0].get_data()
    assert len(steps) < 5000
    assert {0, 123_457, 499_999} <= set(steps)
    assert_array_equal(drawn, losses[steps])
    across = line(plot.contours(valley, {"descent": trace}), "descent").get_xdata()
    assert len(across) < 5000
    assert (across[0], across.max(), across[-1]) == (2, 9, 1)


# Contours


def test_a_path_on_a_function_has_the_points_that_theory_gives():
    ax, t = plot.contours(valley, {"descent": roll(0.4)}), np.arange(11)
    expected = [-5 * (1 - 0.4 * 0.2) ** t, -2 * (1 - 0.4 * 4) ** t]
    assert_allclose(line(ax, "descent").get_data(), expected, atol=1e-8)
    assert_contours_follow(ax, lambda a, b: 0.1 * a * a + 2 * b * b)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_models_contours_are_its_summed_and_penalized_loss_in_the_users_units(standardize):
    model = textbook(l2=3, standardize=standardize).fit(x, y)
    seen = x.var() if standardize else 1  # the penalty is on the weight that the descent sees
    assert_contours_follow(
        plot.contours(model, X=x, y=y),
        lambda w, b: np.sum((w * x + b - y) ** 2) / 2 + 3 / 2 * seen * w * w,
    )


def test_a_classifiers_contours_are_its_cross_entropy():
    labels = np.array([0, 1, 0, 1])
    assert_contours_follow(
        plot.contours(gd.LogisticRegression().fit(x, labels), X=x, y=labels),
        lambda w, b: np.mean(np.logaddexp(0, w * x + b) - labels * (w * x + b)),
    )


def test_contours_of_100_000_rows_are_the_loss_of_them_all_around_the_least_squares_line():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(1, 1, 100_000)})
    age = X["age"].to_numpy()
    target = 2 * age + rng.normal(3, 1, len(age))
    ax = plot.contours(gd.LinearRegression(), X=X, y=target)
    assert_contours_follow(ax, lambda w, b: np.mean((w * age + b - target) ** 2) / 2)
    assert_allclose(line(ax, "minimum").get_xydata()[0], np.polyfit(age, target, 1))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("coefficient of age", "intercept")


@pytest.mark.parametrize("theme", [plot.LIGHT, plot.DARK])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_valley_is_darker_than_its_surroundings_and_a_hill_is_lighter(theme, sign):
    with plt.style.context(theme):
        ax = plot.contours(lambda t: sign * (t @ t))
    pixels(ax.figure)  # which settles the layout
    assert sign * (colour_at(ax, (1.3, 1.3)) - colour_at(ax, (0, 0))).sum() > 0.5


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (3.7e-9, 0), (-42, 0), (1, 1000)])
def test_levels_are_round_numbers(scale, offset):
    levels = plot.contours(lambda t: scale * valley(t) + offset, roll()).collections[0].levels
    assert_allclose([float(f"{level - offset:.2g}") for level in levels], levels - offset)


@pytest.mark.parametrize(("steps", "marked"), [(100, None), (101, [-1])])
def test_a_path_has_a_marker_at_every_step_or_only_at_its_end(steps, marked):
    ax = plot.contours(valley, {"run": roll(0.01, steps)})
    assert line(ax, "run").get_markevery() == marked


def test_in_three_dimensions_a_path_lies_on_the_surface():
    trace = roll()
    a, b, height = line(plot.surface(valley, {"run": trace}), "run").get_data_3d()
    assert_allclose(np.column_stack([a, b]), trace.path)
    assert_allclose(height, 0.1 * a * a + 2 * b * b)
    with pytest.raises(TypeError, match='projection="3d"'):
        plot.surface(valley, ax=plt.subplots()[1])


def test_on_a_parabola_the_points_shrink_geometrically_and_each_tangent_has_the_slope_2x():
    trace = gd.minimize(np.square, [10], gd.BatchGD(0.2), max_steps=3)
    _, tangents, run, _ = plot.tangents(np.square, trace).lines
    expected = 10 * 0.6 ** np.arange(4)
    assert_allclose(run.get_xydata()[:: run.get_markevery()].T, [expected, expected**2])
    left, right, _ = tangents.get_xydata().reshape(-1, 3, 2).transpose(1, 2, 0)
    assert_allclose((right[1] - left[1]) / (right[0] - left[0]), 2 * expected)
    assert_allclose((left + right) / 2, [expected, expected**2])


def test_a_flight_from_which_a_run_came_back_does_not_set_the_view():
    trace = made_up([10, 1e12, 1], [[-5, -2], [1e6, 1e6], [1, 1]])
    assert np.abs(plot.contours(valley, trace).axis()).max() < 10


@pytest.mark.parametrize("drift", [0, 1e-17, 1e-3])
def test_a_path_along_one_axis_still_shows_the_bowl_around_it(drift):
    low, high = plot.contours(valley, made_up([2.5, 0], [[-5, drift], [0, 0]])).get_ylim()
    assert 0.1 < 2 * low**2 < 2.5
    assert 0.1 < 2 * high**2 < 2.5


def test_limits_that_were_set_beforehand_are_the_view():
    ax = plt.subplots(subplot_kw={"xlim": (-9, 9), "ylim": (-3, 4)})[1]
    assert plot.contours(valley, roll(), ax=ax).axis() == (-9, 9, -3, 4)


@pytest.mark.parametrize("f", [lambda t: 1.0, lambda t: np.nan, lambda t: np.log(t[0] + 5)])
def test_a_run_of_no_steps_is_in_view_even_on_a_flat_or_undefined_surface(f):
    ax = plot.contours(f, roll(steps=0))
    ax.figure.canvas.draw()
    assert ax.viewLim.fully_contains(*valley.start)


# Predictions


def test_the_fitted_line_is_that_of_least_squares_and_the_axes_take_the_columns_names():
    table = pd.DataFrame({"hours": x, "marks": y})
    data = table[["hours"]], table["marks"]
    ax = plot.fit(gd.LinearRegression().fit(*data), *data)
    across, up = line(ax, "fit").get_data()
    assert_allclose(up, np.polyval(np.polyfit(x, y, 1), across))
    assert_array_equal(line(ax, "data").get_data(), [x, y])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("hours", "marks")


def test_with_several_features_predictions_stand_against_actual_values():
    X = np.column_stack([x, x * x])
    ax = plot.fit(gd.LinearRegression().fit(X, y), X, y)
    assert_allclose(line(ax, "data").get_data(), [y, np.polyval(np.polyfit(x, y, 2), x)])


def test_a_classifier_with_one_feature_shows_its_sigmoid():
    labels = ["no", "yes", "no", "yes"]
    ax = plot.fit(gd.LogisticRegression(init=[2, -9], max_steps=0).fit(x, labels), x, labels)
    across, up = line(ax, "fit").get_data()
    assert_allclose(up, 1 / (1 + np.exp(9 - 2 * across)))
    assert ax.get_ylabel() == "P(yes)"


def test_a_sample_of_many_rows_says_that_it_is_one():
    many = np.linspace(0, 1, 5000)
    ax = plot.fit(gd.LinearRegression().fit(many, many), many, many)
    assert len(line(ax, "data (2,000 of 5,000 rows)").get_xdata()) == 2000


@pytest.mark.parametrize("labels", [[True, False], ["c", "a", "b"], [1, "one", 2.0], range(9)])
def test_each_point_of_well_separated_classes_lies_in_the_region_of_its_own_colour(labels):
    labels, angles = list(labels), np.linspace(0, 2 * np.pi, len(labels), endpoint=False) + 0.3
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    ax = plot.regions(gd.LogisticRegression(l2=0.01).fit(X, labels), X, labels)
    for point, label in zip(X, labels, strict=True):
        dots = line(ax, str(label))
        bands = ax.collections[0]
        *_, shade = (
            colour[:3]
            for band, colour in zip(bands.get_paths(), bands.get_facecolor(), strict=True)
            if band.contains_point(point)
        )
        assert_array_equal(dots.get_xydata(), [point])
        share = (1 - shade) / (1 - np.array(to_rgb(dots.get_color())))  # of it, mixed with white
        assert_allclose(share, share[0])


def test_columns_in_another_order_are_matched_by_name():
    X = pd.DataFrame({"a": [0, 1], "b": [10, 20]})
    ax = plot.regions(gd.LogisticRegression(l2=1).fit(X, ["p", "q"]), X[["b", "a"]], ["p", "q"])
    assert ax.get_xlabel() == "a"
    assert_array_equal(line(ax, "q").get_xydata(), [[1, 20]])


def test_a_table_without_names_is_matched_by_position():
    X = pd.DataFrame({"a": [0, 1], "b": [10, 20]})
    ax = plot.regions(gd.LogisticRegression(l2=1).fit(X, [0, 1]), pd.DataFrame(X.values), [0, 1])
    assert_array_equal(line(ax, "1").get_xydata(), [[1, 20]])


def test_the_shades_change_where_the_probability_is_a_multiple_of_a_tenth():
    X, labels = [[-3, -1], [3, 1]], [0, 1]
    ax = plot.regions(gd.LogisticRegression(init=[1, 0, 0], max_steps=0).fit(X, labels), X, labels)
    edges = np.array([band.vertices[:, 0].min() for band in ax.collections[0].get_paths()[5:]])
    assert_allclose(1 / (1 + np.exp(-edges)), [0.5, 0.6, 0.7, 0.8, 0.9], atol=1e-4)


def test_a_pipeline_is_drawn_through_all_its_steps():
    model = make_pipeline(PolynomialFeatures(2), gd.LinearRegression()).fit(x[:, None], y)
    across, up = line(plot.fit(model, x[:, None], y), "fit").get_data()
    assert_allclose(up, np.polyval(np.polyfit(x, y, 2), across))


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_that_picks_its_columns_by_name_has_regions(table):
    X, labels = table({"a": [-1.0, -1, 1, 1], "b": [0.0, 1, 0, 1]}), ["p", "p", "q", "q"]
    only_a = make_column_transformer((StandardScaler(), ["a"]))
    ax = plot.regions(make_pipeline(only_a, gd.LogisticRegression(l2=1)).fit(X, labels), X, labels)
    boundary = ax.collections[1]
    assert_allclose(boundary.get_paths()[0].vertices[:, 0], 0, atol=1e-6)


def test_a_pipeline_on_text_columns_has_its_predictions_against_actual_values():
    X = pd.DataFrame({"kind": list("aabb"), "town": list("cccc")})
    model = make_pipeline(OneHotEncoder(sparse_output=False), gd.LinearRegression()).fit(X, y)
    assert_allclose(line(plot.fit(model, X, y), "data").get_ydata(), [8, 8, 16.25, 16.25])


def test_an_object_with_nothing_but_predict_has_regions():
    class Rule:
        def predict(self, X):
            return np.where(np.asarray(X)[:, 1] > 0.25, "high", "low")

    ax = plot.regions(Rule(), [[0, 0], [1, 1]], ["low", "high"])
    boundary = ax.collections[1]
    assert_allclose(boundary.get_paths()[0].vertices[:, 1], 0.25, atol=0.01)


def test_the_legend_covers_no_point_even_with_one_in_each_corner():
    X, labels = gd.datasets.xor()
    ax = plot.regions(gd.LogisticRegression(l2=1).fit(X, labels), X, labels)
    ax.figure.canvas.draw()
    assert ax.get_legend().get_window_extent().count_contains(ax.transData.transform(X)) == 0


def test_held_out_rows_are_drawn_hollow():
    ax = plot.fit(textbook().fit(x, y), x, y, X_val=[2, 6], y_val=[8, 14])
    assert_array_equal(line(ax, "held out").get_data(), [[2, 6], [8, 14]])
    assert to_hex(line(ax, "held out").get_markerfacecolor()) == to_hex(ax.get_facecolor())


# Inside a network


def test_each_units_weights_are_an_image_row_by_row_with_0_in_the_middle_of_the_scale():
    W = np.arange(12.0).reshape(6, 2)
    model = gd.MLPRegressor(2, init=[(W, 0), ([[1], [1]], 0)], standardize=False, max_steps=0)
    first, second = plot.weights(model.fit(np.eye(6), range(6)), shape=(2, 3)).images
    assert_array_equal(first.get_array(), [[0, 2, 4], [6, 8, 10]])
    assert_array_equal(second.get_array(), [[1, 3, 5], [7, 9, 11]])
    assert first.norm(0) == second.norm(0) == 0.5


def chain(weight, **changes):
    """y = weight^3 x, in three layers."""
    settings = {"hidden_layer_sizes": (1, 1), "activation": "identity", "standardize": False}
    return gd.MLPRegressor(init=[([[weight]], [0.0])] * 3, **settings, **changes)


def test_gradient_sizes_follow_the_chain_rule():
    ax = plot.gradients({"half": chain(0.5), "double": chain(2.0)}, [1], [0])
    assert_allclose(line(ax, "half").get_data(), [[1, 2, 3], [0.5**5] * 3])
    assert_allclose(line(ax, "double").get_ydata(), [2**5] * 3)
    assert ax.get_yscale() == "log"


def test_a_fitted_models_gradient_is_taken_at_its_fitted_weights():
    model = textbook().fit(x, y)
    expected = abs(x @ (model.predict(x) - y))
    assert_allclose(plot.gradients(model, x, y).lines[0].get_ydata(), [expected])


def test_the_gradient_drawn_is_that_of_the_data_without_the_penalty():
    assert_allclose(plot.gradients(chain(0.5, l2=9), [1], [0]).lines[0].get_ydata(), [0.5**5] * 3)


def test_a_model_that_stopped_early_on_rows_of_its_own_can_be_drawn_without_them():
    model = textbook(patience=2).fit(x, y, X_val=[2], y_val=[9])
    expected = abs(x @ (model.predict(x) - y))
    assert_allclose(plot.gradients(model, x, y).lines[0].get_ydata(), [expected])


def test_each_layers_gradient_over_time_is_the_one_that_moved_its_weight():
    model = chain(0.9, optimizer=gd.BatchGD(0.01), max_steps=5).fit([1], [0])
    moves = np.abs(np.diff(model.trace_.path[:, ::2], axis=0)) / 0.01
    ax = plot.gradients_over_time(model, [1], [0])
    assert_allclose([line(ax, f"layer {l}").get_ydata()[:-1] for l in (1, 2, 3)], moves.T)


def test_each_hidden_units_picture_is_its_output_over_the_plane():
    start = [([[1, 0], [0, -1]], 0), ([[1], [1]], 0)]  # one unit is x1, and the other is -x2
    settings = {"activation": "identity", "standardize": False, "max_steps": 0}
    model = gd.MLPRegressor(2, init=start, **settings).fit(X := [[-1, -1], [1, 1]], [0, 1])
    ax = plot.hidden_units(model, X)
    corners = ax.lines[0].get_xydata()[::6].astype(int)
    x1, x2, first, second, _ = (
        ax.images[0].get_array()[b : b + 30, a : a + 30] for a, b in corners
    )
    assert_allclose(first, x1, atol=2)
    assert_allclose(second, x2[::-1], atol=2)
    assert x1[0, -1, 0] > x1[0, -1, 2]  # positive is orange


def test_a_gradient_of_zero_stays_visible():
    low, high = plot.gradients(chain(0.0), [1], [1]).get_ylim()
    assert low < 0 < high


def test_the_diagram_carries_the_numbers_of_mazurs_example():
    start = [([[0.15, 0.25], [0.2, 0.3]], 0.35), ([[0.4, 0.5], [0.45, 0.55]], 0.6)]
    settings = {"activation": "sigmoid", "output_activation": "sigmoid", "standardize": False}
    model = gd.MLPRegressor(2, init=start, optimizer=gd.BatchGD(0.5), **settings)
    sheet = gd.explain(model, [[0.05, 0.1]], [[0.01, 0.99]])
    ax = plot.network(sheet)
    at = {text.get_text(): text.get_position() for text in ax.texts}
    assert {"0.593", "0.597", "0.751", "0.773", "0.138", "L = 0.298"} <= set(at)
    assert at["0.0822"] == at["0.4"]  # dL/dW stands with its weight
    with pytest.raises(ValueError, match="row must be below 1"):
        plot.network(sheet, row=1)
    with pytest.raises(ValueError, match="up to 6"):
        plot.network(gd.explain(gd.MLPRegressor(7), x, y))


# Eigenvectors


def test_along_each_eigenvector_the_error_shrinks_by_1_minus_rate_times_lambda():
    ax = plot.eigenvectors(textbook().fit(x, y), X=x, y=y)
    eigenvalues, Q = np.linalg.eigh(A.T @ A)
    first = np.abs(([1, 6] - np.polyfit(x, y, 1)) @ Q)
    for value, error in zip(eigenvalues, first, strict=True):
        expected = error * (1 - 0.01 * value) ** np.arange(21)
        assert_allclose(line(ax, f"λ = {value:.3g}").get_ydata(), expected, atol=1e-7)


@pytest.mark.parametrize("rate", [0.45, 0.6])
@pytest.mark.filterwarnings("ignore:The descent diverged")
def test_a_bare_functions_eigenvalues_are_found_even_from_a_run_that_diverges(rate):
    errors = line(plot.eigenvectors(lambda t: valley(t), roll(rate, 500)), "λ = 4").get_ydata()
    assert_allclose(errors[:5], 2 * (1 - 4 * rate) ** np.arange(5), atol=1e-6)


# Learning rates


def test_the_loss_at_each_rate_is_that_of_the_closed_form_and_only_rates_over_2_by_l_diverge():
    ax = plot.rates(textbook(target_loss=10).fit(x, y), x, y, steps=30)
    tried, losses = line(ax, "after 30 steps").get_data()
    best = np.polyfit(x, y, 1)
    for rate, loss in zip(tried[tried < LIMIT], losses, strict=False):
        theta = best + np.linalg.matrix_power(np.eye(2) - rate * A.T @ A, 30) @ ([1, 6] - best)
        assert loss == pytest.approx(np.sum((A @ theta - y) ** 2) / 2)
    assert line(ax, "stability limit").get_xdata()[0] == pytest.approx(LIMIT)
    assert_array_equal(line(ax, "diverged").get_xdata(), tried[tried > LIMIT])


def test_momentum_raises_the_marked_limit():
    model = replace(textbook(), optimizer=gd.BatchGD(1, momentum=0.5))
    ax = plot.rates(model, x, y, rates=[1e100])
    ax.figure.canvas.draw()
    assert line(ax, "stability limit").get_xdata()[0] == pytest.approx(1.5 * LIMIT)


def test_beyond_least_squares_the_limit_is_called_local():
    model = gd.LogisticRegression(reduction="sum", standardize=False, init=[0, 0])
    ax = plot.rates(model, x, [0, 1, 0, 1], rates=[0.01])
    # The sigmoid's slope at 0 is 1/4, and so is the curvature's share of least squares'.
    assert line(ax, "local limit at the start").get_xdata()[0] == pytest.approx(4 * LIMIT)


def test_adam_has_no_limit_to_mark():
    ax = plot.rates(gd.LinearRegression(optimizer=gd.Adam(0.1)), x, y, steps=2)
    assert not any("limit" in label for label in names(ax))


def test_a_rule_with_an_init_of_its_own_is_tried_at_each_rate():
    class Halved(gd.Optimizer):
        def __init__(self):
            super().__init__(0.01)

        def change(self, g, state, t):
            return -self.rate(t) / 2 * g

    ax = plot.rates(replace(textbook(), optimizer=Halved()), x, y, rates=[0.02], steps=1)
    assert line(ax, "after 1 step").get_ydata()[0] == pytest.approx(5.12695)  # as plain 0.01 gives


def test_a_rule_that_has_no_rate_gives_way_to_plain_descent():
    ax = plot.rates(replace(textbook(), optimizer=gd.LBFGS()), x, y, rates=[0.01], steps=1)
    assert line(ax, "after 1 step").get_ydata()[0] == pytest.approx(5.12695)


# Sweeps


@pytest.mark.parametrize("nesterov", [False, True])
@pytest.mark.parametrize("names", [("learning_rate", "momentum"), ("momentum", "learning_rate")])
def test_on_the_map_the_runs_beyond_the_theorys_boundary_are_those_that_diverge(names, nesterov):
    grids = {"learning_rate": LIMIT * np.array([2.2, 0.5, 1.2, 0.85]), "momentum": [0, 0.5]}
    model = replace(textbook(max_steps=400), optimizer=gd.BatchGD(1, nesterov=nesterov))
    ax = plot.sweep(gd.sweep(model, x, y, **{name: grids[name] for name in names}))
    flip = 1 if names[0] == "learning_rate" else -1
    rate, beta = line(ax, "stability limit").get_data()[::flip]
    assert_allclose(rate, LIMIT * (1 + beta) / (1 + 2 * beta * nesterov))
    is_blank = np.ma.getmaskarray(ax.collections[0].get_array())
    with_momentum = [0, 1, 1, 1] if nesterov else [0, 0, 0, 1]
    assert_array_equal(is_blank if flip == 1 else is_blank.T, [[0, 0, 1, 1], with_momentum])


@pytest.mark.parametrize(("l2", "scale"), [([0.01, 0.1, 1], "log"), ([1, 2, 3], "linear")])
def test_a_sweep_over_one_grid_is_a_curve_on_the_scale_of_that_grid(l2, scale):
    result = gd.sweep(textbook(), x, y, l2=l2)
    ax = plot.sweep(result)
    assert_array_equal(line(ax, "final loss").get_data(), [l2, result.loss])
    assert ax.get_xscale() == scale


def test_the_saddles_two_basins_meet_at_the_ridge_between_its_minima():
    saddle, points = gd.datasets.saddle, [(a, b) for a in (-1, 1) for b in (-1.5, 0.1, 0.5, 1.5)]
    ax = plot.basins(gd.sweep(saddle, [0, 0], gd.BatchGD(0.1), max_steps=200, start=points))
    assert_allclose(line(ax, "75%").get_xydata(), [[0, 1]], atol=1e-6)
    assert_allclose(line(ax, "25%").get_xydata(), [[0, -1]], atol=1e-6)
    below, *above = ax.collections[0].get_array()[:, 0].tolist()
    assert below != above[0] == above[1] == above[2]


def test_runs_that_are_still_on_their_way_are_not_taken_for_minima():
    result = gd.sweep(np.square, [0], gd.BatchGD(0.01), max_steps=2, start=[1, 2, 3])
    with pytest.raises(ValueError, match="Raise max_steps"):
        plot.basins(result)


def test_in_one_variable_each_dip_of_the_cosine_is_a_basin():
    starts = np.linspace(0.1, 4 * np.pi - 0.1, 40)
    ax = plot.basins(gd.sweep(np.cos, [0], gd.BatchGD(0.5), max_steps=60, start=starts))
    stars = [star.get_xydata()[0] for star in ax.lines if star.get_label() == "50%"]
    assert_allclose(stars, [[np.pi, -1], [3 * np.pi, -1]])


# Animation


def test_an_animation_saves_as_a_looping_gif_in_which_the_path_grows(tmp_path):
    plot.animate(valley, roll(steps=4)).save(tmp_path / "descent.gif")
    with Image.open(tmp_path / "descent.gif") as gif:
        assert (gif.n_frames, gif.info["loop"]) == (5, 0)
        blue = []
        for frame in range(5):
            gif.seek(frame)
            pixels = np.asarray(gif.convert("RGB"), int)
            blue.append(np.sum(pixels[..., 2] - pixels[..., 0] > 100))
    assert (np.diff(blue) > 0).all()


def test_the_last_frame_of_a_gif_is_the_figure_itself(tmp_path):
    X, labels = gd.datasets.xor()
    model = gd.MLPClassifier(3, optimizer=gd.Adam(0.3), max_steps=20, random_state=0).fit(X, labels)
    animation = plot.animate_fit(model, X, labels, frames=2, units=True)
    animation.save(tmp_path / "fit.gif")
    with Image.open(tmp_path / "fit.gif") as gif:
        gif.seek(1)
        last = np.asarray(gif.convert("RGB"))[::-1] / 255
    assert np.abs(last - pixels(animation.ax.figure)).mean() < 0.01  # a GIF has only 256 colours


def test_frames_go_step_by_step_at_first_and_end_at_the_longest_runs_last_step():
    steps = plot.animate(valley, {"short": roll(), "long": roll(steps=1000)}).steps
    assert (len(steps), list(steps[:5]), steps[-1]) == (60, [0, 1, 2, 3, 4], 1000)
    assert (np.diff(steps) > 0).all()


@pytest.mark.parametrize(("steps", "n_frames"), [(0, 1), (20, 3)])
def test_in_a_notebook_an_animation_is_a_player_and_leaves_no_still_figure(steps, n_frames):
    html = plot.animate(textbook(max_steps=steps).fit(x, y), X=x, y=y, frames=3)._repr_html_()
    assert html.count("data:image/png;base64") == n_frames
    assert 'title="Pause"' in html
    assert 'type="range"' in html
    assert re.search(r"new Animation\([^;]*; anim\w+.play_animation", html)
    assert not plt.get_fignums()


def test_a_click_pauses_an_animation_and_its_timer_stops_once_the_figure_is_closed(monkeypatch):
    clock = Clock(monkeypatch)
    ax = plot.animate(np.square, gd.minimize(np.square, [1], gd.BatchGD(0.1), max_steps=5)).ax
    clock.tick(2)
    assert ax.get_title("right") == "step 1"
    ax.figure.canvas.callbacks.process(CLICK, MouseEvent(CLICK, ax.figure.canvas, 9, 9))
    clock.tick(2)
    assert (ax.get_title("right"), clock.is_running) == ("step 1", True)
    plt.close(ax.figure)  # like ipympl, Agg sends no close event
    plt.figure()  # which takes over its number
    clock.tick(1)
    assert not clock.is_running


def test_saving_an_animation_on_a_dense_screen_keeps_its_size_and_its_figures(tmp_path):
    animation = plot.animate(valley, roll(steps=1))
    canvas = animation.ax.figure.canvas
    canvas._set_device_pixel_ratio(2)
    animation.save(tmp_path / "descent.gif")
    animation.ax.figure.savefig(tmp_path / "later.png")
    for path in tmp_path.iterdir():
        with Image.open(path) as image:
            assert image.size == (640, 480)


def test_an_evolving_fit_shows_the_line_and_the_losses_of_each_step():
    model = textbook().fit(x, y)
    animation = plot.animate_fit(model, x, y)
    animation.show(2)
    left, right = animation.ax.figure.axes
    across, up = line(left, "fit").get_data()
    assert_allclose(up, 1.5147 * across + 6.0266)  # worked by hand
    assert_allclose(right.lines[0].get_ydata(), [19.625, 5.12695, 4.91730625], rtol=1e-6)


@pytest.mark.parametrize("rule", [gd.LBFGS(), gd.Newton(), gd.LineSearchGD()], ids=repr)
def test_runs_that_need_no_rate_can_be_drawn(rule):
    labels = [0, 1, 0, 1]
    model = gd.LogisticRegression(optimizer=rule, max_steps=3).fit(x, labels)
    ax = plot.contours(model, {"run": model}, X=x, y=labels)
    assert_allclose(line(ax, "run").get_xydata(), model.trace_.path)
    assert plot.animate_fit(model, x, labels).steps[-1] == model.trace_.n_steps
    assert len(plot.eigenvectors(model, X=x, y=labels).collections) == 2


# Bad input

WIDE = np.column_stack([x, x**2, x**3])
LABELS = [0, 1, 0, 1]


def wide_classifier():
    return gd.LogisticRegression(max_steps=1).fit(WIDE, LABELS)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: plot.loss(roll(), against="epoch"), ValueError, "'steps', 'epochs', 'gradients'"),
        (lambda: plot.loss([1, 2]), TypeError, "runs must be a Trace"),
        (lambda: plot.loss({}), ValueError, "runs is empty"),
        (lambda: plot.loss(textbook()), gd.NotFittedError, "Call fit"),
        (lambda: plot.loss(roll(), ax="left"), TypeError, "ax must be"),
        (lambda: plot.contours(roll()), TypeError, "surface must be"),
        (lambda: plot.contours(textbook()), ValueError, "pass X= and y="),
        (lambda: plot.contours(valley, X=x, y=y), ValueError, "Leave them out"),
        (lambda: plot.contours(wide_classifier(), X=WIDE, y=LABELS), ValueError, "has 4"),
        (lambda: plot.contours(valley, wide_classifier()), ValueError, "runs must have 2"),
        (lambda: plot.tangents(np.sum, roll()), ValueError, "runs must have 1"),
        (lambda: plot.fit(roll(), x, y), TypeError, "a method predict"),
        (lambda: plot.fit(textbook().fit(x, y), x, y, X_val=x), ValueError, "both X_val and y_val"),
        (lambda: plot.weights(wide_classifier()), ValueError, "Pass shape="),
        (lambda: plot.weights(wide_classifier(), layer=2), ValueError, "from 1 to 1"),
        (lambda: plot.weights(gd.MLPClassifier()), gd.NotFittedError, "Call fit"),
        (lambda: plot.fit(textbook(), x, y), gd.NotFittedError, "Call fit"),
        (lambda: plot.fit(textbook().fit(x, y), x, y[:3]), ValueError, "y has 3"),
        (lambda: plot.fit(wide_classifier(), WIDE, LABELS), ValueError, "plot.regions"),
        (lambda: plot.regions(textbook(), x, y), TypeError, "plot.fit"),
        (lambda: plot.regions(wide_classifier(), WIDE, LABELS), ValueError, "2 features"),
        (lambda: plot.gradients(roll(), x, y), TypeError, "model must be"),
        (lambda: plot.rates(textbook(), x, y, rates=[0, 1]), ValueError, "rates must"),
        (lambda: plot.rates(textbook(), x, y, steps=0), ValueError, "steps must"),
        (lambda: plot.tangents(valley), ValueError, "tangents draws 1, contours 2"),
        (lambda: plot.weights(make_pipeline(textbook())), TypeError, "last step"),
        (lambda: plot.sweep(roll()), TypeError, "gdlearn.sweep returns"),
        (lambda: plot.basins(gd.sweep(textbook(), x, y, l2=[1])), ValueError, "start=points"),
        (lambda: plot.eigenvectors(valley, {"a": roll()}), ValueError, "one run"),
        (lambda: plot.hidden_units(textbook(), x), TypeError, "MLPRegressor"),
        (lambda: plot.animate_fit(wide_classifier(), WIDE, LABELS), ValueError, "1 or 2"),
        (lambda: plot.animate(valley), ValueError, "Pass runs"),
        (lambda: plot.animate(valley, roll(), frames=1), ValueError, "frames must"),
    ],
)
def test_bad_input_is_named_with_its_fix_and_leaves_no_figure(call, error, words):
    with pytest.raises(error, match=words):
        call()
    assert not plt.get_fignums()


def test_an_animation_is_saved_under_no_other_formats_name(tmp_path):
    with pytest.raises(ValueError, match="path must end in"):
        plot.animate(valley, roll()).save(tmp_path / "descent.mp4")


@pytest.mark.parametrize("more", [{}, {"random_state": [0, 1]}])
@pytest.mark.parametrize("l2", [[0, 0.001, 0.1, 1], [0, 1e-4, 1], [0, 0.5, 0.9]])
def test_a_sweep_keeps_zero_apart_from_the_small_values_of_its_grid(l2, more):
    ax = plot.sweep(gd.sweep(gd.LinearRegression(), [1, 2, 4], [1, 3, 4], l2=l2, **more))
    places = ax.xaxis.get_transform().transform(np.array(l2))
    assert np.diff(places).min() > 0.15 * np.ptp(places)
    assert (ax.get_xscale() == "linear") == (l2[1] == 0.5)
