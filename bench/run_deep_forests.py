"""Fully grown random forests beside scikit-learn and ONNX Runtime, on a batch and on one row.

The method is that of sklearn_race.py, with two differences. A forest takes a minute to fit, so it is kept in
the build folder for the next run. And its ONNX graph is written here, since skl2onnx takes many minutes over
millions of nodes. That graph lists only the votes that are not zero, which is to ONNX Runtime's advantage.
modelkeep's answers must be scikit-learn's within 1e-12. A script's arguments pick forests by name.
"""

import sys
from typing import Any, NamedTuple

import joblib
import modelkeep
import numpy as np
import onnxruntime
from harness import BUILD, THREADS, median_call, race, report
from onnx import TensorProto, helper
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn_race import Case, Predict, fit, set_jobs, share_equal

FEATURES = 30
BATCH = 50_000
CACHE = BUILD / "deep_forests"


class Forest(NamedTuple):
    name: str
    training_rows: int
    classes: int


FORESTS = [Forest("2 classes", 100_000, 2), Forest("10 classes", 50_000, 10), Forest("regressor", 50_000, 0)]


def fitted(forest: Forest) -> Any:
    path = CACHE / f"{forest.name}.joblib"
    if not path.exists():
        kind = RandomForestClassifier if forest.classes > 0 else RandomForestRegressor
        estimator = kind(max_features="sqrt", random_state=0)
        case = Case(forest.name, estimator, FEATURES, forest.training_rows, classes=forest.classes)
        fit(case, np.random.default_rng(0))
        CACHE.mkdir(exist_ok=True)
        joblib.dump(estimator, path)
    return joblib.load(path)


def onnx_graph(estimator: Any) -> bytes:
    """A graph whose output `scores` has the mean leaf, and `best` the position of its greatest value."""
    trees = [member.tree_ for member in estimator.estimators_]
    left, right, feature, threshold, value = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold", "value")
    )
    tree_ids = np.repeat(np.arange(len(trees)), [tree.node_count for tree in trees])
    node_ids = np.concatenate([np.arange(tree.node_count) for tree in trees])
    rounded = threshold.astype(np.float32)
    rounded = np.where(rounded > threshold, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    voters, targets = np.nonzero((left < 0)[:, None] & (value[:, 0] != 0))
    ensemble = helper.make_node(
        "TreeEnsembleRegressor", ["X"], ["scores"], domain="ai.onnx.ml", n_targets=value.shape[2]
    )
    lists = {
        "nodes_treeids": ("ints", tree_ids),
        "nodes_nodeids": ("ints", node_ids),
        "nodes_featureids": ("ints", np.maximum(feature, 0)),
        "nodes_truenodeids": ("ints", np.maximum(left, 0)),
        "nodes_falsenodeids": ("ints", np.maximum(right, 0)),
        "nodes_values": ("floats", rounded),
        "nodes_modes": ("strings", np.where(left < 0, b"LEAF", b"BRANCH_LEQ")),
        "target_treeids": ("ints", tree_ids[voters]),
        "target_nodeids": ("ints", node_ids[voters]),
        "target_ids": ("ints", targets),
        "target_weights": ("floats", value[voters, 0, targets] / len(trees)),
    }
    for name, (field, values) in lists.items():
        getattr(ensemble.attribute.add(name=name, type=field.upper()), field).extend(values.tolist())
    graph = helper.make_graph(
        [ensemble, helper.make_node("ArgMax", ["scores"], ["best"], axis=1)],
        "forest",
        [helper.make_tensor_value_info("X", TensorProto.FLOAT, [None, FEATURES])],
        [
            helper.make_tensor_value_info("scores", TensorProto.FLOAT, None),
            helper.make_tensor_value_info("best", TensorProto.INT64, None),
        ],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 3)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())


def onnx_session(forest: Forest, estimator: Any) -> Any:
    path = CACHE / f"{forest.name}.onnx"
    if not path.exists():
        path.write_bytes(onnx_graph(estimator))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    return onnxruntime.InferenceSession(path, options)


def race_forest(forest: Forest) -> None:
    estimator = fitted(forest)
    batch = np.random.default_rng(1).standard_normal((BATCH, FEATURES), dtype=np.float32)
    model = modelkeep.from_sklearn(estimator, sample=batch[:200])
    session = onnx_session(forest, estimator)
    outputs = {"predict": "best", "predict_proba": "scores"} if forest.classes > 0 else {"predict": "scores"}
    for method, output in outputs.items():
        predictors: dict[str, Predict] = {
            "modelkeep": getattr(model, method),
            "scikit-learn": getattr(estimator, method),
            "ONNX Runtime": lambda rows, wanted=(output,): session.run(wanted, {"X": rows})[0],
        }
        peers = list(predictors)[1:]
        set_jobs(estimator, THREADS)
        ours, expected, from_onnx = (predict(batch) for predict in predictors.values())
        np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-12)
        if (share := share_equal(from_onnx, expected)) < 0.999:
            print(f"{forest.name}: {share:.1%} of ONNX Runtime's answers are scikit-learn's", file=sys.stderr)
        seconds = race({name: median_call(call, batch, 0.05) for name, call in predictors.items()}, 3)
        report(f"Deep forest, {forest.name}, {method}: {BATCH:,} rows", seconds, peers)

    set_jobs(estimator, None)
    seconds = race({name: median_call(call, batch[:1], 0.02) for name, call in predictors.items()}, 3)
    report(f"Deep forest, {forest.name}: one row", seconds, peers)


if __name__ == "__main__":
    for chosen in FORESTS:
        if not sys.argv[1:] or any(word in chosen.name for word in sys.argv[1:]):
            race_forest(chosen)
