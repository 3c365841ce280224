"""A function that was written for one vector, applied to a stack of vectors at once.

To pass it the stack itself would be unsafe: np.sum(theta**2) would add up all the runs. So it
gets one vector, each of whose entries is an object that acts as a single number, and holds that
number for every run. NumPy hands the arithmetic on such entries to their own methods. Whatever
has no one answer for all runs, such as `if x > 0` or `float(x)`, raises an error.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any, NoReturn

import numpy as np

from gdlearn.differences import numerical_gradient
from gdlearn.objective import Function
from gdlearn.support.types import Array

MAX_OPERATIONS = 2000  # in one call. Each may keep an array, so this also bounds the memory
OPERATIONS_PER_RUN = 5  # more than this take longer than a call for each run
AGREEMENT = 1e-9  # of the two ways to call a function, which differ by rounding alone


@dataclass(slots=True, eq=False)
class Number:
    values: Array  # (runs,)
    operations_left: Iterator[bool]

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError("The runs may differ on this.")

    __bool__ = __eq__ = __ne__ = _refuse


def _method(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: Number, *others: Any) -> Any:
        if not all(isinstance(x, Number) or np.isscalar(x) for x in others):
            return NotImplemented  # an array then applies the operation to each of its entries
        if not next(self.operations_left, False):
            raise TypeError("The function has too many operations.")
        operands = [x.values if isinstance(x, Number) else x for x in (self, *others)]
        return Number(ufunc(*operands[:: -1 if is_reflected else 1]), self.operations_left)

    return method


OPERATORS = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "pow"}
for operator, name in OPERATORS.items():
    setattr(Number, f"__{operator}__", _method(getattr(np, name)))
    setattr(Number, f"__r{operator}__", _method(getattr(np, name), is_reflected=True))
for operator, name in {"neg": "negative", "pos": "positive", "abs": "absolute"}.items():
    setattr(Number, f"__{operator}__", _method(getattr(np, name)))
for name in ("sqrt", "exp", "log", "log1p", "sin", "cos", "tan", "tanh", "arctan", "conjugate"):
    setattr(Number, name, _method(getattr(np, name)))  # np.sin(x) calls x.sin()


def on_stack(f: Callable[[Array], Any], thetas: Array) -> Array:
    """f of each row of `thetas`, shaped (runs, the numbers that f returns)."""
    operations = repeat(True, min(OPERATIONS_PER_RUN * len(thetas), MAX_OPERATIONS))
    theta = np.array([Number(column, operations) for column in thetas.T])
    entries = np.ravel(np.array(f(theta), object))
    result = np.empty((len(thetas), len(entries)))
    for i, entry in enumerate(entries):
        result[:, i] = entry.values if isinstance(entry, Number) else entry
    return result


@dataclass(eq=False)
class StackedFunction(Function):
    """Here f and df take a stack of thetas."""

    def losses(self, thetas: Array) -> Array:
        return np.asarray(self.f(thetas))[:, None]


def vectorized(f: Any, gradient: Any, single: Function, thetas: Array) -> Function | None:
    """`single`, for stacks like `thetas`. None if the user's f or gradient cannot take one."""

    def value(thetas: Array) -> Any:
        return on_stack(f, thetas)[:, 0]

    slope = partial(numerical_gradient, value) if gradient is None else partial(on_stack, gradient)
    ends = [0, -1]
    pairs: list[tuple[Array, Any]]
    try:
        with np.errstate(all="ignore"):
            pairs = [(value(thetas)[ends], [*map(single.f, thetas[ends])])]
            if gradient is not None:
                pairs.append((slope(thetas)[ends], [*map(single.df, thetas[ends])]))
    except Exception:  # if the fault is the function's own, a single run will show it
        return None
    # A function that draws random numbers, or catches the errors above, gives another answer.
    agrees = all(np.allclose(ours, theirs, rtol=AGREEMENT, atol=0) for ours, theirs in pairs)
    return StackedFunction(value, slope) if agrees else None
