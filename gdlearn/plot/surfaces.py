"""A loss over two parameters: the part of it to show, and its contour lines."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.datasets import Landscape
from gdlearn.estimators.base import Estimator
from gdlearn.estimators.guards import guarded_function
from gdlearn.plot import style
from gdlearn.plot.inputs import Posed
from gdlearn.support.types import Array
from gdlearn.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FINEST, COARSEST = 200, 25  # grid points along each axis
GRID_ROWS = 30_000_000  # between those, the grid's points times the rows that each one takes
CALL_ROWS = 3000  # a call of a model's loss takes as long as this many more rows would
LEVELS = 14


@dataclass(frozen=True)
class Surface:
    f: Callable[[Array], float]
    names: tuple[str, ...] = (r"$\theta_1$", r"$\theta_2$")
    start: Any = (0.0, 0.0)  # where to look if there is no run to follow
    minimum: Any = None
    cost: int = 1  # of one call of f, in rows

    @classmethod
    def read(cls, surface: Any, X: Any, y: Any) -> Surface:
        if isinstance(surface, Estimator):
            if X is None or y is None:
                raise ValueError("A model's loss depends on its data, so pass X= and y= too.")
            return cls.of(Posed(surface, X, y))
        if not callable(surface):
            raise TypeError(
                "surface must be a function of two parameters, such as "
                f"gdlearn.datasets.rosenbrock, or a linear model; got {surface!r:.60}."
            )
        if X is not None or y is not None:
            raise ValueError("X and y go with a model, but surface is a function. Leave them out.")
        if isinstance(surface, Landscape):
            return cls(guarded_function(surface), start=surface.start, minimum=surface.minimum)
        return cls(guarded_function(surface))

    @classmethod
    def of(cls, posed: Posed) -> Surface:
        network = posed.network
        if network.n_parameters != 2 or not network.is_linear:
            raise ValueError(
                "surface must be a linear model with 2 parameters: one feature, or two with "
                f"fit_intercept=False. This model has {network.n_parameters:,}; "
                "gdlearn.plot.loss suits any model."
            )
        names = [f"coefficient of {name}" for name in posed.features] * network.sizes[-1]
        labels = (*names, "intercept")[:2]
        cost = posed.rows_per_loss + CALL_ROWS
        return cls(posed.loss, labels, posed.theta, posed.minimum(), cost)

    def window(self, traces: list[Trace]) -> Array:
        """The lowest and the highest corner of a view of the runs and the minimum."""
        sound = [_calm_points(t) for t in traces if t.reason != "diverged"]
        starts = [t.path[0] for t in traces] or [self.start]
        points = np.vstack([*sound, *starts, starts[0] if self.minimum is None else self.minimum])
        centre, span = self._box(points)
        # Of a diverged run, only what is near: its later points would shrink the rest to a dot.
        reach = span * (1 if sound else 10)
        near = [t.path[(np.abs(t.path - centre) <= reach).all(axis=1)] for t in traces]
        centre, span = self._box(np.vstack([points, *near]))
        return np.array([centre - 0.7 * span, centre + 0.7 * span])

    def _box(self, points: Array) -> tuple[Array, Array]:
        """The centre and the sides of a box around the points.

        A side along which the loss hardly changes is doubled until it does. Otherwise a path
        that runs along one axis would show a sliver of the bowl, with straight contours.
        """
        low, high = style.drawable(points).min(axis=0), style.drawable(points).max(axis=0)
        centre, span = (low + high) / 2, high - low
        is_real = span > 1e-9 * np.abs(centre)
        sides = np.where(is_real, span, np.maximum(np.abs(centre), 2))

        def rise(j: int, side: float) -> float:
            half = np.eye(2)[j] * side / 2
            with np.errstate(all="ignore"):
                return max(abs(self.f(centre + d) - self.f(centre)) for d in (half, -half))

        enough = max(rise(0, span[0]), rise(1, span[1])) / 20
        for j in range(2) if is_real.any() and enough > 0 else ():
            doubled = (span[j] if is_real[j] else 1e-9 * sides[j]) * 2.0 ** np.arange(80)
            sides[j] = next((side for side in doubled if rise(j, side) >= enough), sides[j])
        return centre, sides

    def draw(self, ax: Axes, window: Array) -> None:
        n = int(np.clip(np.sqrt(GRID_ROWS / self.cost), COARSEST, FINEST))
        across, up = np.linspace(window[0], window[1], n).T
        with np.errstate(all="ignore"):
            heights = np.array([[self.f(np.array([a, b])) for a in across] for b in up])
        heights = np.ma.masked_where(~(np.abs(heights) < style.HUGE), heights)
        if heights.count() and heights.min() < heights.max():
            # A ring's area goes as its radius squared, so these levels are evenly spaced to see.
            levels = np.quantile(heights.compressed(), np.linspace(0, 1, LEVELS + 2)[1:-1] ** 2)
            levels = np.unique(levels)
            lines = ax.contour(across, up, heights, levels, colors="0.7", linewidths=0.7, zorder=1)
            ax.clabel(lines, levels[::-3], fmt="%.3g", fontsize="x-small", colors="0.4")
        if self.minimum is not None:
            ax.plot(*self.minimum, "k*", markersize=9, zorder=3, label="minimum")
        ax.set(xlim=window[:, 0], ylim=window[:, 1], xlabel=self.names[0], ylabel=self.names[1])


def _calm_points(trace: Trace) -> Array:
    """The path, less any flight far up the loss from which it came back."""
    losses = trace.loss[np.searchsorted(trace.step, trace.path_step)]
    return trace.path.compress(~(losses > style.BLOW_UP * np.abs(losses[[0, -1]]).max()), axis=0)
