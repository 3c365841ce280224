"""Wrappers that check what a user's own functions return.

NumPy would broadcast most wrong shapes into a wrong answer without a word.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from operator import length_hint
from typing import Any

import numpy as np

from gdlearn.activations import Activation
from gdlearn.inputs.cells import as_floats
from gdlearn.line_search import LineSearch
from gdlearn.losses import AbsoluteError, Loss
from gdlearn.newton import QuasiNewton
from gdlearn.objective import DataLoss, Function
from gdlearn.optimizers import Optimizer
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


def _call(method: Callable[..., Any], name: str, *arrays: Array) -> Array:
    """A user's method gets arrays shaped (rows, columns), even from a stack of runs."""
    shape = arrays[0].shape
    tables = [np.broadcast_to(a, shape).reshape(-1, shape[-1]) for a in arrays]
    result = method(*map(read_only, tables))
    return shaped_like(tables[0], result, name, "one for each entry, not summed").reshape(shape)


@dataclass(frozen=True)
class GuardedLoss:
    own: Loss

    def value(self, y_pred: Array, y_true: Array) -> Array:
        return _call(self.own.value, "loss.value(y_pred, y_true)", y_pred, y_true)

    def gradient(self, y_pred: Array, y_true: Array) -> Array:
        return _call(self.own.gradient, "loss.gradient(y_pred, y_true)", y_pred, y_true)


@dataclass(frozen=True)
class GuardedActivation:
    own: Activation

    def value(self, h: Array) -> Array:
        return _call(self.own.value, "activation.value(h)", h)

    def slope(self, h: Array, o: Array) -> Array:
        return _call(self.own.slope, "activation.slope(h, o)", h, o)


def guarded_backprop(backprop: Any, batch: DataLoss, adds_penalty: bool = False) -> Function:
    """The batch's loss, with its gradient from `backprop(layers, x, y_true)`."""
    wanted = "[(dW, db), ...], with one pair for each layer"
    if not callable(backprop):
        raise TypeError(f"Backpropagation is a function (layers, x, y_true) that returns {wanted}.")

    def gradient(theta: Array) -> Array:
        layers = [(W, b[0]) for W, b, _ in batch.network.layers(theta.copy())]
        pairs = backprop(layers, read_only(batch.X), read_only(batch.y_true))
        pairs = list(pairs) if np.iterable(pairs) else []
        if [length_hint(pair) for pair in pairs] != [2] * len(layers):
            raise ValueError(f"Your backpropagation must return {wanted}.")
        g = np.zeros_like(theta)
        for l, (W, b, _) in enumerate(batch.network.layers(g)):
            name, (dW, db) = "Your backpropagation", pairs[l]
            W[:] = shaped_like(W, dW, name, f"that of W{l + 1}, as its dW")
            b[:] = shaped_like(b[0], np.ravel(db), name, f"that of b{l + 1}, as its db")
        return g + batch.penalty.gradient(theta) if adds_penalty and batch.penalty else g

    return Function(batch.loss, gradient, batch.n_rows, batch.penalty)


def check_optimizer(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            "optimizer must be an object such as gdlearn.BatchGD(0.01) or gdlearn.Adam(0.001), "
            f"or one of your own subclass of gdlearn.Optimizer; got {optimizer!r}."
        )
    return optimizer


def try_rule(optimizer: Optimizer, n_parameters: int, dtype: Any) -> None:
    """Take one step of a user's own `change` on scratch values, to see its shape."""
    if not is_built_in(optimizer) and type(optimizer).step is Optimizer.step:
        g = np.ones(n_parameters, dtype)
        with np.errstate(all="ignore"):
            change = optimizer.change(g, optimizer.start(g.copy()), 0)
        shaped_like(g, change, "optimizer.change(g, memory, t)", "one for each parameter")


def check_takes_l1(optimizer: Optimizer, loss: Loss) -> None:
    """Refuse a rule that would miss the minimum under L1 without a word."""
    name = type(optimizer).__name__
    if type(optimizer).change is Optimizer.change and not isinstance(optimizer, LineSearch):
        raise ValueError(
            f"l1 is applied around change(g, memory, t), and {name} has no such method. Write "
            "one, or use one of gdlearn's optimizers."
        )
    needs_smooth = isinstance(optimizer, LineSearch) and not isinstance(optimizer, QuasiNewton)
    if needs_smooth and isinstance(loss, AbsoluteError):
        raise ValueError(
            f"{name} gets stuck at the corners of absolute error with l1. Leave optimizer=None, "
            "or use gdlearn.BFGS()."
        )


def read_vector(name: str, value: Any) -> Array:
    """A float64 vector of our own. A single number is a vector of one."""
    vector = np.atleast_1d(as_floats(name, value)).astype(float)
    if vector.ndim != 1 or not vector.size:
        raise ValueError(f"{name} has shape {vector.shape}, but must be a flat list of numbers.")
    return vector


def _is_domain_error(error: ValueError) -> bool:
    """The math module's words: one message up to Python 3.13, and others from 3.14."""
    return str(error).startswith(("math domain error", "expected a "))


def _evaluate(name: str, f: Any, theta: Array, shape: tuple[int, ...]) -> Any:
    """f(theta), with Python's arithmetic errors turned into NumPy's infinity and NaN."""
    try:
        return f(theta.copy())
    except OverflowError:
        return np.full(shape, np.inf, theta.dtype)
    except ValueError as error:  # such as from math.log(-1)
        if not _is_domain_error(error):
            raise
        return np.full(shape, np.nan, theta.dtype)
    except TypeError as error:
        error.add_note(
            f"{name} gets all the parameters in one array, as {name}(theta), not {name}(x, y)."
        )
        raise


def guarded_function(f: Any) -> Callable[[Array], float]:
    if not callable(f):
        raise TypeError(f"f must be a function of a vector, not {f!r:.60}.")

    def value(theta: Array) -> float:
        result = _evaluate("f", f, theta, ())
        if isinstance(result, float):
            return float(result)
        return float(shaped_like(np.zeros(()), np.squeeze(result), "f", "a single number"))

    return value


def guarded_gradient(gradient: Any) -> Callable[[Array], Array]:
    if not callable(gradient):
        raise TypeError(f"gradient must be a function of a vector, not {gradient!r:.60}.")

    def slope(theta: Array) -> Array:
        # A copy, since update rules overwrite g, and the user may keep the array.
        result = np.array(_evaluate("gradient", gradient, theta, theta.shape), ndmin=1)
        return shaped_like(theta, result, "gradient", "one number for each parameter")

    return slope
