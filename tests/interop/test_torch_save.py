"""What the real torch.save writes opens as what the real torch.load finds."""

import io
import os
import warnings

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

pytestmark = pytest.mark.slow

FORMS = {
    "zip": {},
    "protocol 4": {"pickle_protocol": 4},
    "protocol 5": {"pickle_protocol": 5},
    "legacy": {"_use_new_zipfile_serialization": False},
    "legacy, protocol 4": {"_use_new_zipfile_serialization": False, "pickle_protocol": 4},
}


def torch_bytes(value, **options):
    stream = io.BytesIO()
    torch.save(value, stream, **options)
    return stream.getvalue()


def opened(value, **options):
    """Fails on a warning, such as that of a global which is not known."""
    content = torch_bytes(value, **options)
    with warnings.catch_warnings(action="error"):
        return modelkeep.loads(content)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", FORMS)
def test_a_file_opens_as_the_state_would_have_been_saved(form):
    state = state_with_every_tag()
    del state["inert"], state["dates"][3]
    model = opened(state, **FORMS[form])
    assert exactly(model.fields) == exactly(state)
    assert modelkeep.dumps(model) == modelkeep.dumps(state)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_dtype_in_every_layout():
    storable = {*torch.storage._new_dtypes(), *torch.storage._dtype_to_storage_type_map()}
    tensors = views_of_noise(dtype for dtype in storable if not str(dtype).startswith("torch.q"))
    assert len(tensors) > 25
    model = opened(tensors)
    assert exactly(model.fields) == exactly(tensors)
    assert model == modelkeep.Model("record", tensors)


def test_conjugates_and_negations():
    numbers = [torch.randn(3, 2, dtype=dtype) for dtype in (torch.complex64, torch.complex128)]
    tensors = [
        view
        for each in numbers
        for view in (each, each.conj(), each.conj().t(), each._neg_view(), each.conj()._neg_view())
    ]
    tensors += [
        counting(4, dtype=dtype)._neg_view()
        for dtype in (torch.int8, torch.int64, torch.bfloat16, torch.float64)
    ]
    for found, expected in zip(opened(tensors)["value"], tensors, strict=True):
        assert found.dtype == expected.dtype
        assert torch.equal(found, expected)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 30)), max_size=5), st.integers(0, 50))
def test_any_view(axes, offset):
    base = counting(1000)
    view = base.as_strided([extent for extent, _ in axes], [stride for _, stride in axes], offset)
    state = {"view": view, "base": base, "again": view}
    assert exactly(opened(state).fields) == exactly(state)
    assert opened(state) == modelkeep.Model("record", state)


def training():
    torch.manual_seed(0)
    network = TiedNetwork()
    optimizer = torch.optim.AdamW(network.parameters())
    return {
        "model": network,
        "optimizer": optimizer,
        "scheduler": torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 4]),
    }


def train(parts, steps):
    for _ in range(steps):
        parts["optimizer"].zero_grad()
        parts["model"](torch.arange(4)).pow(3).sum().backward()
        parts["optimizer"].step()
        parts["scheduler"].step()
    return {name: part.state_dict() for name, part in parts.items()}


@pytest.mark.parametrize("converted", [False, True])
def test_training_resumes_bit_for_bit(tmp_path, command, converted):
    original, resumed, path = training(), training(), tmp_path / "last.ckpt"
    torch.save(train(original, 3), path)
    if converted:
        command("convert", path, path := tmp_path / "last.safetensors")
    for name, state in modelkeep.load(path).fields.items():
        resumed[name].load_state_dict(state)
    assert exactly(train(resumed, 3)) == exactly(train(original, 3))


def test_a_state_dict_becomes_a_safetensors_file_of_its_own_names(tmp_path, command):
    network = nn.TransformerEncoderLayer(8, 2, 16)
    torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    command("convert", tmp_path / "pytorch_model.bin", tmp_path / "model.safetensors")
    found = safetensors.torch.load_file(tmp_path / "model.safetensors")
    assert exactly(sorted(found.items())) == exactly(sorted(network.state_dict().items()))
    network.load_state_dict(modelkeep.load(tmp_path / "pytorch_model.bin").fields)


@pytest.mark.parametrize("form", FORMS)
def test_a_whole_module_is_inert_data_with_its_weights(form):
    network = nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 1))
    with pytest.warns(UserWarning, match="not run.*Sequential and torch.nn.modules.linear.Linear"):
        found = modelkeep.loads(torch_bytes(network, **FORMS[form]))["value"]
    layer = found.value["state"]["_modules"]["1"].value
    assert layer["callable"] == "torch.nn.modules.linear.Linear"
    assert torch.equal(layer["state"]["_parameters"]["weight"], network[1].weight)


class Scaled(torch.Tensor):
    pass


@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_tensors_that_are_not_plain_are_inert_and_named():
    odd = {
        "_rebuild_meta_tensor_no_storage": torch.empty(2, device="meta"),
        "_rebuild_nested_tensor": torch.nested.nested_tensor([counting(1), counting(2)]),
        "Scaled": counting(2).as_subclass(Scaled),
    }
    for name, tensor in odd.items():
        with pytest.warns(UserWarning, match=f"not run.*{name}$"):
            found = modelkeep.loads(torch_bytes(tensor))["value"]
        assert found.value["callable"].endswith(name)
    assert torch.equal(found.value["args"][0], counting(2))


def test_a_tensors_own_attributes_are_left_out_with_a_warning():
    tensors = [counting(2), nn.Parameter(counting(2))]
    for tensor in tensors:
        tensor.note = "mine"
        with pytest.warns(UserWarning, match="attributes"):
            assert exactly(modelkeep.loads(torch_bytes(tensor))["value"]) == exactly(tensor)


def test_a_file_without_crcs_opens_unchecked(tmp_path):
    torch.serialization.set_crc32_options(False)
    try:
        torch.save({"a": counting(3)}, tmp_path / "a.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    assert not modelkeep.verify(tmp_path / "a.pt").checksummed
    assert torch.equal(modelkeep.load(tmp_path / "a.pt")["a"], counting(3))


@pytest.mark.slow
def test_an_entry_and_an_offset_past_4_gib(tmp_path):
    huge = torch.zeros(2**32 + 5, dtype=torch.uint8)
    huge[-3:] = 7
    torch.save({"tail": huge[-4:], "after": counting(3)}, tmp_path / "huge.pt")
    try:
        assert modelkeep.verify(tmp_path / "huge.pt").checksummed
        assert np.array_equal(modelkeep.load_tensor(tmp_path / "huge.pt", "tail"), [0, 7, 7, 7])
        assert np.array_equal(modelkeep.load_tensor(tmp_path / "huge.pt", "after"), [0, 1, 2])
    finally:
        os.remove(tmp_path / "huge.pt")
