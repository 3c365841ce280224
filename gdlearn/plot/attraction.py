"""Basins of attraction: the starts that lead to each minimum."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gdlearn.estimators.functions import FunctionProblem
from gdlearn.plot import scales, style
from gdlearn.plot.labels import name_curves
from gdlearn.plot.surfaces import Surface
from gdlearn.support.types import Array
from gdlearn.teaching.sweep import Sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SAME_END = 0.03  # ends closer than this share of the starts' range count as one
MAX_BASINS = 7  # one for each colour


def basins(result: Sweep, *, ax: Axes | None = None) -> Axes:
    """Each start of a sweep, in the colour of the star at which its run ends.

    result: of `gdlearn.sweep(f, start, optimizer, start=points)`, for one or two variables.
    Starts that diverge, or do not reach one of the seven commonest minima, stay blank.
    """
    problem = getattr(result, "problem", None)
    if not isinstance(problem, FunctionProblem) or list(result.grids) != ["start"]:
        raise ValueError("basins needs a sweep of a function over start=points, and no other grid.")
    starts, ground = result.grids["start"], Surface.read(problem.function.f, None, None)
    if starts.shape[1] > 2:
        raise ValueError(f"basins draws 1 or 2 variables, but this function has {starts.shape[1]}.")
    window = np.transpose([scales.padded(column, share=0) for column in starts.T])
    basin, ends = _group(result.theta, SAME_END * np.ptp(window, axis=0), ground)
    if not len(ends):
        raise ValueError(
            "No run has come to rest at a minimum. Raise max_steps, or change the rate."
        )
    ax, theme = style.axes(ax)
    tints = [theme.tint(colour, 0.4) for colour in theme.colours]

    if starts.shape[1] == 1:
        x = np.linspace(window[0, 0], window[1, 0], 600)
        nearest = basin[_nearest(starts[:, 0], x)]
        heights = ground.heights(x[:, None])
        ax.set(
            ylim=scales.padded(heights[np.isfinite(heights)], 0.12),
            xlabel=r"$\theta$",
            ylabel=r"$f(\theta)$",
        )
        for k in range(len(ends)):
            ax.fill_between(x, heights, ax.get_ylim()[0], where=nearest == k, color=tints[k])
        ax.plot(x, heights, color=theme.muted)
        ends = np.column_stack([ends, ground.heights(ends)])
    else:
        (x, i), (y, j) = (np.unique(column, return_inverse=True) for column in starts.T)
        colours = np.array([*tints, theme.paper])[basin]  # -1 takes the last one
        if len(x) * len(y) == len(starts):  # a whole grid
            cells = np.ones((len(y), len(x), 3))
            cells[j, i] = colours
            ax.pcolormesh(x, y, cells, shading="nearest")
        else:
            ax.scatter(x[i], y[j], c=colours, s=min(40_000 / len(starts), 50), linewidths=0)
        across, up, heights = ground.grid(window, 100)
        if levels := scales.round_levels(heights[np.isfinite(heights)]):
            ax.contour(
                across,
                up,
                heights,
                levels,
                colors=[theme.ink],
                linewidths=0.5,
                linestyles="-",
                alpha=0.3,
            )
        ax.set(xlabel=ground.names[0], ylabel=ground.names[1])
    for k, end in enumerate(ends):
        share = f"{round(100 * np.mean(basin == k), 1):g}%"
        ax.plot(
            *end, **theme.point("*", label=share, markerfacecolor=theme.colour(k), markersize=14)
        )
    name_curves(ax)
    return ax


def _group(ends: Array, radius: Array, ground: Surface) -> tuple[Array, Array]:
    """Each run's basin, or -1, and the basins' minima. The commonest comes first."""
    basin, minima = np.full(len(ends), -1), np.empty((0, ends.shape[1]))
    sound = ends[np.isfinite(ends).all(axis=1)]
    _, one, counts = np.unique((sound / radius).round(), True, return_counts=True, axis=0)
    for end in sound[one[np.argsort(-counts, kind="stable")]]:
        is_near = (basin < 0) & (np.abs(ends - end) <= radius).all(axis=1)
        if is_near.any() and len(minima) < MAX_BASINS:
            centre = np.median(ends[is_near], axis=0)
            around = centre + np.vstack([np.diag(radius), -np.diag(radius)]) / 2
            if not (ground.heights(around) < ground.heights(centre)).any():  # or it is on its way
                basin[is_near], minima = len(minima), np.vstack([minima, centre])
    return basin, minima


def _nearest(values: Array, x: Array) -> Array:
    """For each x, the position of the nearest value."""
    order = values.argsort()
    return order.take(np.interp(x, values[order], np.arange(len(values))).round().astype(int))
