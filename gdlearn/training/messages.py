"""Words for a run that went wrong: what happened, why, and what to change."""

from math import inf, isfinite

import numpy as np

from gdlearn.curvature import extreme_curvatures
from gdlearn.differences import central_difference
from gdlearn.least_squares import is_least_squares
from gdlearn.line_search import LineSearch
from gdlearn.support.text import some
from gdlearn.training import benchmarks, convergence
from gdlearn.training.dataset import Dataset
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState

POOR_SHARE = 0.95  # of the baseline: a model with a higher loss has hardly learnt from X
CLOSE_SHARE = 0.01  # of the baseline: less than this left to gain is near enough for noisy steps
OUT_OF_REACH = 1e12  # a Hessian then keeps too few digits to steer a line search
ILL_CONDITIONED = 1e4  # plain descent then needs more steps than the default budget has


@np.errstate(all="ignore")
def divergence(setup: Setup, state: TrainingState, advise: bool = True) -> tuple[str, float | None]:
    """Why the run diverged, and the largest stable rate if it is known exactly."""
    dataset, optimizer = setup.dataset, setup.optimizer
    first, last = state.history.table().loss[0], state.check.loss
    now = f"{last:.4g}" + ", and is rising" * bool(last < first)
    words = [
        f"The descent diverged: in {state.step:,} steps the loss went from {first:.4g} to "
        f"{now if isfinite(last) else 'overflow (or NaN)'}."
    ]
    start = state.history.first_theta(state.theta.dtype)
    g = setup.objective.gradient(start).copy()
    if central_difference(setup.objective.loss, start, g) < 0:
        words.append(
            "The loss falls along the given gradient, so that gradient's sign is flipped, and no "
            "learning rate will help. See gdlearn.check_gradient."
        )
        return " ".join(words), None
    if last == -inf or isinstance(optimizer, LineSearch):
        return " ".join([*words, "The loss seems to have no lower bound."]), None

    limit, is_exact = setup.stable_rate(start), dataset and is_least_squares(dataset.train)
    where = "on these data" if is_exact else "at the start"
    rate = max(optimizer.rate(0), optimizer.rate(max(state.step - 1, 0)))
    if limit is None or not isfinite(limit):
        words.append(f"The learning rate {rate:g} is probably too large.")
    elif rate > limit:
        digits = 6 if limit > 1e-4 else 4  # as in 0.0183346, or 5.926e-07
        words.append(
            f"The learning rate {rate:g} is too large, so each step overshoots further than the "
            f"last. It is over {limit:.{digits}g}, the largest stable rate {where}."
        )
    else:
        cause = "the loss curves more sharply further on"
        cause = cause if setup.is_full_batch else "single batches curve more sharply than the whole"
        words.append(
            f"The learning rate {rate:g} is under {limit:.6g}, the largest stable rate for the "
            f"average step {where}, but {cause}."
        )
    if not advise:  # the caller has a fix that it has tried
        return " ".join(words), None
    if dataset is None:
        words.append("Lower learning_rate, and check that f is defined all along the way.")
        return " ".join(words), None
    if is_exact and limit and not setup.is_full_batch:
        words.append(f"A rate under {safe_rate(setup, dataset):.3g} is safe for every batch.")
    words.append("Lower learning_rate, or leave optimizer=None to have it chosen.")
    if not dataset.is_standardized:
        words.append("standardize=True allows a much larger rate on unscaled columns.")
    return " ".join(words), limit if is_exact else None


def safe_rate(setup: Setup, dataset: Dataset) -> float:
    """A rate at which no batch of least squares overshoots, not even one of the longest rows."""
    curvatures = np.sort(dataset.row_lengths_squared())[-setup.batch_size :]
    train = dataset.train
    lambda_max = curvatures.mean() if train.is_mean else curvatures.sum()
    lambda_max += train.penalty.l2.max() if train.penalty else 0
    return float(2 * (1 - getattr(setup.optimizer, "momentum", 0.0)) / lambda_max)


@np.errstate(all="ignore")
def shortfall(setup: Setup, state: TrainingState) -> str | None:
    """Why a run that stalled, or used up the default budget, is not done. None if it is done."""
    if setup.stopping.has_budget or state.reason not in ("stalled", "max_steps"):
        return None
    dataset, target = setup.dataset, setup.stopping.target_loss
    if dataset and dataset.separating_columns:
        return (
            f"{separation(dataset)} The descent stopped after {state.step:,} steps. Its "
            "predictions are usable, but the size of its coefficients and probabilities is "
            "arbitrary. Set l2, such as l2=1e-3, for a finite optimum."
        )
    if dataset is None:
        cause = _function_cause(setup, state)
    else:
        cause = (_network_cause if setup.is_network else _linear_cause)(setup, dataset, state)
    if cause is None and target is None:
        return None
    ending = "stalled after" if state.reason == "stalled" else "used up its default budget at"
    return (
        f"The descent {ending} {state.step:,} steps, at a loss of {state.check.loss:.6g}, "
        + ("without converging. " if target is None else f"short of target_loss={target:g}. ")
        + f"{cause or 'That target may be out of reach.'} gdlearn.diagnose says more."
    )


def separation(dataset: Dataset) -> str:
    names = some([dataset.column_name(j) for j in dataset.separating_columns])
    return (
        "The classes are linearly separable, wholly or in part. The column(s) that do most to "
        f"separate them: {names}. So there is no maximum likelihood: larger weights always fit "
        "better."
    )


def _function_cause(setup: Setup, state: TrainingState) -> str | None:
    if state.reason == "max_steps":
        return "Try another learning rate or momentum, or set max_steps."
    is_untested = len(state.theta) > convergence.MAX_FUNCTION_PARAMETERS
    if is_untested and extreme_curvatures(setup.objective, state.estimate)[0] > 0:
        return None
    return (
        "f has stopped falling, but not at a point where it is known to curve up in every "
        "direction. This may be a plateau, a peak, a saddle, a corner or a flat valley."
    )


def _network_cause(setup: Setup, dataset: Dataset, state: TrainingState) -> str | None:
    theta, is_early = state.result()[0], setup.holds_out_by_default
    if (share := benchmarks.share_of_baseline(dataset, theta)) > POOR_SHARE:
        fixes = ["max_epochs=1000, which trains on all rows for longer"] * is_early
        fixes += ["l2=0"] * bool(dataset.l2) + ["more hidden units"]
        fixes += ["standardize=True"] * (not dataset.is_standardized)
        return (
            f"Its loss is {share:.0%} of that of ignoring X: a poor fit. Check that X can predict "
            f"y. If it can, try {'; or '.join(fixes)}; or another learning rate."
        )
    if is_early and (ratio := benchmarks.loss_over_linear(dataset, theta)):
        linear = "LogisticRegression" if dataset.is_classification else "LinearRegression"
        return (
            f"On the held-out rows its loss is {ratio:.2g} times that of a linear model. Use "
            f"gdlearn.{linear}, or try more rows, fewer features or another l2."
        )
    return None


def _linear_cause(setup: Setup, dataset: Dataset, state: TrainingState) -> str | None:
    theta, loss = state.estimate, state.check.scaled_loss
    has_searched = isinstance(setup.optimizer, LineSearch) and state.reason == "stalled"
    if has_searched and not is_least_squares(dataset.train):
        # As at a corner, no test can prove more. But raw columns can block a search early.
        is_exact = abs(loss) <= np.finfo(theta.dtype).eps ** 0.5 * abs(dataset.baseline)
        return (
            None
            if dataset.is_standardized or is_exact
            else _ill_conditioning(dataset, OUT_OF_REACH, True)
        )
    if convergence.distance(setup, state) <= 10 * convergence.half_the_digits(theta):
        return None
    if not setup.is_full_batch or not is_least_squares(dataset.train):
        # Noise or a corner keeps theta off the optimum. That matters if it costs much loss.
        step = convergence.linear_step(setup, dataset, theta)
        left = 0 if step is None else step @ setup.objective.gradient(theta) / 2
        is_close = left <= CLOSE_SHARE * abs(dataset.baseline) and loss <= dataset.baseline * 1.01
        if is_close and state.reason == "stalled":
            return None
    searches = isinstance(setup.optimizer, LineSearch)
    others = "another optimizer" if searches else "another learning rate, or optimizer=None"
    return _ill_conditioning(dataset, ILL_CONDITIONED, searches) or f"Try {others}."


def _ill_conditioning(dataset: Dataset, limit: float, searches: bool) -> str | None:
    if dataset.least_squares.spectrum.condition_number < limit:
        return None
    fixes = ["use standardize=True"] * (not dataset.is_standardized)
    fixes += ["leave optimizer=None"] * (not searches)
    fixes += ["drop or combine columns that nearly repeat each other"]
    return f"{conditioning(dataset)} To mend that: {'; or '.join(fixes)}."


def conditioning(dataset: Dataset) -> str:
    kappa = dataset.least_squares.spectrum.condition_number
    return (
        f"The problem is ill-conditioned (condition number {kappa:.3g}), so the coefficients may "
        "be far from the optimum."
    )
