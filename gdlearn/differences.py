"""Slopes by finite differences: quick ones to compute with, and bounds to check a gradient by.

No one step h suits every function. A long step has a truncation error, and a short one a
rounding error. So a check tries ever shorter steps, measures the error of each from how far
their slopes disagree, and keeps the narrowest interval that holds the slopes on both sides.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gdlearn.support.types import Array

RATIO = 3.0  # of each step to the next. Steps in powers of 2 would share their rounding errors
SAFETY = 2.0  # a measured error is an estimate itself
TOLERANCE = 1e-5  # the relative error that a right gradient may have from its own rounding


def central_difference(f: Callable[[Array], Any], theta: Array, v: Array) -> Any:
    """(f(theta + h v) - f(theta - h v)) / 2h: the slope of f along v. f may return a vector.

    The truncation error grows as h^2 and the rounding error as eps / h. Their sum is least
    when the step is about eps^(1/3) of the size of the parameters that v moves.
    """
    length = np.abs(v)
    if not length.any():
        return 0 * f(theta)
    size = max(float(np.abs(theta) @ (length / length.sum())), 1.0)
    h = float(np.finfo(theta.dtype).eps) ** (1 / 3) * size / float(length.max())
    return (f(theta + h * v) - f(theta - h * v)) / (2 * h)


def numerical_gradient(f: Callable[[Array], Any], theta: Array) -> Array:
    """The central difference along each axis, shaped like theta, which may be a stack."""
    h = float(np.finfo(theta.dtype).eps) ** (1 / 3) * np.maximum(np.abs(theta), 1)
    g = np.empty_like(theta)
    for i in range(theta.shape[-1]):
        ahead, behind = theta.copy(), theta.copy()
        ahead[..., i] += h[..., i]
        behind[..., i] -= h[..., i]
        g[..., i] = f(ahead) - f(behind)
    g /= 2 * h
    return g


def _axis(theta: Array, i: int) -> Array:
    v = np.zeros_like(theta)
    v[i] = 1
    return v


@dataclass(frozen=True)
class Slopes:
    """Measured slopes. At a kink the two sides are `central` -+ `half_jump`."""

    central: Array
    half_jump: Array
    error: Array

    @property
    def radius(self) -> Any:
        return self.half_jump + self.error

    @property
    def is_kink(self) -> Any:
        return self.half_jump > self.error

    def admit(self, given: Array, slack: float = 1.0) -> Any:
        """Which of the given values could be the slope, or at a kink lie between its sides."""
        room = self.half_jump + slack * (self.error + TOLERANCE * np.abs(given))
        return np.isfinite(given) & (np.abs(given - self.central) <= room)


@np.errstate(all="ignore")
def compare_slopes(
    f: Callable[[Array], float], gradient: Callable[[Array], Array], theta: Array, which: Array
) -> tuple[Array, Slopes]:
    """The components `which` of gradient(theta), and the slopes that f really has there."""
    given = gradient(theta)[which]
    slopes = _measure(f, theta, which, given)
    is_wrong, miss = ~slopes.admit(given), np.abs(given - slopes.central)
    if not is_wrong.any():
        return given, slopes
    # The miss is weak evidence if the slope is blurred, or the gradient itself is rough, from
    # rounding or from kinks. Where several meet, the chain rule can give a value outside both
    # sides. A real mistake shows at a point close by too.
    jitter = np.random.default_rng(0).normal(size=(6, len(theta)))
    with suppress(ValueError, ArithmeticError):  # outside f's domain
        doubt = slopes.radius + _roughness(gradient, theta, jitter)[which]
        if (doubt > 0.01 * miss)[is_wrong].all():
            move = 0.02 * max(np.abs(theta).max(), 1.0) * (jitter[0] + np.sign(jitter[0]))
            # Where a unit is dead every gradient passes, so the steeper side is taken.
            nearby = max(theta + move, theta - move, key=lambda t: abs(gradient(t)[which]).sum())
            there = gradient(nearby)[which]
            again = _measure(f, nearby, which, there)
            again = replace(again, error=again.error + _roughness(gradient, nearby, jitter)[which])
            if (again.admit(there) | again.is_kink).all():
                slopes = replace(slopes, error=np.where(is_wrong, miss, slopes.error))
    return given, slopes


def _roughness(gradient: Callable[[Array], Array], theta: Array, directions: Array) -> Any:
    """How far the gradient is from a straight line around theta: its second differences."""
    moves = 1e-4 * np.where(theta, theta, np.abs(theta).max() or 1e-30) * directions
    sums = np.array([gradient(theta + v) + gradient(theta - v) for v in moves])
    return SAFETY * np.abs(sums - 2 * gradient(theta)).max(axis=0)


def _measure(f: Callable[[Array], float], theta: Array, which: Array, given: Array) -> Slopes:
    def change(i: int, h: float) -> float:
        try:
            return f(theta + h * _axis(theta, i)) - here
        except (ValueError, ArithmeticError):  # outside f's domain; a shorter step may be inside
            return np.nan

    if not np.isfinite(here := f(theta)):
        raise ValueError(f"f(theta) is {here}. Give a theta at which f is finite.")
    found = [
        _best(_estimates(partial(change, i), abs(theta[i]), abs(here), claim), claim)
        for i, claim in zip(which, given, strict=True)
    ]
    return Slopes(*np.transpose(found))


def _estimates(change: Callable[[float], float], x: float, size: float, claim: float) -> Slopes:
    """One slope for each step h. change(h) = f(x + h) - f(x), and `size` is |f(x)|."""
    h, changes = _sample(change, x, size, claim)
    steps = h[:, None] * [1, -1]  # each array below has a column for each side
    slopes = _richardson(changes / steps)
    rounding = np.finfo(float).eps * (size + np.abs(changes) + x * np.abs(changes / steps))
    if not changes[-1].any() and (moved := np.flatnonzero(changes.any(axis=1))).size:
        rounding += _first_jump(change, steps[moved[-1], np.abs(changes[moved[-1]]).argmax()])
    # Noise that shows at a short step is there at the longer ones too, even where they agree.
    noise = _largest_from_here_on(np.abs(np.diff(slopes, axis=0) * steps[:-2]))
    error = SAFETY * (noise + RATIO**2 * rounding[:-2].max(axis=1)) / h[:-2]
    # Steps far longer than a ripple agree too, on 0. There f's change does not shrink with h.
    reach = _largest_from_here_on(np.abs(changes))
    is_usable = np.isfinite(error) & np.isfinite(slopes[:-1] + slopes[1:]).all(axis=1)
    is_usable &= reach[:-2] >= 2 * reach[1:-1]
    right, left = slopes[:-1][is_usable].T
    return Slopes((right + left) / 2, np.abs(right - left) / 2, error[is_usable])


def _sample(
    change: Callable[[float], float], x: float, size: float, claim: float
) -> tuple[Array, Array]:
    """Ever shorter steps (n,), and f's change at each, forwards and backwards (n, 2)."""
    h = max(x, 1.0) / RATIO
    visible = size * (1e-2 if float(np.float32(size)) == size else 1e-8)  # 1e5 roundings or more
    while abs(change(h)) + abs(change(-h)) < visible and h < 1e15 * max(x, 1.0):
        h *= RATIO**3  # f changes on a far longer scale
    steps: list[float] = []
    changes = []
    while h > 1e-16 * (x or 1e-30) and len(steps) < 300:
        steps.append(h)
        changes.append([change(h), change(-h)])
        h /= RATIO
        if len(steps) > 2:
            last = np.array(changes[-3:]) / np.outer(steps[-3:], [1, -1])
            if not last.any() or np.abs(_richardson(last) - claim).max() < TOLERANCE * abs(claim):
                break
    return np.array(steps), np.array(changes)


def _richardson(slopes: Array) -> Any:
    """One-sided slopes err in proportion to h, so each two in a row extrapolate to h = 0."""
    return (RATIO * slopes[1:] - slopes[:-1]) / (RATIO - 1)


def _largest_from_here_on(values: Array) -> Any:
    return np.fmax.accumulate(values.max(axis=1)[::-1])[::-1]


def _first_jump(change: Callable[[float], float], h: float) -> float:
    """How far f jumps where it starts to change, by bisection.

    On short steps f is flat either in truth, as a ReLU is, or because it is rounded, as in
    float32. A ReLU then leaves the flat gradually, and a rounded f jumps by its last digit.
    """
    flat = 0.0
    for _ in range(40):
        middle = (flat + h) / 2
        flat, h = (flat, middle) if change(middle) else (middle, h)
    return float(np.nan_to_num(abs(change(h))))


def _best(estimates: Slopes, claim: float) -> tuple[float, float, float]:
    """The narrowest interval. Of two that do not overlap, one that admits the claim is believed.

    Long steps can pass over a kink, and short ones can miss a term of f that is rounded.
    """
    if not estimates.error.size:
        return claim, 0.0, np.inf
    central, radius, admits = estimates.central, estimates.radius, estimates.admit(np.array(claim))
    is_apart = np.abs(central[:, None] - central) > radius[:, None] + radius
    k = np.where(~admits & (is_apart & admits).any(axis=1), np.inf, radius).argmin()
    return central[k], estimates.half_jump[k], estimates.error[k]
