"""One update as a hand calculation, worked out by the same calls that training makes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gdlearn.estimators.base import Estimator, check_model
from gdlearn.estimators.functions import FunctionProblem
from gdlearn.estimators.problem import Problem
from gdlearn.objective import DataLoss
from gdlearn.support.text import some
from gdlearn.support.types import Array
from gdlearn.teaching.explain_passes import work_out_passes
from gdlearn.teaching.explain_update import work_out_update
from gdlearn.teaching.worksheet import Line, Worksheet, zeroed
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState


@np.errstate(all="ignore")
def explain(
    model: Any, X: Any = None, y: Any = None, sample_weight: Any = None, **bare: Any
) -> Worksheet:
    """The next update as a hand calculation, with the reason for each line.

    explain(model, X, y): an unfitted model's first update, or the one that `warm_start` would
    make next. The model is left as it is.
    explain(f, start, optimizer, gradient=None): the first update that `minimize` makes.
    """
    if callable(model) and not isinstance(model, Estimator | type):
        return _explain_function(model, *(x for x in (X, y) if x is not None), **bare)
    if bare:
        raise TypeError(f"explain(model, X, y) takes no keyword {next(iter(bare))}.")
    problem = check_model(model)._problem(X, y, sample_weight, resume=True)
    setup, state = problem.begin()
    assert setup.dataset
    network, objective = problem.network, next(replace(setup, backprop=None).batches(state.copy()))
    batch = objective if type(objective) is DataLoss else setup.dataset.train  # not a shortcut

    def parts(vector: Array) -> dict[str, Array]:
        named: dict[str, Array] = {}
        for l, (W, b, _) in enumerate(network.layers(vector), start=1):
            named |= {f"W{l}": W, f"b{l}": b[0]} if network.has_bias else {f"W{l}": W}
        return named

    sections, unprinted, g = work_out_passes(batch, state.theta)
    sections["Update"], after = work_out_update(setup.optimizer, objective, state.copy(), g, parts)
    loss = batch.loss_and_gradient(after.theta)[0]  # with the same masks, if there is dropout
    loss = zeroed(loss, sections["Loss"][-1].value)
    sections["Result"] = [Line("L new", "", loss, "L of the same rows at the new weights")]
    seen = parts(setup.optimizer.estimate(after))
    for name, value in parts(
        problem.scaling.to_user(network, setup.optimizer.estimate(after))
    ).items():
        unprinted[f"{name} in your units"] = value
        if not np.array_equal(value, seen[name]):
            reason = "with the standardization undone"
            sections["Result"].append(Line(f"{name} in your units", "", value, reason))
    title = f"Update {state.step + 1} of {type(model).__name__}, by {setup.optimizer!r}"
    return Worksheet(title, _notes(problem, setup, state), sections, unprinted)


def _explain_function(
    function: Any, start: Any = None, optimizer: Any = None, gradient: Any = None
) -> Worksheet:
    problem = FunctionProblem.of(function, start, optimizer, gradient)
    (setup, state), f = problem.begin(), problem.function
    loss, g = f.loss_and_gradient(state.theta)
    source = "by central differences" if gradient is None else "from your gradient"
    given = [
        Line("theta", "", problem.start, "the start"),
        Line("L", "f(theta)", loss, "the value to lower"),
        Line("dL/dtheta", "", g, f"the slope along each parameter, {source}"),
    ]
    update, after = work_out_update(setup.optimizer, f, state, g, lambda v: {"theta": v})
    result = [Line("L new", "f(theta new)", f.loss(after.theta), "the value after the step")]
    sections = {"Given": given, "Update": update, "Result": result}
    return Worksheet(f"Update 1 of a function, by {setup.optimizer!r}", [], sections)


def _notes(problem: Problem, setup: Setup, state: TrainingState) -> list[str]:
    which = "every row"
    if not setup.is_full_batch:
        which = f"row(s) {_listed(next(setup.sampler(state.copy()).rows(state.step)).tolist())}"
    is_whole = setup.n_rows == len(problem.samples.X)
    notes = [f"It takes {which} of the {'data' if is_whole else 'rows that are not held out'}."]
    if names := problem.schema.feature_names:
        notes.append(f"The columns of x are {_listed(names)}.")
    if (classes := problem.schema.classes) is not None and len(classes) == 2:
        notes.append("y_true is 1 for the class {1!r} and 0 for {0!r}.".format(*classes.tolist()))
    elif classes is not None:
        notes.append(
            f"y_true has a 1 in the column of the row's class: {_listed(classes.tolist())}."
        )
    if problem.options.standardize:
        notes.append("The numbers are standardized. To work on raw ones, set standardize=False.")
    is_random = not setup.is_full_batch or setup.dropout
    is_random = is_random or (setup.is_network and problem.options.init is None)
    if is_random and problem.options.seed is None and state.step == 0:
        notes.append("Set random_state for `fit` to make this very update.")
    if state.result()[1] not in (None, state.step):
        notes.append("The run goes on from its last weights, not from the best ones that it kept.")
    return notes


def _listed(items: Any) -> str:
    return some([repr(item) for item in items])
