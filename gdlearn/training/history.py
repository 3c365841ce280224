"""A run's checks and path, in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from gdlearn.support.types import Array

MAX_CHECKS = 2**19  # 28 MiB, at seven float64 numbers for each check
PATH_BYTES = 2**24  # 16 MiB, or two copies of the parameters if that is more


class Check(NamedTuple):
    """One look at a run. A loss is NaN where there are no such rows."""

    step: int
    n_gradients: int
    loss: float  # on all training rows, in the user's units
    validation_loss: float  # on the rows that the user watches
    learning_rate: float
    scaled_loss: float  # the training loss as the descent sees it
    held_out_loss: float  # on the rows that pick the best weights


_CHECK = Struct(f"{len(Check._fields)}d")


@dataclass
class Ledger:
    """Every `stride`-th record of a stream. When full, it halves itself and doubles `stride`."""

    width: int  # bytes in a record
    capacity: int
    stride: int = 1
    size: int = 0  # bytes in use
    data: bytearray = field(default_factory=bytearray)

    def offer(self, index: int, records: list[bytes]) -> None:
        """The stream's next records, of which the first has this index."""
        while index + len(records) > self.capacity * self.stride:
            self.data = bytearray(self.table(np.uint8)[::2].tobytes())
            self.size, self.stride = len(self.data), 2 * self.stride
        if kept := records[-index % self.stride :: self.stride]:
            # Copies of a ledger share their bytes, until one finds that another wrote past it.
            if len(self.data) != self.size:
                self.data = self.data[: self.size]
            self.data += b"".join(kept)
            self.size = len(self.data)

    def table(self, dtype: Any) -> Array:
        """A copy of the records, one in each row."""
        numbers = np.frombuffer(self.data[: self.size], dtype)
        return numbers.reshape(-1, self.width // numbers.itemsize)


@dataclass
class History:
    """The regular checks of a run, and its parameters at them."""

    checks: Ledger
    path: Ledger
    n_checks: int = 0

    @classmethod
    def empty(cls, theta: Array) -> History:
        path_capacity = min(max(PATH_BYTES // theta.nbytes, 2), MAX_CHECKS)
        return cls(Ledger(_CHECK.size, MAX_CHECKS), Ledger(theta.nbytes, path_capacity))

    def record(self, checks: Sequence[tuple[float, ...]], thetas: Sequence[Array]) -> None:
        self.checks.offer(self.n_checks, [_CHECK.pack(*check) for check in checks])
        self.path.offer(self.n_checks, [theta.tobytes() for theta in thetas])
        self.n_checks += len(checks)

    def copy(self) -> History:
        """A history that can go on by itself. It takes no time, however long the record is."""
        return History(Ledger(**vars(self.checks)), Ledger(**vars(self.path)), self.n_checks)

    def converted(self, convert: Callable[[Array], Array], dtype: Any) -> History:
        """The same history, with `convert` applied to the path."""
        path = convert(self.path.table(dtype))
        data, width = bytearray(path.tobytes()), path.shape[1] * path.itemsize
        return replace(self, path=replace(self.path, width=width, size=len(data), data=data))

    def stages(self, last: Check, theta: Array) -> Iterator[tuple[History, Check, Array]]:
        """For each point on the path: the history before it, its check, and its parameters."""
        checks, path, path_step = self.arrays(last, theta)
        for i, row in enumerate(np.searchsorted(checks[:, 0], path_step).tolist()):
            step, spent, *losses = checks[row].tolist()
            earlier = replace(self.checks, size=row * self.checks.width)
            way = replace(self.path, size=i * self.path.width)
            history = History(earlier, way, min(i * self.path.stride, self.n_checks))
            yield history, Check(int(step), int(spent), *losses), path[i]

    def first_theta(self, dtype: Any) -> Array:
        return np.frombuffer(self.path.data[: self.path.width], dtype)

    def table(self) -> Any:
        """The checks, with a column for each of `Check`'s fields: `table().loss`."""
        return Check(*self.checks.table(np.float64).T)

    def arrays(self, last: Check, theta: Array) -> tuple[Array, Array, Array]:
        """The checks, the path and the path's steps, each ending at the `last` check."""
        checks, path = self.checks.table(np.float64), self.path.table(theta.dtype)
        path_step = checks[:: self.path.stride // self.checks.stride, 0]
        earlier, on_path = checks[:, 0] < last[0], path_step < last[0]
        return (
            np.vstack([checks[earlier], last]),
            np.vstack([path[: on_path.sum()], theta]),
            np.append(path_step[on_path], last[0]).astype(np.int64),
        )
