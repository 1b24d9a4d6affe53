"""Training from a table: least squares, and an echo state network that forecasts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

from modelkeep import _native, _rows
from modelkeep._arguments import count
from modelkeep._errors import InvalidCell, InvalidInput, first_few, name_column, warn
from modelkeep._model import Model, wrap
from modelkeep._rows import Columns, Prepared, Rows
from modelkeep._tables import Table, as_table, is_arrow, is_pandas
from modelkeep._tensors import Array

# A column's label, or several. The columns of an array are labelled with their positions, from 0.
Labels: TypeAlias = str | int | Iterable[str | int]


class HoldoutRmse(NamedTuple):
    """Root mean squared errors on the held-out rows: the model's, and that of repeating the last value."""

    target: str
    model: float
    baseline: float


@dataclass(frozen=True)
class EsnFit:
    """What `fit_esn` returns. `fit_esn(table, **chosen)` trains the same model again."""

    model: Model
    chosen: dict[str, Any]
    training_rows: int
    holdout_rows: int
    errors: list[HoldoutRmse]


def fit_linear(rows: Rows, targets: Rows, *, fit_intercept: bool = True, threads: int = 0) -> Model:
    """Fits a "linear_regressor" by ordinary least squares. The model keeps the names of a table's columns.

    `targets` has one value, or one row of values, for each row. If columns depend on each other, many fits
    are equally good; it returns one of them with a ModelWarning.
    """
    if (
        is_pandas(rows)
        and is_pandas(targets)
        and len(rows) == len(targets)
        and not rows.index.equals(targets.index)
    ):
        raise InvalidInput(
            "the rows and the targets have different indexes; line them up with targets.loc[rows.index], "
            "or pass targets.to_numpy() to pair them in order"
        )
    x, y = _all_columns(rows), _all_columns(targets)
    try:
        return wrap(
            _native.fit_linear(Prepared(x), Prepared(y), bool(fit_intercept), count("threads", threads))
        )
    except InvalidCell as error:
        # The error counts the targets' columns after the inputs'.
        names = _names_of(x) + _names_of(y)
        if names[error.column]:
            name_column(error, names)
        raise


def fit_esn(
    table: Rows,
    *,
    columns: Labels | None = None,
    targets: Labels | None = None,
    horizon: int = 1,
    holdout: float = 0.2,
    n_neurons: int = 300,
    spectral_radius: float = 0.9,
    sparsity: float = 0.1,
    seed: int = 42,
    washout: int | None = None,
    input_scaling: float | None = None,
    leak_rate: float | None = None,
    alpha: float | None = None,
    threads: int = 0,
) -> EsnFit:
    """Trains an echo state network to forecast a table whose rows are time steps, oldest first.

    The model reads `columns` (by default, all that hold numbers) and forecasts `targets` (by default, those
    that it reads) `horizon` rows ahead, in the table's own units. The last share `holdout` of the rows only
    measures the error. `input_scaling`, `leak_rate` and `alpha` are searched for unless they are given.
    """
    settings: dict[str, Any] = {
        "columns": _listed(columns),
        "targets": _listed(targets),
        "horizon": horizon,
        "holdout": holdout,
        "n_neurons": n_neurons,
        "spectral_radius": spectral_radius,
        "sparsity": sparsity,
        "seed": seed,
        "washout": washout,
        "input_scaling": input_scaling,
        "leak_rate": leak_rate,
        "alpha": alpha,
    }
    labelled = _labelled(table) or _numbered(_rows.as_array(table))
    if not labelled.has_own_labels:
        _expect_own_order(labelled, settings["columns"])
    read = _series_to_read(labelled, settings["columns"], settings["targets"])
    try:
        handle, settled, training_rows, holdout_rows, errors = _native.fit_esn(
            Prepared(read), SimpleNamespace(**settings), count("threads", threads)
        )
    except InvalidCell as error:
        name_column(error, _names_of(read))
        raise
    model = wrap(handle)
    if not labelled.has_own_labels:
        model = Model(model.kind, {name: model[name] for name in model if name not in ("inputs", "targets")})
    rmses = [HoldoutRmse(*error) for error in errors]
    return EsnFit(model, settings | settled, training_rows, holdout_rows, rmses)


def _labelled(values: Rows) -> Table | None:
    """`values` as a Table, or None if their columns have no labels. A Series is labelled by its name."""
    if is_arrow(values):
        return _arrow_table(values)
    if type(values).__name__ == "Series":
        return None if values.name in (None, "") else as_table({values.name: values}, [])
    return as_table(values, [])


def _arrow_table(values: Rows) -> Table:
    table, types = _rows.arrow_table(values)

    def column(position: int) -> Any:
        if types[position] == "unused":
            name = table.labels[position]
            raise InvalidInput(f"column {name!r}: expected numbers, found another type, such as dates")
        return table.column(position)

    return table._replace(column=column)


def _numbered(array: Array) -> Table:
    """Here a vector is one column, since nothing can be learned from one row."""
    matrix = _rows.as_2d(array, 1)
    labels = [str(position) for position in range(matrix.shape[1])]
    return Table(labels, lambda position: matrix[:, position], has_own_labels=False)


def _all_columns(values: Rows) -> Array | Columns:
    table = _labelled(values)
    if table is None:
        array = _rows.as_targets(values)
        if array.dtype.kind != "O":
            return array
        table = _numbered(array)
    return [
        (label if table.has_own_labels else "", _rows.as_column(label, table.column(position)))
        for position, label in enumerate(table.labels)
    ]


def _names_of(values: Array | Columns) -> list[str]:
    if isinstance(values, list):
        return [name for name, _ in values]
    return [""] * _rows.as_2d(values, 1).shape[1]


def _listed(labels: Labels | None) -> list[str]:
    if labels is None:
        return []
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        return [str(labels)]
    return [str(label) for label in labels]


def _holds_numbers(table: Table, position: int) -> bool:
    """True of numbers among stray text too, so that the text is reported and the column not passed over."""
    try:
        array = _rows.as_array(table.column(position))
    except InvalidInput:
        return False
    return array.dtype.kind != "O" or any(
        isinstance(cell, Real | Decimal) and not math.isnan(cell) for cell in array.flat
    )


def _expect_own_order(table: Table, columns: list[str]) -> None:
    """The model of an array has no names, so it would take that array too, with its columns mixed up."""
    if columns != table.labels and sorted(columns) == sorted(table.labels):
        raise InvalidInput(
            "columns: a model cannot reorder columns that have no names; leave `columns` out, "
            "or reorder the array itself"
        )


def _series_to_read(table: Table, columns: list[str], targets: list[str]) -> Columns:
    """The columns that are named, and with no `columns` all others that hold numbers."""
    named = {*columns, *targets}
    if absent := sorted(named.difference(table.labels)):
        raise InvalidInput(f"the table has no column {absent[0]!r}; it has {first_few(table.labels)}")
    read, left_out = [], []
    for position, label in enumerate(table.labels):
        if label in named or (not columns and _holds_numbers(table, position)):
            read.append((label, _rows.as_column(label, table.column(position))))
        elif not columns:
            left_out.append(label)
    if left_out:
        warn(f"left out the columns {first_few(left_out)}: not numbers")
    return read
