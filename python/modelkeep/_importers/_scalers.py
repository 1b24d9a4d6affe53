"""Scalers, and the other transformers that take only numbers."""

import functools

import numpy as np

from modelkeep._importers._part import Arithmetic, Converter, Estimator, Fields, Part, choose, f64, step
from modelkeep._tensors import Array


def _fitted_or(estimator: Estimator, attribute: str, neutral: float) -> Array:
    values = getattr(estimator, attribute)
    return np.full(estimator.n_features_in_, neutral) if values is None else f64(values)


@functools.cache
def _standard_precision() -> str:
    """Asks the installed release whether StandardScaler rounds its parameters to float32. 1.6 does not."""
    from sklearn import config_context
    from sklearn.preprocessing import StandardScaler

    trial = StandardScaler(with_std=False).fit([[0.1]])
    with config_context(transform_output="default"):
        centred = trial.transform(np.array([[0.1]], dtype=np.float32))
    return "rows_and_parameters" if centred.item() == 0 else "rows"


def _scaler(kind: str, fields: Fields, precision: str = "rows") -> Part:
    return Part(kind, fields | {"allow_missing": True, "precision": precision}, arithmetic=Arithmetic.EXACT)


def _sparse_fields(estimator: Estimator) -> Fields:
    """For a scaler that takes sparse rows, which it scales but does not centre."""
    is_single = estimator.scale_ is not None and estimator.scale_.dtype == np.float32
    return {"only_scales_sparse": True} | ({"float32_scale": True} if is_single else {})


def _standard(estimator: Estimator) -> Part:
    fields = {
        "mean": _fitted_or(estimator, "mean_", 0.0),
        "scale": _fitted_or(estimator, "scale_", 1.0),
        "variance": _fitted_or(estimator, "var_", 1.0),
        "with_mean": bool(estimator.with_mean),
        "with_std": bool(estimator.with_std),
    }
    if not estimator.with_mean:
        fields |= _sparse_fields(estimator)
    return _scaler("standard_scaler", fields, _standard_precision())


def _robust(estimator: Estimator) -> Part:
    fields = {
        "center": _fitted_or(estimator, "center_", 0.0),
        "scale": _fitted_or(estimator, "scale_", 1.0),
        "with_centering": bool(estimator.with_centering),
        "with_scaling": bool(estimator.with_scaling),
    }
    return _scaler("robust_scaler", fields | _sparse_fields(estimator))


def _max_abs(estimator: Estimator) -> Part:
    fields = {
        "scale": f64(estimator.scale_),
        "max_abs": f64(estimator.max_abs_),
        "clip": bool(getattr(estimator, "clip", False)),
    }
    return _scaler("max_abs_scaler", fields | _sparse_fields(estimator))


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
    fields = {"feature_count": estimator.n_features_in_, "norm": norm, "precision": "rows"}
    arithmetic = Arithmetic.EXACT if norm == "max" else Arithmetic.SUMS
    return Part("normalizer", fields, arithmetic=arithmetic, depends_on_row_size=True)


def _polynomial(estimator: Estimator) -> Part:
    fields = {
        "feature_count": estimator.n_features_in_,
        "min_degree": int(estimator._min_degree),
        "max_degree": int(estimator._max_degree),
        "interaction_only": bool(estimator.interaction_only),
        "include_bias": bool(estimator.include_bias),
        "precision": "rows",
    }
    part = step("polynomial_features", fields)
    if estimator._max_degree > 2:
        # For sparse rows scikit-learn multiplies three factors in another order.
        part.arithmetic = Arithmetic.SUMS
    return part


CONVERTERS: dict[str, Converter] = {
    "StandardScaler": _standard,
    "RobustScaler": _robust,
    "MaxAbsScaler": _max_abs,
    "MinMaxScaler": _min_max,
    "Normalizer": _normalizer,
    "PolynomialFeatures": _polynomial,
}
