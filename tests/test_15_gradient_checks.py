from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from cases import article_backprop, article_network, noisy_plane
from gradient_cases import FAMILIES, sigmoid
from hypothesis import given
from hypothesis import strategies as st
from own_parts import LogCosh, Softplus

import gdlearn as gd
from gdlearn.activations import ACTIVATIONS
from gdlearn.datasets import rosenbrock
from gdlearn.differences import central_difference, numerical_gradient
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy


def wave(size, length):
    """f(t) = size * sum(sin(t / length)), and its gradient."""
    return lambda t: size * np.sin(t / length).sum(), lambda t: size / length * np.cos(t / length)


scales = {"size": st.integers(-60, 60), "length": st.integers(-12, 12)}


@given(at=st.lists(st.floats(-3, 3), min_size=1, max_size=3), **scales)
def test_a_right_gradient_passes_at_any_scale(size, length, at):
    assert gd.check_gradient(*wave(10.0**size, 10.0**length), 10.0**length * np.array(at)).ok


@given(**scales)
def test_a_gradient_off_by_a_thousandth_fails_at_any_scale(size, length):
    f, gradient = wave(10.0**size, 10.0**length)
    report = gd.check_gradient(
        f, lambda t: gradient(t) * [1, 1.001], 10.0**length * np.array([1, 0])
    )
    assert (report.ok, report.wrong.tolist()) == (False, [1])


@pytest.mark.parametrize(
    ("f", "gradient", "theta"),
    [
        (rosenbrock, rosenbrock.gradient, [1, 1]),
        (lambda t: 1e9 + t @ t, lambda t: 2 * t, [1, 0]),
        (lambda t: np.log(t).sum(), lambda t: 1 / t, [1e-12, 1e12]),
        (lambda t: np.sin(t.astype(np.float32)).sum(), np.cos, [1, 2]),
        (lambda t: np.abs(t).sum(), np.sign, [1e-7, -1]),
    ],
    ids=["optimum", "large constant", "edge of the domain", "float32", "beside a kink"],
)
def test_a_right_gradient_passes_in_awkward_places(f, gradient, theta):
    assert gd.check_gradient(f, gradient, theta).ok


@pytest.mark.parametrize(
    ("gradient", "words"),
    [
        (lambda t: -2 * t, "sign is flipped"),
        (lambda t: t, "too small by a factor of 2. Look for a 1/2"),
        (lambda t: 2 * t * 150, "too large by a factor of 150. If that is the number of rows"),
        (lambda t: 2 * t + [0, 0.3, 0], "differs in theta[1], and not by one constant factor"),
        (lambda t: 2 * t * [1, 1, 0], "theta[2], where it is zero: a term is missing"),
        (lambda t: 2 * t[::-1], "wrong order"),
        (lambda t: t * np.nan, "not finite"),
    ],
)
def test_the_likely_mistake_is_named(gradient, words):
    report = gd.check_gradient(lambda t: t @ t, gradient, [1, 2, 5])
    assert not report.ok
    assert words in " ".join(str(report).split())


@pytest.mark.parametrize("scale", [1, 1e3, 1e6, 1e12])
@pytest.mark.parametrize("factor", [1, 0, 2, -1])
def test_a_sharp_bend_is_not_a_kink(scale, factor):
    x, r = scale * np.array([2, 5, 8, 12]), np.array([0, 1, 0, 1])
    report = gd.check_gradient(
        lambda w: np.mean(np.logaddexp(0, x * w) - r * x * w),
        lambda w: factor * np.mean((0.5 - r) * x),
        0,
    )
    assert report.ok == (factor == 1)
    assert "kink" not in report.message


@pytest.mark.parametrize(("slope", "ok"), [(0, True), (1, True), (3, False)])
def test_at_a_kink_any_slope_between_the_two_sides_passes(slope, ok):
    report = gd.check_gradient(lambda t: np.abs(t).sum(), lambda t: [slope, 1], [0, 2])
    assert report.ok == ok
    assert "kink here in theta[0]" in report.message


@pytest.mark.parametrize(
    ("errors", "layer", "words"),
    [
        ({}, None, "right in every layer"),
        ({"wrong_delta": True}, 3, "output delta"),
        ({"forget_w2": True}, 1, "delta2 @ W2^T"),
    ],
)
def test_both_of_the_articles_gradient_errors_are_traced_to_their_layer(errors, layer, words):
    report = gd.check_backprop(
        article_network(), *gd.datasets.xor(), partial(article_backprop, **errors)
    )
    assert (report.ok, report.layer) == (layer is None, layer)
    assert words in report.message


def test_a_sum_for_a_mean_is_named_in_a_network():
    report = gd.check_backprop(
        article_network(reduction="mean"), *gd.datasets.xor(), article_backprop
    )
    assert "factor of 4. That is the number of rows" in report.message


def test_of_a_thousand_gradients_no_right_one_fails_and_99_percent_of_those_1_percent_off_do():
    false_alarms, missed = [], []
    for seed in range(1000):
        rng = np.random.default_rng(seed)
        f, gradient, theta = FAMILIES[seed % len(FAMILIES)](rng)
        off = np.ones(len(theta))
        off[0] = rng.choice([0.99, 1.01])
        if not gd.check_gradient(f, gradient, theta):
            false_alarms.append(seed)
        if gd.check_gradient(f, lambda t, g=gradient, off=off: g(t) * off, theta):
            missed.append(seed)
    assert false_alarms == []
    assert len(missed) <= 10


@pytest.mark.parametrize("slope", [0, 1, 1e-3])
def test_on_flat_ground_only_zero_passes(slope):
    report = gd.check_gradient(lambda v: 1 + max(v[0], 0), lambda v: [slope], [-0.1])
    assert report.ok == (slope == 0)


@pytest.mark.parametrize(
    "rounded", [np.float32, lambda f: round(f, 5)], ids=["float32", "decimals"]
)
def test_a_rounded_function_is_not_taken_for_flat_ground(rounded):
    def f(t):
        return float(rounded(t @ t)) / 3

    assert gd.check_gradient(f, lambda t: 2 * t / 3, [0.3, -1.7])
    assert gd.check_gradient(f, lambda t: 2 * t / 3 * [0, 1], [0.3, -1.7]).wrong.tolist() == [0]


def test_a_slope_of_zero_is_no_constant_factor_away():
    assert "not by one constant" in gd.check_gradient(lambda t: t @ t, np.cos, [0, 0]).message


def test_a_function_too_coarse_to_tell_says_so():
    report = gd.check_gradient(lambda t: np.float32(1e6 + np.sin(t[0])), np.cos, [1.0])
    assert (report.ok, report.undecided.tolist()) == (True, [0])
    assert "too coarse to tell" in report.message


def test_where_kinks_meet_the_chain_rules_value_passes_and_a_wrong_rule_does_not():
    x, y = np.array([1.0, -1, 2]), np.array([1.0, -1, 1])  # at w = 0 the sides are -3 and -1

    def f(w):
        return np.sum((np.maximum(x * w, 0) - y) ** 2) / 2

    assert gd.check_gradient(f, lambda w: (x * w - y) @ (x * (x * w > 0)), 0)
    assert not gd.check_gradient(f, lambda w: (y - x * w) @ (x * (x * w > 0)), 0)


def relu_backprop(layers, x, y_true, dtype=float, spoilt_layer=None):
    layers, o = [(W.astype(dtype), b.astype(dtype)) for W, b in layers], [x.astype(dtype)]
    for W, b in layers[:-1]:
        o.append(np.maximum(o[-1] @ W + b, 0))
    delta, found = (o[-1] @ layers[-1][0] + layers[-1][1] - y_true.astype(dtype)) / len(x), []
    for l in range(len(layers), 0, -1):
        delta = delta * (1.01 if l == spoilt_layer else 1)
        found.insert(0, (o[l - 1].T @ delta, delta.sum(axis=0)))
        delta = delta @ layers[l - 1][0].T * (o[l - 1] > 0)
    return found


@pytest.mark.parametrize("dtype", [float, np.float32])
def test_five_relu_layers_with_small_weights_pass_until_a_delta_is_1_percent_off(dtype):
    rng, sizes = np.random.default_rng(0), [3, 6, 6, 6, 6, 6, 1]
    init = [(rng.normal(0, 0.05, shape), 0) for shape in pairwise(sizes)]
    model = gd.MLPRegressor(sizes[1:-1], activation="relu", init=init, standardize=False)
    right = partial(relu_backprop, dtype=dtype)
    assert gd.check_backprop(model, *noisy_plane(20), right)
    assert gd.check_backprop(model, *noisy_plane(20), partial(right, spoilt_layer=4)).layer == 4


@pytest.mark.parametrize(
    ("model", "y", "words"),
    [
        (gd.MLPRegressor(2), [0, 1, 2, 2], "identity"),
        (gd.MLPRegressor(2, output_activation="sigmoid"), [0, 1, 1, 1], "y_pred (1 - y_pred)"),
        (gd.MLPClassifier(2), [0, 1, 1, 1], "sigmoid(h2) - y_true"),
        (gd.MLPClassifier(2), [0, 1, 2, 2], "softmax(h2) - y_true"),
    ],
)
def test_a_wrong_output_delta_gets_the_hint_for_that_output(model, y, words):
    report = gd.check_backprop(model, [1, 2, 4, 8], y, lambda ls, *_: [(W, b + 1) for W, b in ls])
    assert words in report.message


def as_loss(value, gradient):
    return SimpleNamespace(value=value, gradient=gradient)


def clipped(p):
    return p.clip(1e-9, 1 - 1e-9)


LOSSES = {
    "squared": gd.SquaredError(),
    "absolute": gd.AbsoluteError(),
    "huber": gd.Huber(20),
    "binary": BinaryCrossEntropy(),
    "softmax": CrossEntropy(),
    "log cosh": LogCosh(),
    "poisson": as_loss(lambda p, t: p - t * np.log(p), lambda p, t: 1 - t / p),
    "relative": as_loss(lambda p, t: np.abs(p / t - 1), lambda p, t: np.sign(p / t - 1) / t),
    "clipped probabilities": as_loss(
        lambda p, t: -np.log(np.where(t == 1, clipped(p), 1 - clipped(p))),
        lambda p, t: (p - t) / (p - p * p),
    ),
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_is_checked_where_it_is_defined(name):
    loss = LOSSES[name]
    assert gd.check_loss(loss)
    assert not gd.check_loss(as_loss(loss.value, lambda p, t: 1.01 * loss.gradient(p, t)))


def test_a_loss_that_is_wrong_only_far_out_fails_unless_the_points_given_are_near():
    unclipped = as_loss(gd.Huber(20).value, np.subtract)
    assert not gd.check_loss(unclipped)
    assert gd.check_loss(unclipped, y_pred=[1, 2], y_true=[0, 5])


@pytest.mark.parametrize("activation", [*ACTIVATIONS.values(), Softplus()], ids=type)
def test_an_activation_passes_until_its_slope_is_1_percent_off(activation):
    assert gd.check_activation(activation)
    off = SimpleNamespace(value=activation.value, slope=lambda h, o: 0.99 * activation.slope(h, o))
    assert "0.99 times" in gd.check_activation(off).message


def test_a_slope_that_takes_the_input_for_the_output_is_named():
    mixed_up = SimpleNamespace(value=sigmoid, slope=lambda h, o: h * (1 - h))
    assert "mixes up the input h and the output o" in gd.check_activation(mixed_up).message


@pytest.mark.parametrize("check", [gd.check_loss, gd.check_activation])
def test_a_class_in_place_of_an_object_is_refused(check):
    with pytest.raises(TypeError, match="must be an object with value"):
        check(LogCosh)


@pytest.mark.parametrize(("dtype", "error"), [(float, 1e-8), (np.float32, 1e-3)])
def test_a_central_difference_suits_the_dtype_and_the_size_of_theta(dtype, error):
    theta, v = np.array([2, 3e6], dtype), np.array([0, 1e-9], dtype)
    assert numerical_gradient(lambda t: np.log(t).sum(), theta) == pytest.approx(1 / theta, error)
    assert central_difference(np.square, theta, v) == pytest.approx(2 * theta * v, error)
