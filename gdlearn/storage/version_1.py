"""The migration of models that release 0.1.0 saved or pickled."""

import os
import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gdlearn.estimators import record
from gdlearn.estimators.base import Estimator
from gdlearn.estimators.guards import GuardedLoss, is_built_in
from gdlearn.support.types import Array


def migrate(model: Estimator, old: dict[str, Any]) -> None:
    """Give a model that has its keywords the fit in a version 1 record."""
    fitted, run, arrays = old["fitted"], old["run"], old["arrays"]
    keeps_best, first_loss = run["best"] is not None, [*arrays["checks"][:, 2], 0][0]
    to_scaled = run["reference"] / first_loss if first_loss else 1.0

    def widened(checks: Array) -> Array:
        """Version 1 recorded the step, the gradients, the loss and the validation loss."""
        rates = [fitted["optimizer"].rate(int(step)) for step in checks[:, 0]]
        held_out = checks[:, 3] if keeps_best else np.full(len(checks), np.nan)
        return np.column_stack([checks, rates, to_scaled * checks[:, 2], held_out])

    fitted = fitted | {"seed": fitted["split_seed"], "l2": model.l2}
    fitted |= {"is_default_l2": False, "default_held_out": 0.0, "is_narrowed": False}
    run = run | {
        "check": [*run["last_check"], *widened(np.array([run["last_check"]]))[0, 4:].tolist()],
        "next_test": run["next_review"],
        "first_loss": run["reference"],
        "lowest_loss": run["lowest"],
        "highest_loss": run["highest"],
    }
    new = {name.replace("state_", "memory_", 1): array for name, array in arrays.items()}
    new |= {"estimate": arrays["theta"], "checks": widened(arrays["checks"])}
    new |= {"tested_theta": arrays["anchor"]} if "anchor" in arrays else {}
    fit = record.unpack({"version": 2, "fitted": fitted, "run": run, "arrays": new})
    if model.l2 and fit.network.is_linear and fit.schema.classes is None:
        # Under a robust loss, version 1 measured the penalty in standardized units of y.
        loss = model._design(fit.network.sizes[0], np.zeros((1, fit.network.sizes[1])))[1]
        units = fit.scaling.loss_for(loss if is_built_in(loss) else GuardedLoss(loss), float)[1]
        model.l2 *= float(np.mean(units / fit.scaling.y.scale**2))
    model._fit = replace(fit, l2=model.l2 or 0.0)


def load_v1_pickle(path: str | os.PathLike[str]) -> Any:
    """What release 0.1.0 pickled to this file: a model, or any object that holds models.

    A pickle can run any code, so open only those that you trust.
    """
    with Path(path).open("rb") as file:
        return _Unpickler(file).load()


class _Fields:
    """Stands in for an internal class of that release, and only holds its fields."""


class _Items(tuple[Any, ...]):
    """The same for a named tuple."""

    def __new__(cls, *items: Any) -> "_Items":
        return super().__new__(cls, items)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("gdlearn.") and name in ("Moments", "Review", "Best"):
            return _Items
        if module.startswith("gdlearn.") and name in _INTERNAL:
            return _Fields
        found = super().find_class(module, name)
        if not (isinstance(found, type) and issubclass(found, Estimator)):
            return found

        def set_state(model: Any, state: dict[str, Any]) -> None:
            model.__class__ = found
            vars(model).update(state)
            if "_fit" in state:
                migrate(model, _record_of(state["_fit"]))

        return type(name, (found,), {"__setstate__": set_state})


_INTERNAL = {"Fitted", "Schema", "Network", "Scaling", "Standard", "GuardedActivation"}
_INTERNAL |= {"Run", "Notes", "Bookmark", "History", "Ledger"}


def _record_of(fit: Any) -> dict[str, Any]:
    """A pickled fit, as a version 1 file would have held it."""
    run, notes, history, x, y = (
        fit.run,
        fit.run.notes,
        fit.run.history,
        fit.scaling.x,
        fit.scaling.y,
    )

    def table(ledger: Any, dtype: Any, width: int) -> Array:
        return np.frombuffer(ledger.data[: ledger.size], dtype).reshape(-1, width)

    arrays = {
        "theta": run.theta,
        "checks": table(history.checks, np.float64, 4),
        "path": table(history.path, run.theta.dtype, len(run.theta)),
        "x_scaling": np.array([x.mean, x.scale, *x.seen[1:]]),
        "y_scaling": np.array([y.mean, y.scale, *y.seen[1:]]),
        **{f"state_{name}": vector for name, vector in run.state.items()},
        **({} if notes.anchor is None else {"anchor": notes.anchor}),
        **({} if notes.best is None else {"best_theta": notes.best[2]}),
    }
    fitted = vars(fit) | vars(fit.schema) | vars(fit.network)
    fitted |= {"standardize": fit.scaling.is_on, "rows_seen": [x.seen[0], y.seen[0]]}
    fitted["activation"] = getattr(fit.network.activation, "own", fit.network.activation)
    counters = vars(run) | vars(notes) | {"n_checks": history.n_checks}
    counters |= {"epoch_began": run.bookmark.step, "rng_state": run.bookmark.rng_state}
    counters["checks"] = [history.checks.capacity, history.checks.stride]
    counters["path"] = [history.path.capacity, history.path.stride]
    return {"fitted": fitted, "run": counters, "arrays": arrays}
