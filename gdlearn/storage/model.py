"""A fitted model as a header and named arrays: format version 1.

Every name here is part of the format. To change one takes a new version and a migration.
"""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from gdlearn.activations import ACTIVATIONS
from gdlearn.estimators.base import Estimator
from gdlearn.estimators.fitted import Fitted, Schema
from gdlearn.estimators.guards import check_optimizer
from gdlearn.estimators.linear import LinearRegression, LogisticRegression
from gdlearn.estimators.mlp import MLPClassifier, MLPRegressor
from gdlearn.estimators.scaling import Moments, Scaling, Standard
from gdlearn.network import Network
from gdlearn.run import Best, Notes, Review, Run
from gdlearn.sampling import Bookmark
from gdlearn.storage.values import decode, encode
from gdlearn.support.history import History, Ledger
from gdlearn.support.settings import choice, count
from gdlearn.support.types import Array
from gdlearn.trace import Reason

MODELS: dict[str, Any] = {
    cls.__name__: cls for cls in (LinearRegression, LogisticRegression, MLPRegressor, MLPClassifier)
}
ReadArray = Callable[[str], Array]

_RUN_COUNTS = ("step", "n_gradients", "next_check")
_NOTE_COUNTS = ("since", "next_review", "checks_since_best")


def pack(model: Estimator, arrays: dict[str, Array]) -> dict[str, Any]:
    """The header. The arrays go into `arrays`."""
    name, fit = type(model).__name__, model._fitted
    if MODELS.get(name) is not type(model):
        raise TypeError(f"Cannot save your own class {name}: a file holds no code. Use pickle.")
    schema, network, x, y = fit.schema, fit.network, fit.scaling.x, fit.scaling.y
    for side, it in (("x", x), ("y", y)):
        arrays[f"{side}_scaling"] = np.array([it.mean, it.scale, it.seen.mean, it.seen.variance])
    fitted = {
        "feature_names": schema.feature_names,
        "target_names": schema.target_names,
        "classes": schema.classes,
        "target_is_flat": schema.target_is_flat,
        "sizes": network.sizes,
        "activation": network.activation,
        "output_activation": network.output_activation,
        "has_bias": network.has_bias,
        "standardize": fit.scaling.is_on,
        "optimizer": fit.optimizer,
        "is_default_optimizer": fit.is_default_optimizer,
        "n_rows": fit.n_rows,
        "rows_seen": [x.seen.n_rows, y.seen.n_rows],
        "split_seed": fit.split_seed,
    }
    keywords = model.get_params(deep=False)
    return {
        "model": name,
        "keywords": {key: encode(key, value, arrays) for key, value in keywords.items()},
        "fitted": {key: encode(key, value, arrays) for key, value in fitted.items()},
        "run": _pack_run(fit.run, arrays),
    }


def _pack_run(run: Run, arrays: dict[str, Array]) -> dict[str, Any]:
    notes, history = run.notes, run.history
    arrays |= {f"state_{name}": vector for name, vector in run.state.items()}
    arrays |= {
        "theta": run.theta,
        "checks": history.checks.table(np.float64),
        "path": history.path.table(run.theta.dtype),
    }
    if notes.anchor is not None:
        arrays["anchor"] = notes.anchor
    if notes.best is not None:
        arrays["best_theta"] = notes.best.theta
    return {
        **{name: getattr(run, name) for name in _RUN_COUNTS},
        **{name: getattr(notes, name) for name in _NOTE_COUNTS},
        "reason": run.reason,
        "last_check": run.last_check,
        "reference": run.reference,
        "lowest": notes.lowest,
        "highest": notes.highest,
        "reviews": notes.reviews,
        "has_anchor": notes.anchor is not None,
        "best": notes.best and [notes.best.step, notes.best.loss],
        "epoch_began": run.bookmark.step,
        "rng_state": run.bookmark.rng_state,
        "n_checks": history.n_checks,
        "checks": [history.checks.capacity, history.checks.stride],
        "path": [history.path.capacity, history.path.stride],
    }


def unpack(header: dict[str, Any], array: ReadArray) -> Estimator:
    """The reverse of `pack`. Parts that do not fit together raise, and `load` calls it damage."""
    keywords, saved = (
        {key: decode(value, array) for key, value in header[part].items()}
        for part in ("keywords", "fitted")
    )
    known = {activation: activation for activation in ACTIVATIONS.values()}
    sizes = tuple(count("a layer's size", size) for size in saved["sizes"])
    network = Network(
        sizes, known[saved["activation"]], known[saved["output_activation"]], saved["has_bias"]
    )
    x = _unpack_standard(_checked(array, "x_scaling", (4, sizes[0])), saved["rows_seen"][0])
    y = _unpack_standard(_checked(array, "y_scaling", (4, sizes[-1])), saved["rows_seen"][1])
    names, classes = saved["feature_names"], saved["classes"]
    model: Estimator = MODELS[header["model"]](**keywords)
    n_classes = max(sizes[-1], 2) if model._kind == "classifier" else 0
    if len(names or x.mean) != sizes[0] or (0 if classes is None else len(classes)) != n_classes:
        raise ValueError("the column names or the classes do not fit the layers")

    optimizer = check_optimizer(saved["optimizer"])
    theta = _checked(array, "theta", (network.n_parameters,))
    state = {
        name: _checked(array, f"state_{name}", vector.shape)
        for name, vector in optimizer.start(theta).items()
    }
    model._fit = Fitted(
        Schema(names, saved["target_names"], classes, saved["target_is_flat"]),
        network,
        Scaling(x, y, saved["standardize"]),
        optimizer,
        saved["is_default_optimizer"],
        _unpack_run(header["run"], array, theta, state),
        count("n_rows", saved["n_rows"]),
        count("split_seed", saved["split_seed"], at_least=0),
    )
    if not np.isfinite(model.trace_.theta).all():
        raise ValueError("the weights are not finite")
    return model


def _unpack_standard(table: Array, n_rows: int) -> Standard:
    mean, scale, *moments = table
    return Standard(mean, scale, Moments(count("rows_seen", n_rows, at_least=0), *moments))


def _unpack_run(saved: dict[str, Any], array: ReadArray, theta: Array, state: Any) -> Run:
    def ledger(name: str, width: int, dtype: Any) -> Ledger:
        table = _checked(array, name, (None, width)).astype(dtype)
        capacity, stride = (count(name, number) for number in saved[name])
        return Ledger(width * table.itemsize, capacity, stride, table.nbytes, bytearray(table.data))

    def counts(names: tuple[str, ...]) -> dict[str, Any]:
        return {name: count(name, saved[name], at_least=0) for name in names}

    notes = Notes(
        lowest=float(saved["lowest"]),
        highest=float(saved["highest"]),
        reviews=tuple(Review(*review) for review in saved["reviews"]),
        anchor=_checked(array, "anchor", theta.shape) if saved["has_anchor"] else None,
        **counts(_NOTE_COUNTS),
    )
    if saved["best"]:
        step, loss = saved["best"]
        notes.best = Best(step, loss, _checked(array, "best_theta", theta.shape))
    np.random.PCG64(0).state = saved["rng_state"]  # raises if it is no such state
    reason: Any = choice("reason", saved["reason"], get_args(Reason))
    checks, path = ledger("checks", 4, np.float64), ledger("path", len(theta), theta.dtype)
    return Run(
        theta,
        state,
        Bookmark(count("epoch_began", saved["epoch_began"], at_least=0), saved["rng_state"]),
        History(checks, path, count("n_checks", saved["n_checks"], at_least=0)),
        last_check=tuple(saved["last_check"]),
        reference=float(saved["reference"]),
        reason=reason,
        notes=notes,
        **counts(_RUN_COUNTS),
    )


def _checked(array: ReadArray, name: str, shape: tuple[int | None, ...]) -> Array:
    """A float array of this shape, in which None stands for any length."""
    found = array(name)
    fits = all(n in (None, length) for n, length in zip(shape, found.shape, strict=True))
    if not fits or found.dtype.kind != "f":
        raise ValueError(f"{name} is {found.dtype} {found.shape}, where floats {shape} belong")
    return found.astype(np.float32 if found.itemsize == 4 else np.float64, copy=False)
