"""The network playground's settings, the model that they describe, and the code that fits it."""

from typing import Any

from gdlearn import datasets
from gdlearn.adaptive import Adam, AdamW, RMSProp
from gdlearn.newton import LBFGS
from gdlearn.optimizers import MiniBatchGD, Optimizer

OWN, ROWS = "yours", 300
MENUS: dict[str, tuple[Any, ...]] = {
    "data": (OWN, "circles", "moons", "spirals"),
    "noise": (0, 0.05, 0.1, 0.2, 0.3),
    "layer_1": (0, 1, 2, 3, 4, 5, 6, 7, 8),
    "layer_2": (0, 1, 2, 3, 4, 5, 6, 7, 8),
    "layer_3": (0, 1, 2, 3, 4, 5, 6, 7, 8),
    "activation": ("tanh", "relu", "sigmoid", "identity"),
    "optimizer": ("SGD", "momentum", "RMSProp", "Adam", "AdamW", "LBFGS"),
    "rate": (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10),
    "batch_size": (1, 4, 16, 64, "all"),
    "l2": (0, 0.0001, 0.001, 0.01, 0.1),
    "l1": (0, 0.0001, 0.001, 0.01, 0.1),
    "dropout": (0, 0.1, 0.25, 0.5),
}
FIRST = {name: options[0] for name, options in MENUS.items()}
FIRST |= {"noise": 0.1, "layer_1": 4, "layer_2": 2, "rate": 0.3, "batch_size": 16}


def matters(name: str, settings: dict[str, Any]) -> bool:
    """Whether this setting has any effect beside the others."""
    if name in ("rate", "batch_size"):
        return bool(settings["optimizer"] != "LBFGS")
    return bool(name != "noise" or settings["data"] != OWN)


def data(settings: dict[str, Any]) -> tuple[Any, Any]:
    X, y = getattr(datasets, settings["data"])(ROWS, noise=settings["noise"], random_state=0)
    return X, y


def keywords(settings: dict[str, Any], seed: int) -> dict[str, Any]:
    """Those of `MLPClassifier`. With tol=0 a run goes on for as long as it is asked to."""
    sizes = tuple(settings[f"layer_{l}"] for l in (1, 2, 3) if settings[f"layer_{l}"])
    chosen = {"hidden_layer_sizes": sizes, "activation": settings["activation"]}
    chosen["optimizer"] = _optimizer(settings)
    chosen |= {name: settings[name] for name in ("l2", "l1", "dropout") if settings[name]}
    return chosen | {"validation_fraction": 0.3, "tol": 0, "random_state": seed}


def code(settings: dict[str, Any], seed: int, steps: int) -> str:
    lines = ["import gdlearn as gd", ""]
    if settings["data"] != OWN:
        call = f"{settings['data']}({ROWS}, noise={settings['noise']}, random_state=0)"
        lines.append(f"X, y = gd.datasets.{call}")
    lines.append("model = gd.MLPClassifier(")
    for name, value in (keywords(settings, seed) | {"max_steps": steps}).items():
        lines.append(f"    {name}={'gd.' * isinstance(value, Optimizer)}{value!r},")
    return "\n".join([*lines, ").fit(X, y)"])


def _optimizer(settings: dict[str, Any]) -> Optimizer:
    name, rate, size = settings["optimizer"], settings["rate"], settings["batch_size"]
    if name == "LBFGS":
        return LBFGS()
    rule: type[Optimizer] = {"RMSProp": RMSProp, "Adam": Adam, "AdamW": AdamW}.get(
        name, MiniBatchGD
    )
    more: Any = {"momentum": 0.9} if name == "momentum" else {}
    return rule(rate, batch_size=None if size == "all" else size, **more)
