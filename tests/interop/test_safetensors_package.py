"""The real safetensors package reads our files, and we read its."""

import json
import resource
import struct
import subprocess

import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save_file

NUMPY_DTYPES = ["bool", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8"]
OTHER_DTYPES = {
    "BF16": 16,
    "F8_E4M3": 8,
    "F8_E5M2": 8,
    "F8_E8M0": 8,
    "F8_E4M3FNUZ": 8,
    "F8_E5M2FNUZ": 8,
    "F6_E2M3": 6,
    "F6_E3M2": 6,
    "F4": 4,
}


def container(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def as_the_package_reads(path):
    return {
        name: (view["dtype"], view["shape"], bytes(view["data"]))
        for name, view in safetensors.deserialize(path.read_bytes())
    }


def test_its_file_keeps_every_name_value_and_metadata_entry(command, tmp_path):
    arrays = {f"model.{dtype}/é #2": np.arange(6).reshape(2, 3).astype(dtype) for dtype in NUMPY_DTYPES}
    arrays |= {"": np.array(np.nan), "empty": np.zeros((0, 4), "f4"), 'q"\\\n': np.array([2**64 - 1], "u8")}
    metadata = {"format": "np", "note": 'two\n"lines" 日本'}
    theirs, ours = tmp_path / "theirs.safetensors", tmp_path / "ours.safetensors"
    save_file(arrays, theirs, metadata)
    assert "structure valid, no checksum" in command("verify", theirs).stdout

    command("convert", theirs, ours)
    assert "checksums verified" in command("verify", ours).stdout
    assert as_the_package_reads(ours) == as_the_package_reads(theirs)
    with safetensors.safe_open(ours, "np") as opened:
        assert opened.metadata().items() >= metadata.items()

    command("convert", theirs, tmp_path / "values.json")
    exported = json.loads((tmp_path / "values.json").read_text())["fields"]["tensors"]
    for dtype in NUMPY_DTYPES[:-1]:
        assert exported[f"model.{dtype}/é #2"]["values"] == arrays[f"model.{dtype}/é #2"].tolist()


def test_dtypes_that_numpy_lacks_and_unaligned_data_survive(command, tmp_path):
    header, data = {}, b""
    for dtype, bits in {**OTHER_DTYPES, "U8": 8, "F64": 64}.items():
        count = 3 if dtype == "U8" else 4
        end = len(data) + count * bits // 8
        header[dtype] = {"dtype": dtype, "shape": [count], "data_offsets": [len(data), end]}
        data = bytes(range(end))
    assert header["F64"]["data_offsets"][0] % 8 != 0
    theirs, ours = tmp_path / "theirs.safetensors", tmp_path / "ours.safetensors"
    theirs.write_bytes(container(header, data))
    command("convert", theirs, ours)
    assert as_the_package_reads(ours) == as_the_package_reads(theirs)


def test_it_opens_the_file_of_every_kind(command, fixtures):
    paths = sorted((fixtures / "portable/v1").rglob("*.safetensors"))
    assert paths
    for path in paths:
        with safetensors.safe_open(path, "np") as opened:
            description = json.loads(opened.metadata()["modelkeep"])
            assert description["kind"] == path.stem.partition("-")[0]
            assert sorted(description["checksums"]) == sorted(opened.keys())


def test_a_file_that_it_rewrote_opens_unless_our_stale_entries_were_copied(command, fixtures, tmp_path):
    original, copy = fixtures / "portable/v1/record.safetensors", tmp_path / "copy.safetensors"
    save_file(load_file(original), copy)
    command("verify", copy)
    with safetensors.safe_open(original, "np") as opened:
        save_file({"other": np.zeros(1)}, copy, opened.metadata())
    assert "header" in command("verify", copy, status=1).stdout


def test_verify_and_inspect_need_far_less_memory_than_the_file(command, tmp_path):
    path, size = tmp_path / "sparse.safetensors", 512 << 20
    with path.open("wb") as file:
        file.write(container({"w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}))
        file.truncate(file.tell() + size)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (64 << 20, 64 << 20))

    command("verify", path, "--threads", 2, preexec_fn=cap)
    assert "w: u8 [536870912], 512.0 MiB" in command("inspect", path, preexec_fn=cap).stdout


@pytest.mark.slow
def test_a_tensor_over_4_gib(build, command, tmp_path):
    path = tmp_path / "huge.safetensors"
    try:
        subprocess.run([build / "interop_huge_tensor", path], check=True)
        with safetensors.safe_open(path, "np") as opened:
            huge = opened.get_slice("huge")
            assert huge.get_shape() == [2**32 + 5]
            assert [huge[at : at + 1].item() for at in (0, 2**31, 2**32, 2**32 + 4)] == [1, 2, 0, 3]
            assert opened.get_tensor("after").tolist() == [4, 5]
        assert "header verified" in command("inspect", path).stdout
        command("verify", path)
        with path.open("r+b") as file:
            file.seek(-4, 2)
            file.write(b"\x01")
        assert 'tensor "huge": damaged' in command("verify", path, status=1).stdout
    finally:
        path.unlink(missing_ok=True)
