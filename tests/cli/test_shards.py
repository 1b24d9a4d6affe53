"""Shards and plain files, from the command and from Python, beside the real safetensors package."""

import json
import resource
import subprocess

import fsspec
import modelkeep
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

ARRAYS = {f"layer.{i}.weight": np.full((4, 4), i, "f4") for i in range(5)}


def write_as_the_hub_does(folder, groups):
    folder.mkdir()
    weight_map = {}
    for number, names in enumerate(groups, 1):
        file = f"model-{number:05}-of-{len(groups):05}.safetensors"
        save_file({name: ARRAYS[name] for name in names}, folder / file, {"format": "pt"})
        weight_map |= dict.fromkeys(names, file)
    index = {"metadata": {"total_size": 320}, "weight_map": weight_map}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2, sort_keys=True))
    return folder


def read_as_the_hub_does(folder):
    weight_map = json.loads((folder / "model.safetensors.index.json").read_text())["weight_map"]
    for file in weight_map.values():
        with safe_open(folder / file, "np") as opened:
            assert opened.metadata()["format"] == "pt"
    return {name: load_file(folder / file)[name] for name, file in weight_map.items()}


@pytest.fixture
def hub(tmp_path):
    names = list(ARRAYS)
    return write_as_the_hub_does(tmp_path / "hub", [names[1::2], names[::2]])


def test_the_hubs_shards_open_as_one_file_would(command, hub, tmp_path):
    single = tmp_path / "single"
    single.mkdir()
    save_file(ARRAYS, single / "model.safetensors", {"format": "pt"})
    for path in (hub, hub / "model.safetensors.index.json", single):
        np.testing.assert_equal(
            modelkeep.load(path).fields, {"tensors": ARRAYS, "metadata": {"format": "pt"}}
        )
        assert modelkeep.load_tensor(path, "layer.3.weight")[0, 0] == 3
        assert "layer.4.weight" in command("inspect", path, "--stats").stdout
        assert "no checksum" in command("verify", path).stdout
        command("diff", path, single / "model.safetensors")


@pytest.mark.parametrize("plain", [False, True])
def test_written_shards_read_as_the_hub_does(command, hub, tmp_path, plain):
    (hub / "config.json").write_text("{}")
    command("convert", hub, hub, "--shard-size", "128", *["--plain"] * plain)
    modelkeep.save(ARRAYS, tmp_path / "state", shard_size=128, plain=plain)
    for folder in (hub, tmp_path / "state"):
        np.testing.assert_equal(read_as_the_hub_does(folder), ARRAYS)
        assert len(list(folder.glob("*.safetensors"))) == 3
        assert modelkeep.verify(folder).checksummed != plain
        assert any(b"modelkeep" in file.read_bytes() for file in folder.iterdir()) != plain
    assert (hub / "config.json").read_text() == "{}"


def test_an_index_may_be_laid_out_anew(tmp_path):
    state = {"z": np.ones(3), "rate": 1.0, "a": (np.arange(2), b"bytes")}
    modelkeep.save(state, tmp_path, shard_size="8B")
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps(json.loads(index.read_text()), sort_keys=True))
    assert repr(modelkeep.load(tmp_path).fields) == repr(state)


def test_shards_go_to_an_object_store_and_back():
    for step in range(3):
        state = ARRAYS | {"step": step}
        modelkeep.save(state, "memory://shards/model", shard_size=128)
        np.testing.assert_equal(modelkeep.load("memory://shards/model").fields, state)
    assert len(fsspec.filesystem("memory").ls("shards/model")) == 4


def test_wrong_usage_is_refused(command, hub, tmp_path):
    assert (
        "expected a size" in command("convert", hub, tmp_path / "a", "--shard-size", "5G B", status=2).stderr
    )
    command("convert", hub, "-", "--to", "safetensors", "--shard-size", "1GB", status=2)
    assert (
        "path of a folder"
        in command("convert", hub, tmp_path / "a.safetensors", "--shard-size", "1", status=1).stderr
    )
    command("convert", hub, hub / "model.safetensors.index.json", status=1)
    with pytest.raises(modelkeep.InvalidInput, match="expected a size"):
        modelkeep.save(ARRAYS, tmp_path / "a", shard_size=0)
    with pytest.raises(modelkeep.InvalidInput, match="folder"), (tmp_path / "b").open("wb") as file:
        modelkeep.save(ARRAYS, file, shard_size=1)
    np.testing.assert_equal(read_as_the_hub_does(hub), ARRAYS)


def test_a_file_that_the_package_saved_again_is_recovered(command, tmp_path):
    ours, theirs, out = (tmp_path / f"{name}.safetensors" for name in ("ours", "theirs", "out"))
    modelkeep.save(ARRAYS, ours)
    changed = ARRAYS | {"layer.2.weight": np.zeros(1, "f4")}
    with safe_open(ours, "np") as opened:
        save_file(changed, theirs, opened.metadata())
    assert "convert --plain" in command("convert", theirs, out, status=1).stderr
    warning = command("convert", theirs, out, "--plain").stderr
    assert warning.count("4 of 5 arrays") == 1
    assert 'damaged: "layer.2.weight";' in warning
    np.testing.assert_equal(load_file(out), changed)
    with pytest.warns(modelkeep.ModelWarning, match="4 of 5 arrays"):
        recovered = modelkeep.load(theirs, recover=True)
    assert modelkeep.dumps(recovered, plain=True) == out.read_bytes()


def test_both_directions_need_less_memory_than_one_shard(build, tmp_path):
    size, whole, shards = 96 << 20, tmp_path / "whole.safetensors", tmp_path / "shards"
    entries = {
        name: {"dtype": "U8", "shape": [size], "data_offsets": [i * size, (i + 1) * size]}
        for i, name in enumerate("ab")
    }
    header = json.dumps(entries).encode()
    with whole.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.truncate(file.tell() + 2 * size)

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (64 << 20, 64 << 20))

    for arguments in (
        ["convert", whole, shards, "--shard-size", "100MiB"],
        ["verify", shards],
        ["diff", whole, shards],
        ["convert", shards, whole, "--plain"],
    ):
        subprocess.run([build / "modelkeep", *arguments, "--threads", "2"], preexec_fn=limit, check=True)
    assert len(list(shards.iterdir())) == 3
