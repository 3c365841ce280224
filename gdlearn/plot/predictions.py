"""What a fitted model predicts, beside the data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.estimators.tasks import Classifier, Regressor
from gdlearn.inputs.labels import class_numbers
from gdlearn.plot import style
from gdlearn.plot.inputs import read_names, read_rows
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

MAX_DOTS = 2000  # in one series; more would hide each other and be slow to draw
GRID = 300


def fit(model: Estimator, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """The data and the fitted line or curve. For several features, predicted against actual.

    A classifier with one feature shows its probabilities.
    """
    features, r = read_rows(model, X, y)
    x_names, y_names = read_names(model)
    if isinstance(model, Classifier):
        if len(x_names) > 1:
            raise ValueError(
                f"fit draws a classifier with 1 feature, but X has {len(x_names)}. "
                "For 2, use gdlearn.plot.regions."
            )
        y_names = [f"P({style.literal(c)})" for c in model.classes_[-r.shape[1] :]]
    ax, is_single = style.axes(ax), r.shape[1] == 1
    target = y_names[0] if is_single else "target"
    labels = ["data"] if is_single else y_names

    if len(x_names) == 1:
        grid = np.linspace(*style.padded(features), GRID)
        for k, curve in enumerate(_predict(model, grid)[:, -r.shape[1] :].T):
            _dots(ax, features[:, 0], r[:, k], k, labels[k])
            look = style.look(k + is_single, marker="", linestyle="-", zorder=3)
            ax.plot(grid, curve, label="fit" if is_single else f"{labels[k]}, fit", **look)
        ax.set(xlabel=x_names[0], ylabel=target)
    else:
        for k, predicted in enumerate(_predict(model, features).T):
            _dots(ax, r[:, k], predicted, k, labels[k])
        ends = style.padded(r)
        ax.plot(ends, ends, "k--", linewidth=1, zorder=3, label="perfect prediction")
        ax.set(xlabel=f"actual {target}", ylabel=f"predicted {target}")
    style.legend(ax)
    return ax


def regions(model: Classifier, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """The class that a model predicts at each point of the plane of two features, and the data."""
    if isinstance(model, Regressor):
        raise TypeError("model must be a classifier. For a regressor, use gdlearn.plot.fit.")
    features, r = read_rows(model, X, y)
    if features.shape[1] != 2:
        raise ValueError(
            f"regions needs 2 features, but X has {features.shape[1]}. Fit a model on two columns."
        )
    ax, classes, names = style.axes(ax), model.classes_, read_names(model)[0]
    across, up = (np.linspace(*style.padded(column), GRID) for column in features.T)
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    predicted = class_numbers(model.predict(grid), classes).reshape(GRID, GRID)
    actual = r[:, 0] if len(classes) == 2 else r.argmax(axis=1)
    for k, label in enumerate(classes):
        if (inside := predicted == k).any():
            ax.contourf(across, up, inside, [0.5, 1], colors=[style.look(k)["color"]], alpha=0.2)
            if not inside.all():
                ax.contour(across, up, inside, [0.5], colors="0.3", linewidths=0.6)
        own = features[actual == k]
        _dots(ax, own[:, 0], own[:, 1], k, style.literal(label) or '""')
    ax.set(xlabel=names[0], ylabel=names[1])
    style.legend(ax)
    return ax


def _predict(model: Any, X: Array) -> Array:
    """Predictions, or a classifier's probabilities, shaped (rows, columns)."""
    y: Array = model.predict_proba(X) if isinstance(model, Classifier) else model.predict(X)
    return y.reshape(len(X), -1)


def _dots(ax: Axes, x: Array, y: Array, k: int, label: str) -> None:
    """Series k as points, or a fair sample of them."""
    n = len(x)
    if n > MAX_DOTS:
        rows = np.random.default_rng(0).choice(n, MAX_DOTS, replace=False)
        x, y, label = x[rows], y[rows], f"{label} ({MAX_DOTS:,} of {n:,} rows)"
    look = style.look(k, linestyle="", markersize=np.interp(n, [20, 1000], [7, 3]))
    ax.plot(x, y, label=label, markeredgecolor="white", markeredgewidth=0.4 * (n < 300), **look)
