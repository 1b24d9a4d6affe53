"""The Python importers of XGBoost, LightGBM and CatBoost, beside the real libraries."""

import subprocess
import sys

import modelkeep
import numpy as np
import pandas as pd
import polars as pl
import pytest
from modelkeep._importers import _booster_libraries
from scipy.sparse import csr_matrix
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.feature_selection import RFE
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
)

catboost = pytest.importorskip("catboost")
lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:X does not have valid feature names")]

SETTINGS = {
    "XGB": {"n_estimators": 8, "max_depth": 3, "n_jobs": 1},
    "LGBM": {"n_estimators": 8, "min_child_samples": 3, "min_data_per_group": 3, "verbose": -1, "n_jobs": 1},
    "CatBoost": {"iterations": 8, "depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False},
}
MODULES = {"XGB": xgboost, "LGBM": lightgbm, "CatBoost": catboost}
CATEGORICAL = {
    "XGB": {"enable_categorical": True},
    "LGBM": {},
    "CatBoost": {"cat_features": ["town", "floor"]},
}


def wrapper(library, role, **settings):
    return getattr(MODULES[library], library + role)(**SETTINGS[library] | settings)


def houses(seed, count=200):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "town": pd.Categorical(random.choice(["Ely", "NA", "Rye", "Ayr"], count)),
            "floor area": np.where(random.random(count) < 0.1, np.nan, random.normal(size=count)),
            "floor": pd.Categorical(random.choice([0, 3, 12], count)),
            "age": random.normal(size=count).astype(np.float32),
        }
    )
    price = (
        frame["floor area"].fillna(2) + 2 * (frame["town"] == "Rye") - (frame["floor"] == 3) + frame["age"]
    )
    return frame, price.to_numpy()


def numbers(seed):
    frame, price = houses(seed)
    return frame[["floor area", "age"]], price


def grades(price, count):
    return np.digitize(price, np.quantile(price, np.arange(1, count) / count))


def expect_same(source, rows, tmp_path, *, sample, importer=modelkeep.from_sklearn):
    modelkeep.save(importer(source, sample=sample), tmp_path / "model.safetensors", durable=False)
    modelkeep.verify(tmp_path / "model.safetensors")
    model = modelkeep.load(tmp_path / "model.safetensors")
    assert len(model["probes"]["rows"]) > 0
    if hasattr(source, "predict_proba"):
        np.testing.assert_allclose(model.predict_proba(rows), source.predict_proba(rows), atol=2e-6)
        np.testing.assert_array_equal(model.predict(rows).ravel(), np.ravel(source.predict(rows)))
    else:
        np.testing.assert_allclose(model.predict(rows), source.predict(rows), rtol=2e-6)
    return model


@pytest.mark.parametrize("library", MODULES)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_wrapper_imports_with_its_categories_and_labels(library, classes, tmp_path):
    (frame, price), (fresh, _) = houses(0), houses(1)
    targets = grades(price, classes) if classes else price
    if classes and library != "XGB":
        targets = np.array(["low", "mid", "high"])[targets]
    source = wrapper(library, "Classifier" if classes else "Regressor", **CATEGORICAL[library])
    model = expect_same(source.fit(frame, targets), fresh, tmp_path, sample=frame)
    assert model.inputs.names == list(frame.columns)
    as_records = fresh[fresh.columns[::-1]].to_dict("records")
    np.testing.assert_array_equal(model.predict(as_records), model.predict(fresh))


@pytest.mark.parametrize("library", MODULES)
@pytest.mark.parametrize("sparse_threshold", [0, 1])
def test_a_wrapper_imports_after_an_encoder_that_may_give_a_sparse_matrix(
    library, sparse_threshold, tmp_path
):
    (frame, price), (fresh, _) = houses(0), houses(1)
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town", "floor"]),
        (StandardScaler(), ["floor area", "age"]),
        sparse_threshold=sparse_threshold,
    )
    source = make_pipeline(columns, wrapper(library, "Classifier")).fit(frame, grades(price, 2))
    expect_same(source, fresh, tmp_path, sample=frame)


@pytest.mark.parametrize("library", MODULES)
def test_categories_pass_through_earlier_steps(library, tmp_path):
    (frame, price), (fresh, _) = houses(0), houses(1)
    if library == "CatBoost":
        frame, fresh = frame.astype({"floor": str}), fresh.astype({"floor": str})
    columns = make_column_transformer(
        (StandardScaler(), ["age"]), remainder="passthrough", verbose_feature_names_out=False
    ).set_output(transform="pandas")
    source = make_pipeline(columns, wrapper(library, "Regressor", **CATEGORICAL[library])).fit(frame, price)
    expect_same(source, fresh, tmp_path, sample=frame)


def test_the_sample_shows_which_of_lightgbms_columns_has_the_categories(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(200, 2)), columns=["count", "size"])
    frame["size"] = pd.Categorical.from_codes(frame["size"], [30, 10, 20], ordered=True)
    source = wrapper("LGBM", "Regressor").fit(frame, frame["count"] + 5.0 * (frame["size"] == 10))
    expect_same(source, frame, tmp_path, sample=frame)


def test_xgboosts_categories_come_from_the_sample_if_it_saves_no_names(tmp_path, monkeypatch):
    (frame, price), (fresh, _) = houses(0), houses(1)
    source = wrapper("XGB", "Regressor", **CATEGORICAL["XGB"]).fit(frame, price)
    by_codes = modelkeep.loads(bytes(source.get_booster().save_raw()), type="codes")
    monkeypatch.setattr(_booster_libraries.XGBoost, "decode", lambda *_: by_codes)
    expect_same(source, fresh, tmp_path, sample=frame)


def test_lightgbm_takes_an_encoders_codes_as_categories(tmp_path):
    (frame, price), (fresh, _) = houses(0), houses(1)
    columns = make_column_transformer((OrdinalEncoder(), ["town"]), ("passthrough", ["age"]))
    source = make_pipeline(columns, wrapper("LGBM", "Regressor"))
    expect_same(
        source.fit(frame, price, lgbmregressor__categorical_feature=[0]), fresh, tmp_path, sample=frame
    )


@pytest.mark.parametrize("library", MODULES)
def test_a_search_and_an_elimination_import_over_a_wrapper(library, tmp_path):
    (frame, price), (fresh, _) = numbers(0), numbers(1)
    search = GridSearchCV(wrapper(library, "Regressor"), {"learning_rate": [0.1, 0.5]}, cv=2)
    expect_same(search.fit(frame, price), fresh, tmp_path, sample=frame)
    fewer = RFE(wrapper(library, "Regressor"), n_features_to_select=1)
    expect_same(fewer.fit(frame.fillna(0), price), fresh.fillna(0), tmp_path, sample=frame.fillna(0))


def test_only_the_absent_entries_of_a_sparse_matrix_are_missing_to_xgboost(tmp_path):
    random = np.random.default_rng(0)
    rows = csr_matrix(random.normal(size=(200, 4)) * (random.random((200, 4)) < 0.6))
    source = wrapper("XGB", "Regressor").fit(rows, (rows[:, 0].toarray().ravel() == 0) * 5.0)
    fresh = rows.copy()
    fresh.data[::3] = 0
    model = expect_same(source, fresh, tmp_path, sample=rows)
    assert (model.predict(fresh) != model.predict(fresh.toarray())).any()


@pytest.mark.parametrize(
    "source",
    [xgboost.XGBRegressor(n_estimators=4, max_depth=depth, n_jobs=1) for depth in (2, 30)]
    + [
        lightgbm.LGBMRegressor(
            n_estimators=4, num_leaves=60, min_child_samples=2, n_jobs=1, verbose=-1, **more
        )
        for more in ({}, {"zero_as_missing": True}, {"linear_tree": True})
    ]
    + [
        catboost.CatBoostRegressor(
            iterations=8, thread_count=1, verbose=0, allow_writing_files=False, grow_policy=policy
        )
        for policy in ("SymmetricTree", "Lossguide")
    ],
    ids=lambda source: type(source).__name__,
)
def test_wide_sparse_rows_with_stored_zeros_and_nan_get_the_boosters_answers(source, tmp_path):
    random = np.random.default_rng(0)
    rows = csr_matrix(random.normal(size=(600, 300)) * (random.random((600, 300)) < 0.05))
    target = rows @ random.normal(size=300)
    rows.data[::7], rows.data[::11] = 0, np.nan
    expect_same(source.fit(rows[:400], target[:400]), rows[400:], tmp_path, sample=rows[:400])


@pytest.mark.parametrize(
    "source",
    [
        wrapper("XGB", "Regressor", objective="binary:logistic"),
        wrapper("XGB", "Regressor", objective="count:poisson"),
        wrapper("XGB", "Regressor", missing=-9.0),
        wrapper("XGB", "Classifier", objective="reg:logistic"),
        wrapper("XGB", "Classifier", booster="dart", rate_drop=0.3),
        wrapper("XGB", "RFClassifier"),
        xgboost.XGBClassifier(booster="gblinear", n_estimators=5, n_jobs=1),
        wrapper("LGBM", "Regressor", objective="binary"),
        wrapper("LGBM", "Regressor", linear_tree=True),
        wrapper("LGBM", "Classifier", boosting_type="rf", subsample=0.5, subsample_freq=1),
        wrapper("CatBoost", "Regressor", loss_function="Poisson"),
        wrapper("CatBoost", "Classifier", grow_policy="Lossguide"),
    ],
    ids=lambda source: type(source).__name__,
)
def test_the_settings_of_a_wrapper_are_followed(source, tmp_path):
    (frame, price), (fresh, _) = numbers(0), numbers(1)
    if source.get_params().get("missing") == -9:
        frame, fresh = frame.fillna(-9), fresh.fillna(-9)
    expect_same(source.fit(frame, grades(price, 2)), fresh, tmp_path, sample=frame)


@pytest.mark.parametrize(
    "between",
    ["passthrough", MaxAbsScaler(), PolynomialFeatures(), SimpleImputer(strategy="constant", fill_value=0)],
    ids=str,
)
@pytest.mark.parametrize("weight", [1, -2])
def test_a_zero_is_missing_to_xgboost_only_where_scipy_leaves_it_out(between, weight, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": random.integers(6, size=200), "heat": random.normal(size=200).round()})
    if isinstance(between, SimpleImputer):
        frame.loc[::5, "heat"] = np.nan
    parts = [("shop", OneHotEncoder(), ["shop"]), ("heat", "passthrough", ["heat"])]
    columns = ColumnTransformer(parts, sparse_threshold=1, transformer_weights={"shop": weight})
    source = make_pipeline(columns, between, wrapper("XGB", "Regressor"))
    expect_same(source.fit(frame, frame["shop"] + 9 * (frame["heat"] == 0)), frame, tmp_path, sample=frame)


def test_xgboost_takes_the_zeros_of_a_sparse_frame_as_zeros(tmp_path):
    frame = pd.get_dummies(houses(0)[0]["town"], sparse=True)
    source = wrapper("XGB", "Regressor").fit(frame, houses(0)[1])
    expect_same(source, frame, tmp_path, sample=frame)


@pytest.mark.parametrize("library", ["XGB", "LGBM"])
def test_a_sample_may_know_only_some_of_the_categories(library, tmp_path):
    frame, price = houses(0)
    if library == "LGBM":
        frame["floor"] = pd.Categorical(frame["floor"] == 3)
    few = frame[frame["town"] == "Rye"].astype({"town": str}).astype({"town": "category"})
    source = wrapper(library, "Regressor", **CATEGORICAL[library]).fit(frame, price)
    expect_same(source, frame, tmp_path, sample=few)


def test_several_labels_and_several_targets(tmp_path):
    (frame, price), (fresh, _) = numbers(0), numbers(1)
    flags = np.column_stack([price > 0, price > 1, frame["age"] > 0]).astype(int)
    for source in (
        wrapper("XGB", "Classifier"),
        wrapper("XGB", "Regressor", multi_strategy="multi_output_tree"),
        wrapper("CatBoost", "Classifier", loss_function="MultiLogloss"),
        wrapper("CatBoost", "Regressor", loss_function="MultiRMSE"),
    ):
        expect_same(source.fit(frame, flags), fresh, tmp_path, sample=frame)


def test_after_early_stopping_xgboosts_wrapper_and_booster_each_keep_their_own_answer(tmp_path):
    (frame, price), (fresh, noise) = numbers(0), numbers(1)
    source = wrapper("XGB", "Regressor", n_estimators=50, early_stopping_rounds=3)
    source.fit(frame, price, eval_set=[(fresh, noise[::-1])], verbose=False)
    stopped = expect_same(source, fresh, tmp_path, sample=frame)
    whole = modelkeep.from_xgboost(source.get_booster(), sample=frame)
    np.testing.assert_array_equal(whole.predict(fresh), source.get_booster().predict(xgboost.DMatrix(fresh)))
    assert (whole.predict(fresh) != stopped.predict(fresh)).any()


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_native_boosters_give_their_raw_scores_to_the_bit(classes):
    (frame, price), (fresh, _) = houses(0), houses(1)
    targets = grades(price, classes) if classes else price
    several = {"num_class": 3} if classes == 3 else {}

    objective = {0: "reg:squarederror", 2: "binary:logistic", 3: "multi:softmax"}[classes]
    training = xgboost.DMatrix(frame, targets, enable_categorical=True)
    booster = xgboost.train({"objective": objective, "nthread": 1} | several, training, 5)
    expected = booster.predict(xgboost.DMatrix(fresh, enable_categorical=True), output_margin=True)
    model = modelkeep.from_xgboost(booster, sample=frame)
    np.testing.assert_array_equal(model.decision_function(fresh), expected)

    objective = {0: "regression", 2: "binary", 3: "multiclass"}[classes]
    settings = {"objective": objective, "verbose": -1, "min_data_per_group": 3, "num_threads": 1}
    booster = lightgbm.train(settings | several, lightgbm.Dataset(frame, targets), 5)
    model = modelkeep.from_lightgbm(booster, sample=frame)
    np.testing.assert_array_equal(model.decision_function(fresh), booster.predict(fresh, raw_score=True))

    settings = SETTINGS["CatBoost"] | {"loss_function": {0: "RMSE", 2: "Logloss", 3: "MultiClass"}[classes]}
    booster = catboost.CatBoost(settings).fit(frame, targets, cat_features=["town", "floor"])
    model = modelkeep.from_catboost(booster, sample=frame)
    np.testing.assert_array_equal(model.decision_function(fresh), booster.predict(fresh))


@pytest.mark.parametrize("library", MODULES)
def test_a_sample_may_be_in_any_container(library, tmp_path):
    frame, price = houses(0)
    source = wrapper(library, "Regressor", **CATEGORICAL[library]).fit(frame, price)
    records = frame.to_dict("records")
    for sample in (records, pl.DataFrame(records), frame[frame.columns[::-1]]):
        expect_same(source, frame, tmp_path, sample=sample)


@pytest.mark.parametrize("library", MODULES)
def test_the_proof_catches_a_wrong_leaf(library, monkeypatch):
    frame, price = numbers(0)
    source = wrapper(library, "Regressor").fit(frame, price)
    kind = type(_booster_libraries.library_of(source))
    fields = (decoded := kind(source).decode()).fields
    fields["leaf_values"] = fields["leaf_values"] + 1e-3 * (np.arange(len(fields["leaf_values"])) < 4)
    monkeypatch.setattr(kind, "decode", lambda *_: modelkeep.Model(decoded.kind, fields))
    with pytest.raises(modelkeep.StructureMismatch, match=f"differs from {kind.name}"):
        modelkeep.from_sklearn(source, sample=frame)


def test_what_cannot_be_imported_is_named():
    frame, price = numbers(0)
    booster = wrapper("XGB", "Regressor").fit(frame, price).get_booster()
    with pytest.raises(TypeError, match="takes from_xgboost"):
        modelkeep.from_sklearn(booster, sample=frame)
    with pytest.raises(TypeError, match="LightGBM's own classes, found xgboost"):
        modelkeep.from_lightgbm(booster, sample=frame)
    for library in MODULES:
        with pytest.raises(modelkeep.InvalidInput, match="is not fitted"):
            modelkeep.from_sklearn(wrapper(library, "Classifier"), sample=frame)
    with pytest.raises(modelkeep.InvalidInput, match="is not fitted"):
        modelkeep.from_catboost(catboost.CatBoost(), sample=frame)
    source = wrapper("XGB", "Classifier", objective="binary:logitraw").fit(frame, grades(price, 2))
    with pytest.raises(modelkeep.UnsupportedFormat, match="an objective that gives no probabilities"):
        modelkeep.from_sklearn(source, sample=frame)


def test_a_native_booster_needs_neither_scikit_learn_nor_pandas():
    script = """
import sys
sys.modules["sklearn"] = sys.modules["pandas"] = None
import modelkeep, numpy as np, xgboost
rows = np.random.default_rng(0).normal(size=(50, 3))
booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(rows, rows[:, 0]), 3)
assert (modelkeep.from_xgboost(booster, sample=rows).predict(rows) == booster.inplace_predict(rows)).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
