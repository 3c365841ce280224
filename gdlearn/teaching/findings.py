"""Findings: the suspects whose fix does clearly better in a trial."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from gdlearn.estimators.derivatives import ByDifferences, WrongDerivativeError
from gdlearn.estimators.standardizing import WILD_SHARE
from gdlearn.support.text import some
from gdlearn.support.types import Array
from gdlearn.teaching import suspects
from gdlearn.teaching.suspects import Finding
from gdlearn.teaching.trials import HUGE, LONG, SHORT, Fix, Outcome, Trials, in_words
from gdlearn.training import messages

# A fix counts if it wins this share of all that it gains on the baseline. Networks differ by
# luck alone, and a linear model may well have been chosen for its simplicity.
SHARE, NETWORK_SHARE, OTHER_MODEL_SHARE = 0.03, 0.15, 0.5
POOR = 0.85  # of the baseline: a model with a higher loss has learnt little
MISSED_SHARE = 0.2  # of held-out rows, predicted worse than the baseline does on average
LEAST_ROWS = 24  # of fewer, a held-out third says too little


def is_better(trials: Trials, before: Outcome, after: Outcome, share: float = 0) -> bool:
    share = share or (NETWORK_SHARE if before.setup.is_network else SHARE)
    least = SHARE * abs(trials.baseline) if trials.model else 0.0
    return before.loss - after.loss > max(share * abs(trials.baseline - after.loss), least)


def measured(suspect: Finding, before: Outcome, after: Outcome) -> Finding:
    advice = in_words(suspect.fix) if suspect.fix else "leaving such rows out"
    advice += ", which starts from random weights" * (
        suspect.fix.get("init", 0) is None and after.setup.is_network
    )
    now = f"against {before.loss:.3g} after {before.state.step:,} now"
    return suspect._replace(
        message=f"{suspect.message} Try {advice}: the loss after {after.state.step:,} steps is "
        f"then {after.loss:.3g}, {now if before.loss < inf else 'where it now diverges'}."
    )


def underfitting(trials: Trials, now: Outcome) -> list[Finding]:
    """Try each suspect's fix, until the model has learnt something. The best one is given."""
    found: list[Finding] = []
    best, problem = now, trials.problem
    own = vars(trials.model) if trials.model else vars(problem) | vars(problem.stopping)
    # A network whose trial ended before its own budget might still catch up.
    is_cut = now.state.step == now.setup.stopping.max_steps != own["max_steps"]
    share = 2 * NETWORK_SHARE if is_cut and now.setup.is_network else 0
    for suspect in _suspects(trials, now):
        fix = {name: x for name, x in suspect.fix.items() if repr(own.get(name, "")) != repr(x)}
        try:
            after = trials.run(fix, _work(suspect))
        except ValueError:  # the other keywords rule this fix out
            continue
        is_clear = is_better(trials, best, after, OTHER_MODEL_SHARE if "model" in fix else share)
        is_certain = suspect.kind == "symmetric_weights" and not found
        if is_certain or (is_clear and _is_real(trials, suspect, now)):
            best, found = after, [measured(suspect._replace(fix=fix), now, after)]
            if after.loss < trials.baseline * (POOR if trials.model else 1):
                break
        elif is_better(trials, now, after, SHARE):
            trials.doubts.append(_doubt(trials, fix, is_clear))
    if now.loss < inf or (found and found[0].kind == "rate_too_high"):
        return found
    if found and now.setup.optimizer.learning_rate:  # a lower rate may stop the divergence too
        rate = suspects.in_the_rate(now, trials.with_best_rate({}))
        if (after := trials.run(rate.fix)).loss < inf:
            found.insert(is_better(trials, after, best), measured(rate, now, after))
    return found or [Finding("diverged", messages.divergence(now.setup, now.state)[0], {})]


def _doubt(trials: Trials, fix: Fix, is_clear: bool) -> str:
    """Why a trial with a lower loss is no finding."""
    if not is_clear and "model" in fix:
        why = "the present model already gets at least half as far below the baseline"
    elif not is_clear:
        why = "the gain is so small that luck or more steps could bring it too"
    elif len(trials.rows.X) < LEAST_ROWS:
        why = "so few rows may have been learnt by heart"
    else:
        why = "it may learn the rows by heart: with a third left out, it had no sure gain on those"
    return f"{in_words(fix)} reached a lower loss, but {why}."


def _suspects(trials: Trials, now: Outcome) -> Iterator[Finding]:
    """The most particular cause comes first."""
    seen = list(suspects.in_the_setup(trials)) if trials.model else []
    has_room = not trials.model or is_better(trials, now, now._replace(losses=np.zeros(1)))
    is_done = now.state.reason == "target_loss" or not (has_room or now.loss == inf)
    if is_done or now.state.check.loss < -HUGE:  # or it has no minimum to find
        yield from [suspect for suspect in seen if suspect.kind == "symmetric_weights"]
        return
    yield from seen
    if now.state.reason != "converged":
        if getattr((trials.model or trials.problem).optimizer, "learning_rate", None):
            fix = trials.with_best_rate({})
            if seen:  # its fix may need another rate as well
                both = trials.with_best_rate(seen[0].fix)
                if is_better(trials, trials.run(fix), trials.run(both)):
                    yield seen[0]._replace(fix=both)
            yield suspects.in_the_rate(now, fix)
        yield from suspects.in_the_method(trials, now)
    if trials.model:
        yield from suspects.in_the_model(trials)


def _work(suspect: Finding) -> float:
    return LONG if suspect.kind in ("model_too_simple", "too_few_steps") else SHORT


def _is_real(trials: Trials, suspect: Finding, now: Outcome) -> bool:
    """Whether a gain is more than rows learnt by heart. Where it may not be, held-out rows tell."""
    is_larger = suspect.kind == "model_too_simple"
    is_poor = now.loss > POOR * trials.baseline
    if not trials.model or len(trials.rows.X) < LEAST_ROWS:
        return is_poor or not is_larger
    is_repair = is_poor or suspect.fix.keys() & {"init", "standardize", "activation"}
    is_convex = trials.rows is trials.problem.samples and not now.setup.is_network
    if not is_larger and (is_repair or (is_convex and "strong" not in suspect.kind)):
        return True
    other = trials.held_out
    before, after = other.run({}, LONG), other.run(suspect.fix, _work(suspect))
    gains = before.losses - after.losses
    is_chance = gains.sum() < 1.5 * gains.std() * np.sqrt(len(gains))  # in standard errors
    return is_better(other, before, after, SHARE) and not is_chance


def overfitting(trials: Trials, watched: Outcome, last: float) -> list[Finding]:
    """The validation loss of one run shows what early stopping would have kept.

    With validation rows, that run is `watched`, and `last` is the present weights' loss on them.
    """
    dataset: Any = watched.setup.dataset
    fix: Fix = {} if dataset.validation else {"validation_fraction": 0.3}
    # A sample of the rows would overfit where the whole table does not.
    can_hold_out = trials.rows is trials.problem.samples and len(trials.rows.X) >= LEAST_ROWS
    if dataset.held_out or (fix and not can_hold_out):
        return []
    setup: Any
    setup, state, *_ = trials.run(fix, LONG) if fix else watched
    trace, rows = state.trace(n_rows=1), setup.dataset.validation
    loss, best = trace.validation_loss, trace.validation_loss.argmin()
    last = loss[-1] if fix else last
    if not last - loss[best] > NETWORK_SHARE * min(loss[0], trials.baseline):
        return []
    # One confident mistake can double a held-out loss, so many rows must be badly predicted.
    losses = rows.loss_function.value(rows.predict(state.estimate), rows.y_true).sum(axis=1)
    usual = setup.dataset.baseline / (1 if rows.is_mean else setup.n_rows)
    if fix and np.mean(losses > usual) <= MISSED_SHARE:
        return []
    records = np.flatnonzero(loss == np.minimum.accumulate(loss))
    fix |= {"patience": 2 * int(np.diff(records).max(initial=10))}
    advice = f"Try {in_words(fix)}: it keeps the weights of step {trace.step[best]:,}"
    result = f"a validation loss of {loss[best]:.3g}, against {last:.3g} at the end"
    return [Finding("overfitting", f"The model is overfitting. {advice}, with {result}.", fix)]


def wild_cell(trials: Trials, now: Outcome, j: int, rows: Array, numbers: Array) -> list[Finding]:
    """These rows are far out in column j of [X, y]. `numbers` are the user's for all rows."""
    if not 0 < len(rows) <= WILD_SHARE * len(numbers) + 1:
        return []
    cells = np.hstack(trials.problem.samples.rows(rows)[:2])[:, j]
    tame = trials.rows.rows(~np.isin(np.hstack(trials.rows[:2])[:, j], cells))
    clean, dataset = Trials(trials.problem, trials.model, tame, tame), trials.changed({}).dataset
    before, after = clean.outcome(*now[:3]), clean.run({})
    name = f"Column {dataset.column_name(j)}" if j < tame.X.shape[1] else "y"
    where = some([f"{x:g} in row {i}" for x, i in zip(cells, numbers[rows], strict=True)], 3)
    cause = f"{name} has a wild cell, which spoils the fit to the other rows: {where}."
    found = Finding("wild_cell", cause, {}, tuple(numbers[rows].tolist()))
    return [measured(found, before, after)] if is_better(clean, before, after) else []


def wrong_derivative(trials: Trials, now: Outcome) -> list[Finding]:
    problem = trials.changed({})
    try:
        problem.check_derivatives(problem.begin()[1])
    except WrongDerivativeError as error:
        name, report = error.args
        keyword, _, method = name.partition(".")
        fix = {keyword: ByDifferences(getattr(trials.model, keyword)) if method else None}
        cause = f"The check of {name} fails. {report.message}"
        return [measured(Finding("wrong_derivative", cause, fix), now, trials.run(fix))]
    return []


def separable(trials: Trials, now: Outcome, cause: str) -> Finding:
    n_rows = len(trials.problem.samples.X) if trials.model.reduction == "mean" else 1
    fix = {"l2": float(f"{1 / n_rows:.1g}")}
    before, after = abs(now.theta).max(), abs(trials.run(fix).theta).max()
    sizes = f"the largest weight is then {after:.3g}, against {before:.3g} now."
    return Finding("separable", f"{cause} Try {in_words(fix)}: {sizes}", fix)
