"""A long table goes through the passes a chunk at a time, so that the arrays stay small.

L is a sum over rows, so the chunks' losses and gradients add up to the table's.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from gdlearn.objective import DataLoss
from gdlearn.support.arrays import slabs
from gdlearn.support.types import Array


@dataclass(eq=False)
class Chunked(DataLoss):
    chunks: list[DataLoss] = field(default_factory=list)

    def gradient(self, theta: Array) -> Any:
        return sum(chunk.gradient(theta) for chunk in self.chunks)

    def losses(self, thetas: Array) -> Any:
        return sum(chunk.losses(thetas) for chunk in self.chunks)

    def loss_and_gradient(self, theta: Array) -> tuple[float, Any]:
        total, g_total = 0.0, 0 * theta
        for loss, g in (chunk.loss_and_gradient(theta) for chunk in self.chunks):
            total += loss
            g_total += g
        return total, g_total


def in_chunks(data: DataLoss) -> DataLoss:
    """`data`, or if it is long an objective with the same loss."""
    pieces = slabs(len(data.X), max(data.network.sizes[1:]))
    if len(pieces) == 1:
        return data
    chunks = [
        replace(
            data,
            X=data.X[rows],
            y_true=data.y_true[rows],
            n_rows=len(data.X[rows]),
            weight=data.weight if type(data.weight) is float else data.weight[rows],
            penalty=None if rows.start else data.penalty,  # it counts once
        )
        for rows in pieces
    ]
    return Chunked(**vars(data), chunks=chunks)
