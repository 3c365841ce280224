"""Going on with a run. On the same data nothing changes; on other data, as little as may be."""

from math import isclose

import numpy as np

from gdlearn.estimators.fitted import Fitted
from gdlearn.estimators.problem import Problem
from gdlearn.judging.data import DataReferee
from gdlearn.objective import DataLoss
from gdlearn.run import Notes, Run
from gdlearn.support.types import Array


def is_same_objective(before: Fitted, problem: Problem, objective: DataLoss) -> bool:
    """Other rows, another loss or another penalty would each give another loss at this theta."""
    if before.n_rows != problem.data.n_rows or not before.scaling.acts_as(problem.scaling):
        return False
    _, _, loss, held_out = before.run.last_check
    if np.isnan(loss):  # Ctrl-C came before it could be measured
        return True
    if (problem.validation is None) != np.isnan(held_out):
        return False
    tolerance = 100 * float(np.finfo(before.run.theta.dtype).eps)
    return isclose(objective.measure(before.run.theta)[1], loss, rel_tol=tolerance)


def change_objective(run: Run, before: Fitted, problem: Problem, referee: DataReferee) -> None:
    """Keep the model, its momentum and its step count. Forget what was true of the old loss."""
    run.theta = run.result()[0].copy()
    run.notes, run.reason = Notes(since=run.step), "max_steps"
    begin_epoch(run)
    if not before.scaling.acts_as(problem.scaling):
        # The same model in new coordinates, in which its old momentum means nothing.
        def convert(theta: Array) -> Array:
            user = before.scaling.to_user(before.network, theta.astype(float))
            return problem.scaling.from_user(before.network, user).astype(theta.dtype)

        run.theta, run.state = convert(run.theta), before.optimizer.start(run.theta)
        path = run.history.path
        path.data = bytearray(convert(path.table(run.theta.dtype)).tobytes())
        run.reference = 0.0
    run.reference = max(run.reference, referee.loss_of(0 * problem.data.r))


def begin_epoch(run: Run) -> None:
    """Drop what is left of the present epoch, and go on with random numbers not yet used."""
    if run.bookmark.step != run.step:
        stream = np.random.PCG64(0)
        stream.state = run.bookmark.rng_state
        run.bookmark.step, run.bookmark.rng_state = run.step, stream.advance(2**64).state
