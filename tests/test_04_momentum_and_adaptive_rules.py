import numpy as np
import pytest
from cases import textbook, x4, y4
from numpy.testing import assert_allclose

import gdlearn as gd
from gdlearn.curvature import best_rate_and_momentum
from gdlearn.datasets import valley


def on_half_square(optimizer, steps=3):
    """The iterates on w^2 / 2 from w = 1, where the gradient is w itself."""
    trace = gd.minimize(lambda w: w @ w / 2, 1, optimizer, gradient=lambda w: w, max_steps=steps)
    return trace.path[1:, 0]


def on_a_slope(optimizer, g=3.0):
    """The first four changes where the gradient is always g."""
    trace = gd.minimize(lambda w: g * w[0], 0, optimizer, gradient=lambda w: [g], max_steps=4)
    return np.diff(trace.path[:, 0])


def test_momentum_adds_a_share_of_the_previous_change():
    assert_allclose(on_half_square(gd.BatchGD(0.1, momentum=0.9)), [0.9, 0.72, 0.486])


def test_under_a_schedule_the_rate_enters_the_velocity():
    optimizer = gd.BatchGD(gd.StepDecay(0.1, 0.1, every=2), momentum=0.9)
    assert on_half_square(optimizer)[-1] == pytest.approx(0.5508)  # PyTorch's form gives 0.6966


def test_nesterov_steps_by_the_new_velocity_and_the_gradient_again():
    # v = -0.1 and the step is -0.19; then v = -0.171 and the step is -0.2349.
    optimizer = gd.BatchGD(0.1, momentum=0.9, nesterov=True)
    assert_allclose(on_half_square(optimizer, steps=2), [0.81, 0.5751])


def test_ten_momentum_steps_on_the_four_samples_end_at_the_known_point():
    model = textbook(gd.BatchGD(0.01, momentum=0.9), max_steps=10).fit(x4, y4)
    assert_allclose(model.trace_.theta, [1.44913248, 4.89646671], atol=1e-8)


@pytest.mark.parametrize(
    ("optimizer", "end"),
    [
        (gd.BatchGD(0.4), [-0.943467, -0.000073]),
        (gd.BatchGD(0.6, momentum=0.5), [0.007188, 0.002553]),
    ],
)
def test_the_valley_runs_end_as_in_dive_into_deep_learning(optimizer, end):
    assert_allclose(
        gd.minimize(valley, valley.start, optimizer, max_steps=20).theta, end, atol=1e-6
    )


def test_the_best_momentum_turns_the_condition_number_into_its_square_root():
    curvatures = np.array([1.0, 400.0])
    rate, momentum = best_rate_and_momentum(1, 400)
    trace = gd.minimize(
        lambda t: curvatures @ t**2 / 2,
        [1, 1],
        gd.BatchGD(rate, momentum=momentum),
        gradient=lambda t: curvatures * t,
        max_steps=1000,
        tol=0,
    )
    assert_allclose(np.abs(trace.path[-1] / trace.path[-2]), (20 - 1) / (20 + 1), rtol=2e-3)


def test_on_a_constant_slope_adagrad_slows_as_one_over_root_t():
    assert_allclose(on_a_slope(gd.AdaGrad(0.1)), -0.1 / np.sqrt([1, 2, 3, 4]))


def test_on_a_constant_slope_rmsprop_starts_at_ten_times_its_rate():
    assert_allclose(on_a_slope(gd.RMSProp(0.1)), -0.1 / np.sqrt(1 - 0.99 ** np.arange(1, 5)))


@pytest.mark.parametrize("g", [1e-8, 1.0, 1e6])
def test_on_a_constant_slope_adam_steps_by_its_rate_with_eps_outside_the_root(g):
    assert_allclose(on_a_slope(gd.Adam(0.1), g), -0.1 * g / (g + 1e-8))


def test_adam_corrects_both_of_its_averages_for_their_start_at_zero():
    w = 1 - 0.1 / (1 + 1e-8)
    mean, square = (0.9 * 0.1 + 0.1 * w) / 0.19, (0.999 * 0.001 + 0.001 * w**2) / 0.001999
    assert_allclose(on_half_square(gd.Adam(0.1), 2), [w, w - 0.1 * mean / (square**0.5 + 1e-8)])


def test_restarts_get_the_gain_of_momentum_without_knowing_the_least_curvature():
    curvatures = np.array([1e-4, 1.0])
    trace = gd.minimize(
        lambda t: curvatures @ t**2 / 2, [1, 1], gd.RestartedGD(1), target_loss=1e-16
    )
    assert trace.reason == "target_loss"
    assert trace.n_steps < 3000  # plain descent needs log(5e11) / 2e-4 = 135,000


def test_an_optimizer_is_frozen_and_safe_to_reuse():
    optimizer = gd.Adam(0.1)
    assert on_half_square(optimizer).tolist() == on_half_square(optimizer).tolist()
    with pytest.raises(AttributeError):
        optimizer.learning_rate = 1
