"""Conjugate gradient: momentum, with the best rate and the best momentum at each step."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdlearn.least_squares import LeastSquares
from gdlearn.line_search import LineSearch
from gdlearn.objective import Objective
from gdlearn.optimizers import State
from gdlearn.support.types import Array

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
        if isinstance(batch, LeastSquares):
            return least_squares_step(batch, state)
        return super().step(batch, g, state)


def least_squares_step(problem: LeastSquares, state: State) -> Any:
    """The same step on least squares (CGLS), where the best rate has a formula.

    The residual is carried from step to step. Computed afresh, it would be a small difference of
    large numbers, and lose its digits. Each output has a column of its own in every array.
    """
    A, l2, memory = problem.X, problem.l2, state.memory
    theta, d, g_old = (
        vector.reshape(problem.network.sizes)
        for vector in (state.theta, memory["direction"], memory["gradient"])
    )
    if "carried_residual" not in memory:
        memory["carried_residual"] = A @ theta - problem.y_true
        memory["basis"] = np.empty((theta.shape[1], 0, len(theta)), theta.dtype)
        memory["n_basis"] = np.array(0)
    residual = memory["carried_residual"]
    g = _new_part(A.T @ residual + l2 * theta, state)

    # Paige and Saunders' stopping rule: the gradient or the residual is no more than rounding.
    gg, rr = _squares(g), _squares(residual)
    is_open = gg > np.sqrt(_squares(problem.noise * g)) * np.sqrt(rr)
    is_open &= rr + _squares(l2 * theta) > np.finfo(A.dtype).eps ** 2 * _squares(problem.y_true)

    beta = _ratio(gg, _squares(g_old), is_open)
    d = beta * d - g
    Ad = A @ d
    eta = _ratio(gg, _squares(Ad) + np.vecdot(d.T, (l2 * d).T), is_open)
    residual += eta * Ad
    memory.update(gradient=g.ravel(), direction=d.ravel(), beta=beta, rate=np.array(eta.max()))
    state.n_gradients += problem.n_rows
    return (eta * d).ravel()


def _new_part(g: Array, state: State) -> Any:
    """g, less its parts along the earlier gradients, which it then joins (reorthogonalization).

    In exact arithmetic those parts are zero. Rounding brings them back, and would cost many
    times more steps.
    """
    memory, v = state.memory, g.T[:, None]
    basis, n = memory["basis"], int(memory["n_basis"])
    Q = basis[:, :n]  # (outputs, earlier steps, parameters)
    for _ in range(2):  # the first pass leaves its own rounding behind
        v = v - (v @ Q.mT) @ Q
    if n < min(len(g), MAX_BASIS // g.size):
        if n == basis.shape[1]:
            room = np.zeros((len(basis), min(n + 16, len(g) - n), len(g)), g.dtype)
            basis = memory["basis"] = np.hstack([basis, room])
        length = np.sqrt(np.vecdot(v, v))
        basis[:, n] = _ratio(v[:, 0], length, length > 0)
        memory["n_basis"] = np.array(n + 1)
    return v[:, 0].T


def _squares(a: Array) -> Any:
    return np.vecdot(a.T, a.T)


def _ratio(a: Array, b: Array, where: Array) -> Any:
    return np.divide(a, b, out=np.zeros_like(a), where=where & (b > 0))
