"""The optimizer that a model gets when the user names none. Each is read off the curvature."""

from dataclasses import replace
from math import exp, sqrt

import numpy as np

from gdlearn.adaptive import RestartedGD
from gdlearn.curvature import best_rate_and_momentum, greatest_curvature
from gdlearn.judging.linear import LinearReferee, LogisticReferee
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy, Huber
from gdlearn.objective import DataLoss
from gdlearn.optimizers import BatchGD, MiniBatchGD, Optimizer
from gdlearn.schedules import ExponentialDecay, InverseTimeDecay
from gdlearn.support.types import Array

# Descent needs some ten times the square root of the condition number in steps. Tuning for
# more than the default budget can reach would only slow the directions that are in reach.
WITHIN_REACH = 1e8
BATCH = 32


def for_linear(referee: LinearReferee) -> Optimizer:
    """Batch descent. The loss decides which kind."""
    data, spectrum = referee.data, referee.spectrum
    # A hair above the true L, the steepest direction overshoots a little, not sqrt(L / m) times.
    L = spectrum.L * 1.01
    m = max(spectrum.m, L / WITHIN_REACH)
    if referee.is_quadratic:
        rate, momentum = best_rate_and_momentum(m, L)
        return BatchGD(rate, momentum=momentum)

    if isinstance(referee, LogisticReferee):
        # The most that the loss can curve, as a share of squared error's curvature.
        most = {BinaryCrossEntropy: 1 / 4, CrossEntropy: 1 / 2}.get(type(data.loss), 1 / 4)
        return RestartedGD(1 / (most * L + data.l2))

    # At a corner, as absolute error has, the gradient keeps its size right up to the optimum.
    # The rate must then shrink, and slowly enough for the flattest direction to keep up.
    root = sqrt(min(L / m, 1e6))

    rate = 1 / float(referee.stiffness.min()) / L
    final = _smooth_rate(data, L)
    schedule = ExponentialDecay(max(rate, final), exp(-1 / (50 + 25 * root)), final)
    return BatchGD(schedule, momentum=(root - 1) / (root + 1), nesterov=True)


def _smooth_rate(data: DataLoss, L: float) -> float:
    """A constant rate that is stable for Huber's loss, whose corner is rounded; 0 for others."""
    if type(getattr(data.loss, "loss", data.loss)) is not Huber:
        return 0.0
    scale = getattr(data.loss, "scale", 1.0)
    return float(np.min(data.units / scale**2)) / L


def for_stream(referee: LinearReferee, before: Optimizer) -> Optimizer:
    """For `partial_fit` on changing rows: mini-batches, at a rate that is safe on all so far."""
    data = referee.data
    size = min(BATCH, data.n_rows)
    longest_row = float(np.einsum("ij,ij->i", data.X, data.X).max()) + 1
    L = (referee.spectrum.L / data.weight(data.n_rows) / data.n_rows + longest_row / size) * (
        data.weight(size) * size
    ) + data.l2
    rate = (2.0 if isinstance(referee, LogisticReferee) else 0.5) / L
    if isinstance(before, MiniBatchGD) and isinstance(before.learning_rate, InverseTimeDecay):
        rate = min(rate, before.learning_rate.initial)
    return MiniBatchGD(InverseTimeDecay(rate, 1e-2), momentum=0.5, batch_size=BATCH)


def for_network(data: DataLoss, theta: Array) -> Optimizer:
    """Mini-batches with momentum, at a rate set by the curvature at the start.

    The rate decays slowly, so that the batches' noise dies down towards the end.
    """
    rows = np.arange(0, data.n_rows, -(-data.n_rows // 256))
    size = min(BATCH, data.n_rows)
    L = greatest_curvature(data, theta, rows, iterations=6)
    L *= data.weight(size) * size / (data.weight(len(rows)) * len(rows))
    least = 0.25 * data.weight(size) * size
    rate = 1.0 / max(least, L)
    return MiniBatchGD(InverseTimeDecay(rate, 2e-4), momentum=0.9, batch_size=BATCH)


def slower(optimizer: Optimizer) -> Optimizer:
    """The same default optimizer at a quarter of the rate, for when it has diverged."""
    rate = optimizer.learning_rate
    if isinstance(rate, ExponentialDecay):
        rate = replace(rate, initial=rate.initial / 4, final=rate.final / 4)
    elif isinstance(rate, InverseTimeDecay):
        rate = replace(rate, initial=rate.initial / 4)
    else:
        rate = optimizer.rate(0) / 4
    return replace(optimizer, learning_rate=rate)
