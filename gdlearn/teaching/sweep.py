"""A run for each combination of some settings."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from math import inf, nan, prod
from typing import Any

import numpy as np

from gdlearn.estimators.base import check_model
from gdlearn.estimators.functions import FunctionProblem
from gdlearn.estimators.options import read_seed
from gdlearn.estimators.problem import Problem
from gdlearn.inputs.cells import as_floats
from gdlearn.line_search import LineSearch
from gdlearn.optimizers import BatchGD
from gdlearn.support.progress import Progress
from gdlearn.support.settings import choice, flag, number
from gdlearn.support.text import printable, table
from gdlearn.support.types import Array
from gdlearn.teaching.sweep_cells import Cells
from gdlearn.training.run import Interrupted

GRIDS = ("learning_rate", "momentum", "l2", "random_state", "start")
MAX_RUNS, MAX_NUMBERS = 1_000_000, 100_000_000  # the latter in `theta`, where they take 800 MB
SHOWN_ROWS, SHOWN_COLUMNS = 20, 8


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """How each run ended. The arrays have one axis for each grid, in the order given.

    grids: each setting's values.
    loss, validation_loss: those of `theta`. The loss of a run that diverged is inf.
    diverged: whether `fit` would raise DivergenceError, or `minimize` warn of divergence.
    theta: the parameters that the run keeps, along one more axis. NaN for a run that diverged.
    """

    grids: dict[str, Array]
    loss: Array
    validation_loss: Array
    diverged: Array
    theta: Array
    problem: Problem | FunctionProblem

    def _losses(self) -> dict[str, Array]:
        """The losses that are known, by name. Runs are ranked by the last of them."""
        if np.isnan(self.validation_loss).all():
            return {"loss": self.loss}
        return {"loss": self.loss, "validation loss": self.validation_loss}

    def __repr__(self) -> str:
        names, grids, losses = list(self.grids), list(self.grids.values()), self._losses()
        *_, (kind, ranked) = losses.items()

        def result(loss: Array, *cell: int) -> str:
            return "diverged" if self.diverged[cell] else f"{loss[cell]:.4g}"

        def settings(cell: Any) -> list[str]:
            return [_label(grid[i]) for grid, i in zip(grids, cell, strict=True)]

        if len(grids) == 2:
            down, across = _spread(len(grids[0]), SHOWN_ROWS), _spread(len(grids[1]), SHOWN_COLUMNS)
            head = [" \\ ".join(names), *(_label(grids[1][j]) for j in across)]
            rows = [[_label(grids[0][i]), *(result(ranked, i, j) for j in across)] for i in down]
            shown = len(down) * len(across)
        else:
            cells = np.unravel_index(_spread(self.loss.size, SHOWN_ROWS), self.loss.shape)
            rows = [
                [*settings(cell), *(result(loss, *cell) for loss in losses.values())]
                for cell in zip(*cells, strict=True)
            ]
            head, shown = [*names, *losses], len(rows)
        summary = f"Runs: {self.loss.size:,}" + f" ({shown} shown)" * (shown < self.loss.size)
        summary += f". Diverged: {self.diverged.sum():,}."
        summary += f" Each cell is a {kind}." * (len(grids) == len(losses) == 2)
        if np.isfinite(ranked).any():
            best = np.unravel_index(np.nanargmin(ranked), self.loss.shape)
            at = ", ".join(map("=".join, zip(names, settings(best), strict=True)))
            summary += f" Lowest {kind}: {ranked[best]:.4g}, at {at}."
        return f"{table([head, *rows], n_left=1 if len(grids) == 2 else len(grids))}\n{summary}"


def _spread(n: int, most: int) -> list[int]:
    return [int(i) for i in np.linspace(0, n - 1, min(n, most)).round()]


def _label(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return "(" + ", ".join([*map(_label, value[:3]), *["..."] * (len(value) > 3)]) + ")"
    return f"{value:.4g}" if isinstance(value, float) else printable(value)[:50]


def sweep(model: Any, X: Any, y: Any = None, **keywords: Any) -> Sweep:
    """Make the run that `fit` or `minimize` would, for each combination of the grids' values.

        sweep(model, X, y, learning_rate=[0.01, 0.1, 1], random_state=range(100))
        sweep(f, start, optimizer, momentum=[0, 0.5, 0.9], max_steps=200)

    Grids: learning_rate, momentum, l2, random_state, and start (for a model, values of `init`).
    Other keywords are those of `fit` or `minimize`, and `progress`. The limit is 1,000,000 runs.

    With `max_steps` or `max_epochs` the runs go through the loop together, which is far quicker.
    None warns, and the model is left as it is. After Ctrl-C the results so far are the
    KeyboardInterrupt's `.sweep`, with NaN for the runs that had not ended.
    """
    is_function = callable(model) and not isinstance(model, type)
    others = ("sample_weight", "X_val", "y_val")
    if is_function:
        y = keywords.pop("optimizer", y)
    known = ("gradient", "max_steps", "target_loss", "tol") if is_function else others
    given = {name: keywords.pop(name) for name in known if name in keywords}
    if is_function:
        return sweep_problem(FunctionProblem.of(model, X, y, **given), **keywords)
    return sweep_problem(check_model(model)._problem(X, y, **given), **keywords)


def sweep_problem(
    problem: Problem | FunctionProblem, progress: bool | None = None, **given: Any
) -> Sweep:
    """`sweep`, on input that has been checked."""
    if not given:
        raise TypeError("sweep needs a grid, such as learning_rate=[0.01, 0.1, 1].")
    problem = problem.changed()  # every run starts afresh, and all share their random numbers
    if isinstance(problem, Problem):
        if problem.options.optimizer is None and "learning_rate" in given:
            problem = problem.changed(optimizer=BatchGD(1.0))
        progress = problem.options.progress if progress is None else progress
    grids = {name: _read_grid(problem, name, values) for name, values in given.items()}
    shape = tuple(map(len, grids.values()))
    size = problem.network.n_parameters if isinstance(problem, Problem) else len(problem.start)
    if (n := prod(shape)) > MAX_RUNS or n * size > MAX_NUMBERS:
        raise ValueError(
            f"{n:,} runs of {size:,} parameters are over the limit of {MAX_RUNS:,} runs and "
            f"{MAX_NUMBERS:,} parameters in all. Use coarser grids."
        )

    problem.check_derivatives(problem.begin()[1])
    loss, validation_loss = np.full((2, *shape), nan)
    diverged, theta = np.zeros(shape, bool), np.full((*shape, size), nan)
    result = Sweep(grids, loss, validation_loss, diverged, theta, problem)
    show = None if progress is None else flag("progress", progress)
    try:
        with closing(Progress(show, 0, n, unit="run")) as bar:
            for cells, ended in Cells(problem, grids, bar.update).endings():
                at = np.unravel_index(cells, shape)
                loss[at], validation_loss[at], diverged[at], theta[at] = ended
    except KeyboardInterrupt:
        raise Interrupted.keeping(sweep=result) from None
    finally:
        loss[diverged], validation_loss[diverged], theta[diverged] = inf, nan, nan
    return result


def _read_grid(problem: Problem | FunctionProblem, name: str, values: Any) -> Array:
    is_model = isinstance(problem, Problem)
    names = GRIDS if is_model else ("learning_rate", "momentum", "start")
    choice("A grid's name", name, names, "set the others on the model or optimizer")
    if name == "start" and isinstance(problem, FunctionProblem):
        return _read_points(values, len(problem.start))
    if isinstance(values, str | Mapping | set) or not np.iterable(values):
        raise TypeError(f"{name} must be a list of values to try, not {values!r:.60}.")
    if not 0 < len(values := list(islice(values, MAX_RUNS + 1))) <= MAX_RUNS:
        raise ValueError(f"{name} must have from 1 to {MAX_RUNS:,} values, which is the limit.")

    optimizer = problem.options.optimizer if isinstance(problem, Problem) else problem.optimizer
    if name in GRIDS[:2] and (isinstance(optimizer, LineSearch) or not hasattr(optimizer, name)):
        raise ValueError(
            f"The optimizer, {optimizer!r}, has no {name} to vary. Give one that has, such as "
            "gdlearn.BatchGD(0.1)."
        )
    if name == "random_state":
        return np.array([read_seed(name, value) for value in values])
    if name == "learning_rate":
        values = [rate if callable(rate) else number(name, rate, above=0) for rate in values]
        return np.array(values, object if any(map(callable, values)) else float)
    if name == "start":
        return np.fromiter(values, object)
    below = 1 if name == "momentum" else inf
    return np.array([number(name, value, at_least=0, below=below) for value in values])


def _read_points(values: Any, size: int) -> Array:
    points = as_floats("start", values).astype(float)
    points = points[:, None] if points.ndim == 1 and size == 1 else points
    if points.shape[1:] != (size,) or not len(points):
        raise ValueError(
            f"start has shape {points.shape}, but must be a list of points, shaped (runs, {size})."
        )
    return points
