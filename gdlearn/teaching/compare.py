"""Several optimizers on one problem, from one start."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from gdlearn.estimators.base import Estimator, check_model
from gdlearn.estimators.guards import check_optimizer
from gdlearn.estimators.job import Job
from gdlearn.optimizers import Optimizer
from gdlearn.support.text import printable, table
from gdlearn.trace import Trace

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Comparison(dict[str, Trace]):
    """Traces by name. It prints as a table."""

    def __repr__(self) -> str:
        rows = [
            [printable(name), t.reason, f"{t.n_steps:,}", f"{t.n_gradients:,}", f"{t.loss[-1]:.6g}"]
            for name, t in self.items()
        ]
        return table([["optimizer", "reason", "steps", "gradients", "loss"], *rows], n_left=2)


def compare(
    model: Estimator, X: ArrayLike, y: ArrayLike, optimizers: Mapping[str, Optimizer | None]
) -> Comparison:
    """Run `model` afresh with each optimizer, and return the traces by name.

    All runs share the starting weights, the held-out rows and the random stream. None stands
    for the default optimizer. A run that diverges is kept, with `reason == "diverged"`, and
    none warns: each trace's `reason` says how it ended. The model is left as it is.
    """
    if not isinstance(optimizers, Mapping) or not optimizers:
        raise TypeError('optimizers must name each one, as in {"slow": gdlearn.BatchGD(0.01)}.')
    checked = {name: x if x is None else check_optimizer(x) for name, x in optimizers.items()}
    problem, options, _ = check_model(model)._pose(X, y, resume=False)
    comparison = Comparison()
    for name, optimizer in checked.items():
        job = Job.prepare(problem, replace(options, optimizer=optimizer), before=None)
        if job.train().interrupted:
            raise KeyboardInterrupt
        comparison[name] = job.fitted().trace
    return comparison
