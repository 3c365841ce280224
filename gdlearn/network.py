"""The forward and backward passes. A linear model is the network with no hidden layer.

Rows are samples. Layer l maps its input o[l] to h[l] = o[l] @ W + b, and puts out
o[l + 1] = f(h[l]). So o[0] is the data x, and o[-1] is the network's output y_pred.

`.mT` is the transpose. It and `@` act on the last two axes, so the same lines also serve a
stack of networks.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdlearn.activations import IDENTITY, SIGMOID, Activation
from gdlearn.support.arrays import column_sums, matmul
from gdlearn.support.types import Array


class Layer(NamedTuple):
    W: Array  # (inputs, outputs)
    b: Array  # (1, outputs)
    f: Activation


def forward(layers: list[Layer], x: Array) -> tuple[list[Array], list[Array]]:
    """Every layer's h and o, each shaped (rows, units)."""
    h, o = [], [x]
    for W, b, f in layers:
        h.append(o[-1] @ W + b)
        o.append(f.value(h[-1]))
    return h, o


def backward(
    layers: list[Layer], h: list[Array], o: list[Array], dL_do: Array, gradients: list[Layer]
) -> list[Array]:
    """Carry dL/dy_pred back through the layers, and write dL/dW and dL/db into `gradients`.

    For each layer, from the last to the first:

        delta = dL/dh = dL/do * f'(h)
        dL/dW = input^T @ delta          dL/db = delta, summed over rows
        dL/do of the layer before = delta @ W^T

    Returns the deltas, last layer first.
    """
    deltas = []
    for l in reversed(range(len(layers))):
        (W, _, f), (dL_dW, dL_db, _) = layers[l], gradients[l]
        delta = dL_do if f is IDENTITY else dL_do * f.slope(h[l], o[l + 1])
        matmul(o[l].mT, delta, out=dL_dW)
        column_sums(delta, out=dL_db)
        if l > 0:
            dL_do = delta @ W.mT
        deltas.append(delta)
    return deltas


@dataclass(frozen=True)
class Network:
    """A network's shape. Its parameters are one flat vector theta: W, then b, layer by layer."""

    sizes: tuple[int, ...]  # inputs, hidden layers, outputs
    activation: Activation = SIGMOID
    output_activation: Activation = IDENTITY
    has_bias: bool = True

    @property
    def is_linear(self) -> bool:
        return len(self.sizes) == 2

    @property
    def n_parameters(self) -> int:
        return sum((m + self.has_bias) * n for m, n in pairwise(self.sizes))

    def layers(self, theta: Array) -> list[Layer]:
        """The layers as views into theta: updating theta in place updates them."""
        layers, start, stack = [], 0, theta.shape[:-1]
        for l, (m, n) in enumerate(pairwise(self.sizes), start=2):
            end = start + (m + self.has_bias) * n
            rows = theta[..., start:end].reshape(*stack, -1, n)  # those of W, then one for b
            b = rows[..., m:, :] if self.has_bias else np.zeros((*stack, 1, n), theta.dtype)
            f = self.output_activation if l == len(self.sizes) else self.activation
            layers.append(Layer(rows[..., :m, :], b, f))
            start = end
        return layers
