"""Joins an ensemble's members into one model, where that gives the same answers in less time."""

from collections.abc import Sequence

import numpy as np

from modelkeep._importers._combination import Member
from modelkeep._importers._part import Fields, Part, i64
from modelkeep._importers._trees import Nodes, join_trees

_SINGLE_TREES = (
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
)
_LINEAR_FIELDS = {"coefficients", "intercepts", "classes", "probability", "link", "training"}


def are_single_trees(members: Sequence[Member]) -> bool:
    """Whether each is one of scikit-learn's trees, with one output."""
    return all(
        fields.get("training", {}).get("estimator") in _SINGLE_TREES
        and fields["leaf_values"].ndim == (2 if "classes" in fields else 1)
        and "class_counts" not in fields
        for fields in (member.part.fields for member in members)
    )


def forest_of(members: Sequence[Member], width: int) -> Fields:
    """The nodes of members that `are_single_trees`, as those of one model of `width` columns."""
    trees = []
    for member in members:
        fields, feature = member.part.fields, member.part.fields["feature"]
        if member.columns is not None:
            feature = np.where(feature < 0, -1, member.columns[np.maximum(feature, 0)])
        missing_left = fields.get("missing_left", np.zeros(len(feature), dtype=bool))
        trees.append(Nodes(feature, fields["threshold"], fields["left"], fields["right"], missing_left))
    forest = join_trees(trees, width) | {"float32_inputs": True}
    if any("missing_left" not in member.part.fields for member in members):
        del forest["missing_left"]
    return forest


def one_linear_model(parts: Sequence[Part]) -> Part | None:
    """A model with an output for each of several linear models of one output, or None if they are not such.

    For classifiers it gives each one's score, the probability of its second class, and 0 or 1 for its label.
    """
    first = parts[0]
    is_plain = all(
        part.kind == first.kind
        and part.fields.keys() <= _LINEAR_FIELDS
        and part.fields.get("link") == first.fields.get("link")
        and part.fields.get("probability") == first.fields.get("probability")
        for part in parts
    )
    if len(parts) < 2 or not is_plain or first.kind not in ("linear_classifier", "linear_regressor"):
        return None
    fields: Fields = {
        "coefficients": np.vstack([part.fields["coefficients"] for part in parts]),
        "intercepts": np.hstack([part.fields.get("intercepts", 0.0) for part in parts]),
    }
    if len(fields["coefficients"]) != len(parts) or first.fields.get("probability", "logistic") != "logistic":
        return None
    if first.kind == "linear_classifier":
        fields |= {"classes": i64([0, 1]), "multilabel": True}
    fields |= {"probability": "sigmoids"} if "probability" in first.fields else {}
    fields |= {name: first.fields[name] for name in ("link", "training") if name in first.fields}
    return Part(first.kind, fields, is_single=first.is_single)
