"""Penalties on large weights: L2 (ridge), L1 (lasso), or both (the elastic net)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gdlearn.network import Network
from gdlearn.support.types import Array


@dataclass(frozen=True, eq=False)
class Penalty:
    """P = the sum of l2 / 2 * theta^2 + l1 * |theta|.

    `l2` and `l1` hold a strength for each parameter, which is 0 at the biases.
    """

    l2: Array
    l1: Array | None = None

    def terms(self, theta: Array) -> Any:
        """Each parameter's part of P."""
        squares = self.l2 / 2 * theta**2
        return squares if self.l1 is None else squares + self.l1 * np.abs(theta)

    def gradient(self, theta: Array) -> Any:
        """That of the L2 term. |theta| has no slope at 0, so the L1 term acts through `shrink`."""
        return self.l2 * theta

    def shrink(self, theta: Array, eta: Any) -> Any:
        """The proximal step, or soft threshold: eta * l1 towards 0, and never past it."""
        threshold = eta * self.l1
        return theta - theta.clip(-threshold, threshold)

    @classmethod
    def on_weights(cls, network: Network, l2: Any, l1: Any, dtype: Any) -> Self:
        """`l2` and `l1` are numbers, or for a linear model one number for each output."""
        strengths = np.zeros((2, network.n_parameters), dtype)
        for W, _, _ in network.layers(strengths):
            W[0], W[1] = l2, l1
        return cls(strengths[0], strengths[1] if np.count_nonzero(l1) else None)
