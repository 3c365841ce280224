"""The numbers of one step, written on a small network or as a list of formulas."""

from __future__ import annotations

import re
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.plot import style
from gdlearn.support.settings import count
from gdlearn.support.types import Array
from gdlearn.teaching.worksheet import Worksheet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_UNITS, MAX_LAYERS = 6, 4  # beyond these the numbers do not fit
MAX_LABELLED = 3  # weights get numbers if a layer has no more units than this on one side
CARD = np.array([0.36, 0.62])  # a unit's width and height; layers and units stand 1 apart


def network(sheet: Worksheet, *, row: int = 0, ax: Axes | None = None) -> Axes:
    """The forward pass in blue and the backward pass in orange, from `gdlearn.explain`'s sheet.

    The units show one `row` of the step's batch. L and the gradients are those of the whole batch.
    """
    if not isinstance(sheet, Worksheet):
        raise TypeError(f"sheet must be what gdlearn.explain returns; got {sheet!r:.60}.")
    sizes = _sizes(sheet)
    if count("row", row, at_least=0) >= len(sheet["x"]):
        raise ValueError(f"row must be below {len(sheet['x'])}, the rows in this step; got {row}.")
    depth, edge = len(sizes) - 1, max(sizes) / 2 + 0.1
    inches = (2.8 * depth + 1.2, 1.35 * max(sizes) + 0.9)
    ax = ax or style.mpl("pyplot").subplots(figsize=inches, layout="constrained")[1]
    ax, theme = style.axes(ax)
    forward, backward = theme.colour(0), theme.colour(1)
    places = [np.column_stack([[l] * n, (n - 1) / 2 - np.arange(n)]) for l, n in enumerate(sizes)]

    for j, at in enumerate(places[0]):
        _card(ax, at, [(f"x{j + 1}", sheet["x"][row, j], forward)])
    for l in range(1, depth + 1):
        _connect(ax, places[l - 1], places[l], sheet[f"W{l}"], sheet[f"dL/dW{l}"])
        for j, at in enumerate(places[l]):
            lines = [("b", sheet[f"b{l}"][j], theme.ink), ("h", sheet[f"h{l}"][row, j], forward)]
            if l < depth:
                lines.append(("o", sheet[f"o{l}"][row, j], forward))
            else:
                lines.append(("y_pred", sheet["y_pred"][row, j], forward))
                lines.append(("y_true", sheet["y_true"][row, j], theme.ink))
            _card(ax, at, [*lines, ("δ", sheet[f"delta{l}"][row, j], backward)])

    left, right = -CARD[0] / 2, depth + CARD[0] / 2
    ax.text(left, edge, "forward →  h = input @ W + b,  o = f(h)", color=forward, size="small")
    ax.text(right, edge, f"L = {_digits(np.sum(sheet['L']))}", color=theme.ink, ha="right")
    key = "on each line, dL/dW is under the weight;  δ = dL/dh  ← backward"
    ax.text(right, -edge, key, color=backward, size="small", ha="right", va="top")
    ax.set(xlim=(left - 0.03, right + 0.03), ylim=(-edge - 0.15, edge + 0.15))
    ax.set_axis_off()
    return ax


def write_formulas(ax: Axes, sheet: Worksheet) -> None:
    """Each formula, the first of its numbers, and its reason. Of the updates, only that of W1."""
    theme = style.Theme(ax)
    rows = [
        (heading * (k == 0), line)
        for heading, lines in sheet.sections.items()
        for k, line in enumerate(
            x for x in lines if x.formula and not re.search(r"(^| )(b\d|W[2-9])", x.symbol)
        )
    ]
    pitch = 1 / max(len(rows) + 2, 22)
    look: Any = {"size": min(9, 250 * pitch), "va": "top", "parse_math": False, "clip_on": True}
    ax.text(0, 1 - pitch / 3, sheet.title, weight="bold", **look)
    for k, (heading, line) in enumerate(rows):
        y, more = 1 - (k + 1.7) * pitch, ", ..." * (np.size(line.value) > 1)
        ax.text(0, y, heading, color=theme.colour(0), **look)
        formula = f"{line.symbol} = {line.formula} = {_digits(np.ravel(line.value)[0])}{more}"
        text = ax.text(0.11, y, formula, **look)
        reason = ax.text(1, y, line.reason, color=theme.muted, ha="right", **look)
        reason.set_visible(not reason.get_window_extent().overlaps(text.get_window_extent()))


def _sizes(sheet: Worksheet) -> list[int]:
    matrices = [
        line.value for line in sheet.sections["Given"] if re.fullmatch(r"W\d+", line.symbol)
    ]
    if not 1 <= len(matrices) <= MAX_LAYERS or max(max(W.shape) for W in matrices) > MAX_UNITS:
        raise ValueError(
            f"A diagram holds a model of 1 to {MAX_LAYERS} layers, with up to {MAX_UNITS} inputs "
            "or units in each. Print this sheet to see its numbers."
        )
    return [len(matrices[0]), *(W.shape[1] for W in matrices)]


def _card(ax: Axes, at: Array, lines: list[tuple[str, float, Any]]) -> None:
    """A unit, with a symbol and a number on each line."""
    theme, pitch = style.Theme(ax), CARD[1] / 4.8
    size = np.array([CARD[0], pitch * (len(lines) + 0.8)])
    look = {"facecolor": theme.tint(style.SLATE, 0.14), "edgecolor": theme.faint, "zorder": 2}
    box = style.mpl("patches").FancyBboxPatch
    ax.add_patch(
        box(at - size / 2, *size, "round,pad=0,rounding_size=0.03", mutation_aspect=2, **look)
    )
    for k, (symbol, value, colour) in enumerate(lines):
        y, words = (
            at[1] + pitch * ((len(lines) - 1) / 2 - k),
            {"color": colour, "size": 8, "va": "center"},
        )
        ax.text(at[0] - 0.44 * CARD[0], y, symbol, **words)
        ax.text(at[0] + 0.44 * CARD[0], y, _digits(value), ha="right", **words)


def _connect(ax: Axes, sources: Array, targets: Array, W: Array, dL_dW: Array) -> None:
    theme, (m, n), side = style.Theme(ax), W.shape, CARD * [0.5, 0]
    share = 1 / (n + 1) if m >= n else m / (m + 1)  # this far along, the lines are evenly apart
    for i, j in product(range(m), range(n)):
        a, b = sources[i] + side, targets[j] - side
        width = 0.6 + 1.8 * abs(W[i, j]) / (np.abs(W).max() or 1)
        ax.plot(*np.transpose([a, b]), color=theme.faint, linewidth=width, zorder=1)
        if min(m, n) <= MAX_LABELLED:
            x, y = a + share * (b - a)
            look: Any = {"size": 8, "ha": "center", "bbox": {"color": theme.paper, "pad": 0}}
            ax.text(x, y, _digits(W[i, j]), color=theme.ink, va="bottom", **look)
            ax.text(x, y, _digits(dL_dW[i, j]), color=theme.colour(1), va="top", **look)


def _digits(value: Any) -> str:
    return f"{value + 0.0:.3g}".replace("-", "\N{MINUS SIGN}")
