"""Files of boosted trees of any size for run_scaling.py. Training them would take too long.

Each function takes the count that grows, and gives the file's bytes and the number of features.
"""

import json
import struct
import tempfile
from pathlib import Path

import modelkeep
import numpy as np
from harness import ROOT

File = tuple[bytes, int]
RANDOM = np.random.default_rng(0)
FEATURES = 30
DEPTH = 6
SPLITS = 2**DEPTH - 1
# The libraries choose thresholds among the edges of a histogram.
EDGES = np.linspace(-2, 2, 254).round(4)


def tiny_model(target: str) -> dict:
    """What the real library wrote for a model of one split."""
    return json.loads((ROOT / "tests/fixtures/fuzz" / target / "seed-plain.input").read_text())


def xgboost_tree(number: int) -> dict[str, object]:
    node = np.arange(2 * SPLITS + 1)
    left = np.where(node < SPLITS, 2 * node + 1, -1)
    return {
        "id": number,
        "tree_param": {"num_nodes": str(len(node)), "num_deleted": "0", "size_leaf_vector": "1"},
        "left_children": left.tolist(),
        "right_children": np.where(left < 0, -1, left + 1).tolist(),
        "split_indices": RANDOM.integers(FEATURES, size=len(node)).tolist(),
        "split_conditions": RANDOM.choice(EDGES, len(node)).tolist(),
        **{key: [0] * len(node) for key in ("default_left", "split_type", "parents")},
        **{key: [1.0] * len(node) for key in ("base_weights", "loss_changes", "sum_hessian")},
    }


def xgboost_json_trees(count: int) -> File:
    document = tiny_model("xgboost_json")
    document["learner"]["learner_model_param"]["num_feature"] = str(FEATURES)
    forest = document["learner"]["gradient_booster"]["model"]
    forest["gbtree_model_param"]["num_trees"] = str(count)
    trees = [forest["trees"][0] | xgboost_tree(number) for number in range(count)]
    forest |= {"trees": trees, "tree_info": [0] * count, "iteration_indptr": list(range(count + 1))}
    return json.dumps(document).encode(), FEATURES


def xgboost_ubjson_trees(count: int) -> File:
    return modelkeep.dumps(modelkeep.loads(xgboost_json_trees(count)[0]), format="xgboost"), FEATURES


def xgboost_binary_trees(count: int) -> File:
    parts = [struct.pack("<fI", 0.5, FEATURES).ljust(136, b"\0")]
    parts += [struct.pack("<Q", len(name)) + name for name in (b"reg:linear", b"gbtree")]
    parts.append(struct.pack("<II", count, 1).ljust(160, b"\0"))
    for tree in map(xgboost_tree, range(count)):
        keys = ("parents", "left_children", "right_children", "split_indices", "split_conditions")
        nodes = np.rec.fromarrays([tree[key] for key in keys], formats="i4,i4,i4,i4,f4")
        parts += [
            struct.pack("<II", 1, len(nodes)).ljust(148, b"\0"),
            nodes.tobytes(),
            bytes(16 * len(nodes)),
        ]
    return b"".join(parts) + bytes(4 * count), FEATURES


def lightgbm(trees: int, splits: int, features: int, categories: int = 0) -> File:
    def line(key: str, values: object) -> str:
        return f"{key}={' '.join(map(str, np.atleast_1d(values).tolist()))}\n"

    def children(first: int) -> object:
        child = 2 * np.arange(splits) + first
        return np.where(child < splits, child, ~(child - splits))

    text = ["tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nobjective=regression\n"]
    text += [line("max_feature_idx", features - 1), line("feature_names", [f"f{i}" for i in range(features)])]
    text.append(line("feature_infos", ["[-9:9]"] * features))
    for tree in range(trees):
        text += [
            f"\nTree={tree}\n",
            line("num_leaves", splits + 1),
            line("num_cat", splits if categories else 0),
        ]
        text += [
            line("split_feature", RANDOM.integers(features, size=splits)),
            line("split_gain", [1] * splits),
        ]
        text += [line("left_child", children(1)), line("right_child", children(2))]
        text += [
            line("leaf_value", RANDOM.choice(EDGES, splits + 1)),
            line("decision_type", [1 if categories else 2] * splits),
        ]
        text.append(line("threshold", np.arange(splits) if categories else RANDOM.choice(EDGES, splits)))
        if words := categories // 32:
            text.append(line("cat_boundaries", np.arange(splits + 1) * words))
            text.append(line("cat_threshold", 1 << RANDOM.integers(32, size=splits * words)))
        text.append("shrinkage=1\n\n")
    return "".join([*text, "\nend of trees\n\npandas_categorical:null\n"]).encode(), features


def lightgbm_trees(count: int) -> File:
    return lightgbm(count, SPLITS, FEATURES)


def lightgbm_leaves_a_tree(count: int) -> File:
    return lightgbm(50, count - 1, FEATURES)


def lightgbm_features(count: int) -> File:
    return lightgbm(count // 10, SPLITS, count)


def lightgbm_trees_of_categories(count: int) -> File:
    return lightgbm(count, 30, 4, categories=256)


def catboost_json_trees(count: int) -> File:
    def tree() -> dict[str, object]:
        splits = [
            {
                "split_type": "FloatFeature",
                "split_index": int(index),
                "float_feature_index": int(index // len(EDGES)),
                "border": EDGES[index % len(EDGES)],
            }
            for index in RANDOM.integers(FEATURES * len(EDGES), size=DEPTH)
        ]
        leaves = RANDOM.choice(EDGES, 2**DEPTH).tolist()
        return {"splits": splits, "leaf_values": leaves, "leaf_weights": [1] * len(leaves)}

    document = tiny_model("catboost_json")
    feature = document["features_info"]["float_features"][0] | {"borders": EDGES.tolist(), "feature_id": ""}
    features = [feature | {"feature_index": index, "flat_feature_index": index} for index in range(FEATURES)]
    document |= {
        "features_info": {"float_features": features},
        "oblivious_trees": [tree() for _ in range(count)],
    }
    return json.dumps(document).encode(), FEATURES


def catboost_cbm_trees(count: int) -> File:
    import catboost

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        # CatBoost would complain of the seed's incomplete settings.
        path.write_text(json.dumps(json.loads(catboost_json_trees(count)[0]) | {"model_info": {}}))
        catboost.CatBoost().load_model(str(path), "json").save_model(str(path))
        return path.read_bytes(), FEATURES


USUAL_SIZES = {
    xgboost_binary_trees: 500,
    xgboost_json_trees: 500,
    xgboost_ubjson_trees: 500,
    lightgbm_trees: 500,
    lightgbm_leaves_a_tree: 500,
    lightgbm_features: 2_000,
    lightgbm_trees_of_categories: 300,
    catboost_cbm_trees: 1_000,
    catboost_json_trees: 1_000,
}
