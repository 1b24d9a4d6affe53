"""Hands sparse rows to C++ as they are, in the CSR layout (see SparseRows in model.h)."""

from typing import Any, NamedTuple

import numpy as np

from modelkeep._tensors import Array


class Compressed(NamedTuple):
    """C++ checks these, puts each row's columns in order, and adds up those that are repeated."""

    width: int
    starts: Array
    columns: Array
    values: Array


def is_scipy(rows: Any) -> bool:
    """Whether this is a SciPy matrix or array, of any format, with one axis or two."""
    return hasattr(type(rows), "tocsr") and rows.ndim <= 2


def of_scipy(matrix: Any, width: int | None) -> Compressed:
    """A vector is one row, or one column if that is the `width`. A CSR matrix is not copied."""
    if matrix.ndim == 1:
        matrix = matrix.tocoo().reshape((-1, 1) if width == 1 else (1, -1))
    matrix = matrix.tocsr()
    return Compressed(matrix.shape[1], matrix.indptr, matrix.indices, matrix.data)


def of_columns(columns: list[Any]) -> Compressed | None:
    """pandas' sparse arrays side by side, or None if one matrix cannot stand for them."""
    dtypes = {column.dtype for column in columns}
    codes = {dtype.subtype.char for dtype in dtypes}
    # A narrow float beside another dtype would lose the precision in which a step works on it.
    takes_dtypes = codes <= set("dqlihbQLIHB?") or codes == {"f"}
    if not columns or not takes_dtypes or not all(_is_zero(dtype.fill_value) for dtype in dtypes):
        return None
    values = np.concatenate([column.sp_values for column in columns])
    rows = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    places = np.repeat(np.arange(len(columns)), [len(column.sp_values) for column in columns])
    kept = np.flatnonzero(values)
    kept = kept[np.argsort(rows[kept], kind="stable")]
    starts = np.searchsorted(rows[kept], np.arange(len(columns[0]) + 1))
    return Compressed(len(columns), starts, places[kept], values[kept])


def _is_zero(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_) and bool(value == 0)
