"""Nearest neighbours and clusters."""

import math
from functools import partial
from typing import Any

import numpy as np

from modelkeep._importers._part import (
    Arithmetic,
    Converter,
    Estimator,
    Fields,
    Part,
    choose,
    class_fields,
    f64,
    i64,
    refuse,
    refuse_option,
)
from modelkeep._tensors import Array

_METRICS = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "chebyshev": "chebyshev",
    "infinity": "chebyshev",
    "minkowski": "minkowski",
    "p": "minkowski",
    "cosine": "cosine",
}
_NAMED_POWERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
# How far past the last neighbour the proof looks, to see who takes part in a tie.
_SPARE_NEIGHBORS = 16


def _metric(estimator: Estimator) -> Fields:
    metric = choose(estimator, "metric", _METRICS)
    settings = {name: value for name, value in (estimator.metric_params or {}).items() if value is not None}
    # scikit-learn passes `p` on only under the name "minkowski", so the same metric as "p" has the power 2.
    power = settings.pop("p", estimator.p if estimator.metric == "minkowski" else 2)
    if settings:
        refuse_option(estimator, "metric_params")
    if metric != "minkowski":
        return {"metric": metric}
    power = 2 if power is None else power
    if power < 1:
        refuse(estimator, f"p={power}")
    return (
        {"metric": _NAMED_POWERS[power]}
        if power in _NAMED_POWERS
        else {"metric": metric, "power": float(power)}
    )


def _search(estimator: Estimator) -> Fields:
    weighting = estimator.weights and choose(
        estimator, "weights", {"uniform": "uniform", "distance": "distance"}
    )
    return _metric(estimator) | {
        "points": f64(estimator._fit_X),
        "neighbors": int(estimator.n_neighbors),
        "weighting": weighting or "uniform",
    }


def _knn_part(kind: str, estimator: Estimator, fields: Fields) -> Part:
    tied = partial(_tied_at_last_neighbor, estimator, estimator.n_neighbors, estimator._y)
    return Part(kind, _search(estimator) | fields, arithmetic=Arithmetic.CANCELLING_SUMS, tied=tied)


def _knn_classifier(estimator: Estimator) -> Part:
    return _knn_part("knn_classifier", estimator, class_fields(estimator) | {"labels": i64(estimator._y)})


def _knn_regressor(estimator: Estimator) -> Part:
    return _knn_part("knn_regressor", estimator, {"values": f64(estimator._y)})


def _local_outlier_factor(estimator: Estimator) -> Part:
    if not estimator.novelty:
        refuse_option(estimator, "novelty", "fit it with novelty=True, which lets it score new rows")
    count = int(estimator.n_neighbors_)
    fields: Fields = _metric(estimator) | {
        "points": f64(estimator._fit_X),
        "neighbors": count,
        "radii": f64(estimator._distances_fit_X_[:, count - 1]),
        "densities": f64(estimator._lrd),
        "offset": float(estimator.offset_),
    }
    values = np.column_stack([fields["radii"], fields["densities"]])
    tied = partial(_tied_at_last_neighbor, estimator, count, values)
    return Part("local_outlier_factor", fields, arithmetic=Arithmetic.CANCELLING_SUMS, tied=tied)


def _affinity_propagation(estimator: Estimator) -> Part:
    if estimator.affinity != "euclidean":
        refuse_option(estimator, "affinity")
    if len(estimator.cluster_centers_) == 0:
        refuse(estimator, "no clusters", "fit it until it converges")
    return Part(
        "mean_shift", {"centers": f64(estimator.cluster_centers_)}, arithmetic=Arithmetic.CANCELLING_SUMS
    )


def _kmeans(estimator: Estimator) -> Part:
    return Part("kmeans", {"centers": f64(estimator.cluster_centers_)}, arithmetic=Arithmetic.CANCELLING_SUMS)


def _mean_shift(estimator: Estimator) -> Part:
    fields: Fields = {"centers": f64(estimator.cluster_centers_)}
    if estimator.bandwidth is not None:
        fields["bandwidth"] = float(estimator.bandwidth)
    return Part("mean_shift", fields)


def _dbscan(estimator: Estimator) -> Part:
    fields = _metric(estimator) | {
        "core_points": f64(estimator.components_),
        "core_labels": i64(estimator.labels_[estimator.core_sample_indices_]),
        "eps": float(estimator.eps),
    }
    return Part("dbscan", fields, tied=lambda rows, single: nearest_core_labels(estimator, rows, single)[1])


def _too_close(near: Array, far: Array, rows: Any, metric: str, is_single: bool) -> Array:
    """Whether rounding could swap two distances. scikit-learn works Euclidean ones out from dot products."""
    slack = (1e-5 if is_single else 1e-12) * np.maximum(near, far) ** 2
    if metric == "euclidean":
        slack = slack + 1e-14 * np.square(f64(rows)).sum(axis=1)
    if metric == "cosine":
        slack = slack + (1e-6 if is_single else 1e-14) * np.maximum(near, far)
    close: Array = np.abs(far**2 - near**2) <= slack
    return close


def _tied_at_last_neighbor(knn: Estimator, count: int, values: Array, rows: Any, is_single: bool) -> Array:
    """Rows whose last neighbour is as far as the next, or that weigh one by the inverse of a rounded 0.

    `values` is what each training row adds to an answer. A tie does no harm among rows that add the same, as
    the copies do that bagging makes.
    """
    metric = _metric(knn)["metric"]
    distances, nearest = knn.kneighbors(rows, min(count + _SPARE_NEIGHBORS, knn.n_samples_fit_))
    distances, added = f64(distances).T, values.reshape(len(values), -1)[nearest.T]
    tied = np.zeros(rows.shape[0], dtype=bool)
    if len(distances) > count:
        as_far = _too_close(distances[count - 1], distances, rows, metric, is_single)
        differs = (added != added[count - 1]).any(axis=2)
        # A tie that reaches the last of the spare neighbours may go on to any others.
        tied |= as_far[count] & ((as_far & differs).any(axis=0) | as_far[-1])
    if getattr(knn, "weights", None) == "distance":
        used = distances[: count + 1]
        tied |= ((used > 0) & _too_close(np.zeros(1), used, rows, metric, is_single)).any(axis=0)
    return tied


def nearest_core_labels(dbscan: Estimator, rows: Any, is_single: bool) -> tuple[Array, Array]:
    """DBSCAN has no predict, so this is its rule for border points, and the rows that rounding decides."""
    from sklearn.neighbors import NearestNeighbors

    core_labels = dbscan.labels_[dbscan.core_sample_indices_]
    if len(core_labels) == 0:
        return np.full(rows.shape[0], -1), np.zeros(rows.shape[0], dtype=bool)
    metric = _metric(dbscan)
    search = NearestNeighbors(metric=metric["metric"], p=metric.get("power", 2)).fit(f64(dbscan.components_))
    distances, nearest = search.kneighbors(f64(rows), min(2, len(core_labels)))
    first, second = core_labels[nearest[:, 0]], core_labels[nearest[:, -1]]
    on_edge = _too_close(distances[:, 0], np.array(dbscan.eps), rows, metric["metric"], is_single)
    between = _too_close(distances[:, 0], distances[:, -1], rows, metric["metric"], is_single)
    within = distances[:, 0] <= dbscan.eps
    return np.where(within, first, -1), on_edge | (between & within & (first != second))


CONVERTERS: dict[str, Converter] = {
    "KNeighborsClassifier": _knn_classifier,
    "KNeighborsRegressor": _knn_regressor,
    "LocalOutlierFactor": _local_outlier_factor,
    "AffinityPropagation": _affinity_propagation,
    "KMeans": _kmeans,
    "MiniBatchKMeans": _kmeans,
    "MeanShift": _mean_shift,
    "DBSCAN": _dbscan,
}
