"""Conjugate gradient: momentum, with the best rate and the best momentum at each step."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdlearn.least_squares import LeastSquares
from gdlearn.line_search import LineSearch
from gdlearn.objective import Objective
from gdlearn.optimizers import State
from gdlearn.orthant import has_l1
from gdlearn.support.types import Array, Memory

MAX_BASIS = 2**25  # numbers that may be spent on remembering the earlier gradients


@dataclass(frozen=True, repr=False, kw_only=True)
class ConjugateGradient(LineSearch):
    """d = beta * d - g, with beta = g . (g - g_old) / (g_old . g_old), after Polak and Ribiere.

    On a quadratic no step undoes an earlier one, so n parameters take at most n steps.
    """

    def direction(self, batch: Objective, g: Array, state: State) -> Any:
        g_old, d = state.memory["gradient"], state.memory["direction"]
        beta = max(g @ (g - g_old) / (g_old @ g_old), 0) if g_old.any() else 0
        state.memory["beta"] = np.array(float(beta))
        d = beta * d - g
        return d if g @ d < 0 else -g

    def step(self, batch: Objective, g: Array, state: State) -> Any:
        if isinstance(batch, LeastSquares) and not has_l1(batch):
            return least_squares_step(batch, state)
        return super().step(batch, g, state)


def least_squares_step(problem: LeastSquares, state: State) -> Any:
    """The same step on least squares (CGLS), where the best rate has a formula.

    The residual is carried from step to step. Computed afresh, it would be a small difference of
    large numbers, and lose its digits. Several outputs go side by side, a column each.
    """
    A, l2, memory = problem.X, problem.l2, state.memory
    theta, d = state.theta.reshape(l2.shape), memory["direction"].reshape(l2.shape)
    if "carried_residual" not in memory:
        residual = A @ theta - problem.y_true.reshape(-1, *theta.shape[1:])
        basis = np.empty((problem.network.sizes[1], 0, len(theta)), theta.dtype)
        no_gg = np.array(np.inf, theta.dtype)
        memory.update(carried_residual=residual, basis=basis, n_basis=np.array(0), gg=no_gg)
    residual = memory["carried_residual"]
    g = _without_earlier_gradients(A.T @ residual + l2 * theta, memory)

    tiny = np.finfo(A.dtype).tiny  # an output that is done would divide 0 by 0
    gg = _dot(g, g)
    _remember(g / np.sqrt(gg + tiny), memory)
    gg_left = gg * _is_more_than_rounding(problem, g, gg, residual)
    beta = gg_left / memory["gg"]
    d = beta * d - g
    Ad = A @ d
    eta = gg_left / (_dot(Ad, Ad) + _dot(d, l2 * d) + tiny)
    residual += eta * Ad

    rate = eta.max() if eta.ndim else eta
    memory.update(gradient=g.ravel(), direction=d.ravel(), gg=gg + tiny, beta=beta, rate=rate)
    state.n_gradients += problem.n_rows
    return (eta * d).ravel()


def _is_more_than_rounding(problem: LeastSquares, g: Array, gg: Any, residual: Array) -> Any:
    """Paige and Saunders' stopping rule, which asks that of both the gradient and the residual."""
    noise, rr = problem.noise * g.T, _dot(residual, residual)
    return (gg > np.vecdot(noise, noise) ** 0.5 * rr**0.5) & (rr >= problem.residual_noise)


def _without_earlier_gradients(g: Array, memory: Memory) -> Any:
    """g, less its parts along the earlier gradients. This is called reorthogonalization.

    In exact arithmetic those parts are zero. Rounding brings them back, and they would cost many
    times more steps.
    """
    Q, v = memory["basis"][:, : int(memory["n_basis"])], g.T[..., None, :]
    for _ in range(2):  # the first pass leaves its own rounding behind
        v = v - (v @ Q.mT) @ Q
    return v.T.reshape(g.shape)


def _remember(unit_g: Array, memory: Memory) -> None:
    """Add a gradient to the basis, which is shaped (outputs, steps, parameters)."""
    basis, n, size = memory["basis"], int(memory["n_basis"]), len(unit_g)
    if n < min(size, MAX_BASIS // unit_g.size):
        if n == basis.shape[1]:
            room = np.zeros((len(basis), min(n + 32, size - n), size), basis.dtype)
            basis = memory["basis"] = np.concatenate([basis, room], axis=1)
        basis[:, n], memory["n_basis"] = unit_g.T, np.array(n + 1)


def _dot(a: Array, b: Array) -> Any:
    return np.vecdot(a.T, b.T)
