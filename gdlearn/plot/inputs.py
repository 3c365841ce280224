"""From what the user passes to what a figure draws. Only this file reaches inside a model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from gdlearn.estimators.base import Estimator, check_model
from gdlearn.inputs.tables import check_lengths, read_table, require_y
from gdlearn.least_squares import LeastSquares, is_least_squares
from gdlearn.network import Layer
from gdlearn.optimizers import BatchGD, Optimizer
from gdlearn.plot.style import literal
from gdlearn.support.types import Array
from gdlearn.trace import Trace
from gdlearn.training.run import run as run_descent
from gdlearn.training.setup import Setup

Runs: TypeAlias = Trace | Estimator | Mapping[Any, Trace | Estimator]


def named(argument: str, given: Any) -> list[tuple[str, Any]]:
    """A mapping's entries, with names fit to draw. Anything else is one entry with no name."""
    if not isinstance(given, Mapping):
        return [("", given)]
    if not given:
        raise ValueError(f"{argument} is empty. Give at least one entry.")
    return [(literal(name), entry) for name, entry in given.items()]


def read_runs(runs: Runs) -> list[tuple[str, Trace]]:
    """Each run's label for a legend, and its trace."""
    traces = []
    for name, run in named("runs", runs):
        trace = run.trace_ if isinstance(run, Estimator) else run
        if not isinstance(trace, Trace):
            raise TypeError(
                "runs must be a Trace, a fitted model, or a mapping of names to them, such as "
                f"gdlearn.compare returns; got {run!r:.60}."
            )
        note = f"{name} (diverged)" if name else "diverged"
        traces.append((note if trace.reason == "diverged" else name, trace))
    return traces


def runs_on(surface: Any, runs: Runs | None, n_parameters: int) -> list[tuple[str, Trace]]:
    """`read_runs` for a picture of the parameters. A fitted model is its own default run."""
    if runs is None:
        return read_runs(surface) if hasattr(surface, "trace_") else []
    traces = read_runs(runs)
    for _, trace in traces:
        if len(trace.theta) != n_parameters:
            raise ValueError(
                f"runs must have {n_parameters} parameter{'s' * (n_parameters > 1)}, but one has "
                f"{len(trace.theta):,}. gdlearn.plot.tangents draws 1, contours 2, and loss any."
            )
    return traces


def fitted_target_names(model: Any) -> tuple[str, ...] | None:
    return model._fitted.schema.target_names if isinstance(model, Estimator) else None


def column_names(names: tuple[str, ...] | None, letter: str, n: int) -> list[str]:
    """A table's own names, or else x, or x1, x2 and so on."""
    if names:
        return [literal(name) for name in names]
    return [letter] if n == 1 else [f"{letter}{j + 1}" for j in range(n)]


class Posed:
    """A model on the user's data, as the code that trains sees it. The model is left as it is.

    With `resume` a fitted model stands at its fitted weights, and without it at a fresh start.
    """

    def __init__(self, model: Any, X: Any, y: Any, resume: bool = True):
        self.problem = check_model(model)._problem(X, y, resume=resume)
        self.options, self.network = self.problem.options, self.problem.network
        self.features = column_names(self.problem.schema.feature_names, "x", self.network.sizes[0])

    @cached_property
    def _begun(self) -> tuple[Setup, Array]:
        setup, state = self.problem.begin()
        # Batch descent gets the quick stand-in for least squares. No step is taken with it.
        return replace(setup, optimizer=BatchGD(1.0), dropout=0.0), state.result()[0]

    @property
    def theta(self) -> Array:
        """Where the model stands, in the user's units."""
        return self.problem.scaling.to_user(self.network, self._begun[1])

    @property
    def rows_per_loss(self) -> int:
        """The rows that one call of `loss` goes through."""
        objective = self._begun[0].objective
        return len(objective.X) if isinstance(objective, LeastSquares) else objective.n_rows

    def loss(self, theta: Array) -> float:
        """The loss on all the training rows. Both it and theta are in the user's units."""
        parts = self._begun[0].objective.losses(self.problem.scaling.from_user(self.network, theta))
        return float(parts @ self.problem.dataset.units)

    def minimum(self) -> Array | None:
        """The best theta in the user's units. It is known for least squares only."""
        objective = self._begun[0].objective
        if not isinstance(objective, LeastSquares) or self.options.l1:
            return None
        best = -objective.newton_step(np.zeros_like(self._begun[1]))
        return self.problem.scaling.to_user(self.network, best)

    def gradient(self) -> list[Layer]:
        """The gradient on all the training rows, as the descent sees it, layer by layer."""
        setup, theta = self._begun
        return self.network.layers(setup.objective.gradient(theta).copy())

    def limit(self, optimizer: Optimizer) -> tuple[float | None, str]:
        """The largest stable rate, if theory gives a finite one, and the words for it."""
        setup, state = self.problem.changed(optimizer=optimizer).begin()
        with np.errstate(all="ignore"):
            limit = setup.stable_rate(state.theta)
        is_exact = is_least_squares(self.problem.dataset.train)
        words = "stability limit" if is_exact else "local limit at the start"
        words += "" if setup.is_full_batch else " (average step)"
        return limit if limit and limit < np.inf else None, words

    def descend(self, optimizer: Optimizer, steps: int, **changes: Any) -> Trace:
        """A fresh run of `steps` steps, which only divergence cuts short."""
        changes |= {"max_epochs": None, "target_loss": None, "patience": None, "tol": 0}
        trial = self.problem.changed(
            optimizer=optimizer, max_steps=steps, progress=False, **changes
        )
        return trial.trace(run_descent(*trial.begin()))


def read_rows(model: Estimator, X: Any, y: Any) -> tuple[Array, Array]:
    """X and the targets as a fitted model reads them, each shaped (rows, columns)."""
    schema = check_model(model)._fitted.schema
    table = read_table("X", X)
    require_y(y)
    features, r = model._read_features(table), model._read_targets(table, y, schema, None)[0]
    check_lengths(features, r)
    return features, r


def read_names(model: Estimator) -> tuple[list[str], list[str]]:
    """The names of a fitted model's features and targets."""
    schema, sizes = model._fitted.schema, model._fitted.network.sizes
    return (
        column_names(schema.feature_names, "x", sizes[0]),
        column_names(schema.target_names, "y", sizes[-1]),
    )
