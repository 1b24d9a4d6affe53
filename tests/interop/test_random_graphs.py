"""Random graph models, built and run by the newest RustyML release and by modelkeep."""

import json
import random
import subprocess

import modelkeep
import numpy as np
import pytest
import rustyml_crate
from random_graphs import ELEMENTWISE, RandomGraph

pytestmark = [pytest.mark.rust, pytest.mark.filterwarnings("error")]

SEEDS = range(100)


def crate(command, architecture, folder, weights, *arguments):
    (folder / "net.json").write_text(json.dumps(architecture))
    line = [rustyml_crate.program("network"), command, "0.17", folder / "net.json", weights, *arguments]
    return json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_graph_gives_the_same_answers_and_converts_back(seed, tmp_path):
    architecture, weights = RandomGraph(seed).architecture(), tmp_path / "net.bin"
    (case,) = crate("write", architecture, tmp_path, weights, str(seed))["cases"]
    model = modelkeep.loads(modelkeep.dumps(modelkeep.load(weights, architecture=architecture)))
    found = model.predict(np.reshape(case["input"], case["input_shape"]))
    np.testing.assert_allclose(found, np.reshape(case["output"], case["output_shape"]), rtol=1e-4, atol=2e-5)
    assert modelkeep.dumps(model, format="rustyml") == weights.read_bytes()


def test_the_graphs_have_every_feature():
    graphs = [RandomGraph(seed) for seed in SEEDS]
    assert {*ELEMENTWISE, "Concatenate"} <= {layer["type"] for graph in graphs for layer in graph.layers}

    def calls(graph):
        return [node for node in graph.nodes if "layer" in node]

    def broadcasts(graph, node):
        shapes = {graph.shapes[source] for source in node["inputs"]}
        return graph.layers[node["layer"]]["type"] in ELEMENTWISE and len(shapes) > 1

    assert sum(len(calls(graph)) > len(graph.layers) for graph in graphs) > 25
    assert sum(len(graph.nodes) - len(calls(graph)) > 1 for graph in graphs) > 25
    assert sum(len(graph.architecture()["outputs"]) > 1 for graph in graphs) > 25
    assert sum(any(broadcasts(graph, node) for node in calls(graph)) for graph in graphs) > 25


def random_chain(choose):
    """A short chain, many of whose layers agree with those of another in type, in size or in both."""
    layers = [
        {
            "type": "Conv1D",
            "filters": choose.choice([2, 2, 3]),
            "kernel_size": 2,
            "stride": 1,
            "activation": "ReLU",
        },
        {"type": "BatchNormalization", "epsilon": 0.01, "momentum": 0.9, "center": choose.random() < 0.7},
        {"type": "Dense", "units": 3, "activation": "Tanh"},
        {
            "type": choose.choice(["LSTM", "LSTM", "GRU"]),
            "units": choose.choice([2, 2, 3]),
            "activation": "Tanh",
        },
        {
            "type": "Dense",
            "units": choose.choice([1, 2]),
            "activation": "Linear",
            "use_bias": choose.random() < 0.7,
        },
    ]
    return {"input_shape": [choose.choice([5, 5, 6]), 2], "layers": layers[: choose.choice([3, 5, 5])]}


@pytest.mark.parametrize("seed", range(30))
def test_a_partial_load_reports_the_same_arrays(seed, tmp_path):
    choose = random.Random(seed)
    saved, wanted, weights = random_chain(choose), random_chain(choose), tmp_path / "net.bin"
    crate("write", saved, tmp_path, weights, str(seed))
    report = modelkeep.Sequential.from_architecture(wanted).load_partial_weights(weights)
    assert vars(report) == crate("partial", wanted, tmp_path, weights)
