"""Models imported from scikit-learn and saved as RustyML files, as the real crate runs them."""

import modelkeep
import numpy as np
import pytest
import rustyml_crate
from sklearn import cluster, decomposition, ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

pytestmark = [pytest.mark.rust, pytest.mark.filterwarnings("ignore:.*RustyML")]

RANDOM = np.random.default_rng(3)
GROUPS = np.arange(90) % 3
X = RANDOM.normal(size=(90, 4)) + RANDOM.normal(0, 2, size=(3, 4))[GROUPS]
ROWS = RANDOM.normal(0, 2, size=(200, 4))
BINARY = (GROUPS == 0).astype(int)
NAMES = np.array(["oak", "elm", "ash"])[GROUPS]
AMOUNTS = X @ [1, -2, 0.5, 0] + GROUPS

HELD = [
    ("LinearRegression", linear_model.Ridge(), AMOUNTS),
    ("LogisticRegression", linear_model.LogisticRegression(), BINARY),
    ("LinearSVC", svm.LinearSVC(), BINARY),
    ("SVC", svm.SVC(), BINARY),
    ("SVC", svm.NuSVC(kernel="poly", coef0=1), BINARY),
    ("LDA", LinearDiscriminantAnalysis(), GROUPS),
    ("LDA", LinearDiscriminantAnalysis(solver="lsqr"), BINARY),
    ("KNN:String", neighbors.KNeighborsClassifier(4), NAMES),
    ("KNN:i64", neighbors.KNeighborsClassifier(weights="distance", p=1), GROUPS - 1),
    ("DecisionTree", tree.DecisionTreeClassifier(max_depth=4, random_state=0), GROUPS),
    ("DecisionTree", tree.DecisionTreeRegressor(random_state=0), AMOUNTS),
    ("KMeans", cluster.KMeans(3, random_state=0), None),
    ("MeanShift", cluster.MeanShift(bandwidth=2.5), None),
    ("PCA", decomposition.PCA(2), None),
    ("KernelPCA", decomposition.KernelPCA(2, kernel="rbf"), None),
    ("StandardScaler", preprocessing.StandardScaler(with_std=False), None),
    ("MinMaxScaler", preprocessing.MinMaxScaler((-1, 1), clip=True), None),
    ("MaxAbsScaler", preprocessing.MaxAbsScaler(), None),
    ("RobustScaler", preprocessing.RobustScaler(), None),
    ("Normalizer", preprocessing.Normalizer("l1"), None),
]
NOT_HELD = [
    ("classes", linear_model.LogisticRegression(), GROUPS),
    ("roots", ensemble.RandomForestClassifier(3), GROUPS),
    ("path_constant", ensemble.IsolationForest(n_estimators=3), None),
    ("whiten", decomposition.PCA(2, whiten=True), None),
]


def save_as_rustyml(estimator, y, path):
    modelkeep.save(modelkeep.from_sklearn(estimator.fit(X, y), sample=X), path, format="rustyml")


@pytest.mark.parametrize(("name", "estimator", "y"), HELD)
def test_the_crate_answers_as_scikit_learn(tmp_path, name, estimator, y):
    save_as_rustyml(estimator, y, tmp_path / "model.bin")
    job = {"release": "0.14", "type": name, "path": tmp_path / "model.bin", "rows": ROWS.tolist()}
    method = "predict" if hasattr(estimator, "predict") else "transform"
    found, expected = rustyml_crate.run(job)["answers"][method], getattr(estimator, method)(ROWS)
    if name == "KNN:String":
        assert found == expected.tolist()
    else:
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(("field", "estimator", "y"), NOT_HELD)
def test_other_models_are_refused_by_name(tmp_path, field, estimator, y):
    with pytest.raises(modelkeep.UnsupportedFormat, match=field):
        save_as_rustyml(estimator, y, tmp_path / "model.bin")
    assert not list(tmp_path.iterdir())
