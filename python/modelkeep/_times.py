"""Prepares dates and durations for a model whose field `times` says that it takes them.

NumPy's and pandas' times become counts of the model's unit. Python's own become text, which the library reads
as it does in a CSV file (see src/core/times.h).
"""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput
from modelkeep._rows import Inputs, Rows, as_2d, match
from modelkeep._tables import as_table, is_arrow, is_pandas
from modelkeep._tensors import Array

Time = Mapping[str, Any]
_TIME_TYPES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


def as_times(values: Any) -> Array | None:
    """The values as an array of NumPy's times, in UTC if they have a zone, or None if they are no such."""
    dtype: Any = getattr(values, "dtype", None)
    if getattr(dtype, "kind", "") not in ("m", "M"):
        return None
    if type(dtype).__name__ == "ArrowDtype":
        return np.asarray(values.array.__arrow_array__())
    return np.asarray(values, f"datetime64[{dtype.unit}]" if hasattr(dtype, "tz") else None)


def counts_of(times: Array, unit: np.dtype[Any]) -> Array:
    """How many of `unit` each time is. A missing one is NaN."""
    ratio = _length(times.dtype) / _length(unit)
    counts = times.astype(np.int64).astype(np.float64)
    return np.where(np.isnat(times), np.nan, counts * ratio if ratio >= 1 else counts / round(1 / ratio))


def _length(unit: np.dtype[Any]) -> Any:
    name, multiple = np.datetime_data(unit)
    return np.timedelta64(multiple, name) / np.timedelta64(1, "ns")  # type: ignore[call-overload]


def with_counted_times(rows: Rows, inputs: Inputs, times: Sequence[Time]) -> Rows:
    """The rows with numbers or text in each of the columns that `times` lists. The library reads Arrow's."""
    if is_arrow(rows) or hasattr(type(rows), "toarray"):
        return rows
    if table := as_table(rows, inputs.names):
        positions: Sequence[int | None] = match(table, inputs)
        columns = [table.column(position) for position in range(len(table.labels))]
    else:
        matrix = as_2d(rows if isinstance(rows, np.ndarray) else np.asarray(rows, object), inputs.width)
        if matrix.dtype.kind not in "mMO" or matrix.shape[1] != inputs.width:
            return rows
        positions, columns = range(matrix.shape[1]), list(matrix.T)
    is_frame = is_pandas(rows) and rows.ndim == 2
    changed = rows.copy(deep=False) if is_frame else None
    for time in times:
        if (position := positions[time["column"]]) is not None:
            name = inputs.names[time["column"]] if inputs.names else time["column"]
            columns[position] = _converted(columns[position], time, f"column {name!r}")
            if changed is not None:
                changed.isetitem(position, columns[position])
    if changed is not None:
        return changed
    labels = table.labels if table and table.has_own_labels else range(len(columns))
    return dict(zip(labels, columns, strict=True))


def _converted(values: Any, time: Time, place: str) -> Any:
    given = as_times(values)
    if given is None:
        if getattr(getattr(values, "dtype", None), "kind", "O") in "iuf":
            return values
        cells = np.atleast_1d(np.asarray(values, object))
        # With no text among them, missing cells would pass for numbers and not get the model's own value.
        if all(cell is None or (isinstance(cell, float) and np.isnan(cell)) for cell in cells):
            return np.full(len(cells), "NaT", object)
        return np.array([_spelled(cell) for cell in cells], object)
    unit = np.dtype(time["unit"])
    sorts = {"M": "a date", "m": "a duration"}
    if given.dtype.kind != unit.kind or np.datetime_data(given.dtype)[0] in ("Y", "M"):
        raise InvalidInput(f"{place}: expected {sorts[unit.kind]}, found {given.dtype}")
    counts = np.atleast_1d(counts_of(given, unit))
    if "missing" in time:
        return np.where(np.isnan(counts), time["missing"], counts)
    if np.isnan(counts).any():
        row = int(np.isnan(counts).argmax())
        raise InvalidInput(f"row {row}, {place}: expected {sorts[unit.kind]}, found a missing value")
    return counts


def _spelled(cell: Any) -> Any:
    return str(cell) if isinstance(cell, _TIME_TYPES) else cell
