"""Steps that do not import, and the user's own importers for them."""

import modelkeep
import numpy as np
import pandas as pd
import pytest
from modelkeep._importers import _registered
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, VotingClassifier, VotingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn_data import assert_same_answers, numbers, targets

TABLE = pd.DataFrame(numbers(40, 0), columns=list("abcd")).assign(soil=["clay", "loam"] * 20)
FRESH = pd.DataFrame(numbers(10, 1), columns=list("abcd")).assign(soil=["loam", "clay"] * 5)
TARGETS = targets(numbers(40, 0))


class Difference(TransformerMixin, BaseEstimator):
    def fit(self, rows, target=None):
        self.fitted_ = True
        return self

    def transform(self, rows):
        return (rows["c"] - rows["a"]).to_frame("difference")


class Keep:
    """A step that has no base class."""

    def __init__(self, names):
        self.names = names

    def fit(self, rows, target=None):
        return self

    def transform(self, rows):
        return rows[self.names]


class FirstColumn(RegressorMixin, BaseEstimator):
    def fit(self, rows, target):
        self.width_ = rows.shape[1]
        return self

    def predict(self, rows):
        return np.asarray(rows)[:, 0]


def difference(sign=1):
    fields = {"inputs": np.array(["c", "a"]), "weights": np.array([[1.0, -sign]])}
    return modelkeep.Model("linear_map", fields)


@pytest.fixture(autouse=True)
def _no_importers(monkeypatch):
    monkeypatch.setattr(_registered, "_importers", {})


def test_one_error_lists_every_step_that_does_not_import():
    columns = make_column_transformer((Difference(), ["a", "c"]), (OneHotEncoder(), ["soil"]))
    members = [
        ("bag", BaggingClassifier(KNeighborsClassifier(metric="canberra"), 3)),
        ("coin", DummyClassifier(strategy="uniform")),
    ]
    fitted = make_pipeline(columns, StandardScaler(), VotingClassifier(members)).fit(TABLE, TARGETS["two"])
    with pytest.raises(modelkeep.UnsupportedFormat) as raised:
        modelkeep.from_sklearn(fitted, sample=TABLE)
    heading, own, bagged, coin = str(raised.value).splitlines()
    assert heading == "3 steps do not import:"
    assert own.startswith("  step 'columntransformer__difference': cannot import ")
    assert own.endswith("Difference; describe it with modelkeep.register_importer")
    assert "step 'votingclassifier__bag__estimator'" in bagged
    assert "metric='canberra'; fit it with one of 'euclidean', " in bagged
    assert coin.endswith("strategy='uniform'; its answers are random, so use 'prior' or 'most_frequent'")


def test_a_step_is_not_blamed_for_the_one_before_it():
    documents = TABLE["soil"].tolist()
    shout = FunctionTransformer(lambda texts: [text.upper() for text in texts])
    fitted = make_pipeline(shout, TfidfVectorizer(), Ridge()).fit(documents, TARGETS["real"])
    with pytest.raises(modelkeep.UnsupportedFormat, match=r"^step 'functiontransformer': [^\n]*$"):
        modelkeep.from_sklearn(fitted, sample=documents)


def test_a_registered_step_takes_its_columns_by_name(command, tmp_path):
    modelkeep.register_importer(Difference, lambda _: difference())
    fitted = make_pipeline(Difference(), Ridge()).fit(TABLE, TARGETS["real"])
    modelkeep.save(modelkeep.from_sklearn(fitted, sample=TABLE), tmp_path / "model.safetensors")
    FRESH[["c", "a"]].to_csv(tmp_path / "rows.csv", index=False)
    printed = command("predict", tmp_path / "model.safetensors", tmp_path / "rows.csv").stdout.split()[1:]
    np.testing.assert_allclose(np.array(printed, float), fitted.predict(FRESH))


@pytest.mark.parametrize("columns", [["soil", "a", "b"], ["a", "b", "soil"]])
def test_registered_steps_in_a_union_pick_documents_and_numbers(columns):
    def selector(step):
        names = np.atleast_1d(step.names)
        fields = {"feature_count": len(names), "columns": np.arange(len(names)), "inputs": names}
        return modelkeep.Model("column_selector", fields)

    modelkeep.register_importer(Keep, selector)
    both = make_union(
        make_pipeline(Keep("soil"), TfidfVectorizer()), make_pipeline(Keep(["b"]), StandardScaler())
    )
    fitted = make_pipeline(both, Ridge()).fit(TABLE[columns], TARGETS["real"])
    assert_same_answers(modelkeep.from_sklearn(fitted, sample=TABLE[columns]), fitted, FRESH[columns])


def test_a_registered_step_passes_text_on():
    def selector(step):
        fields = {"feature_count": 2, "columns": np.arange(2), "text_columns": np.array([0])}
        return modelkeep.Model("column_selector", fields | {"inputs": np.array(step.names)})

    modelkeep.register_importer(Keep, selector)
    encode = make_column_transformer((OneHotEncoder(), ["soil"]), remainder="passthrough")
    fitted = make_pipeline(Keep(["soil", "b"]), encode, Ridge()).fit(TABLE, TARGETS["real"])
    assert_same_answers(modelkeep.from_sklearn(fitted, sample=TABLE), fitted, FRESH)


def test_a_registered_model_imports_alone_and_in_an_ensemble():
    modelkeep.register_importer(
        FirstColumn, lambda own: modelkeep.Model("linear_regressor", {"coefficients": np.eye(own.width_)[0]})
    )
    for estimator in (FirstColumn(), VotingRegressor([("own", FirstColumn()), ("ridge", Ridge())])):
        fitted = estimator.fit(numbers(40, 0), TARGETS["real"])
        assert_same_answers(modelkeep.from_sklearn(fitted, sample=numbers(40, 0)), fitted, numbers(9, 1))


def test_a_registered_step_of_a_member_takes_its_columns_by_name():
    modelkeep.register_importer(Difference, lambda _: difference())
    fitted = VotingRegressor([("only", make_pipeline(Difference(), Ridge()))]).fit(TABLE, TARGETS["real"])
    assert_same_answers(modelkeep.from_sklearn(fitted, sample=TABLE), fitted, FRESH)


def test_an_importer_may_leave_some_objects_to_modelkeep():
    def subtract(rows):
        return Difference().transform(rows)

    modelkeep.register_importer(
        FunctionTransformer, lambda one: difference() if one.func is subtract else None
    )
    columns = make_column_transformer((FunctionTransformer(subtract), ["a", "c"]), ("passthrough", ["b"]))
    fitted = make_pipeline(columns, Ridge()).fit(TABLE, TARGETS["real"])
    assert_same_answers(modelkeep.from_sklearn(fitted, sample=TABLE), fitted, FRESH)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (difference(sign=-1), modelkeep.StructureMismatch, "predict differs from scikit-learn"),
        (
            difference().fields,
            TypeError,
            "the importer of Difference must return a Model or None, found dict",
        ),
        (
            modelkeep.Model("linear_map", {"weights": np.ones((1, 2))}),
            modelkeep.InvalidInput,
            "step 'difference': .* a model of 2 columns, but the step has 5",
        ),
        (
            modelkeep.Model("linear_map", {"weights": np.ones((1, 1)), "inputs": np.array(["z"])}),
            modelkeep.InvalidInput,
            "takes 'z', but the step has no such column",
        ),
    ],
)
def test_a_wrong_importer_fails_the_import(model, error, message):
    modelkeep.register_importer(Difference, lambda _: model)
    fitted = make_pipeline(Difference(), Ridge()).fit(TABLE, TARGETS["real"])
    with pytest.raises(error, match=message):
        modelkeep.from_sklearn(fitted, sample=TABLE)


def test_register_importer_checks_its_arguments():
    with pytest.raises(TypeError, match="cls: expected a class, found Difference"):
        modelkeep.register_importer(Difference(), difference)
    with pytest.raises(TypeError, match="function: expected a function, found Model"):
        modelkeep.register_importer(Difference, difference())
