"""Sparse rows get scikit-learn's answers in every form, and are never made dense as a whole."""

import subprocess
import sys
import textwrap

import modelkeep
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble, linear_model, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn_data import assert_same_answers

CELLS = np.array([[0, 2, 0, 1], [0, 0, 0, 0], [3, 0, 0, 5]])
WEIGHTS = np.array([1.0, 10, 100, 1000])
LINEAR = modelkeep.Model("linear_regressor", {"coefficients": WEIGHTS})


def random_rows(count, width, seed, density=0.05):
    return sparse.random(count, width, density=density, format="csr", rng=np.random.default_rng(seed))


@pytest.mark.parametrize("family", ["matrix", "array"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_every_format_and_dtype_is_read(layout, family):
    for dtype in (np.float64, np.float32, np.longdouble, np.int64, np.uint8, bool):
        cells = CELLS.astype(dtype)
        rows = getattr(sparse, f"{layout}_{family}")(cells)
        assert LINEAR.predict(rows).tolist() == (cells @ WEIGHTS).tolist()


def test_a_vector_is_a_row_or_a_column_and_there_may_be_no_rows():
    assert LINEAR.predict(sparse.coo_array(CELLS[0])).tolist() == [1020]
    double = modelkeep.Model("linear_regressor", {"coefficients": np.array([2.0])})
    assert double.predict(sparse.coo_array(CELLS[0])).tolist() == [0, 4, 0, 2]
    assert LINEAR.predict(sparse.csr_array((0, 4))).shape == (0,)


def test_repeats_are_added_and_the_matrix_is_left_as_it_was():
    rows = sparse.csr_array(([1.0, 2, 4, 8], [3, 0, 3, 1], [0, 3, 4]), shape=(2, 4))
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    # SciPy does not notice when its record of this goes stale.
    rows.has_canonical_format = True
    assert LINEAR.predict(rows).tolist() == [5002, 80]
    assert (rows.indices.tolist(), rows.data.tolist()) == ([3, 0, 3, 1], [1, 2, 4, 8])


def test_a_wrong_matrix_is_refused():
    rows = sparse.csr_array(CELLS)
    with pytest.raises(modelkeep.ShapeMismatch, match="expected 4 values in each row, found 3"):
        LINEAR.predict(rows[:, :3])
    with pytest.raises(modelkeep.InvalidInput, match="found complex128"):
        LINEAR.predict(rows * 1j)
    rows.indices[2] = 4
    with pytest.raises(modelkeep.InvalidInput, match=r"columns\[2\]: expected a column below 4, found 4"):
        LINEAR.predict(rows)


@pytest.mark.parametrize("fill", [0, 5])
def test_a_frame_of_sparse_columns_is_matched_by_name(fill):
    model = modelkeep.Model("linear_regressor", {"coefficients": WEIGHTS, "inputs": np.array(list("abcd"))})
    dtypes = {"a": np.float64, "b": np.int8, "c": np.int64, "d": np.float64}
    frame = pd.DataFrame(CELLS, columns=list("abcd"))
    frame = frame.astype({name: pd.SparseDtype(dtype, fill) for name, dtype in dtypes.items()})
    assert model.predict(frame[list("dbca")]).tolist() == (CELLS @ WEIGHTS).tolist()


def test_a_frame_is_read_without_the_private_method_of_pandas(monkeypatch):
    frame = pd.DataFrame({"soil": ["clay", "loam", None], "height": pd.array([1, None, 3], "Int8")})
    source = make_column_transformer((preprocessing.OneHotEncoder(), ["soil"]), ("passthrough", ["height"]))
    model = modelkeep.from_sklearn(source.fit(frame.astype({"height": float})), sample=frame.dropna())
    expected = model.transform(frame)
    monkeypatch.delattr(pd.DataFrame, "_get_column_array")
    np.testing.assert_array_equal(model.transform(frame), expected)


@pytest.mark.parametrize("width", [6, 400])
def test_an_isolation_forest_sends_nan_in_a_sparse_matrix_right(width):
    rows = random_rows(200, width, 0, density=0.5)
    source = ensemble.IsolationForest(n_estimators=8, random_state=0).fit(rows)
    model = modelkeep.from_sklearn(source, sample=rows)
    rows.data[::3] = np.nan
    assert_same_answers(model, source, rows)
    assert_same_answers(model, source, rows.toarray())
    assert (model.score_samples(rows) != model.score_samples(rows.toarray())).any()


def test_a_forest_takes_nan_as_missing_where_scikit_learn_refuses_it():
    rows = random_rows(200, 300, 1)
    source = ensemble.RandomForestRegressor(3, random_state=0).fit(rows, np.arange(200))
    model = modelkeep.from_sklearn(source, sample=rows)
    rows.data[::3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        source.predict(rows)
    np.testing.assert_allclose(model.predict(rows), source.predict(rows.toarray()))


@pytest.mark.parametrize("spoil", ["change", "drop", "add", "move"])
def test_the_proof_sees_one_wrong_entry_in_a_late_row_of_a_wide_output(spoil):
    rows = random_rows(400, 20_000, 2, density=1e-3)
    source = preprocessing.MaxAbsScaler().fit(rows)
    honest = source.transform

    def spoiled(given):
        answer = honest(given)
        if given.shape[0] < 400:
            return answer
        answer, column = answer.tolil(), answer[399].indices[0]
        value = answer[399, column]
        answer[399, column] = {"change": value * 1.001, "add": value}.get(spoil, 0)
        answer[399, column + 1] = value if spoil in ("add", "move") else 0
        return answer.tocsr()

    source.transform = spoiled
    with pytest.raises(modelkeep.StructureMismatch, match="1 of 400 rows of the sample, such as row 399"):
        modelkeep.from_sklearn(source, sample=rows)


def test_the_probes_of_a_sparse_sample_are_sparse_and_none_of_its_rows(tmp_path):
    rows = random_rows(50, 300, 3)
    model = modelkeep.from_sklearn(linear_model.Ridge().fit(rows, np.arange(50)), sample=rows)
    probes = model["probes"]["rows"]
    assert 0 < np.count_nonzero(probes) < probes.size / 4
    assert not np.isin(probes[probes != 0], rows.data).any()
    modelkeep.save(model, tmp_path / "model.safetensors", durable=False)
    modelkeep.verify(tmp_path / "model.safetensors")


def test_many_categories_are_each_tried_by_the_proof():
    rows = np.arange(20_000.0)[:, np.newaxis]
    source = make_pipeline(preprocessing.OneHotEncoder(), linear_model.Ridge()).fit(rows, rows[:, 0])
    tried, honest = set(), source.predict
    source.predict = lambda given: tried.update(np.ravel(given).tolist()) or honest(given)
    modelkeep.from_sklearn(source, sample=rows[:5])
    assert len(tried) >= 1024


def test_wide_rows_are_imported_and_answered_in_little_memory():
    """Made dense, each of these matrices would take 16 GB."""
    script = """
        import warnings
        import modelkeep, numpy as np
        from scipy import sparse
        from sklearn import compose, ensemble, feature_selection, linear_model, pipeline, preprocessing

        warnings.simplefilter("ignore")
        random = np.random.default_rng(0)
        rows = sparse.random(20_000, 100_000, density=1e-4, format="csr", rng=random)
        labels = random.integers(2, size=20_000)
        codes = np.column_stack([random.permutation(100_000), random.normal(size=100_000)])

        def check(source, rows, fitted_on):
            source.fit(fitted_on, np.resize(labels, fitted_on.shape[0]))
            model = modelkeep.from_sklearn(source, sample=rows)
            if hasattr(source, "predict"):
                np.testing.assert_allclose(model.predict(rows), source.predict(rows), atol=1e-9)
            return model

        halves = pipeline.make_union(preprocessing.Normalizer(), feature_selection.VarianceThreshold())
        steps = [preprocessing.MaxAbsScaler(), halves]
        check(pipeline.make_pipeline(*steps, linear_model.Ridge(max_iter=2)), rows, rows)
        forest = ensemble.ExtraTreesRegressor(2, max_depth=40, max_features=20, random_state=0)
        check(forest, rows, rows[:500])
        check(preprocessing.StandardScaler(with_mean=False), rows, rows)
        both = compose.make_column_transformer((preprocessing.OneHotEncoder(), [0]), ("passthrough", [1]))
        check(pipeline.make_pipeline(both, linear_model.Ridge(max_iter=2)), codes[:20_000], codes)

        # These two must make the rows dense, which they do a few at a time.
        centers = modelkeep.Model("kmeans", {"centers": np.ones((1, 100_000))})
        assert not centers.predict(rows[:1200]).any()
        ones = np.ones(100_000)
        steps = [{"kind": "standard_scaler", "fields": {"mean": ones, "scale": ones}},
                 {"kind": "linear_regressor", "fields": {"coefficients": ones}}]
        found = modelkeep.Model("pipeline", {"steps": steps}).predict(rows[:1200], threads=2)
        np.testing.assert_allclose(found, rows[:1200] @ ones - 100_000)
        with open("/proc/self/status") as status:
            peak_kib = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        assert peak_kib < 700_000, peak_kib
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True)
