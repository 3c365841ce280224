"""The optimizer that a model gets when the user names none. Each is read off the curvature."""

from dataclasses import replace
from math import exp, isfinite, sqrt

import numpy as np

from gdlearn.activations import IDENTITY, SIGMOID
from gdlearn.adaptive import RestartedGD
from gdlearn.curvature import best_rate_and_momentum, greatest_curvature
from gdlearn.judging.data import DataReferee
from gdlearn.judging.linear import LinearReferee
from gdlearn.judging.logistic import LogisticReferee
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy, Huber, SquaredError
from gdlearn.network import forward
from gdlearn.objective import DataLoss
from gdlearn.optimizers import BatchGD, MiniBatchGD, Optimizer
from gdlearn.run import Run
from gdlearn.schedules import ExponentialDecay, InverseTimeDecay
from gdlearn.support.arrays import column_rms
from gdlearn.support.types import Array

# Descent needs some ten times the square root of the condition number in steps. Tuning for
# more than the default budget can reach would only slow the directions that are in reach.
WITHIN_REACH = 1e8


def choose(referee: DataReferee, run: Run, stops_early: bool) -> Optimizer:
    if isinstance(referee, LinearReferee):
        return for_linear(referee, run, stops_early)
    return for_network(referee.data, run.theta)


def carry_on(
    kept: Optimizer, referee: DataReferee, is_partial: bool, is_changed: bool, is_rescaled: bool
) -> Optimizer | None:
    """The default for a run that goes on: the one that it had, or None to choose afresh."""
    if not isinstance(referee, LinearReferee):
        return None if is_rescaled else kept
    # A linear model's default is tuned closely to its data, and does not suit others.
    if is_partial:
        return for_stream(referee, None if is_rescaled else kept) if is_changed else kept
    was_for_a_stream = kept.batch_size is not None
    return None if is_changed or was_for_a_stream else kept


def for_linear(referee: LinearReferee, run: Run, stops_early: bool) -> Optimizer:
    """Batch descent. The loss decides which kind."""
    data, spectrum = referee.data, referee.spectrum
    # Tuned for the true L, the steepest direction would first overshoot sqrt(L / m) times.
    # Aiming a quarter higher cuts that to about twice, for an eighth more steps.
    m = max(spectrum.m, spectrum.L / WITHIN_REACH)
    L = spectrum.L + (spectrum.L - m) / 4
    if referee.is_quadratic and stops_early:
        # Polyak's pair makes the loss swing, which early stopping would take for overfitting.
        return BatchGD(1 / L, momentum=(sqrt(L) - sqrt(m)) / (sqrt(L) + sqrt(m)), nesterov=True)
    if referee.is_quadratic:
        rate, momentum = best_rate_and_momentum(m, L)
        return BatchGD(rate, momentum=momentum)

    if isinstance(referee, LogisticReferee):
        return RestartedGD(1 / (_bend(data) * L + data.l2))

    # At a corner, as absolute error has, the gradient keeps its size right up to the optimum.
    # The rate must then shrink, slowly enough for the flattest direction to keep up. With few
    # rows for each feature the corners form narrow valleys of their own, which L / m misses.
    crowding = min(data.X.shape[1] / data.n_rows, 1)
    root = min(sqrt(L / m) * (1 + 150 * crowding), 3000)
    # All its steps add up to a finite way, so the rate starts in proportion to the error.
    y = forward(data.layers(run.theta), data.X)[1][-1]
    pull = column_rms(data.loss.gradient(y, data.r))
    reach = column_rms(y - data.r) / np.where(pull > 0, pull, np.inf)
    rate = 1 / (L / float(np.max(np.maximum(reach, 1 / referee.stiffness))) + data.l2)
    final = _smooth_rate(data, L)
    factor = exp(-1 / min(50 + 6 * root, 3500))
    schedule = ExponentialDecay(max(rate, final), factor, final, delay=run.step)
    return BatchGD(schedule, momentum=(root - 1) / (root + 1), nesterov=True)


def _smooth_rate(data: DataLoss, L: float) -> float:
    """A constant rate that is stable for Huber's loss, whose corner is rounded; 0 for others."""
    if type(getattr(data.loss, "loss", data.loss)) is not Huber:
        return 0.0
    scale = getattr(data.loss, "scale", 1.0)
    return float(np.min(data.units / scale**2)) / L


def for_stream(referee: LinearReferee, before: Optimizer | None) -> Optimizer:
    """For `partial_fit` on changing rows: mini-batches, at a rate that is safe on all so far."""
    data = referee.data
    size = _batch_size(data.n_rows)
    # A batch curves about as the average row does, plus what its longest row may add.
    longest = average = float(data.squared_row_lengths().max())
    if data.n_rows > 1:
        average = referee.spectrum.L / (data.weight(data.n_rows) * data.n_rows)
    L = (size * average + longest) * data.weight(size) + data.l2
    rate = 1 / (_bend(data) * (L or 1))
    if isinstance(before, MiniBatchGD) and isinstance(before.learning_rate, InverseTimeDecay):
        rate = min(rate, before.learning_rate.initial)
    return MiniBatchGD(InverseTimeDecay(rate, 1e-2), momentum=0.5, batch_size=size)


def for_network(data: DataLoss, theta: Array) -> Optimizer:
    """Mini-batches with momentum, at a rate set by the curvature at the start.

    The rate decays slowly, so that the batches' noise dies down towards the end.
    """
    # Measured against its own outputs, a network shows the curvature that is due to its
    # weights alone, even where the real loss is flat or has a corner.
    network = replace(data.network, output_activation=IDENTITY)
    x = data.X[:: -(-data.n_rows // 128)].copy()
    y = forward(network.layers(theta), x)[1][-1]
    probe = DataLoss(network, SquaredError(), x, y, True, 0.0, data.units)
    L = max(greatest_curvature(probe, theta, iterations=4), 1.0) * _bend(data)
    if not isfinite(L):
        raise ValueError("X or init is too large to choose a learning rate. Set standardize=True.")
    size = _batch_size(data.n_rows)
    rate = 1 / (L * data.weight(size) * size + data.l2)
    size = size if size < data.n_rows else max(size, 32)  # `partial_fit` may bring more rows
    return MiniBatchGD(InverseTimeDecay(rate, 2e-4), momentum=0.9, batch_size=size)


def _batch_size(n_rows: int) -> int:
    """About 32, with a last batch that is nearly full: one of a few rows would jolt the weights."""
    if n_rows <= 40:
        return n_rows
    return min(range(24, 41), key=lambda size: (max(-n_rows % size, 4), abs(size - 32)))


def _bend(data: DataLoss) -> float:
    """The most that the loss can curve in an output's h, where squared error has 1."""
    if data.network.output_activation == SIGMOID:
        return 1 / 12 if type(data.loss) is SquaredError else 1.0
    bends = {SquaredError: 1.0, BinaryCrossEntropy: 1 / 4, CrossEntropy: 1 / 2}
    return bends.get(type(data.loss), 4.0)  # a corner has no bound, so go gently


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
