"""Builds and slices the containers in which scikit-learn is given rows, in whichever library is there."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from modelkeep._tables import is_pandas
from modelkeep._tensors import Array


def first_installed(libraries: Sequence[str]) -> str | None:
    for library in libraries:
        try:
            importlib.import_module(library)
        except ImportError:
            continue
        return library
    return None


def frame_of(library: str, labels: Sequence[Any], columns: Sequence[Any]) -> Any:
    """A table of pandas, polars or pyarrow. Columns of objects keep their None and NaN where it can."""
    module = importlib.import_module(library)
    if library == "pandas":
        # pandas would otherwise make text columns its own `str`, in which None becomes NaN.
        kept = [
            module.Series(column, dtype=object)
            if isinstance(column, np.ndarray) and column.dtype == object
            else column
            for column in columns
        ]
        return module.DataFrame(dict(enumerate(kept))).set_axis(list(labels), axis=1)
    names = [str(label) for label in labels]
    if library == "pyarrow":
        arrays = [module.array(*_for_arrow(column, module.string())) for column in columns]
        return module.table(arrays, names=names)
    # A name stays empty only as the key of a dict.
    series = [module.Series("", *_for_arrow(column, module.String), strict=False) for column in columns]
    return module.DataFrame(dict(zip(names, series, strict=True)))


def _for_arrow(column: Array, text_type: Any) -> tuple[Any, Any]:
    """A column's values, and its type if they do not show it. Arrow has only one way to be missing."""
    if column.dtype != object:
        return column, None
    cells = [None if cell != cell else cell for cell in column.tolist()]
    return cells, text_type if all(cell is None for cell in cells) else None


def take_rows(rows: Any, kept: Array) -> Any:
    """`kept` has a boolean for each row."""
    if kept.all():
        return rows
    if is_pandas(rows):
        return rows.iloc[kept]
    return rows.filter(kept.tolist()) if hasattr(rows, "filter") else rows[kept]


def take_columns(rows: Any, positions: Any) -> Any:
    from sklearn.utils import _safe_indexing

    return _safe_indexing(rows, [int(position) for position in positions], axis=1)


def copy_of(rows: Any) -> Any:
    """Rows that an estimator with `copy=False` may change. Those of polars and pyarrow cannot be changed."""
    return rows.copy() if hasattr(rows, "copy") else rows
