"""Has the run arrived? A referee knows enough about one kind of objective to say.

"converged" is a claim about the distance to the minimum. A small gradient or a flat loss
does not prove it, since a plateau and a narrow valley have both. Those are "stalled".
"""

from abc import ABC, abstractmethod
from math import sqrt

import numpy as np

from gdlearn.run import Review, Run
from gdlearn.support.types import Array
from gdlearn.trace import Reason


class Referee(ABC):
    """`tol` is the distance that counts as arrived. None asks for `default_tol`; 0 for no test."""

    default_tol: float
    takes_all_rows = True  # whether each step sees the whole objective, and so has no noise
    is_quadratic = False
    noise: float  # the rise that proves nothing, at a stable rate without momentum
    rise_when_unstable: float  # the rise that shows divergence, at a rate above the stable limit

    def __init__(self, tol: float | None):
        self.tol = self.default_tol if tol is None else tol

    @abstractmethod
    def distance(self, run: Run, loss: float) -> float:
        """How far the minimum is, relative to the problem's size; inf where it cannot be told."""

    @abstractmethod
    def has_stalled(self, run: Run, loss: float) -> bool:
        """Whether more steps would be wasted."""

    @abstractmethod
    def sharpness(self, theta: Array) -> float:
        """The greatest curvature L of the loss that an average batch has."""

    @abstractmethod
    def rise(self, run: Run, loss: float) -> float:
        """How many times higher the loss is than it has any reason to be."""

    def rounding(self) -> float:
        """A change of the loss that rounding alone could cause."""
        return 0.0

    def review(self, run: Run, loss: float, may_stall: bool) -> Reason | None:
        """Test for convergence or a stall, and note how the run stands."""
        if not self.tol:
            return None
        notes, distance = run.notes, self.distance(run, loss)
        notes.reviews += (Review(run.step, notes.lowest, distance),)
        reason: Reason | None = None
        if distance <= self.tol or self.is_limited_by_rounding(run):
            reason = "converged"
        elif may_stall and self.has_stalled(run, loss):
            reason = "stalled"
        notes.anchor = run.theta.copy()
        return reason

    def still_converged(self, run: Run, loss: float) -> bool:
        """Whether a run that had converged has nothing left to do under the present settings."""
        if not self.tol or not run.notes.reviews:
            return False
        distance = self.distance(run, loss)
        is_as_it_was = distance <= run.notes.reviews[-1].distance
        return distance <= self.tol or (is_as_it_was and self.is_limited_by_rounding(run))

    def is_limited_by_rounding(self, run: Run) -> bool:
        """Whether the distance is tiny, and has stopped shrinking."""
        then, distance = earlier(run, 3 / 4, least=8), run.notes.reviews[-1].distance
        is_close = distance <= self.rounding_limit(run)
        return is_close and then is not None and 0.99 * then.distance <= distance

    def rounding_limit(self, run: Run) -> float:
        """The greatest distance that rounding may be blamed for: half of all digits."""
        return sqrt(np.finfo(run.theta.dtype).eps)


def earlier(run: Run, share: float, least: int) -> Review | None:
    """The last review within the first `share` of the run, and `least` or more steps ago."""
    since = run.notes.since
    step = min(since + share * (run.step - since), run.step - least)
    reviews = [review for review in run.notes.reviews if review.step <= step][-2:]
    # With momentum the distance swings, and one review alone may have caught it near zero.
    return reviews[-1]._replace(distance=max(r.distance for r in reviews)) if reviews else None
