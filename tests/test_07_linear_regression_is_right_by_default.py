import numpy as np
import pytest
from cases import exact_least_squares, noisy_plane, x4, y4
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn.datasets import load_diabetes

import gdlearn as gd

Z, noise = np.hsplit(np.random.default_rng(0).normal(size=(40, 5)), [4])
noise = noise[:, 0]
years = np.arange(1980.0, 2020)
RAW = {
    "four samples": (x4, y4),
    "house prices": ([1000, 1500, 2000, 2500], [250, 350, 450, 550]),
    "years": (years, 3e5 + 4000 * (years - 2000) + 5000 * noise),
    "timestamps": (1.7e9 + 60 * np.arange(40), np.arange(40) + noise),
    "mixed scales": (Z * [1e-12, 1, 1e6, 1e100], Z.sum(axis=1) + noise),
    "trending together": (years[:, None] + 0.1 * Z, years + noise),
    "Wampler's quintic": (
        np.vander(np.arange(21.0), 6)[:, :-1],
        np.polyval(np.ones(6), np.arange(21.0)),
    ),
}


@pytest.mark.parametrize("name", RAW)
def test_untuned_descent_agrees_with_least_squares_on_raw_data(name):
    model = gd.LinearRegression().fit(*RAW[name])
    assert model.trace_.reason == "converged"
    assert_allclose([*model.coef_, model.intercept_], exact_least_squares(*RAW[name]), rtol=1e-7)


@given(st.integers(0, 999), st.integers(-12, 100), st.integers(-12, 100), st.booleans())
def test_the_fit_is_least_squares_at_any_scale(seed, x_power, y_power, intercept):
    X, y = noisy_plane(12, seed=seed)
    X, y = (X + 3) * 10.0**x_power, y * 10.0**y_power
    theta = gd.LinearRegression(fit_intercept=intercept).fit(X, y).trace_.theta
    assert_allclose(theta, exact_least_squares(X, y, intercept), rtol=1e-8)


@pytest.mark.parametrize("n", [30, 30_000])
@pytest.mark.parametrize(
    "extra",
    [
        lambda X: np.full(len(X), 0.1),
        lambda X: np.where(X[:, 0] > 0, 0.3, 0.1 + 0.2),
        lambda X: X[:, 0],
        lambda X: 1.8 * X[:, 0] + 491.67,
        lambda X: 1 - X[:, 3] - X[:, 4],
    ],
    ids=["constant", "constant to rounding", "duplicate", "other unit", "last dummy"],
)
def test_a_redundant_column_leaves_the_least_squares_predictions(extra, n):
    X, y = noisy_plane(n)
    X = np.column_stack([X, np.eye(3)[np.arange(n) % 3, :2]])
    A = np.column_stack([X, np.ones(n)])
    model = gd.LinearRegression().fit(wider := np.column_stack([X, extra(X)]), y)
    assert model.trace_.reason == "converged"
    assert_allclose(model.predict(wider), A @ np.linalg.lstsq(A, y)[0], atol=1e-8)


def test_more_columns_than_rows_are_fitted_exactly():
    X, y = noisy_plane(10, 200)
    assert_allclose(gd.LinearRegression().fit(X, y).predict(X), y, atol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_many_columns_converge_within_the_callers_budget_too(dtype):
    X, y = noisy_plane(900, 220)
    model = gd.LinearRegression(optimizer=gd.BatchGD(0.7), max_steps=999).fit(X.astype(dtype), y)
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(900)]), y)[0]
    assert model.trace_.reason == "converged"
    assert_allclose(model.trace_.theta, expected, atol=1e-3 if dtype == np.float32 else 1e-9)


def test_several_targets_are_each_fitted_as_if_alone():
    Y = np.column_stack([1e9 * (Z[:, 0] + noise), 1e-9 * (Z[:, 1] + noise)])
    model = gd.LinearRegression().fit(Z, Y)
    expected = np.array([exact_least_squares(Z, y) for y in Y.T])
    assert_allclose(np.column_stack([model.coef_, model.intercept_]), expected, rtol=1e-8)
    assert model.trace_.loss[-1] == pytest.approx(np.sum((model.predict(Z) - Y) ** 2) / 80)


def test_the_answer_comes_by_conjugate_gradient_each_step_the_best_in_its_krylov_space():
    X, y = noisy_plane(40, 6)
    model = gd.LinearRegression().fit(X, y)
    A, b = stats.zscore(X), y - y.mean()
    assert model.optimizer_ == gd.ConjugateGradient()
    for k in range(1, 6):
        K = np.column_stack([np.linalg.matrix_power(A.T @ A / 40, i) @ A.T @ b for i in range(k)])
        best = K @ np.linalg.lstsq(A @ K, b)[0]
        assert_allclose(model.trace_.path[k, :6], best / X.std(axis=0), rtol=1e-7)


def test_init_target_loss_and_the_trace_are_in_the_users_units():
    model = gd.LinearRegression(
        optimizer=gd.BatchGD(0.01), reduction="sum", init=[1, 6], target_loss=1
    )
    trace = model.fit(x4, y4).trace_
    assert_allclose(trace.path[0], [1, 6])
    assert_allclose(trace.loss, [np.sum((np.polyval(p, x4) - y4) ** 2) / 2 for p in trace.path])
    assert trace.loss[-1] < 1 <= trace.loss[-2]


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(
    ("x", "degree"),
    [(np.linspace(0, 1, 60), 9), (np.linspace(0, 1, 60), 12), (np.linspace(-9, -3, 82), 10)],
    ids=["degree 9", "degree 12", "far from zero, like NIST's Filip"],
)
def test_a_high_polynomial_gets_five_digits_in_a_step_for_each_coefficient(x, degree, noise):
    X = x[:, None] ** np.arange(1, degree + 1)
    y = np.sin(6 * x) + noise * np.random.default_rng(0).normal(size=len(x))
    trace = gd.LinearRegression().fit(X, y).trace_
    assert (trace.reason, trace.n_steps <= degree + 2) == ("converged", True)
    assert_allclose(trace.theta, exact_least_squares(X, y), rtol=1e-5, atol=1e-9)


def test_a_problem_out_of_plain_descents_reach_is_never_called_converged():
    x = np.linspace(-9, -3, 82)
    model = gd.LinearRegression(optimizer=gd.BatchGD(0.1, momentum=0.9))
    with pytest.warns(gd.ConvergenceWarning, match="ill-conditioned .condition number") as caught:
        model.fit(np.vander(x, 11)[:, :-1], np.sin(3 * x))
    assert model.trace_.reason != "converged"
    assert caught[0].filename == __file__


def r_squared_of_least_squares(X, y):
    theta = exact_least_squares(X, y)
    return 1 - np.mean((X @ theta[:-1] + theta[-1] - y) ** 2) / y.var()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", ["start and end times", "a cubic in 31 years", "in 75 years"])
def test_a_faint_direction_is_not_taken_for_a_duplicate(case, dtype):
    start, length = np.random.default_rng(0).random((2, 1000)) * [[3e7], [3600]]
    X, y = np.column_stack([start, start + length]) + 1.7e9, length
    if "years" in case:
        t = np.arange(1990.0, 2021) if "31" in case else np.arange(1950.0, 2025)
        X, y = np.vander(t, 4)[:, :3], (t - t.mean()) ** 3
    X = X.astype(dtype)
    expected = r_squared_of_least_squares(X.astype(float), y)
    assert gd.LinearRegression().fit(X, y).score(X, y) == pytest.approx(expected, abs=1e-6)


def test_timestamps_that_float32_has_rounded_away_are_named():
    with pytest.raises(ValueError, match=r"Column 0 of X has lost its digits.*steps of 128"):
        gd.LinearRegression().fit((1.7e9 + 6 * np.arange(100)).astype("f4"), np.arange(100))


@pytest.mark.parametrize("optimizer", [None, gd.BatchGD(0.5)])
def test_a_warm_start_from_float32_keeps_the_digits_of_float64_timestamps(optimizer):
    model = gd.LinearRegression(optimizer=optimizer, warm_start=True).fit(np.float32(x4), y4)
    x, y = 1.7e9 + 6 * np.arange(100), np.arange(100)
    assert model.fit(x, y).score(x, y) == pytest.approx(1)


def test_a_square_table_takes_no_more_steps_than_it_has_columns():
    X, y = noisy_plane(301, 299)
    trace = gd.LinearRegression().fit(X, y).trace_
    assert trace.n_steps <= 301
    assert_allclose(trace.theta, np.linalg.lstsq(np.column_stack([X, np.ones(301)]), y)[0])


@pytest.mark.parametrize("n", [10, 100, 10_000])
def test_a_column_in_another_unit_is_a_duplicate_in_float32_too(n):
    X, y = noisy_plane(n)
    X = (10 * X + 20).astype(np.float32)
    wider, A = np.column_stack([X, 1.8 * X[:, 0] + 491.67]), np.column_stack([X, np.ones(n)])
    assert_allclose(
        gd.LinearRegression().fit(wider, y).predict(wider), A @ np.linalg.lstsq(A, y)[0], atol=1e-3
    )


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_patience_is_not_used_up_on_an_exact_line(loss):
    y = Z @ [10, 20, 30, 40]
    model = gd.LinearRegression(loss=loss, validation_fraction=0.2, patience=5, random_state=0)
    assert model.fit(Z, y).score(Z, y) > 0.999


@pytest.mark.parametrize("standardize", [False, True])
def test_l2_is_in_the_units_of_y_under_a_robust_loss_too(standardize):
    X = stats.zscore(Z[:, :2])
    y = X @ [10, 20] + noise

    def objective(theta):
        return special.huber(1, X @ theta[:2] + theta[2] - y).mean() + 0.05 * theta[:2] @ theta[:2]

    model = gd.LinearRegression(loss="huber", l2=0.1, standardize=standardize).fit(X, y)
    best = optimize.minimize(objective, np.zeros(3), tol=1e-10)
    assert_allclose(model.trace_.theta, best.x, atol=1e-4)
    assert model.trace_.loss[-1] == pytest.approx(best.fun)


def test_patience_leaves_least_squares_its_fit():
    X, y = load_diabetes(return_X_y=True)
    model = gd.LinearRegression(validation_fraction=0.2, patience=5, random_state=1).fit(X, y)
    assert model.score(X, y) > 0.5  # least squares on all rows has 0.518


def test_a_rate_that_crawls_warns_on_the_default_budget_and_not_on_the_callers():
    with pytest.warns(gd.ConvergenceWarning, match="learning rate"):
        gd.LinearRegression(optimizer=gd.BatchGD(1e-12)).fit(x4, y4)
    model = gd.LinearRegression(optimizer=gd.BatchGD(1e-12), max_steps=999).fit(x4, y4)
    assert model.trace_.reason == "max_steps"


ROBUST = {
    **{name: RAW[name] for name in ("four samples", "years", "mixed scales", "trending together")},
    "outliers": (Z, Z.sum(axis=1) + 0.1 * noise + 1e4 * (np.arange(40) < 4)),
}


def with_ones(X):
    return np.column_stack([stats.zscore(np.reshape(X, (len(X), -1))), np.ones(len(X))])


@pytest.mark.parametrize("name", ROBUST)
def test_absolute_error_ends_within_a_millionth_of_its_best(name):
    X, y = ROBUST[name]
    A = with_ones(X)
    dual = optimize.linprog(np.mean(y) - y, A_eq=A.T, b_eq=np.zeros(A.shape[1]), bounds=(-1, 1))
    predicted = gd.LinearRegression(loss="absolute_error").fit(X, y).predict(X)
    assert np.abs(predicted - y).sum() == pytest.approx(-dual.fun, rel=1e-6)


@pytest.mark.parametrize("name", ROBUST)
def test_hubers_loss_ends_within_a_thousandth_of_its_best(name):
    X, y = ROBUST[name]
    A, errors = with_ones(X), np.zeros(len(y))
    for _ in range(2000):  # iteratively reweighted least squares
        weights = np.maximum(np.abs(errors), 1) ** -0.5
        errors = A @ np.linalg.lstsq(A * weights[:, None], y * weights)[0] - y
    model = gd.LinearRegression(loss="huber").fit(X, y)
    assert model.trace_.loss[-1] == pytest.approx(gd.Huber().value(errors, 0).mean(), rel=1e-3)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_a_robust_loss_arrives_from_a_start_far_away(loss):
    model = gd.LinearRegression(loss=loss, init=[1e6, -1e6]).fit(years, 3 * years - 7)
    assert_allclose(model.coef_, [3], rtol=1e-6)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_a_robust_loss_fits_a_target_that_is_constant_but_for_rounding(loss):
    y = 5 + 1e-13 * noise
    model = gd.LinearRegression(loss=loss, fit_intercept=False).fit(np.full(40, 2), y)
    assert_allclose(model.coef_, [2.5], rtol=1e-3)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_a_robust_loss_ignores_an_outlier_that_swamps_the_loss(loss):
    y = Z @ [1, 2, 3, 4] + 0.01 * noise + 1e9 * (np.arange(40) == 0)
    assert_allclose(gd.LinearRegression(loss=loss).fit(Z, y).coef_, [1, 2, 3, 4], atol=0.1)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_a_robust_loss_fits_a_wide_table_of_near_twins_exactly(loss):
    X, y = noisy_plane(30, 40)
    X = X[:, :1] + 1e-5 * X
    model = gd.LinearRegression(loss=loss).fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-5)


def test_an_exact_fit_under_absolute_error_does_not_go_on_polishing_rounding():
    x = np.array([0.1, 0.1, 0.7])
    trace = gd.LinearRegression(loss="absolute_error").fit(np.c_[x, 3 * x + 7], 2 * x).trace_
    assert (trace.loss[-1] < 1e-12, trace.n_steps < 200) == (True, True)


def test_a_search_that_raw_columns_have_blocked_says_so():
    with pytest.warns(gd.ConvergenceWarning, match="ill-conditioned.*standardize=True"):
        gd.LinearRegression(loss="huber", standardize=False).fit(Z + 1e9, Z[:, 0] + noise)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_under_a_robust_loss_twin_columns_share_their_coefficient(loss):
    y = Z[:, 0] + noise
    once = gd.LinearRegression(loss=loss).fit(Z, y).coef_[0]
    twice = gd.LinearRegression(loss=loss).fit(np.c_[Z, 3 * Z[:, 0] + 1], y).coef_[[0, -1]]
    assert_allclose(twice, [once / 2, once / 6], rtol=1e-5)
