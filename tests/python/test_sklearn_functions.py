"""FunctionTransformer's functions, in every dtype, beside NumPy."""

import warnings

import modelkeep
import numpy as np
import pandas as pd
import pytest
from modelkeep._importers import _functions
from scipy import sparse, special
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    MaxAbsScaler,
    OneHotEncoder,
    PowerTransformer,
    QuantileTransformer,
)
from sklearn_data import numbers

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ROWS = numbers(40, 0)
ODD = np.array(
    [0, -0.0, 1, -1, 0.5, 2.5, 1e-310, 1e-20, 750, -750, 4e4, 1e300, np.inf, -np.inf, np.nan, 1000]
)
NAMES = """negative positive abs fabs sign square reciprocal floor ceil trunc rint round sqrt cbrt log log1p
log2 log10 exp expm1 exp2 sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh isnan
nan_to_num deg2rad degrees"""


def grown(x):
    x = x.copy()
    x += 1
    return x


FUNCTIONS = {name: getattr(np, name) for name in NAMES.split()} | {
    "expit": special.expit,
    "logit": special.logit,
    "arithmetic": lambda x: (3 - x) * 0.1 / 7 + 2,
    "divided into": lambda x: 2 / (x - 0.3),
    "powers": lambda x: (abs(x) ** 1.5) ** -3,
    "power of": lambda x: 10.0**x,
    "wrapped": lambda x: x % -2.5,
    "floored": lambda x: x // 0.5,
    "compared": lambda x: (x >= 0.5).astype(int),
    "compared backwards": lambda x: np.less(1, x),
    "clipped": lambda x: np.maximum(x.clip(None, 2), -1),
    "decimals": lambda x: np.round(x, 1),
    "by column": lambda x: x * np.array([1, 2, 0.1, 4]),
    "numpy's number": lambda x: x / np.log(10),
    "in place": grown,
}


def imported(estimator, rows=ROWS, target=None):
    return modelkeep.from_sklearn(estimator.fit(rows, target), sample=rows)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_gives_numpys_results_at_odd_values_and_in_float32(name):
    function = FUNCTIONS[name]
    model = imported(FunctionTransformer(function))
    precise = modelkeep.Model("elementwise", model.fields | {"approximates": False})
    for one in (model, precise):
        np.testing.assert_allclose(
            one.transform(ODD.reshape(-1, 4)), function(ODD.reshape(-1, 4)), 1e-12, 1e-300
        )
        found, expected = one.transform(ROWS.astype(np.float32)), function(ROWS.astype(np.float32))
        np.testing.assert_allclose(found, expected, 3e-6)
        assert expected.dtype != np.float32 or np.array_equal(found, found.astype(np.float32), equal_nan=True)


@pytest.mark.parametrize(
    "function",
    [np.sqrt, np.square, lambda x: x / 3, lambda x: x * 0.1, lambda x: x * np.float64(0.1), lambda x: x + 1],
)
def test_each_column_of_a_frame_keeps_the_dtype_that_numpy_gives_it(function):
    dtypes = ["int8", "int16", "int64", "float16", "float32", "float64"]
    frame = pd.DataFrame({dtype: np.arange(11).astype(dtype) for dtype in dtypes})
    source = make_pipeline(FunctionTransformer(function), MaxAbsScaler())
    for columns in (dtypes, ["int8"], ["int16", "float32"], ["float32"]):
        for rows in (frame[columns], frame[columns].to_numpy()):
            assert imported(source, rows).transform(rows).tolist() == source.transform(rows).tolist()


def test_an_integer_that_would_wrap_round_is_refused():
    model = imported(FunctionTransformer(np.square))
    with pytest.raises(
        modelkeep.InvalidCell, match=r"row 0, column 2: .* 144, which i8 integers cannot hold"
    ):
        model.transform(np.array([[1, 11, 12, 0]], np.int8))


def test_methods_of_frames_import():
    frame = pd.DataFrame(ROWS).mask(ROWS > 3)
    source = FunctionTransformer(lambda x: x.fillna(2).clip(lower=0).abs().apply(np.log1p).round(3).values)
    np.testing.assert_allclose(imported(source, frame).transform(frame), source.transform(frame), 1e-15)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x[::-1], "does more than work on each cell"),
        (lambda x: np.exp(x)[:, :2], "picks columns other than as the first thing"),
        (lambda x: x.reshape(-1, 2), "moves cells between rows"),
        (lambda x: (np.minimum(x[:, 0], 1000, out=x[:, 0]), x)[1], "changes its result in place"),
        (np.ravel, "makes one column of 4"),
        (lambda x: x - x.mean(), "does more than work on each cell"),
        (lambda x: x * np.log(x), "combines two results"),
        (lambda x: np.where(x > 0, 1, 2), "calls where"),
        (lambda x: np.log(np.asarray(x)), "needs the values"),
        (np.add.accumulate, "calls add in a way"),
        (special.gamma, "calls gamma"),
        (lambda x: x + ROWS, r"uses an array of shape \[40, 4\]"),
        (lambda x: ROWS, "does not give a value for each cell"),
    ],
)
def test_any_other_function_is_refused_with_the_reason(function, reason):
    with pytest.raises(modelkeep.UnsupportedFormat, match=f"func=.*, which {reason}.*; use NumPy's"):
        imported(FunctionTransformer(function))


def test_a_function_that_treats_real_rows_otherwise_fails_the_proof():
    with pytest.raises(modelkeep.StructureMismatch, match="transform differs"):
        imported(FunctionTransformer(lambda x: x + isinstance(x, np.ndarray)))


def test_a_change_in_place_counts_even_if_the_sample_does_not_show_it():
    def capped(rows):
        own = rows.copy()
        np.minimum(own, 1000, out=own)
        return own

    def untouched(rows):
        own = rows.copy()
        np.minimum(own, 1000, out=own)
        return rows

    large = np.full((1, 4), 5000.0)
    assert imported(FunctionTransformer(capped)).transform(large).tolist() == [[1000] * 4]
    assert imported(FunctionTransformer(untouched)).transform(large).tolist() == [[5000] * 4]


def test_only_the_function_that_a_model_runs_must_import():
    opaque = np.vectorize(np.log)
    model = imported(FunctionTransformer(np.exp, opaque))
    assert model.methods == ["transform"]
    source = TransformedTargetRegressor(Ridge(), func=opaque, inverse_func=np.exp)
    np.testing.assert_allclose(imported(source, ROWS, np.exp(ROWS[:, 0])).predict(ROWS), source.predict(ROWS))
    source = TransformedTargetRegressor(Ridge(), func=np.exp, inverse_func=opaque)
    with pytest.raises(modelkeep.UnsupportedFormat, match="inverse_func="):
        imported(source, ROWS, ROWS[:, 0] / 9)


@pytest.mark.parametrize("step", [FunctionTransformer(np.log1p), Binarizer(threshold=0.5)])
def test_a_wide_sparse_matrix_stays_sparse(step):
    """Dense, these rows would take 8 GB."""
    random = np.random.default_rng(0)
    rows = sparse.csr_matrix(
        (random.random(20_000), (np.arange(20_000), random.integers(50_000, size=20_000)))
    )
    source = make_pipeline(step, Ridge(max_iter=2)).fit(rows, random.random(20_000))
    model = modelkeep.from_sklearn(source, sample=rows[:4])
    np.testing.assert_allclose(model.predict(rows), source.predict(rows))


def test_making_a_sparse_matrix_dense_imports():
    rows = ROWS.round()
    source = make_pipeline(OneHotEncoder(), FunctionTransformer(lambda x: x.toarray()), PowerTransformer())
    np.testing.assert_allclose(imported(source, rows).transform(rows), source.transform(rows), atol=1e-12)


@pytest.mark.parametrize(
    "step",
    [
        FunctionTransformer(np.log1p),
        PowerTransformer(),
        PowerTransformer("box-cox"),
        QuantileTransformer(output_distribution="normal"),
    ],
    ids=["log1p", "yeo-johnson", "box-cox", "quantiles"],
)
def test_a_repeated_value_stays_on_its_side_of_a_threshold(step):
    """With over 255 distinct values, some of which repeat, these trees have thresholds that equal a value."""
    random = np.random.default_rng(0)
    rows = random.lognormal(2, 1, (2000, 1))
    rows[:1500] = np.ceil(rows[:1500])
    source = make_pipeline(step, HistGradientBoostingRegressor(max_iter=2, max_leaf_nodes=200))
    source.fit(rows, random.random(2000))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", modelkeep.ModelWarning)
        model = modelkeep.from_sklearn(source, sample=rows)
    assert "approximates" not in str(model["steps"][0])
    differs = ~np.isclose(model.predict(rows), source.predict(rows))
    assert differs.any() == bool(caught)
    # With AVX-512, NumPy has logarithms of its own in place of the C library's.
    assert not differs.any() or np._core._multiarray_umath.__cpu_features__["AVX512F"]


def test_before_a_linear_model_functions_may_approximate():
    model = imported(make_pipeline(FunctionTransformer(np.tanh), Ridge()), ROWS, ROWS[:, 0])
    assert model["steps"][0]["fields"]["approximates"]


def test_a_last_bit_before_a_bin_is_excused_with_a_warning_but_a_wrong_function_is_not(monkeypatch):
    rows = np.abs(numbers(41, 0))
    source = make_pipeline(FunctionTransformer(np.log), KBinsDiscretizer(encode="ordinal"), MaxAbsScaler())
    right = _functions.elementwise

    def off_by(error):
        wrong = {"function": "subtract", "operand": error}
        return lambda width, operations, *others, **fields: right(
            width, [*operations, wrong], *others, **fields
        )

    monkeypatch.setattr(_functions, "elementwise", off_by(1e-14))
    with pytest.warns(modelkeep.ModelWarning, match="of 41 sample rows were left out"):
        imported(source, rows)
    monkeypatch.setattr(_functions, "elementwise", off_by(1e-6))
    with pytest.raises(modelkeep.StructureMismatch, match="transform differs"):
        imported(source, rows)
