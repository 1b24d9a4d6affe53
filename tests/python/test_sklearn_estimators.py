"""Each estimator that imports, with the options that change its answers, checked on rows it was not shown."""

import modelkeep
import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster, decomposition, ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import RFECV, SelectFromModel, SelectKBest, VarianceThreshold
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn_data import assert_same_answers, numbers, targets, with_gaps

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::sklearn.exceptions.DataConversionWarning",
    "ignore::FutureWarning",
)

TRAIN, FRESH = numbers(90, 0), numbers(60, 1)
FEW = {"n_estimators": 4}
ROUNDS = {"max_iter": 4, "min_samples_leaf": 4}
SMALL = {"hidden_layer_sizes": (6, 5), "max_iter": 15, "learning_rate_init": 0.05}
# scikit-learn 1.6 has no such option.
POISSON = {"loss": "poisson"} if "loss" in MLPRegressor().get_params() else {}
Scaler = preprocessing.StandardScaler

# Each estimator with the sorts of target to fit it to.
CASES = [
    (linear_model.LinearRegression(), "real column reals"),
    (linear_model.LinearRegression(fit_intercept=False), "real reals"),
    (linear_model.Ridge(), "real column reals"),
    (linear_model.RidgeCV(), "real reals"),
    (linear_model.Lasso(0.1), "real column reals"),
    (linear_model.LassoCV(cv=2, alphas=[0.1, 1]), "real"),
    (linear_model.ElasticNet(0.1), "real"),
    (linear_model.ElasticNetCV(cv=2, alphas=[0.1, 1]), "real"),
    (linear_model.MultiTaskLasso(0.1), "reals"),
    (linear_model.MultiTaskLassoCV(cv=2, alphas=[0.1, 1]), "reals"),
    (linear_model.MultiTaskElasticNet(0.1), "reals"),
    (linear_model.MultiTaskElasticNetCV(cv=2, alphas=[0.1, 1]), "reals"),
    (linear_model.Lars(), "real reals"),
    (linear_model.LarsCV(cv=2), "real"),
    (linear_model.LassoLars(0.1), "real"),
    (linear_model.LassoLarsCV(cv=2), "real"),
    (linear_model.OrthogonalMatchingPursuit(), "real"),
    (linear_model.OrthogonalMatchingPursuitCV(cv=2), "real"),
    (linear_model.LogisticRegression(), "two bool three text"),
    (linear_model.LogisticRegression(fit_intercept=False, solver="liblinear"), "two"),
    (linear_model.LogisticRegressionCV(Cs=2, cv=2, scoring="neg_log_loss"), "two text"),
    (linear_model.RidgeClassifier(), "two text"),
    (linear_model.RidgeClassifierCV(), "three"),
    (svm.LinearSVC(), "two text"),
    (svm.LinearSVC(multi_class="crammer_singer", fit_intercept=False), "two three"),
    (svm.LinearSVR(), "real"),
    (LinearDiscriminantAnalysis(), "two text"),
    (LinearDiscriminantAnalysis(solver="eigen", n_components=1), "two three"),
    (LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.2), "three"),
    (svm.SVC(), "two text"),
    (svm.SVC(probability=True), "two three"),
    (svm.SVC(kernel="poly", degree=2, coef0=1, decision_function_shape="ovo"), "two three"),
    (svm.SVC(kernel="sigmoid", gamma=0.02, break_ties=True), "two three"),
    (svm.NuSVC(kernel="linear"), "two three"),
    (svm.SVR(gamma="auto"), "real"),
    (svm.SVR(epsilon=100), "real"),
    (svm.NuSVR(kernel="poly"), "real"),
    (neighbors.KNeighborsClassifier(4), "two text several multilabel"),
    (neighbors.KNeighborsClassifier(weights="distance", p=3), "three"),
    (neighbors.KNeighborsClassifier(metric="cosine", weights=None), "three"),
    (neighbors.KNeighborsRegressor(p=1), "real column reals"),
    (neighbors.KNeighborsRegressor(p=np.inf, weights="distance"), "real"),
    (neighbors.KNeighborsRegressor(90, algorithm="brute", weights="distance"), "real"),
    (tree.DecisionTreeClassifier(max_depth=3), "two text several multilabel"),
    (tree.DecisionTreeRegressor(max_leaf_nodes=9, ccp_alpha=0.01), "real column reals"),
    (tree.DecisionTreeRegressor(min_samples_split=1000), "real"),
    (tree.ExtraTreeClassifier(class_weight="balanced"), "three"),
    (tree.ExtraTreeRegressor(criterion="poisson"), "positive"),
    (ensemble.RandomForestClassifier(**FEW), "two text several"),
    (ensemble.RandomForestRegressor(**FEW, monotonic_cst=[1, 0, 0, 0]), "real"),
    (ensemble.ExtraTreesClassifier(**FEW, min_samples_leaf=3), "three"),
    (ensemble.ExtraTreesRegressor(**FEW), "real reals"),
    (ensemble.GradientBoostingClassifier(**FEW), "two text"),
    (ensemble.GradientBoostingClassifier(**FEW, loss="exponential", init="zero"), "two"),
    (ensemble.GradientBoostingRegressor(**FEW, loss="huber"), "real"),
    (ensemble.GradientBoostingRegressor(**FEW, loss="quantile", init=DummyRegressor()), "real"),
    (ensemble.HistGradientBoostingClassifier(**ROUNDS), "two text"),
    (ensemble.HistGradientBoostingRegressor(**ROUNDS), "real"),
    (ensemble.HistGradientBoostingRegressor(**ROUNDS, loss="poisson"), "positive"),
    (ensemble.HistGradientBoostingRegressor(**ROUNDS, loss="gamma"), "positive"),
    (ensemble.IsolationForest(**FEW), "none"),
    (ensemble.IsolationForest(**FEW, max_features=2, max_samples=20, contamination=0.2), "none"),
    (ensemble.IsolationForest(**FEW, max_samples=1), "none"),
    (MLPClassifier(**SMALL), "two text multilabel"),
    (MLPClassifier(**SMALL, activation="logistic"), "three"),
    (MLPRegressor(**SMALL, activation="tanh"), "real column reals"),
    (MLPRegressor(**SMALL, activation="identity", **POISSON), "positive"),
    (cluster.KMeans(3), "none"),
    (cluster.MiniBatchKMeans(3, max_iter=3), "none"),
    (cluster.MeanShift(bandwidth=3, bin_seeding=True, cluster_all=False), "none"),
    (decomposition.PCA(), "none"),
    (decomposition.PCA(2, whiten=True), "none"),
    (decomposition.KernelPCA(), "none"),
    (decomposition.KernelPCA(3, kernel="rbf", fit_inverse_transform=True), "none"),
    (decomposition.KernelPCA(3, kernel="poly", degree=2), "none"),
    (decomposition.KernelPCA(2, kernel="sigmoid", gamma=0.01), "none"),
    (decomposition.KernelPCA(2, kernel="cosine"), "none"),
    (Scaler(), "none"),
    (Scaler(with_mean=False), "none"),
    (Scaler(with_mean=False, with_std=False), "none"),
    (preprocessing.RobustScaler(unit_variance=True), "none"),
    (preprocessing.RobustScaler(with_centering=False, with_scaling=False), "none"),
    (preprocessing.MinMaxScaler((-2, 3), clip=True), "none"),
    (preprocessing.MaxAbsScaler(), "none"),
    (preprocessing.Normalizer("l1"), "none"),
    (preprocessing.Normalizer("max"), "none"),
    (preprocessing.PolynomialFeatures(3), "none"),
    (preprocessing.PolynomialFeatures(0), "none"),
    (preprocessing.PolynomialFeatures((2, 4), include_bias=False), "none"),
    (preprocessing.PolynomialFeatures((3, 6), interaction_only=True), "none"),
    (preprocessing.PolynomialFeatures((6, 7), interaction_only=True), "none"),
    (SelectKBest(k=2), "two"),
    (VarianceThreshold(2), "none"),
    (SelectFromModel(linear_model.Lasso(0.5)), "real"),
    (RFECV(linear_model.LogisticRegression(), cv=2), "text"),
    (make_pipeline(Scaler(), linear_model.LogisticRegression()), "two text"),
    (make_pipeline(Scaler(), "passthrough", decomposition.PCA(3)), "none"),
    (make_pipeline(make_pipeline(Scaler(), SelectKBest(k=3)), cluster.KMeans(3)), "two"),
    (make_pipeline(RFECV(linear_model.Ridge(), cv=2), MLPRegressor(**SMALL)), "real"),
    (make_pipeline(make_union(decomposition.PCA(2), cluster.KMeans(2)), svm.SVR()), "real"),
    (make_pipeline(preprocessing.PolynomialFeatures(), neighbors.KNeighborsClassifier()), "text"),
    (GridSearchCV(make_pipeline(Scaler(), svm.SVC()), {"svc__C": [0.1, 1]}, cv=2), "text"),
    (make_pipeline(Scaler(), RandomizedSearchCV(svm.SVR(), {"C": [1, 2]}, n_iter=2, cv=2)), "real"),
]


def seeded(estimator):
    seeds = {name: 0 for name in estimator.get_params() if name.endswith("random_state")}
    return clone(estimator).set_params(**seeds)


def name_of(value):
    return value if isinstance(value, str) else type(value).__name__


@pytest.mark.parametrize(
    ("estimator", "target"), [(one, target) for one, sorts in CASES for target in sorts.split()], ids=name_of
)
@pytest.mark.filterwarnings("ignore:.*left out of the comparison")
def test_gives_the_same_answers_after_a_save(estimator, target, command, tmp_path):
    fitted = seeded(estimator).fit(TRAIN, targets(TRAIN)[target])
    modelkeep.save(modelkeep.from_sklearn(fitted, sample=TRAIN), tmp_path / "model.safetensors")
    model = modelkeep.load(tmp_path / "model.safetensors")
    assert_same_answers(model, fitted, FRESH)
    assert len(model["probes"]["rows"]) == 8
    command("verify", tmp_path / "model.safetensors")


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
