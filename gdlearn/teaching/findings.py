"""The troubles that `diagnose` knows. Each function yields a finding if its trouble is there."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gdlearn.activations import ReLU, Sigmoid, Tanh
from gdlearn.estimators.problem import Problem
from gdlearn.estimators.scaling import Moments
from gdlearn.least_squares import is_least_squares
from gdlearn.network import Layer
from gdlearn.support.types import Array
from gdlearn.training import messages
from gdlearn.training.state import TrainingState


class Case(NamedTuple):
    problem: Problem
    setup: Any
    state: TrainingState


class Finding(NamedTuple):
    kind: str
    message: str


def rate(job: Case, limit: float | None, loss: float, is_under_way: bool) -> Iterator[Finding]:
    eta, is_quadratic = (
        job.setup.optimizer.rate(job.state.step),
        is_least_squares(job.setup.dataset.train),
    )
    if job.problem.options.optimizer is None or job.setup.optimizer.learning_rate is None:
        return
    # A run that has been thrown onto a flat part of the loss finds no limit there.
    is_thrown = loss > 2 * max(job.state.first_loss, job.setup.dataset.baseline) > 0
    if is_thrown and not is_quadratic and (limit is None or eta <= 2 * limit):
        yield Finding(
            "rate_too_high",
            f"The loss is {loss / job.state.first_loss:.3g} times what it was at the start, so the "
            f"steps overshoot. Try learning_rate={eta / 10:.2g}.",
        )
        return
    if limit is None:
        return
    steps_in_epoch = job.setup.dataset.train.n_rows / job.setup.batch_size
    is_constant = not callable(job.setup.optimizer.learning_rate)
    # A network in training hovers at its limit, so only a clear excess means anything.
    if eta > limit * (1 if is_quadratic else 2):
        safe = (
            limit / 2
            if job.setup.is_full_batch or not is_quadratic
            else messages.safe_rate(job.setup, job.setup.dataset)
        )
        yield Finding(
            "rate_too_high",
            f"The learning rate {eta:g} is above the largest stable rate, {limit:.6g}, so the "
            f"steps overshoot. Try learning_rate={safe * 0.9:.2g}.",
        )
    elif is_quadratic and job.setup.batch_size == 1 and eta > _one_row_limit(job):
        yield Finding(
            "rate_too_high",
            f"The learning rate {eta:g} suits the average row, but single rows overshoot. "
            f"Try learning_rate={messages.safe_rate(job.setup, job.setup.dataset) / 2:.2g}.",
        )
    elif eta * steps_in_epoch < limit / 1000 and is_constant and is_under_way:
        yield Finding(
            "rate_too_low",
            f"The learning rate {eta:g} is under a thousandth of the largest stable rate, so the "
            f"descent crawls. Try learning_rate={limit / 10 / min(steps_in_epoch, 10):.2g}.",
        )


def _one_row_limit(job: Case) -> float:
    """The rate above which a one-row step, on average, moves theta further from the optimum."""
    lengths = job.setup.dataset.row_lengths_squared()
    return float(2 * (1 - job.setup.optimizer.momentum) * lengths.sum() / (lengths @ lengths))


def columns(job: Case) -> Iterator[Finding]:
    data, names = job.setup.dataset.train, job.problem.schema.feature_names
    if not job.problem.options.standardize:
        _, mean, variance = Moments.of("X", data.X, None, centre=True)
        scale = np.sqrt(variance)
        # Within an order of magnitude or so of the bias's constant 1, a column does no harm.
        size, varies = np.abs(data.X).max(axis=0), (data.X[0] != data.X).any(axis=0)
        is_odd = varies & ((scale > 10) | (np.abs(mean) > 10) | (size < 0.01))
        if is_odd.any():
            described = "; ".join(
                f"column {names[j] if names else int(j)!r} has mean {mean[j]:.4g} and "
                f"deviation {scale[j]:.4g}"
                for j in np.flatnonzero(is_odd)[:4]
            )
            yield Finding(
                "unscaled_features",
                f"The features are unscaled: {described}. No one rate suits all the weights and "
                "the bias. Set standardize=True.",
            )
            return
    if data.network.is_linear and job.problem.options.optimizer and job.state.reason != "converged":
        kappa = job.setup.dataset.least_squares.spectrum.condition_number
        is_plain = getattr(job.setup.optimizer, "momentum", 1) < 0.5
        if kappa > (1e3 if is_plain else 1e8):
            advice = "Drop or combine such columns, or set l2."
            if kappa <= 1e8:
                advice = "Add momentum, or leave optimizer=None to have it tuned."
            yield Finding(
                "ill_conditioned",
                f"The problem is ill-conditioned (condition number {kappa:.3g}): some columns "
                f"nearly repeat others, which makes a long, narrow valley. {advice}",
            )


def separation(job: Case) -> Iterator[Finding]:
    if job.setup.dataset.separating_columns:
        yield Finding(
            "separable",
            "The classes are separable, wholly or in part, so the coefficients grow without end. "
            "Set l2=1e-3 for a finite optimum.",
        )


def penalty(job: Case, loss: float) -> Iterator[Finding]:
    l2 = job.problem.options.l2
    if l2 and job.state.step and 0.95 < loss / (job.setup.dataset.baseline or 1) < 1.05:
        yield Finding(
            "l2_too_strong",
            f"The model does no better than ignoring X, and l2={l2:g} may be what holds its "
            f"weights at zero. Try l2={l2 / 100:.2g}.",
        )


def overfitting(job: Case) -> Iterator[Finding]:
    if job.setup.dataset.validation is None or not job.state.step or job.setup.dataset.held_out:
        return
    trace = job.problem.trace(job.state)
    held_out = np.where(np.isnan(trace.validation_loss), np.inf, trace.validation_loss)
    best, last = int(held_out.argmin()), held_out[-1]
    # Near zero, a rise by any factor is harmless: it must also matter beside the first loss.
    has_risen = last > 1.2 * held_out[best] and last - held_out[best] > 0.05 * held_out[0]
    if np.isfinite(last) and has_risen and trace.loss[-1] < trace.loss[best]:
        yield Finding(
            "overfitting",
            f"The model is overfitting: the validation loss was lowest, {held_out[best]:.4g}, at "
            f"step {trace.step[best]}, and has risen to {last:.4g} while the training loss fell. "
            "Set patience=20 to keep the best weights, or set l2, or use fewer units.",
        )


def symmetry(layers: list[Layer]) -> Iterator[Finding]:
    for l, ((W, b, _), following) in enumerate(pairwise(layers), start=1):
        each_unit = np.hstack([W.T, b.T, following.W])
        # Twins drift apart by rounding alone, so the last digits are not compared.
        rounded = np.round(each_unit / (np.abs(each_unit).max(axis=1, keepdims=True) + 1e-30), 9)
        distinct = len({unit.tobytes() for unit in rounded + 0.0})
        if distinct <= b.size / 2:
            yield Finding(
                "symmetric_weights",
                f"The weights are symmetric: layer {l} has {b.size} units, but only {distinct} "
                "distinct. Equal units get equal gradients and never part, so nothing breaks the "
                "symmetry. Start from random weights: init=None.",
            )
            return


def units(layers: list[Layer], h: list[Array], o: list[Array]) -> Iterator[Finding]:
    for l, (_, _, f) in enumerate(layers[:-1], start=1):
        slopes = f.slope(h[l - 1], o[l])
        if isinstance(f, ReLU) and (share := np.mean(~slopes.any(axis=0))) >= 0.6:
            yield Finding(
                "dead_units",
                f"{share:.0%} of layer {l}'s ReLU units are dead: they put out 0 for every row, "
                'and get no gradient. Start afresh with init=None and a lower rate, or use "tanh".',
            )
        steepest = 0.25 if isinstance(f, Sigmoid) else 1.0
        if isinstance(f, Sigmoid | Tanh) and (share := np.mean(slopes < 0.02 * steepest)) >= 0.7:
            yield Finding(
                "saturated_units",
                f"Layer {l} is saturated: {share:.0%} of its outputs lie on the activation's flat "
                "ends, where almost no gradient passes. Start afresh with standardize=True, "
                "smaller weights (init=None) and a rate that is not too large.",
            )


def vanishing(deltas: list[Array]) -> Iterator[Finding]:
    sizes = [float(np.linalg.norm(delta)) for delta in deltas]
    if len(sizes) > 2 and sizes[0] < 0.005 * sizes[-1]:
        yield Finding(
            "vanishing_gradients",
            f"The gradient is vanishing: from layer {len(sizes)} back to layer 1 the deltas' sizes "
            f"are {', '.join(f'{size:.2g}' for size in sizes[::-1])}, so layer 1 hardly learns. "
            'Use weights scaled for the activation (init=None), fewer layers, or "tanh".',
        )
