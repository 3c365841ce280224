"""One update, worked out by the same calls that training makes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gdlearn import activations, adaptive, losses
from gdlearn.curvature import is_textbook
from gdlearn.estimators.base import Estimator, check_model
from gdlearn.estimators.problem import Problem
from gdlearn.network import Layer, backward, forward
from gdlearn.objective import DataLoss
from gdlearn.support.types import Array
from gdlearn.teaching.worksheet import Line, Worksheet, digits
from gdlearn.training.state import TrainingState

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# For each activation: its name, and its slope in terms of its input h and its output o.
ACTIVATIONS: dict[type, tuple[str, str]] = {
    activations.Sigmoid: ("sigmoid({h})", " * {o} * (1 - {o})"),
    activations.Tanh: ("tanh({h})", " * (1 - {o}^2)"),
    activations.ReLU: ("max({h}, 0)", " * ({h} > 0)"),
    activations.Identity: ("{h}", ""),
}
OWN_ACTIVATION = ("f({h})", " * f'({h})")
LOSSES: dict[type, tuple[str, str]] = {
    losses.SquaredError: ("(y - r)^2 / 2", "(y - r)"),
    losses.AbsoluteError: ("|y - r|", "sign(y - r)"),
    losses.Huber: ("huber(y - r)", "clip(y - r)"),
    losses.BinaryCrossEntropy: ("-r log p - (1 - r) log(1 - p)", "(p - r)"),
    losses.CrossEntropy: ("-r log p", "(p - r)"),
}
OWN_LOSS = ("loss(y, r)", "loss'(y, r)")
RULES: dict[type, str] = {
    adaptive.AdaGrad: "-eta * {g} / (sqrt(square) + eps)",
    adaptive.RMSProp: "-eta * {g} / (sqrt(square) + eps)",
    adaptive.Adam: "-eta * mean / (1 - beta1^k) / (sqrt(square / (1 - beta2^k)) + eps)",
    adaptive.RestartedGD: "k / (k + 3) * velocity - eta * {g}",
}
MEMORIES: dict[tuple[type, str], str] = {
    (adaptive.AdaGrad, "square"): "old + ({g})^2",
    (adaptive.RMSProp, "square"): "alpha * old + (1 - alpha) * ({g})^2",
    (adaptive.Adam, "mean"): "beta1 * old + (1 - beta1) * {g}",
    (adaptive.Adam, "square"): "beta2 * old + (1 - beta2) * ({g})^2",
    (adaptive.RestartedGD, "velocity"): "k / (k + 3) * old - eta * {g}",
}


def explain(model: Estimator, X: ArrayLike, y: ArrayLike) -> Worksheet:
    """The model's next update as a hand calculation. The model is left as it is.

    For an unfitted model that is the first update, and for a fitted one the update that
    `warm_start` would make next.
    """
    problem = check_model(model)._problem(X, y, resume=True)
    setup, state = problem.begin()
    assert setup.dataset
    job, data = Job(problem, setup, state.copy()), setup.dataset.train
    theta = job.run.theta
    rows = None if setup.is_full_batch else next(setup.sampler(state.copy()).rows(state.step))
    batch = data if rows is None else data.on(rows)
    x, r, layers = batch.X, batch.y_true, data.network.layers(theta)
    with np.errstate(all="ignore"):
        h, o = forward(layers, x)
        dL_dy = batch.weight * data.loss_function.gradient(o[-1], r)
        deltas = backward(layers, h, o, dL_dy, data.network.layers(0 * theta))[::-1]
        g = batch.gradient(theta).copy()
        update, new_theta = _update(job, g)
        sections = {
            "Given": [Line("x", "", x.copy()), Line("r", "", r.copy()), *_parts(job, theta, "{}")],
            "Forward": _forward(layers, h, o),
            "Loss": _loss(job, batch, o[-1]),
            "Backward": _backward(job, layers, o, dL_dy, deltas, g),
            "Update": update,
        }
        loss_after = np.array(batch.loss(new_theta))
        sections["Result"] = [Line("L new", "L of the same rows at the new weights", loss_after)]
        if problem.options.standardize:
            in_user_units = problem.scaling.to_user(data.network, new_theta)
            sections["Result"] += _parts(job, in_user_units, "{} in your units")
    title = f"Update {state.step + 1} of {type(model).__name__}, by {setup.optimizer!r}"
    return Worksheet(title, _notes(job, rows), sections)


class Job(NamedTuple):
    problem: Problem
    setup: Any
    run: TrainingState


def _notes(job: Job, rows: Array | None) -> list[str]:
    problem, options = job.problem, job.problem.options
    which = "every row" if rows is None else f"row(s) {_some(rows.tolist())}"
    source = "training data" if problem.dataset.validation else "data"
    notes = [f"It takes {which} of the {source}. x holds the inputs and r the targets."]
    if names := problem.schema.feature_names:
        notes.append(f"The columns of x are {_some(names)}.")
    if (classes := problem.schema.classes) is not None:
        notes.append(f"A 1 in r marks the class {_some(classes.tolist()[len(classes) == 2 :])}.")
    if options.standardize:
        notes.append("The numbers are standardized. To work on raw ones, set standardize=False.")
    is_random = rows is not None or (options.init is None and not problem.network.is_linear)
    if is_random and options.seed is None and job.run.step == 0:
        notes.append("Set random_state for `fit` to make this very update.")
    if job.run.result()[1] not in (None, job.run.step):
        notes.append("The run goes on from its last weights, not from the best ones that it kept.")
    return notes


def _some(items: Sequence[object]) -> str:
    return ", ".join(map(repr, items[:6])) + ", ..." * (len(items) > 6)


def _names(job: Job, vector: Array) -> dict[str, Array]:
    """A vector shaped like theta, taken apart into W1, b1, W2, ..."""
    network = job.problem.network
    parts: dict[str, Array] = {}
    for l, (W, b, _) in enumerate(network.layers(vector.copy()), start=1):
        parts |= {f"W{l}": W, f"b{l}": b[0]} if network.has_bias else {f"W{l}": W}
    return parts


def _parts(job: Job, vector: Array, symbol: str) -> list[Line]:
    return [Line(symbol.format(name), "", part) for name, part in _names(job, vector).items()]


def _output(l: int, n_layers: int) -> str:
    return "x" if l == 0 else "y" if l == n_layers else f"o{l}"


def _factor(x: float) -> str:
    return f"({digits(x)})" if x < 0 else digits(x)


def _products(a: Array, b: Array) -> str:
    """a . b, term by term."""
    terms = [f"{_factor(p)} * {_factor(q)}" for p, q in zip(a[:4], b[:4], strict=True)]
    return " + ".join(terms + ["..."] * (len(a) > 4))


def _forward(layers: list[Layer], h: list[Array], o: list[Array]) -> list[Line]:
    lines, n = [], len(layers)
    for l, (W, b, f) in enumerate(layers, start=1):
        has_bias = b.base is not None  # without one, b is not a view into theta
        worked = _products(o[l - 1][0], W[:, 0]) + f" + {_factor(b[0, 0])}" * has_bias
        formula = f"{_output(l - 1, n)} @ W{l}" + f" + b{l}" * has_bias
        lines.append(Line(f"h{l}", formula, h[l - 1], worked))
        name = ACTIVATIONS.get(type(f), OWN_ACTIVATION)[0]
        lines.append(Line(_output(l, n), name.format(h=f"h{l}"), o[l]))
    return lines


def _loss(job: Job, batch: DataLoss, y: Array) -> list[Line]:
    lines, kind = [], type(batch.loss_function)
    if kind is losses.CrossEntropy:
        lines.append(Line("p", "softmax(y)", losses.softmax(y)))
    elif kind is losses.BinaryCrossEntropy:
        lines.append(Line("p", "sigmoid(y)", activations.SIGMOID.value(y)))
    lines.append(
        Line("E", LOSSES.get(kind, OWN_LOSS)[0], batch.loss_function.value(y, batch.y_true))
    )
    formula = "sum(E)" + _divisor(batch, len(y))
    formula += f" + {digits(job.setup.dataset.l2)} / 2 * sum(W^2)" * bool(job.setup.dataset.l2)
    return [*lines, Line("L", formula, np.array(batch.loss(job.run.theta)))]


def _divisor(data: DataLoss, n_rows: int) -> str:
    return f" / {n_rows}" if data.is_mean and n_rows > 1 else ""


def _backward(
    job: Job, layers: list[Layer], o: list[Array], dL_dy: Array, deltas: list[Array], g: Array
) -> list[Line]:
    data, n, gradients = job.setup.dataset.train, len(layers), _names(job, g)
    formula = LOSSES.get(type(data.loss_function), OWN_LOSS)[1] + _divisor(data, len(dL_dy))
    lines = [Line("dL/dy", formula, dL_dy)]
    for l in range(n, 0, -1):
        slope = ACTIVATIONS.get(type(layers[l - 1].f), OWN_ACTIVATION)[1]
        arriving = "dL/dy" if l == n else f"(delta{l + 1} @ W{l + 1}^T)"
        delta = deltas[l - 1]
        lines.append(Line(f"delta{l}", arriving + slope.format(h=f"h{l}", o=_output(l, n)), delta))
        formula, worked = (
            f"{_output(l - 1, n)}^T @ delta{l}",
            _products(o[l - 1][:, 0], delta[:, 0]),
        )
        if job.setup.dataset.l2:
            formula += f" + {digits(job.setup.dataset.l2)} * W{l}"
            worked += f" + {digits(job.setup.dataset.l2)} * {_factor(layers[l - 1].W[0, 0])}"
        lines.append(Line(f"dL/dW{l}", formula, gradients[f"W{l}"], worked))
        if data.network.has_bias:
            lines.append(Line(f"dL/db{l}", f"delta{l}, summed over rows", gradients[f"b{l}"]))
    return lines


def _update(job: Job, g: Array) -> tuple[list[Line], Array]:
    optimizer, run, rule = job.setup.optimizer, job.run, type(job.setup.optimizer)
    old = {
        key: _names(job, v)
        for key, v in run.memory.items()
        if np.shape(v) == g.shape and key != "k"
    }
    moved = replace(run, theta=run.theta.copy())
    step = optimizer.step(next(job.setup.batches(run.copy())), g.copy(), moved)
    change = np.asarray(moved.theta - run.theta + step, g.dtype)
    new = {key: _names(job, run.memory[key]) for key in old}
    before, changes, after = (_names(job, v) for v in (run.theta, change, run.theta + change))

    lines = [Line("eta", "the learning rate", np.array(optimizer.rate(run.step)))]
    if "k" in run.memory:
        lines.append(Line("k", "the rule's step count", run.memory["k"].copy()))
    momentum = getattr(optimizer, "momentum", 0.0)
    for name in before:
        dL, formula = f"dL/d{name}", RULES.get(rule, "your rule's change")
        if is_textbook(optimizer) and momentum:
            term = momentum * old["velocity"][name]
            lines.append(Line(f"momentum term {name}", f"{digits(momentum)} * old velocity", term))
            formula = "momentum term - eta * {g}"
            if getattr(optimizer, "nesterov", False):
                lines.append(Line(f"velocity {name}", formula.format(g=dL), new["velocity"][name]))
                formula = f"{digits(momentum)} * velocity - eta * {{g}}"
        elif is_textbook(optimizer):
            formula = "-eta * {g}"
        else:
            for key in old:
                how = MEMORIES.get((rule, key), "").format(g=dL)
                lines.append(Line(f"{key} {name}", how, new[key][name]))
        lines.append(Line(f"change {name}", formula.format(g=dL), changes[name]))
        worked = f"{digits(before[name].flat[0])} + {_factor(changes[name].flat[0])}"
        lines.append(Line(f"{name} new", f"{name} + change", after[name], worked))
    return lines, run.theta + change
