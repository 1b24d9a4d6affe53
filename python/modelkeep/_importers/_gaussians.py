"""Models that measure how far a row is from each of some normal distributions."""

import copy

import numpy as np

from modelkeep._importers._combination import Member, combination, outlier_detector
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


def _gaussians(estimator: Estimator, fields: Fields) -> Part:
    if not np.isfinite(fields["log_weights"]).all():
        refuse(estimator, "a prior or a variance of 0", "fit it with priors above 0, or more regularization")
    return Part("gaussian_mixture", fields, arithmetic=Arithmetic.CANCELLING_SUMS)


def _mixture(estimator: Estimator) -> Part:
    means, roots = f64(estimator.means_), f64(estimator.precisions_cholesky_)
    count, width = means.shape
    # A component's score at its own mean holds every term that does not depend on the row.
    centered = copy.copy(estimator)
    centered.means_, centered.precisions_cholesky_ = np.zeros_like(means), roots
    fields = {
        "means": means,
        "log_weights": f64(centered._estimate_weighted_log_prob(np.zeros((1, width)))[0]),
    }
    if estimator.covariance_type in ("full", "tied"):
        return _gaussians(estimator, fields | {"whitening": np.broadcast_to(roots, (count, width, width))})
    return _gaussians(estimator, fields | {"scales": np.broadcast_to(roots.reshape(count, -1), means.shape)})


def _quadratic_discriminant(estimator: Estimator) -> Part:
    means = f64(estimator.means_)
    # A class of few rows has fewer directions than there are features.
    whitening = np.zeros((*means.shape, means.shape[1]))
    with np.errstate(divide="ignore", invalid="ignore"):
        for matrix, directions, variances in zip(
            whitening, estimator.rotations_, estimator.scalings_, strict=True
        ):
            matrix[:, : len(variances)] = f64(directions) / np.sqrt(f64(variances))
        volumes = f64([np.log(f64(variances)).sum() for variances in estimator.scalings_])
        log_weights = np.log(f64(estimator.priors_)) - volumes / 2
    fields = {"means": means, "whitening": whitening, "log_weights": log_weights}
    return _gaussians(estimator, fields | class_fields(estimator))


def _elliptic_envelope(estimator: Estimator) -> Part:
    """Its score is minus the squared Mahalanobis distance, which is twice a log density's exponent."""
    precisions, directions = np.linalg.eigh(f64(estimator.get_precision()))
    fields = {
        "means": f64([estimator.location_]),
        "whitening": f64([directions * np.sqrt(2 * np.maximum(precisions, 0))]),
        "log_weights": np.zeros(1),
    }
    scorer, width = _gaussians(estimator, fields), estimator.n_features_in_
    return outlier_detector(width, scorer, "score_samples", to_decision=-estimator.offset_, choose="at_least")


def _nearest_centroid(estimator: Estimator) -> Part:
    """Its scores weigh each feature by its spread, but with even priors its labels do not."""
    metric = choose(estimator, "metric", {"euclidean": "euclidean", "manhattan": "manhattan"})
    centroids, classes = f64(estimator.centroids_), class_fields(estimator)
    has_even_priors = np.isclose(estimator.class_prior_, 1 / len(centroids)).all()
    search = {"points": centroids, "labels": np.arange(len(centroids)), "neighbors": 1, "metric": metric}
    nearest = Member(
        "nearest", Part("knn_classifier", search | classes, arithmetic=Arithmetic.CANCELLING_SUMS)
    )
    answers: dict[str, Fields] = {"predict": {"take": "class", "members": i64([0]), "choose": "position"}}
    columns = [None] * estimator.n_features_in_
    if metric == "manhattan":
        if not has_even_priors:
            refuse_option(estimator, "priors", "fit it with even priors, or with the Euclidean metric")
        return combination(list(columns), [nearest], answers, **classes)
    spreads = f64(estimator.within_class_std_dev_)
    scales = np.broadcast_to(np.sqrt(2) / np.where(spreads == 0, 1, spreads), centroids.shape)
    fields = {"means": centroids, "scales": scales, "log_weights": 2 * np.log(f64(estimator.class_prior_))}
    scorer = _gaussians(estimator, fields | classes)
    if not has_even_priors:
        return scorer
    answers |= {
        method: {"take": method, "members": i64([1])} for method in ("predict_proba", "decision_function")
    }
    return combination(list(columns), [nearest, Member("scorer", scorer)], answers, **classes)


CONVERTERS: dict[str, Converter] = {
    "BayesianGaussianMixture": _mixture,
    "EllipticEnvelope": _elliptic_envelope,
    "GaussianMixture": _mixture,
    "NearestCentroid": _nearest_centroid,
    "QuadraticDiscriminantAnalysis": _quadratic_discriminant,
}
