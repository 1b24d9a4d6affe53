"""The command on files of PyTorch and NumPy."""

import json
import resource
import shutil
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

sys.path.append(str(Path(__file__).parents[1] / "python"))
from pickles import call, legacy_form, plain, record, storage, tensor, zip_form, zipped


@pytest.fixture
def saved(fixtures):
    return fixtures / "pytorch/2.16"


def test_a_state_dict_converts_under_its_own_names(command, saved, tmp_path):
    expected = json.loads((saved / "pytorch_model.json").read_text())
    command("convert", saved / "pytorch_model.bin", tmp_path / "plain.safetensors", "--plain")
    found = safetensors.numpy.load_file(tmp_path / "plain.safetensors")
    assert {name: [str(a.dtype), list(a.shape), a.tobytes().hex()] for name, a in found.items()} == expected

    command("convert", saved / "pytorch_model.bin", tmp_path / "model.safetensors")
    assert set(safetensors.numpy.load_file(tmp_path / "model.safetensors")) == set(expected) - {"twin.weight"}
    for converted in ("plain", "model"):
        command("diff", saved / "pytorch_model.bin", tmp_path / f"{converted}.safetensors")


def test_a_file_is_known_by_its_content(command, saved, tmp_path):
    for name, said in {"zip": "version zip: checksums verified", "legacy": "version legacy"}.items():
        shutil.copy(saved / f"{name}.pt", tmp_path / "weights")
        assert f"pytorch, record, {said}" in command("verify", tmp_path / "weights").stdout


def test_diff_sees_through_the_packing(command, saved):
    command("diff", saved / "zip.pt", saved / "deflated.pt")
    assert (
        "model.encoder.weight" in command("diff", saved / "zip.pt", saved / "protocol5.pt", status=1).stdout
    )


def test_inspect_shows_what_a_file_would_have_run(command, saved):
    done = command("inspect", saved / "suspect.ckpt")
    assert "\nnot run    posix.system\n" in done.stdout
    assert '"echo this ran"' in done.stdout
    assert json.loads(command("inspect", "--json", saved / "suspect.ckpt").stdout)["not_run"] == [
        "posix.system"
    ]


def test_inspect_shows_what_any_shard_would_have_run(command, tmp_path):
    weight, thrown_away = tensor(storage(1), 0, [1], [1]), call("os.getcwd") + b"0"
    (tmp_path / "a.bin").write_bytes(zip_form(record(a=weight), np.ones(1, "f4")))
    (tmp_path / "b.bin").write_bytes(zip_form(thrown_away + record(b=weight), np.ones(1, "f4")))
    index = {"weight_map": {"a": "a.bin", "b": "b.bin"}}
    (tmp_path / "pytorch_model.bin.index.json").write_text(json.dumps(index))
    assert json.loads(command("inspect", "--json", tmp_path).stdout)["not_run"] == ["os.getcwd"]


def test_verify_names_the_shard_that_is_damaged(command, tmp_path):
    value = np.full(1, 7, "f4")
    sound = zip_form(record(a=tensor(storage(1), 0, [1], [1])), value)
    (tmp_path / "a.bin").write_bytes(sound.replace(value.tobytes(), (value + 1).tobytes()))
    (tmp_path / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": {"a": "a.bin"}}))
    assert "a.bin: byte" in command("verify", tmp_path, status=1).stdout


def test_inspect_lists_every_global_and_escapes_it(command, tmp_path):
    names = [f"module.name{number}" for number in range(40)] + ["os.\x1b[2Jsystem"]
    (tmp_path / "many.pt").write_bytes(zip_form(b"".join(call(name) + b"0" for name in names) + b"}"))
    done = command("inspect", tmp_path / "many.pt")
    assert "[2Jsystem" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


def test_torchscript_is_refused_by_name(command, saved):
    assert "TorchScript archive" in command("inspect", saved.parent / "1.6/script.jit", status=1).stderr


def test_damage_outside_a_view_is_found_and_nothing_is_written(command, saved, tmp_path):
    content = (saved / "small.pt").read_bytes()
    (tmp_path / "bad.pt").write_bytes(content.replace(np.arange(3).tobytes(), np.array([0, 9, 2]).tobytes()))
    assert "expected the CRC-32" in command("verify", tmp_path / "bad.pt", status=1).stdout
    done = command("convert", "bad.pt", "out.safetensors", cwd=tmp_path, status=1)
    assert "bad.pt: byte" in done.stderr
    assert 'tail: the entry "small/data/1" is damaged' in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad.pt"]


def capped(mebibytes, seconds):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes << 20, mebibytes << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    return cap


def doubled(leaf, times):
    return leaf + b"2\x86" * times


def claiming(size, name, ratio=1000):
    """An archive whose one compressed entry says that it is `size` bytes long, `ratio` times too many."""
    noise = np.random.default_rng(0).bytes(size // ratio)
    content = zipped({name: noise}, zipfile.ZIP_DEFLATED)
    return content.replace(struct.pack("<IH", len(noise), len(name)), struct.pack("<IH", size, len(name)))


def overlapping():
    """The directory lists the same bytes under many names."""
    content = zipped({"000.npy": bytes(100_000)})
    start, end = content.index(b"PK\1\2"), content.index(b"PK\5\6")
    directory = b"".join(content[start:end].replace(b"000", b"%03d" % number) for number in range(999))
    return (
        content[:start]
        + directory
        + b"PK\5\6"
        + struct.pack("<4H2IH", 0, 0, 999, 999, len(directory), start, 0)
    )


ONE = np.ones(1, "f4")
GREEDY = {
    "doubled tuples": (lambda: zip_form(doubled(b"N", 100)), "the pickle's values"),
    "doubled text": (lambda: zip_form(doubled(plain("a" * 10_000), 30)), "the pickle's values"),
    "doubled tensors": (lambda: zip_form(doubled(storage(1), 60), ONE), "would take more than"),
    "long names": (
        lambda: zip_form(record(**{"a" * 50_000: doubled(storage(1), 15)}), ONE),
        "would take more than",
    ),
    "expanded view": (lambda: zip_form(tensor(storage(1), 0, [2**20, 2**20], [0, 0]), ONE), "the tensors"),
    "deep lists": (lambda: zip_form(b"]" * 100_000 + b"a" * 99_999), "nested more than 256"),
    "deep calls": (lambda: zip_form(call("a.b") + b")R" * 100_000), "nested more than 256"),
    "memo index": (lambda: zip_form(b"Nr\xff\xff\xff\x7f"), "too large"),
    "long bytes": (lambda: legacy_form(b"\x8e" + struct.pack("<Q", 2**62)), "cut off"),
    "huge storage": (lambda: legacy_form(storage(2**50), ONE), "cut off"),
    "compressed instructions": (
        lambda: zip_form(b"N" * 5_000_000, compression=zipfile.ZIP_DEFLATED),
        "the pickle's values",
    ),
    "compressed digits": (
        lambda: zip_form((b"L" + b"9" * 4000 + b"\n") * 5000, compression=zipfile.ZIP_DEFLATED),
        "the pickle's values",
    ),
    "long compressed pickle": (lambda: claiming(200 << 20, "a/data.pkl"), "the pickle's values"),
    "inflated pickle": (lambda: claiming(2**32 - 2, "a/data.pkl"), "the compressed entries"),
    "inflated array": (lambda: claiming(2**32 - 2, "a.npy"), "the compressed entries"),
    "more than deflate can": (lambda: claiming(60 << 20, "a.npy", 2000), "cannot hold"),
    "overlapping entries": (overlapping, "does not fit in the file"),
}


@pytest.mark.parametrize("name", GREEDY)
def test_a_small_file_cannot_ask_for_much(command, tmp_path, name):
    make, message = GREEDY[name]
    (tmp_path / "file").write_bytes(make())
    done = command("convert", "file", "out.safetensors", cwd=tmp_path, status=1, preexec_fn=capped(512, 2))
    assert message in done.stderr
    assert len(done.stderr) < 2000


def test_tensors_larger_than_memory_stream(command, tmp_path):
    side = 5000
    numbers = np.arange(side * side, dtype="f4")
    views = record(
        rows=tensor(storage(numbers.size), 0, [side, side], [side, 1]),
        columns=tensor(storage(numbers.size), 0, [side, side], [1, side]),
    )
    (tmp_path / "big.pt").write_bytes(zip_form(views, numbers))
    options = {"cwd": tmp_path, "preexec_fn": capped(90, 20)}
    command("verify", "big.pt", "--threads", 2, **options)
    command("convert", "big.pt", "big.safetensors", "--threads", 2, **options)
    found = safetensors.numpy.load_file(tmp_path / "big.safetensors")
    assert np.array_equal(found["rows"].ravel(), numbers)
    assert np.array_equal(found["columns"], found["rows"].T)
