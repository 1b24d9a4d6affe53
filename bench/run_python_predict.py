"""Prediction from Python beside scikit-learn and ONNX Runtime, and the command's cold start.

Models are fitted to Gaussian float32 rows and imported with from_sklearn. All three libraries get the same
rows and every CPU: `n_jobs` wherever scikit-learn has it (for batches; it slows a single row), and intra-op
threads for ONNX Runtime, which runs without ZipMap and is asked for one output. modelkeep's answers must
equal scikit-learn's; ONNX Runtime is a speed peer only, and a line says so where it disagrees. Contenders
take turns, with a pause that lets the last one's spinning threads go to sleep. A single row's time is the
median call. A cold start is a whole process that loads the model and predicts one row. Arguments pick
models by name.
"""

import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import modelkeep
import numpy as np
import onnxruntime
from harness import BUILD, THREADS, median_call, output_of, race, report, timed
from numpy.typing import NDArray
from skl2onnx import to_onnx
from sklearn.base import is_classifier
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

Array = NDArray[Any]
Predict = Callable[[Array], Array]

JOBLIB_START = """
import sys, joblib, numpy
print(joblib.load(sys.argv[1]).predict(numpy.loadtxt(sys.argv[2], delimiter=",", ndmin=2))[0])
"""


class Case(NamedTuple):
    name: str
    estimator: Any
    features: int = 30
    training_rows: int = 20_000
    batch: int = 100_000
    classes: int = 2
    cold_start: bool = False


CASES = [
    Case("scaler + logistic", make_pipeline(StandardScaler(), LogisticRegression()), cold_start=True),
    Case("tree, depth 12", DecisionTreeClassifier(max_depth=12, random_state=0)),
    Case("isolation forest", IsolationForest(random_state=0), batch=50_000),
    Case(
        "random forest, 100 trees",
        RandomForestClassifier(random_state=0),
        training_rows=3_000,
        batch=50_000,
        cold_start=True,
    ),
    Case("SVC rbf", SVC(), training_rows=3_000, batch=5_000),
    Case("KNN, 20k x 16", KNeighborsClassifier(algorithm="brute"), features=16, batch=1_000),
    Case("k-means, 64 x 32", KMeans(64, max_iter=10, random_state=0), features=32),
    Case("PCA, 64 to 16", PCA(16), features=64),
    Case(
        "MLP, 784-128-10",
        MLPClassifier(128, max_iter=3, random_state=0),
        features=784,
        training_rows=2_000,
        batch=20_000,
        classes=10,
        cold_start=True,
    ),
]


def fit(case: Case, random: np.random.Generator) -> Array:
    rows = random.standard_normal((case.training_rows, case.features), dtype=np.float32)
    signal = rows @ random.standard_normal(case.features) + 2 * random.standard_normal(len(rows))
    edges = np.quantile(signal, np.arange(1, case.classes) / case.classes)
    set_jobs(case.estimator, THREADS)
    case.estimator.fit(rows, np.digitize(signal, edges))
    return rows


def set_jobs(estimator: Any, jobs: int | None) -> None:
    if "n_jobs" in estimator.get_params(deep=False):
        estimator.set_params(n_jobs=jobs)


def onnx_predict(estimator: Any, row: Array) -> Predict:
    converted = to_onnx(
        estimator,
        row,
        options={"zipmap": False} if is_classifier(estimator) else None,
        target_opset={"": 18, "ai.onnx.ml": 3},
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(converted.SerializeToString(), options)
    wanted = [session.get_outputs()[0].name]
    return lambda rows: session.run(wanted, {"X": rows})[0]


def share_equal(found: Array, expected: Array) -> float:
    return float(np.isclose(found.reshape(expected.shape), expected, rtol=1e-4, atol=1e-4).mean())


def race_cold_start(case: Case, model: modelkeep.Model, row: Array) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, table = (
            Path(folder, name) for name in ("model.safetensors", "model.joblib", "row.csv")
        )
        modelkeep.save(model, ours)
        joblib.dump(case.estimator, theirs)
        np.savetxt(table, row, delimiter=",")
        commands = {
            "modelkeep": [BUILD / "modelkeep", "predict", ours, table],
            "Python with joblib": [sys.executable, "-c", JOBLIB_START, theirs, table],
        }
        expected = str(case.estimator.predict(row)[0])

        def start(command: list[Any]) -> Callable[[], float]:
            def run() -> None:
                if output_of(*command).split()[-1] != expected:
                    sys.exit(f"{case.name}: {command[0]} gave another label")

            return timed(run)

        seconds = race({name: start(command) for name, command in commands.items()}, rounds=3)
    report(f"{case.name}: cold start", seconds, ["Python with joblib"])


def run_case(case: Case) -> None:
    random = np.random.default_rng(0)
    model = modelkeep.from_sklearn(case.estimator, sample=fit(case, random)[:200])
    batch = random.standard_normal((case.batch, case.features), dtype=np.float32)
    method = "predict" if hasattr(case.estimator, "predict") else "transform"
    predictors: dict[str, Predict] = {
        "modelkeep": getattr(model, method),
        "scikit-learn": getattr(case.estimator, method),
        "ONNX Runtime": onnx_predict(case.estimator, batch[:1]),
    }

    # In float32 scikit-learn's own rounding decides a few rows that lie on a boundary.
    ours, expected, onnx = (predict(batch) for predict in predictors.values())
    if share_equal(ours, expected) < 0.9999:
        sys.exit(f"{case.name}: modelkeep's answers differ from scikit-learn's")
    if (share := share_equal(onnx, expected)) < 0.999:
        print(f"{case.name}: only {share:.0%} of ONNX Runtime's answers are scikit-learn's", file=sys.stderr)

    # IsolationForest takes its threads for predicting from joblib.
    with joblib.parallel_config("threading", n_jobs=THREADS):
        seconds = race({name: median_call(call, batch, 0.05) for name, call in predictors.items()}, rounds=3)
    peers = ["scikit-learn", "ONNX Runtime"]
    report(f"{case.name}: {case.batch:,} rows", seconds, peers)

    set_jobs(case.estimator, None)
    seconds = race({name: median_call(call, batch[:1], 0.02) for name, call in predictors.items()}, rounds=3)
    report(f"{case.name}: one row", seconds, peers)
    if case.cold_start:
        race_cold_start(case, model, batch[:1])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for chosen in CASES:
        if not sys.argv[1:] or any(word in chosen.name for word in sys.argv[1:]):
            run_case(chosen)
