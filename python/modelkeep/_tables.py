"""One view of the many sorts of table that Python has: each gives its labels, and a column by position."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from modelkeep._errors import InvalidInput


class Table(NamedTuple):
    labels: list[str]
    # Gives a column's values in any form that NumPy takes.
    column: Callable[[int], Any]
    # False if the labels only count the columns from 0, as those of a data frame made from an array do.
    has_own_labels: bool = True


def is_pandas(rows: Any) -> bool:
    return hasattr(type(rows), "iloc")


def is_arrow(rows: Any) -> bool:
    """Whether this is a table to be read as an Arrow stream, such as polars' or DuckDB's."""
    kind = type(rows)
    is_one_column = kind.__name__ in ("Series", "ChunkedArray")
    return hasattr(kind, "__arrow_c_stream__") and not is_pandas(rows) and not is_one_column


def as_table(rows: Any, names: list[str]) -> Table | None:
    """`rows` as a Table, or None if their columns have no labels. `names` are those of the model's inputs."""
    if isinstance(rows, Mapping):
        return _labelled(list(rows), list(rows.values()).__getitem__)
    if is_pandas(rows) and rows.ndim == 2:
        return _frame(rows)
    if record := _as_record(rows, names):
        return as_table(record, names)
    if isinstance(rows, np.ndarray) and (fields := rows.dtype.names):
        return _labelled(list(fields), lambda position: rows[fields[position]])
    if _holds_records(rows, names):
        return _records(rows, names)
    labels = getattr(rows, "column_names", None) or getattr(rows, "columns", None)
    if labels is None:
        return None
    keys = list(labels)
    return _labelled(keys, lambda position: rows[keys[position]])


def _labelled(labels: list[Any], column: Callable[[int], Any]) -> Table:
    only_count = all(
        isinstance(label, int | np.integer) and label == position for position, label in enumerate(labels)
    )
    return Table([str(label) for label in labels], column, not only_count)


def _frame(frame: Any) -> Table:
    labels = frame.columns.tolist()

    def column(position: int) -> Any:
        # By label is quicker, but gives a frame if the label is repeated.
        values = frame[labels[position]] if isinstance(labels[position], str) else None
        return values if values is not None and values.ndim == 1 else frame.iloc[:, position]

    return _labelled(labels, column)


def _as_record(row: Any, names: list[str]) -> Mapping[Any, Any] | None:
    """One row that has labels of its own: a dict, a named tuple, or a Series such as `iloc[0]` gives."""
    if isinstance(row, Mapping):
        return row
    if not names:
        return None
    if isinstance(row, tuple) and hasattr(row, "_fields"):
        # A named tuple has `_2` in place of a third name that is no identifier.
        fits = len(row) == len(names)
        labels = [names[i] if fits and field == f"_{i}" else field for i, field in enumerate(row._fields)]
        return dict(zip(labels, row, strict=True))
    if not is_pandas(row) or row.ndim != 1:
        return None
    labels = row.index.tolist()
    # For a model with one input, a Series is a column unless it has that input's name among its labels.
    if len(names) == 1 and names[0] not in labels:
        return None
    if len(set(labels)) < len(labels):
        raise InvalidInput("the row has two values under one label")
    return dict(row.items())


def _holds_records(rows: Any, names: list[str]) -> bool:
    is_sequence = isinstance(rows, list | tuple) or (
        isinstance(rows, np.ndarray) and rows.dtype.kind == "O" and rows.ndim == 1
    )
    return is_sequence and len(rows) > 0 and _as_record(rows[0], names) is not None


def _records(rows: Sequence[Any], names: list[str]) -> Table:
    """A key that a record lacks is a missing cell, as it is to pandas."""
    records = []
    keys: dict[Any, Any] = {}
    for number, row in enumerate(rows):
        record = _as_record(row, names)
        if record is None:
            raise InvalidInput(
                f"row {number}: expected a dict like the first, found {type(row).__qualname__}"
            )
        records.append(record)
        keys.update(record)
    labels = list(keys)
    return _labelled(labels, lambda position: [record.get(labels[position]) for record in records])
