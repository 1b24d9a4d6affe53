"""The transformers that put each cell through a function, which all become the kind `elementwise`."""

from contextlib import suppress

import numpy as np

from modelkeep._importers._elementwise import JUMPING, elementwise, operation
from modelkeep._importers._part import (
    ColumnConverter,
    Columns,
    Convert,
    Estimator,
    NestingConverter,
    Part,
    in_turn,
    note_edges,
    refuse,
    step,
    text_positions,
    texts,
)
from modelkeep._importers._routing import selection, text_columns
from modelkeep._importers._tracing import Trace, UntraceableError, as_operand, traced


def trace_option(estimator: Estimator, option: str, width: int) -> Trace:
    """What a FunctionTransformer's `func` or `inverse_func` does."""
    function = getattr(estimator, option)
    try:
        if option == "func":
            return traced(function, estimator.kw_args, width, getattr(estimator, "feature_names_in_", []))
        return traced(function, estimator.inv_kw_args, width)
    except UntraceableError as error:
        name = getattr(function, "__name__", type(function).__name__)
        advice = "use NumPy's element-wise functions and arithmetic, or do this step before the pipeline"
        refuse(estimator, f"{option}={name}, which {error}", advice)


def _function(estimator: Estimator, columns: Columns) -> Part:
    forward = trace_option(estimator, "func", len(columns))
    parts = []
    if forward.picked is not None:
        parts.append(selection(columns, forward.picked))
        parts[0].fields |= {"joins_dtypes": True} if estimator.validate else {}
        columns = [columns[position] for position in forward.picked]
    joins = estimator.validate or forward.is_array
    if forward.text_fill is not None and not forward.operations:
        part = _text_filler(estimator, columns, forward.text_fill)
    elif not forward.operations and estimator.inverse_func is None:
        part = selection(columns)
        part.fields |= {"joins_dtypes": True} if joins else {}
    else:
        part = _chain(estimator, columns, forward, "joined" if joins else "each")
    whole = in_turn([*parts, part])
    if forward.is_array:
        whole.output_notes = {"container": "array", "sparse": False}
    return whole


def _text_filler(estimator: Estimator, columns: Columns, fill: str) -> Part:
    width = len(columns)
    if len(text_positions(columns)) < width:
        refuse(
            estimator, f"the fill {fill!r} for a column of numbers", "fill only the columns of text with it"
        )
    fields = {"fill": np.full(width, np.nan), "text_fill": texts([fill] * width), "columns": np.arange(width)}
    return step("imputer", fields | text_columns(columns), columns)


def _chain(estimator: Estimator, columns: Columns, forward: Trace, dtypes: str) -> Part:
    if len(text_positions(columns)) > 0 or forward.text_fill is not None:
        refuse(estimator, "a function of text", "encode the text first")
    inverse = None
    # Without its inverse, the model only lacks `inverse_transform`.
    with suppress(UntraceableError):
        if forward.picked is None:
            inverse = traced(estimator.inverse_func, estimator.inv_kw_args, len(columns)).operations
    accepts = "finite" if estimator.validate else "anything"
    part = elementwise(len(columns), forward.operations, inverse, dtypes=dtypes, accepts=accepts)
    part.calls_function = True
    first = forward.operations[0] if forward.operations else {}
    limit = first.get("operand", 0) if first.get("function") in (*JUMPING, "minimum", "maximum") else 0
    note_edges(columns, np.resize(limit, (len(columns), 1)))
    return part


def _binarizer(estimator: Estimator, columns: Columns) -> Part:
    note_edges(columns, np.full((len(columns), 1), estimator.threshold))
    test = operation("above", as_operand(estimator.threshold, len(columns)))
    return elementwise(len(columns), [test], dtypes="joined", accepts="finite")


def _power(estimator: Estimator, columns: Columns, convert: Convert) -> Part:
    function = estimator.method.replace("-", "_")
    forward, inverse = ([operation(name, estimator.lambdas_)] for name in (function, f"inverse_{function}"))
    parts = [elementwise(len(columns), forward, inverse, dtypes="float", accepts="finite_or_missing")]
    if function == "yeo_johnson":
        note_edges(columns, np.zeros((len(columns), 1)))
    if estimator.standardize:
        parts.append(convert(estimator._scaler, [None] * len(columns), "", answers=False))
    return in_turn(parts)


COLUMN_CONVERTERS: dict[str, ColumnConverter] = {"FunctionTransformer": _function, "Binarizer": _binarizer}
NESTING_CONVERTERS: dict[str, NestingConverter] = {"PowerTransformer": _power}
