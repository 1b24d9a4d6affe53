import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import modelkeep
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

FIELDS = {
    "coefficients": np.array([[1.0, -1.0]]),
    "intercepts": np.array([0.5]),
    "classes": np.array(["no", "yes"]),
    "probability": "logistic",
    "inputs": np.array(["height", "width"]),
}
HEIGHT, WIDTH, SCORES = [2.0, 0.0, 1.0], [1.0, 3.0, 1.0], [1.5, -2.5, 0.5]
ROWS = np.column_stack([HEIGHT, WIDTH])


@pytest.fixture
def model():
    return modelkeep.Model("linear_classifier", FIELDS)


def test_methods_follow_the_mathematics(model):
    assert model.decision_function(ROWS).tolist() == SCORES
    assert model.predict(ROWS).tolist() == ["yes", "no", "yes"]
    np.testing.assert_allclose(model.predict_proba(ROWS)[:, 1], 1 / (1 + np.exp(-np.array(SCORES))))
    assert model.score(ROWS, pd.Series(["yes", "no", "no"])) == 2 / 3
    assert model.predict(ROWS[1]).tolist() == ["no"]
    assert model.predict_proba(ROWS[:0]).shape == (0, 2)


def test_a_model_describes_itself(model):
    assert model.kind == "linear_classifier"
    assert model.inputs == (2, (("height", "number"), ("width", "number")))
    assert type(model.inputs.columns[0]) is modelkeep.ColumnSpec
    with pytest.raises(modelkeep.InvalidInput, match="width: expected a whole number"):
        model.output_names("predict", -1)
    assert model.classes.tolist() == ["no", "yes"]
    assert model.output_names("predict_proba", 2) == ["proba_no", "proba_yes"]
    assert list(model) == list(dict(model)) == list(FIELDS)
    assert "classes" in model
    assert repr(model) == (
        "<modelkeep.Model linear_classifier inputs=['height', 'width'] classes=['no', 'yes'] "
        "methods=[predict, predict_proba, decision_function, score]>"
    )
    with pytest.raises(KeyError, match="centers"):
        model["centers"]


def test_repr_is_short_and_safe_to_print():
    state = modelkeep.Model("record", {"\x1b[2J": 0} | dict.fromkeys("abcdefghij"))
    assert repr(state) == (
        r"<modelkeep.Model record fields=['\x1b[2J', 'a', 'b', 'c', 'd', 'e', 'f', 'g', ... 3 more]>"
    )


@pytest.mark.parametrize(
    "rows",
    [
        ROWS.tolist(),
        scipy.sparse.csr_array(ROWS),
        pd.DataFrame(ROWS),
        pd.DataFrame({"height": HEIGHT, "width": WIDTH}),
        pd.DataFrame({"width": np.int8(WIDTH), "height": HEIGHT}),
        pd.DataFrame({"width": WIDTH, "when": pd.Timestamp(0), "note": "x", "height": HEIGHT}),
        pd.DataFrame({"width": pd.array(WIDTH, "Int64"), "height": pd.Categorical(HEIGHT)}),
        pd.DataFrame({"width": WIDTH, "height": HEIGHT}, dtype=object),
        pa.table({"width": WIDTH, "height": HEIGHT}),
        {"width": WIDTH, "height": HEIGHT},
        np.rec.fromarrays([WIDTH, HEIGHT], names="width,height"),
    ],
    ids=lambda rows: type(rows).__name__,
)
def test_rows_come_in_many_forms_and_any_column_order(model, rows):
    assert model.decision_function(rows).tolist() == SCORES


@pytest.mark.parametrize("row", [{"width": 3, "height": 0}, pd.Series({"width": 3, "height": 0})])
def test_one_named_row_is_matched_by_name(model, row):
    assert model.decision_function(row).tolist() == [-2.5]


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        (pd.DataFrame({"height": HEIGHT}), modelkeep.InvalidInput, "lacks the column 'width'"),
        (
            pd.DataFrame([[1, 2, 3]], columns=["width", "height", "width"]),
            ValueError,
            "2 columns named 'width'",
        ),
        ({"height": ["tall"], "width": [1]}, modelkeep.InvalidInput, "height.*expected numbers, found text"),
        ({"height": ["tall", 1], "width": [1, 1]}, modelkeep.InvalidInput, "row 1, column .height"),
        ({"height": [1, 2], "width": [1]}, modelkeep.InvalidInput, "width"),
        (pd.DataFrame({"height": [1], "width": pd.Timestamp(0)}), ValueError, "'width'.*datetime64"),
        (np.ones((2, 3)), modelkeep.ShapeMismatch, "expected 2 values in each row, found 3"),
        (np.ones((2, 2, 2)), modelkeep.ShapeMismatch, "a row for each sample"),
        ([[1, 2], [3]], modelkeep.ShapeMismatch, "rows of equal length"),
        (None, modelkeep.ShapeMismatch, "found NoneType"),
        (ROWS.astype(complex), modelkeep.InvalidInput, "found complex128"),
    ],
)
def test_wrong_rows_are_refused_with_the_cause(model, rows, error, message):
    with pytest.raises(error, match=message):
        model.predict(rows)


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 1], [1, None]],
        np.array([[1, 1], [1, np.nan]]),
        np.ma.array(np.ones((2, 2)), mask=[[0, 0], [0, 1]]),
        pd.DataFrame({"width": pd.array([1, None], "Int64"), "height": 1}),
        pd.DataFrame({"width": [1, pd.NA], "height": 1}),
    ],
)
def test_every_form_of_missing_value_is_found_and_named(model, rows):
    with pytest.raises(modelkeep.InvalidCell, match=r"row 1, column 'width': .* a missing value") as raised:
        model.predict(rows)
    assert (raised.value.row, raised.value.column) == (1, 1)


def test_one_input_takes_a_series_as_a_column():
    model = modelkeep.Model("linear_regressor", {"coefficients": np.array([2.0]), "inputs": np.array(["x"])})
    assert model.predict(pd.Series([1, 2], index=["first", "second"])).tolist() == [2, 4]


def test_a_method_that_the_kind_lacks_lists_the_others(model):
    with pytest.raises(modelkeep.InvalidInput, match="it has predict, predict_proba"):
        model.transform(ROWS)


def test_fields_are_validated():
    with pytest.raises(modelkeep.UnsupportedFormat, match="oracle"):
        modelkeep.Model("oracle", {})
    with pytest.raises(modelkeep.Error, match="intercepts"):
        modelkeep.Model("linear_classifier", FIELDS | {"intercepts": np.ones(5)})


def test_numpy_scalars_serve_as_settings():
    model = modelkeep.Model("normalizer", {"feature_count": np.int32(2), "norm": np.str_("l1")})
    assert model.transform([[1, 3]]).tolist() == [[0.25, 0.75]]


def test_a_model_pickles_as_its_portable_bytes(model):
    pickled = pickle.dumps(model)
    assert modelkeep.dumps(model) in pickled
    assert b"_files" not in pickled
    assert pickle.loads(pickled) == model == copy.deepcopy(model)
    assert hash(pickle.loads(pickled)) == hash(model)
    assert model != modelkeep.Model(model.kind, FIELDS | {"intercepts": np.array([0.25])})


def test_threads_share_one_model(model):
    rows = np.random.default_rng(0).normal(size=(20_000, 2))
    expected = model.predict_proba(rows, threads=1)
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(answer, expected) for answer in pool.map(model.predict_proba, [rows] * 8))


def test_columns_with_several_levels_of_names_are_not_taken_in_order(model):
    table = pd.DataFrame({("mean", "width"): WIDTH, ("mean", "height"): HEIGHT})
    with pytest.raises(modelkeep.InvalidInput, match="lacks the columns 'height', 'width'"):
        model.predict(table)


def test_wrong_calls_are_told_what_is_wrong(model):
    with pytest.raises(modelkeep.InvalidInput, match="row 1: expected a dict like the first, found list"):
        model.predict([{"height": 1, "width": 2}, [1, 2]])
    with pytest.raises(modelkeep.InvalidInput, match="threads: expected a whole number"):
        model.predict(ROWS, threads=None)
    with pytest.raises(modelkeep.InvalidCell, match="row 0, column 'width'"):
        model.score([[1.0, np.inf]], ["yes"])


def test_an_unsigned_field_stays_unsigned():
    unsigned, signed = (modelkeep.Model("normalizer", {"feature_count": two}) for two in (np.uint64(2), 2))
    assert unsigned["feature_count"] == 2
    assert modelkeep.Model("normalizer", unsigned.fields) == unsigned != signed
    assert type(pickle.loads(pickle.dumps(unsigned["feature_count"]))) is int
