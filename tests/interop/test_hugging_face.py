"""transformers, accelerate, timm and huggingface_hub read what we write, and we read their shards."""

import functools
import http.server
import json
import shutil
import threading
from pathlib import Path

import pytest

pytest.importorskip("transformers")

import accelerate
import huggingface_hub
import modelkeep
import numpy as np
import safetensors.torch
import timm
import torch
import transformers

pytestmark = pytest.mark.slow

LAYOUTS = {
    "portable": ["model.safetensors"],
    "plain": ["model.safetensors", "--plain"],
    "shards": ["", "--shard-size", "12MB"],
    "plain shards": ["", "--shard-size", "12MB", "--plain"],
}


@pytest.fixture(scope="module")
def resnet():
    patterns = ["config.json", "model.safetensors"]
    return Path(huggingface_hub.snapshot_download("timm/resnet18.a1_in1k", allow_patterns=patterns))


def assert_same_state(found, expected):
    assert found.keys() == expected.keys()
    for name, tensor in expected.items():
        assert found[name].dtype == tensor.dtype
        assert torch.equal(found[name], tensor), name


def pretrained(model_class, folder):
    model, report = model_class.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    return model


def small_gpt():
    """Its head is tied to its embedding."""
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_layer=2, n_head=2, n_embd=32, n_positions=16, vocab_size=100)
    return transformers.GPT2LMHeadModel(config).eval()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_converted_resnet_loads_in_transformers_and_accelerate(command, resnet, tmp_path, layout):
    name, *flags = LAYOUTS[layout]
    shutil.copy(resnet / "config.json", tmp_path)
    assert command("convert", resnet, tmp_path / name, *flags).stderr == ""
    command("diff", resnet / "model.safetensors", tmp_path)
    expected = safetensors.torch.load_file(resnet / "model.safetensors")

    wrapped = pretrained(transformers.AutoModelForImageClassification, tmp_path)
    assert_same_state(wrapped.timm_model.state_dict(), expected)
    network = timm.create_model("resnet18")
    accelerate.load_checkpoint_in_model(network, str(tmp_path))
    assert_same_state(network.state_dict(), expected)


def test_the_resnet_comes_back_from_shards_with_the_same_arrays(command, resnet, tmp_path):
    command("convert", resnet, tmp_path / "shards", "--shard-size", "5MB")
    command("convert", tmp_path / "shards", tmp_path / "back.safetensors", "--plain")
    found, expected = (
        (path).read_bytes() for path in (tmp_path / "back.safetensors", resnet / "model.safetensors")
    )
    start, original_start = (8 + int.from_bytes(file[:8], "little") for file in (found, expected))
    assert found[8:start].rstrip() == expected[8:original_start].rstrip()
    assert found[start:] == expected[original_start:]


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("shard_size", [None, "30KB"])
def test_a_saved_state_dict_loads_in_transformers(tmp_path, plain, shard_size):
    model = small_gpt()
    model.config.save_pretrained(tmp_path)
    path = tmp_path if shard_size else tmp_path / "model.safetensors"
    modelkeep.save(model.state_dict(), path, plain=plain, shard_size=shard_size)
    assert_same_state(pretrained(type(model), tmp_path).state_dict(), model.state_dict())
    fresh = type(model)(model.config)
    accelerate.load_checkpoint_in_model(fresh, str(tmp_path))
    assert_same_state(fresh.state_dict(), model.state_dict())
    if plain:
        assert "lm_head.weight" in modelkeep.load(tmp_path)["tensors"]
    else:
        assert_same_state(modelkeep.load(tmp_path).fields, model.state_dict())


@pytest.mark.parametrize("safe", [True, False], ids=["safetensors", "pytorch"])
@pytest.mark.parametrize("max_shard_size", ["30KB", "1GB"])
def test_what_transformers_saves_opens_and_converts(command, tmp_path, safe, max_shard_size):
    model, theirs, ours = small_gpt(), tmp_path / "theirs", tmp_path / "ours"
    model.save_pretrained(theirs, max_shard_size=max_shard_size, safe_serialization=safe)
    assert bool(list(theirs.glob("*.index.json"))) == (max_shard_size == "30KB")
    command("verify", theirs)
    for name, tensor in model.state_dict().items():
        if not (safe and name == "lm_head.weight"):
            np.testing.assert_array_equal(modelkeep.load_tensor(theirs, name), tensor)
    command("convert", theirs, ours, "--shard-size", "50KB")
    command("diff", theirs, ours)
    shutil.copy(theirs / "config.json", ours)
    assert_same_state(pretrained(type(model), ours).state_dict(), model.state_dict())


def test_transformers_may_save_over_our_shards(tmp_path):
    model = small_gpt()
    modelkeep.save(
        {name: -tensor for name, tensor in model.state_dict().items()}, tmp_path, shard_size="30KB"
    )
    model.save_pretrained(tmp_path, max_shard_size="30KB")
    name = "transformer.wte.weight"
    np.testing.assert_array_equal(modelkeep.load(tmp_path)["tensors"][name], model.state_dict()[name])


class RangeHandler(http.server.BaseHTTPRequestHandler):
    """Answers every request with the asked range of one file, as the hub does."""

    def __init__(self, path, *arguments):
        self.file = path
        super().__init__(*arguments)

    def do_GET(self):
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        content = self.file.read_bytes()[first : last + 1]
        self.send_response(206)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def listed_by_the_hubs_client(path):
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(RangeHandler, path)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            api = huggingface_hub.HfApi(endpoint=f"http://127.0.0.1:{server.server_port}", token=False)
            return api.parse_safetensors_file_metadata("some/model", path.name).tensors
        finally:
            server.shutdown()


def test_the_hubs_client_reads_the_header_of_90000_tensors(tmp_path):
    names = [
        f"model.layers.{i // 1500}.mlp.experts.{i // 6 % 250}.down_proj_{i % 6}.weight_scale_inv"
        for i in range(90_000)
    ]
    state, path = (
        {name: torch.full((2, 2), float(i)) for i, name in enumerate(names)},
        tmp_path / "model.safetensors",
    )
    modelkeep.save(state, path, version=1)
    with pytest.raises(huggingface_hub.errors.SafetensorsParsingError, match="too big"):
        listed_by_the_hubs_client(path)
    modelkeep.save(state, path)
    assert list(listed_by_the_hubs_client(path)) == names
    assert_same_state(modelkeep.load(path).fields, state)
    with safetensors.safe_open(path, "pt") as opened:
        assert json.loads(opened.metadata()["modelkeep"])["version"] == 2
        assert opened.get_tensor(names[-1])[0, 0] == 89_999
