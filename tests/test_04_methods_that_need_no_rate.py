"""Line search, conjugate gradient, Newton's method and its quasi-Newton cousins."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from cases import ESTIMATORS, assert_same_run, data_for, noisy_plane, x4, y4
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import gdlearn as gd
from gdlearn import conjugate_gradient, hessian
from gdlearn.datasets import rosenbrock, saddle

RULES = [gd.LineSearchGD(), gd.ConjugateGradient(), gd.Newton(), gd.BFGS(), gd.LBFGS()]
each_rule = pytest.mark.parametrize("rule", RULES, ids=repr)


def bowl(seed, size=5):
    """H, and the `minimize` arguments for theta . H theta / 2 from a random start."""
    rng = np.random.default_rng(seed)
    axes = stats.ortho_group.rvs(size, random_state=rng)
    H = axes * np.geomspace(1, 30, size) @ axes.T
    return H, {"f": lambda t: t @ H @ t / 2, "gradient": H.dot, "start": rng.normal(size=size)}


@given(st.integers(0, 999))
def test_a_line_search_stops_where_the_next_gradient_is_at_right_angles(seed):
    H, problem = bowl(seed)
    trace = gd.minimize(optimizer=gd.LineSearchGD(), max_steps=6, **problem)
    for g, rate in zip(trace.path @ H, trace.learning_rate[1:], strict=False):
        assert rate == pytest.approx(g @ g / (g @ H @ g), rel=1e-9)


@given(st.integers(0, 999))
def test_conjugate_gradient_on_a_bowl_takes_one_conjugate_step_for_each_parameter(seed):
    H, problem = bowl(seed)
    trace = gd.minimize(optimizer=gd.ConjugateGradient(), max_steps=5, **problem)
    steps = np.diff(trace.path, axis=0)
    products = steps @ H @ steps.T
    assert_allclose(
        np.diag(products, 1) / np.sqrt(np.diag(products)[1:] * np.diag(products)[:-1]), 0, atol=1e-6
    )
    assert trace.loss[-1] < 1e-15 * trace.loss[0]


def test_conjugate_gradient_fits_the_four_samples_in_two_steps():
    model = gd.LinearRegression(optimizer=gd.ConjugateGradient(), standardize=False, init=[1, 6])
    assert_allclose(model.fit(x4, y4).trace_.path[2], [2.07, 2.81])


def test_without_its_earlier_gradients_conjugate_gradient_loses_its_promise(monkeypatch):
    x = np.linspace(0, 1, 60)
    X, y = x[:, None] ** np.arange(1, 10), np.sin(6 * x)
    whole = gd.LinearRegression().fit(X, y)
    monkeypatch.setattr(conjugate_gradient, "MAX_BASIS", 0)
    forgetful = gd.LinearRegression().fit(X, y)
    assert whole.trace_.n_steps <= 11 < forgetful.trace_.n_steps / 2
    assert_allclose(forgetful.predict(X), whole.predict(X), atol=1e-9)


@given(st.integers(0, 999))
def test_newtons_first_step_lands_at_the_bottom_of_a_bowl(seed):
    trace = gd.minimize(optimizer=gd.Newton(), max_steps=1, **bowl(seed)[1])
    assert_allclose(trace.theta, 0, atol=1e-8)


def test_newtons_steps_are_theta_minus_slope_over_curvature():
    trace = gd.minimize(np.cosh, 1, gd.Newton(), gradient=np.sinh, max_steps=3)
    assert_allclose(trace.path[1:], trace.path[:-1] - np.tanh(trace.path[:-1]), atol=1e-9)


def test_a_step_that_lowers_the_loss_by_next_to_nothing_is_too_long():
    # On sqrt(1 + t^2) Newton's whole step goes from t to -t^3, right across the minimum.
    run = {"gradient": lambda t: t / np.hypot(1, t), "max_steps": 1}
    assert abs(gd.minimize(lambda t: np.hypot(1, t[0]), 0.99999, gd.Newton(), **run).theta) < 0.01


def test_a_close_search_leaves_a_hundredth_of_the_slope_on_any_smooth_function():
    run = {"gradient": rosenbrock.gradient, "max_steps": 20}
    path = gd.minimize(rosenbrock, rosenbrock.start, gd.LineSearchGD(), **run).path
    g = np.array([rosenbrock.gradient(theta) for theta in path])
    assert np.all(np.abs(np.vecdot(g[1:], g[:-1])) <= 0.01 * np.vecdot(g[:-1], g[:-1]))


def test_newton_is_not_drawn_to_a_saddle():
    trace = gd.minimize(saddle, saddle.start, gd.Newton(), gradient=saddle.gradient)
    assert_allclose(trace.theta, saddle.minimum, atol=1e-8)


@pytest.mark.parametrize("rule", [gd.BFGS(), gd.LBFGS(history=2)], ids=repr)
def test_a_quasi_newton_direction_is_that_of_the_bfgs_matrix(rule):
    H, problem = bowl(0)
    trace = gd.minimize(optimizer=rule, max_steps=5, **problem)
    steps = np.diff(trace.path, axis=0)
    B, used = np.eye(5), steps[:4]
    if isinstance(rule, gd.LBFGS):
        used, s = used[-2:], used[-1]
        B *= s @ H @ s / (s @ H @ H @ s)
    for s, y in zip(used, used @ H, strict=True):
        V = np.eye(5) - np.outer(y, s) / (s @ y)
        B = V.T @ B @ V + np.outer(s, s) / (s @ y)
    assert_allclose(steps[4], -trace.learning_rate[5] * B @ H @ trace.path[4])


@pytest.mark.parametrize("rule", RULES[1:], ids=repr)
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_rosenbrocks_valley_takes_under_a_hundred_steps_at_any_scale(rule, scale):
    trace = gd.minimize(
        lambda t: scale * rosenbrock(t),
        rosenbrock.start,
        rule,
        gradient=lambda t: scale * rosenbrock.gradient(t),
    )
    assert (trace.reason, trace.n_steps < 100) == ("converged", True)
    assert_allclose(trace.theta, 1, atol=1e-7)
    assert np.all(np.diff(trace.loss) <= 0)


@each_rule
def test_a_search_backs_away_from_where_f_is_undefined(rule):
    trace = gd.minimize(
        lambda t: 100 * t[0] - np.log(t[0]), 0.5, rule, gradient=lambda t: 100 - 1 / t
    )
    assert trace.theta[0] == pytest.approx(0.01)


@each_rule
def test_a_search_backs_away_from_a_domain_error_of_the_math_module_too(rule):
    trace = gd.minimize(lambda t: t[0] - math.log(t[0]), 5, rule)
    assert trace.theta[0] == pytest.approx(1)


@each_rule
def test_a_function_with_no_bottom_is_named(rule):
    with pytest.warns(gd.ConvergenceWarning, match="no lower bound"):
        gd.minimize(lambda t: -t @ t, 1, rule, gradient=lambda t: -2 * t)


@each_rule
def test_n_gradients_counts_every_point_that_a_search_tries(rule):
    calls = []

    def gradient(theta):
        calls.append(theta)
        return rosenbrock.gradient(theta)

    def spent(steps):
        calls.clear()
        run = {"gradient": gradient, "max_steps": steps, "tol": 0}
        return np.array([gd.minimize(rosenbrock, [-1, 1], rule, **run).n_gradients, len(calls)])

    counted, made = spent(12) - spent(2)
    tries_the_loss_first = not isinstance(rule, gd.LineSearchGD | gd.ConjugateGradient)
    assert counted == made + 10 * tries_the_loss_first > 10


@each_rule
@pytest.mark.parametrize("estimator", ESTIMATORS[:2])
@pytest.mark.parametrize("standardize", [False, True])
def test_every_rule_reaches_a_linear_models_optimum(rule, estimator, standardize):
    X, y = data_for(estimator)
    model = estimator(optimizer=rule, l2=0.01, standardize=standardize).fit(X, y)
    A = np.column_stack([stats.zscore(X) if standardize else X, np.ones(len(X))])

    def objective(theta):
        h = A @ theta
        each = (h - y) ** 2 / 2 if estimator is gd.LinearRegression else np.logaddexp(0, h) - y * h
        return each.mean() + 0.005 * theta[:3] @ theta[:3]

    assert model.trace_.reason == "converged"
    assert model.trace_.loss[-1] == pytest.approx(optimize.minimize(objective, np.zeros(4)).fun)


@each_rule
def test_every_rule_trains_a_network(rule):
    X, y = gd.datasets.moons(100, random_state=0)
    model = gd.MLPClassifier(6, activation="tanh", optimizer=rule, max_steps=200, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.95


def test_newton_resumes_exactly():
    X, y = data_for(gd.MLPRegressor)
    settings = {"hidden_layer_sizes": 3, "optimizer": gd.Newton(), "random_state": 0}
    halves = gd.MLPRegressor(max_steps=3, warm_start=True, **settings).fit(X, y).fit(X, y)
    assert_same_run(halves, gd.MLPRegressor(max_steps=6, **settings).fit(X, y))


def test_conjugate_gradient_goes_on_rightly_when_the_rows_come_in_another_order():
    X, y = noisy_plane(30, 8)
    model = gd.LinearRegression(max_steps=3, warm_start=True).fit(X, y)
    model.set_params(max_steps=None).fit(X[::-1], y[::-1])
    assert_allclose(model.trace_.theta, np.linalg.lstsq(np.column_stack([X, np.ones(30)]), y)[0])


@pytest.mark.parametrize("rule", [gd.Newton(), gd.BFGS()], ids=repr)
def test_a_hessian_past_the_limit_is_refused_before_any_step(rule):
    with pytest.raises(ValueError, match=r"limit is 2,000 parameters. Use gdlearn.LBFGS"):
        gd.MLPRegressor(1000, optimizer=rule).fit(x4, y4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_linear_classifiers_hessian_formula_agrees_with_finite_differences(n_classes):
    X, _ = noisy_plane(20)
    model = gd.LogisticRegression(l2=0.3)
    setup, _ = model._problem(X, np.arange(20) % n_classes, np.arange(1, 21)).begin()
    loss, theta = setup.objective, np.linspace(-1, 1, setup.objective.network.n_parameters)
    measured = optimize.approx_fprime(theta, lambda t: loss.gradient(t.copy()))
    assert_allclose(hessian.hessian(loss, theta), measured, atol=1e-6)


@dataclass(frozen=True, kw_only=True)
class Polyak(gd.Optimizer):
    """Polyak's step size: the step that would reach the loss `lowest` on a straight slope."""

    lowest: float = 0.0

    def step(self, batch, g, state):
        return -self.rate(state.step) * (batch.loss(state.theta) - self.lowest) / (g @ g) * g


def test_your_own_rule_sees_theta_and_the_loss_and_has_a_setting_of_its_own():
    trace = gd.minimize(lambda t: t @ t + 3, 8, Polyak(1, lowest=3), max_steps=3)
    assert_allclose(trace.path[:, 0], [8, 4, 2, 1])
    model = gd.LinearRegression(optimizer=Polyak(1)).set_params(optimizer__lowest=0.5)
    assert model.optimizer == Polyak(1, lowest=0.5)


def test_newton_on_a_loss_with_next_to_no_curvature_gives_up_soon_and_says_so():
    X, y = noisy_plane(200, 8)
    model = gd.LinearRegression(loss="huber", optimizer=gd.Newton())
    with pytest.warns(gd.ConvergenceWarning, match="1,000 steps.*another optimizer"):
        model.fit(X[:, :1] + 0.1 * X, 1e5 * y)
