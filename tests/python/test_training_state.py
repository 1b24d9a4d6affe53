"""The types and names of a training run's state, where PyTorch is absent. tests/interop has the real one."""

import datetime
import json
import random
import sys
from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import ml_dtypes
import modelkeep
import numpy as np
import pytest
import safetensors
from modelkeep import Tagged

PARIS = ZoneInfo("Europe/Paris")


@pytest.fixture(autouse=True)
def without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


@pytest.fixture
def frozen(fixtures):
    return fixtures / "state" / "every-tag.safetensors"


def round_trip(value):
    return modelkeep.loads(modelkeep.dumps({"value": value}))["value"]


def stored_names(state):
    data = modelkeep.dumps(state)
    return list(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]))[1:]


@pytest.mark.parametrize(("value", "tag"), [({3: "cat"}, "dict"), (OrderedDict(rate=0.1), "ordered_dict")])
def test_a_dict_with_no_array_to_name_keeps_the_tag_of_release_0_1(value, tag):
    saved = modelkeep.dumps({"value": value})
    assert saved == modelkeep.dumps({"value": modelkeep.Tagged(tag, [list(pair) for pair in value.items()])})


@pytest.mark.parametrize(
    "value",
    [
        [Counter([10, 20, 20]), Counter("aab"), Counter(), Counter({(1, 2): -1})],
        [defaultdict(factory, {1: 2}) for factory in (None, list, dict, set, int, float, Counter)],
        [OrderedDict(), OrderedDict({2: 0, 1: 0}), OrderedDict({2: 0, "2": 1})],
        [{-(2**63): 0, 2**63 - 1: 1}, {2**63: 0}, {True: 0}],
        [Namespace(rate=0.5, **{"inner": Namespace(), "a-b": (1,)}), SimpleNamespace(name="run")],
        [datetime.date.min, datetime.datetime.max, datetime.time(1, 2, 3, 4), datetime.timedelta.min],
        [datetime.datetime(2024, 10, 27, 2, 30, tzinfo=PARIS, fold=fold) for fold in (0, 1)],
        [datetime.datetime(2024, 1, 1, fold=1), datetime.time(1, tzinfo=PARIS), datetime.time(fold=1)],
        datetime.datetime(2024, 1, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=1), "CET")),
        datetime.datetime(2024, 1, 1, tzinfo=datetime.timezone(-datetime.timedelta(seconds=61))),
        Tagged("pickle.object", {"callable": "os.system", "args": [("true",)]}),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_values_come_back_with_their_types(value):
    assert repr(round_trip(value)) == repr(value)


def test_random_generators_continue_in_the_middle_of_a_pair_of_gaussians():
    for generator in (random.Random(1), np.random.RandomState(1), np.random.RandomState(np.random.PCG64(1))):
        draw = "gauss" if isinstance(generator, random.Random) else "normal"
        getattr(generator, draw)(0, 1)
        streams = [getattr(each, draw) for each in (round_trip(generator), generator)]
        assert [streams[0](0, 1) for _ in range(3)] == [streams[1](0, 1) for _ in range(3)]


def test_a_zone_that_is_unknown_here_keeps_the_instant():
    found = round_trip(
        Tagged("python.datetime", {"iso": "2024-01-01T00:00:00+03:00", "zone": "Mars/Tharsis"})
    )
    assert found == datetime.datetime(2023, 12, 31, 21, tzinfo=datetime.UTC)


def test_arrays_are_named_by_their_keys():
    one = np.ones(1)
    state = {
        "model": OrderedDict({"encoder.weight": one}),
        "state": {7: {"mean": one}},
        "args": Namespace(a=one),
    }
    assert stored_names(state) == ["model.encoder.weight", "state.7.mean", "args.a"]


@pytest.mark.parametrize("metadata", [OrderedDict({"": {"version": 2}, "a": {"b": (1,)}}), {"a": 1}])
def test_a_state_dicts_metadata_is_kept_and_is_no_entry(metadata):
    state = OrderedDict(b=1, __attributes__=2)
    state._metadata = metadata
    model = modelkeep.loads(modelkeep.dumps(state))
    assert model.keys() == ["b", "__attributes__"]
    for found in (model.fields, round_trip(state)):
        assert (repr(found), repr(found._metadata)) == (repr(state), repr(metadata))


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"m": OrderedDict(weight=object())}, "m.weight: cannot save a object"),
        ({"state": {7: {"step": object()}}}, "state.7.step: cannot save a object"),
        ({"m": {(1, 2): [object()]}}, r"m.\(1, 2\).0: cannot save a object"),
        ({"args": Namespace(hook=len)}, "args.hook: cannot save a builtin"),
        ({"d": defaultdict(lambda: 1)}, "d: cannot save a defaultdict whose factory is code of your own"),
        ({"at": datetime.time(tzinfo=datetime.tzinfo())}, "at: cannot save a time whose zone is a tzinfo"),
    ],
)
def test_a_refusal_names_the_users_own_keys(state, message):
    with pytest.raises(modelkeep.InvalidInput, match=f"^{message}"):
        modelkeep.dumps(state)


@pytest.mark.parametrize(
    ("tag", "content"),
    [
        ("python.int_keys", {"1": 0, "01": 1}),
        ("python.counter", [1]),
        ("python.datetime", {"iso": "2024-01-01T00:00:00+00:00", "zone": "../zone"}),
        ("python.timedelta", [10**10]),
        ("python.random", (3, (0,) * 624 + (625,), None)),
        (
            "numpy.random_state",
            {"bit_generator": "MT19937", "state": {"key": np.ones(624, "u4"), "pos": 625}},
        ),
        ("torch.complex", np.ones(3)),
    ],
)
def test_a_malformed_tagged_value_is_a_corrupt_file(tag, content):
    with pytest.raises(modelkeep.CorruptFile, match=f"a stored {tag}"):
        round_trip(Tagged(tag, content))


def test_pytorchs_tensors_come_back_as_numpy_arrays(frozen):
    state = modelkeep.load(frozen).fields
    model, tensors = state["model"], state["tensors"]
    assert model["head.weight"].tolist() == np.arange(12).reshape(4, 3).tolist()
    assert np.shares_memory(model["head.weight"], model["embedding.weight"])
    assert model._metadata["norm"] == {"version": 2}
    assert state["optimizer"]["state"][7]["step"] == 2
    for name, dtype, values in [
        ("bfloat16", ml_dtypes.bfloat16, [0, 1, 2]),
        ("float8", ml_dtypes.float8_e4m3fn, [0, 1, 2]),
        ("mask", bool, [False, True]),
        ("complex128", np.complex128, [1 - 2j]),
        ("complex32", np.complex64, [1 + 2j]),
        ("channels_last", np.float32, np.arange(8).reshape(1, 2, 2, 2).tolist()),
        *((name, np.float32, [0, 1]) for name in ("parameter", "same_parameter", "frozen", "leaf")),
    ]:
        assert (tensors[name].dtype, tensors[name].tolist()) == (dtype, values), name
    assert tensors["coo"].value["values"].tolist() == [1, 2, 3]
    assert tensors["quantized"].value["values"].tolist() == [1, 3, 5]
    assert state["torch"] == [(2, 3), Tagged("torch.dtype", "bfloat16"), Tagged("torch.device", "cuda:1")]


def test_the_frozen_file_keeps_pythons_own_types(frozen):
    state = modelkeep.load(frozen)
    assert repr(state["containers"]) == repr(
        [Counter([10, 20, 20]), defaultdict(list, a=[1]), OrderedDict({3: "c", 1: "a"})]
    )
    assert state["settings"] == [Namespace(rate=0.5), SimpleNamespace(name="run")]
    assert [str(date) for date in state["dates"]] == [
        "2024-02-29",
        "12:30:00",
        "2024-02-29 12:30:00+00:00",
        "2024-10-27 02:30:00+01:00",
        "1 day, 0:00:02.000003",
    ]
    assert state["generators"][1].random() == random.Random(1).random()
    assert state["generators"][2].rand() == np.random.RandomState(1).rand()
    assert state["inert"] == Tagged("pickle.global", "os.system")


def test_dicts_that_were_stored_as_pairs_still_open():
    assert repr(round_trip(Tagged("ordered_dict", [["b", 1], ["a", 2]]))) == repr(OrderedDict(b=1, a=2))
    assert round_trip(Tagged("dict", [[7, 1]])) == {7: 1}


def test_load_tensor_takes_the_names_of_release_0_1_in_old_files_and_new(tmp_path):
    arrays = [np.full(2, number) for number in range(3)]
    new = {"model": OrderedDict(weight=arrays[0], bias=arrays[1]), "state": {7: {"mean": arrays[2]}}}
    old = {
        "model": Tagged("ordered_dict", [["weight", arrays[0]], ["bias", arrays[1]]]),
        "state": Tagged("dict", [[7, {"mean": arrays[2]}]]),
    }
    names = ["model.0.1", "model.1.1", "state.0.1.mean"]
    assert stored_names(old) == names
    assert modelkeep.diff(old, new) == []
    for state in (old, new):
        modelkeep.save(state, tmp_path / "state.safetensors", durable=False)
        assert [modelkeep.load_tensor(tmp_path / "state.safetensors", name)[0] for name in names] == [0, 1, 2]


def test_an_old_name_never_comes_to_mean_another_array(tmp_path):
    state = {"d": {5: np.zeros(1), 0: [np.ones(1), np.ones(1)]}}
    modelkeep.save(state, tmp_path / "state.safetensors", durable=False)
    assert modelkeep.load_tensor(tmp_path / "state.safetensors", "d.0.1") == 0
    assert repr(modelkeep.load(tmp_path / "state.safetensors").fields) == repr(state)


def test_a_tied_name_is_read_shown_and_converted_like_any_other(frozen, command, tmp_path):
    expected = np.arange(12).reshape(4, 3).tolist()
    assert modelkeep.load_tensor(frozen, "model.head.weight").tolist() == expected
    assert 'head.weight (tied): "model.embedding.weight"' in command("inspect", frozen).stdout

    command("convert", frozen, tmp_path / "copy.safetensors")
    assert modelkeep.load(tmp_path / "copy.safetensors") == modelkeep.load(frozen)
    command("convert", "--plain", frozen, tmp_path / "plain.safetensors")
    with safetensors.safe_open(tmp_path / "plain.safetensors", "np") as plain:
        for name in ("model.embedding.weight", "model.head.weight"):
            assert plain.get_tensor(name).tolist() == expected


def test_diff_compares_a_tied_name_by_its_values(command, tmp_path):
    states = {
        "tied": {"a": np.ones(2), "b": Tagged("modelkeep.tied", [0, "a"])},
        "equal": {"a": np.ones(2), "b": np.ones(2)},
        "other": {"a": np.ones(2), "b": np.zeros(2)},
    }
    paths = {name: tmp_path / f"{name}.safetensors" for name in states}
    for name, state in states.items():
        modelkeep.save(state, paths[name], durable=False)
    command("diff", paths["tied"], paths["equal"])
    assert "b: 2 of 2 values differ" in command("diff", paths["tied"], paths["other"], status=1).stdout
    assert [difference.field for difference in modelkeep.diff(states["tied"], states["other"])] == ["b"]


def test_a_tie_to_nothing_is_refused():
    with pytest.raises(modelkeep.InvalidInput, match="b: this is tied to a tensor that is not there"):
        modelkeep.dumps({"b": Tagged("modelkeep.tied", [0, "a"])})
