"""Models that are made of other models."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import ensemble, multiclass, multioutput
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, RidgeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

from sklearn_cases import ANSWERS_ALL_ZEROS
from sklearn_cases.text import documents

FEW = {"n_estimators": 4}
LOGISTIC, TREE, REGRESSION_TREE = (
    LogisticRegression(),
    DecisionTreeClassifier(max_depth=3),
    DecisionTreeRegressor(),
)
SCALED = make_pipeline(StandardScaler(), LogisticRegression())
CLASSIFIERS = [("linear", SCALED), ("tree", TREE), ("off", "drop"), ("near", KNeighborsClassifier(4))]
REGRESSORS = [("linear", Ridge()), ("tree", REGRESSION_TREE), ("kernel", SVR())]
# Two members that often disagree, so that the vote is tied.
RIVALS = [("stump", DecisionTreeClassifier(max_depth=1)), ("margin", LinearSVC())]
TREES = [("deep", REGRESSION_TREE), ("random", make_pipeline(StandardScaler(), ExtraTreeRegressor()))]


def with_text(rows):
    table = pd.DataFrame(rows[:, 1:], columns=["b", "c", "d"])
    return table.assign(size=np.array(["small", "usual", "large"])[np.digitize(rows[:, 0], [-0.5, 0.5])])


def mostly_zeros(rows):
    return sparse.csr_matrix(np.where(rows > 0.5, rows, 0))


def on_text(encoder, model):
    return make_pipeline(make_column_transformer((encoder, ["size"]), remainder="passthrough"), model)


TEXT_READERS = [("hot", on_text(OneHotEncoder(), LOGISTIC)), ("codes", on_text(OrdinalEncoder(), TREE))]
DOCUMENT_READERS = [
    ("words", make_pipeline(CountVectorizer(), MultinomialNB())),
    ("letters", make_pipeline(TfidfVectorizer(analyzer="char"), LOGISTIC)),
]

CASES = [
    (ensemble.VotingClassifier(DOCUMENT_READERS, voting="soft"), "text", documents),
    (ensemble.StackingClassifier(DOCUMENT_READERS, cv=2), "two", documents),
    (multiclass.OneVsRestClassifier(DOCUMENT_READERS[0][1]), "multilabel", documents),
    (make_pipeline(TfidfVectorizer(), multiclass.OneVsRestClassifier(LOGISTIC)), "multilabel", documents),
    (make_pipeline(TfidfVectorizer(), multioutput.ClassifierChain(MultinomialNB())), "multilabel", documents),
    (ensemble.VotingClassifier(CLASSIFIERS), "two text"),
    (ensemble.VotingClassifier(RIVALS), "bool three"),
    (ensemble.VotingClassifier(CLASSIFIERS, weights=[1, 2, 5, 1]), "text"),
    (ensemble.VotingClassifier(CLASSIFIERS, voting="soft", weights=[1, 2, 5, 0.5]), "two text"),
    (ensemble.VotingClassifier(CLASSIFIERS, voting="soft", flatten_transform=False), "three"),
    (ensemble.VotingClassifier(TEXT_READERS, voting="soft"), "text", with_text),
    (
        ensemble.VotingRegressor([("rising", IsotonicRegression(out_of_bounds="clip"))]),
        "real",
        lambda rows: rows[:, :1],
    ),
    (ensemble.VotingRegressor(REGRESSORS, weights=[3, 1, 2]), "real"),
    (make_pipeline(ensemble.VotingRegressor(REGRESSORS), Ridge()), "real"),
    (ensemble.StackingClassifier(CLASSIFIERS, cv=2), "two text"),
    (ensemble.StackingClassifier(RIVALS, TREE, cv=2, passthrough=True), "two three"),
    (ensemble.StackingClassifier(RIVALS, SVC(), cv=2, stack_method="predict"), "text"),
    (ensemble.StackingClassifier(TEXT_READERS, cv=2), "text", with_text),
    (ensemble.StackingClassifier(RIVALS, cv=2, passthrough=True), "three", mostly_zeros),
    (ensemble.StackingClassifier([("vote", ensemble.VotingClassifier(RIVALS))], cv=2), "text"),
    (ensemble.StackingRegressor(REGRESSORS, cv=2), "real"),
    (ensemble.StackingRegressor(REGRESSORS, KNeighborsRegressor(), cv=2, passthrough=True), "real"),
    (ensemble.BaggingClassifier(**FEW), "two text"),
    (ensemble.BaggingClassifier(**FEW, max_features=3, bootstrap_features=True), "three"),
    (ensemble.BaggingClassifier(LOGISTIC, **FEW, max_features=2), "two text"),
    (ensemble.BaggingClassifier(LinearSVC(), **FEW, max_features=3), "three", mostly_zeros),
    (ensemble.BaggingClassifier(KNeighborsClassifier(3), n_estimators=8), "text"),
    (ensemble.BaggingClassifier(KNeighborsClassifier(1), n_estimators=8, max_samples=3), "text"),
    (ensemble.BaggingRegressor(**FEW, max_features=2), "real reals"),
    (ensemble.BaggingRegressor(SVR(), **FEW), "real"),
    (ensemble.AdaBoostClassifier(n_estimators=9), "two bool text"),
    (ensemble.AdaBoostClassifier(DecisionTreeClassifier()), "three"),
    (ensemble.AdaBoostClassifier(LOGISTIC, **FEW), "two text"),
    (ensemble.AdaBoostRegressor(n_estimators=9), "real"),
    (ensemble.AdaBoostRegressor(n_estimators=1), "real"),
    (ensemble.AdaBoostRegressor(Ridge(), **FEW, loss="square"), "real"),
    (SelfTrainingClassifier(SCALED), "two"),
    (multiclass.OneVsRestClassifier(LOGISTIC), "two text multilabel"),
    (multiclass.OneVsRestClassifier(LinearSVC()), "three multilabel", mostly_zeros),
    (multiclass.OneVsRestClassifier(TREE), "two text multilabel"),
    (multiclass.OneVsRestClassifier(Ridge()), "two three"),
    (multiclass.OneVsRestClassifier(MLPClassifier((3,), max_iter=3)), "three"),
    (
        multiclass.OneVsRestClassifier(DummyClassifier(strategy="most_frequent")),
        "three" if ANSWERS_ALL_ZEROS else "",
    ),
    (multiclass.OneVsRestClassifier(on_text(OneHotEncoder(), SVC())), "text", with_text),
    (multiclass.OneVsOneClassifier(LOGISTIC), "two text"),
    (multiclass.OneVsOneClassifier(TREE), "two three"),
    (multiclass.OneVsOneClassifier(SVC()), "three"),
    (multiclass.OutputCodeClassifier(RidgeClassifier(), code_size=3), "text"),
    (multiclass.OutputCodeClassifier(TREE, code_size=2), "three"),
    (multioutput.MultiOutputRegressor(Ridge()), "column reals"),
    (multioutput.MultiOutputRegressor(SVR()), "reals"),
    (multioutput.MultiOutputRegressor(PoissonRegressor()), "several"),
    (multioutput.MultiOutputClassifier(LOGISTIC), "several multilabel"),
    (multioutput.MultiOutputClassifier(on_text(OneHotEncoder(), LinearSVC())), "several", with_text),
    (multioutput.RegressorChain(Ridge(), order=[1, 0]), "reals"),
    (multioutput.RegressorChain(KNeighborsRegressor()), "column reals"),
    (multioutput.ClassifierChain(LOGISTIC, order=[2, 0, 1]), "multilabel"),
    (multioutput.ClassifierChain(LOGISTIC), "multilabel", mostly_zeros),
    (multioutput.ClassifierChain(SCALED, chain_method="predict_proba"), "multilabel"),
    (multioutput.ClassifierChain(LinearSVC(), chain_method="decision_function"), "multilabel"),
    (multioutput.ClassifierChain(TREE, order=[1, 0]), "several"),
]

LAST_STEPS = [
    ensemble.VotingRegressor(TREES),
    ensemble.VotingClassifier(RIVALS),
    ensemble.StackingRegressor(TREES, cv=2, passthrough=True),
    ensemble.BaggingRegressor(
        make_pipeline(MaxAbsScaler(), REGRESSION_TREE), n_estimators=2, max_features=0.7
    ),
    ensemble.BaggingClassifier(n_estimators=4),
    ensemble.AdaBoostClassifier(TREE, n_estimators=3),
    ensemble.AdaBoostRegressor(n_estimators=3),
    multiclass.OneVsRestClassifier(TREE),
    multiclass.OneVsOneClassifier(make_pipeline(StandardScaler(), TREE)),
]
EXACT = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "OneVsOneClassifier",
    "OneVsRestClassifier",
    "VotingRegressor",
]
