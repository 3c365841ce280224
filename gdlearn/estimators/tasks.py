"""Regression and classification: what y means, and how a prediction is read and scored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gdlearn.activations import IDENTITY, SIGMOID, Activation
from gdlearn.estimators.base import Estimator
from gdlearn.estimators.fitted import Schema
from gdlearn.estimators.samples import Samples, read_class_weight, read_sample_weight
from gdlearn.inputs import labels
from gdlearn.inputs.tables import (
    Table,
    check_digits,
    check_index,
    check_lengths,
    match_columns,
    read_table,
)
from gdlearn.losses import (
    AbsoluteError,
    BinaryCrossEntropy,
    CrossEntropy,
    Huber,
    Loss,
    SquaredError,
    softmax,
)
from gdlearn.network import Network
from gdlearn.support.errors import their_warning, warn
from gdlearn.support.settings import choice
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

ERROR_LOSSES: dict[str, Loss] = {
    "squared_error": SquaredError(),
    "absolute_error": AbsoluteError(),
    "huber": Huber(),
}


def _read_loss(loss: Any, by_name: dict[str, Loss]) -> Loss:
    if not isinstance(loss, str | type) and isinstance(loss, Loss):
        return loss
    return by_name[choice("loss", loss, by_name, "an object with the methods value and gradient")]


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(Estimator):
    """y is numbers: (rows,), or (rows, targets)."""

    _kind = "regressor"

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """One more epoch on these rows. Momentum, schedule and random state carry on."""
        return self._train(self._problem(X, y, sample_weight, resume=True, is_partial=True))

    def predict(self, X: ArrayLike) -> Array:
        """Predictions, shaped as y was in `fit`."""
        y = self._outputs(X)
        return y[:, 0] if self._fitted.schema.target_is_flat else y

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R^2 = 1 - (squared error) / (squared error of the mean), averaged over the targets."""
        y_pred = self._outputs(X)
        y_true = self._match_targets("y", y, self._fitted.schema, y_pred.shape[1]).astype(float)
        check_lengths(y_pred, y_true)
        check_index(X=X, y=y, sample_weight=sample_weight)
        if len(y_true) < 2:
            message = 'R^2 is not defined for one row. Try scoring="neg_mean_squared_error".'
            warn(message, their_warning("UndefinedMetricWarning") or UserWarning)
            return np.nan
        mean = partial(np.average, axis=0, weights=read_sample_weight(sample_weight, len(y_true)))
        shifted = y_true - y_true[0]  # so that a constant target has no spread at all
        error, spread = mean((y_true - y_pred) ** 2), mean((shifted - mean(shifted)) ** 2)
        # For a constant target R^2 is 1 if it is met, and otherwise 0, as in scikit-learn.
        unexplained = np.divide(error, spread, out=np.sign(error), where=spread > 0)
        return float(np.mean(1 - unexplained))

    def _match_targets(self, name: str, y: Any, schema: Schema, n_outputs: int) -> Array:
        names = schema.target_names if n_outputs > 1 else None
        return match_columns(name, read_table(name, y), names, n_outputs, type(self).__name__)

    def _read_targets(
        self, table: Table, y: Any, before: Schema | None, classes: Any
    ) -> tuple[Array, Schema]:
        if before:
            return self._match_targets("y", y, before, self._fitted.network.sizes[-1]), before
        targets = read_table("y", y)
        check_digits("y", y, targets)
        return targets.values, Schema(table.names, targets.names, None, targets.was_flat)

    def _design(self, n_features: int, y_true: Array) -> tuple[Network, Loss]:
        network = self._network(n_features, y_true.shape[1])
        if network.output_activation != SIGMOID:
            return network, _read_loss(self.loss, ERROR_LOSSES)
        if not 0 <= y_true.min() <= y_true.max() <= 1:
            raise ValueError(
                f"y runs from {y_true.min():g} to {y_true.max():g}, but a sigmoid output lies "
                'between 0 and 1. Use output_activation="identity", or rescale y.'
            )
        return network, _read_loss(
            self.loss, ERROR_LOSSES | {"cross_entropy": BinaryCrossEntropy()}
        )


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(Estimator):
    """y is labels of any type. Two classes share one output, and more have one each."""

    loss: str | Loss = "cross_entropy"
    class_weight: str | Mapping[Any, float] | None = None

    _kind = "classifier"

    @property
    def classes_(self) -> Array:
        """The labels, in the order of `predict_proba`'s columns."""
        return np.array(self._fitted.schema.classes)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """One more epoch on these rows. If the first call's y lacks a class, list all `classes`."""
        if isinstance(self.class_weight, str):
            raise ValueError(
                f"class_weight={self.class_weight!r} needs all rows at once. For partial_fit, give "
                "a mapping from each class to its weight."
            )
        problem = self._problem(X, y, sample_weight, resume=True, is_partial=True, classes=classes)
        return self._train(problem)

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest label of each row."""
        return self.classes_[self._class_numbers(X)]

    def decision_function(self, X: ArrayLike) -> Array:
        """The logits, (rows, classes). For two classes they are (rows,), above 0 for the second."""
        logits = self._outputs(X, logits=True)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    @np.errstate(under="ignore")  # a probability too small for a float is rightly 0
    def predict_proba(self, X: ArrayLike) -> Array:
        """Each class's probability, shaped (rows, classes). Each row sums to 1."""
        return np.asarray(softmax(self._class_logits(X)))

    @np.errstate(under="ignore")
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithms of `predict_proba`, which stay finite where it rounds to 0."""
        logits = self._class_logits(X)
        return np.asarray(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))

    def _class_logits(self, X: Any) -> Array:
        """One column for each class, whose softmax is the probabilities."""
        logits = self._outputs(X, logits=True)
        if logits.shape[1] == 1:
            return np.hstack([np.zeros_like(logits), logits])
        is_sigmoid = self._fitted.network.output_activation == SIGMOID
        # The softmax of log sigmoids is each sigmoid's share of their sum.
        return np.asarray(-np.logaddexp(0, -logits)) if is_sigmoid else logits

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows whose label is predicted rightly."""
        predicted = self._class_numbers(X)
        given = labels.read_labels(y)
        check_lengths(predicted[:, None], given)
        check_index(X=X, y=y, sample_weight=sample_weight)
        wanted = labels.class_numbers(given, self.classes_)
        if wanted.max() < 0 and len(given) > 1:  # one row left out may be its class's only one
            raise ValueError(
                f"y has none of the model's classes {self.classes_.tolist()[:20]}; it starts with "
                f"{given[:3].tolist()}. Give labels of the same kind as in fit."
            )
        weights = read_sample_weight(sample_weight, len(wanted))
        return float(np.average(predicted == wanted, weights=weights))

    def _class_numbers(self, X: Any) -> Array:
        logits = self._outputs(X, logits=True)
        return (logits[:, 0] > 0).astype(np.intp) if logits.shape[1] == 1 else logits.argmax(axis=1)

    def _read_targets(
        self, table: Table, y: Any, before: Schema | None, classes: Any
    ) -> tuple[Array, Schema]:
        given = labels.read_labels(y)
        check_lengths(table.values, given)
        if classes is not None:
            classes = labels.find_classes(labels.read_labels(classes, "classes"), "classes")
            if before and classes.tolist() != self.classes_.tolist():
                raise ValueError(f"classes must stay {self.classes_.tolist()}, as at first.")
        if before:
            return labels.one_hot(given, self.classes_), before
        if classes is None and self.init is not None and given.tolist() in ([0], [1]):
            classes = np.array([0, 1], given.dtype)  # one neuron on one example, as a lesson
        classes = labels.find_classes(given) if classes is None else classes
        return labels.one_hot(given, classes), Schema(table.names, None, classes, True)

    def _match_targets(self, name: str, y: Any, schema: Schema, n_outputs: int) -> Array:
        assert schema.classes is not None
        return labels.one_hot(labels.read_labels(y, name), schema.classes, name)

    def _weigh(
        self, samples: Samples, watched: Samples | None, schema: Schema
    ) -> tuple[Samples, Samples | None]:
        if self.class_weight is None or schema.classes is None:
            return samples, watched
        weights = read_class_weight(self.class_weight, samples, schema.classes.tolist())
        watched = watched and watched.weighted(weights[watched.class_numbers()])
        return samples.weighted(weights[samples.class_numbers()]), watched

    def _design(self, n_features: int, y_true: Array) -> tuple[Network, Loss]:
        entropy = BinaryCrossEntropy() if y_true.shape[1] == 1 else CrossEntropy()
        loss = _read_loss(self.loss, {"cross_entropy": entropy, **ERROR_LOSSES})
        if type(loss) is CrossEntropy:
            loss = entropy  # the softmax of a single output would always be 1
        # Cross-entropy and a user's own loss work on logits; an error needs outputs in (0, 1).
        is_error = isinstance(loss, SquaredError | AbsoluteError | Huber)
        output: Activation = SIGMOID if is_error else IDENTITY
        return replace(self._network(n_features, y_true.shape[1]), output_activation=output), loss
