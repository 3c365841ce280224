"""The QR reduction: batch descent on least squares, at a cost that does not grow with the rows.

Factor A = [X, 1] as Q R, where Q's columns are orthonormal and R is a small triangle. Then

    |A theta - y_true|^2 = |R theta - Q^T y_true|^2 + rest^2

where `rest` is the length of the part of y_true that no theta can reach. So R's few rows, and
one more for `rest`, have the table's loss and gradient at every theta. The usual loop runs on
them and takes the same steps, to rounding. Nothing is solved here.
"""

from collections.abc import Callable, Iterator

import numpy as np

from gdlearn.hessian import with_ones
from gdlearn.least_squares import LeastSquares
from gdlearn.objective import DataLoss
from gdlearn.support.arrays import slabs
from gdlearn.support.types import Array

LEAST_CELLS = 10_000  # on a smaller table a step's time goes to NumPy's calls, not to the rows
CHOLESKY_CONDITION = 1e5  # it loses as many digits as this number has


def reduction_pays(data: DataLoss) -> bool:
    """It depends on no budget, so that a run that is split makes the same choice each time."""
    return data.n_rows >= 4 * data.X.shape[1] and data.X.size >= LEAST_CELLS


def as_least_squares(data: DataLoss, rounding: Callable[[], Array]) -> LeastSquares:
    """A linear model's squared error on all rows, reduced where that pays."""
    A, y_true = reduce(data) if reduction_pays(data) else next(_weighted(data, [slice(None)]))
    dtype = data.X.dtype
    return LeastSquares.of(data, np.asarray(A, dtype), np.asarray(y_true, dtype), rounding)


def reduce(data: DataLoss) -> tuple[Array, Array]:
    """[R; 0] and [Q^T y_true; rest], in float64."""
    R, z, rest_squared = _by_cholesky(data) or _by_householder(data)
    return np.vstack([R, 0 * R[0]]), np.vstack([z, np.sqrt(rest_squared)])


def _by_cholesky(data: DataLoss) -> tuple[Array, Array, Array] | None:
    """R from R^T R = A^T A, which is several times faster. None where it would lose digits."""
    gram = Ay = yy = np.zeros(())
    for A, y in _weighted(data, slabs(data.n_rows, sum(data.network.sizes))):
        gram, Ay, yy = gram + A.T @ A, Ay + A.T @ y, yy + np.vecdot(y.T, y.T)
    lengths = np.sqrt(np.diag(gram))
    if not lengths.all():
        return None
    eigenvalues = np.linalg.eigvalsh(gram / lengths / lengths[:, None])
    if eigenvalues[0] * CHOLESKY_CONDITION <= eigenvalues[-1]:
        return None
    R = np.linalg.cholesky(gram, upper=True)
    z = np.linalg.solve(R.T / lengths[:, None], Ay / lengths[:, None])
    rest_squared = yy - np.vecdot(z.T, z.T)
    return (R, z, rest_squared) if np.all(rest_squared * CHOLESKY_CONDITION >= yy) else None


def _by_householder(data: DataLoss) -> tuple[Array, Array, Array]:
    """Each chunk of rows is factored together with the triangle of those before it."""
    n_columns, n_outputs = data.X.shape[1] + data.network.has_bias, data.y_true.shape[1]
    R, z, rest_squared = np.empty((0, n_columns)), np.empty((0, n_outputs)), np.zeros(n_outputs)
    size = max(512, 8 * n_columns)
    for A, y in _weighted(data, [slice(i, i + size) for i in range(0, data.n_rows, size)]):
        (Q, R), y = np.linalg.qr(np.vstack([R, A])), np.vstack([z, y])
        z = Q.T @ y
        rest_squared += np.square(y - Q @ z).sum(axis=0)
    return R, z, rest_squared


def _weighted(data: DataLoss, chunks: list[slice]) -> Iterator[tuple[Array, Array]]:
    """A and y_true for each chunk of rows, times the square root of the rows' weights."""
    for rows in chunks:
        A = with_ones(data, rows)
        root = np.sqrt(data.weight if type(data.weight) is float else data.weight[rows])
        A *= root
        yield A, np.multiply(data.y_true[rows], root, dtype=float)
