"""The referee for networks, whose least loss is unknown."""

from functools import cached_property
from math import inf, sqrt

import numpy as np

from gdlearn.judging.convergence import earlier
from gdlearn.judging.data import DataReferee
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy, SquaredError
from gdlearn.network import forward
from gdlearn.objective import DataLoss
from gdlearn.run import Run
from gdlearn.support.arrays import without_outliers
from gdlearn.support.types import Array

FEW_ROWS = 20


class NetworkReferee(DataReferee):
    """No loss is below zero, so the distance is the loss itself, as a share of the baseline.

    On noisy data that stays large. The run then ends as "stalled" once its second half has
    added little to its first, unless there is plainly more to learn, as on a plateau.

    `never_negative` is False for a user's own loss. `has_target` says that `target_loss` is set,
    and `is_untuned` that the optimizer is the default one.
    """

    default_tol = 1e-4

    def __init__(
        self,
        data: DataLoss,
        tol: float | None,
        never_negative: bool,
        has_target: bool,
        is_untuned: bool,
    ):
        super().__init__(data, tol)
        self.never_negative, self.is_untuned = never_negative, is_untuned
        self.wants_target = has_target and tol is None  # then nothing less is good enough

    @cached_property
    def yardstick(self) -> float:
        """What there is to gain from the baseline; for constant targets, a small loss."""
        to_gain = abs(self.baseline - self.outliers)
        return to_gain or 1e-4 * (self.loss_of(np.ones_like(self.data.r)) or 1)

    @cached_property
    def outliers(self) -> float:
        """The part of the baseline that is due to outlying targets, which a robust fit ignores."""
        if not (self.is_robust and self.never_negative):
            return 0.0
        data, r = self.data, self.data.r
        outlying = data.loss.value(self.blind_output, r)[r != self.typical_r]
        return float(outlying.sum()) * data.weight(data.n_rows)

    @cached_property
    def typical_r(self) -> Array:
        return without_outliers(self.data.r) if self.is_robust else self.data.r

    @property
    def is_robust(self) -> bool:
        return type(self.data.loss) not in (SquaredError, BinaryCrossEntropy, CrossEntropy)

    def distance(self, run: Run, loss: float) -> float:
        return loss / self.yardstick if self.never_negative and not self.wants_target else inf

    def is_limited_by_rounding(self, run: Run) -> bool:
        return False

    def has_stalled(self, run: Run, loss: float) -> bool:
        then, lowest = earlier(run, 1 / 2, least=100), run.notes.lowest
        if then is None or self.wants_target:
            return False
        left = abs(lowest - self.outliers)
        gain = then.lowest - lowest - 10 * self.tol * self.yardstick
        if self.is_robust:  # its gradient never shrinks, so wait for a lull in the jitter
            gain += 4 * (loss - lowest)
        if gain > 0.5 * left or self.is_on_plateau(run, loss):
            return False
        if gain <= 0.05 * left:
            return True
        # At the brisk default rate, gains that leave no pattern come from learning noise by heart.
        could_memorize = 2 * len(self.data.g) > self.data.n_rows and not self.is_robust
        is_slow = gain <= 0.2 * left or (could_memorize and left > 0.1 * self.yardstick)
        return self.is_untuned and is_slow and not self.errors_have_pattern(run.theta)

    def is_poor(self, run: Run, loss: float) -> bool:
        then = earlier(run, 1 / 2, least=0)
        is_falling = then is not None and then.lowest - run.notes.lowest > 0.1 * self.yardstick
        is_falling &= run.reason != "stalled"
        return self.wants_target or is_falling or self.is_on_plateau(run, loss, good_enough=0.3)

    def is_on_plateau(self, run: Run, loss: float, good_enough: float = 0.02) -> bool:
        """Whether the loss, as a share of the baseline, is higher than the data can excuse."""
        share, data = (loss - self.outliers) / self.yardstick * (self.baseline > 0), self.data
        if share > 0.95:
            return True
        if share <= good_enough or data.l2 or not self.never_negative:
            return False
        if data.n_rows < FEW_ROWS:  # too few to show a pattern, and few enough to fit exactly
            return share > (0.1 if len(data.g) >= 2 * data.r.size else 0.5)
        return self.errors_have_pattern(run.theta)

    def errors_have_pattern(self, theta: Array) -> bool:
        """Whether neighbouring rows err the same way. Noise does not do that."""
        x, r, neighbours = self._sample
        y = forward(self.data.layers(theta), x)[1][-1]
        e = self.data.loss.gradient(y, r)
        e = e - e.mean(axis=0)
        around = e[neighbours].mean(axis=1)
        chance = 0.1 + 1 / sqrt(len(x))
        return bool(np.vdot(e, around) > chance * np.linalg.norm(e) * np.linalg.norm(around))

    @cached_property
    def _sample(self) -> tuple[Array, Array, Array]:
        """Up to 1,000 rows and their targets, and for each the numbers of its nearest others."""
        rows = np.random.default_rng(0).permutation(self.data.n_rows)[:1000]
        x = self.data.X[rows]
        z = x - x.mean(axis=0)
        distances = np.einsum("ij,ij->i", z, z) - 2 * z @ z.T  # squared, less a constant per row
        np.fill_diagonal(distances, inf)
        k = min(4, len(x) - 1)
        return x, self.data.r[rows], np.argpartition(distances, k - 1, axis=1)[:, : max(k, 1)]
