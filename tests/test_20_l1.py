"""L1 and the elastic net. The answers come from the optimality conditions and scikit-learn."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from cases import assert_same_run, noisy_plane
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from own_parts import Averaged, LogCosh
from sklearn import datasets, linear_model
from sklearn.preprocessing import scale

import gdlearn as gd

TIGHT = {"tol": 1e-13, "max_iter": 100_000}


def sparse_plane(n=80, d=8, seed=0, shared=0.5):
    """Three of the columns matter, and all of them have a part in common."""
    rng = np.random.default_rng(seed)
    X = scale(rng.normal(size=(n, d)) + shared * rng.normal(size=(n, 1)))
    return X, X[:, :3] @ [3, -2, 1] + 5 + rng.normal(size=n)


def assert_optimal(model, X, slopes, atol=1e-7):
    """Karush, Kuhn and Tucker: the gradient is -l1 sign(w), or where w = 0 no larger than l1.

    X is standardized, and `slopes` is each row's dL/dy_pred.
    """
    W, slopes = np.atleast_2d(model.coef_).T, slopes.reshape(len(X), -1)
    g = X.T @ slopes / len(X) + model.l2_ * W
    assert_allclose(g[W != 0], -model.l1 * np.sign(W[W != 0]), rtol=0, atol=atol)
    assert np.all(np.abs(g[W == 0]) <= model.l1 + atol)
    assert_allclose(slopes.mean(axis=0), 0, atol=atol)


def assert_same_coefficients(model, reference, scales=1.0):
    assert_allclose(model.coef_ * scales, reference.coef_, rtol=1e-6, atol=1e-6)
    assert_array_equal(model.coef_ == 0, reference.coef_ == 0)


@pytest.mark.parametrize("l1", [0, 0.5, 2.0, 2.5, 3.1])
def test_on_orthogonal_columns_the_lasso_is_the_soft_threshold_of_least_squares(l1):
    X = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    w = np.array([3, -2, 0.4])
    model = gd.LinearRegression(l1=l1).fit(X, X @ w + 7)
    assert_allclose(model.coef_, np.sign(w) * np.maximum(np.abs(w) - l1, 0), rtol=1e-12)
    assert model.intercept_ == pytest.approx(7)
    assert model.trace_.reason == "converged"


@pytest.mark.parametrize(("l1", "l2"), [(10, 0), (1, 0), (0.01, 0), (1, 0.5)])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_elastic_net_is_scikit_learns(l1, l2, standardize, fit_intercept):
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    keywords = {"fit_intercept": fit_intercept}
    model = gd.LinearRegression(l1=l1, l2=l2, standardize=standardize, **keywords).fit(X, y)
    scales = X.std(axis=0) if fit_intercept else np.sqrt(np.mean(X**2, axis=0))
    scales = scales if standardize else 1.0
    reference = linear_model.ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), **keywords, **TIGHT)
    assert_same_coefficients(model, reference.fit(X / scales, y), scales)
    assert_allclose(model.predict(X), reference.predict(X / scales), rtol=1e-6)
    assert model.trace_.reason == "converged"


def test_the_reported_loss_includes_the_penalty_in_the_units_of_y():
    X, y = sparse_plane()
    model = gd.LinearRegression(l1=30, l2=0.2).fit(X, 100 * y)
    w, error = model.coef_, np.mean((model.predict(X) - 100 * y) ** 2) / 2
    assert model.trace_.loss[-1] == pytest.approx(error + 30 * np.abs(w).sum() + 0.1 * w @ w)


def test_each_output_is_a_lasso_of_its_own_and_a_weight_is_a_repeated_row():
    X, y = sparse_plane()
    Y, weights = np.c_[y, 50 * y[::-1] + 80 * X[:, 5], np.ones(80)], np.arange(80) % 4
    model = gd.LinearRegression(l1=0.4).fit(X, Y, weights)
    X, Y = X.repeat(weights, axis=0), Y.repeat(weights, axis=0)
    reference = linear_model.Lasso(0.4, **TIGHT).fit(scale(X), Y[:, :2])
    assert_allclose(model.coef_[:2] * X.std(axis=0), reference.coef_, rtol=1e-6)
    assert not model.coef_[2].any()


def test_a_summed_loss_needs_l1_times_the_rows():
    X, y = sparse_plane()
    summed = gd.LinearRegression(l1=0.3 * 80, reduction="sum").fit(X, y)
    assert_same_coefficients(summed, linear_model.Lasso(0.3, **TIGHT).fit(X, y))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("l1", "l2"), [(0.05, 0), (0.02, 0.03)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_logistic_regression_meets_the_optimality_conditions(n_classes, l1, l2, dtype):
    X, y = datasets.load_wine(return_X_y=True)
    X, y = X.astype(dtype), y % n_classes
    model = gd.LogisticRegression(l1=l1, l2=l2).fit(X, y)
    X = scale(X.astype(float))
    standard = gd.LogisticRegression(l1=l1, l2=l2).fit(X, y)
    slopes = standard.predict_proba(X) - np.eye(n_classes)[y]
    assert_optimal(standard, X, slopes[:, -len(model.coef_) :])
    assert_allclose(model.coef_ * datasets.load_wine().data.std(axis=0), standard.coef_, atol=1e-6)
    assert 0 < np.count_nonzero(model.coef_) < model.coef_.size
    assert model.trace_.reason == "converged"


@pytest.mark.filterwarnings("ignore:.*(penalty|'C').*")  # its keywords change between versions
@pytest.mark.parametrize("n_classes", [2, 3])
def test_sparse_logistic_regression_is_scikit_learns(n_classes):
    X, y = datasets.load_wine(return_X_y=True)
    X, y = scale(X), y % n_classes
    reference = linear_model.LogisticRegression(C=1 / (0.05 * len(X)), l1_ratio=0.6, solver="saga")
    if reference.get_params().get("penalty") == "l2":
        reference.set_params(penalty="elasticnet")
    reference.set_params(tol=1e-10, max_iter=10_000, random_state=0).fit(X, y)
    assert_same_coefficients(gd.LogisticRegression(l1=0.03, l2=0.02).fit(X, y), reference)


@given(
    n=st.sampled_from([5, 30, 250]),
    d=st.sampled_from([3, 12, 60]),
    shared=st.sampled_from([0, 3, 300]),
    l1=st.sampled_from([1e-4, 0.01, 0.3, 50]),
    l2=st.sampled_from([0, 0.1]),
    n_classes=st.sampled_from([0, 2, 4]),
    seed=st.integers(0, 99),
)
def test_wide_correlated_and_repeated_columns_converge(n, d, shared, l1, l2, n_classes, seed):
    X, y = sparse_plane(n, d, seed, shared)
    X = np.c_[X, X[:, 0], -X[:, 1], np.zeros(n)]
    if n_classes:
        y = y.argsort().argsort() * n_classes // n
        model = gd.LogisticRegression(l1=l1, l2=l2).fit(X, y)
        slopes = (model.predict_proba(X) - np.eye(n_classes)[y])[:, -len(model.coef_) :]
    else:
        model = gd.LinearRegression(l1=l1, l2=l2).fit(X, y)
        slopes = model.predict(X) - y
    assert_optimal(model, X, slopes)
    assert model.trace_.reason == "converged"
    assert model.trace_.n_steps < 100


def test_the_working_set_keeps_a_wide_table_quick():
    X, y = sparse_plane(40, 3000)
    model = gd.LinearRegression(l1=0.05).fit(X, y)
    assert_optimal(model, X, model.predict(X) - y)
    assert model.trace_.n_steps < 30


def test_an_elastic_net_may_keep_more_weights_than_newtons_matrix_can_hold():
    X, y = sparse_plane(20, 2500)
    model = gd.LinearRegression(l1=1e-4, l2=5).fit(X, y)
    assert_optimal(model, X, model.predict(X) - y)
    assert np.count_nonzero(model.coef_) > 2000
    assert model.trace_.reason == "converged"
    with pytest.raises(ValueError, match="LBFGS"):
        model.set_params(optimizer=gd.Newton(), warm_start=True, max_steps=5, tol=0).fit(X, y)


@pytest.mark.parametrize(("d", "shared"), [(8, 0.5), (30, 30), (100, 0.5)])
def test_absolute_error_reaches_the_linear_programs_answer(d, shared):
    X, y = sparse_plane(41, d, shared=shared)
    y[0] = 1e4
    reference = linear_model.QuantileRegressor(alpha=0.1 / 2).fit(X, y)  # it halves the error
    reference.coef_[np.abs(reference.coef_) < 1e-10] = 0
    model = gd.LinearRegression(loss="absolute_error", l1=0.1).fit(X, y)
    assert_same_coefficients(model, reference)


def test_bfgs_leaves_exact_zeros_among_the_corners_of_absolute_error():
    X, y = sparse_plane(41)
    reference = linear_model.QuantileRegressor(alpha=0.1).fit(X, y)
    model = gd.LinearRegression(loss="absolute_error", l1=0.2, optimizer=gd.BFGS())
    assert_same_coefficients(model.fit(X, y), reference)


@pytest.mark.parametrize(
    ("loss", "d"),
    [(gd.Huber(), 8), (gd.Huber(0.1), 200), (LogCosh(), 8)],
    ids=lambda loss: type(loss).__name__,
)
def test_a_robust_loss_meets_the_optimality_conditions(loss, d):
    X, y = sparse_plane(d=d)
    y[:4] += 100
    model = gd.LinearRegression(loss=loss, l1=0.02 if d > 8 else 0.1).fit(X, y)
    assert_optimal(model, X, loss.gradient(model.predict(X), y), atol=1e-6)
    assert 0 < np.count_nonzero(model.coef_) < d
    assert model.trace_.reason == "converged"


def test_batch_descent_is_ista():
    X, y = sparse_plane()
    w, b = np.zeros(8), 0.0
    for _ in range(7):
        error = X @ w + b - y
        w, b = w - 0.2 * X.T @ error / 80, b - 0.2 * error.mean()
        w = np.sign(w) * np.maximum(np.abs(w) - 0.2 * 0.3, 0)
    model = gd.LinearRegression(optimizer=gd.BatchGD(0.2), l1=0.3, standardize=False, max_steps=7)
    assert_allclose(model.fit(X, y).coef_, w, rtol=1e-12)


@dataclass(frozen=True)
class OwnMomentum(gd.Optimizer):
    """A steady gradient moves it ten times as far as its rate says."""

    memory = ("v",)

    def change(self, g, memory, t):
        memory["v"] = 0.9 * memory["v"] + g
        return -self.rate(t) * memory["v"]


DECAYING = gd.ExponentialDecay(0.05, 0.99, final=1e-3)
RULES = [
    gd.BatchGD(0.3),
    gd.BatchGD(0.1, momentum=0.8),
    gd.BatchGD(0.1, momentum=0.8, nesterov=True),
    gd.BatchGD(0.3, momentum=0.5, clip_norm=0.05),
    gd.RestartedGD(0.2),
    gd.AdaGrad(0.5, batch_size=None),
    gd.RMSProp(DECAYING, batch_size=None),
    gd.Adam(0.02, batch_size=None),
    gd.Adam(0.02, batch_size=None, clip_norm=0.05),
    gd.Adadelta(0.2, batch_size=None, eps=0.01),
    OwnMomentum(0.05),
    Averaged(0.2),
    gd.LineSearchGD(),
    gd.ConjugateGradient(),
    gd.BFGS(),
    gd.LBFGS(),
    gd.LBFGS(precondition=True),
    gd.Newton(),
    gd.ActiveSet(),
]


@pytest.mark.parametrize("optimizer", RULES, ids=repr)
@pytest.mark.parametrize("start", [0, 1])
def test_every_rule_that_takes_all_rows_reaches_the_lasso(optimizer, start):
    X, y = sparse_plane()
    model = gd.LinearRegression(optimizer=optimizer, l1=0.3, init=[start] * 9, tol=1e-8).fit(X, y)
    assert_same_coefficients(model, linear_model.Lasso(0.3, **TIGHT).fit(X, y))
    assert model.trace_.reason == "converged"


@pytest.mark.parametrize("optimizer", [gd.StochasticGD, gd.MiniBatchGD, gd.Adam])
def test_noisy_steps_come_near_the_lasso_as_their_rate_decays(optimizer):
    X, y = sparse_plane()
    rule = optimizer(gd.CosineDecay(0.03, 3000))
    model = gd.LinearRegression(optimizer=rule, l1=0.3, max_steps=3000, random_state=0).fit(X, y)
    assert_allclose(model.coef_, linear_model.Lasso(0.3).fit(X, y).coef_, atol=0.06)


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("optimizer", [gd.RestartedGD(0.1), gd.LBFGS()], ids=repr)
def test_converged_means_within_tol_even_in_a_narrow_valley(optimizer, tol):
    X, y = sparse_plane(shared=10)
    model = gd.LinearRegression(optimizer=optimizer, l1=0.003, tol=tol).fit(X, y)
    best = linear_model.Lasso(0.003, **TIGHT).fit(X, y).coef_
    assert model.trace_.reason == "converged"
    assert np.linalg.norm(model.coef_ - best) <= tol * (np.linalg.norm(best) + y.std())


@pytest.mark.parametrize("optimizer", [gd.LineSearchGD(), gd.ConjugateGradient(), gd.Newton()])
def test_a_rule_that_needs_a_smooth_loss_is_refused_for_absolute_error(optimizer):
    with pytest.raises(ValueError, match="stuck at the corners"):
        gd.LinearRegression(optimizer=optimizer, loss="absolute_error", l1=0.1).fit(*noisy_plane())


def test_a_rule_that_would_leave_l1_out_is_refused():
    class Plain(gd.Optimizer):
        def step(self, batch, g, state):
            return -0.1 * g

    with pytest.raises(ValueError, match="l1 is applied around change"):
        gd.LinearRegression(optimizer=Plain(0.1), l1=0.1).fit(*noisy_plane())


@pytest.mark.parametrize(
    "optimizer", [None, gd.Adam(0.02, batch_size=None), gd.LBFGS(), gd.BFGS()], ids=repr
)
def test_a_network_drops_the_columns_that_do_not_matter(optimizer):
    X = np.random.default_rng(0).normal(size=(300, 6))
    y = np.tanh(2 * X[:, 0]) - X[:, 1]
    model = gd.MLPRegressor(6, activation="tanh", optimizer=optimizer, l1=0.01, random_state=0)
    W = model.set_params(max_steps=600 if model.optimizer else None).fit(X, y).coefs_[0]
    assert model.score(X, y) > 0.95
    assert W[:2].any(axis=1).all()
    assert np.mean(W[2:] == 0) >= (0.9 if optimizer else 0.6)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(
    "optimizer", [None, gd.LBFGS(), gd.RestartedGD(0.1), gd.Adam(0.1)], ids=repr
)
def test_a_saved_or_pickled_run_goes_on_exactly(optimizer, loss, tmp_path):
    X, y = sparse_plane(d=40)
    keywords = {"optimizer": optimizer, "loss": loss, "l1": 0.02, "random_state": 0}
    model = gd.LinearRegression(max_steps=3, warm_start=True, **keywords).fit(X, y)
    gd.save(model, tmp_path / "model.npz")
    model = gd.load(tmp_path / "model.npz").set_params(max_steps=1).fit(X, y)
    model = pickle.loads(pickle.dumps(model)).set_params(max_steps=36).fit(X, y)
    assert_same_run(model, gd.LinearRegression(max_steps=40, **keywords).fit(X, y))


def test_a_warm_start_follows_the_path_as_l1_changes():
    X, y = sparse_plane()
    model = gd.LinearRegression(warm_start=True)
    for l1 in [9, 5, 1, 0.1, 1e-9, 0, 0.5]:
        reference = linear_model.Lasso(l1, **TIGHT) if l1 else linear_model.LinearRegression()
        assert_same_coefficients(model.set_params(l1=l1).fit(X, y), reference.fit(X, y))
