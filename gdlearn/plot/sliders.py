"""A playground: change the rate, the momentum, the batch size or the start, and see at once."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.functions import minimize
from gdlearn.estimators.guards import read_vector
from gdlearn.estimators.linear import LinearRegression
from gdlearn.inputs.tables import read_table
from gdlearn.optimizers import BatchGD, MiniBatchGD
from gdlearn.plot import live, scales, style
from gdlearn.plot.inputs import column_names
from gdlearn.plot.models import ModelOnData, stability_limit
from gdlearn.plot.paths import draw_path
from gdlearn.plot.predictions import MAX_DOTS
from gdlearn.plot.slopes import Steps, draw_tangents
from gdlearn.plot.surfaces import Surface
from gdlearn.support.errors import ConvergenceWarning
from gdlearn.support.settings import count
from gdlearn.support.types import Array
from gdlearn.trace import Trace
from gdlearn.training.run import run

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

TRIAL_RATES = 2.0 ** np.arange(-30, 30)


def playground(
    X: ArrayLike | Callable[[Array], Any] | None = None,
    y: ArrayLike | None = None,
    *,
    steps: int = 100,
) -> Playground:
    """Descend for `steps` steps, under the user's hands. Call `plt.show()` to open the window.

    playground(X, y) fits a line to one feature, unstandardized. Without them it makes 64 points.
    playground(f, start) descends on a function of one or two variables.
    """
    steps = count("steps", steps)
    if callable(X):
        return FunctionPlayground(X, getattr(X, "start", None) if y is None else y, steps)
    if (X is None) != (y is None):
        raise ValueError("Pass both X and y, or neither.")
    if X is None:
        X = np.linspace(-0.5, 3, 64)
        y = 2 * X + 3 + np.random.default_rng(0).standard_normal(64)
    return LinePlayground(X, y, steps)


class Playground:
    """The sliders `rate` and `momentum`, the `start`, and the `trace` that they give.

    `map` is the axes of the parameters, and `curve` that of the loss.
    """

    def __init__(self, ground: Surface, window: Array, start: Array, limit: float, steps: int):
        self._ground, self._window, self.start, self._steps = ground, window, start, steps
        self.figure = live.control_panel(height=5.2)
        self._status = self.figure.suptitle("", x=0.02, ha="left", size="medium", weight="bold")
        self.map, theme = style.axes(self.figure.add_axes((0.08, 0.29, 0.43, 0.59)))
        self.curve = style.axes(self.figure.add_axes((0.7, 0.29, 0.28, 0.59)))[0]
        if len(start) == 2:
            ground.draw(self.map, window)
        else:
            self.map.set_xlim(*window[:, 0])
            draw_tangents(ground, [], self.map)
        self.map.set_title("Click to choose the start", size="small", weight="normal")
        (self._path,) = self.map.plot([], [], **theme.series(1, marker="o"))
        (self._start,) = self.map.plot([], [], **theme.point("o"))
        self._arrows: Steps | None = None

        # The loss axis stays put, so that one setting can be compared with the last.
        cells = np.stack(np.meshgrid(*np.linspace(window[0], window[1], 15).T), axis=-1)
        heights = ground.heights(cells)
        lowest, highest = np.nanmin(heights), np.nanmax(heights)
        if ground.minimum is not None:
            lowest = max(ground.heights(np.array(ground.minimum)), highest / 1e8)
        scales.frame_losses(self.curve, np.array([lowest, highest]))
        self.curve.set(xlim=(0, steps), xlabel="steps", ylabel="loss")
        (self._losses,) = self.curve.plot([], [], color=theme.colour(1))

        self.rate = self._slider(0, "rate", limit / 300, limit * 3, limit / 4, "%.3g")
        self.momentum = self._slider(1, "momentum", 0, 0.99, 0, "%.2f")
        live.on_click(self.figure, self._click)

    def _descend(self) -> tuple[Trace, str]:
        """The run at the sliders' settings, and a remark for the title."""
        raise NotImplementedError

    def _slider(
        self, row: int, name: str, low: float, high: float, first: float, form: str, **more: Any
    ) -> Any:
        place = (0.15, 0.125 - 0.052 * row, 0.73, 0.04)
        ax = self.figure.add_axes(place, xscale="log" if low else "linear")
        theme = style.Theme(ax)
        more |= {"color": theme.colour(1), "track_color": theme.tint(theme.ink, 0.12)}
        slider = style.mpl("widgets").Slider(
            ax, name, low, high, valinit=first, valfmt=form, initcolor="none", **more
        )
        slider.drawon = False  # `_update` draws, and once is enough
        slider.on_changed(lambda _: self._update())
        return slider

    def _click(self, event: Any) -> None:
        point = np.array([event.xdata, event.ydata])[: len(self.start)]
        if event.inaxes is self.map and np.isfinite(self._ground.heights(point)):
            self.start = point
            self._update()

    def _update(self) -> None:
        self.trace, remark = trace, _ = self._descend()
        if len(self.start) == 2:
            start = draw_path(self._path, trace, self._window).points[0]
        else:
            if self._arrows:
                self._arrows.remove()
            self._arrows = Steps(self.map, self._ground, trace, k=1)
            start = self._arrows.points[0]
        self._start.set_data(*start[:, None])
        self._losses.set_data(trace.step, scales.drawable(trace.loss))
        ending = "Diverged" if trace.reason == "diverged" else f"Loss {trace.loss[-1]:.4g}"
        self._status.set_text(f"{ending} after {trace.n_steps} steps{remark}")
        self.figure.canvas.draw_idle()


class LinePlayground(Playground):
    """It also has the slider `batch_size`, and the axes `data`, with the rows and the line."""

    def __init__(self, X: Any, y: Any, steps: int):
        self._model = ModelOnData(LinearRegression(standardize=False, random_state=0), X, y)
        x, y = read_table("X", X), read_table("y", y)
        if x.values.shape[1] != 1 or y.values.shape[1] != 1:
            raise ValueError("The playground fits one line, so X and y must each be one column.")
        ground, n = Surface.of(self._model), len(x.values)
        half = 1.2 * np.abs(ground.minimum).max() or 1.0
        window = ground.minimum + half * np.array([[-1], [1]])
        start = ground.minimum - half * np.array([0.85, 0.1])
        limit = stability_limit(self._model.trial(BatchGD(1.0), steps))[0]
        super().__init__(ground, window, start, limit or 1.0, steps)

        self.curve.set_position((0.7, 0.29, 0.28, 0.22))
        self.data, theme = style.axes(self.figure.add_axes((0.7, 0.62, 0.28, 0.26)))
        self.curve.axhline(float(ground.heights(ground.minimum)), **theme.guide(linestyle=":"))
        shown = slice(None, None, -(-n // MAX_DOTS))
        self.data.plot(x.values[shown], y.values[shown], **theme.series(0, linestyle=""))
        self.data.set(xlim=scales.padded(x.values), ylim=scales.padded(y.values, share=0.2))
        self.data.set_xlabel(column_names(x.names, "x", 1)[0], labelpad=0)
        self.data.set_ylabel(column_names(y.names, "y", 1)[0])
        self.data.set_title("First line (dashed) and last", size="small", weight="normal")
        self._lines = [self.data.plot([], [], "--", color=theme.muted, linewidth=1)[0]]
        self._lines += self.data.plot([], [], **theme.series(1, marker=""))

        sizes = np.unique(np.minimum(2 ** np.arange(n.bit_length() + 1), n))
        self.batch_size = self._slider(2, "batch size", 1, max(n, 2), n, "%d", valstep=sizes)
        self._update()

    def _descend(self) -> tuple[Trace, str]:
        rule = MiniBatchGD(
            self.rate.val, momentum=self.momentum.val, batch_size=self.batch_size.val
        )
        trial = self._model.trial(rule, self._steps, init=self.start, check_every=1)
        trace = trial.trace(run(*trial.begin()))
        ends = np.array(self.data.get_xlim())
        for line, theta in zip(self._lines, scales.drawable(trace.path[[0, -1]]), strict=True):
            line.set_data(ends, np.polyval(theta, ends))
        limit, limit_name = stability_limit(trial)
        return trace, f"; {limit_name}: {limit:.3g}" if limit else ""


class FunctionPlayground(Playground):
    def __init__(self, f: Any, start: Any, steps: int):
        if start is None or len(start := read_vector("start", start)) > 2:
            raise ValueError("Pass a start of one or two numbers, as in playground(f, [1, 2]).")
        self._f, ground = f, replace(Surface.read(f, None, None), start=start)
        # The sliders and the view are set around the least rate at which a step turns back.
        rate = next((rate for rate in TRIAL_RATES if self._turns_back(start, rate)), 1.0)
        view = ground.window([self._run(start, BatchGD(rate / 2), steps)], len(start))
        half = 1.4 * np.ptp(view, axis=0).max() / len(start)  # with room for other starts
        super().__init__(ground, view.mean(axis=0) + np.c_[[-half, half]], start, 2 * rate, steps)
        self._update()

    def _turns_back(self, start: Array, rate: float) -> bool:
        moves = np.diff(scales.drawable(self._run(start, BatchGD(rate), steps=3).path), axis=0)
        return not (np.sum(moves[1:] * moves[:-1], axis=1) >= 0).all()

    def _run(self, start: Array, rule: BatchGD, steps: int) -> Trace:
        gradient = getattr(self._f, "gradient", None)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return minimize(self._f, start, rule, gradient=gradient, max_steps=steps, tol=0)

    def _descend(self) -> tuple[Trace, str]:
        rule = BatchGD(self.rate.val, momentum=self.momentum.val)
        return self._run(self.start, rule, self._steps), ""
