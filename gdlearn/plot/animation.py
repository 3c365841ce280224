"""A descent as a moving picture."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from itertools import cycle
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.plot import style
from gdlearn.plot.inputs import Runs
from gdlearn.plot.paths import Path, draw_scene
from gdlearn.support.extras import require
from gdlearn.support.settings import count
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

FRAME_MS, LAST_FRAME_MS = 80, 1500


def animate(
    surface: Callable[[Array], Any] | Estimator,
    runs: Runs | None = None,
    *,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    frames: int = 60,
    ax: Axes | None = None,
) -> Animation:
    """`contours`, with the paths growing step by step, in at most `frames` frames.

    It plays as the last expression of a notebook cell, or in a window after `plt.show()`.
    `.save("descent.gif")` writes it to a file.
    """
    frames = count("frames", frames, at_least=2)
    if runs is None and not hasattr(surface, "trace_"):
        raise ValueError("There is no descent to animate. Pass runs, or fit the model first.")
    return Animation(*draw_scene(surface, runs, X, y, ax), frames)


class Animation:
    """What `animate` returns. `steps` holds the step that each frame shows, and `ax` the axes."""

    def __init__(self, ax: Axes, paths: list[Path], frames: int):
        self.ax, self._paths = ax, paths
        self._figure: Any = ax.figure.figure  # the whole figure, also from within a subfigure
        self.steps = _frame_steps(np.unique(np.concatenate([p.steps for p in paths])), frames)
        self._clock = ax.set_title(f"step {self.steps[-1]:,}", loc="right")

        # A legend would otherwise dodge the growing paths from frame to frame.
        self._figure.draw_without_rendering()
        legend: Any = ax.get_legend()
        legend.set_loc(tuple(ax.transAxes.inverted().transform(legend.get_window_extent().p0)))

        # The timer only ever ticks in a window.
        canvas, upcoming = self._figure.canvas, cycle(self.steps)
        timer = canvas.new_timer(interval=FRAME_MS)
        timer.add_callback(lambda: self._show(next(upcoming)))
        timer.add_callback(canvas.draw_idle)
        canvas.mpl_connect("close_event", lambda _: timer.stop())
        timer.start()

    def save(self, path: str | PathLike[str]) -> None:
        """Write a GIF that loops."""
        if not fspath(path).lower().endswith(".gif"):
            raise ValueError(f'path must end in ".gif", as in "descent.gif"; got {path!r}.')
        self._write_gif(path)

    def _repr_html_(self) -> str:
        """A GIF, which plays with no script, click or video encoder."""
        self._write_gif(gif := BytesIO())
        style.pyplot().close(self._figure)  # or the notebook would show it again, as a still
        data = b64encode(gif.getvalue()).decode()
        return f'<img alt="Paths of descent on loss contours" src="data:image/gif;base64,{data}">'

    def _show(self, step: int) -> None:
        for path in self._paths:
            path.show(int(np.searchsorted(path.steps, step, side="right")))
        self._clock.set_text(f"step {step:,}")

    def _write_gif(self, file: Any) -> None:
        images = self._images()
        # One palette for all frames, from the fullest, is quick and does not flicker.
        palette = images[-1].quantize()
        first, *rest = (image.quantize(palette=palette, dither=0) for image in images)
        duration = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
        first.save(file, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)

    def _images(self) -> list[Any]:
        """The frames. What stands still is drawn once, and what moves is drawn over it."""
        pillow = require("PIL.Image", "plot")  # matplotlib depends on it
        in_front = [*self.ax.lines, self._clock, self.ax.get_legend()]
        artists: list[Any] = sorted(filter(None, in_front), key=lambda artist: artist.get_zorder())
        own_canvas, images = self._figure.canvas, []
        canvas = require("matplotlib.backends.backend_agg", "plot").FigureCanvasAgg(self._figure)
        try:
            style.pyplot().setp(artists, animated=True)  # which leaves them out of `draw`
            canvas.draw()
            background = canvas.copy_from_bbox(self._figure.bbox)
            for step in self.steps:
                self._show(step)
                canvas.restore_region(background)
                for artist in artists:
                    self._figure.draw_artist(artist)
                images.append(pillow.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
        finally:
            style.pyplot().setp(artists, animated=False)
            self._figure.set_canvas(own_canvas)
        return images


def _frame_steps(steps: Array, frames: int) -> Array:
    """Some of the steps: one at a time at first, where most happens, then ever further apart."""
    n = min(frames, len(steps))
    skipped = (len(steps) - n) * np.linspace(0, 1, n) ** 4
    chosen: Array = steps[np.arange(n) + skipped.round().astype(int)]
    return chosen
