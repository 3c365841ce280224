"""Descent on a function of one variable: the tangent at each point, and the step that it gives."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.plot import scales, style
from gdlearn.plot.inputs import Runs, runs_on
from gdlearn.plot.labels import name_curves
from gdlearn.plot.paths import MAX_MARKERS, points_in_reach
from gdlearn.plot.surfaces import Surface
from gdlearn.support.types import Array
from gdlearn.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIRST_STEPS = 3  # these keep their tangents; later ones would pile up at the minimum
REACH = 0.22  # of a tangent to either side, as a share of the axes
SHORTEST = 0.04  # a shorter step has no room for an arrowhead
ARC = 20  # points on the arc of one step


def tangents(
    f: Callable[[Array], Any], runs: Runs | None = None, *, ax: Axes | None = None
) -> Axes:
    """The graph of f, with each run's steps as arrows and the tangents at its first points.

    f takes a vector of one number, as in `gdlearn.minimize`.
    ax: if its x-limits have been set, they are the view. Otherwise the view follows the runs.
    """
    return draw_tangents(Surface.read(f, None, None), runs_on(f, runs, 1), ax)[0]


def draw_tangents(
    ground: Surface, traces: list[tuple[str, Trace]], ax: Axes | None
) -> tuple[Axes, list[Steps]]:
    ax, theme = style.axes(ax)
    if ax.get_autoscalex_on():
        ax.set_xlim(*ground.window([trace for _, trace in traces], n_parameters=1)[:, 0])
    x = np.linspace(*ax.get_xlim(), 400)
    heights = ground.heights(x[:, None])
    if np.isfinite(heights).any():
        ax.set_ylim(scales.padded(heights[np.isfinite(heights)], share=0.12))
    ax.fill_between(x, heights, ax.get_ylim()[0], color=theme.tint(style.SLATE, 0.2), linewidth=0)
    ax.plot(x, heights, color=style.SLATE, linewidth=2)
    ax.set(xlabel=r"$\theta$", ylabel=r"$f(\theta)$")
    drawn = [Steps(ax, ground, trace, k, name) for k, (name, trace) in enumerate(traces)]
    for k, start in enumerate(dict.fromkeys(tuple(run.points[0]) for run in drawn)):
        ax.plot(*start, **theme.point("o", label="start" * (k == 0)))
    name_curves(ax)
    return ax, drawn


class Steps:
    """A run on the graph of f: its points, an arrow for each step, and tangents."""

    def __init__(self, ax: Axes, ground: Surface, trace: Trace, k: int = 0, name: str = ""):
        theme, size = style.Theme(ax), ax.viewLim.size
        x, self.steps = points_in_reach(trace, ax.viewLim.get_points()[:, :1])
        self.points = np.column_stack([x, ground.heights(x)])

        h = 1e-5 * size[0]
        slopes = (ground.heights(x + h) - ground.heights(x - h)) / (2 * h)
        along = np.column_stack([np.ones_like(slopes), slopes])
        along *= REACH / np.hypot(*(along / size).T)[:, None]
        self._ends = np.stack([self.points - along, self.points + along, along * np.nan], axis=1)
        (self.tangents,) = ax.plot([], [], color=theme.muted, linewidth=0.8, zorder=2.5)

        # Each step hops in an arc, since a straight arrow would be lost on the curve.
        moves, s = np.diff(self.points, axis=0), np.arange(ARC)[:, None] / ARC
        lifts = np.abs(moves[:, :1]) / size[0] * [0, size[1]]
        hops = self.points[:-1, None] + s * moves[:, None] + 1.5 * s * (1 - s) * lifts[:, None]
        self._arcs = np.vstack([*hops, self.points[-1]])
        look = theme.series(k, label=name, linewidth=1.1, markersize=6, markevery=ARC)
        (self.line,) = ax.plot([], [], **look)
        head = {"arrowstyle": "-|>", "color": theme.colour(k), "shrinkB": 0, "mutation_scale": 11}
        self._heads = {
            self.steps[t + 1]: ax.annotate("", hops[t, -7], hops[t, -9], arrowprops=head)
            for t in np.flatnonzero(np.abs(moves[:, 0]) > SHORTEST * size[0])[:MAX_MARKERS]
        }
        self.show(self.steps[-1])

    def show(self, step: int) -> None:
        """Show the run as far as this step."""
        t = int(np.sum(self.steps <= step)) - 1
        self.line.set_data(*self._arcs[: t * ARC + 1].T)
        self.tangents.set_data(*self._ends[[*range(min(t, FIRST_STEPS)), t]].reshape(-1, 2).T)
        for arrival, head in self._heads.items():
            head.set_visible(arrival <= step)

    def remove(self) -> None:
        for artist in self.line, self.tangents, *self._heads.values():
            artist.remove()
