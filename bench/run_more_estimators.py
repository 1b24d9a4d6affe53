"""Combinations, Gaussians, outlier detectors and more linear models, by the method of sklearn_race.py."""

import numpy as np
from sklearn import ensemble, linear_model, multiclass, multioutput
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import FastICA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import LinearSVC, OneClassSVM
from sklearn.tree import DecisionTreeRegressor
from sklearn_race import Case, main

SEED = {"random_state": 0}
FEW_ROWS = {"training_rows": 2_000, "batch": 50_000}
LOGISTIC = linear_model.LogisticRegression()
MEMBERS = [
    ("linear", LOGISTIC),
    ("forest", ensemble.RandomForestClassifier(30, max_depth=8, **SEED)),
    ("boosted", ensemble.GradientBoostingClassifier(n_estimators=30, **SEED)),
]


def five_outputs(target):
    return np.column_stack([np.sin(target / (output + 3)) for output in range(5)])


CASES = [
    Case(
        "SGD, 10 classes",
        linear_model.SGDClassifier("log_loss", max_iter=5, **SEED),
        classes=10,
        method="predict_proba",
    ),
    Case("Poisson", linear_model.PoissonRegressor(), classes=5),
    Case("PLS", PLSRegression(5), classes=0),
    Case("FastICA, 30 to 10", FastICA(10, max_iter=5, **SEED)),
    Case("QDA, 5 classes", QuadraticDiscriminantAnalysis(), classes=5, **FEW_ROWS),
    Case("Gaussian mixture, 8 full", GaussianMixture(8, max_iter=3, **SEED), **FEW_ROWS),
    Case(
        "Gaussian mixture, 8 diagonal",
        GaussianMixture(8, covariance_type="diag", max_iter=3, **SEED),
        **FEW_ROWS,
    ),
    Case("one-class SVM", OneClassSVM(), training_rows=2_000, batch=5_000),
    Case(
        "local outlier factor", LocalOutlierFactor(novelty=True), features=16, training_rows=5_000, batch=500
    ),
    Case(
        "soft voting of 3",
        ensemble.VotingClassifier(MEMBERS, voting="soft", flatten_transform=False),
        **FEW_ROWS,
    ),
    Case("stacking of 3", ensemble.StackingClassifier(MEMBERS, cv=2), **FEW_ROWS),
    Case("bagging, 30 trees", ensemble.BaggingClassifier(n_estimators=30, **SEED), **FEW_ROWS),
    Case("bagging, 10 linear", ensemble.BaggingClassifier(LOGISTIC, max_features=0.5, **SEED), **FEW_ROWS),
    Case("AdaBoost, 50 stumps", ensemble.AdaBoostClassifier(**SEED), **FEW_ROWS),
    Case("AdaBoost regressor", ensemble.AdaBoostRegressor(**SEED), classes=0, **FEW_ROWS),
    Case("one against the rest, 10", multiclass.OneVsRestClassifier(LOGISTIC), classes=10, **FEW_ROWS),
    Case("one against one, 10", multiclass.OneVsOneClassifier(LinearSVC()), classes=10, **FEW_ROWS),
    Case(
        "5 outputs of trees",
        multioutput.MultiOutputRegressor(DecisionTreeRegressor(max_depth=8)),
        classes=0,
        make_target=five_outputs,
        **FEW_ROWS,
    ),
    Case(
        "chain of 5",
        multioutput.RegressorChain(linear_model.Ridge()),
        classes=0,
        make_target=five_outputs,
        **FEW_ROWS,
    ),
]

if __name__ == "__main__":
    main(CASES)
