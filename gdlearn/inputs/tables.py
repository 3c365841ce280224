"""X and y as users hold them: lists, arrays, and tables, series and rows that carry names."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdlearn.inputs.cells import as_array, as_floats, refuse_text
from gdlearn.inputs.columns import column_labels, is_plainly_numeric, is_series, read_columns
from gdlearn.support.types import Array


@dataclass(frozen=True)
class Table:
    """Finite floats shaped (rows, columns), with what must be remembered of their source."""

    values: Array
    names: tuple[str, ...] | None
    was_flat: bool  # it came with one dimension


def read_table(name: str, source: Any) -> Table:
    if hasattr(source, "collect_schema") and not hasattr(source, "shape"):
        raise TypeError(f"{name} is a lazy table. Pass {name}.collect().")
    labels = column_labels(source)
    if labels and not is_plainly_numeric(source, labels):
        # Read as a whole, a table can turn its dates into numbers, or its numbers into text.
        columns = read_columns(name, source, labels)
        refuse_text(name, columns)
        names = [str(label) for label, _ in columns]
        values = np.hstack([as_floats(name, c[:, None], [str(label)]) for label, c in columns])
        values = values[:, 0] if len(columns) == 1 and is_series(source) else values
    else:
        names = [str(label) for label in labels]
        values = as_floats(name, source, names)

    if values.ndim not in (1, 2):
        raise ValueError(
            f"{name} has shape {values.shape}. Reshape your data to one row for each sample: "
            + (f"[{name}] for a single number." if values.ndim == 0 else f"{name}.reshape(n, -1).")
        )
    if not values.size:
        what = "feature(s)" if len(values) else "sample(s)"
        raise ValueError(
            f"{name} is empty: it has 0 {what} (shape={values.shape}) while a minimum of 1 is "
            "required."
        )
    return Table(values.reshape(len(values), -1), tuple(names) if names else None, values.ndim == 1)


def match_columns(
    name: str, table: Table, names: tuple[str, ...] | None, n_columns: int, model: str
) -> Array:
    """The table's values, with its columns in the order that they had in `fit`."""
    if names and table.names and table.names != names and not (table.was_flat and n_columns > 1):
        is_unnamed = _is_numbering(names) or _is_numbering(table.names)
        if is_unnamed and set(names).isdisjoint(table.names):
            return match_columns(name, table, None, n_columns, model)
        where = {column: j for j, column in enumerate(table.names)}
        if len(where) == len(table.names) and sorted(where) == sorted(names):
            return table.values.take([where[column] for column in names], axis=1)
        known = set(names)
        raise ValueError(
            f"The column names of {name} do not match those seen in fit. "
            f"Missing: {[column for column in names if column not in where][:10]}. "
            f"Unexpected: {[column for column in where if column not in known][:10]}. "
            "Pass the same columns, and if two share a name, in the same order."
        )
    if (found := table.values.shape[1]) != n_columns:
        what = "features" if name == "X" else "targets"
        hint = f" Reshape your data: a flat {name} is one column, and one row is [[a, b, ...]]."
        raise ValueError(
            f"{name} has {found} {what}, but {model} is expecting {n_columns} {what} as input."
            + hint * table.was_flat
        )
    return table.values


def check_lengths(X: Array, y: Array, suffix: str = "") -> None:
    if len(X) != len(y):
        hint = " X may need transposing." if X.shape[1] == len(y) else ""
        raise ValueError(
            f"X{suffix} has {len(X)} rows and y{suffix} has {len(y)}: inconsistent numbers of "
            f"samples. Give one target for each row.{hint}"
        )


def check_index(**named: Any) -> None:
    """Refuse pandas objects with the same index in different orders. The first is the reference.

    pandas would match their rows by label and NumPy by position, and either may be meant.
    """
    indexed = [(k, v.index) for k, v in named.items() if hasattr(getattr(v, "index", 0), "equals")]
    for name, index in indexed[1:]:
        first, reference = indexed[0]
        if not index.equals(reference) and Counter(index) == Counter(reference):
            raise ValueError(
                f"{first} and {name} have the same index labels in different orders. To match "
                f"rows by label, pass {name}.loc[{first}.index]. To match them by position, pass "
                f"{name}.to_numpy()."
            )


def check_digits(name: str, source: Any, table: Table) -> None:
    """Refuse a column of integers so long that float64 rounds their differences away."""
    for j in np.flatnonzero(np.abs(table.values[0]) >= 2**53):
        column = table.values[:, j]
        if column.dtype != float or np.ptp(column) > 1000 * np.spacing(abs(column[0])):
            continue
        if labels := column_labels(source):
            label, cells = read_columns(name, source, labels)[j]
        else:
            exact = source if isinstance(source, list | tuple) else as_array(name, source)
            label, cells = int(j), np.array(exact, object).reshape(len(column), -1)[:, j]
        if len(set(cells.tolist())) > 1 and cells.tolist() != column.tolist():
            raise ValueError(
                f"Column {label!r} of {name} varies only in its last digits (near {cells[0]}), and "
                "float64 would lose them: it keeps about 16. Subtract the first value from the "
                "column while it is still whole numbers."
            )


def require_y(y: Any) -> None:
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")


def _is_numbering(names: tuple[str, ...]) -> bool:
    """Whether these are only what pandas and polars call the columns of an array."""
    return all(name.removeprefix("column_") == str(j) for j, name in enumerate(names))
