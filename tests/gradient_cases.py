"""Generated functions with their exact gradients. Each family returns f, gradient and theta.

Along theta[0] there is always one slope, not zero, so that an error of 1% is an error.
"""

import numpy as np


def sigmoid(h):
    return np.exp(-np.logaddexp(0, -h))


def table(rng):
    n, d = rng.integers(5, 40), rng.integers(1, 5)
    return rng.normal(size=(n, d)), rng.normal(size=n), rng.normal(size=d)


def waves(rng):
    size, length = 10 ** rng.uniform(-30, 30), 10 ** rng.uniform(-9, 9)
    return (
        lambda t: size * np.sin(t / length).sum(),
        lambda t: size / length * np.cos(t / length),
        length * rng.normal(size=3),
    )


def near_an_optimum(rng):
    X, y, w = table(rng)
    return (
        lambda w: np.mean((X @ w - y) ** 2) / 2,
        lambda w: X.T @ (X @ w - y) / len(y),
        np.linalg.lstsq(X, y)[0] + w * 10 ** rng.uniform(-5, -1),
    )


def cancellation(rng):
    c = rng.choice([0, 1]) * rng.random()
    return (
        lambda t: np.mean(1 - np.cos(t) + c * t**2),
        lambda t: (np.sin(t) + 2 * c * t) / 3,
        rng.normal(size=3) * 10 ** rng.uniform(-6, -1),
    )


def unscaled_logistic(rng):
    X, y, w = table(rng)
    scale = 10 ** rng.uniform(-4, 7, len(w))
    X, y = X * scale, y > 0
    return (
        lambda w: np.mean(np.logaddexp(0, X @ w) - y * (X @ w)),
        lambda w: X.T @ (sigmoid(X @ w) - y) / len(y),
        w / scale * rng.choice([0, 1, 10]),
    )


def flat_ground(rng):
    c = rng.choice([0, 1, 100])
    theta = np.append(rng.random(), -(10 ** rng.uniform(-7, 2, 2)))
    return lambda t: c + np.maximum(t, 0).sum(), lambda t: 1.0 * (t > 0), theta


def lasso_at_kinks(rng):
    X, y, w = table(rng)
    w[1:] *= rng.choice([0, 1e-9, 1e-4], len(w) - 1)
    return (
        lambda w: np.mean((X @ w - y) ** 2) / 2 + 0.3 * np.abs(w).sum(),
        lambda w: X.T @ (X @ w - y) / len(y) + 0.3 * np.sign(w),
        w,
    )


def single_precision(rng):
    X, y, w = (a.astype("f4") for a in table(rng))
    result, l2 = [np.float32, float][rng.integers(2)], rng.choice([0, 0.1]).item()
    return (
        lambda w: result(np.mean((X @ w.astype("f4") - y) ** 2)) + l2 * float(w @ w),
        lambda w: 2 * X.T @ (X @ w.astype("f4") - y) / len(y) + 2 * l2 * w.astype("f4"),
        w,
    )


def large_constant(rng):
    c = 10 ** rng.uniform(0, 8)
    return lambda t: c + np.tanh(t).sum(), lambda t: 1 - np.tanh(t) ** 2, rng.normal(size=3)


def edge_of_the_domain(rng):
    return lambda p: -(p * np.log(p)).sum(), lambda p: -1 - np.log(p), 10 ** rng.uniform(-9, 0, 3)


FAMILIES = [
    waves,
    near_an_optimum,
    cancellation,
    unscaled_logistic,
    flat_ground,
    lasso_at_kinks,
    single_precision,
    large_constant,
    edge_of_the_domain,
]
