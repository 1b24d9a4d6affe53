"""Run under one release to save files with their answers, and under another to open them.

    exchange.py write FOLDER
    exchange.py read FOLDER     prints, as JSON, what went wrong with each file, or null

It uses only what the released package has. The estimators and the saved states are those of its tests.
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import modelkeep
import numpy as np
import test_frozen_fixtures as frozen
import test_sklearn_estimators as estimators
import test_sklearn_tables as tables
import test_state as states
from hypothesis import given
from modelkeep import Esn
from sklearn.base import clone
from sklearn_data import targets


def imports():
    """Each name with a model and the rows to ask it about."""
    for estimator, sorts in estimators.CASES:
        for sort in sorts.split():
            fitted = estimators.seeded(estimator).fit(estimators.TRAIN, targets(estimators.TRAIN)[sort])
            yield (
                type(estimator).__name__,
                modelkeep.from_sklearn(fitted, sample=estimators.TRAIN),
                estimators.FRESH,
            )
    for estimator, columns, fresh in tables.CASES:
        fitted = clone(estimator).fit(tables.TRAIN[columns], tables.FRUIT)
        yield type(estimator).__name__, modelkeep.from_sklearn(fitted, sample=tables.TRAIN), fresh[columns]


def conversions():
    for path in [*frozen.RCLIB, *frozen.PORTABLE]:
        yield path.stem, modelkeep.load(path), None
    for path in frozen.NETWORKS:
        yield path.stem, modelkeep.load(path), None
        if path.stem not in ("graph", "sublayers"):
            case = json.loads(path.with_suffix(".json").read_text())["cases"][0]
            model = modelkeep.load(path, architecture=path.with_suffix(".json"))
            yield path.stem, model, np.reshape(case["input"], case["input_shape"])
    for path, case in frozen.CLASSICAL.items():
        yield (
            path.stem,
            modelkeep.load(path, type=case["type"], version=path.parent.name.removesuffix(".0")),
            None,
        )


def trained_reservoir():
    wave = np.sin(np.arange(200) / 5)[:, np.newaxis]
    esn = Esn(Esn.RandomSparse(n_neurons=30, leak_rate=0.5), Esn.Ridge(alpha=1e-4))
    esn.fit(wave[:150], wave[1:151], washout=20)
    yield "reservoir", esn.model(), wave[150:]


def answers_of(model, rows):
    methods = [] if rows is None else sorted(set(model.methods) - {"score", "inverse_transform"})
    return {method: model.run(method, rows) for method in methods}


def saved_states():
    found = list(states.test_edge_values_come_back_exactly.pytestmark[0].args[1])
    states.seeded(given(states.states)(lambda state: found.append(state)))()
    return [{"value": value} for value in found]


def write(folder):
    expected = {}
    for index, (name, model, rows) in enumerate([*imports(), *conversions(), *trained_reservoir()]):
        modelkeep.save(model, folder / f"{index}-{name}.safetensors")
        expected[f"{index}-{name}.safetensors"] = (reopen_model, rows, answers_of(model, rows))
    for index, state in enumerate(saved_states()):
        modelkeep.save(state, folder / f"{index}-state.safetensors")
        expected[f"{index}-state.safetensors"] = (reopen_state, states.exactly(state))
    with modelkeep.Checkpoints(folder / "run", keep_last=2) as checkpoints:
        for step in range(5):
            checkpoints.save({"weights": np.full(3, step), "shape": (step, 2)}, step, metric=abs(step - 1))
    expected["run"] = (resume_run,)
    (folder / "expected.pickle").write_bytes(pickle.dumps(expected))


def reopen_model(path, rows, answers):
    model = modelkeep.load(path)
    modelkeep.verify(path)
    assert modelkeep.dumps(model) == path.read_bytes(), "saving it again gives other bytes"
    found = answers_of(model, rows)
    for method in answers.keys() & found.keys():
        assert found[method].dtype == answers[method].dtype, method
        if found[method].dtype.kind == "f":
            tolerance = 1e-4 if found[method].dtype == np.float32 else 1e-9
            np.testing.assert_allclose(found[method], answers[method], rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(found[method], answers[method])
    assert found.keys() >= answers.keys(), f"it has lost {answers.keys() - found.keys()}"


def reopen_state(path, state):
    found = modelkeep.load(path).fields
    assert states.exactly(found) == state, f"it comes back as {found}"


def resume_run(folder):
    with modelkeep.Checkpoints(folder, keep_last=2) as checkpoints:
        last = checkpoints.resume()
        assert (last.step, last.state["weights"].tolist(), last.state["shape"]) == (4, [4, 4, 4], (4, 2))
        checkpoints.save(last.state, 5, metric=9)
        assert checkpoints.best().step == 1
    assert [file.step for file in modelkeep.list_checkpoints(folder)] == [1, 4, 5]


def read(folder):
    problems = {}
    for name, (check, *expected) in pickle.loads((folder / "expected.pickle").read_bytes()).items():
        try:
            check(folder / name, *expected)
            problems[name] = None
        except (modelkeep.Error, AssertionError) as error:
            problems[name] = f"{type(error).__name__}: {error}"
    print(json.dumps(problems))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"write": write, "read": read}[sys.argv[1]](Path(sys.argv[2]))
