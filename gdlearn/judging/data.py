"""What the referees of all models share: with data, there is a yardstick."""

from abc import abstractmethod
from functools import cached_property
from math import inf

import numpy as np

from gdlearn.curvature import greatest_curvature
from gdlearn.judging.convergence import Referee
from gdlearn.judging.divergence import NOISE
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy
from gdlearn.objective import DataLoss
from gdlearn.run import Run
from gdlearn.support.arrays import column_sums
from gdlearn.support.types import Array

SAMPLE = 4096  # rows from which the curvature of a long table is estimated


class DataReferee(Referee):
    """The yardstick is the baseline: the loss of ignoring X and predicting the targets' mean."""

    noise = rise_when_unstable = NOISE

    def __init__(self, data: DataLoss, tol: float | None):
        super().__init__(tol)
        self.data = data
        self.batch_size = data.n_rows
        self.momentum = 0.0

    @abstractmethod
    def is_poor(self, run: Run, loss: float) -> bool:
        """Whether a run that ended here, short of convergence, needs a warning."""

    @cached_property
    def typical_r(self) -> Array:
        """The targets whose mean the baseline predicts."""
        return self.data.r

    @cached_property
    def blind_output(self) -> Array:
        """The baseline's output y, shaped (rows, outputs)."""
        r = self.typical_r
        y = column_sums(r) / len(r)
        if isinstance(self.data.loss, BinaryCrossEntropy | CrossEntropy):
            p = y.clip(1e-7, 1 - 1e-7)
            y = np.log(p / (1 - p) if len(p) == 1 else p)
        return np.full(r.shape, y, r.dtype)

    @cached_property
    def baseline(self) -> float:
        return self.loss_of(self.blind_output)

    def loss_of(self, y: Array) -> float:
        return float(self.data.loss.value(y, self.data.r).sum()) * self.data.weight(len(y))

    def rise(self, run: Run, loss: float) -> float:
        yardstick = max(abs(run.reference), abs(self.baseline))
        return loss / yardstick if yardstick else inf

    def sharpness(self, theta: Array) -> float:
        n = self.data.n_rows
        if n <= SAMPLE:
            return greatest_curvature(self.data, theta) * self.batch_share
        rows = np.random.default_rng(0).choice(n, SAMPLE, replace=False)
        share = 1.0 if self.data.mean else self.batch_size / SAMPLE
        return greatest_curvature(self.data, theta, rows) * share

    @property
    def batch_share(self) -> float:
        """A batch's loss over the whole loss: 1 for a mean, and less for a sum."""
        return 1.0 if self.data.mean else self.batch_size / self.data.n_rows
