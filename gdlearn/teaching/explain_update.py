"""The lines of a worksheet from the gradient to the new parameters, for each update rule."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gdlearn import adaptive
from gdlearn.conjugate_gradient import ConjugateGradient
from gdlearn.hessian import hessian
from gdlearn.line_search import LineSearch, LineSearchGD
from gdlearn.newton import Newton, QuasiNewton
from gdlearn.optimizers import GradientDescent, Optimizer
from gdlearn.orthant import has_l1, pseudo_gradient
from gdlearn.proximal import is_proximal
from gdlearn.support.types import Array
from gdlearn.teaching.worksheet import Line, digits, zeroed
from gdlearn.training.state import TrainingState

MOST_FOR_MATRIX = 200  # parameters, beyond which B is not formed

# For each rule: its memory's formulas, its change, and its effective rate. {w} is W1, b1, ...
ROOT = "(sqrt(square {w}) + {eps})"
ADAM_ROOT = "(sqrt(square {w} / (1 - {beta2}^k)) + {eps})"
RATIO = "sqrt((old step_square {w} + {eps}) / (square {w} + {eps}))"
RULES: dict[Any, tuple[dict[str, str], str, str]] = {
    GradientDescent.change: (
        {"velocity": "momentum term {w} - eta * {g}"},
        "velocity {w}",
        "eta / (1 - {momentum})",
    ),
    adaptive.RestartedGD.change: (
        {"velocity": "k / (k + 3) * old velocity {w} - eta * {g}"},
        "k / (k + 3) * velocity {w} - eta * {g}",
        "",
    ),
    adaptive.AdaGrad.change: (
        {"square": "old square {w} + ({g})^2"},
        "-eta * {g} / " + ROOT,
        "eta / " + ROOT,
    ),
    adaptive.RMSProp.change: (
        {"square": "{alpha} * old square {w} + (1 - {alpha}) * ({g})^2"},
        "-eta * {g} / " + ROOT,
        "eta / " + ROOT,
    ),
    adaptive.Adam.change: (
        {
            "mean": "{beta1} * old mean {w} + (1 - {beta1}) * {g}",
            "square": "{beta2} * old square {w} + (1 - {beta2}) * ({g})^2",
        },
        "-eta * mean {w} / (1 - {beta1}^k) / " + ADAM_ROOT,
        "eta / " + ADAM_ROOT,
    ),
    adaptive.Adadelta.change: (
        {
            "square": "{rho} * old square {w} + (1 - {rho}) * ({g})^2",
            "step_square": "{rho} * old step_square {w} + (1 - {rho}) * ({g} * " + RATIO + ")^2",
        },
        "-eta * {g} * " + RATIO,
        "",
    ),
}
REASONS = {
    "velocity": "the earlier steps and this one, together",
    "mean": "the gradient's running average",
    "square": "the recent size of the gradient, squared",
    "step_square": "the recent size of the steps, squared",
}
PSEUDO_GRADIENT = "dL/dW + l1 * sign(W). Where W is 0, dL/dW moved towards 0 by up to l1"
STOPPED = "a weight that would pass 0 stops there"

# A line for each W and b: its symbol, its formula, a vector shaped like theta, and its reason.
Step = tuple[str, str, Array, str]


def work_out_update(
    rule: Optimizer,
    batch: Any,
    old: TrainingState,
    g: Array,
    parts: Callable[[Array], dict[str, Array]],
) -> tuple[list[Line], TrainingState]:
    """The lines, and the state after them. `parts` takes a vector apart into W1, b1, ..."""
    new = old.copy()
    change = rule.step(batch, g.copy(), new)
    new.theta += change
    new.step += 1
    name = "dL/d"
    if has_l1(batch) and (isinstance(rule, LineSearch) or not is_proximal(rule)):
        name, g = "pseudo g ", pseudo_gradient(batch, old.theta, g)
    if isinstance(rule, LineSearch):
        lines, steps = (_searched_l1 if has_l1(batch) else _searched)(rule, batch, old, new, g)
        for_weights = steps
    else:
        lines, steps, for_weights = _with_rate(rule, batch, old, new, g)
    if name != "dL/d":
        steps = [(name + "{w}", "dL/d{w}", g, "L1 leaves a bias alone"), *steps]
        for_weights = [(name + "{w}", "", g, PSEUDO_GRADIENT), *for_weights]
    words = {key: f"{x:.12g}" for key, x in vars(rule).items() if type(x) is float}
    words |= zip(["beta1", "beta2"], map(str, getattr(rule, "betas", ())), strict=False)
    for w in parts(g):
        slope = name + w + " * clip" * bool(rule.clip_norm)
        for symbol, formula, vector, reason in for_weights if w[0] == "W" else steps:
            formula = formula.format(w=w, g=slope, **words)
            lines.append(Line(symbol.format(w=w), formula, parts(vector)[w], reason))
    return lines, new


def _with_rate(
    rule: Any, batch: Any, old: TrainingState, new: TrainingState, g: Array
) -> tuple[list[Line], list[Step], list[Step]]:
    """The lines for all parameters, the steps of a bias, and those of a weight, which L1 pulls."""
    lines = [Line("eta", "", rule.rate(old.step), "the learning rate")]
    is_known = type(rule).step.__module__.startswith("gdlearn.")
    memories, how, rate = RULES.get(is_known and type(rule).change, ({}, "", ""))
    if rule.clip_norm:
        length = np.linalg.norm(g)
        factor = np.linalg.norm(rule.clipped(g)) / length if length else 1.0
        formula = f"min(1, {digits(rule.clip_norm)} / (length + 1e-6))"
        lines += [Line("length", "", length, "the root of the sum of all gradients' squares")]
        lines += [Line("clip", formula, factor, "a gradient that is too long is shortened")]
    if "k" in new.memory:
        lines += [Line("k", "", new.memory["k"], "the steps since the rule last started")]
    steps: list[Step] = []
    kept = [key for key, x in old.memory.items() if x.shape == g.shape and key != "k"]
    if isinstance(rule, GradientDescent) and how and not rule.momentum:
        kept, how, rate = [], "-eta * {g}", "eta"
    for key in kept:
        steps += [(f"old {key} {{w}}", "", old.memory[key], "what the rule remembers so far")]
    if isinstance(rule, GradientDescent) and how and rule.momentum:
        term = rule.momentum * old.memory["velocity"]
        steps += [("momentum term {w}", "{momentum} * old velocity {w}", term, "what carries over")]
        how = "{momentum} * velocity {w} - eta * {g}" if rule.nesterov else how
    last: list[Step] = []
    if how and "average" in kept:
        kept.remove("average")
        formula = "old average {w} + ({w} new - old average {w}) * {span} / (k + {span} - 1)"
        last = [("average {w}", formula, new.memory["average"], "the model: noise cancels in it")]
    for key in kept:
        reason = REASONS[key] if key in memories else "what your rule remembers"
        steps += [(key + " {w}", memories.get(key, ""), new.memory[key], reason)]

    l1 = getattr(batch.penalty, "l1", None)
    smooth = batch if l1 is None else replace(batch, penalty=None)
    reason = "a step downhill" + ", scaled by the gradient's recent size" * ("square" in memories)
    steps += [("change {w}", how, rule.step(smooth, g.copy(), old.copy()), reason)]
    moved, reason = "{w} + change {w}", "the update"
    if isinstance(rule, adaptive.AdamW):
        moved, reason = "(1 - eta * {weight_decay}) * " + moved, "weight decay, then the step"
    theta = zeroed(new.theta, np.abs(old.theta))
    plain = [*steps, ("{w} new", moved, theta, reason), *last]
    if l1 is None:
        return lines, plain, plain
    if not is_proximal(rule):
        return lines, plain, [*steps, ("{w} new", "", theta, f"the update, but {STOPPED}"), *last]
    threshold = rule.effective_rate(new.memory, old.step) * l1
    steps += [("threshold {w}", f"l1 * {rate or 'eta'}", threshold, "L1's pull towards 0")]
    shrunk = f"shrink({moved}, threshold {{w}})"
    steps += [("{w} new", shrunk, theta, "that far towards 0, never past it")]
    return lines, plain, steps + last


def _searched(
    rule: LineSearch, batch: Any, old: TrainingState, new: TrainingState, g: Array
) -> tuple[list[Line], list[Step]]:
    """A rule that needs no rate works on all parameters at once, so it has flat lines."""
    d, change = new.memory["direction"], new.theta - old.theta
    d, change = zeroed(d, np.abs(d).max()), zeroed(change, np.abs(new.theta).max())
    lines, how = [Line("g", "", g, "all the gradients in one row")], ""
    g_old, d_old = old.memory["gradient"], old.memory["direction"]
    if isinstance(rule, LineSearchGD | ConjugateGradient) and np.allclose(d, -g, 1e-6, 0):
        how = "-g"
    elif isinstance(rule, ConjugateGradient):
        beta = new.memory["beta"]
        formula = "g @ (g - old g) / (old g @ old g)" if beta.size == 1 else ""
        lines += [Line("old g", "", zeroed(g_old, np.abs(g_old).max()), "from the step before")]
        lines += [Line("old d", "", zeroed(d_old, np.abs(d_old).max()), "from the step before")]
        lines += [Line("beta", formula, beta, "the momentum that undoes no earlier step")]
        how = "beta * old d - g"
    elif isinstance(rule, Newton):
        H = hessian(batch, old.theta)
        is_bowl = np.isfinite(H).all() and np.linalg.eigvalsh(H)[0] > 1e-12 * np.abs(H).max()
        lines += [Line("H", "", zeroed(H, np.abs(H).max()), "the Hessian: L's second derivatives")]
        how = "-H^-1 @ g" if is_bowl else "-|H|^-1 @ g"
    elif isinstance(rule, QuasiNewton):
        if pair := rule.last_pair(g, old.memory):
            lines += [Line("s", "", pair[0], "the last step")]
            lines += [Line("g change", "", pair[1], "what that step did to g")]
        if len(g) <= MOST_FOR_MATRIX:
            reason = "the estimate of H^-1" + ", mended so that B @ g change = s" * bool(pair)
            B = _inverse(rule, batch, new, g)
            lines += [Line("B", "", zeroed(B, np.abs(B).max()), reason)]
        how = "-B @ g"
    # On least squares, conjugate gradient has a rate for each output.
    n = new.memory["beta"].size if "beta" in new.memory else 1
    moves, directions = change.reshape(-1, n), d.reshape(-1, n)
    eta = np.nan_to_num(np.vecdot(moves.T, directions.T) / np.vecdot(directions.T, directions.T))
    slope = batch.gradient(new.theta) @ d
    lines += [
        Line("d", how, d, "the direction, which points downhill"),
        Line("slope", "g @ d", g @ d, "how fast L falls along d"),
        Line("eta", "", eta, "the rate, from a search along d"),
        Line("slope new", "", zeroed(slope, 1e6 * abs(g @ d)), "the slope along d at that rate"),
    ]
    return lines, [
        ("change {w}", "eta * d[{w}]", change, "its part of the step"),
        ("{w} new", "{w} + change {w}", zeroed(new.theta, np.abs(new.theta).max()), "the update"),
    ]


def _searched_l1(
    rule: LineSearch, batch: Any, old: TrainingState, new: TrainingState, g: Array
) -> tuple[list[Line], list[Step]]:
    """The same under L1, where g is the pseudo-gradient."""
    reason = f"{type(rule).__name__}'s direction from the pseudo-gradient, but {STOPPED}"
    return [Line("eta", "", new.memory["rate"], "the rate, from a search along d")], [
        ("d {w}", "", new.memory["direction"], reason),
        ("{w} new", "{w} + eta * d {w}", new.theta, "the update"),
    ]


def _inverse(rule: QuasiNewton, batch: Any, new: TrainingState, g: Array) -> Any:
    """B, from the direction that the rule would take for each unit gradient."""
    if "inverse" in new.memory:
        return new.memory["inverse"]
    if not len(new.memory["pairs"]) and not rule.precondition:
        return np.eye(len(g)) / (np.linalg.norm(g) or 1)
    same = new.memory | {"rate": np.array(0.0), "k": np.array(1)}  # no new pair, no new guess
    axes = np.eye(len(g), dtype=g.dtype)
    return -np.array([rule.direction(batch, e, replace(new, memory=dict(same))) for e in axes])
