"""Tiny files that claim huge sizes or deep nesting are refused at once, under a 512 MiB cap.

The second is one of CPU time, enforced by the kernel, so a busy machine cannot fail the test. The tricks of
pickles are in test_pytorch_files.py, and tests/fuzz/huge_claims_test.cpp tries every place of every format.
"""

import json
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import modelkeep
import numpy as np
import pytest

HUGE = 2**31 - 2
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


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


def changed(fixture, old, new):
    content = (FIXTURES / fixture).read_bytes()
    assert old in content
    return content.replace(old, new)


def npy(dtype, shape):
    header = f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header


def deflate_bomb(name, start, stated=None):
    """An archive whose one entry really holds `start` and a GiB of zeros, whatever size it states."""
    packer = zlib.compressobj(wbits=-15)
    first, zeros = (
        packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (start, bytes(1 << 20))
    )
    packed = first + zeros * 1024 + packer.flush()
    sizes = struct.pack("<H4xIIIHH", 8, 1, len(packed), stated or len(start) + (1 << 30), len(name), 0)
    entry = b"PK\3\4" + bytes(4) + sizes + name + packed
    listed = b"PK\1\2" + bytes(6) + sizes + bytes(14) + name
    return entry + listed + b"PK\5\6" + struct.pack("<4xHHIIH", 1, 1, len(listed), len(entry), 0)


NETWORK = varint(0x524D4C4D)
GRX = b"GRX1\0\0\0\0"
FILES = {
    "rclib neurons": rclib(sparse_reservoir(HUGE)),
    "rclib reservoirs": b"RCLIBMDL" + struct.pack("<IBI", 1, 0, 2**32 - 1),
    "rclib NVAR lags": rclib(unused_nvar(HUGE, 1)),
    "rclib NVAR order": rclib(unused_nvar(1000, 32)),
    "rclib NVAR chain": rclib(*[unused_nvar(900, 2)] * 3),
    "rclib NVAR copies": rclib(unused_nvar(1_000_000, 1), *[unused_nvar(1, 1)] * 500),
    "rclib fewer NVAR copies": rclib(unused_nvar(1_000_000, 1), *[unused_nvar(1, 1)] * 60),
    "rclib NVAR columns": rclib(unused_nvar(1_000_000, 1)),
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
    "index nesting": b'{"weight_map":{},"metadata":' + b"[" * 100_000,
    "rustyml JSON shape": changed("rustyml_old/0.11/PCA-2.json", b'"dim": [', b'"dim": [%d, ' % HUGE),
    "xgboost outputs": changed("fuzz/xgboost_json/seed-plain.input", b'class":"0', b'class":"%d' % HUGE),
    "xgboost JSON nesting": b'{"learner":' + b"[" * 100_000,
    "xgboost UBJSON nesting": b"{i\7learner" + b"[" * 100_000,
    "xgboost UBJSON count": b"{i\7learner[$d#L" + struct.pack(">q", 2**40),
    "xgboost UBJSON values of no size": b"{i\7learner[$Z#L" + struct.pack(">q", 2**40) + b"}",
    "lightgbm leaves": changed("lightgbm/4.7.0/binary.txt", b"num_leaves=", b"num_leaves=20000000"),
    "lightgbm nesting": changed(
        "lightgbm/4.7.0/named.txt", b"categorical:[", b"categorical:" + b"[" * 100_000
    ),
    "catboost size": b"CBM1" + struct.pack("<I", HUGE),
    "catboost nesting": b'{"features_info":' + b"[" * 100_000,
    "npy shape": npy("<f8", (2**20, 2**20)),
    "npy header": b"\x93NUMPY\2\0" + struct.pack("<I", HUGE),
    "npy texts of no size": npy("<U0", (2**40,)),
    "npy nesting": npy("<f8", "(" * 60_000),
    "npz bomb": deflate_bomb(b"a.npy", npy("|u1", (2**30,))),
    "npz bomb that states a small size": deflate_bomb(b"a.npy", npy("|u1", (0,)), len(npy("|u1", (0,)))),
    "pytorch bomb": deflate_bomb(b"a/data.pkl", b"N."),
}
LAYERS = {
    "padding": [{"type": "ZeroPadding1D", "padding": [HUGE, HUGE]}],
    "upsampling": [{"type": "UpSampling1D", "size": HUGE}],
    "upsampling in steps": [{"type": "UpSampling1D", "size": 100}] * 5,
    "upsampling then pooling": [
        {"type": "UpSampling1D", "size": 200_000_000},
        {"type": "GlobalMaxPooling1D"},
    ],
    "pooling windows": [
        {"type": "UpSampling1D", "size": 2**22},
        {"type": "MaxPooling1D", "pool_size": 2**21, "stride": 1},
        {"type": "GlobalMaxPooling1D"},
    ],
    "many wide layers": [
        {"type": "UpSampling1D", "size": 2**22},
        *[{"type": "AveragePooling1D", "pool_size": 1}] * 30,
        {"type": "GlobalMaxPooling1D"},
    ],
    "output columns": [{"type": "UpSampling1D", "size": 2**22}],
    "repeats": [{"type": "Flatten"}, {"type": "RepeatVector", "n": HUGE}],
}


def assert_refused(command, folder, *arguments):
    done = command(
        "predict", "model", "-", *arguments, input="1\n", cwd=folder, status=1, preexec_fn=cap_memory_and_time
    )
    assert done.stderr.startswith("modelkeep: ")
    assert "not enough memory" not in done.stderr
    assert "not a model that can be run" not in done.stderr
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


def test_one_long_row_does_not_make_the_rows_after_it_costly(command, tmp_path):
    modelkeep.save(
        modelkeep.Model("kmeans", {"centers": np.array([[0.0], [9.0]])}), tmp_path / "m.safetensors"
    )
    (tmp_path / "rows.csv").write_text("note,x\n" + "a" * 900_000 + ",8\n" + "b,1\n" * 3000)
    arguments = ["m.safetensors", "rows.csv", "--columns", "x", "--threads", "1"]
    done = command("predict", *arguments, cwd=tmp_path, preexec_fn=cap_memory_and_time)
    assert done.stdout.split()[1:] == ["1"] + ["0"] * 3000


def upsampled(size, *layers, **fields):
    return {"input_shape": [1, 1], "layers": [{"type": "UpSampling1D", "size": size}, *layers], **fields}


def weighted(layer_type, settings, **shapes):
    weights = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    return {"type": layer_type, "activation": "Linear", **settings, "weights": weights}


def nested_wide_steps(depth):
    steps = [{"kind": "normalizer", "fields": {"feature_count": 2**23}}] * 7
    inner = [{"kind": "pipeline", "fields": nested_wide_steps(depth - 1)}] if depth > 0 else []
    return {"steps": steps + inner}


def no_support_vectors(features):
    return {
        "kernel": "linear",
        "support_vectors": np.empty((0, features)),
        "dual_coefficients": np.empty((1, 0)),
        "intercepts": np.zeros(1),
    }


SLIDING = {"stride": 1, "use_bias": False}
LSTM = weighted("LSTM", {}, kernel=(1, 4), recurrent_kernel=(1, 4), bias=(1, 4))
FIELDS = {
    "convolution": (
        "network",
        upsampled(2**22, weighted("Conv1D", SLIDING, kernel=(999, 1, 1))),
        "operations",
    ),
    "transposed": (
        "network",
        upsampled(2**21, weighted("Conv1DTranspose", SLIDING, kernel=(999, 1, 1))),
        "operations",
    ),
    "time steps": ("network", upsampled(2**22, LSTM), "operations"),
    "degree": ("polynomial_features", {"feature_count": 1, "max_degree": 2**20}, "from 0 to 1024"),
    "nested widths": ("pipeline", nested_wide_steps(30), r"^steps\[7\].fields.steps: the widths of all"),
    "normalizer width": ("normalizer", {"feature_count": 2**31}, "from 1 to 1073741824"),
    "empty matrix": ("svm_regressor", no_support_vectors(2**59), "at most 1073741824 features"),
}


@pytest.mark.parametrize("name", FIELDS)
def test_fields_that_ask_too_much(name):
    kind, fields, cause = FIELDS[name]
    with pytest.raises(modelkeep.InvalidInput, match=cause):
        modelkeep.Model(kind, fields)


@pytest.fixture
def capped(command, tmp_path):
    return lambda *arguments, **options: command(
        *arguments, cwd=tmp_path, preexec_fn=cap_memory_and_time, **options
    )


def test_probes_are_measured_before_they_all_run(capped, tmp_path):
    probes = {"rows": np.ones((64, 1)), "tolerance": 0.0, "outputs": {"predict": np.ones(64)}}
    modelkeep.save(modelkeep.Model("network", upsampled(2**22, probes=probes)), tmp_path / "m.safetensors")
    assert "expected 64 rows of 4194304 values" in capped("verify", "m.safetensors", status=1).stdout


def test_the_input_weights_behind_an_nvar_are_limited(capped, tmp_path):
    neurons = 66
    sparse = {
        "type": "random_sparse",
        "n_neurons": neurons,
        "include_bias": False,
        "seed": 0,
        **dict.fromkeys(["spectral_radius", "sparsity", "input_scaling", "leak_rate"], 0.5),
        **dict.fromkeys(["bias", "state"], np.zeros(neurons)),
        "weights": {
            "offsets": np.zeros(neurons + 1, np.int32),
            "sources": np.zeros(0, np.int32),
            "values": np.zeros(0),
        },
    }
    reservoirs = [{"type": "nvar", "num_lags": 1_000_000, "polynomial_order": 1}, sparse]
    model = modelkeep.Model("esn", {"connection": "serial", "reservoirs": reservoirs})
    modelkeep.save(model, tmp_path / "m.safetensors")
    done = capped("predict", "m.safetensors", "-", "--method", "transform", input="1\n", status=1)
    assert "input weights that NVARs feed" in done.stderr


@pytest.mark.parametrize(("name_length", "count"), [(1, 60_000), (60_000, 10_000)])
def test_many_sublayers_cost_no_more_than_their_bytes(capped, tmp_path, name_length, count):
    def layer(*sublayers):
        named = b"".join(varint(len(name)) + name + content for name, content in sublayers)
        return bytes(3) + varint(len(sublayers)) + named

    content = NETWORK + b"\x04\x01"
    content += layer((b"a" * name_length, layer(*[(b"%x" % i, layer()) for i in range(count)])))
    (tmp_path / "in.bin").write_bytes(content)
    capped("convert", "in.bin", "out.bin")
    assert (tmp_path / "out.bin").read_bytes() == content


def test_a_long_name_is_not_repeated_for_every_value(capped, tmp_path):
    name = "€" * 50_000
    modelkeep.save({name: [None] * 5_000}, tmp_path / "a.safetensors")
    modelkeep.save({name: []}, tmp_path / "b.safetensors")
    last = capped("diff", "a.safetensors", "b.safetensors", status=1).stdout.splitlines()[-1]
    assert last == "€" * 171 + "..." + "€" * 169 + ".4999: only in the first: null"
    assert "longer than the 1024 bytes" in capped("convert", "a.safetensors", "a.csv", status=1).stderr


def test_a_long_label_is_printed_a_few_rows_at_a_time(build, tmp_path):
    label = "b" * 100_000
    fields = {"coefficients": np.ones((1, 1)), "classes": np.array(["a", label])}
    modelkeep.save(modelkeep.Model("linear_classifier", fields), tmp_path / "m.safetensors")
    (tmp_path / "rows.csv").write_text("1\n" * 10_000)
    arguments = [build / "modelkeep", "predict", "m.safetensors", "rows.csv"]
    with subprocess.Popen(
        arguments, cwd=tmp_path, stdout=subprocess.PIPE, text=True, preexec_fn=cap_memory_and_time
    ) as process:
        lines = [process.stdout.readline() for _ in range(2)]
        process.kill()
    assert lines == ["prediction\n", label + "\n"]


def test_an_empty_tensor_may_have_any_other_extent(capped, tmp_path):
    header = {"w": {"dtype": "C64", "shape": [2**63, 0], "data_offsets": [0, 0]}}
    (tmp_path / "m").write_bytes(safetensors(json.dumps(header)))
    assert f"c64 [{2**63}, 0]" in capped("inspect", "m", "--stats").stdout
    assert capped("diff", "m", "m").stdout == "no differences\n"
    assert json.loads(capped("inspect", "m", "--arch-template").stdout)["tensors"][0]["shape"] == [2**63, 0]
