"""The programs that docs/cpp.md quotes."""

import subprocess

import modelkeep
import numpy as np


def output_of(program, *arguments):
    return subprocess.run([program, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def test_forecast_gives_the_commands_last_answer(build, root, command, tmp_path):
    table, copy = root / "examples/data/waves.csv", tmp_path / "copy.safetensors"
    printed = output_of(build / "example_forecast", table.with_suffix(".rclib"), table, copy)
    assert printed == f"next level: {float(command('predict', copy, table).stdout.split()[-1]):g}\n"


def test_tour(build, command, tmp_path):
    lines = output_of(build / "example_tour", tmp_path).splitlines()
    assert lines[:3] == ["0", "1", "epoch 12, sum 2"]
    assert lines[3].startswith("refused at byte ")
    assert "rustyml, KMeans" in command("verify", tmp_path / "kmeans.bin").stdout


def test_score_record(build, command, tmp_path):
    soils = {"categories": np.array(["clay", "loam"]), "codes": np.array([0.0, 1.0])}
    encode = {"kind": "ordinal_encoder", "fields": {"columns": [soils]}, "columns": np.array([0])}
    keep = {"feature_count": 1, "columns": np.array([0])}
    parts = [encode, {"kind": "column_selector", "fields": keep, "columns": np.array([1])}]
    decide = {"coefficients": np.array([[10.0, -1.0]]), "classes": np.array(["apple", "pear"])}
    steps = [
        {"kind": "column_transformer", "fields": {"feature_count": 2, "parts": parts}},
        {"kind": "linear_classifier", "fields": decide | {"probability": "logistic"}},
    ]
    model, table, answers = tmp_path / "fruit.safetensors", tmp_path / "new.csv", tmp_path / "answers.csv"
    modelkeep.save(
        modelkeep.Model("pipeline", {"steps": steps, "inputs": np.array(["soil", "height"])}), model
    )
    table.write_text("height,soil\n4.8,loam\n2,clay\n")
    assert output_of(build / "example_score_record", model, table, answers) == "pear\n"
    assert answers.read_text() == command("predict", model, table, "--method", "predict,predict_proba").stdout
