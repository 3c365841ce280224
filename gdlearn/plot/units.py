"""A small picture for each unit of a network: its incoming weights, or its output."""

from __future__ import annotations

from math import isqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.plot import style
from gdlearn.support.settings import count
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_TILES = 100  # more would be too small to read


def weights(
    model: Any, *, layer: int = 1, shape: tuple[int, int] | None = None, ax: Axes | None = None
) -> Axes:
    """The weights into each unit of a layer, as an image. All share one scale of colour.

    layer: 1 is next to the input. A linear model has that layer only.
    shape: an image's (rows, columns). By default it is square.
    """
    model.n_features_in_  # noqa: B018  (an unfitted model says so here)
    matrices = model.coefs_ if hasattr(model, "coefs_") else [np.atleast_2d(model.coef_).T]
    if count("layer", layer) > len(matrices):
        raise ValueError(f"layer must be from 1 to {len(matrices)}; got {layer}.")
    W = matrices[layer - 1]
    rows, columns = shape or (isqrt(len(W)), isqrt(len(W)))
    if rows * columns != len(W):
        raise ValueError(
            f"Each unit has {len(W):,} weights, which do not fill a {rows} x {columns} image. "
            f"Pass shape=(rows, columns), such as shape=(1, {len(W)})."
        )
    images = W.T[:MAX_TILES].reshape(-1, rows, columns)
    ax, theme = style.axes(ax)
    across = min(len(images), int(np.ceil(np.sqrt(2 * len(images) * rows / columns))))
    size = np.quantile(np.abs(images), 0.99) or np.abs(images).max() or 1  # outliers saturate
    is_last = layer == len(matrices) and len(getattr(model, "classes_", ())) == W.shape[1]
    for k, image in enumerate(images):
        x, y = k % across * 1.12 * columns, k // across * (1.12 + 0.25 * is_last) * rows
        box = (x, x + columns, -y - rows, -y)
        drawn = tile(ax, image, box, cmap=theme.signed(), vmin=-size, vmax=size)
        if is_last:
            name = style.literal(model.classes_[k])
            ax.text(x + columns / 2, -y, name, ha="center", va="bottom", fontsize="small")
    shown = f"the first {MAX_TILES} of " * (W.shape[1] > MAX_TILES)
    frame_tiles(ax, f"weights into {shown}{W.shape[1]:,} units of layer {layer}")
    style.colour_bar(ax, drawn, "weight")
    return ax


def tile(ax: Axes, image: Array, box: tuple[float, float, float, float], **keywords: Any) -> Any:
    """An image in a thin frame. box is (left, right, bottom, top)."""
    left, right, bottom, top = box
    corners = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
    ax.plot(*corners, color=style.Theme(ax).faint, linewidth=0.6, zorder=3, clip_on=False)
    return ax.imshow(image, extent=box, zorder=2.5, **keywords)


def frame_tiles(ax: Axes, caption: str) -> None:
    ax.set(xlim=ax.dataLim.intervalx, ylim=ax.dataLim.intervaly, xticks=[], yticks=[])
    ax.set(xlabel=caption, frame_on=False)
