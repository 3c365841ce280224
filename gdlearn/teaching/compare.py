"""Several optimizers on one problem, from one start."""

from __future__ import annotations

from collections.abc import Mapping
from math import isnan
from typing import Any

from gdlearn.estimators.base import check_model
from gdlearn.estimators.functions import FunctionProblem
from gdlearn.estimators.guards import check_optimizer
from gdlearn.estimators.problem import Problem
from gdlearn.support.text import printable, table
from gdlearn.trace import Trace
from gdlearn.training.run import Interrupted, run


class Comparison(dict[str, Trace]):
    """Traces by name. It prints as a table, whose validation loss is that of the kept weights."""

    def __repr__(self) -> str:
        rows = [
            [printable(name), t.reason, f"{t.n_steps:,}", f"{t.n_gradients:,}", f"{t.loss[-1]:.6g}"]
            for name, t in self.items()
        ]
        heads = ["optimizer", "reason", "steps", "gradients", "loss"]
        if not all(isnan(t.validation_loss[-1]) for t in self.values()):
            heads.append("validation loss")
            for row, t in zip(rows, self.values(), strict=True):
                kept = -1 if t.best_step is None else t.step.searchsorted(t.best_step)
                row.append(f"{t.validation_loss[kept]:.6g}")
        return table([heads, *rows], n_left=2)


def compare(
    model: Any, X: Any, y: Any = None, optimizers: Any = None, **keywords: Any
) -> Comparison:
    """Run each optimizer afresh, and return the traces by name.

        compare(model, X, y, {"name": optimizer, ...})   None stands for the default optimizer
        compare(f, start, {"name": optimizer, ...})      with `minimize`'s keywords

    Each run is the one that `fit` or `minimize` would make, and all share their random numbers.
    A run that diverges is kept, and none warns: each trace's `reason` says how it ended. After
    Ctrl-C the traces so far are the KeyboardInterrupt's `.traces`. The model is left as it is.
    """
    is_function = callable(model) and not isinstance(model, type)
    optimizers = y if is_function and optimizers is None else optimizers
    if not isinstance(optimizers, Mapping) or not optimizers:
        raise TypeError('optimizers must name each one, as in {"slow": gdlearn.BatchGD(0.01)}.')
    for optimizer in optimizers.values():
        if optimizer is not None or is_function:
            check_optimizer(optimizer)
    problem: Problem | FunctionProblem
    if is_function:
        problem = FunctionProblem.of(model, X, optimizer, **keywords)
    else:
        problem = check_model(model)._problem(X, y, **keywords)
        problem.check_patience()

    comparison = Comparison()
    for name, optimizer in optimizers.items():
        trial = problem.changed(optimizer=optimizer)
        setup, start = trial.begin()
        if not comparison:
            trial.check_derivatives(start)
        try:
            comparison[name] = trial.trace(run(setup, start))
        except Interrupted as stop:
            comparison[name] = trial.trace(stop.state)
            raise stop.keeping(traces=comparison) from None
    return comparison
