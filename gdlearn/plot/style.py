"""The look that all figures share. Its colours follow the axes, so light and dark both work."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.support.extras import require
from gdlearn.support.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Blue and orange come first, as they stay apart under every common colour blindness.
ON_LIGHT = ("#1F6FC5", "#E2600F", "#12916B", "#A24BB5", "#B98A00", "#D1376B", "#5B6675")
ON_DARK = ("#62B0FF", "#FF9A4D", "#3FD0A0", "#D592E8", "#EBCB4F", "#FF7FA5", "#AEB8C6")
SLATE = "#7C93B2"  # surfaces take a quiet colour, so that the paths on them stand out
MARKERS = "osD^vP<X>h"


def _settings(paper: str, ink: str, muted: str, faint: str, colours: Any) -> dict[str, Any]:
    """matplotlib's settings for the same look on axes of the user's own."""
    return {
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], paper),
        **dict.fromkeys(["text.color", "axes.labelcolor"], ink),
        **dict.fromkeys(["xtick.labelcolor", "ytick.labelcolor"], muted),
        **dict.fromkeys(
            ["axes.edgecolor", "xtick.color", "ytick.color", "legend.edgecolor"], faint
        ),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], "small"),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right"], False),
        **{"axes.titlelocation": "left", "axes.titlesize": 11, "axes.titleweight": "bold"},
        **{"figure.constrained_layout.w_pad": 0.1, "figure.constrained_layout.h_pad": 0.07},
        "axes.prop_cycle": f"cycler(color={list(colours)})",
    }


LIGHT = _settings("#FFFFFF", "#222A35", "#696E76", "#C8CACC", ON_LIGHT)
DARK = _settings("#14181F", "#E4E8EE", "#A1A5AC", "#484C53", ON_DARK)


class Theme:
    """The colours for these axes: `ink` for text, `paper` behind it, and `colours` for series."""

    def __init__(self, ax: Axes):
        self.ink: Any = _rgb(ax.xaxis.label.get_color())
        self._is_dark = is_dark = sum(self.ink) > 1.5
        is_clear = mpl("colors").to_rgba(ax.get_facecolor())[3] == 0
        self.paper = _rgb(("black" if is_dark else "white") if is_clear else ax.get_facecolor())
        self.colours = ON_DARK if is_dark else ON_LIGHT
        self.muted, self.faint = self.tint(self.ink, 0.68), self.tint(self.ink, 0.25)

    def colour(self, k: int) -> str:
        return self.colours[k % len(self.colours)]

    def tint(self, colour: Any, share: float) -> tuple[float, ...]:
        """The paper, with this share of the colour mixed in."""
        return tuple(share * np.array(_rgb(colour)) + (1 - share) * np.array(self.paper))

    def shade(self, height: float) -> tuple[float, ...]:
        """A surface's colour at a height from 0 to 1. In either theme, lower is darker."""
        return self.tint(SLATE, 0.08 + 0.5 * height if self._is_dark else 0.64 - 0.58 * height)

    def series(self, k: int, **changes: Any) -> dict[str, Any]:
        """The look of series k. Its marker tells it apart without colour too."""
        return {
            "color": self.colour(k),
            "linewidth": 1.8,
            "marker": MARKERS[k % len(MARKERS)],
            "markersize": 5,
            "markeredgecolor": self.paper,
            "markeredgewidth": 0.6,
            "zorder": 3 + 0.5 / (1 + k),  # earlier series on top: a baseline is usually given first
        } | changes

    def point(self, marker: str, **changes: Any) -> dict[str, Any]:
        """The look of a landmark: "o" for a start, or "*" for a minimum."""
        face, size = (self.ink, 11) if marker == "*" else (self.paper, 7)
        edge = self.paper if marker == "*" else self.ink
        look = {"marker": marker, "markersize": size, "linestyle": "", "color": self.ink}
        return look | {"markerfacecolor": face, "markeredgecolor": edge, "zorder": 4} | changes

    def guide(self, label: str = "", linestyle: str = "--") -> dict[str, Any]:
        """The look of a line to compare with, such as a limit."""
        return {"color": self.muted, "linestyle": linestyle, "linewidth": 1, "label": label}

    def signed(self) -> Any:
        """A colour map from blue for negative, through the paper for 0, to orange."""
        colours = [self.colour(0), self.paper, self.colour(1)]
        return mpl("colors").LinearSegmentedColormap.from_list("signed", colours, 255)


def mpl(module: str) -> ModuleType:
    """A module of matplotlib, which is imported only when a figure is drawn."""
    return require(f"matplotlib.{module}", "plot")


def axes(ax: Axes | None, **keywords: Any) -> tuple[Axes, Theme]:
    """The given axes or those of a new figure, with a light frame, and their theme."""
    if ax is not None and not isinstance(ax, mpl("pyplot").Axes):
        raise TypeError(f"ax must be one matplotlib Axes, as from plt.subplots(); got {ax!r:.60}.")
    ax = ax or mpl("pyplot").subplots(layout="constrained", subplot_kw=keywords)[1]
    theme = Theme(ax)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(theme.faint)
    ax.tick_params(which="both", color=theme.faint, labelcolor=theme.muted, labelsize="small")
    return ax, theme


def colour_bar(ax: Axes, filled: Any, label: str, **keywords: Any) -> Any:
    """A slim key to the colours of `filled`, at the right of the axes."""
    bar = ax.figure.colorbar(filled, cax=ax.inset_axes((1.025, 0, 0.025, 1)), **keywords)
    bar.outline.set_visible(False)
    bar.ax.tick_params(which="both", length=0, labelcolor=Theme(ax).muted, labelsize="x-small")
    bar.set_label(label, color=Theme(ax).muted, fontsize="small")
    return bar


def faint_copy(line: Any) -> Any:
    """Leave a trace of a whole line, for its name to stand beside while the line is redrawn."""
    (copy,) = line.axes.plot(*line.get_data())
    copy.update_from(line)
    copy.set(alpha=0.2, markevery=line.get_markevery(), label="")
    return copy


def literal(text: object) -> str:
    """A user's words, kept from matplotlib: it reads $...$ as maths, and hides a _label."""
    words = printable(text).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" * words.startswith("_") + words


def _rgb(colour: Any) -> tuple[float, ...]:
    return tuple(mpl("colors").to_rgb(colour))
