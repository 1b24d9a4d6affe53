"""inspect, verify, diff, checkpoints and the exports, as the command offers them."""

import csv
import json
import os
import pty
import subprocess
import time

import numpy as np
import pytest
from safetensors.numpy import save_file


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def flip_last_bit(path):
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)


@pytest.fixture
def tensors(tmp_path):
    def write(arrays, name="tensors.safetensors", metadata=None):
        save_file({key: np.asarray(value) for key, value in arrays.items()}, tmp_path / name, metadata)
        return tmp_path / name

    return write


@pytest.fixture
def varied(fixtures):
    return fixtures / "portable/v1/record.safetensors"


def test_inspect_shows_a_tree_of_settings_shapes_and_sizes(command, tensors):
    path = tensors(
        {"weight": np.zeros((30, 20), "f4"), "bias": np.array([0.1, 2], "f4")}, metadata={"by": "me"}
    )
    assert command("inspect", path).stdout.splitlines() == [
        "model      weights without an architecture (2 tensors)",
        "",
        f"file       {path} (2.5 KiB)",
        "format     safetensors",
        "kind       tensors",
        "checksum   none",
        "methods    none: the file holds weights but no architecture; give one with --arch "
        "(the `architecture` option of load) to run it",
        "tensors    2 (602 values, 2.4 KiB)",
        "fields",
        "├─ tensors",
        "│  ├─ bias: f32 [2] = 0.1, 2",
        "│  └─ weight: f32 [30, 20], 2.3 KiB",
        "└─ metadata",
        '   └─ by: "me"',
    ]


def test_stats_agree_with_numpy_on_any_number_of_threads(command, tensors):
    values = np.random.default_rng(0).normal(3, 2, 600_000)
    values[[5, 300_000, -1]] = np.nan, np.inf, -np.inf
    finite = values[np.isfinite(values)]
    path = tensors({"w": values})
    outputs = {command("inspect", path, "--stats", "--json", "--threads", count).stdout for count in (1, 3)}
    (found,) = (strict_json(output)["fields"]["tensors"]["w"] for output in outputs)
    assert (found["min"], found["max"], found["non_finite"]) == (finite.min(), finite.max(), 3)
    assert found["mean"] == pytest.approx(finite.mean(), rel=1e-12)
    assert found["histogram"] == np.histogram(finite, 16)[0].tolist()


def test_stats_of_extreme_and_degenerate_tensors(command, tensors):
    cases = {
        "huge": [-1.7e308, 1.7e308, 1.7e308],
        "tiny": [5e-324, 1.5e-323],
        "flat": [2, 2],
        "nan": [np.nan],
    }
    path = tensors({**cases, "none": []})
    found = strict_json(command("inspect", path, "--stats", "--json").stdout)["fields"]["tensors"]
    assert found["huge"]["mean"] == pytest.approx(1.7e308 / 3)
    assert found["huge"]["histogram"] == [1] + [0] * 14 + [2]
    assert (found["tiny"]["mean"], found["tiny"]["histogram"]) == (1e-323, [1] + [0] * 14 + [1])
    assert (found["flat"]["mean"], found["flat"]["histogram"][0]) == (2, 2)
    assert (found["nan"]["min"], found["nan"]["non_finite"], found["none"]["mean"]) == (None, 1, None)
    assert "0 non-finite  |▄              █|" in command("inspect", path, "--stats").stdout


def test_every_kind_inspects_exports_and_equals_itself(command, fixtures):
    paths = [path for path in (fixtures / "portable/v1").glob("*.safetensors") if "-" not in path.stem]
    assert paths
    for path in paths:
        assert strict_json(command("inspect", path, "--stats", "--json").stdout)["kind"] == path.stem
        assert f"kind       {path.stem}\n" in command("inspect", path, "--stats").stdout
        assert (
            strict_json(command("convert", path, "/dev/stdout", "--to", "json").stdout)["kind"] == path.stem
        )
        assert command("convert", path, "/dev/stdout", "--to", "csv").stdout.startswith("term,value\n")
        assert command("diff", path, path).stdout == "no differences\n"


def test_arch_template_is_an_architecture_file(command, fixtures):
    template = command("inspect", fixtures / "rustyml_network/4/mlp.bin", "--arch-template").stdout
    assert strict_json(template)["layers"][0]["type"] == "Dense"


def test_verify_goes_on_after_a_failure(command, fixtures, varied, tmp_path):
    damaged, absent, grx = tmp_path / "damaged", tmp_path / "absent", fixtures / "grx/1/xor_mlp.grx"
    damaged.write_bytes(varied.read_bytes())
    flip_last_bit(damaged)
    lines = command("verify", damaged, absent, varied, grx, status=1).stdout.splitlines()
    assert lines[0].startswith(f"{damaged}: FAILED: byte ")
    assert "damaged: expected checksum" in lines[0]
    assert lines[1:] == [
        f"{absent}: FAILED: cannot open: No such file or directory",
        f"{varied}: safetensors, record, version 1: checksums verified",
        f"{grx}: grx, tensors, version 1: structure valid, no checksum",
    ]
    results = strict_json(command("verify", damaged, varied, "--json", status=1).stdout)
    assert [(result["ok"], result.get("checksummed")) for result in results] == [(False, None), (True, True)]
    assert "damaged" in command("inspect", damaged, status=1).stderr


def test_diff_compares_across_formats(command, fixtures, tmp_path):
    weights, architecture = fixtures / "grx/1/xor_mlp.grx", fixtures / "grx/1/xor_mlp.json"
    command("convert", weights, tmp_path / "weights.safetensors")
    command("diff", weights, tmp_path / "weights.safetensors")
    command("convert", weights, tmp_path / "network.safetensors", "--arch", architecture)
    command("diff", weights, tmp_path / "network.safetensors", "--arch", architecture)
    assert command("diff", weights, tmp_path / "network.safetensors", status=1).stdout.startswith(
        "kind: tensors and network\n"
    )
    assert "absent" in command("diff", weights, tmp_path / "absent", status=1).stderr


def test_diff_takes_tolerances(command, tensors):
    first, second = tensors({"w": [1.0, 2.0]}, "first"), tensors({"w": [1.0, 2.5]}, "second")
    assert command("diff", first, second, status=1).stdout == (
        "tensors.w: 1 of 2 values differs, by up to 0.5 at [1]: 2.0 and 2.5\n"
    )
    command("diff", first, second, "--atol", 0.5)
    command("diff", first, second, "--rtol", 0.25)
    command("diff", first, second, "--rtol", "nan", status=2)


def test_exports_keep_every_digit(command, tensors, tmp_path):
    doubles = np.random.default_rng(0).integers(0, 2**64, 2000, dtype="u8").view("f8")
    arrays = {"d": [*doubles, np.inf, -np.inf, -0.0], "f": np.array([0.1], "f4"), "i": [-(2**63), 2**53 + 1]}
    arrays |= {"w": np.array([2**32 - 1, 10**9], "u4"), "z": np.array([1 + 2j], "c8")}
    path = tensors(arrays)
    command("convert", path, tmp_path / "out.json")
    command("convert", path, tmp_path / "out.csv")
    exported = strict_json((tmp_path / "out.json").read_text())["fields"]["tensors"]
    cells = dict(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    for name, parse in {"d": float, "f": float, "i": int, "w": int}.items():
        expected = [repr(parse(value)) for value in arrays[name]]
        assert [repr(parse(value)) for value in exported[name]["values"]] == expected
        assert [repr(parse(cells[f"tensors.{name}[{i}]"])) for i in range(len(expected))] == expected
    assert exported["z"] == {"dtype": "c64", "shape": [1], "values": [[1, 2]]}


def test_json_holds_every_type_of_value(command, varied):
    fields = strict_json(command("convert", varied, "/dev/stdout", "--to", "json").stdout)["fields"]
    assert fields["unsigned"] == [0, 2**64 - 1]
    assert fields["doubles"][-2:] == ["-Infinity", "NaN"]
    assert fields["text"] == ["", 'é "quoted" \\ \n\x1b[2J 日本', "a\0b", r"\xff\xfe"]
    assert fields["bytes"] == {"hex": "00ff"}
    assert fields["empty"] == {"dtype": "i16", "shape": [3, 0], "values": []}
    assert fields["labels"]["values"] == [["Adélie", ""], [r"\xff", "x"]]
    assert fields["nested"][3]["tag"] == "tuple"


def test_csv_names_coefficients_after_their_inputs(command, fixtures):
    path = fixtures / "portable/v1/linear_regressor.safetensors"
    fields = strict_json(command("convert", path, "/dev/stdout", "--to", "json").stdout)["fields"]
    cells = dict(csv.reader(command("convert", path, "/dev/stdout", "--to", "csv").stdout.splitlines()))
    found = [float(cells[f"coefficients[{name}]"]) for name in fields["inputs"]["values"]]
    assert found == fields["coefficients"]["values"]


def test_names_from_a_file_stay_text(command, tensors):
    name = "a\x1b[2J\x7f\x9b\u202e\r"
    path = tensors({name: [1.0]}, metadata={"note": "=cmd()", name: name})
    outputs = [
        command("inspect", path).stdout,
        command("inspect", path, "--json").stdout,
        command("diff", path, tensors({}, "empty"), status=1).stdout,
        command("convert", path, "/dev/stdout", "--to", "csv").stdout,
        command("inspect", path, "--arch-template").stdout,
    ]
    assert all(line.isprintable() for output in outputs for line in output.split("\n"))
    assert name in strict_json(outputs[1])["fields"]["tensors"]
    assert strict_json(outputs[4])["tensors"][0]["name"] == name
    assert "metadata.note,'=cmd()\n" in outputs[3]


def test_progress_goes_to_a_terminal_only(build, command, tensors):
    path = tensors({"w": np.zeros(300_000)})
    assert command("convert", path, "/dev/null", "--to", "csv").stderr == ""
    screen, terminal = pty.openpty()
    arguments = [build / "modelkeep", "convert", path, "/dev/stdout", "--to", "csv"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        # A full pipe holds the export back for longer than progress waits to appear.
        process.stdout.read(1)
        time.sleep(0.4)
        process.stdout.read()
    assert b"\rwriting " in os.read(screen, 4096)
    os.close(screen)


def test_checkpoints_lists_what_the_example_saved(build, command, tmp_path):
    def train(steps):
        return subprocess.check_output([build / "example_checkpoints", tmp_path, str(steps)], text=True)

    assert command("checkpoints", tmp_path).stdout == "no checkpoints\n"
    assert [train(3), train(5)] == ["starting after step 0\n", "starting after step 3\n"]
    fourth, fifth = sorted(tmp_path.glob("checkpoint-*"))
    assert "checkpoint step 5, metric 0.00390625\n" in command("inspect", fifth).stdout

    flip_last_bit(fifth)
    rows = [line.split(maxsplit=3) for line in command("checkpoints", tmp_path).stdout.splitlines()]
    assert rows[1] == ["4", "0.015625", fourth.name, "verified; resume takes this"]
    assert rows[2][3].startswith("FAILED: ")
    flip_last_bit(fourth)
    listed = strict_json(command("checkpoints", tmp_path, "--json", status=1).stdout)
    assert [(entry["step"], entry["ok"]) for entry in listed] == [(4, False), (5, False)]


def test_the_own_state_example_returns_its_matrices(build, tmp_path):
    assert (
        subprocess.check_output([build / "example_own_state"], cwd=tmp_path, text=True)
        == "1 2 3\n1 2 3\n0.4\n"
    )
