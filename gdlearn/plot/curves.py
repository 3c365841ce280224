"""Loss curves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from gdlearn.plot import style
from gdlearn.plot.inputs import Runs, read_runs
from gdlearn.support.settings import choice
from gdlearn.support.types import Array
from gdlearn.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CLOCKS = {  # the trace's field, and the axis's label
    "steps": ("step", "steps"),
    "epochs": ("epoch", "epochs"),
    "gradients": ("gradients", "sample gradients"),
}


def loss(
    runs: Runs,
    *,
    against: Literal["steps", "epochs", "gradients"] = "steps",
    ax: Axes | None = None,
) -> Axes:
    """The loss at each check, and the validation loss, dotted, where there is one.

    against: "steps", "epochs", or "gradients": the single-sample gradients spent, which is
        the fair measure of work between batch sizes.
    """
    field, unit = CLOCKS[choice("against", against, CLOCKS)]
    traces, ax = read_runs(runs), style.axes(ax)
    in_view = []
    for k, (label, trace) in enumerate(traces, start=len(ax.lines)):
        for values, own in _curves(label, trace):
            kept = style.thin(values)
            x, y = getattr(trace, field)[kept], style.drawable(values[kept])
            ax.plot(x, y, markevery=[-1], **style.look(k, **own))
            in_view.append(_worth_seeing(trace, y))
    style.frame_losses(ax, np.concatenate(in_view))
    ax.set(xlabel=unit, ylabel="loss")
    ax.locator_params(axis="x", nbins=6, integer=against != "epochs", min_n_ticks=1)
    style.legend(ax)
    return ax


def _curves(label: str, trace: Trace) -> list[tuple[Array, dict[str, str]]]:
    """A run's one or two curves, each with what sets it apart."""
    if np.isnan(trace.validation_loss).all():
        return [(trace.loss, {"label": label})]
    held_out = {"label": f"{label}, validation" if label else "validation", "linestyle": ":"}
    return [(trace.loss, {"label": label or "training"}), (trace.validation_loss, held_out)]


def _worth_seeing(trace: Trace, losses: Array) -> Array:
    """The losses that the axes must hold: all, but of a blow-up only the beginning."""
    bound = style.BLOW_UP * (abs(losses[0]) or 1) if trace.reason == "diverged" else np.inf
    return losses.clip(-bound, bound)
