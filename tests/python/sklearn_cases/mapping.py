"""Functions, calibration, and the transformers that prepare columns."""

import numpy as np
import pandas as pd
from scipy import special
from sklearn import ensemble, kernel_approximation, linear_model, neighbors, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, MissingIndicator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    KernelCenterer,
    MinMaxScaler,
    PowerTransformer,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn_data import with_gaps

Logistic, Ridge = linear_model.LogisticRegression, linear_model.Ridge
FOREST = ensemble.RandomForestClassifier(4, max_depth=3)
# These came with later releases than 1.6.
METHODS = ["sigmoid", "isotonic"] + ["temperature"] * ("temperature" in CalibratedClassifierCV.__doc__)
ZEROS = {"handle_missing": "zeros"} if "handle_missing" in SplineTransformer().get_params() else {}


def positive(rows):
    return np.exp(rows / 2)


def gappy(rows):
    return with_gaps(rows, len(rows))


def marked(rows):
    return np.nan_to_num(gappy(rows), nan=-1)


def with_empty_column(rows):
    return gappy(rows) + np.array([0, np.nan, 0, 0])


def repeating(rows):
    return rows.round()


def words(rows):
    texts = np.array(["low", "mid", "high", "NA"])[np.digitize(rows[:, 0], [-1, 0, 1])]
    return pd.DataFrame({"word": pd.Series(texts).mask(rows[:, 1] > 3), "grade": rows[:, 2].round()})


def similarities(rows):
    return np.exp(-((rows[:, :1] - np.linspace(-2, 2, 90)) ** 2))


def inner_half(rows):
    """The rows of the sample reach further than any other."""
    return np.tanh(rows) * (1 if len(rows) > 60 else 0.5)


CASES = [
    (FunctionTransformer(np.log1p, np.expm1, feature_names_out="one-to-one"), "none", positive),
    (FunctionTransformer(np.log, np.exp, validate=True), "none", positive),
    (FunctionTransformer(np.sqrt), "none", positive),
    (FunctionTransformer(special.expit, special.logit), "none"),
    (FunctionTransformer(lambda x: np.sin(x / 24 * 2 * np.pi)), "none"),
    (FunctionTransformer(np.clip, kw_args={"a_min": -1, "a_max": [1, 2, 3, 4]}), "none"),
    (make_pipeline(FunctionTransformer(np.log), KBinsDiscretizer(), Logistic()), "two", positive),
    (TransformedTargetRegressor(), "real"),
    (TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1), "positive"),
    (
        TransformedTargetRegressor(tree.ExtraTreeRegressor(), func=np.log10, inverse_func=lambda y: 10**y),
        "positive",
    ),
    (TransformedTargetRegressor(transformer=StandardScaler()), "real column reals"),
    (TransformedTargetRegressor(transformer=PowerTransformer()), "real reals"),
    (
        TransformedTargetRegressor(
            transformer=QuantileTransformer(n_quantiles=30, output_distribution="normal")
        ),
        "real",
    ),
    *((CalibratedClassifierCV(svm.LinearSVC(), method=method, cv=2), "two text") for method in METHODS),
    # Temperature scaling takes labels that are numbers as the positions of columns. With the labels of
    # "three" scikit-learn reads outside its array, and whether the fit succeeds depends on what lies there.
    *(
        (
            CalibratedClassifierCV(FOREST, method=method, cv=2, ensemble=False),
            "bool text" if method == "temperature" else "bool three",
        )
        for method in METHODS
    ),
    (CalibratedClassifierCV(make_pipeline(TargetEncoder(cv=2), Logistic()), cv=2), "two", words),
    (FixedThresholdClassifier(Logistic(), threshold=0.3), "two bool"),
    (FixedThresholdClassifier(FOREST, threshold=0.7, pos_label=0), "two"),
    (FixedThresholdClassifier(svm.LinearSVC(), threshold=0.4, pos_label=False), "bool"),
    (FixedThresholdClassifier(neighbors.KNeighborsClassifier(4)), "two"),
    (TunedThresholdClassifierCV(Logistic(), cv=2, thresholds=9), "two"),
    (TunedThresholdClassifierCV(Logistic(), response_method="decision_function", cv=2, thresholds=9), "bool"),
    (TargetEncoder(cv=2), "real two text", words),
    (PowerTransformer(), "none", gappy),
    (PowerTransformer("box-cox"), "none", positive),
    (PowerTransformer(standardize=False), "none"),
    (QuantileTransformer(n_quantiles=40), "none", gappy),
    (QuantileTransformer(n_quantiles=40, output_distribution="normal"), "none", repeating),
    (make_pipeline(PCA(2), QuantileTransformer(n_quantiles=90, output_distribution="normal")), "none"),
    (KBinsDiscretizer(), "none", repeating),
    (KBinsDiscretizer([2, 3, 9, 4], encode="ordinal", strategy="uniform", dtype=np.float32), "none"),
    (KBinsDiscretizer(3, encode="onehot-dense", strategy="kmeans"), "none"),
    (SplineTransformer(), "none"),
    (SplineTransformer(degree=1, extrapolation="linear"), "none"),
    (SplineTransformer(knots="quantile", extrapolation="linear", include_bias=False), "none"),
    (SplineTransformer(4, degree=2, extrapolation="continue", **ZEROS), "none", gappy if ZEROS else np.copy),
    (SplineTransformer(4, extrapolation="periodic"), "none"),
    (SplineTransformer(degree=0, extrapolation="error"), "none", inner_half),
    (SplineTransformer(extrapolation="periodic", sparse_output=True), "none"),
    (Binarizer(threshold=1), "none", repeating),
    (MissingIndicator(), "none", gappy),
    (MissingIndicator(missing_values=-1, features="all", sparse=True), "none", marked),
    (MissingIndicator(), "none", words),
    (KNNImputer(), "none", gappy),
    (KNNImputer(missing_values=-1, n_neighbors=3, weights="distance", add_indicator=True), "none", marked),
    (KNNImputer(n_neighbors=200), "none", with_empty_column),
    (KNNImputer(keep_empty_features=True, add_indicator=True), "none", with_empty_column),
    (IterativeImputer(max_iter=2, tol=9), "none", gappy),
    (
        IterativeImputer(Ridge(), n_nearest_features=1, min_value=0, add_indicator=True),
        "none",
        with_empty_column,
    ),
    (IterativeImputer(missing_values=-1, max_iter=0), "none", marked),
    (kernel_approximation.RBFSampler(n_components=7), "none"),
    (kernel_approximation.SkewedChi2Sampler(n_components=7), "none", positive),
    (kernel_approximation.AdditiveChi2Sampler(sample_steps=3), "none", lambda rows: np.maximum(rows, 0)),
    (kernel_approximation.Nystroem(n_components=7), "none"),
    (kernel_approximation.Nystroem("poly", degree=2, kernel_params={"coef0": 3}, n_components=7), "none"),
    (BernoulliRBM(3, n_iter=2), "none"),
    (KernelCenterer(), "none", similarities),
    (ensemble.RandomTreesEmbedding(3), "none"),
    (ensemble.RandomTreesEmbedding(1, sparse_output=False), "none"),
]

NUMBER_STEPS = [
    FunctionTransformer(np.arcsinh),
    FunctionTransformer(lambda x: np.log1p(abs(x))),
    FunctionTransformer(lambda x: np.sqrt(x * x + 0.1) // 0.3, validate=True),
    Binarizer(threshold=0.1),
    PowerTransformer(),
    make_pipeline(MinMaxScaler((1, 2), clip=True), PowerTransformer("box-cox")),
    QuantileTransformer(n_quantiles=20),
    QuantileTransformer(n_quantiles=48, output_distribution="normal"),
    KBinsDiscretizer(),
    KBinsDiscretizer(4, encode="ordinal", strategy="uniform"),
    SplineTransformer(),
    SplineTransformer(degree=2, knots="quantile", extrapolation="linear"),
    SplineTransformer(extrapolation="periodic"),
    MissingIndicator(missing_values=0, features="all"),
    # A negative number has no square root, which leaves gaps. With every row as a donor there are no ties.
    make_pipeline(FunctionTransformer(np.sqrt), KNNImputer(n_neighbors=48)),
    make_pipeline(FunctionTransformer(np.sqrt), IterativeImputer(Ridge(), max_iter=2)),
    kernel_approximation.RBFSampler(n_components=3),
    ensemble.RandomTreesEmbedding(2, max_depth=2),
]
TEXT_STEPS = [TargetEncoder(cv=2), TargetEncoder(cv=2, target_type="continuous")]
LAST_STEPS = [
    *(CalibratedClassifierCV(tree.ExtraTreeClassifier(), method=method, cv=2) for method in METHODS),
    TransformedTargetRegressor(tree.ExtraTreeRegressor(), func=np.log1p, inverse_func=np.expm1),
]
EXACT = [
    "Binarizer",
    "KBinsDiscretizer",
    "MissingIndicator",
    "QuantileTransformer",
    "RandomTreesEmbedding",
    "SplineTransformer",
    "TargetEncoder",
]
