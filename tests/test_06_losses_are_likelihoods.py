"""Each loss is a negative log likelihood, and L2 is a normal prior."""

import numpy as np
import pytest
from cases import noisy_plane
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn import datasets, linear_model

import gdlearn as gd
from gdlearn import losses

y, r = np.array([[0.3, -1.2, 2.0]]), np.array([[0.0, 1.0, 0.0]])


def test_squared_error_is_the_negative_log_of_a_normal_density():
    assert_allclose(gd.SquaredError().value(y, r), stats.norm.logpdf(0) - stats.norm.logpdf(r, y))


def test_absolute_error_is_the_negative_log_of_a_laplace_density():
    expected = stats.laplace.logpdf(0) - stats.laplace.logpdf(r, y)
    assert_allclose(gd.AbsoluteError().value(y, r), expected)


def test_hubers_loss_is_squared_near_zero_and_absolute_beyond():
    assert_allclose(gd.Huber(0.5).value(y, r), special.huber(0.5, y - r))


def test_cross_entropy_is_the_negative_log_of_the_labels_probability():
    binary = -stats.bernoulli.logpmf(r, special.expit(y))
    assert_allclose(losses.BinaryCrossEntropy().value(y, r), binary)
    assert_allclose(losses.CrossEntropy().value(y, r), -r * special.log_softmax(y))


@pytest.mark.parametrize(("loss", "centre"), [("squared_error", 22), ("absolute_error", 3)])
def test_squared_error_finds_the_mean_and_absolute_error_the_median(loss, centre):
    model = gd.LinearRegression(loss=loss).fit([0] * 5, [1, 2, 3, 4, 100])
    assert model.intercept_ == pytest.approx(centre, rel=1e-3)


@pytest.mark.parametrize("shape", [(60, 3), (10, 40)])
@pytest.mark.parametrize("standardize", [False, True])
def test_l2_is_a_normal_prior_on_the_weights_that_the_descent_sees(shape, standardize):
    X, target = noisy_plane(*shape)
    X = 2 * X + 1
    scale = X.std(axis=0) if standardize else 1
    ridge = linear_model.Ridge(alpha=0.5 * len(X)).fit(X / scale, target)
    model = gd.LinearRegression(l2=0.5, standardize=standardize).fit(X, target)
    assert_allclose(model.coef_ * scale, ridge.coef_, rtol=1e-7)
    assert model.intercept_ == pytest.approx(ridge.intercept_)  # the bias is exempt
    loss = np.mean((model.predict(X) - target) ** 2) / 2 + 0.5 / 2 * ridge.coef_ @ ridge.coef_
    assert model.trace_.loss[-1] == pytest.approx(loss)


def test_logistic_regression_on_two_groups_finds_their_log_odds():
    model = gd.LogisticRegression().fit([2000] * 4 + [2001] * 5, [0, 0, 0, 1, 0, 1, 1, 1, 1])
    assert_allclose(model.predict_proba([2000, 2001])[:, 1], [1 / 4, 4 / 5])
    assert_allclose(model.coef_, [[np.log(4) - np.log(1 / 3)]])


def probabilities_by_newtons_method(X, labels):
    A, r = np.column_stack([stats.zscore(X), np.ones(len(X))]), labels[:, None] == np.unique(labels)
    W = np.zeros((A.shape[1], r.shape[1]))
    for _ in range(30):
        p = special.softmax(A @ W, axis=1)
        H = np.einsum("ni,nk,nj,nkl->ikjl", A, p, A, np.eye(r.shape[1]) - p[:, None])
        W -= np.linalg.lstsq(H.reshape(W.size, -1), (A.T @ (p - r)).ravel(), 1e-12)[0].reshape(
            W.shape
        )
    return p


@pytest.mark.parametrize(
    ("load", "rows", "columns"),
    [(datasets.load_iris, 50, 4), (datasets.load_breast_cancer, 0, 10), (datasets.load_wine, 0, 3)],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 1e-3)])
def test_logistic_regression_reaches_the_maximum_likelihood_on_raw_data(
    load, rows, columns, dtype, tolerance
):
    X, labels = load(return_X_y=True)
    X, labels = X[rows:, :columns], labels[rows:]
    expected = probabilities_by_newtons_method(X, labels)
    model = gd.LogisticRegression().fit(X.astype(dtype), labels)
    assert_allclose(model.predict_proba(X), expected, atol=tolerance)


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_digits])
def test_separable_classes_are_predicted_rightly_promptly_and_with_a_reason(load):
    X, labels = load(return_X_y=True)
    with pytest.warns(gd.ConvergenceWarning, match="separable.*l2"):
        model = gd.LogisticRegression(l2=0).fit(X, labels)
    assert (model.score(X, labels), model.trace_.reason) == (1, "stalled")
    assert model.trace_.n_steps < 1000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_separable_class_among_three_leaves_no_maximum_either(dtype):
    X, labels = datasets.load_iris(return_X_y=True)
    with pytest.warns(gd.ConvergenceWarning, match="separable"):
        assert (
            gd.LogisticRegression(l2=0).fit(X.astype(dtype), labels).score(X, labels) == 148 / 150
        )


def test_a_prior_gives_separable_classes_a_finite_optimum():
    model = gd.LogisticRegression(l2=0.1).fit([-1, 1], [0, 1])
    expected = optimize.brentq(lambda w: special.expit(-w) - 0.1 * w, 0, 9)
    assert (model.coef_.item(), model.trace_.reason) == (pytest.approx(expected), "converged")


def test_a_classifier_with_squared_error_fits_sigmoid_outputs_to_one_hot_targets():
    X, labels = datasets.load_iris(return_X_y=True)
    model = gd.MLPClassifier(loss="squared_error", max_steps=2000, random_state=0).fit(X, labels)
    (W1, W2), (b1, b2) = model.coefs_, model.intercepts_
    outputs = special.expit(special.expit(X @ W1 + b1) @ W2 + b2)
    assert model.trace_.loss[-1] == pytest.approx(np.sum((outputs - np.eye(3)[labels]) ** 2) / 300)
    assert_allclose(model.predict_proba(X), outputs / outputs.sum(axis=1, keepdims=True))
    assert model.score(X, labels) > 0.95
