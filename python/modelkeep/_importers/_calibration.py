"""Models that adjust another's scores: calibration, moved decision thresholds and transformed targets."""

from collections.abc import Sequence

import numpy as np

from modelkeep._importers._combination import Member, combination
from modelkeep._importers._elementwise import elementwise, operation
from modelkeep._importers._functions import trace_option
from modelkeep._importers._knots import knot_fields
from modelkeep._importers._part import (
    ColumnConverter,
    Columns,
    Convert,
    Estimator,
    Fields,
    NestingConverter,
    Part,
    choose,
    class_fields,
    class_name,
    f64,
    i64,
    in_turn,
    note_edges,
    refuse,
)
from modelkeep._importers._projections import linear_map

# Temperature scaling adds this to a probability before it takes the logarithm.
_LEAST_PROBABILITY = 1e-12


def _isotonic_curves(regressions: Sequence[Estimator]) -> Part:
    """A column for each IsotonicRegression."""
    first = regressions[0]
    fields = knot_fields([one.X_thresholds_ for one in regressions]) | {
        "values": f64(np.concatenate([one.y_thresholds_ for one in regressions])),
        "outside": choose(first, "out_of_bounds", {"clip": "level", "nan": "missing", "raise": "error"}),
    }
    if len(first.X_thresholds_) == 1:
        # A curve of one point has that value everywhere.
        fields["outside"] = "level"
    if first.X_thresholds_.dtype == np.float32:
        fields["float32"] = True
    return Part("interpolation", fields, is_single="float32" in fields)


def _isotonic(estimator: Estimator, columns: Columns) -> Part:
    note_edges(columns, [estimator.X_thresholds_])
    answers = {method: {"take": "transform"} for method in ("predict", "transform")}
    return combination(columns, [Member("", _isotonic_curves([estimator]))], answers)


def _sigmoid_curves(calibrators: Sequence[Estimator]) -> Part:
    slopes, offsets = (-f64([getattr(one, name) for one in calibrators]) for name in ("a_", "b_"))
    operations = [operation("multiply", slopes), operation("add", offsets), operation("sigmoid")]
    return elementwise(len(calibrators), operations)


def _with_complement() -> Part:
    """Turns p into 1 - p and p."""
    return linear_map([[-1], [1]], offsets=[1, 0])


def _by_class(fold: Estimator, method: str) -> tuple[Part, Fields]:
    """What makes a fold's probabilities if each class has a curve, and how the recipe reads it."""
    count, classes = len(fold.calibrators), len(fold.classes)
    parts = [(_sigmoid_curves if method == "sigmoid" else _isotonic_curves)(fold.calibrators)]
    if classes == 2:
        return in_turn([*parts, _with_complement()]), {"then": "transform"}
    if count < classes:
        # The fold's training rows lacked some classes, which get no probability.
        positions = np.searchsorted(fold.classes, fold.estimator.classes_)[:count]
        parts.append(linear_map(np.eye(classes)[:, positions]))
    # A classifier with a score for each pair of classes has more scores than curves.
    return in_turn(parts), {"kept": np.arange(count), "then": "transform", "finish": "shares_or_even"}


def _by_temperature(fold: Estimator, has_scores: bool) -> tuple[Part, Fields]:
    classes = len(fold.classes)
    parts = [_with_complement()] if classes == 2 and not has_scores else []
    if not has_scores:
        parts.append(elementwise(classes, [operation("add", _LEAST_PROBABILITY), operation("log")]))
    softmax = {
        "coefficients": float(fold.calibrators[0].beta_)
        * np.eye(1 if classes == 2 and has_scores else classes),
        "classes": np.arange(classes),
        "probability": "softmax",
    }
    return in_turn([*parts, Part("linear_classifier", softmax)]), {"then": "predict_proba"}


def _fold(fold: Estimator, method: str, columns: Columns, convert: Convert) -> Part:
    """One classifier with its calibration."""
    base = Member("estimator", convert(fold.estimator, columns, "estimator"))
    has_scores = hasattr(fold.estimator, "decision_function")
    probability = "positive_probability" if len(fold.estimator.classes_) <= 2 else "predict_proba"
    final, recipe = _by_temperature(fold, has_scores) if method == "temperature" else _by_class(fold, method)
    recipe["take"] = "decision_function" if has_scores else probability
    return combination(columns, [base], {"predict_proba": recipe}, final)


def _calibrated(estimator: Estimator, columns: Columns, convert: Convert) -> Part:
    method = choose(estimator, "method", {name: name for name in ("sigmoid", "isotonic", "temperature")})
    folds = [Member("", _fold(fold, method, columns, convert)) for fold in estimator.calibrated_classifiers_]
    mean = {"take": "predict_proba", "join": "mean"}
    answers = {"predict": mean | {"choose": "first_largest"}, "predict_proba": mean}
    return combination(columns, folds, answers, **class_fields(estimator))


def _threshold(estimator: Estimator, columns: Columns, convert: Convert) -> Part:
    # A FixedThresholdClassifier around a fitted classifier need not be fitted itself.
    inner = getattr(estimator, "estimator_", estimator.estimator)
    base = Member("estimator", convert(inner, columns, "estimator"))
    if len(estimator.classes_) != 2:
        refuse(estimator, f"{len(estimator.classes_)} classes")
    methods = [name for name in ("predict_proba", "decision_function") if hasattr(inner, name)]
    response = methods[0] if estimator.response_method == "auto" else estimator.response_method
    if class_name(estimator) == "TunedThresholdClassifierCV":
        threshold, label = estimator.best_threshold_, estimator._curve_scorer._get_pos_label()
    else:
        threshold, label = estimator.threshold, estimator.pos_label
    if isinstance(threshold, str):
        threshold = 0.5 if response == "predict_proba" else 0
    positive = 0 if label is not None and label == estimator.classes_[0] else 1

    recipe: Fields = {"take": response, "choose": "at_least", "threshold": float(threshold)}
    if response == "predict_proba":
        recipe |= {"kept": i64([positive]), "passed_class": positive}
    elif positive == 0:
        # The first class has the scores negated, and -s >= t unless s > -t.
        recipe |= {"choose": "above", "threshold": -float(threshold)}
    answers = {"predict": recipe} | {method: {"take": method} for method in methods}
    return combination(columns, [base], answers, **class_fields(estimator))


def _transformed_target(estimator: Estimator, columns: Columns, convert: Convert) -> Part:
    regressor = Member("regressor", convert(estimator.regressor_, columns, "regressor"))
    transformer = estimator.transformer_
    width = int(transformer.n_features_in_)
    recipe: Fields = {"take": "predict", "keeps_axis": estimator._training_dim > 1}
    if class_name(transformer) == "FunctionTransformer":
        # Only the inverse takes part in a prediction, so `func` may be anything.
        final = elementwise(width, trace_option(transformer, "inverse_func", width).operations)
        recipe["then"] = "transform"
    else:
        final = convert(transformer, [None] * width, "transformer", answers=False)
        recipe["then"] = "inverse_transform"
    return combination(columns, [regressor], {"predict": recipe}, final)


COLUMN_CONVERTERS: dict[str, ColumnConverter] = {"IsotonicRegression": _isotonic}
NESTING_CONVERTERS: dict[str, NestingConverter] = {
    "CalibratedClassifierCV": _calibrated,
    "FixedThresholdClassifier": _threshold,
    "TransformedTargetRegressor": _transformed_target,
    "TunedThresholdClassifierCV": _threshold,
}
