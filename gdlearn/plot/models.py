"""A model on the user's data, as training sees it. Only this file reaches inside a model."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gdlearn.curvature import largest_stable_rate
from gdlearn.estimators.base import Estimator, check_model
from gdlearn.estimators.functions import FunctionProblem
from gdlearn.estimators.problem import Problem
from gdlearn.least_squares import LeastSquares, is_least_squares
from gdlearn.objective import Objective
from gdlearn.optimizers import BatchGD
from gdlearn.shortcuts.chunks import in_chunks
from gdlearn.support.arrays import rms, slabs
from gdlearn.support.types import Array
from gdlearn.teaching.sweep_cells import tuned


class ModelOnData:
    """Its arguments and results are in the user's units. The model is left as it is.

    With `resume` a fitted model stands at its fitted weights, and without it at a fresh start.
    """

    def __init__(self, model: Any, X: Any, y: Any, resume: bool = True):
        if X is None or y is None:
            raise ValueError("A model's loss depends on its data, so pass X= and y= too.")
        model = copy(check_model(model)).set_params(patience=None)  # which may need an X_val
        self.problem: Problem = model._problem(X, y, resume=resume)
        self.network = self.problem.network

    @cached_property
    def objective(self) -> Objective:
        """The loss on all training rows. Batch descent gets the quick form of least squares."""
        return replace(self.problem.begin()[0], optimizer=BatchGD(1.0), dropout=0.0).objective

    @cached_property
    def theta(self) -> Array:
        problem = self.problem
        return problem.before.theta if problem.before else problem.trace(problem.begin()[1]).theta

    @property
    def rows_per_loss(self) -> int:
        objective = self.objective
        return len(objective.X) if isinstance(objective, LeastSquares) else objective.n_rows

    def as_trained(self, theta: Array) -> Array:
        """theta, or a stack of them, in the units that the descent sees."""
        return self.problem.scaling.from_user(self.network, theta)

    def losses(self, thetas: Array) -> Array:
        pieces = (self.as_trained(thetas[k]) for k in slabs(len(thetas), self.rows_per_loss))
        parts = np.concatenate([self.objective.losses(piece) for piece in pieces])
        return np.asarray(parts @ self.problem.dataset.units)

    def minimum(self) -> Array | None:
        """The best theta. It is known for least squares only."""
        if not isinstance(self.objective, LeastSquares) or self.problem.options.l1:
            return None
        best = -self.objective.newton_step(np.zeros(self.network.n_parameters))
        return self.problem.scaling.to_user(self.network, best)

    def gradient_sizes(self, theta: Array) -> list[float]:
        """The root mean square of each layer's dL/dW, without the penalty, which could hide it."""
        with np.errstate(all="ignore"):
            g = in_chunks(self.problem.dataset.train).gradient(self.as_trained(theta))
            return [rms(dL_dW) for dL_dW, _, _ in self.network.layers(g)]

    def split(self) -> list[Any]:
        """A classifier's training rows and their labels, then the held-out ones and theirs."""
        classes, sets = np.asarray(self.problem.schema.classes), filter(None, self.problem._split)
        return [part for rows in sets for part in (rows.X, classes[rows.class_numbers()])]

    def trial(self, optimizer: Any, steps: int, **changes: Any) -> Problem:
        """A fresh run of `steps` steps, which only divergence cuts short."""
        changes |= {"max_epochs": None, "target_loss": None, "tol": 0, "progress": False}
        return self.problem.changed(optimizer=optimizer, max_steps=steps, **changes)


def stability_limit(problem: Problem | FunctionProblem, momenta: Any = None) -> tuple[Any, str]:
    """The largest stable rate, or one for each momentum, and the words for it.

    The limit is None where the theory gives no finite one.
    """
    setup, state = problem.begin()
    is_exact = setup.dataset and is_least_squares(setup.dataset.train)
    words = "stability limit" if is_exact else "local limit at the start"
    words += "" if setup.is_full_batch else " (average step)"
    with np.errstate(all="ignore"):
        limit = setup.stable_rate(state.theta)
    if not (limit and limit < np.inf):
        return None, words
    if momenta is None:
        return limit, words
    lambda_max = setup.lambda_max(state.theta)
    rules = (tuned(setup.optimizer, momentum=momentum) for momentum in momenta)
    return [largest_stable_rate(rule, lambda_max) for rule in rules], words


def fitted_target_names(model: Any) -> tuple[str, ...] | None:
    return model._fitted.schema.target_names if isinstance(model, Estimator) else None
