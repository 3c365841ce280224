"""Newton's step for a linear model with an L1 penalty, by the active-set method.

Most weights of a lasso are 0 and stay there. So the step needs H only for a working set: the
weights that are not 0, and those at 0 that have the steepest way down.
"""

from typing import Any

import numpy as np

from gdlearn import hessian
from gdlearn.least_squares import ARITHMETIC, is_least_squares
from gdlearn.losses import CrossEntropy, softmax
from gdlearn.objective import DataLoss
from gdlearn.orthant import Orthant
from gdlearn.support.arrays import slabs
from gdlearn.support.types import Array

LEAST_NEWCOMERS = 10  # a working set may double at each step, and grow by this many at first
MAX_ACTIVE = 500  # with more weights that are not 0, H costs more than the steps that it saves
DAMPING = 1e-11  # the share added to H's diagonal, as repeated columns make H singular


def lasso_step(data: DataLoss, theta: Array, pseudo_g: Array) -> Array:
    """A d that heads for the least pseudo_g . d + d . H d / 2 within the orthant of theta."""
    d = np.zeros_like(theta)
    if is_rounding(data, theta, pseudo_g):  # a step would only wander
        return d
    orthant = Orthant(data, theta, pseudo_g)
    signs, is_softmax = orthant.signs * (orthant.l1 > 0), _is_softmax(data)
    if is_least_squares(data):
        c = np.ones(data.y_true.shape)
    else:
        c = softmax(data.predict(theta)) if is_softmax else hessian.row_curvatures(data, theta)
    for part in _parts(data):
        is_active = (theta[part] != 0) | (orthant.l1[part] == 0)
        waiting = part[~is_active & (signs[part] != 0)]
        steepest = np.argsort(-np.abs(pseudo_g[waiting]))[: max(is_active.sum(), LEAST_NEWCOMERS)]
        working = np.append(part[is_active], waiting[steepest])
        H = _hessian(data, c, working)
        d[working] = _lowest_point(H, pseudo_g[working], theta[working], signs[working])
    if is_softmax and data.network.has_bias:  # a shift of all biases changes no probability
        biases = data.network.layers(d)[0].b
        biases -= biases.mean()
    return d


def n_active(data: DataLoss, theta: Array) -> int:
    """The most weights, not counting zeros, that one H has to cover."""
    return int(np.count_nonzero(theta[_parts(data)], axis=1).max())


def is_rounding(data: DataLoss, theta: Array, pseudo_g: Array) -> bool:
    """Whether the pseudo-gradient is no more than the error of computing it."""
    lengths = data.lengths[:, None]
    terms = np.square(lengths * theta.reshape(len(lengths), -1)).sum(axis=0) ** 0.5
    targets = (data.weight * data.y_true**2).sum(axis=0) ** 0.5
    noise = ARITHMETIC * np.finfo(theta.dtype).eps * lengths * (terms + targets)
    return bool(np.all(np.abs(pseudo_g) <= noise.ravel()))


def _is_softmax(data: DataLoss) -> bool:
    return isinstance(data.loss_function, CrossEntropy)


def _parts(data: DataLoss) -> Array:
    """The parameters' numbers, a row for each output. Only softmax joins them in one problem."""
    n_parts = 1 if _is_softmax(data) else data.network.sizes[1]
    return np.arange(data.network.n_parameters).reshape(-1, n_parts).T


def _hessian(data: DataLoss, c: Array, working: Array) -> Any:
    """H's rows and columns for these parameters, by the formulas of `hessian.hessian`."""
    assert data.penalty
    column, output = np.divmod(working, c.shape[1])
    H = np.diag(data.penalty.l2[working].astype(float))
    roots = np.full((len(c), 1), np.sqrt(data.weight))
    for rows in slabs(len(c), max(len(working), data.X.shape[1])):
        A = hessian.with_ones(data, rows)[:, column] * roots[rows]
        root_c = np.sqrt(np.abs(c[rows, output]))
        B = A * root_c
        H += B.T @ B * (output == output[:, None])
        if _is_softmax(data):
            B *= root_c
            H -= B.T @ B
    sizes = np.maximum(np.diag(H), data.lengths[column] ** 2)
    return H + np.diag(DAMPING * np.where(sizes > 0, sizes, 1))


def _lowest_point(H: Array, g: Array, theta: Array, signs: Array) -> Array:
    """Head for the bottom of the bowl. Hold at 0 the weights that get there first, and repeat."""
    d, is_free = np.zeros(len(g)), np.ones(len(g), bool)
    while True:
        way = np.zeros(len(g))
        way[is_free] = -np.linalg.solve(H[is_free][:, is_free], (g + H @ d)[is_free])
        crosses = (theta + d + way) * signs < 0
        if not crosses.any():
            return d + way
        # Try each share of the way at which a weight reaches 0, with all before it held there.
        reach = np.divide(theta + d, -way, out=np.full(len(g), np.inf), where=crosses)
        shares = np.unique(reach[crosses])[:, None]
        trials = np.where(reach <= shares, -theta, d + shares * way)
        best = np.argmin(np.vecdot(trials, g + trials @ H / 2))
        d, is_free = trials[best], is_free & (reach > shares[best])
