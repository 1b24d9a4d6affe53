"""Estimators that split a problem of many classes or outputs among members that solve simpler ones."""

import functools
from typing import Any

import numpy as np

from modelkeep._importers._combination import Member, combination, constant, unless_all
from modelkeep._importers._fusion import one_linear_model
from modelkeep._importers._part import (
    Arithmetic,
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
    refuse,
)
from modelkeep._tensors import Array


def _score_of(member: Estimator) -> str:
    """The reading by which scikit-learn measures how much a member of two classes favours the second."""
    from sklearn.base import is_regressor

    if is_regressor(member):
        return "predict"
    return "decision_function" if hasattr(member, "decision_function") else "positive_probability"


def _threshold(estimator: Estimator) -> Fields:
    from sklearn.multiclass import _threshold_for_binary_predict

    return {"choose": "above", "threshold": float(_threshold_for_binary_predict(estimator.estimators_[0]))}


def _binary_part(member: Estimator, columns: Columns, convert: Convert) -> Part:
    if class_name(member) != "_ConstantPredictor":
        return convert(member, columns, "estimator")
    # This stands in for a label that every training row had, or none.
    label = float(member.y_[0])
    return constant(
        columns, {"predict": label, "decision_function": label, "predict_proba": [1 - label, label]}
    )


class _BinaryMembers:
    """Members that each choose between 0 and 1, and the recipes that take one value from each."""

    def __init__(self, estimator: Estimator, columns: Columns, convert: Convert) -> None:
        if len(estimator.classes_) < 2:
            refuse(estimator, "a single class")
        self._fitted = estimator.estimators_
        parts = [_binary_part(member, columns, convert) for member in self._fitted]
        fused = one_linear_model(parts)
        self.members = [Member("", part) for part in ([fused] if fused else parts)]
        self.score_readings = [_score_of(member) for member in self._fitted[: len(self.members)]]
        self.scores: Fields = {"take": np.array(self.score_readings)}
        self.probabilities: Fields = {"take": "predict_proba" if fused else "positive_probability"}

    def all_have(self, method: str) -> bool:
        return all(hasattr(member, method) for member in self._fitted)


@functools.cache
def _winner_among_equals() -> str:
    """Asks the installed release, since older ones let the last of equal scores win, and later the first."""
    from sklearn.dummy import DummyClassifier
    from sklearn.multiclass import OneVsRestClassifier

    trial = OneVsRestClassifier(DummyClassifier()).fit(np.zeros((3, 1)), [0, 1, 2])
    return "first_largest" if trial.predict(np.zeros((1, 1)))[0] == 0 else "last_largest"


def _one_against_rest(estimator: Estimator, columns: Columns, convert: Convert) -> Part:
    binary = _BinaryMembers(estimator, columns, convert)
    fields = class_fields(estimator)
    choice, probabilities = _threshold(estimator), binary.probabilities
    if estimator.multilabel_:
        fields = {"classes": i64([0, 1]), "multilabel": True}
    elif len(estimator.estimators_) == 1:
        probabilities = {"take": "predict_proba"}
    else:
        choice, probabilities = {"choose": _winner_among_equals()}, probabilities | {"finish": "shares"}
    answers = {"predict": binary.scores | choice}
    if binary.all_have("predict_proba"):
        answers["predict_proba"] = probabilities
    if binary.all_have("decision_function"):
        answers["decision_function"] = {"take": "decision_function"}
    return combination(columns, binary.members, answers, **fields)


def _one_against_one(estimator: Estimator, columns: Columns, convert: Convert) -> Part:
    binary = _BinaryMembers(estimator, columns, convert)
    count = len(binary.members)
    ranks = {
        "members": np.tile(np.arange(count), 2),
        "take": np.array(["predict"] * count + binary.score_readings),
        "finish": "one_against_one",
    }
    choice = _threshold(estimator) if len(estimator.classes_) == 2 else {"choose": "first_largest"}
    answers = {"predict": ranks | choice, "decision_function": ranks}
    return combination(columns, binary.members, answers, joins_dtypes=True, **class_fields(estimator))


def _output_code(estimator: Estimator, columns: Columns, convert: Convert) -> Part:
    binary = _BinaryMembers(estimator, columns, convert)
    codes = Part("kmeans", {"centers": f64(estimator.code_book_)}, arithmetic=Arithmetic.FLOAT64_SUMS)
    answers = {"predict": binary.scores | {"then": "predict", "choose": "position"}}
    return combination(columns, binary.members, answers, codes, **class_fields(estimator))


def _multi_output_regressor(estimator: Estimator, columns: Columns, convert: Convert) -> Part:
    parts = [convert(member, columns, "estimator") for member in estimator.estimators_]
    members = [Member("", part) for part in parts]
    return one_linear_model(parts) or combination(
        columns, members, {"predict": {"take": "predict", "keeps_axis": True}}
    )


def _multi_output_classifier(estimator: Estimator, columns: Columns, convert: Convert) -> Part:
    members = [Member("", convert(member, columns, "estimator")) for member in estimator.estimators_]
    answers = {"predict": {"take": "class", "choose": "position"}}
    if hasattr(estimator, "predict_proba"):
        answers["predict_proba"] = {"take": "predict_proba"}
    return combination(columns, members, answers, **class_fields(estimator))


def _chained_rows(chain: Estimator, count: int, rows: Any) -> Array:
    """What the member after the first `count` is given."""
    method = getattr(chain, "chain_method_", "predict")
    given = f64(rows)
    for member in chain.estimators_[:count]:
        given = np.column_stack([given, getattr(member, method)(given).reshape(len(given), -1)[:, -1]])
    return given


def _chained_members(chain: Estimator, columns: Columns, convert: Convert) -> tuple[list[Member], Fields]:
    """The members, and the part of a recipe that puts their answers back in the order of the targets."""
    members = [
        Member(
            "",
            convert(member, columns + [None] * index, "estimator"),
            rows_for=functools.partial(_chained_rows, chain, index),
        )
        for index, member in enumerate(chain.estimators_)
    ]
    kept = unless_all(np.argsort(chain.order_), len(members))
    return members, {"keeps_axis": True} | ({} if kept is None else {"kept": kept})


def _regressor_chain(chain: Estimator, columns: Columns, convert: Convert) -> Part:
    members, in_order = _chained_members(chain, columns, convert)
    return combination(columns, members, {"predict": in_order | {"take": "predict"}}, chain="predict")


def _classifier_chain(chain: Estimator, columns: Columns, convert: Convert) -> Part:
    members, in_order = _chained_members(chain, columns, convert)
    readings = {"predict_proba": "positive_probability", "decision_function": "decision_function"}
    classes = [f64(chain.estimators_[index].classes_) for index in np.argsort(chain.order_)]
    # Where a label is its own position, one run of a member serves both the chain and the answer.
    are_positions = all(unless_all(labels, len(labels)) is None for labels in classes)
    link = choose(chain, "chain_method_", readings | {"predict": "class" if are_positions else "predict"})
    answers = {"predict": in_order | {"take": "class", "choose": "position"}}
    for method, reading in readings.items():
        if hasattr(chain, method) and all(len(labels) == 2 for labels in classes):
            answers[method] = in_order | {"take": reading}
    counts = i64([len(labels) for labels in classes])
    return combination(columns, members, answers, chain=link, classes=np.hstack(classes), class_counts=counts)


NESTING_CONVERTERS: dict[str, NestingConverter] = {
    "ClassifierChain": _classifier_chain,
    "MultiOutputClassifier": _multi_output_classifier,
    "MultiOutputRegressor": _multi_output_regressor,
    "OneVsOneClassifier": _one_against_one,
    "OneVsRestClassifier": _one_against_rest,
    "OutputCodeClassifier": _output_code,
    "RegressorChain": _regressor_chain,
}
