"""Names written beside their curves. A legend takes only those that find no room."""

from typing import Any

import numpy as np

from gdlearn.plot.style import Theme
from gdlearn.support.types import Array

SIDES = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])
GAP, CLEAR = 5, 30  # in points: from a name to its curve, and to others so as not to be mistaken
PLACES = [f"{a} {b}" for b in ("left", "right", "center") for a in ("upper", "lower")]
MAX_NAMES = 12  # more would crowd the curves themselves


def name_curves(ax: Any) -> None:
    """Name every labelled line and lone point of the axes. Clouds of points go in the legend."""
    for old in [text for text in ax.texts if text.get_gid() == "name"] + [ax.get_legend()]:
        if old:
            old.remove()
    ax.get_xlim(), ax.get_ylim()  # asking for the limits brings them up to date
    dots = {line: _dots_along(line, ax) for line in ax.lines}
    taken = [_dots_over(text.get_window_extent()) for text in ax.texts]
    named = [line for line in ax.lines if not str(line.get_label()).startswith("_")]
    left_over = []
    for line in named:
        is_cloud = line.get_linestyle() == "None" and len(np.asarray(line.get_xdata())) > 1
        others = np.vstack([np.empty((0, 2)), *(dots[k] for k in dots if k is not line)])
        if is_cloud or len(named) > MAX_NAMES or not _place(ax, line, dots[line], others, taken):
            left_over.append(line)
    if left_over:
        _legend(ax, left_over, np.vstack([*dots.values(), *taken]))


def _legend(ax: Any, lines: list[Any], dots: Array) -> None:
    """A legend where it covers the fewest dots. matplotlib's "best" may cover a lone point."""
    theme, columns = Theme(ax), -(-len(lines) // MAX_NAMES)
    look = {"facecolor": theme.paper, "edgecolor": theme.faint, "labelcolor": theme.ink}
    legend = ax.legend(handles=lines, fontsize="small", ncols=columns, handlelength=1, **look)
    legend.set_in_layout(False)  # or a long name would squeeze the axes

    def covered(place: str) -> Any:
        legend.set_loc(place)
        return legend.get_window_extent().padded(GAP).count_contains(dots)

    legend.set_loc(min(PLACES, key=covered))


def _place(ax: Any, line: Any, own: Array, others: Array, taken: list[Array]) -> bool:
    """Try boxes on all sides of points along the line, and write its name in the clearest."""
    if not len(own):
        return False
    point = ax.figure.dpi / 72  # in pixels
    look = {"color": line.get_color(), "fontsize": "small", "ha": "center", "va": "center"}
    text = ax.annotate(line.get_label(), ax.viewLim.p0, (0, 0), textcoords="offset points", **look)
    half = text.get_window_extent().size / 2
    along = np.linspace(0.03, 0.97, 60).repeat(len(SIDES))
    anchors = own[(along * len(own)).astype(int)]
    sides = np.resize(SIDES, anchors.shape)
    gaps = np.resize(np.repeat([GAP + 1, 2.5 * GAP], len(SIDES)), len(along))  # near, or less near
    gaps += max(line.get_markersize() / 2 - 3, 0)
    centres = anchors + sides * half + sides / np.hypot(*sides.T)[:, None] * gaps[:, None] * point

    def distance(dots: Array) -> Any:
        """From each box to the nearest dot, in points."""
        dx, dy = (np.abs(centres[:, [j]] - dots[:, j]) - half[j] for j in range(2))
        return np.maximum(dx, dy).min(axis=1, initial=np.inf) / point

    room = distance(others)
    is_inside = ((centres - half > ax.bbox.p0) & (centres + half < ax.bbox.p1)).all(axis=1)
    fits = is_inside & (np.minimum(room, distance(np.vstack([own, *taken]))) > GAP / 2)
    if len(own) > 1:  # a curve's name must not stand nearer to another curve
        fits &= distance(own) < room + 1
    if not fits.any():
        text.remove()
        return False
    room = np.minimum(room, distance(np.vstack([others[:0], *taken])))
    merit = np.minimum(room, CLEAR) - 5 * np.abs(along - 0.7) - 3 * gaps
    best = np.where(fits, merit, -np.inf).argmax()
    text.xy = tuple(ax.transData.inverted().transform(anchors[best]))
    text.set(position=(centres[best] - anchors[best]) / point, gid="name", in_layout=False)
    taken.append(_dots_over(text.get_window_extent()))
    return True


def _dots_along(line: Any, ax: Any) -> Array:
    """Pixels evenly spread along the part of a line that is in view."""
    dots: Array = line.get_transform().transform(line.get_xydata())
    dots = dots[np.isfinite(dots).all(axis=1)]
    if line.get_linestyle() != "None" and len(dots) > 1:
        dots = dots.clip(ax.bbox.p0 - 2 * ax.bbox.size, ax.bbox.p1 + 2 * ax.bbox.size)
        length = np.append(0, np.hypot(*np.diff(dots, axis=0).T).cumsum())
        stops = np.linspace(0, length[-1], int(np.clip(length[-1] / 4, 1, 2000)))
        dots = np.column_stack([np.interp(stops, length, column) for column in dots.T])
    return dots.compress(((dots >= ax.bbox.p0) & (dots <= ax.bbox.p1)).all(axis=1), axis=0)


def _dots_over(box: Any) -> Array:
    across, up = np.linspace(box.x0, box.x1, 20), np.linspace(box.y0, box.y1, 3)
    return np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
