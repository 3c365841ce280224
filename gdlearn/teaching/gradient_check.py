"""Is this derivative right? Finite differences say: for a function, a part or a whole network."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.activations import SIGMOID, Activation
from gdlearn.differences import compare_slopes
from gdlearn.estimators import guards
from gdlearn.estimators.base import Estimator, check_model
from gdlearn.estimators.derivatives import POINTS, check_entries, check_layers
from gdlearn.estimators.gradient_report import GradientReport, report
from gdlearn.estimators.scaling import InUserUnits
from gdlearn.inputs.tables import read_table
from gdlearn.losses import Loss
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def check_gradient(
    f: Callable[[Array], Any], gradient: Callable[[Array], Any], theta: ArrayLike
) -> GradientReport:
    """Compare `gradient(theta)` with how f really changes around theta."""
    point = guards.read_vector("theta", theta)
    which = np.arange(len(point))
    pair = guards.guarded_function(f), guards.guarded_gradient(gradient)
    return report([f"theta[{i}]" for i in which], *compare_slopes(*pair, point, which))


def check_activation(activation: Activation, h: ArrayLike | None = None) -> GradientReport:
    """Compare `activation.slope(h, o)` with how `activation.value(h)` changes.

    h: the inputs to try. None tries 30, from -8 to 8.
    """
    if isinstance(activation, type) or not isinstance(activation, Activation):
        raise TypeError("activation must be an object with value(h) and slope(h, o).")
    f, at = guards.GuardedActivation(activation), read_table("h", POINTS if h is None else h).values
    names = [f"slope({x:.3g})" for x in at.flat]
    found = check_entries(names, f.value, lambda h: f.slope(h, f.value(h)), at)
    if not found and check_entries(names, f.value, lambda h: f.slope(f.value(h), h), at):
        swapped = "The slope is wrong: it mixes up the input h and the output o = value(h)."
        return replace(found, message=swapped)
    return found


def check_loss(
    loss: Loss, y_pred: ArrayLike | None = None, y_true: ArrayLike | None = None
) -> GradientReport:
    """Compare `loss.gradient(y_pred, y_true)` with how `loss.value(y_pred, y_true)` changes.

    y_pred, y_true: the pairs to try, both (rows, outputs). None tries 30 that suit the loss.
    """
    if isinstance(loss, type) or not isinstance(loss, Loss):
        raise TypeError("loss must be an object with value and gradient, of (y_pred, y_true).")
    own = guards.GuardedLoss(loss)
    if y_pred is None and y_true is None:
        at, true = _pairs_for(own)
    else:
        at, true = read_table("y_pred", y_pred).values, read_table("y_true", y_true).values
        if at.shape != true.shape:
            raise ValueError(f"y_pred is {at.shape} and y_true {true.shape}. Give them one shape.")
    names = [f"gradient({p:.3g}, {t:.3g})" for p, t in zip(at.flat, true.flat, strict=True)]
    return check_entries(names, lambda y: own.value(y, true), lambda y: own.gradient(y, true), at)


@np.errstate(all="ignore")
def _pairs_for(loss: Loss) -> tuple[Array, Array]:
    """y_pred and y_true in the loss's domain: any numbers, positive ones, or probabilities."""
    x, other = (np.random.default_rng(seed).permutation(POINTS).reshape(-1, 3) for seed in (0, 1))
    one_hot, p = np.eye(3)[other.argmax(axis=1)], SIGMOID.value(x)
    choices = [(x, one_hot), (np.abs(x), one_hot), (p, one_hot)]
    if not loss.value(np.abs(x), np.abs(x)).any():  # it measures errors, so any target will do
        choices = [(x**3, other), (x, other), (np.abs(x), np.abs(other)), *choices]
    for y_pred, y_true in choices:
        values = loss.value(y_pred, y_true)
        is_clipped = (values == loss.value(y_pred.clip(0, 1), y_true)).all()
        if np.isfinite(values).all() and not is_clipped:
            break
    return y_pred, y_true


def check_backprop(
    model: Estimator, X: ArrayLike, y: ArrayLike, gradients: Callable[..., Any]
) -> GradientReport:
    """Check your own backpropagation, and name the layer where it first goes wrong.

    `gradients(layers, x, y_true)` is given [(W, b), ...], the inputs (rows, features) and the
    targets (rows, outputs). It returns [(dL/dW, dL/db), ...] of the model's loss, with its
    reduction and `l2`. The weights are the model's start, or its present ones if it is fitted.
    All numbers are those that the descent sees, so standardized unless `standardize=False`.
    """
    problem = check_model(model)._problem(X, y, resume=True)
    data, theta = problem.dataset.train, problem.begin()[1].result()[0]
    if isinstance(data.loss_function, InUserUnits):  # the learner cannot know of that conversion
        data = replace(data, loss_function=data.loss_function.loss)
    return check_layers(data, problem.options.l2, theta, gradients)
