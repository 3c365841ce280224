"""A run can be watched from every side, and watching never changes it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from cases import (
    ESTIMATORS,
    article_backprop,
    article_network,
    assert_same_run,
    data_for,
    layers_of,
    noisy_plane,
    sigmoid,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import gdlearn as gd

WATCHED = [
    {},
    {"l1": 0.01},
    {"optimizer": gd.StochasticGD(0.01), "max_epochs": 4},
    {"optimizer": gd.Adam(0.05, batch_size=7), "max_steps": 50, "check_every": 3},
    {"optimizer": gd.BatchGD(0.1, momentum=0.5), "tol": 1e-3, "max_steps": 80},
    {"optimizer": gd.LBFGS(), "max_steps": 20},
]


@pytest.mark.filterwarnings("ignore::gdlearn.ConvergenceWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("keywords", WATCHED, ids=repr)
def test_watching_never_changes_the_run(estimator, keywords):
    X, y = data_for(estimator)

    def meddle(snapshot):
        snapshot.score(X, y)
        snapshot.trace_.theta[:] = 0
        snapshot.set_params(max_steps=2, warm_start=True).fit(X[::-1], y)

    plain = estimator(random_state=0, **keywords).fit(X, y)
    watched = estimator(random_state=0, **keywords)
    watched.fit(X, y, X_val=50 * X[:9], y_val=y[9:18], callback=meddle)
    for field in ("step", "path", "theta", "gradients", "learning_rate", "reason"):
        assert_array_equal(getattr(watched.trace_, field), getattr(plain.trace_, field), field)
    assert_allclose(watched.trace_.loss, plain.trace_.loss, rtol=1e-13)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_each_stage_and_each_snapshot_is_the_fit_of_that_many_steps(estimator):
    X, y = data_for(estimator)
    keywords = {"optimizer": gd.Adam(0.05, batch_size=20), "random_state": 0}
    snapshots = []
    model = estimator(max_epochs=3, **keywords).fit(X, y, callback=snapshots.append)
    for steps, stage, snapshot in zip([0, 3, 6, 9], model.stages(), snapshots, strict=True):
        shorter = estimator(max_steps=steps, **keywords).fit(X, y)
        for seen in stage, snapshot:
            assert_array_equal(seen.predict(X), shorter.predict(X))
            assert_allclose(seen.trace_.loss, shorter.trace_.loss, rtol=1e-13)
            assert seen.n_iter_ == steps // 3


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_an_untuned_models_stages_hold_its_path(estimator):
    model = estimator(random_state=0).fit(*data_for(estimator))
    assert_allclose([stage.trace_.theta for stage in model.stages()], model.trace_.path, rtol=1e-12)


def test_the_validation_loss_is_that_of_each_stage_in_the_users_units_without_the_penalty():
    (X, y), (X_val, y_val) = noisy_plane(), noisy_plane(25, seed=1)
    model = gd.MLPRegressor(4, optimizer=gd.Adam(0.05), l2=0.1, max_steps=9, random_state=0)
    model.fit(X, 100 * y, X_val=X_val, y_val=100 * y_val)
    errors = [np.mean((stage.predict(X_val) - 100 * y_val) ** 2) / 2 for stage in model.stages()]
    assert_allclose(model.trace_.validation_loss, errors)


def test_validation_rows_are_matched_by_name_and_may_lack_a_class():
    X = pd.DataFrame(noisy_plane()[0], columns=list("abc"))
    y = np.array(["x", "y", "z"] * 20)
    model = gd.LogisticRegression().fit(X, y, X_val=X[["c", "a", "b"]][::3], y_val=y[::3])
    expected = -np.log(model.predict_proba(X[::3])[:, 0]).mean()
    assert model.trace_.validation_loss[-1] == pytest.approx(expected)


@pytest.mark.parametrize("optimizer", [None, gd.Adam(0.05)], ids=repr)
def test_patience_on_your_own_rows_keeps_the_best_stage_and_trains_on_all(optimizer):
    (X, y), (X_val, y_val) = noisy_plane(30), noisy_plane(25, seed=1)
    model = gd.MLPRegressor(optimizer=optimizer, patience=5, random_state=0)
    trace = model.fit(X, y, X_val=X_val, y_val=y_val).trace_
    assert (trace.reason, trace.n_rows) == ("early_stopping", 30)
    assert trace.validation_loss.argmin() == len(trace.step) - 6
    assert np.mean((model.predict(X_val) - y_val) ** 2) / 2 == pytest.approx(
        trace.validation_loss.min()
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"X_val": np.ones((4, 3))}, "both X_val and y_val"),
        ({"X_val": np.ones((4, 2)), "y_val": [0, 1, 0, 1]}, "X_val has 2"),
        ({"X_val": np.ones((4, 3)), "y_val": [0, 1]}, "X_val has 4 rows.*y_val has 2"),
        ({"X_val": np.full((1, 3), np.nan), "y_val": [0]}, "X_val"),
        ({"X_val": np.ones((1, 3)), "y_val": [7]}, "y_val.*7"),
        ({"callback": "print"}, "callback must be a function"),
    ],
)
def test_a_mistake_in_what_is_watched_is_named(arguments, words):
    with pytest.raises((ValueError, TypeError), match=words):
        gd.LogisticRegression().fit(*data_for(gd.LogisticRegression), **arguments)


@pytest.mark.parametrize("optimizer", [None, gd.Adam(0.05)], ids=repr)
def test_a_callback_stops_the_run_with_true_and_a_warm_start_goes_on_exactly(optimizer):
    X, y = noisy_plane()
    keywords = {"optimizer": optimizer, "check_every": 2, "random_state": 0}
    model = gd.MLPRegressor(max_steps=30, warm_start=True, **keywords)
    model.fit(X, y, callback=lambda seen: seen.trace_.step[-1] >= 10)
    assert (model.trace_.reason, model.trace_.n_steps) == ("callback", 10)
    model.set_params(max_steps=20).fit(X, y, callback=lambda seen: seen.score(X, y))
    assert_same_run(model, gd.MLPRegressor(max_steps=30, **keywords).fit(X, y))


def test_an_error_in_a_callback_leaves_the_model_as_it_was():
    model = gd.LinearRegression().fit([1, 2], [3, 5])
    with pytest.raises(ZeroDivisionError):
        model.fit(*noisy_plane(), callback=lambda seen: 1 / 0)
    assert_allclose(model.coef_, [2])


def test_the_trace_has_the_rate_of_the_step_after_each_check():
    optimizer = gd.MiniBatchGD(gd.Warmup(gd.StepDecay(0.1, 0.5, 4), 4), batch_size=30)
    model = gd.LinearRegression(optimizer=optimizer, max_steps=9).fit(*noisy_plane())
    assert_array_equal(model.trace_.step, [0, 2, 4, 6, 8, 9])
    assert_allclose(model.trace_.learning_rate, [0.025, 0.075, 0.05, 0.05, 0.025, 0.025])


def test_a_line_searchs_trace_has_the_rate_that_it_found():
    trace = gd.minimize(lambda t: 2 * t @ t, [1.0], gd.LineSearchGD(), max_steps=1)
    assert_allclose(trace.learning_rate, [np.nan, 1 / 4])


def test_activations_are_the_hidden_layers_outputs_for_raw_rows():
    X, y = noisy_plane()
    model = gd.MLPRegressor((4, 2), dropout=0.5, max_steps=9, random_state=0).fit(10 * X + 50, y)
    o, expected = 10 * X + 50, []
    for W, b in layers_of(model)[:-1]:
        expected.append(o := sigmoid(o @ W + b))
    assert_allclose(np.hstack(model.activations(10 * X + 50)), np.hstack(expected))


def test_each_layers_gradient_over_time_is_backpropagation_by_hand_without_the_penalty():
    X, y = gd.datasets.xor()
    model = article_network(optimizer=gd.BatchGD(0.5), l2=0.1, max_steps=3).fit(X, y)
    for stage in model.stages():
        by_hand = article_backprop(layers_of(stage), X, y[:, None])
        for (dW, db), (hand_dW, hand_db) in zip(stage.gradients(X, y), by_hand, strict=True):
            assert_allclose(dW, hand_dW)
            assert_allclose(db, hand_db)


@pytest.mark.parametrize(
    ("estimator", "keywords"),
    [
        (gd.MLPRegressor, {}),
        (gd.MLPRegressor, {"loss": "huber"}),
        (gd.MLPClassifier, {"class_weight": "balanced"}),
    ],
)
def test_gradients_are_those_that_the_next_step_follows(estimator, keywords):
    X, y = data_for(estimator)
    X = 4 * (X - X.mean(axis=0)) / X.std(axis=0)
    model = estimator((4, 3), optimizer=gd.BatchGD(0.1), max_steps=2, random_state=0, **keywords)
    _, before, after = model.fit(X, y).stages()
    assert_allclose(before.gradients(X, y)[1][0], (before.coefs_[1] - after.coefs_[1]) / 0.1)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_saved_or_pickled_model_has_the_same_stages_and_records(estimator, tmp_path):
    X, y = data_for(estimator)
    model = estimator(optimizer=gd.Adam(gd.Warmup(0.1, 5)), max_steps=7, random_state=0)
    model.fit(X, y, np.arange(60), X_val=X[:9], y_val=y[:9], callback=lambda seen: None)
    gd.save(model, tmp_path / "model.npz")
    gd.save(second := list(model.stages())[1], tmp_path / "stage.npz")
    assert_array_equal(gd.load(tmp_path / "stage.npz").predict(X), second.predict(X))
    for copy in gd.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        assert_same_run(copy, model)
        assert_array_equal(copy.trace_.learning_rate, model.trace_.learning_rate)
        assert [s.score(X, y) for s in copy.stages()] == [s.score(X, y) for s in model.stages()]
        assert copy.n_iter_ == 4


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_decision_function_is_the_logits_and_log_probabilities_stay_finite(n_classes):
    X, y = noisy_plane()[0], np.arange(60) % n_classes
    model, far = gd.LogisticRegression().fit(X, y), 1e5 * X
    logits = far @ model.coef_.T + model.intercept_
    assert_allclose(model.decision_function(far), logits.squeeze())
    logits = np.c_[np.zeros(60), logits] if n_classes == 2 else logits
    assert_allclose(model.predict_log_proba(far), special.log_softmax(logits, axis=1), atol=1e-9)
    assert model.predict_proba(far).min() == 0


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_networks_logits_probabilities_and_labels_agree(loss, n_classes):
    X, y = noisy_plane()[0], np.arange(60) % n_classes
    model = gd.MLPClassifier(5, loss=loss, max_steps=60, random_state=0).fit(X, y)
    logits = model.decision_function(X)
    assert_array_equal(model.predict(X), logits > 0 if n_classes == 2 else logits.argmax(axis=1))
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))


def test_a_model_that_stopped_early_on_your_rows_can_be_examined_without_them():
    X, y = gd.datasets.moons(random_state=0)
    model = gd.MLPClassifier(3, optimizer=gd.Adam(0.1), patience=2, random_state=0)
    model.fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])
    assert f"Update {model.trace_.n_steps + 1} " in str(gd.explain(model, X[:150], y[:150]))
    assert len(gd.diagnose(model, X[:150], y[:150]).gradient_sizes) == 2
    with pytest.raises(ValueError, match="pass X_val and y_val"):
        model.fit(X, y)


def test_a_comparison_prints_the_validation_loss_where_there_is_one():
    line = gd.LinearRegression(init=[1, 0], max_steps=0)
    runs = gd.compare(line, [1, 2], [1, 2], {"run": None}, X_val=[3], y_val=[7])
    assert str(runs).split()[-1] == "8"
    line.set_params(max_steps=9, patience=9)  # every step now leads away from the validation row
    runs = gd.compare(line, [1, 2], [0, 0], {"run": gd.BatchGD(0.1)}, X_val=[3], y_val=[7])
    assert str(runs).split()[-1] == "8"
