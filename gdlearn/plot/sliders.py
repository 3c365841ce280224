"""A playground: change the rate, the momentum, the batch size or the start, and see at once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.linear import LinearRegression
from gdlearn.optimizers import BatchGD, MiniBatchGD
from gdlearn.plot import style
from gdlearn.plot.inputs import Posed
from gdlearn.plot.paths import draw_path
from gdlearn.plot.surfaces import Surface
from gdlearn.support.extras import require
from gdlearn.support.settings import count

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def playground(
    X: ArrayLike | None = None, y: ArrayLike | None = None, *, steps: int = 100
) -> Playground:
    """Fit a line to one feature, unstandardized, for `steps` steps, under the user's hands.

    Without X and y it makes 64 points of its own. Call `plt.show()` to open the window.
    """
    if (X is None) != (y is None):
        raise ValueError("Pass both X and y, or neither.")
    if X is None:
        X = np.linspace(-0.5, 3, 64)
        y = 2 * X + 3 + np.random.default_rng(0).standard_normal(64)
    posed = Posed(LinearRegression(standardize=False, random_state=0), X, y)
    if posed.network.sizes != (1, 1):
        raise ValueError("The playground fits one line, so X and y must each be one column.")
    return Playground(posed, count("steps", steps))


class Playground:
    """The sliders `rate`, `momentum` and `batch_size`, the `start`, and the `trace` they give."""

    def __init__(self, posed: Posed, steps: int):
        self._posed, self._steps = posed, steps
        self.figure, (self.map, self.curve) = style.pyplot().subplots(1, 2, figsize=(10, 5.5))
        self.figure.subplots_adjust(left=0.08, right=0.97, bottom=0.3, top=0.87, wspace=0.25)
        self._status = self.figure.suptitle("")

        surface = Surface.of(posed)
        half = 1.2 * np.abs(surface.minimum).max() or 1.0
        self._window = surface.minimum + half * np.array([[-1], [1]])
        self.start = surface.minimum - half * np.array([0.85, 0.1])
        surface.draw(self.map, self._window)
        self.map.set_title("Click to choose the start", fontsize="medium")
        (self._path,) = self.map.plot([], [], linewidth=1.2, **style.look(0))
        (self._start,) = self.map.plot([], [], "ko", markerfacecolor="white", zorder=3)

        # The loss axis stays put, so that one setting can be compared with the last.
        lowest, highest = posed.loss(surface.minimum), max(map(posed.loss, self._window))
        style.frame_losses(self.curve, np.array([max(lowest, highest / 1e8), highest]))
        self.curve.set(xlim=(0, steps), xlabel="steps", ylabel="loss")
        self.curve.minorticks_off()  # they take longer to draw than all the rest
        self.curve.axhline(lowest, color="0.5", linestyle=":")
        self.curve.set_title("Dotted: the least possible loss", fontsize="medium")
        (self._losses,) = self.curve.plot([], [], color=style.COLOURS[0])

        limit, n = posed.limit(BatchGD(1.0))[0] or 1.0, posed.problem.data.n_rows
        sizes = np.unique(np.minimum(2 ** np.arange(n.bit_length() + 1), n))
        self.rate = self._slider(0, "rate", "log", limit / 300, limit * 3, limit / 4, "%.3g")
        self.momentum = self._slider(1, "momentum", "linear", 0, 0.99, 0, "%.2f")
        self.batch_size = self._slider(2, "batch size", "log", 1, max(n, 2), n, "%d", sizes)
        # matplotlib holds a method weakly. A lambda keeps the playground alive with its figure.
        self.figure.canvas.mpl_connect("button_press_event", lambda event: self._click(event))
        self._update()

    def _slider(
        self,
        row: int,
        label: str,
        scale: str,
        low: float,
        high: float,
        first: float,
        number_format: str,
        stops: Any = None,
    ) -> Any:
        ax = self.figure.add_axes((0.15, 0.15 - 0.055 * row, 0.72, 0.04), xscale=scale)
        slider = require("matplotlib.widgets", "plot").Slider(
            ax,
            label,
            low,
            high,
            valinit=first,
            valfmt=number_format,
            valstep=stops,
            initcolor="none",
        )
        slider.drawon = False  # `_update` draws, and once is enough
        slider.on_changed(lambda _: self._update())
        return slider

    def _click(self, event: Any) -> None:
        is_zooming = self.figure.canvas.widgetlock.locked()
        if event.inaxes is self.map and not is_zooming:
            self.start = np.array([event.xdata, event.ydata])
            self._update()

    def _update(self) -> None:
        optimizer = MiniBatchGD(
            self.rate.val, momentum=self.momentum.val, batch_size=self.batch_size.val
        )
        trace = self._posed.descend(optimizer, self._steps, init=self.start, check_every=1)
        draw_path(self._path, trace, self._window)
        self._start.set_data(*self.start[:, None])
        self._losses.set_data(trace.step, style.drawable(trace.loss))
        ending = "Diverged" if trace.reason == "diverged" else f"Loss {trace.loss[-1]:.4g}"
        limit, limit_name = self._posed.limit(optimizer)
        self._status.set_text(f"{ending} after {trace.n_steps} steps; {limit_name}: {limit:.3g}")
        self.trace = trace
        self.figure.canvas.draw_idle()
