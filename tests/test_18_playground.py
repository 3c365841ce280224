"""The playground reruns the real descent whenever a slider moves or the contours are clicked."""

import gc

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.backend_bases import MouseEvent
from numpy.testing import assert_allclose, assert_array_equal

import gdlearn as gd
from gdlearn import plot

matplotlib.use("Agg")

x, y = gd.datasets.four_samples()
A = np.column_stack([x, np.ones(4)])
LIMIT = 2 / np.linalg.eigvalsh(A.T @ A / 4)[-1]


@pytest.fixture
def playground():
    yield plot.playground(x, y, steps=30)
    plt.close("all")


def click(ax, point):
    for name in ("button_press_event", "button_release_event"):
        event = MouseEvent(name, ax.figure.canvas, *ax.transData.transform(point), button=1)
        ax.figure.canvas.callbacks.process(name, event)


def drawn_path(ax):
    return max((line.get_xydata() for line in ax.lines), key=len)


def test_the_path_and_the_loss_curve_are_heavy_ball_descent_at_the_sliders_settings(playground):
    playground.rate.set_val(0.02)
    playground.momentum.set_val(0.7)
    path, v = [playground.start], 0
    for _ in range(30):
        v = 0.7 * v - 0.02 * A.T @ (A @ path[-1] - y) / 4
        path.append(path[-1] + v)
    assert_allclose(drawn_path(playground.map), path)
    assert_allclose(drawn_path(playground.curve)[:, 1], np.mean((path @ A.T - y) ** 2, axis=1) / 2)


def test_the_batch_slider_snaps_to_whole_sizes_and_sets_the_rows_of_each_step(playground):
    assert playground.trace.n_gradients == 30 * 4
    click(playground.batch_size.ax, (2.2, 0.5))
    assert playground.trace.n_gradients == 30 * 2


def test_a_click_on_the_contours_sets_the_start_and_one_elsewhere_does_not(playground):
    click(playground.map, (3, 1))
    click(playground.curve, (10, 5))
    assert_allclose(drawn_path(playground.map)[0], (3, 1), atol=0.03)  # to a pixel


def test_a_click_that_zooms_does_not_set_the_start(playground):
    start = playground.start
    playground.figure.canvas.widgetlock("the toolbar")
    click(playground.map, (3, 1))
    assert_array_equal(playground.start, start)


def test_past_the_limit_in_the_title_the_run_diverges_and_the_axes_stay_put(playground):
    views = playground.map.axis(), playground.curve.axis()
    playground.rate.set_val(0.99 * LIMIT)
    assert playground.figure.get_suptitle().startswith("Loss")
    assert playground.figure.get_suptitle().endswith(f"stability limit: {LIMIT:.3g}")
    for rate in 1.01 * LIMIT, playground.rate.valmax:
        playground.rate.set_val(rate)
        assert playground.figure.get_suptitle().startswith("Diverged")
    assert (playground.map.axis(), playground.curve.axis()) == views


def test_the_same_settings_give_the_same_random_batches(playground):
    playground.batch_size.set_val(1)
    first = playground.trace.path
    playground.batch_size.set_val(1)
    assert_array_equal(playground.trace.path, first)


def test_a_playground_works_for_as_long_as_its_figure_lives():
    ax = plot.playground().map
    gc.collect()
    click(ax, (4, 1))
    plt.close(ax.figure)
    assert_allclose(drawn_path(ax)[0], (4, 1), atol=0.03)


def test_the_data_are_shown_with_the_line_on_which_the_run_ends(playground):
    rows, _, last = playground.data.lines
    assert_array_equal(rows.get_data(), [x, y])
    slope, intercept = playground.trace.theta
    assert_allclose(last.get_ydata(), slope * last.get_xdata() + intercept)


@pytest.mark.parametrize("start", [[3], [3, -2]])
def test_on_a_bare_bowl_each_step_shrinks_theta_by_1_minus_twice_the_rate(start):
    playground = plot.playground(lambda t: t @ t, start, steps=5)
    playground.rate.set_val(0.1)
    assert_allclose(playground.trace.path, np.outer(0.8 ** np.arange(6), start))
    click(playground.map, (1, 0.5))
    assert_allclose(playground.trace.path[0], [1, 0.5][: len(start)], atol=0.03)
    playground.rate.set_val(playground.rate.valmax * 100)
    assert playground.figure.get_suptitle().startswith("Diverged")
    plt.close("all")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"X": x}, "both X and y"),
        ({"X": A, "y": y}, "one column"),
        ({"steps": 0}, "steps must"),
        ({"X": np.sum}, "Pass a start"),
    ],
)
def test_bad_input_is_named_with_its_fix(arguments, words):
    with pytest.raises(ValueError, match=words):
        plot.playground(**arguments)
