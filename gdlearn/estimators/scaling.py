"""Standardization, and the exact translation of weights and losses back to the user's units."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdlearn.losses import AbsoluteError, Huber, Loss, SquaredError
from gdlearn.network import Network
from gdlearn.support.arrays import slabs_beside
from gdlearn.support.types import Array

SMALLEST = 1e-140  # the squared differences within a column of smaller numbers underflow


class Moments(NamedTuple):
    """Of each column of some rows. Without centring, they are measured from a mean of 0."""

    n_rows: float  # or their total weight
    mean: Array
    variance: Array

    @classmethod
    def of(cls, name: str, x: Array, weights: Array | None, centre: bool) -> Moments:
        # Measured from the first row, a constant column is exactly zero, and the variance
        # of large, close numbers such as timestamps keeps its digits.
        origin = x[0].astype(float) if centre else np.zeros(x.shape[1])
        n = len(x) if weights is None else float(weights.sum())
        mean, variance = origin, np.zeros(len(origin))
        if len(x) > 1 or not centre:
            counts = np.ones(len(x)) if weights is None else weights
            total = squares = variance
            for rows, origins in slabs_beside(x, origin):
                d = x[rows] - origins
                total = total + counts[rows] @ d
                squares = squares + counts[rows] @ np.square(d, out=d)
            shift = total / n * centre
            mean, variance = origin + shift, np.maximum(squares / n - shift**2, 0)
        (tiny,) = (np.sqrt(variance) + np.abs(mean) < SMALLEST).nonzero()
        if len(tiny) and (is_lost := x[:, tiny].any(axis=0)).any():
            column = tiny[is_lost.argmax()]
            raise ValueError(f"Column {column} of {name} is all below {SMALLEST:g}. Rescale it.")
        return cls(n, mean, variance)

    def pooled(self, other: Moments) -> Moments:
        """Of both sets of rows together."""
        n = self.n_rows + other.n_rows
        share, gap = other.n_rows / n, other.mean - self.mean
        variance = (1 - share) * (self.variance + share * gap**2) + share * other.variance
        return Moments(n, self.mean + share * gap, variance)


@dataclass(frozen=True)
class Standard:
    """z = (x - mean) / scale, column by column. Both are float64, shaped (columns,)."""

    mean: Array
    scale: Array
    seen: Moments  # of all the rows so far, which `mean` and `scale` follow only loosely

    @classmethod
    def neutral(cls, n_columns: int) -> Standard:
        zeros, ones = np.zeros(n_columns), np.ones(n_columns)
        return cls(zeros, ones, Moments(0, zeros, ones))

    @classmethod
    def of(cls, seen: Moments, dtype: Any, before: Standard | None, leeway: float) -> Standard:
        """The columns' own means and deviations, or those of `before` if within `leeway` times."""
        mean = seen.mean.astype(dtype).astype(float)  # what `apply` will really subtract
        deviation = np.sqrt(seen.variance)
        is_constant = deviation <= np.finfo(dtype).eps * np.abs(mean)
        if before:
            ratio, shift = deviation / before.scale, np.abs(mean - before.mean) / before.scale
            is_alike = is_constant | ((1 / leeway <= ratio) & (ratio <= leeway))
            if (is_alike & (shift <= leeway)).all():
                return cls(before.mean, before.scale, seen)
        scale = np.where(is_constant, np.where(mean != 0, np.abs(mean), 1.0), deviation)
        return cls(mean, scale, seen)

    @property
    def is_neutral(self) -> bool:
        return not (np.count_nonzero(self.mean) or np.count_nonzero(self.scale != 1))

    def apply(self, x: Array, dtype: Any) -> Array:
        if self.is_neutral:
            return x.astype(dtype, copy=False)
        work, z = np.promote_types(x.dtype, dtype), np.empty(x.shape, dtype)
        for rows, mean, scale in slabs_beside(x, self.mean.astype(work), self.scale.astype(work)):
            np.divide(x[rows] - mean, scale, out=z[rows])
        eps = np.finfo(x.dtype).eps
        for j in (self.seen.variance <= np.square(eps * self.mean)).nonzero()[0].tolist():
            z[np.abs(z[:, j]) <= 4 * eps, j] = 0  # what is left of a constant column is rounding
        return z


@dataclass(frozen=True)
class Scaling:
    """The standardization of a model's inputs x and targets y.

    It is linear, so the first and the last layer can absorb it:

        first: W_user = W / x.scale      b_user = b - x.mean W_user
        last:  W_user = W * y.scale      b_user = b * y.scale + y.mean
    """

    x: Standard
    y: Standard
    is_on: bool
    is_narrowed: bool = False  # the descent is in float32, though the user's numbers are float64

    def acts_as(self, other: Scaling) -> bool:
        return self.x.scale is other.x.scale and self.y.scale is other.y.scale

    def apply(self, X: Array, y_true: Array, dtype: Any) -> tuple[Array, Array]:
        with np.errstate(over="ignore"):
            return self.x.apply(X, dtype), self.y.apply(y_true, dtype)

    def to_user(self, network: Network, theta: Array) -> Array:
        """theta, or a stack of them, as the weights of a network that works on raw data."""
        user = theta.astype(float)
        layers = network.layers(user)
        with np.errstate(all="ignore"):  # a diverged path is converted too
            W, b, _ = layers[0]
            if not self.x.is_neutral:
                W /= self.x.scale[:, None]
                b -= self.x.mean[None] @ W
            W, b, _ = layers[-1]
            W *= self.y.scale
            b *= self.y.scale
            b += self.y.mean
            return user if self.is_narrowed else user.astype(theta.dtype, copy=False)

    def from_user(self, network: Network, user: Array) -> Array:
        """The reverse of `to_user`, in float64."""
        theta = user.astype(float)
        layers = network.layers(theta)
        W, b, _ = layers[-1]
        b -= self.y.mean
        b /= self.y.scale
        W /= self.y.scale
        W, b, _ = layers[0]
        b += self.x.mean[None] @ W
        W *= self.x.scale[:, None]
        return theta

    def loss_for(self, loss: Loss, dtype: Any) -> tuple[Loss, Array]:
        """The loss to use on standardized targets, and what one unit of it is for each output."""
        mean, scale = self.y.mean, self.y.scale
        if type(loss) is SquaredError:
            return loss, scale**2
        if type(loss) is AbsoluteError or self.y.is_neutral:
            return loss, scale
        if type(loss) is Huber:
            mean = 0 * mean  # it sees differences only
        # The unit is chosen so that an error of one deviation has a gradient of about 1.
        near, far = mean[None], (mean + scale)[None]
        with np.errstate(all="ignore"):
            pull = np.fmax(np.abs(loss.gradient(far, near)), np.abs(loss.gradient(near, far)))[0]
        unit = scale * np.where(np.isfinite(pull) & (pull > 0), pull, scale)
        return InUserUnits(loss, mean, scale, unit, np.dtype(dtype)), unit


@dataclass(frozen=True)
class InUserUnits:
    """A loss that sees the user's own numbers, though the network puts out standardized ones."""

    loss: Loss
    mean: Array
    scale: Array
    unit: Array
    dtype: np.dtype[Any]

    def value(self, y_pred: Array, y_true: Array) -> Any:
        value = self.loss.value(self._raw(y_pred), self._raw(y_true)) / self.unit
        return value.astype(self.dtype, copy=False)

    def gradient(self, y_pred: Array, y_true: Array) -> Any:
        gradient = self.loss.gradient(self._raw(y_pred), self._raw(y_true)) * (
            self.scale / self.unit
        )
        return gradient.astype(self.dtype, copy=False)

    def _raw(self, z: Array) -> Any:
        return z * self.scale + self.mean
