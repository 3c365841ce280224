"""The referee for linear classifiers, whose loss may have no minimum."""

from math import inf

import numpy as np

from gdlearn.judging.linear import LinearReferee
from gdlearn.run import Run
from gdlearn.support.types import Array
from gdlearn.trace import Reason


class LogisticReferee(LinearReferee):
    """Classes that a plane separates have no best weights.

    A row's margins are its own class's logit minus each other one. If some change of theta
    widens margins and narrows none, the loss falls for ever along it.
    """

    default_tol = 1e-11
    is_smooth = True

    def review(self, run: Run, loss: float, may_stall: bool) -> Reason | None:
        if self.tol and may_stall and self.is_separated(run, loss):
            return "stalled"
        return super().review(run, loss, may_stall)

    def distance(self, run: Run, loss: float) -> float:
        # Where the model is sure of most rows, the loss is far flatter than least squares'.
        # So a small Newton step is believed only if the loss rises just ahead of the run.
        distance, anchor = super().distance(run, loss), run.notes.anchor
        if distance > max(self.tol, self.rounding_limit(run)) or anchor is None:
            return distance
        theta = run.theta.astype(float)
        heading = theta - anchor if (theta != anchor).any() else theta
        reach = max(self.tol, 1e-3) * np.abs(theta).max() / (np.abs(heading).max() or 1.0)
        rises = self.data.measure(theta + reach * heading)[0] >= self.data.measure(theta)[0]
        return distance if rises and not self.is_separated(run, loss) else inf

    def rounding_limit(self, run: Run) -> float:
        return 10 * float(np.finfo(run.theta.dtype).eps)

    def is_poor(self, run: Run, loss: float) -> bool:
        return self.is_separated(run, loss) or super().is_poor(run, loss)

    def is_separated(self, run: Run, loss: float) -> bool:
        if self.data.l2 or run.notes.anchor is None:
            return False
        margins = self._margins(run.theta)
        # The first plane that separates may graze a row, so the loss has to be small as well.
        if loss < 0.01 * self.baseline and margins.min() >= 0:
            return True
        # Where only some rows can be separated, it shows once those are well clear of the
        # plane and the others have stopped moving.
        widening = self._margins(run.theta - run.notes.anchor)
        still = max(1e-5, 1e4 * float(np.finfo(run.theta.dtype).eps)) * min(widening.max(), 1)
        if widening.max() < 0.01 or widening.min() < -still:
            return False
        return bool(margins[widening > 10 * still].min() > 4)

    def _margins(self, theta: Array) -> Array:
        W, b, _ = self.data.network.layers(theta)[0]
        logits, r = self.data.X @ W + b, self.data.r
        own = (logits * r).sum(axis=1, keepdims=True)
        margins: Array = logits * (2 * r - 1) if len(b) == 1 else own - logits
        return margins
