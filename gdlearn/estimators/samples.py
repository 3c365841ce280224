"""The user's rows, in the user's units: how much each counts, and which are held out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gdlearn.inputs.cells import as_floats
from gdlearn.support.settings import choice, number
from gdlearn.support.types import Array


class Samples(NamedTuple):
    X: Array  # (rows, features)
    y_true: Array  # (rows, outputs)
    weights: Array | None = None  # (rows,): each row counts as this many copies

    @property
    def total_weight(self) -> float:
        return len(self.X) if self.weights is None else float(self.weights.sum())

    def rows(self, which: Array) -> Samples:
        weights = None if self.weights is None else self.weights[which]
        return Samples(self.X[which], self.y_true[which], weights)

    def weighted(self, weights: Array | None) -> Samples:
        """With each row's weight multiplied by these. A row of weight 0 is left out."""
        if weights is None:
            return self
        weights = weights if self.weights is None else weights * self.weights
        if not weights.any():
            raise ValueError("class_weight is zero for every row. Give some class a weight.")
        weighted = Samples(self.X, self.y_true, weights)
        return weighted if weights.all() else weighted.rows(weights > 0)

    def class_numbers(self) -> Array:
        """For one-hot targets, where two classes share a single column."""
        y_true = self.y_true
        return y_true[:, 0].astype(np.intp) if y_true.shape[1] == 1 else y_true.argmax(axis=1)

    def split(self, fraction: float, seed: int, by_class: bool) -> tuple[Samples, Samples | None]:
        """The training rows and the held-out ones. Classes keep their shares."""
        if not fraction:
            return self, None
        n = len(self.X)
        n_held = max(round(fraction * n), 1)
        if n_held >= n:
            raise ValueError(
                f"validation_fraction={fraction} leaves none of {n} sample(s) to train on."
            )
        order = np.random.default_rng([seed, 1]).permutation(n)
        if by_class:
            order = order[np.argsort(self.class_numbers()[order], kind="stable")]
        is_held = np.zeros(n, bool)
        is_held[order[((np.arange(n_held) + 0.5) * n / n_held).astype(int)]] = True
        return self.rows(~is_held), self.rows(is_held)


def read_sample_weight(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = as_floats("sample_weight", sample_weight).astype(float)
    if weights.shape not in ((), (n_rows,), (n_rows, 1)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but needs one number for each of the "
            f"{n_rows} rows."
        )
    weights = np.broadcast_to(weights.ravel(), n_rows)
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight is negative ({weights.min():g}) in row {weights.argmin()}. A weight is "
            "the number of times that its row counts, so give 0 or more."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. At least one weight must be above 0.")
    return weights


def read_class_weight(class_weight: Any, samples: Samples, classes: list[Any]) -> Array:
    """Each class's weight. "balanced" gives all classes the same total."""
    if not isinstance(class_weight, Mapping):
        choice("class_weight", class_weight, ["balanced"], "a mapping such as {'yes': 5}")
        totals = np.bincount(samples.class_numbers(), samples.weights, len(classes))
        return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1))
    unknown = [label for label in class_weight if label not in classes]
    if unknown and not all(label in class_weight for label in classes):
        raise ValueError(
            f"class_weight names {unknown[0]!r}, which is not among the classes {classes[:20]}."
        )
    given = [(f"class_weight[{label!r}]", class_weight.get(label, 1)) for label in classes]
    return np.array([number(name, weight, at_least=0) for name, weight in given])
