"""`convert` and `diff` on paths."""

import modelkeep
import numpy as np
import pytest
from safetensors.numpy import save_file

WEIGHTS = {"a.weight": np.ones(2, "f4"), "a.bias": np.zeros(1, "f4")}


def test_convert_takes_the_options_of_save_and_load(fixtures, tmp_path):
    grx = fixtures / "grx/1/xor_mlp.grx"
    modelkeep.convert(grx, tmp_path / "net.safetensors", reading={"architecture": grx.with_suffix(".json")})
    assert modelkeep.load(tmp_path / "net.safetensors").kind == "network"
    modelkeep.convert(tmp_path / "net.safetensors", tmp_path / "back", format="grx")
    assert (tmp_path / "back").read_bytes() == grx.read_bytes()
    with pytest.raises(TypeError, match="unknown option 'durable'"):
        modelkeep.convert(grx, tmp_path / "net.safetensors", reading={"durable": False})


def test_the_same_arrays_agree_whichever_program_saved_them(tmp_path):
    theirs, flat, nested = (tmp_path / f"{name}.safetensors" for name in ("theirs", "flat", "nested"))
    save_file(WEIGHTS, theirs, {"format": "pt"})
    modelkeep.save(WEIGHTS, flat)
    modelkeep.save({"a": {"bias": WEIGHTS["a.bias"], "weight": WEIGHTS["a.weight"]}}, nested)
    for other in (flat, str(nested), modelkeep.load(flat), WEIGHTS):
        assert modelkeep.diff(theirs, other) == modelkeep.diff(other, theirs) == []

    modelkeep.save(WEIGHTS | {"a.weight": np.array([1, 1.5], "f4")}, flat)
    [found] = modelkeep.diff(theirs, flat)
    assert (found.field, found.largest) == ("tensors.a.weight", 0.5)
    assert modelkeep.diff(theirs, flat, atol=0.5) == []


def test_diff_takes_reading_options_only_for_paths(fixtures):
    grx = fixtures / "grx/1/xor_mlp.grx"
    architecture = grx.with_suffix(".json")
    assert modelkeep.diff(modelkeep.load(grx, architecture=architecture), grx, architecture=architecture) == []
    with pytest.raises(TypeError, match="neither argument is a path"):
        modelkeep.diff(WEIGHTS, WEIGHTS, format="grx")
