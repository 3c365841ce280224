"""A model's rows as the descent sees them, and the facts that follow from them alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdlearn.least_squares import LeastSquares
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy, SquaredError
from gdlearn.objective import DataLoss
from gdlearn.shortcuts.qr import as_least_squares
from gdlearn.support.arrays import column_rms
from gdlearn.support.types import Array
from gdlearn.training.separation import separating_columns


@dataclass(frozen=True, eq=False)
class Dataset:
    """Each fact is worked out when it is first needed."""

    train: DataLoss
    units: Array  # (outputs,): what turns each output's part of L into the user's units
    rounding: Callable[[], Array]  # how far a cell of each column may lie from its true number
    l2: float = 0.0  # as the user reads it
    reports_penalty: bool = True  # whether the trace's loss includes it
    validation: DataLoss | None = None  # the rows whose loss the trace reports
    held_out: DataLoss | None = None  # the rows that pick the best weights
    feature_names: tuple[str, ...] | None = None
    is_standardized: bool = True
    is_classification: bool = False
    has_own_loss: bool = False

    @cached_property
    def least_squares(self) -> LeastSquares:
        return as_least_squares(self.train, self.rounding)

    @cached_property
    def baseline(self) -> float:
        """The loss of ignoring X: of predicting the mean, or under a robust loss the median."""
        loss, y_true = self.train.loss_function, self.train.y_true
        weights = np.broadcast_to(self.train.weight, (len(y_true), 1))
        y_pred = (weights * y_true).sum(axis=0) / weights.sum()
        if isinstance(loss, BinaryCrossEntropy | CrossEntropy):  # they take logits
            p = y_pred.clip(1e-7, 1 - 1e-7)
            y_pred = np.log(p if isinstance(loss, CrossEntropy) else p / (1 - p))
        elif not isinstance(loss, SquaredError) and not self.is_classification:
            y_pred = np.median(y_true, axis=0)
        return self.loss_of(y_pred)

    def loss_of(self, y_pred: Array | float) -> float:
        """The loss of giving every row the same output."""
        y_true = self.train.y_true
        values = self.train.loss_function.value(np.full(y_true.shape, y_pred, y_true.dtype), y_true)
        return float((self.train.weight * values).sum())

    @cached_property
    def separating_columns(self) -> list[int]:
        """The columns by which a linear classifier's loss falls for ever, if there are any."""
        train = self.train
        can_separate = self.is_classification and train.network.is_linear and not train.penalty
        return separating_columns(train) if can_separate else []

    @cached_property
    def sizes(self) -> tuple[Array, Array]:
        """The typical size of each column of [X, 1], shaped (columns, 1), and of each target."""
        X, y_true = self.train.X, self.train.y_true
        columns = np.append(column_rms(X), [1.0] * self.train.network.has_bias)
        return columns[:, None], np.where(y_true.any(axis=0), column_rms(y_true), 1.0)

    def row_lengths_squared(self) -> Array:
        """|[x, 1]|^2 times the row's own weight: on least squares, the curvature of its loss."""
        train = self.train
        lengths = np.vecdot(train.X, train.X).astype(float) + train.network.has_bias
        return np.asarray(lengths * np.ravel(train.weight) * (train.n_rows if train.is_mean else 1))

    def column_name(self, j: int) -> str:
        return repr(self.feature_names[j]) if self.feature_names else str(j)
