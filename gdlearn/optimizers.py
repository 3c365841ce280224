"""Update rules: how a gradient g becomes a change of the parameters theta.

An optimizer holds settings only. What it remembers between steps lives in `state`, which
belongs to the run, so one optimizer can serve any number of models. g, the vectors in
`state` and the change are all shaped like the flat vector theta.
"""

from dataclasses import KW_ONLY, dataclass, field
from math import inf
from typing import Any, ClassVar

from gdlearn.sampling import SAMPLINGS, Sampling
from gdlearn.support.arrays import aligned_zeros
from gdlearn.support.settings import choice, count, flag, number, settle, short_repr
from gdlearn.support.types import Array, Rate, State


@dataclass(frozen=True)
class Optimizer:
    """The base of all update rules. For a rule of your own, subclass it and write `change`.

    learning_rate: a number, or a function of the step count t = 0, 1, 2, ...
    batch_size: the rows that one step takes; None takes them all.
    sampling: "shuffle", "cyclic", "random", or a function as in `gdlearn.sampling`.
    """

    learning_rate: Rate
    _: KW_ONLY
    batch_size: int | None = None
    sampling: str | Sampling = "shuffle"

    memory: ClassVar[tuple[str, ...]] = ()  # the names of the vectors in `state`

    def start(self, theta: Array) -> State:
        """The state before the first step."""
        return {name: aligned_zeros(len(theta), theta.dtype) for name in self.memory}

    def change(self, g: Array, state: State, t: int) -> Any:
        """What step t adds to theta. g may be overwritten."""
        raise NotImplementedError(f"{type(self).__name__} needs a method change(g, state, t).")

    def rate(self, t: int) -> float:
        """The learning rate eta of step t."""
        if not callable(self.learning_rate):
            return self.learning_rate
        eta = self.learning_rate(t)
        if type(eta) is float and 0 <= eta < inf:
            return eta
        return number(f"learning_rate({t})", eta, at_least=0)

    def __post_init__(self) -> None:
        if not callable(self.learning_rate):
            settle(self, learning_rate=number("learning_rate", self.learning_rate, above=0))
        if self.batch_size is not None:
            settle(self, batch_size=count("batch_size", self.batch_size))
        if not callable(self.sampling):
            choice("sampling", self.sampling, SAMPLINGS, "a function (n, size, rng)")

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

    def change(self, g: Array, state: State, t: int) -> Any:
        g *= -self.rate(t)  # from here on, g is the plain step -eta * g
        if not self.momentum:
            return g
        v = state["velocity"]
        v *= self.momentum
        v += g
        return self.momentum * v + g if self.nesterov else v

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
