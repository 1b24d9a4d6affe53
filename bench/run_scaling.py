"""How time and peak memory grow when a job is ten times as large. Growth up to 10x is proportional.

The first table runs the command as a whole process at two sizes, five times in turn, and gives medians.
The second opens a model, answers one row and answers a batch, on one thread of a fresh process. It gives
the least CPU time of three tries, and the memory that the process gained. Arguments pick its jobs by name.
"""

import ctypes
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import modelkeep
import numpy as np
import scaling_boosters
import scaling_kinds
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


def in_fresh_process(work: Callable[..., Any], *arguments: object) -> Any:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(work, arguments)


def write_case(make: Callable[[int], Any], count: int, folder: Path) -> None:
    model, batch = make(count)
    if isinstance(model, bytes):
        batch = scaling_kinds.normal(scaling_kinds.BATCH, batch).astype(np.float32)
    (folder / "model").write_bytes(model if isinstance(model, bytes) else modelkeep.dumps(model))
    np.save(folder / "rows.npy", np.asarray(batch, object if isinstance(batch, list) else None))


def mebibytes(name: str) -> float:
    return int(re.findall(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def phases(folder: Path) -> list[float]:
    """The CPU seconds to open, to answer the first row and to answer a batch, and then the MiB gained."""
    warnings.simplefilter("ignore")
    batch = np.load(folder / "rows.npy", allow_pickle=True)
    # Memory that the parent freed would be used again unseen. The 5 resets the peak.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = mebibytes("VmRSS")
    marks = [time.process_time()]
    model = modelkeep.load(folder / "model", threads=1)
    for given in (batch[:1], batch):
        marks.append(time.process_time())
        model.run(model.methods[0], given, threads=1)
    marks.append(time.process_time())
    return [*np.diff(marks), mebibytes("VmHWM") - before]


def measure_model(make: Callable[[int], Any], usual: int) -> None:
    figures = []
    for count in (usual, 10 * usual):
        with tempfile.TemporaryDirectory() as folder:
            in_fresh_process(write_case, make, count, Path(folder))
            figures.append(np.min([in_fresh_process(phases, Path(folder)) for _ in range(3)], axis=0))
    small, large = figures
    amounts = [*map(duration, small[:3]), f"{small[3]:.0f} MiB"]
    cells = [f"{amount}, {growth:.1f}x" for amount, growth in zip(amounts, large / small, strict=True)]
    print(f"| {make.__name__.replace('_', ' ')} | {usual:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if not sys.argv[1:]:
        for job, usual in [(rows, 200_000), (tensors, 20_000), (tree_nodes, 500_000), (layers, 1_000)]:
            measure(job, usual)
    for make, usual in (scaling_kinds.USUAL_SIZES | scaling_boosters.USUAL_SIZES).items():
        if any(part in make.__name__ for part in sys.argv[1:] or [""]):
            measure_model(make, usual)
