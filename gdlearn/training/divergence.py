"""Telling divergence from overshoot and noise.

A loss that rises is not enough. Stable descent with momentum can raise a quadratic loss many
times over before it falls, and stochastic descent makes it jitter for ever. So a run has
diverged if its loss has risen further than those explain, or at a rate that is known unstable.
"""

from math import isfinite
from typing import Any

import numpy as np

from gdlearn.least_squares import LeastSquares, is_least_squares
from gdlearn.support.arrays import ROUNDING, per_run
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState

NOISE = 10.0  # the rise that noisy batches or a rough start may cause
BEYOND_RECOVERY = 1e8  # before its end, a run is given this much more room to come back
OVERSHOOT = 8  # over (1 - momentum)^2: twice the most that a quadratic loss can rise
OVERSHOOT_STEPS = 40  # times 1 / (1 - momentum): the steps in which an overshoot fades


def has_diverged(setup: Setup, state: TrainingState, margin: float = 1.0) -> bool:
    loss, optimizer = state.check.scaled_loss, setup.optimizer
    if not isfinite(loss) or loss <= state.lowest_loss:
        return not isfinite(loss)
    # For batch least squares the theory is exact, and any rise at all can be put to it.
    is_exact = margin == 1 and isinstance(setup.objective, LeastSquares)
    allowed = NOISE if setup.dataset else 0.0 if margin == 1 else 1.0
    rise = float(relative_rise(setup, state)) / margin if loss > state.first_loss else 0.0
    is_bowl = setup.dataset and is_least_squares(setup.dataset.train)  # one limit holds everywhere
    if rise <= (1 if is_bowl else allowed) and not is_exact:
        return False

    t, limit = max(state.step - 1, 0), setup.stable_rate(state.estimate)
    if limit is None:  # an adaptive rule's steps are bounded, and one chunk's loss says little
        is_chunk = state.since > 0 and state.step - state.since <= setup.epoch
        return rise > (BEYOND_RECOVERY if is_chunk else NOISE)
    if not optimizer.rate(t) <= limit:
        baseline = setup.dataset.baseline if setup.dataset else 0.0
        return bool(
            loss - state.lowest_loss > ROUNDING * np.finfo(state.theta.dtype).eps * baseline
        )
    slack = 1 - getattr(optimizer, "momentum", 0.0)
    may_overshoot = slack < 1 and (setup.is_full_batch or t < OVERSHOOT_STEPS / slack)
    return rise > max(allowed, OVERSHOOT / slack**2 * may_overshoot)


def relative_rise(setup: Setup, state: TrainingState) -> Any:
    """How high the loss is, on the problem's own scale. It takes a stack of runs too."""
    loss, theta = state.check.scaled_loss, state.estimate
    if dataset := setup.dataset:
        return loss / np.maximum(abs(state.first_loss), abs(dataset.baseline))
    # A bare f has no natural zero, so its scale is how far it fell, or was expected to fall.
    start = state.history.first_theta(theta.dtype).reshape(theta.shape)
    has_moved = np.abs(theta - start).max(axis=-1) > 1e-8 * np.abs(start).max(axis=-1)
    g = setup.objective.gradient(start)
    expected = per_run(setup.optimizer.rate(0)) * np.vecdot(g, g)
    rise = (loss - state.first_loss) / np.fmax(state.first_loss - state.lowest_loss, expected)
    return np.where(has_moved & (loss >= state.highest_loss), rise, 0.0)
