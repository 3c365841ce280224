"""How a rule with a learning rate takes its step under an L1 penalty.

The proximal step takes the usual step, and then shrinks each weight towards 0. The shrinking has
to match the rule's `effective_rate`: how far a step goes for each unit of a steady gradient. A
rule for which that is not known steps orthant-wise instead.
"""

from functools import cache
from typing import Any

from gdlearn.objective import Objective
from gdlearn.orthant import Orthant, pseudo_gradient
from gdlearn.support.types import Array


def theta_under_l1(rule: Any, batch: Objective, g: Array, state: Any) -> Any:
    """The new theta, from the optimizer `rule` and the descent's `state`."""
    theta, memory, t = state.theta, state.memory, state.step
    if batch.penalty and is_proximal(rule):
        moved = theta + rule.change(g, memory, t)
        return batch.penalty.shrink(moved, rule.effective_rate(memory, t))
    g = pseudo_gradient(batch, theta, g)
    orthant = Orthant(batch, theta, g)
    return orthant.project(theta + rule.change(rule.clipped(g), memory, t))


def is_proximal(rule: Any) -> bool:
    kind: type = type(rule)
    return _knows_effective_rate(kind) and not rule.clip_norm


@cache
def _knows_effective_rate(kind: type) -> bool:
    """A subclass that writes its own `change` cannot use the `effective_rate` that it inherits."""
    return "effective_rate" in next(vars(cls) for cls in kind.__mro__ if "change" in vars(cls))
