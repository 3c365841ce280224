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
BLOW_UP = 100  # a diverged run is followed to this many times its first loss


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
    in_view = [np.array(ax.get_ylim())] if ax.lines else []  # earlier curves stay in view
    for k, (label, trace) in enumerate(traces, start=len(ax.lines)):
        curves = [(trace.loss, {"label": label})]
        if not np.isnan(trace.validation_loss).all():
            held_out = {"label": f"{label}, validation".removeprefix(", "), "linestyle": ":"}
            curves = [(trace.loss, {"label": label or "training"})]
            curves.append((trace.validation_loss, held_out))
        for values, own in curves:
            kept = style.thin(values)
            x, y = getattr(trace, field)[kept], style.drawable(values[kept])
            ax.plot(x, y, markevery=[-1], **style.look(k) | own)
            in_view.append(_worth_seeing(trace, y))
    style.frame_losses(ax, np.concatenate(in_view))
    ax.set(xlabel=unit, ylabel="loss")
    ax.locator_params(axis="x", nbins=6, integer=against != "epochs", min_n_ticks=1)
    style.legend(ax)
    return ax


def _worth_seeing(trace: Trace, losses: Array) -> Array:
    """The losses that the axes must hold: all, but of a blow-up only the beginning."""
    bound = BLOW_UP * (abs(losses[0]) or 1) if trace.reason == "diverged" else np.inf
    return losses.clip(-bound, bound)
