"""The playgrounds run the real descent, and show it whenever a control is used."""

import gc
import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from clocks import Clock
from matplotlib.backend_bases import MouseEvent
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.datasets import make_blobs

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


# The network playground


@pytest.fixture
def network():
    yield plot.network_playground()
    plt.close("all")


def press(choices, option):
    word = choices.words[option]
    click(word.axes, np.add(word.get_position(), 3))


def shown_text(playground):
    return "\n".join(
        t.get_text() for ax in playground.figure.axes if ax.get_visible() for t in ax.texts
    )


@pytest.mark.parametrize(
    "settings",
    [
        {
            "data": "spirals",
            "optimizer": "momentum",
            "layer_3": 3,
            "l2": 0.01,
            "activation": "relu",
        },
        {"data": "moons", "optimizer": "AdamW", "dropout": 0.25, "l1": 0.001, "batch_size": "all"},
        {"optimizer": "LBFGS", "layer_2": 0},
    ],
)
def test_the_code_repeats_a_run_that_was_made_in_pieces(network, settings):
    network.set(**settings)
    for steps in 1, 10, 26:
        network.step(steps)
    exec(network.code(), names := {})
    assert names["model"].trace_.n_steps == 37
    assert_array_equal(names["model"].trace_.theta, network.model.trace_.theta)


def test_play_pause_step_and_reset_answer_to_clicks(monkeypatch):
    clock, network = Clock(monkeypatch), plot.network_playground()
    start = network.model.trace_.theta
    for button, steps in ("Play", 20), ("Pause", 20), ("Step", 21), ("Reset", 0):
        press(network.buttons, button)
        clock.tick(2)
        assert network.model.trace_.n_steps == steps
    assert not np.allclose(network.model.trace_.theta, start)
    press(network.menus["layer_2"], 7)
    assert network.model.coefs_[1].shape == (4, 7)
    network.play()
    plt.close("all")
    clock.tick()
    assert not clock.is_running


def test_a_frame_drawn_over_the_saved_background_is_the_same_as_a_whole_redraw(network):
    network.step(30)
    quick = np.array(network.figure.canvas.buffer_rgba())
    network.figure.canvas.draw()
    assert_array_equal(quick, network.figure.canvas.buffer_rgba())
    trace = network.model.trace_
    drawn = [line.get_ydata() for line in network.curve.lines]
    assert_array_equal(drawn, [trace.loss, trace.validation_loss])


def test_a_notebook_is_sent_whole_frames_so_that_a_dropped_one_leaves_no_smear(network):
    canvas, sent = network.figure.canvas, []
    canvas.set_image_mode = canvas.send_binary = sent.append  # the two methods that ipympl has
    network.step(30)
    mode, data = sent
    assert mode == "full"
    frame = np.asarray(Image.open(io.BytesIO(data)), float)
    assert np.abs(frame - np.asarray(canvas.buffer_rgba())[..., :3]).mean() < 2


def test_explain_shows_the_step_that_is_then_taken(network):
    network.step(5)
    press(network.buttons, "Explain")
    assert "dL/dW2" in shown_text(network)
    sheet = network.explain()
    network.step()
    assert_allclose(network.model.coefs_[1], sheet["W2"] - 0.3 * sheet["dL/dW2"])


def test_with_a_table_of_ones_own_the_hollow_points_are_those_of_the_held_out_loss():
    X, y = make_blobs(60, centers=3, random_state=0)
    X, y = pd.DataFrame(X, columns=["mass", "$^"]), np.array(["a", "b", "c"])[y]
    network = plot.network_playground(X, y)
    network.step(20)
    hollow = [line.get_xydata() for line in network.map.lines[3:6]]
    p = np.concatenate([network.model.predict_proba(rows)[:, k] for k, rows in enumerate(hollow)])
    assert -np.log(p).mean() == pytest.approx(network.model.trace_.validation_loss[-1])
    assert network.map.get_xlabel() == "mass"
    assert [text.get_text() for text in network.map.get_legend().texts][:3] == ["a", "b", "c"]
    exec(network.code(), names := {"X": X, "y": y})
    assert_array_equal(names["model"].trace_.theta, network.model.trace_.theta)
    plt.close("all")


def test_a_run_that_diverges_says_so_until_a_setting_changes(network):
    network.set(activation="identity", rate=10, layer_3=8)
    network.play()
    network.step(500)
    assert "diverged" in shown_text(network)
    assert not network.is_playing
    network.set(rate=0.01)
    assert "diverged" not in shown_text(network)


def test_bad_input_to_the_network_playground_is_named_with_its_fix(network):
    with pytest.raises(ValueError, match="Pass two columns"):
        plot.network_playground(np.eye(10), [0, 1] * 5)
    with pytest.raises(ValueError, match="rate must be one of"):
        network.set(rate=0.5)
    with pytest.raises(ValueError, match="layer_1"):
        network.set(layers=3)
