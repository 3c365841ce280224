"""The referees for linear models, whose curvature is known."""

from functools import cached_property
from math import inf

import numpy as np

from gdlearn.activations import IDENTITY
from gdlearn.judging.convergence import earlier
from gdlearn.judging.data import DataReferee
from gdlearn.losses import SquaredError
from gdlearn.objective import DataLoss
from gdlearn.run import Run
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

    def __init__(self, data: DataLoss, tol: float | None, objective: DataLoss, offsets: Array):
        super().__init__(data, tol)
        self.objective, self.offsets = objective, offsets
        is_squared = type(data.loss) is SquaredError
        self.is_quadratic = is_squared and data.network.output_activation is IDENTITY
        if self.is_quadratic:
            self.rise_when_unstable = 1.0

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.objective, self.offsets)

    def distance(self, run: Run, loss: float) -> float:
        # A loss that flattens out, as it does behind a sigmoid, has no gradient far away either.
        if not self.is_quadratic and loss > max(self.baseline, run.reference):
            return inf
        newton = self._newton(run.theta)
        size = self._length(run.theta.reshape(newton.shape)) + self.spread
        return float(np.max(self._length(newton) / size))

    def has_stalled(self, run: Run, loss: float) -> bool:
        then, now = earlier(run, 2 / 3, least=200), run.notes.reviews[-1]
        if then is None or then.lowest - now.lowest > 1e-5 * abs(now.lowest):
            return False
        if not self.takes_all_rows:
            return now.distance > 0.5 * then.distance
        return now.distance > 0.99 * then.distance and self._has_settled(run)

    def is_poor(self, run: Run, loss: float) -> bool:
        if self.takes_all_rows and (self.is_smooth or run.reason != "stalled"):
            return not self.distance(run, loss) <= 1e-6
        if self.takes_all_rows:  # at a corner the gradient does not vanish, so it cannot tell
            return self.spectrum.condition_number > 1e6 or loss > max(self.baseline, run.reference)
        # Noise keeps theta off the optimum. It matters if the loss that is left to gain does.
        left_to_gain = np.vdot(self._newton(run.theta), self.objective.gradient(run.theta)) / 2
        return not (left_to_gain <= 0.01 * abs(self.baseline) and loss <= run.reference)

    @property
    def is_smooth(self) -> bool:
        return self.is_quadratic

    def sharpness(self, theta: Array) -> float:
        return self.spectrum.L * self.batch_share if self.is_quadratic else super().sharpness(theta)

    def rounding(self) -> float:
        return 100 * float(np.finfo(self.data.X.dtype).eps) * self.baseline

    def _newton(self, theta: Array) -> Array:
        g = self.objective.gradient(theta).reshape(-1, self.data.r.shape[1])
        return self.spectrum.newton(g) / self.stiffness

    def _has_settled(self, run: Run) -> bool:
        """Outliers can swamp the loss, so theta's last move is held against the median error."""
        if self.is_smooth or run.notes.anchor is None:
            return self.is_smooth
        W, b, _ = self.data.layers(run.theta)[0]
        error = np.median(np.abs(self.data.X @ W + b - self.data.r), axis=0)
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
        return np.append(sizes, [1.0] * self.objective.network.has_bias)[:, None]

    @cached_property
    def spread(self) -> Array:
        """Each target's typical distance from its mean, or its size if it is constant."""
        spread, size = column_rms(self.data.r - self.blind_output), column_rms(self.data.r)
        return np.where(spread > 1e-7 * size, spread, np.where(size > 0, size, 1.0))

    @cached_property
    def stiffness(self) -> Array:
        """For each output, the loss's typical gradient per unit of error."""
        if self.is_quadratic:
            return np.ones(1)
        pull = column_rms(self.data.loss.gradient(self.blind_output, self.data.r))
        stiffness: Array = np.where(pull > 0, pull, 1.0) / self.spread
        return stiffness


class LogisticReferee(LinearReferee):
    """It also knows that classes which a plane separates have no best weights.

    A row's margins are its own class's logit minus each other one. If some change of theta
    widens margins and narrows none, the loss falls for ever along it.
    """

    default_tol = 1e-10
    is_smooth = True

    def review(self, run: Run, loss: float, may_stall: bool) -> Reason | None:
        if self.tol and self.is_separated(run, loss):
            run.notes.anchor = run.notes.anchor if may_stall else run.theta.copy()
            return "stalled" if may_stall else None
        return super().review(run, loss, may_stall)

    def is_poor(self, run: Run, loss: float) -> bool:
        return self.is_separated(run, loss) or super().is_poor(run, loss)

    def is_separated(self, run: Run, loss: float) -> bool:
        if self.data.l2 or run.notes.anchor is None:
            return False
        # The first plane that separates may graze a row, so the loss has to be small as well.
        if loss < 0.01 * self.baseline and self._margins(run.theta).min() >= 0:
            return True
        # Where only some rows can be separated, it shows once the others have stopped moving.
        widening = self._margins(run.theta - run.notes.anchor)
        least = max(1e-5, 1000 * float(np.finfo(run.theta.dtype).eps))
        return bool(widening.max() > 0.01 and widening.min() > -least * min(widening.max(), 1))

    def _margins(self, theta: Array) -> Array:
        W, b, _ = self.data.network.layers(theta)[0]
        logits, r = self.data.X @ W + b, self.data.r
        own = (logits * r).sum(axis=1, keepdims=True)
        margins: Array = logits * (2 * r - 1) if len(b) == 1 else own - logits
        return margins
