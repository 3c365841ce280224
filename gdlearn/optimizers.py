"""Update rules: how a gradient g becomes a change of the parameters theta.

An optimizer holds settings only. What it remembers between steps belongs to the run's state,
so one optimizer can serve any number of models. g and the change are shaped like theta.
"""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from math import inf
from typing import Any, ClassVar

import numpy as np

from gdlearn.objective import Objective
from gdlearn.proximal import theta_under_l1
from gdlearn.sampling import SAMPLINGS, Sampling
from gdlearn.support.arrays import aligned_zeros
from gdlearn.support.settings import choice, count, flag, number, settle, short_repr
from gdlearn.support.types import Array, Memory, Rate


@dataclass
class State:
    """Where a descent stands."""

    theta: Array
    memory: Memory  # the update rule's arrays by name, such as "velocity"
    step: int = 0  # the updates made so far
    n_gradients: int = 0  # the single-row gradients computed for them


@dataclass(frozen=True)
class Optimizer:
    """The base of all update rules. For a rule of your own, subclass it and write `change`.

    learning_rate: a number, or a function of the step count t = 0, 1, 2, ...
    batch_size: the rows that one step takes; None takes them all.
    sampling: "shuffle", "cyclic", "random", or a function as in `gdlearn.sampling`.
    clip_norm: a gradient that is longer than this is shortened to this length.
    """

    learning_rate: Rate
    _: KW_ONLY
    batch_size: int | None = None
    sampling: str | Sampling = "shuffle"
    clip_norm: float | None = None

    memory: ClassVar[tuple[str, ...]] = ()  # the names of the vectors that the rule remembers

    def change(self, g: Array, memory: Memory, t: int, /) -> Any:
        """What step t adds to theta. g may be overwritten."""
        raise NotImplementedError(f"{type(self).__name__} needs a method change(g, memory, t).")

    def step(self, batch: Objective, g: Array, state: State) -> Any:
        """What the loop adds to theta. Write this in place of `change` to see theta or the loss."""
        if batch.penalty and batch.penalty.l1 is not None:
            return theta_under_l1(self, batch, g, state) - state.theta
        return self.change(self.clipped(g), state.memory, state.step)

    def clipped(self, g: Array) -> Any:
        """g * min(1, clip_norm / |g|). The 1e-6 is PyTorch's, and avoids a division by 0."""
        if self.clip_norm is None:
            return g
        length = np.linalg.norm(g, axis=-1, keepdims=True)
        return g * np.minimum(1, self.clip_norm / (length + 1e-6))

    def start(self, theta: Array) -> Memory:
        """The memory before the first step."""
        return {name: aligned_zeros(theta.shape, theta.dtype) for name in self.memory}

    def rate(self, t: int) -> float:
        """The learning rate eta of step t."""
        if not callable(self.learning_rate):
            return self.learning_rate
        eta = self.learning_rate(t)
        if type(eta) is float and 0 <= eta < inf:
            return eta
        return number(f"learning_rate({t})", eta, at_least=0)

    def estimate(self, state: State) -> Array:
        """The parameters that count as the model. A rule may give an average of its steps."""
        return state.theta

    def __post_init__(self) -> None:
        if not callable(self.learning_rate):
            settle(self, learning_rate=number("learning_rate", self.learning_rate, above=0))
        if self.batch_size is not None:
            settle(self, batch_size=count("batch_size", self.batch_size))
        if not callable(self.sampling):
            choice("sampling", self.sampling, SAMPLINGS, "a function (n, size, rng)")
        if self.clip_norm is not None:
            settle(self, clip_norm=number("clip_norm", self.clip_norm, above=0))

    def __repr__(self) -> str:
        return short_repr(self)


@dataclass(frozen=True, repr=False, kw_only=True)
class GradientDescent(Optimizer):
    """v = momentum * v - eta * g, then theta += v. With no momentum that is theta -= eta * g.

    Nesterov's form looks one step ahead: theta += momentum * v - eta * g, with the new v.
    The three methods below share this rule, and differ only in the rows that they take.
    """

    momentum: float = 0.0
    nesterov: bool = False

    memory = ("velocity",)

    def change(self, g: Array, memory: Memory, t: int) -> Any:
        g *= -self.rate(t)  # from here on, g is the plain step -eta * g
        if not self.has_momentum:
            return g
        v = memory["velocity"]
        v *= self.momentum
        v += g
        return self.momentum * v + g if self.nesterov else v

    def effective_rate(self, memory: Memory, t: int) -> Any:
        """How far a step goes for each unit of a steady gradient. L1 must pull by as much."""
        return self.rate(t) / (1 - self.momentum)

    @cached_property
    def has_momentum(self) -> bool:
        return bool(np.count_nonzero(self.momentum))

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, momentum=number("momentum", self.momentum, at_least=0, below=1))
        settle(self, nesterov=flag("nesterov", self.nesterov))


@dataclass(frozen=True, repr=False, kw_only=True)
class BatchGD(GradientDescent):
    """Gradient descent on all rows at each step, with optional momentum."""

    batch_size: None = field(default=None, init=False)
    sampling: str = field(default="cyclic", init=False)


@dataclass(frozen=True, repr=False, kw_only=True)
class StochasticGD(GradientDescent):
    """Gradient descent on one row at each step, with optional momentum."""

    batch_size: int = field(default=1, init=False)


@dataclass(frozen=True, repr=False, kw_only=True)
class MiniBatchGD(GradientDescent):
    """Gradient descent on `batch_size` rows at each step, with optional momentum."""

    batch_size: int | None = 32
