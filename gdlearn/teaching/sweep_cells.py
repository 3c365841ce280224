"""The runs of a sweep: in stacks where they can share the loop, and otherwise in turn."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np

from gdlearn.estimators.functions import FunctionProblem
from gdlearn.estimators.problem import Problem
from gdlearn.estimators.starts import first_theta
from gdlearn.objective import Objective
from gdlearn.optimizers import Optimizer
from gdlearn.penalty import Penalty
from gdlearn.sampling import Sampler, SamplerState
from gdlearn.shortcuts.vectorize import vectorized
from gdlearn.support.settings import settle
from gdlearn.support.types import Array
from gdlearn.training.checks import measure
from gdlearn.training.run import run
from gdlearn.training.setup import Setup
from gdlearn.training.stack import Stack, stack_size
from gdlearn.training.state import TrainingState

RULE_SETTINGS = ("learning_rate", "momentum")
SMALLEST_STACK = 3  # fewer runs are as quick in turn


class Ending(NamedTuple):
    """Of one run, or of each run of a stack. In the user's units."""

    loss: Any
    validation_loss: Any
    diverged: Any
    theta: Array


def tuned(optimizer: Optimizer, **settings: Any) -> Optimizer:
    """A copy with other settings, unchecked. A subclass's own __init__ is not called."""
    optimizer = copy(optimizer)
    vars(optimizer).pop("has_momentum", None)
    settle(optimizer, **settings)
    return optimizer


@dataclass
class Cells:
    """A cell is one combination of the grids' values. Cells are numbered as in a flat array."""

    problem: Problem | FunctionProblem
    grids: dict[str, Array]
    report: Callable[[int], None]  # is told how many runs are done

    def endings(self) -> Iterator[tuple[Any, Ending]]:
        """Some cells, and how their runs ended, until all have."""
        done = 0
        for group in self._groups():
            setup, state = self._problem_of(group[0]).begin()
            size = stack_size(setup, state)
            for cells in np.array_split(group, ceil(len(group) / size)):
                left = cells
                stacked = len(cells) >= SMALLEST_STACK and self._stack(cells, setup, state, done)
                if stacked:
                    ending, undecided = stacked
                    yield cells, ending
                    left = cells[undecided]
                done += len(cells) - len(left)
                for cell in left:
                    self.report(done)
                    yield cell, self._single(cell)
                    done += 1

    def _groups(self) -> Array:
        """The cells, with a row for each set of them that agree in all that a stack must share."""
        shared = set()
        if "learning_rate" in self.grids and self.grids["learning_rate"].dtype == object:
            shared.add("learning_rate")
        if isinstance(self.problem, Problem):
            options = self.problem.options
            has_own_sampling = options.optimizer and callable(options.optimizer.sampling)
            if options.validation_fraction or options.dropout or has_own_sampling:
                shared |= {"random_state", "start"}  # a named start draws random numbers too
        shape = [len(grid) for grid in self.grids.values()]
        axes = [axis for axis, name in enumerate(self.grids) if name in shared]
        cells = np.moveaxis(np.arange(prod(shape)).reshape(shape), axes, range(len(axes)))
        return cells.reshape(prod(shape[axis] for axis in axes), -1)

    def _settings(self, cells: Any) -> dict[str, Any]:
        at = np.unravel_index(cells, [len(grid) for grid in self.grids.values()])
        return {name: grid[i] for (name, grid), i in zip(self.grids.items(), at, strict=True)}

    def _problem_of(self, cell: int) -> Problem | FunctionProblem:
        problem, changes = self.problem, {}
        names = {"random_state": "seed", "start": "start"}
        if isinstance(problem, Problem):
            optimizer, names["start"], changes["progress"] = (
                problem.options.optimizer,
                "init",
                False,
            )
        else:
            optimizer = problem.optimizer
        settings = {
            names.get(name, name): value.item() if isinstance(value, np.generic) else value
            for name, value in self._settings(cell).items()
        }
        if optimizer:
            rule = {name: settings.pop(name) for name in RULE_SETTINGS if name in settings}
            settings["optimizer"] = tuned(optimizer, **rule)
        return problem.changed(**settings, **changes)

    def _single(self, cell: int) -> Ending:
        problem = self._problem_of(cell)
        setup, start = problem.begin()
        t = problem.trace(state := run(setup, start))
        loss, validation_loss = t.loss[-1], t.validation_loss[-1]
        if state.best and t.reason != "diverged":  # early stopping keeps earlier weights
            [loss], [validation_loss], *_ = measure(setup, [state.result()[0]])
        return Ending(loss, validation_loss, t.reason == "diverged", t.theta)

    def _stack(
        self, cells: Array, first: Setup, state: TrainingState, done: int
    ) -> tuple[Ending, Array] | None:
        """The endings, and which of them a single run must replace. `first` is one cell's setup."""
        problem, settings, n = self._problem_of(cells[0]), self._settings(cells), len(cells)
        rule = {k: v for k, v in settings.items() if k in RULE_SETTINGS and v.dtype != object}
        with_l2 = cache(lambda l2: problem.changed(l2=l2).begin()[0])

        def single(i: int) -> Setup:
            setup = with_l2(float(settings["l2"][i])) if "l2" in settings else first
            own = {name: float(values[i]) for name, values in rule.items()}
            return replace(setup, optimizer=tuned(first.optimizer, **own))

        theta, samplers, source = np.tile(state.theta, (n, 1)), [], first.source
        if isinstance(problem, FunctionProblem):
            theta = settings.get("start", theta)
            if not (
                function := vectorized(problem.own_f, problem.own_gradient, problem.function, theta)
            ):
                return None
            source = function
        elif dataset := first.dataset:
            if settings.keys() & {"random_state", "start"}:
                samplers = _fill_starts(theta, problem, first, settings)
            if "l2" in settings:
                penalty = _stacked([with_l2(l2).objective for l2 in settings["l2"].tolist()])
                source = replace(dataset, train=replace(dataset.train, penalty=penalty))

        # Settings that are shaped like theta are quicker to apply than columns, which broadcast.
        arrays = {k: v[:, None].astype(theta.dtype) + np.zeros_like(theta) for k, v in rule.items()}
        setup = replace(first, source=source, optimizer=tuned(first.optimizer, **arrays))
        start = replace(
            TrainingState.start(theta, setup.optimizer, np.random.default_rng(0)),
            sampler=replace(samplers[0] if samplers else state.sampler),
        )
        theta, diverged, undecided = Stack(setup, start, single).run(
            _batches(setup, start, samplers), lambda share: self.report(done + int(share * n))
        )
        with np.errstate(all="ignore"):
            loss, validation_loss, *_ = measure(setup, theta)
        if isinstance(problem, Problem):
            theta = problem.scaling.to_user(problem.network, theta)
        return Ending(loss, validation_loss, diverged, theta), undecided


def _fill_starts(
    theta: Array, problem: Problem, setup: Setup, settings: dict[str, Array]
) -> list[SamplerState]:
    """Give each run its own start, and return the random state that its batches go on from."""
    assert setup.dataset
    samplers, options = [], problem.options
    for i, seed in enumerate(settings.get("random_state", [problem.seed] * len(theta))):
        if "start" in settings:
            options = replace(options, init=settings["start"][i])
        rng = np.random.default_rng(seed)
        theta[i] = first_theta(options, problem.scaling, setup.dataset.train, rng)
        samplers.append(SamplerState(0, rng.bit_generator.state))
    return samplers


def _stacked(objectives: list[Objective]) -> Penalty | None:
    """The runs' penalties as one. They differ in l2 alone, and one of 0 may be None."""
    penalties = [objective.penalty for objective in objectives]
    some = next(filter(None, penalties), None)
    return some and replace(some, l2=np.array([p.l2 if p else 0 * some.l2 for p in penalties]))


def _batches(
    setup: Setup, start: TrainingState, samplers: list[SamplerState]
) -> Iterator[Objective]:
    """Runs with the same random numbers share their batches. Otherwise the batches are stacked."""
    if not setup.dataset or setup.is_full_batch or all(s == start.sampler for s in samplers):
        return setup.batches(start)
    sampling, n, size = setup.optimizer.sampling, setup.n_rows, setup.batch_size
    streams = [Sampler(sampling, n, size, state).rows(0) for state in samplers]
    return map(setup.dataset.train.on, map(np.array, zip(*streams, strict=True)))
