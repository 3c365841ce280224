"""Going on with a run. On the same data nothing changes; on other data, as little as may be."""

from dataclasses import replace
from math import isclose, isnan
from typing import Any

import numpy as np

from gdlearn.adaptive import AveragedAdam
from gdlearn.estimators.fitted import Fitted
from gdlearn.estimators.scaling import Moments, Scaling
from gdlearn.least_squares import LeastSquares
from gdlearn.line_search import LineSearch
from gdlearn.optimizers import Optimizer
from gdlearn.support.arrays import ROUNDING
from gdlearn.support.types import Array
from gdlearn.training import recipe
from gdlearn.training.checks import measure
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState

SETTLED_ROWS = 100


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


def resumed_state(
    before: Fitted, scaling: Scaling, setup: Setup, is_same: bool, is_default_stream: bool
) -> TrainingState:
    """The fitted state, with as much of the optimizer's memory as still means something."""
    assert setup.dataset
    state, old, new = before.state, before.optimizer, setup.optimizer
    is_rescaled, is_same_rule = not before.scaling.acts_as(scaling), _is_same_rule(old, new)
    if not is_same:
        state = state.on_new_objective()
    if not is_same_rule:  # the new rule goes on from the model, which may be an average of steps
        state = replace(state, theta=old.estimate(state) if is_same else state.estimate)
    if is_rescaled:
        state = _rescaled(state, before, scaling, setup.dataset.train.X.dtype, is_default_stream)
        with np.errstate(all="ignore"):  # rows that have moved far are missed by far, at any rate
            state = replace(state, first_loss=setup.objective.loss(state.estimate))
    if not is_same:  # a rise is measured against the hardest rows so far, not the latest few
        state = replace(state, first_loss=max(setup.dataset.loss_of(0.0), state.first_loss))
    if is_same_rule and isinstance(new, AveragedAdam):
        # A fresh Adam would move every weight by the full rate, and undo a trained model.
        memory = state.memory if is_same else state.memory | {"average": state.estimate}
        if is_rescaled:  # the rows have moved, so the average must not dwell on the old steps
            memory = memory | {"k": np.minimum(memory["k"], recipe.WARMUP_STEPS)}
        state = replace(state, memory=memory)
    # Momentum carries over to other rows. What a line search knows of the old loss does not.
    elif is_rescaled or not is_same_rule or (isinstance(new, LineSearch) and not is_same):
        state = replace(state, memory=new.start(state.theta))
    is_new_order = not is_same or (old.batch_size, old.sampling) != (new.batch_size, new.sampling)
    if is_new_order and not setup.is_full_batch:
        state = replace(state, sampler=state.sampler.skip_to(state.step))
    return state


def _rescaled(
    state: TrainingState, before: Fitted, scaling: Scaling, dtype: Any, is_default_stream: bool
) -> TrainingState:
    """The same model, in the new scaling's coordinates."""
    network = before.network

    def convert(theta: Array) -> Array:
        user = before.scaling.to_user(network, theta.astype(float))
        return scaling.from_user(network, user).astype(dtype)

    theta, estimate = convert(state.theta), convert(state.estimate)
    if is_default_stream and not _is_outlier(before.scaling.x.seen, scaling.x.seen):
        # A stream's early rows span little. Converted to a wider scale, the weights that were
        # learnt on them would saturate every unit, so the first layer stays as it is.
        first = slice((network.sizes[0] + 1) * network.sizes[1])
        theta[first], estimate[first] = state.theta[first], state.estimate[first]
    history = state.history.converted(convert, state.theta.dtype)
    memory = {
        name: array.astype(dtype) if array.shape == theta.shape else array
        for name, array in state.memory.items()
    }
    return replace(state, theta=theta, estimate=estimate, history=history, memory=memory)


def _is_outlier(earlier: Moments, now: Moments) -> bool:
    """Whether one chunk has doubled a deviation that many rows had settled."""
    return earlier.n_rows >= SETTLED_ROWS and bool((now.variance > 4 * earlier.variance).any())


def _is_same_rule(old: Optimizer, new: Optimizer) -> bool:
    if isinstance(new, LineSearch):
        return old == new
    return type(old).change is type(new).change and type(old).step is type(new).step
