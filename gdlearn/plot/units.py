"""A small picture for each unit of a network: its incoming weights, or its output."""

from __future__ import annotations

from itertools import pairwise
from math import isqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.estimators.mlp import MLP
from gdlearn.plot import scales, style
from gdlearn.plot.inputs import column_names
from gdlearn.plot.predictions import Redraw, plane
from gdlearn.plot.samples import features_for
from gdlearn.support.settings import count
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

MAX_IMAGES, MAX_UNITS = 100, 32  # of one layer; more would be too small to read
TILE, PITCH = 30, 36  # a unit's picture, and from one picture to the next, in grid points
COLUMN = 8  # units; a wider layer takes several columns, and then no connections are drawn


def weights(
    model: Any, *, layer: int = 1, shape: tuple[int, int] | None = None, ax: Axes | None = None
) -> Axes:
    """The weights into each unit of a layer, as an image. All share one scale of colour.

    layer: 1 is next to the input. A linear model has that layer only.
    shape: an image's (rows, columns). By default it is square.
    """
    if not (isinstance(model, Estimator) or hasattr(model, "coefs_") or hasattr(model, "coef_")):
        raise TypeError(
            "model must be a fitted network or linear model, such as a pipeline's last step, "
            f"pipeline[-1]; got {model!r:.60}."
        )
    is_network = isinstance(model, MLP) or hasattr(model, "coefs_")
    matrices = model.coefs_ if is_network else [np.atleast_2d(model.coef_).T]
    if count("layer", layer) > len(matrices):
        raise ValueError(f"layer must be from 1 to {len(matrices)}; got {layer}.")
    W = matrices[layer - 1]
    rows, columns = shape or (isqrt(len(W)), isqrt(len(W)))
    if rows * columns != len(W):
        raise ValueError(
            f"Each unit has {len(W):,} weights, which do not fill a {rows} x {columns} image. "
            f"Pass shape=(rows, columns), such as shape=(1, {len(W)})."
        )
    images = W.T[:MAX_IMAGES].reshape(-1, rows, columns)
    ax, theme = style.axes(ax)
    across = int(np.ceil(np.sqrt(2 * len(images) * rows / columns)))
    size = np.quantile(np.abs(images), 0.99) or np.abs(images).max() or 1  # outliers saturate
    has_names = layer == len(matrices) and len(getattr(model, "classes_", ())) == W.shape[1]
    for k, image in enumerate(images):
        x, y = k % across * 1.12 * columns, -(k // across) * (1.12 + 0.25 * has_names) * rows
        box = (x, x + columns, y - rows, y)
        drawn = ax.imshow(image, theme.signed(), extent=box, vmin=-size, vmax=size)
        _outline(ax, np.array([[x, y - rows]]), (columns, rows))
        if has_names:
            name = style.literal(model.classes_[k])
            ax.text(x + columns / 2, y, name, ha="center", va="bottom", color=theme.ink)
    ax.set(xlim=ax.dataLim.intervalx, ylim=(ax.dataLim.y0, 0.25 * rows * has_names))
    ax.set(xticks=[], yticks=[])
    ax.set(frame_on=False, xlabel=f"weights into layer {layer}: {_share(W.shape[1], MAX_IMAGES)}")
    style.colour_bar(ax, drawn, "weight")
    return ax


def hidden_units(model: MLP, X: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Each unit's output over the range of one or two features, from the input to the output.

    Orange is positive and blue negative, for outputs and for the weights between them.
    """
    if not isinstance(model, MLP):
        raise TypeError(f"model must be an MLPRegressor or MLPClassifier; got {model!r:.60}.")
    if (n := model.n_features_in_) > 2:
        raise ValueError(f"hidden_units needs 1 or 2 features, not {n}. Try gdlearn.plot.weights.")
    return draw_units(model, X, ax)[0]


def draw_units(model: Any, X: Any, ax: Axes | None) -> tuple[Axes, Redraw]:
    table = features_for(model, X)
    ax, theme = style.axes(ax)
    x, sizes = table.values, [model.n_features_in_, *(W.shape[1] for W in model.coefs_)]
    is_plane = sizes[0] == 2
    grid = plane(x, TILE)[2] if is_plane else np.linspace(*scales.padded(x), TILE)[:, None]
    corners = _arrange([min(n, MAX_UNITS) for n in sizes])
    every = np.vstack(corners)
    width, height = every.max(axis=0) + TILE
    _outline(ax, every, (TILE, TILE))
    names = ["input", *(f"layer {l}" for l in range(1, len(sizes) - 1)), "output"]
    names = [
        f"{a}\n{_share(n, MAX_UNITS)}" if n > COLUMN else a
        for a, n in zip(names, sizes, strict=True)
    ]
    ax.set_xticks([layer[:, 0].mean() + TILE / 2 for layer in corners], names)
    ax.set_yticks(corners[0][:, 1] + TILE / 2, column_names(None, "x", sizes[0]))
    ax.tick_params(length=0)

    # One image holds all the pictures, which is many times quicker to draw than one for each.
    mosaic, colours = np.zeros((height, width, 4), np.uint8), theme.signed()
    look: Any = {"origin": "lower", "interpolation": "nearest", "zorder": 2}
    image = ax.imshow(mosaic, extent=(0, width, 0, height), **look)
    graphs: Any = ax.add_collection(style.mpl("collections").LineCollection([], color=theme.ink))
    links: Any = ax.add_collection(style.mpl("collections").LineCollection([], zorder=1))
    if is_linked := max(sizes) <= COLUMN:
        links.set_segments([_link(a, b) for A, B in pairwise(corners) for a in A for b in B])
    ax.set(xlim=(0, width), ylim=(0, height), frame_on=False)

    def redraw(model: Any) -> None:
        if hasattr(model, "predict_proba"):
            output = 2 * model.predict_proba(grid)[:, -sizes[-1] :] - 1
        else:
            output = _centred(model.predict(grid).reshape(len(grid), -1))
        hidden = [o / (np.abs(o).max() or 1) for o in model.activations(grid)]
        values = np.hstack([o[:, :MAX_UNITS] for o in (_centred(grid), *hidden, output)]).T
        depth = 0.75 if is_plane else 0.4  # of colour; a graph on it must stay legible
        tiles = colours(0.5 + depth / 2 * values.reshape(len(every), -1, TILE), bytes=True)
        for (left, bottom), tile in zip(every, tiles, strict=True):
            mosaic[bottom : bottom + TILE, left : left + TILE] = tile
        image.set_data(mosaic)
        if not is_plane:
            along = np.broadcast_to(np.linspace(0, TILE, TILE), values.shape)
            graphs.set_segments(
                list(np.dstack([along, TILE * (0.5 + 0.42 * values)]) + every[:, None])
            )
        if is_linked:
            first, *others = model.coefs_
            layers = [first * x.std(axis=0)[:, None], *others]  # so that units do not matter
            shares = np.concatenate([W.ravel() / (np.abs(W).max() or 1) for W in layers])
            links.set_color([theme.colour(int(share > 0)) for share in shares])
            links.set(linewidth=0.2 + 2 * np.abs(shares), alpha=0.15 + 0.65 * np.abs(shares))

    redraw(model)
    return ax, redraw


def _arrange(sizes: list[int]) -> list[Array]:
    """For each layer, the lower left corners of its units' pictures."""
    corners, left, tallest = [], 0, min(max(sizes), COLUMN)
    gap = max(PITCH * (tallest + 1) // (len(sizes) - 1) - PITCH, PITCH // 2 + 6)
    for n in sizes:
        column, row = np.divmod(np.arange(n), COLUMN)
        top = (tallest + min(n, COLUMN) - 2) * PITCH // 2
        corners.append(np.column_stack([left + column * PITCH, top - row * PITCH]))
        left += (column[-1] + 1) * PITCH + (gap if max(sizes) <= COLUMN else PITCH // 2)
    return corners


def _link(a: Array, b: Array) -> Array:
    """An S-shaped line from the right side of one picture to the left side of another."""
    s = np.linspace(0, 1, 12)
    start, end = a + np.array([TILE, TILE / 2]), b + np.array([0, TILE / 2])
    return np.asarray(start + np.column_stack([s, s * s * (3 - 2 * s)]) * (end - start))


def _centred(values: Array) -> Array:
    """Each column stretched to run from -1 to 1."""
    return np.asarray(2 * (values - values.min(axis=0)) / np.ptp(values, axis=0).clip(1e-300) - 1)


def _outline(ax: Axes, corners: Array, size: tuple[int, int]) -> None:
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0), (np.nan, np.nan)]) * size
    points = (corners[:, None] + square).reshape(-1, 2)
    ax.plot(*points.T, color=style.Theme(ax).faint, linewidth=0.8, zorder=3, clip_on=False)


def _share(n: int, most: int) -> str:
    return f"{most} of {n:,} units" if n > most else f"{n} unit{'s' * (n > 1)}"
