"""HistGradientBoosting, whose trees compare in float64 and may split on categories."""

from typing import Any

import numpy as np

from modelkeep._importers._columns import ordinal_encoder
from modelkeep._importers._part import (
    ColumnConverter,
    Columns,
    Estimator,
    Fields,
    Part,
    choose,
    class_fields,
    f64,
    i64,
    step,
)
from modelkeep._importers._routing import selection, side_by_side
from modelkeep._importers._trees import Nodes, boosted_sum, join_trees, tree_part
from modelkeep._tensors import Array

_LINKS = {
    "squared_error": "identity",
    "absolute_error": "identity",
    "quantile": "identity",
    "poisson": "exp",
    "gamma": "exp",
}


def _tree(predictor: Any, category_counts: list[int]) -> tuple[Nodes, dict[int, tuple[Array, int]]]:
    """The nodes, and for each categorical split the codes that do not go the way of a missing value.

    Such a split sends every value to its `left` child, except those listed codes, which go to the child
    beside them.
    """
    nodes = predictor.nodes
    left, right = i64(nodes["left"]), i64(nodes["right"])
    missing_left = nodes["missing_go_to_left"] != 0
    listed = {}
    for index in np.flatnonzero((nodes["is_categorical"] != 0) & (nodes["is_leaf"] == 0)):
        bitset = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][index]]
        count = category_counts[nodes["feature_idx"][index]]
        goes_left = np.unpackbits(bitset.view(np.uint8), bitorder="little")[:count] != 0
        usual, other = (left[index], right[index]) if missing_left[index] else (right[index], left[index])
        listed[int(index)] = (np.flatnonzero(goes_left != missing_left[index]), int(other))
        left[index], right[index], missing_left[index] = usual, -1, True
    feature = np.where(nodes["is_leaf"] != 0, -1, i64(nodes["feature_idx"]))
    threshold = np.where(right < 0, 0.0, nodes["num_threshold"])
    return Nodes(feature, threshold, left, right, missing_left), listed


def _ensemble(estimator: Estimator, category_counts: list[int]) -> Fields:
    predictors = [predictor for iteration in estimator._predictors for predictor in iteration]
    trees, splits = zip(*(_tree(predictor, category_counts) for predictor in predictors), strict=True)
    leaves = np.concatenate([one.nodes["value"][one.nodes["is_leaf"] != 0] for one in predictors])
    fields: Fields = join_trees(trees, estimator.n_features_in_) | {"allow_infinite": True}
    fields |= boosted_sum(leaves, estimator._baseline_prediction, len(trees))

    owned = np.zeros(len(fields["feature"]) + 1, dtype=np.int32)
    values, children = [], []
    for root, listed in zip(fields["roots"], splits, strict=True):
        for index, (codes, child) in listed.items():
            owned[root + index + 1] = len(codes)
            values.append(codes)
            children.append(np.full(len(codes), root + child, dtype=np.int32))
    if values:
        fields["category_offsets"] = np.cumsum(owned, dtype=np.int32)
        fields["category_values"] = f64(np.concatenate(values))
        fields["category_children"] = np.concatenate(children)
    return fields


def _convert(estimator: Estimator, columns: Columns, kind: str, answers: Fields) -> Part:
    if estimator._preprocessor is None:
        return tree_part(kind, _ensemble(estimator, []) | answers)

    # The estimator encodes its categorical columns itself, and moves them to the front.
    encoder = estimator._preprocessor.named_transformers_["encoder"]
    categorical, numeric = (
        np.flatnonzero(estimator.is_categorical_),
        np.flatnonzero(~estimator.is_categorical_),
    )
    parts = [("categories", ordinal_encoder(encoder, [columns[i] for i in categorical]), categorical, 1.0)]
    if len(numeric) > 0:
        parts.append(("numbers", selection([columns[i] for i in numeric]), numeric, 1.0))
    encode = side_by_side(len(columns), parts)
    # To its encoder only NaN is missing, and None is a category like any other.
    counts = [sum(one == one for one in categories) for categories in encoder.categories_]
    trees = tree_part(kind, _ensemble(estimator, counts) | answers)
    return step("pipeline", {"steps": [encode.entry("encode"), trees.entry("trees")]}, inner=[encode, trees])


def _classifier(estimator: Estimator, columns: Columns) -> Part:
    probability = choose(
        estimator, "loss", {"log_loss": "logistic" if len(estimator.classes_) == 2 else "softmax"}
    )
    return _convert(
        estimator, columns, "tree_classifier", class_fields(estimator) | {"probability": probability}
    )


def _regressor(estimator: Estimator, columns: Columns) -> Part:
    return _convert(estimator, columns, "tree_regressor", {"link": choose(estimator, "loss", _LINKS)})


COLUMN_CONVERTERS: dict[str, ColumnConverter] = {
    "HistGradientBoostingClassifier": _classifier,
    "HistGradientBoostingRegressor": _regressor,
}
