"""Descent is stable below 2 (1 + momentum) / L, and what happens above it."""

import pickle

import numpy as np
import pytest
from cases import noisy_plane, textbook, x4, y4
from hypothesis import given
from hypothesis import strategies as st

import gdlearn as gd
from gdlearn.curvature import extreme_curvatures
from gdlearn.objective import Function


@pytest.mark.parametrize(
    ("optimizer", "reduction", "limit"),
    [
        (gd.BatchGD(0.04), "sum", "0.0183346"),
        (gd.BatchGD(0.08), "mean", "0.0733385"),
        (gd.BatchGD(0.04, momentum=0.9), "sum", "0.0348358"),
    ],
)
def test_divergence_names_the_largest_stable_rate(optimizer, reduction, limit):
    with pytest.raises(gd.DivergenceError, match=f"too large.*{limit}") as caught:
        textbook(optimizer, reduction=reduction).fit(x4, y4)
    assert caught.value.trace.reason == "diverged"


@given(st.integers(0, 99), st.sampled_from([0, 0.5, 0.9]), st.booleans(), st.sampled_from([0, 0.3]))
def test_the_limit_divides_the_stable_rates_from_the_unstable(seed, momentum, nesterov, l2):
    X, y = noisy_plane(20, seed=seed)
    A = np.column_stack([X + 1, np.ones(20)])
    L = np.linalg.eigvalsh(A.T @ A / 20 + np.diag([l2, l2, l2, 0]))[-1]
    limit = 2 * (1 + momentum) / (1 + 2 * momentum * nesterov) / L

    def run(rate):
        optimizer = gd.BatchGD(rate, momentum=momentum, nesterov=nesterov)
        return gd.LinearRegression(optimizer=optimizer, standardize=False, l2=l2).fit(X + 1, y)

    assert run(0.99 * limit).trace_.reason == "converged"
    with pytest.raises(gd.DivergenceError) as caught:
        run(1.01 * limit)
    assert caught.value.max_learning_rate == pytest.approx(limit)


@pytest.mark.parametrize(("rate", "steps"), [(0.019, 100), (0.01834, 1000), (0.0184, 5)])
def test_slow_divergence_is_caught_while_the_loss_is_still_finite(rate, steps):
    with pytest.raises(gd.DivergenceError) as caught:
        textbook(gd.BatchGD(rate), max_steps=steps).fit(x4, y4)
    assert 19.625 < caught.value.trace.loss[-1] < 2e7


def test_raw_house_sizes_need_a_tiny_rate_and_the_error_says_so():
    sizes = np.array([1000, 1500, 2000, 2500])
    with pytest.raises(gd.DivergenceError, match=r"5\.926e-07.*standardize=True"):
        gd.LinearRegression(optimizer=gd.BatchGD(0.01), standardize=False).fit(
            sizes, sizes / 5 + 50
        )


@pytest.mark.parametrize(
    "model",
    [
        gd.LinearRegression(optimizer=gd.BatchGD(1e300)),
        gd.LinearRegression(optimizer=gd.StochasticGD(1.0), max_epochs=1),
        gd.LinearRegression(optimizer=gd.Adam(1e3), max_steps=10),
        gd.LinearRegression(optimizer=gd.BatchGD(lambda t: 0.1 * t), max_steps=60, tol=0),
        gd.MLPRegressor(optimizer=gd.BatchGD(5), max_steps=10),
        gd.MLPRegressor(optimizer=gd.MiniBatchGD(50), activation="relu"),
    ],
    ids=repr,
)
def test_fit_never_hands_back_a_blown_up_model(model):
    with pytest.raises(gd.DivergenceError, match="learning rate"):
        model.set_params(random_state=0).fit(*noisy_plane(200))
    assert not hasattr(model, "trace_")


def test_a_rate_just_under_the_limit_is_not_divergence():
    assert textbook(gd.BatchGD(0.01833), max_steps=500).fit(x4, y4).trace_.reason == "max_steps"


@pytest.mark.parametrize("steps", [3, 20, 40])
def test_the_early_overshoot_of_momentum_is_not_divergence(steps):
    trace = textbook(gd.BatchGD(0.0348, momentum=0.9), max_steps=steps).fit(x4, y4).trace_
    assert trace.loss[-1] > 10 * trace.loss[0]
    assert trace.reason == "max_steps"


def test_stochastic_noise_around_the_optimum_is_not_divergence():
    model = textbook(gd.StochasticGD(0.02), init=[2.07, 2.81], max_epochs=50, random_state=0)
    trace = model.set_params(tol=0).fit(x4, y4).trace_
    assert trace.loss.max() > 2 * trace.loss[0]
    assert trace.reason == "max_epochs"


def test_minimize_returns_a_diverged_run_with_a_warning():
    with pytest.warns(gd.ConvergenceWarning, match="over 1, the largest stable rate"):
        trace = gd.minimize(lambda t: t @ t, 1, gd.BatchGD(1.001), max_steps=100)
    assert trace.reason == "diverged"
    assert trace.loss[-1] == pytest.approx(1.002**200)


@pytest.mark.parametrize("steps", [20, None])
def test_a_flipped_gradient_is_named_and_the_rate_is_not_blamed(steps):
    with pytest.raises(ValueError, match="sign is flipped"):
        gd.minimize(
            lambda t: t @ t, 1, gd.BatchGD(0.01), gradient=lambda t: -2 * t, max_steps=steps
        )


def test_the_error_survives_the_trip_from_a_worker_process():
    with pytest.raises(gd.DivergenceError) as caught:
        textbook(gd.BatchGD(0.04)).fit(x4, y4)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.trace.loss[0]) == (str(caught.value), 19.625)


def test_the_extreme_curvatures_of_any_function_are_its_outer_eigenvalues():
    curvatures = np.linspace(-5, 3, 12)
    f = Function(lambda t: curvatures @ t**2 / 2, lambda t: curvatures * t)
    assert extreme_curvatures(f, np.ones(12)) == pytest.approx((-5, 3))
