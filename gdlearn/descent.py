"""The one loop that trains everything."""

from collections.abc import Iterable, Iterator

from gdlearn.objective import Objective
from gdlearn.optimizers import Optimizer, State


def descend(batches: Iterable[Objective], optimizer: Optimizer, state: State) -> Iterator[State]:
    """Take a step on each batch, and yield after it. When to stop is up to the caller.

    A batch is the loss on some rows. Batch, stochastic and mini-batch descent differ only in
    how many rows that is: all, one, or a few.
    """
    for batch in batches:
        g = batch.gradient(state.theta)
        state.theta += optimizer.step(batch, g, state)
        state.step += 1
        state.n_gradients += batch.n_rows
        yield state
