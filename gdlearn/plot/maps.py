"""The results of a sweep: the loss against one setting or two."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.base import Estimator
from gdlearn.estimators.guards import read_vector
from gdlearn.optimizers import BatchGD
from gdlearn.plot import scales, style
from gdlearn.plot.labels import name_curves
from gdlearn.plot.models import ModelOnData, stability_limit
from gdlearn.support.settings import count
from gdlearn.support.types import Array
from gdlearn.teaching.sweep import Sweep, sweep_problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

# Closer together near the limit, where the loss changes fastest, and never right on it.
SHARES_OF_LIMIT = np.r_[np.geomspace(1e-3, 0.5, 12), 0.7, 0.85, 0.97, np.geomspace(1.1, 50, 8)]
WITHOUT_LIMIT = np.geomspace(1e-4, 10, 21)


def rates(
    model: Estimator,
    X: ArrayLike,
    y: ArrayLike,
    *,
    rates: ArrayLike | None = None,
    steps: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """The loss after `steps` steps at each learning rate, all from one fresh start.

    The runs use the model's optimizer with its rate replaced, or plain `BatchGD` if that has no
    rate. By default the rates lie around the stability limit. The model is left as it is.
    """
    steps, seen = count("steps", steps), ModelOnData(model, X, y, resume=False)
    has_rate = getattr(model.optimizer, "learning_rate", None)
    problem = seen.trial(model.optimizer if has_rate else BatchGD(1.0), steps, check_every=None)
    if rates is None:
        limit = stability_limit(problem)[0]
        rates = limit * SHARES_OF_LIMIT if limit else WITHOUT_LIMIT
    tried = np.sort(read_vector("rates", rates))
    if tried[0] <= 0:
        raise ValueError(f"rates must all be above 0, but one is {tried[0]:g}.")
    result = sweep_problem(problem, learning_rate=tried)
    first = sweep_problem(problem.changed(max_steps=0), learning_rate=tried[:1]).loss

    ax, theme = style.axes(ax)
    ax.set_xscale("log")
    ax.axhline(first[0], **theme.guide("at the start", ":"))
    _curve(ax, result, f"after {steps:,} step{'s' * (steps > 1)}", first)
    return ax


def sweep(result: Sweep, *, ax: Axes | None = None) -> Axes:
    """The final loss of `gdlearn.sweep`'s runs: a curve for one grid, and a map for two.

    With validation rows, the map is of their loss.
    Over the rate, or the rate and the momentum, it also shows the theory's stability limit.
    """
    if not isinstance(result, Sweep):
        raise TypeError(f"result must be what gdlearn.sweep returns; got {result!r:.60}.")
    if len(result.grids) > 2:
        raise ValueError(f"A picture holds 1 or 2 grids, but this sweep has {len(result.grids)}.")
    ax = style.axes(ax)[0]
    if len(result.grids) == 1:
        _curve(ax, result, "final loss", np.empty(0))
    else:
        _map(ax, result)
    return ax


def _curve(ax: Axes, result: Sweep, label: str, also_in_view: Array) -> None:
    theme, ((name, grid),) = style.Theme(ax), result.grids.items()
    x, order = _lay_out(ax, "x", name, grid)
    diverged = result.diverged[order]
    losses = scales.drawable(np.where(diverged, np.nan, result.loss[order]))
    held_out = scales.drawable(result.validation_loss[order])
    joined = {"linestyle": "-" if _is_quantity(name, grid) else ""}
    ax.plot(x, losses, **theme.series(0, label=label, **joined))
    if np.isfinite(held_out).any():
        ax.plot(x, held_out, **theme.series(1, label="validation", **joined))
    if name == "learning_rate" and _is_quantity(name, grid):
        limit, words = stability_limit(result.problem)
        if limit:
            ax.axvline(limit, **theme.guide(f"{words}: {limit:.3g}"))
    if diverged.any():  # they have no loss to show, so they sit on the top edge
        look = theme.series(5, marker="X", markersize=8, linestyle="", clip_on=False)
        marks = x[diverged], np.ones(diverged.sum())
        ax.plot(*marks, transform=ax.get_xaxis_transform(), label="diverged", **look)
    scales.frame_losses(ax, np.concatenate([losses, held_out, also_in_view]))
    ax.set_ylabel("loss")
    name_curves(ax)


def _map(ax: Axes, result: Sweep) -> None:
    theme, grids = style.Theme(ax), result.grids
    (x, across), (y, up) = (_lay_out(ax, *a) for a in zip("xy", grids, grids.values(), strict=True))
    *_, (kind, ranked) = result._losses().items()
    losses = scales.drawable(np.where(result.diverged, np.nan, ranked))[np.ix_(across, up)].T
    edges = _edges(x, ax.xaxis.get_transform()), _edges(y, ax.yaxis.get_transform())
    ax.set(xlim=edges[0][[0, -1]], ylim=edges[1][[0, -1]])
    is_lost, known = np.isnan(losses), losses[~np.isnan(losses)]
    levels = scales.round_levels(known) if len(known) else []
    shades = [theme.shade(height) for height in np.linspace(-0.3, 1, len(levels) + 1)]
    colours = style.mpl("colors").ListedColormap(shades)
    colours = colours.with_extremes(bad=theme.tint(theme.colour(1), 0.22))
    bands = np.where(is_lost, np.nan, np.searchsorted(levels, losses))
    mesh = ax.pcolormesh(*edges, bands, cmap=colours, vmin=-0.5, vmax=len(levels) + 0.5)
    bar = style.colour_bar(ax, mesh, f"final {kind}")
    bar.set_ticks(np.arange(len(levels)) + 0.5, labels=[f"{level:.12g}" for level in levels])
    if is_lost.any():
        j, i = np.argwhere(is_lost)[
            np.abs(np.argwhere(is_lost) - np.argwhere(is_lost).mean(0)).sum(1).argmin()
        ]
        ax.text(
            x[i], y[j], "diverged", color=theme.colour(1), ha="center", va="center", size="small"
        )
    if len(known):
        j, i = np.unravel_index(np.nanargmin(losses), losses.shape)
        ax.plot(x[i], y[j], **theme.point("*", label=f"lowest {kind}", clip_on=False))
    if set(grids) == {"learning_rate", "momentum"} and grids["learning_rate"].dtype == float:
        momenta = np.linspace(0, 0.999, 100)
        limits, words = stability_limit(result.problem, momenta)
        if limits is not None:
            points = (momenta, limits) if next(iter(grids)) == "momentum" else (limits, momenta)
            ax.plot(*points, **theme.guide(words) | {"color": theme.ink})
    name_curves(ax)


def _is_quantity(name: str, grid: Array) -> bool:
    return name not in ("random_state", "start") and grid.dtype == float


def _lay_out(ax: Any, letter: str, name: str, grid: Array) -> tuple[Array, Array]:
    """Put a grid along the axis "x" or "y". Returns its places, rising, and the order of them."""
    if not _is_quantity(name, grid):
        ax.set(**{f"{letter}label": f"{name} (place in its grid)"})
        ax.locator_params(axis=letter, integer=True, min_n_ticks=1)
        return np.arange(len(grid)), np.arange(len(grid))
    values, order = np.unique(grid, return_index=True)
    ax.set(**{f"{letter}label": name.replace("_", " ")})
    # The axis is logarithmic if the middle value lies nearer to the ends' geometric mean.
    middle, ends = np.median(values), values[[0, -1]]
    if ends[0] > 0 and middle < (np.sqrt(ends.prod()) + ends.mean()) / 2:
        ax.set(**{f"{letter}scale": "log"})
    elif ends[0] == 0 and len(values) > 2:
        # 0 has no logarithm, so it stands a decade before the next value, if that relieves a crowd.
        decades = np.log10([values[1] / 10, *values[1:]])
        if _least_gap(decades) > 2 * _least_gap(values):
            getattr(ax, f"set_{letter}scale")("symlog", linthresh=values[1], linscale=0.9)
            powers = 10 ** np.arange(np.ceil(decades[1]), np.floor(decades[-1]) + 1)
            getattr(ax, f"set_{letter}ticks")([0, *powers[:: len(powers) // 8 + 1]])
    return values, order


def _least_gap(places: Array) -> float:
    """Between neighbours, as a share of the axis."""
    return float(np.diff(places).min() / np.ptp(places))


def _edges(values: Array, scale: Any) -> Array:
    """The borders of the cells around these values, halfway between them on the axis' scale."""
    centres = scale.transform(values)
    widths = np.diff(centres) if len(centres) > 1 else np.ones(1)
    lower = centres - np.append(widths[0], widths)[: len(centres)] / 2
    return np.asarray(scale.inverted().transform(np.append(lower, centres[-1] + widths[-1] / 2)))
