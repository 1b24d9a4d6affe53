"""Turns the rows that a user passes into the arrays that cross into C++ (see python/src/rows.h).

Which column serves which input is decided in C++, by the same code as for a CSV file. Only the columns that
the model needs are then converted, and numbers are not copied where their layout allows.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from modelkeep import _native, _sparse
from modelkeep._errors import InvalidInput, ShapeMismatch, StructureMismatch
from modelkeep._tables import Table, arrays_of_frame, as_table, is_arrow, is_pandas
from modelkeep._tensors import Array

# An array, nested lists, a sparse matrix, a dict of columns, a list of dicts, or a data frame.
Rows: TypeAlias = Any
Columns: TypeAlias = list[tuple[str, Array]]
Storage: TypeAlias = Literal["plain", "nullable", "categorical"]

NUMBER_CODES = "dfqlihbQLIHB?e"
# A mix of these dtypes is worked on as float64, so nothing is lost by joining them in one array.
_WIDE_CODES = "dqliQLI"
# With fewer rows than this, a frame is small enough to be copied row by row at once.
_BLOCK_ROWS = 256
# With more, fetching each column from pandas costs less than copying it.
_LONG_ROWS = 16384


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
        names = [column.name for column in self.columns]
        return names if any(names) else []


class Prepared(NamedTuple):
    """A matrix, or a column for each input, and what held them (see Container in table.h)."""

    values: Array | _sparse.Compressed | Columns
    container: Literal["plain", "sparse_matrix", "data_frame", "arrow"] = "plain"
    # How pandas held each column (see ColumnStorage in table.h). It may be empty if all are plain.
    storage: tuple[Storage, ...] = ()


def prepare(rows: Rows, inputs: Inputs, *, keeps_sparse: bool = True) -> Prepared:
    if keeps_sparse and _sparse.is_scipy(rows):
        matrix = _sparse.of_scipy(rows, inputs.width)
        return Prepared(matrix._replace(values=as_array(matrix.values)), "sparse_matrix")
    if is_pandas(rows) and rows.ndim == 2:
        return _from_frame(rows, inputs, keeps_sparse)
    if is_arrow(rows):
        return Prepared(_named(read_arrow(rows.__arrow_c_stream__(), inputs), inputs), "arrow")
    if table := as_table(rows, inputs.names):
        return _from_table(rows, table, [], inputs)
    array = as_array(rows)
    is_list_of_floats = array.dtype.kind == "f" and isinstance(rows, list | tuple)
    if is_list_of_floats and any(column.type == "text" for column in inputs.columns):
        # NumPy has made floats of any integers that stand for categories.
        array = np.asarray(rows, dtype=object)
    if array.dtype.kind != "O":
        if hasattr(type(rows), "toarray"):
            return Prepared(array, "sparse_matrix")
        return Prepared(array, "arrow" if isinstance(rows, list | tuple) else "plain")
    cells = as_2d(array, inputs.width)
    columns = Table([""] * cells.shape[1], lambda position: cells[:, position], has_own_labels=False)
    return _from_table(cells, columns, [], inputs)


def as_matrix(rows: Rows, inputs: Inputs) -> Array:
    values: Any = prepare(rows, inputs, keeps_sparse=False).values
    return (
        as_targets(np.column_stack([column for _, column in values])) if isinstance(values, list) else values
    )


def as_targets(targets: Any) -> Array:
    """Numbers or labels as one array."""
    array = as_array(targets)
    if array.dtype.kind == "O" and not any(isinstance(cell, str) for cell in array.flat):
        return as_array(array.tolist())
    return array


def targets_by_name(targets: Any, names: list[str], *, may_widen: bool = False) -> Array:
    """Like `as_targets`, but labelled columns that include all of `names` are taken by name.

    With `may_widen`, a table that has another number of columns stands for new targets, and is taken whole.
    """
    is_column = is_pandas(targets) and targets.ndim == 1 and not any(name in targets.index for name in names)
    table = as_table(targets, names) if names and not is_column else None
    if table is None:
        return as_targets(targets)
    positions: list[int | None] = list(range(len(table.labels)))
    if not may_widen or len(positions) == len(names):
        try:
            positions = match(table, Inputs(len(names), tuple(ColumnSpec(name, "number") for name in names)))
        except (InvalidInput, StructureMismatch):
            for label, name in zip(table.labels, names, strict=False):
                if label != name and label in names:
                    raise InvalidInput(
                        f"the column {label!r} is in the place of the target {name!r}; "
                        "label the columns with the model's targets, or pass an array"
                    ) from None
    if positions == list(range(len(table.labels))) and not isinstance(targets, Mapping):
        return as_targets(targets)
    columns = [as_column(table.labels[at], table.column(at)) for at in positions if at is not None]
    return as_targets(np.column_stack(columns))


def match(table: Table, inputs: Inputs) -> list[int | None]:
    """For each input, the position of its column in the table. An unused input may have none."""
    names = inputs.names
    if names and table.labels == names:
        return list(range(len(names)))
    # Labels that only count the columns are names after all if the model's own names are those numbers.
    if names and not table.has_own_labels and not set(names) <= set(table.labels):
        inputs = Inputs(inputs.width)
    return _native.match_columns(inputs, table.labels)


def read_arrow(capsule: object, inputs: Inputs) -> list[Array]:
    """All the rows of an Arrow stream, as an array for each input. Missing text is None."""
    return [np.concatenate(chunks) for chunks in zip(*_native.read_arrow(capsule, inputs), strict=True)]


def arrow_table(rows: Rows) -> tuple[Table, list[str]]:
    """Every column of an Arrow table, and the type of each. Those that are "unused" are not read."""
    capsule = rows.__arrow_c_stream__()
    described = _native.arrow_columns(capsule)
    in_order = tuple(ColumnSpec("", kind) for _, kind in described)
    columns = read_arrow(capsule, Inputs(len(in_order), in_order))
    return Table([name for name, _ in described], columns.__getitem__), [kind for _, kind in described]


def as_array(values: Any) -> Array:
    """An array of numbers, or else of objects."""
    if hasattr(type(values), "toarray"):
        values = _dense(values)
    elif hasattr(type(values), "to_pylist") and (values.null_count or hasattr(values.type, "index_type")):
        # NumPy would get a category in place of a null from one of pyarrow's dictionary columns.
        values = values.to_pylist()
    if isinstance(values, np.ndarray) and type(values) is not np.ndarray and np.ma.is_masked(values):
        missing = np.array(np.nan, values.dtype) if values.dtype.kind == "f" else np.array(None)
        return np.where(np.ma.getmaskarray(values), missing, np.asarray(values))
    if isinstance(values, list | tuple) and values and isinstance(values[0], str):
        # NumPy would first give every text the room that the longest needs.
        return np.asarray(values, dtype=object)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ShapeMismatch(f"expected rows of equal length: {error}") from None
    if array.dtype.kind == "O" and hasattr(values, "dtype"):
        return array
    if array.dtype.kind in "OUT":
        # Convert the original again, since NumPy has turned any numbers among a list's text into text.
        return np.asarray(values, dtype=object)
    if array.dtype.char in NUMBER_CODES:
        return array
    if array.dtype.kind in "cmMS" or not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise InvalidInput(f"expected numbers or text, found {array.dtype}")
    return array.astype(np.float64)


def as_2d(cells: Array, width: int | None) -> Array:
    """A vector is one row, or one column if that is the `width`."""
    if cells.ndim == 1:
        return cells[:, np.newaxis] if width == 1 else cells[np.newaxis]
    if cells.ndim != 2:
        found = type(cells.item()).__name__ if cells.ndim == 0 else f"shape {list(cells.shape)}"
        raise ShapeMismatch(f"expected a matrix with a row for each sample, found {found}")
    return cells


def as_column(name: str, values: Any) -> Array:
    try:
        array = np.atleast_1d(as_array(values))
    except InvalidInput as error:
        raise InvalidInput(f"column {name!r}: {error}") from None
    if array.ndim != 1:
        raise ShapeMismatch(
            f"column {name!r}: expected a value for each row, found shape {list(array.shape)}"
        )
    return array


def _as_categories(name: str, values: Any) -> Array:
    """A column for a text input. Some models take integers there, so integers must stay integers."""
    cells = as_column(name, values if not is_pandas(values) else np.asarray(values))
    is_whole = cells.dtype.kind == "O" and all(
        isinstance(cell, int | np.integer | np.bool_) for cell in cells
    )
    return np.asarray(cells.tolist()) if is_whole and len(cells) else cells


def _dense(matrix: Any) -> Array:
    """A zero that the matrix stores becomes -0.0, since some models take only an absent entry as missing."""
    dense: Array = matrix.toarray()
    if np.count_nonzero(dense) < matrix.nnz:
        stored = matrix.tocoo()
        dense = dense if dense.dtype.kind == "f" else dense.astype(np.float64)
        cells, places = np.atleast_2d(dense), (stored.row, stored.col)
        cells[places] = np.where(cells[places] == 0, -0.0, cells[places])
    return dense


def _named(columns: list[Array], inputs: Inputs) -> Columns:
    return list(zip(inputs.names or map(str, range(len(columns))), columns, strict=True))


def _from_frame(frame: Any, inputs: Inputs, keeps_sparse: bool) -> Prepared:
    table, dtypes = arrays_of_frame(frame)
    if not dtypes or not all(type(dtype).__name__ == "SparseDtype" for dtype in dtypes):
        return _from_table(frame, table, dtypes, inputs)
    positions = match(table, inputs)
    if keeps_sparse and None not in positions and all(column.type != "text" for column in inputs.columns):
        columns = [table.column(position) for position in positions if position is not None]
        if matrix := _sparse.of_columns([getattr(column, "array", column) for column in columns]):
            return Prepared(matrix, "sparse_matrix")
    return Prepared(prepare(frame.sparse.to_dense(), inputs).values, "sparse_matrix")


def _from_table(rows: Rows, table: Table, dtypes: list[Any], inputs: Inputs) -> Prepared:
    """`dtypes` are those of a pandas frame's columns, and are empty for any other table."""
    positions = match(table, inputs)
    if all(column.type == "number" for column in inputs.columns):
        numbers = _numbers_of_frame(rows, dtypes, positions) if dtypes else _one_row(rows, table, positions)
        if numbers is not None:
            is_block = len(numbers) < _BLOCK_ROWS or numbers.flags.c_contiguous
            return Prepared(numbers if is_block else _named(list(numbers.T), inputs), "data_frame")

    names = inputs.names or [str(position) for position in range(len(positions))]
    texts = {index for index, column in enumerate(inputs.columns) if column.type == "text"}
    used = {
        index: (_as_categories if index in texts else as_column)(names[index], table.column(position))
        for index, position in enumerate(positions)
        if position is not None and not (inputs.columns and inputs.columns[index].type == "unused")
    }
    storage = tuple("plain" if at is None else _storage(dtypes[at]) for at in positions) if dtypes else ()
    if len(used) == len(positions):
        return Prepared(_named(list(used.values()), inputs), "data_frame", storage)
    count = len(next(iter(used.values())) if used else np.atleast_1d(table.column(0)))

    def stand_in(position: int | None) -> Array:
        """An unused column is never converted, but its dtype can decide the precision of a step."""
        dtype: Any = None
        if position is not None:
            dtype = (
                dtypes[position] if dtypes else getattr(table.column(position), "dtype", np.dtype(np.float64))
            )
        if hasattr(dtype, "categories"):
            dtype = dtype.categories.dtype
        if isinstance(dtype, np.dtype) and dtype.char in NUMBER_CODES:
            return np.zeros(count, dtype)
        return np.zeros(count, bool if dtype is None else np.float64)

    columns = [
        used[index] if index in used else stand_in(position) for index, position in enumerate(positions)
    ]
    return Prepared(_named(columns, inputs), "data_frame", storage)


def _storage(dtype: Any) -> Storage:
    if isinstance(dtype, np.dtype):
        return "plain"
    # A sparse column among dense ones is treated as a categorical one is.
    return "categorical" if type(dtype).__name__ in ("CategoricalDtype", "SparseDtype") else "nullable"


def _one_row(rows: Rows, table: Table, positions: list[int | None]) -> Array | None:
    """A dict of plain numbers as one row, which is far quicker than making a column of each."""
    if not isinstance(rows, dict) or not positions:
        return None
    row = [table.column(position) for position in positions if position is not None]
    return np.array([row], np.float64) if all(isinstance(cell, float | int) for cell in row) else None


def _numbers_of_frame(frame: Any, dtypes: list[Any], positions: list[int | None]) -> Array | None:
    """The wanted columns as one matrix, if that loses no dtype and is quicker than fetching each."""
    wanted = [position for position in positions if position is not None]
    distinct = {dtypes[position] for position in wanted}
    codes = _WIDE_CODES if len(distinct) > 1 else NUMBER_CODES
    if not all(isinstance(dtype, np.dtype) and dtype.char in codes for dtype in distinct):
        return None
    if len(frame) > _LONG_ROWS and np.asarray(frame.iloc[:, wanted[0]]).flags.c_contiguous:
        return None
    if len(wanted) < len(dtypes):
        frame, wanted = frame.iloc[:, wanted], list(range(len(wanted)))
    matrix: Array = frame.to_numpy()
    return matrix if wanted == list(range(len(wanted))) else matrix[:, wanted]
