"""The Hessian H: the matrix of the loss's second derivatives.

For any objective, H v is how fast the gradient changes along v. A linear model has a formula.
With A = [X, 1], and c the second derivative of each row's loss in its output,

    H = A^T diag(weight * c) A + diag(l2)

for each output. Only softmax couples different outputs.
"""

from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import numpy as np

from gdlearn.activations import IDENTITY, SIGMOID
from gdlearn.differences import central_difference
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy, Huber, softmax
from gdlearn.objective import DataLoss, Objective
from gdlearn.penalty import Penalty
from gdlearn.support.arrays import row_sums, slabs
from gdlearn.support.types import Array

FLAT = 1e-14  # a curvature below this share of the greatest is rounding
MAX_BLOCK_COLUMNS = 500  # beyond this the blocks cost more than the steps that they save
MAX_BLOCK_WORK = 2e10  # multiplications: with fewer than this, their cost does not matter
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
    c = (
        softmax(objective.predict(theta.astype(float)))
        if is_softmax
        else row_curvatures(objective, theta)
    )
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
    if isinstance(loss, Huber) and f is IDENTITY:
        return 1.0 * (np.abs(h - data.y_true) <= loss.delta)

    def delta(shift: Array) -> Any:
        y_pred = f.value(h + shift)
        return loss.gradient(y_pred, data.y_true) * f.slope(h + shift, y_pred)

    return central_difference(delta, np.zeros(1, h.dtype), np.ones(1, h.dtype))


def blocks(data: DataLoss, c: Array) -> Array:
    """Each output's H, shaped (outputs, columns of A, columns of A). c counts by its size."""
    roots, size = (
        np.sqrt(np.abs(c.T * np.ravel(data.weight))),
        data.X.shape[1] + data.network.has_bias,
    )
    H = np.zeros((c.shape[1], size, size))
    for rows in slabs(len(c), size):
        A = np.asfortranarray(with_ones(data, rows))
        for j, block in enumerate(H):
            B = A.T * roots[j, rows]
            block += B @ B.T
    if data.penalty:
        np.einsum("kii->ki", H)[:] += data.penalty.l2.reshape(size, -1).T
    return H


def with_ones(data: DataLoss, rows: slice) -> Array:
    """These rows of A, in float64."""
    x = data.X[rows]
    A = np.ones((len(x), x.shape[1] + data.network.has_bias))
    A[:, : x.shape[1]] = x
    return A


def has_affordable_blocks(data: DataLoss) -> bool:
    n_columns, n_outputs = data.network.sizes
    size = min(n_columns, data.n_rows)
    is_quick = size <= MAX_BLOCK_COLUMNS or n_outputs * data.X.size * size <= MAX_BLOCK_WORK
    return is_quick and n_outputs * size**2 <= MAX_BLOCK_NUMBERS


def inverse(H: Array, is_regular: Any = False) -> Array:
    """H^-1 for each block. A negative curvature counts by its size, and none at all as 1."""
    sizes = np.sqrt(np.abs(np.diagonal(H, axis1=-2, axis2=-1)))[..., None]
    sizes = np.where(sizes > 0, sizes, 1.0)
    scale = sizes * sizes.mT  # so that a small unit does not pass for a repeated column
    if is_regular:  # the same, several times sooner; eps keeps rounding from making it singular
        plain: Array = np.linalg.inv(H / scale + np.finfo(float).eps * 16 * np.eye(H.shape[-1]))
        return np.asarray(plain / scale)
    curvatures, axes = np.linalg.eigh(H / scale)
    kept = np.where(np.abs(curvatures) > FLAT * H.shape[-1], np.abs(curvatures), 1)
    return np.asarray(axes / kept[..., None, :] @ axes.mT / scale)


@dataclass(frozen=True)
class BlockInverse:
    """H^-1 for a linear model, with the coupling between outputs left out (block Jacobi).

    A wide table's n rows span only n directions, so its blocks are written in a `basis` of those.
    In every other direction, only the penalty curves.
    """

    data: DataLoss
    matrices: Array  # (outputs, size, size)
    basis: Array  # (columns of A, size), or empty where the table is not wide

    @classmethod
    def of(cls, data: DataLoss, c: Array) -> "BlockInverse":
        narrow, basis = (
            _in_row_space(data) if data.X.shape[1] > data.n_rows else (data, np.empty(0))
        )
        return cls(data, inverse(blocks(narrow, c), _l2(data).any()), basis)

    def times(self, g: Array) -> Array:
        G = g.reshape(-1, len(self.matrices))
        # What all classes share changes no probability either.
        is_softmax = isinstance(self.data.loss_function, CrossEntropy)
        curved = _centred(G) if is_softmax else G
        inner = self.basis.T @ curved if self.basis.size else curved
        step = (self.matrices @ inner.T[:, :, None])[:, :, 0].T
        step = _centred(step) if is_softmax else step
        if self.basis.size:
            step, curved = self.basis @ step, self.basis @ inner
        l2 = _l2(self.data)
        return np.asarray(step.ravel() + (g - curved.ravel()) / np.where(l2, l2, np.inf), g.dtype)


def _in_row_space(data: DataLoss) -> tuple[DataLoss, Array]:
    """The same loss on fewer columns, and the orthonormal basis that they are coordinates in."""
    X, has_bias = data.X.astype(float, copy=False), data.network.has_bias
    squares, U = np.linalg.eigh(X @ X.T)
    kept = squares > squares[-1] * FLAT
    U, lengths = U[:, kept], np.sqrt(squares[kept])
    basis = np.zeros((X.shape[1] + has_bias, len(lengths) + has_bias))
    basis[: X.shape[1], : len(lengths)], basis[X.shape[1] :, len(lengths) :] = X.T @ U / lengths, 1
    network = replace(data.network, sizes=(len(lengths), data.network.sizes[1]))
    penalty = data.penalty and Penalty(data.penalty.l2[-network.n_parameters :])
    return replace(data, X=U * lengths, network=network, penalty=penalty), basis


def _centred(G: Array) -> Any:
    return G - row_sums(G) / G.shape[1]


def _l2(data: DataLoss) -> Array:
    return data.penalty.l2 if data.penalty else np.zeros(1)
