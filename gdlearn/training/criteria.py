"""Stopping criteria. Each is a small function of the setup and of the checks so far."""

import numpy as np

from gdlearn.adaptive import AveragedAdam
from gdlearn.hessian import has_affordable_blocks, is_linear
from gdlearn.least_squares import is_least_squares
from gdlearn.line_search import LineSearch
from gdlearn.support.arrays import ROUNDING
from gdlearn.trace import Reason
from gdlearn.training import recipe
from gdlearn.training.convergence import has_converged, is_finite_method, is_stuck
from gdlearn.training.dataset import Dataset
from gdlearn.training.divergence import BEYOND_RECOVERY, has_diverged
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState

TEST_SPACING = 8  # tests lie an eighth of the run apart, so they add little to its time
PLATEAU_GAIN = 1e-3  # as a share of all that the model has gained on the baseline
PLATEAU_STEPS = 1000  # a shorter lull may be noise, or momentum's overshoot
SEARCH_STEPS = 10  # the same for a line search, which has neither
STANDARD_ERRORS = 3  # after a half that gains this many, about one is left to gain
EASY_STEPS = 50  # within these, L-BFGS converges on a table whose columns are not much alike


def at_every_check(setup: Setup, state: TrainingState) -> Reason | None:
    if has_met_target(setup, state):
        return "target_loss"
    if setup.stopping.patience and state.checks_since_best >= setup.stopping.patience:
        return "early_stopping"
    return None


def at_a_test(setup: Setup, state: TrainingState) -> Reason | None:
    """The costlier criteria, which are tested at ever longer intervals."""
    reason: Reason | None = None
    if has_diverged(setup, state, margin=BEYOND_RECOVERY):
        reason = "diverged"
    elif has_converged(setup, state):
        reason = "converged"
    elif setup.stopping.tol != 0 and has_stalled(setup, state):
        reason = "stalled"
    ends_by_itself = is_finite_method(setup) and setup.stopping.tol is None
    gap = state.theta.size if ends_by_itself else (state.step - state.since) // TEST_SPACING
    state.next_test = state.step + 1 + gap
    state.tested_theta = state.estimate
    return reason


def has_met_target(setup: Setup, state: TrainingState) -> bool:
    target = setup.stopping.target_loss
    return target is not None and state.check.loss < target


def has_stalled(setup: Setup, state: TrainingState) -> bool:
    """A plateau ends the default budget only. A line search that finds no step ends any."""
    if is_stuck(setup, state):
        return True
    return not setup.stopping.has_budget and is_on_plateau(setup, state)


def is_on_plateau(setup: Setup, state: TrainingState) -> bool:
    """Whether the second half of the run has added next to nothing to the first."""
    if setup.dataset and setup.is_network and isinstance(setup.optimizer, AveragedAdam):
        return has_stopped_learning(setup, setup.dataset, state)
    least = SEARCH_STEPS if isinstance(setup.optimizer, LineSearch) else PLATEAU_STEPS
    halfway = state.step - max((state.step - state.since) // 2, least)
    if halfway < state.since:
        return False
    checks = state.history.table()
    first_half = checks.scaled_loss[(checks.step >= state.since) & (checks.step <= halfway)]
    gain = first_half.min(initial=state.highest_loss) - state.lowest_loss
    return bool(gain <= negligible_gain(setup, state))


def has_stopped_learning(setup: Setup, dataset: Dataset, state: TrainingState) -> bool:
    """The default network's plateau: over the last third of the run, and on any held-out rows."""
    patience = recipe.patience(dataset.train.network, setup.epoch)
    mark = state.step - max((state.step - state.since) // 3, patience)
    checks = state.history.table()
    loss = checks.held_out_loss if setup.holds_out_by_default else checks.scaled_loss
    is_current = checks.step >= state.since
    earlier = loss[is_current & (checks.step <= mark)]
    if len(earlier) == 0:
        return False
    gain = earlier.min() - loss[is_current].min()
    return bool(gain <= recipe.IMPATIENCE * negligible_gain(setup, state))


def negligible_gain(setup: Setup, state: TrainingState) -> float:
    """Where a run can hope to converge, any gain is worth its steps. Elsewhere a small one is not.

    A network that is still at the baseline has gained nothing, so its run goes on.
    """
    dataset = setup.dataset
    if dataset is None or setup.stopping.target_loss is not None:
        return 0.0
    train, gained = dataset.train, dataset.baseline - state.lowest_loss
    if not is_linear(train):
        return PLATEAU_GAIN * gained
    if not setup.is_full_batch or dataset.separating_columns:
        return PLATEAU_GAIN * abs(gained)
    is_costly = dataset.is_classification and not has_affordable_blocks(train)
    if is_costly and state.step - state.since >= EASY_STEPS:
        return STANDARD_ERRORS * sampling_error(setup, state)
    if isinstance(setup.optimizer, LineSearch) and not is_least_squares(train):
        return ROUNDING * float(np.finfo(state.theta.dtype).eps) * abs(dataset.baseline)
    return 0.0


def sampling_error(setup: Setup, state: TrainingState) -> float:
    """The loss's standard error: about how much it would differ on other rows of the same kind."""
    assert setup.dataset
    train = setup.dataset.train
    values = train.weight * train.loss_function.value(train.predict(state.estimate), train.y_true)
    return float(values.sum(axis=1).std() * np.sqrt(train.n_rows))
