"""Gradient descent on any function of a vector."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.differences import numerical_gradient
from gdlearn.estimators import guards
from gdlearn.estimators.derivatives import require_right, spot_check
from gdlearn.objective import Function
from gdlearn.optimizers import Optimizer
from gdlearn.support.errors import warn
from gdlearn.support.settings import count, number
from gdlearn.support.types import Array
from gdlearn.trace import Trace
from gdlearn.training import messages
from gdlearn.training.run import Interrupted, run
from gdlearn.training.setup import Setup, Stopping
from gdlearn.training.state import TrainingState

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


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

    gradient: df/dtheta, shaped like theta. None uses central differences. A wrong one is refused.
    max_steps, target_loss, tol: stop at whichever comes first. tol=0 turns convergence off.

    A run that diverges warns, and its trace has `reason == "diverged"`. After Ctrl-C the trace
    so far is the KeyboardInterrupt's `.trace`.
    """
    problem = FunctionProblem.of(f, start, optimizer, gradient, max_steps, target_loss, tol)
    setup, state = problem.begin()
    problem.check_derivatives(state)
    try:
        state = run(setup, state)
    except Interrupted as stop:
        raise stop.keeping(trace=problem.trace(stop.state)) from None
    if state.reason == "diverged":
        warn(messages.divergence(setup, state)[0])
    elif shortfall := messages.shortfall(setup, state):
        warn(shortfall)
    return problem.trace(state)


@dataclass(frozen=True, eq=False)
class FunctionProblem:
    """A bare function, with the same methods as a model's `Problem`."""

    function: Function
    start: Array
    optimizer: Optimizer
    stopping: Stopping
    own_f: Any  # f and gradient, as the user gave them
    own_gradient: Any

    @classmethod
    def of(
        cls,
        f: Any,
        start: Any,
        optimizer: Any,
        gradient: Any = None,
        max_steps: Any = None,
        target_loss: Any = None,
        tol: Any = None,
    ) -> FunctionProblem:
        theta, value = guards.read_vector("start", start), guards.guarded_function(f)
        slope = partial(numerical_gradient, value)
        function = Function(value, slope if gradient is None else guards.guarded_gradient(gradient))
        stopping = Stopping(
            max_steps=None if max_steps is None else count("max_steps", max_steps, 0),
            target_loss=None if target_loss is None else number("target_loss", target_loss),
            tol=None if tol is None else number("tol", tol, at_least=0, below=1),
        )
        with np.errstate(all="ignore"):
            if not isfinite(first := value(theta)):
                raise ValueError(f"f(start) is {first}. Give a start at which f is finite.")
        return cls(function, theta, guards.check_optimizer(optimizer), stopping, f, gradient)

    def begin(self) -> tuple[Setup, TrainingState]:
        guards.try_rule(self.optimizer, len(self.start), float)
        state = TrainingState.start(self.start, self.optimizer, np.random.default_rng(0))
        return Setup(self.function, self.optimizer, self.stopping), state

    def check_derivatives(self, state: TrainingState) -> None:
        if self.own_gradient is not None:
            check = partial(spot_check, self.function, state.theta)
            require_right("gradient", self.own_gradient, check)

    def trace(self, state: TrainingState) -> Trace:
        return state.trace(n_rows=1)

    def changed(self, **changes: Any) -> FunctionProblem:
        """A copy with another `optimizer` or `start`, or other values for `stopping`'s fields."""
        stops = {name: changes.pop(name) for name in changes.keys() & vars(self.stopping)}
        return replace(self, stopping=replace(self.stopping, **stops), **changes)
