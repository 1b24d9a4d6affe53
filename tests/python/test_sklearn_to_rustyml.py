"""Imported models in RustyML's format, where it can hold them."""

import modelkeep
import numpy as np
import pytest
from sklearn import cluster, decomposition, ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn_data import numbers, targets

TRAIN, FRESH = numbers(90, 0), numbers(60, 1)
TARGETS = targets(TRAIN) | {"counted": targets(TRAIN)["three"] // 10 + 1}


def imported(estimator, target):
    fitted = clone(estimator).fit(TRAIN, TARGETS[target])
    return modelkeep.from_sklearn(
        fitted, sample=TRAIN, target=None if target in ("none", "reals", "several") else "y"
    )


@pytest.mark.parametrize(
    ("estimator", "target", "rust_type"),
    [
        (linear_model.LinearRegression(), "real", "LinearRegression"),
        (linear_model.Lasso(0.1, fit_intercept=False), "real", "LinearRegression"),
        (linear_model.LogisticRegression(), "two", "LogisticRegression"),
        (svm.LinearSVC(), "two", "LinearSVC"),
        (svm.SVC(), "two", "SVC"),
        (svm.SVC(kernel="poly"), "two", "SVC"),
        (neighbors.KNeighborsClassifier(), "text", "KNN:String"),
        (neighbors.KNeighborsClassifier(p=1, weights="distance"), "three", "KNN:i64"),
        (tree.DecisionTreeClassifier(max_depth=3), "counted", "DecisionTree"),
        (tree.DecisionTreeRegressor(), "real", "DecisionTree"),
        (LinearDiscriminantAnalysis(), "three", "LDA"),
        (LinearDiscriminantAnalysis(solver="eigen"), "two", "LDA"),
        (cluster.KMeans(3), "none", "KMeans"),
        (cluster.MeanShift(bin_seeding=True), "none", "MeanShift"),
        (cluster.DBSCAN(1.5, min_samples=3), "none", "DBSCAN"),
        (decomposition.PCA(2), "none", "PCA"),
        (decomposition.KernelPCA(2, kernel="rbf"), "none", "KernelPCA"),
        (preprocessing.StandardScaler(), "none", "StandardScaler"),
        (preprocessing.RobustScaler(), "none", "RobustScaler"),
        (preprocessing.MinMaxScaler(), "none", "MinMaxScaler"),
        (preprocessing.MaxAbsScaler(), "none", "MaxAbsScaler"),
        (make_pipeline(preprocessing.Normalizer("l1")), "none", "Normalizer"),
    ],
)
@pytest.mark.filterwarnings("ignore::modelkeep.ModelWarning")
def test_converts_with_the_same_answers(estimator, target, rust_type):
    model = imported(estimator, target)
    converted = modelkeep.loads(modelkeep.dumps(model, format="rustyml"), type=rust_type)
    method = "predict" if "predict" in model.methods else "transform"
    found, expected = converted.run(method, FRESH), model.run(method, FRESH)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, atol=1e-12)
    else:
        assert found.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("estimator", "target", "message"),
    [
        (linear_model.LogisticRegression(), "three", "classes|coefficients"),
        (linear_model.LogisticRegression(), "text", "classes|coefficients"),
        (linear_model.Ridge(), "reals", "coefficients"),
        (linear_model.PoissonRegressor(), "positive", "link"),
        (linear_model.SGDClassifier("modified_huber"), "two", "probability"),
        (ensemble.RandomForestRegressor(2), "real", "roots"),
        (ensemble.IsolationForest(n_estimators=2), "none", "path_constant"),
        (decomposition.PCA(2, whiten=True), "none", "whiten"),
        (make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge()), "real", "pipeline"),
    ],
)
def test_refuses_what_rustyml_cannot_hold_and_writes_nothing(estimator, target, message, tmp_path):
    with pytest.raises(modelkeep.UnsupportedFormat, match=message):
        modelkeep.save(imported(estimator, target), tmp_path / "model.bin", format="rustyml")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("probability", ["logistic", "sigmoids", "sigmoid_shares", "clipped_shares"])
def test_refuses_a_discriminant_whose_probabilities_are_no_softmax(probability):
    fields = {"coefficients": np.eye(3), "classes": np.arange(3, dtype=np.int32), "probability": probability}
    with pytest.raises(modelkeep.UnsupportedFormat, match="probability"):
        modelkeep.dumps(modelkeep.Model("linear_discriminant", fields), format="rustyml")
