"""Which rows each step takes.

A sampling function `(n, size, rng)` gives batches of row numbers below n. When its batches
run out it is called again, so it may give one epoch of them or go on for ever.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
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
    return rng.integers(n, size=(-(-n // size), size))


def _cut(order: Array, size: int) -> Iterable[Array]:
    if len(order) % size == 0:
        return order.reshape(-1, size)
    return [order[i : i + size] for i in range(0, len(order), size)]  # the last one is short


SAMPLINGS: dict[str, Sampling] = {"shuffle": shuffle, "cyclic": cyclic, "random": random}


@dataclass
class Bookmark:
    """The step at which the sampling function was last called, and its generator's state then.

    That is enough to give the same batches again, so a run can resume at any step.
    """

    step: int
    rng_state: Any


class Sampler:
    """The endless stream of batches of one run."""

    def __init__(self, sampling: Sampling, n: int, size: int, bookmark: Bookmark):
        self.sampling, self.n, self.size, self.bookmark = sampling, n, size, bookmark
        self.rng = np.random.Generator(np.random.PCG64(0))
        self.rng.bit_generator.state = bookmark.rng_state
        self.epoch: Any = sampling(n, size, self.rng)

    def turn_page(self, step: int) -> None:
        """Begin a new epoch at `step`."""
        self.bookmark.step, self.bookmark.rng_state = step, self.rng.bit_generator.state
        self.epoch = self.sampling(self.n, self.size, self.rng)

    def batches(self, step: int) -> Iterator[Array]:
        """The batches for `step`, `step + 1`, ..."""
        remaining = islice(self.epoch, step - self.bookmark.step, None)
        while True:
            for rows in remaining:
                yield rows
                step += 1
            self.turn_page(step)
            remaining = self.epoch
