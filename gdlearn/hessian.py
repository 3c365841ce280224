"""The Hessian H: the matrix of the loss's second derivatives.

For any objective, H v is how fast the gradient changes along v. A linear model has a formula.
With A = [X, 1], and c the second derivative of each row's loss in its output,

    H = A^T diag(weight * c) A + diag(l2)

for each output. Only softmax couples different outputs.
"""

from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np

from gdlearn.activations import SIGMOID
from gdlearn.differences import central_difference
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy, softmax
from gdlearn.objective import DataLoss, Objective
from gdlearn.support.arrays import slabs
from gdlearn.support.types import Array

MAX_BLOCK_COLUMNS = 500  # beyond this the blocks cost more than the steps that they save
MAX_BLOCK_NUMBERS = 2**24


def is_linear(objective: Objective) -> TypeGuard[DataLoss]:
    return isinstance(objective, DataLoss) and objective.network.is_linear


def hessian_times(objective: Objective, theta: Array, v: Array) -> Array:
    """H v."""
    Hv: Array = central_difference(lambda point: objective.gradient(point).copy(), theta, v)
    return Hv


def hessian(objective: Objective, theta: Array) -> Array:
    """All of H, shaped (parameters, parameters)."""
    if not is_linear(objective):
        axes = np.eye(len(theta), dtype=theta.dtype)
        H = np.array([hessian_times(objective, theta, v) for v in axes], float)
        return np.asarray((H + H.T) / 2)
    is_softmax = isinstance(objective.loss_function, CrossEntropy)
    c = softmax(objective.predict(theta)) if is_softmax else row_curvatures(objective, theta)
    H, k = np.zeros((len(theta), len(theta))), c.shape[1]
    for j, block in enumerate(blocks(objective, c)):
        H[j::k, j::k] = block
    if is_softmax:  # a row's second derivatives are diag(p) - p p^T, and c = p gave the first part
        scaled = c * np.sqrt(objective.weight)
        for rows in slabs(len(c), len(theta)):
            V = (with_ones(objective, rows)[:, :, None] * scaled[rows, None]).reshape(-1, len(H))
            H -= V.T @ V
    return H


def row_curvatures(data: DataLoss, theta: Array) -> Any:
    """c, shaped (rows, outputs)."""
    (W, b, f), loss = data.network.layers(theta)[0], data.loss_function
    h = data.X @ W + b
    if isinstance(loss, BinaryCrossEntropy | CrossEntropy):
        p = softmax(h) if isinstance(loss, CrossEntropy) else SIGMOID.value(h)
        return p * (1 - p)

    def delta(shift: Array) -> Any:
        y_pred = f.value(h + shift)
        return loss.gradient(y_pred, data.y_true) * f.slope(h + shift, y_pred)

    return central_difference(delta, np.zeros(1, h.dtype), np.ones(1, h.dtype))


def blocks(data: DataLoss, c: Array) -> Array:
    """Each output's H, shaped (outputs, columns of A, columns of A)."""
    c, size = c * data.weight, data.X.shape[1] + data.network.has_bias
    H = np.zeros((c.shape[1], size, size))
    for rows in slabs(len(c), size):
        A = with_ones(data, rows)
        for j, block in enumerate(H):
            block += (A.T * c[rows, j]) @ A
    if data.penalty:
        H[:, range(size), range(size)] += data.penalty.l2.reshape(size, -1).T
    return H


def with_ones(data: DataLoss, rows: slice) -> Array:
    """These rows of A, in float64."""
    x = data.X[rows]
    return np.hstack([x, np.ones((len(x), int(data.network.has_bias)))], dtype=float)


def has_affordable_blocks(data: DataLoss) -> bool:
    n_columns, n_outputs = data.network.sizes
    return n_columns <= MAX_BLOCK_COLUMNS and n_outputs * n_columns**2 <= MAX_BLOCK_NUMBERS


def inverse(H: Array, is_regular: bool = False) -> Array:
    """The pseudo-inverse of each block. It leaves alone the directions that change nothing."""
    sizes = np.sqrt(np.abs(np.diagonal(H, axis1=-2, axis2=-1)))[..., None]
    sizes = np.where(sizes > 0, sizes, 1.0)
    scale = sizes * sizes.mT  # so that a small unit does not pass for a repeated column
    if is_regular:  # the same, several times sooner; eps keeps rounding from making it singular
        plain: Array = np.linalg.inv(H / scale + np.finfo(float).eps * 16 * np.eye(H.shape[-1]))
        return np.asarray(plain / scale)
    return np.asarray(np.linalg.pinv(H / scale, rcond=1e-14, hermitian=True) / scale)


@dataclass(frozen=True)
class BlockInverse:
    """H^-1 for a linear model, with the coupling between outputs left out (block Jacobi)."""

    data: DataLoss
    matrices: Array  # (outputs, columns of A, columns of A)

    @classmethod
    def of(cls, data: DataLoss, c: Array) -> "BlockInverse":
        return cls(data, inverse(blocks(data, c), bool(data.penalty and data.penalty.l2.any())))

    def times(self, g: Array) -> Array:
        G, data = g.reshape(-1, len(self.matrices)), self.data
        if not isinstance(data.loss_function, CrossEntropy):
            return np.asarray((self.matrices @ G.T[:, :, None])[:, :, 0].T.ravel(), g.dtype)
        # What all classes share changes no probability. Only the penalty curves that way.
        shared = G.mean(axis=1, keepdims=True)
        step = (self.matrices @ (G - shared).T[:, :, None])[:, :, 0].T
        step = step - step.mean(axis=1, keepdims=True)
        if data.penalty:
            l2 = data.penalty.l2.reshape(G.shape)
            step += shared / np.where(l2 > 0, l2, np.inf)
        return np.asarray(step.ravel(), g.dtype)
