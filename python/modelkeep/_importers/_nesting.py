"""Looks inside pipelines and searches, for the estimators that the rows really go through."""

from typing import Any

from modelkeep._errors import InvalidInput
from modelkeep._importers._converters import NESTING_CONVERTERS
from modelkeep._importers._part import Estimator, class_name, refuse_option

_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
# imbalanced-learn's pipeline also has samplers, which add or drop rows in training and do nothing afterwards.
_SAMPLING_PIPELINE = "imblearn.pipeline.Pipeline"
# These make an array of a table before their members see it.
_GIVE_ARRAYS = (
    "AdaBoost",
    "Bagging",
    "ClassifierChain",
    "OneVsOne",
    "RANSAC",
    "RegressorChain",
    "SelfTraining",
)

Steps = list[tuple[str, Estimator]]


def unwrapped(estimator: Estimator) -> Estimator:
    """The best model of a search, or the one inside a FrozenEstimator."""
    if class_name(estimator) == "FrozenEstimator":
        return unwrapped(estimator.estimator)
    if class_name(estimator) not in _SEARCHES:
        return estimator
    if not estimator.refit:
        refuse_option(estimator, "refit")
    expect_fitted(estimator)
    return unwrapped(estimator.best_estimator_)


def steps_of(estimator: Estimator, name: str = "") -> Steps:
    """The estimators that rows go through in turn, with nested pipelines laid flat."""
    if estimator is None or isinstance(estimator, str):
        return []
    estimator = unwrapped(estimator)
    if class_name(estimator) not in ("Pipeline", _SAMPLING_PIPELINE):
        return [(name, estimator)]
    steps = estimator.steps
    if class_name(estimator) == _SAMPLING_PIPELINE:
        steps = [(label, inner) for label, inner in steps if not hasattr(inner, "fit_resample")]
    return [one for label, inner in steps for one in steps_of(inner, inner_name(name, label))]


def inner_name(outer: str, label: str) -> str:
    return f"{outer}__{label}" if outer and label else outer or label


def first_reader(estimator: Estimator) -> Estimator:
    """The innermost estimator that is the first to be given the rows as they came."""
    steps = steps_of(estimator)
    first = steps[0][1] if steps else estimator
    if class_name(first) == "FeatureUnion":
        readers = [member for _, member in first.transformer_list if not isinstance(member, str)]
        return first_reader(readers[0]) if readers else first
    if class_name(first) not in NESTING_CONVERTERS or class_name(first).startswith(_GIVE_ARRAYS):
        return first
    members = [fold.estimator for fold in getattr(first, "calibrated_classifiers_", [])]
    members += getattr(first, "estimators_", [])
    members += [getattr(first, name) for name in ("estimator_", "regressor_") if hasattr(first, name)]
    return first_reader(members[0]) if members else first


def fitted_input(estimator: Estimator, attribute: str, otherwise: Any) -> Any:
    """`feature_names_in_` or `n_features_in_`, of the first step that sees the rows and knows it."""
    steps = steps_of(estimator)
    if not steps:
        return otherwise
    first = steps[0][1]
    if class_name(first) == "IsotonicRegression" and attribute == "n_features_in_":
        return 1
    if class_name(first) == "FixedThresholdClassifier" and not hasattr(first, "estimator_"):
        return fitted_input(first.estimator, attribute, otherwise)
    if class_name(first) != "FeatureUnion":
        return getattr(first, attribute, otherwise)
    # A FeatureUnion asks only its first member, which may have been dropped.
    known = (fitted_input(member, attribute, None) for _, member in first.transformer_list)
    return next((value for value in known if value is not None), otherwise)


def expect_fitted(estimator: Estimator) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InvalidInput(f"this {type(estimator).__name__} is not fitted") from None
