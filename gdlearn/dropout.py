"""Dropout: at each step, each row goes without a random share of the hidden units."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gdlearn.activations import Activation
from gdlearn.network import Layer, Network
from gdlearn.objective import DataLoss, Views
from gdlearn.support.types import Array

DRAWS_PER_STEP = 2**48  # each step has a part of the random stream, so a run can resume anywhere


@dataclass(frozen=True)
class Dropped:
    """o = mask * f(h). The mask is 0 for a dropped unit, and 1 / (1 - dropout) for a kept one.

    On average o is then f(h), so prediction needs no correction. This is inverted dropout.
    """

    f: Activation
    mask: Array  # (rows, units)

    def value(self, h: Array) -> Any:
        return self.mask * self.f.value(h)

    def slope(self, h: Array, o: Array) -> Any:
        return self.mask * self.f.slope(h, self.f.value(h))


@dataclass
class MaskedViews(Views):
    """The same layers, with a mask on each hidden one."""

    plain: Views
    masks: list[Array]

    def of(self, network: Network, theta: Array) -> tuple[list[Layer], Array, list[Layer]]:
        (*hidden, last), g, gradients = self.plain.of(network, theta)
        pairs = zip(hidden, self.masks, strict=True)
        return [*(Layer(W, b, Dropped(f, mask)) for (W, b, f), mask in pairs), last], g, gradients


def with_dropout(
    batches: Iterable[DataLoss], dropout: float, seed: int, step: int
) -> Iterator[DataLoss]:
    """The batches of `step`, `step + 1`, ..., each with masks of its own."""
    stream = np.random.PCG64([seed, 2])
    rng, origin = np.random.Generator(stream), stream.state
    for t, batch in enumerate(batches, start=step):
        stream.state = origin
        stream.advance(t * DRAWS_PER_STEP)
        scale = batch.X.dtype.type(1 / (1 - dropout))
        hidden = batch.network.sizes[1:-1]
        masks = [scale * (rng.random((batch.n_rows, units)) >= dropout) for units in hidden]
        yield replace(batch, views=MaskedViews(batch.views, masks))
