"""Activation functions, each beside its derivative.

A unit turns its weighted input h into its output o = f(h). Both methods work element by
element, on arrays shaped (rows, units). Any object with these two methods is an activation.
"""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gdlearn.support.types import Array


@runtime_checkable
class Activation(Protocol):
    def value(self, h: Array) -> Any:
        """o = f(h)"""

    def slope(self, h: Array, o: Array) -> Any:
        """f'(h). It is also given o = f(h), from which it is often cheaper to compute."""


@dataclass(frozen=True)
class Sigmoid:
    """o = 1 / (1 + exp(-h)) = exp(h) / (1 + exp(h)), with slope o (1 - o)."""

    def value(self, h: Array) -> Any:
        e = np.exp(np.minimum(h, 40.0))  # from 40 on, o rounds to 1, and exp would overflow later
        return e / (1.0 + e)

    def slope(self, h: Array, o: Array) -> Any:
        return o - o * o


@dataclass(frozen=True)
class Tanh:
    """o = tanh(h), with slope 1 - o^2."""

    def value(self, h: Array) -> Any:
        return np.tanh(h)

    def slope(self, h: Array, o: Array) -> Any:
        return 1.0 - o * o


@dataclass(frozen=True)
class ReLU:
    """o = max(h, 0), with slope 1 where h > 0 and 0 elsewhere."""

    def value(self, h: Array) -> Any:
        return np.maximum(h, 0.0)

    def slope(self, h: Array, o: Array) -> Any:
        return np.sign(o)


@dataclass(frozen=True)
class Identity:
    """o = h, with slope 1."""

    def value(self, h: Array) -> Any:
        return h

    def slope(self, h: Array, o: Array) -> Any:
        return np.ones_like(h)


SIGMOID, IDENTITY = Sigmoid(), Identity()
ACTIVATIONS: dict[str, Activation] = {
    "sigmoid": SIGMOID,
    "tanh": Tanh(),
    "relu": ReLU(),
    "identity": IDENTITY,
}
