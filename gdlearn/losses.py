"""Losses, each beside its derivative.

y is the model's output and r the target, both shaped (rows, outputs). Both methods return
that shape too: adding up and averaging is the objective's job. Any object with these two
methods is a loss.
"""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gdlearn.activations import SIGMOID
from gdlearn.support import settings
from gdlearn.support.arrays import row_sums
from gdlearn.support.types import Array


@runtime_checkable
class Loss(Protocol):
    def value(self, y: Array, r: Array) -> Any:
        """The loss of each row and output."""

    def gradient(self, y: Array, r: Array) -> Any:
        """dL/dy, where L is the sum of those values."""


@dataclass(frozen=True)
class SquaredError:
    """L = (y - r)^2 / 2, so dL/dy = y - r."""

    def value(self, y: Array, r: Array) -> Any:
        return 0.5 * np.square(y - r)

    def gradient(self, y: Array, r: Array) -> Any:
        return y - r


@dataclass(frozen=True)
class AbsoluteError:
    """L = |y - r|, so dL/dy = sign(y - r)."""

    def value(self, y: Array, r: Array) -> Any:
        return np.abs(y - r)

    def gradient(self, y: Array, r: Array) -> Any:
        return np.sign(y - r)


@dataclass(frozen=True)
class Huber:
    """With e = y - r: L = e^2 / 2 while |e| <= delta, and delta (|e| - delta / 2) beyond.

    dL/dy is e, clipped to [-delta, delta]. `delta` is in the units of the target.
    """

    delta: float = 1.0

    def __post_init__(self) -> None:
        settings.settle(self, delta=settings.number("delta", self.delta, above=0))

    def value(self, y: Array, r: Array) -> Any:
        clipped = self.gradient(y, r)
        return clipped * (y - r - 0.5 * clipped)

    def gradient(self, y: Array, r: Array) -> Any:
        return (y - r).clip(-self.delta, self.delta)


@dataclass(frozen=True)
class BinaryCrossEntropy:
    """y is a logit: p = sigmoid(y). L = -r log p - (1 - r) log(1 - p), so dL/dy = p - r."""

    def value(self, y: Array, r: Array) -> Any:
        # The same L, arranged so that exp cannot overflow and log never sees 0.
        return np.maximum(y, 0.0) - r * y + np.log1p(np.exp(-np.abs(y)))

    def gradient(self, y: Array, r: Array) -> Any:
        return SIGMOID.value(y) - r


@dataclass(frozen=True)
class CrossEntropy:
    """y holds a logit per class: p = softmax(y). With one-hot r, L = -r log p; dL/dy = p - r."""

    def value(self, y: Array, r: Array) -> Any:
        z = _below_zero(y)
        return r * (np.log(row_sums(np.exp(z))) - z)

    def gradient(self, y: Array, r: Array) -> Any:
        return softmax(y) - r


def softmax(y: Array) -> Any:
    """p_k = exp(y_k) / sum_j exp(y_j), row by row."""
    size = np.abs(y)
    is_tame = size.item(size.argmax()) < 40  # then the shift, the costliest part, is not needed
    e = np.exp(y if is_tame else _below_zero(y))
    return e / row_sums(e)


def _below_zero(y: Array) -> Any:
    """Each row minus its largest entry, which leaves softmax as it is and keeps exp finite."""
    # Halving is exact, and the difference of two halves cannot overflow.
    half = 0.5 * y
    half -= np.maximum.reduce(half, axis=1, keepdims=True)
    return 2.0 * np.maximum(half, -0.5 * np.finfo(half.dtype).max)
