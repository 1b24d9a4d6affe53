"""Prediction from Python beside scikit-learn and ONNX Runtime, and the command's cold start.

sklearn_race.py has the method. A cold start is a whole process that loads the model and predicts one row.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import modelkeep
import numpy as np
from harness import BUILD, output_of, race, report, timed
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
from sklearn_race import Case, race_each

COLD_STARTS = ("scaler + logistic", "random forest", "MLP")

JOBLIB_START = """
import sys, joblib, numpy
print(joblib.load(sys.argv[1]).predict(numpy.loadtxt(sys.argv[2], delimiter=",", ndmin=2))[0])
"""


CASES = [
    Case("scaler + logistic", make_pipeline(StandardScaler(), LogisticRegression())),
    Case("tree, depth 12", DecisionTreeClassifier(max_depth=12, random_state=0)),
    Case("isolation forest", IsolationForest(random_state=0), batch=50_000),
    Case(
        "random forest, 100 trees",
        RandomForestClassifier(random_state=0),
        training_rows=3_000,
        batch=50_000,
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
    ),
]


def race_cold_start(case: Case, model: modelkeep.Model, row: Any) -> None:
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


if __name__ == "__main__":
    for chosen, imported, first_row in race_each(CASES):
        if chosen.name.startswith(COLD_STARTS):
            race_cold_start(chosen, imported, first_row)
