"""A model's shared keywords, checked. Constructors check nothing, as scikit-learn asks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.guards import check_optimizer
from gdlearn.judging.stopping import Limits
from gdlearn.optimizers import Optimizer
from gdlearn.support.settings import choice, count, flag, number
from gdlearn.trace import Reason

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
    is_partial: bool  # for `partial_fit`: one epoch, whatever happens in it

    @classmethod
    def of(cls, model: Estimator, is_partial: bool) -> Options:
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
            is_partial=is_partial,
        )
        if options.patience and not options.validation_fraction:
            raise ValueError(
                "patience watches the loss on held-out rows, so set validation_fraction too, "
                "such as validation_fraction=0.2."
            )
        return replace(options, tol=0) if is_partial else options

    def limits(self, step: int, epoch: int, default_budget: int) -> Limits:
        """For a run that stands at `step`, and has `epoch` steps in an epoch."""
        every = self.check_every or epoch
        if self.is_partial:
            return Limits(step + epoch, "max_epochs", every, patience=self.patience and inf)
        budgets: list[tuple[int, Reason]] = []
        if self.max_steps is not None:
            budgets.append((self.max_steps, "max_steps"))
        if self.max_epochs is not None:
            budgets.append((self.max_epochs * epoch, "max_epochs"))
        default: tuple[int, Reason] = (default_budget, "max_steps")
        steps, reason = min(budgets, default=default)
        target = -inf if self.target_loss is None else self.target_loss
        return Limits(step + steps, reason, every, target, self.patience, not budgets)


def read_seed(name: str, value: Any) -> int:
    """A whole number, or one drawn from the user's own generator, as scikit-learn would draw."""
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return int.from_bytes(value.bytes(7))
    return count(name, value, at_least=0)
