"""Linear models."""

import numpy as np

from modelkeep._importers._part import Converter, Estimator, Fields, Part, class_fields, f64, refuse


def _weights(estimator: Estimator) -> Fields:
    coefficients = f64(estimator.coef_)
    outputs = 1 if coefficients.ndim == 1 else len(coefficients)
    fields = {"coefficients": coefficients}
    if getattr(estimator, "fit_intercept", True):
        fields["intercepts"] = np.broadcast_to(f64(estimator.intercept_), outputs)
    return fields


def _regressor(estimator: Estimator) -> Part:
    return Part("linear_regressor", _weights(estimator))


def _classifier_fields(estimator: Estimator) -> Fields:
    fields = _weights(estimator) | class_fields(estimator)
    fields["coefficients"] = np.atleast_2d(fields["coefficients"])
    return fields


def _margin_classifier(estimator: Estimator) -> Part:
    return Part("linear_classifier", _classifier_fields(estimator))


def _ridge_classifier(estimator: Estimator) -> Part:
    if estimator._label_binarizer.y_type_.startswith("multilabel"):
        refuse(estimator, "multilabel targets")
    return _margin_classifier(estimator)


def _logistic(estimator: Estimator) -> Part:
    # Releases before 1.8 have `multi_class`, and with liblinear fit one class against the rest.
    scheme = getattr(estimator, "multi_class", None)
    against_rest = scheme == "ovr" or len(estimator.classes_) == 2 or estimator.solver == "liblinear"
    probability = "logistic" if against_rest and scheme != "multinomial" else "softmax"
    return Part("linear_classifier", _classifier_fields(estimator) | {"probability": probability})


def _discriminant(estimator: Estimator) -> Part:
    fields = _classifier_fields(estimator) | {
        "probability": "logistic" if len(estimator.classes_) == 2 else "softmax",
        "priors": f64(estimator.priors_),
        "class_means": f64(estimator.means_),
    }
    if estimator.solver != "lsqr":
        fields["projection"] = f64(estimator.scalings_[:, : estimator._max_components])
    if estimator.solver == "svd":
        fields["mean"] = f64(estimator.xbar_)
    return Part("linear_discriminant", fields)


def drop_projection(part: Part) -> None:
    """Takes `transform` away from a converted LinearDiscriminantAnalysis, and leaves other parts alone."""
    if part.fields.pop("projection", None) is not None:
        part.fields.pop("mean", None)


_REGRESSORS = (
    "LinearRegression",
    "Ridge",
    "RidgeCV",
    "Lasso",
    "LassoCV",
    "ElasticNet",
    "ElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "Lars",
    "LarsCV",
    "LassoLars",
    "LassoLarsCV",
    "OrthogonalMatchingPursuit",
    "OrthogonalMatchingPursuitCV",
    "LinearSVR",
)

CONVERTERS: dict[str, Converter] = dict.fromkeys(_REGRESSORS, _regressor) | {
    "LogisticRegression": _logistic,
    "LogisticRegressionCV": _logistic,
    "LinearSVC": _margin_classifier,
    "RidgeClassifier": _ridge_classifier,
    "RidgeClassifierCV": _ridge_classifier,
    "LinearDiscriminantAnalysis": _discriminant,
}
