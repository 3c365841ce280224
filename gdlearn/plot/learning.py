"""A model's predictions as they changed during its fit, beside the loss."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gdlearn.estimators.base import Estimator, check_model
from gdlearn.estimators.mlp import MLP
from gdlearn.plot import scales, style
from gdlearn.plot.animation import Animation
from gdlearn.plot.curves import loss
from gdlearn.plot.predictions import GRID, draw_fit, draw_regions
from gdlearn.plot.samples import Samples
from gdlearn.plot.units import draw_units
from gdlearn.support.settings import count

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def animate_fit(
    model: Estimator,
    X: ArrayLike,
    y: ArrayLike,
    *,
    X_val: ArrayLike | None = None,
    y_val: ArrayLike | None = None,
    frames: int = 60,
    units: bool = False,
) -> Animation:
    """Replay a fitted model's run: its line, curve or decision boundary, beside its loss.

    units: also show a network's hidden units.
    """
    steps = scales.spread(check_model(model).trace_.path_step, count("frames", frames, at_least=2))
    has_classes, n = hasattr(model, "classes_"), model.n_features_in_
    if n > 2 and (has_classes or units):
        raise ValueError(f"This picture needs 1 or 2 features, but X has {n}. Fit on two columns.")
    if units and not isinstance(model, MLP):
        raise ValueError("A linear model has no hidden units. Leave out units=True.")
    sets = Samples.read(model, X, y, X_val, y_val, has_classes)
    every = zip(model.trace_.path_step, model.stages(), strict=True)
    stages = {step: stage for step, stage in every if step in steps}

    layout = {"figsize": (7.4 + 1.6 * units, 3.3), "width_ratios": [1.35, 1.15, 1][not units :]}
    *_, middle, right = axes = style.mpl("pyplot").subplots(
        1, 2 + units, layout="constrained", **layout
    )[1]
    if has_classes and n == 2:
        redraws = [draw_regions(model, sets, middle, GRID // 2, has_key=not units)[1]]
    else:
        redraws = [draw_fit(model, sets, middle)[1]]
    if units:
        redraws.append(draw_units(model, X, axes[0])[1])
    curves = [line for line in loss(model, ax=right).lines if line.get_gid() == "loss"]
    whole = [style.faint_copy(line).get_xydata() for line in curves]

    def show(step: int) -> None:
        for redraw in redraws:
            redraw(stages[steps[np.searchsorted(steps, step, side="right") - 1]])
        for line, points in zip(curves, whole, strict=True):
            line.set_data(*points[points[:, 0] <= step].T)

    return Animation(list(axes), show, steps)
