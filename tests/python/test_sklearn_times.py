"""Dates and durations, which scikit-learn takes as the integers that they are stored as."""

import datetime
import io

import modelkeep
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor


def orders(seed):
    random = np.random.default_rng(seed)
    placed = pd.Timestamp("2024-03-01") + pd.to_timedelta(random.integers(10**10, size=30), "ms")
    return pd.DataFrame(
        {
            "shop": random.choice(["north", "south"], 30),
            "placed": placed.as_unit("us"),
            "printed": placed,
            "paid": placed.tz_localize("UTC").tz_convert("Europe/Oslo").as_unit("ns"),
            "waited": pd.to_timedelta(random.integers(-(10**5), 10**6, size=30), "s").as_unit("s"),
        }
    )


@pytest.fixture(scope="module")
def source():
    columns = make_column_transformer(
        (OneHotEncoder(), ["shop"]),
        (StandardScaler(), ["placed"]),
        (
            make_pipeline(
                FunctionTransformer(lambda x: x.astype("int64") // 10**9 % 86400), StandardScaler()
            ),
            ["paid"],
        ),
        (StandardScaler(), ["waited"]),
    )
    return make_pipeline(columns, Ridge()).fit(orders(0), np.arange(30))


@pytest.fixture(scope="module")
def model(source):
    return modelkeep.from_sklearn(source, sample=orders(0))


def counter(unit):
    return modelkeep.Model(
        "column_selector",
        {"feature_count": 1, "columns": np.array([0]), "times": [{"column": 0, "unit": unit}]},
    )


def test_only_the_columns_in_use_are_noted(model):
    assert [(time["column"], time["unit"]) for time in model["times"]] == [
        (1, "datetime64[us]"),
        (3, "datetime64[ns]"),
        (4, "timedelta64[s]"),
    ]


def test_every_container_and_unit_gets_the_same_answer(source, model):
    rows = orders(1)
    other_units = rows.astype({"placed": "datetime64[ms]", "waited": "timedelta64[ns]"}).iloc[:, ::-1]
    containers = [
        rows,
        other_units,
        other_units.convert_dtypes(dtype_backend="pyarrow"),
        pa.table(other_units),
        pl.from_pandas(rows),
        rows.to_dict("records"),
        pl.from_pandas(rows).to_dicts(),
        dict(rows.items()),
        rows.astype(str),
        rows.to_numpy(),
    ]
    for container in containers:
        np.testing.assert_allclose(model.predict(container), source.predict(rows), 1e-12)
    assert model.predict(rows.iloc[0]) == model.predict(rows)[0]
    assert rows["placed"].dtype.kind == "M"


def test_the_command_reads_what_pandas_writes(source, model, command, tmp_path):
    modelkeep.save(model, tmp_path / "model.safetensors")
    command("verify", tmp_path / "model.safetensors")
    done = command("predict", tmp_path / "model.safetensors", "-", input=orders(1).to_csv(index=False))
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(done.stdout)).iloc[:, 0], source.predict(orders(1)), 1e-12
    )
    rows = orders(1).assign(placed=20240301).to_csv(index=False)
    done = command("predict", tmp_path / "model.safetensors", "-", input=rows, status=1)
    assert 'row 2, column "placed": expected a date such as' in done.stderr


def test_a_missing_time_is_refused_unless_the_sample_has_one(model):
    rows = orders(1)
    rows.loc[3, "placed"] = pd.NaT
    containers = [rows, pa.table(rows), rows.to_dict("records")]
    for container in containers:
        with pytest.raises(modelkeep.InvalidInput, match=r"placed.*expected a date, found a missing value"):
            model.predict(container)
    tree = DecisionTreeRegressor().fit(rows[["placed"]], np.arange(30))
    for sample in (rows, pl.from_pandas(rows)):
        lenient = modelkeep.from_sklearn(tree, sample=sample)
        for container in containers:
            assert lenient.predict(container).tolist() == tree.predict(rows[["placed"]]).tolist()


def test_an_array_of_days():
    days = np.arange("2024-01-01", "2024-03-01", dtype="datetime64[D]").reshape(-1, 2)
    scaler = StandardScaler().fit(days)
    model = modelkeep.from_sklearn(scaler, sample=days)
    for rows in (
        days,
        days.astype("datetime64[s]"),
        days.tolist(),
        pa.table(list(days.T), ["a", "b"]),
        days.astype(int),
    ):
        np.testing.assert_array_equal(model.transform(rows), scaler.transform(days))
    with pytest.raises(modelkeep.InvalidInput, match="column 0: expected a date, found timedelta64"):
        model.transform(days - days)


def test_times_that_scikit_learn_takes_otherwise_are_refused():
    rows = orders(0)[["placed"]].assign(size=1.0)
    ridge = Ridge().fit(rows.astype({"placed": "int64"}), np.arange(30))
    with pytest.raises(modelkeep.InvalidInput, match="does not take its dates"):
        modelkeep.from_sklearn(ridge, sample=rows)
    # Beside a column of floats, polars gives NaN for a missing date.
    rows = pl.from_pandas(rows.mask(rows == rows.max()))
    with pytest.raises(modelkeep.StructureMismatch, match="as the integers"):
        modelkeep.from_sklearn(SimpleImputer(keep_empty_features=True).fit(rows), sample=rows)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.datetimes(), st.integers(-1439, 1439), st.timedeltas())
def test_text_is_read_as_python_writes_it(moment, minutes, duration):
    tick = datetime.timedelta(microseconds=1)
    moment = moment.replace(tzinfo=datetime.timezone(datetime.timedelta(minutes=minutes)))
    expected = float((moment - datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)) // tick)
    assert counter("datetime64[us]").transform([[moment], [moment.isoformat()]]).tolist() == [[expected]] * 2
    assert counter("timedelta64[us]").transform([[duration]]).item() == float(duration // tick)


@pytest.mark.parametrize(
    "text",
    [
        "2023-02-29",
        "2024-13-01",
        "01/03/2024",
        "2024-3-1",
        "2024-03-01 24:00",
        "2024-03-01T10",
        "2024-03-01 10:00 CET",
        "1:00:00",
    ],
)
def test_other_text_is_refused(text):
    with pytest.raises(modelkeep.InvalidCell, match="row 1, column 0: expected a date such as"):
        counter("datetime64[s]").transform([["2024-02-29T10:00Z"], [text]])
