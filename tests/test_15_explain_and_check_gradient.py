import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from cases import (
    ESTIMATORS,
    MAZUR_R,
    MAZUR_X,
    article_backprop,
    article_network,
    data_for,
    mazur,
    noisy_plane,
    textbook,
    x4,
    y4,
)
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gdlearn as gd
from gdlearn.datasets import rosenbrock


def test_mazurs_example_can_be_checked_line_by_line():
    printed = " ".join(str(gd.explain(mazur(), MAZUR_X, MAZUR_R)).split())
    for line in [
        "h1 = x @ W1 + b1 = 0.3775 0.3925 (first entry: 0.05 * 0.15 + 0.1 * 0.2 + 0.35)",
        "o1 = sigmoid(h1) = 0.59327 0.596884",
        "y = sigmoid(h2) = 0.751365 0.772928",
        "L = sum(E) = 0.298371",
        "delta2 = dL/dy * y * (1 - y) = 0.138499",
        "dL/dW2 = o1^T @ delta2 = 0.082167",
        "W1 new = W1 + change = 0.149781 0.249751 0.199561 0.299502",
        "W2 new = W2 + change = 0.358916 0.511301 0.408666 0.56137",
    ]:
        assert line in printed


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("steps", [None, 3])
@pytest.mark.parametrize(
    "optimizer",
    [None, gd.MiniBatchGD(0.1, momentum=0.9, nesterov=True), gd.Adam(0.1), gd.RMSProp(0.01)],
    ids=repr,
)
def test_the_update_explained_is_the_one_that_fit_makes_next(estimator, steps, optimizer):
    data = data_for(estimator)
    model = estimator(optimizer=optimizer, l2=0.1, random_state=0, warm_start=True)
    if steps:
        model.set_params(max_steps=steps).fit(*data)
    sheet = gd.explain(model, *data)
    model.set_params(max_steps=1).fit(*data)
    first_W = model.coefs_[0] if hasattr(model, "coefs_") else model.coef_.reshape(-1, 1)
    assert_allclose(sheet["W1 in your units"], first_W, rtol=1e-12)
    assert f"Update {model.trace_.n_steps} " in str(sheet)


def test_the_momentum_term_is_a_share_of_the_previous_change():
    model = textbook(gd.BatchGD(0.01, momentum=0.9), max_steps=1).fit(x4, y4)
    before = pickle.dumps(model)
    assert_allclose(gd.explain(model, x4, y4)["momentum term W1"], [[0.9 * 0.56]])
    assert pickle.dumps(model) == before


def test_a_large_model_is_abridged():
    model = gd.MLPRegressor([100] * 30, optimizer=gd.BatchGD(0.1))
    sheet = gd.explain(model, *noisy_plane(500, 50))
    assert sheet["h1"].shape == (500, 100)
    assert "500 x 100 in all" in str(sheet)
    assert len(str(sheet).splitlines()) < 500


def test_in_a_notebook_formulas_are_typeset_and_names_stay_text():
    X = pd.DataFrame({"<script>$x$": x4})
    page = gd.explain(gd.MLPClassifier(2), X, ["<i>", "<b>"] * 2)._repr_html_()
    assert "&part;L/&part;W<sub>1</sub>" in page
    assert "&delta;<sub>2</sub>" in page
    assert "&lt;script&gt;$x$" in page
    assert "<script>" not in page
    assert "<i>" not in page


def wave(size, length):
    """f(t) = size * sum(sin(t / length)), and its gradient."""
    return lambda t: size * np.sin(t / length).sum(), lambda t: size / length * np.cos(t / length)


scales = {"size": st.integers(-60, 60), "length": st.integers(-12, 12)}


@given(at=st.lists(st.floats(-3, 3), min_size=1, max_size=3), **scales)
def test_a_right_gradient_passes_at_any_scale(size, length, at):
    assert gd.check_gradient(*wave(10.0**size, 10.0**length), 10.0**length * np.array(at)).ok


@given(**scales)
def test_a_gradient_off_by_a_thousandth_fails_at_any_scale(size, length):
    f, gradient = wave(10.0**size, 10.0**length)
    report = gd.check_gradient(
        f, lambda t: gradient(t) * [1, 1.001], 10.0**length * np.array([1, 0])
    )
    assert (report.ok, report.wrong.tolist()) == (False, [1])


@pytest.mark.parametrize(
    ("f", "gradient", "theta"),
    [
        (rosenbrock, rosenbrock.gradient, [1, 1]),
        (lambda t: 1e9 + t @ t, lambda t: 2 * t, [1, 0]),
        (lambda t: np.log(t).sum(), lambda t: 1 / t, [1e-12, 1e12]),
        (lambda t: np.sin(t.astype(np.float32)).sum(), np.cos, [1, 2]),
        (lambda t: np.abs(t).sum(), np.sign, [1e-7, -1]),
    ],
    ids=["optimum", "large constant", "edge of the domain", "float32", "beside a kink"],
)
def test_a_right_gradient_passes_in_awkward_places(f, gradient, theta):
    assert gd.check_gradient(f, gradient, theta).ok


@pytest.mark.parametrize(
    ("gradient", "words"),
    [
        (lambda t: -2 * t, "sign is flipped"),
        (lambda t: t, "too small by a factor of 2. Look for a 1/2"),
        (lambda t: 2 * t * 150, "too large by a factor of 150. If that is the number of rows"),
        (lambda t: 2 * t + [0, 0.3, 0], "differs in theta[1], and not by one constant factor"),
        (lambda t: 2 * t * [1, 1, 0], "theta[2], where it is zero: a term is missing"),
        (lambda t: 2 * t[::-1], "wrong order"),
        (lambda t: t * np.nan, "not finite"),
    ],
)
def test_the_likely_mistake_is_named(gradient, words):
    report = gd.check_gradient(lambda t: t @ t, gradient, [1, 2, 5])
    assert not report.ok
    assert words in " ".join(str(report).split())


@pytest.mark.parametrize("scale", [1, 1e3, 1e6, 1e12])
@pytest.mark.parametrize("factor", [1, 0, 2, -1])
def test_a_sharp_bend_is_not_a_kink(scale, factor):
    x, r = scale * np.array([2, 5, 8, 12]), np.array([0, 1, 0, 1])
    report = gd.check_gradient(
        lambda w: np.mean(np.logaddexp(0, x * w) - r * x * w),
        lambda w: factor * np.mean((0.5 - r) * x),
        0,
    )
    assert report.ok == (factor == 1)
    assert "kink" not in report.message


@pytest.mark.parametrize(("slope", "ok"), [(0, True), (1, True), (3, False)])
def test_at_a_kink_any_slope_between_the_two_sides_passes(slope, ok):
    report = gd.check_gradient(lambda t: np.abs(t).sum(), lambda t: [slope, 1], [0, 2])
    assert report.ok == ok
    assert "kink here in theta[0]" in report.message


@pytest.mark.parametrize(
    ("errors", "layer", "words"),
    [
        ({}, None, "right in every layer"),
        ({"wrong_delta": True}, 3, "output delta"),
        ({"forget_w2": True}, 1, "delta2 @ W2^T"),
    ],
)
def test_both_of_the_articles_gradient_errors_are_traced_to_their_layer(errors, layer, words):
    report = gd.check_backprop(
        article_network(), *gd.datasets.xor(), partial(article_backprop, **errors)
    )
    assert (report.ok, report.layer) == (layer is None, layer)
    assert words in report.message


def test_a_sum_for_a_mean_is_named_in_a_network():
    report = gd.check_backprop(
        article_network(reduction="mean"), *gd.datasets.xor(), article_backprop
    )
    assert "factor of 4. That is the number of rows" in report.message
