"""Linear models."""

import numpy as np

from modelkeep._importers._combination import outlier_detector
from modelkeep._importers._part import Converter, Estimator, Fields, Part, class_fields, class_name, f64, i64


def _weights(estimator: Estimator) -> Fields:
    coefficients = f64(estimator.coef_)
    outputs = 1 if coefficients.ndim == 1 else len(coefficients)
    fields = {"coefficients": coefficients}
    if getattr(estimator, "fit_intercept", True):
        fields["intercepts"] = np.broadcast_to(f64(estimator.intercept_), outputs)
    return fields


def _regressor(estimator: Estimator) -> Part:
    return Part("linear_regressor", _weights(estimator))


def _single_regressor(estimator: Estimator) -> Part:
    """For those that have one output even after `sparsify` has made a matrix of their coefficients."""
    return Part("linear_regressor", _weights(estimator) | {"coefficients": f64(estimator.coef_).ravel()})


def _generalized(estimator: Estimator) -> Part:
    link = {"link": "exp"} if class_name(estimator._base_loss.link) == "LogLink" else {}
    return Part("linear_regressor", _weights(estimator) | link)


def _one_class(estimator: Estimator) -> Part:
    fields = {"coefficients": f64(estimator.coef_).ravel(), "intercepts": -f64(estimator.offset_)}
    scorer, width = Part("linear_regressor", fields), estimator.n_features_in_
    return outlier_detector(width, scorer, "predict", to_score=estimator.offset_[0], choose="at_least")


def _classifier_fields(estimator: Estimator) -> Fields:
    fields = _weights(estimator) | class_fields(estimator)
    fields["coefficients"] = np.atleast_2d(fields["coefficients"])
    return fields


def _margin_classifier(estimator: Estimator) -> Part:
    return Part("linear_classifier", _classifier_fields(estimator))


def _ridge_classifier(estimator: Estimator) -> Part:
    part = _margin_classifier(estimator)
    if estimator._label_binarizer.y_type_.startswith("multilabel"):
        part.fields |= {"classes": i64([0, 1]), "multilabel": True}
    return part


def _stochastic_classifier(estimator: Estimator) -> Part:
    part = _margin_classifier(estimator)
    if estimator.loss == "modified_huber":
        part.fields["probability"] = "clipped_shares"
    elif estimator.loss == "log_loss":
        part.fields["probability"] = "logistic" if len(estimator.classes_) == 2 else "sigmoid_shares"
        if len(estimator.classes_) > 2 and estimator.coef_.dtype == np.float32:
            part.fields["precision"] = "rows"
    return part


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
    "LassoLarsIC",
    "ARDRegression",
    "BayesianRidge",
    "HuberRegressor",
    "QuantileRegressor",
    "TheilSenRegressor",
)

CONVERTERS: dict[str, Converter] = dict.fromkeys(_REGRESSORS, _regressor) | {
    "LogisticRegression": _logistic,
    "LogisticRegressionCV": _logistic,
    "LinearSVC": _margin_classifier,
    "RidgeClassifier": _ridge_classifier,
    "RidgeClassifierCV": _ridge_classifier,
    "LinearDiscriminantAnalysis": _discriminant,
    "SGDClassifier": _stochastic_classifier,
    "SGDRegressor": _single_regressor,
    "SGDOneClassSVM": _one_class,
    "Perceptron": _margin_classifier,
    "PassiveAggressiveClassifier": _margin_classifier,
    "PassiveAggressiveRegressor": _single_regressor,
    "PoissonRegressor": _generalized,
    "GammaRegressor": _generalized,
    "TweedieRegressor": _generalized,
}
