"""Class labels of any type, and their translation into targets of 0 and 1."""

import numbers
from typing import Any

import numpy as np

from gdlearn.inputs.cells import MAX_CELLS, as_array, is_missing
from gdlearn.support.errors import their_warning, warn
from gdlearn.support.types import Array


def read_labels(y: Any, name: str = "y") -> Array:
    """The labels, shaped (rows,)."""
    is_arrow_table = len(getattr(y, "column_names", ())) == 1
    labels = as_array(name, y[0] if is_arrow_table else y)
    if labels.dtype.kind in "US" and isinstance(y, list | tuple):
        mixed = np.array(y, dtype=object)
        if not all(isinstance(label, str | bytes) for label in mixed.flat):
            labels = mixed  # NumPy would turn 1 into "1", and NaN into "nan"
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
        if theirs := their_warning("DataConversionWarning"):  # its convention, for its users
            message = (
                "A column-vector y was passed when a 1d array was expected. It is read as one."
            )
            warn(message, theirs)
    if labels.ndim != 1:
        raise ValueError(
            f"{name} has shape {labels.shape}, but should be a 1d array with one label for each "
            f"row. {_advice_on_a_table(name, labels)}"
        )
    if labels.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} is complex. Give class labels.")
    if labels.dtype.kind == "f":
        suspects = np.flatnonzero(~np.isfinite(labels) | (labels != np.round(labels)))[:1]
    elif labels.dtype.kind in "Mm":
        suspects = np.flatnonzero(np.isnat(labels))[:1]
    elif labels.dtype.kind == "O" and not set(map(type, labels)) <= {str, int, bool}:
        suspects = np.arange(len(labels))
    else:
        suspects = np.arange(0)
    for row in suspects:
        _check_label(name, int(row), labels[row])
    return labels


def _advice_on_a_table(name: str, labels: Array) -> str:
    if labels.ndim != 2 or labels.dtype.kind not in "biuf" or not np.isin(labels, (0, 1)).all():
        return "Fit one classifier for each column of labels."
    if (labels.sum(axis=1) == 1).all():
        return f"For one-hot rows pass {name}.argmax(axis=1)."
    return (
        "It is multi-label, as a row can have several labels or none. Give each label a sigmoid "
        'output of its own, with MLPRegressor(output_activation="sigmoid", '
        'loss="cross_entropy"), and compare its predictions with 0.5.'
    )


def _check_label(name: str, row: int, label: Any) -> None:
    if is_missing(label):
        raise ValueError(f"{name} has a missing label (NaN) in row {row}. Drop or label that row.")
    if isinstance(label, float | np.floating) and np.isinf(label):
        raise ValueError(f"{name} has infinity in row {row}. Drop or label that row.")
    if isinstance(label, float | np.floating) and label != round(label):
        raise ValueError(
            f"Unknown label type: {name} is continuous ({label} in row {row}). Use a regressor to "
            f"predict numbers. If these are classes, pass them as text: {name}.astype(str)."
        )


def find_classes(labels: Array, name: str = "y") -> Array:
    """The distinct labels, in order."""
    if labels.dtype.kind == "O":
        distinct = list(dict.fromkeys(labels))
        try:
            distinct.sort()
        except TypeError:  # labels of mixed types, or with no order of their own
            distinct.sort(key=lambda label: (not isinstance(label, numbers.Real), repr(label)))
        classes: Array = np.fromiter(distinct, object, len(distinct))
    else:
        classes = np.unique(labels)
    if len(classes) < 2:
        raise ValueError(
            f"{name} has only one class ({classes.tolist()}). A classifier needs rows of at least "
            "two. With partial_fit, list them all in classes=."
        )
    return classes


def class_numbers(labels: Array, classes: Array) -> Array:
    """Each label's position in `classes`, or -1 if it has none."""
    if labels.dtype == classes.dtype and labels.dtype.kind != "O":
        found = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        return np.where(classes[found] == labels, found, -1)
    where = {label: k for k, label in enumerate(classes.tolist())}
    return np.array([where.get(label, -1) for label in labels.tolist()], dtype=np.intp)


def one_hot(labels: Array, classes: Array, name: str = "y") -> Array:
    """Booleans shaped (rows, classes). Two classes need one column only: the second one's."""
    if len(labels) * len(classes) > MAX_CELLS:
        raise ValueError(
            f"y has {len(classes):,} classes in {len(labels):,} rows, and their product may be "
            f"{MAX_CELLS:,} at most. If y holds quantities, use a regressor."
        )
    k = class_numbers(labels, classes)
    if k.min() < 0:
        row = int(k.argmin())
        raise ValueError(
            f"{name} has the label {labels[row : row + 1].tolist()[0]!r} in row {row}, which is "
            f"not among the model's classes {classes.tolist()[:20]}. Every class must be in the "
            "training rows: shuffle the rows before you split them. For partial_fit, list them "
            "all in classes= at the first call."
        )
    targets: Array = k[:, None] == np.arange(len(classes) == 2, len(classes))
    return targets
