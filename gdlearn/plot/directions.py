"""A run's error, split along the eigenvectors of the Hessian."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.estimators.functions import FunctionProblem
from gdlearn.hessian import hessian
from gdlearn.newton import Newton
from gdlearn.objective import Objective
from gdlearn.plot import scales, style
from gdlearn.plot.inputs import read_runs, runs_on
from gdlearn.plot.labels import name_curves
from gdlearn.plot.models import ModelOnData
from gdlearn.support.types import Array
from gdlearn.trace import Trace
from gdlearn.training.run import run as run_descent

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

MAX_CURVES, MAX_PARAMETERS, NEWTON_STEPS = 6, 200, 100


def eigenvectors(
    surface: Callable[[Array], Any] | Estimator,
    run: Trace | Estimator | None = None,
    *,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """q . (theta - theta*) at each check, for the eigenvectors q of the Hessian at a minimum.

    On a quadratic, a plain step multiplies it by 1 - rate * lambda, where lambda is q's eigenvalue.
    surface: a function, or a model with X and y. For a fitted model, `run` defaults to its own.
    """
    if isinstance(run, Mapping) or (run is None and not hasattr(surface, "trace_")):
        raise ValueError("eigenvectors draws one run. Pass its trace, or fit the model first.")
    ((_, trace),) = read_runs(surface if run is None else run)  # type: ignore[arg-type]
    if len(trace.theta) > MAX_PARAMETERS:
        raise ValueError(
            f"eigenvectors takes {MAX_PARAMETERS} parameters, not {len(trace.theta):,}."
        )
    objective: Objective
    if isinstance(surface, Estimator):
        model = ModelOnData(surface, X, y)
        runs_on(surface, trace, model.network.n_parameters)
        objective, path = model.objective, model.as_trained(scales.drawable(trace.path))
    else:
        gradient, path = getattr(surface, "gradient", None), scales.drawable(trace.path)
        objective = FunctionProblem.of(surface, path[0], Newton(), gradient).function

    losses = trace.loss[np.searchsorted(trace.step, trace.path_step)]
    start = path[np.nanargmin(losses)]
    search = FunctionProblem.of(objective.loss, start, Newton(), objective.gradient, NEWTON_STEPS)
    best = search.trace(run_descent(*search.begin()))
    if best.reason == "diverged" or not np.allclose(best.path[-2:], best.theta):
        raise ValueError("Newton's method finds no minimum near this run to measure errors from.")
    eigenvalues, Q = np.linalg.eigh(hessian(objective, best.theta))
    errors = (path - best.theta) @ Q
    errors *= np.where(errors[0] < 0, -1, 1)  # an eigenvector's sign is free

    ax, theme = style.axes(ax)
    shown = np.unique(np.linspace(0, len(Q) - 1, MAX_CURVES).round().astype(int))
    for k, j in enumerate(shown):
        kept = scales.thin(errors[:, j])
        points, size = (trace.path_step[kept], errors[kept, j]), 4 * (len(kept) <= 51)
        ax.fill_between(*points, color=theme.colour(k), alpha=0.12, linewidth=0)
        name = f"λ = {eigenvalues[j]:.3g}"
        ax.plot(
            *points,
            **theme.series(k, label=name, linewidth=1.4, markersize=size, markeredgewidth=0),
        )
    ax.axhline(0, color=theme.faint, linewidth=1)
    if trace.reason == "diverged":
        ax.set_ylim(np.array([-3, 3]) * (errors[0].max() or 1))
    ax.set(xlabel="steps", ylabel="error along the eigenvector")
    ax.locator_params(axis="x", nbins=6, integer=True, min_n_ticks=1)
    name_curves(ax)
    return ax
