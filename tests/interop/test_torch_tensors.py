"""PyTorch's tensors come back as they were, whatever their dtype, strides or device."""

import copy
import json
import subprocess
import sys

import modelkeep
import numpy as np
import pytest

pytest.importorskip("torch")

import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch_states import TiedNetwork, counting, exactly, state_with_every_tag, views_of_noise

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

DTYPES = sorted({dtype for dtype in vars(torch).values() if isinstance(dtype, torch.dtype)}, key=str)
UNQUANTIZED = [dtype for dtype in DTYPES if not str(dtype).startswith("torch.q")]


@pytest.fixture(params=["fields", "item", "mapped", "resume", "older PyTorch"])
def round_trip(request, tmp_path, monkeypatch):
    """Each way for a value to go out and come back. A state's first tensor never takes the fast path."""
    if request.param == "older PyTorch":
        monkeypatch.setattr(torch.Tensor, "__dlpack_c_exchange_api__", None, raising=False)

    def through_a_file(value):
        if request.param == "resume":
            with modelkeep.Checkpoints(tmp_path) as checkpoints:
                checkpoints.save_async({"first": counting(1), "value": value}, 1)
                return checkpoints.resume().state["value"]
        modelkeep.save({"first": counting(1), "value": value}, tmp_path / "state.safetensors", durable=False)
        model = modelkeep.load(tmp_path / "state.safetensors", map=request.param == "mapped")
        return model["value"] if request.param == "item" else model.fields["value"]

    return through_a_file


def through_bytes(state):
    return modelkeep.loads(modelkeep.dumps(state)).fields


def stored_names(data):
    return list(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]))[1:]


def test_every_dtype_keeps_its_bits_in_every_layout(round_trip):
    tensors = views_of_noise(UNQUANTIZED)
    found = round_trip(tensors)
    for name, views in tensors.items():
        assert exactly(found[name]) == exactly(views), name


def test_a_dense_tensor_keeps_its_strides(round_trip):
    tensors = [counting(2, 3, 4, 5).contiguous(memory_format=torch.channels_last), counting(2, 3).t()]
    tensors += [counting(2, 3, 4, dtype=dtype).permute(2, 0, 1) for dtype in (torch.bfloat16, torch.cdouble)]
    found = round_trip(tensors)
    assert exactly(found) == exactly(tensors)
    assert [tensor.stride() for tensor in found] == [tensor.stride() for tensor in tensors]


def test_lazy_conjugates_and_negations_are_saved_by_value(round_trip):
    for dtype in (torch.complex64, torch.complex128):
        plain = torch.tensor([1 + 2j, 3 - 4j], dtype=dtype)
        views = [plain, plain.conj(), plain.conj().imag, plain.imag, plain._neg_view(), plain[0].conj().imag]
        assert [view.tolist() for view in round_trip(views)] == [view.tolist() for view in views]


def test_unaligned_tensors_and_stray_bools_are_saved_by_value(round_trip):
    unaligned = torch.frombuffer(bytearray(range(17)), dtype=torch.int64, offset=1)
    stray = torch.tensor([0, 1, 7], dtype=torch.uint8).view(torch.bool)
    first, second = round_trip([unaligned, stray])
    assert first.tolist() == np.frombuffer(bytes(range(1, 17)), "<i8").tolist()
    assert second.view(torch.uint8).tolist() == [0, 1, 1]


def test_sparse_and_quantized_tensors_come_back(round_trip):
    dense = counting(4, 4)
    scales, zeros = torch.tensor([0.5, 1, 2, 4]), torch.tensor([0, 1, 2, 3])
    tensors = [
        dense.to_sparse(),
        dense.to_sparse(1),
        torch.zeros(3).to_sparse(),
        torch.sparse_coo_tensor([[1, 1, 0]], [1.0, 2.0, 3.0], (2**40,)),
        nn.Parameter(dense.to_sparse()),
        dense.to_sparse_csr(),
        dense.to_sparse_csc(),
        dense.to_sparse_bsr((2, 2)),
        dense.to_sparse_bsc((2, 2)),
        *(torch.quantize_per_tensor(dense, 0.5, 1, dtype) for dtype in set(DTYPES) - set(UNQUANTIZED)),
        torch.quantize_per_tensor(dense, 0.5, 1, torch.qint8).t(),
        torch.quantize_per_tensor(dense[:0], 0.5, 1, torch.qint8),
        torch.quantize_per_channel(dense, scales, zeros, 1, torch.qint8),
        torch.quantize_per_channel(dense, scales, zeros.float(), 0, torch.quint8),
        torch.quantize_per_channel(dense, scales, zeros.float(), 0, torch.quint4x2),
    ]
    for found, tensor in zip(round_trip(tensors), tensors, strict=True):
        assert exactly(found) == exactly(tensor)


def test_a_tensor_on_another_device_comes_back_on_the_cpu(round_trip):
    # The lazy device is the one besides the CPU that every build of PyTorch has.
    backend = pytest.importorskip("torch._lazy.ts_backend")
    if not hasattr(backend, "is_started"):
        backend.init()
        backend.is_started = True
    there = counting(2, 3).to("lazy")
    found = round_trip([there, there, there + 1, there.t()])
    assert exactly(found) == exactly([counting(2, 3), counting(2, 3), counting(2, 3) + 1, counting(2, 3).t()])
    assert found[0] is found[1]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_tied_weights_on_a_gpu_stay_tied(round_trip):
    network = TiedNetwork().cuda()
    found = round_trip(network.state_dict())
    assert exactly(found) == exactly(network.cpu().state_dict())
    assert found["head.weight"] is found["embedding.weight"]


def test_tied_weights_are_stored_once_and_come_back_tied(round_trip):
    state = TiedNetwork().state_dict()
    found = round_trip(state)
    assert exactly(found) == exactly(state)
    assert found["head.weight"] is found["embedding.weight"]
    assert stored_names(modelkeep.dumps(state)) == [name for name in state if name != "head.weight"]


def test_ties_hold_for_parameters_copied_views_and_split_dtypes(round_trip):
    parameter = nn.Parameter(counting(2, 3))
    others = [counting(2, 3).t(), counting(6)[::2], counting(2, dtype=torch.bfloat16), counting(2).cdouble()]
    state = {"first": [parameter, *others], "again": [parameter, *(other.detach() for other in others)]}
    found = round_trip(state | {"data": parameter.detach()})
    assert exactly(found) == exactly(state | {"data": parameter.detach()})
    assert all(first is again for first, again in zip(found["first"], found["again"], strict=True))
    assert found["data"].data_ptr() == found["first"][0].data_ptr()
    assert len(stored_names(modelkeep.dumps(state))) == 5


def test_tied_quantized_weights_are_stored_once():
    weight = torch.quantize_per_tensor(counting(3), 0.5, 1, torch.qint8)
    state = {"first": weight, "again": weight.detach()}
    found = through_bytes(state)
    assert exactly(found) == exactly(state)
    assert found["first"].data_ptr() == found["again"].data_ptr()
    assert stored_names(modelkeep.dumps(state)) == ["first.values"]


def test_ties_cannot_ask_for_a_copy_each():
    def tied(tag):
        return modelkeep.Tagged(tag, modelkeep.Tagged("modelkeep.tied", [0, "array"]))

    found = through_bytes(
        {"array": np.ones((2, 2)), "a": tied("torch.parameter"), "b": tied("torch.parameter")}
    )
    assert found["a"] is found["b"]
    with pytest.raises(modelkeep.CorruptFile, match="tied to one with another order"):
        through_bytes(
            {"array": np.ones((2, 2)), "a": tied("torch.axis_order:1,0"), "b": tied("torch.axis_order:01,0")}
        )


@st.composite
def views(draw):
    shape = draw(st.lists(st.integers(0, 2), max_size=3))
    strides = [draw(st.integers(0, 2)) for _ in shape]
    return draw(st.sampled_from([torch.float32, torch.int32])), shape, strides, draw(st.integers(0, 1))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(views(), max_size=8))
def test_views_of_one_storage_each_keep_their_own_values(layouts):
    storage = counting(8)
    tensors = [storage.view(dtype).as_strided(*layout) for dtype, *layout in layouts]
    assert exactly(through_bytes({"views": tensors})["views"]) == exactly(tensors)


def test_changing_loaded_tensors_never_changes_the_model(tmp_path):
    state = {"weight": counting(3), "half": counting(3, dtype=torch.bfloat16)}
    modelkeep.save(state, tmp_path / "state.safetensors")
    model = modelkeep.load(tmp_path / "state.safetensors", map=True)
    for name in state:
        model.fields[name].add_(1)
        model[name].add_(1)
    assert exactly(model.fields) == exactly(state)


def test_save_async_and_model_take_a_copy_and_leave_the_storage_resizable(tmp_path):
    state = {"first": counting(1 << 20), "second": counting(3)}
    expected = copy.deepcopy(state)
    model = modelkeep.Model("record", state)
    with modelkeep.Checkpoints(tmp_path) as checkpoints:
        checkpoints.save_async(state, 1)
        for tensor in state.values():
            tensor.zero_().untyped_storage().resize_(0)
        assert exactly(checkpoints.resume().state) == exactly(model.fields) == exactly(expected)


def test_numpy_arrays_stay_numpy_before_and_after_a_tensor():
    state = {
        "before": np.ones(2),
        "tensor": counting(2),
        "after": [np.ones(2, "c16"), np.float32(1), np.ones(1)],
    }
    assert exactly(through_bytes(state)) == exactly(state)


def freed():
    tensor = counting(4)[2:]
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.empty(2, device="meta"), "a tensor on the meta device"),
        (lambda: torch.nested.nested_tensor([counting(2), counting(3)]), "a nested tensor"),
        (lambda: counting(2).as_subclass(type("Mine", (torch.Tensor,), {})), "a Mine, which is a subclass"),
        (lambda: nn.LazyLinear(2).weight, "a UninitializedParameter"),
        (lambda: nn.Linear(1, 1), r"a Linear; save its state_dict\(\)"),
        (freed, "a tensor whose storage has been freed"),
    ],
)
def test_what_has_no_stored_form_is_refused_by_its_name(make, message):
    with pytest.raises(modelkeep.InvalidInput, match=f"optimizer.state.7.step: cannot save {message}"):
        modelkeep.dumps({"first": counting(1), "optimizer": {"state": {7: {"step": make()}}}})


def forged_generator():
    state = torch.Generator().get_state()
    state[8:24] = torch.tensor([624, 1, 624, 0], dtype=torch.int32).view(torch.uint8)
    return {"device": "cpu", "state": state}


@pytest.mark.parametrize(
    ("tag", "content"),
    [
        ("torch.parameter", 1),
        ("torch.parameter", counting(2).int()),
        ("torch.complex", counting(3)),
        ("torch.axis_order:0,0", counting(2, 2)),
        ("torch.axis_order:1,0", counting(2)),
        ("torch.view:float64", counting(2)),
        ("torch.view:qint8", counting(2).byte()),
        ("torch.size", ["a"]),
        ("torch.generator", {"device": "cpu", "state": counting(3).byte()}),
        ("torch.generator", forged_generator()),
        ("torch.sparse", {"layout": "load", "shape": [1]}),
        (
            "torch.sparse",
            {"layout": "sparse_coo", "shape": [2], "coalesced": True}
            | {"indices": torch.tensor([[9]]), "values": counting(1)},
        ),
        (
            "torch.quantized",
            {
                "values": counting(1).byte(),
                "scale": 1.0,
                "zero_point": 0,
                "dtype": "quint4x2",
                "shape": [2**40],
            },
        ),
        (
            "torch.quantized",
            {"values": counting(4).byte(), "scale": counting(1), "zero_point": counting(1), "axis": 0},
        ),
    ],
)
def test_a_malformed_tagged_value_is_a_corrupt_file(tag, content):
    with pytest.raises(modelkeep.CorruptFile, match=f"a stored {tag}"):
        through_bytes({"value": modelkeep.Tagged(tag, content)})


def test_a_dtype_that_pytorch_lacks_stays_tagged():
    unknown = [modelkeep.Tagged("torch.dtype", name) for name in ("float1", "load", "_dynamo")]
    assert through_bytes({"dtypes": unknown})["dtypes"] == unknown


def test_the_frozen_file_comes_back_whole_and_its_form_is_still_written(fixtures):
    path, state = fixtures / "state" / "every-tag.safetensors", state_with_every_tag()
    found = modelkeep.load(path).fields
    assert exactly(found) == exactly(state)
    assert modelkeep.Model("record", state) == modelkeep.Model("record", found)
    # The file has records for two dicts of single values, which are now written as pairs.
    for index, tag, named in ((0, "counter", {"10": 1, "20": 2}), (2, "ordered", {"3": "c", "1": "a"})):
        numbered = modelkeep.Tagged("python.int_keys", named)
        state["containers"][index] = modelkeep.Tagged(f"python.{tag}", numbered)
    assert modelkeep.Model("record", state) == modelkeep.load(path)


def test_the_safetensors_library_finds_each_tensor_under_its_own_name():
    state = nn.Sequential(nn.Conv2d(2, 3, 2), nn.BatchNorm2d(3)).bfloat16().state_dict()
    for saved, prefix in ((state, ""), ({"model": state}, "model.")):
        found = safetensors.torch.load(modelkeep.dumps(saved))
        assert {name: exactly(tensor) for name, tensor in found.items()} == {
            prefix + name: exactly(tensor) for name, tensor in state.items()
        }


def test_pytorch_is_imported_only_for_a_value_that_needs_it(fixtures):
    program = """if True:
        import sys, modelkeep, numpy
        modelkeep.loads(modelkeep.dumps({"array": numpy.ones(2)})).fields
        model = modelkeep.load(sys.argv[1])
        model.keys(), modelkeep.inspect(sys.argv[1]), modelkeep.load_tensor(sys.argv[1], "model.norm.bias")
        assert "torch" not in sys.modules
        assert type(model["model"]["norm.bias"]) is sys.modules["torch"].Tensor
    """
    path = fixtures / "state" / "every-tag.safetensors"
    subprocess.run([sys.executable, "-c", program, path], check=True)


def test_a_set_of_tensors_takes_pytorchs(tmp_path):
    grid = torch.arange(6.0).reshape(2, 3)
    tensors = {
        "parameter": nn.Parameter(grid),
        "transposed": grid.bfloat16().T,
        "column": grid[:1, 1],
        "scalar": torch.tensor(3),
        "empty": grid[:0],
        "mask": grid > 2,
        "conjugate": torch.tensor([1 + 2j]).conj(),
    }
    modelkeep.save(modelkeep.Model("tensors", {"tensors": tensors}), tmp_path / "set.safetensors")
    torch.testing.assert_close(
        safetensors.torch.load_file(tmp_path / "set.safetensors"), tensors, rtol=0, atol=0
    )
    for unfit in (grid.to_sparse(), grid.to("meta"), grid.cdouble()):
        with pytest.raises(modelkeep.InvalidInput, match=r"tensors\.w: a model's field takes only a dense"):
            modelkeep.Model("tensors", {"tensors": {"w": unfit}})
