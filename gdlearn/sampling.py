"""Which rows each step takes.

A sampling function `(n, size, rng)` gives batches of row numbers below n. When its batches
run out it is called again, so it may give one epoch of them or go on for ever.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from math import ceil
from typing import Any, TypeAlias

import numpy as np

from gdlearn.support.types import Array

Sampling: TypeAlias = Callable[[int, int, "np.random.Generator"], Iterable[Any]]


def shuffle(n: int, size: int, rng: np.random.Generator) -> Iterable[Array]:
    """Every row once, in a new order each epoch."""
    return _cut(rng.permutation(n), size)


def cyclic(n: int, size: int, rng: np.random.Generator) -> Iterable[Array]:
    """Every row once, in order."""
    return _cut(np.arange(n), size)


def random(n: int, size: int, rng: np.random.Generator) -> Iterable[Array]:
    """Rows drawn with replacement, so every batch is full."""
    return rng.integers(n, size=(ceil(n / size), size))


def _cut(order: Array, size: int) -> Iterable[Array]:
    if len(order) % size == 0:
        return order.reshape(-1, size)
    return [order[i : i + size] for i in range(0, len(order), size)]  # the last one is short


SAMPLINGS: dict[str, Sampling] = {"shuffle": shuffle, "cyclic": cyclic, "random": random}


@dataclass
class SamplerState:
    """The step at which the present epoch began, and the random generator's state then.

    That is enough to give the same batches again, so a run can resume at any step.
    """

    step: int
    rng_state: Any

    def skip_to(self, step: int) -> SamplerState:
        """A state whose epoch begins at `step`, with random numbers that have not been used."""
        if step == self.step:
            return self
        return SamplerState(step, _stream(self.rng_state).advance(2**64).state)


class Sampler:
    """The endless stream of batches of one run. It keeps `state` up to date."""

    def __init__(self, sampling: str | Sampling, n: int, size: int, state: SamplerState):
        self.sampling = partial(_checked, sampling) if callable(sampling) else SAMPLINGS[sampling]
        self.n, self.size, self.state = n, size, state
        self.rng = np.random.Generator(_stream(state.rng_state))
        self.epoch: Any = self.sampling(n, size, self.rng)

    def begin_epoch(self, step: int) -> None:
        self.state.step, self.state.rng_state = step, self.rng.bit_generator.state
        self.epoch = self.sampling(self.n, self.size, self.rng)

    def rows(self, step: int) -> Iterator[Array]:
        """The row numbers for `step`, `step + 1`, ..."""
        remaining = islice(self.epoch, step - self.state.step, None)
        while True:
            for rows in remaining:
                yield rows
                step += 1
            self.begin_epoch(step)
            remaining = self.epoch


@cache
def _any_seed() -> np.random.SeedSequence:
    return np.random.SeedSequence(0)  # slow to make, and `_stream` replaces what it gives


def _stream(rng_state: Any) -> np.random.PCG64:
    stream = np.random.PCG64(_any_seed())
    stream.state = rng_state
    return stream


def _checked(own: Sampling, n: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    """The batches of a user's own function. NumPy would read row -1 as the last, in silence."""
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
