"""A row's weight is the number of times that it counts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from cases import ESTIMATORS, assert_same_run, data_for, noisy_plane
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import ensemble, linear_model

import gdlearn as gd


def assert_weights_are_copies(make, X, y, weights, atol=1e-7):
    weighted = make().fit(X, y, weights)
    copied = make().fit(X.repeat(weights, axis=0), y.repeat(weights, axis=0))
    assert_allclose(weighted.trace_.theta, copied.trace_.theta, rtol=1e-6, atol=atol)
    assert weighted.trace_.loss[-1] == pytest.approx(copied.trace_.loss[-1])
    assert weighted.l2_ == pytest.approx(copied.l2_)
    return weighted


@given(
    task=st.sampled_from(["squared_error", "huber", 2, 3]),
    penalty=st.sampled_from([{}, {"l2": 0.3}, {"l1": 0.02}]),
    standardize=st.booleans(),
    fit_intercept=st.booleans(),
    reduction=st.sampled_from(["mean", "sum"]),
    n=st.sampled_from([40, 300]),
    seed=st.integers(0, 99),
)
def test_a_linear_models_weight_is_that_many_copies(task, penalty, n, seed, **keywords):
    X, y = noisy_plane(n, seed=seed)
    weights = np.random.default_rng(seed).integers(0, 4, n) * (1 + 3 * (X[:, 0] > 0))
    estimator = gd.LinearRegression if isinstance(task, str) else gd.LogisticRegression
    if isinstance(task, str):
        keywords["loss"] = task
    else:
        y = np.arange(n) % task
    assert_weights_are_copies(
        lambda: estimator(**penalty, **keywords), X * [1, 30, 0.1], y, weights
    )


def test_absolute_error_finds_the_weighted_median():
    model = gd.LinearRegression(loss="absolute_error").fit([0] * 4, [1, 2, 3, 9], [1, 1, 1, 4])
    assert model.intercept_ == pytest.approx(9)


def test_the_penalty_chosen_for_separable_classes_counts_the_copies():
    x, y, weights = np.arange(5.0), np.array([0, 0, 1, 1, 0]), np.array([1, 4, 2, 3, 0])
    assert assert_weights_are_copies(gd.LogisticRegression, x, y, weights).l2_ == 1 / 10


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_batch_descent_takes_the_steps_of_the_copied_rows(estimator):
    keywords = {"optimizer": gd.BatchGD(0.1), "l2": 0.1, "max_steps": 5, "random_state": 0}
    data, weights = data_for(estimator), np.arange(60) % 4
    assert_weights_are_copies(lambda: estimator(**keywords), *data, weights, atol=1e-12)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_row_of_weight_zero_has_no_say_however_wild(estimator):
    X, y = data_for(estimator)
    weighted = estimator(random_state=0).fit(np.r_[X, [[1e9] * 3]], [*y, 1], [1] * 60 + [0])
    assert_allclose(weighted.trace_.theta, estimator(random_state=0).fit(X, y).trace_.theta, 1e-6)


@pytest.mark.parametrize("optimizer", [gd.StochasticGD, gd.MiniBatchGD])
def test_stochastic_steps_head_for_weighted_least_squares(optimizer):
    x = np.linspace(-1, 1, 64)
    weights = np.where(x > 0, 1e4, 1e3)
    model = gd.LinearRegression(optimizer=optimizer(gd.CosineDecay(0.03, 3000)), random_state=0)
    model.set_params(max_steps=3000).fit(x, x**2, weights)
    assert_allclose(model.trace_.theta, np.polyfit(x, x**2, 1, w=weights**0.5), atol=0.005)


def test_an_untuned_network_learns_the_weighted_mean_of_two_clashing_curves():
    x = np.tile(np.linspace(-2, 2, 300), 2)
    y, weights = np.sin(x) + np.repeat([0, 1], 300), np.repeat([1, 4], 300)
    model = gd.MLPRegressor(random_state=0).fit(x, y, weights)
    assert np.mean(model.predict(x) - np.sin(x)) == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("class_weight", ["balanced", {"a": 5}, {"a": 0.5, "b": 2, "c": 1}])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_weight_multiplies_the_weights_of_its_rows(class_weight, n_classes):
    X, y = noisy_plane(90)[0], np.array(list("abbbbbbcc" if n_classes == 3 else "abbbbbbbb") * 10)
    weights = 1 + np.arange(90) % 4
    model = gd.LogisticRegression(class_weight=class_weight, l2=0).fit(X, y, weights)
    totals = {label: weights[y == label].sum() for label in set(y)}
    if class_weight == "balanced":
        class_weight = {label: weights.sum() / n_classes / totals[label] for label in totals}
    weights = weights * [class_weight.get(label, 1) for label in y]
    # At the maximum likelihood, each column's weighted errors sum to 0.
    errors = weights[:, None] * (model.predict_proba(X) - (y[:, None] == model.classes_))
    assert_allclose(np.c_[X, np.ones(90)].T @ errors, 0, atol=1e-5)


def test_balanced_classes_meet_halfway():
    y = ["rare"] + ["common"] * 99
    model = gd.LogisticRegression(class_weight="balanced").fit(np.ones(100), y)
    assert_allclose(model.predict_proba([1]), [[0.5, 0.5]])


@pytest.mark.filterwarnings("ignore:.*'C'.*")  # its keywords change between versions
def test_adaboost_builds_the_ensemble_that_it_builds_from_scikit_learns_own_model():
    X, y = gd.datasets.moons(random_state=0)
    ours, theirs = (
        ensemble.AdaBoostClassifier(model, n_estimators=6, random_state=0).fit(X, y)
        for model in (gd.LogisticRegression(), linear_model.LogisticRegression(C=1e12, tol=1e-10))
    )
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert len(ours.estimators_) > 2


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_weights_that_sum_to_one_do_not_strengthen_the_chosen_penalty(reduction):
    x, y = np.arange(50.0), np.arange(50) > 40
    model = gd.LogisticRegression(reduction=reduction).fit(x, y, np.full(50, 1 / 50))
    assert_allclose(model.coef_, gd.LogisticRegression().fit(x, y).coef_)


def test_score_counts_each_row_by_its_weight():
    model = gd.LogisticRegression().fit([1, 2, 3, 4], [0, 0, 1, 1])
    assert model.score([1, 4], [0, 0], sample_weight=[3, 1]) == 0.75


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([1, -2] + [1] * 58, "negative .* in row 1"),
        ([1, np.nan] + [1] * 58, "sample_weight"),
        ([1, None] + [1] * 58, "sample_weight"),
        ([np.inf] * 60, "sample_weight"),
        ([0] * 60, "zero in every row"),
        ([1] * 59, "each of the 60 rows"),
        (np.ones((60, 2)), "each of the 60 rows"),
        ("balanced", "sample_weight"),
    ],
)
def test_bad_weights_are_named(estimator, weights, words):
    with pytest.raises((ValueError, TypeError), match=words):
        estimator().fit(*data_for(estimator), weights)


@pytest.mark.parametrize(
    ("class_weight", "words"),
    [
        ("balance", "balanced"),
        ([1, 5], "mapping"),
        ({"1": 5}, "names '1', which is not among"),
        ({1: -5}, r"class_weight\[1\]"),
        ({0: 0, 1: 0}, "zero for every row"),
    ],
)
def test_bad_class_weights_are_named(class_weight, words):
    with pytest.raises((ValueError, TypeError), match=words):
        gd.LogisticRegression(class_weight=class_weight).fit(*data_for(gd.LogisticRegression))


def test_weights_may_be_a_series_a_column_or_a_mask():
    X, y = noisy_plane()
    mask = y > 4
    expected = linear_model.LinearRegression().fit(X[mask], y[mask]).coef_
    for weights in mask, pd.Series(mask), 1e-30 * mask[:, None], (1e30 * mask).astype("f4"):
        assert_allclose(gd.LinearRegression().fit(X, y, weights).coef_, expected)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 1: 0.5}])
def test_a_weighted_run_that_was_saved_and_pickled_goes_on_exactly(class_weight, tmp_path):
    data = *data_for(gd.MLPClassifier), np.arange(60) % 5
    keywords = {"class_weight": class_weight, "random_state": 0}
    gd.save(gd.MLPClassifier(max_steps=3, **keywords).fit(*data), tmp_path / "model.npz")
    model = pickle.loads(pickle.dumps(gd.load(tmp_path / "model.npz")))
    model.set_params(warm_start=True, max_steps=8).fit(*data)
    assert_same_run(model, gd.MLPClassifier(max_steps=11, **keywords).fit(*data))
