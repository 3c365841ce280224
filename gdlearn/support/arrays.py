"""Small array helpers."""

from functools import lru_cache
from math import ceil, prod
from typing import Any

import numpy as np

from gdlearn.support.types import Array

SAFE_POWER = {4: 40, 8: 350}  # by a float's bytes: exp(x) / exp(-x) still fits in it
ROUNDING = 256  # times eps: a relative change of a loss that rounding alone could cause
LEAST_ALIGNED = 1000  # fewer numbers do not repay the search for a cache line
GLANCE = 256  # rows
SLAB = 2**15  # numbers worked on at a time: few enough to stay in the processor's cache


@lru_cache(maxsize=64)
def _ones(n_rows: int, n_columns: int, dtype: np.dtype[Any]) -> Array:
    return np.ones((n_rows, n_columns), dtype)


def matmul(a: Array, b: Array, out: Array | None = None) -> Any:
    """a @ b. For two plain matrices `dot` is the same, and quicker to call."""
    return a.dot(b, out) if a.ndim == b.ndim == 2 else np.matmul(a, b, out)


def column_sums(a: Array, out: Array | None = None) -> Any:
    """a.sum(axis=-2, keepdims=True), as a product with ones, which is several times faster."""
    return matmul(_ones(1, a.shape[-2], a.dtype), a, out)


def row_sums(a: Array) -> Any:
    """a.sum(axis=-1, keepdims=True), in the same way."""
    return matmul(a, _ones(a.shape[-1], 1, a.dtype))


def per_run(setting: Any) -> Any:
    """A stack's rate or momentum, which may be shaped like theta, as one number for each run."""
    return setting[:, 0] if np.ndim(setting) else setting


def safe_for_exp(a: Array) -> Any:
    """Each row of `a`, less a number of its own that keeps exp from overflowing."""
    size, safe = np.abs(a), SAFE_POWER[a.itemsize]
    if size.item(size.argmax()) < safe:  # the usual case, which needs no slow maxima
        return a
    # Halving is exact, and the difference of two halves cannot overflow.
    half = 0.5 * a
    half -= np.maximum.reduce(half, axis=-1, keepdims=True)
    shifted = 2.0 * np.maximum(half, -0.5 * np.finfo(half.dtype).max)
    return np.where((size < safe).all(axis=-1, keepdims=True), a, shifted)


def column_rms(a: Array) -> Any:
    """The root mean square of each column, in float64."""
    return np.sqrt(np.einsum("ij,ij->j", a, a, dtype=float) / len(a))


def rms(a: Array) -> float:
    """The root mean square of all entries."""
    return float(column_rms(a.reshape(-1, 1))[0])


def glance(n_rows: int) -> slice:
    """Evenly spaced rows, enough to see what a column's usual cells are like."""
    return slice(None, None, ceil(n_rows / GLANCE))


def quartiles(a: Array) -> Any:
    """Each column's cells at a quarter, a half and three quarters of their order."""
    return np.sort(a, axis=0)[len(a) * np.arange(1, 4) // 4].astype(float)


def without_outliers(a: Array) -> Any:
    """Each column clipped to two interquartile ranges around its median, if it has any range."""
    low, median, high = np.percentile(a, [25, 50, 75], axis=0).astype(a.dtype)
    reach = np.where(high > low, 2 * (high - low), np.inf).astype(a.dtype)
    return a.clip(median - reach, median + reach)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start on a cache line, which makes in-place arithmetic a third faster."""
    if (n := prod(shape)) < LEAST_ALIGNED:
        return np.zeros(shape, dtype)
    room = np.zeros(n + 16, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:n].reshape(shape)


def aligned_copy(a: Array) -> Array:
    if (a := np.asarray(a)).size < LEAST_ALIGNED:
        return a.copy()
    copy = aligned_zeros(a.shape, a.dtype)
    copy[...] = a
    return copy


def slabs_beside(x: Array, *vectors: Array) -> list[tuple[Any, ...]]:
    """Each slab's rows, and the vectors repeated to that slab's shape.

    Between arrays of one shape NumPy runs one long loop, where to broadcast a short row it
    would start a loop for every row.
    """
    pieces = slabs(*x.shape)
    if len(pieces) == 1 or x.shape[1] > 128:
        return [(rows, *vectors) for rows in pieces]
    tiles = [np.tile(vector, (pieces[0].stop, 1)) for vector in vectors]
    return [(rows, *(tile[: len(x) - rows.start] for tile in tiles)) for rows in pieces]


def slabs(n_rows: int, width: int) -> list[slice]:
    """Runs of rows that cover a table, so that temporary arrays stay small however long it is."""
    size = max(SLAB // width, min(512, 2**22 // width), 1)  # products need a few hundred rows
    size = min(size, 8192)  # beyond this BLAS starts threads, which thin products do not repay
    return [slice(i, i + size) for i in range(0, n_rows, size)]
