"""The referee for networks, whose least loss is unknown."""

from math import inf

from gdlearn.judging.convergence import earlier
from gdlearn.judging.data import DataReferee
from gdlearn.objective import DataLoss
from gdlearn.run import Run


class NetworkReferee(DataReferee):
    """No loss is below zero, so the distance is the loss itself, as a share of the baseline.

    On noisy data that stays large. The run then ends as "stalled" once its second half has
    added little to its first, unless the fit is so poor that this must be a plateau.

    `never_negative` is False for a user's own loss. `has_target` says that `target_loss` is set.
    """

    default_tol = 1e-4

    def __init__(self, data: DataLoss, tol: float | None, never_negative: bool, has_target: bool):
        super().__init__(data, tol)
        self.never_negative = never_negative
        self.wants_target = has_target and tol is None  # then nothing less is good enough

    @property
    def yardstick(self) -> float:
        """The baseline, or for constant targets a loss that is small beside them."""
        return abs(self.baseline) or 1e-4 * self.loss_of(0 * self.data.r + 1) or 1e-4

    def distance(self, run: Run, loss: float) -> float:
        return loss / self.yardstick if self.never_negative and not self.wants_target else inf

    def is_limited_by_rounding(self, run: Run) -> bool:
        return False

    def has_stalled(self, run: Run, loss: float) -> bool:
        then, lowest = earlier(run, 1 / 2, least=1000), run.notes.lowest
        if then is None or self.wants_target or self.is_on_plateau(loss):
            return False
        return then.lowest - lowest <= 0.05 * abs(lowest) + 10 * self.tol * self.yardstick

    def is_poor(self, run: Run, loss: float) -> bool:
        then = earlier(run, 1 / 2, least=0)
        is_falling = then is not None and then.lowest - run.notes.lowest > 0.1 * self.yardstick
        return self.wants_target or is_falling or self.is_on_plateau(loss)

    def is_on_plateau(self, loss: float) -> bool:
        """Hardly below the baseline, or far from fitting rows that it could learn by heart."""
        data = self.data
        could_fit_all = len(data.g) >= 2 * data.r.size and not data.l2 and self.never_negative
        return self.baseline > 0 and loss > (0.3 if could_fit_all else 0.95) * self.baseline
