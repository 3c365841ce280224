"""The maximum likelihood wherever it exists, and a weak prior where it does not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn import datasets, linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gdlearn as gd
from gdlearn import hessian
from gdlearn.training import separation


def is_separable(X, labels):
    """By a linear program: can the margins add up to more than 0 with none of them below 0?"""
    A, k = np.column_stack([X, np.ones(len(X))]), labels.max() + 1
    others = [(i, j) for i in range(len(X)) for j in range(k) if j != labels[i]]
    M = np.array([np.outer(A[i], np.eye(k)[labels[i]] - np.eye(k)[j]).ravel() for i, j in others])
    return optimize.linprog(-M.sum(axis=0), -M, np.zeros(len(M)), bounds=(-1, 1)).fun < -1e-6


@settings(max_examples=150)
@given(
    seed=st.integers(0, 9999),
    k=st.integers(2, 4),
    d=st.sampled_from([1, 2, 3, 6, 30]),
    sharpness=st.sampled_from([0.5, 3, 10]),
    has_ties=st.booleans(),
)
def test_the_penalty_steps_in_exactly_where_the_classes_separate(seed, k, d, sharpness, has_ties):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(6 * d + 20, d))
    X = X.round() @ rng.integers(-2, 3, (d, d)) if has_ties else X
    scores = sharpness / d**0.5 * X @ rng.normal(size=(d, k)) + rng.gumbel(size=(len(X), k))
    labels = np.r_[np.arange(k), scores.argmax(axis=1)[k:]]
    model = gd.LogisticRegression().fit(X, labels)
    assert model.l2_ == (1 / len(X) if is_separable(X, labels) else 0)
    assert model.trace_.reason == "converged"


@pytest.mark.parametrize("can_afford_newton", [True, False])
def test_two_groups_of_classes_that_only_a_sum_of_columns_parts_are_separable(
    can_afford_newton, monkeypatch
):
    monkeypatch.setattr(separation, "NEWTON_WORK", np.inf if can_afford_newton else 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 30))
    labels = 2 * (X[:, 0] + X[:, 1] > 0) + rng.integers(2, size=1500)
    assert gd.LogisticRegression().fit(X, labels).l2_ == 1 / 1500
    labels = rng.permutation(labels)
    assert gd.LogisticRegression().fit(X, labels).l2_ == 0
    X[:, 1] = X[:, 0] + ((np.arange(1500) < 20) & (labels < 2))  # now a few rows are parted
    assert gd.LogisticRegression().fit(X, labels).l2_ == 1 / 1500


@pytest.mark.parametrize(
    "load", [datasets.load_iris, datasets.load_breast_cancer, datasets.load_digits, "wide"]
)
def test_separable_classes_quietly_get_scikit_learns_penalty(load):
    rng = np.random.default_rng(0)
    X, y = (
        (rng.normal(size=(30, 900)), np.arange(30) % 3) if load == "wide" else load(return_X_y=True)
    )
    exact = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10)
    expected = make_pipeline(StandardScaler(), exact).fit(X, y).predict_proba(X)
    model = gd.LogisticRegression().fit(X, y)
    assert (model.l2_, model.trace_.reason) == (1 / len(X), "converged")
    assert model.trace_.n_steps < 60
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def test_with_l2_of_zero_the_warning_names_the_columns_that_separate():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 4)), columns=["a", "b", "c", "d"])
    with pytest.warns(gd.ConvergenceWarning, match=r"separate them: '[bd]', '[bd]'\. So"):
        gd.LogisticRegression(l2=0).fit(X, X.b > X.d)
    y = rng.random(200) < 0.5
    with pytest.warns(gd.ConvergenceWarning, match=r"separate them: 'rare'\. So"):
        gd.LogisticRegression(l2=0).fit(X.assign(rare=y & (X.a > 1)), y)


def test_your_own_optimizer_gets_no_penalty():
    model = gd.LogisticRegression(optimizer=gd.BatchGD(1), max_steps=1).fit([-1, 1], [0, 1])
    assert (model.l2_, model.coef_.item()) == (0, 0.5)


def score_equations(model, X, y):
    """These are 0 at the maximum likelihood: each column's sum of errors, over their total size."""
    A = np.column_stack([X, np.ones(len(X))])
    terms = A * (special.expit(model.decision_function(X)) - y)[:, None]
    return terms.sum(axis=0) / np.abs(terms).sum(axis=0)


@pytest.mark.parametrize("cell", [9999, 99999, 1e12])
def test_one_huge_cell_is_not_separation_and_does_not_set_the_penalty(cell):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + 0.5 * X[:, 1] + 0.5 * rng.normal(size=300) > 0
    X[0, 0], y[0] = cell, True
    model = gd.LogisticRegression().fit(X, y)
    assert_allclose(score_equations(model, X, y), 0, atol=1e-7)
    assert_allclose(model.coef_, [[3.99, 1.79]], atol=0.005)
    assert gd.LogisticRegression(l2=1e-3).fit(X, y).score(X, y) > 0.89


@pytest.mark.parametrize("seed", range(5))
def test_a_column_that_spans_many_powers_of_ten_gets_its_maximum_likelihood(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.exp(5 * rng.normal(size=500)), rng.normal(size=500)])
    y = rng.random(500) < special.expit(np.log(X[:, 0]) + X[:, 1])
    assert_allclose(score_equations(gd.LogisticRegression().fit(X, y), X, y), 0, atol=1e-6)


def test_a_table_too_large_for_a_hessian_ends_within_the_sampling_error_of_its_loss(monkeypatch):
    X, y = datasets.load_digits(return_X_y=True)
    best = gd.LogisticRegression().fit(X, y)
    monkeypatch.setattr(hessian, "MAX_BLOCK_NUMBERS", 0)
    rough = gd.LogisticRegression().fit(X, y).trace_
    losses = -best.predict_log_proba(X)[np.arange(len(y)), y]
    assert (rough.reason, rough.n_steps < 100) == ("stalled", True)
    assert rough.loss[-1] - best.trace_.loss[-1] < losses.std() / len(y) ** 0.5
