"""The rule that an untuned linear model gets under L1."""

from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from gdlearn.hessian import is_linear
from gdlearn.lasso import MAX_ACTIVE, n_active
from gdlearn.losses import AbsoluteError, Huber
from gdlearn.newton import LBFGS, Newton
from gdlearn.objective import DataLoss, Objective
from gdlearn.optimizers import State
from gdlearn.orthant import has_l1
from gdlearn.support.types import Array

SMOOTHINGS = 12  # each is ten times finer, so the last is near the rounding of a residual


@dataclass(frozen=True, repr=False)
class ActiveSet(LBFGS):
    """Newton's step on the weights that are not 0. Where they are many, it is L-BFGS's step.

    Absolute error has no curvature. So Huber's loss over delta stands in for it, with a smaller
    delta each time that its minimum is reached (Madsen and Nielsen's smoothing).
    """

    def direction(self, batch: Objective, g: Array, state: State) -> Any:
        if is_linear(batch) and has_l1(batch) and n_active(batch, state.theta) <= MAX_ACTIVE:
            return Newton().direction(batch, g, state)
        return super().direction(batch, g, state)

    def step(self, batch: Objective, g: Array, state: State) -> Any:
        if not (is_linear(batch) and isinstance(batch.loss_function, AbsoluteError)):
            return super().step(batch, g, state)
        memory = state.memory
        for k in range(int(memory.get("smoothing", 0)), SMOOTHINGS):
            memory.update(smoothing=np.array(k), loss=np.array(nan))
            smooth = _smoothed(batch, float(np.abs(batch.y_true).mean() or 1) / 10**k)
            if (change := super().step(smooth, smooth.gradient(state.theta), state)).any():
                break
        return change


def _smoothed(data: DataLoss, delta: float) -> DataLoss:
    rows = data.X, data.y_true, data.n_rows, data.weight / delta
    return DataLoss(data.network, Huber(delta), *rows, data.is_mean, data.penalty)
