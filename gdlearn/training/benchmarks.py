"""A fitted network beside two simpler models: the one that ignores X, and the linear one."""

from dataclasses import replace
from itertools import islice, repeat

import numpy as np

from gdlearn.descent import descend
from gdlearn.losses import SquaredError
from gdlearn.newton import LBFGS
from gdlearn.objective import DataLoss, Views
from gdlearn.optimizers import State
from gdlearn.penalty import Penalty
from gdlearn.shortcuts.chunks import in_chunks
from gdlearn.support.arrays import without_outliers
from gdlearn.support.types import Array
from gdlearn.training.dataset import Dataset

LINEAR_STEPS = 10  # a rough linear fit is enough to show up a network that is clearly worse
CLEAR_GAP = 0.05  # as a share of the baseline
STANDARD_ERRORS = 2  # a smaller gap may be the luck of which rows were held out


def share_of_baseline(dataset: Dataset, theta: Array) -> float:
    """The training loss, over that of ignoring X."""
    train = replace(dataset.train, penalty=None)
    if not (dataset.is_classification or isinstance(train.loss_function, SquaredError)):
        # A robust loss is meant to miss the outliers, which would make up most of both losses.
        train = replace(train, y_true=without_outliers(train.y_true))
    baseline = replace(dataset, train=train).baseline
    return in_chunks(train).loss(theta) / baseline if baseline > 0 else 0.0


def loss_over_linear(dataset: Dataset, theta: Array) -> float | None:
    """The held-out loss over a linear model's, if it is clearly higher by a paired t-test."""
    assert dataset.held_out
    clear_gap = CLEAR_GAP * dataset.baseline
    ours = _row_losses(dataset.held_out, theta)
    if ours.sum() <= clear_gap:
        return None
    train = _as_linear(dataset.train)
    theirs = _row_losses(_as_linear(dataset.held_out), _fit_roughly(train))
    gaps = ours - theirs
    standard_error = gaps.std(ddof=1) * np.sqrt(len(gaps))
    is_worse = gaps.sum() > max(clear_gap, STANDARD_ERRORS * standard_error)
    return float(ours.sum() / theirs.sum()) if is_worse else None


def _as_linear(data: DataLoss) -> DataLoss:
    """The same rows, loss and L2 penalty, with no hidden layer."""
    network = replace(data.network, sizes=(data.network.sizes[0], data.network.sizes[-1]))
    penalty = data.penalty and Penalty.on_weights(network, data.penalty.l2.max(), 0, data.X.dtype)
    return replace(data, network=network, penalty=penalty, views=Views())


def _fit_roughly(train: DataLoss) -> Array:
    optimizer, theta = LBFGS(), np.zeros(train.network.n_parameters, train.X.dtype)
    steps = descend(repeat(in_chunks(train)), optimizer, State(theta, optimizer.start(theta)))
    return next(islice(steps, LINEAR_STEPS - 1, None)).theta


def _row_losses(data: DataLoss, theta: Array) -> Array:
    values = data.weight * data.loss_function.value(data.predict(theta), data.y_true)
    return np.asarray(values.sum(axis=1), float)
