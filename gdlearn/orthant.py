"""L1 for any update rule, one orthant at a time (Andrew and Gao's orthant-wise method).

An orthant is a region in which no weight changes its sign. In it l1 * |theta| is the straight line
l1 * signs * theta, so the loss is smooth. A step that would leave it stops at exactly 0.
"""

from typing import Any

import numpy as np

from gdlearn.hessian import is_linear
from gdlearn.objective import Objective
from gdlearn.penalty import Penalty
from gdlearn.support.arrays import ROUNDING
from gdlearn.support.types import Array


def has_l1(objective: Objective) -> bool:
    return _l1(objective) is not None


def _l1(objective: Objective) -> Any:
    return objective.penalty and objective.penalty.l1


def pseudo_gradient(objective: Objective, theta: Array, g: Array) -> Any:
    """The steepest slope of the loss with its L1 term, from the gradient g without it.

    At theta = 0 the corner of |theta| cancels any slope up to l1. The pseudo-gradient is 0 at the
    minimum of a convex loss, and nowhere else.
    """
    l1 = _l1(objective)
    return np.where(theta == 0, g - g.clip(-l1, l1), g + l1 * np.sign(theta))


def negligible_weights(objective: Objective, theta: Array) -> Any:
    """The sizes at which a linear model's weights add no more than rounding to its output."""
    if not is_linear(objective):
        return 0
    lengths = objective.lengths.repeat(objective.y_true.shape[1])
    rounding = ROUNDING * np.finfo(float).eps * np.abs(lengths * theta).max()
    return rounding / np.where(lengths > 0, lengths, 1)


class Orthant:
    """The loss in the orthant of theta. A weight at 0 gets the side on which the loss falls."""

    penalty: Penalty | None = None  # L1 is part of the loss here

    def __init__(self, objective: Objective, theta: Array, pseudo_g: Array, least: Any = 0):
        self.objective, self.n_rows, self.l1 = objective, objective.n_rows, _l1(objective)
        self.signs = np.where(theta == 0, -np.sign(pseudo_g), np.sign(theta))
        self.least = least  # a weight no larger than this counts as 0

    def is_outside(self, point: Array) -> Any:
        """Which weights have reached 0 or passed it. A bias is free to."""
        return (point * self.signs <= self.least) & (self.l1 > 0)

    def project(self, point: Array) -> Any:
        return np.where(self.is_outside(point), 0, point)

    def gradient(self, theta: Array) -> Array:
        return self.loss_and_gradient(theta)[1]

    def loss(self, theta: Array) -> float:
        return self.objective.loss(self.project(theta))

    def loss_and_gradient(self, theta: Array) -> tuple[float, Array]:
        loss, g = self.objective.loss_and_gradient(self.project(theta))
        return loss, np.where(self.is_outside(theta), 0, g + self.l1 * self.signs)

    def losses(self, thetas: Array) -> Array:
        return self.objective.losses(self.project(thetas))
