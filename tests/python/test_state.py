"""A user's own nested state comes back with its values and its types."""

import random
import struct
import sys
from collections import OrderedDict, deque, namedtuple
from pathlib import Path

import ml_dtypes
import modelkeep
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def round_trip(value):
    return modelkeep.loads(modelkeep.dumps({"value": value}))["value"]


def exactly(value):
    """A form in which two values are equal only if their types, order and bits are."""
    kind = type(value)
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(
            value, dtype=value.dtype.newbyteorder("=") if value.dtype.byteorder == ">" else None
        )
        return kind, array.dtype, array.shape, array.tolist() if array.dtype == object else array.tobytes()
    if isinstance(value, dict):
        return kind, [(exactly(key), exactly(item)) for key, item in value.items()]
    if isinstance(value, list | tuple | deque):
        return kind, [exactly(item) for item in value], getattr(value, "maxlen", None)
    if isinstance(value, float | complex):
        return kind, struct.pack("dd", value.real, value.imag)
    return kind, value


dtypes = st.sampled_from(
    [*"?bBhHiIlLefdFD", ">u2", ">i4", ">f4", ">f8", ">c16", "M8[s]", "m8[ns]", "S3", "U2"],
)
arrays = npst.arrays(dtypes, npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3))
keys = (
    st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.tuples(st.integers(), st.text())
)
leaves = (
    keys
    | st.floats()
    | st.complex_numbers()
    | st.integers(-(2**200), 2**200)
    | st.sets(st.integers())
    | st.frozensets(st.text())
    | arrays
    | arrays.map(np.transpose)
    | npst.arrays(dtypes, ()).map(lambda array: array[()])
)
states = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(st.text(), inner)
        | st.dictionaries(keys, inner)
        | st.dictionaries(keys, inner).map(OrderedDict)
    ),
    max_leaves=8,
)


@seeded
@given(states)
def test_any_state_comes_back_exactly(state):
    assert exactly(round_trip(state)) == exactly(state)


@pytest.mark.parametrize(
    "value",
    [
        [2**63 - 1, 2**63, 2**64 - 1, 2**64, -(2**63), -(2**63) - 1, 7**9000],
        [-0.0, float("nan"), float("-inf"), 5e-324, True, 1, 1.0],
        {1: "a", "1": "b", (1, 2): None, 2.5: (), None: []},
        {"a.b": np.ones(2), "a": {"b": np.zeros(2)}, "": np.ones(1), "__metadata__": np.ones(1)},
        [np.float64(1.5), np.float32(1.5), np.int8(-3), np.bool_(True), np.str_("x"), np.array(1.5)],
        [np.str_(""), np.bytes_(b""), np.datetime64("NaT", "s")],
        deque([1, (2,)], maxlen=5),
        [range(1, 9, 2), bytearray(b"\x00\xff"), Path("runs/é"), "nul\x00", "not utf-8: \udcff"],
        np.array([["a", ""], ["é\x00", "b"]], dtype=object),
        np.array([[1.5, -2], [3, 4]], dtype=ml_dtypes.bfloat16).T,
        np.array([0.5, 2], dtype=ml_dtypes.float8_e4m3fn),
        modelkeep.Tagged("written in C++", [1, 2]),
        random.Random(1).getstate(),
    ],
    ids=lambda value: type(value).__name__,
)
def test_edge_values_come_back_exactly(value):
    assert exactly(round_trip(value)) == exactly(value)


@pytest.mark.parametrize("name", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_a_generator_and_its_state_continue_the_same_stream(name):
    generator = np.random.Generator(getattr(np.random, name)(3))
    generator.integers(10, size=3, dtype=np.uint32)
    restored = round_trip(generator)
    from_state = np.random.Generator(getattr(np.random, name)())
    from_state.bit_generator.state = round_trip(generator.bit_generator.state)
    expected = generator.random(5).tolist()
    assert restored.random(5).tolist() == expected
    assert from_state.random(5).tolist() == expected


def test_dtypes_that_numpy_lacks_are_kept_as_bytes(monkeypatch):
    packed = modelkeep.RawTensor("f4", (2, 2), np.array([0x12, 0x34], np.uint8))
    saved = modelkeep.dumps({"packed": packed, "brain": np.array([1.0], dtype=ml_dtypes.bfloat16)})
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    fields = modelkeep.loads(saved).fields
    assert [(raw.dtype, raw.shape, raw.data.tobytes()) for raw in fields.values()] == [
        ("f4", (2, 2), b"\x12\x34"),
        ("bf16", (1,), b"\x80\x3f"),
    ]
    assert modelkeep.dumps(fields) == saved


def test_raw_bytes_must_fill_their_shape():
    with pytest.raises(modelkeep.ShapeMismatch, match="expected 200 bytes"):
        round_trip(modelkeep.RawTensor("bf16", (100,), np.zeros(2, np.uint8)))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"optimizer": [0, len]}, "value.optimizer.1: cannot save a builtin_function_or_method"),
        (namedtuple("Point", "x")(1), "value: cannot save a Point"),
        (np.array([1, "a"], dtype=object), "value: cannot save an object array"),
        (np.zeros(1, dtype=[("x", "f4")]), "value: cannot save an array of dtype"),
        (np.ma.array([1.0], mask=[True]), "value: cannot save a masked array"),
    ],
)
def test_what_would_lose_its_type_is_refused_by_name(value, message):
    with pytest.raises(modelkeep.InvalidInput, match=message):
        round_trip(value)


def test_nesting_is_kept_to_the_limit_and_refused_past_it():
    nested = 0
    for _ in range(256):
        nested = [nested]
    assert round_trip(nested) == nested
    with pytest.raises(modelkeep.InvalidInput, match="nested more than 256 deep"):
        round_trip([nested])
    cycle = {}
    cycle["self"] = (cycle,)
    with pytest.raises(modelkeep.InvalidInput, match="contain themselves"):
        round_trip(cycle)


def test_outermost_keys_must_be_text():
    with pytest.raises(modelkeep.InvalidInput, match="outermost keys must be text, found 1"):
        modelkeep.dumps({1: 2})


@pytest.mark.parametrize(
    ("tag", "content"),
    [
        ("tuple", 3),
        ("int", "xyz"),
        ("dict", [[[], 1]]),
        ("bytearray", 2**40),
        ("deque", [range(2**40), None]),
        ("numpy.scalar", np.ones(2)),
        ("numpy.array", {"dtype": "O", "parts": np.ones(1, np.uint64)}),
        ("numpy.array", {"dtype": "<U99999", "parts": np.ones(1, np.uint32)}),
        ("numpy.generator", {"bit_generator": "seed", "state": {}}),
        ("numpy.generator", {"bit_generator": "MT19937", "state": {"key": np.ones(624, "u4"), "pos": -9}}),
    ],
)
def test_a_malformed_tagged_value_is_a_corrupt_file(tag, content):
    with pytest.raises(modelkeep.CorruptFile, match=f"a stored {tag}"):
        round_trip(modelkeep.Tagged(tag, content))


def test_a_set_gives_the_same_bytes_whatever_its_order():
    first, second = {0, 8}, {8, 0}
    assert list(first) != list(second)
    assert modelkeep.dumps({"set": first}) == modelkeep.dumps({"set": second})
