"""A cell of a sweep is the single run with those settings."""

import itertools
import math
import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdlearn as gd
from gdlearn.teaching import sweep_cells

X, LABELS = gd.datasets.moons(14, random_state=0)
LINE = X @ [2.0, -1.0] + 3
RULES = [
    gd.BatchGD(1),
    gd.BatchGD(1, momentum=0.7, nesterov=True),
    gd.BatchGD(1, momentum=0.5, clip_norm=0.5),
    gd.MiniBatchGD(1, batch_size=4, momentum=0.5),
    gd.StochasticGD(1, sampling="random"),
    gd.Adam(1, batch_size=5),
    gd.AdamW(1, batch_size=None),
    gd.RMSProp(1, batch_size=7),
    gd.AdaGrad(1),
    gd.Adadelta(1),
    gd.RestartedGD(1),
]


def with_rule(optimizer, cell):
    rule = {name: cell[name] for name in ("learning_rate", "momentum") if name in cell}
    return replace(optimizer, **rule) if rule else optimizer


def fit(model, X, y, cell, **keywords):
    names = {"l2": "l2", "random_state": "random_state", "start": "init"}
    own = {names[name]: value for name, value in cell.items() if name in names}
    own["optimizer"] = with_rule(model.optimizer, cell)
    try:
        return type(model)(**model.get_params(deep=False) | own).fit(X, y, **keywords).trace_
    except gd.DivergenceError as error:
        return error.trace


def assert_cells_are(single, result, grids, tolerance=1e-7):
    """Returns the reasons for which the single runs ended."""
    reasons = set()
    assert result.loss.shape == tuple(map(len, grids.values()))
    cells = itertools.product(*grids.values())
    for at, values in zip(np.ndindex(result.loss.shape), cells, strict=True):
        with warnings.catch_warnings(action="ignore", category=gd.ConvergenceWarning):
            trace = single(dict(zip(grids, values, strict=True)))
        reasons.add(trace.reason)
        assert result.diverged[at] == (trace.reason == "diverged"), values
        if result.diverged[at]:
            assert result.loss[at] == np.inf
            continue
        ours = [result.loss[at], result.validation_loss[at], *result.theta[at]]
        kept = -1 if trace.best_step is None else list(trace.step).index(trace.best_step)
        theirs = [trace.loss[kept], trace.validation_loss[kept], *trace.theta]
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=str(values))
    return reasons


def check_model(model, X, y, keywords=(), tolerance=1e-7, **grids):
    result = gd.sweep(model, X, y, **dict(keywords), **grids)
    return assert_cells_are(
        lambda c: fit(model, X, y, c, **dict(keywords)), result, grids, tolerance
    )


def check_function(f, start, optimizer, keywords, /, **grids):
    def single(cell):
        return gd.minimize(f, cell.get("start", start), with_rule(optimizer, cell), **keywords)

    return assert_cells_are(single, gd.sweep(f, start, optimizer, **keywords, **grids), grids)


@pytest.fixture
def stacked(monkeypatch):
    """Fails the test if any run is made in turn."""
    monkeypatch.setattr(sweep_cells, "run", lambda *_: pytest.fail("A run was not stacked."))


@settings(max_examples=120)
@given(
    kind=st.sampled_from(
        [gd.LinearRegression, gd.LogisticRegression, gd.MLPRegressor, gd.MLPClassifier]
    ),
    optimizer=st.sampled_from(RULES),
    rate=st.floats(0.01, 0.1),
    steps=st.integers(0, 25),
    other=st.sampled_from(
        [{"l2": [0, 0.1]}, {"random_state": [1, 2]}, {"start": ["he", "zeros"]}, {}]
    ),
    keywords=st.fixed_dictionaries(
        {},
        optional={
            "target_loss": st.sampled_from([0.05, 0.4]),
            "tol": st.sampled_from([0, 0.3]),
            "check_every": st.integers(1, 7),
            "validation_fraction": st.just(0.25),
            "standardize": st.just(False),
            "l1": st.just(0.01),
            "dropout": st.just(0.3),
        },
    ),
    is_weighted=st.booleans(),
)
def test_a_cell_is_the_single_fit(kind, optimizer, rate, steps, other, keywords, is_weighted):
    if "MLP" in kind.__name__:
        keywords["hidden_layer_sizes"] = 3
    else:
        keywords.pop("dropout", None)
    model = kind(optimizer=optimizer, max_steps=steps, random_state=0, **keywords)
    y = LINE if "Regress" in kind.__name__ and kind is not gd.LogisticRegression else LABELS
    weights = {"sample_weight": np.arange(14) % 3 + 1} if is_weighted else {}
    check_model(model, X, y, weights, 1e-6, learning_rate=[rate, 3 * rate, 10 * rate], **other)


@given(
    f=st.sampled_from([gd.datasets.valley, gd.datasets.saddle, gd.datasets.rosenbrock]),
    optimizer=st.sampled_from(RULES),
    target=st.sampled_from([None, 0.1]),
    tol=st.sampled_from([None, 0, 0.01]),
    steps=st.integers(0, 20),
)
def test_a_cell_is_the_single_minimization(f, optimizer, target, tol, steps):
    keywords = {"gradient": f.gradient, "max_steps": steps, "target_loss": target, "tol": tol}
    starts = [f.start, f.minimum, (0.5, 0.3)]
    check_function(f, f.start, optimizer, keywords, start=starts, learning_rate=[0.001, 0.1, 0.6])


MAP = {"learning_rate": np.geomspace(0.01, 5, 14), "momentum": [0, 0.3, 0.6, 0.9, 0.99]}


@pytest.mark.parametrize("target", [None, 1e-3])
def test_a_map_of_a_line_ends_in_every_way_that_single_runs_do(target):
    model = gd.LinearRegression(optimizer=gd.BatchGD(1), max_steps=150, target_loss=target)
    reasons = check_model(model, X, LINE, tolerance=1e-10, **MAP)
    assert reasons == {"diverged", "max_steps", "target_loss" if target else "converged"}


@pytest.mark.parametrize("gradient", [None, gd.datasets.valley.gradient])
def test_a_map_of_a_function_ends_in_every_way_that_single_runs_do(gradient):
    keywords = {"gradient": gradient, "max_steps": 150}
    reasons = check_function(gd.datasets.valley, [-5, -2], gd.BatchGD(1), keywords, **MAP)
    assert reasons == {"diverged", "max_steps", "converged"}


def test_networks_stop_in_a_stack_where_they_converge(stacked):
    model = gd.MLPRegressor(3, activation="tanh", optimizer=gd.BatchGD(1), max_steps=200)
    grids = {"learning_rate": [0.01, 0.3, 30], "random_state": range(4)}
    assert check_model(model, *gd.datasets.xor(), **grids) == {"diverged", "max_steps", "converged"}


def test_adam_stops_at_a_minimum_that_it_would_later_leave(stacked):
    f, rates = gd.datasets.valley, [0.2, 0.3, 0.5, 0.8]
    keywords = {"gradient": f.gradient, "max_steps": 3000}
    assert "converged" in check_function(f, f.start, gd.Adam(), keywords, learning_rate=rates)


def test_the_runs_that_diverge_on_a_bowl_are_those_above_the_stability_limit(stacked):
    rates, momenta = np.linspace(0.03, 1.03, 21), np.linspace(0, 0.9, 10)
    f = gd.datasets.valley
    result = gd.sweep(
        f, f.start, gd.BatchGD(1), learning_rate=rates, momentum=momenta, max_steps=900
    )
    np.testing.assert_array_equal(result.diverged, rates[:, None] > 2 * (1 + momenta) / 4)


def stores_its_gradient(theta):
    g = np.zeros(2)
    g[:] = 2 * theta
    return g @ g


def catches_errors(theta):
    try:
        return float(theta[0]) ** 2
    except TypeError:
        return theta[1] ** 2


@pytest.mark.parametrize(
    "f",
    [
        lambda t: np.sum(t**2),
        lambda t: np.mean((t[0] * X[:2, 0] + t[1] - LINE[:2]) ** 2),
        lambda t: (t - t.mean()) @ t + np.linalg.norm(t - 9),
        lambda t: np.exp(t).sum() / len(t) + np.sin(t[0]) + abs(t[1] - 9) + 2 ** -t[0],
        lambda t: t[0] ** 2 if t[0] > 1 else t[1] ** 2,
        lambda t: t[0] ** 2 * (2 if t[0] == 2 else 1),
        lambda t: np.max(t) ** 2,
        lambda t: math.cos(t[0]) + t[1] ** 2,
        lambda t: 3.0,
        stores_its_gradient,
        catches_errors,
    ],
)
def test_a_function_of_one_vector_never_mixes_the_runs(f):
    starts = [[1.5, 0.5], [2, 1], [-1, 3], [0.5, -2]]
    check_function(f, [1, 1], gd.BatchGD(0.1), {"max_steps": 5}, start=starts)


def test_a_function_in_numpys_arithmetic_is_stacked(stacked):
    def f(theta):
        return np.mean((X @ theta - LINE) ** 2) / 2

    result = gd.sweep(
        f, [0, 0], gd.BatchGD(1), learning_rate=np.linspace(0.5, 1, 30), max_steps=400
    )
    np.testing.assert_allclose(result.theta, [np.linalg.lstsq(X, LINE)[0]] * 30, atol=1e-7)


class Normalized(gd.Optimizer):
    def __init__(self, length):
        super().__init__(length)

    def change(self, g, memory, t):
        return -self.rate(t) * g / np.linalg.norm(g)


def test_a_rule_of_your_own_sees_one_run_at_a_time():
    result = gd.sweep(np.sum, [0, 0], Normalized(9), learning_rate=[1, 2, 3], max_steps=1)
    np.testing.assert_allclose(np.linalg.norm(result.theta, axis=1), [1, 2, 3])


def test_a_wrong_gradient_is_refused_as_in_a_single_run():
    with pytest.raises(ValueError, match="gradient"):
        gd.sweep(lambda t: t @ t, [1, 2], gd.BatchGD(0.1), gradient=lambda t: t, momentum=[0, 0.5])


def test_your_own_backpropagation_sees_one_run_at_a_time():
    def backprop(layers, x, y_true):
        ((W, b),) = layers
        delta = (x @ W + b - y_true) / len(x)
        return [(x.T @ delta, delta.sum(axis=0))]

    model = gd.MLPRegressor((), optimizer=gd.BatchGD(1), backprop=backprop, max_steps=5)
    assert check_model(model.set_params(random_state=0), X, LINE, learning_rate=[0.1, 0.2, 0.3])


@pytest.mark.parametrize(
    ("model", "grids"),
    [
        (gd.MLPClassifier(3, max_steps=30), {"random_state": [0, 1, 2]}),
        (gd.LogisticRegression(), {"l2": [0.01, 0.1, 1]}),
        (gd.MLPClassifier(3, max_steps=30), {"random_state": [0, 1, 2], "l2": [0, 0.1]}),
        (
            gd.MLPClassifier(3, optimizer=gd.Adam(0.3), validation_fraction=0.3, patience=2),
            {"random_state": [0, 1, 2]},
        ),
        (
            gd.MLPClassifier(3, optimizer=gd.StochasticGD(1), max_epochs=2),
            {"random_state": [0, 1, 2], "learning_rate": [0.1, gd.StepDecay(1, 0.5, 5)]},
        ),
    ],
)
def test_default_optimizers_patience_and_schedules_give_the_single_fits_too(model, grids):
    assert "diverged" not in check_model(model, X, LABELS, **grids)
    assert not hasattr(model, "trace_")


def test_many_classes_float32_and_own_validation_rows_are_stacked(stacked):
    model = gd.MLPClassifier(4, optimizer=gd.MiniBatchGD(1, batch_size=4), max_epochs=3)
    x, y = X.astype("f4"), np.arange(14) % 3
    grids = {"random_state": [0, 1], "learning_rate": [0.1, 0.5]}
    assert check_model(model, x, y, {"X_val": x[:5], "y_val": y[:5]}, 1e-4, **grids)


def test_the_size_of_the_stacks_changes_nothing(monkeypatch):
    model = gd.MLPClassifier(3, optimizer=gd.MiniBatchGD(1, batch_size=4), max_steps=9)
    whole = gd.sweep(model, X, LABELS, random_state=range(11))
    monkeypatch.setattr(sweep_cells, "stack_size", lambda *_: 3)
    parts = gd.sweep(model, X, LABELS, random_state=range(11))
    np.testing.assert_allclose(parts.theta, whole.theta, atol=1e-13)


def test_a_sweep_prints_as_a_table():
    grids = {"learning_rate": [0.25, 9], "momentum": [0, 0.5]}
    result = gd.sweep(lambda t: t @ t, 1, gd.BatchGD(1), max_steps=1, **grids)
    assert list(result.grids) == list(grids)
    assert repr(result).splitlines() == [
        "learning_rate \\ momentum         0       0.5",
        "0.25                          0.25      0.25",
        "9                         diverged  diverged",
        "Runs: 4. Diverged: 2. Lowest loss: 0.25, at learning_rate=0.25, momentum=0.",
    ]
    many = gd.sweep(lambda t: t @ t, 1, gd.BatchGD(0.1), max_steps=1, start=np.arange(500))
    assert len(repr(many).splitlines()) == 22


def test_progress_counts_runs(capsys):
    gd.sweep(np.sum, 1, gd.BatchGD(1), max_steps=1, start=range(7), progress=True)
    assert "/7" in capsys.readouterr().err


def test_ctrl_c_keeps_the_runs_that_have_ended():
    def f(theta):
        if theta[0] > 10:
            raise KeyboardInterrupt
        return theta[0]

    with pytest.raises(KeyboardInterrupt) as stop:
        gd.sweep(f, 0, gd.BatchGD(1), max_steps=1, start=[3, 20, 5])
    np.testing.assert_allclose(stop.value.sweep.loss, [2, np.nan, np.nan])


@pytest.mark.parametrize(
    ("grids", "message"),
    [
        ({}, "needs a grid"),
        ({"batch_size": [1, 2]}, "'learning_rate', 'momentum'"),
        ({"learning_rate": 0.1}, "list of values"),
        ({"learning_rate": []}, "from 1 to"),
        ({"learning_rate": [0.1, -1]}, "above 0"),
        ({"momentum": [0.5]}, "no momentum to vary"),
        ({"random_state": range(10**12)}, "limit"),
        ({"random_state": range(2000), "l2": range(2000)}, "limit of 1,000,000 runs"),
    ],
)
def test_a_wrong_grid_is_refused_by_name(grids, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gd.sweep(gd.LinearRegression(), X, LINE, **grids)


@pytest.mark.parametrize("more", [{}, {"random_state": [0, 1]}])
def test_with_validation_rows_the_table_is_ranked_by_their_loss(more):
    result = gd.sweep(gd.LinearRegression(), X, LINE, X_val=X, y_val=0 * LINE, l2=[0, 9], **more)
    lowest = f"{result.validation_loss.min():.4g}"  # y_val is flat, so the flatter line wins
    assert f"Lowest validation loss: {lowest}, at l2=9" in str(result)
    assert lowest in str(result).partition("Runs")[0]
