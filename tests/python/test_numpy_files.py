"""The files of numpy.save and numpy.savez open with the arrays that numpy.load finds."""

import io
import os
import zipfile

import modelkeep
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from pickles import zipped


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(array), version)
    return stream.getvalue()


def npz(save=np.savez, **named):
    stream = io.BytesIO()
    save(stream, **named)
    return stream.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + data


def assert_same(found, expected):
    assert found.shape == expected.shape
    if expected.dtype.kind in "UO":
        assert found.tolist() == expected.tolist()
    else:
        native = expected.astype(expected.dtype.newbyteorder("<"))
        assert (found.dtype, found.tobytes()) == (native.dtype, native.tobytes())


def test_the_frozen_files_of_old_and_new_releases(fixtures):
    paths = sorted(fixtures.glob("numpy/*/*.np[yz]"))
    assert len(paths) == 8
    for path in paths:
        loaded = np.load(path, allow_pickle=True, encoding="latin1")
        expected = {"array": loaded} if path.suffix == ".npy" else dict(loaded)
        found = modelkeep.load(path).fields
        assert list(found) == list(expected)
        for name, array in expected.items():
            assert_same(found[name], array)
        assert modelkeep.verify(path).checksummed == (path.suffix == ".npz")


DTYPES = st.one_of(
    arrays.boolean_dtypes(),
    arrays.integer_dtypes(),
    arrays.unsigned_integer_dtypes(),
    arrays.floating_dtypes(),
    arrays.complex_number_dtypes(),
    arrays.datetime64_dtypes(),
    arrays.timedelta64_dtypes(),
    arrays.byte_string_dtypes(max_len=3),
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(DTYPES, arrays.array_shapes(min_dims=0, max_dims=4, min_side=0), st.booleans(), st.integers(0, 4))
def test_any_dtype_shape_and_order(dtype, shape, fortran, form):
    noise = np.random.default_rng(0).integers(2 if dtype.kind == "b" else 256, size=(*shape, dtype.itemsize))
    array = noise.astype("u1").view(dtype)[..., 0]
    array = array.copy("F") if fortran else array
    saved = (
        npy(array, (form + 1, 0)) if form < 3 else npz([np.savez, np.savez_compressed][form - 3], array=array)
    )
    assert_same(modelkeep.loads(saved)["array"], array)


@pytest.mark.parametrize("order", "<>")
def test_text_keeps_its_characters(order):
    texts = np.array([["größe", "", "a\0b"], ["模型", "🙂", os.fsdecode(b"\xff")]], order + "U7", order="F")
    assert_same(modelkeep.loads(npy(texts))["array"], texts)
    assert_same(modelkeep.loads(npy(texts.astype(object)))["array"], texts)


@pytest.mark.parametrize("shape", [(2100, 2500), (2, 3_000_000, 1), (3, 70, 150, 160)])
def test_a_large_fortran_array_is_rearranged_piece_by_piece(tmp_path, shape):
    array = np.arange(np.prod(shape), dtype=">i4").reshape(shape[::-1]).T
    np.savez(tmp_path / "big.npz", big=array, small=np.ones(2))
    modelkeep.convert(tmp_path / "big.npz", tmp_path / "big.safetensors", durable=False)
    assert np.array_equal(modelkeep.load_tensor(tmp_path / "big.safetensors", "big"), array)


def test_other_objects_are_inert_data():
    found = modelkeep.loads(npz(settings={"rate": 0.5}, ragged=np.array([[1], [2, 3]], object))).fields
    assert found["settings"] == modelkeep.Tagged("pickle.array", {"shape": [], "items": [{"rate": 0.5}]})
    assert found["ragged"].value["items"] == [[1], [2, 3]]


def test_an_array_that_would_run_code_says_so():
    class Announcement:
        def __reduce__(self):
            return print, ("this ran",)

    with pytest.warns(UserWarning, match="not run.*builtins.print"):
        [item] = modelkeep.loads(npy(np.array([Announcement()])))["array"].value["items"]
    assert item.value == {"callable": "builtins.print", "args": ["this ran"]}


def test_an_entry_that_is_no_array_is_bytes():
    assert modelkeep.loads(zipped({"a.npy": npy(1), "notes.txt": b"hello"}))["notes.txt"] == b"hello"


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_sizes_and_offsets_in_zip64_fields(monkeypatch, save):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 200)
    named = {"neither": np.ones(1), "sizes_and_offset": np.arange(500), "offset": np.zeros(2)}
    content = npz(save, **named)
    assert content[content.index(b"PK\1\2") :].count(b"\xff" * 4) >= 3
    for name, array in named.items():
        assert_same(modelkeep.loads(content)[name], array)


def test_more_entries_than_a_zip_without_zip64_holds():
    content = npy(np.uint8(7))
    model = modelkeep.loads(zipped({f"{number}.npy": content for number in range(65_537)}))
    assert model["65536"] == 7


HEADER = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}"
UNSUPPORTED = {
    "table: a structured array": npz(table=np.zeros(2, "i4,f4")),
    'dtype "<f16" cannot be held': npy(np.ones(2, np.longdouble)),
    'dtype "|V2" cannot be held': npy(np.zeros(2, "V2")),
    "text 1 of the array is not Unicode": npy(np.array(["a", "\ud800"])),
    "expected version 1.0, 2.0 or 3.0, found 4.0": b"\x93NUMPY\x04\x00" + bytes(8),
    "zip method 12": zipped({"a.npy": npy(1)}, zipfile.ZIP_BZIP2),
}
CORRUPT = {
    "cut off: expected 8 bytes of data, found 7": with_header(HEADER, bytes(7)),
    "bytes after it": with_header(HEADER, bytes(9)),
    "each key once": with_header(HEADER.replace("{", "{'shape': (1,), "), bytes(8)),
    "nothing more": with_header("{'descr': '<f4'}"),
    "lengths of up to 64 axes": with_header(HEADER.replace("2,", "-2,")),
    "no tensor of f32 can have the shape": with_header(HEADER.replace("2,", f"{2**40}, {2**40}")),
    "two entries have this name": zipped({"a.npy": npy(1), "a": b""}),
    "no directory at its end": npz(a=np.ones(3))[:-30],
    "expected the CRC-32": npz(a=np.ones(3)).replace(np.ones(1).tobytes(), bytes(8), 1),
}


@pytest.mark.parametrize("message", [*UNSUPPORTED, *CORRUPT])
def test_refusals(message):
    with pytest.raises(
        modelkeep.CorruptFile if message in CORRUPT else modelkeep.UnsupportedFormat
    ) as raised:
        modelkeep.loads((UNSUPPORTED | CORRUPT)[message])
    assert message in str(raised.value)
