"""The user's sample, in the form that the source library takes.

A sample may be anything that `predict` takes. It is read twice over: first loosely, since it takes the
conversion to learn which columns the model uses, and then against the converted model.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from modelkeep import _rows
from modelkeep._errors import InvalidInput, ShapeMismatch, warn
from modelkeep._importers._cells import Cells, Form
from modelkeep._importers._frames import first_installed, frame_of, take_rows
from modelkeep._importers._part import Input, f64, is_missing, sklearn_release
from modelkeep._rows import ColumnSpec, Inputs
from modelkeep._tables import Table, as_table, is_arrow, is_pandas
from modelkeep._tensors import Array

# A wider table of numbers is held as one matrix, since work on each column would make the import slow.
_MAX_SEPARATE_COLUMNS = 1024
# The hard rows and the probes are made from the first rows of a sparse sample, up to this many cells.
_MAX_SPELLED_OUT_CELLS = 1 << 20


@contextmanager
def naming_the_sample() -> Iterator[None]:
    try:
        yield
    except (InvalidInput, ShapeMismatch) as error:
        error.args = (f"sample: {error}",)
        raise


class Sample:
    def __init__(self, given: Any, names: list[str], width: int | None) -> None:
        """`names` and `width` describe the rows that the source was fitted with."""
        self._names, self._given, self._knows_width = names, given, width is not None
        self._library = type(given).__module__.partition(".")[0]
        self.is_arrow = is_arrow(given)
        # A sample is held either as one matrix, or as a table and the columns that were matched in it.
        self._matrix: Any = None
        self._table = _rows.arrow_table(given)[0] if self.is_arrow else as_table(given, names)
        self._positions: list[int | None] = []
        self._columns: list[Any] = []
        if self._table is None:
            self._matrix = _read_matrix(given, width)
            count, width = self._matrix.shape
        else:
            # Until the model is known, any column may be one that it does not use.
            optional = tuple(ColumnSpec(name, "unused") for name in names)
            self._positions = _rows.match(self._table, Inputs(width, optional))
            self._matrix = self._wide_matrix(self._table)
            self._columns = self._pick(self._table) if self._matrix is None else []
            count, width = (
                (len(self._columns[0]), len(self._columns)) if self._columns else self._matrix.shape
            )
        if count == 0:
            raise ShapeMismatch(f"expected a matrix of one row or more, found shape {[count, width]}")
        self.count: int = count
        self.inputs = [Input(repr(name)) for name in names] or [Input(str(index)) for index in range(width)]
        for position in self._object_positions():
            _describe(self.inputs[position], self._column(position))
        for source in self.inputs if self.is_arrow else []:
            source.has_only_none = True
        for source, column in zip(self.inputs, self._columns, strict=False):
            if hasattr(column.dtype, "categories"):
                source.category_dtype = column.dtype

    @property
    def positions(self) -> Sequence[int | None]:
        """For each input, the position of its column in the sample."""
        return self._positions or range(len(self.inputs))

    def for_model(self, taken: Inputs, *, needs_labels: bool = True) -> tuple[Any, Cells, Form]:
        """The sample as rows for the source, the same as Cells, and the Form that makes more such rows.

        The Cells of a sparse sample may be only its first rows.
        `needs_labels` is false if a source that was fitted with names also takes an array.
        """
        if self._table is not None and self._matrix is None:
            self._expect_columns(self._table, taken)
        form = self._form(needs_labels)
        cells = self._cells(taken, only_first=form.library == "scipy")
        for position, column in cells.texts.items():
            if self.inputs[position].terms and not all(isinstance(cell, str | None) for cell in column):
                raise InvalidInput(f"column {self.inputs[position].name}: expected documents of type str")
        if form.library == "documents":
            return form.build(cells), cells, form
        if self._matrix is not None:
            return self._matrix if not form.is_frame else form.build(cells), cells, form
        if form.library == "pandas" and is_pandas(self._given) and self._given.ndim == 2:
            columns = [self._as_fitted(position, cells, form) for position in range(cells.width)]
            return frame_of("pandas", form.labels, columns), cells, form
        if not self.is_arrow:
            return form.build(cells), cells, form
        # Integers and booleans keep their dtype, which can decide the precision of a step.
        columns = [form.column(cells, position) if column.dtype.kind in "Of" else column
                   for position, column in enumerate(self._columns)]  # fmt: skip
        rows = form.assemble(columns)
        return take_rows(rows, form.can_hold(cells)), cells, form

    def _as_fitted(self, position: int, cells: Cells, form: Form) -> Any:
        """A column of the user's frame, but with its missing cells spelled as they were in training."""
        column, source = self._columns[position], self.inputs[position]
        if type(column.dtype).__name__ == "ArrowDtype":
            return form.column(cells, position)
        if position not in cells.texts or source.missing_text is None or hasattr(column.dtype, "categories"):
            return column
        if source.has_none and source.missing_text == "nan":
            warn(f"modelkeep takes None in column {source.name} for NaN, which scikit-learn does not")
        return form.column(cells, position)

    def _wide_matrix(self, table: Table) -> Array | None:
        positions = [position for position in self._positions if position is not None]
        if len(positions) <= _MAX_SEPARATE_COLUMNS or len(positions) < len(self._positions):
            return None
        if is_pandas(self._given):
            matrix: Array = self._given.iloc[:, positions].to_numpy()
        else:
            columns = [np.atleast_1d(table.column(position)) for position in positions]
            if len({column.shape for column in columns}) > 1:
                return None
            matrix = np.array(columns).T
        return matrix if matrix.dtype.kind in "biuf" else None

    def _expect_columns(self, table: Table, taken: Inputs) -> None:
        labels = set(table.labels)
        used = (column.type != "unused" for column in taken.columns)
        wanted = zip(taken.names, used, self._positions, strict=False)
        if absent := [name for name, is_used, at in wanted if is_used and at is None and name not in labels]:
            raise InvalidInput(f"lacks {', '.join(map(repr, absent[:10]))}, which the model was fitted with")
        # This refuses a used column that the table has twice.
        _rows.match(table, taken)

    def _pick(self, table: Table) -> list[Any]:
        """The column for each input. One that is absent, or that holds neither numbers nor text, is NaN."""
        is_frame = is_pandas(self._given) and self._given.ndim == 2
        found: list[Any] = []
        for position in self._positions:
            values = None if position is None else table.column(position)
            if values is not None:
                values = values.reset_index(drop=True) if is_frame else _readable(values)
            found.append(values)
        counts = {len(values) for values in found if values is not None}
        if len(counts) > 1:
            raise InvalidInput("the columns differ in length")
        absent = np.full(counts.pop() if counts else 1, np.nan)
        return [absent if values is None else values for values in found]

    def _object_positions(self) -> Sequence[int]:
        if self._matrix is not None:
            return range(self._matrix.shape[1] if self._matrix.dtype == object else 0)
        return [index for index, column in enumerate(self._columns) if column.dtype.kind not in "biufmM"]

    def _column(self, position: int) -> Array:
        return np.asarray(self._columns[position] if self._matrix is None else self._matrix[:, position])

    def _cells(self, taken: Inputs, *, only_first: bool) -> Cells:
        types = [column.type for column in taken.columns] or ["number"] * len(self.inputs)
        if self._matrix is not None and self._matrix.dtype != object and "text" not in types:
            kept = max(_MAX_SPELLED_OUT_CELLS // len(types), 4) if only_first else self.count
            numbers = f64(self._matrix[:kept])
            is_unused = [kind == "unused" for kind in types]
            return Cells(np.where(is_unused, 0, numbers) if any(is_unused) else numbers, {})
        cells = Cells(np.zeros((self.count, len(types)), order="F"), {})
        for position, kind in enumerate(types):
            if kind == "unused":
                continue
            column = _rows.as_column(self.inputs[position].name, self._column(position))
            if kind == "text":
                cells.texts[position] = np.array([None if is_missing(one) else one for one in column], object)
                continue
            try:
                is_objects = column.dtype == object
                cells.numbers[:, position] = (
                    [np.nan if is_missing(one) else one for one in column] if is_objects else column
                )
            except (TypeError, ValueError):
                raise InvalidInput(
                    f"column {self.inputs[position].name}: expected numbers, found text"
                ) from None
        return cells

    def _form(self, needs_labels: bool) -> Form:
        if self._matrix is not None:
            dtypes = [_float_dtype(self._matrix.dtype)] * len(self.inputs)
        else:
            dtypes = [_float_dtype(column.dtype) for column in self._columns]
        labels: list[Any] = list(self._names) or list(range(len(self.inputs)))
        return Form(self._choose_library(needs_labels), labels, dtypes, self.inputs)

    def _choose_library(self, needs_labels: bool) -> str:
        """The sample's own library if the source can take it, and otherwise one that is installed."""
        # A step of the user's own may pick the documents from a table, and yet not know its width.
        is_table = bool(self._names) and getattr(self._given, "ndim", 2) == 2
        if self.inputs[0].terms and not self._knows_width and not is_table:
            return "documents"
        is_wide = len(self.inputs) > _MAX_SEPARATE_COLUMNS
        if self._matrix is not None and (not self._names or (is_wide and not needs_labels)):
            return "scipy" if hasattr(self._matrix, "tocsr") else "numpy"
        preferred = ["pandas", "polars", "pyarrow"]
        # Only pandas can hold NaN among text, and older scikit-learns do not know today's polars or pyarrow.
        is_old = "sklearn" in sys.modules and sklearn_release() < (1, 8)
        # A vectorizer does not take pyarrow's cells for strings.
        needs_pandas = is_old or any(source.missing_text == "nan" or source.terms for source in self.inputs)
        if self.is_arrow and not needs_pandas and not is_wide:
            preferred.insert(0, "polars" if self._library == "polars" else "pyarrow")
        return first_installed(preferred) or "numpy"


def labels_of(given: Any) -> list[str]:
    """A table's column labels, or none. An Arrow stream is not asked, since some can be read only once."""
    labels = getattr(given, "column_names", None) if is_arrow(given) else None
    table = None if labels is not None else as_table(given, [])
    return table.labels if table else list(labels or [])


def _read_matrix(given: Any, width: int | None) -> Any:
    if hasattr(given, "tocsr"):
        matrix = given.tocsr()
    else:
        cells = _rows.as_array(given)
        # A source that takes documents does not know its width.
        matrix = _rows.as_2d(cells, 1 if width is None and cells.dtype == object else width)
    if width is not None and matrix.shape[1] != width:
        raise ShapeMismatch(f"expected {width} values in each row, found {matrix.shape[1]}")
    return matrix


def _readable(values: Any) -> Array | None:
    """The column as an array, or None if it holds dates or the like, which only an unused column may."""
    try:
        return _rows.as_column("", values)
    except (InvalidInput, ShapeMismatch):
        return None


def _describe(source: Input, cells: Array) -> None:
    types = set(map(type, cells))
    source.is_text = any(issubclass(one, str) for one in types)
    source.has_none = type(None) in types
    source.has_only_none = source.has_none and not any(issubclass(one, float) for one in types)


def _float_dtype(dtype: Any) -> np.dtype[Any]:
    """The dtype of rows that are made in the likeness of a column. Objects stay objects."""
    return dtype if isinstance(dtype, np.dtype) and dtype.char in "fO" else np.dtype(np.float64)
