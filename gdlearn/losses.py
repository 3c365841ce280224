"""Losses, each beside its derivative.

y_pred is the model's output and y_true the target, both shaped (rows, outputs). Both methods
return that shape too: adding up and averaging is the objective's job. Any object with these
two methods is a loss.
"""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gdlearn.activations import SIGMOID
from gdlearn.support import settings
from gdlearn.support.arrays import row_sums, safe_for_exp
from gdlearn.support.types import Array


@runtime_checkable
class Loss(Protocol):
    def value(self, y_pred: Array, y_true: Array) -> Any:
        """The loss of each row and output."""

    def gradient(self, y_pred: Array, y_true: Array) -> Any:
        """dL/dy_pred, where L is the sum of those values."""


@dataclass(frozen=True)
class SquaredError:
    """L = (y_pred - y_true)^2 / 2, so dL/dy_pred = y_pred - y_true."""

    def value(self, y_pred: Array, y_true: Array) -> Any:
        return 0.5 * np.square(y_pred - y_true)

    def gradient(self, y_pred: Array, y_true: Array) -> Any:
        return y_pred - y_true


@dataclass(frozen=True)
class AbsoluteError:
    """L = |y_pred - y_true|, so dL/dy_pred = sign(y_pred - y_true)."""

    def value(self, y_pred: Array, y_true: Array) -> Any:
        return np.abs(y_pred - y_true)

    def gradient(self, y_pred: Array, y_true: Array) -> Any:
        return np.sign(y_pred - y_true)


@dataclass(frozen=True)
class Huber:
    """With e = y_pred - y_true: L = e^2 / 2 while |e| <= delta, and delta (|e| - delta / 2) beyond.

    dL/dy_pred is e, clipped to [-delta, delta]. `delta` is in the units of the target.
    """

    delta: float = 1.0

    def __post_init__(self) -> None:
        settings.settle(self, delta=settings.number("delta", self.delta, above=0))

    def value(self, y_pred: Array, y_true: Array) -> Any:
        clipped = self.gradient(y_pred, y_true)
        return clipped * (y_pred - y_true - 0.5 * clipped)

    def gradient(self, y_pred: Array, y_true: Array) -> Any:
        return (y_pred - y_true).clip(-self.delta, self.delta)


@dataclass(frozen=True)
class BinaryCrossEntropy:
    """L = -y_true log p - (1 - y_true) log(1 - p), so dL/dy_pred = p - y_true.

    y_pred is a logit, and p = sigmoid(y_pred) its probability.
    """

    def value(self, y_pred: Array, y_true: Array) -> Any:
        # The same L, arranged so that exp cannot overflow and log never sees 0.
        return np.maximum(y_pred, 0.0) - y_true * y_pred + np.log1p(np.exp(-np.abs(y_pred)))

    def gradient(self, y_pred: Array, y_true: Array) -> Any:
        return SIGMOID.value(y_pred) - y_true


@dataclass(frozen=True)
class CrossEntropy:
    """L = -y_true log p, so dL/dy_pred = p - y_true.

    y_pred holds a logit for each class, and p = softmax(y_pred). y_true is 1 for the right class.
    """

    def value(self, y_pred: Array, y_true: Array) -> Any:
        z = safe_for_exp(y_pred)
        return y_true * (np.log(row_sums(np.exp(z))) - z)

    def gradient(self, y_pred: Array, y_true: Array) -> Any:
        return softmax(y_pred) - y_true


def softmax(logits: Array) -> Any:
    """p_k = exp(logit_k) / sum_j exp(logit_j). Adding one number to a whole row changes nothing."""
    e = np.exp(safe_for_exp(logits))
    return e / row_sums(e)
