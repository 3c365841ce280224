"""Regression and classification: what y means, and how a prediction is read and scored."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gdlearn.activations import IDENTITY, SIGMOID, Activation
from gdlearn.estimators.base import Estimator
from gdlearn.estimators.fitted import Schema
from gdlearn.inputs import labels
from gdlearn.inputs.tables import Table, check_lengths, match_columns, read_table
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
    return by_name[choice("loss", loss, by_name, "an object with value(y, r) and gradient(y, r)")]


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(Estimator):
    """y is numbers: (rows,), or (rows, targets)."""

    _kind = "regressor"

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """One more epoch on these rows. Momentum, schedule and random state carry on."""
        return self._train(X, y, resume=True, is_partial=True)

    def predict(self, X: ArrayLike) -> Array:
        """Predictions, shaped as y was in `fit`."""
        y = self._outputs(X)
        return y[:, 0] if self._fitted.schema.target_is_flat else y

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """R^2 = 1 - (squared error) / (squared error of the mean), averaged over the targets."""
        predicted = self._outputs(X)
        r = self._match_targets(read_table("y", y), self._fitted.schema).astype(float)
        check_lengths(predicted, r)
        error, spread = ((r - predicted) ** 2).sum(axis=0), (r - r[0]).var(axis=0) * len(r)
        # For a constant target R^2 is 1 if it is met, and otherwise 0, as in scikit-learn.
        unexplained = np.divide(error, spread, out=np.sign(error), where=spread > 0)
        return float(np.mean(1 - unexplained))

    def _match_targets(self, targets: Table, schema: Schema) -> Array:
        n_outputs = self._fitted.network.sizes[-1]
        names = schema.target_names if n_outputs > 1 else None
        return match_columns("y", targets, names, n_outputs, type(self).__name__)

    def _read_targets(
        self, table: Table, y: Any, before: Schema | None, classes: Any
    ) -> tuple[Array, Schema]:
        targets = read_table("y", y)
        if before:
            return self._match_targets(targets, before), before
        return targets.values, Schema(table.names, targets.names, None, targets.was_flat)

    def _design(self, n_features: int, r: Array) -> tuple[Network, Loss]:
        network = self._network(n_features, r.shape[1])
        if network.output_activation == SIGMOID and not 0 <= r.min() <= r.max() <= 1:
            raise ValueError(
                f"y runs from {r.min():g} to {r.max():g}, but a sigmoid output lies between 0 and "
                '1. Use output_activation="identity", or rescale y.'
            )
        return network, _read_loss(self.loss, ERROR_LOSSES)


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(Estimator):
    """y is labels of any type. Two classes share one output, and more have one each."""

    loss: str | Loss = "cross_entropy"

    _kind = "classifier"

    @property
    def classes_(self) -> Array:
        """The labels, in the order of `predict_proba`'s columns."""
        return np.array(self._fitted.schema.classes)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """One more epoch on these rows. If the first call's y lacks a class, list all `classes`."""
        return self._train(X, y, resume=True, is_partial=True, classes=classes)

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest label of each row."""
        return self.classes_[self._class_numbers(X)]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each class's probability, shaped (rows, classes). Each row sums to 1."""
        logits = self._outputs(X, logits=True)
        if logits.shape[1] == 1:
            return np.asarray(SIGMOID.value(np.hstack([-logits, logits])))
        if self._fitted.network.output_activation == SIGMOID:
            logits = -np.logaddexp(0, -logits)  # the softmax of log sigmoids is their shares
        return np.asarray(softmax(logits))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of rows whose label is predicted rightly."""
        predicted = self._class_numbers(X)
        given = labels.read_labels(y)
        check_lengths(predicted[:, None], given)
        wanted = labels.class_numbers(given, self.classes_)
        if wanted.max() < 0:
            raise ValueError(
                f"y has none of the model's classes {self.classes_.tolist()[:20]}; it starts with "
                f"{given[:3].tolist()}. Give labels of the same kind as in fit."
            )
        return float(np.mean(predicted == wanted))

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
        classes = labels.find_classes(given) if classes is None else classes
        return labels.one_hot(given, classes), Schema(table.names, None, classes, True)

    def _design(self, n_features: int, r: Array) -> tuple[Network, Loss]:
        entropy = BinaryCrossEntropy() if r.shape[1] == 1 else CrossEntropy()
        loss = _read_loss(self.loss, {"cross_entropy": entropy, **ERROR_LOSSES})
        if type(loss) is CrossEntropy:
            loss = entropy  # the softmax of a single output would always be 1
        # Cross-entropy and a user's own loss work on logits; an error needs outputs in (0, 1).
        is_error = isinstance(loss, SquaredError | AbsoluteError | Huber)
        output: Activation = SIGMOID if is_error else IDENTITY
        return replace(self._network(n_features, r.shape[1]), output_activation=output), loss
