"""Telling divergence from overshoot and noise.

A loss that rises is not enough. On a quadratic, stable descent with momentum can raise it
by up to 4 / (1 - momentum)^2 times before it falls, and stochastic descent makes it jitter
for ever. So a run has diverged if its loss has risen further than those can explain, or has
risen at a rate that the curvature proves unstable.
"""

from gdlearn.curvature import largest_stable_rate
from gdlearn.judging.convergence import Referee
from gdlearn.optimizers import Optimizer
from gdlearn.run import Run

NOISE = 10.0  # the rise that stochastic noise or a rough start may cause
BEYOND_HOPE = 1e8  # under way, a run is given this much more room to come back


def has_diverged(
    run: Run, loss: float, optimizer: Optimizer, referee: Referee, is_last: bool
) -> bool:
    """Whether a run whose loss is still finite has diverged. `is_last`: it ends here anyway."""
    # For batch least squares the theory is exact, and any rise at all can be put to it.
    is_exact = is_last and referee.is_quadratic and referee.takes_all_rows
    if loss <= run.notes.lowest or (loss <= run.reference and not is_exact):
        return False
    rise = referee.rise(run, loss) / (1 if is_last else BEYOND_HOPE)
    if rise <= referee.rise_when_unstable and not is_exact:
        return False

    t = max(run.step - 1, 0)
    limit = largest_stable_rate(optimizer, referee.sharpness(run.theta))
    if limit is None:
        return rise > NOISE
    if not optimizer.rate(t) <= limit:
        return loss > run.notes.lowest + referee.rounding()
    slack = 1 - getattr(optimizer, "momentum", 0.0)
    may_overshoot = referee.takes_all_rows or t < 40 / slack
    return rise > max(referee.noise, 8 / slack**2 if may_overshoot and slack < 1 else 0)
