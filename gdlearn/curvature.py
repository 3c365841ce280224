"""Curvature: the eigenvalues of the loss's Hessian, which decide the rates that work.

Along a direction of curvature c, a plain step multiplies the error by 1 - eta c. So the
greatest curvature L limits the rate, and the least one, m, then sets the pace.
"""

from math import inf, sqrt

import numpy as np

from gdlearn.objective import Objective
from gdlearn.optimizers import GradientDescent, Optimizer
from gdlearn.support.types import Array, Rows


def largest_stable_rate(optimizer: Optimizer, L: float) -> float | None:
    """2 (1 + momentum) / L, and for Nesterov's form that over 1 + 2 momentum.

    None for an update rule other than gradient descent with momentum.
    """
    if not is_textbook(optimizer):
        return None
    assert isinstance(optimizer, GradientDescent)
    beta = optimizer.momentum
    return 2 * (1 + beta) / (1 + 2 * beta * optimizer.nesterov) / L if L > 0 else inf


def is_textbook(optimizer: Optimizer) -> bool:
    """Whether its update rule is `GradientDescent.change` itself, for which the theory holds."""
    return type(optimizer).change is GradientDescent.change


def best_rate_and_momentum(m: float, L: float) -> tuple[float, float]:
    """Polyak's pair, with which every direction from m to L converges equally fast.

    eta = 4 / (sqrt(L) + sqrt(m))^2, and momentum = ((sqrt(L) - sqrt(m)) / (sqrt(L) + sqrt(m)))^2.
    """
    total = sqrt(L) + sqrt(m)
    return 4 / total**2, round(((sqrt(L) - sqrt(m)) / total) ** 2, 20)  # 0, not 3e-33


def hessian_times(objective: Objective, theta: Array, v: Array, rows: Rows = None) -> Array:
    """H v, for a unit vector v: how fast the gradient changes along v."""
    size = float(np.finfo(theta.dtype).eps) ** (1 / 3) * max(1.0, float(np.abs(theta) @ np.abs(v)))
    ahead = objective.gradient(theta + size * v, rows).copy()
    Hv: Array = (ahead - objective.gradient(theta - size * v, rows)) / (2 * size)
    return Hv


def greatest_curvature(
    objective: Objective, theta: Array, rows: Rows = None, iterations: int = 20
) -> float:
    """L near theta for any objective, by the Lanczos method. NaN where the loss is not finite.

    It finds the greatest curvature within the span of v, H v, H H v, ..., in which that of
    the whole space soon dominates.
    """
    v = np.random.default_rng(0).standard_normal(len(theta)).astype(theta.dtype)
    v, previous = v / np.linalg.norm(v), np.zeros_like(v)
    diagonal, beside = [], [0.0]
    for _ in range(min(iterations, len(theta))):
        Hv = hessian_times(objective, theta, v, rows)
        diagonal.append(float(v @ Hv))
        rest = Hv - diagonal[-1] * v - beside[-1] * previous
        beside.append(float(np.linalg.norm(rest)))
        if not beside[-1] > 1e-4 * abs(diagonal[-1]):
            break
        v, previous = rest / beside[-1], v
    T = np.diag(diagonal) + np.diag(beside[1:-1], -1)
    return float(np.linalg.eigvalsh(T)[-1]) if np.isfinite(T).all() else np.nan
