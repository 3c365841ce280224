"""What may be wrong with a run. Its signs only raise a suspicion, and a trial decides."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

import numpy as np

from gdlearn.activations import IDENTITY, ReLU
from gdlearn.estimators.linear import LinearRegression, LogisticRegression
from gdlearn.estimators.mlp import MLPClassifier, MLPRegressor
from gdlearn.estimators.samples import Samples
from gdlearn.network import backward, forward
from gdlearn.newton import LBFGS
from gdlearn.objective import DataLoss
from gdlearn.support.arrays import GLANCE
from gdlearn.support.text import some
from gdlearn.support.types import Array
from gdlearn.teaching.trials import Fix, Outcome, Trials, with_fix
from gdlearn.training import messages

WILD = 30  # interquartile ranges from the median
SLIGHT = 0.05  # a slope, a delta or a rate under this share of the greatest has all but vanished


class Finding(NamedTuple):
    """`fix` holds keywords for `set_params` or `minimize`, and `rows` are to be left out."""

    kind: str
    message: str
    fix: Fix
    rows: tuple[int, ...] = ()

    def apply(self, model: Any) -> Any:
        """An unfitted copy of the model with the fix made. It may be of another class."""
        return with_fix(model, self.fix)


def wild_cells(samples: Samples) -> tuple[int, Array]:
    """The column of [X, y] that reaches furthest beyond its usual cells, and the rows that do."""
    tables = samples.X, samples.y_true
    usual = np.hstack([table[:: len(table) // GLANCE + 1] for table in tables], dtype=float)
    low, median, high = np.quantile(usual, [0.25, 0.5, 0.75], axis=0)
    reach = np.where(high > low, WILD * (high - low), inf)
    ends = np.hstack([(table.min(axis=0), table.max(axis=0)) for table in tables])
    j = int((abs(ends - median) / reach).max(axis=0).argmax())
    return j, np.flatnonzero(abs([*samples.X.T, *samples.y_true.T][j] - median[j]) > reach[j])


def in_the_setup(trials: Trials) -> Iterator[Finding]:
    """What can be seen before the first step."""
    model, (setup, start) = trials.model, trials.changed({}).begin()
    data, name = setup.dataset.train, setup.dataset.column_name
    columns = {f"column {name(j)}": x for j, x in enumerate(data.X.T)}
    columns |= {} if setup.dataset.is_classification else {"y": data.y_true}
    sizes = {name: (x.mean(), x.std()) for name, x in columns.items() if not model.standardize}
    odd = {
        name: f"{name} is {m:.3g} +- {s:.3g}"
        for name, (m, s) in sizes.items()
        if s and not max(abs(m), 1 / 3) < s < 3
    }
    if odd:
        of_y = odd.pop("y", "")  # it is no column, so it is not counted among them
        which = "; ".join(filter(None, [some([*odd.values()], 3) if odd else "", of_y]))
        cause = f"The data are unscaled, so no one step size suits all weights: {which}."
        yield Finding("unscaled_features", cause, {"standardize": True})
    if setup.is_network and data.network.activation == IDENTITY:
        cause = "The network is linear: identity layers add up to a single linear map."
        yield Finding("linear_network", cause, {"activation": "tanh"})
    elif setup.is_network and (sign := next(in_the_layers(data, start.theta), None)):
        yield Finding(*sign, {"init": None})
        yield Finding(*sign, {"init": None, "activation": "tanh"})
    for keyword, weak in {"l2": 1e-4, "l1": 1e-4, "dropout": 0.1}.items():
        strength = getattr(model, keyword, 0) or 0
        cause = f"{keyword}={strength:g} is too strong: it keeps the model from fitting."
        # A regression's weights are in y's units, so on a large y any penalty can be strong.
        has_units = keyword != "dropout" and not setup.dataset.is_classification
        for lower in (weak, 0) if has_units else (weak,):
            if strength > lower:
                yield Finding(f"{keyword}_too_strong", cause, {keyword: lower})


def in_the_layers(data: DataLoss, theta: Array) -> Iterator[tuple[str, str]]:
    layers = data.network.layers(theta)
    h, o = forward(layers, data.X)
    for l, ((W, b, f), following) in enumerate(pairwise(layers), start=1):
        if len({unit.tobytes() for unit in np.hstack([W.T, b.T, following.W])}) <= b.size / 2:
            why = "Equal units get equal gradients, so nothing breaks the symmetry."
            yield "symmetric_weights", f"Layer {l}'s weights are symmetric. {why}"
        is_flat = abs(f.slope(h[l - 1], o[l])) < SLIGHT / 4  # the sigmoid's steepest is 1/4
        if isinstance(f, ReLU) and (share := is_flat.all(axis=0).mean()) >= 0.5:
            yield "dead_units", f"{share:.0%} of layer {l}'s units are dead: 0 on every row."
        elif not isinstance(f, ReLU) and (share := is_flat.mean()) >= 0.5:
            yield (
                "saturated_units",
                f"Layer {l} is saturated: {share:.0%} of its slopes are near 0.",
            )
    dL_dy = data.loss_function.gradient(o[-1], data.y_true)
    last, *_, first = backward(layers, h, o, dL_dy, data.network.layers(0 * theta))
    if (share := np.linalg.norm(first) / np.linalg.norm(last)) < SLIGHT / 10:
        size = f"the first layer's delta is {share:.2g} times the last one's"
        yield "vanishing_gradients", f"The gradient is vanishing: {size}."


def in_the_rate(now: Outcome, fix: Fix) -> Finding:
    """`fix` holds the best constant rate that was found."""
    rate, best, half = now.setup.optimizer.rate, fix["optimizer"].learning_rate, now.state.step // 2
    peak = max(map(rate, range(0, half + 1, half // 100 + 1)))
    if now.loss == inf:
        cause, _ = messages.divergence(now.setup, now.state, advise=False)
        return Finding("rate_too_high", cause, fix)
    if rate(half) < SLIGHT * min(peak, best):
        cause = f"The learning rate has vanished: by step {half:,} it is down to {rate(half):.2g}."
        return Finding("rate_vanished", cause, fix)
    side, effect = ("high", "overshoot") if best < peak else ("low", "crawl")
    cause = f"The learning rate {peak:g} is too {side}, so the steps {effect}."
    return Finding(f"rate_too_{side}", cause, fix)


def in_the_method(trials: Trials, now: Outcome) -> Iterator[Finding]:
    """What is left when no rate helps: too few steps, the update rule, or the start."""
    setup, reason, dataset = now.setup, now.state.reason, now.setup.dataset
    if reason in ("max_steps", "max_epochs"):
        yield Finding("too_few_steps", f"{reason} ends the run too early.", {reason: None})
    if reason == "stalled" and not dataset:
        nudged = now.theta + np.random.default_rng(0).normal(0, 0.01, len(now.theta))
        cause = "The run is stuck on a plateau, a peak or a saddle, where f has no slope."
        yield Finding("poor_start", cause, {"start": nudged.round(4).tolist()})
    kind, cause = "unsuitable_optimizer", f"{setup.optimizer!r} does not suit this loss."
    if dataset and not setup.is_network and dataset.least_squares.spectrum.condition_number > 100:
        kind, cause = "ill_conditioned", messages.conditioning(dataset)
    yield Finding(kind, cause, {"optimizer": None if dataset else LBFGS()})
    if dataset:
        yield Finding("poor_start", "The descent does not recover from its start.", {"init": None})


def in_the_model(trials: Trials) -> Iterator[Finding]:
    model, (n_features, *hidden, _) = trials.model, trials.problem.network.sizes
    is_classifier = model._kind == "classifier"
    if not hidden:
        yield Finding("model_too_simple", "The model needs an intercept.", {"fit_intercept": True})
        network = MLPClassifier if is_classifier else MLPRegressor
        cause = "The model is too simple: it is linear in X, and the data are not."
        yield Finding("model_too_simple", cause, {"model": network(loss=model.loss)})
        return
    if len(hidden) == 1 or min(hidden) < 32:
        deep = {"hidden_layer_sizes": (32, 32), "init": None}
        yield Finding("model_too_simple", "The network is too simple for these data.", deep)
    if n_features <= 30:
        wide = {} if hidden[0] >= 10 * n_features else {"hidden_layer_sizes": 10 * n_features}
        fine = wide | {"init": "additive", "activation": "sigmoid", "optimizer": None}
        cause = "The network is too smooth: y changes faster along a feature than its units do."
        yield Finding("model_too_simple", cause, fine)
    line = (LogisticRegression if is_classifier else LinearRegression)(loss=model.loss)
    yield Finding("worse_than_linear", "A linear model fits better than this.", {"model": line})
