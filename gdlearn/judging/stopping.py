"""The judge: it checks the loss now and then, records it, and says when to stop."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import inf, isfinite, nan

from gdlearn.judging.convergence import Referee
from gdlearn.judging.divergence import has_diverged
from gdlearn.objective import Objective
from gdlearn.optimizers import Optimizer
from gdlearn.run import Best, Run
from gdlearn.trace import Reason

LONGEST_STRETCH = 2**15  # steps between two reports of progress


@dataclass(frozen=True)
class Limits:
    """When to check, and when to stop."""

    last_step: int
    at_last_step: Reason = "max_steps"
    check_every: int = 1
    target_loss: float = -inf
    patience: float | None = None  # checks without a better validation loss
    is_default_budget: bool = False  # a budget that the caller set is never cut short by a stall


@dataclass
class Judge:
    """Regular checks fall every `check_every` steps, and only they leave a mark on the run.

    The extra checks where a run pauses and resumes leave none, so a run that is split takes
    the same decisions as an unbroken one.
    """

    run: Run
    objective: Objective
    optimizer: Optimizer
    referee: Referee
    limits: Limits
    validation: Objective | None = None
    report: Callable[[int, float], None] | None = None
    interrupted: bool = False

    def begin(self) -> Reason | None:
        """The check before the first step."""
        run = self.run
        is_new = run.step == run.next_check
        self.loss = self._measure()
        run.next_check = min(run.next_check, run.step + self.limits.check_every)
        if is_new:
            return self._go_on_unless(self._regular_check())
        if run.notes.lowest == inf:  # a new objective has taken over
            run.notes.lowest = self.loss
            if self.limits.patience is not None:
                self._keep_best()
        if run.step + self.limits.check_every == run.next_check:  # it ended on a regular check
            if run.last_check[2] < self.limits.target_loss:
                return "target_loss"
            if run.reason == "converged" and self.referee.still_converged(run, self.loss):
                return "converged"
        return self._go_on_unless(None)

    def check(self) -> Reason | None:
        """Why the run ends here, or None if it goes on."""
        run, reason = self.run, None
        if run.step == run.next_check:
            self.loss = self._measure()
            reason = self._regular_check()
        elif run.step == self.limits.last_step or self.interrupted:
            self.loss = self._measure()
            reason = "target_loss" if run.last_check[2] < self.limits.target_loss else None
        if self.report:
            self.report(run.step, run.last_check[2])
        return self._go_on_unless(reason)

    def interrupt(self) -> None:
        """End the run as soon as the current step is done."""
        self.interrupted, self.run.pause = True, 0

    def wind_up(self) -> Reason:
        """End the run after a KeyboardInterrupt came out of it."""
        run = self.run
        self.interrupt()
        run.last_check = (run.step, run.n_gradients, nan, nan)
        with suppress(KeyboardInterrupt):
            if self.check() == "diverged":
                return "diverged"
        return "interrupted"

    def _measure(self) -> float:
        run = self.run
        loss, reported = self.objective.measure(run.theta, self.referee.takes_all_rows)
        held_out = self.validation.measure(run.theta)[1] if self.validation else nan
        run.last_check = (run.step, run.n_gradients, reported, held_out)
        return loss

    def _regular_check(self) -> Reason | None:
        run, notes, loss = self.run, self.run.notes, self.loss
        run.history.record(run.last_check, run.theta)
        run.next_check += self.limits.check_every
        if run.step == 0:
            run.reference = loss
        if not isfinite(loss):
            return "diverged"
        if loss < notes.lowest:
            notes.lowest = loss
        if loss > notes.highest:
            notes.highest = loss
        is_out_of_patience = self.limits.patience is not None and self._keep_best()
        if run.last_check[2] < self.limits.target_loss:
            return "target_loss"
        if is_out_of_patience:
            return "early_stopping"
        if run.step < notes.next_review:
            return None
        # The costly tests come at ever longer intervals, and so add at most an eighth to a run.
        notes.next_review = run.step + 1 + (run.step - notes.since) // 8
        if self._has_diverged(is_last=False):
            return "diverged"
        return self.referee.review(run, loss, may_stall=self.limits.is_default_budget)

    def _keep_best(self) -> bool:
        """Remember the parameters with the best validation loss. True once patience runs out."""
        run, notes, held_out = self.run, self.run.notes, self.run.last_check[3]
        notes.checks_since_best += 1
        if notes.best is None or held_out < notes.best.loss:
            notes.best, notes.checks_since_best = Best(run.step, held_out, run.theta.copy()), 0
        return notes.checks_since_best >= (self.limits.patience or inf)

    def _go_on_unless(self, reason: Reason | None) -> Reason | None:
        run = self.run
        run.pause = min(run.next_check, self.limits.last_step, run.step + LONGEST_STRETCH)
        if self.interrupted and reason != "diverged":
            reason = "interrupted"
        elif reason is None and run.step >= self.limits.last_step:
            reason = self.limits.at_last_step
        if reason in (None, "converged", "target_loss", "diverged"):
            return reason
        return "diverged" if self._has_diverged(is_last=True) else reason

    def _has_diverged(self, is_last: bool) -> bool:
        if not isfinite(self.loss):
            return True
        return has_diverged(self.run, self.loss, self.optimizer, self.referee, is_last)
