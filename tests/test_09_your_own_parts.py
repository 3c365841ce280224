"""A learner's own loss, activation, update rule and sampler: no registry, and a few lines each."""

from functools import partial

import numpy as np
import pytest
from cases import article_backprop, article_network, noisy_plane, textbook, x4, y4
from numpy.testing import assert_allclose

import gdlearn as gd


class Quantile:
    def value(self, y, r):
        return np.maximum(0.9 * (r - y), 0.1 * (y - r))

    def gradient(self, y, r):
        return np.where(y < r, -0.9, 0.1)


class Sine:
    def value(self, h):
        return np.sin(h)

    def slope(self, h, o):
        return np.cos(h)


class SignOfAverage(gd.Optimizer):
    memory = ("average",)

    def change(self, g, state, t):
        state["average"] += g
        return -self.rate(t) * np.sign(state["average"])


def last_row_only(n, size, rng):
    yield [n - 1]


def test_your_own_loss_is_minimized_in_your_own_units():
    model = gd.LinearRegression(loss=Quantile()).fit(np.zeros(101), 1000 * np.arange(101))
    assert model.intercept_ == pytest.approx(90_000, rel=1e-3)
    expected = Quantile().value(90_000, 1000 * np.arange(101)).mean()
    assert model.trace_.loss[-1] == pytest.approx(expected, rel=1e-4)


def test_your_own_activation_trains_by_its_own_slope():
    model = gd.MLPRegressor(1, activation=Sine(), init=[([[1.8]], 0), ([[1]], 0)], random_state=0)
    x = np.linspace(-3, 3, 30)
    assert_allclose(model.fit(x, np.sin(2 * x)).coefs_[0], [[2]], atol=0.02)


def test_your_own_update_rule_keeps_its_memory_between_steps():
    trace = gd.minimize(lambda w: w @ w, 1.5, SignOfAverage(1), max_steps=4)
    assert trace.path[:, 0].tolist() == [1.5, 0.5, -0.5, -1.5, -1.5]


def test_your_own_update_rule_takes_mini_batches_too():
    model = gd.LinearRegression(optimizer=SignOfAverage(0.01, batch_size=7), max_steps=3)
    assert model.fit(*noisy_plane()).trace_.n_gradients == 21


def test_your_own_sampler_chooses_the_rows():
    model = textbook(gd.StochasticGD(1 / 65, sampling=last_row_only), max_steps=3).fit(x4, y4)
    assert_allclose(model.trace_.theta, np.array([1, 6]) + 5.5 / 65 * np.array([8, 1]))


class Summed(Quantile):
    def value(self, y, r):
        return super().value(y, r).sum()


class Flattened(Quantile):
    def gradient(self, y, r):
        return super().gradient(y, r).ravel()


class Flat(Sine):
    def slope(self, h, o):
        return np.cos(h[0])


class Forgetful(gd.Optimizer):
    def change(self, g, state, t):
        g *= -0.1


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"loss": Summed()}, r"loss.value\(y_pred, y_true\) must return shape"),
        ({"loss": Flattened()}, r"loss.gradient\(y_pred, y_true\) must return shape"),
        ({"loss": Quantile}, "loss must be one of"),
        ({"activation": Flat()}, r"activation.slope\(h, o\) must return shape"),
        ({"optimizer": Forgetful(1)}, r"optimizer.change\(g, memory, t\) must return"),
        ({"optimizer": gd.BatchGD(lambda t: -1.0)}, r"learning_rate\(0\) must be"),
        ({"optimizer": gd.StochasticGD(1, sampling=lambda n, *_: [[n]])}, "from 0 to 3"),
        ({"optimizer": gd.StochasticGD(1, sampling=lambda n, *_: [[-1]])}, "from 0 to 3"),
        ({"optimizer": gd.StochasticGD(1, sampling=lambda n, *_: [])}, "gave no batch"),
    ],
)
def test_a_part_that_returns_the_wrong_thing_is_named(keywords, words):
    with pytest.raises((ValueError, TypeError), match=words):
        gd.MLPRegressor(**keywords).fit(x4, y4)


class Quartic:
    def value(self, y_pred, y_true):
        return (y_pred - y_true) ** 4

    def gradient(self, y_pred, y_true):
        return y_pred - y_true


class Step:
    def value(self, h):
        return 1.0 * (h > 0)

    def slope(self, h, o):
        return 1.0 * (np.abs(h) < 1)


class SlightlyOff(Sine):
    def slope(self, h, o):
        return np.cos(h) * np.where(h < 0, 1.01, 1)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (gd.LinearRegression(loss=Quartic()), "loss.gradient"),
        (gd.LogisticRegression(loss=Quartic()), "loss.gradient"),
        (gd.MLPRegressor(activation=Step()), "activation.slope"),
        (gd.MLPClassifier(activation=SlightlyOff()), "activation.slope"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_wrong_derivative_is_named_before_training(model, name, method):
    with pytest.raises(ValueError, match=f"{name} does not match finite differences"):
        getattr(model, method)(x4, [0, 1, 0, 1])


@pytest.mark.parametrize("n", [1, 3, 5000])
def test_a_gradient_that_is_wrong_in_one_component_is_named_even_if_right_at_the_start(n):
    def gradient(t):
        return np.append(4 * t[:-1] ** 3, 4 * t[-1])

    with pytest.raises(ValueError, match=rf"(?s)gradient does not match.*theta\[{n - 1}\]"):
        gd.minimize(lambda t: np.sum(t**4), np.ones(n), gd.BatchGD(0.01), gradient=gradient)


def test_a_surrogate_gradient_trains():
    straight_through = Step()
    straight_through.surrogate = True
    model = gd.MLPClassifier(8, activation=straight_through, optimizer=gd.Adam(0.05), max_steps=200)
    assert model.set_params(random_state=0).fit(x4, [0, 1, 1, 0]).score(x4, [0, 1, 1, 0]) == 1

    def sign(t):
        return np.sign(t)

    sign.surrogate = True
    assert gd.minimize(lambda t: t @ t, 3, gd.BatchGD(1), gradient=sign, max_steps=2).theta == 1


@pytest.mark.parametrize(
    "gradient",
    [
        lambda t, rng=np.random.default_rng(0): 2 * t + rng.normal(size=1),  # noqa: B008
        lambda t: ((t + 1e-4) ** 2 - t**2) / 1e-4,
    ],
    ids=["noisy", "approximate"],
)
def test_a_noisy_or_approximate_gradient_is_not_refused(gradient):
    trace = gd.minimize(lambda t: t @ t, 1, gd.BatchGD(0.01), gradient=gradient, max_steps=200)
    assert abs(trace.theta[0]) < 0.2


@pytest.mark.parametrize("optimizer", [gd.MiniBatchGD(1, batch_size=3), gd.LBFGS()], ids=repr)
def test_your_own_backpropagation_makes_the_steps_of_the_built_in_one(optimizer):
    rows = []

    def backprop(layers, x, y_true):
        rows.append(len(x))
        return article_backprop(layers, x, y_true)

    ours, own = (
        article_network(optimizer=optimizer, max_steps=8, backprop=b).fit(*gd.datasets.xor())
        for b in (None, backprop)
    )
    assert_allclose(own.trace_.path, ours.trace_.path, atol=1e-9)
    assert rows[-2:] == ([3, 1] if optimizer.batch_size else [4, 4])


def test_a_penalty_that_gdlearn_chose_is_added_to_your_own_backpropagation():
    def backprop(layers, x, y_true):
        (W1, b1), (W2, b2) = layers
        o1 = np.tanh(x @ W1 + b1)
        delta2 = (o1 @ W2 + b2 - y_true) / len(x)
        delta1 = delta2 @ W2.T * (1 - o1**2)
        return [(x.T @ delta1, delta1.sum(axis=0)), (o1.T @ delta2, delta2.sum(axis=0))]

    settings = {"activation": "tanh", "max_steps": 9, "random_state": 0}
    ours, own = (
        gd.MLPRegressor(3, backprop=b, **settings).fit(*noisy_plane()) for b in (None, backprop)
    )
    assert own.l2_ > 0
    assert_allclose(own.trace_.theta, ours.trace_.theta, atol=1e-9)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"backprop": partial(article_backprop, forget_w2=True)}, "wrong in layer 1 of 3"),
        ({"backprop": lambda layers, x, y: layers[1:]}, "one pair for each layer"),
        ({"backprop": lambda layers, x, y: [(W.T, b) for W, b in layers]}, "that of W1"),
        ({"backprop": "mine"}, "is a function"),
        ({"backprop": article_backprop, "dropout": 0.5}, "no dropout"),
    ],
)
def test_a_backpropagation_that_would_train_wrongly_is_refused(keywords, words):
    with pytest.raises((ValueError, TypeError), match=words):
        article_network(**keywords).fit(*gd.datasets.xor())


@pytest.mark.parametrize(
    ("f", "gradient", "advice"),
    [
        (lambda x, y: x * x + y * y, None, r"as f\(theta\)"),
        (lambda theta: theta @ theta, lambda x, y: [2 * x, 2 * y], r"as gradient\(theta\)"),
    ],
)
def test_a_function_of_separate_variables_is_told_to_take_one_array(f, gradient, advice):
    with pytest.raises(TypeError, match=advice):
        gd.minimize(f, [1.0, 2.0], gd.BatchGD(0.1), gradient=gradient)
