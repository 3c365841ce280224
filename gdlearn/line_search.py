"""Rules that need no learning rate: each picks a direction, and searches along it for the rate."""

from dataclasses import dataclass, field
from math import isnan, nan
from typing import Any, ClassVar

import numpy as np

from gdlearn.objective import Objective
from gdlearn.optimizers import Optimizer, State
from gdlearn.orthant import Orthant, has_l1, negligible_weights, pseudo_gradient
from gdlearn.support.types import Array, Memory
from gdlearn.wolfe import FLATTER, NEARLY_FLAT, Trial, goldstein, wolfe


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
        if has_l1(batch):
            return self.orthant_step(batch, pseudo_gradient(batch, state.theta, g), state)
        d = self.direction(batch, g, state)
        eta = self.search(batch, g, d, state)
        state.memory.update(gradient=g.copy(), direction=d, rate=np.array(eta))
        return eta * d if eta else np.zeros_like(g)

    def orthant_step(self, batch: Objective, g: Array, state: State) -> Any:
        """The same step under L1, where g is the pseudo-gradient. For L-BFGS this is OWL-QN."""
        theta, d = state.theta, self.direction(batch, g, state)
        d = np.where((theta == 0) & (d * g >= 0), 0, d)  # a weight leaves 0 only downhill
        # A loss with corners of its own would leave weights of 1e-16 where 0 is meant.
        orthant = Orthant(batch, theta, g, least=negligible_weights(batch, theta))
        eta = self.search(orthant, g, d, state)
        change = orthant.project(theta + eta * d) - theta if eta else np.zeros_like(g)
        eta *= change.any()
        state.memory.update(gradient=g, direction=change / eta if eta else d, rate=np.array(eta))
        return change

    def search(self, batch: Objective, g: Array, d: Array, state: State) -> float:
        """A rate neither too long nor too short, or 0 if no step along d lowers the loss."""
        memory, slope = state.memory, float(g @ d)
        if not slope < 0:
            return 0.0
        loss = float(memory["loss"])
        here = Trial(0.0, batch.loss(state.theta) if isnan(loss) else loss, slope)
        if not self.knows_length:
            found = wolfe(batch, state, d, here, self._first_trial(slope, d, memory), NEARLY_FLAT)
        else:
            found = goldstein(batch, state, d, here) or wolfe(batch, state, d, here, 1.0, FLATTER)
        memory["loss"] = np.array(found.loss)
        return found.eta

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


@dataclass(frozen=True, repr=False, kw_only=True)
class LineSearchGD(LineSearch):
    """Steepest descent: d = -g, as far as the loss keeps falling."""

    def direction(self, batch: Objective, g: Array, state: State) -> Any:
        return -g
