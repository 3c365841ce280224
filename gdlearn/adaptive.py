"""Update rules that adapt to the gradients that they have seen.

Those that PyTorch has too take its constants, default rates and placement of eps.
All arithmetic is element by element, on vectors shaped like theta.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gdlearn.objective import Objective
from gdlearn.optimizers import Optimizer, State
from gdlearn.support.settings import number, settle
from gdlearn.support.types import Array, Memory, Rate


@dataclass(frozen=True, repr=False, kw_only=True)
class AdaGrad(Optimizer):
    """s += g^2, then theta -= eta * g / (sqrt(s) + eps)."""

    learning_rate: Rate = field(default=0.01, kw_only=False)
    batch_size: int | None = 32
    eps: float = 1e-10

    memory = ("square",)

    def change(self, g: Array, memory: Memory, t: int) -> Any:
        s = memory["square"]
        s += g * g
        return -self.effective_rate(memory, t) * g

    def effective_rate(self, memory: Memory, t: int) -> Any:
        return self.rate(t) / (np.sqrt(memory["square"]) + self.eps)

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, eps=number("eps", self.eps, above=0))


@dataclass(frozen=True, repr=False, kw_only=True)
class RMSProp(Optimizer):
    """s = alpha * s + (1 - alpha) * g^2, then theta -= eta * g / (sqrt(s) + eps)."""

    learning_rate: Rate = field(default=0.01, kw_only=False)
    batch_size: int | None = 32
    alpha: float = 0.99
    eps: float = 1e-8

    memory = ("square",)

    def change(self, g: Array, memory: Memory, t: int) -> Any:
        s = memory["square"]
        s *= self.alpha
        s += (1 - self.alpha) * g * g
        return -self.effective_rate(memory, t) * g

    def effective_rate(self, memory: Memory, t: int) -> Any:
        return self.rate(t) / (np.sqrt(memory["square"]) + self.eps)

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

    learning_rate: Rate = field(default=0.001, kw_only=False)
    batch_size: int | None = 32
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8

    def start(self, theta: Array) -> Memory:
        # k is not t + 1 when Adam takes over a run that another rule began.
        return {"mean": np.zeros_like(theta), "square": np.zeros_like(theta), "k": np.zeros(1)}

    def change(self, g: Array, memory: Memory, t: int) -> Any:
        beta1, beta2 = self.betas
        m, s = memory["mean"], memory["square"]
        k = memory["k"][0] = memory["k"].item() + 1
        m *= beta1
        m += (1 - beta1) * g
        s *= beta2
        s += (1 - beta2) * g * g
        return -1 / (1 - beta1**k) * m * self.effective_rate(memory, t)

    def effective_rate(self, memory: Memory, t: int) -> Any:
        s_hat = memory["square"] / (1 - self.betas[1] ** memory["k"].item())
        return self.rate(t) / (np.sqrt(s_hat) + self.eps)

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.shape(self.betas) != (2,):
            raise ValueError(f"betas must be a pair such as (0.9, 0.999), not {self.betas!r}.")
        settle(self, betas=tuple(number("betas", b, at_least=0, below=1) for b in self.betas))
        settle(self, eps=number("eps", self.eps, above=0))


@dataclass(frozen=True, repr=False, kw_only=True)
class AdamW(Adam):
    """Adam's step, and theta -= eta * weight_decay * theta beside it, on the biases too.

    Adam would divide the gradient of an L2 penalty by sqrt(s^) like any other. This decay is
    not divided, so it shrinks every parameter alike.
    """

    weight_decay: float = field(default=0.01, kw_only=False)

    def step(self, batch: Objective, g: Array, state: State) -> Any:
        state.theta *= 1 - self.rate(state.step) * self.weight_decay
        return super().step(batch, g, state)

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, weight_decay=number("weight_decay", self.weight_decay, at_least=0))


@dataclass(frozen=True, repr=False, kw_only=True)
class AveragedAdam(Adam):
    """Adam, whose model is a running average a of its steps (Polyak averaging).

    After step k, a += (theta - a) * span / (k + span - 1). So a covers about the last 1 / span
    of the run. The batches' noise cancels in it, and the rate has no need to decay.
    """

    span: float = 10.0

    def start(self, theta: Array) -> Memory:
        return super().start(theta) | {"average": theta.copy()}

    def step(self, batch: Objective, g: Array, state: State) -> Any:
        change = super().step(batch, g, state)
        a, k = state.memory["average"], state.memory["k"].item()
        a += (state.theta + change - a) * (self.span / (k + self.span - 1))
        return change

    def estimate(self, state: State) -> Array:
        return np.where(state.theta == 0, 0, state.memory["average"])  # L1's zeros stay exact

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, span=number("span", self.span, at_least=1))


@dataclass(frozen=True, repr=False, kw_only=True)
class Adadelta(Optimizer):
    """s = rho * s + (1 - rho) * g^2, and d = g * sqrt(u + eps) / sqrt(s + eps).

    Then u = rho * u + (1 - rho) * d^2, and theta -= eta * d. The past steps u set the next one's
    size, so eta can stay at 1.
    """

    learning_rate: Rate = field(default=1.0, kw_only=False)
    batch_size: int | None = 32
    rho: float = 0.9
    eps: float = 1e-6

    memory = ("square", "step_square")

    def change(self, g: Array, memory: Memory, t: int) -> Any:
        s, u = memory["square"], memory["step_square"]
        s += (1 - self.rho) * (g * g - s)
        d = g * np.sqrt((u + self.eps) / (s + self.eps))
        u += (1 - self.rho) * (d * d - u)
        return -self.rate(t) * d

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, rho=number("rho", self.rho, at_least=0, below=1))
        settle(self, eps=number("eps", self.eps, above=0))


@dataclass(frozen=True, repr=False, kw_only=True)
class RestartedGD(Optimizer):
    """Nesterov's batch descent, for a convex loss whose least curvature is not known.

    The momentum k / (k + 3) grows with the k steps since the last restart, and the run
    restarts whenever the velocity points uphill.
    """

    batch_size: None = field(default=None, init=False)
    sampling: str = field(default="cyclic", init=False)

    def start(self, theta: Array) -> Memory:
        return {"velocity": np.zeros_like(theta), "k": np.zeros(1)}

    def change(self, g: Array, memory: Memory, t: int) -> Any:
        v = memory["velocity"]
        k = memory["k"][0] = 0 if g.dot(v) > 0 else memory["k"].item() + 1
        momentum, downhill = k / (k + 3), -self.rate(t) * g
        v *= momentum
        v += downhill
        return momentum * v + downhill
