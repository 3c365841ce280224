import pickle
import re

import numpy as np
import pandas as pd
import pytest
from by_hand import assert_checks_out
from cases import (
    ESTIMATORS,
    MAZUR_R,
    MAZUR_X,
    data_for,
    mazur,
    noisy_plane,
    sigmoid,
    textbook,
    x4,
    y4,
)
from numpy.testing import assert_allclose
from own_parts import Averaged, LogCosh, Softplus

import gdlearn as gd


def test_mazurs_example_can_be_checked_line_by_line():
    printed = " ".join(str(gd.explain(mazur(), MAZUR_X, MAZUR_R)).split())
    for line in [
        "h1 = x @ W1 + b1 = 0.3775 0.3925 # each unit's weighted sum",
        "(first entry: 0.05 * 0.15 + 0.1 * 0.2 + 0.35)",
        "o1 = sigmoid(h1) = 0.59327 0.596884",
        "y_pred = sigmoid(h2) = 0.751365 0.772928",
        "L = sum(E) = 0.298371",
        "delta2 = dL/dy_pred * y_pred * (1 - y_pred) = # dL/dh2, by the chain rule 0.138499",
        "dL/dW2 = o1^T @ delta2 = # each input times its unit's delta 0.082167",
        "W1 new = W1 + change W1 = # the update 0.149781 0.249751 0.199561 0.299502",
        "W2 new = W2 + change W2 = # the update 0.358916 0.511301 0.408666 0.56137",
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
    model = estimator(optimizer=optimizer, l2=0.1, max_steps=1, random_state=0, warm_start=True)
    if steps:
        model.set_params(max_steps=steps).fit(*data)
    sheet = gd.explain(model, *data)
    model.set_params(max_steps=1).fit(*data)
    first_W = model.coefs_[0] if hasattr(model, "coefs_") else model.coef_.reshape(-1, 1)
    assert_allclose(sheet["W1 in your units"], first_W, rtol=1e-12)
    assert f"Update {model.trace_.n_steps} " in str(sheet)


WITH_RATE = [
    gd.BatchGD(0.1),
    gd.StochasticGD(0.01, momentum=0.9),
    gd.MiniBatchGD(0.1, momentum=0.8, nesterov=True, clip_norm=0.05),
    gd.AdaGrad(0.1),
    gd.RMSProp(),
    gd.Adam(gd.Warmup(0.1, 9), clip_norm=0.1),
    gd.AdamW(0.1, weight_decay=0.3),
    gd.Adadelta(),
    gd.RestartedGD(0.1),
]
RATE_FREE = [gd.LineSearchGD(), gd.ConjugateGradient(), gd.LBFGS(), gd.Newton()]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("steps", [0, 2])
@pytest.mark.parametrize("optimizer", [None, *WITH_RATE, *RATE_FREE], ids=repr)
def test_every_rules_lines_follow_from_their_formulas(estimator, steps, optimizer):
    data = data_for(estimator, 40)
    small = {"hidden_layer_sizes": 2} if "MLP" in estimator.__name__ else {}
    model = estimator(optimizer=optimizer, l2=0.1, random_state=0, max_steps=steps, **small)
    sheet = gd.explain(model.fit(*data), *data)
    if "|H|" not in str(sheet):
        assert_checks_out(sheet)
    model.set_params(max_steps=1, warm_start=True).fit(*data)
    last_b = model.intercepts_[-1] if small else model.intercept_
    assert_allclose(sheet[f"b{1 + len(small)} in your units"], last_b, atol=1e-8)


@pytest.mark.parametrize("optimizer", [None, *RATE_FREE], ids=repr)
def test_a_search_under_l1_follows_from_its_formulas(optimizer):
    X, y = noisy_plane(40)
    model = gd.LinearRegression(optimizer=optimizer, l1=1.5, max_steps=1)
    sheet = gd.explain(model, X, y)
    assert_checks_out(sheet)
    assert_allclose(sheet["W1 in your units"].ravel(), model.fit(X, y).coef_)


@pytest.mark.parametrize("optimizer", [None, *WITH_RATE], ids=repr)
def test_l1_dropout_and_row_weights_follow_from_their_formulas(optimizer):
    X, y = noisy_plane(40)
    model = gd.MLPRegressor((3, 3), optimizer=optimizer, l1=0.1, dropout=0.3, random_state=0)
    model.set_params(max_steps=3, warm_start=True).fit(X, y, weights := np.arange(1, 41))
    sheet = gd.explain(model, X, y, weights)
    assert_checks_out(sheet)
    assert set(sheet["mask1"].flat) <= {0, 1 / 0.7}
    assert_allclose(
        sheet["W2 in your units"], model.set_params(max_steps=1).fit(X, y, weights).coefs_[1]
    )


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", gd.Huber(2), LogCosh()])
def test_every_losses_lines_follow_from_their_formulas(loss, reduction, standardize):
    X, y = noisy_plane(9)
    keywords = {"loss": loss, "reduction": reduction, "standardize": standardize, "l2": 0.2}
    own = {"loss": LogCosh().value, "loss_slope": LogCosh().gradient}
    own |= {"f": Softplus().value, "f_slope": sigmoid}
    models = [gd.MLPRegressor(2, activation=f, **keywords) for f in ("tanh", "relu", Softplus())]
    for model in [gd.LinearRegression(init=np.ones((2, 4)), **keywords), *models]:
        assert_checks_out(gd.explain(model, X, np.c_[y, y**2]), **own)
    assert_checks_out(gd.explain(gd.MLPClassifier(2, **keywords), X, np.arange(9) % 3), **own)


def test_hubers_loss_is_shown_for_the_error_in_the_users_units():
    sheet = gd.explain(gd.LinearRegression(loss="huber", init=[1, 6]), x4, y4)
    assert_allclose(sheet["error"].ravel(), [2, -1, -2, -5.5])
    assert_allclose(sheet["E"].ravel(), [1.5, 0.5, 1.5, 5])


@pytest.mark.parametrize("optimizer", [*WITH_RATE, *RATE_FREE, Averaged(0.1)], ids=repr)
def test_a_bare_functions_update_is_the_one_that_minimize_makes(optimizer):
    def f(t):
        return np.cosh(t).sum()

    arguments = {"start": [-1, 2], "optimizer": optimizer, "gradient": np.sinh}
    sheet = gd.explain(f, **arguments)
    assert_checks_out(sheet, f=f)
    assert_allclose(sheet["theta new"], gd.minimize(f, **arguments, max_steps=1).theta)


@pytest.mark.parametrize("optimizer", [None, gd.Adam(), gd.Newton(), gd.LBFGS()], ids=repr)
def test_rounding_does_not_pass_for_a_number(optimizer):
    x = [0.1, 0.2, 0.3, 0.4, 0.5]
    sheet = gd.explain(gd.LinearRegression(optimizer=optimizer), x, 3 * np.array(x) + 0.7)
    assert not re.search(r"e-(1[5-9]|[2-9]\d)", str(sheet))


def test_a_line_that_only_repeats_another_is_not_printed_but_can_be_looked_up():
    sheet = gd.explain(textbook(gd.BatchGD(0.01), fit_intercept=False, init=[1]), x4, y4)
    assert "y_pred = h1 = x @ W1 =" in str(sheet)
    assert "delta1 = dL/dy_pred = (y_pred - y_true) =" in str(sheet)
    assert "your units" not in str(sheet)
    assert sheet["o1"].ravel().tolist() == sheet["h1"].ravel().tolist() == x4
    assert sheet["b1"] == sheet["dL/db1"] == 0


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
