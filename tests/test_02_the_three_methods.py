"""Batch, stochastic and mini-batch descent, and the four-sample experiment."""

from itertools import islice

import numpy as np
import pytest
from cases import assert_same_run, noisy_plane, textbook, x4, y4
from numpy.testing import assert_allclose

import gdlearn as gd
from gdlearn.teaching.experiment import article_optimizers, glibc_rand, main


def test_glibc_rand_starts_as_it_does_in_c():
    assert list(islice(glibc_rand(), 3)) == [1804289383, 846930886, 1681692777]


@pytest.mark.parametrize(
    ("method", "updates", "figures", "gradients"),
    [
        ("batch", 308, "0.049916 2.037090 3.002130", 1232),
        ("stochastic", 1228, "0.049573 2.037240 3.000183", 1228),
        ("mini-batch", 615, "0.047383 2.039000 2.987382", 1230),
    ],
)
def test_every_published_digit_of_the_article_is_reproduced(method, updates, figures, gradients):
    model = textbook(article_optimizers()[method], target_loss=0.05, check_every=1).fit(x4, y4)
    trace = model.trace_
    assert (trace.reason, trace.n_steps, trace.n_gradients) == ("target_loss", updates, gradients)
    assert f"{trace.loss[-1]:.6f} {model.coef_[0]:.6f} {model.intercept_:.6f}" == figures


def test_the_experiment_prints_the_optimum_the_limit_and_the_runs_that_survive_it(capsys):
    main()
    printed = " ".join(capsys.readouterr().out.split())
    for fact in ["gdlearn 308 0.049916", "2.070000", "2.810000", "0.0183346", "388", "214"]:
        assert fact in printed


def test_the_first_batch_steps_are_those_worked_by_hand():
    trace = textbook(gd.BatchGD(0.01), max_steps=2).fit(x4, y4).trace_
    assert_allclose(trace.path, [[1, 6], [1.56, 6.065], [1.5147, 6.0266]])
    assert_allclose(trace.loss, [19.625, 5.12695, 4.91730625])


def test_a_mean_over_n_rows_is_a_sum_at_one_nth_of_the_rate():
    summed = textbook(gd.BatchGD(0.01), max_steps=9).fit(x4, y4).trace_
    mean = textbook(gd.BatchGD(0.04), max_steps=9, reduction="mean").fit(x4, y4).trace_
    assert_allclose(mean.path, summed.path)
    assert_allclose(4 * mean.loss, summed.loss)


@pytest.mark.parametrize(("size", "twin"), [(1, gd.StochasticGD(0.01)), (99, gd.BatchGD(0.01))])
def test_the_methods_differ_only_in_the_size_of_the_batch(size, twin):
    a, b = (
        textbook(optimizer, max_epochs=5, random_state=0).fit(x4, y4)
        for optimizer in (gd.MiniBatchGD(0.01, batch_size=size), twin)
    )
    assert_same_run(a, b)


def rows_taken(sampling, size, epochs):
    """How often each of 7 rows is taken: on X = I, weight i hears from row i alone."""
    optimizer = gd.MiniBatchGD(0.5, batch_size=size, sampling=sampling)
    model = textbook(optimizer, init=[1] * 7, fit_intercept=False, max_epochs=epochs, check_every=1)
    path = model.set_params(random_state=0).fit(np.eye(7), np.zeros(7)).trace_.path
    return [np.flatnonzero(moved).tolist() for moved in np.diff(path, axis=0)]


def test_cyclic_sampling_takes_the_rows_in_order_and_keeps_a_short_last_batch():
    assert rows_taken("cyclic", 3, epochs=2) == [[0, 1, 2], [3, 4, 5], [6]] * 2


def test_shuffling_takes_every_row_once_in_a_new_order_each_epoch():
    first, second = np.reshape(rows_taken("shuffle", 1, epochs=2), (2, 7)).tolist()
    assert sorted(first) == sorted(second) == list(range(7))
    assert first != second


def test_random_sampling_draws_with_replacement():
    epochs = np.reshape(rows_taken("random", 1, epochs=5), (5, 7))
    assert all(len(set(epoch)) < 7 for epoch in epochs)  # seven distinct have a chance of 0.6%


def test_a_short_last_batch_is_averaged_over_its_own_size():
    optimizer = gd.MiniBatchGD(0.01, batch_size=3, sampling="cyclic")
    trace = textbook(optimizer, reduction="mean", max_epochs=1, check_every=1).fit(x4, y4).trace_
    slope, intercept = trace.path[1]
    error = 8 * slope + intercept - 19.5
    assert_allclose(trace.path[2], [slope - 0.01 * error * 8, intercept - 0.01 * error])
    assert trace.gradients.tolist() == [0, 3, 4]


def test_checks_fall_once_an_epoch_and_at_the_start_and_the_end():
    trace = textbook(gd.StochasticGD(0.01), max_steps=10).fit(x4, y4).trace_
    assert trace.step.tolist() == trace.path_step.tolist() == [0, 4, 8, 10]
    assert trace.epoch.tolist() == [0, 1, 2, 2.5]
    assert trace.loss[-1] == pytest.approx(np.sum((np.polyval(trace.theta, x4) - y4) ** 2) / 2)


@pytest.mark.parametrize(("steps", "reason", "taken"), [(7, "max_steps", 7), (9, "max_epochs", 8)])
def test_the_budget_that_runs_out_first_ends_the_run(steps, reason, taken):
    trace = textbook(gd.StochasticGD(0.01), max_steps=steps, max_epochs=2).fit(x4, y4).trace_
    assert (trace.reason, trace.n_steps) == (reason, taken)


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (gd.StepDecay(1, 0.5, every=2), [1, 1, 0.5, 0.5, 0.25]),
        (gd.ExponentialDecay(1, 0.5), [1, 0.5, 0.25, 0.125, 0.0625]),
        (gd.ExponentialDecay(3, 0.5, final=1, delay=2), [3, 3, 3, 2, 1.5]),
        (gd.InverseTimeDecay(1, 1), [1, 1 / 2, 1 / 3, 1 / 4, 1 / 5]),
        (gd.CosineDecay(1, steps=3), [1, 0.75, 0.25, 0, 0]),
        (lambda t: t + 1, [1, 2, 3, 4, 5]),
    ],
)
def test_a_schedule_sets_the_rate_of_each_step_from_step_zero(schedule, rates):
    trace = gd.minimize(lambda t: -t[0], 0, gd.BatchGD(schedule), max_steps=5)
    assert_allclose(np.diff(trace.path[:, 0]), rates, atol=1e-9)


def test_compare_runs_each_optimizer_from_one_start_and_keeps_the_diverged():
    model = gd.MLPRegressor(max_steps=20)
    optimizers = {"calm": gd.BatchGD(0.01), "wild": gd.BatchGD(50), "default": None}
    runs = gd.compare(model, *noisy_plane(), optimizers)
    assert [trace.reason for trace in runs.values()] == ["max_steps", "diverged", "max_steps"]
    assert_allclose(runs["calm"].path[0], runs["wild"].path[0], rtol=0)
    assert str(runs).splitlines()[1].split()[:4] == ["calm", "max_steps", "20", "1,200"]
    assert not hasattr(model, "trace_")
