"""Warnings are errors here, so each good fit is also a quiet one."""

import numpy as np
import pytest
from cases import noisy_plane
from numpy.testing import assert_allclose
from sklearn import datasets
from sklearn.model_selection import train_test_split

import gdlearn as gd


def test_xor_is_learnt_on_100_of_100_seeds():
    X, y = gd.datasets.xor()
    assert [gd.MLPClassifier(random_state=s).fit(X, y).score(X, y) for s in range(100)] == [1] * 100


@pytest.mark.parametrize("seed", range(20))
def test_moons_are_95_percent_right_on_fresh_points(seed):
    model = gd.MLPClassifier(random_state=seed).fit(*gd.datasets.moons(random_state=seed))
    assert model.score(*gd.datasets.moons(1000, random_state=100 + seed)) >= 0.95


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
def test_digits_are_96_percent_right_held_out(loss, seed):
    X, X_test, y, y_test = train_test_split(
        *datasets.load_digits(return_X_y=True), random_state=seed
    )
    assert gd.MLPClassifier(loss=loss, random_state=seed).fit(X, y).score(X_test, y_test) >= 0.96


@pytest.mark.parametrize(
    "keywords",
    [{}, {"activation": "tanh"}, {"activation": "relu"}, {"loss": "huber"}, {"reduction": "sum"}],
    ids=str,
)
def test_a_curve_of_raw_prices_against_raw_years_is_followed(keywords):
    years = np.linspace(1980, 2024, 120)
    prices = 300_000 + 1500 * (years - 2000) + 40_000 * np.sin(years / 4)
    model = gd.MLPRegressor(random_state=0, **keywords).fit(years[::2], prices[::2])
    assert model.score(years[1::2], prices[1::2]) > 0.98


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
@pytest.mark.parametrize(("count", "size"), [(10, 9999), (1, 1e9), (100, 999)])
def test_a_robust_loss_keeps_a_network_clear_of_outliers(loss, count, size):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 1000)
    curve = 2 * x + 4 * np.sin(x)
    y = np.where(np.arange(1000) < count, size, curve + rng.normal(size=1000))
    assert gd.MLPRegressor(loss=loss, random_state=0).fit(x, y).score(x, curve) > 0.97


@pytest.mark.parametrize("n", [33, 65, 100, 1025])
def test_the_default_batches_leave_no_stub_to_jolt_the_weights(n):
    trace = gd.MLPRegressor(max_epochs=1, check_every=1).fit(*noisy_plane(n)).trace_
    assert np.diff(trace.gradients).min() >= 20


def test_spirals_of_two_turns_are_told_apart():
    X, y = gd.datasets.spirals(400, turns=2, random_state=0)
    model = gd.MLPClassifier(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.97


def test_a_noisy_table_is_not_learnt_by_heart():
    """One split's score is mostly luck, so the network is set against a line on eight."""
    table, gaps = datasets.load_diabetes(return_X_y=True), []
    for seed in range(8):
        X, X_test, y, y_test = train_test_split(*table, random_state=seed)
        line, network = gd.LinearRegression(), gd.MLPRegressor(random_state=seed)
        gaps.append(line.fit(X, y).score(X_test, y_test) - network.fit(X, y).score(X_test, y_test))
    assert np.mean(gaps) < 0.05


def test_few_noisy_rows_are_not_learnt_by_heart_either():
    X, noise = np.hsplit(np.random.default_rng(0).normal(size=(1150, 6)), [5])
    y = X.sum(axis=1) + 5**0.5 * noise[:, 0]  # half of it is noise
    fits = [gd.MLPRegressor(random_state=seed).fit(X[:150], y[:150]) for seed in range(9)]
    assert np.median([model.score(X[150:], y[150:]) for model in fits]) > 0.25


def test_a_small_target_is_fitted_as_well_as_a_large_one_beside_it():
    x = np.linspace(-2, 2, 50)
    Y = np.column_stack([1e6 * x**2, 1e-6 * np.sin(2 * x)])
    model = gd.MLPRegressor(max_steps=1000, random_state=0).fit(x, Y)
    assert model.score(x, Y) > 0.98
    assert model.trace_.loss[-1] == pytest.approx(np.sum((model.predict(x) - Y) ** 2) / 100)


def test_the_articles_network_learns_xor():
    X, y = gd.datasets.xor()
    model = gd.MLPRegressor(hidden_layer_sizes=(4, 3), output_activation="sigmoid", random_state=0)
    assert_allclose(model.fit(X, y).predict(X), y, atol=0.05)
    assert [W.shape for W in model.coefs_] == [(2, 4), (4, 3), (3, 1)]


def test_a_network_that_cannot_fit_says_so():
    with pytest.warns(gd.ConvergenceWarning, match="poor fit"):
        model = gd.MLPClassifier(activation="identity", random_state=0).fit(*gd.datasets.xor())
    assert model.trace_.reason != "converged"


def test_a_default_rate_that_diverges_is_lowered_and_tried_again():
    x = np.linspace(-1, 1, 40)
    init = [([[1e-3]], 0), ([[1e-3]], 0)]  # flat at the start, and steep at the optimum
    model = gd.MLPRegressor(1, activation="identity", init=init, standardize=False, random_state=0)
    assert model.fit(x, 300 * x).score(x, 300 * x) > 0.999


def test_weights_given_in_the_users_units_are_read_back_unchanged():
    X, y = noisy_plane()
    X, y, rng = 50 * X + 9, 1000 * y, np.random.default_rng(0)
    (W1, b1), (W2, b2) = init = [(rng.normal(size=(3, 2)), [1, 2]), (rng.normal(size=(2, 1)), [3])]
    model = gd.MLPRegressor(2, activation="tanh", init=init, max_steps=0).fit(X, y)
    assert_allclose(model.predict(X), (np.tanh(X @ W1 + b1) @ W2 + b2)[:, 0])
    assert_allclose(model.coefs_[0], W1)


def overfitting(**keywords):
    optimizer = gd.MiniBatchGD(0.05, momentum=0.9, batch_size=8)
    settings = {"optimizer": optimizer, "validation_fraction": 0.5, "random_state": 0}
    return gd.MLPRegressor(**settings | keywords).fit(*noisy_plane(40))


def test_training_and_validation_losses_share_out_the_rows():
    model, (X, y) = overfitting(max_epochs=5, reduction="sum", optimizer=None), noisy_plane(40)
    both = model.trace_.loss[-1] + model.trace_.validation_loss[-1]
    assert both == pytest.approx(np.sum((model.predict(X) - y) ** 2) / 2)
    assert model.trace_.n_rows == 20


def test_patience_counts_the_checks_after_the_best_one():
    trace = overfitting(patience=15).trace_
    assert trace.reason == "early_stopping"
    assert trace.validation_loss.argmin() == len(trace.step) - 1 - 15


@pytest.mark.parametrize(
    "ending",
    [{"patience": 15}, {"max_epochs": 300}, {"max_steps": 4}, {"target_loss": 0.05}],
    ids=str,
)
def test_the_best_weights_are_restored_however_the_run_ends(ending):
    trace = overfitting(**{"patience": 10**6} | ending).trace_
    best = trace.validation_loss.argmin()
    assert trace.best_step == trace.step[best]
    assert_allclose(trace.theta, trace.path[best], rtol=1e-12)


def test_the_generated_curves_are_where_their_equations_put_them():
    X, y = gd.datasets.moons(51, noise=0)
    assert_allclose(np.hypot(*(X - np.outer(y, [1, 0.5])).T), 1)
    X, y = gd.datasets.spirals(50, noise=0)
    turned = (np.hypot(*X.T) - 0.1) / 0.9 + y / 2
    assert_allclose(X[:, 0] + 1j * X[:, 1], np.hypot(*X.T) * np.exp(2j * np.pi * turned))
