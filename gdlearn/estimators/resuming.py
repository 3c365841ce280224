"""Going on with a run. On the same data nothing changes; on other data, as little as may be."""

from dataclasses import replace
from math import isclose, isnan

import numpy as np

from gdlearn.estimators.fitted import Fitted
from gdlearn.estimators.scaling import Scaling
from gdlearn.least_squares import LeastSquares
from gdlearn.line_search import LineSearch
from gdlearn.optimizers import Optimizer
from gdlearn.support.arrays import ROUNDING
from gdlearn.support.types import Array
from gdlearn.training.checks import measure
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState


def is_same_objective(before: Fitted, scaling: Scaling, setup: Setup) -> bool:
    """Other rows, another loss or another penalty would each give another loss at this theta."""
    state = before.state
    if before.n_rows != setup.n_rows or not before.scaling.acts_as(scaling):
        return False
    if isnan(state.check.loss):  # Ctrl-C came before it could be measured
        return True
    with np.errstate(all="ignore"):
        (loss,), _, _, (held_out,) = measure(setup, [state.estimate])
    tolerance = ROUNDING * float(np.finfo(state.theta.dtype).eps)
    pairs = (loss, state.check.loss), (held_out, state.check.held_out_loss)
    is_close = all(isclose(a, b, rel_tol=tolerance) or (isnan(a) and isnan(b)) for a, b in pairs)
    return is_close and _has_same_row_order(state, setup)


def _has_same_row_order(state: TrainingState, setup: Setup) -> bool:
    """Conjugate gradient remembers each row's residual, so for it the order matters too."""
    carried, problem = state.memory.get("carried_residual"), setup.objective
    if carried is None or not isinstance(problem, LeastSquares):
        return True
    gap = problem.predict(state.theta) - problem.y_true - carried.reshape(len(carried), -1)
    return bool(np.abs(gap).max() <= np.finfo(gap.dtype).eps ** 0.5 * np.abs(problem.y_true).max())


def resumed_state(before: Fitted, scaling: Scaling, setup: Setup, is_same: bool) -> TrainingState:
    """The fitted state, with as much of the optimizer's memory as still means something."""
    assert setup.dataset
    state, old, new = before.state, before.optimizer, setup.optimizer
    is_rescaled = not before.scaling.acts_as(scaling)
    if not is_same:
        state = state.on_new_objective()
    if is_rescaled:
        dtype = setup.dataset.train.X.dtype

        def convert(theta: Array) -> Array:  # the same model, in the new coordinates
            user = before.scaling.to_user(before.network, theta.astype(float))
            return scaling.from_user(before.network, user).astype(dtype)

        history, theta = state.history.converted(convert, state.theta.dtype), convert(state.theta)
        state = replace(state, theta=theta, estimate=theta, history=history, first_loss=0.0)
    if not is_same:  # a rise is measured against the hardest rows so far, not the latest few
        state = replace(state, first_loss=max(setup.dataset.loss_of(0.0), state.first_loss))
    # Momentum carries over to other rows. What a line search knows of the old loss does not.
    if is_rescaled or not _is_same_rule(old, new) or (isinstance(new, LineSearch) and not is_same):
        state = replace(state, memory=new.start(state.theta))
    if not is_same or (old.batch_size, old.sampling) != (new.batch_size, new.sampling):
        state = replace(state, sampler=state.sampler.skip_to(state.step))
    return state


def _is_same_rule(old: Optimizer, new: Optimizer) -> bool:
    if isinstance(new, LineSearch):
        return old == new
    return type(old).change is type(new).change and type(old).step is type(new).step
