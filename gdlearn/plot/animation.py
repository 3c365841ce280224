"""A descent as a moving picture."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import cycle
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.plot import live, scales
from gdlearn.plot.inputs import Runs, read_runs, runs_on
from gdlearn.plot.paths import draw_contours
from gdlearn.plot.slopes import draw_tangents
from gdlearn.plot.style import faint_copy, mpl
from gdlearn.plot.surfaces import Surface
from gdlearn.support.extras import require
from gdlearn.support.settings import count
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

FRAME_MS, LAST_FRAME_MS = 100, 1500


def animate(
    surface: Callable[[Array], Any] | Estimator,
    runs: Runs | None = None,
    *,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    frames: int = 60,
    ax: Axes | None = None,
) -> Animation:
    """`contours`, or `tangents` for one variable, step by step, in at most `frames` frames."""
    frames = count("frames", frames, at_least=2)
    if runs is None and not hasattr(surface, "trace_"):
        raise ValueError("There is no descent to animate. Pass runs, or fit the model first.")
    is_curve = runs is not None and len(read_runs(runs)[0][1].theta) == 1
    draw: Any = draw_tangents if is_curve else draw_contours
    axes, paths = draw(Surface.read(surface, X, y), runs_on(surface, runs, 2 - is_curve), ax)
    for path in paths:
        faint_copy(path.line)

    def show(step: int) -> None:
        for path in paths:
            path.show(step)

    steps = np.unique(np.concatenate([path.steps for path in paths]))
    return Animation([axes], show, scales.spread(steps, frames))


class Animation:
    """A moving figure. `steps` holds the step that each frame shows, and `ax` the axes.

    As the last expression of a notebook cell it shows a player that can pause and scrub.
    After `plt.show()` it plays in a window, where a click pauses it.
    """

    def __init__(self, axes: list[Axes], show: Callable[[int], None], steps: Array):
        self._axes, self.ax, self.steps, self._show = axes, axes[-1], steps, show
        self._figure: Any = self.ax.figure.figure  # the whole figure, also from within a subfigure
        self._clock = self.ax.set_title("", loc="right", fontsize="medium", fontweight="normal")
        self.show(steps[-1])

        self._upcoming, self._is_paused = cycle(steps), False
        live.on_click(self._figure, self._pause)
        self._timer = live.timer(self._figure, FRAME_MS, self._advance)
        self._timer.start()

    def show(self, step: int) -> None:
        """Set the figure to this step."""
        self._show(step)
        self._clock.set_text(f"step {step:,}")

    def save(self, path: str | PathLike[str]) -> None:
        """Write a GIF that loops."""
        if not fspath(path).lower().endswith(".gif"):
            raise ValueError(f'path must end in ".gif", as in "descent.gif"; got {path!r}.')
        first, *rest = self._images()
        duration = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
        first.save(path, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)

    def _repr_html_(self) -> str:
        """matplotlib's player, with the frames inside it, set playing."""
        writer = mpl("animation").HTMLWriter(1000 / FRAME_MS, embed_frames=True, embed_limit=np.inf)
        with TemporaryDirectory() as folder:
            page = Path(folder, "player.html")
            with writer.saving(self._figure, page, dpi=None):
                for image in self._images():
                    writer.fig = _Frame(image)
                    writer.grab_frame()
            html = page.read_text()
        mpl("pyplot").close(self._figure)  # or the notebook would show it again, as a still
        return re.sub(r"(anim\w+) = new Animation\([^;]*;", r"\g<0> \1.play_animation();", html)

    def _images(self) -> list[Any]:
        """The frames. What stands still is drawn once, and what moves is drawn over it."""
        figure, pillow = self._figure, require("PIL.Image", "plot")  # matplotlib depends on it
        renderer = mpl("backends.backend_agg").RendererAgg(*map(int, figure.bbox.size), figure.dpi)
        artists, frames = [*live.moving(self._axes), self._clock], []
        width, height = figure.canvas.get_width_height()  # a dense screen has more pixels
        self.show(self.steps[-1])
        try:
            mpl("pyplot").setp(artists, animated=True)  # which leaves them out of `draw`
            figure.draw(renderer)
            background = renderer.copy_from_bbox(figure.bbox)
            for step in self.steps:
                self.show(step)
                renderer.restore_region(background)
                for artist in artists:
                    artist.draw(renderer)
                frame = pillow.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")
                frames.append(frame.resize((width, height)))
        finally:
            mpl("pyplot").setp(artists, animated=False)
        # One palette for all frames does not flicker, and keeps the file small.
        strip = pillow.fromarray(np.vstack(frames)).quantize(method=pillow.Quantize.MEDIANCUT)
        return [strip.crop((0, y, width, y + height)) for y in range(0, strip.height, height)]

    def _advance(self) -> None:
        if not self._is_paused:
            self.show(next(self._upcoming))
            self._figure.canvas.draw_idle()

    def _pause(self, _click: Any) -> None:
        self._is_paused = not self._is_paused


class _Frame(NamedTuple):
    """An image that is already drawn, for a writer that asks a figure to save itself."""

    image: Any

    def savefig(self, file: Any, **_: Any) -> None:
        self.image.save(file, "PNG")
