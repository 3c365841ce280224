"""Paths of descent on a loss over two parameters, seen from above or in three dimensions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.plot import scales, style
from gdlearn.plot.inputs import Runs, runs_on
from gdlearn.plot.labels import name_curves
from gdlearn.plot.surfaces import Surface
from gdlearn.support.types import Array
from gdlearn.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
    from numpy.typing import ArrayLike

MAX_MARKERS = 101  # on a longer path they would merge into a smear, so only its end gets one
MESH = 70  # grid points along each axis in three dimensions, where each cell is a polygon


class Path(NamedTuple):
    """A run as it is drawn."""

    line: Line2D
    points: Array
    steps: Array

    def show(self, step: int) -> None:
        """Show the path as far as this step."""
        self.line.set_data(*self.points[self.steps <= step].T)


def contours(
    surface: Callable[[Array], Any] | Estimator,
    runs: Runs | None = None,
    *,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The runs' paths on the filled contours of a loss over two parameters.

    surface: a function of a vector of two, or a linear model with two parameters, together
        with X and y. For a fitted model, `runs` defaults to its own.
    ax: if its limits have been set, they are the view. Otherwise the view follows the runs.
    """
    return draw_contours(Surface.read(surface, X, y), runs_on(surface, runs, 2), ax)[0]


def draw_contours(
    ground: Surface, traces: list[tuple[str, Trace]], ax: Axes | None
) -> tuple[Axes, list[Path]]:
    ax, theme = style.axes(ax)
    window = _view(ax, ground, traces)
    ground.draw(ax, window)
    lines = [ax.plot([], [], **theme.series(k, label=run[0]))[0] for k, run in enumerate(traces)]
    paths = [draw_path(line, run[1], window) for line, run in zip(lines, traces, strict=True)]
    for k, start in enumerate(dict.fromkeys(tuple(path.points[0]) for path in paths)):
        ax.plot(*start, **theme.point("o", label="start" * (k == 0)))
    name_curves(ax)
    return ax, paths


def draw_path(line: Line2D, trace: Trace, window: Array) -> Path:
    points, steps = points_in_reach(trace, window)
    line.set(data=points.T, **_markers(len(points)))
    return Path(line, points, steps)


def points_in_reach(trace: Trace, window: Array) -> tuple[Array, Array]:
    """A path's points and their steps. A diverged one ends where it leaves the window for good."""
    kept = scales.thin(*trace.path.T)
    centre, half = window.mean(axis=0), np.ptp(window, axis=0) / 2
    points = scales.drawable(trace.path[kept])
    distance = np.abs((points - centre) / half).max(axis=1, keepdims=True)  # 1 at the edge
    # A far point is pulled in along its direction, as a renderer's coordinates are limited.
    points = np.where(distance > 1e3, centre + (points - centre) * 1e3 / distance.clip(1), points)
    if trace.reason == "diverged":
        kept = kept[: np.flatnonzero(distance <= 1).max(initial=0) + 2]
    return points[: len(kept)], trace.path_step[kept]


def _markers(n_points: int) -> dict[str, Any]:
    if n_points <= MAX_MARKERS:
        return {"markevery": None, "markersize": 4, "markeredgewidth": 0, "linewidth": 1.3}
    return {"markevery": [-1], "markersize": 6, "markeredgewidth": 0.8, "linewidth": 1.3}


def surface(
    surface: Callable[[Array], Any] | Estimator,
    runs: Runs | None = None,
    *,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """`contours` in three dimensions, with the loss as height. `ax` needs projection="3d"."""
    ground, traces = Surface.read(surface, X, y), runs_on(surface, runs, 2)
    if getattr(ax, "name", "3d") != "3d":
        raise TypeError('ax must be three-dimensional, as from plt.subplot(projection="3d").')
    space: Any
    space, theme = style.axes(ax, projection="3d")
    space.computed_zorder = False  # or the surface would hide the paths that lie on it
    window = _view(space, ground, traces)
    across, up, heights = ground.grid(window, MESH)
    if len(known := np.sort(heights[np.isfinite(heights)])):
        ranks = np.searchsorted(known, heights) / len(known)
        shades = [[theme.shade(0.1 + 0.7 * rank) for rank in row] for row in ranks]
        mesh = {"rcount": MESH, "ccount": MESH, "linewidth": 0.3, "shade": False}
        space.plot_surface(across, up, heights, facecolors=np.array(shades), **mesh)
        if levels := scales.round_levels(known):
            rings = {"colors": [theme.paper], "linewidths": 0.6, "linestyles": "-", "alpha": 0.7}
            space.contour(across, up, heights, levels, **rings)
        space.set_zlim(scales.padded(known))
    for k, (name, trace) in enumerate(traces):
        flat = points_in_reach(trace, window)[0]
        points = np.column_stack([flat, ground.heights(flat)])
        points[((flat < window[0]) | (flat > window[1])).any(axis=1)] = np.nan  # 3-D does not clip
        space.plot(*points.T, **theme.series(k, label=name, **_markers(len(points))))
        space.plot(*points[0], **theme.point("o"))
    for axis in space.xaxis, space.yaxis, space.zaxis:
        axis.set_pane_color((0, 0, 0, 0))
        axis.line.set_color(theme.faint)
    space.set(xlabel=ground.names[0], ylabel=ground.names[1])
    space.zaxis.set_rotate_label(False)
    space.set_zlabel("loss", rotation=90, labelpad=-2)
    space.tick_params(pad=0)
    space.grid(False)
    space.locator_params(nbins=4)
    # Seen from where the first run ends, its slope faces the viewer.
    way = (traces[0][1].theta - traces[0][1].path[0]) / np.ptp(window, axis=0) if traces else (1, 1)
    quadrant = np.floor(np.nan_to_num(np.arctan2(way[1], way[0])) / (np.pi / 2))
    space.view_init(elev=40, azim=90 * quadrant + 35)
    space.set_box_aspect((4, 4, 2.4), zoom=0.88)
    if any(name for name, _ in traces):
        space.legend(
            loc="upper center", ncols=3, fontsize="small", frameon=False, labelcolor="linecolor"
        )
    return space  # type: ignore[no-any-return]


def _view(ax: Axes, ground: Surface, traces: list[tuple[str, Trace]]) -> Array:
    own_limits = np.transpose([ax.get_xlim(), ax.get_ylim()])
    is_free = [ax.get_autoscalex_on(), ax.get_autoscaley_on()]
    return np.where(is_free, ground.window([trace for _, trace in traces]), own_limits)
