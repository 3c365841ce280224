"""Small array helpers."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from gdlearn.support.types import Array

SLAB = 2**15  # numbers worked on at a time: few enough to stay in the processor's cache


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


def rms(a: Array) -> float:
    """The root mean square of all entries."""
    return float(column_rms(a.reshape(-1, 1))[0])


def without_outliers(a: Array) -> Any:
    """Each column clipped to two interquartile ranges around its median, if it has any range."""
    low, median, high = np.percentile(a, [25, 50, 75], axis=0).astype(a.dtype)
    reach = np.where(high > low, 2 * (high - low), np.inf).astype(a.dtype)
    return a.clip(median - reach, median + reach)


def times(a: Array, W: Array) -> Any:
    """a @ W. Where the result is tall and thin, BLAS is faster at the transposed product."""
    return a.dot(W) if len(a) < 256 or W.shape[1] > 48 else W.T.dot(a.T).T


def aligned_zeros(n: int, dtype: Any) -> Array:
    """A vector that starts on a cache line, which makes in-place arithmetic a third faster."""
    room = np.zeros(n + 16, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:n]


def slabs_beside(x: Array, *vectors: Array) -> Iterator[tuple[Any, ...]]:
    """Each slab's rows, and the vectors repeated to that slab's shape.

    Between arrays of one shape NumPy runs one long loop, where to broadcast a short row it
    would start a loop for every row.
    """
    pieces = slabs(*x.shape)
    if len(pieces) == 1 or x.shape[1] > 128:
        yield from ((rows, *vectors) for rows in pieces)
        return
    tiles = [np.tile(vector, (pieces[0].stop, 1)) for vector in vectors]
    for rows in pieces:
        yield rows, *(tile[: len(x) - rows.start] for tile in tiles)


def slabs(n_rows: int, width: int) -> list[slice]:
    """Runs of rows that cover a table, so that temporary arrays stay small however long it is."""
    size = max(SLAB // width, min(512, 2**22 // width), 1)  # products need a few hundred rows
    size = min(size, 8192)  # beyond this BLAS starts threads, which thin products do not repay
    return [slice(i, i + size) for i in range(0, n_rows, size)]
