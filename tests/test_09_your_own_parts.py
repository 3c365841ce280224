"""A learner's own loss, activation, update rule and sampler: no registry, and a few lines each."""

import numpy as np
import pytest
from cases import noisy_plane, textbook, x4, y4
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
