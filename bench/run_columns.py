"""Races functions, calibration and the transformers that prepare columns; sklearn_race.py has the method."""

from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, MissingIndicator
from sklearn.isotonic import IsotonicRegression
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import LinearSVC
from sklearn_race import Case, main


def doubles(rows: Any) -> Any:
    return rows.astype(np.float64)


def gappy(rows: Any) -> Any:
    """A tenth of the cells are missing."""
    return np.where(np.random.default_rng(0).random(rows.shape) < 0.1, np.nan, doubles(rows))


def grades(rows: Any) -> Any:
    return np.rint(5 * np.tanh(rows)).astype(np.int64)


def positive_doubles(rows: Any) -> Any:
    return np.exp(doubles(rows))


def calibrated(method: str) -> Case:
    estimator = CalibratedClassifierCV(LinearSVC(), method=method)
    return Case(
        f"CalibratedClassifierCV, {method}",
        estimator,
        30,
        5000,
        classes=3,
        method="predict_proba",
        make_rows=doubles,
    )


Function, Power = preprocessing.FunctionTransformer, preprocessing.PowerTransformer
Quantiles, Bins = preprocessing.QuantileTransformer, preprocessing.KBinsDiscretizer

CASES = [
    Case("FunctionTransformer, log1p", Function(np.log1p), make_rows=np.exp),
    Case("FunctionTransformer, log, float64", Function(np.log), make_rows=positive_doubles),
    Case("FunctionTransformer, sqrt", Function(np.sqrt), make_rows=np.exp),
    Case("Binarizer", preprocessing.Binarizer()),
    Case("PowerTransformer, Yeo-Johnson", Power(), training_rows=2000),
    Case("PowerTransformer, Box-Cox", Power("box-cox"), training_rows=2000, make_rows=np.exp),
    Case("QuantileTransformer, uniform", Quantiles(), batch=20_000, tries_onnx=False),
    Case(
        "QuantileTransformer, normal", Quantiles(output_distribution="normal"), batch=20_000, tries_onnx=False
    ),
    Case("KBinsDiscretizer, ordinal", Bins(10, encode="ordinal")),
    Case("KBinsDiscretizer, one-hot", Bins(encode="onehot-dense"), batch=20_000),
    Case("SplineTransformer", preprocessing.SplineTransformer(), batch=20_000),
    Case("TargetEncoder", preprocessing.TargetEncoder(), batch=20_000, make_rows=grades),
    Case(
        "TargetEncoder, fractions",
        preprocessing.TargetEncoder(),
        batch=20_000,
        make_rows=lambda rows: (grades(rows) / 4).astype(np.float32),
    ),
    Case("MissingIndicator", MissingIndicator(), make_rows=gappy),
    Case("KNNImputer", KNNImputer(), training_rows=2000, batch=1000, make_rows=gappy),
    Case("IterativeImputer", IterativeImputer(), training_rows=1000, batch=20_000, make_rows=gappy),
    Case(
        "IsotonicRegression",
        IsotonicRegression(out_of_bounds="clip"),
        features=1,
        classes=0,
        make_rows=doubles,
    ),
    calibrated("sigmoid"),
    calibrated("isotonic"),
    calibrated("temperature"),
    Case("FixedThresholdClassifier", FixedThresholdClassifier(LogisticRegression(), threshold=0.3)),
    Case(
        "TransformedTargetRegressor",
        TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1),
        classes=0,
        make_target=lambda target: np.exp(target / 9),
    ),
    Case("RBFSampler", RBFSampler(gamma=0.03), batch=20_000),
    Case("Nystroem", Nystroem(), batch=20_000),
]

if __name__ == "__main__":
    main(CASES)
