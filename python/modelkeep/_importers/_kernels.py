"""Support vector machines, PCA and kernel PCA."""

import numpy as np

from modelkeep._importers._combination import outlier_detector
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
    refuse_option,
)
from modelkeep._sparse import is_scipy

_KERNELS = {
    "linear": "linear",
    "poly": "polynomial",
    "polynomial": "polynomial",
    "rbf": "rbf",
    "sigmoid": "sigmoid",
    "cosine": "cosine",
}


def kernel_fields(estimator: Estimator, gamma: float) -> Fields:
    kernel = choose(estimator, "kernel", _KERNELS)
    fields: Fields = {"kernel": kernel}
    if kernel in ("polynomial", "rbf", "sigmoid"):
        fields["gamma"] = float(gamma)
    if kernel in ("polynomial", "sigmoid"):
        fields["coef0"] = float(estimator.coef0)
    if kernel == "polynomial":
        if estimator.degree != int(estimator.degree):
            refuse_option(estimator, "degree")
        fields["degree"] = int(estimator.degree)
    return fields


def _machine(estimator: Estimator) -> Fields:
    fields = kernel_fields(estimator, estimator._gamma) | {"intercepts": f64(estimator.intercept_)}
    if not _sums_its_vectors(estimator):
        return fields | {
            "support_vectors": f64(estimator.support_vectors_),
            "dual_coefficients": f64(estimator.dual_coef_),
        }
    # The one vector of classes i < j counts as class i's, and has weight only against class j.
    rivals = estimator.dual_coef_.shape[0]
    weights = np.hstack([np.eye(rivals)[:, first:] for first in range(rivals)])
    return fields | {"support_vectors": f64(estimator.coef_), "dual_coefficients": weights}


def _sums_its_vectors(estimator: Estimator) -> bool:
    """Made dense, sparse support vectors can take gigabytes. A linear kernel needs only sums of them."""
    vectors = estimator.support_vectors_
    return estimator.kernel == "linear" and is_scipy(vectors) and len(estimator.intercept_) < vectors.shape[0]


def _svc(estimator: Estimator) -> Part:
    if estimator.break_ties and estimator.decision_function_shape == "ovo":
        refuse_option(estimator, "break_ties")
    fields = _machine(estimator) | class_fields(estimator)
    counts = (
        np.arange(len(estimator.classes_))[::-1] if _sums_its_vectors(estimator) else estimator.n_support_
    )
    fields |= {"support_counts": i64(counts), "positive_when": "score_at_least_zero"}
    if len(estimator.classes_) > 2:
        fields["decision_shape"] = choose(estimator, "decision_function_shape", {"ovr": "ovr", "ovo": "ovo"})
        fields["break_ties"] = bool(estimator.break_ties)
    if hasattr(estimator, "predict_proba"):
        fields |= {"platt_slopes": f64(estimator._probA), "platt_offsets": f64(estimator._probB)}
    return Part("svm_classifier", fields, arithmetic=Arithmetic.FLOAT64_SUMS)


def _svr(estimator: Estimator) -> Part:
    return Part("svm_regressor", _machine(estimator), arithmetic=Arithmetic.FLOAT64_SUMS)


def _one_class(estimator: Estimator) -> Part:
    scorer, width = _svr(estimator), estimator.n_features_in_
    return outlier_detector(width, scorer, "predict", to_score=estimator.offset_[0], choose="above")


def _pca(estimator: Estimator) -> Part:
    arrays = ("components", "mean", "explained_variance", "explained_variance_ratio", "singular_values")
    fields: Fields = {name: f64(getattr(estimator, name + "_")) for name in arrays}
    fields["whiten"] = bool(estimator.whiten)
    if hasattr(estimator, "score_samples") and _has_stable_likelihood(estimator):
        fields["noise_variance"] = float(estimator.noise_variance_)
    return Part("pca", fields, arithmetic=Arithmetic.CANCELLING_SUMS)


def _has_stable_likelihood(pca: Estimator) -> bool:
    """scikit-learn inverts the covariance for `score_samples`, which gives noise if it is nearly singular."""
    variances, noise = f64(pca.explained_variance_), float(pca.noise_variance_)
    eigenvalues = noise + np.maximum(variances - noise, 0) * (variances if pca.whiten else 1)
    smallest = noise if len(variances) < pca.n_features_in_ else eigenvalues.min()
    return bool(eigenvalues.max() < smallest * (1e2 if pca.components_.dtype == np.float32 else 1e8))


def _kernel_pca(estimator: Estimator) -> Part:
    fields = kernel_fields(estimator, estimator.gamma_) | {
        "points": f64(estimator.X_fit_),
        "kernel_row_means": f64(estimator._centerer.K_fit_rows_),
        "kernel_mean": float(estimator._centerer.K_fit_all_),
        "eigenvectors": f64(estimator.eigenvectors_),
        "eigenvalues": f64(estimator.eigenvalues_),
    }
    if estimator.fit_inverse_transform:
        fields["inverse_points"] = f64(estimator.X_transformed_fit_)
        fields["inverse_coefficients"] = f64(estimator.dual_coef_)
    return Part("kernel_pca", fields, arithmetic=Arithmetic.CANCELLING_SUMS)


CONVERTERS: dict[str, Converter] = {
    "SVC": _svc,
    "NuSVC": _svc,
    "SVR": _svr,
    "NuSVR": _svr,
    "OneClassSVM": _one_class,
    "PCA": _pca,
    "IncrementalPCA": _pca,
    "KernelPCA": _kernel_pca,
}
