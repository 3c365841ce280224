"""Checks of a user's own derivatives. A wrong one would train to a wrong answer, and converge."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gdlearn.activations import SIGMOID, Activation
from gdlearn.differences import TOLERANCE, Slopes, central_difference, compare_slopes
from gdlearn.estimators.gradient_report import GradientReport, report
from gdlearn.estimators.guards import guarded_backprop
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy, Loss
from gdlearn.objective import DataLoss, Function
from gdlearn.penalty import Penalty
from gdlearn.support.types import Array

MOST_PER_ARRAY = 20  # entries of theta, or of each W and b, that are probed
# Both signs, near 0 and far out, so that each branch of a piecewise formula is tried.
POINTS = np.concatenate([-np.geomspace(8, 0.02, 15), np.geomspace(0.02, 8, 15)])


class WrongDerivativeError(ValueError):
    """Its arguments are the derivative's name, such as "loss.gradient", and the report on it."""

    def __str__(self) -> str:
        name, found = self.args
        return (
            f"{name} does not match finite differences.\n{found}\nIf you mean to train "
            f"with it all the same, set {name.partition('.')[0]}.surrogate = True."
        )


@dataclass(frozen=True)
class ByDifferences:
    """A user's loss or activation, with its derivative measured in place of the given one."""

    own: Any

    def value(self, *arrays: Array) -> Any:
        return self.own.value(*arrays)

    def slope(self, h: Array, o: Array) -> Any:
        return central_difference(lambda t: self.value(h + t), np.zeros(1), np.ones(1))

    def gradient(self, y_pred: Array, y_true: Array) -> Any:
        def row_losses(t: Array) -> Any:  # a row's outputs may act together, as under softmax
            return np.sum(self.value(y_pred + t, y_true), axis=1)

        axes = np.eye(y_pred.shape[1])
        return np.column_stack([central_difference(row_losses, 0 * v, v) for v in axes])

    def __repr__(self) -> str:
        return f"ByDifferences({type(self.own).__name__})"


def require_right(name: str, own: Any, check: Callable[[], GradientReport | None]) -> None:
    """Raise if `check` finds the derivative `name` wrong, unless `own` is marked as a surrogate."""
    found = None if getattr(own, "surrogate", False) else check()
    # An approximation, such as the user's own finite differences, is good enough to train with.
    if found is not None and not found.ok and not _is_close(found.given, found.expected):
        raise WrongDerivativeError(name, found)


def _is_close(given: Array, expected: Array) -> bool:
    return bool(np.abs(given - expected).max() < 1e-3 * np.abs(expected).max())


@np.errstate(all="ignore")
def spot_check(function: Function, theta: Array) -> GradientReport | None:
    """One central difference along a random direction. Only if it disagrees, a careful check."""
    f, gradient = function.f, function.df
    v = np.random.default_rng(0).normal(size=len(theta))
    # At a round start such as 0 or 1, a wrong formula often gives the right number.
    theta = theta * (1 + 0.01 * np.abs(v)) + 0.01 * np.abs(v) * (theta == 0)
    with suppress(ValueError, ArithmeticError):  # outside f's domain, or as the first step will say
        g = gradient(theta)
        if abs(central_difference(f, theta, v) - g @ v) <= TOLERANCE * np.linalg.norm(g * v):
            return None
        if f(theta) != f(theta) or (gradient(theta) != g).any():  # noise, added on purpose
            return None
        which = _suspects(f, g, theta, v)
        return report([f"theta[{i}]" for i in which], *compare_slopes(f, gradient, theta, which))
    return None


def _suspects(f: Callable[[Array], float], g: Array, theta: Array, v: Array) -> Array:
    """A few components that hold much of the disagreement, found by halving."""
    which = np.arange(len(theta))
    while len(which) > MOST_PER_ARRAY:
        halves = np.array_split(which, 2)
        parts = [v * np.isin(np.arange(len(v)), half) for half in halves]
        which = halves[np.argmax([abs(central_difference(f, theta, u) - g @ u) for u in parts])]
    return which


@np.errstate(all="ignore")
def spot_check_entries(
    name: str, value: Callable[[Array], Array], slope: Callable[[Array], Array], at: Array
) -> GradientReport | None:
    """The same for a loss or an activation, with respect to each entry of `at`."""
    v = np.random.default_rng(0).normal(size=at.size)
    terms = slope(at).ravel() * v
    measured = central_difference(lambda t: value(t.reshape(at.shape)).sum(), at.ravel(), v)
    is_confirmed = abs(measured - terms.sum()) <= TOLERANCE * np.linalg.norm(terms)
    if is_confirmed or not np.isfinite(measured):
        return None
    return check_entries([f"{name}={x:.3g}" for x in at.flat], value, slope, at)


@np.errstate(all="ignore")
def check_entries(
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


def check_layers(data: DataLoss, l2: float | None, theta: Array, backprop: Any) -> GradientReport:
    """Check `backprop` on these rows, in float64, with the penalty that the user has set."""
    network, theta = data.network, theta.astype(float)
    penalty = Penalty.on_weights(network, l2, 0, float) if l2 else None
    data = replace(data, X=data.X.astype(float), y_true=data.y_true.astype(float), penalty=penalty)
    own = guarded_backprop(backprop, data).df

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
        given, slopes = compare_slopes(data.loss, own, theta, which)
        # In float32, a saturated unit's tiny entries have the rounding error of the large ones.
        slopes = replace(slopes, error=slopes.error + 1e-6 * np.abs(slopes.central).max())
        if not (found := report([*probed], given, slopes, n_rows=data.n_rows)):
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
