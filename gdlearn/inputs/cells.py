"""From what a user holds to an array of finite floats, or to an error that points at the cell."""

import math
import numbers
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np

from gdlearn.support.types import Array

LARGEST = 1e150  # its square, summed over any table that fits in memory, is still finite
MAX_CELLS = 10**8  # of a table that gdlearn itself makes dense: 800 MB in float64

_NUMBERS = (numbers.Real, Decimal, np.bool_)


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
    """`value` as a dense array of any dtype, if it is regular and has no masked cell."""
    if hasattr(value, "toarray"):
        if math.prod(value.shape) > MAX_CELLS:
            raise ValueError(
                f"{name} is sparse with shape {value.shape}, and gdlearn makes {MAX_CELLS:,} cells "
                "dense at most. Keep fewer columns, as OneHotEncoder(max_categories=...) and "
                "TruncatedSVD do, or pass the rows in parts, with partial_fit."
            )
        value = value.toarray()
    if hasattr(value, "to_pylist") and getattr(value, "null_count", None):
        value = value.to_pylist()  # Arrow would fill the gaps in a column of categories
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


def refuse_text(name: str, columns: Iterable[tuple[object, Array]]) -> None:
    """Raise if any of these (label, cells) has text, and blame the cell that made it text."""
    categories, numerals = [], []
    for label, cells in columns:
        if cells.dtype.kind not in "OUST" or not any(isinstance(c, str | bytes) for c in cells):
            continue
        known = [(row, cell) for row, cell in enumerate(cells.tolist()) if not is_missing(cell)]
        words = [(row, cell) for row, cell in known if not _reads_as_number(cell)]
        if not words:
            numerals.append(label)
        elif len(words) == len(known):
            categories.append(label)
        else:
            raise ValueError(
                f"{name} has text ({words[0][1]!r:.40}) in row {words[0][0]}, column {label!r}. "
                "Convert it to a number, or if it marks a missing value, drop that row or fill it "
                "in. pd.to_numeric(column, errors='coerce') shows all such cells as NaN."
            )
    if categories:
        fix = f"Give each category a 0/1 column: pd.get_dummies({name}, columns={categories!r})."
        raise ValueError(
            f"{name} has text in column {', '.join(map(repr, categories))}. "
            + ("To predict a category, use a classifier." if name == "y" else fix)
        )
    if numerals:
        listed = ", ".join(map(repr, numerals[:20]))
        raise ValueError(f"{name} has numbers as text in column {listed}. Use .astype(float).")


def _reads_as_number(cell: Any) -> bool:
    try:
        float(cell)
    except (ValueError, TypeError):
        return False
    return True


def _refuse_other_than_numbers(name: str, array: Array, columns: list[str] | None) -> None:
    if not array.size or (array.dtype == object and all(map(_is_number, {*map(type, array.flat)}))):
        return
    flat = array.reshape(len(np.atleast_1d(array)), -1)
    refuse_text(name, zip(columns or range(flat.shape[1]), flat.T, strict=True))
    index, cell = next((i, x) for i, x in np.ndenumerate(array) if not _is_number(type(x)))
    if is_missing(cell):
        refuse_missing(name, f"a missing value ({cell})", index, columns)
    place = _place(index, columns)
    if array.dtype.kind in "Mm" or any(hasattr(cell, part) for part in ("year", "hour", "days")):
        raise ValueError(
            f"{name} has a date or time ({cell}){place}. Convert it to numbers, such as the days "
            "since a starting date."
        )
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
