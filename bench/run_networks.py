"""Three networks beside RustyML (0.17, release build) and ONNX Runtime, on the same weights.

RustyML writes random weights. Each contender uses every CPU, and its time is the median call after a
warm-up. modelkeep and RustyML time themselves in their own processes. ONNX Runtime is called from Python
with its input and output bound beforehand, and gets its convolutions channels first, as it prefers.
Outputs must agree to 1e-4.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import rustyml_crate
from harness import BUILD, THREADS, output_of, race, report
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

Array = NDArray[np.float32]
Layer = dict[str, Any]

CRATE = rustyml_crate.program("network")
# A new process can take a tenth of a second to get its threads onto different CPUs.
SECONDS = 0.5


def dense(units: int, activation: str) -> Layer:
    return {"type": "Dense", "units": units, "activation": activation}


def convolve_and_pool(filters: int) -> list[Layer]:
    return [
        {
            "type": "Conv2D",
            "filters": filters,
            "kernel_size": [3, 3],
            "strides": [1, 1],
            "activation": "ReLU",
        },
        {"type": "MaxPooling2D", "pool_size": [2, 2]},
    ]


# Name: the shape of a sample, the rows of the large batch, the layers.
NETWORKS: dict[str, tuple[list[int], int, list[Layer]]] = {
    "MLP 784-128-10": ([784], 4096, [dense(128, "ReLU"), dense(10, "Softmax")]),
    "CNN 28x28, 16 and 32 filters": (
        [28, 28, 1],
        512,
        [*convolve_and_pool(16), *convolve_and_pool(32), {"type": "Flatten"}, dense(10, "Softmax")],
    ),
    "LSTM 32x16, 64 units": (
        [32, 16],
        512,
        [{"type": "LSTM", "units": 64, "activation": "Tanh"}, dense(1, "Linear")],
    ),
}


def layer_weights(tensors: dict[str, Array], index: int) -> dict[str, Array]:
    prefix = f"layers.{index}.weights."
    return {name.removeprefix(prefix): tensors[name] for name in tensors if name.startswith(prefix)}


class OnnxGraph:
    """Layers as ONNX nodes. Each new node reads the value named `last`, and then takes its place."""

    def __init__(self, shape: list[int], layers: list[Layer], tensors: dict[str, Array]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.last = "x"
        self.channels = 0
        self.shape = [shape[2], *shape[:2]] if len(shape) == 3 else shape
        for index, layer in enumerate(layers):
            self.add_layer(layer["type"], layer_weights(tensors, index))
            if layer.get("activation") in {"ReLU", "Softmax"}:
                self.add(layer["activation"].capitalize())

    def add(
        self,
        operator: str,
        *constants: NDArray[Any],
        other_inputs: Sequence[str] = (),
        skipped_outputs: int = 0,
        **attributes: Any,
    ) -> None:
        names = [f"constant{len(self.constants) + i}" for i in range(len(constants))]
        self.constants += [numpy_helper.from_array(*pair) for pair in zip(constants, names, strict=True)]
        output = f"value{len(self.nodes)}"
        outputs = [""] * skipped_outputs + [output]
        self.nodes.append(
            helper.make_node(operator, [self.last, *other_inputs, *names], outputs, **attributes)
        )
        self.last = output

    def add_layer(self, kind: str, weights: dict[str, Array]) -> None:
        if kind == "Dense":
            kernel = weights["kernel"]
            if self.channels:
                kernel = (
                    kernel.reshape(-1, self.channels, kernel.shape[1]).swapaxes(0, 1).reshape(kernel.shape)
                )
            self.add("Gemm", kernel, weights["bias"][0])
        elif kind == "Conv2D":
            self.channels = len(weights["bias"])
            self.add("Conv", weights["kernel"].transpose(3, 2, 0, 1), weights["bias"])
        elif kind == "MaxPooling2D":
            self.add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
        elif kind == "LSTM":
            self.add_lstm([weights], keep_sequence=False)
            self.add("Squeeze", np.array([0]))
        else:
            self.add(kind)

    def add_lstm(self, directions: list[dict[str, Array]], keep_sequence: bool) -> None:
        def onnx_gates(name: str) -> Array:
            blocks = [np.split(weights[name].T, 4) for weights in directions]
            return np.stack(
                [
                    np.concatenate([admit, output, forget, candidate])
                    for admit, forget, candidate, output in blocks
                ]
            )

        bias = onnx_gates("bias")[..., 0]
        arrays = onnx_gates("kernel"), onnx_gates("recurrent_kernel"), np.hstack([bias, 0 * bias])
        self.add("Transpose", perm=[1, 0, 2])
        self.add(
            "LSTM",
            *arrays,
            skipped_outputs=0 if keep_sequence else 1,
            hidden_size=len(directions[0]["recurrent_kernel"]),
            direction="forward" if len(directions) == 1 else "bidirectional",
        )

    def serialized(self) -> bytes:
        source = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", *self.shape])
        result = helper.make_tensor_value_info(self.last, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "network", [source], [result], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        return bytes(model.SerializeToString())


def time_onnx(graph: OnnxGraph, rows: Array, answers: Path) -> float:
    # A session lives for one turn only, so that its spinning threads do not slow the other contenders.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(graph.serialized(), options)
    rows = np.ascontiguousarray(np.moveaxis(rows, -1, 1)) if rows.ndim == 4 else rows
    output = session.run(None, {"x": rows})[0]
    binding = session.io_binding()
    binding.bind_cpu_input("x", rows)
    binding.bind_output(graph.last, "cpu", 0, np.float32, output.shape, output.ctypes.data)
    times: list[float] = []
    deadline = time.perf_counter() + SECONDS
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        session.run_with_iobinding(binding)
        times.append(time.perf_counter() - start)
    output.tofile(answers)
    return statistics.median(times)


def self_timed(*command: object) -> Callable[[], float]:
    return lambda: float(json.loads(output_of(*command, SECONDS))["seconds"])


def compare(title: str, graph: OnnxGraph, rows: Array, folder: Path) -> None:
    rows.tofile(folder / "rows")
    files = folder / "net.json", folder / "net.bin", folder / "rows"
    seconds = race(
        {
            "modelkeep": self_timed(BUILD / "bench_network_run", *files, folder / "ours"),
            "RustyML": self_timed(CRATE, "time", "0.17", *files, folder / "crate"),
            "ONNX Runtime": lambda: time_onnx(graph, rows, folder / "onnx"),
        }
    )
    ours = np.fromfile(folder / "ours", np.float32)
    for peer in ("crate", "onnx"):
        np.testing.assert_allclose(ours, np.fromfile(folder / peer, np.float32), rtol=1e-4, atol=1e-5)
    report(title, seconds, ["RustyML", "ONNX Runtime"])


def write_weights(architecture: dict[str, Any], folder: Path) -> dict[str, Array]:
    """Has RustyML save random weights as net.bin, and returns them."""
    (folder / "net.json").write_text(json.dumps(architecture))
    output_of(CRATE, "write", "0.17", folder / "net.json", folder / "net.bin", 1)
    output_of(BUILD / "modelkeep", "convert", folder / "net.bin", folder / "net.safetensors")
    return load_file(folder / "net.safetensors")


def compare_batches(name: str, graph: OnnxGraph, shape: tuple[int, ...], folder: Path) -> None:
    """Times one row, and then a batch of this shape."""
    rows = np.random.default_rng(0).random(shape, dtype=np.float32)
    compare(f"{name}, 1 row", graph, rows[:1], folder)
    compare(f"{name}, {len(rows)} rows", graph, rows, folder)


def main(folder: Path, wanted: str) -> None:
    for name, (shape, batch, layers) in NETWORKS.items():
        if wanted in name:
            graph = OnnxGraph(shape, layers, write_weights({"input_shape": shape, "layers": layers}, folder))
            compare_batches(name, graph, (batch, *shape), folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1] if len(sys.argv) > 1 else "")
