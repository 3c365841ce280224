"""Each shortcut is held to the iterates of the plain loop."""

import numpy as np
import pytest
from cases import noisy_plane
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gdlearn as gd
from gdlearn.shortcuts import qr
from gdlearn.training import run

shapes = {
    "n": st.integers(260, 700),
    "d": st.sampled_from([1, 2, 9, 40]),
    "k": st.integers(1, 3),
    "fit_intercept": st.booleans(),
    "standardize": st.booleans(),
}


def assert_same_with_and_without(module, shortcut, n, d, k, **keywords):
    X, y = noisy_plane(n, d)
    Y = np.column_stack([y, y**2 / 99, X[:, 0]])[:, :k]
    pays, answers, traces = getattr(module, shortcut), [], []
    for choose in (lambda *args: answers.append(pays(*args)) or answers[-1], lambda *_: False):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(module, shortcut, choose)
            patch.setattr(qr, "LEAST_CELLS", 0)
            model = gd.LinearRegression(tol=0, random_state=0, **keywords)
            traces.append(model.fit(X + 0.5, Y).trace_)
    quick, plain = traces
    assert set(answers) == {True}
    assert_allclose(quick.path, plain.path, rtol=0, atol=1e-11 * np.abs(plain.path).max())
    assert_allclose(quick.loss, plain.loss, rtol=1e-9, atol=1e-12 * plain.loss[0])
    assert_array_equal(quick.gradients, plain.gradients)


@given(
    optimizer=st.sampled_from([gd.BatchGD(0.05), gd.BatchGD(0.05, momentum=0.9, nesterov=True)]),
    l2=st.sampled_from([0, 0.3]),
    **shapes,
)
def test_descent_on_the_triangle_is_descent_on_the_data(**case):
    assert_same_with_and_without(qr, "reduction_pays", max_steps=30, **case)


@given(
    rate=st.sampled_from([0.004, gd.InverseTimeDecay(0.01, 0.01)]),
    sampling=st.sampled_from(["shuffle", "cyclic", "random"]),
    max_steps=st.integers(1, 1500),
    check_every=st.sampled_from([None, 131, 5000]),
    **shapes,
)
def test_steps_in_blocks_are_the_steps_one_by_one(rate, sampling, **case):
    optimizer = gd.StochasticGD(rate, sampling=sampling)
    assert_same_with_and_without(run, "blocks_pay", optimizer=optimizer, **case)


@given(st.integers(1, 899))
def test_a_run_split_inside_a_block_resumes_equal_to_rounding(split):
    def fitted(steps):
        settings = {"optimizer": gd.StochasticGD(0.01), "random_state": 0, "warm_start": True}
        return gd.LinearRegression(max_steps=steps, **settings).fit(*noisy_plane(300))

    resumed = fitted(split).set_params(max_steps=900 - split).fit(*noisy_plane(300))
    assert_allclose(resumed.trace_.path, fitted(900).trace_.path, rtol=1e-12)


@pytest.mark.parametrize("gap", [1, 1e-2, 1e-9])
def test_the_triangle_keeps_even_the_smallest_singular_value(gap):
    X, y = noisy_plane(20_000)
    M = X[:, :1] + gap * X
    expected = np.linalg.svd(M, compute_uv=False)
    model = gd.LinearRegression(standardize=False, fit_intercept=False, reduction="sum")
    R, _ = qr.reduce(model._problem(M, y).dataset.train)
    assert_allclose(np.linalg.svd(R, compute_uv=False), expected, rtol=1e-6)


@given(st.integers(1, 70), st.sampled_from([None, gd.BatchGD(0.1, momentum=0.5)]))
def test_checks_that_wait_for_each_other_record_what_prompt_ones_do(steps, optimizer):
    model = gd.MLPRegressor(3, optimizer=optimizer, max_steps=steps, random_state=0)
    waited = model.fit(*noisy_plane()).trace_
    prompt = model.fit(*noisy_plane(), callback=lambda _: None).trace_
    assert_array_equal(waited.loss, prompt.loss)
    assert_array_equal(waited.path, prompt.path)
