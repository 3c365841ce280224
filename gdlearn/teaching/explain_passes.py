"""The lines of a worksheet from the rows to the gradient: forward, the loss, and backward."""

from dataclasses import replace

import numpy as np

from gdlearn import activations, losses
from gdlearn.dropout import Dropped
from gdlearn.estimators.scaling import InUserUnits
from gdlearn.network import Layer, backward, forward
from gdlearn.objective import DataLoss
from gdlearn.support.types import Array
from gdlearn.teaching.worksheet import Line, digits, zeroed

# Each activation, and the factor that its slope is, in terms of its input h and its output o.
ACTIVATIONS: dict[type, tuple[str, str]] = {
    activations.Sigmoid: ("sigmoid({h})", " * {o} * (1 - {o})"),
    activations.Tanh: ("tanh({h})", " * (1 - {o}^2)"),
    activations.ReLU: ("max({h}, 0)", " * ({h} > 0)"),
    activations.Identity: ("{h}", ""),
}
# Each loss and its derivative.
LOSSES: dict[type, tuple[str, str]] = {
    losses.SquaredError: ("(y_pred - y_true)^2 / 2", "(y_pred - y_true)"),
    losses.AbsoluteError: ("|y_pred - y_true|", "sign(y_pred - y_true)"),
    losses.Huber: ("clipped * (error - clipped / 2)", "clipped"),
    losses.BinaryCrossEntropy: ("-y_true * log(p) - (1 - y_true) * log(1 - p)", "(p - y_true)"),
    losses.CrossEntropy: ("-y_true * log(p)", "(p - y_true)"),
}


def work_out_passes(
    batch: DataLoss, theta: Array
) -> tuple[dict[str, list[Line]], dict[str, Array], Array]:
    """The sections, the values that have no line of their own, and the gradient g."""
    x, y_true = (zeroed(a, np.abs(a).max(axis=0)) for a in (batch.X, batch.y_true))
    batch = replace(batch, X=x, y_true=y_true)
    layers, g, gradients = batch.views.of(batch.network, theta)
    h, o = forward(layers, x)
    o[-1] = np.where(zeroed(o[-1] - y_true, np.abs(y_true).max(axis=0)), o[-1], y_true)
    dL_dy = batch.weight * batch.loss_function.gradient(o[-1], y_true)
    deltas = backward(layers, h, o, dL_dy, gradients)[::-1]
    for (dL_dW, dL_db, _), inputs, delta in zip(gradients, o, deltas, strict=False):
        dL_dW[:] = zeroed(dL_dW, np.abs(inputs).T @ np.abs(delta))
        dL_db[:] = zeroed(dL_db, np.abs(delta).sum(axis=0))
    g += batch.penalty.gradient(theta) if batch.penalty else 0
    gradients, n, has_bias = (
        batch.network.layers(g := g.copy()),
        len(layers),
        batch.network.has_bias,
    )

    given = [
        Line("x", "", x, "the inputs, a row for each sample"),
        Line("y_true", "", y_true, "the targets"),
    ]
    names = ["x", *(f"o{l}" for l in range(1, n)), "y_pred"]
    ahead: list[Line] = []
    back: list[Line] = []
    unprinted = {f"o{n}": o[-1]}
    for l, (W, b, f) in enumerate(layers, start=1):
        before, after, (dL_dW, dL_db, _) = names[l - 1], names[l], gradients[l - 1]
        given.append(Line(f"W{l}", "", W, f"layer {l}'s weights, a column for each unit"))
        given += [Line(f"b{l}", "", b[0], f"layer {l}'s biases")] * has_bias
        unprinted |= {f"b{l}": b[0], f"dL/db{l}": dL_db[0]}

        total = zeroed(h[l - 1], np.abs(o[l - 1]) @ np.abs(W) + np.abs(b))
        worked = _products(o[l - 1][0], W[:, 0]) + f" + {_factor(b[0, 0])}" * has_bias
        formula = f"{before} @ W{l}" + f" + b{l}" * has_bias
        ahead.append(Line(f"h{l}", formula, total, "each unit's weighted sum", worked))
        value, slope = _activation(layers[l - 1], l, after)
        if isinstance(f, Dropped):
            ahead.append(Line(f"mask{l}", "", f.mask, "0 drops a unit; the rest is scaled up"))
        reason = "the model's output" if l == n else "each unit's output"
        ahead.append(Line(after, value, total if value == f"h{l}" else o[l], reason))

        arriving = "dL/dy_pred" if l == n else f"(delta{l + 1} @ W{l + 1}^T)"
        reason = f"dL/dh{l}, by the chain rule" if slope or l < n else "how L changes with y_pred"
        lines = [Line(f"delta{l}", arriving + slope, deltas[l - 1], reason)]
        formula, worked = f"{before}^T @ delta{l}", _products(o[l - 1][:, 0], deltas[l - 1][:, 0])
        if batch.penalty and (l2 := batch.penalty.l2[0]):
            formula += f" + l2 * W{l}"
            worked += f" + {digits(l2)} * {_factor(W[0, 0])}"
        lines.append(Line(f"dL/dW{l}", formula, dL_dW, "each input times its unit's delta", worked))
        formula = f"column_sums(delta{l})"
        lines += [Line(f"dL/db{l}", formula, dL_db[0], "a bias has the input 1")] * has_bias
        back = lines + back

    loss, formula = _loss(batch, theta, o[-1])
    back.insert(0, Line("dL/dy_pred", formula, dL_dy, "how L changes with y_pred"))
    return {"Given": given, "Forward": ahead, "Loss": loss, "Backward": back}, unprinted, g


def _activation(layer: Layer, l: int, o: str) -> tuple[str, str]:
    f = layer.f.f if isinstance(layer.f, Dropped) else layer.f
    value, slope = ACTIVATIONS.get(type(f), ("f({h})", " * f'({h})"))
    value = value.format(h=f"h{l}")
    if isinstance(layer.f, Dropped):
        return f"mask{l} * {value}", f" * mask{l}" + slope.format(h=f"h{l}", o=value)
    return value, slope.format(h=f"h{l}", o=o)


def _loss(batch: DataLoss, theta: Array, outputs: Array) -> tuple[list[Line], str]:
    """The lines, and the formula of dL/dy_pred."""
    loss, y_pred, y_true, lines = batch.loss_function, outputs, batch.y_true, []
    error, pair, terms, factor = "y_pred - y_true", "(y_pred, y_true)", "E", ""
    if isinstance(loss, InUserUnits):
        lines += [Line("scale", "", loss.scale, "y's deviation: this loss sees your own units")]
        lines += [Line("mean", "", loss.mean, "y's mean")] * (type(loss.loss) is not losses.Huber)
        lines += [Line("unit", "", loss.unit, "a divisor that keeps the gradient near 1")]
        error, pair = f"({error}) * scale", "(y_pred * scale + mean, y_true * scale + mean)"
        terms, factor = "E / unit", " * scale / unit"
        y_pred, y_true, loss = loss._raw(y_pred), loss._raw(y_true), loss.loss
    if type(loss) is losses.CrossEntropy:
        lines += [Line("p", "softmax(y_pred)", losses.softmax(y_pred), "each class's probability")]
    elif type(loss) is losses.BinaryCrossEntropy:
        p = activations.SIGMOID.value(y_pred)
        lines += [Line("p", "sigmoid(y_pred)", p, "the probability that y_true is 1")]
    elif type(loss) is losses.Huber:
        clipped = f"clip(error, -{digits(loss.delta)}, {digits(loss.delta)})"
        lines += [Line("error", error, y_pred - y_true, "how far off each output is")]
        lines += [Line("clipped", clipped, loss.gradient(y_pred, y_true), "Huber caps the pull")]
    value, slope = LOSSES.get(type(loss), (f"loss{pair}", f"loss'{pair}"))
    lines += [Line("E", value, loss.value(y_pred, y_true), "the loss of each row and output")]

    if np.ndim(batch.weight):
        reason = "how much each row counts" + ", as a share of the whole" * batch.is_mean
        lines += [Line("weight", "", batch.weight, reason)]
        total, factor = f"sum(weight * {terms})", f"{factor} * weight"
    else:
        divisor = f" / {batch.n_rows}" * (batch.weight != 1)
        total, factor = (f"sum({terms}){divisor}" if y_pred.size > 1 else terms), factor + divisor
    for name, term in [("l2", "l2 / 2 * W{}^2"), ("l1", "l1 * |W{}|")]:
        if (strengths := getattr(batch.penalty, name, theta * 0)) is not None and strengths.any():
            layers = batch.network.layers(strengths)
            row = layers[0].W[0]  # a linear model has a strength for each output
            reason = f"the {name.upper()} penalty's strength, in the units of this sheet"
            reason += ". It acts in the update" * (name == "l1")
            lines += [Line(name, "", row if np.ptp(row) else row[0], reason)]
            total += "".join(f" + sum({term.format(l + 1)})" for l in range(len(layers)))
    L = batch._losses(theta, outputs).sum()
    return [*lines, Line("L", total, L, "the loss to lower")], slope + factor


def _factor(x: float) -> str:
    return f"({digits(x)})" if x < 0 else digits(x)


def _products(a: Array, b: Array) -> str:
    """a . b, term by term."""
    a, b = (zeroed(v, np.abs(v).max()) for v in (a, b))
    terms = [f"{_factor(p)} * {_factor(q)}" for p, q in zip(a[:4], b[:4], strict=True)]
    return " + ".join(terms + ["..."] * (len(a) > 4))
