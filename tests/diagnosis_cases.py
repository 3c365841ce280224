"""Generated runs for `diagnose`: healthy ones, and ones with a planted fault.

`python tests/diagnosis_cases.py FIRST_SEED COUNT` prints the rates that docs/diagnose.md gives.
"""

import sys
import warnings
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from own_parts import LogCosh, Softplus

import gdlearn as gd

LINEAR, NETWORKS = [gd.LinearRegression, gd.LogisticRegression], [gd.MLPRegressor, gd.MLPClassifier]
RULES = [  # each at a rate that suits standardized data
    gd.BatchGD(0.1, momentum=0.9),
    gd.BatchGD(0.1, momentum=0.9, nesterov=True),
    gd.MiniBatchGD(0.05, momentum=0.9),
    gd.StochasticGD(0.03),
    gd.Adam(0.03),
    gd.AdamW(0.03),
    gd.RMSProp(0.02),
    gd.AdaGrad(0.3),
    gd.Adadelta(3.0),
    gd.RestartedGD(0.1),
]
BOWL_RULES = [gd.BatchGD(0.1), gd.BatchGD(0.05, momentum=0.8), gd.Adam(0.1), gd.AdaGrad(2)]
NO_FIX = gd.Finding("", "", {})
RATE_FREE = [gd.LineSearchGD(), gd.ConjugateGradient(), gd.LBFGS(), gd.BFGS()]


class Case(NamedTuple):
    """For a bare function, `model` is f, X is the start, and y holds `minimize`'s keywords."""

    model: Any
    X: Any
    y: Any
    fresh: Any = None  # rows on which a fix is judged, if not the training rows


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def table(rng, estimator, is_curved=None, n=None, d=None, noise=None):
    is_curved = estimator in NETWORKS if is_curved is None else is_curved
    n, d = n or pick(rng, [100, 200, 400]), d or int(rng.integers(2, 5))
    X = rng.normal(size=(n, d))
    y = X @ (rng.uniform(0.5, 2, d) * rng.choice([-1, 1], d))
    if is_curved:
        y = pick(rng, [X[:, 0] * X[:, 1], np.abs(X[:, 0]) + np.abs(X[:, 1]), X[:, 0] ** 2])
    y = (y - np.median(y)) / y.std()
    y += (noise or (0.1 if is_curved else 0.5)) * rng.normal(size=n)
    if estimator in (gd.LinearRegression, gd.MLPRegressor):
        return X, 10 ** rng.uniform(-1, 2) * (y + rng.normal())
    return X, np.digitize(y, np.quantile(y, pick(rng, [[0.5], [0.5], [1 / 3, 2 / 3]])))


def sound(rng, estimators=LINEAR + NETWORKS, rules=RULES, **data):
    estimator, rule = pick(rng, estimators), pick(rng, rules)
    model = estimator(optimizer=rule, random_state=int(rng.integers(1000)))
    if rule is not None:
        model.max_steps = 100 if rule in RATE_FREE else 2000 if rule.batch_size == 1 else 500
    if estimator in NETWORKS and rule is not None:
        model.set_params(hidden_layer_sizes=pick(rng, [16, 32, (12, 12)]))
        model.set_params(activation=pick(rng, ["tanh", "relu"]))
    return Case(model, *table(rng, estimator, **data))


def changed(case, **keywords):
    case.model.set_params(**keywords)
    return case


def with_rate(case, factor):
    return changed(case, optimizer__learning_rate=case.model.optimizer.learning_rate * factor)


def with_weights(rng, weight, bias=0, hidden=(12,), **keywords):
    case = sound(rng, NETWORKS, RULES[:4])
    n_outputs = 3 if case.y.dtype.kind == "i" and case.y.max() == 2 else 1
    shapes = list(pairwise([case.X.shape[1], *hidden, n_outputs]))
    init = [(weight * rng.normal(size=shape), bias) for shape in shapes[:-1]]
    init += [(min(weight, 0.3) * rng.normal(size=shapes[-1]), 0)]
    case = case._replace(y=case.y if case.y.dtype.kind == "i" else case.y / case.y.std())
    return changed(case, init=init, hidden_layer_sizes=hidden, **keywords)


def vanished(rng):
    case = sound(rng)
    rate = case.model.optimizer.learning_rate / 10
    schedules = [gd.StepDecay(rate, 0.1, 2), gd.ExponentialDecay(rate, 0.6)]
    return changed(case, optimizer__learning_rate=pick(rng, schedules))


def unscaled(rng):
    case = changed(sound(rng), standardize=False)
    scales = 10 ** rng.uniform(-3, 0, case.X.shape[1])
    scales[0] = 10 ** rng.uniform(2, 4)
    return case._replace(X=(case.X + 5) * scales)


def ill_conditioned(rng):
    model, X, y, _ = sound(rng, [gd.LinearRegression], [gd.BatchGD(0.2), gd.MiniBatchGD(0.1)])
    X[:, 1:] = X[:, :1] + X[:, 1:] / 300  # y depends on the small differences between the columns
    return Case(model, X, y)


def wild_cell(rng):
    case = sound(rng, rules=RULES[:8], d=2)
    X = case.X.copy()
    X[rng.integers(len(X)), 0] = pick(rng, [9999, -99999])
    return case._replace(X=X, fresh=(case.X, case.y))


def overfitting(rng):
    model, X, y, _ = sound(rng, NETWORKS, RULES[4:7], n=1090, d=8, noise=1.0, is_curved=False)
    model.set_params(max_steps=1500, validation_fraction=pick(rng, [0, 0, 0.3]))
    return Case(model, X[:90], y[:90], (X[90:], y[90:]))


class FlippedLoss(LogCosh):
    def gradient(self, y_pred, y_true):
        return np.tanh(y_true - y_pred)


class WrongSlope(Softplus):
    def slope(self, h, o):
        return o * (1 - o)


def bowl(rng, rules=BOWL_RULES):
    d = int(rng.integers(1, 5))
    a, centre, floor = rng.uniform(0.5, 4, d), rng.normal(size=d), 10 * rng.normal()
    keywords = {"optimizer": pick(rng, rules), "gradient": lambda t: 2 * a * (t - centre)}
    start = centre + rng.uniform(1, 3, d)
    return Case(lambda t: a @ (t - centre) ** 2 + floor, start, keywords | {"max_steps": 300})


def bowl_with(rng, factor=1, sign=1, **rules):
    case = bowl(rng, **rules)
    rule, gradient = case.y["optimizer"], case.y["gradient"]
    case.y["optimizer"] = replace(rule, learning_rate=rule.learning_rate * factor)
    case.y["gradient"] = lambda t: sign * gradient(t)
    return case


ANY_RULE = [*RULES, *RATE_FREE, None, None]
FAULTS = [
    ("rate_too_high", lambda r: with_rate(sound(r), 10 ** r.uniform(2.5, 4))),
    ("rate_too_high", lambda r: with_rate(sound(r), 10 ** r.uniform(2, 3))),
    ("rate_too_low", lambda r: with_rate(sound(r), 10 ** r.uniform(-6, -3))),
    ("rate_vanished", vanished),
    ("unscaled_features", unscaled),
    ("ill_conditioned", ill_conditioned),
    ("l2_too_strong", lambda r: changed(sound(r, rules=ANY_RULE), l2=r.uniform(2, 8))),
    ("symmetric_weights", lambda r: changed(sound(r, NETWORKS, ANY_RULE), init="zeros")),
    ("dead_units", lambda r: with_weights(r, 1, -20, activation="relu")),
    ("saturated_units", lambda r: with_weights(r, 1000, 3000, activation="tanh")),
    ("vanishing_gradients", lambda r: with_weights(r, 0.1, 0, (8,) * 4, activation="sigmoid")),
    ("linear_network", lambda r: changed(sound(r, NETWORKS, ANY_RULE), activation="identity")),
    ("model_too_simple", lambda r: sound(r, LINEAR, ANY_RULE, is_curved=True)),
    ("model_too_simple", lambda r: changed(sound(r, NETWORKS, ANY_RULE), hidden_layer_sizes=1)),
    ("too_few_steps", lambda r: changed(sound(r, NETWORKS), max_steps=3)),
    ("wild_cell", wild_cell),
    ("overfitting", overfitting),
    (
        "wrong_derivative",
        lambda r: changed(sound(r, LINEAR[:1] + NETWORKS[:1], ANY_RULE), loss=FlippedLoss()),
    ),
    ("wrong_derivative", lambda r: changed(sound(r, NETWORKS), activation=WrongSlope())),
    ("wrong_derivative", lambda r: bowl_with(r, sign=-1)),
    ("rate_too_high", lambda r: bowl_with(r, r.uniform(30, 100), rules=[gd.BatchGD(0.1)])),
    ("rate_too_low", lambda r: bowl_with(r, 10 ** r.uniform(-6, -3))),
]


def broken(seed):
    kind, make = FAULTS[seed % len(FAULTS)]
    return kind, make(np.random.default_rng([seed, 0]))


def healthy(seed):
    rng = np.random.default_rng([seed, 1])
    if seed % 10 == 0:
        return bowl(rng) if seed % 20 else bowl(rng, [*RATE_FREE, gd.Newton()])
    return sound(rng, rules=ANY_RULE)


def diagnosis(case, is_fitted):
    """Of the model as a user would have it, after a `fit` that may have failed."""
    if isinstance(case.y, dict):
        return gd.diagnose(case.model, case.X, **case.y)
    model = NO_FIX.apply(case.model)
    return gd.diagnose((is_fitted and _fitted(model, case.X, case.y)) or model, case.X, case.y)


def _fitted(model, X, y):
    try:
        with warnings.catch_warnings(action="ignore", category=gd.ConvergenceWarning):
            return model.fit(X, y)
    except (gd.DivergenceError, ValueError):
        return None


def error(case, finding=NO_FIX):
    """The error of a whole run through the public interface, with or without the fix."""
    if isinstance(case.y, dict):
        keywords = {"start": case.X} | case.y | finding.fix
        with warnings.catch_warnings(action="ignore", category=gd.ConvergenceWarning):
            try:
                return gd.minimize(case.model, **keywords).loss[-1]
            except ValueError:
                return np.inf
    kept = [np.delete(a, list(finding.rows), axis=0) for a in (case.X, case.y)]
    model, (X, y) = _fitted(finding.apply(case.model), *kept), case.fresh or (case.X, case.y)
    if model is None:
        return np.inf
    if hasattr(model, "classes_"):
        return -model.predict_log_proba(X)[np.arange(len(y)), y].mean()
    return 1 - model.score(X, y)


def rates(seeds):
    counts = Counter()
    for seed in seeds:
        (kind, case), is_fitted = broken(seed), (seed + seed // len(FAULTS)) % 2
        found = diagnosis(case, is_fitted).findings
        given = case.y if isinstance(case.y, dict) else case.model.get_params()
        fix = found[0].fix if found else {}
        counts["already set"] += any(given.get(name, "") == value for name, value in fix.items())
        counts["named"] += bool(found)
        counts["planted cause"] += kind in [finding.kind for finding in found]
        counts["improved"] += bool(found and error(case, found[0]) < error(case))
        counts["false alarms"] += bool(diagnosis(healthy(seed), is_fitted).findings)
    return counts


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(dict(rates(range(first, first + count))), "of", count)
