"""A learner's own parts. The pickles in `saved` name them, so they keep their names."""

import numpy as np

import gdlearn as gd


class LogCosh:
    def value(self, y_pred, y_true):
        return np.logaddexp(y_pred - y_true, y_true - y_pred) - np.log(2)

    def gradient(self, y_pred, y_true):
        return np.tanh(y_pred - y_true)


class Softplus:
    def value(self, h):
        return np.logaddexp(0, h)

    def slope(self, h, o):
        return 1 - np.exp(-o)


class Averaged(gd.Optimizer):
    memory = ("average",)

    def change(self, g, state, t):
        state["average"] += 0.1 * (g - state["average"])
        return -self.rate(t) * state["average"]


class MyLine(gd.LinearRegression):
    pass


def backwards(n, size, rng):
    for end in range(n, 0, -size):
        yield range(max(end - size, 0), end)


def slowing(t):
    return 0.05 / (1 + t / 10)
