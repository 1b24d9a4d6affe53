"""Clusterings that find a row's cluster in two stages, or more."""

from typing import Any

import numpy as np

from modelkeep._importers._combination import Member, combination
from modelkeep._importers._part import Arithmetic, Converter, Estimator, Fields, Part, f64, i64, in_turn, step
from modelkeep._importers._projections import linear_map
from modelkeep._importers._trees import Nodes, join_trees, tree_part


def _centers(points: Any) -> Part:
    return Part("kmeans", {"centers": f64(points)}, arithmetic=Arithmetic.CANCELLING_SUMS)


def _birch(estimator: Estimator) -> Part:
    """A row gets the cluster of its nearest subcluster."""
    labels = estimator.subcluster_labels_
    table = step(
        "ordinal_encoder", {"columns": [{"categories": f64(range(len(labels))), "codes": f64(labels)}]}
    )
    answers = {
        "predict": {"take": "predict", "then": "transform", "choose": "position"},
        "transform": {"take": "transform"},
    }
    members = [Member("subclusters", _centers(estimator.subcluster_centers_))]
    classes = np.arange(labels.max() + 1)
    return combination([None] * estimator.n_features_in_, members, answers, table, classes=classes)


def _bisections(estimator: Estimator) -> Part:
    """Predicts a row's cluster by a tree, each of whose splits is the plane halfway between two centres."""
    nodes, rows = [estimator._bisecting_tree], []
    normals: list[Any] = []
    for node in nodes:
        if node.left is None:
            rows.append((-1, 0.0, -1, -1, False))
            continue
        left, right = f64(node.left.center), f64(node.right.center)
        rows.append((len(normals), (right - left) @ (right + left) / 2, len(nodes), len(nodes) + 1, False))
        normals.append(right - left)
        nodes += [node.left, node.right]
    fields = join_trees([Nodes(*map(np.array, zip(*rows, strict=True)))], len(normals))
    fields["leaf_values"] = f64([node.label for node in nodes if node.left is None])
    return in_turn(
        [linear_map(normals, mean=getattr(estimator, "_X_mean", None)), tree_part("tree_regressor", fields)]
    )


def _bisecting_kmeans(estimator: Estimator) -> Part:
    centers = _centers(estimator.cluster_centers_)
    count = len(estimator.cluster_centers_)
    if count == 1:
        return centers
    members = [Member("bisections", _bisections(estimator)), Member("centers", centers)]
    answers: dict[str, Fields] = {
        "predict": {"take": "predict", "members": i64([0]), "choose": "position"},
        "transform": {"take": "transform", "members": i64([1])},
    }
    return combination([None] * estimator.n_features_in_, members, answers, classes=np.arange(count))


CONVERTERS: dict[str, Converter] = {"Birch": _birch, "BisectingKMeans": _bisecting_kmeans}
