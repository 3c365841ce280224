"""The size of the gradient, layer by layer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.plot import scales, style
from gdlearn.plot.inputs import Posed, named
from gdlearn.plot.labels import name_curves
from gdlearn.support.arrays import rms
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike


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
    sizes = [(name, _sizes(Posed(one, X, y))) for name, one in named("model", model)]
    ax, theme = style.axes(ax)
    for k, (name, size) in enumerate(sizes, start=len(ax.lines)):
        ax.plot(np.arange(len(size)) + 1, size, label=name, **theme.series(k, markersize=6))
    # A gradient of exactly 0 is the thing to see, and has no place on a logarithmic axis.
    ax.set_yscale("log" if all(size.min() > 0 for _, size in sizes) else "linear")
    ax.set(xlabel="layer (1 is next to the input)", ylabel="gradient size (RMS of dL/dW)")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    name_curves(ax)
    return ax


def _sizes(posed: Posed) -> Array:
    with np.errstate(all="ignore"):
        sizes = [rms(dL_dW) for dL_dW, _, _ in posed.gradient()]
    return scales.drawable(np.array(sizes))
