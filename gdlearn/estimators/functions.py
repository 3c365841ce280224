"""Gradient descent on any function of a vector."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import repeat
from math import inf, isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.curvature import largest_stable_rate
from gdlearn.descent import descend, train
from gdlearn.estimators import guards
from gdlearn.judging.function import FunctionReferee
from gdlearn.judging.stopping import Judge, Limits
from gdlearn.objective import Function
from gdlearn.optimizers import Optimizer
from gdlearn.run import Run
from gdlearn.support.errors import warn
from gdlearn.support.settings import count, number
from gdlearn.support.types import Array
from gdlearn.trace import Trace

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

DEFAULT_STEPS = 100_000


def minimize(
    f: Callable[[Array], Any],
    start: ArrayLike,
    optimizer: Optimizer,
    *,
    gradient: Callable[[Array], Any] | None = None,
    max_steps: int | None = None,
    target_loss: float | None = None,
    tol: float | None = None,
) -> Trace:
    """Descend on f(theta) from `start`, and return the trace, with a check at every step.

    gradient: df/dtheta, shaped like theta. None uses central differences.
    max_steps, target_loss, tol: stop at whichever comes first. tol=0 turns convergence off.

    A run that diverges warns, and its trace has `reason == "diverged"`.
    """
    theta = guards.read_vector("start", start)
    guards.try_rule(guards.check_optimizer(optimizer), theta)
    value = guards.guarded_function(f)
    slope = (
        partial(central_differences, value)
        if gradient is None
        else guards.guarded_gradient(gradient)
    )
    function = Function(value, slope)
    limits = Limits(
        last_step=DEFAULT_STEPS if max_steps is None else count("max_steps", max_steps, 0),
        target_loss=-inf if target_loss is None else number("target_loss", target_loss),
        is_default_budget=max_steps is None,
    )
    tol = None if tol is None else number("tol", tol, at_least=0, below=1)
    can_afford_hessian = len(theta) <= (500 if gradient else 30)
    referee = FunctionReferee(function, theta.copy(), tol, can_afford_hessian)

    run = Run.start(theta, optimizer.start(theta), np.random.default_rng(0))
    judge = Judge(run, function, optimizer, referee, limits)
    train(run, partial(descend, run, function, optimizer, repeat(None)), judge)
    if judge.interrupted:
        raise KeyboardInterrupt
    if run.step == 0 and not isfinite(judge.loss):
        raise ValueError(f"f(start) is {judge.loss}. Give a start at which f is finite.")
    trace = run.trace(n_rows=1)
    with np.errstate(all="ignore"):
        message = _complaint(trace, judge, referee)
    if message:
        warn(message)
    return trace


def central_differences(f: Callable[[Array], float], theta: Array) -> Array:
    """g_i = (f(theta + h e_i) - f(theta - h e_i)) / 2h, with h in proportion to theta_i."""
    g, probe = np.empty_like(theta), theta.copy()
    for i, x in enumerate(theta.tolist()):
        h = 6e-6 * max(abs(x), 1.0)  # the cube root of eps balances truncation and rounding
        probe[i] = x + h
        ahead = f(probe)
        probe[i] = x - h
        g[i] = (ahead - f(probe)) / (2 * h)
        probe[i] = x
    return g


def _complaint(trace: Trace, judge: Judge, referee: FunctionReferee) -> str | None:
    course = f"in {trace.n_steps:,} steps f went from {trace.loss[0]:.4g} to {trace.loss[-1]:.4g}."
    if trace.reason == "diverged":
        return f"The descent diverged: {course} {_cause_of_divergence(judge, referee)}"
    if trace.reason == "stalled" and referee.can_afford_hessian:
        return (
            f"The descent stalled: {course} It has stopped moving, but not at a point where f "
            "curves up in every direction. This may be a plateau, a saddle or a flat valley."
        )
    if trace.reason == "max_steps" and judge.limits.is_default_budget:
        return (
            f"The descent used up its default budget without converging: {course} Try another "
            "learning rate or momentum, or set max_steps."
        )
    return None


def _cause_of_divergence(judge: Judge, referee: FunctionReferee) -> str:
    function, start, rate = referee.function, referee.start, judge.optimizer.rate(0)
    g = function.gradient(start).copy()
    along = central_differences(lambda t: function.f(start + t * g / np.abs(g).max()), np.zeros(1))
    if along[0] < 0:
        return (
            "f falls along the given gradient, so that gradient's sign is flipped, and no "
            "learning rate will help. See gdlearn.check_gradient."
        )
    if judge.loss == -inf:
        return "f seems to have no lower bound."
    limit = largest_stable_rate(judge.optimizer, referee.sharpness(start))
    if limit is not None and rate > limit:
        return (
            f"The learning rate {rate:g} is over {limit:.6g}, the largest stable rate at the start."
        )
    return f"Lower the learning rate, {rate:g}, and check that f is defined all along the way."
