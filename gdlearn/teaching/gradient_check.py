"""Is this gradient right? Finite differences say, and the pattern of errors says what is wrong."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.differences import Slopes, measure_slopes
from gdlearn.estimators import guards
from gdlearn.estimators.base import Estimator, check_model
from gdlearn.estimators.job import Job
from gdlearn.estimators.starts import read_layers
from gdlearn.objective import DataLoss
from gdlearn.support.text import table
from gdlearn.support.types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MOST_PER_ARRAY = 20  # entries of each W and b that are probed in a network


@dataclass(frozen=True, eq=False, repr=False)
class GradientReport:
    """`ok` says whether the gradient is right, and `message` names the likely mistake.

    names, given, expected: the components checked, the learner's values and the measured ones.
    wrong: the positions at which they disagree.
    layer: for a network, the first wrong layer on the way back, counted from 1 at the input.
    """

    ok: bool
    message: str
    names: list[str]
    given: Array
    expected: Array
    wrong: Array
    layer: int | None = None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        rows = [
            [self.names[i], f"{self.given[i]:.6g}", f"{self.expected[i]:.6g}"]
            for i in self.wrong[:8]
        ]
        listing = "\n" + table([["", "yours", "measured"], *rows]) if rows else ""
        return fill(self.message, 96, break_on_hyphens=False) + listing


def check_gradient(
    f: Callable[[Array], Any], gradient: Callable[[Array], Any], theta: ArrayLike
) -> GradientReport:
    """Compare `gradient(theta)` with how f really changes around theta."""
    point = guards.read_vector("theta", theta)
    value, given = guards.guarded_function(f), guards.guarded_gradient(gradient)(point).copy()
    with np.errstate(all="ignore"):
        is_single = np.asarray(f(point.copy())).dtype == np.float32
    slopes = measure_slopes(value, point, range(len(point)), np.float32 if is_single else float)
    names = [f"theta[{i}]" for i in range(len(point))]
    wrong = np.flatnonzero(~slopes.admit(given))
    if len(wrong):
        message = f"The gradient is wrong. {_mistake(names, given, slopes)}"
    else:
        message = _approval(names, slopes)
    return GradientReport(not len(wrong), message, names, given, slopes.central, wrong)


def check_backprop(
    model: Estimator, X: ArrayLike, y: ArrayLike, gradients: Callable[..., Any]
) -> GradientReport:
    """Check your own backpropagation, and name the layer where it first goes wrong.

    `gradients(layers, x, r)` is given [(W, b), ...], the inputs (rows, features) and the
    targets (rows, outputs). It returns [(dL/dW, dL/db), ...] of the model's loss, with its
    reduction and L2. The weights are the model's start, or its present ones if it is fitted.
    All numbers are those that the descent sees, so standardized unless `standardize=False`.
    """
    if not callable(gradients):
        raise TypeError("gradients must be a function (layers, x, r) that returns [(dW, db), ...].")
    job = Job.prepare(*check_model(model)._pose(X, y, resume=True))
    theta = job.run.result()[0].astype(float)
    data, network = job.problem.data, job.problem.data.network
    x, r = guards.read_only(data.X.astype(float)), guards.read_only(data.r.astype(float))
    exact = DataLoss(network, data.loss, x, r, data.mean, data.l2, data.units)
    pairs = [(W, b) for W, b, _ in network.layers(theta.copy())]
    own = read_layers("what gradients returns", gradients(pairs, x, r), network)

    # Backpropagation starts at the output, and a mistake spoils every layer after it on the way.
    positions = network.layers(np.arange(len(theta)))
    names: list[str] = []
    checked = []
    for l in range(len(positions), 0, -1):
        W, b, _ = positions[l - 1]
        probed = _some_entries(f"W{l}", W) | (_some_entries(f"b{l}", b) if network.has_bias else {})
        given = own[list(probed.values())]
        slopes = measure_slopes(lambda t: exact.measure(t)[0], theta, probed.values())
        if len(wrong := np.flatnonzero(~slopes.admit(given))):
            names = list(probed)
            where = f"The gradient first goes wrong in layer {l} of {len(positions)}."
            words = _mistake(names, given, slopes, len(x)), _hint(l, len(positions), names, wrong)
            message = " ".join([where, *words])
            return GradientReport(False, message, names, given, slopes.central, wrong, l)
        names += probed
        checked.append([given, slopes.central])
    message = (
        f"The gradient is right in every layer ({len(names)} of {len(theta)} entries checked)."
    )
    given, expected = np.hstack(checked)
    return GradientReport(True, message, names, given, expected, wrong)


def _some_entries(symbol: str, positions: Array) -> dict[str, int]:
    """The names of some entries of a W or b, with their positions in theta."""
    chosen = np.sort(np.random.default_rng(0).permutation(positions.size)[:MOST_PER_ARRAY])
    indices = np.transpose(np.unravel_index(chosen, positions.shape)).tolist()
    return {
        f"{symbol}[{','.join(map(str, index))}]": int(positions[tuple(index)]) for index in indices
    }


def _listed(names: list[str], which: Array) -> str:
    chosen = [name for name, is_chosen in zip(names, which, strict=True) if is_chosen]
    return ", ".join(chosen[:6]) + (f" and {len(chosen) - 6} more" if len(chosen) > 6 else "")


def _approval(names: list[str], slopes: Slopes) -> str:
    if slopes.is_kink.any():
        return (
            f"The gradient will do, but f has a kink here in {_listed(names, slopes.is_kink)}: "
            "any value between the slopes on its two sides passes. Check at another point too."
        )
    if (np.abs(slopes.central) <= slopes.error).all():
        return "The gradient is right. It is zero here, as wrong ones may be: check elsewhere too."
    return "The gradient is right: it agrees with finite differences."


def _mistake(names: list[str], given: Array, slopes: Slopes, n_rows: int | None = None) -> str:
    is_wrong = ~slopes.admit(given)
    if not np.isfinite(given).all():
        return f"It is not finite in {_listed(names, ~np.isfinite(given))}."
    if slopes.is_kink[is_wrong].all():
        return (
            f"f has a kink here in {_listed(names, is_wrong)}, and the value given is not between "
            "the slopes on its two sides. Check at another point too."
        )
    clearest = np.argmax(is_wrong * np.abs(slopes.central) / np.maximum(slopes.error, 1e-300))
    factor = given[clearest] / slopes.central[clearest] if slopes.central[clearest] else np.inf
    where = f"It differs in {_listed(names, is_wrong)}"
    if not given[is_wrong].any():
        return f"{where}, where it is zero: a term is missing."
    if factor and np.isfinite(factor):
        is_explained = slopes.admit(given / factor, slack=10)
        if is_explained.all() and (is_wrong.sum() > 1 or _is_familiar(factor)):
            return _constant_factor(factor, n_rows)
        if is_explained[is_wrong].all() and _is_familiar(factor):
            return f"{where} only. {_constant_factor(factor, n_rows)}"
    if len(given) > 1 and slopes.admit(np.sort(given)[slopes.central.argsort().argsort()]).all():
        return f"{where}: the values are right but in the wrong order. Is something transposed?"
    return f"{where}, and not by one constant factor."


def _is_familiar(factor: float) -> bool:
    """Whether it is a whole number, or one over a whole number."""
    size = max(abs(factor), 1 / abs(factor))
    return size < 1e7 and abs(size - round(size)) <= min(1e-5 * size, 0.05)


def _constant_factor(factor: float, n_rows: int | None) -> str:
    size, words = max(abs(factor), 1 / abs(factor)), []
    if factor < 0:
        words.append("Its sign is flipped: it points downhill, and a gradient points uphill.")
    if abs(size - 1) > 1e-5 or factor > 0:
        words.append(
            f"It is too {'large' if abs(factor) > 1 else 'small'} by a factor of {size:.6g}."
        )
    if _is_familiar(size) and round(size) == 2:
        words.append("Look for a 1/2 in the loss, or the 2 from differentiating a square.")
    if _is_familiar(size) and round(size) == n_rows != 1:
        words.append("That is the number of rows: a sum and a mean are mixed up.")
    elif _is_familiar(size) and round(size) > 2 and n_rows is None:
        words.append("If that is the number of rows, a sum and a mean are mixed up.")
    return " ".join(words)


def _hint(l: int, n_layers: int, names: list[str], wrong: Array) -> str:
    if len(symbols := {names[i][0] for i in wrong}) == 1 and names[-1][0] == "b":
        if symbols == {"b"}:
            return f"dL/dW{l} is right, so the delta is too: dL/db{l} is its sum over rows."
        return f"dL/db{l} is right, so the delta is too: dL/dW{l} is input^T @ delta, plus any L2."
    if l == n_layers:
        return "The output delta is dL/dy times the output's slope: y (1 - y) for a sigmoid."
    return (
        f"The layers after it are right, so look at how the delta passes back: delta{l} = "
        f"(delta{l + 1} @ W{l + 1}^T) * f'(h{l})."
    )
