"""From what a user holds to an array of finite floats, or to an error that points at the cell."""

import numbers
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np

from gdlearn.support.types import Array

LARGEST = 1e150  # its square, summed over any table that fits in memory, is still finite

_NUMBERS = (numbers.Real, Decimal, np.bool_)
_FIXES = {
    "text": "Convert it to numbers: parse numerals, and give each category a 0/1 column.",
    "a date or time": "Convert it to numbers, such as the days since a starting date.",
}


def as_floats(name: str, value: Any, columns: list[str] | None = None) -> Array:
    """float32 if `value` is, and float64 otherwise. The result may share its memory."""
    array = as_array(name, value)
    if array.dtype.kind == "c":
        raise ValueError(
            f"Complex data not supported: {name} is complex. Give the real and imaginary parts "
            "as columns of their own."
        )
    if array.dtype.kind in "US" and not hasattr(value, "dtype"):
        array = np.array(value, dtype=object)  # NumPy turned the numbers beside the text to text
    if array.dtype.kind not in "biuf":
        _refuse_other_than_numbers(name, array, columns)
    is_single = array.dtype.kind == "f" and array.dtype.itemsize == 4
    with np.errstate(all="ignore"):
        try:
            array = np.asarray(array, np.float32 if is_single else np.float64, order="C")
        except OverflowError:
            raise ValueError(f"{name} has a number beyond {LARGEST:g}. Rescale it.") from None
        if not float(np.vdot(array, array)) < LARGEST**2:  # one quick pass finds any suspect
            _refuse_other_than_finite(name, array, columns)
    return array


def as_array(name: str, value: Any) -> Array:
    """`value` as an array of any dtype, if it is dense, regular and has no masked cell."""
    if hasattr(value, "toarray"):
        raise TypeError(f"{name} is sparse, which is not supported. Pass {name}.toarray().")
    if isinstance(value, list | tuple) and np.ma.MaskedArray in set(map(type, value)):
        value = np.ma.stack(value)  # as plain rows they would lose their masks
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        refuse_missing(name, "a masked (missing) value", tuple(np.argwhere(value.mask)[0]))
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is ragged: {_first_odd_row(value)}.") from error
    if array.ndim == 0 and array.dtype.kind in "OUS":
        raise TypeError(
            f"{name} must be a list, an array or a table of numbers, not {type(value).__name__}."
        )
    return array


def is_missing(cell: Any) -> bool:
    if cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(cell, float | np.floating | np.datetime64) and bool(cell != cell)


def refuse_missing(
    name: str, what: str, index: tuple[int, ...], columns: list[str] | None = None
) -> NoReturn:
    raise ValueError(
        f"{name} has {what}{_place(index, columns)}. Drop that row, or fill in a number."
    )


def _place(index: tuple[int, ...], columns: list[str] | None) -> str:
    place = f" in row {index[0]}" if index else ""
    if len(index) > 1:
        place += f", column {columns[index[1]]!r}" if columns else f", column {index[1]}"
    return place


def _refuse_other_than_numbers(name: str, array: Array, columns: list[str] | None) -> None:
    kinds = set(map(type, array.flat))
    if array.dtype.kind == "O" and all(_is_number(kind) for kind in kinds):
        return
    index, cell = next(
        ((i, x) for i, x in np.ndenumerate(array) if not _is_number(type(x))), ((), 0)
    )
    if not array.size:
        return
    if is_missing(cell):
        refuse_missing(name, f"a missing value ({cell})", index, columns)
    is_time = isinstance(cell, np.datetime64 | np.timedelta64) or any(
        hasattr(cell, attribute) for attribute in ("year", "hour", "days")
    )
    what = "text" if isinstance(cell, str | bytes) else "a date or time" if is_time else None
    place = _place(index, columns)
    if what:
        raise ValueError(f"{name} has {what} ({str(cell)[:40]!r}){place}. {_FIXES[what]}")
    raise TypeError(
        f"{name} has a {type(cell).__name__}{place}. Each cell of the argument must be neither "
        "a string nor any other object, but one real number."
    )


def _is_number(kind: type) -> bool:
    return issubclass(kind, _NUMBERS) and not issubclass(kind, np.timedelta64)


def _refuse_other_than_finite(name: str, array: Array, columns: list[str] | None) -> None:
    is_good = np.abs(array) <= min(LARGEST, float(np.finfo(array.dtype).max))
    if is_good.all():
        return
    index = tuple(map(int, np.unravel_index(is_good.argmin(), array.shape)))
    cell = array[index]
    if not np.isfinite(cell):
        what = "a missing value (NaN)" if np.isnan(cell) else "infinity"
        refuse_missing(name, what, index, columns)
    raise ValueError(
        f"{name} has {cell:g}{_place(index, columns)}, beyond the limit of {LARGEST:g}. Rescale it."
    )


def _first_odd_row(rows: Any) -> str:
    lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    odd = next((i for i, length in enumerate(lengths) if length != lengths[0]), None)
    if odd is None:
        return "some cell holds a list. Give each cell one number"
    return (
        f"row {odd} has length {lengths[odd]} and row 0 has length {lengths[0]}. "
        "Give every row the same length"
    )
