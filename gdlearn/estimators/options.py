"""A model's shared keywords, checked. Constructors check nothing, as scikit-learn asks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.optimizers import Optimizer
from gdlearn.support.guards import check_optimizer
from gdlearn.support.settings import choice, count, flag, number

if TYPE_CHECKING:
    from gdlearn.estimators.base import Estimator


@dataclass(frozen=True)
class Options:
    optimizer: Optimizer | None
    mean: bool
    l2: float
    standardize: bool
    init: Any
    max_steps: int | None
    max_epochs: int | None
    target_loss: float | None
    tol: float | None
    check_every: int | None
    validation_fraction: float
    patience: int | None
    seed: int | None
    progress: bool | None

    @classmethod
    def of(cls, model: Estimator) -> Options:
        def optional(check: Any, name: str, **bounds: float) -> Any:
            value = getattr(model, name)
            return None if value is None else check(name, value, **bounds)

        options = cls(
            optimizer=None if model.optimizer is None else check_optimizer(model.optimizer),
            mean=choice("reduction", model.reduction, ("mean", "sum")) == "mean",
            l2=number("l2", model.l2, at_least=0),
            standardize=flag("standardize", model.standardize),
            init=model.init,
            max_steps=optional(count, "max_steps", at_least=0),
            max_epochs=optional(count, "max_epochs", at_least=0),
            target_loss=optional(number, "target_loss", at_least=0),
            tol=optional(number, "tol", at_least=0, below=1),
            check_every=optional(count, "check_every"),
            validation_fraction=number(
                "validation_fraction", model.validation_fraction, at_least=0, below=1
            ),
            patience=optional(count, "patience"),
            seed=optional(read_seed, "random_state"),
            progress=optional(flag, "progress"),
        )
        if options.patience and not options.validation_fraction:
            raise ValueError(
                "patience watches the loss on held-out rows, so set validation_fraction too, "
                "such as validation_fraction=0.2."
            )
        return options


def read_seed(name: str, value: Any) -> int:
    """A whole number, or one drawn from the user's own generator, as scikit-learn would draw."""
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return int.from_bytes(value.bytes(7))
    return count(name, value, at_least=0)
