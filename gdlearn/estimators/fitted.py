"""What a fitted model is."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gdlearn.estimators.scaling import Scaling
from gdlearn.network import Layer, Network, forward
from gdlearn.optimizers import Optimizer
from gdlearn.support.arrays import slabs
from gdlearn.support.types import Array
from gdlearn.trace import Trace
from gdlearn.training.state import TrainingState


@dataclass(frozen=True)
class Schema:
    """What the data of the first fit looked like. Later data must match it."""

    feature_names: tuple[str, ...] | None
    target_names: tuple[str, ...] | None
    classes: Array | None
    target_is_flat: bool


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model swaps in a new one of these whole, so a fit that fails changes nothing."""

    schema: Schema
    network: Network
    scaling: Scaling
    optimizer: Optimizer
    is_default_optimizer: bool
    l2: float
    is_default_l2: bool
    default_held_out: float  # the share of rows that were held out unasked
    state: TrainingState
    n_rows: int
    seed: int

    @cached_property
    def theta(self) -> Array:
        """The model's parameters, in the user's units."""
        return self.scaling.to_user(self.network, self.state.result()[0])

    @cached_property
    def trace(self) -> Trace:
        return self.state.trace(self.n_rows, partial(self.scaling.to_user, self.network))

    def layers(self) -> list[Layer]:
        """Copies of the layers, in the user's units."""
        return self.network.layers(self.theta.copy())

    def stages(self) -> Iterator[Fitted]:
        for state in self.state.stages(self.optimizer):
            yield replace(self, state=state)

    def outputs(self, X: Array, logits: bool = False) -> Array:
        """The network's output for raw rows X; with `logits`, before the last activation."""
        layers, chunks = self.network.layers(self.theta), slabs(len(X), max(self.network.sizes[1:]))
        with np.errstate(all="ignore"):
            parts = [forward(layers, X[rows])[0 if logits else 1][-1] for rows in chunks]
        y_pred = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if not np.isfinite(y_pred).all():
            row = np.isfinite(y_pred).all(axis=1).argmin()
            raise ValueError(f"The prediction for row {row} of X is not finite. Check its scale.")
        return y_pred

    def check_can_go_on(self, network: Network, standardize: bool) -> None:
        """Refuse to continue these weights as another model's."""
        if network != self.network or standardize != self.scaling.is_on:
            raise ValueError(
                "warm_start and partial_fit go on with the fitted weights, so hidden_layer_sizes, "
                "activation, output_activation, fit_intercept, standardize and a classifier's kind "
                "of loss must stay as they were. To start afresh, call fit with warm_start=False."
            )
