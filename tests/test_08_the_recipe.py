"""What each part of the default network's recipe is for. Warnings are errors here."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_circles

import gdlearn as gd

SEEDS = range(3)


def parabola(n_rows, n_features, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, n_features))
    return X, 3 * X[:, 0] ** 2 + X[:, 2]


def noisy(n_rows, n_features, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    return X, X[:, :5].sum(axis=1) + 1.5 * rng.normal(size=n_rows)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", [(100, 8), (300, 20)])
def test_a_parabola_among_idle_columns_is_found(shape, seed):
    X, y = parabola(*shape, seed)
    assert gd.MLPRegressor(random_state=seed).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize("layers", [None, (8, 8)])
def test_circles_and_spirals_are_told_apart_by_any_activation(layers, activation):
    model = gd.MLPClassifier(layers, activation=activation, random_state=0)
    circles = make_circles(300, noise=0.1, factor=0.4, random_state=0)
    for X, y in (circles, gd.datasets.spirals(random_state=0)):
        assert model.fit(X, y).score(X, y) > 0.97


def test_four_relus_usually_find_the_four_quadrants():
    X = np.reshape(np.meshgrid(*[np.linspace(-1, 1, 10)] * 2), (2, -1)).T
    y = X.prod(axis=1) > 0
    models = [gd.MLPClassifier(4, activation="relu", random_state=seed) for seed in range(5)]
    assert np.median([model.fit(X, y).score(X, y) for model in models]) == 1


def test_the_start_lets_eight_waves_be_followed():
    x = np.linspace(0, 50, 500)
    assert gd.MLPRegressor(random_state=0).fit(x, np.sin(x)).score(x, np.sin(x)) > 0.9


@pytest.mark.parametrize("cell", [100, 9999, 1e40])
def test_one_huge_cell_does_not_squeeze_its_column(cell):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + 0.5 * X[:, 1] + 0.5 * rng.normal(size=300) > 0
    X[0, 0], y[0] = cell, True
    assert gd.MLPClassifier(random_state=0).fit(X, y).score(X, y) > 0.87


def test_a_pixel_that_is_rarely_lit_gets_no_larger_weights_than_the_others():
    X, y = load_digits(return_X_y=True)
    W = gd.MLPClassifier(max_steps=0, random_state=0).fit(X, y).coefs_[0]
    pull = np.linalg.norm(W, axis=1) * X.max(axis=0)  # of a pixel at its brightest
    assert pull.max() < 3 * np.median(pull)


@pytest.mark.filterwarnings("ignore::gdlearn.ConvergenceWarning")
def test_sixty_noisy_rows_of_twenty_columns_score_near_a_line():
    gaps = []
    for seed in range(7):
        data, fresh = noisy(60, 20, seed), noisy(1000, 20, 100 + seed)
        network, line = gd.MLPRegressor(random_state=seed), gd.LinearRegression()
        gaps.append(line.fit(*data).score(*fresh) - network.fit(*data).score(*fresh))
    assert np.median(gaps) < 0.1


def test_the_penalty_grows_with_the_features_for_each_row():
    model = gd.MLPRegressor(max_steps=0).fit(*parabola(90, 10))
    assert model.l2_ == pytest.approx(0.02 * 10 / (10 + 90))


@pytest.mark.parametrize(
    "keywords", [{"l2": 0}, {"optimizer": gd.Adam()}, {"target_loss": 0.1}], ids=str
)
def test_no_penalty_is_added_to_what_the_caller_asks_for(keywords):
    assert gd.MLPRegressor(max_steps=0, **keywords).fit(*parabola(90, 10)).l2_ == 0


@pytest.mark.parametrize(
    ("n_rows", "keywords", "n_trained"),
    [(200, {}, 180), (49, {}, 49), (200, {"max_epochs": 1}, 200), (200, {"target_loss": 9}, 200)],
)
def test_a_tenth_is_held_out_if_there_are_enough_rows_and_no_budget(n_rows, keywords, n_trained):
    model = gd.MLPRegressor(random_state=0, **keywords).fit(*parabola(n_rows, 3))
    assert model.trace_.n_rows == n_trained


def test_no_class_loses_its_only_row():
    X, y = np.eye(60), np.arange(60)
    assert gd.MLPClassifier(random_state=0).fit(X, y).score(X, y) == 1


def test_the_model_is_the_best_check_on_the_held_out_rows():
    trace = gd.MLPRegressor(random_state=0).fit(*noisy(300, 10, 0)).trace_
    assert trace.best_step == trace.step[trace.validation_loss.argmin()] < trace.n_steps


@pytest.mark.parametrize("seed", SEEDS)
def test_the_warm_up_makes_three_epochs_worth_having(seed):
    X, _ = parabola(200, 3, seed)
    assert gd.MLPRegressor(max_epochs=3, random_state=seed).fit(X, X[:, 0]).score(X, X[:, 0]) > 0.7


def test_a_fit_that_is_clearly_worse_than_a_line_says_so():
    X = np.random.default_rng(0).normal(size=(400, 3))
    with pytest.warns(gd.ConvergenceWarning, match="times that of a linear model"):
        gd.MLPRegressor(1, random_state=0).fit(X, X)  # one unit cannot carry three numbers


def test_timestamps_keep_their_digits_though_the_descent_is_in_float32():
    t = 1.7e9 + np.arange(200.0)
    model = gd.MLPRegressor(random_state=0).fit(t, t)
    assert model.coefs_[0].dtype == model.predict(t).dtype == np.float64
    assert model.score(t, t) > 0.99


def test_a_default_fit_that_was_stopped_goes_on_exactly():
    X, y = parabola(200, 4)
    paused = gd.MLPRegressor(random_state=0, warm_start=True)
    paused.fit(X, y, callback=lambda model: model.trace_.n_steps > 100)
    resumed = pickle.loads(pickle.dumps(paused)).fit(X, y)
    unbroken = gd.MLPRegressor(random_state=0).fit(X, y)
    assert paused.trace_.n_steps < unbroken.trace_.n_steps
    assert_array_equal(resumed.trace_.loss, unbroken.trace_.loss)
    assert_array_equal(resumed.predict(X), unbroken.predict(X))


@pytest.mark.parametrize(("optimizer", "width"), [(None, 100), (gd.MiniBatchGD(0.1), 32)])
def test_compare_makes_the_run_that_fit_makes_at_either_default_width(optimizer, width):
    X, y = parabola(100, 3)
    trace = gd.compare(gd.MLPRegressor(max_epochs=3, random_state=0), X, y, {"": optimizer})[""]
    model = gd.MLPRegressor(optimizer=optimizer, max_epochs=3, random_state=0).fit(X, y)
    assert model.coefs_[0].shape == (3, width)
    assert_array_equal(trace.theta, model.trace_.theta)


def test_averaged_adam_with_a_span_of_one_is_the_mean_of_adams_steps():
    def path(optimizer):
        f = gd.datasets.valley
        return gd.minimize(f, f.start, optimizer, gradient=f.gradient, max_steps=20).path[1:]

    means = path(gd.Adam(0.1)).cumsum(axis=0) / np.arange(1, 21)[:, None]
    assert_allclose(path(gd.AveragedAdam(0.1, span=1)), means)


@pytest.mark.parametrize(("n_rows", "size"), [(64, 32), (1024, 2 * 32), (4096, 2 * 64)])
def test_a_batch_is_twice_the_root_of_the_rows_and_32_at_least(n_rows, size):
    model = gd.MLPRegressor(max_steps=0).fit(*parabola(n_rows, 3))
    assert model.optimizer_.batch_size == size


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_steeper_activations_get_half_the_sigmoids_rate(activation):
    model = gd.MLPRegressor(activation=activation, max_steps=0).fit(*parabola(64, 4))
    assert model.optimizer_.rate(1000) == pytest.approx(0.25 / np.sqrt(4) / 2)


def test_a_classifier_gets_half_the_penalty_of_squared_error():
    X, y = noisy(40, 10, seed=0)
    regressor, classifier = gd.MLPRegressor(random_state=0), gd.MLPClassifier(random_state=0)
    assert classifier.fit(X, y > 0).l2_ == pytest.approx(regressor.fit(X, y).l2_ / 2)


def test_held_out_rows_are_checked_after_whole_epochs_of_50_steps_or_more():
    trace = gd.MLPRegressor(random_state=0).fit(*noisy(100, 5, seed=0)).trace_
    assert set(np.diff(trace.step)) == {51}  # 17 epochs of 3 batches


@pytest.mark.parametrize(("width", "patience"), [(100, 250), (4, 10_000 / 4)])
def test_a_run_waits_250_steps_for_a_gain_and_a_narrow_one_longer(width, patience):
    rng = np.random.default_rng(0)
    model = gd.MLPRegressor(width, random_state=0)
    assert model.fit(rng.normal(size=(100, 2)), rng.normal(size=100)).trace_.step[-1] >= patience
