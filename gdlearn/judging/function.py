"""The referee for a bare function, of which nothing is known in advance."""

from math import inf, sqrt

import numpy as np

from gdlearn.curvature import greatest_curvature, hessian_times
from gdlearn.judging.convergence import Referee, earlier
from gdlearn.objective import Function
from gdlearn.run import Run
from gdlearn.support.types import Array


class FunctionReferee(Referee):
    """Converged: the function curves up in every direction, and Newton's step is tiny.

    That takes a whole Hessian, so it is tried only once theta has nearly stopped, and only
    where `can_afford_hessian`. Otherwise a run that has arrived ends as "stalled".
    """

    default_tol = 1e-9
    noise = rise_when_unstable = 1.0

    def __init__(
        self, function: Function, start: Array, tol: float | None, can_afford_hessian: bool
    ):
        super().__init__(tol)
        self.function, self.start, self.can_afford_hessian = function, start, can_afford_hessian

    def distance(self, run: Run, loss: float) -> float:
        theta, anchor = run.theta, run.notes.anchor
        # Each coordinate is held to its own size, or to the way that it has come.
        size = np.maximum(np.abs(theta), np.abs(theta - self.start))
        size = np.maximum(size, 1e-3 * (size.max() or 1.0))
        is_moving = anchor is None or (np.abs(theta - anchor) > sqrt(self.tol) * size).any()
        if is_moving or not self.can_afford_hessian:
            return inf
        H = np.array([hessian_times(self.function, theta, v) for v in np.eye(len(theta))])
        if not np.isfinite(H).all():
            return inf
        curvatures, directions = np.linalg.eigh((H + H.T) / 2)
        if not curvatures[0] > 1e-12 * curvatures[-1] > 0:
            return inf
        # Differences of rounded numbers can fake a curvature, so look that the loss does rise.
        aside = 1e-3 * size.max() * directions[:, 0]
        if not min(self.function.f(theta + aside), self.function.f(theta - aside)) > loss:
            return inf
        newton = directions @ (self.function.gradient(theta) @ directions / curvatures)
        return float(np.max(np.abs(newton) / size))

    def has_stalled(self, run: Run, loss: float) -> bool:
        then, anchor = earlier(run, 1 / 2, least=100), run.notes.anchor
        if then is None or anchor is None:
            return False
        # Leaving a plateau, theta moves a little more each time, long before the loss shows it.
        moved = np.abs(run.theta - anchor).max()
        is_still = bool(moved <= 1e-15 * np.abs(run.theta - self.start).max())
        gain, whole_gain = then.lowest - loss, run.reference - run.notes.lowest
        return is_still and abs(gain) <= 1e-15 * whole_gain

    def sharpness(self, theta: Array) -> float:
        return greatest_curvature(self.function, theta)

    def rise(self, run: Run, loss: float) -> float:
        # With no data there is no natural size of loss. A run that starts at the minimum
        # rises by any factor at all, so it must also have moved, and still be climbing.
        has_moved = np.abs(run.theta - self.start).max() > 1e-8 * np.abs(self.start).max()
        if not has_moved or loss < run.notes.highest:
            return 0.0
        span = max(abs(run.reference), run.reference - run.notes.lowest)
        return 1 + (loss - run.reference) / span if span else inf
