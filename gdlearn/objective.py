"""What a descent minimizes: a loss L and its gradient, as functions of the flat vector theta."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from gdlearn.losses import Loss
from gdlearn.network import Layer, Network, backward, forward
from gdlearn.penalty import Penalty
from gdlearn.support.arrays import aligned_zeros, column_sums
from gdlearn.support.types import Array


class Objective(Protocol):
    n_rows: int
    penalty: Penalty | None

    def gradient(self, theta: Array) -> Array:
        """dL/dtheta. The caller may overwrite it, and so may the next call on the same array."""

    def loss(self, theta: Array) -> float:
        """L."""

    def loss_and_gradient(self, theta: Array) -> tuple[float, Array]:
        """Both, from one forward pass."""

    def losses(self, thetas: Array) -> Array:
        """Each output's part of L at each of several thetas, shaped (thetas, outputs)."""


@dataclass(eq=False)
class Function:
    """A bare function of a vector: an objective with no data."""

    f: Callable[[Array], float]
    df: Callable[[Array], Array]
    n_rows: int = 1
    penalty: Penalty | None = None

    def gradient(self, theta: Array) -> Array:
        return self.df(theta)

    def loss(self, theta: Array) -> float:
        return self.f(theta)

    def loss_and_gradient(self, theta: Array) -> tuple[float, Array]:
        return self.f(theta), self.df(theta)

    def losses(self, thetas: Array) -> Array:
        return np.array([[self.f(theta)] for theta in thetas])


class Views:
    """The layers of theta and of its gradient g. Building them anew at each step would be slow."""

    theta: Array | None = None

    def of(self, network: Network, theta: Array) -> tuple[list[Layer], Array, list[Layer]]:
        if theta is not self.theta:
            g = aligned_zeros(theta.shape, theta.dtype)
            self.theta, self.views = theta, (network.layers(theta), g, network.layers(g))
        return self.views


@dataclass(eq=False)
class DataLoss:
    """L = the sum over rows of weight * loss(y_pred, y_true), plus a penalty.

    X is (rows, inputs) and y_true is (rows, outputs). `weight` is 1 / rows for a mean and 1 for
    a sum. Where rows count unequally it is a column, shaped (rows, 1).
    """

    network: Network
    loss_function: Loss
    X: Array
    y_true: Array
    n_rows: int
    weight: Any
    is_mean: bool = True
    penalty: Penalty | None = None
    views: Views = field(default_factory=Views)

    def on(self, rows: Array) -> DataLoss:
        """The same loss on some of the rows: a batch."""
        x, y_true, n = self.X.take(rows, axis=0), self.y_true.take(rows, axis=0), rows.shape[-1]
        weight = self.weight if type(self.weight) is float else self.weight.take(rows, axis=0)
        if self.is_mean:
            weight = weight * (self.n_rows / n)
        network, loss = self.network, self.loss_function
        return DataLoss(network, loss, x, y_true, n, weight, self.is_mean, self.penalty, self.views)

    def gradient(self, theta: Array) -> Array:
        return self.backpropagate(theta)[1]

    def backpropagate(self, theta: Array) -> tuple[Array, Array]:
        """y_pred, and dL/dtheta."""
        layers, g, gradients = self.views.of(self.network, theta)
        h, o = forward(layers, self.X)
        dL_dy = self.weight * self.loss_function.gradient(o[-1], self.y_true)
        backward(layers, h, o, dL_dy, gradients)
        if self.penalty:
            g += self.penalty.gradient(theta)
        return o[-1], g

    def loss(self, theta: Array) -> float:
        return float(self.losses(theta).sum())

    def loss_and_gradient(self, theta: Array) -> tuple[float, Array]:
        y_pred, g = self.backpropagate(theta)
        return float(self._losses(theta, y_pred).sum()), g

    def losses(self, thetas: Array) -> Array:
        return self._losses(thetas, self.predict(thetas))

    def predict(self, theta: Array) -> Array:
        """y_pred, shaped (rows, outputs)."""
        return forward(self.network.layers(theta), self.X)[1][-1]

    @cached_property
    def lengths(self) -> Array:
        """Of the columns of A = [X, 1], with each row counted by its weight."""
        weight = np.broadcast_to(np.ravel(self.weight), len(self.X))
        squares = np.einsum("i,ij,ij->j", weight, self.X, self.X)
        return np.asarray(np.sqrt(np.append(squares, [weight.sum()] * self.network.has_bias)))

    def _losses(self, theta: Array, y_pred: Array) -> Array:
        values = self.weight * self.loss_function.value(y_pred, self.y_true)
        losses: Array = column_sums(values)[..., 0, :].astype(float)
        if self.penalty:  # an output pays for its own weights, and an equal part of the others
            *hidden, last = self.network.layers(self.penalty.terms(theta))
            losses += last.W.sum(axis=-2)
            for W, _, _ in hidden:
                losses += W.sum(axis=(-2, -1))[..., None] / losses.shape[-1]
        return losses
