"""Named columns, by what pandas, polars and Arrow share: `table[label]` converts to an array."""

from typing import Any

import numpy as np

from gdlearn.inputs.cells import as_array
from gdlearn.support.types import Array


def column_labels(source: Any) -> list[Any]:
    """The labels of the columns, if there are any."""
    if isinstance(source, list | tuple):
        return _shared_labels(source)
    if isinstance(source, np.ndarray):
        return list(source.dtype.names or ())
    if is_series(source):
        name = getattr(source, "name", None)
        return [name] if name and isinstance(name, str) else []
    labels = getattr(source, "column_names", getattr(source, "columns", ()))
    return list(filter(_is_feature, labels))


def _is_feature(label: Any) -> bool:
    return not str(label).startswith("__index_level_")  # pandas' row numbers, saved to Parquet


def read_columns(name: str, source: Any, labels: list[Any]) -> list[tuple[Any, Array]]:
    """Each label with its cells, shaped (rows,). A column of vectors becomes several."""
    if isinstance(source, list | tuple):
        rows = [_record(row) for row in source]
        for i, row in enumerate(rows):
            if row.keys() != rows[0].keys() or len(row) != len(source[i]):
                raise ValueError(f"Row {i} of {name} must have the columns {labels}, once each.")
        found = [np.fromiter((row[label] for row in rows), object) for label in labels]
    elif hasattr(source, "iloc") and source.ndim == 2:  # by position, as labels may repeat
        found = [cells for label, cells in source.items() if _is_feature(label)]
    else:
        found = [source] if is_series(source) else [source[label] for label in labels]
    columns = []
    for label, column in zip(labels, found, strict=True):
        cells = as_array(name, column)
        if cells.dtype == object and len(cells) and isinstance(cells[0], list | np.ndarray):
            cells = as_array(f"Column {label!r} of {name}", cells.tolist())
        if cells.ndim == 1:
            columns.append((label, cells))
        else:
            columns += [(f"{label}[{k}]", c) for k, c in enumerate(cells.reshape(len(cells), -1).T)]
    return columns


def _shared_labels(rows: Any) -> list[Any]:
    one_of_each_type = dict(zip(map(type, rows), rows, strict=True)).values()
    if not any(map(_record, one_of_each_type)):
        return []
    first = next(filter(None, map(_record, rows)))
    # Windows cut from one series each have their own numbers or dates, which name no column.
    is_named = isinstance(next(iter(first)), str)
    return list(first) if is_named or all(_record(r).keys() == first.keys() for r in rows) else []


def _record(row: Any) -> dict[Any, Any]:
    """A row that names its cells, as a dict, a pandas row and a named tuple do."""
    return dict(row.items()) if hasattr(row, "items") else getattr(row, "_asdict", dict)()


def is_series(source: Any) -> bool:
    return len(getattr(source, "shape", ())) == 1 and not isinstance(source, np.ndarray)


def is_plainly_numeric(source: Any, labels: list[Any]) -> bool:
    dtypes = () if is_series(source) else getattr(source, "dtypes", ())
    kinds = {str(dtype).lower().rstrip("0123456789") for dtype in set(dtypes)}
    return len(dtypes) == len(labels) and kinds <= {"float", "int", "uint"}
