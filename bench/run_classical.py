"""Batches through 18 classical types, beside RustyML (0.17, release build) and scikit-learn.

scikit-learn fits each model to Gaussian float64 rows and modelkeep saves it in RustyML's format, so all three
run the same model. RustyML cannot hold scikit-learn's IsolationForest: there each peer fits its own, and
modelkeep runs both. scikit-learn's DBSCAN cannot predict, so a kd-tree over its core points stands in. Every
contender may use every CPU, and answers must agree to 1e-9. Arguments pick cases by name.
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
import rustyml_crate
from harness import THREADS, median_call, race, report
from numpy.typing import NDArray
from sklearn import cluster, decomposition, ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

Array = NDArray[Any]

RELEASE = "0.17"
SECONDS = 0.1


class Case(NamedTuple):
    rust_type: str
    estimator: Any
    note: str = ""
    features: int = 30
    training_rows: int = 20_000
    batch: int = 100_000

    @property
    def name(self) -> str:
        return f"{self.rust_type.partition(':')[0]}{self.note and ', '}{self.note}"

    @property
    def method(self) -> str:
        is_transformer = self.rust_type.endswith(("PCA", "Scaler", "Normalizer"))
        return "transform" if is_transformer else "predict"


def knn(algorithm: str) -> Any:
    return neighbors.KNeighborsClassifier(algorithm=algorithm, n_jobs=THREADS)


CASES = [
    Case("LinearRegression", linear_model.LinearRegression()),
    Case("LogisticRegression", linear_model.LogisticRegression()),
    Case("LinearSVC", svm.LinearSVC()),
    Case("LDA", LinearDiscriminantAnalysis()),
    Case("SVC", svm.SVC(), "rbf", training_rows=3_000, batch=10_000),
    Case("KNN:i32", knn("brute"), "20k x 16", features=16, batch=10_000),
    Case("KNN:i32", knn("kd_tree"), "100k x 3, kd-trees", features=3, training_rows=100_000),
    Case("DecisionTree", tree.DecisionTreeClassifier(max_depth=12, random_state=0), "depth 12"),
    Case("IsolationForest", ensemble.IsolationForest(random_state=0), "100 trees"),
    Case("KMeans", cluster.KMeans(64, max_iter=10, random_state=0), "64 x 32", features=32),
    Case("DBSCAN", cluster.DBSCAN(0.2), "20k x 3, kd-trees", features=3, batch=10_000),
    Case("MeanShift", cluster.MeanShift(bandwidth=1, bin_seeding=True), features=4, training_rows=500),
    Case("PCA", decomposition.PCA(16), "64 to 16", features=64),
    Case("KernelPCA", decomposition.KernelPCA(8, kernel="rbf"), "rbf", training_rows=1_000, batch=10_000),
    Case("StandardScaler", preprocessing.StandardScaler()),
    Case("MinMaxScaler", preprocessing.MinMaxScaler()),
    Case("MaxAbsScaler", preprocessing.MaxAbsScaler()),
    Case("RobustScaler", preprocessing.RobustScaler()),
    Case("Normalizer", preprocessing.Normalizer()),
]


def sklearn_call(case: Case) -> Callable[[Array], Array]:
    fitted = case.estimator
    if not isinstance(fitted, cluster.DBSCAN):
        return getattr(fitted, case.method)
    search = neighbors.NearestNeighbors(n_neighbors=1, algorithm="kd_tree", n_jobs=THREADS)
    search.fit(fitted.components_)
    labels = fitted.labels_[fitted.core_sample_indices_]

    def nearest_core_label(rows: Array) -> Array:
        distances, nearest = search.kneighbors(rows)
        return np.where(distances[:, 0] <= fitted.eps, labels[nearest[:, 0]], -1)

    return nearest_core_label


def as_file(rows: Array, path: Path) -> dict[str, Any]:
    rows.tofile(path)
    return {"file": path, "columns": rows.shape[1]}


def expect_same(found: Array, expected: Array) -> None:
    np.testing.assert_allclose(found.ravel(), expected.ravel(), rtol=1e-9, atol=1e-9)


def compare(case: Case, folder: Path) -> None:
    random = np.random.default_rng(0)
    rows = random.standard_normal((case.training_rows, case.features))
    signal = rows @ random.standard_normal(case.features) + 2 * random.standard_normal(len(rows))
    case.estimator.fit(rows, (signal > 0).astype(int))
    batch = random.standard_normal((case.batch, case.features))
    imported = modelkeep.from_sklearn(case.estimator, sample=rows[:200])

    job = {"release": RELEASE, "type": case.rust_type, "path": folder / "model.bin"}
    is_same_model = case.rust_type != "IsolationForest"
    if is_same_model:
        modelkeep.save(imported, job["path"], format="rustyml", version=RELEASE)
    else:
        settings = {"n_estimators": 100, "max_samples": 256, "random_state": 0}
        rustyml_crate.run(job | {"settings": settings, "x": as_file(rows, folder / "training")})
    ours = getattr(modelkeep.load(job["path"], type=case.rust_type), case.method)
    ours_on_import = getattr(imported, case.method)

    crate_method = "predict_parallel" if case.rust_type.startswith("KNN") else case.method
    job["rows"] = as_file(batch, folder / "rows")
    job["time"] = {"method": crate_method, "seconds": SECONDS, "output": folder / "answers"}
    theirs = sklearn_call(case)
    # IsolationForest takes its threads for predicting from joblib.
    with joblib.parallel_config("threading", n_jobs=THREADS):
        seconds = race(
            {
                "modelkeep": median_call(ours, batch, SECONDS),
                "RustyML": lambda: float(rustyml_crate.run(job)["seconds"]),
                "imported": median_call(ours_on_import, batch, SECONDS),
                "scikit-learn": median_call(theirs, batch, SECONDS),
            },
            rounds=3,
        )
        expect_same(ours_on_import(batch), theirs(batch))
    expect_same(ours(batch), np.fromfile(folder / "answers"))

    work = f"{case.name}: {case.batch:,} rows"
    report(work, seconds, ["RustyML"])
    report(work, seconds | {"modelkeep": seconds["imported"]}, ["scikit-learn"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for chosen in CASES:
        if not sys.argv[1:] or any(word in chosen.name for word in sys.argv[1:]):
            with tempfile.TemporaryDirectory() as scratch:
                compare(chosen, Path(scratch))
