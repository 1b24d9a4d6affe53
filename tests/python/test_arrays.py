"""Arrays cross without copies where they can, by value where they cannot, and never unsafely."""

import gc
import tracemalloc

import modelkeep
import numpy as np
import pytest

MATRIX = np.arange(12.0).reshape(4, 3)
LAYOUTS = {
    "column-major": np.asfortranarray(MATRIX),
    "strided": np.repeat(MATRIX, 2, axis=1)[:, ::2],
    "reversed": MATRIX[::-1].copy()[::-1],
    "big-endian": MATRIX.astype(">f8"),
    "unaligned": np.frombuffer(b"\0" + MATRIX.tobytes(), offset=1).reshape(4, 3),
}


def regressor(coefficients=(1.0, 10.0, 100.0)):
    return modelkeep.Model("linear_regressor", {"coefficients": np.asarray(coefficients)})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_saved_and_run_by_value(layout):
    assert modelkeep.dumps({"m": LAYOUTS[layout]}) == modelkeep.dumps({"m": MATRIX})
    assert regressor().predict(LAYOUTS[layout]).tolist() == [210, 543, 876, 1209]


@pytest.mark.parametrize("dtype", ["f2", "f4", "g", "i1", "u2", "q", "O"])
def test_rows_may_have_any_real_dtype(dtype):
    assert regressor().predict(MATRIX.astype(dtype)).tolist() == [210, 543, 876, 1209]


def test_fields_are_read_only_views_that_outlive_the_model():
    model = regressor()
    array = model["coefficients"]
    assert np.shares_memory(array, model.fields["coefficients"])
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 5
    with pytest.raises(ValueError, match="WRITEABLE"):
        array.flags.writeable = True
    del model
    gc.collect()
    assert array.tolist() == [1, 10, 100]


def test_a_model_is_untouched_by_later_changes_to_its_source():
    source = np.array([1.0, 2.0, 3.0])
    view = source[:]
    view.flags.writeable = False
    model = regressor(view)
    source[:] = np.nan
    assert model["coefficients"].tolist() == [1, 2, 3]


def test_a_model_built_from_another_shares_its_arrays():
    first = regressor()
    assert np.shares_memory(modelkeep.Model(first.kind, first.fields)["coefficients"], first["coefficients"])


def test_numpy_copies_nothing_for_plain_layouts(tmp_path):
    rows = np.ones((50_000, 3))
    tracemalloc.start()
    regressor().predict(rows)
    modelkeep.save({"rows": rows}, tmp_path / "rows.safetensors", durable=False)
    loaded = modelkeep.load(tmp_path / "rows.safetensors")["rows"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.nbytes / 10
    assert np.array_equal(loaded, rows)


@pytest.mark.parametrize("count", [1, 5000])
def test_answers_belong_to_the_caller(count):
    fields = {"mean": np.zeros(3), "scale": np.ones(3), "with_mean": False, "with_std": False}
    identity = modelkeep.Model("standard_scaler", fields)
    rows = np.ones((count, 3))
    answer = identity.transform(rows)
    answer += 1
    assert (rows == 1).all()
    assert (identity.transform(rows) == 1).all()
