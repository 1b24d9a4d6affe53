"""Random architectures, wider than the frozen fixtures, run by RustyML and by the command."""

import json
import random
import subprocess

import numpy as np
import pytest
import rustyml_crate

pytestmark = pytest.mark.rust

ACTIVATIONS = ["Linear", "ReLU", "Tanh", "Sigmoid", "Softmax", "SELU", "Softsign"]


def sizes(choose, rank, most):
    return choose.randint(1, most) if rank == 1 else [choose.randint(1, most) for _ in range(rank)]


def sliding(choose, rank):
    return {
        "stride" if rank == 1 else "strides": sizes(choose, rank, 3),
        "padding": choose.choice(["Valid", "Same"]),
    }


def convolution(choose, rank):
    names = ["Conv{}D", "Conv{}DTranspose"] + (["DepthwiseConv{}D", "SeparableConv{}D"] if rank < 3 else [])
    name = choose.choice(names).format(rank)
    layer = {"type": name, "kernel_size": sizes(choose, rank, 4), "activation": choose.choice(ACTIVATIONS)}
    if not name.startswith("Depthwise"):
        layer["filters"] = choose.randint(1, 70)
    if not name.startswith("Conv"):
        layer["depth_multiplier"] = choose.randint(1, 3)
    return layer | sliding(choose, rank)


def pooling(choose, rank):
    name = choose.choice(["Max", "Average"])
    return {"type": f"{name}Pooling{rank}D", "pool_size": sizes(choose, rank, 5)} | sliding(choose, rank)


def normalization(choose, rank):
    axes = choose.sample(range(1, rank + 2), choose.randint(1, rank + 1))
    return choose.choice(
        [
            {"type": "LayerNormalization", "epsilon": 0.01, "normalized_axis": {"Multiple": axes}},
            {"type": "UnitNormalization", "axis": {"Multiple": axes}},
            {"type": "InstanceNormalization", "epsilon": 0.01},
            {"type": "GroupNormalization", "epsilon": 0.01, "num_groups": 2},
            {"type": "BatchNormalization", "epsilon": 0.01, "momentum": 0.9},
        ]
    )


def recurrent(choose, _rank):
    name = choose.choice(["SimpleRNN", "LSTM", "GRU"])
    return {
        "type": name,
        "units": choose.randint(1, 70),
        "activation": choose.choice(["Tanh", "Softmax", "Sigmoid"]),
    }


def upsampling(choose, rank):
    mode = choose.choice(["Nearest", "Bilinear", "Bicubic", "Lanczos3", "Lanczos5"])
    return {"type": "UpSampling2D", "size": sizes(choose, rank, 4), "interpolation": mode}


FAMILIES = {
    convolution: [1, 2, 3],
    pooling: [1, 2, 3],
    normalization: [1, 2],
    recurrent: [1],
    upsampling: [2],
}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("release", ["0.15", "0.17"])
def test_answers_agree_with_the_crate(release, family, seed, command, tmp_path):
    choose = random.Random(f"{release} {seed}")
    rank = choose.choice(FAMILIES[family])
    shape = [choose.randint(5, [60, 12, 6][rank - 1]) for _ in range(rank)] + [2 * choose.randint(1, 20)]
    layer = family(choose, rank)
    if family is recurrent and release == "0.15":
        layer["input_dim"] = shape[-1]
    architecture, weights, rows = tmp_path / "net.json", tmp_path / "net.bin", tmp_path / "rows.csv"
    architecture.write_text(json.dumps({"input_shape": shape, "layers": [layer]}))

    peer = rustyml_crate.program("network")
    written = subprocess.run(
        [peer, "write", release, architecture, weights, str(seed)], stdout=subprocess.PIPE, check=True
    )
    (case,) = json.loads(written.stdout)["cases"]
    samples = np.reshape(case["input"], (case["input_shape"][0], -1))
    np.savetxt(
        rows, samples, delimiter=",", header=",".join(f"x{i}" for i in range(samples.shape[1])), comments=""
    )

    done = command("predict", weights, rows, "--arch", architecture)
    assert done.stderr == ""
    found = np.loadtxt(done.stdout.splitlines()[1:], delimiter=",")
    np.testing.assert_allclose(found.ravel(), case["output"], rtol=1e-4, atol=2e-5)
