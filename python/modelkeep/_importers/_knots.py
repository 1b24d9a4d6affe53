"""The transformers that place each cell among its column's knots: bins, quantiles and splines."""

import functools
from collections.abc import Sequence

import numpy as np

from modelkeep._importers._elementwise import elementwise, operation
from modelkeep._importers._part import (
    ColumnConverter,
    Columns,
    Estimator,
    Fields,
    Part,
    f64,
    i64,
    in_turn,
    note_edges,
    step,
)
from modelkeep._tensors import Array


def knot_fields(knots: Sequence[Array]) -> Fields:
    return {"knots": f64(np.concatenate(knots)), "knot_counts": i64([len(one) for one in knots])}


def _bins(estimator: Estimator, columns: Columns) -> Part:
    edges = list(estimator.bin_edges_)
    note_edges(columns, edges)
    fields = knot_fields(edges) | {"one_hot": estimator.encode != "ordinal", "precision": "rows"}
    if any(one.dtype == np.float32 for one in edges):
        fields["float32_edges"] = True
    parts = [step("binning", fields)]
    if estimator.dtype is not None:
        cast = operation("identity") | {"dtype": np.dtype(estimator.dtype).name}
        parts.insert(0, elementwise(len(columns), [cast], [], dtypes="float"))
    whole = in_turn(parts)
    whole.output_notes = {"sparse": True} if estimator.encode == "onehot" else {}
    return whole


def _quantiles(estimator: Estimator, columns: Columns) -> Part:
    quantiles = f64(estimator.quantiles_).T
    note_edges(columns, quantiles)
    fields = {
        "quantiles": quantiles,
        "ranks": f64(estimator.references_),
        "distribution": estimator.output_distribution,
        "precision": "rows",
    }
    return step("quantile_map", fields)


@functools.cache
def _degree_creeps() -> bool:
    """Asks the installed release whether it has a known fault of linear extrapolation.

    Below degree 2, it counts one degree more for each later column, and so starts to extrapolate too early.
    """
    from sklearn import config_context
    from sklearn.preprocessing import SplineTransformer

    trial = SplineTransformer(degree=1, extrapolation="linear").fit([[0, 0], [4, 4]])
    with config_context(transform_output="default"):
        first, second = trial.transform([[0.5, 0.5]]).reshape(2, -1)
    return not np.allclose(first, second)


def _end_lines(estimator: Estimator, kept: int) -> Fields:
    """The straight lines that the splines follow beyond each column's first and last knot."""
    is_linear = estimator.extrapolation == "linear"
    ends, values, slopes = [], [], []
    degree = estimator.degree
    for spline in estimator.bsplines_:
        degree = degree if is_linear and _degree_creeps() else estimator.degree
        ends.append(spline.t[[degree, -degree - 1]])
        degree += is_linear and degree <= 1
        # Only the splines nearest to an end go on beyond it.
        is_near = np.arange(spline.c.shape[1]) < degree
        goes_on = np.array([is_near, is_near[::-1]])
        values.append(np.where(goes_on, spline(ends[-1]), 0))
        slopes.append(np.where(goes_on & is_linear, spline(ends[-1], nu=1), 0))
    return {"ends": f64(ends), "end_values": f64(values)[..., :kept], "end_slopes": f64(slopes)[..., :kept]}


def _splines(estimator: Estimator, columns: Columns) -> Part:
    knots, degree = f64([spline.t for spline in estimator.bsplines_]), int(estimator.degree)
    note_edges(columns, knots[:, degree : knots.shape[1] - degree])
    kept = int(estimator.n_features_out_) // len(columns)
    fields: Fields = {"knots": knots, "degree": degree, "kept_count": kept}
    if estimator.extrapolation in ("constant", "linear"):
        fields |= {"outside": "lines"} | _end_lines(estimator, kept)
    else:
        fields["outside"] = estimator.extrapolation
    if getattr(estimator, "handle_missing", "error") == "zeros":
        fields["allow_missing"] = True
    part = step("splines", fields)
    if estimator.sparse_output:
        part.output_notes = {"sparse": True}
    else:
        fields["precision"] = "rows"
    return part


COLUMN_CONVERTERS: dict[str, ColumnConverter] = {
    "KBinsDiscretizer": _bins,
    "QuantileTransformer": _quantiles,
    "SplineTransformer": _splines,
}
