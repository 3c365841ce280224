"""The referee for linear models, whose curvature is known."""

from functools import cached_property
from math import inf

import numpy as np

from gdlearn.activations import IDENTITY
from gdlearn.judging.convergence import earlier
from gdlearn.judging.data import DataReferee
from gdlearn.losses import SquaredError
from gdlearn.objective import DataLoss
from gdlearn.run import Review, Run
from gdlearn.spectrum import Spectrum
from gdlearn.support.arrays import column_rms
from gdlearn.support.types import Array
from gdlearn.trace import Reason


class LinearReferee(DataReferee):
    """The distance is the length of Newton's step H^-1 g, relative to theta's.

    For squared error that is exactly the way to the optimum. For another loss, the
    least-squares H is scaled by that loss's typical gradient, to stand in for its own.
    `objective` is the data, or the triangle that replaces them. See `Spectrum` for `offsets`.
    """

    default_tol = 1e-13
    is_smooth = False  # known to have no corner

    def __init__(self, data: DataLoss, tol: float | None, objective: DataLoss, offsets: Array):
        super().__init__(data, tol)
        self.objective, self.offsets = objective, offsets
        is_squared = type(data.loss) is SquaredError
        self.is_quadratic = is_squared and data.network.output_activation is IDENTITY
        if self.is_quadratic:
            self.is_smooth, self.rise_when_unstable = True, 1.0

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.objective, self.offsets)

    def review(self, run: Run, loss: float, may_stall: bool) -> Reason | None:
        # With many columns the spectrum can cost more than a short run does, so it waits.
        if self.tol and not may_stall and len(self.offsets) > 200 and self._is_plainly_far(run):
            run.notes.anchor = run.theta.copy()
            return None
        return super().review(run, loss, may_stall)

    def distance(self, run: Run, loss: float) -> float:
        # A loss that flattens out, as it does behind a sigmoid, has no gradient far away either.
        if not self.is_quadratic and loss > max(self.baseline, run.reference):
            return inf
        newton = self._newton(run.theta)
        size = self._length(run.theta.reshape(newton.shape)) + self.spread
        return float(np.max(self._length(newton) / size))

    def has_stalled(self, run: Run, loss: float) -> bool:
        then, now = self._flat_since(run), run.notes.reviews[-1]
        if then is None:
            return False
        if not self.takes_all_rows:
            return now.distance > 0.5 * then.distance
        if self.is_smooth:
            return now.distance > 0.99 * then.distance
        is_quiet = loss - now.lowest <= 1e-5 * abs(loss) + self.rounding() / 100
        return now.distance > 0.1 * then.distance and is_quiet and self._has_settled(run)

    def is_poor(self, run: Run, loss: float) -> bool:
        if self.takes_all_rows:
            if self.distance(run, loss) <= (1e-3 if run.theta.dtype == np.float32 else 1e-7):
                return False
            # At a corner the gradient does not vanish, and a flat loss is all there is to go by.
            is_exact = abs(loss) <= 1e-9 * self.baseline
            is_in_reach = self.spectrum.condition_number < 1e6
            is_done = is_exact or (self._flat_since(run) and is_in_reach)
            return self.is_smooth or not is_done or loss > max(self.baseline, run.reference)
        # Noise keeps theta off the optimum. It matters if the loss that is left to gain does.
        left_to_gain = np.vdot(self._newton(run.theta), self.objective.gradient(run.theta)) / 2
        return not (left_to_gain <= 0.01 * abs(self.baseline) and loss <= run.reference)

    def sharpness(self, theta: Array) -> float:
        return self.spectrum.L * self.batch_share if self.is_quadratic else super().sharpness(theta)

    def rounding(self) -> float:
        return 100 * float(np.finfo(self.data.X.dtype).eps) * self.baseline

    def _flat_since(self, run: Run) -> Review | None:
        """The review before the last fifth of the run, if the loss has not fallen since."""
        # Momentum's overshoot takes some 1 / (1 - momentum) steps to fade, and is no stall.
        then = earlier(run, 4 / 5, least=200 + int(5 / (1 - self.momentum)))
        lowest = run.notes.lowest
        return then if then and then.lowest - lowest <= 1e-5 * abs(lowest) else None

    def _is_plainly_far(self, run: Run) -> bool:
        """No curvature exceeds the sum of H's diagonal, so |H^-1 g| is at least |g| over that."""
        data, sizes = self.data, self._column_sizes
        sizes = np.where(sizes > 0, sizes, 1.0)
        g = self.objective.gradient(run.theta).reshape(len(sizes), -1)
        diagonal = data.weight(data.n_rows) * data.n_rows + data.l2 / sizes**2
        least = np.linalg.norm(g / sizes, axis=0) / diagonal.sum() / self.stiffness
        size = self._length(run.theta.reshape(g.shape)) + self.spread
        return bool(np.max(least / size) > max(self.tol, self.rounding_limit(run) / 1e4))

    def _newton(self, theta: Array) -> Array:
        g = self.objective.gradient(theta).reshape(-1, self.data.r.shape[1])
        return self.spectrum.newton(g) / self.stiffness

    def _has_settled(self, run: Run) -> bool:
        """Outliers can swamp the loss, so theta's last move is held against the median error."""
        assert run.notes.anchor is not None
        W, b, _ = self.data.layers(run.theta)[0]
        errors = np.sort(np.abs(self.data.X @ W + b - self.data.r), axis=0)
        error = errors[min((len(errors) + len(W)) // 2, len(errors) - 1)]  # len(W) of them are 0
        moved = self._length((run.theta - run.notes.anchor).reshape(-1, len(b)))
        return bool(np.all(moved <= 1e-4 * error + 100 * np.finfo(W.dtype).eps * self.spread))

    def _length(self, weights: Array) -> Array:
        """For each output, how far a change of its weights and bias moves it."""
        length: Array = np.linalg.norm(weights * self._column_sizes, axis=0)
        return length

    @cached_property
    def _column_sizes(self) -> Array:
        X = self.objective.X
        sizes = column_rms(X) * np.sqrt(len(X) / self.data.n_rows)
        column: Array = np.append(sizes, [1.0] * self.objective.network.has_bias)[:, None]
        return column

    @cached_property
    def spread(self) -> Array:
        """Each target's typical distance from its mean, or its size if it is constant."""
        spread, size = column_rms(self.data.r - self.blind_output), column_rms(self.data.r)
        typical: Array = np.where(spread > 1e-7 * size, spread, np.where(size > 0, size, 1.0))
        return typical

    @cached_property
    def stiffness(self) -> Array:
        """For each output, the loss's typical gradient per unit of error."""
        if self.is_quadratic:
            return np.ones(1)
        r = self.data.r
        is_constant = column_rms(r - self.blind_output) < self.spread
        y = np.where(is_constant, r + self.spread, self.blind_output).astype(r.dtype)
        pull = column_rms(self.data.loss.gradient(y, r))
        stiffness: Array = np.where(pull > 0, pull, 1.0) / self.spread
        return stiffness
