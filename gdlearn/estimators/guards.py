"""Wrappers that check what a user's own functions return.

NumPy would broadcast most wrong shapes into a wrong answer without a word.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdlearn.activations import Activation
from gdlearn.inputs.cells import as_floats
from gdlearn.losses import Loss
from gdlearn.optimizers import Optimizer
from gdlearn.sampling import Sampling
from gdlearn.support.types import Array


def is_built_in(thing: object) -> bool:
    return type(thing).__module__.startswith("gdlearn.")


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def shaped_like(like: Array, result: Any, name: str, meaning: str) -> Array:
    """`result` as an array with the shape and dtype of `like`."""
    array = np.asarray(result)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must return real numbers, {meaning}; it returned {result!r:.60}.")
    if array.shape != like.shape:
        raise ValueError(
            f"{name} must return shape {like.shape}, {meaning}; it returned shape {array.shape}."
        )
    return array.astype(like.dtype, copy=False)


@dataclass(frozen=True)
class GuardedLoss:
    own: Loss

    def value(self, y: Array, r: Array) -> Array:
        result = self.own.value(read_only(y), read_only(r))
        return shaped_like(y, result, "loss.value(y, r)", "one for each row and output, not summed")

    def gradient(self, y: Array, r: Array) -> Array:
        result = self.own.gradient(read_only(y), read_only(r))
        return shaped_like(y, result, "loss.gradient(y, r)", "one for each row and output")


@dataclass(frozen=True)
class GuardedActivation:
    own: Activation

    def value(self, h: Array) -> Array:
        result = self.own.value(read_only(h))
        return shaped_like(h, result, "activation.value(h)", "one for each entry of h")

    def slope(self, h: Array, o: Array) -> Array:
        result = self.own.slope(read_only(h), read_only(o))
        return shaped_like(h, result, "activation.slope(h, o)", "one for each entry of h")


def guarded_sampling(own: Sampling) -> Sampling:
    def sampling(n: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
        rows = None
        for batch in own(n, size, rng):
            rows = np.atleast_1d(batch)
            is_list = rows.ndim == 1 and rows.size and rows.dtype.kind in "iu"
            if not is_list or rows.min() < 0 or rows.max() >= n:
                raise ValueError(
                    f"sampling must give batches of row numbers from 0 to {n - 1}, such as "
                    f"[0, {n - 1}]; it gave {batch!r:.60}."
                )
            yield rows
        if rows is None:
            raise ValueError("sampling gave no batch. Each call must yield at least one.")

    return sampling


def check_optimizer(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            "optimizer must be an object such as gdlearn.BatchGD(0.01) or gdlearn.Adam(0.001), "
            f"or one of your own subclass of gdlearn.Optimizer; got {optimizer!r}."
        )
    return optimizer


def try_rule(optimizer: Optimizer, theta: Array) -> None:
    """Take one step of a user's own update rule on scratch values, to see its shape."""
    if not is_built_in(optimizer):
        with np.errstate(all="ignore"):
            change = optimizer.change(np.ones_like(theta), optimizer.start(theta.copy()), 0)
        shaped_like(theta, change, "optimizer.change(g, state, t)", "one for each parameter")


def read_vector(name: str, value: Any) -> Array:
    """A float64 vector of our own. A single number is a vector of one."""
    vector = np.atleast_1d(as_floats(name, value)).astype(float)
    if vector.ndim != 1 or not vector.size:
        raise ValueError(f"{name} has shape {vector.shape}, but must be a flat list of numbers.")
    return vector


def guarded_function(f: Any) -> Callable[[Array], float]:
    if not callable(f):
        raise TypeError(f"f must be a function of a vector, not {f!r:.60}.")

    def value(theta: Array) -> float:
        try:
            result = f(theta.copy())
        except OverflowError:  # Python's floats raise where NumPy's give infinity
            return np.inf
        if isinstance(result, float):
            return float(result)
        return float(shaped_like(np.zeros(()), np.squeeze(result), "f", "a single number"))

    return value


def guarded_gradient(gradient: Any) -> Callable[[Array], Array]:
    if not callable(gradient):
        raise TypeError(f"gradient must be a function of a vector, not {gradient!r:.60}.")

    def slope(theta: Array) -> Array:
        try:
            result = np.atleast_1d(gradient(theta.copy()))
        except OverflowError:
            return np.full_like(theta, np.inf)
        # A copy, since update rules overwrite g, and the user may keep the array.
        return shaped_like(theta, result, "gradient", "one number for each parameter").copy()

    return slope
