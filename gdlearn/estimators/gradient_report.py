"""The result of a gradient check in words. The pattern of errors says what the mistake is."""

from dataclasses import dataclass
from textwrap import fill

import numpy as np

from gdlearn.differences import Slopes
from gdlearn.support.text import table
from gdlearn.support.types import Array


@dataclass(frozen=True, eq=False, repr=False)
class GradientReport:
    """`ok` says whether the gradient is right, and `message` names the likely mistake.

    names, given, expected: the components checked, the learner's values and the measured ones.
    wrong: the positions at which they disagree.
    undecided: the positions at which f is too coarse to show an error of 1%.
    layer: for a network, the first wrong layer on the way back, counted from 1 at the input.
    """

    ok: bool
    message: str
    names: list[str]
    given: Array
    expected: Array
    wrong: Array
    undecided: Array
    layer: int | None = None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        rows = [
            [self.names[i], f"{self.given[i]:.6g}", f"{self.expected[i]:.6g}"]
            for i in self.wrong[:8]
        ]
        listing = "\n" + table([["", "yours", "measured"], *rows]) if rows else ""
        return fill(self.message, 96, break_on_hyphens=False) + listing


def report(
    names: list[str], given: Array, slopes: Slopes, n_rows: int | None = None, scope: str = ""
) -> GradientReport:
    is_wrong, size = ~slopes.admit(given), np.abs(given)
    # An error of 1% is sure to show only if the whole interval is narrower than that.
    is_coarse = 2 * slopes.error > 0.01 * np.where(size > 0, size, size.max() or np.inf)
    is_coarse = (is_coarse | np.isinf(slopes.error)) & ~is_wrong
    if is_wrong.any():
        message = f"The gradient is wrong. {_mistake(names, given, slopes, n_rows)}"
    elif is_coarse.all():
        message = "f is too coarse to tell: it shows no slope this exactly. Check elsewhere too."
    elif not given.any():
        message = "The gradient is right. It is zero here, as wrong ones may be: check elsewhere."
    else:
        message = f"The gradient is right{scope}: it agrees with finite differences."
        if is_coarse.any():
            message += f" In {_listed(names, is_coarse)}, f is too coarse to tell an error of 1%."
    if not is_wrong.any() and slopes.is_kink.any():
        kinks = _listed(names, slopes.is_kink)
        message += f" f has a kink here in {kinks}, where no one slope is the right one."
    wrong, undecided = np.flatnonzero(is_wrong), np.flatnonzero(is_coarse)
    return GradientReport(not wrong.size, message, names, given, slopes.central, wrong, undecided)


def _listed(names: list[str], which: Array) -> str:
    chosen = [names[i] for i in np.flatnonzero(which)]
    return ", ".join(chosen[:4]) + (f" and {len(chosen) - 4} more" if len(chosen) > 4 else "")


@np.errstate(all="ignore")
def _mistake(names: list[str], given: Array, slopes: Slopes, n_rows: int | None) -> str:
    is_wrong = ~slopes.admit(given)
    where = f"It differs in {_listed(names, is_wrong)}"
    if not np.isfinite(given).all():
        return f"It is not finite in {_listed(names, ~np.isfinite(given))}."
    if slopes.is_kink[is_wrong].all():
        return f"f has a kink here in {_listed(names, is_wrong)}, and it is outside the two slopes."
    if not given[is_wrong].any():
        return f"{where}, where it is zero: a term is missing."
    clearest = np.nan_to_num(is_wrong * np.abs(slopes.central) / slopes.radius).argmax()
    factor = given[clearest] / slopes.central[clearest]
    whole = np.round(factor) if abs(factor) > 0.7 else 1 / np.round(1 / factor)  # n, or 1 / n
    is_explained = slopes.admit(given / whole)
    is_sharp = slopes.radius[clearest] < 0.01 * abs(slopes.central[clearest])
    if is_sharp and is_explained[is_wrong].all() and 1e-7 < abs(whole) < 1e7:
        return f"{where} only. " * (not is_explained.all()) + _whole_factor(whole, n_rows)
    is_factor = is_sharp and is_wrong.sum() > 1 and abs(factor - 1) > 1e-3
    if is_factor and slopes.admit(given / factor, 2).all():
        return f"It is {factor:.4g} times the true one: a constant factor is wrong."
    if slopes.admit(np.sort(given)[slopes.central.argsort().argsort()]).all():
        return f"{where}: the values are right but in the wrong order. Is something transposed?"
    return f"{where}, and not by one constant factor." if len(given) > 1 else f"{where}."


def _whole_factor(factor: float, n_rows: int | None) -> str:
    n, words = round(max(abs(factor), 1 / abs(factor))), []
    if factor < 0:
        words.append("Its sign is flipped: it points downhill, and a gradient points uphill.")
    if n > 1:
        words.append(f"It is too {'large' if abs(factor) > 1 else 'small'} by a factor of {n}.")
    if n == 2:
        words.append("Look for a 1/2 in the loss, or the 2 from differentiating a square.")
    if n == n_rows != 1:
        words.append("That is the number of rows: a sum and a mean are mixed up.")
    elif n > 2 and n_rows is None:
        words.append("If that is the number of rows, a sum and a mean are mixed up.")
    return " ".join(words)
