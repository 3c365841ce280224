"""Newton's method, and the quasi-Newton methods that learn the curvature as they go.

Near theta the loss is about a bowl with Hessian H, whose lowest point is at theta - H^-1 g.
A quasi-Newton method does without H. It uses that a step s changed the gradient by y = H s.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdlearn import hessian
from gdlearn.lasso import lasso_step, n_active
from gdlearn.line_search import LineSearch
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy
from gdlearn.objective import Objective
from gdlearn.optimizers import State
from gdlearn.orthant import has_l1
from gdlearn.support.settings import count, flag, settle
from gdlearn.support.types import Array, Memory

MAX_PARAMETERS = 2000  # H has the square of this many numbers, and takes its cube in time


@dataclass(frozen=True, repr=False, kw_only=True)
class Newton(LineSearch):
    """d = -H^-1 g. A negative curvature counts by its size, so that d leads away from a saddle."""

    knows_length = True

    def direction(self, batch: Objective, g: Array, state: State) -> Any:
        if has_l1(batch) and hessian.is_linear(batch):
            _refuse_large(self, n_active(batch, state.theta))
            state.n_gradients += batch.n_rows
            return lasso_step(batch, state.theta, g)
        _refuse_large(self, len(g))
        H = hessian.hessian(batch, state.theta)
        # A linear model's H has a formula. Any other takes two gradients for each parameter.
        state.n_gradients += batch.n_rows * (1 if hessian.is_linear(batch) else 2 * len(g))
        if not (np.isfinite(H).all() and H.any()):
            return -g
        sizes = np.sqrt(np.abs(np.diag(H)))
        sizes[sizes == 0] = sizes.max() or 1.0  # with a diagonal of 1, units do not matter
        return -(_solve(H / sizes / sizes[:, None], g / sizes, g.dtype) / sizes).astype(g.dtype)


@dataclass(frozen=True, repr=False, kw_only=True)
class QuasiNewton(LineSearch):
    """precondition: for a linear model, start from an H computed from the rows, not from I."""

    precondition: bool = False

    knows_length = True

    def last_pair(self, g: Array, memory: Memory) -> tuple[Array, Array] | None:
        """s and y of the last step, if they show that the loss curves up along it."""
        s, y = float(memory["rate"]) * memory["direction"], g - memory["gradient"]
        return (s, y) if s @ y > 0 else None

    def first_guess(self, batch: Objective, state: State, is_renewed: bool) -> Any:
        """The function g -> H^-1 g, as it is guessed before any pair corrects it."""
        if not (self.precondition and hessian.is_linear(batch)):
            return np.copy
        if is_renewed:
            # Other losses can have corners or flat parts, so they borrow squared error's H.
            is_entropy = isinstance(batch.loss_function, BinaryCrossEntropy | CrossEntropy)
            ones = np.ones(batch.y_true.shape)
            c = hessian.row_curvatures(batch, state.theta) if is_entropy else ones
            guess = hessian.BlockInverse.of(batch, c)
            state.memory.update(blocks=guess.matrices, basis=guess.basis)
            state.n_gradients += batch.n_rows
        return hessian.BlockInverse(batch, state.memory["blocks"], state.memory["basis"]).times

    def __post_init__(self) -> None:
        settle(self, precondition=flag("precondition", self.precondition))


@dataclass(frozen=True, repr=False, kw_only=True)
class BFGS(QuasiNewton):
    """d = -B g, where B stands for H^-1. Each step changes B a little, so that B y = s:

        B = (I - s y^T / (s . y)) B (I - y s^T / (s . y)) + s s^T / (s . y)

    It also finds the minimum of a loss with corners, such as absolute error (Lewis and Overton).
    """

    def direction(self, batch: Objective, g: Array, state: State) -> Any:
        memory = state.memory
        if "inverse" not in memory:
            guess = self.first_guess(batch, state, is_renewed=True)
            memory["inverse"] = np.array([guess(axis) for axis in np.eye(len(g))])
        B = memory["inverse"]
        if pair := self.last_pair(g, memory):
            s, y = (vector.astype(float) for vector in pair)
            By, sy = B @ y, s @ y
            half = np.outer(s / sy, (1 + y @ By / sy) / 2 * s - By)
            B += half + half.T
        return -(B @ g).astype(g.dtype)

    def start(self, theta: Array) -> Memory:
        _refuse_large(self, theta.size)
        return super().start(theta)


@dataclass(frozen=True, repr=False)
class LBFGS(QuasiNewton):
    """Limited-memory BFGS: -B g from the last `history` pairs (s, y), without ever forming B."""

    history: int = 10

    def direction(self, batch: Objective, g: Array, state: State) -> Any:
        memory = state.memory
        if pair := self.last_pair(g, memory):
            memory["pairs"] = np.vstack([memory["pairs"], [pair]])[-self.history :]
        k = int(memory["k"])
        memory["k"] = np.array(k + 1)
        # The curvature changes ever more slowly, so the guess is renewed at steps 0, 4, 8, 16, ...
        guess = self.first_guess(batch, state, is_renewed=k == 0 or (k > 2 and k.bit_count() == 1))
        pairs = [(s, y, s @ y) for s, y in memory["pairs"]]
        if not pairs:
            return -guess(g) if self.precondition else -g / (np.linalg.norm(g) or 1)

        d, alphas = -g, []  # Nocedal's two-loop recursion
        for s, y, sy in reversed(pairs):
            alphas.append(s @ d / sy)
            d -= alphas[-1] * y
        s, y, sy = pairs[-1]
        d = guess(d) * (sy / (y @ guess(y)))
        for (s, y, sy), alpha in zip(pairs, reversed(alphas), strict=True):
            d += (alpha - y @ d / sy) * s
        return d

    def start(self, theta: Array) -> Memory:
        pairs = np.empty((0, 2, len(theta)), theta.dtype)
        return super().start(theta) | {"pairs": pairs, "k": np.array(0)}

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, history=count("history", self.history))


def _solve(H: Array, g: Array, dtype: Any) -> Any:
    """H^-1 g, with each curvature taken by its size. H's diagonal is about 1."""
    flat = max(len(g) ** 2 * np.finfo(float).eps, np.finfo(dtype).eps)  # less is rounding
    with suppress(np.linalg.LinAlgError):  # Cholesky's method shows quickly that H is a true bowl
        if np.linalg.cholesky(H).diagonal().min() ** 4 > flat:
            return np.linalg.solve(H, g)
    curvatures, axes = np.linalg.eigh(H)
    # Where the loss does not curve at all, a plain gradient step is all there is to take.
    return axes @ (g @ axes / np.where(np.abs(curvatures) > flat, np.abs(curvatures), 1))


def _refuse_large(optimizer: LineSearch, size: int) -> None:
    if size > MAX_PARAMETERS:
        raise ValueError(
            f"{type(optimizer).__name__} holds a matrix of {size:,} x {size:,} numbers "
            f"here, and its limit is {MAX_PARAMETERS:,} parameters. Use gdlearn.LBFGS() instead."
        )
