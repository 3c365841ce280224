"""The loss against the learning rate."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.estimators.guards import read_vector
from gdlearn.optimizers import BatchGD
from gdlearn.plot import scales, style
from gdlearn.plot.labels import name_curves
from gdlearn.plot.models import ModelOnData
from gdlearn.support.settings import count

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

# Closer together near the limit, where the loss changes fastest, and never right on it.
SHARES_OF_LIMIT = np.r_[np.geomspace(1e-3, 0.5, 12), 0.7, 0.85, 0.97, np.geomspace(1.1, 50, 8)]
WITHOUT_LIMIT = np.geomspace(1e-4, 10, 21)


def rates(
    model: Estimator,
    X: ArrayLike,
    y: ArrayLike,
    *,
    rates: ArrayLike | None = None,
    steps: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """The loss after `steps` steps at each learning rate, all from one fresh start.

    The runs use the model's optimizer with its rate replaced, or plain `BatchGD` if it has
    none. By default the rates lie around the stability limit. The model is left as it is.
    """
    steps, seen = count("steps", steps), ModelOnData(model, X, y, resume=False)
    optimizer = seen.problem.options.optimizer or BatchGD(1.0)
    limit, limit_name = seen.limit(optimizer)
    if rates is None:
        rates = limit * SHARES_OF_LIMIT if limit else WITHOUT_LIMIT
    tried = np.sort(read_vector("rates", rates))
    if tried[0] <= 0:
        raise ValueError(f"rates must all be above 0, but one is {tried[0]:g}.")
    traces = [
        seen.descend(replace(optimizer, learning_rate=rate), steps, check_every=None)
        for rate in tried
    ]
    diverged = np.array([trace.reason == "diverged" for trace in traces])
    losses = scales.drawable(np.where(diverged, np.nan, [trace.loss[-1] for trace in traces]))
    first = scales.drawable(traces[0].loss[:1])

    ax, theme = style.axes(ax)
    ax.plot(tried, losses, label=f"after {steps:,} step{'s' * (steps > 1)}", **theme.series(0))
    ax.axhline(first[0], color=theme.muted, linewidth=1, linestyle=":", label="at the start")
    if limit:
        ax.axvline(
            limit, color=theme.ink, linewidth=1, linestyle="--", label=f"{limit_name}: {limit:.3g}"
        )
    if diverged.any():  # they have no loss to show, so they sit on the top edge
        look = theme.series(1, marker="X", markersize=7, linestyle="", zorder=3, clip_on=False)
        marks = tried[diverged], np.ones(diverged.sum())
        ax.plot(*marks, transform=ax.get_xaxis_transform(), label="diverged", **look)
    scales.frame_losses(ax, np.append(losses, first))
    ax.set(xscale="log", xlabel="learning rate", ylabel="loss")
    name_curves(ax)
    return ax
