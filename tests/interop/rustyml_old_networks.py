"""Networks for RustyML 0.8 to 0.13, described as in an architecture file for those releases."""

from typing import Any

import numpy as np
from rustyml_crate import Job
from rustyml_old_cases import minor

Layer = dict[str, Any]

ACTIVATIONS = ["Linear", "ReLU", "Sigmoid", "Tanh", "Softmax"]
SAMPLES = 4
SINCE_0_9 = ("GRU", "Normalization", "Dropout", "Noise", *ACTIVATIONS)


def dense(units: int, activation: str = "Tanh") -> Layer:
    return {"type": "Dense", "units": units, "activation": activation}


def window(kind: str, rank: int, size: int, stride: int, padding: str, **more: Any) -> Layer:
    """A convolution or pooling layer. Its last axis has a smaller window, so that mixed-up axes show."""
    sizes, strides = [size] * (rank - 1) + [max(size - (rank > 1), 1)], [stride] * rank
    layer = {"type": f"{kind}{rank}D", "padding": padding, **more}
    layer["pool_size" if "Pooling" in kind else "kernel_size"] = sizes[0] if rank == 1 else sizes
    return layer | ({"stride": stride} if rank == 1 else {"strides": strides})


def conv(rank: int, stride: int = 1, padding: str = "Valid", activation: str = "Tanh") -> Layer:
    return window("Conv", rank, 3, stride, padding, filters=2, activation=activation)


def norm(kind: str, **more: Any) -> Layer:
    return {"type": f"{kind}Normalization", "epsilon": 1e-3, **more} | (
        {"momentum": 0.5} if kind == "Batch" else {}
    )


def plain(name: str) -> Layer:
    return {"type": name} | {"Dropout": {"rate": 0.25}, "GaussianNoise": {"stddev": 0.1}}.get(name, {})


# Each has an input shape and layers. Between them they take every path of the conversion.
NAMED: dict[str, tuple[list[int], list[Layer]]] = {
    "mlp": ([3], [dense(4, "ReLU"), dense(3, "Linear"), dense(2, "Softmax")]),
    "cnn": (
        [2, 6, 5],
        [conv(2, 1, "Same"), window("MaxPooling", 2, 2, 2, "Valid"), plain("Flatten"), dense(2)],
    ),
    "conv1d_same": ([2, 8], [conv(1, 2, "Same"), plain("Flatten"), dense(2)]),
    "conv3d_same": ([1, 3, 4, 3], [conv(3, 1, "Same"), plain("GlobalAveragePooling3D")]),
    "separable": (
        [2, 4, 5],
        [
            window("DepthwiseConv", 2, 3, 1, "Same", activation="Tanh"),
            window("SeparableConv", 2, 3, 1, "Same", filters=3, depth_multiplier=2, activation="Sigmoid"),
        ],
    ),
    "softmax_on_positions": ([2, 6], [conv(1, activation="Softmax"), plain("Linear")]),
    "flat_output": ([2, 5], [window("AveragePooling", 1, 2, 1, "Valid"), plain("Flatten")]),
    "conv_then_rnn": ([2, 6], [conv(1), {"type": "SimpleRNN", "units": 2, "activation": "Tanh"}]),
    "lstm": ([3, 2], [{"type": "LSTM", "units": 2, "activation": "Linear"}, dense(1)]),
    "lstm_activated": ([3, 2], [{"type": "LSTM", "units": 2, "activation": "Sigmoid"}]),
    "gru": ([3, 2], [{"type": "GRU", "units": 2, "activation": "Tanh"}, norm("Batch"), dense(2)]),
    "normalized": (
        [2, 3, 4],
        [
            *[norm("Batch"), norm("Layer"), norm("Group", num_groups=1, channel_axis=1), plain("Softmax")],
            *[norm("Instance", channel_axis=1), plain("Flatten"), norm("Batch"), plain("Dropout"), dense(2)],
        ],
    ),
    "layer_norm_on_channels": ([3, 4], [norm("Layer", normalized_axis={"Custom": 1})]),
}


def is_in(release: str, layers: list[Layer]) -> bool:
    return minor(release) > 8 or not any(layer["type"].endswith(SINCE_0_9) for layer in layers)


def job_for(release: str, shape: list[int], layers: list[Layer], random: np.random.Generator) -> Job:
    """The rows include one of zeros and one of large values."""
    rows = np.round(16 * random.uniform(-2, 2, (SAMPLES, int(np.prod(shape))))) / 16
    rows[0], rows[1] = 0, 8 * rows[1]
    described = {"input_shape": shape, "layers": layers}
    return {"release": release, "type": "Sequential", **described, "rows": rows.tolist(), "epochs": 2}


def random_spatial_layer(release: str, rank: int, shortest: int, random: np.random.Generator) -> Layer:
    size, stride = min(int(random.integers(1, 4)), shortest), int(random.integers(1, 3))
    padding, activation = str(random.choice(["Valid", "Same"])), str(random.choice(ACTIVATIONS))
    axes = [int(axis) + 1 for axis in random.permutation(rank + 1)]
    choices = [
        *[window("Conv", rank, size, stride, padding, filters=4, activation=activation)] * 4,
        *[
            window(kind, rank, size, stride, padding if minor(release) >= 12 else "Valid")
            for kind in ("MaxPooling", "AveragePooling")
        ],
        *[norm("Batch"), norm("Layer"), norm("Layer", normalized_axis={"Custom": axes[0]})],
        *[norm("Group", num_groups=2, channel_axis=1), norm("Instance", channel_axis=1)],
        *[plain(activation), plain("Dropout"), plain("GaussianNoise")],
    ]
    if minor(release) >= 12:
        choices.append(norm("Layer", normalized_axis={"Multiple": axes[:2]}))
    if rank == 2:
        separable = window("SeparableConv", 2, size, stride, padding, filters=2, depth_multiplier=2)
        depthwise = window("DepthwiseConv", 2, size, stride, padding)
        choices += [layer | {"activation": activation} for layer in (separable, depthwise)] * 2
    choices = [layer for layer in choices if is_in(release, [layer])]
    return choices[random.integers(len(choices))]


def extent_after(layer: Layer, extent: int) -> int:
    if "padding" not in layer:
        return extent
    size = 1 if layer["padding"] == "Same" else np.max(layer.get("kernel_size") or layer["pool_size"])
    return int((extent - size) // np.max(layer.get("stride") or layer["strides"]) + 1)


def random_network(release: str, random: np.random.Generator) -> Job:
    """RustyML refuses some of these, such as a Softmax on a convolution in 0.8."""
    rank = int(random.choice([1, 1, 2, 2, 3]))
    shape = [int(random.choice([2, 4])), *(int(extent) for extent in random.integers(4, 8, rank))]
    layers: list[Layer] = []
    shortest = min(shape[1:])
    for _ in range(random.integers(rank > 1, 4)):
        layers.append(random_spatial_layer(release, rank, shortest, random))
        shortest = extent_after(layers[-1], shortest)
    activation = str(random.choice(ACTIVATIONS))
    endings = [
        [],
        [plain("Flatten")],
        *[[plain("Flatten"), dense(3, activation)]] * 2,
        [plain("Flatten"), norm("Batch"), plain("ReLU"), norm("Layer"), dense(3, activation)],
        [plain(f"Global{random.choice(['Max', 'Average'])}Pooling{rank}D"), dense(2, activation)],
    ]
    if rank == 1:
        endings += [
            [{"type": cell, "units": 3, "activation": activation}] for cell in ("SimpleRNN", "LSTM", "GRU")
        ] * 2
    endings = [ending for ending in endings if is_in(release, ending) and layers + ending]
    return job_for(release, shape, layers + endings[random.integers(len(endings))], random)


def has_no_equal(job: Job) -> bool:
    """Whether the network uses arithmetic that the manual says is refused."""

    def is_refused(layer: Layer) -> bool:
        if layer["type"] == "LSTM":
            return job["release"] == "0.8" and layer["activation"] != "Linear"
        axis = layer.get("normalized_axis", {}).get("Custom")
        return minor(job["release"]) < 12 and axis is not None and axis < len(job["input_shape"])

    return any(map(is_refused, job["layers"]))


def architecture_of(job: Job) -> Job:
    return {key: job[key] for key in ("input_shape", "layers")}


def assert_close(ours: Any, theirs: Any, job: Job) -> None:
    tolerance = 2e-4 * np.abs(theirs).max(initial=1)
    context = f"{job['release']} {architecture_of(job)}"
    np.testing.assert_allclose(np.ravel(ours), np.ravel(theirs), rtol=0, atol=tolerance, err_msg=context)
