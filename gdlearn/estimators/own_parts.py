"""Before a fit: a quick check of the user's own activation, loss and backpropagation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gdlearn.activations import Activation
from gdlearn.estimators import guards
from gdlearn.estimators.derivatives import POINTS, check_layers, require_right, spot_check_entries
from gdlearn.estimators.options import Options
from gdlearn.estimators.scaling import InUserUnits
from gdlearn.losses import Loss
from gdlearn.objective import DataLoss, Objective
from gdlearn.support.types import Array
from gdlearn.training.dataset import Dataset

MOST_TARGETS = 60  # cells of y_true that a check takes, in whole rows


def check_activation(f: Activation) -> None:
    if isinstance(f, guards.GuardedActivation):
        pair = f.value, lambda h: f.slope(h, f.value(h))
        check = partial(spot_check_entries, "h", *pair, POINTS[:, None])
        require_right("activation.slope", f.own, check)


def check_loss(loss: Loss, y_true: Array, takes_logits: bool) -> None:
    """On some of the real targets, with outputs that lie among them."""
    if guards.is_built_in(loss):
        return
    low, high = (-3, 3) if takes_logits else (y_true.min(axis=0), y_true.max(axis=0))
    y_true, own = y_true[_some_rows(y_true)].astype(float), guards.GuardedLoss(loss)
    share = np.random.default_rng(1).uniform(0.05, 0.95, y_true.shape)
    y_pred = np.where(low < high, low + share * (high - low), low - share * np.where(low, low, -1))
    pair = partial(own.value, y_true=y_true), partial(own.gradient, y_true=y_true)
    require_right("loss.gradient", loss, partial(spot_check_entries, "y_pred", *pair, y_pred))


def check_backprop(options: Options, data: DataLoss, theta: Array) -> None:
    if options.backprop is not None:
        batch = data.on(_some_rows(data.y_true))
        check = partial(check_layers, batch, options.l2, theta, options.backprop)
        require_right("backprop", options.backprop, check)


def backprop_for(dataset: Dataset, options: Options) -> Callable[[DataLoss], Objective]:
    """What gives a batch the user's gradient, if that function sees all that the loss needs."""
    if options.dropout or np.ndim(dataset.train.weight):
        raise ValueError("backprop gets no masks or weights, so use no dropout and no row weights.")
    if isinstance(dataset.train.loss_function, InUserUnits):
        raise ValueError(
            "backprop would get standardized targets, but this loss works in y's own units. Set "
            "standardize=False."
        )
    # The user's function cannot know of an l2 that gdlearn chose.
    return partial(guards.guarded_backprop, options.backprop, adds_penalty=options.l2 is None)


def _some_rows(y_true: Array) -> Array:
    n_rows = min(len(y_true), max(MOST_TARGETS // y_true.shape[1], 2))
    return np.random.default_rng(0).choice(len(y_true), n_rows, replace=False)
