"""The user's sample, and the rows that are made up in its likeness."""

import hashlib
from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput, ShapeMismatch
from modelkeep._importers._part import Fields, Input, dense, f64, is_missing, is_number, texts
from modelkeep._rows import Inputs, _column_labels
from modelkeep._tensors import Array

PROBE_ROWS = 8
_MADE_UP_TEXT = "made up"


def take_rows(rows: Any, kept: Any) -> Any:
    return rows.iloc[kept] if hasattr(rows, "iloc") else rows[kept]


def aligned(sample: Any, names: list[str], width: int | None) -> Any:
    """The sample as the estimator was fitted: a data frame of those `names`, or else as it is."""
    labels = _column_labels(sample)
    if labels is not None and not hasattr(sample, "iloc"):
        import pandas as pd

        sample = pd.DataFrame({label: np.asarray(sample[label]) for label in labels})
    elif hasattr(sample, "tocsr"):
        sample = sample.tocsr()
    elif not hasattr(sample, "iloc"):
        array = np.asarray(sample)
        sample = np.asarray(sample, dtype=object) if array.dtype.kind in "UT" else array
    if len(sample.shape) != 2 or sample.shape[0] == 0:
        raise ShapeMismatch(f"sample: expected a matrix of one row or more, found shape {list(sample.shape)}")

    if names and hasattr(sample, "iloc"):
        return sample.reindex(columns=names)
    if width is not None and sample.shape[1] != width:
        raise ShapeMismatch(f"sample: expected {width} values in each row, found {sample.shape[1]}")
    if names:
        import pandas as pd

        return pd.DataFrame(dense(sample), columns=names).infer_objects()
    return sample


def expect_columns(sample: Any, taken: Inputs) -> None:
    """A table need not have the columns that the model drops, and `aligned` fills in any that it lacks."""
    labels = set(_column_labels(sample) or taken.names)
    used = [column.name for column in taken.columns if column.name and column.type != "unused"]
    if absent := [name for name in used if name not in labels]:
        raise InvalidInput(f"sample: lacks {', '.join(map(repr, absent))}, which the model was fitted with")


class Sample:
    """Rows as an array, a sparse matrix or a pandas data frame."""

    def __init__(self, rows: Any, names: list[str]) -> None:
        self.rows = rows
        self.is_frame = hasattr(rows, "iloc")
        self.columns: list[Array] = (
            [np.asarray(column) for _, column in rows.items()] if self.is_frame else list(dense(rows).T)
        )
        self.inputs = [
            _describe(repr(names[position]) if names else str(position), column)
            for position, column in enumerate(self.columns)
        ]

    @property
    def is_single(self) -> bool:
        return any(column.dtype in (np.float16, np.float32) for column in self.columns)

    def make_up(self, taken: Inputs) -> tuple[Any, list[Array]]:
        """Random rows, none of them the sample's, in the sample's form and as columns. There may be none."""
        random = np.random.default_rng(self._seed())
        count = 8 * PROBE_ROWS
        used = [column.type != "unused" for column in taken.columns] or [True] * len(self.columns)
        columns = [
            _draw(random, count, cells, source) if is_used else np.zeros(count, dtype=_float_type(cells))
            for cells, source, is_used in zip(self.columns, self.inputs, used, strict=True)
        ]
        fresh = [row for row in range(count) if not self._holds([column[row] for column in columns], used)]
        columns = [column[fresh[:PROBE_ROWS]] for column in columns]
        return self._in_own_form(columns), columns

    def _seed(self) -> int:
        """With known draws, the rows would give away each column's least and greatest value exactly."""
        digest = hashlib.sha256()
        for cells in self.columns:
            digest.update(_numbers_in(cells).tobytes())
        return int.from_bytes(digest.digest())

    def _holds(self, row: list[Any], used: list[bool]) -> bool:
        matches = np.arange(self.rows.shape[0])
        for cell, column, is_used in zip(row, self.columns, used, strict=True):
            if is_used and len(matches) > 0:
                cells = column[matches]
                absent = _missing(cells)
                matches = matches[absent] if is_missing(cell) else matches[~absent][cells[~absent] == cell]
        return len(matches) > 0

    def _in_own_form(self, columns: list[Array]) -> Any:
        if self.is_frame:
            frame = type(self.rows)(dict(enumerate(columns)))
            for position, column in enumerate(columns):
                if column.dtype.kind == "O":
                    frame[position] = frame[position].astype(object).where(~_missing(column), column)
            return frame.set_axis(self.rows.columns, axis=1)
        matrix = np.column_stack(columns)
        return type(self.rows)(matrix) if hasattr(self.rows, "tocsr") else matrix


def stored_rows(columns: list[Array], taken: Inputs) -> Fields:
    """The fields `rows` and `texts` of the probes."""
    is_text = [column.type == "text" for column in taken.columns] or [False] * len(columns)
    positions: dict[str, int] = {}

    def as_number(cell: Any, in_text: bool) -> float:
        if is_missing(cell):
            return np.nan
        return positions.setdefault(cell, len(positions)) if in_text else float(cell)

    cells = [
        [as_number(cell, text) for cell in column] for column, text in zip(columns, is_text, strict=True)
    ]
    return {"rows": f64(cells).T} | ({"texts": texts(positions)} if any(is_text) else {})


def _missing(cells: Array) -> Array:
    if cells.dtype.kind == "O":
        return np.fromiter(map(is_missing, cells), dtype=bool, count=len(cells))
    return np.isnan(cells) if cells.dtype.kind == "f" else np.zeros(len(cells), dtype=bool)


def _describe(name: str, cells: Array) -> Input:
    if cells.dtype.kind != "O":
        return Input(name, is_text=False)
    types = set(map(type, cells))
    return Input(name, is_text=any(issubclass(one, str) for one in types), has_none=type(None) in types)


def _float_type(cells: Array) -> type[np.floating[Any]]:
    return np.float32 if cells.dtype == np.float32 else np.float64


def _numbers_in(cells: Array) -> Array:
    """The finite ones."""
    numbers = f64(cells if cells.dtype.kind in "biuf" else [cell for cell in cells if is_number(cell)])
    finite: Array = numbers[np.isfinite(numbers)]
    return finite


def _draw(random: "np.random.Generator", count: int, cells: Array, source: Input) -> Array:
    """Categories come from the model, which holds them anyway, so no text of the sample's is stored."""
    absent = _missing(cells)
    if source.is_text:
        drawn = random.choice(texts(source.categories or [_MADE_UP_TEXT]), count)
    elif source.categories:
        drawn = random.choice(f64(source.categories), count).astype(_float_type(cells))
    else:
        known = _numbers_in(cells)
        low, high = (known.min(), known.max()) if len(known) > 0 else (0.0, 1.0)
        if low == high:
            low, high = low - max(abs(low), 1) / 2, high + max(abs(high), 1) / 2
        share = random.random(count)
        drawn = ((1 - share) * low + share * high).astype(_float_type(cells))
    if absent.any():
        drawn[random.random(count) < 0.25] = cells[absent][0] if source.is_text else np.nan
    return drawn
