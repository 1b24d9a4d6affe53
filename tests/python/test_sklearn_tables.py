"""Pipelines over tables with text, numeric categories and missing cells."""

import io
import subprocess

import modelkeep
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, PolynomialFeatures, StandardScaler
from sklearn_data import assert_same_answers, orchard

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:Skipping features")

TRAIN, FRUIT = orchard(150, 0)
FRESH = orchard(80, 1)[0]
STRANGE = FRESH.assign(
    soil=FRESH["soil"].replace("clay", "peat"), planted=FRESH["planted"].replace(2011, 2020)
)
TEXT, CATEGORIES, SIZES = ["soil", "slope"], ["soil", "slope", "planted", "netted"], ["height", "girth"]
UNKNOWN = {"handle_unknown": "use_encoded_value"}


def classifier():
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), SIZES),
        (
            make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")),
            TEXT,
        ),
        (OneHotEncoder(handle_unknown="ignore"), ["planted"]),
        ("passthrough", ["netted"]),
    )
    return make_pipeline(columns, LogisticRegression())


@pytest.fixture(scope="module")
def fitted():
    return classifier().fit(TRAIN, FRUIT)


@pytest.fixture(scope="module")
def model(fitted):
    return modelkeep.from_sklearn(fitted, sample=TRAIN, target="fruit")


def columns_in_two_stages():
    fill = ColumnTransformer(
        [("text", SimpleImputer(strategy="constant"), TEXT), ("sizes", SimpleImputer(), SIZES)],
        remainder="passthrough",
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    encode = make_column_transformer(
        (OrdinalEncoder(**UNKNOWN, unknown_value=-1), TEXT), ("drop", ["tag"]), remainder=StandardScaler()
    )
    return make_pipeline(fill, encode, RandomForestClassifier(3, random_state=0))


CASES = [
    (OneHotEncoder(), CATEGORIES, FRESH),
    (OneHotEncoder(drop="first", sparse_output=False, dtype=int), CATEGORIES, FRESH),
    (OneHotEncoder(drop="if_binary", handle_unknown="ignore"), CATEGORIES, STRANGE),
    (OneHotEncoder(drop=["loam", "flat"], min_frequency=2), TEXT, FRESH),
    (OneHotEncoder(min_frequency=20, handle_unknown="ignore"), CATEGORIES, STRANGE),
    (
        OneHotEncoder(max_categories=3, handle_unknown="infrequent_if_exist", drop="first"),
        CATEGORIES,
        STRANGE,
    ),
    (OneHotEncoder(max_categories=1, handle_unknown="warn", drop="first"), CATEGORIES, STRANGE),
    (OneHotEncoder(categories=[["loam", "clay"]], handle_unknown="ignore"), ["soil"], STRANGE),
    (OneHotEncoder(handle_unknown="ignore"), ["height"], FRESH),
    (OrdinalEncoder(), CATEGORIES, FRESH),
    (OrdinalEncoder(**UNKNOWN, unknown_value=np.nan, encoded_missing_value=-2), CATEGORIES, STRANGE),
    (OrdinalEncoder(**UNKNOWN, unknown_value=-1, max_categories=2), CATEGORIES, STRANGE),
    (SimpleImputer(add_indicator=True), SIZES, FRESH),
    (SimpleImputer(strategy="constant", fill_value=-1), SIZES, FRESH),
    (SimpleImputer(strategy="most_frequent"), TEXT, STRANGE),
    (SimpleImputer(missing_values=2004, strategy="mean"), ["planted", "girth"], FRESH),
    (SimpleImputer(missing_values=2004, strategy="mean"), ["planted"], FRESH),
    (
        make_pipeline(
            SimpleImputer(strategy="constant", fill_value="none", add_indicator=True), OneHotEncoder()
        ),
        CATEGORIES,
        FRESH,
    ),
    (
        make_column_transformer(
            (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
        ),
        CATEGORIES + SIZES,
        FRESH,
    ),
    (
        ColumnTransformer(
            [
                ("square", PolynomialFeatures(), [2]),
                ("none", StandardScaler(), []),
                ("keep", "passthrough", slice(1, 3)),
            ],
            transformer_weights={"keep": 0.5},
        ),
        ["tag", "height", "girth"],
        FRESH,
    ),
    (classifier(), list(TRAIN), STRANGE),
    (columns_in_two_stages(), list(TRAIN), STRANGE),
    (
        HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3, categorical_features=[1, 2, 4]),
        ["height", "soil", "slope", "girth", "planted"],
        STRANGE,
    ),
]


@pytest.mark.filterwarnings("ignore::modelkeep.ModelWarning")
@pytest.mark.parametrize(("estimator", "columns", "fresh"), CASES)
def test_gives_the_same_answers_and_names(estimator, columns, fresh, command, tmp_path):
    fitted = clone(estimator).fit(TRAIN[columns], FRUIT)
    modelkeep.save(modelkeep.from_sklearn(fitted, sample=TRAIN), tmp_path / "model.safetensors")
    model = modelkeep.load(tmp_path / "model.safetensors")
    assert_same_answers(model, fitted, fresh[columns])
    command("verify", tmp_path / "model.safetensors")
    if "transform" in model.methods:
        names = fitted.get_feature_names_out().tolist()
        assert model.output_names("transform", len(names)) == names


@pytest.mark.parametrize("dtype", ["category", object])
def test_other_dtypes_of_text_columns(dtype):
    train, fresh = (table[TEXT + SIZES].astype(dict.fromkeys(TEXT, dtype)) for table in (TRAIN, FRESH))
    fitted = HistGradientBoostingClassifier(max_iter=3, categorical_features=TEXT).fit(train, FRUIT)
    assert_same_answers(modelkeep.from_sklearn(fitted, sample=train), fitted, fresh)


def test_an_array_of_objects_needs_no_names():
    train, fresh = TRAIN.to_numpy(), FRESH.to_numpy()
    columns = make_column_transformer((OneHotEncoder(), [1, 5]), (SimpleImputer(), [2, 3]))
    fitted = make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(train, FRUIT)
    assert_same_answers(modelkeep.from_sklearn(fitted, sample=train), fitted, fresh)


@pytest.mark.parametrize("keep", [True, False])
def test_a_column_that_was_empty_in_training(keep):
    train = TRAIN[SIZES].assign(height=np.nan)
    fitted = SimpleImputer(keep_empty_features=keep, add_indicator=True).fit(train)
    assert_same_answers(modelkeep.from_sklearn(fitted, sample=train), fitted, FRESH[SIZES])


def test_columns_are_matched_by_name_and_dropped_ones_are_not_needed(model, fitted):
    shuffled = FRESH[list(FRESH)[:0:-1]].assign(extra="x")
    assert model.predict(shuffled).tolist() == fitted.predict(FRESH).tolist()
    assert modelkeep.from_sklearn(fitted, sample=shuffled.to_dict("list")).inputs == model.inputs
    with pytest.raises(modelkeep.InvalidInput, match="girth"):
        model.predict(FRESH.drop(columns="girth"))


def test_many_blocks_count_unseen_categories_once_for_each_column(model, fitted):
    many = pd.concat([STRANGE] * 70)
    with pytest.warns(modelkeep.ModelWarning) as warnings:
        assert model.predict(many).tolist() == fitted.predict(many).tolist()
    peat, late = (many["soil"] == "peat").sum(), (many["planted"] == 2020).sum()
    assert [str(warning.message) for warning in warnings] == [
        f'column "soil": {peat} of 5600 rows had a category not seen in training, such as "peat"',
        f'column "planted": {late} of 5600 rows had a category not seen in training, such as 2020',
    ]


def test_threads_and_blocks_change_nothing():
    many = pd.concat([FRESH] * 70)
    fitted = make_pipeline(classifier()[0], KMeans(3, random_state=0)).fit(TRAIN)
    model = modelkeep.from_sklearn(fitted, sample=TRAIN)
    assert np.array_equal(
        model.transform(many, threads=3), np.tile(model.transform(FRESH, threads=1), (70, 1))
    )
    assert model.score(many) == pytest.approx(fitted.score(many))
    assert model.transform(FRESH[:0]).shape == (0, 3)


@pytest.mark.parametrize(
    ("column", "cell", "problem"),
    [
        ("slope", "east", 'a category seen in training, found "east"'),
        ("girth", np.nan, "found a missing value"),
    ],
)
def test_a_bad_cell_is_named_by_its_row_and_input_column(column, cell, problem):
    columns = make_column_transformer((OneHotEncoder(), TEXT), (StandardScaler(), ["planted", "girth"]))
    model = modelkeep.from_sklearn(
        make_pipeline(columns, LogisticRegression()).fit(TRAIN, FRUIT), sample=TRAIN
    )
    many = pd.concat([FRESH] * 70, ignore_index=True)
    many.loc[5000, column] = cell
    with pytest.raises(modelkeep.InvalidCell, match=f"row 5000, column '{column}': .*{problem}"):
        model.predict(many)


def test_spaces_that_pandas_keeps_do_not_change_the_commands_answers(command, tmp_path):
    (tmp_path / "rows.csv").write_text("size,job\n1, clerk\n2, ?\n3, smith\n4, smith\n")
    table = pd.read_csv(tmp_path / "rows.csv")[["job"]]
    steps = SimpleImputer(missing_values=" ?", strategy="most_frequent"), OrdinalEncoder()
    model = modelkeep.from_sklearn(make_pipeline(*steps).fit(table), sample=table)
    modelkeep.save(model, tmp_path / "model.safetensors")
    done = command("predict", tmp_path / "model.safetensors", tmp_path / "rows.csv", "--method", "transform")
    assert done.stdout.split() == ["job", "0", "1", "1", "1"]


@pytest.mark.parametrize("program", ["command", "example"])
def test_a_csv_gives_the_answers_of_pandas_and_scikit_learn(program, model, fitted, command, build, tmp_path):
    files = tmp_path / "model.safetensors", tmp_path / "trees.csv"
    modelkeep.save(model, files[0])
    STRANGE[list(STRANGE)[::-1]].to_csv(files[1], index=False, na_rep="NA")
    if program == "command":
        done = command("predict", *files, "--method", "predict,predict_proba")
    else:
        done = subprocess.run(
            [build / "example_classify_csv", *files], capture_output=True, text=True, check=True
        )

    answers, table = pd.read_csv(io.StringIO(done.stdout)), pd.read_csv(files[1])
    assert list(answers) == ["fruit", "proba_apple", "proba_pear", "proba_plum"]
    assert answers["fruit"].tolist() == fitted.predict(table).tolist()
    np.testing.assert_allclose(answers.iloc[:, 1:], fitted.predict_proba(table), rtol=1e-10)
    assert 'such as "peat"' in done.stderr
