"""The package opens every frozen fixture, gives its library's answers and writes it back unchanged."""

import copy
import json
import pickle
from pathlib import Path

import modelkeep
import numpy as np
import pytest

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
NOT_MODELS = {".json", ".csv", ".txt", ".md", ".input"}
HEADERLESS = FIXTURES / "rustyml_network" / "headerless" / "mlp.bin"
# test_rustyml_old_files.py and the C++ tests replay these.
OLD_RUSTYML = sorted([*FIXTURES.glob("rustyml_old/*/*.bin"), *FIXTURES.glob("rustyml_odd/*.bin")])
# test_catboost_files.py and the C++ tests replay these.
CATBOOST = sorted(FIXTURES.glob("catboost/*/*.cbm"))
# test_numpy_files.py, test_pytorch_files.py and the C++ tests replay these.
ARRAY_FILES = [
    path
    for path in (*FIXTURES.glob("numpy/*/*"), *FIXTURES.glob("pytorch/*/*"))
    if path.suffix not in NOT_MODELS
]
# test_boosting_files.py replays those that each cases.json lists, and test_boosting_command.py the pickles.
BOOSTERS = [
    *(
        listing.parent / name
        for listing in FIXTURES.glob("xgboost/*/cases.json")
        for case in json.loads(listing.read_text())
        for name in case["files"]
        if not name.endswith(".json")
    ),
    *FIXTURES.glob("*/others/booster.pickle"),
]

RCLIB = sorted(FIXTURES.glob("rclib/*/*.rclib"))
NETWORKS = sorted([*FIXTURES.glob("rustyml_network/[0-9]/*.bin"), *FIXTURES.glob("grx/*/*.grx")])
# test_training_state.py replays this one, whose types depend on whether PyTorch is installed.
TRAINING_STATE = FIXTURES / "state" / "every-tag.safetensors"
PORTABLE = sorted(set(FIXTURES.rglob("*.safetensors")) - {TRAINING_STATE})
CLASSICAL = {
    listing.parent / case["file"]: case
    for listing in sorted(FIXTURES.glob("rustyml/*/cases.json"))
    for case in json.loads(listing.read_text())
}


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(FIXTURES)))


def open_losslessly(path, format, **options):
    """Takes the model through Python's values and a pickle, and back to the file's own bytes."""
    model = modelkeep.load(path, **options)
    rebuilt = pickle.loads(pickle.dumps(modelkeep.Model(model.kind, copy.deepcopy(model.fields))))
    assert rebuilt == model
    assert modelkeep.dumps(rebuilt, format=format) == path.read_bytes()
    assert model.kind in repr(model)
    return model


def assert_close(found, expected, tolerance):
    expected = np.array(expected, dtype=float).ravel()
    np.testing.assert_allclose(np.ravel(found), expected, rtol=tolerance, atol=tolerance)


def assert_same(found, expected):
    if np.asarray(found).dtype.kind == "f":
        assert_close(found, expected, 1e-8)
    else:
        assert found.tolist() == list(expected)


def test_no_fixture_is_left_out():
    models = {path for path in FIXTURES.rglob("*.*") if path.is_file() and path.suffix not in NOT_MODELS}
    assert models == {
        *RCLIB,
        *NETWORKS,
        *PORTABLE,
        TRAINING_STATE,
        *CLASSICAL,
        *OLD_RUSTYML,
        *CATBOOST,
        *ARRAY_FILES,
        *BOOSTERS,
        HEADERLESS,
    }


@each(RCLIB)
def test_rclib(path):
    model = open_losslessly(path, "rclib")
    lines = [line.split() for line in path.with_suffix(".txt").read_text().splitlines()]
    outputs = {words[1]: words[2:] for words in lines if words[0] == "output"}

    def sines(rows, phase):
        return np.sin(0.3 * np.arange(rows)[:, np.newaxis] + phase + np.arange(int(lines[0][1])))

    calls = {
        "predict": lambda: model.predict(sines(15, 1)),
        "transform": lambda: model.transform(sines(15, 1)),
        "predict_online": lambda: modelkeep.Esn(model).predict_online(sines(5, 2)),
        "predict_generative": lambda: modelkeep.Esn(model).predict_generative(sines(4, 1), 6),
    }
    for name in calls.keys() & outputs.keys():
        assert_close(calls[name](), outputs[name], 1e-8)


@each(CLASSICAL)
@pytest.mark.filterwarnings(r"ignore:.*RustyML 0\.13")
def test_rustyml_classical(path):
    case = CLASSICAL[path]
    model = open_losslessly(path, "rustyml", type=case["type"], version=path.parent.name.removesuffix(".0"))
    for method, expected in case.get("answers", {}).items():
        rows = case["rows"]
        if method == "score":
            found = model.score(rows, case["targets"])
        elif method == "inverse_transform":
            found = model.inverse_transform(model.transform(rows))
        elif path.parent.name == "0.13.0" and case["type"] == "IsolationForest":
            found = -model.score_samples(rows)
        else:
            found = model.run(method, rows)

        if path.parent.name == "0.13.0" and case["type"] == "MeanShift":
            found[found == -1] = len(model["centers"])
        if method == "predict_proba" and case["type"] == "LogisticRegression":
            found = found[:, 1]
        assert_same(found, expected)


@each(NETWORKS)
@pytest.mark.filterwarnings("ignore:.*running statistics", "ignore:ignoring the architecture")
def test_network(path):
    weights = open_losslessly(path, "grx" if path.suffix == ".grx" else "rustyml")
    assert weights.methods == []
    architecture = json.loads(path.with_suffix(".json").read_text())
    if path.stem in ("graph", "sublayers"):
        with pytest.raises(modelkeep.UnsupportedFormat, match=r"cannot run|needs `nodes`"):
            modelkeep.load(path, architecture=architecture)
        return
    model = modelkeep.load(path, architecture=path.with_suffix(".json"))
    assert model == modelkeep.loads(path.read_bytes(), architecture=architecture)
    for case in architecture["cases"]:
        if case.get("mode", "eval") == "eval":
            found = model.predict(np.reshape(case["input"], case["input_shape"]))
            assert list(found.shape) == case["output_shape"]
            assert_close(found, case.get("output_gem") or case["output"], 1e-10 if "mode" in case else 1e-4)


def test_a_network_with_no_header():
    described = json.loads(HEADERLESS.with_suffix(".json").read_text())
    [case] = described["cases"]
    model = modelkeep.load(HEADERLESS, architecture={"layers": described["layers"]})
    assert_close(model.predict(np.reshape(case["input"], case["input_shape"])), case["output"], 1e-5)


def rows_for(model):
    """The model's probe rows, or else a row that any fixture takes."""
    probes = model.fields.get("probes", {})
    rows = probes.get("rows", np.ones((1, model.inputs.width))).astype(object)
    for position, column in enumerate(model.inputs.columns):
        if column.type == "text":
            texts = probes["texts"] if probes else model["columns"][position]["categories"]
            rows[:, position] = [None if np.isnan(code) else texts[int(code)] for code in rows[:, position]]
    return rows


@each(PORTABLE)
def test_portable(path):
    model = modelkeep.load(path)
    version = 2 if path.parent.name == "v2" else None
    assert modelkeep.dumps(model, version=version) == path.read_bytes()
    rebuilt = modelkeep.Model(model.kind, model.fields)
    assert modelkeep.dumps(rebuilt, version=version, notes=model.notes) == path.read_bytes()
    assert modelkeep.verify(path).checksummed
    if not model.methods:
        return
    rows = rows_for(model)
    assert len(model.run(model.methods[0], rows)) == len(rows)
    for method, expected in model.fields.get("probes", {}).get("outputs", {}).items():
        given = model.transform(rows) if method == "inverse_transform" else rows
        assert_same(model.run(method, given), expected)
