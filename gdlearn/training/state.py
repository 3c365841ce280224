"""The training state: all that changes during a run. To keep it is to be able to go on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import numpy as np

from gdlearn.optimizers import Optimizer, State
from gdlearn.sampling import SamplerState
from gdlearn.support.arrays import aligned_copy
from gdlearn.support.types import Array
from gdlearn.trace import Reason, Trace
from gdlearn.training.history import Check, History


class Best(NamedTuple):
    """The check with the lowest held-out loss."""

    step: int
    loss: float
    theta: Array


@dataclass(kw_only=True)
class TrainingState(State):
    """Only regular checks and tests leave a mark here, beyond `check` and `estimate`.

    So a run that pauses between them, and resumes, takes the decisions of an unbroken one.
    """

    sampler: SamplerState
    history: History
    check: Check  # the latest one
    estimate: Array  # the model's parameters at that check
    reason: Reason = "max_steps"
    next_check: int = 0

    # What the stopping criteria remember. Losses are as the descent sees them.
    since: int = 0  # the step at which the present objective took over
    next_test: int = 0
    tested_theta: Array | None = None  # the parameters at the latest test
    first_loss: float = nan
    lowest_loss: float = inf
    highest_loss: float = -inf
    best: Best | None = None
    checks_since_best: int = 0

    @classmethod
    def start(cls, theta: Array, optimizer: Optimizer, rng: np.random.Generator) -> TrainingState:
        return cls(
            theta,
            optimizer.start(theta),
            sampler=SamplerState(0, rng.bit_generator.state),
            history=History.empty(theta),
            check=Check(0, 0, nan, nan, nan, nan, nan),
            estimate=theta.copy(),
        )

    def copy(self) -> TrainingState:
        """A state that can go on, and leaves this one as it is."""
        state = TrainingState(**vars(self))
        state.theta, state.history = aligned_copy(self.theta), self.history.copy()
        state.memory = {name: aligned_copy(array) for name, array in self.memory.items()}
        state.sampler = SamplerState(**vars(self.sampler))
        return state

    def on_new_objective(self) -> TrainingState:
        """The same model, memory and counts, without what was true of the old loss only."""
        return TrainingState(
            *(
                self.result()[0] if self.best else self.theta,
                self.memory,
                self.step,
                self.n_gradients,
            ),
            sampler=self.sampler,
            history=self.history,
            check=self.check,
            estimate=self.result()[0],
            next_check=self.next_check,
            since=self.step,
            first_loss=self.first_loss,
        )

    def stages(self, optimizer: Optimizer) -> Iterator[TrainingState]:
        """The state at each check on the path. The optimizer's memory there was not kept."""
        for history, check, theta in self.history.stages(self.check, self.estimate):
            yield TrainingState(
                *(theta, optimizer.start(theta), check.step, check.n_gradients),
                sampler=SamplerState(check.step, self.sampler.rng_state),
                history=history,
                check=check,
                estimate=theta,
                next_check=check.step,
                since=check.step,
            )

    def result(self) -> tuple[Array, int | None]:
        """The model's parameters: the last ones, or with early stopping the best and their step."""
        if self.best is None:
            return self.estimate, None
        # A run can end between two regular checks, and be at its best there.
        is_last = self.check.held_out_loss < self.best.loss
        return (self.estimate, self.step) if is_last else (self.best.theta, self.best.step)

    def trace(self, n_rows: int, to_user: Callable[[Array], Array] = np.array) -> Trace:
        """The run so far. `to_user` converts parameters to the user's units."""
        table, path, path_step = self.history.arrays(self.check, self.estimate)
        step, gradients, loss, validation_loss, learning_rate, *_ = table.T.copy()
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
            learning_rate=learning_rate,
        )
