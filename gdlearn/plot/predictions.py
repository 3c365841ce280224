"""What a fitted model predicts, beside the data. Anything with `predict` will do."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.tasks import Regressor
from gdlearn.plot import scales, style
from gdlearn.plot.labels import name_curves
from gdlearn.plot.samples import Samples
from gdlearn.support.extras import require
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

MAX_DOTS = 2000  # in one series; more would hide each other and be slow to draw
GRID = 200
LEADS = np.arange(5) / 5  # for two classes, the probabilities 0.5, 0.6, ..., 0.9

Redraw = Callable[[Any], None]  # shows another model's predictions in the same figure


def fit(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    X_val: ArrayLike | None = None,
    y_val: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The data and the fitted line or curve. For several features, predicted against actual.

    A classifier with one feature shows its probabilities. Held-out rows are drawn hollow.
    """
    sets = Samples.read(model, X, y, X_val, y_val, has_classes=hasattr(model, "classes_"))
    if sets[0].classes is not None and (n := sets[0].n_features) > 1:
        raise ValueError(
            f"fit draws a classifier with 1 feature, but X has {n}. "
            "For 2, use gdlearn.plot.regions."
        )
    return draw_fit(model, sets, ax)[0]


def draw_fit(model: Any, sets: list[Samples], ax: Axes | None) -> tuple[Axes, Redraw]:
    ax, theme = style.axes(ax)
    data, names = sets[0], sets[0].target_names
    target, is_single = names[0] if len(names) == 1 else "target", len(names) == 1
    is_curve, lines = data.n_features == 1, []
    for rows in sets:
        for k, name in enumerate(names):
            label = "held out" * (k == 0) if rows is not data else name
            if rows is data and is_single:
                label = "training" if len(sets) > 1 else "data"
            x = rows.features[:, 0] if is_curve else rows.targets[:, k]
            colour = k + (is_single and rows is not data)  # as in the loss curves
            lines.append((rows, k, *_dots(ax, x, rows.targets[:, k], colour, label, rows is data)))
    if is_curve:
        grid = np.linspace(*scales.padded(np.vstack([rows.features for rows in sets])), 2 * GRID)
        looks = [{"color": theme.ink, "label": "fit"} if is_single else {} for _ in names]
        curves = [
            ax.plot([], [], **theme.series(k, marker="", zorder=2, **x))[0]
            for k, x in enumerate(looks)
        ]
        ax.set(xlim=grid[[0, -1]], xlabel=data.feature_names[0], ylabel=target)
    else:
        ends = scales.padded(data.targets)
        ax.plot(ends, ends, **theme.guide("perfect prediction"))
        ax.set(xlabel=f"actual {target}", ylabel=f"predicted {target}")

    def redraw(model: Any) -> None:
        if is_curve:
            values = data.outputs(model, data.like_X(grid[:, None]))[:, -len(names) :]
            for curve, column in zip(curves, values.T, strict=True):
                curve.set_data(grid, column)
        else:
            predicted = {rows: rows.outputs(model, rows.X) for rows in sets}
            for rows, k, line, shown in lines:
                line.set_ydata(predicted[rows][shown, k])

    redraw(model)
    ax.relim()
    ax.autoscale_view()
    name_curves(ax)
    return ax, redraw


def regions(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    X_val: ArrayLike | None = None,
    y_val: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A classifier's prediction over the plane of two features, deeper where it is surer.

    Without `predict_proba` each region has one shade. Held-out rows are drawn hollow.
    """
    if isinstance(model, Regressor):
        raise TypeError("model must be a classifier. For a regressor, use gdlearn.plot.fit.")
    sets = Samples.read(model, X, y, X_val, y_val, has_classes=True)
    if (n := sets[0].n_features) != 2:
        raise ValueError(f"regions needs 2 features, but X has {n}. Fit a model on two columns.")
    return draw_regions(model, sets, ax)[0]


def draw_regions(
    model: Any, sets: list[Samples], ax: Axes | None, n: int = GRID, has_key: bool = True
) -> tuple[Axes, Redraw]:
    ax, theme = style.axes(ax)
    data, names = sets[0], sets[0].class_names
    across, up, grid = plane(np.vstack([rows.features for rows in sets]), n)
    shades = [[theme.tint(colour, s) for s in 0.09 + 0.31 * LEADS] for colour in theme.colours]
    for rows in sets:
        for k, name in enumerate(names):
            x1, x2 = rows.features[rows.class_numbers == k].T
            _dots(ax, x1, x2, k, name if rows is data else "", rows is data, len(data.targets))
    if len(sets) > 1:
        ax.plot([], [], **theme.point("o", markersize=5, label="held out"))

    bands = style.mpl("collections").PolyCollection([], linewidths=0, antialiaseds=False)
    boundary = style.mpl("collections").LineCollection([], colors=[theme.muted], linewidths=0.8)
    ax.add_collection(bands)
    ax.add_collection(boundary)
    contours = require("contourpy", "plot").contour_generator  # matplotlib's own, less its overhead

    def redraw(model: Any) -> None:
        p = data.outputs(model, data.like_X(grid)).T.reshape(-1, n, n)
        second, first = np.sort(p, axis=0)[-2:]
        pieces, lines = [], []
        for k in np.unique(p.argmax(axis=0)):
            lead = p[k] - np.where(p[k] == first, second, first)  # over the likeliest other class
            found = contours(across, up, lead, fill_type="OuterCode", line_type="Separate")
            lines += found.lines(0)
            for low, shade in zip(LEADS, shades[k % len(shades)], strict=True):
                pieces += [
                    (*piece, shade) for piece in zip(*found.filled(low - 1e-9, 2), strict=True)
                ]
        outlines, codes, colours = zip(*pieces, strict=True)
        bands.set_verts_and_codes(outlines, codes)
        bands.set_facecolor(colours)
        boundary.set_segments(lines)

    redraw(model)
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    ax.set(xlabel=data.feature_names[0], ylabel=data.feature_names[1])
    ax.locator_params(nbins=6)
    if has_key and len(names) == 2 and hasattr(model, "predict_proba"):
        colours = style.mpl("colors").ListedColormap([*shades[0][::-1], *shades[1]])
        key = style.mpl("cm").ScalarMappable(cmap=colours)
        style.colour_bar(ax, key, data.target_names[0], ticks=[0, 0.5, 1], format="%g")
    if has_key:
        name_curves(ax)
    return ax, redraw


def plane(features: Array, n: int) -> tuple[Array, Array, Array]:
    """n values along each of two features, and the (n * n, 2) points of their grid."""
    across, up = (np.linspace(*scales.padded(column, share=0.1), n) for column in features.T)
    return across, up, np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)


def _dots(
    ax: Axes, x: Array, y: Array, k: int, label: str, is_filled: bool, crowd: int = 0
) -> tuple[Any, Array]:
    """Series k as points, or a fair sample of them. Returns the line and the rows on it."""
    theme, n = style.Theme(ax), len(x)
    rows = np.arange(n)
    if n > MAX_DOTS:
        rows = np.random.default_rng(0).choice(n, MAX_DOTS, replace=False)
        label = label and f"{label} ({MAX_DOTS:,} of {n:,} rows)"
    size = np.interp(crowd or n, [10, 200, 2000], [7, 5, 2.5])
    look = theme.series(k, linestyle="", markersize=size, markeredgewidth=size / 10, zorder=2.5)
    if k < len(theme.colours):
        look["marker"] = "o"
    if not is_filled:
        look |= {"markerfacecolor": theme.paper, "markeredgecolor": look["color"]}
        look |= {"markersize": 0.85 * size, "markeredgewidth": size / 5, "zorder": 2.4}
    return ax.plot(x[rows], y[rows], label=label, **look)[0], rows
