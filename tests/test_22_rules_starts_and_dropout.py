"""AdamW, Adadelta, clipping, warm-up, the named starts, dropout, and the lessons that need them."""

import pickle

import numpy as np
import pytest
from cases import assert_same_run, noisy_plane, sigmoid
from numpy.testing import assert_allclose, assert_array_equal

import gdlearn as gd

valley = gd.datasets.valley


def path_of(optimizer, steps=25):
    keywords = {"gradient": valley.gradient, "max_steps": steps, "tol": 0}
    return gd.minimize(valley, valley.start, optimizer, **keywords).path


def test_adamw_decays_the_weights_beside_adams_step():
    theta, m, s = np.array(valley.start), 0, 0
    for k, reached in enumerate(path_of(gd.AdamW(0.1, weight_decay=0.3))[1:], start=1):
        g = valley.gradient(theta)
        m, s = 0.9 * m + 0.1 * g, 0.999 * s + 0.001 * g**2
        adam = m / (1 - 0.9**k) / (np.sqrt(s / (1 - 0.999**k)) + 1e-8)
        theta = theta - 0.1 * (adam + 0.3 * theta)
        assert_allclose(reached, theta, rtol=1e-10)


def test_adadelta_scales_by_the_ratio_of_past_steps_to_past_gradients():
    theta, s, u = np.array(valley.start), 0, 0
    for reached in path_of(gd.Adadelta(2.0, rho=0.8))[1:]:
        g = valley.gradient(theta)
        s = 0.8 * s + 0.2 * g**2
        d = np.sqrt(u + 1e-6) / np.sqrt(s + 1e-6) * g
        theta, u = theta - 2 * d, 0.8 * u + 0.2 * d**2
        assert_allclose(reached, theta, rtol=1e-12)


def test_clipping_shortens_the_gradient_before_momentum_and_warmup_raises_the_rate():
    theta, v, lengths = np.array(valley.start), 0, []
    optimizer = gd.BatchGD(gd.Warmup(0.2, 5), momentum=0.5, clip_norm=2)
    for t, reached in enumerate(path_of(optimizer)[1:]):
        lengths.append(np.linalg.norm(g := valley.gradient(theta)))
        v = 0.5 * v - 0.04 * min(t + 1, 5) * g * min(1, 2 / (lengths[-1] + 1e-6))
        theta = theta + v
        assert_allclose(reached, theta, rtol=1e-12)
    assert min(lengths) < 2 < max(lengths)


def test_clipping_holds_one_row_steps_at_a_rate_that_would_diverge():
    X, y = noisy_plane(2000)
    keywords = {"standardize": False, "max_epochs": 1, "random_state": 0}
    model = gd.LinearRegression(optimizer=gd.StochasticGD(5, clip_norm=0.01), **keywords)
    assert model.fit(X, y).score(X, y) > 0.9
    with pytest.raises(gd.DivergenceError):
        model.set_params(optimizer=gd.StochasticGD(5)).fit(X, y)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: gd.AdamW(weight_decay=-1), "weight_decay"),
        (lambda: gd.Adadelta(rho=1), "rho"),
        (lambda: gd.Adam(clip_norm=0), "clip_norm"),
        (lambda: gd.Warmup(0.1, 0), "steps"),
        (lambda: gd.Warmup(-0.1, 5), "schedule"),
        (lambda: gd.MLPRegressor(dropout=1).fit(*noisy_plane()), "dropout"),
        (lambda: gd.MLPRegressor(init="glorot").fit(*noisy_plane()), "xavier"),
        (lambda: gd.MLPRegressor(dropout=0.1, optimizer=gd.LBFGS()).fit(*noisy_plane()), "dropout"),
    ],
)
def test_a_setting_out_of_range_is_named(make, name):
    with pytest.raises(ValueError, match=name):
        make()


@pytest.mark.parametrize(
    ("init", "variances", "bias_variance"),
    [
        ("xavier", [2 / 500, 2 / 460], 0),
        ("he", [2 / 100, 2 / 400], 0),
        ("normal", [1, 1], 1),
        ("zeros", [0, 0], 0),
    ],
)
@pytest.mark.parametrize("optimizer", [None, gd.BatchGD(0.1)], ids=repr)
def test_a_named_start_has_its_textbook_variance(init, variances, bias_variance, optimizer):
    keywords = {"optimizer": optimizer, "standardize": False, "max_steps": 0, "random_state": 0}
    model = gd.MLPRegressor((400, 60), init=init, **keywords).fit(*noisy_plane(5, 100))
    assert_allclose([np.mean(W**2) for W in model.coefs_[:2]], variances, rtol=0.03)
    assert np.mean(model.intercepts_[0] ** 2) == pytest.approx(bias_variance, rel=0.2)


def test_units_that_start_at_zero_stay_copies_of_each_other():
    model = gd.MLPRegressor(4, init="zeros", optimizer=gd.BatchGD(0.1), max_steps=50)
    W = model.fit(*noisy_plane()).coefs_[0]
    assert W.all()
    assert_allclose(W, W[:, [0] * 4])


@pytest.mark.parametrize("optimizer", [gd.BatchGD(1e-3), gd.StochasticGD(1e-3)], ids=repr)
def test_a_dropout_step_is_backpropagation_through_the_kept_units_scaled_up(optimizer):
    n, x, y = 2000, 0.5, 3.0
    W1, W2 = np.linspace(-1, 1, n), np.full(n, 1e-3)
    init = [(W1[None], 0), (W2[:, None], 0)]
    keywords = {"standardize": False, "max_steps": 1, "random_state": 0}
    model = gd.MLPRegressor(n, dropout=0.3, optimizer=optimizer, init=init, **keywords).fit(
        [x], [y]
    )
    is_kept = model.coefs_[1][:, 0] != W2
    assert is_kept.mean() == pytest.approx(0.7, abs=0.03)
    o, mask = sigmoid(x * W1), is_kept / 0.7
    error = (mask * o) @ W2 - y
    assert_allclose((W2 - model.coefs_[1][:, 0]) / 1e-3, error * mask * o)
    assert_allclose((W1 - model.coefs_[0][0]) / 1e-3, error * W2 * mask * o * (1 - o) * x)


def test_each_step_and_each_row_has_a_mask_of_its_own():
    keywords = {"optimizer": gd.BatchGD(1e-4), "standardize": False, "random_state": 0}
    model = gd.MLPRegressor(4000, dropout=0.5, max_steps=2, **keywords).fit([1, 1], [9, 9])
    first, second = np.diff([stage.coefs_[1] for stage in model.stages()], axis=0) == 0
    assert first.mean() == pytest.approx(1 / 4, abs=0.02)  # both rows dropped the unit
    assert (first & second).mean() == pytest.approx(1 / 16, abs=0.02)


def test_predictions_and_checks_use_the_whole_network():
    X, y = noisy_plane()
    model = gd.MLPRegressor(8, dropout=0.5, optimizer=gd.Adam(0.05), max_epochs=5, random_state=0)
    model.fit(X, y, X_val=X, y_val=y)
    (W1, W2), (b1, b2) = model.coefs_, model.intercepts_
    y_pred = (sigmoid(X @ W1 + b1) @ W2 + b2)[:, 0]
    assert_allclose(model.predict(X), y_pred)
    assert model.trace_.loss[-1] == pytest.approx(np.mean((y_pred - y) ** 2) / 2)
    assert_allclose(model.trace_.validation_loss, model.trace_.loss)


@pytest.mark.parametrize(
    "optimizer",
    [
        None,
        gd.BatchGD(0.1),
        gd.AdamW(gd.Warmup(gd.CosineDecay(0.05, 20), 4), 0.2, batch_size=7, clip_norm=0.3),
        gd.Adadelta(rho=0.5),
    ],
    ids=repr,
)
@pytest.mark.parametrize("init", [None, "he"])
def test_a_run_with_dropout_that_was_saved_and_pickled_goes_on_exactly(optimizer, init, tmp_path):
    X, y = noisy_plane()
    keywords = {"optimizer": optimizer, "init": init, "dropout": 0.4, "random_state": 0}
    model = gd.MLPRegressor((5, 3), max_steps=5, **keywords).fit(X, y)
    gd.save(model, tmp_path / "model.npz")
    model = gd.load(tmp_path / "model.npz").set_params(warm_start=True).fit(X, y)
    model = pickle.loads(pickle.dumps(model)).fit(X, y)
    assert_same_run(model, gd.MLPRegressor((5, 3), max_steps=15, **keywords).fit(X, y))


def test_an_untuned_network_still_learns_under_dropout():
    model = gd.MLPClassifier(dropout=0.3, random_state=0).fit(*gd.datasets.circles(random_state=0))
    assert model.score(*gd.datasets.circles(random_state=1)) > 0.97


@pytest.mark.parametrize(
    ("loss", "start", "first", "last"),
    [
        ("squared_error", [0.6, 0.9], 0.82, 0.09),
        ("squared_error", [2, 2], 0.98, 0.20),
        ("cross_entropy", [0.6, 0.9], 0.82, 0.01),
        ("cross_entropy", [2, 2], 0.98, 0.01),
    ],
)
def test_nielsens_saturated_neuron_learns_slowly_under_squared_error(loss, start, first, last):
    keywords = {"loss": loss, "optimizer": gd.BatchGD(0.15), "init": start}
    keywords |= {"standardize": False, "max_epochs": 300}
    network = gd.MLPRegressor((), output_activation="sigmoid", **keywords).fit([1], [0])
    outputs = [stage.predict([1])[0] for stage in network.stages()]
    assert (round(outputs[0], 2), round(outputs[-1], 2)) == (first, last)

    h, by_hand = sum(start), []  # the weight and the bias move alike
    for _ in range(301):
        by_hand.append(o := sigmoid(h))
        h -= 2 * 0.15 * o * (o * (1 - o) if loss == "squared_error" else 1)
    assert_allclose(outputs, by_hand)
    classifier = gd.LogisticRegression(**keywords).fit([1], [0])
    assert classifier.predict_proba([1])[0, 1] == pytest.approx(by_hand[-1])


def test_the_circles_and_the_curve_lie_where_their_equations_put_them():
    X, y = gd.datasets.circles(101, noise=0, factor=0.3)
    assert_allclose(np.hypot(*X.T), np.where(y, 0.3, 1))
    x, y = gd.datasets.noisy_curve(5000, noise=0.2, random_state=0)
    assert np.std(y - np.sin(x)) == pytest.approx(0.2, rel=0.05)
    assert_array_equal(y, gd.datasets.noisy_curve(5000, noise=0.2, random_state=0)[1])


@pytest.mark.parametrize("f", [gd.datasets.saddle, gd.datasets.bumpy])
def test_a_landscape_has_its_gradient_and_its_lowest_point(f):
    assert gd.check_gradient(f, f.gradient, np.add(f.start, 0.3)).ok
    points = np.random.default_rng(0).uniform(-5, 5, (2000, len(f.start)))
    assert min(map(f, points)) > f(np.array(f.minimum))
    assert not f.gradient(np.array(f.minimum)).any()


def test_descent_lingers_at_the_saddle_and_is_caught_by_a_bump():
    saddle, bumpy = gd.datasets.saddle, gd.datasets.bumpy
    trace = gd.minimize(saddle, saddle.start, gd.BatchGD(0.1))
    assert np.abs(trace.path).max(axis=1).min() < 0.05
    assert_allclose(trace.theta, saddle.minimum, atol=1e-7)
    trace = gd.minimize(bumpy, bumpy.start, gd.BatchGD(0.05))
    assert trace.reason == "converged"
    assert trace.theta[0] > 3
