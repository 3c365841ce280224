"""Many runs at once: the one loop, on a stack of thetas that is shaped (runs, parameters).

The stack takes every step of the budget, and a run that stops earlier has its theta put aside.
Plain cases of the stopping criteria are decided for all runs at once, and the others run by run.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from math import nan
from typing import Any, NamedTuple

import numpy as np

from gdlearn.adaptive import Adadelta, AdaGrad, Adam, RMSProp
from gdlearn.curvature import is_textbook, largest_stable_rate
from gdlearn.descent import descend
from gdlearn.least_squares import LeastSquares
from gdlearn.objective import Objective
from gdlearn.optimizers import GradientDescent
from gdlearn.shortcuts.blocks import blocks_pay
from gdlearn.support.arrays import SLAB, per_run, row_sums
from gdlearn.support.types import Array
from gdlearn.training import convergence, criteria, divergence
from gdlearn.training.checks import measure
from gdlearn.training.history import Check, History
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState

ELEMENTWISE_RULES = (GradientDescent, AdaGrad, RMSProp, Adam, Adadelta)
STEP_NUMBERS, CHECK_NUMBERS = SLAB, 64 * SLAB  # in the largest array of a step, and of a check


class Outcome(NamedTuple):
    theta: Array
    diverged: Array
    undecided: Array  # only a single run can tell how these end


def stack_size(setup: Setup, state: TrainingState) -> int:
    """How many runs like this one to stack, so that their arrays stay in the cache. 1 for none."""
    stopping, dataset, optimizer = setup.stopping, setup.dataset, setup.optimizer
    is_own = not type(optimizer).__module__.startswith("gdlearn.")  # it may expect one vector
    may_stall = not stopping.has_budget and stopping.tol != 0
    if is_own or setup.backprop or not isinstance(optimizer, ELEMENTWISE_RULES) or may_stall:
        return 1
    if dataset is None:
        return max(STEP_NUMBERS // state.theta.size, 1)
    if dataset.held_out or blocks_pay(dataset.train, optimizer, setup.check_every):
        return 1
    objective, width = setup.objective, max(dataset.train.network.sizes[1:])
    rows = len(objective.X) if isinstance(objective, LeastSquares) else setup.n_rows
    step = max(width * (rows if setup.is_full_batch else setup.batch_size), state.theta.size)
    rows = max(rows, dataset.validation.n_rows if dataset.validation else 0)
    return max(min(STEP_NUMBERS // step, CHECK_NUMBERS // (width * rows)), 1)


class Stack:
    """`setup` and `state` hold arrays where a run has numbers. `single(i)` is run i's own setup."""

    def __init__(self, setup: Setup, start: TrainingState, single: Callable[[int], Setup]):
        self.setup, self.state, self.single = setup, start.copy(), single
        self.start, self.theta = start.theta, start.theta.copy()
        self.stopped, self.diverged, self.undecided = np.zeros((3, len(self.theta)), bool)
        self.state.history.record([start.check], [start.theta])

    @np.errstate(all="ignore")
    def run(self, batches: Iterator[Objective], report: Callable[[float], None]) -> Outcome:
        """`report` is told the share of the steps that have been taken."""
        setup, state, last_step = self.setup, self.state, self.setup.budget[0]
        # Between tests, a network's loss matters only to a target.
        needs_every_check = setup.stopping.target_loss is not None or not setup.is_network
        for _ in chain([state], descend(batches, setup.optimizer, state)):
            is_regular, is_last = state.step % setup.check_every == 0, state.step == last_step
            is_test = is_regular and state.step >= state.next_test
            if is_test or is_last or (is_regular and needs_every_check):
                self._check(is_regular)
            if is_test:
                self._test()
                report(state.step / max(last_step, 1))
            if is_last or (is_test and self.stopped.all()):
                break
        self._end()
        is_open = self.undecided & ~self.diverged
        return Outcome(self.theta, self.diverged, is_open | ~np.isfinite(state.first_loss))

    def _check(self, is_regular: bool) -> None:
        setup, state, target = self.setup, self.state, self.setup.stopping.target_loss
        state.estimate = setup.optimizer.estimate(state)
        loss = row_sums(setup.objective.losses(state.estimate))[:, 0]
        state.check = state.check._replace(scaled_loss=loss)
        if state.step == 0:
            state.first_loss = loss
        if is_regular:
            state.lowest_loss = np.fmin(state.lowest_loss, loss)
            state.highest_loss = np.fmax(state.highest_loss, loss)
        self._stop(~np.isfinite(loss), has_diverged=True)
        if target is not None:
            self._stop(np.less(measure(setup, state.estimate)[0], target))

    def _test(self) -> None:
        setup, state = self.setup, self.state
        rise = self._rise() / divergence.BEYOND_RECOVERY
        self._stop(rise > self._largest_harmless_rise(), has_diverged=True)
        self.undecided |= (rise > 1) & ~self.stopped
        tol = convergence.tolerance(setup, state)
        if tol and setup.dataset and setup.is_network:
            self._stop(convergence.network_distance(setup.dataset, state.check.scaled_loss) <= tol)
        elif tol and state.tested_theta is not None and not self._stays_at_a_minimum(tol):
            moved = convergence.relative_length(setup, state, state.estimate - state.tested_theta)
            at_rest = convergence.AT_REST * np.finfo(state.theta.dtype).eps
            is_still = moved <= max(convergence.NEARLY_STILL * tol, at_rest)
            self._stop(self._ask(convergence.has_converged, is_still))
        state.next_test = state.step + 1 + state.step // criteria.TEST_SPACING
        state.tested_theta = state.estimate.copy()

    def _stays_at_a_minimum(self, tol: float) -> bool:
        """A constant rate that has led to a minimum is stable there, so further steps do no harm.

        A run that is still at its first step began there, and may have any rate.
        """
        optimizer = self.setup.optimizer
        is_steady = is_textbook(optimizer) and not callable(optimizer.learning_rate)
        return is_steady and tol <= convergence.FUNCTION_TOL and self.state.step > 1

    def _end(self) -> None:
        setup, rise = self.setup, self._rise()
        self._stop(rise > self._largest_harmless_rise(), has_diverged=True)
        is_suspect = rise > 0
        if isinstance(setup.objective, LeastSquares) and is_textbook(setup.optimizer):
            # Above the stability limit any rise counts. The strongest penalty has the lowest limit.
            strongest = setup.objective.penalty.l2.max(axis=-1) if setup.objective.penalty else 0
            lambda_max = self.single(int(np.argmax(strongest))).lambda_max(self.start[0])
            limit: Any = largest_stable_rate(setup.optimizer, lambda_max)
            is_suspect |= per_run(setup.optimizer.rate(max(self.state.step - 1, 0)) > limit)
        self._stop(self._ask(divergence.has_diverged, is_suspect), has_diverged=True)
        self._stop(~self.stopped)

    def _rise(self) -> Any:
        has_risen = (self.state.check.scaled_loss > self.state.first_loss) & ~self.stopped
        rise = divergence.relative_rise(self.setup, self.state) if has_risen.any() else 0.0
        return np.where(has_risen, rise, 0.0)

    def _largest_harmless_rise(self) -> Any:
        momentum = per_run(getattr(self.setup.optimizer, "momentum", 0.0))
        return np.maximum(divergence.NOISE, divergence.OVERSHOOT / (1 - momentum) ** 2)

    def _ask(self, criterion: Callable[[Setup, TrainingState], bool], which: Array) -> Array:
        """A single run's criterion, for each of these runs that is still going."""
        state, answers = self.state, np.zeros_like(self.stopped)
        stack: Any = state  # its losses are arrays
        for i in np.flatnonzero(which & ~self.stopped).tolist():
            history = History.empty(self.start[i])
            history.record([Check(0, 0, nan, nan, nan, nan, nan)], [self.start[i]])
            one = replace(
                state,
                theta=state.theta[i],
                estimate=state.estimate[i],
                tested_theta=stack.tested_theta[i],
                history=history,
                check=state.check._replace(scaled_loss=stack.check.scaled_loss[i]),
                first_loss=stack.first_loss[i],
                lowest_loss=stack.lowest_loss[i],
                highest_loss=stack.highest_loss[i],
            )
            answers[i] = criterion(self.single(i), one)
        return answers

    def _stop(self, which: Any, has_diverged: bool = False) -> None:
        if (which := which & ~self.stopped).any():
            self.theta[which] = self.state.estimate[which]
            self.stopped[which], self.diverged[which] = True, has_diverged
