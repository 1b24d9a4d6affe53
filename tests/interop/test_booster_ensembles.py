"""scikit-learn's ensembles of the real XGBoost, LightGBM and CatBoost."""

import modelkeep
import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, multiclass, multioutput
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from test_booster_imports import CATEGORICAL, MODULES, houses, wrapper

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:X does not have valid feature names")]


def table(seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(150, 3)), columns=["a", "b", "c"])
    signal = rows.to_numpy() @ [1, -2, 0.5]
    return rows.mask(random.random(rows.shape) < 0.1), signal


def all_three(role):
    return [(library, wrapper(library, role)) for library in MODULES]


def assert_same(estimator, rows, target, fresh):
    model = modelkeep.from_sklearn(estimator.fit(rows, target), sample=rows)
    methods = [method for method in model.methods if method != "score" and hasattr(estimator, method)]
    assert "predict" in methods
    for method in methods:
        expected = getattr(estimator, method)(fresh)
        expected = np.hstack(expected) if isinstance(expected, list) else expected
        np.testing.assert_allclose(model.run(method, fresh), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("edges", [[0], [-1, 1]])
@pytest.mark.parametrize(
    "make",
    [
        lambda members: ensemble.VotingClassifier(members, voting="soft"),
        lambda members: ensemble.VotingClassifier(members[:2]),
        lambda members: ensemble.StackingClassifier(members, cv=2),
    ],
    ids=["soft", "hard", "stacking"],
)
def test_classifiers_of_all_three(make, edges):
    rows, signal = table(0)
    assert_same(make(all_three("Classifier")), rows, np.digitize(signal, edges), table(1)[0])


@pytest.mark.parametrize("make", [ensemble.VotingRegressor, ensemble.StackingRegressor])
def test_regressors_of_all_three(make):
    assert_same(make(all_three("Regressor")), *table(0), table(1)[0])


@pytest.mark.parametrize("library", MODULES)
def test_many_copies_of_one(library):
    (rows, signal), fresh = table(0), table(1)[0]
    classifier, regressor = wrapper(library, "Classifier"), wrapper(library, "Regressor")
    assert_same(multiclass.OneVsRestClassifier(classifier), rows, np.digitize(signal, [-1, 1]), fresh)
    assert_same(multioutput.MultiOutputRegressor(regressor), rows, np.c_[signal, signal**2], fresh)
    assert_same(ensemble.BaggingRegressor(regressor, 3, max_features=2), rows, signal, fresh)


def test_members_that_encode_text_for_themselves():
    (rows, signal), fresh = table(0), table(1)[0]
    rows["town"], fresh["town"] = np.where(signal > 1, "Ayr", "Ely"), ["Ely", "Ayr"] * 75
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    members = [(library, make_pipeline(encode, model)) for library, model in all_three("Regressor")]
    assert_same(ensemble.VotingRegressor(members), rows, signal, fresh)


@pytest.mark.filterwarnings("ignore:the model has no probes")
@pytest.mark.parametrize("first", range(len(MODULES)))
def test_members_that_take_the_categories_of_a_frame(first):
    members = [(library, wrapper(library, "Regressor", **CATEGORICAL[library])) for library in MODULES]
    (rows, price), fresh = houses(0), houses(1)[0]
    # CatBoost takes integers as text, and the others take them as numbers.
    rows, fresh = rows.drop(columns="floor"), fresh.drop(columns="floor")
    members[-1][1].set_params(cat_features=("town",))
    assert_same(ensemble.VotingRegressor(members[first:] + members[:first]), rows, price, fresh)
