"""`partial_fit` on rows that arrive a few at a time. Warnings are errors here."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

import gdlearn as gd

ESTIMATORS = [gd.LinearRegression, gd.MLPRegressor]


def streamed(model, X, y, size, **keywords):
    for start in range(0, len(X), size):
        model.partial_fit(X[start : start + size], y[start : start + size], **keywords)
    return model


def plane(n_rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_rows, 3))
    return X, X @ [1, 2, -1] + 5


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("size", [1, 2])
def test_a_line_is_learnt_from_one_or_two_rows_at_a_time(estimator, size):
    x = np.arange(300.0) % 10
    assert streamed(estimator(random_state=0), x, 2 * x + 1, size).score(x, 2 * x + 1) > 0.98


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_plane_is_learnt_in_one_pass(estimator):
    assert streamed(estimator(random_state=0), *plane(1000), 2).score(*plane(200, 1)) > 0.99


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("column", [0, 1])
def test_a_network_does_not_forget_the_early_rows_of_a_sorted_stream(column, seed):
    X, y = plane(2000, seed)
    order = X[:, column].argsort()
    assert streamed(gd.MLPRegressor(random_state=seed), X[order], y[order], 50).score(X, y) > 0.5


@pytest.mark.parametrize(("before", "after"), [(0, 1), (2020, 2021), (0, 1e6)])
@pytest.mark.parametrize(
    "model",
    [
        gd.MLPRegressor(),
        gd.LinearRegression(),
        gd.LinearRegression(optimizer=gd.StochasticGD(0.01)),
    ],
    ids=repr,
)
def test_a_column_that_was_long_constant_may_change(model, before, after):
    x, has_changed = np.random.default_rng(0).normal(size=900), np.arange(900) >= 600
    X, y = np.column_stack([x, np.where(has_changed, after, before)]), x + 2 * has_changed
    model = type(model)(optimizer=model.optimizer, random_state=0)
    streamed(streamed(model, X[:600], y[:600], 20), X[600:], y[600:], 2)
    assert model.score(X[-100:], y[-100:]) > 0.9


@pytest.mark.parametrize("cell", [0, 50])
def test_one_more_row_does_not_undo_what_a_network_has_learnt(cell):
    X, y = plane(500)
    model = gd.MLPRegressor(random_state=0).fit(X, y).partial_fit([[0, cell, 0]], [5])
    assert model.score(X, y) > 0.9


def test_a_line_improves_at_each_pass_over_the_same_rows():
    x, model = np.arange(1.0, 6), gd.LinearRegression()
    X, y = np.column_stack([x, x**2]), 2 * x + 1
    errors = [1 - model.partial_fit(X, y).score(X, y) for _ in range(4)]
    assert (np.diff(errors) <= 1e-15).all()
    assert errors[-1] < 1e-12


def test_ten_classes_are_learnt_from_chunks():
    X, y = load_digits(return_X_y=True)
    model = streamed(gd.MLPClassifier(random_state=0), X[::2], y[::2], 10, classes=range(10))
    assert model.score(X[1::2], y[1::2]) > 0.85


def test_a_stream_goes_on_exactly_from_a_pickle():
    X, y = plane(200)
    paused = streamed(gd.MLPRegressor(random_state=0), X[:100], y[:100], 10)
    resumed = streamed(pickle.loads(pickle.dumps(paused)), X[100:], y[100:], 10)
    unbroken = streamed(gd.MLPRegressor(random_state=0), X, y, 10)
    assert_array_equal(resumed.predict(X), unbroken.predict(X))


def test_weights_of_one_change_nothing_in_a_stream():
    X, y = plane(100)
    plain = streamed(gd.MLPRegressor(random_state=0), X, y, 10)
    weighted = streamed(gd.MLPRegressor(random_state=0), X, y, 10, sample_weight=np.ones(10))
    assert weighted.predict(X) == pytest.approx(plain.predict(X))


@pytest.mark.parametrize("seed", range(3))
def test_a_decaying_rate_lets_a_streams_noise_die_out(seed):
    rng, model = np.random.default_rng(seed), gd.LinearRegression(random_state=0)
    for X in rng.normal(size=(40, 1000, 8)):
        model.partial_fit(X, X.sum(axis=1) + rng.normal(size=1000))
    assert np.linalg.norm(model.coef_ - 1) < 0.12  # a constant rate stays near 0.2


@pytest.mark.parametrize("seed", range(3))
def test_momentum_carries_a_stream_along_the_valley_of_correlated_columns(seed):
    rng, model = np.random.default_rng(seed), gd.LinearRegression(random_state=0)
    for _ in range(30):
        X = rng.normal(size=(320, 1)) + 0.3 * rng.normal(size=(320, 2))
        model.partial_fit(X, X[:, 0] - X[:, 1])
    assert np.linalg.norm(model.coef_ - [1, -1]) < 0.005
