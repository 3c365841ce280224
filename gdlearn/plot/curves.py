"""Loss curves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from gdlearn.plot import scales, style
from gdlearn.plot.inputs import Runs, read_runs
from gdlearn.plot.labels import name_curves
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
    """The loss at each check, and the validation loss where there is one.

    against: "steps", "epochs", or "gradients": the single-sample gradients spent, which is
        the fair measure of work between batch sizes.
    """
    field, unit = CLOCKS[choice("against", against, CLOCKS)]
    traces = read_runs(runs)
    ax, theme = style.axes(ax)
    first = sum(line.get_gid() == "loss" for line in ax.lines)  # earlier calls keep their colours
    in_view = []
    for k, (name, trace) in enumerate(traces, start=first):
        clock, has_validation = getattr(trace, field), not np.isnan(trace.validation_loss).all()
        curves = [(trace.loss, theme.series(k, label=name or "training" * has_validation))]
        if has_validation:
            # Among several runs a colour stands for a run. Alone, each curve has its own.
            look = theme.series(k, linestyle=":") if len(traces) > 1 else theme.series(k + 1)
            label = f"{name}, validation" if name else "validation"
            curves.append((trace.validation_loss, look | {"label": label}))
        for values, look in curves:
            kept = scales.thin(values)
            losses = scales.drawable(values[kept])
            ax.plot(clock[kept], losses, markevery=[-1], gid="loss", **look)
            in_view.append(_worth_seeing(trace, losses))
        if has_validation and len(traces) == 1:
            best = np.nanargmin(trace.validation_loss)
            ax.axvline(clock[best], **theme.guide(f"best at {round(clock[best], 1):,.10g} {unit}"))
    scales.frame_losses(ax, np.concatenate(in_view))
    ax.set(xlabel=unit, ylabel="loss")
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", nbins=6, integer=against != "epochs", min_n_ticks=1)
    name_curves(ax)
    return ax


def _worth_seeing(trace: Trace, losses: Array) -> Array:
    """The losses that the axes must hold: all, but of a blow-up only the beginning."""
    bound = scales.BLOW_UP * (abs(losses[0]) or 1) if trace.reason == "diverged" else np.inf
    return losses.clip(-bound, bound)
