"""The search for a rate eta along a downhill direction d.

A step is too long unless the loss falls by enough (Armijo's condition). It is too short unless
the slope along d has flattened by enough (the curvature condition). Together these are Wolfe's
conditions.
"""

from math import inf, isfinite, nan
from typing import NamedTuple

import numpy as np

from gdlearn.objective import Objective
from gdlearn.optimizers import State
from gdlearn.support.arrays import ROUNDING
from gdlearn.support.types import Array

DECREASE = 1e-4  # a step must win this share of the fall that the first slope promises
FLATTER, NEARLY_FLAT = 0.9, 0.01  # what a rough and a close search leave of the first slope
MAX_CUTS = 100


class Trial(NamedTuple):
    eta: float
    loss: float
    slope: float  # g . d


def goldstein(batch: Objective, state: State, d: Array, here: Trial) -> Trial | None:
    """The whole step d, if the loss alone shows it to be good. That saves a gradient."""
    loss = batch.loss(state.theta + d)
    state.n_gradients += batch.n_rows
    is_good = FLATTER * here.slope < loss - here.loss < DECREASE * here.slope
    return Trial(1.0, loss, nan) if is_good else None


def wolfe(batch: Objective, state: State, d: Array, here: Trial, eta: float, share: float) -> Trial:
    """From the guess eta, close in on a good rate between one too short and one too long."""
    theta, flat = state.theta, share * -here.slope
    rounding = ROUNDING * float(np.finfo(theta.dtype).eps) * abs(here.loss)
    short, long, n_cuts = here, Trial(inf, nan, nan), 0
    while n_cuts < MAX_CUTS and short.loss > -inf and short.eta < inf:
        loss, g = batch.loss_and_gradient(theta + eta * d)
        state.n_gradients += batch.n_rows
        trial = Trial(eta, loss, float(g @ d))
        has_fallen = loss < here.loss + DECREASE * eta * here.slope
        # Near a minimum rounding hides the fall, but not the slope (Hager and Zhang).
        is_level = abs(loss - here.loss) <= rounding and trial.slope <= flat
        if not (has_fallen or is_level):
            long = trial
        elif (share == FLATTER and trial.slope >= -flat) or (n_cuts and abs(trial.slope) <= flat):
            short = trial  # a close search takes one secant step at least, which on a bowl is exact
            break
        elif trial.slope >= 0:
            long = trial
        else:
            short = trial
        if long.eta < inf:
            n_cuts += 1
            if np.array_equal(theta + short.eta * d, theta + long.eta * d):
                break
        eta = _next_guess(short, long, may_interpolate=n_cuts % 3 > 0)
    return here if np.array_equal(theta + short.eta * d, theta) else short


def _next_guess(short: Trial, long: Trial, may_interpolate: bool) -> float:
    """Where the slope would be zero if it changed evenly (the secant method), or else halfway."""
    width = long.eta - short.eta
    if long.eta == inf:
        return 4 * short.eta
    if not isfinite(long.loss + long.slope):
        return short.eta + width / 10
    if may_interpolate and long.slope >= 0 > short.slope:
        return short.eta + width * short.slope / (short.slope - long.slope)
    return short.eta + width / 2
