"""Batch descent on least squares, at a cost that does not depend on the number of rows.

Put the columns side by side, M = [X, 1, r], and factor M = Q R, where Q's columns are
orthonormal and R is a small triangle. All the errors together are M u with u = [W; b; -I],
and Q keeps lengths:

    |M u|^2 = |Q R u|^2 = |R u|^2

So R's few rows have the data's loss at every theta, and hence its gradient too. The usual
loop runs on them and takes the same steps, to rounding. Nothing is solved here.
"""

import numpy as np

from gdlearn.network import Network
from gdlearn.objective import DataLoss
from gdlearn.support.arrays import slabs
from gdlearn.support.types import Array


class Triangle(DataLoss):
    """A linear model's squared error, computed on R. It stands in for `data` on all rows."""

    def __init__(self, data: DataLoss):
        X, r, has_bias = data.X, data.r, data.network.has_bias
        R = triangular_factor([X, np.ones((len(X), int(has_bias)), X.dtype), r]).astype(X.dtype)
        n_inputs = X.shape[1] + has_bias
        # The column of ones has become a column like any other, with b as its weight.
        network = Network((n_inputs, r.shape[1]), has_bias=False)
        R_X, R_r = R[:, :n_inputs].copy(), R[:, n_inputs:].copy()
        super().__init__(network, data.loss, R_X, R_r, data.mean, data.l2, data.units)
        self.n_rows, self.is_weight = data.n_rows, data.is_weight


def triangle_pays(data: DataLoss, is_long_run: bool) -> bool:
    """It depends on no budget, so that a run that is split makes the same choice each time."""
    width = sum(data.network.sizes) + 1
    if is_long_run:  # R then also keeps more digits of the gradient near the optimum
        return data.n_rows >= width
    return data.n_rows >= max(4 * width, 200) and width <= 256


def triangular_factor(columns: list[Array]) -> Array:
    """R, in float64, of the table M whose blocks of columns are given: R^T R = M^T M."""
    width = sum(block.shape[1] for block in columns)
    pieces = slabs(len(columns[0]), width)

    def rows_of_M(rows: slice) -> Array:
        return np.hstack([block[rows] for block in columns], dtype=np.float64)

    # Cholesky's method is several times faster than QR, but loses as many digits as the
    # condition number of M^T M has. It is used where that leaves eleven or more.
    gram = sum((M.T @ M for M in map(rows_of_M, pieces)), start=np.zeros((width, width)))
    lengths = np.sqrt(np.diag(gram))
    if lengths.all():
        eigenvalues = np.linalg.eigvalsh(gram / lengths / lengths[:, None])
        if eigenvalues[0] > 1e-5 * eigenvalues[-1]:
            return np.linalg.cholesky(gram, upper=True)

    R: Array = np.empty((0, width))
    size = max(pieces[0].stop // 8, 4 * width)
    for start in range(0, len(columns[0]), size):
        stacked = np.vstack([R, rows_of_M(slice(start, start + size))])
        R = np.asarray(np.linalg.qr(stacked, mode="r"))
    return R
