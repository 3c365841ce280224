"""What a moving figure needs from its window or notebook."""

from collections.abc import Callable
from typing import Any

from gdlearn.plot.style import mpl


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
