"""Ensembles whose members all learn the same target: voting, stacking, bagging and AdaBoost."""

from collections.abc import Sequence

import numpy as np

from modelkeep._importers._combination import Member, combination, unless_all
from modelkeep._importers._fusion import are_single_trees, forest_of
from modelkeep._importers._part import (
    Arithmetic,
    Columns,
    Convert,
    Estimator,
    Fields,
    NestingConverter,
    Part,
    class_fields,
    f64,
    i64,
    in_turn,
    refuse,
    text_positions,
)
from modelkeep._importers._routing import selection
from modelkeep._importers._trees import boosted_sum, tree_part
from modelkeep._tensors import Array


def _named_members(ensemble: Estimator, columns: Columns, convert: Convert) -> list[Member]:
    names = [name for name, member in ensemble.estimators if member != "drop"]
    return [
        Member(name, convert(member, columns, name))
        for name, member in zip(names, ensemble.estimators_, strict=True)
    ]


def _vote_weights(ensemble: Estimator) -> Fields:
    return {} if ensemble.weights is None else {"weights": f64(ensemble._weights_not_none)}


def _voting_regressor(ensemble: Estimator, columns: Columns, convert: Convert) -> Part:
    answers = {
        "predict": {"take": "predict", "join": "mean"} | _vote_weights(ensemble),
        "transform": {"take": "predict"},
    }
    return combination(columns, _named_members(ensemble, columns, convert), answers)


def _voting_classifier(ensemble: Estimator, columns: Columns, convert: Convert) -> Part:
    members = _named_members(ensemble, columns, convert)
    answers: dict[str, Fields]
    if ensemble.voting == "soft":
        shares = {"take": "predict_proba", "join": "mean"} | _vote_weights(ensemble)
        answers = {"predict_proba": shares}
        answers |= {"transform": {"take": "predict_proba"}} if ensemble.flatten_transform else {}
    else:
        # The members were fitted to the positions of the labels.
        members = [
            member._replace(class_positions=unless_all(fitted.classes_, len(ensemble.classes_)))
            for member, fitted in zip(members, ensemble.estimators_, strict=True)
        ]
        shares = {"take": "votes", "join": "sum"} | _vote_weights(ensemble)
        answers = {"transform": {"take": "predict"}}
    answers["predict"] = shares | {"choose": "first_largest"}
    return combination(columns, members, answers, **class_fields(ensemble))


def _stacking(ensemble: Estimator, columns: Columns, convert: Convert) -> Part:
    is_classifier = hasattr(ensemble, "classes_")
    if is_classifier and isinstance(ensemble.classes_, list):
        refuse(ensemble, "multilabel targets", "stack inside a MultiOutputClassifier instead")
    members = _named_members(ensemble, columns, convert)
    # Of two probabilities the first says nothing more, so scikit-learn drops it.
    is_binary = is_classifier and len(ensemble.classes_) == 2
    readings = [
        "positive_probability" if is_binary and method == "predict_proba" else method
        for method in ensemble.stack_method_
    ]
    width = sum(ensemble._n_feature_outs)
    if ensemble.passthrough:
        if len(text_positions(columns)) > 0:
            refuse(ensemble, "passthrough=True on columns of text", "encode the text in an earlier step")
        members.append(Member("passthrough", selection(columns)))
        readings.append("transform")
        width += len(columns)
    last = ensemble.final_estimator_
    final = Member("final", convert(last, [None] * width, "final_estimator"), rows_for=ensemble.transform)
    stacked: Fields = {"take": np.array(readings)}
    answers = {"transform": stacked, "predict": stacked | {"then": "predict"}}
    if not is_classifier:
        return combination(columns, members, answers, final)
    # The final model was fitted to the positions of the labels.
    answers["predict"]["choose"] = "position"
    for method in ("predict_proba", "decision_function"):
        answers |= {method: stacked | {"then": method}} if hasattr(last, method) else {}
    return combination(columns, members, answers, final, **class_fields(ensemble))


def _bagged_members(ensemble: Estimator, columns: Columns, convert: Convert) -> list[Member]:
    members = []
    for fitted, features in zip(ensemble.estimators_, ensemble.estimators_features_, strict=True):
        part = convert(fitted, [columns[position] for position in features], "estimator")
        # A member was fitted to the positions of the labels, and its share of the rows may lack some.
        classes = getattr(ensemble, "n_classes_", 0)
        positions = unless_all(fitted.classes_, classes) if classes else None
        members.append(Member("", part, unless_all(features, len(columns)), positions))
    return members


def _leaves(members: Sequence[Member]) -> Array:
    return np.concatenate([member.part.fields["leaf_values"] for member in members])


def _bagging_regressor(ensemble: Estimator, columns: Columns, convert: Convert) -> Part:
    members = _bagged_members(ensemble, columns, convert)
    if are_single_trees(members):
        return tree_part(
            "tree_regressor", forest_of(members, len(columns)) | {"leaf_values": _leaves(members)}
        )
    return combination(columns, members, {"predict": {"take": "predict", "join": "mean"}}, joins_dtypes=True)


def _leaves_for_all_classes(member: Member, classes: int) -> Array:
    own = member.part.fields["leaf_values"]
    leaves = np.zeros((len(own), classes))
    leaves[:, slice(None) if member.class_positions is None else member.class_positions] = own
    return leaves


def _bagging_classifier(ensemble: Estimator, columns: Columns, convert: Convert) -> Part:
    members = _bagged_members(ensemble, columns, convert)
    if are_single_trees(members):
        leaves = np.vstack([_leaves_for_all_classes(member, ensemble.n_classes_) for member in members])
        fields = forest_of(members, len(columns)) | class_fields(ensemble)
        return tree_part("tree_classifier", fields | {"leaf_values": leaves})
    first = ensemble.estimators_[0]
    shares = {"take": "predict_proba" if hasattr(first, "predict_proba") else "votes", "join": "mean"}
    answers = {"predict": shares | {"choose": "first_largest"}, "predict_proba": shares}
    # Scores cannot be averaged over members that have different classes.
    if hasattr(first, "decision_function") and all(member.class_positions is None for member in members):
        answers["decision_function"] = {"take": "decision_function", "join": "mean"}
    return combination(columns, members, answers, joins_dtypes=True, **class_fields(ensemble))


def _boosted_members(ensemble: Estimator, columns: Columns, convert: Convert) -> tuple[list[Member], Array]:
    """The members and their weights. Boosting may have stopped before it used all the weights."""
    members = [Member("", convert(fitted, columns, "estimator")) for fitted in ensemble.estimators_]
    return members, f64(ensemble.estimator_weights_[: len(members)])


def _adaboost_regressor(ensemble: Estimator, columns: Columns, convert: Convert) -> Part:
    members, weights = _boosted_members(ensemble, columns, convert)
    if are_single_trees(members):
        # Each tree adds to an output of its own.
        outputs = boosted_sum(_leaves(members), np.zeros(len(members)), len(members))
        members = [Member("trees", tree_part("tree_regressor", forest_of(members, len(columns)) | outputs))]
    # A first member that was no better than chance is kept, with the weight 0.
    median = {"take": "predict", "join": "median", "weights": weights if weights.any() else weights + 1}
    return combination(columns, members, {"predict": median}, joins_dtypes=True)


def _signed_vote_trees(members: Sequence[Member], weights: Array, classes: int, width: int) -> Part:
    """One forest that adds up the trees' signed votes, or of two classes only the second's."""
    votes = []
    for member, weight in zip(members, weights, strict=True):
        winners = _leaves_for_all_classes(member, classes).argmax(axis=1)
        votes.append(np.where(winners[:, None] == np.arange(classes), weight, -1 / (classes - 1) * weight))
    leaves = np.vstack(votes)[:, 1] if classes == 2 else np.vstack(votes)
    return tree_part(
        "tree_regressor", forest_of(members, width) | {"leaf_values": leaves, "aggregation": "sum"}
    )


def _adaboost_classifier(ensemble: Estimator, columns: Columns, convert: Convert) -> Part:
    classes = ensemble.n_classes_
    if classes < 2:
        refuse(ensemble, "a single class")
    members, weights = _boosted_members(ensemble, columns, convert)
    members = [
        member._replace(class_positions=unless_all(ensemble.classes_.searchsorted(fitted.classes_), classes))
        for member, fitted in zip(members, ensemble.estimators_, strict=True)
    ]
    votes: Fields = {"take": "predict", "divisor": float(ensemble.estimator_weights_.sum())}
    if are_single_trees(members):
        members = [Member("trees", _signed_vote_trees(members, weights, classes, len(columns)))]
    else:
        votes |= {"take": "signed_votes", "join": "sum", "weights": weights}
        votes |= {"kept": i64([1])} if classes == 2 else {}
    # This only turns the votes into scores, labels and probabilities. With two classes the score is the
    # second's votes less the first's, which are their negative.
    scorer: Fields = {"coefficients": f64([[2]]), "probability": "logistic"}
    if classes > 2:
        scorer = {"coefficients": np.eye(classes), "probability": "softmax", "link_slope": 1 / (classes - 1)}
    final = Part("linear_classifier", scorer | {"classes": np.arange(classes)}, arithmetic=Arithmetic.EXACT)
    answers = {
        method: votes | {"then": method} for method in ("predict", "predict_proba", "decision_function")
    }
    answers["predict"]["choose"] = "position"
    return combination(columns, members, answers, final, joins_dtypes=True, **class_fields(ensemble))


def _inner_model(wrapper: Estimator, columns: Columns, convert: Convert) -> Part:
    """For an estimator that only trains another in a way of its own, and gives it its rows as one array."""
    part = convert(wrapper.estimator_, columns, "estimator")
    if not any("precision" in one.fields for one in part.walk()):
        return part
    as_array = selection(columns)
    as_array.fields["joins_dtypes"] = True
    whole = in_turn([as_array, part])
    whole.tied = part.tied
    return whole


NESTING_CONVERTERS: dict[str, NestingConverter] = {
    "AdaBoostClassifier": _adaboost_classifier,
    "AdaBoostRegressor": _adaboost_regressor,
    "BaggingClassifier": _bagging_classifier,
    "BaggingRegressor": _bagging_regressor,
    "RANSACRegressor": _inner_model,
    "SelfTrainingClassifier": _inner_model,
    "StackingClassifier": _stacking,
    "StackingRegressor": _stacking,
    "VotingClassifier": _voting_classifier,
    "VotingRegressor": _voting_regressor,
}
