"""What stands in a descent's way, and what to change."""

from copy import deepcopy
from dataclasses import dataclass, replace
from math import inf, isclose, sqrt
from textwrap import fill
from typing import Any

import numpy as np

from gdlearn.curvature import best_rate_and_momentum
from gdlearn.estimators.base import check_model
from gdlearn.estimators.functions import FunctionProblem
from gdlearn.estimators.options import Options
from gdlearn.least_squares import is_least_squares
from gdlearn.line_search import LineSearch
from gdlearn.optimizers import BatchGD
from gdlearn.shortcuts.chunks import in_chunks
from gdlearn.support.arrays import rms
from gdlearn.support.text import table
from gdlearn.support.types import Array
from gdlearn.teaching import findings
from gdlearn.teaching.suspects import Finding, wild_cells
from gdlearn.teaching.trials import LONG, SHORT, Trials, in_words, with_fix
from gdlearn.training import messages
from gdlearn.training.checks import measure
from gdlearn.training.setup import Setup

TRIAL_ROWS, FIGURE_ROWS = 1000, 50_000  # at most. A wide table or a large network gets fewer


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Figures are for the data as the descent sees them, and None where they are not known.

    findings: what is wrong, each with a fix that was tried.
    tried: the loss that each trial reached, and its steps.
    max_learning_rate: the largest stable rate at the optimizer's momentum, or of plain descent
        for a rule with no rate. Except for least squares it holds near the present weights only.
    condition_number: the greatest curvature over the least, for least squares.
    best_learning_rate, best_momentum: the fastest pair for batch descent on least squares.
    gradient_sizes: the root mean square of each layer's dL/dW, without the penalty's part.
    notes: what is worth knowing, and needs no change.
    is_full_batch: if not, the rates are batch descent's, and the run's own must be lower.
    """

    findings: list[Finding]
    tried: dict[str, tuple[float, int]]
    notes: list[str]
    is_full_batch: bool
    momentum: float
    max_learning_rate: float | None
    gradient_sizes: list[float]
    condition_number: float | None = None
    best_learning_rate: float | None = None
    best_momentum: float | None = None

    def __repr__(self) -> str:
        near, rows = " (local)" * (self.condition_number is None), []
        whose = "" if self.is_full_batch else " for batch descent"
        if limit := self.max_learning_rate:
            name = f"largest stable rate{whose}{near}, with momentum {self.momentum:g}"
            rows += [[name, f"{limit:.6g}"]]
        if (beta := self.best_momentum) is not None:
            words = f"{beta:.6g}" if beta < 0.9999 else f"1 - {1 - beta:.2g}"
            rows += [["condition number", f"{self.condition_number:.6g}"]]
            rows += [[f"best momentum{whose}, which raises the stable rate", words]]
            rows += [[f"best rate{whose} at that momentum", f"{self.best_learning_rate:.6g}"]]
        if len(sizes := self.gradient_sizes) > 1:
            rows += [["gradient size by layer", ", ".join(f"{size:.3g}" for size in sizes)]]
        texts = [*(finding.message for finding in self.findings), *self.notes]
        if whose and (limit or beta is not None):
            texts += ["The rates below are for steps on all rows. Small batches need lower ones."]
        lines = [fill(f"- {x}", 96, subsequent_indent="  ") for x in texts]
        if not self.findings:
            tried = [[x, f"{loss:.3g}", f"{steps:,}"] for x, (loss, steps) in self.tried.items()]
            verdict = "No finding: nothing that was tried showed a clear and reliable gain."
            lines = [verdict, table([["tried", "loss", "steps"], *tried]), *lines]
        return "\n".join([*lines, table(rows, 2)]).rstrip()


@np.errstate(all="ignore")
def diagnose(model: Any, X: Any, y: Any = None, **keywords: Any) -> Diagnosis:
    """Find what holds a run back, by trying changes on it. The model is left as it is.

        diagnose(model, X, y)             with `fit`'s sample_weight, X_val and y_val
        diagnose(f, start, optimizer)     with `minimize`'s keywords

    A fitted model is judged by its present weights, and an unfitted one by a trial run.
    """
    if callable(model) and not isinstance(model, type):
        trials = Trials(FunctionProblem.of(model, X, keywords.pop("optimizer", y), **keywords))
        now = trials.run({}, LONG)
        found = findings.wrong_derivative(trials, now) or findings.underfitting(trials, now)
        return _report(trials, found, [], now.setup, trials.problem.start)

    fit = vars(check_model(model)).get("_fit")
    seed = fit.seed if fit else deepcopy(model.random_state) or 0
    model = with_fix(model, {"random_state": seed})
    fit = fit if fit and _is_up_to_date(fit, model) else None
    problem = (model._as(fit) if fit else model)._problem(X, y, resume=bool(fit), **keywords)
    problem, n, size = problem.changed(), len(problem.samples.X), problem.network.n_parameters
    # A Hessian takes rows * size * min(rows, size) multiplications, and Lanczos 40 gradients.
    exact = max(SHORT / size**2, sqrt(SHORT / size))
    most = int(np.clip(exact if problem.network.is_linear else LONG / 40 / size, 50, FIGURE_ROWS))
    column, wild = wild_cells(problem.samples)
    trials = Trials.on_sample(problem, model, min(most, TRIAL_ROWS), wild)
    whole = Trials.on_sample(problem, model, most, wild).changed({})
    setup, start = whole.begin()

    theta = whole.scaling.from_user(whole.network, fit.theta) if fit else start.theta
    theta, weights = theta.astype(start.theta.dtype), keywords.get("sample_weight", 1)
    now = watched = trials.run({}, LONG)
    last = now.state.check.validation_loss
    if fit and now.loss < inf:
        present = trials.outcome(setup, fit.state, fit.theta)
        # If a fresh run beats it, the fit was cut short or made on other rows, and says little.
        if not findings.is_better(trials, present, now):
            now = trials.tried[in_words({})] = present
            _, [last], *_ = measure(setup, [theta])
            # The fit's own validation curve serves only if it was taken on these rows.
            is_watched = isclose(fit.state.check.validation_loss, last, rel_tol=1e-4)
            watched = present if is_watched else watched
    numbers = np.flatnonzero(weights) if np.ndim(weights) else np.arange(n)  # the user's own
    found = (
        findings.wrong_derivative(trials, now)
        or findings.wild_cell(trials, now, column, wild, numbers)
        or findings.underfitting(trials, now)
        or findings.overfitting(trials, watched, last)
    )
    notes = [f"The trials took {len(trials.rows.X):,} of the rows."] * (len(trials.rows.X) < n)
    l2 = fit.l2 if fit else setup.dataset.l2 * (n <= most)
    if setup.dataset.separating_columns:
        found.append(findings.separable(trials, now, messages.separation(setup.dataset)))
    elif l2 and model.l2 is None and problem.network.is_linear:
        notes.append(f"{messages.separation(problem.dataset)} The fit therefore uses l2_={l2:.3g}.")
    return _report(trials, found, notes, setup, theta)


def _is_up_to_date(fit: Any, model: Any) -> bool:
    """False if the keywords have changed since the fit, as they have before one that diverged."""
    network = model._network(fit.network.sizes[0], fit.network.sizes[-1])
    network = Options.of(model, is_partial=False).sized(network)
    same = [
        replace(network, output_activation=fit.network.output_activation) == fit.network,
        model.optimizer == (None if fit.is_default_optimizer else fit.optimizer),
        (model.l2 or 0) == (0 if fit.is_default_l2 else fit.l2),
        model.standardize == fit.scaling.is_on,
    ]
    return all(same)


def _report(
    trials: Trials, found: list[Finding], notes: list[str], setup: Setup, theta: Array
) -> Diagnosis:
    dataset, sizes = setup.dataset, []
    exact: tuple[float, ...] = ()
    tried = {"baseline (one guess for all rows)" if dataset else "the start": (trials.baseline, 0)}
    tried |= {name: (outcome.loss, outcome.state.step) for name, outcome in trials.tried.items()}
    rule = BatchGD(1) if isinstance(setup.optimizer, LineSearch) else setup.optimizer
    limit = replace(setup, optimizer=rule).stable_rate(theta) or inf
    if dataset:
        data = replace(dataset.train, penalty=None)
        sizes = [rms(W) for W, _, _ in data.network.layers(in_chunks(data).gradient(theta))]
        is_fair = data.n_rows >= min(len(trials.problem.samples.X) / 2, 10 * data.X.shape[1])
        if is_least_squares(data) and is_fair:  # too small a sample has other eigenvalues
            least, greatest, _ = dataset.least_squares.spectrum
            exact = greatest / least, *best_rate_and_momentum(least, greatest)
    momentum = getattr(rule, "momentum", 0)
    notes, stable = notes + ([] if found else trials.doubts), limit if limit < inf else None
    return Diagnosis(found, tried, notes, setup.is_full_batch, momentum, stable, sizes, *exact)
