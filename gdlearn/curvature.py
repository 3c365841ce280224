"""Curvature: the eigenvalues of the loss's Hessian, which decide the rates that work.

Along a direction of curvature lambda, a plain step multiplies the error by 1 - eta * lambda.
So the greatest curvature, lambda_max, limits the rate, and lambda_min then sets the pace.
"""

from math import inf, sqrt

import numpy as np

from gdlearn.hessian import hessian_times
from gdlearn.objective import Objective
from gdlearn.optimizers import GradientDescent, Optimizer
from gdlearn.support.types import Array

LANCZOS_STEPS = 20  # enough for three digits of the extreme eigenvalues, as a rule


def largest_stable_rate(optimizer: Optimizer, lambda_max: float) -> float | None:
    """2 (1 + momentum) / lambda_max, and for Nesterov's form that over 1 + 2 momentum.

    None for an update rule other than gradient descent with momentum.
    """
    if not is_textbook(optimizer):
        return None
    assert isinstance(optimizer, GradientDescent)
    beta = optimizer.momentum
    limit = 2 * (1 + beta) / (1 + 2 * beta * optimizer.nesterov)
    return limit / lambda_max if lambda_max > 0 else inf


def is_textbook(optimizer: Optimizer) -> bool:
    """Whether its update is `GradientDescent.change` and nothing else, as the theory assumes."""
    rule = type(optimizer)
    is_plain = rule.change is GradientDescent.change and rule.step is Optimizer.step
    return is_plain and not optimizer.clip_norm


def best_rate_and_momentum(lambda_min: float, lambda_max: float) -> tuple[float, float]:
    """Polyak's pair, with which every direction converges equally fast.

    With a = sqrt(lambda_max) and b = sqrt(lambda_min), the rate is 4 / (a + b)^2 and the
    momentum is ((a - b) / (a + b))^2.
    """
    a, b = sqrt(lambda_max), sqrt(lambda_min)
    return 4 / (a + b) ** 2, round(((a - b) / (a + b)) ** 2, 20)  # 0, not 3e-33


def extreme_curvatures(objective: Objective, theta: Array) -> tuple[float, float]:
    """lambda_min and lambda_max near theta, by the Lanczos method. NaN where L is not finite.

    It finds the extremes within the span of v, H v, H H v, ..., which soon holds those of the
    whole space.
    """
    v = np.random.default_rng(0).standard_normal(len(theta)).astype(theta.dtype)
    v, previous = v / np.linalg.norm(v), np.zeros_like(v)
    diagonal, beside = [], [0.0]
    for _ in range(min(LANCZOS_STEPS, len(theta))):
        Hv = hessian_times(objective, theta, v)
        diagonal.append(float(v @ Hv))
        rest = Hv - diagonal[-1] * v - beside[-1] * previous
        beside.append(float(np.linalg.norm(rest)))
        if not beside[-1] > 1e-4 * abs(diagonal[-1]):  # what is left is the differences' error
            break
        v, previous = rest / beside[-1], v
    T = np.diag(diagonal) + np.diag(beside[1:-1], -1)
    eigenvalues = np.linalg.eigvalsh(T) if np.isfinite(T).all() else np.full(1, np.nan)
    return float(eigenvalues[0]), float(eigenvalues[-1])
