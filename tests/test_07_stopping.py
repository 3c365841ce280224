"""The stopping criteria of docs/stopping.md, and the limits that choose a linear default."""

import numpy as np
import pytest
from cases import noisy_plane, textbook, x4, y4
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import load_digits

import gdlearn as gd
from gdlearn import hessian
from gdlearn.training import convergence


def test_a_run_goes_at_most_an_eighth_further_than_it_needs_to():
    trace = gd.minimize(lambda t: (t[0] - 1) ** 2, 0, gd.BatchGD(0.01))
    needed = np.log(1e-9) / np.log(0.98)
    assert trace.reason == "converged"
    assert needed <= trace.n_steps <= needed * 9 / 8 + 1


def test_a_run_that_is_still_moving_is_not_worth_a_hessian(monkeypatch):
    monkeypatch.delattr(hessian, "hessian")
    assert gd.minimize(lambda t: t @ t, [1, 2], gd.BatchGD(0.1), max_steps=50).n_steps == 50


def test_a_run_that_starts_at_the_minimum_has_converged():
    trace = gd.minimize(lambda t: (t[0] - 2) ** 2 + t[1] ** 2, [2, 1e-17], gd.BatchGD(0.1))
    assert (trace.reason, trace.n_steps) == ("converged", 1)


def test_noisy_steps_stall_quietly_once_half_the_run_has_gained_a_thousandth():
    X, y = noisy_plane(1000)
    model = gd.LinearRegression(optimizer=gd.MiniBatchGD(0.003, batch_size=25), random_state=0)
    trace = model.fit(X, y).trace_
    # The error shrinks by 0.997 a step, so a thousandth of the gain is left after 1,150 steps.
    assert (trace.reason, 2000 < trace.n_steps < 3000) == ("stalled", True)


def test_a_lull_of_a_few_hundred_steps_is_not_a_plateau():
    late_start = gd.MiniBatchGD(lambda t: 0.05 * (t > 800), batch_size=20)
    model = gd.LinearRegression(optimizer=late_start, random_state=0).fit(*noisy_plane())
    assert model.score(*noisy_plane()) > 0.9


def test_noise_that_costs_much_loss_is_not_passed_over_in_silence():
    model = gd.LinearRegression(optimizer=gd.StochasticGD(0.3), random_state=0)
    with pytest.warns(gd.ConvergenceWarning, match="another learning rate"):
        model.fit(*noisy_plane())


def test_a_network_on_the_baseline_is_given_its_whole_budget():
    model = gd.MLPClassifier(4, optimizer=gd.BatchGD(0.1), standardize=False, random_state=0)
    trace = model.fit(*gd.datasets.xor()).trace_
    assert trace.loss[200] > 0.5
    assert trace.loss[-1] < 0.05


def test_a_budget_of_yours_is_not_cut_short_by_a_plateau():
    model = gd.LinearRegression(optimizer=gd.MiniBatchGD(0.1, batch_size=20), max_steps=6000)
    assert model.set_params(random_state=0).fit(*noisy_plane()).trace_.reason == "max_steps"


def test_a_line_search_that_finds_no_step_ends_any_budget():
    trace = gd.minimize(lambda t: abs(t[0]), 0, gd.LBFGS(), gradient=np.sign, max_steps=999)
    assert trace.n_steps == 1


def test_a_loss_that_is_thrown_high_and_comes_back_has_not_diverged():
    at_first_too_large = gd.BatchGD(lambda t: 0.04 if t < 4 else 0.01)
    trace = textbook(at_first_too_large).fit(x4, y4).trace_
    assert trace.loss.max() > 1e4 * trace.loss[0]
    assert trace.reason == "converged"


def thrown_by_one_row(height, step, momentum):
    """A constant is fitted to -1 and 1. One large step, then none, leaves it near `height`."""
    optimizer = gd.StochasticGD(lambda t: height * (1 - momentum) * (t == 0), momentum=momentum)
    return gd.LinearRegression(optimizer=optimizer, max_steps=step).fit([0, 0], [-1, 1]).trace_


def test_a_loss_that_ends_under_ten_times_its_start_is_put_down_to_noise():
    assert thrown_by_one_row(2, 9, momentum=0).loss[-1] == (1 + 2**2) / 2
    with pytest.raises(gd.DivergenceError):
        thrown_by_one_row(4, 9, momentum=0)


def test_momentum_on_mini_batches_is_forgiven_its_overshoot_at_first_only():
    assert thrown_by_one_row(4, 60, momentum=0.5).loss[-1] == pytest.approx((1 + 4**2) / 2)
    with pytest.raises(gd.DivergenceError):
        thrown_by_one_row(4, 100, momentum=0.5)


def test_a_line_search_on_a_network_is_not_stopped_by_a_lull_of_a_few_steps():
    x = np.linspace(-1, 1, 40)
    y = x + 0.3 * x**2  # a line fits most of it at once
    model = gd.MLPRegressor(4, init="xavier", optimizer=gd.ConjugateGradient())
    assert min(model.set_params(random_state=s).fit(x, y).score(x, y) for s in range(8)) > 0.999


def test_lbfgs_pays_for_a_convergence_test_only_at_its_very_end(monkeypatch):
    tests, step = [], convergence.linear_step
    monkeypatch.setattr(convergence, "linear_step", lambda *given: tests.append(1) or step(*given))
    assert gd.LogisticRegression().fit(*load_digits(return_X_y=True)).trace_.reason == "converged"
    assert len(tests) == 1


@pytest.mark.parametrize(
    ("model", "columns", "rule"),
    [
        (gd.LogisticRegression(l2=0.1), 99, gd.Newton()),
        (gd.LogisticRegression(l2=0.1), 100, gd.LBFGS(precondition=True)),
        (gd.LinearRegression(loss="huber"), 999, gd.BFGS(precondition=True)),
        (gd.LinearRegression(loss="huber"), 1000, gd.LBFGS(precondition=True)),
    ],
)
def test_a_default_holds_a_whole_matrix_only_while_that_is_cheap(model, columns, rule):
    X, _ = noisy_plane(6, columns)
    assert model.set_params(max_steps=0).fit(X, [0, 1] * 3).optimizer_ == rule


def test_an_easy_table_converges_even_if_it_is_too_large_for_a_hessian(monkeypatch):
    monkeypatch.setattr(hessian, "MAX_BLOCK_NUMBERS", 0)
    X, y = noisy_plane(2000, 120)
    labels = stats.zscore(y) * 3 + np.random.default_rng(1).logistic(size=2000) > 0
    assert gd.LogisticRegression(l2=0.003).fit(X, labels).trace_.reason == "converged"


def test_many_far_cells_are_part_of_a_column_and_count_in_its_deviation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200) + 1e4 * (np.arange(200) < 20)
    labels = rng.random(200) < np.where(x > 99, 0.9, 0.4)
    untuned, plain = (gd.LogisticRegression(l2=1, optimizer=rule) for rule in (None, gd.Newton()))
    assert_allclose(untuned.fit(x, labels).coef_, plain.fit(x, labels).coef_)


def test_float32_columns_far_from_zero_keep_their_digits():
    x = np.float32(1e6 + np.arange(100) / 2)
    model = gd.LinearRegression(optimizer=gd.BatchGD(0.5)).fit(x, 0.3 * (x - 1e6))
    assert_allclose(model.predict(x), 0.3 * (x - 1e6), atol=1e-4)
