"""Does logistic regression have a best answer on these rows?

A row's margins are its own class's logit minus each other one. If some change of theta widens
a margin and narrows none, the classes are separable, wholly or in part. The loss then falls for
ever along that change, and there is no maximum likelihood (Albert and Anderson).
"""

from itertools import islice, repeat

import numpy as np

from gdlearn.descent import descend
from gdlearn.hessian import with_ones
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy
from gdlearn.network import Network
from gdlearn.newton import MAX_PARAMETERS, Newton
from gdlearn.objective import DataLoss
from gdlearn.optimizers import Optimizer, State
from gdlearn.support.arrays import glance, quartiles
from gdlearn.support.types import Array
from gdlearn.training.defaults import for_linear

NEWTON_WORK = 2e10  # rows times parameters squared: about half a second for each step
TRIAL_STEPS = 100
PROOF, AT_REST = 0.5, 1e-3  # for Newton's step, safely under 1; and for L-BFGS's alone
NO_GAIN = 1e-6  # of the summed loss, in which one doubtful row counts about 1


@np.errstate(all="ignore")
def separating_columns(data: DataLoss) -> list[int]:
    """The columns that do most to separate the classes. None do if the maximum exists."""
    is_class = data.y_true > 0
    is_class = np.hstack([~is_class, is_class]) if is_class.shape[1] == 1 else is_class
    if not is_class.any(axis=0).all():  # a class with no rows is lost to any column
        return [0]
    alone = _columns_that_separate_alone(data.X, is_class) if data.network.has_bias else []
    if alone or (direction := _endless_direction(data, is_class)) is None:
        return alone
    sizes = np.abs(direction[: data.X.shape[1]]).max(axis=1) * (np.ptp(data.X, axis=0) > 0)
    return [int(j) for j in np.argsort(-sizes) if sizes[j] >= sizes.max() / 4]


def _columns_that_separate_alone(X: Array, is_class: Array) -> list[int]:
    """Those in which one class lies at or beyond the far end of all the others."""
    ends = np.array([(x.min(axis=0), x.max(axis=0)) for x in (X[rows] for rows in is_class.T)])
    lows, highs = np.sort(ends[:, 0], axis=0), np.sort(ends[:, 1], axis=0)
    others_low = np.where(ends[:, 0] == lows[0], lows[1], lows[0])
    others_high = np.where(ends[:, 1] == highs[-1], highs[-2], highs[-1])
    is_apart = (ends[:, 1] <= others_low) | (ends[:, 0] >= others_high)
    return [int(j) for j in np.flatnonzero(is_apart.any(axis=0) & (lows[0] < highs[-1]))]


def _endless_direction(data: DataLoss, is_class: Array) -> Array | None:
    """A trial descent. It settles if the maximum exists, and otherwise shows the way on for ever.

    If Newton's step changes no margin by as much as 1, that proves the maximum to exist. Where
    Newton's method costs too much, L-BFGS must come to rest, and a doubt counts as separation.
    """
    # Neither a column's units nor a row's length changes a margin's sign. With the usual cells
    # near 1 and every row of length 1, a wild cell cannot drown the others.
    low, median, high = quartiles(with_ones(data, glance(data.n_rows)))
    A, spread = with_ones(data, slice(None)), np.where(high > low, high - low, 1)
    A[:, :-1] -= median[:-1] * data.network.has_bias
    A /= spread
    A /= np.maximum(np.linalg.norm(A, axis=1, keepdims=True), np.finfo(float).tiny)
    y_true, n = data.y_true.astype(float), data.n_rows
    network = Network((A.shape[1], y_true.shape[1]), has_bias=False)
    loss = BinaryCrossEntropy() if y_true.shape[1] == 1 else CrossEntropy()
    trial, theta = DataLoss(network, loss, A, y_true, n, 1.0), np.zeros(network.n_parameters)

    endless = None
    for optimizer, at_rest in _stages(trial):  # the last stage decides
        steps = descend(repeat(trial), optimizer, State(theta, optimizer.start(theta)))
        for state in islice(steps, TRIAL_STEPS):
            direction = state.memory["direction"]
            margins, changes = _margins(trial.predict(np.array([theta, direction])), is_class)
            if margins.min() >= 0 and margins.any():
                return theta.reshape(network.sizes)
            endless = None if np.abs(changes).max() < at_rest else direction.reshape(network.sizes)
            if endless is None or -state.memory["gradient"] @ direction < NO_GAIN:
                break
    return endless


def _stages(trial: DataLoss) -> list[tuple[Optimizer, float]]:
    """The rules to run in turn, each until its step changes no margin by the number beside it."""
    usual, size = for_linear(trial), trial.network.n_parameters
    if size > MAX_PARAMETERS or trial.n_rows * size**2 > NEWTON_WORK:
        return [(usual, AT_REST)]
    return [(optimizer, PROOF) for optimizer in dict.fromkeys([usual, Newton()])]


def _margins(logits: Array, is_class: Array) -> Array:
    """Shaped like the logits, (..., rows, outputs). A row's margin over its own class is 0."""
    if logits.shape[-1] == 1:
        return np.where(is_class[:, 1:], logits, -logits)
    own = logits[..., np.arange(len(is_class)), is_class.argmax(axis=1), None]
    return np.asarray(own - logits)
