"""Live round trips of networks with the real RustyML releases, on weights that no fixture has."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rustyml_crate

pytestmark = pytest.mark.rust

FIXTURES = Path(__file__).parent.parent / "fixtures" / "rustyml_network"
FOLDERS = {"0.14": "1", "0.15": "1", "0.16": "3", "0.17": "4"}
NOT_RUNNABLE = {"graph", "sublayers"}
SEED = 20_000


def architecture_of(release, name):
    return FIXTURES / FOLDERS[release] / f"{name}.json"


def names_of(release):
    if release == "0.14":
        return {"mlp", "cnn", "pooling1d", "pooling2d", "pooling3d", "gru"}
    return {path.stem for path in (FIXTURES / FOLDERS[release]).glob("*.json")}


NETWORKS = [(release, name) for release in FOLDERS for name in sorted(names_of(release))]
CONVERSIONS = [
    (source, target, name)
    for source, name in NETWORKS
    for target in FOLDERS
    if target != source and name in names_of(target)
]


def crate(*arguments):
    return json.loads(
        subprocess.run(
            [rustyml_crate.program("network"), *map(str, arguments)], stdout=subprocess.PIPE, check=True
        ).stdout
    )


def crate_writes(release, name, path):
    """Saves new weights and returns an input with RustyML's output."""
    return crate("write", release, architecture_of(release, name), path, SEED)["cases"][0]


def crate_answers(release, architecture, path, case):
    """Loads `path`, saves it again beside itself, and returns the output for the case's input."""
    job = path.with_name("job.json")
    job.write_text(json.dumps({**architecture, "cases": [case]}))
    return crate("predict", release, job, path, path.with_name("resaved.bin"))["cases"][0]["output"]


def read_architecture(release, name):
    return json.loads(architecture_of(release, name).read_text())


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("release", "name"), NETWORKS)
def test_the_crate_loads_what_comes_back_from_the_portable_file(command, tmp_path, release, name):
    theirs, portable, ours = tmp_path / "theirs.bin", tmp_path / "net.safetensors", tmp_path / "ours.bin"
    case = crate_writes(release, name, theirs)
    command("convert", theirs, portable)
    command("convert", portable, ours)
    assert ours.read_bytes() == theirs.read_bytes()
    assert_close(crate_answers(release, read_architecture(release, name), ours, case), case["output"])


@pytest.mark.parametrize(("release", "name"), [pair for pair in NETWORKS if pair[1] not in NOT_RUNNABLE])
def test_predictions_agree_with_the_crate(command, tmp_path, release, name):
    theirs, portable, rows = tmp_path / "theirs.bin", tmp_path / "net.safetensors", tmp_path / "rows.csv"
    case = crate_writes(release, name, theirs)
    samples = np.reshape(case["input"], (case["input_shape"][0], -1))
    header = ",".join(f"x{column}" for column in range(samples.shape[1]))
    np.savetxt(rows, samples, delimiter=",", header=header, comments="")
    command("convert", theirs, portable, "--arch", architecture_of(release, name))
    lines = command("predict", portable, rows).stdout.splitlines()
    assert_close(np.loadtxt(lines[1:], delimiter=",").ravel(), case["output"])


@pytest.mark.parametrize(("source", "target", "name"), CONVERSIONS)
def test_one_release_loads_what_another_wrote(command, tmp_path, source, target, name):
    theirs, converted, native = tmp_path / "theirs.bin", tmp_path / "converted.bin", tmp_path / "native.bin"
    case = crate_writes(source, name, theirs)
    command("convert", theirs, converted, "--to", f"rustyml:{target}")
    assert_close(crate_answers(target, read_architecture(target, name), converted, case), case["output"])
    crate_writes(target, name, native)
    assert (tmp_path / "resaved.bin").read_bytes() == native.read_bytes()


def test_arrays_filled_in_for_format_1_change_no_answer(command, tmp_path):
    theirs, converted = tmp_path / "theirs.bin", tmp_path / "converted.bin"
    case = crate_writes("0.17", "absent_arrays", theirs)
    assert "written as zeros" in command("convert", theirs, converted, "--to", "rustyml:0.15").stderr
    architecture = read_architecture("0.17", "absent_arrays")
    architecture["layers"][-1]["input_dim"] = 16
    assert_close(crate_answers("0.15", architecture, converted, case), case["output"])
