"""Trees, forests and gradient boosting."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from modelkeep._importers._part import (
    Arithmetic,
    Converter,
    Estimator,
    Fields,
    Part,
    choose,
    class_fields,
    class_name,
    f64,
    i64,
    refuse_option,
)
from modelkeep._tensors import Array


class Nodes(NamedTuple):
    """One tree, whose root is node 0. `feature` is -1 at a leaf, and `right` at a categorical split."""

    feature: Array
    threshold: Array
    left: Array
    right: Array
    missing_left: Array


def tree_part(kind: str, fields: Fields) -> Part:
    """Trees only compare their inputs, so no rounding error of theirs changes which leaf a row reaches."""
    return Part(kind, fields, arithmetic=Arithmetic.EXACT)


def join_trees(trees: Sequence[Nodes], feature_count: int) -> Fields:
    sizes = [len(tree.feature) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    nodes = Nodes(*(np.concatenate(arrays) for arrays in zip(*trees, strict=True)))
    is_split, first = nodes.feature >= 0, np.repeat(roots, sizes)
    return {
        "feature_count": feature_count,
        "roots": roots.astype(np.int32),
        "feature": nodes.feature.astype(np.int32),
        "threshold": np.where(is_split, nodes.threshold, 0.0),
        "left": np.where(is_split, nodes.left + first, -1).astype(np.int32),
        "right": np.where(is_split & (nodes.right >= 0), nodes.right + first, -1).astype(np.int32),
        "missing_left": is_split & (nodes.missing_left != 0),
    }


def _nodes(member: Estimator, features: Array | None = None) -> Nodes:
    """`features` are the columns that the tree was given, if it was not given all."""
    tree = member.tree_
    feature = np.maximum(tree.feature, 0)
    feature = np.where(tree.children_left < 0, -1, feature if features is None else features[feature])
    return Nodes(feature, tree.threshold, tree.children_left, tree.children_right, tree.missing_go_to_left)


def _structure(estimator: Estimator, trees: Sequence[Nodes]) -> Fields:
    from sklearn.utils import get_tags

    fields = join_trees(trees, estimator.n_features_in_) | {"float32_inputs": True}
    if not get_tags(estimator).input_tags.allow_nan:
        del fields["missing_left"]
    return fields


def _at_leaves(members: Sequence[Estimator], attribute: str) -> Array:
    return np.concatenate([getattr(one.tree_, attribute)[one.tree_.children_left < 0] for one in members])


def forest_structure(forest: Estimator) -> Fields:
    return _structure(forest, [_nodes(member) for member in forest.estimators_])


def _averaged(estimator: Estimator) -> tuple[Fields, Array]:
    """The structure of a tree or a forest, and its leaves' values as [leaves, outputs, classes]."""
    members = getattr(estimator, "estimators_", [estimator])
    return _structure(estimator, [_nodes(member) for member in members]), _at_leaves(members, "value")


def _classifier(estimator: Estimator) -> Part:
    fields, values = _averaged(estimator)
    shares = [values[:, output, :count] for output, count in enumerate(np.atleast_1d(estimator.n_classes_))]
    return tree_part("tree_classifier", fields | class_fields(estimator) | {"leaf_values": np.hstack(shares)})


def _regressor(estimator: Estimator) -> Part:
    fields, values = _averaged(estimator)
    leaves = values[:, 0, 0] if estimator.n_outputs_ == 1 else values[:, :, 0]
    return tree_part("tree_regressor", fields | {"leaf_values": leaves})


def boosted_sum(leaf_values: Array, baseline: Array, trees: int) -> Fields:
    """The trees of each round add to the outputs in turn."""
    fields = {"leaf_values": f64(leaf_values), "aggregation": "sum", "baseline": f64(baseline).ravel()}
    if baseline.size > 1:
        fields["tree_outputs"] = (np.arange(trees) % baseline.size).astype(np.int32)
    return fields


def _boosted(estimator: Estimator) -> Fields:
    start = estimator.init_
    is_dummy = class_name(start) in ("DummyClassifier", "DummyRegressor")
    if start != "zero" and not (is_dummy and start.strategy != "stratified"):
        refuse_option(estimator, "init")
    baseline = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), dtype=np.float32))
    members = list(estimator.estimators_.ravel())
    leaves = estimator.learning_rate * _at_leaves(members, "value")[:, 0, 0]
    structure = _structure(estimator, [_nodes(member) for member in members])
    return structure | boosted_sum(leaves, baseline, len(members))


def _boosted_classifier(estimator: Estimator) -> Part:
    two_classes = choose(estimator, "loss", {"log_loss": "logistic", "exponential": "softmax"})
    fields = _boosted(estimator) | class_fields(estimator)
    fields["probability"] = two_classes if len(estimator.classes_) == 2 else "softmax"
    return tree_part("tree_classifier", fields | {"positive_when": "score_at_least_zero"})


def _boosted_regressor(estimator: Estimator) -> Part:
    return tree_part("tree_regressor", _boosted(estimator))


def _offset(offset: float) -> float:
    """The offset is often exactly a training row's score, which makes that row an inlier.

    NumPy's 2**x can be a last bit away from the C library's, and the offset then moves by that bit.
    """
    paths = -math.log2(-offset) * (1 + np.arange(-64, 65) * 2.0**-53)
    return min([offset, *(-math.pow(2, -path) for path in paths[-(2**-paths) >= offset])])


def _isolation_forest(estimator: Estimator) -> Part:
    takes_subsets = estimator._max_features != estimator.n_features_in_
    trees = [
        _nodes(member, features if takes_subsets else None)
        for member, features in zip(estimator.estimators_, estimator.estimators_features_, strict=True)
    ]
    fields = _structure(estimator, trees) | {
        "allow_infinite": True,
        "leaf_sizes": i64(_at_leaves(estimator.estimators_, "n_node_samples")),
        "sample_size": int(estimator._max_samples),
        "offset": _offset(float(estimator.offset_)),
        "path_constant": "logarithmic",
        # In a sparse matrix scikit-learn only compares NaN with the threshold, which it is never at most.
        "sparse_missing_right": True,
    }
    return replace(tree_part("isolation_forest", fields), heeds_containers=True)


CONVERTERS: dict[str, Converter] = {
    "DecisionTreeClassifier": _classifier,
    "ExtraTreeClassifier": _classifier,
    "RandomForestClassifier": _classifier,
    "ExtraTreesClassifier": _classifier,
    "DecisionTreeRegressor": _regressor,
    "ExtraTreeRegressor": _regressor,
    "RandomForestRegressor": _regressor,
    "ExtraTreesRegressor": _regressor,
    "GradientBoostingClassifier": _boosted_classifier,
    "GradientBoostingRegressor": _boosted_regressor,
    "IsolationForest": _isolation_forest,
}
