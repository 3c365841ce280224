"""A job joins a model's settings and the user's data into the parts that the loop needs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from gdlearn.descent import descend, train
from gdlearn.estimators import defaults, guards, resuming
from gdlearn.estimators.fitted import Fitted
from gdlearn.judging.data import DataReferee
from gdlearn.judging.linear import LinearReferee
from gdlearn.judging.logistic import LogisticReferee
from gdlearn.judging.network import NetworkReferee
from gdlearn.judging.stopping import Judge, Limits
from gdlearn.objective import DataLoss
from gdlearn.optimizers import Optimizer
from gdlearn.run import Run
from gdlearn.sampling import SAMPLINGS, Sampler
from gdlearn.shortcuts.blocks import Blocks, blocks_pay
from gdlearn.shortcuts.triangle import Triangle, triangle_pays
from gdlearn.support.progress import Progress

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from gdlearn.estimators.options import Options
    from gdlearn.estimators.problem import Problem
    from gdlearn.support.types import Rows

LINEAR_STEPS, NETWORK_STEPS, LEAST_EPOCHS = 100_000, 20_000, 20  # the default budgets
MAX_BATCH_NUMBERS = 2**28  # a mini-batch's rows times the network's units


@dataclass
class Job:
    """One stretch of training. Nothing in it is shared with the model that it came from."""

    problem: Problem
    options: Options
    run: Run
    optimizer: Optimizer
    objective: DataLoss  # the data, or a stand-in with the same loss
    referee: DataReferee

    @classmethod
    def prepare(cls, problem: Problem, options: Options, before: Fitted | None) -> Job:
        """A fresh run, or the continuation of `before`."""
        run = before.run.copy() if before else problem.fresh_run(options)
        previous = before.optimizer if before else None
        kept = previous if before and before.is_default_optimizer else None
        optimizer = options.optimizer or kept
        objective, referee = _objective_and_referee(problem, options, optimizer)
        with np.errstate(all="ignore"):
            is_changed = False
            if before and not resuming.is_same_objective(before, problem, objective):
                resuming.change_objective(run, before, problem, referee)
                is_changed = True
            if before and kept and not options.optimizer:
                is_rescaled = not before.scaling.acts_as(problem.scaling)
                optimizer = defaults.carry_on(
                    kept, referee, options.is_partial, is_changed, is_rescaled
                )
                # Only the batch size decides between the data and the triangle.
                if _is_batch(optimizer, problem) != _is_batch(kept, problem):
                    objective, referee = _objective_and_referee(problem, options, optimizer)
            optimizer = optimizer or defaults.choose(referee, run, bool(options.patience))
        job = cls(problem, options, run, optimizer, objective, referee)
        job.use(optimizer, previous)
        return job

    def use(self, optimizer: Optimizer, previous: Optimizer | None) -> None:
        """Hand the run to this optimizer, with as much of the previous one's state as fits it."""
        run, data, referee = self.run, self.problem.data, self.referee
        guards.try_rule(optimizer, run.theta)
        self.optimizer = optimizer
        referee.takes_all_rows = _takes_all_rows(optimizer, data.n_rows)
        referee.batch_size = min(optimizer.batch_size or data.n_rows, data.n_rows)
        referee.momentum = getattr(optimizer, "momentum", 0.0)
        is_large = referee.batch_size * sum(data.network.sizes[1:]) > MAX_BATCH_NUMBERS
        if is_large and not referee.takes_all_rows:
            raise ValueError(
                f"batch_size={referee.batch_size:,} times the network's units is over the limit "
                f"of {MAX_BATCH_NUMBERS:,}. Use smaller batches."
            )
        if previous is None or type(previous).change is not type(optimizer).change:
            run.state = optimizer.start(run.theta)
        batching = (optimizer.batch_size, optimizer.sampling)
        if previous and (previous.batch_size, previous.sampling) != batching:
            resuming.begin_epoch(run)

    def sampler(self) -> Sampler:
        sampling = self.optimizer.sampling
        function = guards.guarded_sampling(sampling) if callable(sampling) else SAMPLINGS[sampling]
        return Sampler(function, self.objective.n_rows, self.referee.batch_size, self.run.bookmark)

    def batches(self) -> Iterator[Rows]:
        if self.referee.takes_all_rows:
            return repeat(None)
        return self.sampler().batches(self.run.step)

    def train(self) -> Judge:
        run, epoch = self.run, -(-self.objective.n_rows // self.referee.batch_size)
        budget = LINEAR_STEPS if self.objective.network.is_linear else NETWORK_STEPS
        limits = self.options.limits(run.step, epoch, max(budget, LEAST_EPOCHS * epoch))
        progress = Progress(self.options.progress, run.step, limits.last_step)
        judge = Judge(
            run, self.objective, self.optimizer, self.referee, limits, self.problem.validation
        )
        judge.report = progress.update
        try:
            train(run, self._stepper(limits), judge)
        finally:
            progress.close()
        if run.step == 0 and run.reason == "diverged":
            raise ValueError(
                f"The loss is {judge.loss} before the first step. Check init, and your own loss or "
                "activation if you gave one; for very large numbers use standardize=True."
            )
        return judge

    def fitted(self) -> Fitted:
        problem, is_default = self.problem, self.options.optimizer is None
        return Fitted(
            problem.schema,
            problem.data.network,
            problem.scaling,
            self.optimizer,
            is_default,
            self.run,
            problem.data.n_rows,
            problem.split_seed,
        )

    def _stepper(self, limits: Limits) -> Callable[[], None]:
        optimizer, data = self.optimizer, self.objective
        if self.referee.is_quadratic and blocks_pay(data, optimizer, limits.check_every):
            return Blocks(self.run, data, optimizer, self.sampler()).descend
        return partial(descend, self.run, data, optimizer, self.batches())


def _objective_and_referee(
    problem: Problem, options: Options, optimizer: Optimizer | None
) -> tuple[DataLoss, DataReferee]:
    data, tol = problem.data, options.tol
    if not data.network.is_linear:
        has_target = options.target_loss is not None
        return data, NetworkReferee(
            data, tol, not problem.has_own_loss, has_target, options.optimizer is None
        )
    offsets = problem.scaling.x.mean / problem.scaling.x.scale
    kind = LinearReferee if problem.schema.classes is None else LogisticReferee
    referee = kind(data, tol, data, offsets)
    is_batch = _is_batch(optimizer, problem)
    if referee.is_quadratic and is_batch and triangle_pays(data, options.optimizer is None):
        referee.objective = Triangle(data)
    return referee.objective, referee


def _is_batch(optimizer: Optimizer | None, problem: Problem) -> bool:
    """For a linear model, where None stands for the default, which takes all rows."""
    return optimizer is None or _takes_all_rows(optimizer, problem.data.n_rows)


def _takes_all_rows(optimizer: Optimizer, n_rows: int) -> bool:
    if optimizer.batch_size is None:
        return not callable(optimizer.sampling)
    return optimizer.batch_size >= n_rows and optimizer.sampling in ("shuffle", "cyclic")
