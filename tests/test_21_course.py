"""Claims of the course about the methods themselves, beyond the one example that it works."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gdlearn as gd


def path_on_a_bowl(H, start, optimizer, steps):
    def f(v):
        return v @ H @ v / 2

    runs = gd.compare(f, start, {"": optimizer}, gradient=lambda v: H @ v, max_steps=steps, tol=0)
    return runs[""].path


@given(st.floats(0.3, 0.95), st.floats(0.02, 0.98))
def test_with_complex_roots_every_curvature_shrinks_by_the_root_of_the_momentum(beta, share):
    curvature = (1 - np.sqrt(beta)) ** 2 + share * 4 * np.sqrt(beta)
    e = path_on_a_bowl(np.array([[curvature]]), [1], gd.BatchGD(1, momentum=beta), 10)[:, 0]
    # For e = a r^t cos(w t + c), this is (a r^t sin w)^2, whatever the phase is.
    swing = np.sqrt(e[1:-1] ** 2 - e[2:] * e[:-2])
    assert_allclose(swing[1:] / swing[:-1], np.sqrt(beta))


@given(st.floats(0.2, 1.3))
def test_momentums_path_turns_with_the_valley_and_adams_does_not(angle):
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    H = np.diag([1.0, 100])

    def gap(optimizer):
        straight = path_on_a_bowl(H, [1, 1], optimizer, 10)
        turned = path_on_a_bowl(turn @ H @ turn.T, turn @ [1, 1], optimizer, 10)
        return np.abs(turned @ turn - straight).max()

    assert gap(gd.BatchGD(0.01, momentum=0.9)) < 1e-12
    assert gap(gd.Adam(0.1)) > 0.1


@pytest.mark.parametrize("depth", [1, 5, 10])
def test_each_sigmoid_at_its_steepest_passes_back_a_quarter_of_the_delta(depth):
    start = [([[1]], -0.5)] * (depth + 1)  # with the input 1/2, every h is 0
    model = gd.MLPRegressor([1] * depth, activation="sigmoid", init=start, standardize=False)
    sheet = gd.explain(model.set_params(optimizer=gd.BatchGD(0.1)), [0.5], [-1])
    assert sheet["delta1"].item() == pytest.approx(0.25**depth)


@pytest.mark.parametrize(("init", "factor"), [("he", 1), ("xavier", 0.5), ("normal", 200)])
def test_a_relu_layer_multiplies_the_mean_square_by_half_its_inputs_times_the_variance(
    init, factor
):
    X = np.random.default_rng(0).normal(size=(100, 400))
    model = gd.MLPRegressor([400] * 5, activation="relu", init=init, random_state=0)
    model.set_params(optimizer=gd.BatchGD(0.1), standardize=False, max_steps=0).fit(X, X[:, 0])
    last = model.activations(X)[-1]
    assert np.mean(last**2) ** (1 / 5) == pytest.approx(factor, rel=0.1)
