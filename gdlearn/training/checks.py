"""Checks: measure the loss on all rows, record it, and ask the stopping criteria."""

from collections.abc import Callable, Sequence
from math import inf, isfinite, isnan, nan
from typing import Any, TypeAlias

import numpy as np

from gdlearn.line_search import LineSearch
from gdlearn.objective import DataLoss
from gdlearn.shortcuts.chunks import in_chunks
from gdlearn.support.arrays import SLAB
from gdlearn.support.types import Array
from gdlearn.trace import Reason
from gdlearn.training import criteria
from gdlearn.training.convergence import is_still_converged, is_stuck
from gdlearn.training.divergence import has_diverged
from gdlearn.training.history import Check
from gdlearn.training.setup import Setup
from gdlearn.training.state import Best, TrainingState

Callback: TypeAlias = Callable[[TrainingState], bool]  # True stops the run
MOST_WAITING = 64


class Monitor:
    """Regular checks fall every `check_every` steps. The start and the end are checked too.

    On a small problem a check costs as much as a step. So checks that no criterion needs at once
    wait, and their losses are then computed in one pass, on a stack of thetas.
    """

    def __init__(self, setup: Setup, state: TrainingState, callback: Callback | None):
        self.setup, self.state, self.callback = setup, state, callback
        steps, self.at_last_step = setup.budget
        self.last_step = state.step + steps
        self.searches = isinstance(setup.optimizer, LineSearch)
        self.waiting: list[tuple[int, int, float, Array]] = []  # step, gradients, rate, theta
        self.room = 1 if callback else _room_to_wait(setup)

    def next_stop(self) -> int:
        return min(self.state.next_check, self.last_step)

    def begin(self) -> Reason | None:
        """The check before the first step."""
        setup, state = self.setup, self.state
        if state.step == state.next_check:
            return self.check()
        state.next_check = min(state.next_check, state.step + setup.check_every)
        self._note()
        self._measure(is_regular=False)
        if state.lowest_loss == inf:  # a new objective has taken over
            self._remember()
        if state.step + setup.check_every == state.next_check:  # it ended on a regular check
            if criteria.has_met_target(setup, state):
                return "target_loss"
            if state.reason == "converged" and is_still_converged(setup, state):
                return "converged"
        return self.at_last_step if state.step == self.last_step else None

    def check(self) -> Reason | None:
        """Why the run ends here, or None if it goes on."""
        setup, state = self.setup, self.state
        is_regular, is_last = state.step == state.next_check, state.step == self.last_step
        is_test = is_regular and (state.step >= state.next_test or is_stuck(setup, state))
        if is_regular:
            state.next_check += setup.check_every
            self._note()
            if len(self.waiting) < self.room and not (is_test or is_last):
                return None
        if self.waiting and not self._measure(is_regular=True):
            return "diverged"

        reason = None
        if is_regular:
            reason = criteria.at_every_check(setup, state)
            if is_test and not reason:
                reason = criteria.at_a_test(setup, state)
            if self.callback and self.callback(state):
                reason = reason or "callback"
        elif is_last:
            self._note()
            self._measure(is_regular=False)
            reason = "target_loss" if criteria.has_met_target(setup, state) else None
        return reason or (self.at_last_step if is_last else None)

    def end(self, reason: Reason) -> Reason:
        """The reason, unless the run has in truth diverged."""
        is_settled = reason in ("converged", "target_loss", "diverged")
        return "diverged" if not is_settled and has_diverged(self.setup, self.state) else reason

    def _note(self) -> None:
        state, optimizer = self.state, self.setup.optimizer
        rate = float(state.memory["rate"]) if self.searches else optimizer.rate(state.step)
        self.waiting.append((state.step, state.n_gradients, rate, optimizer.estimate(state).copy()))

    def _measure(self, is_regular: bool) -> bool:
        """Compute the waiting checks' losses. False if one is not finite: the run ends there."""
        state, waiting, self.waiting = self.state, self.waiting, []
        losses = measure(self.setup, [noted[3] for noted in waiting])
        for (step, spent, rate, theta), loss, watched, scaled, held_out in zip(
            waiting, *losses, strict=True
        ):
            state.check = Check(step, spent, loss, watched, rate, scaled, held_out)
            state.estimate = theta
            if is_regular:
                state.history.record(state.check, theta)
                self._remember()
            if not isfinite(scaled):
                state.step = step
                return False
        return True

    def _remember(self) -> None:
        state, check = self.state, self.state.check
        if isnan(state.first_loss):
            state.first_loss = check.scaled_loss
        if check.scaled_loss < state.lowest_loss:
            state.lowest_loss = check.scaled_loss
        if check.scaled_loss > state.highest_loss:
            state.highest_loss = check.scaled_loss
        is_untrained = check.step == 0 and self.setup.holds_out_by_default  # no model to keep
        if not isnan(check.held_out_loss) and not is_untrained:
            state.checks_since_best += 1
            if state.best is None or check.held_out_loss < state.best.loss:
                state.best = Best(check.step, check.held_out_loss, state.estimate)
                state.checks_since_best = 0


def measure(setup: Setup, points: Sequence[Array] | Array) -> tuple[list[float], ...]:
    """For each theta, `Check`'s loss, validation loss, scaled loss and held-out loss."""
    dataset, watched = setup.dataset, [nan] * len(points)
    thetas = np.asarray(points)
    parts = setup.reported.losses(thetas)
    if dataset is None:
        losses = parts.ravel().tolist()
        return losses, watched, losses, watched
    scaled = parts.sum(axis=-1).tolist()

    def in_user_units(parts: Array) -> Any:
        return (parts * dataset.units).sum(axis=-1).tolist()

    loss, held_out = in_user_units(parts), watched
    if dataset.train.penalty and not dataset.reports_penalty:
        scaled = (scaled + dataset.train.penalty.terms(thetas).sum(axis=-1)).tolist()
    if dataset.validation:
        parts = in_chunks(dataset.validation).losses(thetas)
        watched = in_user_units(parts)
    if dataset.held_out:
        if dataset.held_out is not dataset.validation:
            parts = in_chunks(dataset.held_out).losses(thetas)
        # Patience follows the trace's own figure. Rows held out by default weigh targets alike.
        held_out = watched if setup.stopping.patience else parts.sum(axis=-1).tolist()
    return loss, watched, scaled, held_out


def _room_to_wait(setup: Setup) -> int:
    """How many checks can be measured together, with arrays that stay in the cache."""
    objective, stopping = setup.objective, setup.stopping
    is_urgent = stopping.target_loss is not None or stopping.patience
    if is_urgent or not isinstance(objective, DataLoss):
        return 1
    network = objective.network
    numbers = max(len(objective.X) * max(network.sizes[1:]), network.n_parameters)
    return min(max(SLAB // 2 // numbers, 1), MOST_WAITING)
