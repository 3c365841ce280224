"""What all figures share: axes, colours, literal text, and limits that survive divergence."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.support.extras import require
from gdlearn.support.text import printable
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

# Okabe and Ito's palette, less the yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.")
MARKERS = "os^DvP<X>h"
HUGE = 1e100  # matplotlib's own arithmetic overflows on the numbers that divergence reaches
BLOW_UP = 100  # a loss this many times the first one need not be in view
STRETCHES = 1000  # about as many as a figure has pixels across


def pyplot() -> ModuleType:
    return require("matplotlib.pyplot", "plot")


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is not None and not isinstance(ax, pyplot().Axes):
        raise TypeError(f"ax must be one matplotlib Axes, as from plt.subplots(); got {ax!r:.60}.")
    chosen: Axes = ax or pyplot().subplots(layout="constrained")[1]
    return chosen


def look(k: int, **changes: Any) -> dict[str, Any]:
    """The style of series k. Dashes and markers tell the series apart without colour too."""
    return {
        "color": COLOURS[k % len(COLOURS)],
        "linestyle": DASHES[k % len(DASHES)],
        "marker": MARKERS[k % len(MARKERS)],
        "markersize": 4,
        "zorder": 2 + 0.5 / (1 + k),  # earlier series on top: a baseline is usually given first
        **changes,
    }


def literal(text: object) -> str:
    """A user's words, kept from matplotlib: it reads $...$ as maths, and hides a _label."""
    words = printable(text).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" * words.startswith("_") + words


def legend(ax: Axes) -> None:
    """A legend, if anything has a label."""
    if n := len(ax.get_legend_handles_labels()[0]):
        box = ax.legend(loc="best", fontsize="small", ncols=-(-n // 12))
        box.set_in_layout(False)  # or a long name would squeeze the axes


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
    elif len(losses):
        ax.set_yscale("linear")
        ax.set_ylim(*padded(losses))


def padded(values: Array) -> tuple[float, float]:
    """The range of the values, with a margin. It is never empty."""
    low, high = float(values.min()), float(values.max())
    size = max(abs(low), abs(high))
    margin = 0.05 * (high - low if high - low > 1e-12 * size else size or 1)
    return low - margin, high + margin
