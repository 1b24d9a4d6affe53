"""Races imported models against scikit-learn and ONNX Runtime, on a batch and on one row.

Models are fitted to Gaussian float32 rows, or to rows made from those, and imported with from_sklearn. All
three libraries get the same rows and every CPU: `n_jobs` wherever scikit-learn has it (for batches; it slows
a single row), and intra-op threads for ONNX Runtime, which runs without ZipMap and is asked for one output.
modelkeep's answers must equal scikit-learn's. ONNX Runtime is a speed peer only, and a line says so where it
disagrees or cannot run the model. Contenders take turns, with a pause that lets the last one's spinning
threads go to sleep. A single row's time is the median call. A script's arguments pick models by name.
"""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import joblib
import modelkeep
import numpy as np
import onnxruntime
from harness import THREADS, median_call, race, report
from skl2onnx import to_onnx
from sklearn.base import is_classifier

Predict = Callable[[Any], Any]


class Case(NamedTuple):
    name: str
    estimator: Any
    features: int = 30
    training_rows: int = 20_000
    batch: int = 100_000
    # The target is a noisy sum of the features, cut into this many classes, or left as it is for 0.
    classes: int = 2
    # By default `predict`, or else `transform`.
    method: str | None = None
    # These make the estimator's rows and its target from the usual ones.
    make_rows: Callable[[Any], Any] = np.asarray
    make_target: Callable[[Any], Any] = np.asarray
    # False for a model that skl2onnx takes too long to convert.
    tries_onnx: bool = True


def fit(case: Case, random: np.random.Generator) -> Any:
    numbers = random.standard_normal((case.training_rows, case.features), dtype=np.float32)
    target = numbers @ random.standard_normal(case.features) + 2 * random.standard_normal(len(numbers))
    if case.classes > 0:
        target = np.digitize(target, np.quantile(target, np.arange(1, case.classes) / case.classes))
    rows = case.make_rows(numbers)
    set_jobs(case.estimator, THREADS)
    case.estimator.fit(rows, case.make_target(target))
    return rows


def set_jobs(estimator: Any, jobs: int | None) -> None:
    if "n_jobs" in estimator.get_params(deep=False):
        estimator.set_params(n_jobs=jobs)


def onnx_predict(estimator: Any, method: str, row: Any) -> Predict:
    converted = to_onnx(
        estimator,
        np.asarray(row),
        options={"zipmap": False} if is_classifier(estimator) else None,
        target_opset={"": 18, "ai.onnx.ml": 3},
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(converted.SerializeToString(), options)
    # A model that predicts gives its labels first, and then its probabilities or scores.
    wanted = [session.get_outputs()[0 if method in ("predict", "transform") else 1].name]
    return lambda rows: session.run(wanted, {"X": np.asarray(rows)})[0]


def share_equal(found: Any, expected: Any) -> float:
    expected = np.hstack(expected) if isinstance(expected, list) else expected
    expected = expected.toarray() if hasattr(expected, "toarray") else np.asarray(expected)
    if found.size != expected.size:
        return 0
    found = found.reshape(expected.shape)
    same = np.isclose(found, expected, 1e-4, 1e-4) if expected.dtype.kind == "f" else found == expected
    return float(same.mean())


def checked_predictors(case: Case, model: modelkeep.Model, batch: Any) -> dict[str, Predict]:
    method = case.method or ("predict" if hasattr(case.estimator, "predict") else "transform")
    predictors = {"modelkeep": getattr(model, method), "scikit-learn": getattr(case.estimator, method)}
    ours, expected = (predict(batch) for predict in predictors.values())
    # In float32 scikit-learn's own rounding decides a few rows that lie on a boundary.
    if share_equal(ours, expected) < 0.9999:
        sys.exit(f"{case.name}: modelkeep's answers differ from scikit-learn's")
    if not case.tries_onnx:
        return predictors
    try:
        onnx = onnx_predict(case.estimator, method, batch[:1])
        share = share_equal(onnx(batch), expected)
    except Exception as error:  # The converter and the runtime have many classes of error
        print(f"{case.name}: ONNX Runtime does not run it ({type(error).__name__})", file=sys.stderr)
        return predictors
    if share < 0.999:
        print(f"{case.name}: only {share:.0%} of ONNX Runtime's answers are scikit-learn's", file=sys.stderr)
    return predictors | {"ONNX Runtime": onnx}


def race_each(cases: Iterable[Case]) -> Iterator[tuple[Case, modelkeep.Model, Any]]:
    """Races the cases that the script's arguments pick, and then yields each with its model and one row."""
    warnings.simplefilter("ignore")
    for case in cases:
        if sys.argv[1:] and not any(word in case.name for word in sys.argv[1:]):
            continue
        random = np.random.default_rng(0)
        model = modelkeep.from_sklearn(case.estimator, sample=fit(case, random)[:200])
        batch = case.make_rows(random.standard_normal((case.batch, case.features), dtype=np.float32))
        predictors = checked_predictors(case, model, batch)
        peers = list(predictors)[1:]

        # IsolationForest takes its threads for predicting from joblib.
        with joblib.parallel_config("threading", n_jobs=THREADS):
            seconds = race({name: median_call(call, batch, 0.05) for name, call in predictors.items()}, 3)
        report(f"{case.name}: {case.batch:,} rows", seconds, peers)

        set_jobs(case.estimator, None)
        seconds = race({name: median_call(call, batch[:1], 0.02) for name, call in predictors.items()}, 3)
        report(f"{case.name}: one row", seconds, peers)
        yield case, model, batch[:1]


def main(cases: Iterable[Case]) -> None:
    for _ in race_each(cases):
        pass
