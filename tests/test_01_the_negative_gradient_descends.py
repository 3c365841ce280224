"""Descent on bare functions."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gdlearn as gd
from gdlearn.datasets import rosenbrock, valley

points = st.tuples(st.floats(-2, 0.9), st.floats(-2, 2))


def square(theta):
    return theta @ theta


@given(points)
def test_a_small_step_lowers_the_loss_by_the_rate_times_the_squared_gradient(start):
    g = rosenbrock.gradient(np.array(start))
    trace = gd.minimize(rosenbrock, start, gd.BatchGD(1e-8), max_steps=1)
    assert trace.loss[0] - trace.loss[1] == pytest.approx(1e-8 * g @ g, rel=1e-3)


def test_on_a_parabola_each_step_multiplies_theta_by_one_minus_rate_times_curvature():
    trace = gd.minimize(square, [1], gd.BatchGD(0.1), gradient=lambda t: 2 * t, max_steps=10)
    assert_allclose(trace.path[:, 0], 0.8 ** np.arange(11))
    assert_allclose(trace.loss, 0.64 ** np.arange(11))
    assert (trace.reason, trace.n_steps, trace.n_gradients) == ("max_steps", 10, 10)


def test_central_differences_stand_in_for_a_missing_gradient():
    run = {"start": valley.start, "optimizer": gd.BatchGD(0.4), "max_steps": 20}
    exact = gd.minimize(valley, gradient=valley.gradient, **run)
    assert_allclose(gd.minimize(valley, **run).path, exact.path, atol=1e-8)


@pytest.mark.parametrize("f", [rosenbrock, valley])
def test_converged_means_at_the_minimum(f):
    trace = gd.minimize(f, f.start, gd.BatchGD(1e-3, momentum=0.9), gradient=f.gradient)
    assert trace.reason == "converged"
    assert_allclose(trace.theta, f.minimum, atol=1e-7)


@pytest.mark.parametrize(
    ("f", "start"),
    [
        (lambda t: 1 - np.exp(-square(t)), [6]),
        (lambda t: t[0] ** 2 - t[1] ** 2, [1, 0]),
        (lambda t: t[0] ** 3, [0]),
        (lambda t: -square(t) + square(t) ** 2, [0]),
    ],
    ids=["plateau", "saddle", "inflection", "peak"],
)
def test_a_flat_spot_is_not_convergence(f, start):
    with pytest.warns(gd.ConvergenceWarning):
        assert gd.minimize(f, start, gd.BatchGD(0.1)).reason != "converged"


def test_the_floor_of_a_narrow_valley_is_not_convergence():
    trace = gd.minimize(
        lambda t: t[0] ** 2 + 1e-11 * t[1] ** 2, [1, 1], gd.BatchGD(0.1), max_steps=999
    )
    assert trace.reason == "max_steps"


def test_a_run_stops_at_the_first_loss_below_its_target():
    trace = gd.minimize(square, 1, gd.BatchGD(0.1), target_loss=1e-3)
    assert (trace.reason, trace.n_steps) == ("target_loss", math.ceil(math.log(1e-3, 0.64)))


def test_a_tol_of_zero_turns_the_convergence_test_off():
    assert gd.minimize(square, 1, gd.BatchGD(0.1), max_steps=500, tol=0).n_steps == 500


def test_neither_the_start_nor_a_gradient_that_the_user_keeps_is_written_to():
    start, slope = np.array([1.0, 2.0]), np.array([3.0, 4.0])
    trace = gd.minimize(
        lambda t: slope @ t, start, gd.BatchGD(1), gradient=lambda t: slope, max_steps=2
    )
    assert (start.tolist(), slope.tolist(), trace.theta.tolist()) == ([1, 2], [3, 4], [-5, -6])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"gradient": lambda t: 1.0}, r"gradient must return shape \(2,\)"),
        ({"f": lambda t: t}, "f must return shape"),
        ({"f": lambda t: None}, "f must return real numbers"),
        ({"f": lambda t: np.nan}, r"f\(start\) is nan"),
        ({"start": [[1, 2]]}, "start has shape"),
        ({"start": [1, np.inf]}, "start has infinity"),
        ({"optimizer": 0.1}, "optimizer must be an object"),
        ({"max_steps": -1}, "max_steps must be"),
    ],
)
def test_minimize_names_a_bad_argument(changes, words):
    with pytest.raises((ValueError, TypeError), match=words):
        gd.minimize(**{"f": square, "start": [1, 2], "optimizer": gd.BatchGD(0.1)} | changes)


@pytest.mark.parametrize("constant", [0, -1e3, 1e6])
def test_adding_a_constant_to_f_changes_nothing(constant):
    def f(x):
        return x[0] * np.cos(0.15 * np.pi * x[0]) + constant

    trace = gd.minimize(f, [10], gd.BatchGD(2), max_steps=10)  # from Dive into Deep Learning
    assert (trace.reason, trace.theta[0]) == ("max_steps", pytest.approx(-1.528, abs=1e-3))


def test_a_start_far_away_does_not_loosen_the_convergence_test():
    trace = gd.minimize(lambda t: (t[0] - 1) ** 2, 1e12, gd.BatchGD(0.1))
    assert (trace.reason, trace.theta[0]) == ("converged", pytest.approx(1, abs=1e-8))


@pytest.mark.parametrize("size", [40, 201])
def test_a_peak_in_many_dimensions_is_not_passed_over_in_silence(size):
    with pytest.warns(gd.ConvergenceWarning, match="a peak"):
        gd.minimize(lambda t: np.sum((t**2 - 1) ** 2), np.zeros(size), gd.LineSearchGD())
