"""Linear least squares, whose loss is an exact bowl.

With A = [X, 1] and theta as the matrix [W; b], the residual is A theta - y_true and

    L = |residual|^2 / 2      g = A^T residual      H = A^T A

plus the penalty's terms. Each row is first multiplied by the square root of its weight.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from gdlearn.activations import IDENTITY
from gdlearn.hessian import is_linear
from gdlearn.losses import SquaredError
from gdlearn.network import Network
from gdlearn.objective import DataLoss, Objective
from gdlearn.support.arrays import matmul
from gdlearn.support.types import Array

ARITHMETIC = 50  # times eps: the relative error that long sums leave in a column of A


def is_least_squares(objective: Objective) -> TypeGuard[DataLoss]:
    if not is_linear(objective) or type(objective.loss_function) is not SquaredError:
        return False
    return objective.network.output_activation is IDENTITY


class Spectrum(NamedTuple):
    """H taken apart. A constant or repeated column leaves L flat, and does not count."""

    lambda_min: float
    lambda_max: float
    root: Array  # root^T root is the inverse of H

    @property
    def condition_number(self) -> float:
        return self.lambda_max / self.lambda_min


@dataclass(eq=False)
class LeastSquares(DataLoss):
    """`X` is A. The column of ones is a column like any other, with b as its weight."""

    find_rounding: Callable[[], Any] = float

    @classmethod
    def of(
        cls, data: DataLoss, A: Array, y_true: Array, rounding: Callable[[], Array]
    ) -> LeastSquares:
        """The stand-in for `data`. A and y_true are weighted, and `rounding()` is that of X."""

        def of_A() -> Any:
            weight = data.weight if type(data.weight) is float else data.weight.mean()
            return np.append(rounding(), [0.0] * data.network.has_bias) * weight**0.5

        network = Network((A.shape[1], y_true.shape[1]), has_bias=False)
        loss, n = data.loss_function, data.n_rows
        return cls(network, loss, A, y_true, n, 1.0, data.is_mean, data.penalty, find_rounding=of_A)

    def predict(self, theta: Array) -> Any:
        return matmul(self.X, theta.reshape(*theta.shape[:-1], *self.network.sizes))

    def gradient(self, theta: Array) -> Any:
        """A^T residual, which is all that the two passes come to here."""
        g = matmul(self.X.T, self.predict(theta) - self.y_true).reshape(theta.shape)
        return g + self.penalty.gradient(theta) if self.penalty else g

    @cached_property
    def rounding(self) -> Any:
        """For each column of A, how far its cells may lie from the true numbers."""
        return self.find_rounding()

    @cached_property
    def l2(self) -> Array:
        """Shaped as [W; b], which for a single output is a vector."""
        l2 = self.penalty.l2 if self.penalty else np.zeros(self.network.n_parameters, self.X.dtype)
        return l2.reshape(self.network.sizes) if self.network.sizes[1] > 1 else l2

    @cached_property
    def noise(self) -> Array:
        """The error that each column puts into g, for a residual of length 1."""
        arithmetic = ARITHMETIC * np.finfo(self.X.dtype).eps * self.lengths
        return np.asarray(self.rounding + arithmetic, self.X.dtype)

    @cached_property
    def residual_noise(self) -> Any:
        """A squared residual this small is an exact fit, unless a penalty pulls on it."""
        noise = np.finfo(self.X.dtype).eps * self.y_true.T * (not self.penalty)
        return np.vecdot(noise, noise).squeeze()[()]

    @cached_property
    def spectrum(self) -> Spectrum:
        """From the singular values of A, which keep twice the digits that H's eigenvalues would."""
        A, l2 = self.X.astype(float), float(self.l2.max())
        is_wide = len(A) < A.shape[1]
        if l2 and not is_wide:
            A = np.vstack([A, np.diag(np.sqrt(self.l2.reshape(A.shape[1], -1)[:, 0]))])
        # Columns are scaled to length 1, so that a small unit does not pass for a repeated column.
        lengths = np.linalg.norm(A, axis=0)
        scale = np.where(lengths > self.rounding * np.sqrt(self.n_rows), lengths, np.inf)
        _, s, Vt = np.linalg.svd(A / scale, full_matrices=False)
        is_real = s > np.linalg.norm(Vt * self.noise / scale, axis=1)
        s, Vt = s[is_real, None], Vt[is_real]
        roots = np.linalg.svd(s * Vt * lengths, compute_uv=False) if len(s) else np.ones(1)
        # On raw columns the least singular value can drown in the rounding of the greatest.
        lambda_max = float(roots[0] ** 2) + l2 * is_wide
        lambda_min = l2 if l2 and is_wide else max(float(roots[-1] ** 2), lambda_max * 1e-32)
        return Spectrum(lambda_min, lambda_max, Vt / s / scale)

    def newton_step(self, theta: Array) -> Array:
        """H^-1 g, which is theta minus the optimum. It measures a run, and no step follows it."""
        g = self.gradient(theta).reshape(self.network.sizes)
        if self.l2.any() and len(self.X) < len(g):  # no direction curves less, so this is a bound
            return np.asarray(g.ravel() / self.l2.max())
        root = self.spectrum.root
        return np.asarray(root.T @ (root @ g)).ravel()
