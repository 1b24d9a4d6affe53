"""What the command says of files that are not models, and how it picks the format to write."""

import gzip
import io
import json
import pickle
import re
import subprocess
import zipfile

import pytest


@pytest.fixture(scope="module")
def model(root):
    return (root / "examples/data/waves.rclib").read_bytes()


def zipped(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("model.rclib", content)
    return archive.getvalue()


NOT_MODELS = {
    "the file is empty": lambda model: b"",
    "Git LFS pointer": lambda model: (
        b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
    ),
    "HTML page": lambda model: b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "Python pickle, which": lambda model: pickle.dumps({"weights": [1.0, 2.0]}),
    "Python pickle": lambda model: pickle.dumps({"weights": [1.0, 2.0]}, protocol=0),
    "zip archive": zipped,
    "gzip archive": gzip.compress,
    "this is JSON": lambda model: b'{"layers": []}',
    "text file": lambda model: b"date,level\n2024-01-01,1.5\n",
    "cut off": lambda model: model[: len(model) // 2],
    "newer": lambda model: model[:8] + b"\x06" + model[9:],
}


@pytest.mark.parametrize("message", NOT_MODELS)
def test_each_kind_of_wrong_file_has_its_own_message(command, model, tmp_path, message):
    (tmp_path / "model.rclib").write_bytes(NOT_MODELS[message](model))
    done = command("inspect", "model.rclib", cwd=tmp_path, status=1)
    assert done.stderr.startswith("modelkeep: model.rclib: ")
    assert message in done.stderr


def test_a_missing_file_and_a_folder_are_named(command, tmp_path):
    assert (
        "absent.bin: cannot open: No such file"
        in command("inspect", tmp_path / "absent.bin", status=1).stderr
    )
    assert "Is a directory" in command("inspect", tmp_path, status=1).stderr


def test_bin_keeps_the_format_that_a_model_came_from(command, model, tmp_path):
    (tmp_path / "größe 模型").write_bytes(model)
    command("convert", "größe 模型", "копия.SAFETENSORS", cwd=tmp_path)
    command("convert", "копия.SAFETENSORS", "back.bin", cwd=tmp_path)
    command("convert", "back.bin", "back.bin", cwd=tmp_path)
    assert (tmp_path / "back.bin").read_bytes() == model


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.txt"], "the extension does not say which format to write"),
        (["out.bin", "--to", "rustyml"], "the rustyml format cannot hold this esn model"),
        (["out.rclib", "--sidecar"], "only RustyML files have a sidecar"),
        (["out.rclib", "--from", "rclib:2"], "expected rclib version 2, found 1"),
        (["out.rclib", "--as", "KMeans"], "applies to RustyML files, but this is rclib"),
        (["absent/out.rclib"], "No such file or directory"),
    ],
)
def test_a_refused_conversion_writes_nothing(command, model, tmp_path, arguments, message):
    (tmp_path / "in.rclib").write_bytes(model)
    assert message in command("convert", "in.rclib", *arguments, cwd=tmp_path, status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.rclib"]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("in.rclib", ["in.rclib", "--to", "json"], "the model"),
        ("in.rclib", ["./in.rclib", "--to", "CSV"], "the model"),
        ("in.json", ["in.json"], "the model"),
        ("net.json", ["net.json", "--arch", "net.json", "--to", "safetensors"], "the architecture"),
    ],
)
def test_a_conversion_never_replaces_what_it_could_not_give_back(
    command, model, tmp_path, name, options, words
):
    (tmp_path / name).write_bytes(model)
    assert f"would overwrite {words}" in command("convert", name, *options, cwd=tmp_path, status=2).stderr
    assert (tmp_path / name).read_bytes() == model


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["verify", "in.rclib", "--from", "onnx"], ', found "onnx"'),
        (["diff", "in.rclib", "in.rclib", "--from", "onnx"], ', found "onnx"'),
        (["convert", "in.rclib", "out", "--to", "onnx"], 'or csv, found "onnx"'),
        (["convert", "in.rclib", "out", "--to", "rclib:"], "expected FORMAT or FORMAT:VERSION"),
        (["inspect", "in.rclib", "--from", ":1"], "expected FORMAT or FORMAT:VERSION"),
        (["convert", "in.rclib", "out.rclib", "--arch", ""], "--arch: expected a value"),
        (["convert", "in.rclib", "-"], "needs --to"),
        (["convert", "in.rclib", "-", "--to", "rustyml", "--sidecar"], "OUT cannot be -"),
        (["predict", "in.rclib", "--keep-state", "--steps", 1, "-o", "other.RCLIB"], "a model's extension"),
        (["predict", "in.rclib", "--keep-state", "--steps", 1, "-o", "other.ubj"], "a model's extension"),
    ],
)
def test_wrong_usage_is_not_blamed_on_the_file(command, model, tmp_path, arguments, words):
    (tmp_path / "in.rclib").write_bytes(model)
    done = command(*arguments, cwd=tmp_path, status=2)
    assert words in done.stderr
    assert done.stdout == ""
    assert [path.name for path in tmp_path.iterdir()] == ["in.rclib"]


def test_a_dash_converts_to_standard_output(build, model, tmp_path):
    (tmp_path / "in.rclib").write_bytes(model)
    arguments = [build / "modelkeep", "convert", "in.rclib", "-", "--to", "rclib"]
    assert subprocess.check_output(arguments, cwd=tmp_path) == model
    assert not (tmp_path / "-").exists()


def test_every_command_shows_examples_in_its_help(command):
    names = re.findall(r"^  (\w+)  ", command("--help").stdout.partition("Subcommands:")[2], re.MULTILINE)
    assert len(names) == 7
    for name in names:
        assert f"Examples:\n  modelkeep {name} " in command(name, "--help").stdout
    assert "Subcommands:" in command(status=2).stderr


def test_the_label_type_of_a_knn_can_be_given_after_conversion(command, fixtures, tmp_path):
    original, copy = fixtures / "rustyml/0.14.0/KNN-0.bin", tmp_path / "knn.safetensors"
    command("convert", original, copy)
    row = ",".join(["0.5"] * json.loads(command("inspect", copy, "--json").stdout)["input_width"])
    assert "--as KNN:TYPE" in command("predict", copy, "-", input=row, status=1).stderr
    answers = [
        command("predict", path, "-", "--as", "KNN:i32", input=row).stdout for path in (original, copy)
    ]
    assert answers[0] == answers[1]
