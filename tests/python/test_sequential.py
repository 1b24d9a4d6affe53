import copy
import json
import pickle

import modelkeep
import numpy as np
import pytest
from safetensors.numpy import save_file

KERNEL = np.array([[1, 2], [3, 4]], np.float32)
BIAS = np.array([[0.5, -100]], np.float32)


def dense():
    network = modelkeep.Sequential([2]).add("Dense", units=2, activation="ReLU")
    network.set_weights(0, {"kernel": KERNEL, "bias": BIAS})
    return network


def test_weights_are_copied_in_and_read_only():
    network, kernel = dense(), KERNEL.copy()
    before = copy.copy(network)
    network.set_weights(-1, {"kernel": kernel, "bias": 0 * BIAS})
    kernel[:] = 0
    assert network.predict([[1, 10]]).tolist() == [[31, 42]]
    assert before.predict([[1, 10]]).tolist() == [[31.5, 0]]
    assert not network.weights(0)["kernel"].flags.writeable
    assert len(network) == 1
    assert pickle.loads(pickle.dumps(network)).model() == network.model()


def test_a_failed_call_changes_nothing():
    network = dense()
    with pytest.raises(modelkeep.ShapeMismatch, match=r"layers\[0\].kernel: expected shape \[2, 2\]"):
        network.set_weights(0, {"kernel": KERNEL[:1], "bias": BIAS})
    with pytest.raises(modelkeep.StructureMismatch, match="expected 2 tensors"):
        network.set_weights(0, {"kernel": KERNEL})
    with pytest.raises(modelkeep.UnsupportedFormat, match="no such setting"):
        network.add("Dense", unit=1)
    with pytest.raises(modelkeep.InvalidInput, match="no layer 1"):
        network.weights(1)
    with pytest.raises(TypeError, match="from_architecture"):
        modelkeep.Sequential("net.json")
    with pytest.raises(TypeError, match="position and then its weights"):
        network.set_weights(0)
    assert network.model() == dense().model()


def test_a_graph_loads_runs_and_saves(fixtures, tmp_path):
    path = fixtures / "rustyml_network/4/graph_residual.bin"
    with pytest.warns(modelkeep.ModelWarning, match='unknown keys "release", "seed" and "cases"'):
        network = modelkeep.Sequential.from_architecture(path.with_suffix(".json"))
    network.load_weights(path)
    (case,) = json.loads(path.with_suffix(".json").read_text())["cases"]
    found = modelkeep.Sequential(network.model()).predict(np.reshape(case["input"], case["input_shape"]))
    np.testing.assert_allclose(found.ravel(), case["output"], rtol=1e-5)
    network.save_weights(tmp_path / "net.bin")
    assert (tmp_path / "net.bin").read_bytes() == path.read_bytes()


def test_a_partial_load_reports_by_name():
    network = modelkeep.Sequential([2]).add("Dense", units=2, activation="ReLU")
    report = network.set_partial_weights({"0.kernel": KERNEL, "0.bias": BIAS[0], "extra": BIAS})
    assert report == modelkeep.LoadReport(["0.kernel"], ["0.bias"], ["0.bias", "extra"])
    network.set_weights(0, network.weights(0) | {"bias": BIAS})
    assert network.model() == dense().model()


@pytest.mark.parametrize("names", [("0", "1"), ("fc", "norm")])
def test_named_tensors_bind_in_any_order(names, tmp_path):
    """The safetensors package sorts by name, which puts each bias before its weight."""
    linear, norm = names
    arrays = {
        f"{linear}.weight": KERNEL,
        f"{linear}.bias": BIAS[0],
        f"{norm}.weight": KERNEL[0],
        f"{norm}.bias": KERNEL[1],
    }
    save_file(arrays, tmp_path / "net.safetensors")
    network = modelkeep.Sequential([2], linear_layout="documented")
    for kind, name in zip(("Linear", "LayerNorm"), names, strict=True):
        network.add(kind, **({} if name.isdigit() else {"name": name}))
    network.load_weights(tmp_path / "net.safetensors")
    np.testing.assert_allclose(network.predict([[1, 10]]), [[1 + 3, -2 + 4]], rtol=1e-5)
    in_layer_order = modelkeep.loads(modelkeep.dumps(network.model(), format="grx"))["tensors"].values()
    assert [array.tolist() for array in in_layer_order] == [array.tolist() for array in arrays.values()]


def test_named_layers_never_fall_back_to_position():
    network = modelkeep.Sequential([2], linear_layout="documented").add("Linear", name="fc")
    with pytest.raises(modelkeep.StructureMismatch, match=r'there is no tensor named "fc\.weight"'):
        network.set_weights({"dense.weight": KERNEL, "dense.bias": BIAS[0]})
    with pytest.raises(modelkeep.StructureMismatch, match='no layer takes the tensor "steps"'):
        network.set_weights({"fc.weight": KERNEL, "fc.bias": BIAS[0], "steps": BIAS})


def test_a_tensor_that_is_left_over_is_named():
    network = modelkeep.Sequential([2], linear_layout="documented").add("Linear")
    with pytest.raises(modelkeep.StructureMismatch, match=r'no layer takes the tensor "0\.running_mean"'):
        network.set_weights({"0.weight": KERNEL, "0.bias": BIAS[0], "0.running_mean": BIAS[0]})


def test_pytorch_names_on_rustyml_layers_get_a_warning():
    network = modelkeep.Sequential([5, 5, 3]).add("Conv2D", strides=1, activation="ReLU")
    with pytest.warns(modelkeep.ModelWarning, match=r'"conv\.weight" is named as in PyTorch'):
        network.set_weights({"conv.weight": np.ones((3, 3, 3, 3)), "conv.bias": np.ones(3)})


def test_an_architecture_may_take_its_sizes_from_numpy():
    layer = {"type": "Dense", "units": np.int64(2), "activation": "ReLU"}
    network = modelkeep.Sequential.from_architecture({"input_shape": np.array([2]), "layers": [layer]})
    network.set_weights(0, dense().weights(0))
    assert network.model() == dense().model()


@pytest.mark.parametrize(
    ("prefix", "bias"), [("rnn.", "bias"), ("", "bias"), ("0.", "biases"), ("layers.7.", "bias")]
)
def test_a_tensor_goes_to_the_weight_that_it_is_named_after(prefix, bias):
    network = modelkeep.Sequential([4, 2]).add("SimpleRNN", activation="Tanh")
    network.set_weights(
        {f"{prefix}recurrent_kernel": -KERNEL, f"{prefix}kernel": KERNEL, prefix + bias: BIAS}
    )
    assert network.weights(0)["kernel"].tolist() == KERNEL.tolist()
    assert network.weights(0)["recurrent_kernel"].tolist() == (-KERNEL).tolist()


@pytest.mark.parametrize(
    "names", [("a.recurrent_kernel", "b.kernel", "b.bias"), ("a.recurrent_kernel", "a.w", "a.bias")]
)
def test_a_name_that_contradicts_its_position_and_settles_nothing_is_refused(names):
    network = modelkeep.Sequential([4, 2]).add("SimpleRNN", activation="Tanh")
    with pytest.raises(
        modelkeep.StructureMismatch, match=r'"a.recurrent_kernel" is the `kernel` of layers\[0'
    ):
        network.set_weights(dict(zip(names, [KERNEL, KERNEL, BIAS], strict=True)))


@pytest.mark.parametrize(
    ("early", "late"),
    [("layers.0.kernel", "layers.1.kernel"), ("0.kernel", "2.kernel"), ("h.9.a.w", "h.10.a.w")],
)
def test_tensors_whose_layer_numbers_run_backwards_are_refused(early, late):
    layer = {"type": "Dense", "activation": "Linear", "use_bias": False}
    network = modelkeep.Sequential.from_architecture({"input_shape": [2], "layers": [layer, layer]})
    with pytest.raises(modelkeep.StructureMismatch, match=f'"{late}" comes before "{early}"'):
        network.set_weights({late: KERNEL.T, early: KERNEL})
    network.set_weights({early: KERNEL, late: KERNEL.T})
    assert network.predict(np.eye(2)).tolist() == (KERNEL @ KERNEL.T).tolist()


def test_a_long_sample_is_pooled_and_convolved_as_a_short_one_is():
    x = np.random.default_rng(0).integers(-9, 9, (1, 6000, 2)).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(x, 1000, axis=1)
    for name, expected in [("MaxPooling1D", windows.max(-1)), ("AveragePooling1D", windows.mean(-1))]:
        network = modelkeep.Sequential([6000, 2]).add(name, pool_size=1000, stride=1)
        np.testing.assert_allclose(network.predict(x), expected, atol=1e-6)
    network = modelkeep.Sequential([6000, 2]).add("DepthwiseConv1D", stride=1, activation="Linear")
    network.set_weights(0, {"kernel": np.ones((1000, 2, 1), np.float32), "bias": np.zeros(2, np.float32)})
    np.testing.assert_array_equal(network.predict(x), windows.sum(-1))


def test_layers_that_sorting_may_have_swapped_are_warned_of(tmp_path):
    layer = {"type": "Dense", "activation": "Linear", "use_bias": False}
    network = modelkeep.Sequential.from_architecture({"input_shape": [2], "layers": [layer, layer]})
    save_file({"hidden.kernel": KERNEL, "fc.kernel": -KERNEL}, tmp_path / "sorted.safetensors")
    with pytest.warns(modelkeep.ModelWarning, match='"fc.kernel" is taken before "hidden.kernel"'):
        network.load_weights(tmp_path / "sorted.safetensors")
