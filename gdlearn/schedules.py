"""Learning rates that change with the step count t = 0, 1, 2, ...

Any function of t is a schedule. These five can also be saved with a model.
"""

import math
from dataclasses import dataclass

from gdlearn.support.settings import count, number, settle, short_repr
from gdlearn.support.types import Rate


@dataclass(frozen=True)
class _Schedule:
    initial: float

    def __post_init__(self) -> None:
        settle(self, initial=number("initial", self.initial, above=0))
        if hasattr(self, "factor"):
            settle(self, factor=number("factor", self.factor, above=0, at_most=1))
        if hasattr(self, "decay"):
            settle(self, decay=number("decay", self.decay, at_least=0))
        if hasattr(self, "final"):
            settle(self, final=number("final", self.final, at_least=0, at_most=self.initial))
        if hasattr(self, "every"):
            settle(self, every=count("every", self.every))
        if hasattr(self, "delay"):
            settle(self, delay=count("delay", self.delay, at_least=0))
        if hasattr(self, "steps"):
            settle(self, steps=count("steps", self.steps))

    def __repr__(self) -> str:
        return short_repr(self)


@dataclass(frozen=True, repr=False)
class StepDecay(_Schedule):
    """rate = initial * factor^floor(t / every)"""

    factor: float
    every: int

    def __call__(self, t: int) -> float:
        return self.initial * self.factor ** (t // self.every)


@dataclass(frozen=True, repr=False)
class ExponentialDecay(_Schedule):
    """rate = final + (initial - final) * factor^t, with t counted from step `delay`."""

    factor: float
    final: float = 0.0
    delay: int = 0

    def __call__(self, t: int) -> float:
        return self.final + (self.initial - self.final) * self.factor ** max(t - self.delay, 0)


@dataclass(frozen=True, repr=False)
class InverseTimeDecay(_Schedule):
    """rate = initial / (1 + decay * t)"""

    decay: float

    def __call__(self, t: int) -> float:
        return self.initial / (1 + self.decay * t)


@dataclass(frozen=True, repr=False)
class CosineDecay(_Schedule):
    """rate = final + (initial - final) * (1 + cos(pi t / steps)) / 2, and `final` after `steps`."""

    steps: int
    final: float = 0.0

    def __call__(self, t: int) -> float:
        share = (1 + math.cos(math.pi * min(t / self.steps, 1))) / 2
        return self.final + (self.initial - self.final) * share


@dataclass(frozen=True)
class Warmup:
    """rate = schedule(t) * min((t + 1) / steps, 1), where `schedule` may be a plain number."""

    schedule: Rate
    steps: int

    def __call__(self, t: int) -> float:
        rate = self.schedule(t) if callable(self.schedule) else self.schedule
        return rate * min((t + 1) / self.steps, 1)

    def __post_init__(self) -> None:
        if not callable(self.schedule):
            settle(self, schedule=number("schedule", self.schedule, above=0))
        settle(self, steps=count("steps", self.steps))

    def __repr__(self) -> str:
        return short_repr(self)
