"""RustyML's classical files through the command."""

import json
import shutil
import subprocess

import pytest


@pytest.fixture
def copy_of(fixtures, tmp_path):
    """Copies a fixture and its rows to the scratch folder; gives both paths and RustyML's answers."""

    def copy(release, name):
        folder = fixtures / "rustyml" / release
        [case] = [case for case in json.loads((folder / "cases.json").read_text()) if case["file"] == name]
        rows = tmp_path / "rows.csv"
        rows.write_text("".join(",".join(map(repr, row)) + "\n" for row in case["rows"]))
        return shutil.copy(folder / name, tmp_path / "model.bin"), rows, case["answers"]

    return copy


def predictions(done):
    return [float(line) for line in done.stdout.splitlines()[1:]]


def test_knn_with_integer_labels_converts_but_predicts_only_with_a_type(command, copy_of, tmp_path):
    model, rows, answers = copy_of("0.14.0", "KNN-0.bin")
    assert "KNN" in command("inspect", model).stdout
    command("convert", model, tmp_path / "portable.safetensors")
    command("convert", tmp_path / "portable.safetensors", tmp_path / "back.bin")
    assert (tmp_path / "back.bin").read_bytes() == model.read_bytes()
    assert "--as KNN:TYPE" in command("predict", model, rows, status=1).stderr
    assert predictions(command("predict", model, rows, "--as", "KNN:i32")) == answers["predict"]


def test_svc_warns_until_its_release_is_stated(command, copy_of):
    model, rows, answers = copy_of("0.13.0", "SVC-0.bin")
    assumed = command("predict", model, rows)
    assert "assuming RustyML 0.14" in assumed.stderr
    assert predictions(assumed) == [max(label, 0) for label in answers["predict"]]

    command("convert", model, model, "--from", "rustyml:0.13", "--sidecar")
    settled = command("predict", model, rows)
    assert settled.stderr == ""
    assert predictions(settled) == answers["predict"]


def test_a_save_through_a_symlink_makes_one_sidecar_for_both_names(command, copy_of, tmp_path):
    model, rows, answers = copy_of("0.13.0", "SVC-0.bin")
    (tmp_path / "store").mkdir()
    link, target = tmp_path / "current.bin", tmp_path / "store" / "svc.bin"
    link.symlink_to("store/svc.bin")
    command("convert", model, link, "--from", "rustyml:0.13", "--sidecar")
    for path in link, target:
        assert predictions(command("predict", path, rows)) == answers["predict"]
    command("convert", model, target, "--from", "rustyml:0.14")
    assert (tmp_path / "current.bin.version").read_text() == "rustyml-0.14"


def test_the_two_sidecars_of_a_symlink_and_its_file_must_agree(command, copy_of, tmp_path):
    model, rows, answers = copy_of("0.13.0", "SVC-0.bin")
    link = tmp_path / "current.bin"
    link.symlink_to("model.bin")
    of_link, of_file = tmp_path / "current.bin.version", tmp_path / "model.bin.version"
    of_link.write_text("rustyml-0.13 v1")
    assert predictions(command("predict", link, rows)) == answers["predict"]

    of_file.write_text("rustyml-0.14")
    refusal = command("predict", link, rows, status=1).stderr
    assert f"{of_link} says RustyML 0.13, but {of_file} says 0.14" in refusal
    command("convert", link, link, "--from", "rustyml:0.13")
    assert (of_link.read_text(), of_file.read_text()) == ("rustyml-0.13 v1", "rustyml-0.13")
    assert predictions(command("predict", model, rows)) == answers["predict"]

    command("convert", link, link, "--from", "rustyml:0.14")
    assert (of_link.read_text(), of_file.read_text()) == ("rustyml-0.14 v1", "rustyml-0.14")
    of_file.write_text("rustyml-0.14 v2")
    assert 'has "v2"' in command("predict", link, rows, "--expect-tag", "v1", status=1).stderr


def test_migration_in_place_updates_the_sidecar(command, copy_of, tmp_path):
    model, rows, answers = copy_of("0.13.0", "KMeans-0.bin")
    sidecar = tmp_path / "model.bin.version"
    sidecar.write_text("rustyml-0.13 v7")
    command("convert", model, model, "--to", "rustyml:0.14")
    assert sidecar.read_text() == "rustyml-0.14 v7"
    assert predictions(command("predict", model, rows, "--expect-tag", "v7")) == answers["predict"]
    assert "--expect-tag" in command("predict", model, rows, "--expect-tag", "v8", status=1).stderr


def test_example_writes_a_file_that_is_recognised(command, build, tmp_path):
    printed = subprocess.check_output([build / "example_rustyml_from_parameters"], cwd=tmp_path, text=True)
    assert printed == "cluster 1\n"
    assert "KMeans" in command("verify", tmp_path / "kmeans.bin").stdout
