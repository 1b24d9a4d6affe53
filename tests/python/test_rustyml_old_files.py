"""Replays the frozen files of RustyML 0.8 to 0.13 against the answers that those releases gave."""

import json
import shutil
from pathlib import Path

import modelkeep
import numpy as np
import pytest
import rustyml_old_cases as cases
import rustyml_old_networks as networks

pytestmark = pytest.mark.filterwarnings("ignore::modelkeep.ModelWarning")

FOLDER = Path(__file__).resolve().parents[1] / "fixtures" / "rustyml_old"
CASES = {
    listing.parent / case["file"]: case
    for listing in sorted(FOLDER.glob("*/cases.json"))
    for case in json.loads(listing.read_text())
}


def each(keep):
    paths = [path for path, case in CASES.items() if keep(case)]
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(FOLDER)))


def is_old_dbscan(case):
    return case["type"] == "DBSCAN" and case["release"] != "0.12"


def runnable(path):
    case = CASES[path]
    return modelkeep.load(path, version=case["release"], architecture=networks.architecture_of(case))


def test_every_file_is_listed():
    assert {path for path in FOLDER.glob("*/*") if path.name != "cases.json"} == set(CASES)


@each(lambda case: "answers" in case and "settings" in case and not is_old_dbscan(case))
def test_a_classical_model_answers_as_its_release_with_no_hint_and_in_every_container(path):
    case = CASES[path]
    model = modelkeep.load(path)
    assert cases.assert_classical_answers(model, case, case["answers"]) >= 6
    portable = modelkeep.dumps(model)
    assert modelkeep.loads(portable) == model

    typed = modelkeep.loads(portable, type=case["type"]) if case["type"].startswith("KNN") else model
    migrated = modelkeep.loads(modelkeep.dumps(typed, format="rustyml"), type=case["type"], version="0.17")
    answers = dict(case["answers"])
    if case["type"] == "SVC":
        answers["predict"] = [max(label, 0.0) for label in answers["predict"]]
    if "path_constant" in model.fields:
        np.testing.assert_allclose(-migrated.score_samples(case["rows"]), answers["predict"], atol=0.002)
    else:
        cases.assert_classical_answers(migrated, case, answers)


@each(lambda case: "answers" not in case and case["type"] != "TSNE")
def test_an_unfitted_model_opens_and_migrates_even_after_a_failed_fit(path):
    model = modelkeep.load(path)
    assert model.methods == []
    assert (
        modelkeep.loads(modelkeep.dumps(model, format="rustyml"), type=CASES[path]["type"]).kind == model.kind
    )
    if "failed_fit" in CASES[path] and CASES[path]["type"] == "DecisionTree":
        with pytest.warns(modelkeep.ModelWarning, match="a fit that failed"):
            modelkeep.load(path)


@each(is_old_dbscan)
def test_a_dbscan_without_core_points_keeps_its_labels_and_says_why_it_cannot_run(path):
    model = modelkeep.loads(modelkeep.dumps(modelkeep.load(path)))
    assert model["training"]["labels"].tolist() == json.loads(path.read_text())["labels_"]["data"]
    with pytest.raises(modelkeep.InvalidInput, match="without its core points"):
        model.predict([[0.0, 0.0]])
    with pytest.raises(modelkeep.UnsupportedFormat, match="without its core points"):
        modelkeep.dumps(model, format="rustyml")


@each(lambda case: case["type"] == "TSNE")
def test_a_tsne_opens_as_its_settings(path):
    assert modelkeep.load(path)["training"] == json.loads(path.read_text())


@each(lambda case: "layers" in case and not networks.has_no_equal(case))
def test_a_network_answers_as_its_release_in_every_container(path):
    case = CASES[path]
    expected = np.reshape(case["answers"]["predict"], case["output_shape"])
    model = runnable(path)
    samples = np.reshape(case["rows"], (-1, *case["input_shape"]))
    assert model.predict(samples).shape == expected.shape
    networks.assert_close(model.predict(samples), expected, case)
    networks.assert_close(modelkeep.loads(modelkeep.dumps(model)).predict(case["rows"]), expected, case)
    weights = modelkeep.dumps(modelkeep.load(path, version=case["release"]))
    assert modelkeep.loads(weights, architecture=networks.architecture_of(case)) == model


@each(lambda case: "layers" in case and networks.has_no_equal(case))
def test_a_network_with_no_equal_today_opens_and_is_refused_by_name_when_run(path):
    case = CASES[path]
    weights = modelkeep.load(path, version=case["release"])
    assert modelkeep.loads(modelkeep.dumps(weights)) == weights
    with pytest.raises(
        modelkeep.UnsupportedFormat, match=rf"layers\[0\].*{case['layers'][0]['type']}.*no equal"
    ):
        runnable(path)


@each(lambda case: case["file"].startswith("network-cnn"))
def test_bare_weights_migrate_to_the_same_layers_with_channels_last(path):
    case = CASES[path]
    with pytest.warns(modelkeep.ModelWarning, match="takes them channels last"):
        migrated = modelkeep.dumps(modelkeep.load(path), format="rustyml")
    samples = np.moveaxis(np.reshape(case["rows"], (-1, *case["input_shape"])), 1, -1)
    model = modelkeep.loads(
        migrated, architecture={"input_shape": samples.shape[1:], "layers": case["layers"]}
    )
    assert model["origin"]["version"] == "0.17"
    networks.assert_close(model.predict(samples), case["answers"]["predict"], case)


@each(lambda case: case["file"].startswith("network-conv_then_rnn"))
def test_weights_that_need_more_layers_migrate_only_with_an_architecture(path):
    with pytest.raises(modelkeep.UnsupportedFormat, match=r"layers\[1\], a SimpleRNN.*--arch"):
        modelkeep.dumps(modelkeep.load(path), format="rustyml")
    with pytest.warns(modelkeep.ModelWarning, match="Permute at 0 and Permute at 2"):
        migrated = modelkeep.loads(modelkeep.dumps(runnable(path), format="rustyml"))
    assert [layer["type"] for layer in migrated["layers"]] == ["Permute", "Conv1D", "Permute", "SimpleRNN"]


def test_mistakes_in_an_architecture_name_the_old_layer():
    path = FOLDER / "0.12/network-cnn.json"
    architecture = networks.architecture_of(CASES[path])
    conv, pool, *rest = architecture["layers"]
    with pytest.raises(modelkeep.InvalidInput, match=r"layers\[1\]\.pool_size"):
        modelkeep.load(path, architecture=architecture | {"layers": [conv, pool | {"pool_size": 0}, *rest]})
    with pytest.raises(modelkeep.StructureMismatch, match="expected 3 layers, found 4"):
        modelkeep.load(path, architecture=architecture | {"layers": [conv, *rest]})
    with pytest.raises(modelkeep.ShapeMismatch, match=r"layers\[0\]"):
        modelkeep.load(path, architecture=architecture | {"input_shape": [6, 5, 2]})


def test_an_old_softmax_may_state_only_its_default_axis():
    path = FOLDER / "0.11/network-softmax_on_positions.json"
    architecture = networks.architecture_of(CASES[path])

    def with_softmax(spelling):
        layers = [
            layer | {"activation": spelling} if layer.get("activation") == "Softmax" else layer
            for layer in architecture["layers"]
        ]
        assert layers != architecture["layers"]
        return modelkeep.load(path, version="0.11", architecture=architecture | {"layers": layers})

    assert with_softmax({"Softmax": {"axis": -1}}) == runnable(path)
    with pytest.raises(modelkeep.InvalidInput, match="runs over the last axis"):
        with_softmax({"Softmax": {"axis": 1}})


def test_diff_tells_the_same_weights_of_two_old_releases_apart():
    weights = modelkeep.load(FOLDER / "0.11/network-lstm_activated.json", version="0.11")
    later = modelkeep.Model(
        weights.kind, weights.fields | {"origin": weights["origin"] | {"version": "0.12"}}
    )
    assert [difference.field for difference in modelkeep.diff(weights, later)] == ["origin.version"]


def test_an_export_never_replaces_a_json_model(tmp_path):
    path = Path(shutil.copy(FOLDER / "0.12/KMeans-0.json", tmp_path / "model.json"))
    before = path.read_bytes()
    with pytest.raises(modelkeep.InvalidInput, match="holds a rustyml model"):
        modelkeep.save(modelkeep.load(path), path)
    assert path.read_bytes() == before
    for _ in range(2):
        modelkeep.save(modelkeep.load(path), tmp_path / "export.json")


def old_file(folder, *layers):
    """A network file of 0.12, from each layer's type, printed output shape and weights."""

    def stored(kind, shape, weights):
        arrays = {k: {"v": 1, "dim": a.shape, "data": a.ravel().tolist()} for k, a in weights.items()}
        info = {"layer_type": kind, "output_shape": shape}
        return {"info": info, "weights": {"type": kind if weights else "Empty", **arrays}}

    (folder / "old.json").write_text(json.dumps({"layers": [stored(*layer) for layer in layers]}, indent=2))
    return modelkeep.load(folder / "old.json", version="0.12")


KERNEL = np.arange(24.0).reshape(12, 2)
FLATTEN_AND_DENSE = [
    ("Flatten", "(4, 12)", {}),
    ("Dense", "(None, 2)", {"weight": KERNEL, "bias": np.zeros((1, 2))}),
]


def test_a_network_that_flattens_first_migrates_with_its_samples_as_they_were(tmp_path):
    ones, zeros = np.ones(2), np.zeros(2)
    norm = {"gamma": ones, "beta": zeros, "running_mean": zeros, "running_var": ones}
    old = old_file(tmp_path, *FLATTEN_AND_DENSE, ("BatchNormalization", "(4, 2)", norm))
    with pytest.warns(modelkeep.ModelWarning, match="do not move their channels") as warnings:
        migrated = modelkeep.dumps(old, format="rustyml")
    assert not any("channels last" in str(warning.message) for warning in warnings)
    layers = [
        {"type": "Flatten"},
        {"type": "Dense", "activation": "Linear"},
        {"type": "BatchNormalization", "epsilon": 1e-7},
    ]
    model = modelkeep.loads(migrated, architecture={"input_shape": [3, 2, 2], "layers": layers})
    np.testing.assert_allclose(model.predict(np.eye(12).reshape(12, 3, 2, 2)), KERNEL, rtol=1e-6)


def test_pooled_samples_of_unknown_channels_migrate_only_with_an_architecture(tmp_path):
    old = old_file(tmp_path, ("MaxPooling2D", "Unknown", {}), *FLATTEN_AND_DENSE)
    with pytest.raises(modelkeep.UnsupportedFormat, match=r"layers\[1\], a Flatten.*channels.*--arch"):
        modelkeep.dumps(old, format="rustyml")


@pytest.mark.parametrize("release", ["0.10", "0.12"])
def test_only_the_releases_that_clamp_a_softmax_answer_so_and_warn_when_they_migrate(release, recwarn):
    path = next(path for path in CASES if CASES[path]["release"] == release and "cnn" in path.name)
    architecture = networks.architecture_of(CASES[path])
    architecture["layers"][-1]["activation"] = "Softmax"
    model = modelkeep.load(path, version=release, architecture=architecture)
    architecture["layers"][-1]["activation"] = "Linear"
    rows = 1e7 * np.array(CASES[path]["rows"])
    scores = modelkeep.load(path, version=release, architecture=architecture).predict(rows)
    limited = np.clip(scores, -500, 500) if release == "0.10" else scores
    expected = np.exp(limited - limited.max(axis=1, keepdims=True))
    found = modelkeep.loads(modelkeep.dumps(model)).predict(rows)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-6)
    modelkeep.dumps(model, format="rustyml")
    assert any("clamps the inputs" in str(one.message) for one in recwarn) == (release == "0.10")
