"""GRX files to and from the safetensors package."""

import struct

import numpy as np
from safetensors.numpy import load_file, save_file


def grx_bytes(arrays):
    parts = [b"GRX1\0\0\0\0", struct.pack(">I", len(arrays))]
    for array in arrays:
        parts += [
            struct.pack(f">H{array.ndim}IQ", array.ndim, *array.shape, array.size),
            array.astype("<f8").tobytes(),
        ]
    return b"".join(parts)


def test_order_survives_the_package_which_sorts_by_name(command, tmp_path):
    random = np.random.default_rng(5)
    arrays = [random.normal(size=(12 - index, 2)) for index in range(12)]
    (tmp_path / "net.grx").write_bytes(grx_bytes(arrays))
    command("convert", tmp_path / "net.grx", tmp_path / "net.safetensors")

    tensors = load_file(tmp_path / "net.safetensors")
    assert [tensors[name].tolist() for name in sorted(tensors)] == [array.tolist() for array in arrays]

    save_file(tensors, tmp_path / "plain.safetensors")
    command("convert", tmp_path / "plain.safetensors", tmp_path / "back.grx")
    assert (tmp_path / "back.grx").read_bytes() == grx_bytes(arrays)


def test_a_plain_file_gives_its_own_order_and_not_that_of_the_names(command, tmp_path):
    header = (
        b'{"weight":{"dtype":"F32","shape":[1,2],"data_offsets":[0,8]},'
        b'"bias":{"dtype":"F16","shape":[1],"data_offsets":[8,10]}}'
    )
    weight, bias = np.array([[0.1, -2]], "<f4"), np.array([0.3], "<f2")
    (tmp_path / "plain.safetensors").write_bytes(
        struct.pack("<Q", len(header)) + header + weight.tobytes() + bias.tobytes()
    )
    command("convert", tmp_path / "plain.safetensors", tmp_path / "net.grx")
    assert (tmp_path / "net.grx").read_bytes() == grx_bytes([weight, bias])
