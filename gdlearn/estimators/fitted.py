"""What a fitted model is."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gdlearn.activations import IDENTITY
from gdlearn.estimators.scaling import Scaling
from gdlearn.network import Layer, Network, forward
from gdlearn.optimizers import Optimizer
from gdlearn.run import Run
from gdlearn.support.arrays import slabs
from gdlearn.support.types import Array
from gdlearn.trace import Trace


@dataclass(frozen=True)
class Schema:
    """What the data of the first fit looked like. Later data must match it."""

    feature_names: tuple[str, ...] | None
    target_names: tuple[str, ...] | None
    classes: Array | None
    target_is_flat: bool


@dataclass(frozen=True)
class Fitted:
    """A model swaps in a new one of these whole, so a fit that fails changes nothing."""

    schema: Schema
    network: Network
    scaling: Scaling
    optimizer: Optimizer
    is_default_optimizer: bool
    run: Run
    n_rows: int
    split_seed: int  # it picks the validation rows

    @cached_property
    def theta(self) -> Array:
        """The model's parameters, in the user's units."""
        return self.scaling.to_user(self.network, self.run.result()[0])

    @cached_property
    def trace(self) -> Trace:
        return self.run.trace(self.n_rows, partial(self.scaling.to_user, self.network))

    def check_can_go_on(self, network: Network, standardize: bool) -> None:
        """Refuse to continue these weights as another model's."""
        if network != self.network or standardize != self.scaling.is_on:
            raise ValueError(
                "warm_start and partial_fit go on with the fitted weights, so hidden_layer_sizes, "
                "activation, output_activation, fit_intercept, standardize and a classifier's kind "
                "of loss must stay as they were. To start afresh, call fit with warm_start=False."
            )

    def layers(self) -> list[Layer]:
        """Copies of the layers, in the user's units."""
        return self.network.layers(self.theta.copy())

    def outputs(self, X: Array, logits: bool = False) -> Array:
        """The network's output for raw rows X; with `logits`, before the last activation."""
        network = replace(self.network, output_activation=IDENTITY) if logits else self.network
        layers = network.layers(self.theta)
        with np.errstate(all="ignore"):
            parts = [forward(layers, X[s])[1][-1] for s in slabs(len(X), max(network.sizes[1:]))]
        y = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if not np.isfinite(y).all():
            row = np.isfinite(y).all(axis=1).argmin()
            raise ValueError(f"The prediction for row {row} of X is not finite. Check its scale.")
        return y
