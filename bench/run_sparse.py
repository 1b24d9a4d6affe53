"""Sparse rows and many categories beside scikit-learn, and what one row costs in each container.

Both libraries get the same rows and every CPU, and their answers must agree. ONNX Runtime takes no sparse
input and spells one-hot rows out, so it is no peer here. The script's arguments pick cases by name.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import modelkeep
import numpy as np
import pandas as pd
from harness import THREADS, median_call, race, report
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, Normalizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

WIDTH = 100_000
BATCH = 50_000
Draw = Callable[[int, np.random.Generator], tuple[Any, Any]]


def word_counts(count: int, random: np.random.Generator) -> tuple[Any, Any]:
    """Rows of 50 words, as common as in a language, and a score that depends on all of them."""
    columns = (WIDTH ** random.random(50 * count)).astype(np.int32) - 1
    rows = sparse.csr_matrix((np.ones(len(columns)), columns, 50 * np.arange(count + 1)), (count, WIDTH))
    rows.sum_duplicates()
    return rows, rows @ np.sin(np.arange(WIDTH))


def word_weights(count: int, random: np.random.Generator) -> tuple[Any, Any]:
    """The same with a weight for each word, so that no two distances tie."""
    rows, score = word_counts(count, random)
    rows.data *= random.uniform(0.5, 1, len(rows.data))
    return rows, score


def customers(count: int, random: np.random.Generator) -> tuple[Any, Any]:
    """A column of text that goes through 100,000 categories, and a column of numbers."""
    codes, ages = random.permutation(WIDTH)[np.arange(count) % WIDTH], random.normal(size=count)
    return pd.DataFrame({"customer": [f"c{code}" for code in codes], "age": ages}), np.sin(codes) + ages


def people(count: int, random: np.random.Generator) -> tuple[Any, Any]:
    numbers = {f"number {index}": random.normal(size=count) for index in range(6)}
    texts = {f"text {index}": random.choice(list("abcdefgh"), count) for index in range(8)}
    return pd.DataFrame(numbers | texts), numbers["number 0"]


def encoded(last: Any) -> Any:
    columns = make_column_transformer((OneHotEncoder(), ["customer"]), (StandardScaler(), ["age"]))
    return make_pipeline(columns, last)


def compare(
    name: str, estimator: Any, draw: Draw, *, training_rows: int = 5_000, classes: int = 2, size: int = BATCH
) -> None:
    if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
        return
    random = np.random.default_rng(0)
    rows, score = draw(training_rows, random)
    estimator.fit(rows, np.digitize(score, np.quantile(score, np.arange(1, classes) / classes)))
    model = modelkeep.from_sklearn(estimator, sample=rows[:200])
    batch, _ = draw(size, random)
    if not np.allclose(model.predict(batch), estimator.predict(batch)):
        sys.exit(f"{name}: modelkeep's answers differ from scikit-learn's")
    calls = {"modelkeep": model.predict, "scikit-learn": estimator.predict}
    for work, given in ((f"{size:,} rows", batch), ("one row", batch[:1])):
        seconds = race({peer: median_call(call, given, 0.05) for peer, call in calls.items()}, 3)
        report(f"{name}: {work}", seconds, ["scikit-learn"])
        if hasattr(estimator, "n_jobs"):
            estimator.n_jobs = None


def compare_containers() -> None:
    """One row of 6 numbers and 8 texts, through imputing, scaling, one-hot encoding and a linear model."""
    frame, score = people(1000, np.random.default_rng(0))
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((numbers, frame.columns[:6]), (OneHotEncoder(), frame.columns[6:]))
    source = make_pipeline(columns, LogisticRegression()).fit(frame, score > 0)
    model = modelkeep.from_sklearn(source, sample=frame)
    row = frame.iloc[[7]]
    for name, given in (("a pandas frame", row), ("a dict", row.to_dict("records")[0])):
        if model.predict(given) != source.predict(row):
            sys.exit(f"{name}: modelkeep's answer differs from scikit-learn's")
        calls = {
            "modelkeep": median_call(model.predict, given, 0.1),
            "scikit-learn": median_call(source.predict, row, 0.1),
        }
        report(f"14 mixed columns: one row from {name}", race(calls), ["scikit-learn"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    on_words = partial(compare, draw=word_counts)
    on_words("sparse, logistic", LogisticRegression(max_iter=5))
    on_words("sparse, linear with 20 classes", RidgeClassifier(max_iter=3), classes=20)
    on_words(
        "sparse, scaler + normalizer + ridge", make_pipeline(MaxAbsScaler(), Normalizer(), Ridge(max_iter=3))
    )
    on_words("sparse, tree", DecisionTreeClassifier(max_features="sqrt", random_state=0))
    on_words(
        "sparse, random forest", RandomForestClassifier(n_jobs=THREADS, random_state=0), training_rows=2_000
    )
    on_words("sparse, gradient boosting", GradientBoostingClassifier(max_features=2_000, random_state=0))
    on_weights = partial(compare, draw=word_weights, training_rows=400, size=2_000)
    on_weights("sparse, MLP with 64 units", MLPClassifier(64, max_iter=1, random_state=0))
    on_weights("sparse, k-means of 20", KMeans(20, max_iter=3, random_state=0))
    on_weights("sparse, SVC rbf", SVC())
    on_weights("sparse, KNN", KNeighborsRegressor(n_jobs=THREADS))
    on_customers = partial(compare, draw=customers, training_rows=WIDTH)
    on_customers("one-hot, logistic", encoded(LogisticRegression(max_iter=5)))
    on_customers("one-hot, tree", encoded(DecisionTreeClassifier(max_depth=12, random_state=0)))
    if not sys.argv[1:] or "row" in sys.argv[1:]:
        compare_containers()
