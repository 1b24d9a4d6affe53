"""The programs that docs/cpp.md quotes."""

import subprocess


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
