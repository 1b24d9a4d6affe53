"""`convert` and `diff` on paths."""

import modelkeep
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

WEIGHTS = {"a.weight": np.ones(2, "f4"), "a.bias": np.zeros(1, "f4")}
XOR = {"layers": [{"type": name} for name in ("Linear", "ReLU", "Linear", "Sigmoid")]}


def test_convert_takes_the_options_of_save_and_load(fixtures, tmp_path):
    grx = fixtures / "grx/1/xor_mlp.grx"
    modelkeep.convert(grx, tmp_path / "net.safetensors", reading={"architecture": XOR})
    assert modelkeep.load(tmp_path / "net.safetensors").kind == "network"
    modelkeep.convert(tmp_path / "net.safetensors", tmp_path / "back", format="grx")
    assert (tmp_path / "back").read_bytes() == grx.read_bytes()
    with pytest.raises(TypeError, match="unknown option 'durable'"):
        modelkeep.convert(grx, tmp_path / "net.safetensors", reading={"durable": False})


def test_a_plain_conversion_recovers_a_file_that_another_program_saved_again(tmp_path):
    ours, again, plain = (tmp_path / f"{name}.safetensors" for name in ("ours", "again", "plain"))
    modelkeep.save(WEIGHTS, ours)
    with safe_open(ours, "np") as opened:
        save_file(WEIGHTS | {"more": np.ones(1)}, again, opened.metadata())
    with pytest.warns(modelkeep.ModelWarning):
        modelkeep.convert(again, plain, plain=True)
    assert not modelkeep.verify(plain).checksummed
    assert [found.field for found in modelkeep.diff(ours, plain)] == ["tensors.more"]


def test_the_same_arrays_agree_whichever_program_saved_them(tmp_path):
    theirs, flat, nested = (tmp_path / f"{name}.safetensors" for name in ("theirs", "flat", "nested"))
    save_file(WEIGHTS, theirs, {"format": "pt"})
    modelkeep.save(WEIGHTS, flat)
    modelkeep.save({"a": {"bias": WEIGHTS["a.bias"], "weight": WEIGHTS["a.weight"]}}, nested)
    np.savez_compressed(tmp_path / "numpy.npz", **WEIGHTS)
    for other in (flat, str(nested), tmp_path / "numpy.npz", modelkeep.load(flat), WEIGHTS):
        assert modelkeep.diff(theirs, other) == modelkeep.diff(other, theirs) == []

    modelkeep.save(WEIGHTS | {"a.weight": np.array([1, 1.5], "f4")}, flat)
    [found] = modelkeep.diff(theirs, flat)
    assert (found.field, found.largest) == ("tensors.a.weight", 0.5)
    assert modelkeep.diff(theirs, flat, atol=0.5) == []


def test_diff_takes_reading_options_only_for_paths(fixtures):
    grx = fixtures / "grx/1/xor_mlp.grx"
    assert modelkeep.diff(modelkeep.load(grx, architecture=XOR), grx, architecture=XOR) == []
    with pytest.raises(TypeError, match="neither argument is a path"):
        modelkeep.diff(WEIGHTS, WEIGHTS, format="grx")


@pytest.mark.parametrize("export", ["json", "csv"])
def test_an_export_replaces_an_empty_file(tmp_path, export):
    state = {"epoch": 3}
    empty, new = tmp_path / f"empty.{export}", tmp_path / f"new.{export}"
    empty.touch()
    modelkeep.save(state, empty)
    modelkeep.save(state, new)
    assert empty.read_text() == new.read_text()
    assert "epoch" in empty.read_text()


def test_a_csv_export_names_the_tensor_that_another_is_tied_to(tmp_path):
    state = {"a": {"w": np.array([7.0])}, "b": modelkeep.Tagged("modelkeep.tied", [0, "a", "w"])}
    modelkeep.save(state, tmp_path / "tied.csv")
    assert (tmp_path / "tied.csv").read_text().splitlines()[2:] == ["a.w[0],7.0", "b,a.w"]
