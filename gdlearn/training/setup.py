"""A run's setup: all that stays the same from its first step to its last."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from math import ceil
from typing import Any

import numpy as np

from gdlearn.curvature import extreme_curvatures, largest_stable_rate
from gdlearn.dropout import with_dropout
from gdlearn.least_squares import LeastSquares, is_least_squares
from gdlearn.newton import Newton
from gdlearn.objective import DataLoss, Function, Objective
from gdlearn.optimizers import Optimizer
from gdlearn.sampling import Sampler
from gdlearn.shortcuts.chunks import in_chunks
from gdlearn.support.types import Array
from gdlearn.trace import Reason
from gdlearn.training import recipe
from gdlearn.training.dataset import Dataset
from gdlearn.training.state import TrainingState

CONVEX_STEPS, NETWORK_STEPS, LEAST_EPOCHS = 100_000, 20_000, 20  # the default budgets
NEWTON_STEPS = 1000  # its steps are costly, and where it works at all it needs a few dozen
CURVATURE_ROWS = 4096  # the curvature of a longer table is estimated from this many rows
MAX_BATCH_NUMBERS = 2**28  # a mini-batch's rows times the network's units


@dataclass(frozen=True)
class Stopping:
    """The caller's keywords on when to check and when to stop. None leaves one open."""

    max_steps: int | None = None
    max_epochs: int | None = None
    target_loss: float | None = None
    tol: float | None = None
    check_every: int | None = None
    patience: float | None = None

    @property
    def has_budget(self) -> bool:
        return self.max_steps is not None or self.max_epochs is not None


@dataclass(frozen=True, eq=False)
class Setup:
    """What is minimized, by which rule, and for how long."""

    source: Dataset | Function
    optimizer: Optimizer
    stopping: Stopping
    dropout: float = 0.0
    seed: int = 0  # for dropout's masks
    progress: bool | None = False
    backprop: Callable[[DataLoss], Objective] | None = None  # gives a batch the user's gradient

    def __post_init__(self) -> None:
        units = sum(self.dataset.train.network.sizes[1:]) if self.dataset else 1
        if self.batch_size * units > MAX_BATCH_NUMBERS and (self.dropout or not self.is_full_batch):
            raise ValueError(
                f"batch_size={self.batch_size:,} times the network's units is over the limit of "
                f"{MAX_BATCH_NUMBERS:,}. Use smaller batches."
            )

    @cached_property
    def dataset(self) -> Dataset | None:
        """None for a bare function."""
        return self.source if isinstance(self.source, Dataset) else None

    @cached_property
    def objective(self) -> Objective:
        """The loss on all training rows, in the form that is quickest to compute."""
        if isinstance(self.source, Function):
            return self.source
        is_exact = self.is_full_batch and is_least_squares(self.source.train)
        return self.source.least_squares if is_exact else in_chunks(self.source.train)

    @cached_property
    def reported(self) -> Objective:
        """The loss that the trace shows: the objective, less a penalty that nobody asked for."""
        if self.dataset is None or self.dataset.reports_penalty:
            return self.objective
        return in_chunks(replace(self.dataset.train, penalty=None))

    @property
    def n_rows(self) -> int:
        return self.dataset.train.n_rows if self.dataset else 1

    @cached_property
    def batch_size(self) -> int:
        return min(self.optimizer.batch_size or self.n_rows, self.n_rows)

    @cached_property
    def is_full_batch(self) -> bool:
        """Whether each step takes every row once, so that the gradient has no noise."""
        size, sampling = self.optimizer.batch_size, self.optimizer.sampling
        if not self.dataset:
            return True
        if size is None:
            return not callable(sampling)
        return size >= self.n_rows and sampling in ("shuffle", "cyclic")

    @cached_property
    def epoch(self) -> int:
        """The steps in one pass over the rows."""
        return ceil(self.n_rows / self.batch_size)

    @cached_property
    def check_every(self) -> int:
        usual = recipe.check_every(self.epoch) if self.holds_out_by_default else self.epoch
        return self.stopping.check_every or usual

    @property
    def holds_out_by_default(self) -> bool:
        return bool(self.dataset and self.dataset.held_out and not self.stopping.patience)

    @property
    def budget(self) -> tuple[int, Reason]:
        """The most steps that one call takes, and the reason that it then gives."""
        budgets: list[tuple[int, Reason]] = []
        if self.stopping.max_steps is not None:
            budgets.append((self.stopping.max_steps, "max_steps"))
        if self.stopping.max_epochs is not None:
            budgets.append((self.stopping.max_epochs * self.epoch, "max_epochs"))
        steps = NETWORK_STEPS if self.is_network else CONVEX_STEPS
        steps = NEWTON_STEPS if isinstance(self.optimizer, Newton) else steps
        default: tuple[int, Reason] = (max(steps, LEAST_EPOCHS * self.epoch), "max_steps")
        return min(budgets, default=default)

    @property
    def is_network(self) -> bool:
        return self.dataset is not None and not self.dataset.train.network.is_linear

    def sampler(self, state: TrainingState) -> Sampler:
        return Sampler(self.optimizer.sampling, self.n_rows, self.batch_size, state.sampler)

    def batches(self, state: TrainingState) -> Iterator[Objective]:
        """The objective of each step from `state.step` on."""
        batches: Iterator[Any] = repeat(self.objective)
        if self.dataset and not self.is_full_batch:
            batches = map(self.dataset.train.on, self.sampler(state).rows(state.step))
        elif self.dataset and (self.dropout or self.backprop):  # they take the table as it is
            batches = repeat(self.dataset.train)
        if self.backprop:
            return map(self.backprop, batches)
        return (
            with_dropout(batches, self.dropout, self.seed, state.step) if self.dropout else batches
        )

    def lambda_max(self, theta: Array) -> float:
        """The greatest curvature of an average batch's loss."""
        objective = self.objective
        if self.dataset and is_least_squares(self.dataset.train):
            objective = self.dataset.least_squares
        elif isinstance(objective, DataLoss) and objective.n_rows > CURVATURE_ROWS:
            rows = np.random.default_rng(0).choice(objective.n_rows, CURVATURE_ROWS, replace=False)
            objective = objective.on(rows)
        is_sum = isinstance(objective, DataLoss) and not objective.is_mean
        share = self.batch_size / objective.n_rows if is_sum else 1.0
        if isinstance(objective, LeastSquares):
            return share * objective.spectrum.lambda_max
        return share * extreme_curvatures(objective, theta)[1]

    def stable_rate(self, theta: Array) -> float | None:
        """The largest stable rate near theta, where the theory gives one for this rule."""
        if largest_stable_rate(self.optimizer, 1.0) is None:
            return None
        return largest_stable_rate(self.optimizer, self.lambda_max(theta))
