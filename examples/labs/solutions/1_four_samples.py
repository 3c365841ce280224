"""Worked solutions to lab 1."""

import numpy as np


# Exercise 1
def loss(theta, x, y_true):
    w, b = theta
    error = w * x + b - y_true
    return np.sum(error**2) / 2


# Exercise 2
def gradient(theta, x, y_true):
    w, b = theta
    error = w * x + b - y_true
    return np.array([np.sum(error * x), np.sum(error)])


# Exercise 3
# The errors are 2, -1, -2 and -5.5, so the gradient is (-56, -6.5).
w_after_one_step = 1.56
b_after_one_step = 6.065


# Exercise 4
def descend(theta, x, y_true, rate, target):
    theta = np.array(theta, dtype=float)
    for steps in range(10_000):
        if loss(theta, x, y_true) < target:
            return theta, steps
        theta = theta - rate * gradient(theta, x, y_true)
    return theta, 10_000


# Exercise 5
# The loss is a sum, so one sample's step is on average a quarter of a batch step.
stochastic_steps = 4 * 308
stochastic_work = "about the same"


# Exercise 6
def one_epoch(n, size, rng):
    order = rng.permutation(n)
    return [order[start : start + size] for start in range(0, n, size)]


# Exercise 7
def largest_stable_rate(x):
    # y_true only moves the bowl. It does not change its shape.
    H = [[np.sum(x**2), np.sum(x)], [np.sum(x), len(x)]]
    return 2 / np.linalg.eigvalsh(H).max()


# Exercise 8
# The largest entry of H is the sum of x squared.
limit_falls_by = 100
