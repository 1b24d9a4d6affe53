"""One row through the C API, against the same row through C++."""

import tempfile
from pathlib import Path

import modelkeep
import numpy as np
import pandas as pd
from harness import BUILD, output_of
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder


def jobs() -> dict[str, modelkeep.Model]:
    random = np.random.default_rng(0)
    matrix = random.normal(size=(1000, 20)).astype(np.float32)
    labels = matrix[:, 0] + matrix[:, 1] * matrix[:, 2] > 0
    numbers, texts = list("abcdef"), list("ghij")
    table = pd.DataFrame(matrix[:, :6], columns=numbers, dtype=float)
    table[texts] = random.choice(["clay", "loam", "peat", "sand"], size=(1000, 4))
    columns = make_column_transformer((OneHotEncoder(), texts), (SimpleImputer(), numbers))
    estimators = {
        "Logistic regression, 20 numbers": (LogisticRegression(), matrix),
        "Random forest, 100 trees": (RandomForestClassifier(random_state=0), matrix),
        "Pipeline, 4 texts and 6 numbers": (make_pipeline(columns, LogisticRegression()), table),
    }
    return {
        work: modelkeep.from_sklearn(estimator.fit(rows, labels), sample=rows[:100])
        for work, (estimator, rows) in estimators.items()
    }


def main() -> None:
    print("| One row | From C | From C++ | Ratio |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.safetensors")
        for work, model in jobs().items():
            modelkeep.save(model, path)
            in_c, in_cpp = map(float, output_of(BUILD / "bench_c_row", path).split())
            print(f"| {work} | {in_c * 1e6:.2f} us | {in_cpp * 1e6:.2f} us | {in_cpp / in_c:.2f}x |")


if __name__ == "__main__":
    main()
