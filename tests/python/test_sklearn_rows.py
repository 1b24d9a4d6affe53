"""An imported model follows scikit-learn on narrow floats, sparse rows, None and names; and the proof."""

import subprocess
import sys

import duckdb
import modelkeep
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn_data import assert_same_answers, numbers, targets

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:.*not seen in training")

TRAIN, FRESH = numbers(60, 0), numbers(40, 1)
LABELS = targets(TRAIN)["three"]
NAMES = list("abcd")
EXACT = [
    StandardScaler(),
    StandardScaler(with_mean=False),
    preprocessing.RobustScaler(),
    preprocessing.MinMaxScaler((-0.1, 0.7), clip=True),
    preprocessing.MaxAbsScaler(),
    Normalizer("max"),
    preprocessing.PolynomialFeatures(),
    make_pipeline(SelectKBest(k=2), StandardScaler()),
    make_pipeline(SimpleImputer(strategy="most_frequent"), StandardScaler()),
    make_pipeline(
        make_column_transformer(("passthrough", [0, 1]), (StandardScaler(), [3])), StandardScaler()
    ),
    make_pipeline(make_column_transformer(("passthrough", [0]), (StandardScaler(), [3])), StandardScaler()),
    make_pipeline(SelectKBest(k=2), StandardScaler()).set_output(transform="pandas"),
    make_pipeline(
        FeatureUnion(
            [("kept", "passthrough"), ("scaled", StandardScaler())], transformer_weights={"kept": 0.3}
        ),
        StandardScaler(),
    ).set_output(transform="pandas"),
]


def forms(matrix):
    frame = pd.DataFrame(matrix, columns=NAMES)
    yield from (frame.astype(dtype) for dtype in ("float64", "float32", "float16", "Float32"))
    for other in ("float64", "int16", "int32", "bool"):
        yield frame.astype("float32").astype({"b": other})
    yield frame.astype("float32").astype({"a": "category"})
    yield frame.astype("float32").astype({"a": "Float32"})
    yield pl.from_pandas(frame.astype("float32"))
    yield pl.from_pandas(frame.astype("float32").astype({"b": "int64"}))


def dense(values):
    return values.toarray() if sparse.issparse(values) else values


@pytest.mark.parametrize("fitted_dtype", ["float64", "float32"])
@pytest.mark.parametrize("estimator", EXACT, ids=lambda one: type(one).__name__)
def test_preprocessing_has_scikit_learns_bits_in_every_dtype(estimator, fitted_dtype):
    train = pd.DataFrame(TRAIN, columns=NAMES, dtype=fitted_dtype)
    source = clone(estimator).fit(train, LABELS)
    model = modelkeep.from_sklearn(source, sample=train)
    for rows in forms(FRESH):
        if "transformer_weights" in str(estimator) and "category" in str(rows.dtypes):
            continue  # scikit-learn cannot multiply a categorical column.
        found = model.transform(rows)
        assert found.dtype == np.float64
        np.testing.assert_array_equal(found, source.transform(rows), err_msg=str(rows.dtypes))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "estimator", [EXACT[1], EXACT[2], EXACT[4], EXACT[5]], ids=lambda one: type(one).__name__
)
def test_a_sparse_row_is_scaled_and_not_centred(estimator, dtype):
    source = clone(estimator).fit(TRAIN.astype(dtype))
    model = modelkeep.from_sklearn(source, sample=TRAIN)
    rows = sparse.csr_matrix(np.where(FRESH > 0, FRESH, 0).astype(dtype))
    np.testing.assert_array_equal(model.transform(rows), dense(source.transform(rows)))


@pytest.mark.parametrize("make", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "row",
    [np.float32([1e-8, 0, 2e-8, 0]), np.float64([1e-8, 0, 0, 0]), np.full(4, 1e-17), np.full(4, 1e-23, "f")],
)
def test_a_tiny_row_is_normalized_only_where_scikit_learn_does(row, make):
    source, rows = Normalizer().fit(TRAIN), make(row[np.newaxis])
    found = modelkeep.from_sklearn(source, sample=TRAIN).transform(rows)
    np.testing.assert_allclose(found, dense(source.transform(rows)), rtol=1e-6)


def test_float32_keeps_its_meaning_in_lists_masks_and_sparse_products():
    single = FRESH.astype(np.float32)
    source = make_pipeline(SimpleImputer(), StandardScaler(), preprocessing.PolynomialFeatures(3)).fit(TRAIN)
    model = modelkeep.from_sklearn(source, sample=TRAIN)
    masked = np.ma.masked_invalid(np.where(single > 1, np.nan, single))
    for rows in (list(single), masked):
        np.testing.assert_array_equal(model.transform(rows), source.transform(rows))
    for source in (
        preprocessing.PolynomialFeatures(3),
        preprocessing.PolynomialFeatures(4, interaction_only=True),
    ):
        model, rows = modelkeep.from_sklearn(source.fit(TRAIN), sample=TRAIN), sparse.csr_matrix(single)
        np.testing.assert_array_equal(model.transform(rows), dense(source.transform(rows)))


def test_a_fill_for_integer_rows_loses_its_fraction():
    rows = np.array([[1.5], [1.5], [-1]])
    source = SimpleImputer(missing_values=-1, strategy="most_frequent").fit(rows)
    model = modelkeep.from_sklearn(source, sample=rows)
    assert model.transform(np.array([[-1]])).item() == source.transform([[-1]]).item() == 1


@pytest.mark.filterwarnings("ignore::modelkeep.ModelWarning")
@pytest.mark.parametrize("cells", [["a", "b", None, "a"], ["a", None, None, "b"], [True, False, None, True]])
def test_none_that_got_past_an_imputer_in_training_stays_a_category(cells):
    rows = pl.DataFrame({"s": cells})
    source = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    assert_same_answers(modelkeep.from_sklearn(source.fit(rows), sample=rows), source, rows)


@pytest.mark.parametrize("dtype", ["string", pd.ArrowDtype(pa.string())])
def test_a_sample_may_spell_missing_text_otherwise_than_the_training_rows(dtype):
    rows = pd.DataFrame({"s": pd.Series(["a", "b", np.nan], dtype=object)})
    source = OneHotEncoder(handle_unknown="ignore").fit(rows)
    assert_same_answers(modelkeep.from_sklearn(source, sample=rows.astype(dtype)), source, rows)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas])
def test_a_wide_table_keeps_its_names(make):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 1100))).add_prefix("gene")
    for source in (Ridge(), make_pipeline(make_column_transformer((StandardScaler(), ["gene7"])), Ridge())):
        model = modelkeep.from_sklearn(source.fit(rows, np.arange(5.0)), sample=make(rows.iloc[:, ::-1]))
        np.testing.assert_allclose(model.predict(rows.iloc[:, ::-1]), source.predict(rows), atol=1e-12)


def test_a_model_with_no_step_that_rounds_has_no_notes_that_an_older_release_would_refuse():
    rows = np.array([[0, 1.5], [1, 2.5], [1, 0.5]])
    columns = make_column_transformer((OneHotEncoder(dtype=np.float32), [0]), (SelectKBest(k=1), [1]))
    model = modelkeep.from_sklearn(make_pipeline(columns, Ridge()).fit(rows, [0, 1, 1]), sample=rows)
    for entry in (model["steps"][0], *model["steps"][0]["fields"]["parts"]):
        assert set(entry) <= {"name", "kind", "fields", "columns"}
        assert "joins_dtypes" not in entry["fields"]


def test_rows_that_the_last_bit_of_a_product_decides_are_counted_and_do_not_fail_the_import():
    rows = np.random.default_rng(0).normal(size=(600, 20)).astype(np.float32)
    source = make_pipeline(PCA(3), DecisionTreeRegressor(max_depth=1)).fit(rows, rows[:, 0])
    # These rows are moved onto the tree's one threshold.
    feature, threshold = source[1].tree_.feature[0], source[1].tree_.threshold[0]
    distances = source[0].transform(rows[:50])[:, [feature]] - np.float32(threshold)
    near = rows[:50] - distances * source[0].components_[feature]
    with pytest.warns(
        modelkeep.ModelWarning, match=r"^\d+ of 650 sample rows .* the last bit of a sum decides"
    ):
        modelkeep.from_sklearn(source, sample=np.vstack([rows, near]))


def test_a_real_difference_after_a_product_still_fails_the_import():
    source = make_pipeline(PCA(2), HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=2)).fit(
        TRAIN, LABELS
    )
    honest = source[0].transform
    source[0].transform = lambda rows: honest(rows) + 0.2
    with pytest.raises(modelkeep.StructureMismatch, match="predict differs"):
        modelkeep.from_sklearn(source, sample=TRAIN)


@pytest.mark.parametrize(
    ("where", "is_hard"),
    [
        ("rows with each category", lambda rows: rows["kind"] == "rare"),
        ("rows with an unseen category", lambda rows: ~rows["kind"].isin(["usual", "rare", np.nan])),
        ("rows with a missing cell", lambda rows: rows["size"].isna()),
        ("the sample as float32", lambda rows: rows["size"].dtype == np.float32),
    ],
)
def test_the_proof_finds_a_difference_on_rows_that_the_sample_lacks(where, is_hard):
    table = pd.DataFrame({"kind": ["usual", "usual", "rare"], "size": [1.0, 2, 4], "age": [3.0, 1, 2]})
    parts = (OneHotEncoder(handle_unknown="ignore"), ["kind"]), (SimpleImputer(), ["size"])
    # A missing age is refused, which must not keep the other rows with a missing cell from being compared.
    source = make_pipeline(make_column_transformer(*parts, remainder="passthrough"), Ridge()).fit(
        table, [1, 2, 5]
    )
    modelkeep.from_sklearn(source, sample=table[:2])
    honest = source.predict
    source.predict = lambda rows: honest(rows) + np.asarray(is_hard(rows))
    with pytest.raises(modelkeep.StructureMismatch, match=f"rows of {where}"):
        modelkeep.from_sklearn(source, sample=table[:2])


def test_a_wide_model_keeps_one_probe():
    rows = sparse.random(20, 50_000, density=1e-3, format="csr", rng=np.random.default_rng(0))
    model = modelkeep.from_sklearn(Ridge().fit(rows, np.arange(20.0)), sample=rows)
    assert model["probes"]["rows"].shape == (1, 50_000)


def test_an_unseen_category_goes_where_the_installed_release_sends_it():
    rows = [["a"], ["a"], ["b"]]
    source = OneHotEncoder(handle_unknown="warn", min_frequency=2).fit(rows)
    assert_same_answers(modelkeep.from_sklearn(source, sample=rows), source, [["new"], ["b"]])


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(metric="p", p=3),
        RFE(LinearDiscriminantAnalysis(), n_features_to_select=3),
        make_pipeline(FeatureUnion([("off", "drop"), ("on", StandardScaler())]), Ridge()),
        make_pipeline("passthrough", FeatureUnion([("off", "drop"), ("on", "passthrough")]), Ridge()),
    ],
    ids=lambda one: type(one).__name__,
)
def test_imports_and_keeps_its_names(estimator):
    train, fresh = (pd.DataFrame(rows, columns=NAMES) for rows in (TRAIN, FRESH))
    source = clone(estimator).fit(train, LABELS)
    model = modelkeep.from_sklearn(source, sample=train)
    np.testing.assert_allclose(model.predict(fresh[NAMES[::-1]]), source.predict(fresh))


SOILS = {"soil": ["clay", "loam", None] * 30, "depth": [1.0, 2, 4] * 30}


def soil_model(*steps):
    return make_pipeline(make_column_transformer((make_pipeline(*steps), ["soil"])), LinearRegression())


@pytest.mark.parametrize(
    "make",
    [pl.DataFrame, lambda table: pd.DataFrame(table).assign(soil=pd.Series(table["soil"], dtype=object))],
)
@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingRegressor(max_iter=5, categorical_features=["soil"]),
        soil_model(OneHotEncoder()),
        soil_model(SimpleImputer(strategy="constant", add_indicator=True), OneHotEncoder()),
        soil_model(SimpleImputer(strategy="constant", missing_values=None), OneHotEncoder()),
    ],
)
def test_none_in_text_gives_scikit_learns_answer(estimator, make):
    rows = make(SOILS)
    source = clone(estimator).fit(rows, [1, 2, 9] * 30)
    np.testing.assert_allclose(
        modelkeep.from_sklearn(source, sample=rows).predict(rows), source.predict(rows)
    )


def test_an_arrow_sample_for_an_imputer_of_nan_is_told_that_its_nulls_are_filled():
    frame = pd.DataFrame(SOILS).fillna(np.nan)
    source = soil_model(SimpleImputer(strategy="constant"), OneHotEncoder()).fit(frame, [1, 2, 9] * 30)
    with pytest.warns(modelkeep.ModelWarning, match="fills the nulls in column 'soil'"):
        model = modelkeep.from_sklearn(source, sample=pl.DataFrame(SOILS))
    np.testing.assert_allclose(model.predict(pl.DataFrame(SOILS)), source.predict(frame))


@pytest.mark.parametrize(
    "make",
    [
        lambda frame: pd.concat([frame, frame[["depth"]]], axis=1),
        lambda frame: frame.assign(depth=pd.Timestamp(0), more=1),
        lambda frame: frame.iloc[0],
        lambda frame: frame.to_dict("records"),
        lambda frame: {"soil": "clay"},
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_numpy().tolist()[0],
        lambda frame: frame.to_records(index=False),
        lambda frame: pl.from_pandas(frame.assign(depth=pd.Timestamp(0))),
        lambda frame: pa.Table.from_pandas(frame).to_reader(),
        duckdb.from_df,
    ],
)
def test_whatever_predict_takes_serves_as_a_sample(make):
    frame = pd.DataFrame(SOILS).fillna(np.nan)
    source = soil_model(OneHotEncoder()).fit(frame, [1, 2, 9] * 30)
    found = modelkeep.from_sklearn(source, sample=make(frame)).predict(make(frame))
    np.testing.assert_allclose(found, source.predict(frame)[: len(found)])


def test_polars_needs_neither_pandas_nor_pyarrow():
    script = """
import sys
class Hidden:
    def find_spec(self, name, path=None, target=None):
        if name in ("pandas", "pyarrow"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Hidden())
import modelkeep, polars as pl
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler
rows = pl.DataFrame({"kind": ["a", None, "b"], "flag": [True, None, False], "size": [1.0, 2, None]})
parts = (OneHotEncoder(), ["kind", "flag"]), (StandardScaler(), ["size"])
source = make_column_transformer(*parts, sparse_threshold=0)
model = modelkeep.from_sklearn(source.fit(rows), sample=rows)
assert str(model.transform(rows)) == str(source.transform(rows)) and "probes" in model
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_only_the_zeros_that_scipy_stores_are_marked_as_stored():
    rows = np.array([[0, -0.0], [1, -3], [1, np.nan], [0, 0.0]])
    columns = make_column_transformer((OneHotEncoder(), [0]), ("passthrough", [1]), sparse_threshold=1)
    source = make_pipeline(columns, SimpleImputer(strategy="constant"), preprocessing.PolynomialFeatures())
    stored = source.fit_transform(rows).tocoo()
    expected = np.zeros(stored.shape, dtype=bool)
    expected[stored.row, stored.col] = True
    found = modelkeep.from_sklearn(source, sample=rows).transform(rows)
    np.testing.assert_array_equal((found != 0) | np.signbit(found), expected)
