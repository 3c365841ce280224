"""A fit as plain values and named arrays: the versioned form that files and pickles hold.

Every name here is part of format version 2. To change one takes a new version and a migration.
"""

from typing import Any, get_args

import numpy as np

from gdlearn.activations import ACTIVATIONS, Activation
from gdlearn.estimators.fitted import Fitted, Schema
from gdlearn.estimators.guards import GuardedActivation, check_optimizer, is_built_in
from gdlearn.estimators.scaling import Moments, Scaling, Standard
from gdlearn.network import Network
from gdlearn.sampling import SamplerState
from gdlearn.support.settings import choice, count, number
from gdlearn.support.types import Array
from gdlearn.trace import Reason
from gdlearn.training.history import Check, History, Ledger
from gdlearn.training.state import Best, TrainingState

VERSION = 2

_CHOICES = ("is_default_optimizer", "l2", "is_default_l2", "default_held_out")
_COUNTS = ("step", "n_gradients", "next_check", "since", "next_test", "checks_since_best")
_LOSSES = ("first_loss", "lowest_loss", "highest_loss")


def pack(fit: Fitted) -> dict[str, Any]:
    network, state, x, y = fit.network, fit.state, fit.scaling.x, fit.scaling.y
    history = state.history
    arrays = {
        "theta": state.theta,
        "estimate": state.estimate,
        "tested_theta": state.tested_theta,
        "best_theta": state.best and state.best.theta,
        "checks": history.checks.table(np.float64),
        "path": history.path.table(state.theta.dtype),
        "x_scaling": np.array([x.mean, x.scale, x.seen.mean, x.seen.variance]),
        "y_scaling": np.array([y.mean, y.scale, y.seen.mean, y.seen.variance]),
        **{f"memory_{name}": array for name, array in state.memory.items()},
    }
    fitted = {
        **vars(fit.schema),
        **{name: getattr(fit, name) for name in (*_CHOICES, "optimizer", "n_rows", "seed")},
        "sizes": network.sizes,
        "activation": getattr(network.activation, "own", network.activation),
        "output_activation": network.output_activation,
        "has_bias": network.has_bias,
        "standardize": fit.scaling.is_on,
        "is_narrowed": fit.scaling.is_narrowed,
        "rows_seen": [x.seen.n_rows, y.seen.n_rows],
    }
    run = {
        **{name: getattr(state, name) for name in (*_COUNTS, *_LOSSES, "reason")},
        "check": list(state.check),
        "best": state.best and [state.best.step, state.best.loss],
        "epoch_began": state.sampler.step,
        "rng_state": state.sampler.rng_state,
        "n_checks": history.n_checks,
        "checks": [history.checks.capacity, history.checks.stride],
        "path": [history.path.capacity, history.path.stride],
    }
    arrays = {name: array for name, array in arrays.items() if array is not None}
    return {"version": VERSION, "fitted": fitted, "run": run, "arrays": arrays}


def unpack(record: dict[str, Any]) -> Fitted:
    """The reverse of `pack`. Parts that do not fit together raise an error."""
    if record["version"] > VERSION:
        raise ValueError(too_new(record["version"]))
    saved, arrays = record["fitted"], record["arrays"]
    sizes = tuple(count("a layer's size", size) for size in saved["sizes"])
    activations = (_activation(saved[name]) for name in ("activation", "output_activation"))
    network = Network(sizes, next(activations), next(activations), saved["has_bias"])
    x = _standard(_floats(arrays, "x_scaling", (4, sizes[0])), saved["rows_seen"][0])
    y = _standard(_floats(arrays, "y_scaling", (4, sizes[-1])), saved["rows_seen"][1])
    names, classes = saved["feature_names"], saved["classes"]
    if len(names or x.mean) != sizes[0] or (
        classes is not None and len(classes) != max(sizes[-1], 2)
    ):
        raise ValueError("the column names or the classes do not fit the layers")
    return Fitted(
        schema=Schema(names, saved["target_names"], classes, saved["target_is_flat"]),
        network=network,
        scaling=Scaling(x, y, saved["standardize"], saved["is_narrowed"]),
        optimizer=check_optimizer(saved["optimizer"]),
        state=_state(record["run"], arrays, _floats(arrays, "theta", (network.n_parameters,))),
        n_rows=count("n_rows", saved["n_rows"]),
        seed=count("seed", saved["seed"], at_least=0),
        **{name: saved[name] for name in _CHOICES},
    )


def too_new(version: int) -> str:
    return (
        f"it has format version {version}, from a newer gdlearn. This one reads versions up to "
        f"{VERSION}. Upgrade gdlearn."
    )


def _activation(f: Activation) -> Activation:
    known = {type(activation): activation for activation in ACTIVATIONS.values()}
    return known[type(f)] if is_built_in(f) else GuardedActivation(f)


def _standard(table: Array, n_rows: float) -> Standard:
    mean, scale, *moments = table
    return Standard(mean, scale, Moments(number("rows_seen", n_rows, at_least=0), *moments))


def _state(saved: dict[str, Any], arrays: dict[str, Array], theta: Array) -> TrainingState:
    def ledger(name: str, width: int, dtype: Any) -> Ledger:
        table = _floats(arrays, name, (None, width)).astype(dtype)
        capacity, stride = (count(name, number) for number in saved[name])
        return Ledger(width * table.itemsize, capacity, stride, table.nbytes, bytearray(table.data))

    def vector(name: str) -> Any:
        return _floats(arrays, name, theta.shape) if name in arrays else None

    np.random.PCG64(0).state = saved["rng_state"]  # raises if it is no such state
    checks = ledger("checks", len(Check._fields), np.float64)
    path = ledger("path", len(theta), theta.dtype)
    reason: Any = choice("reason", saved["reason"], get_args(Reason))
    fields: dict[str, Any] = {name: count(name, saved[name], at_least=0) for name in _COUNTS}
    fields |= {name: float(saved[name]) for name in _LOSSES}
    return TrainingState(
        theta,
        {name[7:]: array for name, array in arrays.items() if name.startswith("memory_")},
        sampler=SamplerState(count("epoch_began", saved["epoch_began"], 0), saved["rng_state"]),
        history=History(checks, path, count("n_checks", saved["n_checks"], at_least=0)),
        check=Check(*saved["check"]),
        estimate=_floats(arrays, "estimate", theta.shape),
        reason=reason,
        tested_theta=vector("tested_theta"),
        best=saved["best"] and Best(saved["best"][0], saved["best"][1], vector("best_theta")),
        **fields,
    )


def _floats(arrays: dict[str, Array], name: str, shape: tuple[int | None, ...]) -> Array:
    """A float array of this shape, in which None stands for any length."""
    found = arrays[name]
    fits = all(n in (None, length) for n, length in zip(shape, found.shape, strict=True))
    if not fits or found.dtype.kind != "f":
        raise ValueError(f"{name} is {found.dtype} {found.shape}, where floats {shape} belong")
    return found.astype(np.float32 if found.itemsize == 4 else np.float64, copy=False)
