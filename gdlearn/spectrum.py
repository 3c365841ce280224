"""The exact curvature of linear least squares.

With A = [X, 1], the Hessian is H = weight * A^T A, plus l2 on the weights' diagonal, at
every theta. It is taken apart through the singular values of A, which keep twice as many
digits as the eigenvalues of A^T A would.
"""

from math import sqrt

import numpy as np

from gdlearn.objective import DataLoss
from gdlearn.shortcuts.triangle import Triangle, triangular_factor
from gdlearn.support.types import Array


class Spectrum:
    """L and m, the greatest and the least curvature, and `newton`, which measures distance.

    A constant or duplicated column leaves a direction in which the loss never changes.
    Descent does not move that way, so such directions do not count towards m.

    `offsets`, shaped (features,), is what centring took from each column of X. A column was
    rounded at its former size, so that is the scale of its noise.
    """

    def __init__(self, data: DataLoss, offsets: Array):
        weight, eps = data.weight(data.n_rows), float(np.finfo(data.X.dtype).eps)
        A, self._basis = _few_rows(data), None
        n_features, self._l2 = len(offsets), data.l2
        A = A * sqrt(weight)
        if data.l2:
            if n_features > len(A):  # work within the span of the rows; elsewhere H is just l2
                self._basis, R = np.linalg.qr(A[:, :n_features].T)
                A, n_features = np.hstack([R.T, A[:, n_features:]]), len(A)
            A = np.vstack([A, sqrt(data.l2) * np.eye(n_features, A.shape[1])])
            offsets = np.zeros(n_features)

        # Columns are scaled to length 1, so that a small unit does not pass for redundancy.
        lengths = np.sqrt(np.einsum("ij,ij->j", A, A))
        centring = np.pad(np.abs(offsets), (0, A.shape[1] - n_features)) * sqrt(
            weight * data.n_rows
        )
        lengths[lengths <= eps * centring] = np.inf  # a constant column
        _, s, Vt = np.linalg.svd(A / lengths, full_matrices=False)
        # One rounding errs by 0.2 eps of the number or so, and a derived column has had a few.
        noise = 0.7 * eps * np.linalg.norm(Vt * (1 + centring / lengths), axis=1)
        real = (
            s > np.minimum(noise, 1e-4) + max(data.n_rows, A.shape[1]) * np.finfo(float).eps * s[0]
        )
        s, Vt = s[real, None], Vt[real]

        self._root = Vt / s / lengths  # root^T root is the inverse of H
        lengths = np.where(np.isfinite(lengths), lengths, 0.0)
        roots = np.linalg.svd(s * Vt * lengths, compute_uv=False) if len(s) else np.ones(1)
        self.L = float(roots[0] ** 2)
        # On raw columns the least singular value can drown in the rounding of the greatest.
        self.m = max(float(roots[-1] ** 2), self.L * 1e-32)
        if self._basis is not None:
            self.m = min(self.m, data.l2)

    @property
    def condition_number(self) -> float:
        return self.L / self.m

    def newton(self, g: Array) -> Array:
        """H^-1 g, for g shaped (inputs, outputs): on least squares, theta minus the optimum.

        It only ever judges a run. No step is taken along it.
        """
        if self._basis is None:
            step: Array = self._root.T @ (self._root @ g)
            return step
        Q = self._basis
        g_W, n = g[: len(Q)], Q.shape[1]
        step = self._root.T @ (self._root @ np.vstack([Q.T @ g_W, g[len(Q) :]]))
        return np.vstack([Q @ step[:n] + (g_W - Q @ (Q.T @ g_W)) / self._l2, step[n:]])


def _few_rows(data: DataLoss) -> Array:
    """A matrix with the same A^T A as [X, 1], and no more rows than it needs."""
    if isinstance(data, Triangle):
        return data.X.astype(float)
    columns = [data.X, np.ones((len(data.X), int(data.network.has_bias)))]
    is_tall = len(data.X) > max(4 * data.X.shape[1], 200)
    return triangular_factor(columns) if is_tall else np.hstack(columns, dtype=float)
