"""Names for the types that recur."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Rows: TypeAlias = Array | None  # the row numbers of a batch; None stands for all rows
Rate: TypeAlias = float | Callable[[int], float]
State: TypeAlias = dict[str, Array]  # what an update rule remembers between steps
