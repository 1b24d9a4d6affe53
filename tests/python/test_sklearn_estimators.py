"""Each estimator that imports, with the options that change its answers, checked on rows it was not shown."""

import modelkeep
import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster, decomposition, ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.base import clone
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn_cases import listed, seeded
from sklearn_cases.classical import FEW, ROUNDS, SMALL, Scaler
from sklearn_data import assert_same_answers, numbers, targets, with_gaps
from summary_checks import check_inputs, summary_of

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::sklearn.exceptions.DataConversionWarning",
    "ignore::FutureWarning",
)

TRAIN, FRESH = numbers(90, 0), numbers(60, 1)
CASES = [(one, target, *rows) for one, sorts, *rows in listed("CASES") for target in sorts.split()]


def name_of(value):
    return value if isinstance(value, str) else type(value).__name__


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{name_of(case[0])}-{case[1]}")
@pytest.mark.filterwarnings("ignore:.*left out of the comparison")
def test_gives_the_same_answers_after_a_save(case, command, tmp_path):
    estimator, target, make_rows = (*case, np.copy)[:3]
    fitted = seeded(estimator).fit(make_rows(TRAIN), targets(TRAIN)[target])
    modelkeep.save(modelkeep.from_sklearn(fitted, sample=make_rows(TRAIN)), tmp_path / "model.safetensors")
    model = modelkeep.load(tmp_path / "model.safetensors")
    assert_same_answers(model, fitted, make_rows(FRESH))
    # Made-up rows may all be the sample's own, if it has a few categories or the model reads no column.
    reads_nothing = {column.type for column in model.inputs.columns} == {"unused"}
    assert make_rows is not np.copy or reads_nothing or len(model["probes"]["rows"]) == 8
    command("verify", tmp_path / "model.safetensors")
    check_inputs(model, summary_of(command, tmp_path / "model.safetensors"), make_rows(TRAIN))
    assert modelkeep.inspect(tmp_path / "model.safetensors", html=True).count("<h1>") == 1


@pytest.mark.parametrize("gaps_in_training", [True, False])
@pytest.mark.parametrize(
    "estimator",
    [
        tree.DecisionTreeClassifier(),
        ensemble.RandomForestRegressor(**FEW),
        ensemble.ExtraTreesClassifier(**FEW),
        ensemble.HistGradientBoostingClassifier(**ROUNDS),
        ensemble.IsolationForest(**FEW),
        make_pipeline(Scaler(), preprocessing.MinMaxScaler()),
    ],
    ids=name_of,
)
def test_missing_values_go_where_they_did(estimator, gaps_in_training):
    train = with_gaps(TRAIN, 2) if gaps_in_training else TRAIN
    fitted = seeded(estimator).fit(train, targets(train)["three"])
    assert_same_answers(modelkeep.from_sklearn(fitted, sample=train), fitted, with_gaps(FRESH, 3))


@pytest.mark.parametrize(
    ("estimator", "rounds"),
    [
        (tree.DecisionTreeRegressor(), True),
        (ensemble.GradientBoostingRegressor(n_estimators=1), True),
        (ensemble.HistGradientBoostingRegressor(max_iter=1, min_samples_leaf=1), False),
    ],
)
def test_rounds_to_float32_where_scikit_learn_does(estimator, rounds):
    fitted = clone(estimator).fit([[0.0], [1.0]], [0.0, 1.0])
    model = modelkeep.from_sklearn(fitted, sample=[[0.0], [1.0]])
    at_split = np.array([[0.5], [0.5 + 1e-12]])
    low, just_above = model.predict(at_split)
    assert (low == just_above) == rounds
    assert_same_answers(model, fitted, at_split)


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(Scaler(), linear_model.LogisticRegression()),
        ensemble.RandomForestClassifier(**FEW),
        cluster.KMeans(3),
        decomposition.PCA(2, whiten=True),
        neighbors.KNeighborsClassifier(),
        MLPClassifier(**SMALL),
    ],
    ids=name_of,
)
def test_float32_models(estimator):
    train = TRAIN.astype(np.float32)
    fitted = seeded(estimator).fit(train, targets(TRAIN)["three"])
    assert_same_answers(modelkeep.from_sklearn(fitted, sample=train), fitted, FRESH.astype(np.float32), 1e-4)


@pytest.mark.parametrize(
    "estimator",
    [
        svm.SVC(),
        make_pipeline(preprocessing.MaxAbsScaler(), svm.LinearSVC()),
        neighbors.KNeighborsClassifier(),
    ],
    ids=name_of,
)
def test_models_fitted_to_sparse_rows(estimator):
    train = sparse.csr_matrix(TRAIN)
    fitted = seeded(estimator).fit(train, targets(TRAIN)["three"])
    assert_same_answers(modelkeep.from_sklearn(fitted, sample=train), fitted, sparse.csr_matrix(FRESH))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_dbscan_labels_core_points_and_noise_as_in_training(metric):
    fitted = cluster.DBSCAN(1.5, min_samples=3, metric=metric).fit(TRAIN)
    predicted = modelkeep.from_sklearn(fitted, sample=TRAIN).predict(TRAIN)
    cores = fitted.core_sample_indices_
    assert len(set(fitted.labels_)) > 2
    assert predicted[cores].tolist() == fitted.labels_[cores].tolist()
    assert (predicted == -1).tolist() == (fitted.labels_ == -1).tolist()
