"""Writes the fixtures that tests/fixtures/portable/v1 lacks. It never replaces one.

Run it with the built package on the path: PYTHONPATH=build/python python tests/interop/freeze_portable.py
"""

import csv
import json
from pathlib import Path

import modelkeep
import numpy as np
import pandas as pd
from sklearn import (
    compose,
    decomposition,
    discriminant_analysis,
    ensemble,
    impute,
    linear_model,
    mixture,
    multiclass,
    multioutput,
    naive_bayes,
    neighbors,
    pipeline,
    preprocessing,
    svm,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_extraction import text
from sklearn.isotonic import IsotonicRegression
from sklearn.kernel_approximation import Nystroem

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"

NOTES = {"author": "Adélie", "metrics": {"inertia": 3.0, "folds": 5}, "tags": ["toy", True]}
CONVERTED = {
    "esn": "rclib/v1/lms.rclib",
    "esn-deep": "rclib/v1/deep_rls_forgetting.rclib",
    "esn-nvar": "rclib/v1/nvar_cubic.rclib",
    "esn-parallel": "rclib/v5/parallel_rls.rclib",
    "esn-reward": "rclib/v5/reward_decorrelated.rclib",
    "tensors": "grx/1/special_values.grx",
    "network_weights": "rustyml_network/4/mlp.bin",
    "network_weights-old": "rustyml_network/1/mlp.bin",
}
RUSTYML = {
    "dbscan": "DBSCAN-0",
    "isolation_forest": "IsolationForest-0",
    "kernel_pca": "KernelPCA-0",
    "kmeans": "KMeans-0",
    "kmeans-unfitted": "KMeans-0-unfitted",
    "knn_classifier": "KNN-0",
    "linear_classifier": "LogisticRegression-0",
    "linear_discriminant": "LDA-0",
    "linear_regressor-rustyml": "LinearRegression-0",
    "max_abs_scaler": "MaxAbsScaler-0",
    "mean_shift": "MeanShift-0",
    "min_max_scaler": "MinMaxScaler-0",
    "normalizer": "Normalizer-0",
    "pca": "PCA-0",
    "robust_scaler": "RobustScaler-0",
    "standard_scaler": "StandardScaler-0",
    "svm_classifier": "SVC-0",
    "tree_classifier": "DecisionTree-0",
}
NETWORKS = {
    "graph": "rustyml_network/4/graph_shared.bin",
    "graph-towers": "rustyml_network/4/graph_towers.bin",
    "network-block": "rustyml_network/4/block.bin",
    "network": "rustyml_network/4/mlp.bin",
    "network-cnn": "rustyml_network/4/cnn.bin",
    "network-embedding": "rustyml_network/4/embedding.bin",
    "network-grx": "grx/1/layernorm_softmax.grx",
    "network-normalization": "rustyml_network/4/normalization.bin",
    "network-recurrent": "rustyml_network/4/recurrent.bin",
    "network-upsampling": "rustyml_network/4/upsampling_lanczos.bin",
}


def imported():
    """Each name with an estimator, its rows and its target."""
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.normal(size=(24, 2)), columns=["width", "height"])
    amounts = numbers["width"] - 2 * numbers["height"]
    labels = np.array(["low", "middle", "high"])[np.digitize(amounts, [-1, 1])]
    words = pd.DataFrame({"colour": ["red", "green", "blue"] * 8})
    days = pd.DataFrame({"day": pd.date_range("2024-03-01", periods=24, unit="s")})
    gappy = numbers.mask(numbers > 1)
    mixed = pd.concat([gappy, words], axis=1)

    def columns():
        scaled = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
        return compose.make_column_transformer(
            (scaled, ["width", "height"]), (preprocessing.OneHotEncoder(sparse_output=False), ["colour"])
        )

    narrow = compose.make_column_transformer(
        (
            pipeline.make_pipeline(impute.SimpleImputer(strategy="constant"), preprocessing.Normalizer()),
            [0, 1],
        ),
        (preprocessing.OneHotEncoder(dtype=np.float32), ["colour"]),
        sparse_threshold=0,
    )
    boosted = ensemble.HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=4)
    forest = ensemble.RandomForestRegressor(2, max_depth=2, random_state=0)
    members = [("near", neighbors.KNeighborsClassifier(3)), ("margin", svm.LinearSVC())]
    on_columns = pipeline.make_pipeline(columns(), linear_model.LogisticRegression())
    return {
        "binning": (preprocessing.KBinsDiscretizer(3), numbers, None),
        "column_transformer": (columns(), mixed, None),
        "combination": (ensemble.StackingClassifier(members, cv=2, passthrough=True), numbers, labels),
        "combination-chain": (multioutput.RegressorChain(svm.SVR(), order=[1, 0]), numbers, numbers**2),
        "combination-median": (ensemble.AdaBoostRegressor(n_estimators=3, random_state=0), numbers, amounts),
        "combination-pairs": (multiclass.OneVsOneClassifier(svm.LinearSVC()), numbers, labels),
        "combination-text": (ensemble.VotingClassifier([("only", on_columns)]), mixed, labels),
        "gaussian_mixture": (
            mixture.GaussianMixture(2, covariance_type="diag", random_state=0),
            numbers,
            None,
        ),
        "gaussian_mixture-classes": (
            discriminant_analysis.QuadraticDiscriminantAnalysis(),
            numbers,
            amounts > 0,
        ),
        "linear_classifier-clipped": (
            linear_model.SGDClassifier("modified_huber", alpha=0.1, random_state=0),
            numbers,
            labels,
        ),
        "linear_map": (decomposition.FastICA(random_state=0), numbers, None),
        "linear_regressor-link": (linear_model.PoissonRegressor(), numbers, amounts**2),
        "local_outlier_factor": (neighbors.LocalOutlierFactor(3, novelty=True), numbers, None),
        "combination-calibrated": (CalibratedClassifierCV(method="isotonic", cv=2), numbers, labels),
        "elementwise": (preprocessing.FunctionTransformer(lambda x: np.log1p(abs(x)) / 3), numbers, None),
        "elementwise-power": (preprocessing.PowerTransformer(standardize=False), gappy, None),
        "kernel_pca-uncentred": (Nystroem(n_components=3, random_state=0), numbers, None),
        "neighbor_imputer": (impute.KNNImputer(n_neighbors=3), gappy, None),
        "quantile_map": (
            preprocessing.QuantileTransformer(n_quantiles=9, output_distribution="normal"),
            gappy,
            None,
        ),
        "regression_imputer": (impute.IterativeImputer(max_iter=2), gappy, None),
        "splines": (preprocessing.SplineTransformer(3, degree=2, extrapolation="linear"), numbers, None),
        "standard_scaler-dates": (preprocessing.StandardScaler(), days, None),
        "imputer": (impute.SimpleImputer(add_indicator=True), gappy, None),
        "knn_regressor": (neighbors.KNeighborsRegressor(3), numbers, amounts),
        "linear_classifier-softmax": (linear_model.LogisticRegression(), numbers, labels),
        "linear_regressor": (linear_model.Ridge(), numbers, amounts),
        "one_hot_encoder": (preprocessing.OneHotEncoder(sparse_output=False), words, None),
        "ordinal_encoder": (preprocessing.OrdinalEncoder(), words, None),
        "pipeline": (pipeline.make_pipeline(columns(), linear_model.LogisticRegression()), mixed, labels),
        "pipeline-float32": (pipeline.make_pipeline(narrow, preprocessing.RobustScaler()), mixed, amounts),
        "polynomial_features": (preprocessing.PolynomialFeatures(), numbers, None),
        "svm_classifier-multiclass": (svm.SVC(), numbers, labels),
        "svm_regressor": (svm.SVR(), numbers, amounts),
        "tree_classifier-boosted": (boosted, gappy, labels),
        "tree_regressor": (forest, numbers, amounts),
    }


def imported_for_text():
    """As `imported`."""
    documents = ["Café au lait, ΟΔΌΣ 42", "the lait of İzmir", "a café-bar; the end", "Bar none"] * 2
    labels = np.array(["x", "y", "z", "x", "x", "y", "z", "y"])
    counts = np.random.default_rng(0).poisson(1.5, (8, 3))
    words = text.TfidfVectorizer(strip_accents="unicode", stop_words=["the"], ngram_range=(1, 2))
    hashed = text.HashingVectorizer(token_pattern=r"(\w+)[ ,]|\d", n_features=8, lowercase=False)
    characters = text.CountVectorizer(analyzer="char", lowercase=False, max_features=8, dtype=np.uint8)
    in_words = text.CountVectorizer(analyzer="char_wb", lowercase=False, ngram_range=(2, 5), max_features=9)
    return {
        "naive_bayes": (naive_bayes.BernoulliNB(binarize=1), counts, labels),
        "naive_bayes-categories": (naive_bayes.CategoricalNB(), counts, labels),
        "pipeline-text": (pipeline.make_pipeline(in_words, naive_bayes.MultinomialNB()), documents, labels),
        "term_weights": (text.TfidfTransformer(sublinear_tf=True), counts, None),
        "text_vectorizer": (words, documents, None),
        "text_vectorizer-characters": (characters, documents, None),
        "text_vectorizer-hashed": (hashed, documents, None),
    }


def from_catboost(name, encoder_alone=False):
    """A frozen CatBoost model with CatBoost's raw scores as probes, or its encoder with our output."""
    path = FIXTURES / "catboost/1.2.10" / f"{name}.cbm"
    model = modelkeep.load(path)
    _, *lines = list(csv.reader(path.with_suffix(".csv").open(encoding="utf-8")))[:9]
    cells = np.array(lines, object)
    rows, texts = np.zeros(cells.shape), []
    for (row, position), cell in np.ndenumerate(cells):
        type = model.inputs.columns[position].type if model.inputs.columns else "number"
        if type == "text":
            rows[row, position] = len(texts)
            cells[row, position] = {"True": "1", "False": "0"}.get(cell, cell)
            texts.append(cells[row, position])
        else:
            rows[row, position] = cells[row, position] = float(cell or "nan") if type == "number" else 0
    scores = json.loads(path.with_suffix(".answers.json").read_text())["decision_function"]
    outputs = {"decision_function": np.array(scores[: len(rows)], float)}
    if encoder_alone:
        model = modelkeep.Model("hashed_encoder", model["steps"][0]["fields"])
        outputs = {"transform": model.transform(cells)}
    probes = {"rows": rows, "tolerance": 0.0, "outputs": outputs} | (
        {"texts": np.array(texts)} if texts else {}
    )
    return modelkeep.Model(model.kind, {**model.fields, "probes": probes})


def isotonic_curve():
    """The member of an imported IsotonicRegression, with the probes of its `transform`."""
    values, noise = np.random.default_rng(0).normal(size=(2, 24))
    whole = modelkeep.from_sklearn(IsotonicRegression().fit(values, values + noise), sample=values)
    probes = whole["probes"] | {"outputs": {"transform": whole["probes"]["outputs"]["transform"]}}
    return modelkeep.Model("interpolation", whole["members"][0]["fields"] | {"probes": probes})


def models():
    yield "interpolation", isotonic_curve()
    yield "hashed_encoder", from_catboost("every_ctr", encoder_alone=True)
    yield "pipeline-hashed", from_catboost("absent_class")
    yield "tree_regressor-symmetric", from_catboost("scaled")
    for name, source in CONVERTED.items():
        yield name, modelkeep.load(FIXTURES / source)
    for name, source in RUSTYML.items():
        yield name, modelkeep.load(FIXTURES / f"rustyml/0.17.0/{source}.bin")
    for name, source in NETWORKS.items():
        yield name, modelkeep.load(FIXTURES / source, architecture=(FIXTURES / source).with_suffix(".json"))
    for name, (estimator, rows, target) in (imported() | imported_for_text()).items():
        yield name, modelkeep.from_sklearn(estimator.fit(rows, target), sample=rows)
    yield (
        "column_selector",
        modelkeep.Model("column_selector", {"feature_count": 3, "columns": np.array([2, 0])}),
    )


if __name__ == "__main__":
    for name, model in models():
        assert model.kind == name.partition("-")[0], (name, model.kind)
        path = FIXTURES / "portable/v1" / f"{name}.safetensors"
        if not path.exists():
            modelkeep.save(model, path)
    record = modelkeep.load(FIXTURES / "portable/v1/record.safetensors")
    with_added_format = modelkeep.Model("tensors", {"tensors": {"w": np.ones(2, "f4")}})
    for name, model, options in [
        ("portable/v1/tensors-added.safetensors", with_added_format, {}),
        (
            "portable/v1/kmeans-notes.safetensors",
            modelkeep.load(FIXTURES / "portable/v1/kmeans.safetensors"),
            {"notes": NOTES},
        ),
        ("portable/v2/record.safetensors", record, {"version": 2}),
        ("shards/v1", record, {"shard_size": 64}),
    ]:
        if not (FIXTURES / name).exists():
            (FIXTURES / name).parent.mkdir(exist_ok=True)
            modelkeep.save(model, FIXTURES / name, **options)
