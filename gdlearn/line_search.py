"""Rules that need no learning rate: each picks a direction, and searches along it for the rate."""

from dataclasses import dataclass, field
from math import inf, isfinite, isnan, nan
from typing import Any, ClassVar

import numpy as np

from gdlearn.objective import Objective
from gdlearn.optimizers import Optimizer, State
from gdlearn.support.types import Array, Memory

DECREASE = 1e-4  # Armijo's constant: a step must win this share of what the slope promises
MAX_TRIALS = 100
ROUNDING = 256  # times eps: a relative change of the loss that rounding alone could cause


@dataclass(frozen=True, repr=False, kw_only=True)
class LineSearch(Optimizer):
    """theta += eta * d, with d from `direction` and eta from `search`. It takes all rows."""

    learning_rate: Any = field(default=None, init=False)
    batch_size: None = field(default=None, init=False)
    sampling: str = field(default="cyclic", init=False)
    clip_norm: None = field(default=None, init=False)

    memory: ClassVar[tuple[str, ...]] = ("gradient", "direction")  # those of the last step

    # A direction that is built from the curvature has the right length already, so a rough
    # search will do. Without that, the search goes on until the slope is nearly flat.
    knows_length: ClassVar[bool] = False

    def direction(self, batch: Objective, g: Array, state: State) -> Any:
        """d, which points downhill."""
        raise NotImplementedError

    def step(self, batch: Objective, g: Array, state: State) -> Any:
        d = self.direction(batch, g, state)
        eta = self.search(batch, g, d, state)
        state.memory.update(gradient=g.copy(), direction=d, rate=np.array(eta))
        return eta * d if eta else np.zeros_like(g)

    def search(self, batch: Objective, g: Array, d: Array, state: State) -> float:
        """A rate that meets Wolfe's conditions, or 0 if no step along d lowers the loss.

        The loss must fall by enough (Armijo's condition), so the step is not too long. The slope
        along d must flatten by enough (the curvature condition), so the step is not too short.
        """
        theta, loss_0, slope_0 = state.theta, float(state.memory["loss"]), float(g @ d)
        if isnan(loss_0):
            loss_0 = batch.loss(theta)
        if not slope_0 < 0:
            return 0.0
        flat = (0.9 if self.knows_length else 0.01) * -slope_0
        rounding = ROUNDING * float(np.finfo(theta.dtype).eps) * abs(loss_0)
        short, long = (0.0, slope_0, loss_0), (inf, nan, nan)  # (eta, slope, loss) at each end
        eta = 1.0 if self.knows_length else self._first_trial(slope_0, d, state.memory)
        for trial in range(MAX_TRIALS):
            loss, g_there = batch.loss_and_gradient(theta + eta * d)
            state.n_gradients += batch.n_rows
            slope = float(g_there @ d)
            has_fallen = loss < loss_0 + DECREASE * eta * slope_0
            # Near a minimum rounding hides the fall, but not the slope (Hager and Zhang).
            is_level = abs(loss - loss_0) <= rounding and slope <= flat
            if not (has_fallen or is_level) or (slope > flat and not self.knows_length):
                long = (eta, slope, loss)
            else:
                short = (eta, slope, loss)
                if slope >= -flat:
                    break
            eta = _next_trial(short, long, may_interpolate=trial % 3 < 2)
            if long[0] < inf and np.array_equal(theta + short[0] * d, theta + long[0] * d):
                break
        state.memory["loss"] = np.array(short[2])
        return 0.0 if np.array_equal(theta + short[0] * d, theta) else short[0]

    def _first_trial(self, slope: float, d: Array, memory: Memory) -> float:
        """The rate that promises the same fall as the last step did, or a step of length 1."""
        last_fall = float(memory["rate"] * (memory["gradient"] @ memory["direction"]))
        return last_fall / slope if last_fall < 0 else 1 / float(np.linalg.norm(d))

    def start(self, theta: Array) -> Memory:
        return super().start(theta) | {"rate": np.array(nan), "loss": np.array(nan)}

    def rate(self, t: int) -> float:
        return nan

    def __post_init__(self) -> None:
        """It has no rate or batches to check."""


def _next_trial(short: tuple[float, ...], long: tuple[float, ...], may_interpolate: bool) -> float:
    """Where the slope would be zero if it changed evenly (the secant method), or else halfway."""
    (a, slope_a, _), (b, slope_b, loss_b) = short, long
    if b == inf:
        return 4 * a
    if not isfinite(loss_b + slope_b):
        return a + (b - a) / 10
    if may_interpolate and slope_b > 0:
        return a + (b - a) * slope_a / (slope_a - slope_b)
    return (a + b) / 2


@dataclass(frozen=True, repr=False, kw_only=True)
class LineSearchGD(LineSearch):
    """Steepest descent: d = -g, as far as the loss keeps falling."""

    def direction(self, batch: Objective, g: Array, state: State) -> Any:
        return -g
