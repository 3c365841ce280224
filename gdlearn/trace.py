"""The record of a run."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from gdlearn.support.types import Array

Reason: TypeAlias = Literal[
    "target_loss",
    "converged",
    "max_steps",
    "max_epochs",
    "stalled",
    "early_stopping",
    "callback",
    "diverged",
    "interrupted",
]


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """What happened in a run, in the user's own units.

    One entry for each check:
        step: the updates made so far.
        loss: the loss on all the training data. The first is before any update.
        validation_loss: the loss on the held-out rows; NaN where none are held out.
        gradients: the single-sample gradients spent so far.
        learning_rate: the rate of the next step. For a line search, the rate that it last found.

    path, path_step: the flat parameters at the checks, (checks, parameters), and their steps.
        A long record is thinned evenly: see `gdlearn.training.history`.
    theta: the final parameters. After early stopping they are the best ones, of `best_step`.
    reason: why the run ended.
    n_rows: the number of training rows.
    """

    step: Array
    loss: Array
    validation_loss: Array
    gradients: Array
    path: Array
    path_step: Array
    theta: Array
    reason: Reason
    n_rows: int
    best_step: int | None = None
    learning_rate: Array = field(default_factory=lambda: np.empty(0))

    @property
    def n_steps(self) -> int:
        """The updates made."""
        return int(self.step[-1])

    @property
    def n_gradients(self) -> int:
        """The single-sample gradients spent on the updates."""
        return int(self.gradients[-1])

    @property
    def epoch(self) -> Array:
        """The passes over the training rows made by each check."""
        return self.gradients / self.n_rows

    def __repr__(self) -> str:
        return (
            f"Trace(reason={self.reason!r}, n_steps={self.n_steps}, "
            f"loss={self.loss[0]:.6g} -> {self.loss[-1]:.6g})"
        )
