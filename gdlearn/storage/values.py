"""Settings as JSON. Only the classes listed here can be written, or built from a file."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from gdlearn import activations, adaptive, losses, newton, optimizers, schedules
from gdlearn.active_set import ActiveSet
from gdlearn.conjugate_gradient import ConjugateGradient
from gdlearn.line_search import LineSearchGD
from gdlearn.support.types import Array

CLASSES: dict[str, Any] = {
    cls.__name__: cls
    for cls in (
        *(optimizers.BatchGD, optimizers.StochasticGD, optimizers.MiniBatchGD),
        *(adaptive.AdaGrad, adaptive.RMSProp, adaptive.Adam, adaptive.RestartedGD),
        *(adaptive.AdamW, adaptive.AveragedAdam, adaptive.Adadelta),
        *(LineSearchGD, ConjugateGradient, newton.Newton, newton.BFGS, newton.LBFGS),
        ActiveSet,
        *(schedules.StepDecay, schedules.ExponentialDecay, schedules.Warmup),
        *(schedules.InverseTimeDecay, schedules.CosineDecay),
        *(losses.SquaredError, losses.AbsoluteError, losses.Huber),
        *(losses.BinaryCrossEntropy, losses.CrossEntropy),
        *(activations.Sigmoid, activations.Tanh, activations.ReLU, activations.Identity),
    )
}


def encode(name: str, value: Any, arrays: dict[str, Array]) -> Any:
    """`value` as JSON. Its arrays go into `arrays`. `name` is for the refusal."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, list):
        return [encode(name, item, arrays) for item in value]
    if isinstance(value, tuple | range):
        return {"tuple": encode(name, list(value), arrays)}
    if isinstance(value, Mapping):
        return {"mapping": encode(name, [list(item) for item in value.items()], arrays)}
    if hasattr(value, "__array__") and np.ndim(value) > 0:
        array = np.asarray(value)
        if array.dtype.hasobject:
            return {"objects": encode(name, array.tolist(), arrays)}
        arrays[key := f"array_{len(arrays)}"] = array
        return {"array": key}
    if CLASSES.get(type(value).__name__) is type(value):
        names = [field.name for field in fields(value) if field.init]
        settings = {key: encode(f"{name}.{key}", getattr(value, key), arrays) for key in names}
        return {"class": type(value).__name__, "settings": settings}
    raise TypeError(
        f"Cannot save {name} = {getattr(value, '__name__', repr(value)):.80}: a file holds only "
        "numbers, text and gdlearn's own classes, never code. Use those, or pickle the model."
    )


def decode(value: Any, arrays: dict[str, Array]) -> Any:
    """The reverse of `encode`."""
    match value:
        case list():
            return [decode(item, arrays) for item in value]
        case {"tuple": items}:
            return tuple(decode(items, arrays))
        case {"objects": items}:
            return np.fromiter(decode(items, arrays), object, len(items))
        case {"mapping": items}:
            return dict(decode(items, arrays))
        case {"array": key}:
            return arrays[key]
        case {"class": name, "settings": settings}:
            return CLASSES[name](**{key: decode(x, arrays) for key, x in settings.items()})
        case dict():
            raise ValueError(f"unknown value {value}")
    return value
