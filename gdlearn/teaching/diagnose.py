"""What stands in a descent's way, and what to change."""

from __future__ import annotations

from dataclasses import dataclass
from math import isfinite
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from gdlearn.curvature import best_rate_and_momentum
from gdlearn.estimators.base import Estimator, check_model
from gdlearn.least_squares import is_least_squares
from gdlearn.network import backward, forward
from gdlearn.support.arrays import rms
from gdlearn.support.text import table
from gdlearn.teaching import findings
from gdlearn.teaching.findings import Finding

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

SAMPLE = 2000  # rows on which a network's units are examined


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Figures are for the data as the descent sees them, and None where they are not known.

    max_learning_rate: the largest stable rate at the optimizer's momentum. It is exact for
        least squares, and for other models holds near the present weights only.
    condition_number: the greatest curvature over the least, for least squares.
    best_learning_rate, best_momentum: the fastest pair for batch descent on least squares.
    gradient_sizes: the root mean square of each layer's dL/dW.
    """

    max_learning_rate: float | None
    condition_number: float | None
    best_learning_rate: float | None
    best_momentum: float | None
    gradient_sizes: list[float]
    findings: list[Finding]

    def __repr__(self) -> str:
        near = " (near these weights)" * (self.condition_number is None)
        figures = {
            f"largest stable rate{near}": self.max_learning_rate,
            "condition number": self.condition_number,
            "best momentum": self.best_momentum,
            "best rate at that momentum": self.best_learning_rate,
        }
        rows = [[name, f"{x:.6g}"] for name, x in figures.items() if x is not None]
        if len(self.gradient_sizes) > 1:
            rows.append(
                ["gradient size by layer", ", ".join(f"{x:.3g}" for x in self.gradient_sizes)]
            )
        words = [
            fill(f"- {finding.message}", 96, subsequent_indent="  ") for finding in self.findings
        ]
        return "\n".join([table(rows, n_left=2), *(words or ["Nothing is in the way."])]).lstrip()


def diagnose(model: Estimator, X: ArrayLike, y: ArrayLike) -> Diagnosis:
    """Examine a model at its start, or at its present weights if it is fitted. It is unchanged."""
    problem = check_model(model)._problem(X, y, resume=True)
    setup, state = problem.begin()
    assert setup.dataset
    dataset, theta, job = setup.dataset, state.result()[0], findings.Case(problem, setup, state)
    data, kappa, rate, momentum = dataset.train, None, None, None
    if is_least_squares(data):
        spectrum = dataset.least_squares.spectrum
        kappa = spectrum.condition_number
        rate, momentum = best_rate_and_momentum(spectrum.lambda_min, spectrum.lambda_max)

    with np.errstate(all="ignore"):
        limit = setup.stable_rate(theta)
        limit = limit if limit and isfinite(limit) else None
        loss, g = setup.objective.loss_and_gradient(theta)
        layers = data.network.layers(theta)
        sizes = [rms(W) for W, _, _ in data.network.layers(g)]
        # Near the end of a good fit, units saturate and gradients shrink as a matter of course.
        is_under_way = state.reason != "converged" and loss > 0.2 * dataset.baseline
        found = [
            *findings.rate(job, limit, loss, is_under_way),
            *findings.penalty(job, loss),
            *findings.columns(job),
            *findings.separation(job),
            *findings.overfitting(job),
            *findings.symmetry(layers),
        ]
        if is_under_way and not data.network.is_linear:
            batch = data.on(np.random.default_rng(0).permutation(data.n_rows)[:SAMPLE])
            h, o = forward(layers, batch.X)
            dL_dy = data.loss_function.gradient(o[-1], batch.y_true)
            deltas = backward(layers, h, o, dL_dy, data.network.layers(0 * theta))
            found += [*findings.units(layers, h, o), *findings.vanishing(deltas[::-1])]
    return Diagnosis(limit, kappa, rate, momentum, sizes, found)
