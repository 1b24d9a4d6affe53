"""One view of the many sorts of table that Python has: each gives its labels, and a column by position."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from modelkeep._errors import InvalidInput, warn

# Up to this many, it is quicker to ask each column of a frame for its dtype than to ask the frame.
_FEW_COLUMNS = 32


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
    if not hasattr(kind, "__arrow_c_stream__") or is_pandas(rows):
        return False
    # A single column is a table too if its values are records.
    is_column = kind.__name__ in ("Series", "ChunkedArray")
    return not is_column or str(rows.dtype if kind.__name__ == "Series" else rows.type).lower().startswith(
        "struct"
    )


def as_table(rows: Any, names: list[str]) -> Table | None:
    """`rows` as a Table, or None if their columns have no labels. `names` are those of the model's inputs."""
    if hasattr(type(rows), "toarray"):
        return None
    if hasattr(type(rows), "collect_schema") and not is_arrow(rows):
        raise InvalidInput("this is a lazy frame; call its collect() first")
    if isinstance(rows, Mapping):
        columns = list(rows.values())
        _expect_one_index([column for column in columns if is_pandas(column)])
        return _labelled(list(rows), columns.__getitem__)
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


def arrays_of_frame(frame: Any) -> tuple[Table, list[Any]]:
    """A pandas frame as a Table whose columns may be bare arrays, and their dtypes.

    pandas takes longer to wrap one column in a Series than a model takes to answer a row. The method that
    skips this is a private one, so a frame that lacks it is read in the ordinary way.
    """
    table = _frame(frame)
    if not hasattr(type(frame), "_get_column_array"):
        return table, frame.dtypes.tolist()
    if len(table.labels) > _FEW_COLUMNS:
        return table._replace(column=frame._get_column_array), frame.dtypes.tolist()
    arrays = [frame._get_column_array(position) for position in range(len(table.labels))]
    return table._replace(column=arrays.__getitem__), [array.dtype for array in arrays]


def _expect_one_index(series: list[Any]) -> None:
    """pandas would line such columns up by their labels, and here they would be taken in order."""
    if not all(one.index.equals(series[0].index) for one in series[1:]):
        raise InvalidInput(
            "the columns are pandas Series with different indexes; make a DataFrame of them first"
        )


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
    """One row that has labels of its own: a dict, a named tuple, a database's row, or a Series."""
    if isinstance(row, Mapping):
        return row
    if not names:
        return None
    if hasattr(row, "_fields") or hasattr(row, "__fields__"):
        return dict(
            zip(_field_names(getattr(row, "_fields", None) or row.__fields__, names), row, strict=True)
        )
    if isinstance(row, np.void) and row.dtype.names:
        return {label: row[label] for label in row.dtype.names}
    # The rows of sqlite3 and of other database drivers have keys, though they are no mappings.
    if hasattr(row, "keys") and not is_pandas(row):
        return {label: row[label] for label in row.keys()}  # noqa: SIM118
    if not is_pandas(row) or row.ndim != 1:
        return None
    labels = row.index.tolist()
    # For a model with one input, a Series is a column unless it has that input's name among its labels.
    if len(names) == 1 and names[0] not in labels:
        return None
    if len(set(labels)) < len(labels):
        raise InvalidInput("the row has two values under one label")
    # Unlike `items`, this keeps a float32 as one.
    return dict(zip(labels, row.to_numpy(), strict=True))


def _field_names(fields: Sequence[str], names: list[str]) -> list[str]:
    """A named tuple has `_2` in place of a third name that is no identifier, such as "petal width"."""
    lost = [index for index, field in enumerate(fields) if field == f"_{index}" and len(fields) == len(names)]
    if len(lost) > 1:
        warn(
            "these named tuples have lost some of their names, so those values are taken in the model's "
            "order; pass the frame, or its to_dict('records'), to match them by name"
        )
    return [names[index] if index in lost else field for index, field in enumerate(fields)]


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
