"""Small array helpers."""

from functools import lru_cache
from typing import Any

import numpy as np

from gdlearn.support.types import Array

SLAB = 2**16  # numbers worked on at a time: few enough to stay in the processor's cache


@lru_cache(maxsize=64)
def _ones(n: int, dtype: np.dtype[Any]) -> Array:
    return np.ones(n, dtype)


def column_sums(a: Array, out: Array | None = None) -> Any:
    """a.sum(axis=0), written as a product with ones, which NumPy does several times faster."""
    return _ones(len(a), a.dtype).dot(a, out)


def row_sums(a: Array) -> Any:
    """a.sum(axis=1, keepdims=True), in the same way."""
    return a.dot(_ones(a.shape[1], a.dtype))[:, None]


def column_rms(a: Array) -> Any:
    """The root mean square of each column, in float64."""
    return np.sqrt(np.einsum("ij,ij->j", a, a, dtype=float) / len(a))


def slabs(n_rows: int, width: int) -> list[slice]:
    """Runs of rows that cover a table, so that temporary arrays stay small however long it is."""
    size = max(SLAB // width, min(512, 2**22 // width), 1)  # products need a few hundred rows
    return [slice(i, i + size) for i in range(0, n_rows, size)]
