"""Rows that the import makes for itself, and how they are put in the sample's form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from modelkeep._importers._frames import frame_of, take_rows
from modelkeep._importers._part import Input
from modelkeep._tensors import Array


@dataclass
class Cells:
    """Rows in a form that is easy to change, whatever container they came in."""

    # A float64 matrix with a column for each input. It is NaN where a number is missing, and 0 in a column
    # that is text or unused.
    numbers: Array
    # The columns of text by position, with None for a missing cell.
    texts: dict[int, Array]

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return int(self.numbers.shape[1])

    def take(self, rows: Array) -> "Cells":
        """A copy of the rows at these positions, or of those that a boolean for each row marks."""
        return Cells(self.numbers[rows], {position: cells[rows] for position, cells in self.texts.items()})

    def put(self, rows: Any, position: int, values: Any) -> None:
        """Sets some cells of one column. None makes them missing."""
        if position in self.texts:
            self.texts[position][rows] = values
        else:
            self.numbers[rows, position] = np.nan if values is None else values


@dataclass
class Form:
    """A container, and the dtype of each of its columns of numbers."""

    # "numpy", "scipy" (sparse), "pandas", "polars", "pyarrow", or "documents" for a vector of them.
    library: str
    labels: Sequence[Any]
    dtypes: Sequence[np.dtype[Any]]
    inputs: Sequence[Input]

    @property
    def is_frame(self) -> bool:
        return self.library not in ("numpy", "scipy", "documents")

    def build(self, cells: Cells) -> Any:
        """The rows in this form, less any that it cannot hold."""
        dtypes = set(self.dtypes)
        if (
            cells.texts
            or len(dtypes) > 1
            or self.library in ("polars", "pyarrow")
            or np.dtype(object) in dtypes
            or (self.is_frame and any(source.missing_text == "none" for source in self.inputs))
        ):
            rows = self.assemble([self.column(cells, position) for position in range(cells.width)])
            return take_rows(rows, self.can_hold(cells))
        matrix = cells.numbers.astype(dtypes.pop())
        if self.library == "scipy":
            from scipy.sparse import csr_matrix

            return csr_matrix(matrix)
        if self.library == "pandas":
            from pandas import DataFrame

            return DataFrame(matrix, columns=list(self.labels))
        return matrix

    def column(self, cells: Cells, position: int) -> Array:
        """One column, with its missing cells spelled as they were when the source was fitted."""
        source = self.inputs[position]
        missing = None if source.missing_text == "none" else np.nan
        if position in cells.texts:
            return np.array([missing if cell is None else cell for cell in cells.texts[position]], object)
        numbers = cells.numbers[:, position]
        if source.missing_text != "none":
            return numbers.astype(self.dtypes[position])
        # An encoder saw None among these numbers, as it does among booleans with gaps.
        as_category = {float(category): category for category in source.categories or []}
        return np.array(
            [None if np.isnan(cell) else as_category.get(cell, cell) for cell in numbers.tolist()], object
        )

    def assemble(self, columns: Sequence[Array]) -> Any:
        if self.library == "documents":
            return columns[0]
        return frame_of(self.library, self.labels, columns) if self.is_frame else np.column_stack(columns)

    def can_hold(self, cells: Cells) -> Array:
        """Marks the rows that this form can hold. polars and pyarrow cannot spell missing text as NaN."""
        held = np.ones(len(cells), dtype=bool)
        for position, column in cells.texts.items():
            if self.library in ("polars", "pyarrow") and self.inputs[position].missing_text == "nan":
                held &= np.not_equal(column, None)  # type: ignore[call-overload]
        return held
