import inspect
import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
from cases import ESTIMATORS, data_for, noisy_plane, x4, y4
from numpy.testing import assert_allclose
from sklearn import config_context, exceptions, linear_model
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

import gdlearn as gd
from gdlearn.support import progress


# Its checks fit pure noise and separable blobs, about which gdlearn rightly warns.
@pytest.mark.filterwarnings("ignore::gdlearn.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit from")
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_check_of_scikit_learn_passes_but_that_a_flat_x_is_one_feature(estimator):
    declared = {"check_fit1d": "a one-dimensional X is one feature"}
    results = check_estimator(estimator(), expected_failed_checks=declared, on_skip=None)
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(declared)
    assert sum(r["status"] == "passed" for r in results) > 45


def test_cross_validating_a_pipeline_scores_as_scikit_learns_own_regression_does():
    ours, theirs = (
        cross_val_score(make_pipeline(PolynomialFeatures(), model), *noisy_plane())
        for model in (gd.LinearRegression(), linear_model.LinearRegression())
    )
    assert_allclose(ours, theirs)


def test_a_pipeline_of_sparse_one_hot_columns_predicts_each_categorys_mean():
    model = make_pipeline(OneHotEncoder(), gd.LinearRegression())
    model.fit([["a"], ["b"], ["a"], ["b"]], [1, 5, 3, 9])
    assert_allclose(model.predict([["a"], ["b"]]), [2, 7])


@pytest.mark.parametrize(
    ("keyword", "counterpart"),
    [
        ("max_iter", "max_epochs"),
        ("alpha", "l2"),
        ("learning_rate", "optimizer="),
        ("early_stopping", "patience"),
    ],
)
def test_a_keyword_of_scikit_learn_is_answered_with_its_counterpart(keyword, counterpart):
    with pytest.raises(TypeError, match=f"{keyword}.*counterpart.*{counterpart}"):
        gd.MLPRegressor(**{keyword: 1})
    with pytest.raises(ValueError, match=f"{keyword}.*counterpart.*{counterpart}"):
        gd.MLPRegressor().set_params(**{keyword: 1})


def test_an_attribute_of_scikit_learn_is_answered_with_its_counterpart():
    with pytest.raises(AttributeError, match=r"trace_\.loss"):
        _ = gd.MLPRegressor().loss_curve_
    with pytest.raises(gd.NotFittedError):
        _ = gd.LinearRegression().coef_


def test_a_subclass_may_take_a_keyword_of_scikit_learn():
    class Ridge(gd.LinearRegression):
        def __init__(self, alpha):
            super().__init__(l2=alpha)

    assert Ridge(alpha=2).l2 == 2


def test_r_squared_of_one_row_left_out_is_nan_with_scikit_learns_warning():
    with pytest.warns(exceptions.UndefinedMetricWarning):
        scores = cross_val_score(gd.LinearRegression(), *noisy_plane(6), cv=LeaveOneOut())
    assert np.isnan(scores).all()


def test_metadata_routing_passes_on_the_weights_that_were_requested():
    (X, y), weights = noisy_plane(), np.arange(60.0)
    scores = []
    with config_context(enable_metadata_routing=True):
        for model in (gd.LinearRegression(), linear_model.LinearRegression()):
            plain = make_pipeline(PolynomialFeatures(), clone(model)).fit(X, y).score(X, y)
            with pytest.raises(exceptions.UnsetMetadataPassedError):
                make_pipeline(model).fit(X, y, sample_weight=weights)
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
            scores += [[plain, *cross_val_score(model, X, y, params={"sample_weight": weights})]]
    assert_allclose(*scores)


def test_a_parallel_grid_search_finds_the_better_learning_rate():
    model = gd.LinearRegression(optimizer=gd.BatchGD(1.0), max_steps=30)
    search = GridSearchCV(model, {"optimizer__learning_rate": [1e-4, 0.3]}, n_jobs=2)
    assert search.fit(*noisy_plane()).best_estimator_.optimizer_ == gd.BatchGD(0.3)
    assert model.optimizer == gd.BatchGD(1.0)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_clone_has_the_keywords_and_not_the_fit(estimator):
    model = estimator(optimizer=gd.Adam(gd.CosineDecay(0.1, 9)), max_steps=2).fit(
        *data_for(estimator)
    )
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(exceptions.NotFittedError) as caught:
        clone(model).predict([[1, 2, 3]])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, gd.NotFittedError)
    assert isinstance(copy, exceptions.NotFittedError)


def test_a_nested_keyword_needs_an_optimizer_to_belong_to():
    with pytest.raises(ValueError, match="optimizer is None"):
        gd.LinearRegression().set_params(optimizer__learning_rate=0.1)


def test_a_column_of_labels_works_and_warns_as_scikit_learn_does():
    X, y = data_for(gd.LogisticRegression)
    with pytest.warns(exceptions.DataConversionWarning):
        column = gd.LogisticRegression().fit(X, y[:, None])
    assert_allclose(column.coef_, gd.LogisticRegression().fit(X, y).coef_)


def test_importing_and_fitting_load_nothing_heavy_but_numpy():
    program = (
        "import sys; before = set(sys.modules); import gdlearn;"
        "gdlearn.LinearRegression().fit([1, 2], [3, 4]);"
        "new = [sys.modules[name] for name in set(sys.modules) - before];"
        "loaded = {m.__name__.split('.')[0] for m in new if hasattr(m, '__file__')};"
        "print(sorted(loaded - sys.stdlib_module_names))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert printed.stdout.strip() == "['gdlearn', 'numpy']"


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    with pytest.raises(ImportError, match="pip install tqdm"):
        gd.LinearRegression(progress=True).fit(x4, y4)


@pytest.mark.parametrize(
    ("setting", "is_long", "is_terminal", "is_shown"),
    [
        (None, True, True, True),
        (None, False, True, False),
        (None, True, False, False),
        (False, True, True, False),
        (True, False, False, True),
    ],
)
def test_only_long_runs_in_a_terminal_show_a_bar(
    monkeypatch, setting, is_long, is_terminal, is_shown
):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0 if is_long else np.inf)
    gd.LinearRegression(optimizer=gd.BatchGD(0.01), max_steps=77, progress=setting).fit(x4, y4)
    assert ("/77" in screen.getvalue()) == bool(screen.getvalue()) == is_shown


def test_reprs_are_short_and_show_what_was_set():
    model = gd.LinearRegression(optimizer=gd.BatchGD(1.0, momentum=0.5), max_steps=1)
    assert repr(model) == (
        "LinearRegression(optimizer=BatchGD(learning_rate=1, momentum=0.5), max_steps=1)"
    )
    assert repr(model.fit(x4, y4).trace_) == (
        "Trace(reason='max_steps', n_steps=1, loss=13.3984 -> 0.008125)"
    )
    assert repr(gd.MLPRegressor(init=[(np.ones((99, 99)), 0)])) == "MLPRegressor(init=[...])"


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_signature_and_the_help_show_every_keyword(estimator):
    keywords = estimator().get_params()
    assert set(inspect.signature(estimator).parameters) == set(keywords)
    assert [name for name in keywords if name not in estimator.__doc__] == []
