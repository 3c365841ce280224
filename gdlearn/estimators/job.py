"""A job joins a model's settings and the user's data into the parts that the loop needs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from math import inf, isclose
from typing import TYPE_CHECKING

import numpy as np

from gdlearn.curvature import is_textbook
from gdlearn.descent import descend, train
from gdlearn.estimators import defaults
from gdlearn.estimators.fitted import Fitted
from gdlearn.judging.data import DataReferee
from gdlearn.judging.linear import LinearReferee
from gdlearn.judging.logistic import LogisticReferee
from gdlearn.judging.network import NetworkReferee
from gdlearn.judging.stopping import Judge, Limits
from gdlearn.objective import DataLoss
from gdlearn.optimizers import Optimizer
from gdlearn.run import Notes, Run
from gdlearn.sampling import SAMPLINGS, Sampler
from gdlearn.shortcuts.blocks import Blocks
from gdlearn.shortcuts.triangle import Triangle
from gdlearn.support import guards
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
    is_one_epoch: bool

    @classmethod
    def prepare(
        cls, problem: Problem, options: Options, before: Fitted | None, is_one_epoch: bool = False
    ) -> Job:
        """A fresh run, or the continuation of `before`."""
        run = before.run.copy() if before else problem.fresh_run(options)
        kept = before.optimizer if before and before.is_default_optimizer else None
        optimizer = options.optimizer or kept
        objective, referee = _objective_and_referee(problem, options, optimizer)
        with np.errstate(all="ignore"):
            if before and not _is_same_objective(before, problem, objective):
                _change_objective(run, referee)
                if kept and not options.optimizer and isinstance(referee, LinearReferee):
                    optimizer = defaults.for_stream(referee, kept) if is_one_epoch else None
                    objective, referee = _objective_and_referee(problem, options, optimizer)
            if optimizer is None and isinstance(referee, LinearReferee):
                optimizer = defaults.for_linear(referee)
            optimizer = optimizer or defaults.for_network(problem.data, run.theta)
        job = cls(problem, options, run, optimizer, objective, referee, is_one_epoch)
        job.use(optimizer, before.optimizer if before else None)
        return job

    def use(self, optimizer: Optimizer, previous: Optimizer | None) -> None:
        """Hand the run to this optimizer, with as much of the previous one's state as fits it."""
        run, data = self.run, self.problem.data
        guards.try_rule(optimizer, run.theta)
        self.optimizer = optimizer
        size = optimizer.batch_size or data.n_rows
        is_whole = size >= data.n_rows and optimizer.sampling in ("shuffle", "cyclic")
        self.referee.takes_all_rows = is_whole or (
            optimizer.batch_size is None and not callable(optimizer.sampling)
        )
        self.referee.batch_size = min(size, data.n_rows)
        self.referee.momentum = getattr(optimizer, "momentum", 0.0)
        if (
            not is_whole
            and min(size, data.n_rows) * sum(data.network.sizes[1:]) > MAX_BATCH_NUMBERS
        ):
            raise ValueError(
                f"batch_size={size:,} times the network's units is over the limit of "
                f"{MAX_BATCH_NUMBERS:,}. Use smaller batches."
            )
        if previous is None or type(previous).change is not type(optimizer).change:
            run.state = optimizer.start(run.theta)
        if previous and (previous.batch_size, previous.sampling) != (
            optimizer.batch_size,
            optimizer.sampling,
        ):
            _begin_epoch(run)

    def sampler(self) -> Sampler:
        sampling = self.optimizer.sampling
        function = guards.guarded_sampling(sampling) if callable(sampling) else SAMPLINGS[sampling]
        return Sampler(function, self.objective.n_rows, self.referee.batch_size, self.run.bookmark)

    def batches(self) -> Iterator[Rows]:
        return (
            repeat(None) if self.referee.takes_all_rows else self.sampler().batches(self.run.step)
        )

    def limits(self) -> Limits:
        options, step = self.options, self.run.step
        epoch = -(-self.objective.n_rows // self.referee.batch_size)
        every = options.check_every or epoch
        if self.is_one_epoch:
            patience = inf if options.patience else None
            return Limits(step + epoch, "max_epochs", every, patience=patience)
        target = -inf if options.target_loss is None else options.target_loss
        limits = Limits(step, "max_steps", every, target, options.patience)
        if options.max_epochs is not None and (
            options.max_steps is None or options.max_epochs * epoch < options.max_steps
        ):
            last_step = step + options.max_epochs * epoch
            return replace(limits, last_step=last_step, at_last_step="max_epochs")
        if options.max_steps is not None:
            return replace(limits, last_step=step + options.max_steps)
        budget = LINEAR_STEPS if self.problem.data.network.is_linear else NETWORK_STEPS
        last_step = step + max(budget, LEAST_EPOCHS * epoch)
        return replace(limits, last_step=last_step, is_default_budget=True)

    def train(self) -> Judge:
        run, limits = self.run, self.limits()
        if self.is_one_epoch:
            self.referee.tol = 0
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
        if (
            self.referee.is_quadratic
            and is_textbook(optimizer)
            and optimizer.batch_size == 1
            and not (getattr(optimizer, "momentum", 0) or data.l2 or callable(optimizer.sampling))
            and min(data.n_rows, limits.check_every) >= 128  # else setting up blocks costs more
            and sum(data.network.sizes) <= 256
        ):
            return Blocks(self.run, data, optimizer, self.sampler()).descend
        return partial(descend, self.run, data, optimizer, self.batches())


def _objective_and_referee(
    problem: Problem, options: Options, optimizer: Optimizer | None
) -> tuple[DataLoss, DataReferee]:
    data, tol = problem.data, options.tol
    if not data.network.is_linear:
        has_target = options.target_loss is not None
        return data, NetworkReferee(data, tol, not problem.has_own_loss, has_target)
    offsets = problem.scaling.x.mean / problem.scaling.x.scale
    kind = LinearReferee if problem.schema.classes is None else LogisticReferee
    referee = kind(data, tol, data, offsets)
    # The choice never depends on the budget, so that a run that is split makes the same one.
    width = sum(data.network.sizes) + 1
    is_batch = optimizer is None or (
        optimizer.batch_size is None and not callable(optimizer.sampling)
    )
    pays = data.n_rows >= max(4 * width, 200) and width <= 256
    if options.optimizer is None:  # the run is long then, and R also keeps more digits
        pays = data.n_rows >= width
    if referee.is_quadratic and is_batch and pays:
        referee.objective = Triangle(data)
    return referee.objective, referee


def _is_same_objective(before: Fitted, problem: Problem, objective: DataLoss) -> bool:
    """Other rows, another loss or another penalty would each give another loss at this theta."""
    if before.n_rows != problem.data.n_rows:
        return False
    run = before.run
    if np.isnan(run.last_check[2]):  # Ctrl-C came before it could be measured
        return True
    if (problem.validation is None) != np.isnan(run.last_check[3]):
        return False
    tolerance = 100 * float(np.finfo(run.theta.dtype).eps)
    return isclose(objective.measure(run.theta)[1], run.last_check[2], rel_tol=tolerance)


def _change_objective(run: Run, referee: DataReferee) -> None:
    """Keep the weights, the momentum and the step count. Forget what was true of the old loss."""
    run.theta = run.result()[0].copy()
    run.notes = Notes(since=run.step)
    run.reason = "max_steps"
    run.reference = max(run.reference, referee.loss_of(0 * referee.data.r))
    _begin_epoch(run)


def _begin_epoch(run: Run) -> None:
    if run.bookmark.step != run.step:
        stream = np.random.PCG64(0)
        stream.state = run.bookmark.rng_state
        run.bookmark.step, run.bookmark.rng_state = run.step, stream.advance(2**64).state
