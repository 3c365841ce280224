"""`diagnose` names what holds a run back, and the fix that it gives does better."""

import math

import numpy as np
import pandas as pd
import pytest
from cases import noisy_plane, textbook, x4, y4
from diagnosis_cases import FAULTS, FlippedLoss, rates
from own_parts import Averaged, MyLine
from sklearn import datasets

import gdlearn as gd

MOONS = gd.datasets.moons(random_state=0)
X, y = noisy_plane()


def kinds(*arguments, **keywords):
    return [finding.kind for finding in gd.diagnose(*arguments, **keywords).findings]


def test_planted_faults_are_named_and_mended_and_healthy_runs_are_left_alone():
    counts = rates(range(n := len(FAULTS)))  # one of each
    assert min(counts["planted cause"], counts["improved"]) >= 0.95 * n
    assert counts["improved"] == counts["named"]
    assert counts["false alarms"] <= 0.05 * n
    assert counts["already set"] == 0


@pytest.mark.parametrize("validation_fraction", [0, 0.5])
def test_overfitting_is_found_and_its_fix_does_better_on_fresh_rows(validation_fraction):
    (X, y), rng = noisy_plane(1060), np.random.default_rng(1)
    y += 3 * rng.normal(size=1060)
    model = gd.MLPRegressor(activation="tanh", optimizer=gd.Adam(0.03), max_steps=1000)
    model.set_params(validation_fraction=validation_fraction, random_state=0).fit(X[:60], y[:60])
    [finding] = gd.diagnose(model, X[:60], y[:60]).findings
    fixed = finding.apply(model).fit(X[:60], y[:60])
    assert finding.kind == "overfitting"
    assert fixed.score(X[60:], y[60:]) > model.score(X[60:], y[60:]) + 0.3


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (gd.LinearRegression(), (X * [1, 1e4, 1e-3], y)),
        (textbook(gd.BatchGD(0.01)), (x4, y4)),
        (gd.LinearRegression(optimizer=gd.StochasticGD(0.01)), (X, y)),
        (gd.LogisticRegression(), MOONS),
        (gd.MLPRegressor(), datasets.load_diabetes(return_X_y=True)),
        (gd.MLPClassifier(), gd.datasets.xor()),
        (gd.MLPClassifier(activation="relu", optimizer=gd.Adam(0.01), max_epochs=100), MOONS),
    ],
    ids=lambda value: repr(value) if hasattr(value, "fit") else "",
)
def test_a_customary_run_has_no_findings(model, data):
    assert kinds(model.set_params(random_state=0), *data) == []


def test_with_no_finding_it_says_what_it_tried_and_a_gain_learnt_by_heart_is_none():
    noise = np.random.default_rng(0).normal(size=(40, 6))
    report = gd.diagnose(gd.LinearRegression(), noise[:, 1:], noise[:, 0])
    assert report.findings == []
    assert report.tried["baseline (one guess for all rows)"][0] == pytest.approx(
        noise[:, 0].var() / 2
    )
    assert "model=MLPRegressor()" in str(report)


@pytest.mark.parametrize("is_fitted", [False, True])
def test_least_squares_gets_its_exact_figures(is_fitted):
    model = textbook(gd.BatchGD(0.01), max_steps=5)
    report = gd.diagnose(model.fit(x4, y4) if is_fitted else model, x4, y4)
    m, L = 55 - np.sqrt(2925), 55 + np.sqrt(2925)  # the eigenvalues of [[106, 18], [18, 4]]
    assert report.max_learning_rate == pytest.approx(0.0183346, abs=1e-7)
    assert report.condition_number == pytest.approx(118.99, abs=0.005)
    assert report.best_learning_rate == pytest.approx(4 / (L**0.5 + m**0.5) ** 2)
    assert report.best_momentum == pytest.approx(((L**0.5 - m**0.5) / (L**0.5 + m**0.5)) ** 2)
    assert "largest stable rate, with momentum 0 " in str(report)


def test_a_momentum_just_under_one_is_not_printed_as_one():
    x = np.linspace(0, 1, 60)
    assert " 1 - " in str(gd.diagnose(gd.LinearRegression(), np.vander(x, 10)[:, :-1], x))


@pytest.mark.parametrize("optimizer", [gd.BatchGD(0.1), gd.LBFGS(), None])
def test_other_losses_get_a_local_limit_and_no_condition_number(optimizer):
    report = gd.diagnose(gd.LogisticRegression(optimizer=optimizer), [-1, 1, -1, 1], [0, 0, 1, 1])
    assert report.max_learning_rate == pytest.approx(2 / 0.25)  # the sigmoid's slope at zero
    assert report.condition_number is None


def test_gradient_sizes_leave_out_the_penalty():
    model = gd.MLPClassifier([8] * 3, optimizer=gd.Adam(), max_steps=0, random_state=0)
    plain = gd.diagnose(model, *MOONS)
    assert plain.max_learning_rate is None
    assert gd.diagnose(model.set_params(l2=5), *MOONS).gradient_sizes == plain.gradient_sizes


def test_the_losses_in_a_message_are_those_of_real_fits():
    model = gd.MLPClassifier(optimizer=gd.Adam(1e-7), max_steps=200, random_state=0)
    [finding] = gd.diagnose(model, *MOONS).findings
    now = model.fit(*MOONS).trace_.loss[-1]
    then = model.set_params(**finding.fix).fit(*MOONS).trace_.loss[-1]
    assert finding.kind == "rate_too_low"
    assert f"after 200 steps is then {then:.3g}, against {now:.3g}" in finding.message


def test_the_rate_advised_for_noisy_steps_with_momentum_stays_stable():
    model = gd.MLPRegressor(optimizer=gd.StochasticGD(10, momentum=0.9), max_steps=10_000)
    [finding] = gd.diagnose(model.set_params(random_state=0), X, y).findings
    assert finding.apply(model).fit(X, y).score(X, y) > 0.8


def test_a_fit_that_diverged_is_judged_by_its_keywords_and_not_by_the_fit_before_it():
    model = textbook(gd.BatchGD(0.01), max_steps=2000).fit(x4, y4)
    assert kinds(model, x4, y4) == []
    model.set_params(optimizer__learning_rate=0.04)
    assert kinds(model, x4, y4) == ["rate_too_high", "unscaled_features"]


def test_a_subclass_with_a_rule_of_its_own_gets_another_rate_for_that_rule():
    [finding] = gd.diagnose(model := MyLine(optimizer=Averaged(1e-6), max_steps=200), X, y).findings
    assert (type(fixed := finding.apply(model)), type(fixed.optimizer)) == (MyLine, Averaged)
    assert fixed.fit(X, y).coef_ == pytest.approx(gd.LinearRegression().fit(X, y).coef_, rel=0.2)


def test_a_line_on_xor_is_told_to_become_a_network():
    model, data = gd.LogisticRegression(), gd.datasets.xor()
    [finding] = gd.diagnose(model, *data).findings
    assert finding.kind == "model_too_simple"
    assert finding.apply(model).set_params(random_state=0).fit(*data).score(*data) == 1


def test_a_ripple_along_one_of_ten_columns_gets_a_start_that_fits_it():
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 10))
    y = np.sin(10 * X[:, 0]) + X[:, 1]
    model = gd.MLPRegressor(random_state=0)
    [finding] = gd.diagnose(model, X[:1000], y[:1000]).findings
    fixed = finding.apply(model).fit(X[:1000], y[:1000])
    assert fixed.score(X[1000:], y[1000:]) > 0.95


def test_an_additive_start_puts_each_unit_at_a_quantile_of_one_feature():
    X = np.column_stack([np.linspace(0, 8, 41), np.linspace(20, 12, 41) ** 2, np.ones(41)])
    model = gd.MLPRegressor(6, init="additive", max_steps=0).fit(X, X[:, 0])
    W, b = model.coefs_[0], model.intercepts_[0]
    assert np.argwhere(W).tolist() == [[0, 0], [0, 3], [1, 1], [1, 4]]
    assert -b[[0, 3, 1, 4]] / W[W != 0] == pytest.approx([2, 6, 14**2, 18**2])


def test_symmetry_is_named_even_where_one_unit_is_enough():
    model = gd.MLPRegressor(optimizer=gd.LBFGS(), init="zeros", max_steps=20)
    assert kinds(model, X, y) == ["symmetric_weights"]


@pytest.mark.parametrize("column", ["b", "y"])
def test_a_wild_cell_is_named_by_its_column_and_the_users_own_row(column):
    frame = pd.DataFrame(np.column_stack([X, y]), columns=[*"abcy"])
    frame.loc[7, column] = 9999
    weights = np.arange(60) > 2
    report = gd.diagnose(gd.LinearRegression(), frame[[*"abc"]], frame["y"], sample_weight=weights)
    [finding] = report.findings
    assert finding.rows == (7,)
    assert finding.message.startswith({"b": "Column 'b' has", "y": "y has"}[column])


def test_a_wrong_derivative_is_named_where_fit_would_refuse_it():
    model = gd.LinearRegression(loss=FlippedLoss())
    [finding] = gd.diagnose(model, X, y).findings
    assert "sign is flipped" in finding.message
    assert finding.apply(model).fit(X, y).score(X, y) > 0.9


def test_separable_classes_are_a_finding_without_a_penalty_and_a_note_with_the_default_one():
    frame, labels = pd.DataFrame({"noise": [0, 1, 1, 0], "size": x4}), [0, 0, 1, 1]
    model = gd.LogisticRegression(l2=0, max_steps=30)
    [finding] = gd.diagnose(model, frame, labels).findings
    assert finding.kind == "separable"
    assert finding.apply(model).fit(frame, labels).trace_.reason == "converged"
    for model in (gd.LogisticRegression(), gd.LogisticRegression().fit(frame, labels)):
        report = gd.diagnose(model, frame, labels)
        assert report.findings == []
        assert all(words in report.notes[0] for words in ("separate them: 'size'.", "l2_=0.25"))


def test_a_function_that_diverges_gets_a_rate_under_its_limit():
    report = gd.diagnose(lambda t: 5 * t @ t, [1, 2], gd.BatchGD(0.3))
    assert report.max_learning_rate == pytest.approx(0.2, rel=1e-4)
    assert report.findings[0].fix["optimizer"].learning_rate < 0.2


def test_a_trial_may_leave_the_domain_of_f():
    arguments = lambda t: t[0] - math.log(t[0]), [3], gd.Adam(1e-4)
    assert kinds(*arguments, max_steps=50) == ["rate_too_low"]


def test_a_fit_that_was_cut_short_or_has_nothing_to_learn_is_not_blamed():
    assert kinds(gd.MLPRegressor(random_state=0).partial_fit(X, y), X, y) == []
    assert kinds(gd.MLPRegressor(max_steps=200), X, np.full(60, 3.1)) == []


def test_a_run_on_a_saddle_gets_a_start_beside_it():
    [finding] = gd.diagnose(gd.datasets.saddle, [0, 0], gd.LBFGS()).findings
    trace = gd.minimize(gd.datasets.saddle, optimizer=gd.LBFGS(), **finding.fix)
    assert trace.loss[-1] == pytest.approx(-0.5)


def test_a_function_with_no_minimum_gets_no_fix():
    [finding] = gd.diagnose(lambda t: -t @ t, [1], gd.BatchGD(1)).findings
    assert (finding.kind, finding.fix) == ("diverged", {})
    assert "no lower bound" in finding.message


def test_a_long_table_is_sampled_and_its_summed_loss_keeps_its_size():
    X, y = noisy_plane(100_000)
    model = gd.LinearRegression(optimizer=gd.BatchGD(1e-4), reduction="sum", max_steps=100)
    report = gd.diagnose(model, X, y)
    assert report.max_learning_rate == pytest.approx(2 / 100_000, rel=0.03)
    assert report.notes == ["The trials took 1,000 of the rows."]
    assert report.findings[0].apply(model).fit(X, y).score(X, y) > 0.9


def test_a_diagnosis_repeats_and_leaves_the_model_and_its_generator_alone():
    rng = np.random.default_rng(0)
    model = gd.MLPRegressor(optimizer=gd.Adam(1e-6), max_steps=50, random_state=rng)
    before = vars(model).copy(), rng.bit_generator.state
    assert str(gd.diagnose(model, X, y)) == str(gd.diagnose(model, X, y))
    assert (vars(model), rng.bit_generator.state) == before


@pytest.mark.parametrize("n_watched", [0, 5, 142])
def test_overfitting_shows_on_given_rows_whichever_rows_the_fit_watched(n_watched):
    X, y = datasets.load_diabetes(return_X_y=True)
    watched = {"X_val": X[-n_watched:], "y_val": y[-n_watched:]} if n_watched else {}
    model = gd.MLPRegressor(optimizer=gd.LBFGS(), max_steps=300, random_state=0)
    model.fit(X[:300], y[:300], **watched)
    [finding] = gd.diagnose(model, X[:300], y[:300], X_val=X[300:], y_val=y[300:]).findings
    loss = np.mean((model.predict(X[300:]) - y[300:]) ** 2) / 2
    assert finding.kind == "overfitting"
    assert f"against {loss:.3g} at the end" in finding.message


@pytest.mark.parametrize("penalty", [{"l2": 0.01}, {"l2": 1e-4}])
def test_a_small_penalty_that_is_strong_in_the_units_of_y_is_named(penalty):
    model = gd.LinearRegression(loss="huber", **penalty).fit(X, 1e6 * y)
    [finding] = gd.diagnose(model, X, 1e6 * y).findings
    assert finding.kind == "l2_too_strong"
    assert finding.apply(model).fit(X, 1e6 * y).score(X, 1e6 * y) > 0.9


def test_y_is_not_counted_among_the_unscaled_columns():
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    model = gd.LinearRegression(optimizer=gd.BatchGD(0.1), standardize=False)
    assert "and 7 more; y is 152" in " ".join(str(gd.diagnose(model, X, y)).split())


def test_under_small_batches_the_rates_are_said_to_be_those_of_batch_descent():
    report = str(gd.diagnose(gd.LinearRegression(optimizer=gd.StochasticGD(1)), X, y))
    assert report.index("Try ") < report.index("largest stable rate for batch descent")
    assert "best rate for batch descent" in report


def test_a_trial_with_a_far_lower_loss_that_is_no_finding_has_its_reason():
    data = datasets.make_classification(3000, 8, weights=[0.98], flip_y=0.005, random_state=0)
    report = gd.diagnose(gd.LogisticRegression(), *data)
    assert report.findings == []
    assert "model=MLPClassifier() reached a lower loss, but" in str(report)


def test_advice_says_what_init_none_means_and_is_given_once():
    [finding] = gd.diagnose(gd.MLPRegressor(init="zeros", max_steps=20), X, y).findings
    assert "init=None, which starts from random weights" in finding.message
    [finding] = gd.diagnose(gd.LinearRegression(optimizer=gd.BatchGD(10)), X, y).findings
    assert "diverged" in finding.message
    assert "Lower learning_rate" not in finding.message
