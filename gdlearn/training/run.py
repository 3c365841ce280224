"""The one function that runs a descent: take steps, check the loss, and stop for a reason."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from time import monotonic

import numpy as np

from gdlearn.descent import descend
from gdlearn.shortcuts.blocks import Blocks, blocks_pay
from gdlearn.support.progress import Progress
from gdlearn.training.checks import Callback, Monitor
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState

CHECKPOINT_SECONDS = 0.05  # the most work that Ctrl-C has to do again
STRETCH_WORK, STEP_WORK = 2e8, 2e5  # multiplications in that time, and in any step's overhead
BLOCK_STRETCH = 2**15  # the one-sample steps that blocks take in that time


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `state` is the run after its last whole step."""

    def __init__(self, state: TrainingState):
        super().__init__()
        self.state = state

    @staticmethod
    def keeping(**results: object) -> KeyboardInterrupt:
        """A plain KeyboardInterrupt, with the work so far as its attributes."""
        error = KeyboardInterrupt(f"The run so far is this error's .{next(iter(results))}.")
        vars(error).update(results)
        return error


def run(setup: Setup, start: TrainingState, callback: Callback | None = None) -> TrainingState:
    """Descend from `start`, which is left as it is. The result's `reason` says why it ended."""
    state, checkpoint = start.copy(), Checkpoint(start)
    try:
        _descend_until_done(setup, state, callback, checkpoint)
    except KeyboardInterrupt:
        raise Interrupted(checkpoint.replay(setup, state.step)) from None
    if state.step == 0 and state.reason == "diverged":
        raise ValueError(
            f"The loss is {state.check.loss} before the first step. Check init, and your own loss "
            "or activation if you gave one; for very large numbers use standardize=True."
        )
    return state


def _descend_until_done(
    setup: Setup, state: TrainingState, callback: Callback | None, checkpoint: "Checkpoint"
) -> None:
    monitor = Monitor(setup, state, callback)
    take_steps, stretch = _stepper(setup, state)
    progress = Progress(setup.progress, state.step, monitor.last_step)
    # Overflow is how divergence looks, and the criteria have better words for it than NumPy.
    with np.errstate(all="ignore"), closing(progress):
        reason = monitor.begin()
        while reason is None:
            if not monitor.waiting and monotonic() > checkpoint.due:
                checkpoint.keep(state)
            progress.update(state.step, state.check.loss)
            take_steps(min(monitor.next_stop() - state.step, stretch))
            reason = monitor.check()
        state.reason = monitor.end(reason)


def _stepper(setup: Setup, state: TrainingState) -> tuple[Callable[[int], object], int]:
    """A function that takes n steps, and the most steps to take before looking up."""
    dataset, optimizer = setup.dataset, setup.optimizer
    if dataset and not setup.backprop and blocks_pay(dataset.train, optimizer, setup.check_every):
        return Blocks(dataset.train, optimizer, state, setup.sampler(state)).take, BLOCK_STRETCH
    steps = descend(setup.batches(state), optimizer, state)
    stretch = int(STRETCH_WORK / (setup.batch_size * state.theta.size + STEP_WORK)) + 1
    return lambda n: next(islice(steps, n - 1, None)), stretch


class Checkpoint:
    """A recent copy of the training state.

    Ctrl-C can strike in the middle of a step, with the velocity changed and theta not. So the
    run goes back to this copy, and takes the whole steps since then once more.
    """

    def __init__(self, state: TrainingState):
        self.state, self.due = state, monotonic() + CHECKPOINT_SECONDS

    def keep(self, state: TrainingState) -> None:
        self.state, self.due = state.copy(), monotonic() + CHECKPOINT_SECONDS

    def replay(self, setup: Setup, step: int) -> TrainingState:
        stopping = replace(setup.stopping, max_steps=step - self.state.step, max_epochs=None)
        state = self.state.copy()
        with suppress(KeyboardInterrupt):  # a second Ctrl-C settles for the copy itself
            _descend_until_done(
                replace(setup, stopping=stopping, progress=False), state, None, self
            )
            self.state = state
        is_whole = self.state.reason != "diverged"
        return replace(self.state, reason="interrupted") if is_whole else self.state
