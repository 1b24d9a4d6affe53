"""Tiny files that claim huge sizes or deep nesting are refused at once, under a 512 MiB cap.

The second is one of CPU time, enforced by the kernel, so a busy machine cannot fail the test.
"""

import json
import resource
import struct

import pytest

HUGE = 2**31 - 2


def cap_memory_and_time():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def tag(text):
    return struct.pack("<I", len(text)) + text


def rclib(*reservoirs, readout=None):
    untrained = tag(b"LmsReadout") + struct.pack("<d??", 0.5, True, False)
    return (
        b"RCLIBMDL"
        + struct.pack("<IBI", 1, 0, len(reservoirs))
        + b"".join(reservoirs)
        + (readout or untrained)
    )


def sparse_reservoir(neurons):
    settings = struct.pack("<idddd?I", neurons, 0.9, 0.1, 1, 1, False, 0)
    return tag(b"RandomSparseReservoir") + settings + struct.pack("<qqq", neurons, neurons, 0)


def unused_nvar(lags, order):
    return tag(b"NvarReservoir") + struct.pack("<ii?", lags, order, False)


def safetensors(header):
    return struct.pack("<Q", len(header)) + header.encode()


def network(*layer_types):
    layers = b"".join(varint(len(name)) + name.encode() + b"\x07Unknown\x0d" for name in layer_types)
    return NETWORK + b"\x01" + varint(len(layer_types)) + layers


NETWORK = varint(0x524D4C4D)
GRX = b"GRX1\0\0\0\0"
FILES = {
    "rclib neurons": rclib(sparse_reservoir(HUGE)),
    "rclib reservoirs": b"RCLIBMDL" + struct.pack("<IBI", 1, 0, 2**32 - 1),
    "rclib NVAR lags": rclib(unused_nvar(HUGE, 1)),
    "rclib NVAR order": rclib(unused_nvar(1000, 32)),
    "rclib NVAR chain": rclib(*[unused_nvar(900, 2)] * 3),
    "rclib NVAR copies": rclib(unused_nvar(1_000_000, 1), *[unused_nvar(1, 1)] * 500),
    "grx count": GRX + struct.pack(">I", 2**32 - 1),
    "grx shape": GRX + struct.pack(">IHIIQ", 1, 2, HUGE, HUGE, HUGE * HUGE),
    "rustyml array": b"\x01\x01" + varint(2**40) * 2,
    "rustyml trees": b"\x01" + varint(2**40),
    "rustyml tree depth": b"\x01\x01" + (b"\x01\x00" + bytes(8)) * 20_000,
    "network layers": NETWORK + b"\x01" + varint(2**40),
    "network sublayers": NETWORK + b"\x04\x01" + b"\x01A\x00\x00\x01\x01a" * 20_000,
    "safetensors header": struct.pack("<Q", 99_000_000) + b"{}",
    "safetensors shape": safetensors(
        json.dumps({"w": {"dtype": "F64", "shape": [2**40], "data_offsets": [0, 2**43]}})
    ),
    "safetensors nesting": safetensors('{"w":' * 20_000 + "0" + "}" * 20_000),
}
LAYERS = {
    "padding": [{"type": "ZeroPadding1D", "padding": [HUGE, HUGE]}],
    "upsampling": [{"type": "UpSampling1D", "size": HUGE}],
    "upsampling in steps": [{"type": "UpSampling1D", "size": 100}] * 5,
    "upsampling then pooling": [
        {"type": "UpSampling1D", "size": 200_000_000},
        {"type": "GlobalMaxPooling1D"},
    ],
    "repeats": [{"type": "Flatten"}, {"type": "RepeatVector", "n": HUGE}],
}


def assert_refused(command, folder, *arguments):
    done = command(
        "predict", "model", "-", *arguments, input="1\n", cwd=folder, status=1, preexec_fn=cap_memory_and_time
    )
    assert done.stderr.startswith("modelkeep: ")
    assert "not enough memory" not in done.stderr
    assert len(done.stderr) < 2000


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_claims_too_much(command, tmp_path, name):
    (tmp_path / "model").write_bytes(FILES[name])
    assert_refused(command, tmp_path)
    assert_refused(command, tmp_path, "--method", "transform")


@pytest.mark.parametrize("name", LAYERS)
def test_an_architecture_that_asks_too_much(command, tmp_path, name):
    (tmp_path / "model").write_bytes(network(*[layer["type"] for layer in LAYERS[name]]))
    (tmp_path / "net.json").write_text(json.dumps({"input_shape": [1, 1], "layers": LAYERS[name]}))
    assert_refused(command, tmp_path, "--arch", "net.json")


def test_the_cap_leaves_room_for_a_real_model(command, tmp_path):
    (tmp_path / "model").write_bytes(network("UpSampling1D"))
    architecture = json.dumps({"input_shape": [1, 1], "layers": [{"type": "UpSampling1D", "size": 2}]})
    done = command(
        "predict",
        "model",
        "-",
        "--arch",
        architecture,
        input="7\n",
        cwd=tmp_path,
        preexec_fn=cap_memory_and_time,
    )
    assert done.stdout == "prediction_0,prediction_1\n7,7\n"
