"""What all four estimators share: their keywords, and the course of a fit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from inspect import cleandoc
from math import ceil
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from gdlearn.estimators import record
from gdlearn.estimators.fitted import Fitted, Schema
from gdlearn.estimators.options import Options
from gdlearn.estimators.problem import Problem
from gdlearn.estimators.protocol import Parameters
from gdlearn.estimators.samples import Samples, read_sample_weight
from gdlearn.inputs.tables import (
    Table,
    check_digits,
    check_index,
    check_lengths,
    match_columns,
    read_table,
    require_y,
)
from gdlearn.losses import Loss
from gdlearn.network import Network
from gdlearn.optimizers import Optimizer
from gdlearn.support.errors import DivergenceError, not_fitted, warn
from gdlearn.support.settings import flag
from gdlearn.support.types import Array
from gdlearn.trace import Trace
from gdlearn.training import messages
from gdlearn.training.checks import Callback
from gdlearn.training.run import Interrupted, run
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

KEYWORDS = """
    optimizer: such as `BatchGD(0.01)`. None chooses one from the data: see `optimizer_`.
    loss: "squared_error", "absolute_error", "huber", "cross_entropy" (classifiers), or an object.
    reduction: "mean" or "sum" over the rows of a batch.
    l2: adds l2 / 2 times the squared weights. None is 0, unless a default fit needs more: `l2_`.
    l1: adds l1 times the weights' sizes, which sets some of them to exactly 0.
    standardize: descend on standardized data. All that you give or read stays in your units.
    init: the start. Linear: coefficients, then the intercept. Network: [(W, b), ...]. Or a name:
        "xavier", "he", "normal", "zeros" or, for a network, "additive".
    max_steps, max_epochs, target_loss: stop at whichever comes first.
    tol: the relative distance from the minimum that counts as converged. 0 turns the test off.
    check_every: steps between checks of the loss on all rows. None is once an epoch.
    validation_fraction: the share of rows held out for `trace_.validation_loss`.
    patience: stop after this many checks with no better validation loss, and keep the best weights.
    warm_start: `fit` goes on exactly where it stopped.
    random_state: a seed for the start, the batches and the held-out rows.
    progress: show a tqdm bar. None shows one on long runs in a terminal or notebook.
    """


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(Parameters, ABC):
    """A model that is fitted by gradient descent."""

    optimizer: Optimizer | None = None
    loss: str | Loss = "squared_error"
    reduction: Literal["mean", "sum"] = "mean"
    l2: float | None = None
    l1: float = 0.0
    standardize: bool = True
    init: Any = None
    max_steps: int | None = None
    max_epochs: int | None = None
    target_loss: float | None = None
    tol: float | None = None
    check_every: int | None = None
    validation_fraction: float = 0.0
    patience: int | None = None
    warm_start: bool = False
    random_state: int | np.random.Generator | np.random.RandomState | None = None
    progress: bool | None = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        callback: Callable[[Any], Any] | None = None,
    ) -> Self:
        """Descend on X, (rows, features) or (rows,) for one feature, and targets y.

        sample_weight: how many times each row counts.
        X_val, y_val: rows of your own for `trace_.validation_loss` and `patience`.
        callback: gets the model as it is at each check. To stop the run, it returns True.

        Raises `DivergenceError` if the loss blows up. After any error the model is as it was.
        After Ctrl-C it is fitted as far as it came.
        """
        resume = flag("warm_start", self.warm_start)
        return self._train(self._problem(X, y, sample_weight, X_val, y_val, resume), callback)

    def _train(self, problem: Problem, callback: Callable[[Any], Any] | None = None) -> Self:
        """Choose what the caller left open, run the descent, and keep its result if it is sound."""
        problem.check_patience()
        setup, start = problem.begin()
        problem.check_derivatives(start)
        try:
            state = run(setup, start, self._watcher(callback, problem, setup))
        except Interrupted as stop:
            raise self._keep_interrupted(problem.fitted(setup, stop.state)) from None
        if state.reason == "diverged":
            message, limit = messages.divergence(setup, state)
            raise DivergenceError(message, problem.trace(state), limit)
        self._fit: Fitted = problem.fitted(setup, state)
        if shortfall := messages.shortfall(setup, state):
            warn(shortfall)
        return self

    def _watcher(self, callback: Any, problem: Problem, setup: Setup) -> Callback | None:
        """What shows the user's callback a model of its own at each check."""
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function of the model, not {callback!r:.60}.")

        def watch(state: TrainingState) -> bool:
            answer = callback(self._as(problem.fitted(setup, replace(state.copy(), best=None))))
            return answer is True or answer is np.True_

        return None if callback is None else watch

    def _keep_interrupted(self, fit: Fitted) -> KeyboardInterrupt:
        if fit.state.reason == "diverged":
            return KeyboardInterrupt("The run had diverged.")
        self._fit = fit
        return KeyboardInterrupt(
            f"The model is kept at step {fit.state.step:,}, and warm_start=True goes on from it."
        )

    def _problem(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        resume: bool = False,
        is_partial: bool = False,
        classes: Any = None,
    ) -> Problem:
        """Check the keywords and the data, once. The model is left as it is."""
        options = Options.of(self, is_partial)
        before = self._fit if resume and self.__sklearn_is_fitted__() else None
        table = read_table("X", X)
        features = self._read_features(table) if before else table.values
        require_y(y)
        y_true, schema = self._read_targets(table, y, before.schema if before else None, classes)
        check_lengths(features, y_true)
        check_index(X=X, y=y, sample_weight=sample_weight)
        if not before:
            check_digits("X", X, table)
        network, loss = self._design(features.shape[1], y_true)
        network = options.sized(network, before.network if before else None)
        if before:
            before.check_can_go_on(network, options.standardize)
        samples = Samples(features, y_true).weighted(read_sample_weight(sample_weight, len(y_true)))
        watched = self._read_watched(X_val, y_val, schema, network)
        return Problem(
            *self._weigh(samples, watched, schema), schema, network, loss, options, before
        )

    def _read_watched(
        self, X_val: Any, y_val: Any, schema: Schema, network: Network
    ) -> Samples | None:
        if X_val is None and y_val is None:
            return None
        if X_val is None or y_val is None:
            raise ValueError("Pass both X_val and y_val, or neither.")
        table, name = read_table("X_val", X_val), type(self).__name__
        X = match_columns("X_val", table, schema.feature_names, network.sizes[0], name)
        y_true = self._match_targets("y_val", y_val, schema, network.sizes[-1])
        check_lengths(X, y_true, "_val")
        check_index(X_val=X_val, y_val=y_val)
        return Samples(X, y_true)

    def stages(self) -> Iterator[Self]:
        """The fitted model as it was at each check on `trace_.path`."""
        return map(self._as, self._fitted.stages())

    @property
    def trace_(self) -> Trace:
        """The record of the run."""
        return self._fitted.trace

    @property
    def optimizer_(self) -> Optimizer:
        """The optimizer that was used, whether given or chosen."""
        return self._fitted.optimizer

    @property
    def l2_(self) -> float:
        """The L2 penalty that was used, whether given or chosen."""
        return self._fitted.l2

    @property
    def n_iter_(self) -> int:
        """The epochs that were begun. For a rule that takes all rows, that is the steps."""
        fit = self._fitted
        epoch = ceil(fit.n_rows / (fit.optimizer.batch_size or fit.n_rows))
        return ceil(fit.state.step / epoch)

    @property
    def n_features_in_(self) -> int:
        return self._fitted.network.sizes[0]

    @property
    def feature_names_in_(self) -> Array:
        """The names of X's columns, if it had any."""
        if (names := self._fitted.schema.feature_names) is None:
            raise AttributeError("feature_names_in_ is not set, as X had no column names in fit.")
        return np.array(names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the versioned record, which later releases can still read."""
        return vars(self) | ({"_fit": record.pack(self._fit)} if "_fit" in vars(self) else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(
            state | ({"_fit": record.unpack(state["_fit"])} if "_fit" in state else {})
        )

    def __init_subclass__(cls) -> None:
        if cls.__doc__:  # so that help() on each estimator lists the shared keywords too
            cls.__doc__ = cleandoc(cls.__doc__).replace("{shared}", cleandoc(KEYWORDS))

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(f"This {type(self).__name__} is not fitted yet. Call fit(X, y) first.")
        return self._fit

    def _as(self, fit: Fitted) -> Self:
        """A model with the same keywords and this fit."""
        model = object.__new__(type(self))
        vars(model).update(vars(self), _fit=fit)
        return model

    @abstractmethod
    def _read_targets(
        self, table: Table, y: Any, before: Schema | None, classes: Any
    ) -> tuple[Array, Schema]:
        """y_true, shaped (rows, outputs), and what to remember of the data."""

    @abstractmethod
    def _match_targets(self, name: str, y: Any, schema: Schema, n_outputs: int) -> Array:
        """y_true of further rows, which must be of the kind that `schema` describes."""

    @abstractmethod
    def _network(self, n_features: int, n_outputs: int) -> Network:
        """The layers that the keywords describe."""

    @abstractmethod
    def _design(self, n_features: int, y_true: Array) -> tuple[Network, Loss]:
        """Those layers, with the output and the loss that suit these targets."""

    def _weigh(
        self, samples: Samples, watched: Samples | None, schema: Schema
    ) -> tuple[Samples, Samples | None]:
        """The rows, with any weights that the keywords add."""
        return samples, watched

    def _read_features(self, table: Table) -> Array:
        names, name = self._fitted.schema.feature_names, type(self).__name__
        return match_columns("X", table, names, self.n_features_in_, name)

    def _outputs(self, X: Any, logits: bool = False) -> Array:
        return self._fitted.outputs(self._read_features(read_table("X", X)), logits)


def check_model(model: Any) -> Estimator:
    if not isinstance(model, Estimator):
        raise TypeError(
            "model must be one of gdlearn's estimators, such as gdlearn.LinearRegression(); "
            f"got {model!r:.60}."
        )
    return model
