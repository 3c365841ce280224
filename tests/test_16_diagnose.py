"""Each finding appears on a case built to have it, and its advice helps."""

import re
from itertools import pairwise

import numpy as np
import pytest
from cases import noisy_plane, textbook, x4, y4
from sklearn import datasets

import gdlearn as gd

MOONS = gd.datasets.moons(random_state=0)


def kinds(model, X, y):
    return [finding.kind for finding in gd.diagnose(model, X, y).findings]


def final_loss(model, X, y):
    return gd.compare(model, X, y, {"run": model.optimizer})["run"].loss[-1]


@pytest.mark.parametrize("is_fitted", [False, True])
def test_least_squares_gets_its_exact_figures(is_fitted):
    model = textbook(gd.BatchGD(0.01), max_steps=5)
    report = gd.diagnose(model.fit(x4, y4) if is_fitted else model, x4, y4)
    m, L = 55 - np.sqrt(2925), 55 + np.sqrt(2925)  # the eigenvalues of [[106, 18], [18, 4]]
    assert report.max_learning_rate == pytest.approx(0.0183346, abs=1e-7)
    assert report.condition_number == pytest.approx(118.99, abs=0.005)
    assert report.best_learning_rate == pytest.approx(4 / (L**0.5 + m**0.5) ** 2)
    assert report.best_momentum == pytest.approx(((L**0.5 - m**0.5) / (L**0.5 + m**0.5)) ** 2)
    assert "0.0183346" in str(report)


def test_a_network_gets_a_local_limit_and_no_condition_number():
    model = gd.LogisticRegression(optimizer=gd.BatchGD(0.1))
    report = gd.diagnose(model, [-1, 1, -1, 1], [0, 0, 1, 1])
    assert report.max_learning_rate == pytest.approx(2 / 0.25)  # the sigmoid's slope at zero
    report = gd.diagnose(gd.MLPClassifier(optimizer=gd.Adam(0.1)), *MOONS)
    assert (report.max_learning_rate, report.condition_number) == (None, None)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (gd.LinearRegression(optimizer=gd.BatchGD(3)), "rate_too_high"),
        (gd.LinearRegression(optimizer=gd.StochasticGD(0.9)), "rate_too_high"),
        (gd.MLPRegressor(optimizer=gd.BatchGD(3)), "rate_too_high"),
        (gd.LinearRegression(optimizer=gd.BatchGD(1e-5)), "rate_too_low"),
        (gd.MLPRegressor(optimizer=gd.MiniBatchGD(1e-6)), "rate_too_low"),
    ],
    ids=str,
)
def test_the_rate_that_is_advised_does_better(model, kind):
    data = noisy_plane()
    [finding] = gd.diagnose(model.set_params(max_steps=200, random_state=0), *data).findings
    before = final_loss(model, *data)
    advised = float(re.search(r"learning_rate=(\S+)\.$", finding.message)[1])
    assert finding.kind == kind
    assert final_loss(model.set_params(optimizer__learning_rate=advised), *data) < before / 2


def test_a_run_thrown_onto_a_flat_part_of_the_loss_is_still_blamed_on_its_rate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    labels = x + rng.logistic(size=1000) > 0
    model = gd.LogisticRegression(optimizer=gd.BatchGD(30), max_steps=500).fit(x, labels)
    assert kinds(model, x, labels) == ["rate_too_high"]


def test_a_penalty_that_holds_the_weights_at_zero_is_found():
    model = gd.MLPRegressor(l2=1, max_steps=500, random_state=0).fit(X, y)
    assert "l2_too_strong" in kinds(model, X, y)
    assert model.set_params(l2=0.01).fit(X, y).score(X, y) > 0.8


def layers(*sizes, weight):
    rng = np.random.default_rng(0)
    return [(weight(rng.normal(size=shape)), 0) for shape in pairwise(sizes)]


X, y = noisy_plane()
dead = [(np.random.default_rng(0).normal(size=(2, 8)), -20), (np.ones((8, 1)), 0)]
momentum = gd.BatchGD(0.2, momentum=0.9)
TROUBLES = {
    "unscaled_features": (
        gd.LinearRegression(optimizer=gd.LineSearchGD(), standardize=False),
        (X * [1, 1e4, 1e-3], y),
        {"standardize": True},
    ),
    "ill_conditioned": (
        gd.LinearRegression(optimizer=gd.BatchGD(0.3)),
        (X[:, :1] + 0.03 * X, y),
        {"optimizer": None},
    ),
    "saturated_units": (
        gd.MLPClassifier(
            8,
            optimizer=momentum,
            init=layers(2, 8, 1, weight=lambda W: W * (300 if len(W) == 2 else 1)),
        ),
        MOONS,
        {"init": None},
    ),
    "dead_units": (
        gd.MLPClassifier(8, optimizer=momentum, activation="relu", init=dead),
        MOONS,
        {"init": None},
    ),
    "vanishing_gradients": (
        gd.MLPClassifier(
            [8] * 4, optimizer=momentum, init=layers(2, 8, 8, 8, 8, 1, weight=lambda W: W / 5)
        ),
        MOONS,
        {"init": None},
    ),
    "symmetric_weights": (
        gd.MLPClassifier(8, optimizer=momentum, init=layers(2, 8, 1, weight=np.zeros_like)),
        MOONS,
        {"init": None},
    ),
}


@pytest.mark.parametrize("kind", TROUBLES)
def test_a_trouble_is_found_before_and_after_fitting_and_its_advice_helps(kind):
    model, data, advice = TROUBLES[kind]
    assert kind in kinds(model.set_params(max_steps=600, random_state=0), *data)
    assert kind in kinds(model.fit(*data), *data)
    [message] = [f.message for f in gd.diagnose(model, *data).findings if f.kind == kind]
    assert all(f"{name}={value}" in message for name, value in advice.items())
    before = model.trace_.loss[-1]
    assert model.set_params(**advice).fit(*data).trace_.loss[-1] < before / 2
    assert kinds(model, *data) == []


def test_overfitting_is_found_and_patience_lowers_the_held_out_loss():
    model = gd.MLPRegressor(validation_fraction=0.5, max_epochs=3000, random_state=0).fit(X, y)
    assert kinds(model, X, y) == ["overfitting"]
    fresh = noisy_plane(1000, seed=1)
    before = model.score(*fresh)
    assert model.set_params(patience=20).fit(X, y).score(*fresh) > before
    assert kinds(model, X, y) == []


def test_separable_classes_are_found_and_l2_ends_the_growth():
    model = gd.LogisticRegression(l2=0, max_steps=999).fit(x4, [0, 0, 1, 1])
    assert kinds(model, x4, [0, 0, 1, 1]) == ["separable"]
    assert model.set_params(l2=1e-3).fit(x4, [0, 0, 1, 1]).trace_.reason == "converged"


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (gd.LinearRegression(), (X * [1, 1e4, 1e-3], y)),
        (textbook(gd.BatchGD(0.01)), (x4, y4)),
        (gd.LinearRegression(optimizer=gd.StochasticGD(0.01)), (X, y)),
        (gd.LogisticRegression(), MOONS),
        (gd.MLPRegressor(), datasets.load_diabetes(return_X_y=True)),
        (gd.MLPClassifier(), gd.datasets.xor()),
        (gd.MLPClassifier(validation_fraction=0.2), datasets.load_digits(return_X_y=True)),
        (gd.MLPClassifier((16, 16, 16)), MOONS),
        (gd.MLPClassifier(activation="relu", optimizer=gd.Adam(0.01)), MOONS),
    ],
    ids=lambda value: repr(value) if hasattr(value, "fit") else "",
)
def test_a_healthy_run_has_no_findings(model, data):
    assert kinds(model.set_params(random_state=0), *data) == []
    assert kinds(model.fit(*data), *data) == []
