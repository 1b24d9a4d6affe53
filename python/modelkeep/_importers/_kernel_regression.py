"""Kernel ridge regression and the mean of a Gaussian process: weighted sums of a kernel, as an SVR is."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from modelkeep._importers._combination import Member, combination
from modelkeep._importers._kernels import kernel_fields
from modelkeep._importers._part import (
    Arithmetic,
    Converter,
    Estimator,
    Fields,
    Part,
    class_name,
    f64,
    in_turn,
    refuse,
)
from modelkeep._tensors import Array

_ADVICE = "use one RBF or DotProduct, with any ConstantKernel and WhiteKernel"


def _kernel_sums(kernel: Fields, points: Array, weights: Array, intercepts: Any = 0) -> Part:
    """`weights` is [points] for a single output, and otherwise [points, outputs]."""
    each = weights.reshape(len(points), -1).T
    parts = [
        Part(
            "svm_regressor",
            kernel
            | {"support_vectors": points, "dual_coefficients": f64([row]), "intercepts": f64([intercept])},
            arithmetic=Arithmetic.CANCELLING_SUMS,
        )
        for row, intercept in zip(each, np.broadcast_to(intercepts, len(each)), strict=True)
    ]
    if weights.ndim == 1:
        return parts[0]
    answers = {"predict": {"take": "predict", "keeps_axis": True}}
    return combination([None] * points.shape[1], [Member("", part) for part in parts], answers)


def _kernel_ridge(estimator: Estimator) -> Part:
    gamma = 1 / estimator.n_features_in_ if estimator.gamma is None else estimator.gamma
    return _kernel_sums(kernel_fields(estimator, gamma), f64(estimator.X_fit_), f64(estimator.dual_coef_))


def _terms(process: Estimator, kernel: Any) -> Iterator[tuple[float, Any]]:
    """The kernel multiplied out, as factors with an RBF, a DotProduct, or None for a constant."""
    name = class_name(kernel)
    if name == "Sum":
        yield from (*_terms(process, kernel.k1), *_terms(process, kernel.k2))
    elif name == "Product":
        for first_factor, first in _terms(process, kernel.k1):
            for second_factor, second in _terms(process, kernel.k2):
                if first is not None and second is not None:
                    refuse(process, f"kernel={process.kernel_}", _ADVICE)
                yield first_factor * second_factor, second if first is None else first
    elif name == "ConstantKernel":
        yield kernel.constant_value, None
    elif name in ("RBF", "DotProduct"):
        yield 1, kernel
    elif name != "WhiteKernel":  # Noise is 0 between a new row and the training rows
        refuse(process, f"kernel={process.kernel_}", _ADVICE)


def _gaussian_process(process: Estimator) -> Part:
    if not hasattr(process, "X_train_"):
        refuse(process, "no training rows", "fit it first")
    terms = list(_terms(process, process.kernel_))
    varying = [(factor, kernel) for factor, kernel in terms if kernel is not None]
    if len(varying) != 1:
        refuse(process, f"kernel={process.kernel_}", _ADVICE)
    (factor, kernel), points = varying[0], f64(process.X_train_)
    weights = f64(process.alpha_) * process._y_train_std
    weights = weights.ravel() if weights.size == len(points) else weights
    level = sum(factor for factor, kernel in terms if kernel is None)
    is_linear = class_name(kernel) == "DotProduct"
    level += factor * kernel.sigma_0**2 if is_linear else 0
    intercepts = level * weights.sum(axis=0) + process._y_train_mean
    if is_linear:
        return _kernel_sums({"kernel": "linear"}, points, factor * weights, intercepts)
    lengths = np.broadcast_to(f64(kernel.length_scale), points.shape[1])
    scaler = Part("max_abs_scaler", {"scale": lengths}, arithmetic=Arithmetic.EXACT)
    sums = _kernel_sums({"kernel": "rbf", "gamma": 0.5}, points / lengths, factor * weights, intercepts)
    return in_turn([scaler, sums])


CONVERTERS: dict[str, Converter] = {
    "GaussianProcessRegressor": _gaussian_process,
    "KernelRidge": _kernel_ridge,
}
