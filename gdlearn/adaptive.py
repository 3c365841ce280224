"""Update rules that adapt to the gradients that they have seen.

AdaGrad, RMSProp and Adam have PyTorch's constants, defaults and placement of eps.
All arithmetic is element by element, on vectors shaped like theta.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gdlearn.optimizers import Optimizer
from gdlearn.support.settings import number, settle
from gdlearn.support.types import Array, State


@dataclass(frozen=True, repr=False, kw_only=True)
class AdaGrad(Optimizer):
    """s += g^2, then theta -= eta * g / (sqrt(s) + eps)."""

    batch_size: int | None = 32
    eps: float = 1e-10

    memory = ("square",)

    def change(self, g: Array, state: State, t: int) -> Any:
        s = state["square"]
        s += g * g
        return -self.rate(t) * g / (np.sqrt(s) + self.eps)

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, eps=number("eps", self.eps, above=0))


@dataclass(frozen=True, repr=False, kw_only=True)
class RMSProp(Optimizer):
    """s = alpha * s + (1 - alpha) * g^2, then theta -= eta * g / (sqrt(s) + eps)."""

    batch_size: int | None = 32
    alpha: float = 0.99
    eps: float = 1e-8

    memory = ("square",)

    def change(self, g: Array, state: State, t: int) -> Any:
        s = state["square"]
        s *= self.alpha
        s += (1 - self.alpha) * g * g
        return -self.rate(t) * g / (np.sqrt(s) + self.eps)

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, alpha=number("alpha", self.alpha, at_least=0, below=1))
        settle(self, eps=number("eps", self.eps, above=0))


@dataclass(frozen=True, repr=False, kw_only=True)
class Adam(Optimizer):
    """m = beta1 * m + (1 - beta1) * g, and s = beta2 * s + (1 - beta2) * g^2.

    Both start at zero, so after k steps they are divided by 1 - beta^k to give m^ and s^.
    Then theta -= eta * m^ / (sqrt(s^) + eps).
    """

    batch_size: int | None = 32
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8

    def start(self, theta: Array) -> State:
        # k is not t + 1 when Adam takes over a run that another rule began.
        return {"mean": np.zeros_like(theta), "square": np.zeros_like(theta), "k": np.zeros(1)}

    def change(self, g: Array, state: State, t: int) -> Any:
        beta1, beta2 = self.betas
        m, s = state["mean"], state["square"]
        k = state["k"][0] = state["k"].item() + 1
        m *= beta1
        m += (1 - beta1) * g
        s *= beta2
        s += (1 - beta2) * g * g
        return -self.rate(t) / (1 - beta1**k) * m / (np.sqrt(s / (1 - beta2**k)) + self.eps)

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.shape(self.betas) != (2,):
            raise ValueError(f"betas must be a pair such as (0.9, 0.999), not {self.betas!r}.")
        settle(self, betas=tuple(number("betas", b, at_least=0, below=1) for b in self.betas))
        settle(self, eps=number("eps", self.eps, above=0))


@dataclass(frozen=True, repr=False, kw_only=True)
class RestartedGD(Optimizer):
    """Nesterov's batch descent, for a convex loss whose least curvature is not known.

    The momentum k / (k + 3) grows with the k steps since the last restart, and the run
    restarts whenever the velocity points uphill. `LogisticRegression` uses it by default.
    """

    batch_size: None = field(default=None, init=False)
    sampling: str = field(default="cyclic", init=False)

    def start(self, theta: Array) -> State:
        return {"velocity": np.zeros_like(theta), "k": np.zeros(1)}

    def change(self, g: Array, state: State, t: int) -> Any:
        v = state["velocity"]
        k = state["k"][0] = 0 if g.dot(v) > 0 else state["k"].item() + 1
        momentum, downhill = k / (k + 3), -self.rate(t) * g
        v *= momentum
        v += downhill
        return momentum * v + downhill
