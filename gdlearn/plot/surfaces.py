"""A loss over two parameters: the part of it to show, and its filled contours."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.datasets import Landscape
from gdlearn.estimators.base import Estimator
from gdlearn.estimators.guards import guarded_function
from gdlearn.plot import scales, style
from gdlearn.plot.inputs import column_names
from gdlearn.plot.models import ModelOnData
from gdlearn.support.types import Array
from gdlearn.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FINEST, COARSEST = 200, 25  # grid points along each axis
GRID_ROWS = 30_000_000  # between those, the grid's points times the rows that each one takes


@dataclass(frozen=True)
class Surface:
    f: Callable[[Array], Any]  # from points shaped (n, parameters) to their n losses
    names: tuple[str, ...] = (r"$\theta_1$", r"$\theta_2$")
    start: Any = (0.0, 0.0)  # where to look if there is no run to follow
    minimum: Any = None
    cost: int = 1  # of one loss, in rows

    @classmethod
    def read(cls, surface: Any, X: Any, y: Any) -> Surface:
        if isinstance(surface, Estimator):
            return cls.of(ModelOnData(surface, X, y))
        if not callable(surface):
            raise TypeError(
                "surface must be a function of a vector, such as "
                f"gdlearn.datasets.rosenbrock, or a linear model; got {surface!r:.60}."
            )
        if X is not None or y is not None:
            raise ValueError("X and y go with a model, but surface is a function. Leave them out.")
        f = guarded_function(surface)
        plain = cls(lambda points: [f(point) for point in points])
        is_known = isinstance(surface, Landscape)
        return replace(plain, start=surface.start, minimum=surface.minimum) if is_known else plain

    @classmethod
    def of(cls, model: ModelOnData) -> Surface:
        network = model.network
        if network.n_parameters != 2 or not network.is_linear:
            raise ValueError(
                "surface must be a linear model with 2 parameters: one feature, or two with "
                f"fit_intercept=False. This model has {network.n_parameters:,}; "
                "gdlearn.plot.loss suits any model."
            )
        features = column_names(model.problem.schema.feature_names, "x", network.sizes[0])
        names = [f"coefficient of {name}" for name in features] * network.sizes[-1]
        labels = (*names, "intercept")[:2]
        return cls(model.losses, labels, model.theta, model.minimum(), model.rows_per_loss)

    def window(self, traces: list[Trace], n_parameters: int = 2) -> Array:
        """The lowest and the highest corner of a view of the runs and the minimum."""
        sound = [_calm_points(t) for t in traces if t.reason != "diverged"]
        starts = [t.path[0] for t in traces] or [self.start[:n_parameters]]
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
        low, high = scales.drawable(points).min(axis=0), scales.drawable(points).max(axis=0)
        centre, span = (low + high) / 2, high - low
        is_real = span > 1e-9 * np.abs(centre)
        sides = np.where(is_real, span, np.maximum(np.abs(centre), 2))

        def rise(j: int, side: float) -> float:
            half = np.eye(len(span))[j] * side / 2
            low, middle, high = self.heights(centre + np.array([-half, 0 * half, half]))
            return float(max(abs(low - middle), abs(high - middle)))

        enough = max(rise(j, side) for j, side in enumerate(span)) / 20
        for j in range(len(span)) if is_real.any() and enough > 0 else ():
            doubled = (span[j] if is_real[j] else 1e-9 * sides[j]) * 2.0 ** np.arange(80)
            sides[j] = next((side for side in doubled if rise(j, side) >= enough), sides[j])
        return centre, sides

    def heights(self, points: Array) -> Array:
        """f at points shaped (..., parameters), and NaN where it is undefined or overflows."""
        with np.errstate(all="ignore"):
            flat = np.asarray(self.f(points.reshape(-1, points.shape[-1])))
        return np.where(np.abs(flat) < scales.HUGE, flat, np.nan).reshape(points.shape[:-1])

    def grid(self, window: Array, finest: int = FINEST) -> tuple[Array, Array, Array]:
        """Both parameters and the loss on a grid over the window, each shaped (n, n)."""
        n = int(np.clip(np.sqrt(GRID_ROWS / self.cost), COARSEST, finest))
        across, up = np.meshgrid(*np.linspace(window[0], window[1], n).T)
        return across, up, self.heights(np.stack([across, up], axis=-1))

    def draw(self, ax: Axes, window: Array) -> None:
        """Filled contours. The lower the loss, the darker the colour."""
        across, up, heights = self.grid(window)
        ax.set(xlim=window[:, 0], ylim=window[:, 1], xlabel=self.names[0], ylabel=self.names[1])
        ax.locator_params(nbins=6)
        ax.apply_aspect()
        theme, known = style.Theme(ax), heights[np.isfinite(heights)]
        if len(known) and len(levels := scales.round_levels(known)) > 1:
            shades = [theme.shade(height) for height in np.linspace(0, 1, len(levels) + 1)]
            filled = ax.contourf(across, up, heights, levels, colors=shades, extend="both")
            ax.contour(filled, colors=[theme.paper], linewidths=0.6, linestyles="-", alpha=0.6)
            room = 6 * ax.bbox.height / ax.figure.dpi  # six numbers fit in an inch
            ticks = levels[:: int(np.ceil(len(levels) / room))]
            style.colour_bar(ax, filled, "loss", ticks=ticks, format="%.12g", extendrect=True)
        if self.minimum is not None:
            ax.plot(*self.minimum, **theme.point("*", label="minimum"))


def _calm_points(trace: Trace) -> Array:
    """The path, less any flight far up the loss from which it came back."""
    losses = trace.loss[np.searchsorted(trace.step, trace.path_step)]
    return trace.path.compress(~(losses > scales.BLOW_UP * np.abs(losses[[0, -1]]).max()), axis=0)
