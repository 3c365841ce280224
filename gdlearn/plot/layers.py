"""The size of the gradient, layer by layer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.plot import scales, style
from gdlearn.plot.inputs import named
from gdlearn.plot.labels import name_curves
from gdlearn.plot.models import ModelOnData

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

MAX_CHECKS = 200  # each costs a gradient on all rows


def gradients(
    model: Estimator | Mapping[Any, Estimator],
    X: ArrayLike,
    y: ArrayLike,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The root mean square of each layer's dL/dW on all rows, as the descent sees it.

    A fitted model is taken at its fitted weights, and another at its starting ones.
    `model` may be a mapping of names to models.
    """
    models = [(name, ModelOnData(one, X, y)) for name, one in named("model", model)]
    sizes = [(name, scales.drawable(one.gradient_sizes(one.theta))) for name, one in models]
    ax, theme = style.axes(ax)
    for k, (name, size) in enumerate(sizes, start=len(ax.lines)):
        ax.plot(np.arange(len(size)) + 1, size, **theme.series(k, label=name, markersize=6))
    return _finish(ax, "layer (1 is next to the input)")


def gradients_over_time(
    model: Estimator, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """`gradients` through a fitted model's run, with a curve for each layer."""
    seen, trace = ModelOnData(model, X, y), model.trace_
    checks = scales.spread(np.arange(len(trace.path)), MAX_CHECKS)
    sizes = scales.drawable([seen.gradient_sizes(theta) for theta in trace.path[checks]])
    ax, theme = style.axes(ax)
    # Layers have an order, so their colours run from blue at the input to orange at the output.
    ends = [theme.colour(0), theme.colour(3), theme.colour(1)]
    ramp = style.mpl("colors").LinearSegmentedColormap.from_list("depth", ends)
    for l, colour in enumerate(ramp(np.linspace(0, 1, sizes.shape[1]))):
        look = theme.series(0, color=colour, label=f"layer {l + 1}", linewidth=1.4, markevery=[-1])
        ax.plot(trace.path_step[checks], sizes[:, l], **look)
    return _finish(ax, "steps")


def _finish(ax: Axes, xlabel: str) -> Axes:
    # A gradient of exactly 0 is the thing to see, and has no place on a logarithmic axis.
    ax.set_yscale("log" if all(np.min(line.get_ydata()) > 0 for line in ax.lines) else "linear")
    ax.minorticks_off()
    ax.margins(y=0.1)
    ax.set(xlabel=xlabel, ylabel="gradient size (RMS of dL/dW)")
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    name_curves(ax)
    return ax
