"""Arrays, lists and data frames as the rows that cross into C++ (see python/src/rows.h)."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from modelkeep._errors import InvalidInput, ShapeMismatch
from modelkeep._tensors import Array

# An array, nested lists, a sparse matrix, a dict of columns, or a data frame such as pandas' or Arrow's.
Rows: TypeAlias = Any
Columns: TypeAlias = list[tuple[str, Array]]

NUMBER_CODES = "dfqlihbQLIHB?e"


class ColumnSpec(NamedTuple):
    """One input of a model. An "unused" one was there in training and may be left out."""

    name: str
    type: Literal["number", "text", "unused"]


class Inputs(NamedTuple):
    """What a model takes. `columns` is empty if it stores neither names nor types."""

    width: int | None = None
    columns: tuple[ColumnSpec, ...] = ()

    @property
    def names(self) -> list[str]:
        """The names of all columns, or none if the model takes them in order."""
        return [column.name for column in self.columns] if self.columns and self.columns[0].name else []


def prepare(rows: Rows, inputs: Inputs) -> Array | Columns:
    if _is_named_row(rows) and inputs.names and (inputs.width != 1 or inputs.names[0] in rows):
        rows = dict(rows.items())
    labels = _column_labels(rows)
    if labels is not None:
        return _from_table(rows, labels, inputs)
    array = _as_array(rows)
    return _split(array, inputs) if array.dtype.kind == "O" else array


def as_matrix(rows: Rows, inputs: Inputs) -> Array:
    prepared = prepare(rows, inputs)
    if isinstance(prepared, list):
        return as_targets(np.column_stack([values for _, values in prepared]))
    return prepared


def as_targets(targets: Any) -> Array:
    """Numbers or labels as one array."""
    array = _as_array(targets)
    if array.dtype.kind == "O" and not any(isinstance(cell, str) for cell in array.flat):
        return _as_array(array.tolist())
    return array


def _is_pandas(rows: Rows) -> bool:
    return hasattr(type(rows), "iloc")


def _is_named_row(rows: Rows) -> bool:
    """A pandas Series that is one row of a frame, as `iloc` and `iterrows` give them."""
    return _is_pandas(rows) and rows.ndim == 1 and len(rows) > 0 and isinstance(rows.index[0], str)


def _column_labels(rows: Rows) -> list[Any] | None:
    if isinstance(rows, Mapping):
        return list(rows)
    if isinstance(rows, np.ndarray):
        return list(rows.dtype.names) if rows.dtype.names else None
    if _is_pandas(rows):
        return list(rows.columns.tolist()) if rows.ndim == 2 else None
    labels = getattr(rows, "column_names", None) or getattr(rows, "columns", None)
    return None if labels is None else list(labels)


def _as_array(values: Any) -> Array:
    """An array of numbers, or else of objects."""
    if hasattr(type(values), "toarray"):
        values = values.toarray()
    if isinstance(values, np.ndarray) and type(values) is not np.ndarray and np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), np.array(None), np.asarray(values))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ShapeMismatch(f"expected rows of equal length: {error}") from None
    if array.dtype.kind in "OUT":
        # From the source again, since NumPy turns the numbers among a list's text into text.
        return np.asarray(values, dtype=object)
    if array.dtype.char in NUMBER_CODES:
        return array
    if array.dtype.kind in "cmMS" or not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise InvalidInput(f"expected numbers or text, found {array.dtype}")
    return array.astype(np.float64)


def _split(cells: Array, inputs: Inputs) -> Array | Columns:
    if cells.size > 0 and isinstance(cells.flat[0], Mapping):
        raise InvalidInput("expected rows of values, found a dict for each row; make a data frame of them")
    if cells.ndim == 1:
        cells = cells[:, np.newaxis] if inputs.width == 1 else cells[np.newaxis]
    if cells.ndim != 2:
        found = type(cells.item()).__name__ if cells.ndim == 0 else f"objects of shape {list(cells.shape)}"
        raise ShapeMismatch(f"expected a matrix with a row for each sample, found {found}")
    return _in_order(list(cells.T), inputs)


def _in_order(columns: list[Any], inputs: Inputs) -> Columns:
    if inputs.width is not None and len(columns) != inputs.width:
        raise ShapeMismatch(f"expected {inputs.width} values in each row, found {len(columns)}")
    names = inputs.names or [str(position) for position in range(len(columns))]
    unused = {position for position, column in enumerate(inputs.columns) if column.type == "unused"}
    return [
        (name, np.zeros(len(values)) if position in unused else _column(name, values))
        for position, (name, values) in enumerate(zip(names, columns, strict=True))
    ]


def _column(name: str, values: Any) -> Array:
    try:
        array = np.atleast_1d(_as_array(values))
    except InvalidInput as error:
        raise InvalidInput(f"column {name!r}: {error}") from None
    if array.ndim != 1:
        raise ShapeMismatch(
            f"column {name!r}: expected a value for each row, found shape {list(array.shape)}"
        )
    return array


def _from_table(table: Any, labels: list[Any], inputs: Inputs) -> Array | Columns:
    if not inputs.names or not any(isinstance(label, str | tuple) for label in labels):
        if not _is_pandas(table):
            return _in_order([table[label] for label in labels], inputs)
        matrix = _numbers_of_frame(table)
        return matrix if matrix is not None else _in_order([values for _, values in table.items()], inputs)

    wanted = [column.name for column in inputs.columns if column.type != "unused"]
    if labels != wanted:
        _expect_once_each(wanted, labels)
    if all(column.type == "number" for column in inputs.columns):
        matrix = _numbers_by_name(table, labels, wanted)
        if matrix is not None:
            return matrix
    if not wanted:
        return [("", np.zeros(len(table[labels[0]])))]
    return [(name, _column(name, table[name])) for name in wanted]


def _numbers_by_name(table: Any, labels: list[Any], wanted: list[str]) -> Array | None:
    """The wanted columns, if they convert as a whole, which is far quicker than one by one."""
    if isinstance(table, dict):
        row = [table[name] for name in wanted]
        return np.array([row], np.float64) if all(isinstance(cell, float | int) for cell in row) else None
    if not _is_pandas(table):
        return None
    if len(labels) > len(wanted):
        return _numbers_of_frame(table[wanted])
    matrix = _numbers_of_frame(table)
    if matrix is None or labels == wanted:
        return matrix
    positions = {label: position for position, label in enumerate(labels)}
    return matrix[:, [positions[name] for name in wanted]]


def _numbers_of_frame(frame: Any) -> Array | None:
    if all(isinstance(dtype, np.dtype) and dtype.char in "dfqlihbQLIHB" for dtype in set(frame.dtypes)):
        matrix: Array = frame.to_numpy()
        return matrix
    return None


def _expect_once_each(wanted: list[str], labels: list[Any]) -> None:
    counts = Counter(labels)
    if missing := [name for name in wanted if counts[name] == 0]:
        more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
        noun = "column" if len(missing) == 1 else "columns"
        raise InvalidInput(f"the table lacks the {noun} {', '.join(map(repr, missing[:10]))}{more}")
    for name in wanted:
        if counts[name] > 1:
            raise InvalidInput(f"the table has {counts[name]} columns named {name!r}")
