"""The one loop that trains everything."""

from collections.abc import Callable, Iterator

import numpy as np

from gdlearn.judging.stopping import Judge
from gdlearn.objective import Objective
from gdlearn.optimizers import Optimizer
from gdlearn.run import Run
from gdlearn.support.interrupts import on_first_interrupt
from gdlearn.support.types import Rows


def descend(run: Run, objective: Objective, optimizer: Optimizer, batches: Iterator[Rows]) -> None:
    """Take steps until the run's next pause.

    Batch, stochastic and mini-batch descent differ only in the rows that `batches` gives.
    """
    theta = run.theta
    while run.step < run.pause:
        rows = next(batches)
        g = objective.gradient(theta, rows)
        theta += optimizer.change(g, run.state, run.step)
        run.step += 1
        run.n_gradients += objective.n_rows if rows is None else len(rows)


def train(run: Run, take_steps: Callable[[], None], judge: Judge) -> None:
    """Take steps and check the loss, in turns, until the judge has a reason to stop.

    Ctrl-C is a reason too. The run is then whole, and can go on later.
    """
    # Overflow is how divergence looks, and the judge has better words for it than NumPy.
    with np.errstate(all="ignore"), on_first_interrupt(judge.interrupt):
        try:
            reason = judge.begin()
            while reason is None:
                take_steps()
                reason = judge.check()
        except KeyboardInterrupt:
            reason = judge.wind_up()
    run.reason = reason
