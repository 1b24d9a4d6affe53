"""How the command's time and peak memory grow when a job is ten times as large.

Each job runs as a whole process at two sizes, five times in turn; the figures are medians.
Growth up to 10x is proportional.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import modelkeep
import numpy as np
from harness import BUILD, ROOT, duration

Job = Callable[[Path, int], list[object]]


def one_row(folder: Path, model: modelkeep.Model) -> list[object]:
    modelkeep.save(model, folder / "model.safetensors")
    (folder / "row.csv").write_text("0.5\n")
    return ["predict", folder / "model.safetensors", folder / "row.csv"]


def rows(folder: Path, count: int) -> list[object]:
    np.savetxt(folder / "rows.csv", np.sin(np.arange(count)), fmt="%.6f", header="level", comments="")
    return ["predict", ROOT / "examples/data/waves.rclib", folder / "rows.csv"]


def tensors(folder: Path, count: int) -> list[object]:
    modelkeep.save({f"t{i}": np.full(64, i, np.float32) for i in range(count)}, folder / "many.safetensors")
    return ["convert", folder / "many.safetensors", "/dev/null", "--to", "safetensors"]


def tree_nodes(folder: Path, count: int) -> list[object]:
    """A tree as deep as it can be: each split has a leaf on its left and the next split on its right."""
    node = np.arange(count + 1, dtype=np.int32)
    is_split = (node % 2 == 0) & (node < count)
    fields = {
        "feature_count": 1,
        "roots": node[:1],
        "feature": np.where(is_split, 0, -1).astype(np.int32),
        "threshold": np.zeros(count + 1),
        "left": np.where(is_split, node + 1, -1),
        "right": np.where(is_split, node + 2, -1),
        "leaf_values": np.ones(count // 2 + 1),
    }
    return one_row(folder, modelkeep.Model("tree_regressor", fields))


def layers(folder: Path, count: int) -> list[object]:
    weights = {"kernel": np.ones((1, 1), np.float32), "bias": np.zeros((1, 1), np.float32)}
    dense = {"type": "Dense", "activation": "ReLU", "weights": weights}
    return one_row(folder, modelkeep.Model("network", {"input_shape": [1], "layers": [dense] * count}))


def seconds_and_mib(arguments: list[object]) -> tuple[float, float]:
    command = [str(part) for part in ["/usr/bin/time", "-f", "%M", BUILD / "modelkeep", *arguments]]
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def measure(job: Job, usual: int) -> None:
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        commands = [job(Path(first), usual), job(Path(second), 10 * usual)]
        runs = [[seconds_and_mib(command) for command in commands] for _ in range(5)]
    (small, small_mib), (large, large_mib) = np.median(runs, axis=0)
    name = f"{usual:,} {job.__name__.replace('_', ' ')}"
    memory = f"{small_mib:.0f} MiB | {large_mib / small_mib:.1f}x"
    print(f"| {name} | {duration(small)} | {large / small:.1f}x | {memory} |")


if __name__ == "__main__":
    for job, usual in [(rows, 200_000), (tensors, 20_000), (tree_nodes, 500_000), (layers, 1_000)]:
        measure(job, usual)
