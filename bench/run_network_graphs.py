"""A residual CNN and a bidirectional LSTM beside RustyML and ONNX Runtime, timed as in run_networks.py.

ONNX Runtime gets each network in the form that suits it best: convolutions are channels first, it is free to
fold batch normalisation into them, and both directions of the LSTM are one operator.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from run_networks import Array, Layer, OnnxGraph, compare_batches, dense, layer_weights, write_weights


class Graph:
    """An architecture in which layer i is applied once, at node i + 1."""

    def __init__(self, shape: list[int]) -> None:
        self.shape = shape
        self.layers: list[Layer] = []
        self.nodes: list[dict[str, Any]] = [{"input_shape": shape}]

    def add(self, layer: Layer, *inputs: int) -> int:
        self.nodes.append({"layer": len(self.layers), "inputs": list(inputs)})
        self.layers.append(layer)
        return len(self.layers)

    def architecture(self) -> dict[str, Any]:
        return {"layers": self.layers, "nodes": self.nodes, "outputs": [len(self.layers)]}


def residual_cnn() -> Graph:
    """ResNet-8: a convolution, and blocks of 16, 32 and 64 filters. The last two halve the image."""
    graph = Graph([32, 32, 3])

    def convolve(source: int, filters: int, size: int, stride: int) -> int:
        window = {"kernel_size": [size, size], "strides": [stride, stride], "padding": "Same"}
        node = graph.add({"type": "Conv2D", "filters": filters, "activation": "Linear"} | window, source)
        return graph.add({"type": "BatchNormalization", "epsilon": 0.001, "momentum": 0.9}, node)

    def relu(source: int) -> int:
        return graph.add({"type": "ReLU"}, source)

    node = relu(convolve(0, 16, 3, 1))
    for filters, stride in (16, 1), (32, 2), (64, 2):
        branch = convolve(relu(convolve(node, filters, 3, stride)), filters, 3, 1)
        shortcut = node if stride == 1 else convolve(node, filters, 1, stride)
        node = relu(graph.add({"type": "Add"}, branch, shortcut))
    graph.add(dense(10, "Softmax"), graph.add({"type": "GlobalAveragePooling2D"}, node))
    return graph


def residual_cnn_in_onnx(graph: Graph, tensors: dict[str, Array]) -> OnnxGraph:
    onnx = OnnxGraph(graph.shape, [], tensors)
    values = [onnx.last]
    for index, layer in enumerate(graph.layers):
        onnx.last, *others = (values[node] for node in graph.nodes[index + 1]["inputs"])
        weights = layer_weights(tensors, index)
        if layer["type"] == "Conv2D":
            kernel = weights["kernel"].transpose(3, 2, 0, 1)
            # The odd cell of the padding goes at the end, and the extents here are even.
            total = max(kernel.shape[2] - layer["strides"][0], 0)
            pads = [total // 2] * 2 + [total - total // 2] * 2
            onnx.add("Conv", kernel, weights["bias"], strides=layer["strides"], pads=pads)
        elif layer["type"] == "BatchNormalization":
            arrays = (weights[name] for name in ("gamma", "beta", "moving_mean", "moving_variance"))
            onnx.add("BatchNormalization", *arrays, epsilon=layer["epsilon"])
        elif layer["type"] == "GlobalAveragePooling2D":
            onnx.add("GlobalAveragePool")
            onnx.add("Flatten")
        elif layer["type"] == "Dense":
            onnx.add_layer("Dense", weights)
            onnx.add("Softmax")
        else:
            onnx.add(layer["type"].capitalize(), other_inputs=others)
        values.append(onnx.last)
    return onnx


def bidirectional_lstm() -> Graph:
    graph = Graph([32, 16])
    lstm = {"type": "LSTM", "units": 64, "activation": "Tanh", "return_sequences": True}
    forward, backward = graph.add(lstm, 0), graph.add(lstm | {"go_backwards": True}, 0)
    both = graph.add(
        {"type": "Concatenate", "axis": -1}, forward, graph.add({"type": "Reverse", "axis": 1}, backward)
    )
    graph.add(dense(1, "Linear"), graph.add({"type": "GlobalAveragePooling1D"}, both))
    return graph


def bidirectional_lstm_in_onnx(graph: Graph, tensors: dict[str, Array]) -> OnnxGraph:
    onnx = OnnxGraph(graph.shape, [], tensors)
    onnx.add_lstm([layer_weights(tensors, 0), layer_weights(tensors, 1)], keep_sequence=True)
    # [steps, directions, rows, units] becomes [rows, directions * units].
    onnx.add("ReduceMean", axes=[0], keepdims=0)
    onnx.add("Transpose", perm=[1, 0, 2])
    onnx.add("Reshape", np.array([0, -1]))
    onnx.add_layer("Dense", layer_weights(tensors, len(graph.layers) - 1))
    return onnx


GRAPHS = {
    "Residual CNN 32x32x3 (ResNet-8)": (residual_cnn(), residual_cnn_in_onnx, 64),
    "Bidirectional LSTM 32x16, 2 x 64 units": (bidirectional_lstm(), bidirectional_lstm_in_onnx, 512),
}


def main(folder: Path, wanted: str) -> None:
    for name, (graph, in_onnx, batch) in GRAPHS.items():
        if wanted in name:
            onnx = in_onnx(graph, write_weights(graph.architecture(), folder))
            compare_batches(name, onnx, (batch, *graph.shape), folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1] if len(sys.argv) > 1 else "")
