"""Short trial runs, each with some keywords changed. Their work is bounded, so they repeat."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from math import inf
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from gdlearn.estimators.functions import FunctionProblem
from gdlearn.estimators.options import Options
from gdlearn.line_search import LineSearch
from gdlearn.newton import BFGS, Newton
from gdlearn.support.types import Array
from gdlearn.teaching.sweep import sweep_problem
from gdlearn.teaching.sweep_cells import tuned
from gdlearn.training.run import STEP_WORK, run
from gdlearn.training.setup import Setup, Stopping
from gdlearn.training.state import TrainingState

Fix: TypeAlias = dict[str, Any]

SHORT, LONG = 4e8, 1e9  # a trial's multiplications: about 0.1 and 0.3 seconds
UNIT_WORK = 30  # an activation, or a weight's update, takes as long as this many of them
HUGE = 1e100  # a loss beyond this has run away
RATES = [float(f"{digit}e{power}") for power in range(9, -30, -1) for digit in (3, 1)]


class Capped(Stopping):
    """A trial's limit is not the user's budget, so its run still ends on a plateau."""

    has_budget = False


class Outcome(NamedTuple):
    setup: Setup
    state: TrainingState
    theta: Array  # in the user's units
    losses: Array  # each row's part of the loss, in the user's units and with no penalty

    @property
    def loss(self) -> float:
        loss = float(self.losses.sum())
        return loss if abs(loss) < HUGE and self.state.reason != "diverged" else inf


@dataclass(frozen=True, eq=False)
class Trials:
    """Variations of one run, from one seed. A bare function has no model and no rows."""

    problem: Any  # a Problem with all the user's rows, or a FunctionProblem
    model: Any = None
    rows: Any = None  # the Samples that the trials train on
    scored: Any = None  # and those on which their losses are measured
    tried: dict[str, Outcome] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)  # why a trial with a lower loss does not count

    @classmethod
    def on_sample(cls, problem: Any, model: Any, n_rows: int, wild: Array) -> Self:
        """On about this many rows, among them the first of the `wild` ones."""
        rows, n = problem.samples, len(problem.samples.X)
        if n > n_rows:
            chosen = np.random.default_rng(0).choice(n, n_rows, replace=False)
            rows = rows.rows(np.union1d(chosen, wild[:1]))
        is_classifier = problem.schema.classes is not None
        own, _ = rows.split(model.validation_fraction, problem.seed, is_classifier)
        return cls(problem, model, rows, own)

    def run(self, fix: Fix, work: float = SHORT) -> Outcome:
        if (name := in_words(fix)) not in self.tried:
            problem = self.changed(fix)
            setup, state = problem.begin()
            if (steps := self._steps(setup, work)) < setup.budget[0]:
                kind = Stopping if setup.stopping.has_budget else Capped
                setup = replace(setup, stopping=kind(**vars(setup.stopping) | {"max_steps": steps}))
            # A line search that is misled tries rate after rate, so its gradients are counted too.
            most = (5 + 2 * state.theta.size * isinstance(setup.optimizer, Newton)) * (steps + 20)
            searches = isinstance(setup.optimizer, LineSearch)
            state = run(
                setup, state, (lambda s: s.n_gradients > most * setup.n_rows) if searches else None
            )
            self.tried[name] = self.outcome(setup, state, problem.trace(state).theta)
        return self.tried[name]

    def outcome(self, setup: Setup, state: TrainingState, theta: Array) -> Outcome:
        if not setup.dataset:
            return Outcome(setup, state, theta, np.array(state.check.loss))
        data = replace(self._unscaled.train, network=setup.dataset.train.network)
        values = data.weight * data.loss_function.value(data.predict(theta), data.y_true)
        return Outcome(setup, state, theta, values.sum(axis=1))

    def with_best_rate(self, fix: Fix) -> Fix:
        """The fix, with the lowest of nine rates that does about as well as the best of them."""
        problem = self.changed(fix)
        setup, state = problem.begin()
        limit = setup.stable_rate(state.theta) or inf
        top = 0.9 * limit if RATES[-1] < limit < RATES[0] else 3.0
        rates = sorted([rate for rate in RATES if rate <= top][:9])
        steps = min(
            self._steps(setup, LONG, len(rates)), self._steps(setup, SHORT), setup.budget[0]
        )
        short = problem.changed(max_steps=steps, tol=0, target_loss=None, patience=None)
        loss = sweep_problem(short, learning_rate=rates).loss
        # Noisy steps and networks may blow up later, so there a lower rate is worth some loss.
        slack = 0.02 if setup.is_network or not setup.is_full_batch else 1e-4
        is_good = loss <= loss.min() + slack * abs(self.baseline - loss.min())
        return fix | {"optimizer": tuned(setup.optimizer, learning_rate=rates[is_good.argmax()])}

    def changed(self, fix: Fix) -> Any:
        """The problem under this fix, on the trials' rows."""
        problem, rows = self.problem, self.rows
        if self.model is None:
            given = {name: x for name, x in vars(problem.stopping).items() if x is not None}
            given |= {"start": problem.start, "optimizer": problem.optimizer}
            given["gradient"] = problem.own_gradient and _or_nan(
                problem.own_gradient, problem.start
            )
            return FunctionProblem.of(_or_nan(problem.own_f, 0.0), **given | fix)
        model = with_fix(self.model, fix)
        network, loss = model._design(rows.X.shape[1], rows.y_true)
        options = Options.of(model, is_partial=False).changed(seed=problem.seed, progress=False)
        # A sample stands for the whole table: its sums are as large, and its epochs as long.
        n, m = len(problem.samples.X), len(rows.X)
        size = getattr(options.optimizer, "batch_size", None) or n
        if (weight := min(size, n) / min(size, m)) > 1 and not options.is_mean:
            rows = rows.weighted(np.full(m, weight))
        if m < n and network.is_linear and problem.schema.classes is not None:
            # Fewer rows separate more easily, so they need the prior that keeps weights finite.
            options = options.changed(l2=options.l2 or (1 / n if options.is_mean else 1.0))
        if epochs := options.stopping.max_epochs:
            options = options.changed(max_epochs=round(epochs * n / m / weight))
        return replace(
            problem, samples=rows, network=options.sized(network), loss=loss, options=options
        )

    @cached_property
    def held_out(self) -> Self:
        """The same trials on two thirds of the rows, measured on the other third."""
        split = self.rows.split(1 / 3, 0, self.problem.schema.classes is not None)
        return type(self)(self.problem, self.model, *split)

    @cached_property
    def baseline(self) -> float:
        """The loss of ignoring X, or a function's value at the start."""
        if self.model is None:
            return float(self.problem.function.loss(self.problem.start))
        is_constant = (self.scored.y_true == self.scored.y_true[0]).all()
        return float(self._unscaled.loss_of(0.0) if is_constant else self._unscaled.baseline)

    @cached_property
    def _unscaled(self) -> Any:
        as_given = {
            "max_steps": 0,
            "validation_fraction": 0,
            "patience": None,
            "standardize": False,
        }
        return replace(self.changed(as_given), samples=self.scored).dataset

    def _steps(self, setup: Setup, work: float, n_runs: int = 1) -> int:
        """How many steps take about this many multiplications, in a stack of `n_runs`."""
        if setup.dataset:
            size, sizes = (
                setup.dataset.train.network.n_parameters,
                setup.dataset.train.network.sizes,
            )
            rows = setup.batch_size + setup.n_rows / setup.check_every / 2
            each = rows * (size + UNIT_WORK * sum(sizes[1:])) + UNIT_WORK * size
            step = STEP_WORK * len(sizes) / 3 + n_runs * each
        else:  # with no gradient, f is called twice for each parameter
            size = len(self.problem.start)
            step = STEP_WORK * n_runs * (1 if self.problem.own_gradient else 1 + size / 2)
        if isinstance(rule := setup.optimizer, LineSearch):  # it tries rates, and may need H
            step *= 3 + size * isinstance(rule, Newton)
            step += isinstance(rule, Newton | BFGS) * UNIT_WORK * size**2
        return max(int(float(f"{work / step:.1g}")), 1)


def _or_nan(f: Any, like: Any) -> Any:
    """A trial may step outside f's domain, where `math` raises. That is divergence, no more."""

    @wraps(f)
    def total(theta: Array) -> Any:
        with suppress(ValueError, ArithmeticError):
            return f(theta)
        return like * np.nan

    return total


def with_fix(model: Any, fix: Fix) -> Any:
    """An unfitted copy with these keywords. Under "model", a fix holds a whole other model."""
    copy = fix.get("model", model)._as(None)
    del copy._fit
    return copy if "model" in fix else copy.set_params(**fix)


def in_words(fix: Fix) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in fix.items()) or "as it is"
