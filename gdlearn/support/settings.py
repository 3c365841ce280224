"""Checks of single settings. Each returns the setting as a plain Python value."""

import math
import numbers
from collections.abc import Collection
from dataclasses import fields
from typing import Any

import numpy as np

REAL = (float, int, numbers.Real)  # the first two are far quicker to recognize


def number(
    name: str,
    value: Any,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    below: float = math.inf,
    at_most: float = math.inf,
) -> float:
    """A finite real number within the given bounds."""
    is_real = isinstance(value, REAL) and not isinstance(value, bool)
    if is_real and above < float(value) < below and at_least <= float(value) <= at_most:
        return float(value)
    bounds = {"above": above, "at least": at_least, "below": below, "at most": at_most}
    wanted = " and".join(f" {word} {x:g}" for word, x in bounds.items() if math.isfinite(x))
    error = ValueError if is_real else TypeError
    raise error(f"{name} must be a finite number{wanted}, not {value!r}.")


def count(name: str, value: Any, at_least: int = 1) -> int:
    """A whole number. A float such as 1e4 counts as one."""
    is_real = isinstance(value, REAL) and not isinstance(value, bool)
    if is_real and at_least <= value < 2**62 and value == int(value):
        return int(value)
    error = ValueError if is_real else TypeError
    raise error(f"{name} must be a whole number of at least {at_least}, not {value!r}.")


def flag(name: str, value: Any) -> bool:
    """True or False, and nothing that merely converts to one, such as "no"."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, valid: Collection[str], otherwise: str = "") -> str:
    """One of the `valid` words. `otherwise` describes what else the caller accepts."""
    if isinstance(value, str) and value in valid:
        return value
    listed = ", ".join(map(repr, valid)) + (f", or {otherwise}" if otherwise else "")
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {listed}; got {value!r}.")


def settle(frozen: object, **checked: Any) -> None:
    """Store checked values on a frozen dataclass.

    A NumPy float64 setting would otherwise turn float32 arithmetic into float64.
    """
    for name, value in checked.items():
        object.__setattr__(frozen, name, value)


def short_repr(settings: Any) -> str:
    """A dataclass as the call that makes it, without the arguments left at their defaults."""
    shown = []
    for field in fields(settings):
        value = getattr(settings, field.name)
        if not field.init or (type(value) is type(field.default) and value == field.default):
            continue
        text = " ".join(repr(value).split())
        if isinstance(value, float):
            text = f"{value:.6g}"
        elif isinstance(value, list | tuple | np.ndarray) and len(text) > 60:
            text = "[...]"
        shown.append(f"{field.name}={getattr(value, '__name__', text)}")
    return f"{type(settings).__name__}({', '.join(shown)})"
