"""What all four estimators share: their keywords, and the course of a fit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from inspect import cleandoc
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from gdlearn.estimators import defaults, verdicts
from gdlearn.estimators.fitted import Fitted, Schema
from gdlearn.estimators.job import Job
from gdlearn.estimators.options import Options
from gdlearn.estimators.problem import Problem
from gdlearn.estimators.protocol import Parameters
from gdlearn.inputs.tables import Table, check_lengths, match_columns, read_table, require_y
from gdlearn.losses import Loss
from gdlearn.network import Network
from gdlearn.optimizers import Optimizer
from gdlearn.support.errors import not_fitted, warn
from gdlearn.support.settings import flag
from gdlearn.support.types import Array
from gdlearn.trace import Trace

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

KEYWORDS = """
    optimizer: such as `BatchGD(0.01)`. None chooses one from the data: see `optimizer_`.
    loss: "squared_error", "absolute_error", "huber", "cross_entropy" (classifiers), or an object.
    reduction: "mean" or "sum" over the rows of a batch.
    l2: adds l2 / 2 times the squared weights that the descent sees. Biases are exempt.
    standardize: descend on standardized data. All that you give or read stays in your units.
    init: the start. Linear: coefficients, then the intercept. Network: [(W, b), ...].
    max_steps, max_epochs, target_loss: stop at whichever comes first.
    tol: the relative distance from the minimum that counts as converged. 0 turns the test off.
    check_every: steps between checks of the loss on all rows. None is once an epoch.
    validation_fraction: the share of rows held out for `trace_.validation_loss`.
    patience: stop after this many checks with no better validation loss, and keep the best weights.
    warm_start: `fit` goes on exactly where it stopped.
    random_state: a seed for the start, the batches and the held-out rows.
    progress: show a tqdm bar. None shows one on long runs in a terminal or notebook.
    """
RETRIES = 5  # of a default optimizer that diverges, each at a lower rate


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(Parameters, ABC):
    """A model that is fitted by gradient descent."""

    optimizer: Optimizer | None = None
    loss: str | Loss = "squared_error"
    reduction: Literal["mean", "sum"] = "mean"
    l2: float = 0.0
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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Descend on X, (rows, features) or (rows,) for one feature, and targets y.

        Raises `DivergenceError` if the loss blows up. After any error the model is as it was.
        After Ctrl-C it is fitted as far as it came.
        """
        return self._train(X, y, resume=flag("warm_start", self.warm_start))

    @property
    def trace_(self) -> Trace:
        """The record of the run."""
        return self._fitted.trace

    @property
    def optimizer_(self) -> Optimizer:
        """The optimizer that was used, whether given or chosen."""
        return self._fitted.optimizer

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

    def __init_subclass__(cls) -> None:
        if cls.__doc__:  # so that help() on each estimator lists the shared keywords too
            cls.__doc__ = cleandoc(cls.__doc__).replace("{shared}", cleandoc(KEYWORDS))

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(f"This {type(self).__name__} is not fitted yet. Call fit(X, y) first.")
        return self._fit

    @abstractmethod
    def _read_targets(
        self, table: Table, y: Any, before: Schema | None, classes: Any
    ) -> tuple[Array, Schema]:
        """The targets r, shaped (rows, outputs), and what to remember of the data."""

    @abstractmethod
    def _network(self, n_features: int, n_outputs: int) -> Network:
        """The layers that the keywords describe."""

    @abstractmethod
    def _design(self, n_features: int, r: Array) -> tuple[Network, Loss]:
        """Those layers, with the output and the loss that suit these targets."""

    def _read_features(self, table: Table) -> Array:
        names, name = self._fitted.schema.feature_names, type(self).__name__
        return match_columns("X", table, names, self.n_features_in_, name)

    def _outputs(self, X: Any, logits: bool = False) -> Array:
        return self._fitted.outputs(self._read_features(read_table("X", X)), logits)

    def _pose(
        self, X: Any, y: Any, resume: bool, is_partial: bool = False, classes: Any = None
    ) -> tuple[Problem, Options, Fitted | None]:
        """Check everything, once. Returns the problem, the options and the fit to go on from."""
        options = Options.of(self, is_partial)
        before = self._fit if resume and self.__sklearn_is_fitted__() else None
        table = read_table("X", X)
        features = self._read_features(table) if before else table.values
        require_y(y)
        r, schema = self._read_targets(table, y, before.schema if before else None, classes)
        check_lengths(features, r)
        network, loss = self._design(features.shape[1], r)
        if before:
            before.check_can_go_on(network, options.standardize)
        return Problem.of(features, r, schema, network, loss, options, before), options, before

    def _train(
        self, X: Any, y: Any, resume: bool, is_partial: bool = False, classes: Any = None
    ) -> Self:
        posed = self._pose(X, y, resume, is_partial, classes)
        job = Job.prepare(*posed)
        judge = job.train()
        for _ in range(RETRIES if self.optimizer is None else 0):
            if job.run.reason != "diverged" or judge.interrupted:
                break
            failed, job = job.optimizer, Job.prepare(*posed)
            job.use(defaults.slower(failed), failed)
            judge = job.train()

        reason, complaint = job.run.reason, None
        with np.errstate(all="ignore"):
            if reason == "diverged" and not judge.interrupted:
                raise verdicts.divergence_error(job)
            if judge.limits.is_default_budget and reason in ("stalled", "max_steps"):
                complaint = verdicts.complaint(job, judge.loss)
        if reason != "diverged":
            self._fit: Fitted = job.fitted()
        if judge.interrupted:
            kept = (
                f"The model is kept at step {job.run.step:,}, and warm_start=True goes on from it."
            )
            raise KeyboardInterrupt("The run had diverged." if reason == "diverged" else kept)
        if complaint:
            warn(complaint)
        return self


def check_model(model: Any) -> Estimator:
    if not isinstance(model, Estimator):
        raise TypeError(
            "model must be one of gdlearn's estimators, such as gdlearn.LinearRegression(); "
            f"got {model!r:.60}."
        )
    return model
