"""Rows of words to click on. They draw far sooner than matplotlib's radio buttons."""

from collections.abc import Callable, Sequence
from typing import Any

from gdlearn.plot import live, style

PADDING = 13  # in pixels, between one word and the next


class Choices:
    """A name and its options, from the pixel (x, y) rightwards. `choose` gets the one clicked."""

    def __init__(
        self,
        ax: Any,
        x: float,
        y: float,
        name: str,
        options: Sequence[Any],
        choose: Callable[[Any], None],
        size: float = 8,
    ):
        self._theme, self._choose, self.words = style.Theme(ax), choose, {}
        ax.text(x - PADDING, y, name, size=size, ha="right", color=self._theme.muted)
        for option in options:
            box = {"boxstyle": "round,pad=0.35", "linewidth": 0}
            self.words[option] = word = ax.text(x, y, str(option), size=size, bbox=box)
            x += (
                word.get_window_extent().transformed(ax.transData.inverted()).width
                + PADDING * size / 8
            )
        self.mark()
        live.on_click(ax.figure, self._click)

    def mark(self, *chosen: Any) -> None:
        """Highlight these options."""
        theme = self._theme
        for option, word in self.words.items():
            word.set_color(theme.paper if option in chosen else theme.ink)
            fill = theme.colour(0) if option in chosen else theme.tint(theme.ink, 0.07)
            word.get_bbox_patch().set_facecolor(fill)

    def _click(self, event: Any) -> None:
        for option, word in self.words.items():
            if word.get_bbox_patch().contains(event)[0]:
                self._choose(option)
