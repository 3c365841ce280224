"""What gdlearn raises and warns."""

from __future__ import annotations

import sys
import warnings
from functools import cache
from typing import Any


class ConvergenceWarning(UserWarning):
    """The run ended before it was done."""


class DivergenceError(ArithmeticError):
    """The loss blew up.

    `trace` is the run up to there. `max_learning_rate` is the largest stable rate, or None
    where it is not known.
    """

    def __init__(self, message: str, trace: Any, max_learning_rate: float | None = None):
        super().__init__(message)
        self.trace = trace
        self.max_learning_rate = max_learning_rate

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.trace, self.max_learning_rate)


class NotFittedError(ValueError, AttributeError):
    """The model is used before `fit`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return not_fitted, self.args


def not_fitted(message: str) -> NotFittedError:
    """Our error, which is also scikit-learn's if the program uses scikit-learn."""
    theirs = sys.modules.get("sklearn.exceptions")
    return (_both(theirs.NotFittedError) if theirs else NotFittedError)(message)


@cache
def _both(theirs: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, theirs), {"__module__": "gdlearn"})


def their_warning(name: str) -> type[Warning] | None:
    """scikit-learn's warning of this name, if the program uses scikit-learn."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, None)


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    """Warn at the line of the user's program that called gdlearn."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("gdlearn."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
