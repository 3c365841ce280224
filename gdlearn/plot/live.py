"""What a moving figure needs from its window or notebook."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np

from gdlearn.plot.style import mpl
from gdlearn.support.extras import require


def timer(figure: Any, milliseconds: int, tick: Callable[[], None]) -> Any:
    """A timer, not yet started, that calls `tick` for as long as the figure is open."""
    clock, manager = figure.canvas.new_timer(interval=milliseconds), figure.canvas.manager

    def tick_if_open() -> None:
        # ipympl sends no close event, so ask pyplot whether it still has the figure.
        if manager is None or manager in mpl("_pylab_helpers").Gcf.get_all_fig_managers():
            tick()
        else:
            clock.stop()

    clock.add_callback(tick_if_open)
    figure.canvas.mpl_connect("close_event", lambda _: clock.stop())
    return clock


def on_click(figure: Any, react: Callable[[Any], None]) -> None:
    """Call `react` at each click, unless the toolbar is zooming or panning."""

    # matplotlib holds a method weakly, but this function keeps its object alive with the figure.
    def click(event: Any) -> None:
        if not event.canvas.widgetlock.locked():
            react(event)

    figure.canvas.mpl_connect("button_press_event", click)


def control_panel(height: float) -> Any:
    """A figure that fits a notebook's cell in a window 1,200 pixels wide."""
    figure = mpl("pyplot").figure(figsize=(7.4, height), dpi=100, layout="none")
    figure.canvas.header_visible = figure.canvas.footer_visible = False  # ipympl's extra rows
    figure.canvas.toolbar_visible = False
    return figure


def moving(axes: list[Any]) -> list[Any]:
    """What may change from frame to frame in these axes, from back to front."""
    shown = [ax for ax in axes if ax.get_visible()]
    inside = (a for ax in shown for a in (*ax.images, *ax.collections, *ax.lines, *ax.texts))
    artists = [a for a in inside if not isinstance(a, mpl("contour").ContourSet)]
    artists += filter(None, (ax.get_legend() for ax in shown))
    return sorted(artists, key=lambda artist: artist.get_zorder())


class Blitter:
    """Redraws what lies inside some axes over a saved picture of the rest of their figure."""

    def __init__(self, figure: Any, axes: list[Any]):
        self._figure, self._axes, self._background = figure, axes, None
        figure.canvas.mpl_connect("draw_event", self._save_background)

    def draw(self, everything: bool = False) -> None:
        canvas = self._figure.canvas
        can_blit = hasattr(canvas, "copy_from_bbox")
        for artist in moving(self._axes):
            artist.set_animated(can_blit)  # which leaves it out of the background
        if everything or self._background is None:
            self._background = None
            canvas.draw_idle()
        else:
            canvas.restore_region(self._background)
            self._draw_moving()
            _send(canvas)

    def _draw_moving(self) -> None:
        for artist in moving(self._axes):
            self._figure.draw_artist(artist)

    def _save_background(self, event: Any) -> None:
        self._background = None
        if hasattr(event.canvas, "copy_from_bbox") and not event.canvas.is_saving():
            self._background = event.canvas.copy_from_bbox(self._figure.bbox)
            self._draw_moving()


def _send(canvas: Any) -> None:
    """Put the canvas's pixels on the screen."""
    if not hasattr(canvas, "send_binary"):
        canvas.blit()
        return
    # ipympl would send only the changed pixels, so a frame that a busy browser drops would leave
    # a smear. Whole frames as JPEG also take less time than its PNG.
    image = require("PIL.Image", "plot").fromarray(np.asarray(canvas.buffer_rgba()))
    image.convert("RGB").save(file := BytesIO(), "jpeg", quality=93, subsampling=0)
    canvas.set_image_mode("full")
    canvas.send_binary(file.getvalue())
    canvas._force_full = True  # its own next frame must be whole too
