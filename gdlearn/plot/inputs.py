"""From what the user passes to what a figure draws. Only this file reaches inside a model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from gdlearn.curvature import largest_stable_rate
from gdlearn.estimators.base import Estimator, check_model
from gdlearn.estimators.job import Job
from gdlearn.inputs.tables import check_lengths, read_table, require_y
from gdlearn.judging.linear import LinearReferee
from gdlearn.network import Layer
from gdlearn.optimizers import BatchGD, Optimizer
from gdlearn.plot.style import literal
from gdlearn.support.types import Array
from gdlearn.trace import Trace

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
        self.problem, self.options, self._before = check_model(model)._pose(X, y, resume)
        self.network, schema = self.problem.data.network, self.problem.schema
        self.features = column_names(schema.feature_names, "x", self.network.sizes[0])

    @cached_property
    def _job(self) -> Job:
        # Batch descent gets the quick stand-in for least squares. No step is taken with it.
        options = replace(self.options, optimizer=BatchGD(1.0))
        return Job.prepare(self.problem, options, self._before)

    @property
    def theta(self) -> Array:
        """Where the model stands, in the user's units."""
        return self.problem.scaling.to_user(self.network, self._job.run.result()[0])

    @property
    def rows_per_loss(self) -> int:
        """The rows that one call of `loss` goes through."""
        return len(self._job.objective.X)

    def loss(self, theta: Array) -> float:
        """The loss on all the training rows. Both it and theta are in the user's units."""
        return self._job.objective.measure(self.problem.scaling.from_user(self.network, theta))[1]

    def minimum(self) -> Array | None:
        """The best theta in the user's units. It is known for least squares only."""
        job = self._job
        if not (isinstance(job.referee, LinearReferee) and job.referee.is_quadratic):
            return None
        g = job.objective.gradient(np.zeros_like(job.run.theta))
        best = -job.referee.spectrum.newton(g.reshape(-1, self.network.sizes[-1]))
        return self.problem.scaling.to_user(self.network, best.ravel())

    def gradient(self) -> list[Layer]:
        """The gradient on all the training rows, as the descent sees it, layer by layer."""
        return self.network.layers(self.problem.data.gradient(self._job.run.result()[0]).copy())

    def limit(self, optimizer: Optimizer) -> tuple[float | None, str]:
        """The largest stable rate, if theory gives a finite one, and the words for it."""
        job = self._fresh_job(optimizer=optimizer)
        with np.errstate(all="ignore"):
            limit = largest_stable_rate(optimizer, job.referee.sharpness(job.run.theta))
        words = "stability limit" if job.referee.is_quadratic else "local limit at the start"
        words += "" if job.referee.takes_all_rows else " (average step)"
        return limit if limit and limit < np.inf else None, words

    def descend(self, optimizer: Optimizer, steps: int, **changes: Any) -> Trace:
        """A fresh run of `steps` steps, which only divergence cuts short."""
        no_stops = {"max_epochs": None, "target_loss": None, "patience": None, "tol": 0}
        job = self._fresh_job(optimizer=optimizer, max_steps=steps, **no_stops, **changes)
        if job.train().interrupted:
            raise KeyboardInterrupt
        return job.fitted().trace

    def _fresh_job(self, **changes: Any) -> Job:
        return Job.prepare(self.problem, replace(self.options, progress=False, **changes), None)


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
