"""Everything that changes during a descent. To keep a `Run` is to be able to go on with it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf, nan
from typing import NamedTuple

import numpy as np

from gdlearn.sampling import Bookmark
from gdlearn.support.history import Check, History
from gdlearn.support.types import Array, State
from gdlearn.trace import Reason, Trace


class Review(NamedTuple):
    """How the run stood at one of the occasional tests for convergence."""

    step: int
    lowest: float  # the lowest loss until then
    distance: float  # from the minimum, as far as it could be told


class Best(NamedTuple):
    """The check with the lowest validation loss."""

    step: int
    loss: float
    theta: Array


@dataclass
class Notes:
    """What the stopping rules remember of a run on one objective, in the descent's units."""

    since: int = 0  # the step at which this objective took over
    lowest: float = inf
    highest: float = -inf
    next_review: int = 0
    reviews: tuple[Review, ...] = ()
    anchor: Array | None = None  # theta at the latest review
    best: Best | None = None
    checks_since_best: int = 0


@dataclass
class Run:
    theta: Array
    state: State
    bookmark: Bookmark
    history: History
    step: int = 0
    n_gradients: int = 0
    pause: int = 0  # the step at which the loop next hands over
    next_check: int = 0
    last_check: Check = (0, 0, nan, nan)
    reference: float = nan  # a loss far above this one has blown up
    reason: Reason = "max_steps"
    notes: Notes = field(default_factory=Notes)

    @classmethod
    def start(cls, theta: Array, state: State, rng: np.random.Generator) -> Run:
        return cls(theta, state, Bookmark(0, rng.bit_generator.state), History.empty(theta))

    def copy(self) -> Run:
        """A run that can go on, and leaves this one as it is."""
        return replace(
            self,
            theta=np.array(self.theta),
            state={name: np.array(vector) for name, vector in self.state.items()},
            bookmark=replace(self.bookmark),
            history=self.history.copy(),
            notes=replace(self.notes),
        )

    def result(self) -> tuple[Array, int | None]:
        """The final parameters: the last ones, or with early stopping the best and their step."""
        best = self.notes.best
        if best is None:
            return self.theta, None
        # A run can end between two regular checks, and be at its best there.
        is_last = self.last_check[3] < best.loss
        return (self.theta, self.step) if is_last else (best.theta, best.step)

    def trace(self, n_rows: int, to_user: Callable[[Array], Array] = np.array) -> Trace:
        """The run so far. `to_user` converts parameters to the user's units."""
        checks, path, path_step = self.history.arrays(self.last_check, self.theta)
        step, gradients, loss, validation_loss = checks.T.copy()
        theta, best_step = self.result()
        return Trace(
            step=step.astype(np.int64),
            loss=loss,
            validation_loss=validation_loss,
            gradients=gradients.astype(np.int64),
            path=to_user(path),
            path_step=path_step,
            theta=to_user(theta),
            reason=self.reason,
            n_rows=n_rows,
            best_step=best_step,
        )
