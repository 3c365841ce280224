"""A model's shared keywords, checked. Constructors check nothing, as scikit-learn asks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from gdlearn.estimators.guards import check_optimizer
from gdlearn.network import Network
from gdlearn.optimizers import Optimizer
from gdlearn.support.settings import choice, count, flag, number
from gdlearn.training import recipe
from gdlearn.training.setup import Stopping


@dataclass(frozen=True)
class Options:
    optimizer: Optimizer | None
    stopping: Stopping
    is_mean: bool
    l2: float | None
    l1: float
    dropout: float
    backprop: Any
    standardize: bool
    init: Any
    validation_fraction: float
    seed: int | None
    progress: bool | None
    is_partial: bool
    is_width_open: bool  # a network with hidden_layer_sizes=None

    @classmethod
    def of(cls, model: Any, is_partial: bool) -> Options:
        def optional(check: Any, name: str, **bounds: float) -> Any:
            value = getattr(model, name)
            return None if value is None else check(name, value, **bounds)

        stopping = Stopping(
            max_steps=optional(count, "max_steps", at_least=0),
            max_epochs=optional(count, "max_epochs", at_least=0),
            target_loss=optional(number, "target_loss", at_least=0),
            tol=optional(number, "tol", at_least=0, below=1),
            check_every=optional(count, "check_every"),
            patience=optional(count, "patience"),
        )
        if is_partial:  # one epoch, whatever happens in it
            patience = stopping.patience and inf
            stopping = Stopping(None, 1, None, 0, stopping.check_every, patience)
        return cls(
            optimizer=None if model.optimizer is None else check_optimizer(model.optimizer),
            stopping=stopping,
            is_mean=choice("reduction", model.reduction, ("mean", "sum")) == "mean",
            l2=optional(number, "l2", at_least=0),
            l1=number("l1", model.l1, at_least=0),
            dropout=number("dropout", getattr(model, "dropout", 0), at_least=0, below=1),
            backprop=getattr(model, "backprop", None),
            standardize=flag("standardize", model.standardize),
            init=model.init,
            validation_fraction=number(
                "validation_fraction", model.validation_fraction, at_least=0, below=1
            ),
            seed=optional(read_seed, "random_state"),
            progress=optional(flag, "progress"),
            is_partial=is_partial,
            is_width_open=getattr(model, "hidden_layer_sizes", ()) is None,
        )

    def sized(self, network: Network, fitted: Network | None = None) -> Network:
        """Where the width was left open: that of the fit to go on from, or else the default."""
        if not self.is_width_open:
            return network
        width = recipe.PLAIN_WIDTH if self.optimizer else recipe.WIDTH
        hidden = fitted.sizes[1:-1] if fitted else (width,)
        return replace(network, sizes=(network.sizes[0], *hidden, network.sizes[-1]))

    def changed(self, **changes: Any) -> Options:
        """A copy with other values for any of its fields, or of `stopping`'s."""
        stops = {name: changes.pop(name) for name in changes.keys() & vars(self.stopping)}
        return replace(self, stopping=replace(self.stopping, **stops), **changes)


def read_seed(name: str, value: Any) -> int:
    """A whole number, or one drawn from the user's own generator, as scikit-learn would draw."""
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return int.from_bytes(value.bytes(7))
    return count(name, value, at_least=0)
