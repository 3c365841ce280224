"""Names for the types that recur."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Rate: TypeAlias = float | Callable[[int], float]
Memory: TypeAlias = dict[str, Array]  # what an update rule remembers between steps
