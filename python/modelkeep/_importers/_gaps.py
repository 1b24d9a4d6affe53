"""The transformers that mark the gaps in a table, or fill them from other rows or other columns."""

import math
from functools import partial
from typing import Any

import numpy as np

from modelkeep._importers._elementwise import elementwise, operation
from modelkeep._importers._part import (
    Arithmetic,
    ColumnConverter,
    Columns,
    Convert,
    Estimator,
    Fields,
    NestingConverter,
    Part,
    choose,
    f64,
    i64,
    in_turn,
    is_missing,
    refuse,
    refuse_option,
    step,
    texts,
)
from modelkeep._importers._routing import selection, side_by_side, text_columns
from modelkeep._tensors import Array

# The search for ties holds about this many distances at once.
_MAX_DISTANCES = 1 << 20


def _unfilled(columns: Columns, marker: Any, kept: Any, indicators: Any) -> Part:
    """An imputer that fills nothing: it gives NaN for the marker in the `kept` columns."""
    fields: Fields = {"fill": np.full(len(columns), math.nan), "columns": i64(kept), "precision": "rows"}
    if len(indicators) > 0:
        fields["indicators"] = i64(indicators)
    if of_text := text_columns(columns):
        fields |= of_text | {"text_fill": texts([""] * len(columns))}
    if not is_missing(marker):
        fields["marker"] = marker if isinstance(marker, str) else float(marker)
    return step("imputer", fields)


def _indicators(columns: Columns, marker: Any, watched: Array) -> Part:
    """NaN among numbers is found by a function, which is quicker than an imputer and keeps rows sparse."""
    if not is_missing(marker) or text_columns(columns) or len(watched) == 0:
        return _unfilled(columns, marker, [], watched)
    is_gap = operation("is_missing") | {"dtype": "bool"}
    test = elementwise(len(watched), [is_gap], dtypes="joined", accepts="finite_or_missing")
    return test if len(watched) == len(columns) else in_turn([selection(columns, watched), test])


def _indicator(estimator: Estimator, columns: Columns) -> Part:
    marker = estimator.missing_values
    part = _indicators(columns, marker, estimator.features_)
    for position in estimator.features_:
        source = columns[position]
        if source and source.is_text and is_missing(marker):
            source.missing_text = "none" if marker is None else "nan"
            if marker is not None and source.nan_imputer is None:
                source.nan_imputer = (part.fields, position)
    part.output_notes = {"dtype": "bool"} | (
        {} if estimator.sparse == "auto" else {"sparse": estimator.sparse}
    )
    return part


def _around_imputer(estimator: Estimator, columns: Columns, filling: Part, kept: Array) -> Part:
    """Gives `filling`, which fills NaN, what all imputers have: a marker, dropped columns, indicators."""
    everything, marker = np.arange(len(columns)), estimator.missing_values
    parts = [filling] if is_missing(marker) else [_unfilled(columns, marker, everything, []), filling]
    if len(kept) < len(columns):
        parts.append(selection([None] * len(columns), kept))
    whole = in_turn(parts)
    whole.output_width = len(kept)
    if not estimator.add_indicator or len(estimator.indicator_.features_) == 0:
        return whole
    indicator = _unfilled(columns, marker, [], estimator.indicator_.features_)
    whole = side_by_side(len(columns), [("", whole, everything, 1), ("", indicator, everything, 1)])
    whole.output_notes = {"container": "array"}
    whole.output_width = len(kept) + len(estimator.indicator_.features_)
    return whole


def _neighbor_imputer(estimator: Estimator, columns: Columns) -> Part:
    if estimator.metric != "nan_euclidean":
        refuse_option(estimator, "metric")
    known = np.ma.array(estimator._fit_X, mask=estimator._mask_fit_X)
    fields: Fields = {
        "points": f64(known.filled(np.nan)),
        "fill": f64(known.mean(axis=0).filled(0)),
        "neighbors": int(estimator.n_neighbors),
        "weights": choose(estimator, "weights", {"uniform": "uniform", "distance": "distance"}),
        "precision": "rows",
    }
    filling = Part("neighbor_imputer", fields, arithmetic=Arithmetic.CANCELLING_SUMS, is_step=True)
    if estimator.keep_empty_features and not estimator._valid_mask.all():
        # A column that was empty in training is 0 even where a row has a value. These factors widen no dtype.
        erase = operation("multiply", estimator._valid_mask.astype(np.float16))
        filling = in_turn([filling, elementwise(len(columns), [erase], dtypes="float")])
    kept = np.flatnonzero(estimator._valid_mask | estimator.keep_empty_features)
    whole = _around_imputer(estimator, columns, filling, kept)
    whole.tied = partial(_tied_donors, estimator, fields["points"])
    return whole


def _tied_donors(imputer: Estimator, points: Array, rows: Any, _: bool) -> Array:
    """Marks the rows in which a tie or a rounding error decides what fills a gap."""
    from sklearn.utils import check_array

    given = check_array(rows, dtype=(np.float64, np.float32), ensure_all_finite="allow-nan")
    is_single = given.dtype == imputer._fit_X.dtype == np.float32
    cells = f64(given if is_missing(imputer.missing_values) else _marked(given, imputer.missing_values))
    gaps = np.isnan(cells) & imputer._valid_mask
    tied = np.zeros(len(cells), dtype=bool)
    gappy = np.flatnonzero(gaps.any(axis=1))
    for chunk in np.array_split(gappy, len(gappy) * len(points) // _MAX_DISTANCES + 1):
        squares, errors = _mean_squares(cells[chunk], points, 4e-7 if is_single else 1e-14)
        for index, column in np.argwhere(gaps[chunk]):
            donors = ~np.isnan(points[:, column] + squares[index])
            found = squares[index, donors], errors[index, donors], points[donors, column]
            tied[chunk[index]] |= _is_undecided(imputer, *found, tolerance=1e-4 if is_single else 1e-6)
    return tied


def _marked(cells: Array, marker: float) -> Array:
    return np.where(cells == marker, np.nan, cells)


def _mean_squares(rows: Array, points: Array, precision: float) -> tuple[Array, Array]:
    """For each row and point, the mean squared difference, and how far off scikit-learn's may be.

    It subtracts products of the values from each other, so its error grows with their size.
    """
    has_row, has_point = f64(~np.isnan(rows)), f64(~np.isnan(points))
    rows, points = np.nan_to_num(rows), np.nan_to_num(points)
    counts = has_row @ has_point.T
    counts[counts == 0] = np.nan
    sums = rows**2 @ has_point.T + has_row @ (points**2).T - 2 * rows @ points.T
    sizes = (rows**2).sum(axis=1, keepdims=True) + (points**2).sum(axis=1)
    return sums / counts, precision * sizes / counts


def _is_undecided(imputer: Estimator, squares: Array, errors: Array, values: Array, tolerance: float) -> bool:
    count = imputer.n_neighbors
    order = np.argpartition(squares, count) if len(squares) > count else np.arange(len(squares))
    chosen, others = order[:count], order[count:]
    if imputer.weights == "distance" and (errors[chosen] > tolerance * squares[chosen]).any():
        return True
    if len(others) == 0:
        return False
    least, most = squares - errors, squares + errors
    rivals = np.r_[chosen[most[chosen] >= least[others].min()], others[least[others] <= most[chosen].max()]]
    # It does not matter which of them is chosen if they all have the same value.
    return len(np.unique(values[rivals])) > 1


def _regression_imputer(estimator: Estimator, columns: Columns, convert: Convert) -> Part:
    if estimator.sample_posterior:
        refuse_option(estimator, "sample_posterior", "its answers are random, so fit it without")
    fill = f64(estimator.initial_imputer_.statistics_)
    is_empty = getattr(estimator, "_is_empty_feature", np.isnan(fill))
    kept = np.flatnonzero(~is_empty | estimator.keep_empty_features)
    sequence = [one for one in estimator.imputation_sequence_ if not is_empty[kept[one.feat_idx]]]
    # Without any regression, there is one that changes nothing.
    weights = np.eye(1, len(columns)) if not sequence else np.zeros((len(sequence), len(columns)))
    intercepts, limits = np.zeros(len(weights)), np.tile([-np.inf, np.inf], (len(columns), 1))
    for index, one in enumerate(sequence):
        regressor = convert(one.estimator, [None] * len(one.neighbor_feat_idx), "estimator")
        if regressor.kind != "linear_regressor" or "link" in regressor.fields:
            refuse(estimator, f"estimator={type(one.estimator).__name__}", "fit it with a linear model")
        weights[index, kept[one.neighbor_feat_idx]] = regressor.fields["coefficients"]
        intercepts[index] = regressor.fields.get("intercepts", [0])[0]
        limits[kept[one.feat_idx]] = estimator._min_value[one.feat_idx], estimator._max_value[one.feat_idx]
    fields = {
        "fill": np.nan_to_num(fill),
        "columns": i64([kept[one.feat_idx] for one in sequence] or [0]),
        "coefficients": weights,
        "intercepts": intercepts,
        "limits": limits,
        "precision": "rows",
    }
    is_single = estimator.initial_imputer_._fit_dtype == np.float32
    filling = Part("regression_imputer", fields, is_single=is_single, is_step=True)
    return _around_imputer(estimator, columns, filling, kept)


NESTING_CONVERTERS: dict[str, NestingConverter] = {"IterativeImputer": _regression_imputer}
COLUMN_CONVERTERS: dict[str, ColumnConverter] = {
    "MissingIndicator": _indicator,
    "KNNImputer": _neighbor_imputer,
}
