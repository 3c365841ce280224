"""Checks: measure the loss on all rows, record it, and ask the stopping criteria."""

from collections.abc import Callable, Sequence
from math import inf, isfinite, isnan, nan
from typing import Any, TypeAlias

import numpy as np

from gdlearn.line_search import LineSearch
from gdlearn.objective import DataLoss, Objective
from gdlearn.shortcuts.chunks import in_chunks
from gdlearn.support.arrays import SLAB, row_sums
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
        self.waiting: list[tuple[int, int, float, Array, float]] = []
        self.room = 1 if callback else _room_to_wait(setup, state.theta.size)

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
            self._remember([state.check], [state.estimate])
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
        is_test = state.step >= state.next_test or (self.searches and is_stuck(setup, state))
        if is_regular:
            state.next_check += setup.check_every
            if self._note() and not (is_test or is_last):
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

    def _note(self) -> bool:
        """Put a check in line. True if it can wait."""
        setup, state = self.setup, self.state
        theta = setup.optimizer.estimate(state).copy()
        rate = float(state.memory["rate"]) if self.searches else setup.optimizer.rate(state.step)
        # The user's own f is called at once, since their gradient may fail where f is not finite.
        loss = 0.0 if setup.dataset else setup.objective.loss(theta)
        self.waiting.append((state.step, state.n_gradients, rate, theta, loss))
        return len(self.waiting) < self.room and isfinite(loss)

    def _measure(self, is_regular: bool) -> bool:
        """Compute the waiting checks' losses. False if one is not finite: the run ends there."""
        state, waiting, self.waiting = self.state, self.waiting, []
        steps, spent, rates, thetas, values = zip(*waiting, strict=True)
        losses = measure(self.setup, thetas) if self.setup.dataset else _of_function([*values])
        loss, watched, scaled, held_out = losses
        is_finite = [*map(isfinite, scaled), False]
        n = min(is_finite.index(False) + 1, len(steps))
        checks = [*zip(steps, spent, loss, watched, rates, scaled, held_out, strict=True)][:n]
        state.check, state.estimate = Check(*checks[-1]), thetas[n - 1]
        if is_regular:
            state.history.record(checks, thetas[:n])
            self._remember(checks, thetas)
        if not is_finite[n - 1]:
            state.step = state.check.step
        return is_finite[n - 1]

    def _remember(self, checks: Sequence[tuple[Any, ...]], thetas: Sequence[Array]) -> None:
        state, (steps, *_, losses, held_out_losses) = self.state, zip(*checks, strict=True)
        if isnan(state.first_loss):
            state.first_loss = losses[0]
        state.lowest_loss = min(state.lowest_loss, *losses)
        state.highest_loss = max(state.highest_loss, *losses)
        if not (self.setup.dataset and self.setup.dataset.held_out):
            return
        for step, loss, theta in zip(steps, held_out_losses, thetas, strict=False):
            is_untrained = step == 0 and self.setup.holds_out_by_default  # no model to keep
            if not isnan(loss) and not is_untrained:
                state.checks_since_best += 1
                if state.best is None or loss < state.best.loss:
                    state.best, state.checks_since_best = Best(step, loss, theta), 0


def measure(setup: Setup, points: Sequence[Array] | Array) -> tuple[list[float], ...]:
    """For each theta, `Check`'s loss, validation loss, scaled loss and held-out loss."""
    dataset, watched = setup.dataset, [nan] * len(points)
    if dataset is None:
        return _of_function(setup.reported.losses(np.asarray(points)).ravel().tolist())
    thetas = points[0] if len(points) == 1 else np.asarray(points)  # plain matrices are quicker

    def totals(data: Objective) -> tuple[list[float], list[float]]:
        """In the user's units, and in the descent's."""
        parts = data.losses(thetas).reshape(len(points), -1)
        return parts.dot(dataset.units).tolist(), row_sums(parts).ravel().tolist()

    (loss, scaled), held_out = totals(setup.reported), watched
    if dataset.train.penalty and not dataset.reports_penalty:
        scaled = np.add(scaled, dataset.train.penalty.terms(thetas).sum(axis=-1)).tolist()
    if dataset.validation:
        watched, scaled_watched = totals(in_chunks(dataset.validation))
    # Patience follows the trace's own figure. Rows held out by default weigh targets alike.
    if dataset.held_out and dataset.held_out is dataset.validation:
        held_out = watched if setup.stopping.patience else scaled_watched
    elif dataset.held_out:
        held_out = totals(in_chunks(dataset.held_out))[1]
    return loss, watched, scaled, held_out


def _of_function(values: list[float]) -> tuple[list[float], ...]:
    return (values, [nan] * len(values)) * 2


def _room_to_wait(setup: Setup, numbers: int) -> int:
    """How many checks of this many parameters can wait, with arrays that stay in the cache."""
    objective, stopping = setup.objective, setup.stopping
    is_urgent = stopping.target_loss is not None or stopping.patience
    if is_urgent:
        return 1
    if isinstance(objective, DataLoss):
        numbers = max(numbers, len(objective.X) * max(objective.network.sizes[1:]))
    return min(max(SLAB // 2 // numbers, 1), MOST_WAITING)
