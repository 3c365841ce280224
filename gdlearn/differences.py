"""Slopes by finite differences, each with a measure of how far it can be trusted.

No one step size suits every function: a long step bends with the curve, and a short one
drowns in rounding. So steps shrink down a ladder, and the rung that agrees best with its
neighbours is taken. Their disagreement is the error, and it needs no assumed scale.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any

import numpy as np

from gdlearn.support.types import Array

RUNG = 4.0  # each step is this much shorter than the one before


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


def numerical_gradient(f: Callable[[Array], float], theta: Array) -> Array:
    """The central difference along each axis, shaped like theta."""
    axes = (_axis(theta, i) for i in range(len(theta)))
    return np.array([central_difference(f, theta, v) for v in axes], theta.dtype)


def _axis(theta: Array, i: int) -> Array:
    v = np.zeros_like(theta)
    v[i] = 1
    return v


@dataclass(frozen=True)
class Slopes:
    """All are shaped (components,). At a kink the two sides are `central` -+ `half_jump`."""

    central: Array
    error: Array
    half_jump: Array

    @property
    def is_kink(self) -> Array:
        return self.half_jump > 0

    def admit(self, given: Array, slack: float = 1.0) -> Array:
        """Which of the given values could be the true slope."""
        room = slack * (10 * self.error + 1e-6 * np.abs(self.central)) + 1.001 * self.half_jump
        is_admitted: Array = np.abs(given - self.central) <= room
        return is_admitted


def measure_slopes(
    f: Callable[[Array], float], theta: Array, components: Iterable[int], dtype: Any = float
) -> Slopes:
    """The slopes of f at theta along these components. `dtype` is what f computes in."""
    eps = float(np.finfo(dtype).eps)
    with np.errstate(all="ignore"):
        here = f(theta)
        if not isfinite(here):
            raise ValueError(f"f(theta) is {here}. Give a theta at which f is finite.")
        return Slopes(*np.array([_slope(f, theta, i, here, eps) for i in components]).T)


def _slope(
    f: Callable[[Array], float], theta: Array, i: int, here: float, eps: float
) -> tuple[float, float, float]:
    def at(step: float) -> float:
        probe = theta.copy()
        probe[i] += step
        try:
            return f(probe)
        except ValueError:  # outside f's domain, as math.log says; a shorter step may be inside
            return np.nan

    size = abs(theta[i])
    h = 2.0 ** np.floor(np.log2(max(size, 1.0) / 16))
    while max(abs(at(h) - here), abs(at(-h) - here)) < min(1e7 * eps, 1e-3) * abs(
        here
    ) and h < 1e20 * (size or 1):
        h *= RUNG**4  # f changes on a far longer scale than that
    slopes: list[float] = []
    jumps: list[float] = []
    best, best_doubt = (np.nan, inf, 0.0), inf
    while h > max(10 * eps * size, 1e-150) and len(slopes) < 120:
        ahead, behind = at(h), at(-h)
        slopes.append((ahead - behind) / (2 * h))
        jumps.append(
            (ahead + behind - 2 * here) / (2 * h)
        )  # a curve's shrinks with h; a kink's not
        change = max(abs(ahead - here), abs(behind - here)) / h
        rounding = eps * (max(abs(ahead), abs(behind)) + size * change) / h
        if len(slopes) >= 3 and isfinite(sum(slopes[-3:])):
            a, b, c = slopes[-3:]
            error = max(abs(a - b), abs(b - c)) + 4 * rounding
            is_kink = abs(jumps[-1]) > 10 * error and abs(jumps[-1] / jumps[-3] - 1) < 0.05
            # Long steps over a ripple also agree, on zero: doubt is relative to f's change.
            doubt = error / change if change else 0.0 if best_doubt == inf else inf
            # A sharp bend looks like a kink from afar, but on shorter steps it is gone.
            if doubt < best_doubt or (change and abs(jumps[-1]) < best[2] / 2):
                best, best_doubt = (c, error, abs(jumps[-1]) * is_kink), doubt
            is_settled = best_doubt < 1e-9 or rounding > best_doubt * change
            if is_settled and (not best[2] or rounding > best[2] / 100 or not change):
                break
        h /= RUNG
    if best[1] == inf:
        raise ValueError(f"f is not finite on both sides of theta[{i}]. Check at another point.")
    return best
