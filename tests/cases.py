"""Data, models and independent answers that several test files share."""

from fractions import Fraction

import numpy as np

import gdlearn as gd

x4, y4 = [1, 4, 5, 8], [5, 11, 13, 19.5]
ESTIMATORS = [gd.LinearRegression, gd.LogisticRegression, gd.MLPRegressor, gd.MLPClassifier]


def textbook(optimizer, **keywords):
    """The first article's set-up: raw numbers, a summed loss, and the start (1, 6)."""
    article = {"reduction": "sum", "standardize": False, "init": [1, 6]}
    return gd.LinearRegression(optimizer=optimizer, **article | keywords)


MAZUR_X, MAZUR_R = [[0.05, 0.10]], [[0.01, 0.99]]


def mazur(**keywords):
    """The network of Matt Mazur's worked example of backpropagation."""
    init = [([[0.15, 0.25], [0.20, 0.30]], 0.35), ([[0.40, 0.50], [0.45, 0.55]], 0.60)]
    return gd.MLPRegressor(
        (2,),
        output_activation="sigmoid",
        optimizer=gd.BatchGD(0.5),
        standardize=False,
        init=init,
        **keywords,
    )


def noisy_plane(n=60, d=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, X @ np.arange(1, d + 1) + 5 + rng.normal(size=n)


def data_for(estimator, n=60):
    """Noisy data of the kind that this class of estimator takes. No plane separates the classes."""
    X, y = noisy_plane(n)
    if estimator in (gd.LinearRegression, gd.MLPRegressor):
        return X, y
    return X, (y + 4 * np.random.default_rng(1).normal(size=n) > 5).astype(int)


def exact_least_squares(X, y, intercept=True):
    """Coefficients, then the intercept: the normal equations, solved in exact fractions."""
    rows = np.column_stack([X, np.ones((len(y), int(intercept))), y])
    M = np.array([[Fraction(cell) for cell in row] for row in rows.tolist()])
    system = M[:, :-1].T @ M
    for i in range(len(system)):
        system[i] /= system[i, i]
        for j in set(range(len(system))) - {i}:
            system[j] -= system[j, i] * system[i]
    return system[:, -1].astype(float)


def sigmoid(h):
    return 1 / (1 + np.exp(-h))


def article_backprop(layers, x, r, wrong_delta=False, forget_w2=False):
    """The second article's three sigmoid layers, written out, with its two errors as options."""
    (w1, b1), (w2, b2), (w3, b3) = layers
    o1 = sigmoid(x @ w1 + b1)
    o2 = sigmoid(o1 @ w2 + b2)
    y = sigmoid(o2 @ w3 + b3)
    delta3 = (y - r) ** 2 * (1 - y + r) if wrong_delta else (y - r) * y * (1 - y)
    delta2 = delta3 @ w3.T * o2 * (1 - o2)
    delta1 = (delta2 if forget_w2 else delta2 @ w2.T) * o1 * (1 - o1)
    return [
        (o.T @ delta, delta.sum(axis=0)) for o, delta in [(x, delta1), (o1, delta2), (o2, delta3)]
    ]


def article_network(**keywords):
    settings = {"output_activation": "sigmoid", "reduction": "sum", "standardize": False}
    return gd.MLPRegressor((3, 3), random_state=0, **settings | keywords)


def layers_of(model):
    return list(zip(model.coefs_, model.intercepts_, strict=True))


def assert_same_run(a, b):
    """Two fitted models are equal bit for bit, their whole traces too."""
    for field in ("theta", "step", "loss", "validation_loss", "gradients", "path", "path_step"):
        np.testing.assert_array_equal(getattr(a.trace_, field), getattr(b.trace_, field), field)
