"""Numbers made fit to draw: limits that survive divergence, round levels, and thinned records."""

from __future__ import annotations

from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from gdlearn.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

HUGE = 1e100  # matplotlib's own arithmetic overflows on the numbers that divergence reaches
BLOW_UP = 100  # a loss this many times the first one need not be in view
STRETCHES = 1000  # about as many as a figure has pixels across
LEVELS = 10  # more shades of one colour could not be told apart


def thin(*columns: Array) -> Array:
    """The positions worth drawing: the first ones, the last, and each stretch's extremes."""
    n = len(columns[0])
    width = -(-n // STRETCHES)
    kept = [np.arange(min(n, STRETCHES)), np.array([n - 1])]
    for column in columns:
        stretches = np.pad(column, (0, -n % width), "edge").reshape(-1, width)
        starts = np.arange(0, n, width)
        kept += [starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)]
    return np.unique(np.concatenate(kept))


def spread(steps: Array, most: int) -> Array:
    """Some of the steps: one at a time at first, where most happens, then ever further apart."""
    n = min(most, len(steps))
    skipped = (len(steps) - n) * np.linspace(0, 1, n) ** 3
    chosen: Array = steps[np.arange(n) + skipped.round().astype(int)]
    return chosen


def drawable(values: ArrayLike) -> Array:
    """The values, with overflow held at a size that is off the axes but can still be drawn."""
    return np.asarray(values, float).clip(-HUGE, HUGE)


def frame_losses(ax: Axes, losses: Array) -> None:
    """Fit the y-axis to these losses: logarithmic if none is negative and they span a decade."""
    if not ax.get_autoscaley_on():  # earlier curves, here or on a shared axis, stay in view
        losses = np.append(losses, ax.get_ylim())
    losses = np.clip(losses[np.isfinite(losses)], -HUGE / 1e10, HUGE / 1e10)
    positive = losses[losses > 1 / HUGE]
    if len(positive) and losses.min() >= 0 and positive.max() > 10 * positive.min():
        ax.set_yscale("log")  # a loss of exactly 0 drops off the bottom
        ax.set_ylim(*np.exp(padded(np.log(positive))))
        ax.set_yticks([], minor=True)
        if positive.max() < 300 * positive.min():  # powers of ten alone would be too few ticks
            ax.locator_params(axis="y", subs=(1, 2, 5), numticks=12)
        if 1e-4 < positive.min() < positive.max() < 1e5:
            ax.yaxis.set_major_formatter("{x:g}")
    elif len(losses):
        ax.set_yscale("linear")
        ax.set_ylim(*padded(losses))


def padded(values: Array, share: float = 0.06) -> tuple[float, float]:
    """The range of the values, with a margin. It is never empty."""
    low, high = float(values.min()), float(values.max())
    size = max(abs(low), abs(high))
    margin = share * (high - low) if high - low > 1e-12 * size else 0.06 * (size or 1)
    return low - margin, high + margin


def round_levels(heights: Array) -> list[float]:
    """Round numbers whose contours lie about evenly apart. A flat surface has none."""
    # A ring's area goes as its radius squared, hence the squared quantiles.
    edges = np.unique(np.quantile(heights, np.linspace(0.05, 0.98, LEVELS + 1) ** 2))
    slack = np.diff(edges) / 6  # keeps each level clear of its neighbours
    return sorted(set(map(_roundest, edges[:-1] + slack, edges[1:] - slack)))


def _roundest(low: float, high: float) -> float:
    """The number in (low, high] that is a multiple of the largest of 1, 0.5, 0.2, 0.1, ..."""
    powers = count(int(np.log10(max(-low, high))) + 1, -1)
    units = (digit * 10.0**power for power in powers for digit in (5, 2, 1))
    multiples = (round((low + high) / 2 / unit) * unit for unit in units)
    return next(x for k, x in enumerate(multiples) if low < x <= high or k > 60)
