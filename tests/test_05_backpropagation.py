from itertools import pairwise

import numpy as np
import pytest
from cases import MAZUR_R, MAZUR_X, article_backprop, article_network, layers_of, mazur
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gdlearn as gd
from gdlearn import losses
from gdlearn.activations import ACTIVATIONS, IDENTITY, SIGMOID
from gdlearn.network import Network
from gdlearn.objective import DataLoss
from gdlearn.penalty import Penalty

LOSSES = [
    losses.SquaredError(),
    losses.AbsoluteError(),
    losses.Huber(0.5),
    losses.BinaryCrossEntropy(),
    losses.CrossEntropy(),
]


def finite_differences(f, theta, h=1e-6):
    return np.array([(f(theta + h * e) - f(theta - h * e)) / (2 * h) for e in np.eye(len(theta))])


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@settings(max_examples=20)
@given(
    hidden=st.lists(st.integers(1, 4), max_size=4),
    output=st.sampled_from([IDENTITY, SIGMOID]),
    has_bias=st.booleans(),
    mean=st.booleans(),
    l2=st.sampled_from([0.0, 0.7]),
    seed=st.integers(0, 999),
)
def test_gradients_agree_with_finite_differences(
    loss, activation, hidden, output, has_bias, mean, l2, seed
):
    rng = np.random.default_rng(seed)
    # Without biases, a dead ReLU would leave the next layer exactly on its kink.
    network = Network((3, *hidden, 3), ACTIVATIONS[activation], output, has_bias or bool(hidden))
    r = np.eye(3)[rng.integers(3, size=5)]
    weight = 0.2 if mean else rng.random((5, 1))
    penalty = Penalty.on_weights(network, l2, 0, float)
    objective = DataLoss(network, loss, rng.normal(size=(5, 3)), r, 5, weight, mean, penalty)
    theta = rng.normal(size=network.n_parameters)
    expected = finite_differences(objective.loss, theta)
    assert_allclose(objective.gradient(theta), expected, atol=1e-6 * (1 + np.abs(expected).max()))


def test_the_gradient_of_a_long_table_is_the_sum_over_its_rows():
    rng = np.random.default_rng(0)
    X, r = rng.normal(size=(20_000, 2)), rng.random((20_000, 1))
    before = article_network(max_steps=0).fit(X, r)
    after = article_network(optimizer=gd.BatchGD(1e-6), max_steps=1).fit(X, r)
    expected = np.concatenate(
        [g.ravel() for pair in article_backprop(layers_of(before), X, r) for g in pair]
    )
    assert_allclose((before.trace_.theta - after.trace_.theta) / 1e-6, expected, atol=1e-6)


def test_mazurs_worked_example_is_reproduced_to_nine_digits():
    assert_allclose(
        mazur(max_steps=0).fit(MAZUR_X, MAZUR_R).predict(MAZUR_X),
        [[0.75136507, 0.772928465]],
        atol=5e-9,
    )
    model = mazur(max_steps=1).fit(MAZUR_X, MAZUR_R)
    nine = {"rtol": 0, "atol": 1e-9}
    assert_allclose(model.trace_.loss, [0.298371109, 0.280471446791], **nine)
    assert_allclose(model.coefs_[0][0, 0], 0.149780716, **nine)
    assert_allclose(
        model.coefs_[0], [[0.149780716, 0.24975114], [0.19956143, 0.29950229]], atol=5e-9
    )
    assert_allclose(
        model.coefs_[1], [[0.35891648, 0.511301270], [0.408666186, 0.561370121]], **nine
    )


def test_article_error_1_the_output_delta_is_the_error_times_the_sigmoids_slope():
    y, r = 0.5, 1.0
    printed = (y - r) ** 2 * (1 - y + r)
    model = gd.MLPRegressor((), output_activation="sigmoid", standardize=False)
    ours = gd.explain(model, [0.0], [r])["delta1"].item()
    measured = finite_differences(lambda h: (SIGMOID.value(h[0]) - r) ** 2 / 2, np.zeros(1))[0]
    assert (printed, ours, measured) == pytest.approx((0.375, -0.125, -0.125))


def test_article_error_2_the_delta_passes_back_through_w2():
    x, r = np.array([[0.3, -0.8]]), np.array([[0.9]])
    layers = layers_of(article_network(max_steps=0).fit(x, r))

    def loss(w1):
        init = [(w1.reshape(2, 3), layers[0][1]), *layers[1:]]
        return article_network(init=init, max_steps=0).fit(x, r).trace_.loss[0]

    measured = finite_differences(loss, layers[0][0].ravel()).reshape(2, 3)
    printed = article_backprop(layers, x, r, forget_w2=True)[0][0]
    assert not np.allclose(printed, measured, rtol=0.1, atol=0)
    assert_allclose(gd.explain(article_network(), x, r)["dL/dW1"], measured, atol=1e-9)


def test_article_error_3_momentum_carries_the_previous_change_not_the_gradient():
    printed = [1.0]
    for _ in range(3):  # on w^2 / 2 the gradient is w
        printed.append(printed[-1] - 0.1 * printed[-1] + 0.9 * printed[-1])
    ours = gd.minimize(lambda w: w @ w / 2, 1, gd.BatchGD(0.1, momentum=0.9), max_steps=3)
    assert_allclose(printed, [1, 1.8, 3.24, 5.832])
    assert_allclose(ours.path[:, 0], [1, 0.9, 0.72, 0.486])


def test_the_sigmoid_is_right_far_out_on_both_sides():
    assert_allclose(SIGMOID.value(np.array([-1000.0, -40, 1000])), [0, 4.248e-18, 1], rtol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nothing_overflows_at_any_finite_input(dtype):
    big = np.finfo(dtype).max
    h = np.array([[-big, big], [big, big], [-big, -big], [0, -1000]], dtype)
    for f in ACTIVATIONS.values():
        assert np.isfinite([f.value(h), f.slope(h, f.value(h))]).all()
    r = np.array([[1, 0]] * 4, dtype)
    for loss in (losses.BinaryCrossEntropy(), losses.CrossEntropy()):
        assert np.isfinite([loss.value(h, r), loss.gradient(h, r)]).all()
    assert_allclose(losses.softmax(h), [[0, 1], [0.5, 0.5], [0.5, 0.5], [1, 0]])


@given(st.lists(st.integers(1, 5), min_size=2, max_size=5))
def test_layers_are_views_that_tile_the_flat_vector(sizes):
    network = Network(tuple(sizes))
    theta = np.zeros(network.n_parameters)
    for W, b, _ in network.layers(theta):
        W += 1
        b += 1
    assert theta.tolist() == [1] * sum(m * n + n for m, n in pairwise(sizes))
