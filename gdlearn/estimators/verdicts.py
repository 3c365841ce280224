"""Words for a run that went wrong: why, and what to change."""

from math import isfinite

import numpy as np

from gdlearn.curvature import largest_stable_rate
from gdlearn.estimators.defaults import WITHIN_REACH
from gdlearn.estimators.job import Job
from gdlearn.judging.linear import LinearReferee
from gdlearn.judging.logistic import LogisticReferee
from gdlearn.judging.network import NetworkReferee
from gdlearn.support.errors import DivergenceError


def divergence_error(job: Job) -> DivergenceError:
    trace, optimizer, referee = job.fitted().trace, job.optimizer, job.referee
    rate = optimizer.rate(max(trace.n_steps - 1, 0))
    now = f"{trace.loss[-1]:.4g}" if isfinite(trace.loss[-1]) else "overflow (or NaN)"
    course = f"from {trace.loss[0]:.4g} to {now}" + ", and is rising" * bool(
        trace.loss[-1] < trace.loss[0]
    )
    words = [f"The descent diverged: in {trace.n_steps:,} steps the loss went {course}."]

    start = job.problem.scaling.from_user(job.problem.data.network, trace.path[0])
    limit = largest_stable_rate(optimizer, referee.sharpness(start.astype(trace.theta.dtype)))
    where = "on these data" if referee.is_quadratic else "at the starting weights"
    if limit is not None and rate <= limit < np.inf and optimizer.rate(0) > limit:
        rate = optimizer.rate(0)  # the harm was done before the schedule came down
    if limit is not None and rate > limit:
        words.append(
            f"The learning rate {rate:g} is too large, so each step overshoots further than the "
            f"last. The largest stable rate {where} is {limit:.6g} ({limit:.3e})."
        )
    elif limit is not None and isfinite(limit):
        cause = "the loss curves more sharply further on"
        if not referee.takes_all_rows:
            cause = "single batches curve more sharply than the whole"
        words.append(
            f"The learning rate {rate:g} is under {limit:.6g}, the largest stable rate for the "
            f"average step {where}, but {cause}."
        )
    else:
        words.append(f"The learning rate {rate:g} is probably too large.")
    if referee.is_quadratic and not referee.takes_all_rows and limit is not None:
        words.append(f"A rate under {safe_rate(job):.3g} is safe for every batch.")
    words.append("Lower learning_rate, or leave optimizer=None to have it chosen.")
    if not job.options.standardize:
        words.append("standardize=True allows a much larger rate on unscaled columns.")
    if job.problem.has_own_loss:
        words.append("Check your own loss too, with gdlearn.check_gradient.")
    return DivergenceError(" ".join(words), trace, limit if referee.is_quadratic else None)


def safe_rate(job: Job) -> float:
    """A rate at which no batch of least squares overshoots, not even one of the longest rows."""
    data, size = job.problem.data, job.referee.batch_size
    lengths = data.squared_row_lengths()
    L = float(np.sort(lengths)[-size:].sum()) * data.weight(size) + data.l2
    return 2 * (1 - job.referee.momentum) / L


def complaint(job: Job, loss: float) -> str | None:
    """Why a run that stalled, or used up the default budget, is not done. None if it is."""
    run, referee = job.run, job.referee
    target = job.options.target_loss
    if not referee.is_poor(run, loss) and (target is None or run.reason == "stalled"):
        return None
    if isinstance(referee, LogisticReferee) and referee.is_separated(run, loss):
        return (
            "The classes are linearly separable, wholly or in part, so there is no maximum "
            "likelihood: larger weights always fit better. The descent stopped after "
            f"{run.step:,} steps. Its predictions are usable, but the size of its coefficients "
            "and probabilities is arbitrary. Set l2, such as l2=1e-3, for a finite optimum."
        )
    ending = "stalled after" if run.reason == "stalled" else "used up its default budget at"
    words = [f"The descent {ending} {run.step:,} steps, at a loss of {run.last_check[2]:.6g},"]
    words.append("without converging." if target is None else f"short of target_loss={target:g}.")
    if isinstance(referee, LinearReferee):
        words.append(_linear_cause(job, referee))
    elif isinstance(referee, NetworkReferee) and referee.is_on_plateau(run, loss):
        words.append(
            f"That is {loss / referee.baseline:.0%} of the loss of ignoring X: a poor fit. Try "
            + "a smaller l2, " * bool(job.options.l2)
            + "more hidden units or another learning rate, and check that X can predict y."
        )
    else:
        words.append("Set a larger max_steps to go on.")
    return " ".join([*words, "gdlearn.diagnose(model, X, y) says more."])


def _linear_cause(job: Job, referee: LinearReferee) -> str:
    kappa = referee.spectrum.condition_number
    if kappa < 1e4:
        if not referee.takes_all_rows:
            return "Try a learning rate that decays, larger batches, or optimizer=None."
        return "Try another learning rate, a larger max_steps, or optimizer=None."
    fixes = ["drop or combine columns that nearly repeat each other", "set l2"]
    if not job.options.standardize:
        fixes.insert(0, "use standardize=True")
    if job.options.optimizer is not None and kappa < WITHIN_REACH:
        fixes.insert(0, "leave optimizer=None")
    if job.run.theta.dtype == np.float32:
        fixes.insert(0, "pass X as float64")
    return (
        f"The problem is ill-conditioned (condition number {kappa:.3g}), so the coefficients may "
        f"be far from the optimum. To mend that: {'; or '.join(fixes)}."
    )
