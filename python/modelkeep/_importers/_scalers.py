"""Scalers, and the other transformers that take only numbers."""

import numpy as np

from modelkeep._importers._part import Converter, Estimator, Fields, Part, choose, f64
from modelkeep._tensors import Array


def _fitted_or(estimator: Estimator, attribute: str, neutral: float) -> Array:
    values = getattr(estimator, attribute)
    return np.full(estimator.n_features_in_, neutral) if values is None else f64(values)


def _scaler(kind: str, fields: Fields) -> Part:
    return Part(kind, fields | {"allow_missing": True})


def _standard(estimator: Estimator) -> Part:
    fields = {
        "mean": _fitted_or(estimator, "mean_", 0.0),
        "scale": _fitted_or(estimator, "scale_", 1.0),
        "variance": _fitted_or(estimator, "var_", 1.0),
        "with_mean": bool(estimator.with_mean),
        "with_std": bool(estimator.with_std),
    }
    return _scaler("standard_scaler", fields)


def _robust(estimator: Estimator) -> Part:
    fields = {
        "center": _fitted_or(estimator, "center_", 0.0),
        "scale": _fitted_or(estimator, "scale_", 1.0),
        "with_centering": bool(estimator.with_centering),
        "with_scaling": bool(estimator.with_scaling),
    }
    return _scaler("robust_scaler", fields)


def _max_abs(estimator: Estimator) -> Part:
    fields = {
        "scale": f64(estimator.scale_),
        "max_abs": f64(estimator.max_abs_),
        "clip": bool(getattr(estimator, "clip", False)),
    }
    return _scaler("max_abs_scaler", fields)


def _min_max(estimator: Estimator) -> Part:
    fields = {
        "scale": f64(estimator.scale_),
        "offset": f64(estimator.min_),
        "data_min": f64(estimator.data_min_),
        "data_max": f64(estimator.data_max_),
        "range_min": float(estimator.feature_range[0]),
        "range_max": float(estimator.feature_range[1]),
        "clip": bool(estimator.clip),
    }
    return _scaler("min_max_scaler", fields)


def _normalizer(estimator: Estimator) -> Part:
    norm = choose(estimator, "norm", {"l1": "l1", "l2": "l2", "max": "max"})
    return Part("normalizer", {"feature_count": estimator.n_features_in_, "norm": norm})


def _polynomial(estimator: Estimator) -> Part:
    fields = {
        "feature_count": estimator.n_features_in_,
        "min_degree": int(estimator._min_degree),
        "max_degree": int(estimator._max_degree),
        "interaction_only": bool(estimator.interaction_only),
        "include_bias": bool(estimator.include_bias),
    }
    return Part("polynomial_features", fields)


CONVERTERS: dict[str, Converter] = {
    "StandardScaler": _standard,
    "RobustScaler": _robust,
    "MaxAbsScaler": _max_abs,
    "MinMaxScaler": _min_max,
    "Normalizer": _normalizer,
    "PolynomialFeatures": _polynomial,
}
