"""Small data sets and test functions, all generated on the spot."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdlearn.support.settings import count, number
from gdlearn.support.types import Array


def four_samples() -> tuple[Array, Array]:
    """x and y, each (4,): the line y = 2x + 3, with the last point lifted off it by 0.5."""
    return np.array([1.0, 4, 5, 8]), np.array([5, 11, 13, 19.5])


def xor() -> tuple[Array, Array]:
    """X (4, 2) and y (4,): the smallest problem that no straight line can solve."""
    return np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def moons(
    n_samples: int = 200, noise: float = 0.15, random_state: int | None = None
) -> tuple[Array, Array]:
    """X (n_samples, 2) and labels y (n_samples,): two interlocking half circles."""
    y, along = _two_curves(n_samples)
    arc = np.column_stack([np.cos(np.pi * along), np.sin(np.pi * along)])
    return _scatter(np.where(y[:, None], [1, 0.5] - arc, arc), y, noise, random_state)


def spirals(
    n_samples: int = 200, noise: float = 0.02, random_state: int | None = None, turns: float = 1.0
) -> tuple[Array, Array]:
    """X (n_samples, 2) and labels y (n_samples,): two arms that wind around each other."""
    y, along = _two_curves(n_samples)
    angle = 2 * np.pi * number("turns", turns, above=0) * along + np.pi * y
    X = (0.1 + 0.9 * along[:, None]) * np.column_stack([np.cos(angle), np.sin(angle)])
    return _scatter(X, y, noise, random_state)


def circles(
    n_samples: int = 200, noise: float = 0.08, random_state: int | None = None, factor: float = 0.4
) -> tuple[Array, Array]:
    """X (n_samples, 2) and labels y (n_samples,): class 1 on a circle inside that of class 0."""
    y, along = _two_curves(n_samples)
    radius = np.where(y[:, None], number("factor", factor, above=0, below=1), 1.0)
    X = radius * np.column_stack([np.cos(2 * np.pi * along), np.sin(2 * np.pi * along)])
    return _scatter(X, y, noise, random_state)


def noisy_curve(
    n_samples: int = 60, noise: float = 0.3, random_state: int | None = None
) -> tuple[Array, Array]:
    """x and y, each (n_samples,): y = sin(x) plus normal noise, for x from -3 to 3."""
    rng = np.random.default_rng(random_state)
    x = rng.uniform(-3, 3, count("n_samples", n_samples))
    return x, np.sin(x) + rng.normal(0, number("noise", noise, at_least=0), len(x))


def _two_curves(n_samples: int) -> tuple[Array, Array]:
    """Each point's curve, and how far along it the point lies, from 0 to 1."""
    n = count("n_samples", n_samples, at_least=2)
    sizes = [n // 2, n - n // 2]
    return np.repeat([0, 1], sizes), np.concatenate([np.linspace(0, 1, size) for size in sizes])


def _scatter(X: Array, y: Array, noise: float, seed: int | None) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(y))
    return X[order] + rng.normal(0, number("noise", noise, at_least=0), X.shape), y[order]


@dataclass(frozen=True)
class Landscape:
    """A function to be called, with its gradient, a customary start and its lowest point."""

    f: Callable[[Array], float]
    gradient: Callable[[Array], Array]
    start: tuple[float, ...]
    minimum: tuple[float, ...]

    def __call__(self, theta: Array) -> float:
        return self.f(theta)


def _rosenbrock(theta: Array) -> float:
    """f = (1 - x)^2 + 100 (y - x^2)^2: a narrow valley that bends."""
    x, y = theta
    f: float = (1 - x) ** 2 + 100 * (y - x * x) ** 2
    return f


def _rosenbrock_gradient(theta: Array) -> Array:
    x, y = theta
    return np.array([2 * (x - 1) - 400 * x * (y - x * x), 200 * (y - x * x)])


def _valley(theta: Array) -> float:
    """f = 0.1 x^2 + 2 y^2: a straight valley, with curvatures 0.2 along it and 4 across."""
    x, y = theta
    f: float = 0.1 * x * x + 2 * y * y
    return f


def _valley_gradient(theta: Array) -> Array:
    x, y = theta
    return np.array([0.2 * x, 4.0 * y])


def _saddle(theta: Array) -> float:
    """f = x^2 - y^2 + y^4 / 2: a saddle point at (0, 0), between minima at (0, 1) and (0, -1)."""
    x, y = theta
    f: float = x * x - y * y + y**4 / 2
    return f


def _saddle_gradient(theta: Array) -> Array:
    x, y = theta
    return np.array([2 * x, 2 * y**3 - 2 * y])


def _bumpy(theta: Array) -> float:
    """f = x^2 / 4 + 1 - cos(3 x), of one variable: lowest at 0, with two local minima each side."""
    (x,) = theta
    f: float = x * x / 4 + 1 - np.cos(3 * x)
    return f


def _bumpy_gradient(theta: Array) -> Array:
    (x,) = theta
    return np.array([x / 2 + 3 * np.sin(3 * x)])


rosenbrock = Landscape(_rosenbrock, _rosenbrock_gradient, start=(-1.2, 1.0), minimum=(1.0, 1.0))
valley = Landscape(_valley, _valley_gradient, start=(-5.0, -2.0), minimum=(0.0, 0.0))
saddle = Landscape(_saddle, _saddle_gradient, start=(-1.5, 0.001), minimum=(0.0, 1.0))
bumpy = Landscape(_bumpy, _bumpy_gradient, start=(4.8,), minimum=(0.0,))
