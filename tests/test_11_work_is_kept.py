"""Resuming, Ctrl-C and the trace's memory."""

import copy
import pickle
import signal
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from cases import ESTIMATORS, assert_same_run, data_for, noisy_plane, textbook, x4, y4
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gdlearn as gd
from gdlearn.teaching.experiment import article_optimizers
from gdlearn.training import history, run

OPTIMIZERS = [
    None,
    gd.BatchGD(0.05, momentum=0.9),
    gd.StochasticGD(gd.InverseTimeDecay(0.01, 0.1), sampling="random"),
    gd.MiniBatchGD(gd.CosineDecay(0.02, 50), momentum=0.8, nesterov=True, batch_size=7),
    gd.Adam(0.01, batch_size=16),
    gd.RMSProp(0.001, sampling="cyclic"),
    gd.AdaGrad(0.05, batch_size=None),
    gd.AdamW(gd.Warmup(0.01, 9), clip_norm=0.5),
    gd.Adadelta(),
    gd.LineSearchGD(),
    gd.ConjugateGradient(),
    gd.LBFGS(3),
    gd.BFGS(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@settings(max_examples=60)
@given(
    optimizer=st.sampled_from(OPTIMIZERS),
    split=st.integers(0, 39),
    check_every=st.sampled_from([None, 1, 6]),
    patience=st.sampled_from([None, 4]),
    dtype=st.sampled_from([np.float32, np.float64]),
    via=st.sampled_from(["memory", "pickle", "file"]),
)
def test_a_run_split_at_any_step_equals_the_unbroken_run_bit_for_bit(
    estimator, tmp_path_factory, optimizer, split, check_every, patience, dtype, via
):
    X, y = data_for(estimator)
    X = X.astype(dtype)
    keywords = {"optimizer": optimizer, "check_every": check_every, "random_state": 0}
    keywords |= {"patience": patience, "validation_fraction": 0.2 if patience else 0}
    whole = estimator(max_steps=40, **keywords).fit(X, y)
    split %= whole.trace_.n_steps or 1
    model = estimator(max_steps=split, warm_start=True, **keywords).fit(X, y)
    if via == "pickle":
        model = pickle.loads(pickle.dumps(model))
    if via == "file":
        gd.save(model, path := tmp_path_factory.getbasetemp() / "split.npz")
        model = gd.load(path)
    assert_same_run(model.set_params(max_steps=40 - split).fit(X, y), whole)
    assert model.trace_.reason == whole.trace_.reason


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)
def test_partial_fit_is_one_epoch_of_the_same_run(estimator, optimizer):
    data, model = data_for(estimator), estimator(optimizer=optimizer, random_state=0)
    for _ in range(3):
        model.partial_fit(*data)
    assert_same_run(model, estimator(optimizer=optimizer, random_state=0, max_epochs=3).fit(*data))


def test_an_endless_sampler_of_your_own_resumes_where_it_was():
    model = textbook(article_optimizers()["stochastic"], max_steps=614, warm_start=True)
    assert_allclose(model.fit(x4, y4).fit(x4, y4).trace_.theta, [2.037240, 3.000183], atol=5e-7)


def test_two_copies_of_a_model_go_on_without_touching_each_other():
    first = textbook(gd.BatchGD(0.01), max_steps=5, warm_start=True).fit(x4, y4)
    second = copy.copy(first).set_params(optimizer=gd.BatchGD(0.001)).fit(x4, y4)
    assert_same_run(first.fit(x4, y4), textbook(gd.BatchGD(0.01), max_steps=10).fit(x4, y4))
    assert second.trace_.loss[-1] > first.trace_.loss[-1]


def test_a_warm_start_that_diverges_leaves_the_earlier_work():
    model = textbook(gd.BatchGD(0.01), max_steps=50, warm_start=True).fit(x4, y4)
    with pytest.raises(gd.DivergenceError):
        model.set_params(optimizer__learning_rate=1).fit(x4, y4)
    model.set_params(optimizer__learning_rate=0.01).fit(x4, y4)
    assert_same_run(model, textbook(gd.BatchGD(0.01), max_steps=100).fit(x4, y4))


def test_momentum_carries_over_to_other_rows():
    model = textbook(gd.BatchGD(0.01, momentum=0.9)).partial_fit(x4, y4)
    model.partial_fit([0], [6.065])  # a row that the line already meets, so it has no gradient
    assert_allclose(model.trace_.theta, [1.56 + 0.9 * 0.56, 6.065 + 0.9 * 0.065])


@pytest.mark.parametrize("size", [1, 5, 100])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_stream_of_raw_rows_is_learnt_whatever_its_first_rows_are(size, is_sorted):
    X, y = noisy_plane(2000)
    X, order = X * [10, 500, 1] + [2000, 1500, 0], np.argsort(X[:, 0] * is_sorted, kind="stable")
    model = gd.LinearRegression(random_state=0)
    for rows in order.reshape(-1, size):
        model.partial_fit(X[rows], y[rows])
    assert model.score(X, y) > 0.9  # the best possible is 14 / 15
    assert_allclose(model.trace_.path[-2], model.trace_.theta, rtol=0.5)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_a_warm_start_on_other_data_finds_their_optimum(loss):
    model = gd.LinearRegression(loss=loss, warm_start=True).fit(*noisy_plane(d=1))
    years = np.arange(1990, 2020)
    assert_allclose(model.fit(years, 3 * years - 7).trace_.theta[0], 3, rtol=1e-6)


@pytest.mark.parametrize("shift", [50, 1000])
@pytest.mark.parametrize("seed", range(5))
def test_a_stream_that_jumps_far_is_not_taken_for_divergence(shift, seed):
    X, y = noisy_plane(70, seed=seed)
    model = gd.LinearRegression(random_state=0).fit(X, y)
    before = model.score(X + shift, y)
    assert model.partial_fit(X + shift, y).score(X + shift, y) > before


def test_a_warm_start_with_l2_ends_where_a_fresh_fit_does():
    X, y = data_for(gd.LogisticRegression)
    warm = gd.LogisticRegression(l2=0.1, warm_start=True).fit(X, y).fit(X * [1.8, 1, 1], y)
    assert_allclose(warm.coef_, gd.LogisticRegression(l2=0.1).fit(X * [1.8, 1, 1], y).coef_)


def test_a_classifier_can_be_told_of_classes_that_come_later():
    model = gd.LogisticRegression().partial_fit([1, 2], ["a", "a"], classes=["a", "b", "c"])
    assert model.partial_fit([8, 9], ["c", "c"]).predict_proba([9]).shape == (1, 3)
    with pytest.raises(ValueError, match="label 'd' in row 0"):
        model.partial_fit([5], ["d"])


def test_a_warm_start_refuses_to_become_another_network():
    model = gd.MLPRegressor(4, max_steps=1, warm_start=True).fit(x4, y4)
    with pytest.raises(ValueError, match=r"hidden_layer_sizes.*warm_start=False"):
        model.set_params(hidden_layer_sizes=5).fit(x4, y4)


@dataclass
class CtrlC:
    """A constant learning rate that presses Ctrl-C once, in the middle of a step."""

    at: int | None
    is_signal: bool = True

    def __call__(self, t):
        if t == self.at:
            self.at = None
            if not self.is_signal:
                raise KeyboardInterrupt
            signal.raise_signal(signal.SIGINT)
        return 0.01


@pytest.mark.parametrize("is_signal", [True, False])
@pytest.mark.parametrize("at", [0, 13, 17])
def test_ctrl_c_propagates_and_leaves_a_model_that_resumes_exactly(at, is_signal, request):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))

    def network(rate):
        optimizer = gd.MiniBatchGD(rate, momentum=0.9, batch_size=7)
        return gd.MLPRegressor(optimizer=optimizer, max_steps=40, random_state=0, warm_start=True)

    model, (X, y) = network(CtrlC(at, is_signal)), noisy_plane()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert (model.trace_.reason, model.trace_.n_steps) == ("interrupted", at)
    assert model.trace_.loss[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2) / 2)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    model.set_params(max_steps=40 - model.trace_.n_steps).fit(X, y)
    assert_same_run(model, network(CtrlC(None)).fit(X, y))


@dataclass(frozen=True, kw_only=True)
class TornStep(gd.MiniBatchGD):
    """Ctrl-C strikes once, after the velocity has changed and before theta has."""

    at: list

    def change(self, g, memory, t):
        change = super().change(g, memory, t)
        if t in self.at:
            self.at.remove(t)
            raise KeyboardInterrupt
        return change


@pytest.mark.parametrize("seconds", [0, 99])
def test_ctrl_c_in_the_middle_of_an_update_still_resumes_exactly(seconds, monkeypatch):
    monkeypatch.setattr(run, "CHECKPOINT_SECONDS", seconds)

    def network(at):
        optimizer = TornStep(0.01, momentum=0.9, batch_size=7, at=[])
        model = gd.MLPRegressor(optimizer=optimizer, max_steps=30, random_state=0, warm_start=True)
        model.fit(*noisy_plane())
        optimizer.at.extend(at)
        return model

    model = network([50])
    with pytest.raises(KeyboardInterrupt):
        model.fit(*noisy_plane())
    assert model.trace_.n_steps == 50
    model.set_params(max_steps=10).fit(*noisy_plane())
    assert_same_run(model, network([]).fit(*noisy_plane()))


def test_a_fit_never_touches_the_processs_handler_of_ctrl_c(monkeypatch):
    monkeypatch.delattr(signal, "signal")
    assert gd.LinearRegression().fit(x4, y4).coef_ == pytest.approx([2.07])


def test_ctrl_c_keeps_the_traces_of_minimize_and_compare_on_the_exception():
    with pytest.raises(KeyboardInterrupt) as caught:
        gd.minimize(lambda t: t @ t, 1, gd.BatchGD(CtrlC(5, False)))
    assert_allclose(caught.value.trace.path[:, 0], 0.98 ** np.arange(6))
    rules = {"whole": gd.BatchGD(0.1), "cut": gd.BatchGD(CtrlC(5, False)), "never": gd.BatchGD(1)}
    with pytest.raises(KeyboardInterrupt) as caught:
        gd.compare(lambda t: t @ t, 1, rules, max_steps=9)
    assert {name: t.n_steps for name, t in caught.value.traces.items()} == {"whole": 9, "cut": 5}


def test_with_no_random_state_numpys_global_seed_makes_a_fit_repeatable():
    fits = []
    for seed in (0, 0, 1):
        np.random.seed(seed)  # noqa: NPY002
        fits.append(gd.MLPRegressor(max_steps=5).fit(x4, y4))
    assert_same_run(*fits[:2])
    assert fits[0].trace_.loss[0] != fits[2].trace_.loss[0]


@given(st.integers(0, 200))
def test_a_long_trace_is_thinned_evenly_and_keeps_its_ends(steps):
    whole = textbook(gd.BatchGD(0.01), max_steps=steps).fit(x4, y4).trace_
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(history, "MAX_CHECKS", 16)
        patch.setattr(history, "PATH_BYTES", 5 * 16)
        thin = textbook(gd.BatchGD(0.01), max_steps=steps).fit(x4, y4).trace_
    for kept, most in ((thin.step, 16), (thin.path_step, 5)):
        assert (kept[0], kept[-1]) == (0, steps)
        assert min(steps, most / 2) <= len(kept) <= most + 1
        assert len(set(np.diff(kept[:-1]))) <= 1
    assert_array_equal(thin.loss, whole.loss[thin.step])
    assert_array_equal(thin.path, whole.path[thin.path_step])


@pytest.mark.parametrize(
    "model",
    [
        gd.LinearRegression(),
        gd.LinearRegression(optimizer=gd.StochasticGD(0.001), max_epochs=1),
        gd.MLPRegressor(200, optimizer=gd.BatchGD(0.001), max_steps=1),
    ],
    ids=repr,
)
def test_a_fit_needs_little_more_memory_than_twice_its_data(model):
    X, y = noisy_plane(100_000, 20)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * (X.nbytes + y.nbytes)
