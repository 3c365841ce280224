"""Is this derivative right? Finite differences say: for a function, a part or a whole network."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.activations import SIGMOID, Activation
from gdlearn.differences import Slopes, compare_slopes
from gdlearn.estimators import guards
from gdlearn.estimators.base import Estimator, check_model
from gdlearn.estimators.starts import read_layers
from gdlearn.inputs.tables import read_table
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy, Loss
from gdlearn.support.types import Array
from gdlearn.teaching.gradient_report import GradientReport, report

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MOST_PER_ARRAY = 20  # entries of each W and b that are probed in a network
# Both signs, near 0 and far out, so that each branch of a piecewise formula is tried.
POINTS = np.concatenate([-np.geomspace(8, 0.02, 15), np.geomspace(0.02, 8, 15)])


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
    found = _check_entries(names, f.value, lambda h: f.slope(h, f.value(h)), at)
    if not found and _check_entries(names, f.value, lambda h: f.slope(f.value(h), h), at):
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
    return _check_entries(names, lambda y: own.value(y, true), lambda y: own.gradient(y, true), at)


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


@np.errstate(all="ignore")
def _check_entries(
    names: list[str], value: Callable[[Array], Array], slope: Callable[[Array], Array], at: Array
) -> GradientReport:
    """Check the gradient of the sum of value(at), with respect to each entry of `at`."""
    at = at.astype(float)
    if not np.isfinite(here := value(at)).all():
        raise ValueError("The value is not finite at every point tried. Give points of your own.")
    found = compare_slopes(
        lambda t: float((value(t.reshape(at.shape)) - here).sum()),  # the other entries cancel
        lambda t: slope(t.reshape(at.shape)).ravel(),
        at.ravel(),
        np.arange(at.size),
    )
    return report(names, *found, n_rows=len(at))


def check_backprop(
    model: Estimator, X: ArrayLike, y: ArrayLike, gradients: Callable[..., Any]
) -> GradientReport:
    """Check your own backpropagation, and name the layer where it first goes wrong.

    `gradients(layers, x, y_true)` is given [(W, b), ...], the inputs (rows, features) and the
    targets (rows, outputs). It returns [(dL/dW, dL/db), ...] of the model's loss, with its
    reduction and L2. The weights are the model's start, or its present ones if it is fitted.
    All numbers are those that the descent sees, so standardized unless `standardize=False`.
    """
    if not callable(gradients):
        raise TypeError("gradients must be a function (layers, x, r) that returns [(dW, db), ...].")
    setup, state = check_model(model)._problem(X, y, resume=True).begin()
    assert setup.dataset
    theta, data = state.result()[0].astype(float), setup.dataset.train
    x, r = guards.read_only(data.X.astype(float)), guards.read_only(data.y_true.astype(float))
    network, exact = data.network, replace(data, X=x, y_true=r)

    def own(theta: Array) -> Array:
        pairs = [(W, b[0]) for W, b, _ in network.layers(theta.copy())]
        return read_layers("what gradients returns", gradients(pairs, x, r), network)

    # Backpropagation starts at the output, and a mistake spoils every layer after it on the way.
    positions = network.layers(np.arange(len(theta)))
    names: list[str] = []
    passed = []
    for l in range(len(positions), 0, -1):
        W, b, _ = positions[l - 1]
        probed = _some_entries(f"W{l}", W) | (
            _some_entries(f"b{l}", b[0]) if network.has_bias else {}
        )
        which = np.array([*probed.values()])
        given, slopes = compare_slopes(exact.loss, own, theta, which)
        # In float32, a saturated unit's tiny entries have the rounding error of the large ones.
        slopes = replace(slopes, error=slopes.error + 1e-6 * np.abs(slopes.central).max())
        if not (found := report([*probed], given, slopes, n_rows=len(x))):
            where = f"first goes wrong in layer {l} of {len(positions)}"
            hint = _hint(found, l, len(positions), network.output_activation, data.loss_function)
            message = f"{found.message.replace('is wrong', where, 1)} {hint}"
            return replace(found, message=message, layer=l)
        names += probed
        passed.append([given, slopes.central, slopes.half_jump, slopes.error])
    given, *measured = np.hstack(passed)
    scope = f" in every layer ({len(names)} of {len(theta)} entries checked)"
    return report(names, given, Slopes(*measured), scope=scope)


def _some_entries(symbol: str, positions: Array) -> dict[str, int]:
    """The names of some entries of a W or b, with their positions in theta."""
    chosen = np.sort(np.random.default_rng(0).permutation(positions.size)[:MOST_PER_ARRAY])
    indices = np.transpose(np.unravel_index(chosen, positions.shape)).tolist()
    return {
        f"{symbol}[{','.join(map(str, index))}]": int(positions[tuple(index)]) for index in indices
    }


def _hint(found: GradientReport, l: int, n_layers: int, output: Activation, loss: Loss) -> str:
    if len(symbols := {found.names[i][0] for i in found.wrong}) == 1 and "b" in found.names[-1]:
        if symbols == {"b"}:
            return f"dL/dW{l} is right, so the delta is too: dL/db{l} is its sum over rows."
        return f"dL/db{l} is right, so the delta is too: dL/dW{l} is input^T @ delta, plus any L2."
    if l < n_layers:
        return (
            f"The layers after it are right, so look at how the delta passes back: delta{l} = "
            f"(delta{l + 1} @ W{l + 1}^T) * f'(h{l})."
        )
    if isinstance(loss, CrossEntropy | BinaryCrossEntropy):
        f = "softmax" if isinstance(loss, CrossEntropy) else "sigmoid"
        return (
            f"Under cross-entropy the {f}'s slope cancels: the output delta is {f}(h{l}) - y_true."
        )
    if output == SIGMOID:
        return "The output delta is dL/dy_pred times the sigmoid's slope, y_pred (1 - y_pred)."
    return "The output is the identity, with slope 1, so the output delta is dL/dy_pred itself."
