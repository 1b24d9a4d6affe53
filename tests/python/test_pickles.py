"""The pickle in a PyTorch file is read as data. These tests need no PyTorch."""

import datetime
import pickle
import zipfile
from collections import Counter
from fractions import Fraction

import modelkeep
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from modelkeep import CorruptFile, Tagged, UnsupportedFormat
from pickled_values import VALUES
from pickles import call, legacy_form, named, plain, record, storage, tensor, zip_form, zipped

FOUR = np.arange(4, dtype="f4")


def opened(value, protocol):
    return modelkeep.loads(zipped({"archive/data.pkl": pickle.dumps({"value": value}, protocol)}))


def as_saved(value):
    return modelkeep.Model("record", {"value": value})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_known_types_give_what_saving_them_would(protocol):
    for value in VALUES:
        assert opened(value, protocol) == as_saved(value), value


def test_the_fold_of_a_time_is_kept():
    for value in (datetime.time(2, 30, fold=1), datetime.datetime(2024, 10, 27, 2, 30, fold=1)):
        assert opened(value, 4)["value"].fold == 1


LEAVES = st.none() | st.booleans() | st.integers(-(2**130), 2**130) | st.floats(allow_nan=False) | st.text()
TREES = st.recursive(
    LEAVES | st.sampled_from([2**63 - 1, 2**63, 2**64 - 1, 2**64, -(2**63), -(2**63) - 1, -(2**64), -256]),
    lambda inner: (
        st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text() | st.integers(), inner)
    ),
    max_leaves=12,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(TREES)
def test_every_protocol_spells_plain_values_alike(value):
    for protocol in range(6):
        assert opened([value, value], protocol) == as_saved([value, value])


def test_the_strings_of_python_2_are_text():
    assert modelkeep.loads(zip_form(b"(S'a\\n\\xc3\\xa9'\nU\x01bT\x01\0\0\0cl"))["value"] == [
        "a\né",
        "b",
        "c",
    ]


def test_an_unknown_class_is_inert_and_is_saved_again():
    with pytest.warns(
        UserWarning, match="not run, and kept as inert data: fractions.Fraction and builtins.len"
    ):
        model = opened([Fraction(1, 2), len], 4)
    inert = [
        Tagged("pickle.object", {"callable": "fractions.Fraction", "args": [1, 2]}),
        Tagged("pickle.global", "builtins.len"),
    ]
    assert modelkeep.loads(modelkeep.dumps(model))["value"] == inert


class Child:
    pass


def test_inert_objects_that_look_alike_stay_apart_as_keys():
    with pytest.warns(UserWarning, match="Child"):
        counts, members = opened([Counter([Child(), Child()]), {(Child(),)}], 4)["value"]
    assert (counts.tag, [count for _, count in counts.value]) == ("pickle.dict", [1, 1])
    assert members.tag == "pickle.set"


def test_an_object_may_refer_to_its_owner():
    owner = Child()
    owner.children = [Child()]
    owner.children[0].parent = owner
    with pytest.warns(UserWarning, match="Child"):
        [child] = opened(owner, 2)["value"].value["state"]["children"]
    assert child.value["state"] == {"parent": Tagged("pickle.cycle", "value")}


HIDDEN = {
    "thrown away": zip_form(call("os.system", plain("true")) + b"0}"),
    "left on the stack": zip_form(call("os.system", plain("true")) + b"}"),
    "as an instance": zip_form(b"(S'true'\nios\nsystem\n"),
    "as an object": zip_form(b"(" + named("os.system") + plain("true") + b"o"),
    "named on the stack": zip_form(plain("os") + plain("system") + b"\x93)R"),
    "as a factory": zip_form(call("collections.defaultdict", named("os.system"))),
    "as a hook": zip_form(tensor(storage(4), 0, [4], [1]).replace(b"}", named("os.system")), FOUR),
    "in a header": legacy_form(b"}").replace(plain(1001), call("os.system") + b"0" + plain(1001)),
}


@pytest.mark.parametrize("how", HIDDEN)
def test_a_global_is_named_wherever_it_hides(how):
    with pytest.warns(UserWarning, match=r"not run.* os\.system$"):
        modelkeep.loads(HIDDEN[how])


@pytest.mark.parametrize(
    "file",
    [
        zip_form(call("os.system") + b"\xff"),
        zip_form(call("os.system") + b"}b}b"),
        legacy_form(call("os.system"))[:-5],
        b"\x80\x02" + call("os.system", plain("echo this ran")) + b"0" + legacy_form(b"}"),
    ],
)
def test_a_refusal_names_what_came_before_the_fault(file):
    with pytest.raises((CorruptFile, UnsupportedFormat), match=r"would run or import os\.system"):
        modelkeep.loads(file)


def test_a_known_name_with_odd_arguments_is_inert_and_named():
    with pytest.warns(UserWarning, match=r"not run.* _codecs\.encode"):
        found = modelkeep.loads(zip_form(call("_codecs.encode", plain("a"), plain("rot13"))))["value"]
    assert found.value["args"] == ["a", "rot13"]


def test_a_big_endian_file():
    file = zip_form(tensor(storage(4), 1, [3], [1]), FOUR.astype(">f4"), byteorder=b"big")
    assert modelkeep.loads(file)["value"].tolist() == [1, 2, 3]


def test_a_range_of_a_storage_in_the_legacy_form():
    ranged = storage(4)[:-2] + plain(("7", 1, 3)) + b"tQ"
    assert modelkeep.loads(legacy_form(tensor(ranged, 1, [2], [1]), FOUR))["value"].tolist() == [2, 3]
    with pytest.raises(CorruptFile, match="needs 16 bytes of data, but has 12"):
        modelkeep.loads(legacy_form(tensor(ranged, 2, [2], [1]), FOUR))


def test_any_byte_but_zero_is_true():
    file = zip_form(tensor(storage(3, kind="Bool"), 0, [3], [1]), np.array([0, 1, 7], "u1"))
    assert np.asarray(modelkeep.loads(file)["value"]).tobytes() == b"\0\1\1"


AXES = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3000) | st.integers(0, 3)), max_size=3)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    AXES, st.integers(0, 9), st.sampled_from(["u1", "i2", "f4", "f8", "c16"]), st.booleans(), st.booleans()
)
def test_any_view_is_what_numpy_makes_of_its_strides(axes, offset, dtype, shared, deflated):
    kind = {"u1": "Byte", "i2": "Short", "f4": "Float", "f8": "Double", "c16": "ComplexDouble"}[dtype]
    shape, strides = [extent for extent, _ in axes], [stride for _, stride in axes]
    stored = np.arange(offset + 2 + sum(max(extent - 1, 0) * stride for extent, stride in axes)).astype(dtype)
    reference = storage(stored.size, kind=kind)
    fields = {"view": tensor(reference, offset, shape, strides)} | ({"whole": reference} if shared else {})
    file = zip_form(
        record(**fields), stored, compression=zipfile.ZIP_DEFLATED if deflated and stored.size < 9999 else 0
    )
    expected = np.lib.stride_tricks.as_strided(
        stored[offset:], shape, [stride * stored.itemsize for stride in strides]
    )
    assert np.array_equal(np.asarray(modelkeep.loads(file)["view"]), expected)


CORRUPT = {
    "weight: a tensor of shape [4] needs 20 bytes of data, but has 16": zip_form(
        record(weight=tensor(storage(4), 1, [4], [1])), FOUR
    ),
    "needs too many bytes": zip_form(tensor(storage(4), 0, [5], [2**62]), FOUR),
    "shape is malformed": zip_form(tensor(storage(4), 3, [4], [-1]), FOUR),
    "offset is malformed": zip_form(tensor(storage(4), -1, [1], [1]), FOUR),
    "expected 20 bytes, found 16": zip_form(tensor(storage(5), 0, [1], [1]), FOUR),
    'the storage "1" is missing': zip_form(tensor(storage(4, "1"), 0, [1], [1]), FOUR),
    'the key "a" is set twice': zip_form(b"}(" + (plain("a") + b"N") * 2 + b"u"),
    'it would change "collections.OrderedDict" itself': zip_form(named("collections.OrderedDict") + b"}b"),
    "worked out by running code": zip_form(call("builtins.str") + plain("system") + b"\x93"),
    "data.pkl, byte 2: the memo has no value 5": zip_form(b"h\x05"),
    "is listed twice": zip_form(b"}", **{"DATA.PKL": b"N."}),
    "expected little or big": zip_form(b"}", byteorder=b"middle"),
    "the file is cut off": legacy_form(storage(4), FOUR)[:-1],
    "followed by 1 byte": legacy_form(storage(4), FOUR) + b"\0",
    "expected a storage of 4 elements, found 2": legacy_form(storage(4), FOUR.view("f8")),
}
UNSUPPORTED = {
    "a value contains itself": zip_form(b"]q\0h\0a"),
    "nested more than 256 deep": zip_form(b"N" + b"\x85" * 129),
    'unknown flag "zero"': zip_form(tensor(storage(4), 0, [4], [1], {"zero": True}), FOUR),
    '"torch.QUInt4x2Storage" cannot be held': zip_form(storage(16, kind="QUInt4x2"), FOUR),
    "no storage": zip_form(plain("name") + b"Q"),
    "a protocol up to 5, found 6": zip_form(b"\x80\x06"),
    "is not Unicode": zip_form(plain("\ud800")),
}


@pytest.mark.parametrize("message", [*CORRUPT, *UNSUPPORTED])
def test_refusals(message):
    with pytest.raises(CorruptFile if message in CORRUPT else UnsupportedFormat) as raised:
        modelkeep.loads((CORRUPT | UNSUPPORTED)[message])
    assert message in str(raised.value)


def test_the_legacy_form_may_have_a_long_pickle():
    notes = [str(number) * 50 for number in range(5000)]
    found = modelkeep.loads(legacy_form(record(notes=plain(notes), weight=storage(4)), FOUR)).fields
    assert (found["notes"], found["weight"].tolist()) == (notes, [0, 1, 2, 3])
