"""Transformers that are one matrix product, and partial least squares, which predicts with another."""

from typing import Any

import numpy as np

from modelkeep._importers._combination import Member, combination
from modelkeep._importers._part import Converter, Estimator, Fields, Part, f64, refuse, refuse_option

# A sparse projection is stored with its zeros, which may then take 1 GiB.
_MAX_SPARSE_CELLS = 1 << 27


def linear_map(weights: Any, **optional: Any) -> Part:
    """`optional` are the kind's other fields. Those that are None are left out."""
    arrays = {"weights": weights} | optional
    return Part("linear_map", {name: f64(array) for name, array in arrays.items() if array is not None})


def _factor_analysis(estimator: Estimator) -> Part:
    loadings = f64(estimator.components_)
    weighted = loadings / estimator.noise_variance_
    weights = np.linalg.solve(np.eye(len(loadings)) + weighted @ loadings.T, weighted)
    return linear_map(weights, mean=estimator.mean_)


def _independent_components(estimator: Estimator) -> Part:
    mean = estimator.mean_ if estimator.whiten else None
    return linear_map(
        estimator.components_, mean=mean, inverse_weights=estimator.mixing_, inverse_offsets=mean
    )


def _sparse_pca(estimator: Estimator) -> Part:
    """Its `transform` is a ridge regression of each row on the components."""
    components, mean = f64(estimator.components_), estimator.mean_
    gram = components @ components.T + estimator.ridge_alpha * np.eye(len(components))
    weights = np.linalg.pinv(gram, hermitian=True) @ components
    return linear_map(weights, mean=mean, inverse_weights=components.T, inverse_offsets=mean)


def _random_projection(estimator: Estimator) -> Part:
    outputs, inputs = estimator.components_.shape
    if hasattr(estimator.components_, "toarray") and outputs * inputs > _MAX_SPARSE_CELLS:
        refuse(estimator, f"{outputs} by {inputs} weights", f"use at most {_MAX_SPARSE_CELLS} in all")
    return linear_map(estimator.components_, inverse_weights=getattr(estimator, "inverse_components_", None))


def _feature_agglomeration(estimator: Estimator) -> Part:
    if estimator.pooling_func not in (np.mean, np.sum):
        refuse_option(estimator, "pooling_func", "fit it with np.mean or np.sum")
    belongs = f64(np.unique(estimator.labels_)[:, np.newaxis] == estimator.labels_)
    sizes = belongs.sum(axis=1, keepdims=True) if estimator.pooling_func is np.mean else 1
    return linear_map(belongs / sizes, inverse_weights=belongs.T)


def _standardized_projection(pls: Estimator, directions: Any) -> Part:
    return linear_map(f64(directions).T / pls._x_std, mean=pls._x_mean)


def _regression(pls: Estimator) -> Part:
    """Taking the means off the intercepts spares a pass over the rows, but loses digits far from zero."""
    if (np.abs(pls._x_mean) <= 100 * pls._x_std).all():
        return linear_map(pls.coef_, offsets=f64(pls.intercept_) - f64(pls.coef_) @ f64(pls._x_mean))
    return linear_map(pls.coef_, mean=pls._x_mean, offsets=pls.intercept_)


def _partial_least_squares(pls: Estimator) -> Part:
    members = [
        Member("regression", _regression(pls)),
        Member("projection", _standardized_projection(pls, pls.x_rotations_)),
    ]
    answers: dict[str, Fields] = {
        "predict": {"take": "transform", "members": np.array([0]), "keeps_axis": not pls._predict_1d},
        "transform": {"take": "transform", "members": np.array([1])},
    }
    return combination([None] * pls.n_features_in_, members, answers)


CONVERTERS: dict[str, Converter] = {
    "CCA": _partial_least_squares,
    "FactorAnalysis": _factor_analysis,
    "FastICA": _independent_components,
    "FeatureAgglomeration": _feature_agglomeration,
    "GaussianRandomProjection": _random_projection,
    "MiniBatchSparsePCA": _sparse_pca,
    "NeighborhoodComponentsAnalysis": lambda estimator: linear_map(estimator.components_),
    "PLSCanonical": _partial_least_squares,
    "PLSRegression": _partial_least_squares,
    "PLSSVD": lambda estimator: _standardized_projection(estimator, estimator.x_weights_),
    "SparsePCA": _sparse_pca,
    "SparseRandomProjection": _random_projection,
}
