"""X and y as users hold them: lists, arrays, and the tables and series of pandas and polars."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdlearn.inputs.cells import as_array, as_floats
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
    names = _column_names(source)
    if names and len(source.shape) == 2 and not _is_plainly_numeric(source):
        # Read as a whole, a table can turn its dates into numbers, or its numbers into text.
        pick = source.iloc if hasattr(source, "iloc") else source
        columns = [
            as_floats(name, as_array(name, pick[:, j]).reshape(-1, 1), [names[j]])
            for j in range(len(names))
        ]
        values = np.hstack(columns)
    else:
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


def check_lengths(X: Array, y: Array) -> None:
    if len(X) != len(y):
        hint = " X may need transposing." if X.shape[1] == len(y) else ""
        raise ValueError(
            f"X has {len(X)} rows and y has {len(y)}: inconsistent numbers of samples. "
            f"Give one target for each row.{hint}"
        )


def require_y(y: Any) -> None:
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")


def _column_names(source: Any) -> list[str] | None:
    if not hasattr(source, "shape") or isinstance(source, np.ndarray):
        return None
    if hasattr(source, "columns") and hasattr(source, "dtypes"):
        return [str(column) for column in source.columns]
    name = getattr(source, "name", None)
    return [name] if name and isinstance(name, str) and len(source.shape) == 1 else None


def _is_plainly_numeric(source: Any) -> bool:
    kinds = {str(dtype).lower().rstrip("0123456789") for dtype in set(source.dtypes)}
    return kinds <= {"float", "int", "uint"}
