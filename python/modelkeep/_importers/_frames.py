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
    values = [_without_nan(column) if column.dtype == object else column for column in columns]
    if library == "pyarrow":
        return module.table([module.array(column) for column in values], names=names)
    return module.DataFrame(dict(zip(names, values, strict=True)), strict=False)


def _without_nan(cells: Array) -> list[Any]:
    """Arrow's text has only one way to be missing."""
    return [None if cell != cell else cell for cell in cells.tolist()]


def take_rows(rows: Any, kept: Array) -> Any:
    """`kept` has a boolean for each row."""
    if kept.all():
        return rows
    if is_pandas(rows):
        return rows.iloc[kept]
    return rows.filter(kept.tolist()) if hasattr(rows, "filter") else rows[kept]


def copy_of(rows: Any) -> Any:
    """Rows that an estimator with `copy=False` may change. Those of polars and pyarrow cannot be changed."""
    return rows.copy() if hasattr(rows, "copy") else rows
