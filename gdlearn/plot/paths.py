"""Paths of descent on the contours of the loss."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.plot import style
from gdlearn.plot.inputs import Runs, read_runs
from gdlearn.plot.surfaces import Surface
from gdlearn.support.types import Array
from gdlearn.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
    from numpy.typing import ArrayLike

MAX_MARKERS, LEAST_GAP = 40, 0.04  # more markers, or closer ones, would merge into a smear


class Path(NamedTuple):
    """A run as it is drawn."""

    line: Line2D
    points: Array
    steps: Array
    marked: Array  # positions in `points`

    def show(self, n: int) -> None:
        """Show the first n points."""
        self.line.set_data(*self.points[:n].T)
        self.line.set_markevery([*self.marked[self.marked < n - 1], n - 1])


def contours(
    surface: Callable[[Array], Any] | Estimator,
    runs: Runs | None = None,
    *,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The runs' paths on the contours of a loss over two parameters.

    surface: a function of a vector of two, or a linear model with two parameters, together
        with X and y. For a fitted model, `runs` defaults to its own.
    ax: if its limits have been set, they are the view. Otherwise the view follows the runs.
    """
    return draw_scene(surface, runs, X, y, ax)[0]


def draw_scene(
    surface: Any, runs: Runs | None, X: Any, y: Any, ax: Axes | None
) -> tuple[Axes, list[Path]]:
    ground = Surface.read(surface, X, y)
    if runs is None and hasattr(surface, "trace_"):
        runs = surface
    traces = [] if runs is None else read_runs(runs)
    for _, trace in traces:
        if len(trace.theta) != 2:
            raise ValueError(
                f"runs must have 2 parameters, but one has {len(trace.theta):,}. "
                "gdlearn.plot.loss suits any run."
            )
    ax = style.axes(ax)
    own_limits = np.transpose([ax.get_xlim(), ax.get_ylim()])
    is_free = [ax.get_autoscalex_on(), ax.get_autoscaley_on()]
    window = np.where(is_free, ground.window([trace for _, trace in traces]), own_limits)
    ground.draw(ax, window)

    paths = []
    for k, (label, trace) in enumerate(traces):
        (line,) = ax.plot([], [], label=label or "descent", linewidth=1.2, **style.look(k))
        paths.append(draw_path(line, trace, window))
    if paths:
        starts = np.array([path.points[0] for path in paths])
        ax.plot(*starts.T, "ko", markerfacecolor="white", zorder=3, label="start")
    style.legend(ax)
    return ax, paths


def draw_path(line: Line2D, trace: Trace, window: Array) -> Path:
    """Put a run's path on `line`. A diverged one ends where it leaves the window for good."""
    kept = style.thin(*trace.path.T)
    centre, half = window.mean(axis=0), np.ptp(window, axis=0) / 2
    points = style.drawable(trace.path[kept])
    distance = np.abs((points - centre) / half).max(axis=1, keepdims=True)  # 1 at the edge
    # A far point is pulled in along its direction, as a renderer's coordinates are limited.
    points = np.where(distance > 1e3, centre + (points - centre) * 1e3 / distance.clip(1), points)
    if trace.reason == "diverged":
        kept = kept[: np.flatnonzero(distance <= 1).max(initial=0) + 2]
    points = points[: len(kept)]
    gaps = np.abs(np.diff(points, axis=0) / half).max(axis=1)
    path = Path(line, points, trace.path_step[kept], np.flatnonzero(gaps > LEAST_GAP)[:MAX_MARKERS])
    path.show(len(kept))
    return path
