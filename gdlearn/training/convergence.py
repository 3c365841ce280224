"""The convergence test. "converged" claims that the minimum is within `tol`.

A small gradient or a flat loss does not prove that, since a plateau and a narrow valley have
both. So each kind of objective has its own measure of the distance that is left.
"""

from math import inf, sqrt
from typing import Any

import numpy as np

from gdlearn import hessian
from gdlearn.conjugate_gradient import ConjugateGradient
from gdlearn.lasso import MAX_ACTIVE, is_rounding, lasso_step, n_active
from gdlearn.least_squares import LeastSquares, is_least_squares
from gdlearn.line_search import LineSearch
from gdlearn.objective import Objective
from gdlearn.orthant import has_l1, pseudo_gradient
from gdlearn.support.types import Array
from gdlearn.training.dataset import Dataset
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState

LINEAR_TOL, FUNCTION_TOL, NETWORK_TOL = 1e-13, 1e-9, 1e-4
AT_REST = 16  # times eps: a run that moves less between tests is moved by rounding alone
NEARLY_STILL = 1000  # times tol: a run that moves more between tests is not worth a Hessian
MAX_FUNCTION_PARAMETERS = 200  # beyond this, a Hessian by finite differences takes too long


def has_converged(setup: Setup, state: TrainingState) -> bool:
    tol, dataset, theta = tolerance(setup, state), setup.dataset, state.estimate
    if not tol:
        return False
    if dataset and setup.is_network:
        return network_distance(dataset, state.check.scaled_loss) <= tol
    if is_finite_method(setup) and (is_stuck(setup, state) or setup.stopping.tol is None):
        return is_stuck(setup, state)
    if state.tested_theta is None:
        return False
    change = theta - state.tested_theta
    moved = 0.0 if is_stuck(setup, state) else float(relative_length(setup, state, change))
    if moved <= max(AT_REST * np.finfo(theta.dtype).eps, LINEAR_TOL):
        tol = max(tol, half_the_digits(theta))  # that is all that rounding may have left
    return moved <= min(NEARLY_STILL * tol, sqrt(tol)) and distance(setup, state) <= tol


def is_still_converged(setup: Setup, state: TrainingState) -> bool:
    """Whether a run that had converged has nothing left to do under the present settings."""
    tol = setup.stopping.tol
    return has_converged(setup, state) and (tol is None or distance(setup, state) <= tol)


def is_finite_method(setup: Setup) -> bool:
    """Conjugate gradient on least squares ends by itself, when only rounding is left."""
    objective = setup.objective
    is_exact = isinstance(objective, LeastSquares) and not has_l1(objective)
    return is_exact and isinstance(setup.optimizer, ConjugateGradient)


def is_stuck(setup: Setup, state: TrainingState) -> bool:
    """Whether a line search has found no step that lowers the loss."""
    return isinstance(setup.optimizer, LineSearch) and bool(state.memory["rate"] == 0)


def half_the_digits(theta: Array) -> float:
    return sqrt(np.finfo(theta.dtype).eps)


def tolerance(setup: Setup, state: TrainingState) -> float:
    """The caller's `tol`, or the default for this kind of objective."""
    dataset, stopping = setup.dataset, setup.stopping
    if stopping.tol is not None:
        return stopping.tol
    if dataset is None:
        return FUNCTION_TOL
    if setup.is_network:
        return NETWORK_TOL if stopping.target_loss is None else 0.0
    # A line search steers by the loss, whose changes rounding hides beyond half the digits.
    is_search = isinstance(setup.optimizer, LineSearch) and not is_least_squares(dataset.train)
    return half_the_digits(state.theta) if is_search else LINEAR_TOL


def distance(setup: Setup, state: TrainingState) -> float:
    """How far the minimum is, relative to the problem's size; inf where that cannot be told."""
    dataset, theta = setup.dataset, state.estimate
    if dataset and setup.is_network:
        return network_distance(dataset, state.check.scaled_loss)
    step = linear_step(setup, dataset, theta) if dataset else function_step(setup.objective, theta)
    return inf if step is None else float(relative_length(setup, state, step))


def network_distance(dataset: Dataset, loss: float) -> float:
    """No loss is below zero, so the distance is the loss itself, as a share of the baseline."""
    if dataset.has_own_loss:  # which may be below zero
        return inf
    # Constant targets have no baseline, so there an error of 1% stands in for it.
    return loss / (dataset.baseline or 1e-4 * (dataset.loss_of(1.0) or 1))


def linear_step(setup: Setup, dataset: Dataset, theta: Array) -> Array | None:
    """Newton's step H^-1 g, which near the minimum of a smooth loss is the way that is left."""
    train = dataset.train
    if has_l1(train):
        return l1_step(setup.objective, theta)
    if is_least_squares(train):
        return dataset.least_squares.newton_step(theta)
    g = setup.objective.gradient(theta)
    if not hessian.has_affordable_blocks(train):  # no direction curves less than L2 makes it
        return g / train.penalty.l2.max() if train.penalty else None
    c = hessian.row_curvatures(train, theta)
    if dataset.separating_columns or not (c > 0).any(axis=0).all() or not np.isfinite(c).all():
        return None
    step = hessian.BlockInverse.of(train, c.clip(0)).times(g)
    # Newton's step says nothing of a slope along which the loss does not curve at all.
    after = setup.objective.gradient(theta - step)
    is_flat = np.abs(after).max() <= half_the_digits(theta) * np.sum(train.weight * np.ones_like(c))
    return step if is_flat else None


def l1_step(data: Objective, theta: Array) -> Array | None:
    """The same under L1. It counts only if it ends where the pseudo-gradient is 0."""
    assert hessian.is_linear(data)
    g = pseudo_gradient(data, theta, data.gradient(theta))
    if is_rounding(data, theta, g):
        return np.zeros_like(theta)
    if n_active(data, theta) > MAX_ACTIVE:
        return None
    d = lasso_step(data, theta, g)
    after = pseudo_gradient(data, theta + d, data.gradient(theta + d))
    flat = half_the_digits(theta) * np.sum(data.weight * np.ones(data.y_true.shape))
    return -d if np.abs(after).max() <= flat or is_rounding(data, theta + d, after) else None


def function_step(function: Objective, theta: Array) -> Array | None:
    """Newton's step, at a point where f curves up in every direction."""
    if len(theta) > MAX_FUNCTION_PARAMETERS:
        return None
    H = hessian.hessian(function, theta)
    if not np.isfinite(H).all():
        return None
    curvatures, axes = np.linalg.eigh(H)
    if not curvatures[0] > 1e-12 * curvatures[-1] > 0:
        return None
    # Differences of rounded numbers can fake a curvature, so look that f does rise.
    aside = 1e-3 * max(np.abs(theta).max(), 1) * axes[:, 0]
    if not min(function.loss(theta + aside), function.loss(theta - aside)) > function.loss(theta):
        return None
    step: Array = axes @ (function.gradient(theta) @ axes / curvatures)
    return step


def relative_length(setup: Setup, state: TrainingState, change: Array) -> Any:
    """A change of theta, relative to the size of the answer. It takes a stack of runs too."""
    theta = state.estimate
    if setup.dataset is None:
        # A parameter near 0 is held to the largest one so far, or to 1 if that is less.
        start = state.history.first_theta(theta.dtype).reshape(theta.shape)
        largest = np.maximum(np.abs(theta), np.abs(start)).max(axis=-1, keepdims=True)
        least = np.where(largest > 0, np.minimum(largest, 1), 1)
        return np.max(np.abs(change) / np.maximum(np.abs(theta), least), axis=-1)
    columns, targets = setup.dataset.sizes
    weights = np.reshape([change, theta], (2, *theta.shape[:-1], len(columns), -1))
    moved, size = np.linalg.norm(weights * columns, axis=-2)
    return np.max(moved / (size + targets), axis=-1)
