"""Made-up tables to fit."""

import numpy as np


def standardized(a):
    return (a - a.mean(axis=0)) / a.std(axis=0)


def raw_table(n_rows, n_columns):
    """Correlated columns of very different sizes, and a noisy linear target."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    y = z @ rng.normal(size=n_columns) + rng.normal(size=n_rows)
    return (z + 5) * np.logspace(-2, 4, n_columns), y


def scored_table(n_rows, n_columns, n_scores):
    """Standardized columns, and linear scores of them to make classes or targets from."""
    rng = np.random.default_rng(0)
    X = standardized(rng.normal(size=(n_rows, n_columns)))
    return X, X @ rng.normal(size=(n_columns, n_scores))


def half_squared(y_pred, y_true):
    return np.sum((np.reshape(y_pred, y_true.shape) - y_true) ** 2) / (2 * len(y_true))
