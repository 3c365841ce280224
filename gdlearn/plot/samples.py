"""The user's rows as a figure needs them, for any model that has `predict`."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gdlearn.inputs import labels
from gdlearn.inputs.tables import (
    Table,
    check_index,
    check_lengths,
    match_columns,
    read_table,
    require_y,
)
from gdlearn.plot.inputs import column_names
from gdlearn.plot.models import fitted_target_names
from gdlearn.plot.style import literal
from gdlearn.support.types import Array


class Samples:
    """X as it was given, and `targets` shaped (rows, columns). Two classes share one column."""

    def __init__(self, model: Any, X: Any, y: Any, has_classes: bool):
        if not hasattr(model, "predict"):
            raise TypeError(f"model must have a method predict(X); got {model!r:.60}.")
        self._model, self.X, self.classes = model, X, None
        predicted = np.asarray(model.predict(X))  # the model itself says what is wrong with X
        require_y(y)
        check_index(X=X, y=y)
        if has_classes:
            given = labels.read_labels(y)
            known = getattr(model, "classes_", None)
            seen = np.concatenate([given.astype(object), predicted.ravel().astype(object)])
            self.classes = labels.find_classes(seen) if known is None else np.asarray(known)
            self.targets = labels.one_hot(given, self.classes).astype(float)
            self.class_numbers = labels.class_numbers(given, self.classes)
            self.class_names = [literal(label) or '""' for label in self.classes]
            self.target_names = [f"P({name})" for name in self.class_names]
            self.target_names = self.target_names[-self.targets.shape[1] :]
        else:
            table, n = read_table("y", y), predicted[0].size
            names = fitted_target_names(model) if n > 1 else None
            self.targets = match_columns("y", table, names, n, type(model).__name__)
            self.target_names = column_names(names or table.names, "y", n)
        check_lengths(predicted.reshape(len(predicted), -1), self.targets)

    @classmethod
    def read(
        cls, model: Any, X: Any, y: Any, X_val: Any, y_val: Any, has_classes: bool
    ) -> list[Samples]:
        """The training rows, and the held-out ones if there are any."""
        if (X_val is None) != (y_val is None):
            raise ValueError("Pass both X_val and y_val, or neither.")
        pairs = [(X, y)] if X_val is None else [(X, y), (X_val, y_val)]
        return [cls(model, *pair, has_classes) for pair in pairs]

    @property
    def n_features(self) -> int:
        # A pipeline's table may hold text, so it is read only if its columns are drawn.
        shape = self.X.shape if hasattr(self.X, "shape") else self.features.shape
        return int(shape[1]) if len(shape) > 1 else 1

    @cached_property
    def _table(self) -> Table:
        return features_for(self._model, self.X)

    @property
    def features(self) -> Array:
        return self._table.values

    @property
    def feature_names(self) -> list[str]:
        return column_names(self._table.names, "x", self.n_features)

    def like_X(self, points: Array) -> Any:
        """New rows in the form that X has, since a pipeline may pick its columns by name."""
        names = self._table.names or ()
        if self._table.was_flat:
            return points[:, 0]
        if not hasattr(self.X, "columns") or len(set(names)) < points.shape[1]:
            return points
        if hasattr(self.X, "from_pydict"):  # pyarrow
            return self.X.from_pydict(dict(zip(names, points.T, strict=True)))
        own = {str(column): column for column in self.X.columns}
        return type(self.X)(
            {own.get(name, name): x for name, x in zip(names, points.T, strict=True)}
        )

    def outputs(self, model: Any, X: Any) -> Array:
        """Predictions, or each class's probability, shaped (rows, columns)."""
        predicted = np.asarray(model.predict(X))
        if self.classes is None:
            return predicted.reshape(len(predicted), -1)
        chosen = labels.class_numbers(predicted.ravel(), self.classes)
        if hasattr(model, "predict_proba"):
            p = np.asarray(model.predict_proba(X))
            # A model with a threshold of its own does not predict the likeliest class.
            if np.allclose(p[np.arange(len(p)), chosen], p.max(axis=1)):
                return p
        return np.equal.outer(chosen, np.arange(len(self.classes))).astype(float)


def features_for(model: Any, X: Any) -> Table:
    """X with its columns in the order, and under the names, that the model was fitted on."""
    table = read_table("X", X)
    if not hasattr(model, "feature_names_in_"):
        return table
    names = tuple(model.feature_names_in_)
    values = match_columns("X", table, names, len(names), type(model).__name__)
    return Table(values, names, table.was_flat)
