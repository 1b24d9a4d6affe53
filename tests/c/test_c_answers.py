"""The C API against the frozen answers of the real libraries, live scikit-learn, and the Python package."""

import ctypes
import json
import warnings
from pathlib import Path

import modelkeep
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from boosting_checks import cases_in, check_answers
from c_model import CError, CModel, strings_of
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"

pytestmark = pytest.mark.filterwarnings("ignore::modelkeep.ModelWarning")


@pytest.fixture(scope="module")
def library(build):
    return ctypes.CDLL(build / "libmodelkeep_c.so.1")


def test_the_version_is_that_of_the_package(library):
    library.modelkeep_version.restype = ctypes.c_char_p
    assert library.modelkeep_version().decode() == modelkeep.__version__


BOOSTED = sorted([*FIXTURES.glob("xgboost/*/cases.json"), *FIXTURES.glob("lightgbm/*/cases.json")])


@pytest.mark.parametrize("cases", BOOSTED, ids=lambda path: str(path.parent.relative_to(FIXTURES)))
def test_boosted_files_give_the_answers_of_xgboost_and_lightgbm(library, cases):
    for path, case in cases_in(cases.parent):
        model = CModel(library, path.read_bytes(), **case.get("options", {}))
        assert "warning" not in case or "options" in case or model.load_warnings, path
        check_answers(model, case, str(path))


@pytest.mark.parametrize("container", [pd.DataFrame, pa.table])
def test_integers_flags_and_text_are_the_categories_of_catboost(library, container):
    folder = FIXTURES / "catboost/1.2.10"
    missing = {column: [""] for column in ("age", "price", "gappy", "steps", "constant")}
    rows = pd.read_csv(folder / "every_ctr.csv", keep_default_na=False, na_values=missing)
    assert {rows[name].dtype.kind for name in ("city", "shop", "member")} == set("Oib")
    found = CModel(library, (folder / "every_ctr.cbm").read_bytes()).predict(container(rows))
    assert found.tolist() == json.loads((folder / "every_ctr.answers.json").read_text())["predict"]


def made_up_rows(count, soils):
    random = np.random.default_rng(count)
    rows = pd.DataFrame(
        {
            "soil": random.choice(np.array(soils, object), count),
            "height": random.normal(3, 1, count).astype(np.float32),
            "age": random.integers(0, 90, count),
            "note": random.choice(np.array(["tall and thin", "Größe\0thin", "", "大 tree"], object), count),
            "ignored": 1.0,
        }
    )
    return rows.assign(soil=rows.soil.mask(rows.age % 7 == 0), height=rows.height.mask(rows.age % 5 == 0))


@pytest.fixture(scope="module")
def pipeline():
    rows = made_up_rows(200, ["clay", "clay\0", " loam", "löss", "", "NA"])
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["soil"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["height"]),
        (StandardScaler(), ["age"]),
        (TfidfVectorizer(), "note"),
    )
    labels = np.random.default_rng(0).choice(["apple", "poire é", ""], len(rows))
    fitted = make_pipeline(columns, RandomForestClassifier(10, random_state=0)).fit(rows, labels)
    return fitted, rows


AWKWARD = made_up_rows(3000, ["clay", "clay\0", "clay\0x", " loam", "loam", "löss", "", "NA", "peat"])
TABLES = {
    "frame": AWKWARD,
    "reordered": AWKWARD[AWKWARD.columns[::-1]].assign(extra="x"),
    "float64": AWKWARD.astype({"height": float, "age": float}),
    "one row of missing cells": AWKWARD[AWKWARD.age == 35][:1],
    "chunks": pa.Table.from_batches(pa.table(AWKWARD).to_batches(700)),
    "dictionary": pa.table(AWKWARD.astype({"soil": "category"})),
    "polars": polars.from_arrow(pa.table(AWKWARD)),
    "no rows": AWKWARD[:0],
    "no chunks": pa.table(AWKWARD).slice(0, 0),
}


@pytest.fixture(scope="module")
def imported(pipeline):
    fitted, rows = pipeline
    return {
        "predict": (whole := modelkeep.from_sklearn(fitted, sample=rows)),
        "predict_proba": whole,
        "transform": modelkeep.from_sklearn(fitted[0], sample=rows),
    }


@pytest.mark.parametrize("table", TABLES)
def test_awkward_rows_get_the_bits_and_warnings_of_the_python_package(library, imported, table):
    for method, model in imported.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            expected = model.run(method, TABLES[table])
        in_c = CModel(library, modelkeep.dumps(model))
        found = in_c.run(method, TABLES[table])
        assert (found.shape, found.tolist()) == (expected.shape, expected.tolist())
        assert in_c.warnings == [str(warning.message) for warning in caught]


def test_awkward_rows_get_the_answers_of_scikit_learn(library, pipeline, imported):
    fitted, rows = pipeline
    model = CModel(library, modelkeep.dumps(imported["predict"]))
    assert strings_of(model.about.input_names, model.about.input_count) == list(rows)
    assert model.about.input_types[:5] == [6, 1, 1, 6, 0]
    assert model.classes.tolist() == fitted.classes_.tolist()
    without_unused = AWKWARD.drop(columns="ignored")
    np.testing.assert_allclose(model.predict_proba(without_unused), fitted.predict_proba(AWKWARD), 1e-12)
    assert model.predict(without_unused).tolist() == fitted.predict(AWKWARD).tolist()


def test_the_summary_has_every_category_whole(library, pipeline, imported):
    model, text = CModel(library, modelkeep.dumps(imported["predict"])), ctypes.c_char_p()
    model.call("summarize", model.handle, ctypes.byref(text))
    soil = json.loads(text.value)["inputs"][0]
    assert (soil["name"], soil["may_be_missing"], model.warnings) == ("soil", True, [])
    assert sorted(soil["categories"]) == sorted(set(pipeline[1].soil.dropna()))


def test_a_float32_matrix_is_scaled_in_float32_as_scikit_learn_does(library):
    matrix = np.random.default_rng(0).normal(1000, 1, (500, 3)).astype(np.float32)
    scaler = StandardScaler().fit(matrix)
    model = CModel(library, modelkeep.dumps(modelkeep.from_sklearn(scaler, sample=matrix)))
    narrow, wide = (scaler.transform(matrix.astype(dtype)).tolist() for dtype in (np.float32, np.float64))
    assert model.run("transform", matrix).tolist() == narrow != wide
    assert model.run("transform", matrix.astype(np.float64)).tolist() == wide


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pa.table])
def test_inverse_transform_takes_its_columns_in_order(library, container):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=list("abc"))
    pca = PCA(2).fit(rows)
    model = CModel(library, modelkeep.dumps(modelkeep.from_sklearn(pca, sample=rows)))
    reduced = pd.DataFrame(pca.transform(rows), columns=list("yx"))
    expected = pca.inverse_transform(reduced.to_numpy())
    np.testing.assert_allclose(model.run("inverse_transform", container(reduced)), expected, 0, 1e-12)
    with pytest.raises(CError, match="row 0, column 1: expected a finite number"):
        model.run("inverse_transform", container(reduced.assign(x=np.inf)))


def test_a_bad_cell_of_a_stream_is_counted_from_its_first_row(library, imported):
    rows = AWKWARD.assign(height=AWKWARD.height.mask(AWKWARD.index == 2500, np.inf))
    with pytest.raises(CError) as caught:
        CModel(library, modelkeep.dumps(imported["predict"])).predict(
            pa.Table.from_batches(pa.table(rows).to_batches(700))
        )
    assert caught.value.args == (7, 'row 2500, column "height": expected a finite number, found inf', 2500)


def test_dates_are_text(library):
    path = FIXTURES / "portable/v1/standard_scaler-dates.safetensors"
    model = modelkeep.load(path)
    rows = pd.DataFrame(dict.fromkeys(model.inputs.names, np.array([1.0, 2.0])))
    for time in model["times"]:
        cell = "2024-03-01 12:30" if time["unit"].startswith("datetime") else "2 days 06:00:00"
        rows[model.inputs.names[time["column"]]] = cell
    found = CModel(library, path.read_bytes()).run("transform", rows)
    np.testing.assert_array_equal(found, model.transform(rows))
