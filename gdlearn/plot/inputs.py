"""Runs and names, as the user passes them and as a figure draws them."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from gdlearn.datasets import Landscape
from gdlearn.estimators.base import Estimator
from gdlearn.plot.style import literal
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
    runs = surface if runs is None and hasattr(surface, "trace_") else runs
    traces = [] if runs is None else read_runs(runs)
    sizes = [len(surface.start)] if isinstance(surface, Landscape) else []
    for size in [len(trace.theta) for _, trace in traces] + sizes:
        if size != n_parameters:
            raise ValueError(
                f"The runs must have {n_parameters} parameter{'s' * (n_parameters > 1)} for this "
                f"picture, not {size:,}. gdlearn.plot.tangents draws 1, contours 2, and loss any."
            )
    return traces


def column_names(names: tuple[str, ...] | None, letter: str, n: int) -> list[str]:
    """A table's own names, or else x, or x1, x2 and so on."""
    if names:
        return [literal(name) for name in names]
    return [letter] if n == 1 else [f"{letter}{j + 1}" for j in range(n)]
