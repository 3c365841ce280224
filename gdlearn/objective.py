"""What the descent minimizes: a loss and its gradient, as functions of the flat vector theta."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gdlearn.losses import Loss
from gdlearn.network import Layer, Network, backward, forward
from gdlearn.support.arrays import aligned_zeros, column_sums, slabs
from gdlearn.support.types import Array, Rows


class Objective(Protocol):
    n_rows: int

    def gradient(self, theta: Array, rows: Rows = None) -> Array:
        """dL/dtheta on the given rows. The caller may overwrite it, and so may the next call."""

    def measure(self, theta: Array, step_follows: bool = False) -> tuple[float, float]:
        """The loss on all rows, as the descent sees it and in the user's units.

        `step_follows` says that the gradient on all rows will be wanted at this theta too.
        """


@dataclass
class Function:
    """A bare function of a vector: an objective with no data."""

    f: Callable[[Array], float]
    df: Callable[[Array], Array]
    n_rows: int = 1

    def gradient(self, theta: Array, rows: Rows = None) -> Array:
        return self.df(theta)

    def measure(self, theta: Array, step_follows: bool = False) -> tuple[float, float]:
        loss = self.f(theta)
        return loss, loss


class DataLoss:
    """L = (the loss of each row, summed or averaged over rows) + l2 / 2 * (the sum of all W^2).

    X is (rows, inputs) and r is (rows, outputs). `units`, shaped (outputs,), turns each
    output's share of L into the user's units.
    """

    def __init__(
        self, network: Network, loss: Loss, X: Array, r: Array, mean: bool, l2: float, units: Array
    ):
        self.network, self.loss, self.X, self.r = network, loss, X, r
        self.mean, self.l2, self.units, self.n_rows = mean, l2, units, len(X)
        self.g = aligned_zeros(network.n_parameters, X.dtype)
        self.gradients = network.layers(self.g)
        self.is_weight = np.zeros(len(self.g), bool)  # False at the biases, which L2 exempts
        for W, _, _ in network.layers(self.is_weight):
            W[:] = True
        self._slabs = [(X[s], r[s]) for s in slabs(len(X), max(network.sizes[1:]))]
        self._both_units = np.array([np.ones(len(units)), units])
        self._theta: Array | None = None
        self._g_is_for: bytes | None = None

    def gradient(self, theta: Array, rows: Rows = None) -> Array:
        if rows is not None:
            x, r = self.X.take(rows, axis=0), self.r.take(rows, axis=0)
            self._backpropagate(self.layers(theta), x, r, self.weight(len(rows)))
        elif self._g_is_for != theta.tobytes():
            self._sweep(theta, with_gradient=True)
        self._g_is_for = None
        if self.l2:
            self.g += self.l2 * theta * self.is_weight
        return self.g

    def measure(self, theta: Array, step_follows: bool = False) -> tuple[float, float]:
        by_output, weight = self._sweep(theta, step_follows), self.weight(self.n_rows)
        if self.l2:
            by_output = by_output + self._penalty(theta) / weight
        seen, reported = self._both_units.dot(by_output).tolist()
        return seen * weight, reported * weight

    def weight(self, n_rows: int) -> float:
        """What a sum over this many rows is multiplied by."""
        return 1 / n_rows if self.mean else 1.0

    def squared_row_lengths(self) -> Any:
        """|[x, 1]|^2 for each row: on least squares, the curvature of that row's own loss."""
        return np.einsum("ij,ij->i", self.X, self.X, dtype=float) + self.network.has_bias

    def layers(self, theta: Array) -> list[Layer]:
        """The views into theta. They are built once for each vector, not at each step."""
        if theta is not self._theta:
            self._theta, self._layers = theta, self.network.layers(theta)
        return self._layers

    def _backpropagate(self, layers: list[Layer], x: Array, r: Array, weight: float) -> Array:
        """Leave the gradient of these rows in g, and return their outputs y."""
        h, o = forward(layers, x)
        backward(layers, h, o, weight * self.loss.gradient(o[-1], r), self.gradients)
        return o[-1]

    def _sweep(self, theta: Array, with_gradient: bool) -> Any:
        """Each output's loss summed over all rows. The gradient can share the forward pass."""
        layers, weight = self.layers(theta), self.weight(self.n_rows)
        total = None
        for x, r in self._slabs:  # a long table goes through in parts, whose results add up
            if not with_gradient:
                y = forward(layers, x)[1][-1]
            elif total is None:
                y = self._backpropagate(layers, x, r, weight)
            else:
                g_so_far = self.g.copy()
                y = self._backpropagate(layers, x, r, weight)
                self.g += g_so_far
            part = column_sums(self.loss.value(y, r))
            total = part if total is None else total + part
        if with_gradient:
            self._g_is_for = theta.tobytes()
        return total

    def _penalty(self, theta: Array) -> Any:
        """Each output's share of the L2 term: its own weights, and an equal part of the rest."""
        *hidden, last = self.network.layers(theta * self.is_weight)
        shared = sum(np.vdot(W, W) for W, _, _ in hidden) / len(self.units)
        return self.l2 / 2 * (column_sums(last.W * last.W) + shared)
