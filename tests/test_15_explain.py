import pickle

import pandas as pd
import pytest
from cases import (
    ESTIMATORS,
    MAZUR_R,
    MAZUR_X,
    data_for,
    mazur,
    noisy_plane,
    textbook,
    x4,
    y4,
)
from numpy.testing import assert_allclose

import gdlearn as gd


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
    model = estimator(optimizer=optimizer, l2=0.1, max_steps=1, random_state=0, warm_start=True)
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
