"""Grades the labs' exercises. It holds no answers: the checks are in the notebooks."""

from contextlib import contextmanager
from traceback import extract_tb

import numpy as np

COMMA = " A decimal needs a point: Python reads 2,5 as two numbers."


class Lab:
    """Each exercise's grade: "open", "right" or "wrong". Show it to see where you stand."""

    def __init__(self, n_exercises):
        self.grades = dict.fromkeys(range(1, n_exercises + 1), "open")

    @contextmanager
    def exercise(self, number):
        """Grade the checks in a `with` block. An error in your code shows its usual traceback."""
        self.grades[number] = "wrong"
        try:
            yield
        except NotImplementedError as gap:
            self.grades[number] = "open"
            missing = str(gap) or f"{extract_tb(gap.__traceback__)[-1].name}() is not written yet"
            print(f"Exercise {number} is open: {missing}.")
            print("Fill it in, run its cell, and then run this one again.")
        except AssertionError as mistake:
            print(f"✗ Exercise {number} is not right yet.\n{mistake}")
        else:
            self.grades[number] = "right"
            print(f"✓ Exercise {number} is right.")

    def __repr__(self):
        lines = [f"{list(self.grades.values()).count('right')} of {len(self.grades)} are right."]
        for grade, heading in {"wrong": "Not right yet", "open": "Open"}.items():
            if numbers := [str(n) for n in self.grades if self.grades[n] == grade]:
                lines.append(f"{heading}: {', '.join(numbers)}")
        return "\n".join(lines)


def predicted(*predictions, among=None):
    """Hold an experiment back until its predictions are made."""
    if any(prediction is None for prediction in predictions):
        raise NotImplementedError("an answer is still None")
    for prediction in predictions:
        assert among is None or prediction in among, f"Choose from {among}, not {prediction!r}."


def expect(yours, measured, hint, within=1e-6):
    """The two must agree: words exactly, and numbers to the share `within`."""
    if isinstance(measured, str):
        assert yours == measured, f"You said {yours!r}, and the run says {measured!r}.\n{hint}"
        return
    assert yours is not None, "Yours is None. Is a `return` missing?"
    try:
        yours, measured = np.asarray(yours), np.asarray(measured)
    except ValueError:
        raise AssertionError(
            f"Yours is {yours!r:.80}, with parts of unequal size.{COMMA}"
        ) from None
    assert yours.dtype.kind in "biuf", f"Yours is {yours.tolist()!r}, but should be in numbers."
    assert yours.shape == measured.shape, (
        f"Yours is {_form(yours)}, but should be {_form(measured)}."
        f"{COMMA * (yours.shape == (*measured.shape, 2))}\n{hint}"
    )
    assert np.allclose(yours, measured, rtol=within, atol=1e-12), (
        f"Yours:    {_short(yours)}\nMeasured: {_short(measured)}\n{hint}"
    )


def passes(report):
    """One of gdlearn's gradient checks must pass. If not, its report says what is wrong."""
    assert report.ok, repr(report)


def pair(yours, names, dimensions):
    """Your function must return two things in this order. A number has 0 dimensions, a vector 1."""
    is_pair = isinstance(yours, tuple | list) and tuple(map(np.ndim, yours)) == dimensions
    assert is_pair, f"Your function returns {yours!r:.80}. It should end with `return {names}`."
    return yours


def _form(array):
    return f"an array of shape {array.shape}" if array.ndim else "one number"


def _short(array):
    return np.array2string(array, precision=6, threshold=12, edgeitems=2, prefix="Measured: ")
